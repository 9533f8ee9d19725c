"""Turns what a page writes in `href` and `src` into absolute URLs."""

import re
from functools import lru_cache
from urllib.parse import quote, urljoin, urlsplit

from freshcrawl.urls import PORT

_ABSOLUTE = re.compile(
    rf"https?://(?:[a-z0-9-]{{1,63}}\.)*[a-z0-9-]{{1,63}}(?::{PORT})?(?=/)", re.A
)
_FOLDER = re.compile(_ABSOLUTE.pattern + r"[^?\s]*/", re.A)
_PLAIN_PATH = re.compile(r"[\w/~%?=&,+#-]*(?:\.[\w~%?=&,+#-][\w/~%?=&,+#-]*)*", re.A)
_IGNORED = re.compile(r"^[\x00-\x20]+|[\t\r\n]")  # as the URL Standard has it
_CONTROL = re.compile(r"[\x00-\x20\x7f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_MAX_CACHED = 500  # characters; keeps the cache under some megabytes


class Resolver:
    """Resolves references against one base URL."""

    def __init__(self, base: str, codec: str = "utf-8") -> None:
        self._legacy_codec = None if codec.startswith("utf") else codec
        self._base = base.partition("#")[0]
        origin = _ABSOLUTE.match(self._base)
        path = self._base.partition("?")[0]
        self._origin = origin[0] if origin else None
        self._folder = path[: path.rfind("/") + 1] if origin else self._base

    def resolve(self, reference: str) -> str | None:
        """Return the absolute http(s) URL with its fragment, or None if there is none."""
        if self._legacy_codec and not reference.isascii():
            reference = _with_query_in(self._legacy_codec, reference)
        if len(reference) > _MAX_CACHED:
            return _join(self._base, reference)
        first = reference[:1]
        if first == "/" and self._origin:
            return _join_cached(self._origin + "/", reference)
        if first.isalnum() or first == ".":
            return _join_cached(self._folder, reference)
        return _join(self._base, reference)


def _with_query_in(codec: str, reference: str) -> str:
    """Browsers send a path as UTF-8, but a query in the page's encoding."""

    def encoded(match: re.Match[str]) -> str:
        return quote(match[0].encode(codec, "xmlcharrefreplace"), safe="")

    address, hash_mark, fragment = reference.partition("#")
    path, mark, query = address.partition("?")
    return path + mark + _NOT_ASCII.sub(encoded, query) + hash_mark + fragment


def _join(base: str, reference: str) -> str | None:
    if origin := _ABSOLUTE.match(reference):
        if _PLAIN_PATH.fullmatch(reference, origin.end()):
            return reference
    elif reference[:2] != "//" and _PLAIN_PATH.fullmatch(reference) and _FOLDER.fullmatch(base):
        if reference[:1] != "/":
            return base + reference
        if base.count("/") == 3:
            return base + reference[1:]
    return _join_carefully(base, reference)


_join_cached = lru_cache(maxsize=16_384)(_join)


def _join_carefully(base: str, reference: str) -> str | None:
    path, mark, query = _IGNORED.sub("", reference).rstrip().partition("?")
    try:
        url = urljoin(base, path.replace("\\", "/") + mark + query)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
        parts.hostname.encode("idna")
    except ValueError:
        return None
    if _CONTROL.search(parts.netloc):
        return None
    return _CONTROL.sub(lambda match: f"%{ord(match[0]):02X}", url)
