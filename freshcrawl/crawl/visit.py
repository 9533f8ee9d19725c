"""A visit: everything that happens between the lease of a page and its record."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple
from zlib import crc32

from itemadapter import ItemAdapter, is_item
from scrapy import Request

from freshcrawl.config.source import Source
from freshcrawl.crawl.problems import Problem
from freshcrawl.dedup.article import DETAIL_FIELDS, read_article
from freshcrawl.extract.site import PageFacts
from freshcrawl.frontier.page import Outcome, PageKind, Validators
from freshcrawl.frontier.queue import Lease
from freshcrawl.items import ChapterItem, is_article, text_of

SKETCH_SIZE = 12  # paragraph hashes kept, which measure a change to about a tenth
_HASH_CHARS = 4
_PARAGRAPH_END = re.compile(rb"</(?:p|li|tr|h\d|pre|dd)>|<br/?>")


class Digest:
    """A hash of a page's items, which shows whether and how much they have changed.

    White space does not count, and neither do an article's URL, date, author and category.
    """

    __slots__ = ("_items", "_paragraphs", "articles", "published_at")

    def __init__(self) -> None:
        self.articles = 0
        self.published_at: datetime | None = None  # of the first article that has a date
        self._items: list[bytes] = []
        self._paragraphs: set[int] = set()

    def add(self, item: Any) -> None:
        if isinstance(item, ChapterItem) or not is_item(item):  # a book is known by its list
            return
        fields = ItemAdapter(item)
        if is_article(fields):
            self.articles += 1
            if not self.published_at and (date := fields.get("published_at")):
                self.published_at = read_article({"published_at": date})[0].published_at
            text = f"{text_of(fields, 'title')}</p>{text_of(fields, 'content')}"
            if given := {name: value for name in DETAIL_FIELDS if (value := fields.get(name))}:
                details = read_article(given)[0].details()
                text += json.dumps(details, sort_keys=True) if details else ""
        else:
            text = "</p>".join(map(repr, fields.items()))
        dense = text.encode(errors="replace").translate(None, b" \t\r\n\f")
        self._items.append(hashlib.sha256(dense).digest())
        self._paragraphs.update(crc32(each) & 0xFFFF for each in _PARAGRAPH_END.split(dense))

    def value(self) -> str:
        """Return the digest, which is empty if the page yielded nothing."""
        return hashlib.sha256(b"".join(sorted(self._items))).hexdigest()[:16] if self._items else ""

    def sketch(self) -> str:
        """Return the smallest paragraph hashes: a sample to compare with another version."""
        return "".join(f"{each:04x}" for each in sorted(self._paragraphs)[:SKETCH_SIZE])


def degree_of_change(before: str, after: str) -> float:
    """Estimate the share of paragraphs that two sketches do not have in common."""
    old, new = (
        {sketch[at : at + _HASH_CHARS] for at in range(0, len(sketch), _HASH_CHARS)}
        for sketch in (before, after)
    )
    sample = sorted(old | new)[:SKETCH_SIZE]
    differing = sum((each in old) != (each in new) for each in sample)
    # If the sample missed the change, it counts as half a paragraph.
    return max(differing, 0.5) / max(len(sample), 1)


class FoundLink(NamedTuple):
    """A link on a page, or an entry of a feed or a sitemap."""

    url: str
    request: str | None = None  # as the frontier stores it
    anchor: str = ""
    date: float = 0.0  # when a feed or a sitemap says that it last changed
    teaser_hash: int = 0  # of the title and summary that a list page or a feed shows for it


class ListAnswer(NamedTuple):
    """What one page of a source's `[[lists]]` shows."""

    keys: frozenset[int]  # a hash of each link, also of those that are not followed
    items: int
    next: Any = None  # the cursor or the address of the next page
    why_empty: str = ""


class SerialRole(Enum):
    """What a page is to a source with `[serial]`."""

    BOOK = auto()
    FINISHED_BOOK = auto()
    PART = auto()  # a chapter or a page of a list, which its book's visits take care of


class SerialResult(NamedTuple):
    role: SerialRole
    new_chapters: int = 0
    on_stored: Callable[[Any], None] | None = None  # called with the gate, once all items are in


@dataclass(frozen=True, slots=True)
class ParseResult:
    """A page's kind and links, as ArticleSpider yields them. A Request for each link is slow."""

    kind: PageKind
    links: dict[int, FoundLink] = field(default_factory=dict)  # by page id
    problem: Problem | None = None
    missed: tuple[str, ...] | None = None  # selectors that matched nothing; None if not an article
    prominent: dict[str, str] = field(default_factory=dict)
    lacking: tuple[str, ...] = ()  # the fields of its article that a feed could fill
    facts: PageFacts | None = None
    is_list: bool = False  # it was read as a web page, and lists others
    is_left_out: bool = False  # it reads as an article, and links.articles does not match it
    other_text: str | None = None  # the text of a page that is neither an article nor a list
    list_answer: ListAnswer | None = None
    serial: SerialResult | None = None

    @property
    def waits(self) -> bool:
        """Whether the page's kind is left open until the rest of its site is read."""
        return bool(self.facts and self.facts.doubt and self.facts.is_kept is None)


@dataclass(slots=True, eq=False)
class Visit:
    """A page's first request, and the redirects, retries and inline requests that follow from it.

    A start request that cannot be stored makes a visit too, one with no lease.
    """

    source: Source
    request: Request
    lease: Lease | None = None
    began_at: float = 0.0

    # The validators of the last fetch.
    expected: tuple[Validators, ...] = ()
    conditional: bool = False  # whether their headers are sent, or only the bytes compared

    # What the network answered.
    page_text: str = ""  # all the text of an article's page, if it is read afresh
    validators: list[Validators] = field(default_factory=list)
    unchanged: bool = False  # every part is as expected, so nothing is parsed
    validators_complete: bool = True  # they cover all that was read, so the next visit can use them
    bytes_fetched: int = 0
    bytes_saved: int = 0
    bodies: int = 0
    last_modified: float | None = None  # on our clock
    final_url: str | None = None
    redirected_from: tuple[str, ...] = ()
    moved: bool = False  # every redirect on the way there was permanent

    # What the spider made of it.
    parsed: ParseResult | None = None
    links: dict[int, FoundLink] = field(default_factory=dict)
    list_answer: ListAnswer | None = None
    digest: Digest = field(default_factory=Digest)
    copy_of: str | None = None  # the other URL on its site under which its article is stored
    inlined: set[int] = field(default_factory=set)  # the page ids of its inline requests

    problem: Problem | None = None
    postponed: bool = False
    is_no_article: bool = False  # the gate was told so, and an earlier article is not missed
    open_requests: int = 0

    def fail(self, problem: Problem) -> None:
        """Keep the first problem, because later ones are usually caused by it."""
        self.problem = self.problem or problem

    def add_parse_result(self, parsed: ParseResult) -> None:
        self.parsed = parsed
        self.links.update(parsed.links)
        self.list_answer = parsed.list_answer or self.list_answer
        if parsed.problem:
            self.fail(parsed.problem)

    @property
    def is_unstored(self) -> bool:
        return self.problem is not None and self.problem.outcome is Outcome.UNSTORED

    @property
    def kind(self) -> PageKind:
        if self.digest.articles:
            return PageKind.ARTICLE
        if self.parsed:
            return self.parsed.kind
        return PageKind.LIST if self.links else PageKind.OTHER
