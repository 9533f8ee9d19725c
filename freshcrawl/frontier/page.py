"""What the frontier knows of a page, and the form in which every store keeps it.

Times are Unix seconds.
"""

import hashlib
import json
import math
import sys
from array import array
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from freshcrawl import messages
from freshcrawl.extract.site import PageFacts
from freshcrawl.urls import host_of, section_of

NEVER = math.inf
"""The due time of a retired page."""


def page_id(source: str, key: str) -> int:
    """Return the id of the page with this URL key: 63 bits, the same in every store.

    Among ten million pages, the chance that any two collide is 5 in a million.
    """
    digest = hashlib.blake2b(f"{source}\n{key}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


class PageKind(StrEnum):
    UNKNOWN = "unknown"  # never fetched
    ARTICLE = "article"
    LIST = "list"  # a page of links, a feed or a sitemap
    OTHER = "other"  # not a web page, or a later part of an article


class Outcome(StrEnum):
    """How a visit ended."""

    FIRST = "first"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    MOVED = "moved"  # redirected for good, to a URL that has its own record
    GONE = "gone"  # 404, 410, or a page that says so
    BLOCKED = "blocked"  # 401, 403, 429 or a captcha
    FORBIDDEN = "forbidden"  # by robots.txt
    EXCLUDED = "excluded"  # by the source's rules
    REFUSED = "refused"  # it leads to a private address
    UNREACHABLE = "unreachable"  # a problem of the host, not of the page
    UNSTORED = "unstored"  # fetched, but an article of it did not reach the CMS
    FAILED = "failed"

    @property
    def succeeded(self) -> bool:
        return self in (Outcome.FIRST, Outcome.CHANGED, Outcome.UNCHANGED)


class Validators(NamedTuple):
    """How to tell that one URL still answers as it did. The headers are kept byte for byte."""

    url: str
    etag: str | None
    last_modified: str | None
    body_hash: str
    size: int


class LastFetch(NamedTuple):
    """The last successful fetch of a page. It is stored as a list, so add fields at the end."""

    validators: tuple[Validators, ...]  # one for each part; if empty, always parse
    rules_hash: str  # of the source's rules and of the catalog's id at that fetch
    digest: str  # a hash of what the page yielded
    sketch: str  # hashes of its paragraphs, to measure how much of it changes
    downloaded_at: float  # when a body last arrived
    not_modified: int = 0  # 304s since then
    reliable_dates: bool = True  # Last-Modified has changed exactly when the article did
    feed_key: str = ""  # the fields that it lacked, and what a feed gave for them


@dataclass(frozen=True, slots=True)
class PageRecord:
    """All that is stored about one URL of one source, except its links."""

    id: int
    source: str
    url: str
    depth: int = 0  # 0 for a start URL
    request: str | None = None  # the spider's callback, meta and so on, as JSON
    referrer: str | None = None
    weight: float = 1.0
    kind: PageKind = PageKind.UNKNOWN
    due: float = 0.0
    tried_at: float = 0.0
    outcome: Outcome | None = None
    problem: str = ""  # why the last visit did not succeed
    failures: int = 0  # visits in a row that did not succeed
    last_fetch: LastFetch | None = None
    history: bytes | None = None  # its encoded change history, which policies read
    first_fetched_at: float | None = None
    changes: tuple[float, ...] = ()  # the latest times at which it was found changed
    prominent: dict[str, str] = field(default_factory=dict)  # text by tag, for hot words
    is_new: bool = False  # its link appeared on a page that had been fetched before
    facts: PageFacts | None = None  # by which its site's doubtful pages are judged

    @property
    def has_items(self) -> bool:
        """Whether its last successful fetch gave an item."""
        return self.last_fetch is not None and bool(self.last_fetch.digest)


@dataclass(frozen=True, slots=True)
class Outlinks:
    """The pages that a page links to, with the dates that a feed or a sitemap gave them."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    dates: "array[float]" = field(default_factory=lambda: array("d"))  # empty, or 0 for no date
    # Empty, or a hash of the title and summary that are shown for each page; 0 for none.
    teasers: "array[int]" = field(default_factory=lambda: array("I"))

    @classmethod
    def to(cls, *ids: int) -> "Outlinks":
        return cls(array("q", ids))


class PlanRow(NamedTuple):
    """Only the fields that ranking and planning read, so that a million pages fit in memory."""

    id: int
    section: str
    kind: str
    depth: int
    weight: float
    due: float
    tried_at: float
    failures: int
    history: bytes | None


class PlanUpdate(NamedTuple):
    """A new plan for one page. Only the weight applies if the page was tried in the meantime."""

    id: int
    tried_at: float
    weight: float
    due: float
    priority: float


_dumps = json.JSONEncoder(separators=(",", ":")).encode


class PageRow(NamedTuple):
    """The values that a store searches by or changes alone, and the rest as JSON in `detail`."""

    id: int
    source: str
    host: str
    section: str
    url: str
    depth: int
    request: str | None
    weight: float
    kind: str
    due: float
    tried_at: float
    failures: int
    history: bytes | None
    detail: str


def encode_page(page: PageRecord) -> PageRow:
    detail = {
        "referrer": page.referrer,
        "outcome": page.outcome,
        "problem": page.problem and messages.encode(page.problem),
        "copy": page.last_fetch,
        "first": page.first_fetched_at,
        "changes": page.changes,
        "prominent": page.prominent,
        "new": page.is_new,
        "facts": page.facts,
    }
    return PageRow(
        page.id,
        page.source,
        host_of(page.url),
        section_of(page.url),
        page.url,
        page.depth,
        page.request,
        page.weight,
        page.kind.value,
        page.due,
        page.tried_at,
        page.failures,
        page.history,
        _dumps({name: value for name, value in detail.items() if value}),
    )


def decode_page(row: PageRow) -> PageRecord:
    detail = json.loads(row.detail)
    return PageRecord(
        id=row.id,
        source=row.source,
        url=row.url,
        depth=row.depth,
        request=row.request,
        referrer=detail.get("referrer"),
        weight=row.weight,
        kind=PageKind(row.kind),
        due=row.due,
        tried_at=row.tried_at,
        outcome=Outcome(detail["outcome"]) if "outcome" in detail else None,
        problem=messages.decode(detail.get("problem", "")),
        failures=row.failures,
        last_fetch=_decode_last_fetch(*detail["copy"]) if "copy" in detail else None,
        history=row.history,
        first_fetched_at=detail.get("first"),
        changes=tuple(detail.get("changes", ())),
        prominent=detail.get("prominent", {}),
        is_new=detail.get("new", False),
        facts=PageFacts(*detail["facts"]) if "facts" in detail else None,
    )


def _decode_last_fetch(validators: list[list[Any]], *rest: Any) -> LastFetch:
    return LastFetch(tuple(Validators(*each) for each in validators), *rest)


def encode_links(links: Outlinks) -> tuple[bytes, ...]:
    """Return the ids as int64, the dates as float64 and the teasers as uint32, little-endian."""
    columns: list[array[Any]] = [links.ids, links.dates, links.teasers]
    return tuple(_little_endian(column[:]).tobytes() for column in columns)


def decode_links(ids: bytes, dates: bytes, teasers: bytes = b"") -> Outlinks:
    """Version 1 stored no teasers."""
    columns: list[array[Any]] = [array("q", ids), array("d", dates), array("I", teasers)]
    return Outlinks(*map(_little_endian, columns))


def _little_endian(numbers: "array[Any]") -> "array[Any]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
