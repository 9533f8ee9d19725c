"""Reads feeds and sitemaps into the URLs that they list."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from html import unescape
from itertools import islice

from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.decoding import decode
from freshcrawl.messages import pages

MAX_BYTES = 52_428_800  # unpacked; the sitemap protocol's own limit
MAX_ENTRIES = 200_000  # four times the sitemap protocol's limit
_MAX_TAGS = 3_000_000
_HEAD_BYTES = 4_096
_BOM_BYTES = b"\xef\xbb\xbf\xfe\xff"

_ROOT = re.compile(r"<!--.*?-->|<(?:[\w-]+:)?([\w-]+)", re.S)
_ROOTS = frozenset({"rss", "feed", "rdf", "urlset", "sitemapindex"})
_NESTED_ENTITY = re.compile(r"<!ENTITY\s[^>]*&(?!#)")
_HTML_START = re.compile(rb"\s*<(?:!doctype\s+html|html)", re.I)
_URL_LINE = re.compile(r"\s*https?://\S+[ \t]*(?:[\r\n]|$)")
# Real feeds are often not well-formed (a bare &, a cut-off end), and only a few elements matter,
# so they are scanned and not parsed. No entity is ever expanded and no DTD is ever opened.
_TOKEN = re.compile(
    r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<(/?)([\w:.-]++)([^<>]*+)>|([^<]+)", re.S
)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ENTRIES = frozenset({"item", "entry", "url", "sitemap"})
_ADDRESSES = ("origlink", "loc", "link", "guid", "id")
_DATES = ("lastmod", "updated", "modified", "publication_date", "pubdate", "published", "date")
_FIELDS = frozenset(_ADDRESSES + _DATES)
_FOREIGN = frozenset({"image", "video", "media", "xhtml", "itunes"})


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """A listed URL, and when it is said to have last changed: naive if no zone is named."""

    url: str
    date: datetime | None = None
    is_sitemap: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    """The entries of a feed or a sitemap, each URL once, in order."""

    entries: tuple[FeedEntry, ...]
    is_feed: bool = False


def read_listing(body: bytes, url: str, content_type: str | None = None) -> Listing | None:
    """Return what `body` lists, or None if it is neither a feed nor a sitemap.

    The bytes decide, because servers label these files at random. Raises Unreadable past a limit.
    """
    if _HTML_START.match(body):
        return None
    body = _unpack(body)
    # Only ASCII matters in the head, and without its zero bytes UTF-16 reads like ASCII.
    head = body[:_HEAD_BYTES].replace(b"\0", b"").lstrip(_BOM_BYTES).decode(errors="replace")
    root = next((name.lower() for name in _ROOT.findall(head) if name), None)
    if (root in _ROOTS and _NESTED_ENTITY.search(head)) or (root is None and "<!ENTITY" in head):
        raise Unreadable(pages.NESTED_ENTITIES())
    if root in _ROOTS:
        entries = _xml_entries(decode(body, content_type), Resolver(url))
    elif root is None and _URL_LINE.match(head):
        entries = _text_entries(decode(body, content_type), Resolver(url))
    else:
        return None
    found = list(islice(entries, MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise Unreadable(pages.TOO_MANY_ENTRIES(limit=MAX_ENTRIES))
    unique: dict[str, FeedEntry] = {}
    for entry in found:
        unique.setdefault(entry.url, entry)
    return Listing(tuple(unique.values()), is_feed=root in ("rss", "feed", "rdf"))


def _unpack(body: bytes) -> bytes:
    for _ in range(2):  # a .gz file that the server compressed again
        if body.startswith(b"\x1f\x8b"):
            try:
                body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
            except zlib.error:
                raise Unreadable(pages.DAMAGED_GZIP()) from None
        if len(body) > MAX_BYTES:
            raise Unreadable(pages.LISTING_TOO_LARGE(megabytes=MAX_BYTES >> 20))
    return body


def _text_entries(text: str, resolver: Resolver) -> Iterator[FeedEntry]:
    for line in re.finditer(r"^[ \t]*(https?://[^\s#]+)", text, re.M):
        if url := resolver.resolve(line[1]):
            yield FeedEntry(url)


def _xml_entries(text: str, resolver: Resolver) -> Iterator[FeedEntry]:
    if text.count("<") > _MAX_TAGS:
        raise Unreadable(pages.TOO_MANY_LISTING_TAGS(limit=_MAX_TAGS))
    entry: str | None = None  # the name of the open entry
    fields: dict[str, list[str]] = {}
    field: list[str] | None = None
    in_source = False  # Atom's <source> describes the feed that an entry was copied from
    for token in _TOKEN.finditer(text):
        cdata, closing, tag, attributes, words = token.groups()
        if tag is None:
            if field is not None:
                field.append(cdata or _unescape(words or ""))
            continue
        prefix, _, name = tag.lower().rpartition(":")
        field = None
        if closing and name == entry and prefix not in _FOREIGN:
            if found := _entry(fields, resolver, is_sitemap=entry == "sitemap"):
                yield found
            entry = None
        elif name == "source":
            in_source = not closing and not attributes.endswith("/")
        elif closing or prefix in _FOREIGN:
            continue
        elif name in _ENTRIES and (entry is None or name != "url"):
            entry, fields, in_source = name, {}, False
        elif entry and name in _FIELDS and name not in fields and not in_source:
            field = _open_field(fields, name, attributes)
        elif entry is None and "xml:base" in attributes:
            resolver = Resolver(resolver.resolve(_attributes(attributes).get("xml:base", "")) or "")


def _open_field(fields: dict[str, list[str]], name: str, attributes: str) -> list[str] | None:
    """Start a field. Return where its text goes, or None if its text does not matter."""
    values = _attributes(attributes) if attributes else {}
    if "href" in values:
        if values.get("rel", "alternate") == "alternate":
            fields[name] = [values["href"]]
        return None
    if values.get("ispermalink", "").lower() == "false" or attributes.endswith("/"):
        return None
    return fields.setdefault(name, [])


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): _unescape(a or b) for name, a, b in _ATTRIBUTE.findall(text)}


def _unescape(text: str) -> str:
    """Expand XML's own entities only: HTML's would turn `&copy=1` in a URL into `©=1`."""
    return _ENTITY.sub(lambda match: unescape(match[0]), text) if "&" in text else text


def _entry(fields: dict[str, list[str]], resolver: Resolver, is_sitemap: bool) -> FeedEntry | None:
    values = {name: "".join(pieces).strip() for name, pieces in fields.items()}
    dates = (parse_date(values[name]) for name in _DATES if name in values)
    for name in _ADDRESSES:
        value = values.get(name)
        is_address = value and (name not in ("guid", "id") or value.startswith("http"))
        if value and is_address and (url := resolver.resolve(value)):
            return FeedEntry(url.partition("#")[0], next(filter(None, dates), None), is_sitemap)
    return None
