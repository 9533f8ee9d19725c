"""What the routes share: the settings, one open gate, and the token that every caller must send."""

import hmac
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, cast

from scrapy.settings import BaseSettings
from starlette.requests import HTTPConnection

from freshcrawl.config.config import Config
from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.targets.sql.columns import table_names
from freshcrawl.textfiles import read_text

# A person is waiting for each answer, so a CMS that is down or busy is reported soon.
_LOCK_SECONDS = 20
_RESTART_SECONDS = 0.2
ANSWER_SECONDS = 25
PROBE_SECONDS = 5
_MAX_ID = 2**63 - 1
# Long enough to go through every layer, in both scripts.
_WARM_UP = Article("Warm-up", " ".join(f"預熱{number} warm up." for number in range(60)))


def parse_id(text: str) -> int | None:
    """Return the number in ASCII digits, or None if it is none or does not fit a 64-bit column."""
    is_number = text.isascii() and text.isdigit() and len(text) <= len(str(_MAX_ID))
    return int(text) if is_number and int(text) <= _MAX_ID else None


def open_gate(config: Config) -> ArticleGate:
    return ArticleGate.open(
        config.cms,
        lock_seconds=_LOCK_SECONDS,
        restart_seconds=_RESTART_SECONDS,
        answer_seconds=ANSWER_SECONDS,
    )


@dataclass(frozen=True)
class Service:
    """The settings, the token and an open gate, which threads may share.

    The gate blocks, so call it from a thread and not from the event loop.
    """

    settings: BaseSettings
    config: Config
    gate: ArticleGate
    token: str = field(repr=False)

    @classmethod
    def open(cls, settings: BaseSettings) -> Self:
        """Connect, index the rows that are new to the catalog and load what a check needs."""
        config = Config.from_settings(settings)
        token = load_token(config)
        gate = open_gate(config)
        try:
            gate.check(_WARM_UP)
        except BaseException:
            gate.close()
            raise
        return cls(settings, config, gate, token)

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        return cast(Self, request.app.state.service)

    def close(self) -> None:
        self.gate.close()

    def probe(self) -> bool:
        """Whether the CMS's table is there, asked without waiting for the gate. Raises CmsError."""
        if catalog := self.config.cms.catalog:
            _tables_of(catalog)
        if self.config.cms.is_remote:
            from freshcrawl.targets.remote.checks import probe_site

            return probe_site(self.config.cms)
        return self.gate.target.name in _tables_of(self.config.cms)


def _tables_of(config: CmsConfig) -> list[str]:
    with Database(config, answer_seconds=PROBE_SECONDS) as db, db.reading() as connection:
        return table_names(connection)


TOKEN_FILE = "token"
_TOKEN_BYTES = 32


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
        raise ConfigError(
            f"{origin}: a token is one line of ASCII characters; correct it, "
            "or remove it to have one made"
        )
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
        raise ConfigError(
            f"{path}: cannot be written ({error.strerror}); set FRESHCRAWL_TOKEN instead"
        ) from None


def is_token(given: str, token: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())


def bears_token(request: HTTPConnection, token: str) -> bool:
    """Whether the request carries `Authorization: Bearer TOKEN`."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(given, token)
