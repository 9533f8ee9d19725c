"""What the routes share: the settings, the gates, and the token that every caller must send."""

import hmac
import logging
import os
import secrets
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self, cast

from scrapy.settings import BaseSettings
from starlette.requests import HTTPConnection

from freshcrawl.config.config import Config
from freshcrawl.config.layers import SETTINGS_FILE, read_settings_file, with_file
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.messages import Template, located, message_of
from freshcrawl.targets.probe import probe_cms
from freshcrawl.textfiles import read_text

logger = logging.getLogger(__name__)

# A person is waiting for each answer, so a CMS that is down or busy is reported soon.
_LOCK_SECONDS = 20
_RESTART_SECONDS = 0.2
ANSWER_SECONDS = 25
_MAX_ID = 2**63 - 1
# Long enough to go through every layer, in both scripts.
_WARM_UP = Article("Warm-up", " ".join(f"預熱{number} warm up." for number in range(60)))

_OLD_SETTINGS_STAY = Template(
    "old_settings_stay", "{problem}. The earlier settings stay in use until this is corrected."
)


def parse_id(text: str) -> int | None:
    """Return the number in ASCII digits, or None if it is none or does not fit a 64-bit column."""
    is_number = text.isascii() and text.isdigit() and len(text) <= len(str(_MAX_ID))
    return int(text) if is_number and int(text) <= _MAX_ID else None


def stamp_of(path: str | Path) -> tuple[int, ...]:
    """Return a value that changes whenever a file is written, replaced or removed."""
    try:
        found = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns


class Service:
    """The settings, the token and the gates, which threads may share.

    It works without the CMS, so that the console can correct its address. `refresh` replaces
    `settings` and `config`. A gate blocks, so call it from a thread and not from the event loop.
    """

    def __init__(self, settings: BaseSettings) -> None:
        self._follows_file = not settings.frozen
        self._file_stamp = stamp_of(SETTINGS_FILE)
        self.settings, self.config = settings, Config.from_settings(settings)
        self.token = load_token(self.config)
        self.settings_error: str | None = None
        """The mistake in freshcrawl.toml, while the settings from before it are in use."""
        self.revision = 0
        """It rises whenever the settings are replaced."""
        self._gates: dict[str, ArticleGate] = {}
        self._refreshing = threading.Lock()

    @classmethod
    def open(cls, settings: BaseSettings) -> Self:
        """Return a service that is ready for a check, or raise what the CMS lacks for that."""
        service = cls(settings)
        with ExitStack() as on_failure:
            on_failure.callback(service.close)
            service.warm_up()
            on_failure.pop_all()
        return service

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        return cast(Self, request.app.state.service)

    def warm_up(self) -> None:
        """Connect, index the rows that are new to the catalog and load what a check needs."""
        self.gate.check(_WARM_UP)

    @property
    def gate(self) -> ArticleGate:
        return self.gate_for("api")

    def gate_for(self, user: str) -> ArticleGate:
        """Return a gate with a connection of its own, opened at first use."""
        gates = self._gates  # before `config`, which `refresh` replaces first
        if user not in gates:
            opened = ArticleGate.open(
                self.config.cms,
                lock_seconds=_LOCK_SECONDS,
                restart_seconds=_RESTART_SECONDS,
                answer_seconds=ANSWER_SECONDS,
            )
            if gates.setdefault(user, opened) is not opened:
                opened.close()
        return gates[user]

    def refresh(self) -> None:
        """Take up freshcrawl.toml if it has changed."""
        with self._refreshing:
            stamp = stamp_of(SETTINGS_FILE)
            if stamp == self._file_stamp or not self._follows_file:
                return
            self._file_stamp = stamp
            try:
                settings = with_file(self.settings, read_settings_file())
                config = Config.from_settings(settings)
            except ConfigError as error:
                self.settings_error = _OLD_SETTINGS_STAY(problem=message_of(error))
                logger.error("%s", self.settings_error)
                return
            self.settings, self.config, self.settings_error = settings, config, None
            self.revision += 1
            old, self._gates = self._gates, {}
            # Closing a gate waits for the request that is using it.
            threading.Thread(target=_close_gates, args=[old], daemon=True).start()

    def close(self) -> None:
        _close_gates(self._gates)

    def probe(self) -> bool:
        """Whether the CMS's table is there, asked without waiting for the gate. Raises CmsError."""
        tables = probe_cms(self.config.cms)
        return tables is None or self.gate.target.name in tables


def _close_gates(gates: dict[str, ArticleGate]) -> None:
    for gate in list(gates.values()):
        gate.close()


TOKEN_FILE = "token"
_TOKEN_BYTES = 32
_BAD_TOKEN = Template(
    "bad_token",
    "a token is one line of ASCII characters; correct it, or remove it to have one made",
)
_TOKEN_NOT_WRITTEN = Template(
    "token_not_written", "cannot be written ({cause}); set FRESHCRAWL_TOKEN instead"
)


def load_token(config: Config) -> str:
    """Return FRESHCRAWL_TOKEN, or else the token in the data folder, which is made at first use."""
    origin, token = "FRESHCRAWL_TOKEN", config.token
    if token is None:
        path = config.data_path(TOKEN_FILE)
        if not path.exists():
            _make_token(path)
        origin, token = str(path), read_text(path)
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ConfigError(located(origin, _BAD_TOKEN()))
    return token


def _make_token(path: Path) -> None:
    """Write a token that only this user can read. Of two servers starting, the first wins."""
    try:
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(_TOKEN_BYTES) + "\n")
            draft.flush()
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    except OSError as error:
        raise ConfigError(located(path, _TOKEN_NOT_WRITTEN(cause=str(error.strerror)))) from None


def is_token(given: str, token: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())


def bears_token(request: HTTPConnection, token: str) -> bool:
    """Whether the request carries `Authorization: Bearer TOKEN`."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(given, token)
