"""Telling a raster image by its bytes, and the folder in which images and attachments are kept.

A web server decides by a file's extension whether to run it or show it as a page, so the
extension never comes from the URL or the Content-Type. SVG can hold scripts, and is no image here.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import imagesize

from freshcrawl import attachments
from freshcrawl.dedup.post import LocalFile
from freshcrawl.textfiles import write_whole

_SIGNATURES = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n.{4}IHDR",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBPVP8",
    "avif": rb".{4}ftypavi[fs]",
    "bmp": rb"BM.{4}\0{4}.{4}[\x0c\x28\x34\x38\x40\x6c\x7c]\0{3}",
}
_MEDIA_TYPES = {
    **{each: f"image/{each.replace('jpg', 'jpeg')}" for each in _SIGNATURES},
    **attachments.MEDIA_TYPES,
}

# Some PHP set-ups can be made to run any file (`/a.gif/x.php`). No real image holds these bytes.
_PHP = re.compile(rb"<\?php\s", re.IGNORECASE)


def extension_of(data: bytes) -> str | None:
    """Return the extension for an image's bytes, or None if they are anything else."""
    for extension, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return None if _PHP.search(data) else extension
    return None


def attachment_extension(data: bytes) -> str | None:
    """Like `extension_of`, for a PDF or an office file."""
    return None if _PHP.search(data) else attachments.document_extension(data)


_HASH_CHARS = 32  # 128 bits of SHA-256
_NAME = re.compile(rf"[0-9a-f]{{2}}/[0-9a-f]+\.(?:{'|'.join(_MEDIA_TYPES)})")


def hashed_name(data: bytes) -> str:
    """Return `3f/a81c…`. The 256 folders keep each one small enough to list."""
    digest = hashlib.sha256(data).hexdigest()
    return f"{digest[:2]}/{digest[2:_HASH_CHARS]}"


def stored_image(store: Path, name: str) -> tuple[Path, str] | None:
    """Return the file and the media type of a downloaded image, if `name` is that of one."""
    extension = name.rpartition(".")[2]
    with suppress(OSError):  # as in a folder that this user may not enter
        if _NAME.fullmatch(name) and extension in _SIGNATURES and (store / name).is_file():
            return store / name, _MEDIA_TYPES[extension]
    return None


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
            write_whole(self._store / name, data)
        write_whole(self._entry(url), name.encode())

    def describe(self, url: str, name: str, link: str | None, title: str) -> LocalFile:
        """Return what a target needs to know of a file that is kept. Raises OSError."""
        path = self._store / name
        media_type = _MEDIA_TYPES[path.suffix[1:]]
        width, height = imagesize.get(path) if media_type.startswith("image/") else (0, 0)
        size = path.stat().st_size
        return LocalFile(
            url, str(path), media_type, size, link, title, max(width, 0), max(height, 0)
        )

    def _entry(self, url: str) -> Path:
        return self._index / hashed_name(url.encode())
