"""Reads feeds and sitemaps into the URLs that they list, and what a feed says of each."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from html import unescape
from itertools import islice
from typing import Any, NamedTuple

from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.decoding import decode
from freshcrawl.extract.summaries import plain_summary
from freshcrawl.extract.teasers import teaser_hash
from freshcrawl.extract.titles import tidy
from freshcrawl.messages import pages

MAX_BYTES = 52_428_800  # unpacked; the sitemap protocol's own limit
MAX_ENTRIES = 200_000  # four times the sitemap protocol's limit
_MAX_TAGS = 3_000_000
_MAX_ELEMENTS = 200  # that are kept of one entry
_MAX_IMAGE_URL = 2_000  # characters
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
    r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"""|<(/?)([\w:.-]++)((?:[^<>=]++|=\s*+(?:"[^"<]*+"|'[^'<]*+')?+)*+)>|([^<]+)""",
    re.S,
)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ENTRIES = frozenset({"item", "entry", "url", "sitemap"})
_ADDRESSES = ("origlink", "loc", "link", "guid", "id")
_PUBLISHED = ("pubdate", "published", "issued", "publication_date", "date")
_DATES = ("lastmod", "updated", "modified", *_PUBLISHED)
_SUMMARIES = ("summary", "description")
_AUTHORS = ("creator", "name", "author")
_IMAGES = ("enclosure", "link", "media:thumbnail", "media:content", "itunes:image")
_SITEMAP_ELEMENTS = frozenset(_ADDRESSES + _DATES)
_TEASER = ("title", *_SUMMARIES)
_FEED_ELEMENTS = _SITEMAP_ELEMENTS | {*_TEASER, *_AUTHORS, *_IMAGES, "category", "subject"}
_FOREIGN = frozenset({"image", "video", "media", "xhtml", "itunes"})
# Atom's <source> describes the feed that an entry was copied from.
_SKIPPED = frozenset({"source", "contributor", "content", "encoded"})
_ALTERNATE = ("alternate", "http://www.iana.org/assignments/relation/alternate")
_NEXT = ("next", "prev-archive")  # RFC 5005
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|epub|mp[34]|zip|json|xml|txt)(?:$|\?)", re.I)
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)(?:$|[?!])", re.I)
_TAG_SCHEME = re.compile(r"(?:\b|_)tags?\b", re.I)
_CATEGORY_SCHEME = re.compile(r"\bcategor(?:y|ies)\b", re.I)
_NO_CATEGORY = re.compile(r"uncategori[sz]ed|未分[类類]|https?://.*", re.I)


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """A listed URL, and when it is said to have last changed: naive if no zone is named."""

    url: str
    date: datetime | None = None
    is_sitemap: bool = False
    fields: Mapping[str, Any] = field(default_factory=dict)  # of its article, as JSON holds them
    teaser_hash: int = field(default=0, compare=False)  # of its title and summary


@dataclass(frozen=True, slots=True)
class Listing:
    """The entries of a feed or a sitemap, each URL once, in order."""

    url: str
    entries: tuple[FeedEntry, ...]
    is_feed: bool = False
    next_page: str | None = None  # where a feed's older entries are
    continues_start: bool = False  # it is a later page of a feed that is a start URL


def read_listing(body: bytes, url: str, content_type: str | None = None) -> Listing | None:
    """Return what `body` lists, or None if it is neither a feed nor a sitemap.

    The bytes decide, because servers label these files at random. Raises Unreadable past a limit.
    """
    if _HTML_START.match(body):
        return None
    body = _unpack(body)
    # Only ASCII matters in the head, and without its zero bytes UTF-16 reads like ASCII.
    head = body[:_HEAD_BYTES].replace(b"\0", b"").lstrip(_BOM_BYTES).decode(errors="replace")
    if head.lstrip().startswith("{"):
        return _json_feed(decode(body, content_type), url) if b"jsonfeed.org" in body else None
    root = next((name.lower() for name in _ROOT.findall(head) if name), None)
    if (root in _ROOTS and _NESTED_ENTITY.search(head)) or (root is None and "<!ENTITY" in head):
        raise Unreadable(pages.NESTED_ENTITIES())
    if root in _ROOTS:
        scanner = _XmlScanner(url, is_feed=root in ("rss", "feed", "rdf"))
        entries = _unique(scanner.entries(decode(body, content_type)))
        return Listing(url, entries, scanner.is_feed, scanner.next_page)
    if root is None and _URL_LINE.match(head):
        return Listing(url, _unique(_text_entries(decode(body, content_type), Resolver(url))))
    return None


def _unique(entries: Iterable[FeedEntry]) -> tuple[FeedEntry, ...]:
    """Return each URL once. A summary or a picture that entries share is the site's, and goes."""
    found = list(islice(entries, MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise Unreadable(pages.TOO_MANY_ENTRIES(limit=MAX_ENTRIES))
    unique: dict[str, FeedEntry] = {}
    for entry in found:
        unique.setdefault(entry.url, entry)
    for name in ("summary", "cover"):
        counts = Counter(entry.fields.get(name) for entry in unique.values())
        for url, entry in unique.items():
            if name in entry.fields and counts[entry.fields[name]] > max(1, len(unique) // 2):
                fields = {key: value for key, value in entry.fields.items() if key != name}
                unique[url] = replace(entry, fields=fields)
    return tuple(unique.values())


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


def _json_feed(text: str, url: str) -> Listing | None:
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    if "jsonfeed.org" not in _string(feed, "version"):
        return None
    resolver = Resolver(url)
    entries = (_json_entry(item, feed, resolver) for item in _array(feed, "items"))
    next_page = _address(resolver, _string(feed, "next_url"))
    return Listing(url, _unique(filter(None, entries)), True, next_page)


def _json_entry(item: Any, feed: Any, resolver: Resolver) -> FeedEntry | None:
    id = _string(item, "id")
    url = _address(resolver, _string(item, "url") or (id if id.startswith("http") else ""))
    if url is None:
        return None
    published, changed = (parse_date(_string(item, f"date_{x}")) for x in ("published", "modified"))
    people = (who for of in (item, feed) for who in (*_array(of, "authors"), of.get("author")))
    fields = _article_fields(
        published or changed,
        (_string(person, "name") for person in people),
        [(tag, "tags") for tag in _array(item, "tags") if isinstance(tag, str)],
        _string(item, "summary"),
        _address(resolver, _string(item, "image") or _string(item, "banner_image")),
    )
    teaser = teaser_hash(_string(item, "title") + _string(item, "summary"))
    return FeedEntry(url, changed or published, False, fields, teaser)


def _string(table: Any, key: str) -> str:
    value = table.get(key) if isinstance(table, dict) else None
    return value.encode(errors="ignore").decode().strip() if isinstance(value, str) else ""


def _array(table: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := table.get(key), list) else []


def _address(resolver: Resolver, reference: str) -> str | None:
    url = resolver.resolve(reference) if reference else None
    return url.partition("#")[0] if url else None


class _Element(NamedTuple):
    """An element of an entry, with the `xml:base` that applies to it."""

    attributes: dict[str, str]
    pieces: list[str]
    resolver: Resolver

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()


_Entry = dict[str, list[_Element]]


class _XmlScanner:
    """Reads one RSS, Atom or sitemap file. `next_page` is known once the entries are read."""

    def __init__(self, url: str, is_feed: bool) -> None:
        self.is_feed = is_feed
        self.next_page: str | None = None
        self._bases = [("", Resolver(url))]  # the open elements that may end an xml:base

    def entries(self, text: str) -> Iterator[FeedEntry]:
        if text.count("<") > _MAX_TAGS:
            raise Unreadable(pages.TOO_MANY_LISTING_TAGS(limit=_MAX_TAGS))
        wanted = _FEED_ELEMENTS if self.is_feed else _SITEMAP_ELEMENTS
        entry_name = inside = None  # `inside` names an element whose children are not fields
        entry: _Entry = {}
        pieces: list[str] | None = None
        for token in _TOKEN.finditer(text):
            cdata, closing, tag, attributes, words = token.groups()
            if tag is None:
                if pieces is not None:
                    pieces.append(cdata or _unescape(words or ""))
                continue
            prefix, _, name = (tag := tag.lower()).rpartition(":")
            name = tag if prefix in _FOREIGN else name
            resolver = self._resolver(tag, closing, attributes)
            if inside and name not in (inside, entry_name):
                continue
            inside = pieces = None
            if closing:
                if name == entry_name:
                    if found := self._entry(entry, is_sitemap=name == "sitemap"):
                        yield found
                    entry_name = None
            elif name in _ENTRIES and (entry_name is None or name != "url"):
                entry_name, entry = name, {}
            elif entry_name:
                is_open = not attributes.endswith("/")
                if name in wanted and len(same := entry.setdefault(name, [])) < _MAX_ELEMENTS:
                    same.append(_Element(_attributes(attributes), [], resolver))
                    pieces = same[-1].pieces if is_open else None
                inside = name if is_open and (name in _SKIPPED or name in _SUMMARIES) else None
            elif name == "link" and (link := _attributes(attributes)).get("rel") in _NEXT:
                self.next_page = self.next_page or _address(resolver, link.get("href", ""))

    def _resolver(self, tag: str, closing: str, attributes: str) -> Resolver:
        """Return the resolver for a tag. An `xml:base` holds for its element and those inside."""
        opener, resolver = self._bases[-1]
        if closing:
            if tag == opener:
                self._bases.pop()
            return resolver
        base = "xml:base" in attributes and _attributes(attributes).get("xml:base")
        if base and (url := resolver.resolve(base)):
            resolver = Resolver(url)
        if (base or tag == opener) and not attributes.endswith("/"):
            self._bases.append((tag, resolver))
        return resolver

    def _entry(self, entry: _Entry, is_sitemap: bool) -> FeedEntry | None:
        url = next(filter(None, _addresses(entry)), None)
        if url is None:
            return None
        fields = _xml_fields(entry) if self.is_feed else {}
        teaser = "".join(each.text for each in _elements(entry, _TEASER))
        return FeedEntry(url, _first_date(entry, _DATES), is_sitemap, fields, teaser_hash(teaser))


def _attributes(text: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(text) if text else ()
    return {name.lower(): _unescape(a or b).strip() for name, a, b in found}


def _unescape(text: str) -> str:
    """Expand XML's own entities only: HTML's would turn `&copy=1` in a URL into `©=1`."""
    return _ENTITY.sub(lambda match: unescape(match[0]), text) if "&" in text else text


def _elements(entry: _Entry, names: Iterable[str]) -> Iterator[_Element]:
    return (element for name in names for element in entry.get(name, ()))


def _addresses(entry: _Entry) -> Iterator[str | None]:
    """Yield an entry's addresses, the best first. A web page comes before any other format."""
    others: list[str | None] = []
    for name in _ADDRESSES:
        for element in entry.get(name, ()):
            values = element.attributes
            reference = values.get("href") or element.text
            is_id = name in ("guid", "id")
            if is_id and (others or not reference.startswith("http")):
                continue
            if values.get("ispermalink", "").lower() == "false":
                continue
            if (values.get("rel") or "alternate").lower() in _ALTERNATE:
                kind = values.get("type", "").lower()
                url = _address(element.resolver, reference)
                if name != "link" or ("html" in kind if kind else not _DOCUMENT.search(reference)):
                    yield url
                else:
                    others.append(url)
    yield from others


def _first_date(entry: _Entry, names: Iterable[str]) -> datetime | None:
    return next(filter(None, (parse_date(each.text) for each in _elements(entry, names))), None)


def _xml_fields(entry: _Entry) -> dict[str, Any]:
    terms = [
        (
            values.get("label") or values.get("term") or "".join(pieces),
            values.get("scheme") or values.get("domain") or "",
        )
        for values, pieces, _ in _elements(entry, ("category", "subject"))
    ]
    return _article_fields(
        _first_date(entry, _PUBLISHED + _DATES),
        (element.text for element in _elements(entry, _AUTHORS)),
        terms,
        next((element.text for element in _elements(entry, _SUMMARIES)), ""),
        next(filter(None, _pictures(entry)), None),
    )


def _pictures(entry: _Entry) -> Iterator[str | None]:
    for name in _IMAGES:
        for values, _, resolver in entry.get(name, ()):
            reference = values.get("url") or values.get("href") or ""
            kind = values.get("type") or values.get("medium")
            is_picture = kind.startswith("image") if kind else _PICTURE.search(reference)
            if name == "link" and values.get("rel") != "enclosure":
                continue
            # WordPress.com lists the author's avatar as a picture of each post.
            if (is_picture or name == "media:thumbnail") and "avatar" not in reference:
                yield _address(resolver, reference)


def _article_fields(
    date: datetime | None,
    authors: Iterable[str],
    terms: list[tuple[str, str]],
    summary: str,
    cover: str | None,
) -> dict[str, Any]:
    """Return the fields that have a value. `terms` are categories, each with its scheme.

    A term whose scheme does not say which it is serves both as a tag and as the category.
    """
    tags, categories = [], []
    for term, scheme in terms[:_MAX_ELEMENTS]:
        if (name := tidy(unescape(term))) and not _NO_CATEGORY.fullmatch(name):
            tags += [] if _CATEGORY_SCHEME.search(scheme) else [name]
            categories += [] if _TAG_SCHEME.search(scheme) else [name]
    # RSS writes an author as "ada@news.example (Ada Quill)".
    names = (re.sub(r"^\S+@\S+\s*(?:\((.*)\))?$", r"\1", tidy(each)) for each in authors)
    fields = {
        "published_at": date and date.isoformat(),
        "author": next(filter(None, names), None),
        "tags": list(dict.fromkeys(tags)),
        "source_category": next(iter(categories), None),
        "summary": plain_summary(summary),
        "cover": cover if len(cover or "") <= _MAX_IMAGE_URL else None,
    }
    return {name: value for name, value in fields.items() if value}
