"""Telling a raster image by its bytes.

A web server decides by a file's extension whether to run it or show it as a page, so the
extension never comes from the URL or the Content-Type. SVG can hold scripts, and is no image here.
"""

import re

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
