"""Telling a raster image by its bytes.

A web server decides by a file's extension whether to run it or show it as a page, so the
extension never comes from the URL or the Content-Type. SVG can hold scripts, and is no image here.
"""

import hashlib
import os
import re
import secrets
from pathlib import Path

_SIGNATURES = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n.{4}IHDR",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBPVP8",
    "avif": rb".{4}ftypavi[fs]",
    "bmp": rb"BM.{4}\0{4}.{4}[\x0c\x28\x34\x38\x40\x6c\x7c]\0{3}",
}
EXTENSIONS = tuple(_SIGNATURES)

# Some PHP set-ups can be made to run any file (`/a.gif/x.php`). No real image holds these bytes.
_PHP = re.compile(rb"<\?php\s", re.IGNORECASE)


def extension_of(data: bytes) -> str | None:
    """Return the extension for an image's bytes, or None if they are anything else."""
    for extension, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return None if _PHP.search(data) else extension
    return None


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
