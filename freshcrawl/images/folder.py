"""Where images are kept: each under the hash of its bytes, so once whatever URLs it has."""

import hashlib
import os
import re
import secrets
from pathlib import Path

from freshcrawl.images.formats import EXTENSIONS

_HASH_CHARS = 32  # 128 bits of SHA-256
_NAME = re.compile(rf"[0-9a-f]{{2}}/[0-9a-f]+\.(?:{'|'.join(EXTENSIONS)})")


def hashed_name(data: bytes) -> str:
    """Return `3f/a81c…`. The 256 folders keep each one small enough to list."""
    digest = hashlib.sha256(data).hexdigest()
    return f"{digest[:2]}/{digest[2:_HASH_CHARS]}"


class ImageFolder:
    """`index` has a small file for each URL that names its image. Losing it costs refetches."""

    def __init__(self, store: Path, index: Path) -> None:
        self._store, self._index = store, index / "v1"

    def find(self, url: str) -> str | None:
        """Return the name of the image that was fetched from `url`, if it is still there."""
        try:
            name = self._entry(url).read_text("ascii")
        except (OSError, UnicodeError):
            return None
        return name if _NAME.fullmatch(name) and (self._store / name).is_file() else None

    def keep(self, url: str, name: str, data: bytes) -> None:
        """Raises OSError."""
        if not (self._store / name).exists():
            _write_whole(self._store / name, data)
        _write_whole(self._entry(url), name.encode())

    def _entry(self, url: str) -> Path:
        return self._index / hashed_name(url.encode())


def _write_whole(path: Path, data: bytes) -> None:
    """Neither the web server nor another worker ever sees half a file, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
