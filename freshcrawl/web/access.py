"""The token that every caller must show."""

import hmac
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from starlette.requests import HTTPConnection

from freshcrawl.config.config import Config
from freshcrawl.errors import ConfigError
from freshcrawl.textfiles import read_text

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
    """Only its owner may read the file, and of two servers that start at once the first wins."""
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
