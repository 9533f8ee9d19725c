"""What the frontier knows of a page. Times are Unix seconds."""

import hashlib
import math
from array import array
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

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
    UNREACHABLE = "unreachable"  # the host's fault, not the page's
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
    """The last good fetch of a page."""

    validators: tuple[Validators, ...]  # one for each part of the article; none: always parse
    stamp: str  # of the rules that read the page and the catalog that took its articles
    digest: str  # of what the page yielded
    sketch: str  # of its paragraphs, to measure how much of it a change touched
    downloaded_at: float  # when a body last arrived
    not_modified: int = 0  # 304s since then
    honest_dates: bool = True  # its Last-Modified has moved when its article did, and only then


@dataclass(frozen=True, slots=True)
class PageRecord:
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
    copy: LastFetch | None = None
    history: bytes | None = None  # the evidence that policies work from
    first_fetched_at: float | None = None
    changes: tuple[float, ...] = ()  # the latest times at which it was found changed
    prominent: dict[str, str] = field(default_factory=dict)  # text by tag, for hot words


@dataclass(frozen=True, slots=True)
class Outlinks:
    """The pages that a page links to, with the dates that a feed or a sitemap gave them."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    dates: "array[float]" = field(default_factory=lambda: array("d"))  # empty, or 0 for no date

    @classmethod
    def to(cls, *ids: int) -> "Outlinks":
        return cls(array("q", ids))


class PlanRow(NamedTuple):
    """As much of a page as ranking and planning read, so that a million fit in memory."""

    id: int
    section: str
    kind: str
    depth: int
    weight: float
    due: float
    tried_at: float
    failures: int
    history: bytes | None


class Revision(NamedTuple):
    """A new plan for one page. Only the weight applies if the page was tried in the meantime."""

    id: int
    tried_at: float
    weight: float
    due: float
    priority: float
