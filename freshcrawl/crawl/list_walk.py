"""Goes from each page of a list to the next, for as long as the pages bring new links.

A walk begins when the first page has a new link. The next page is queued in the frontier before
the current one is recorded, so any worker may take it, and a killed run leaves it for the next.
"New" means new to the list: its links may well be known from a home page or a sitemap.
"""

import logging
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple
from zlib import crc32

from scrapy import Spider

from freshcrawl.crawl.lists import ListPosition, PagedList, SourceLists
from freshcrawl.crawl.problems import Problem, problem_of_status
from freshcrawl.crawl.reading import PROBLEMS
from freshcrawl.crawl.requests import dump_request, request_id
from freshcrawl.crawl.visit import ListAnswer, Visit
from freshcrawl.extract.base import ReadingKind
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, Outcome, PageKind, PageRecord
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.messages import problems

logger = logging.getLogger(__name__)

MAX_PAGES = 20_000  # of a list with no last_page, in case its links are new at every fetch
MAX_MISSES = 10  # pages in a row that fail, or bring next to nothing
_CHUNK = 1000  # hashes in one stored value
# What sites answer for a page past the end, beside "not found". WordPress's API answers 400.
_PAST_THE_END = (*map(problem_of_status, (400, 416, 422)), PROBLEMS[ReadingKind.EMPTY])
_NO_ANSWER = ListAnswer(frozenset(), 0)


@dataclass
class ListProgress:
    """How far a list has been read under one set of rules. The frontier stores these names."""

    rules: str
    links: int = 0  # that it has shown
    finished: int = 0  # so many of them were known when a walk last came to its end
    pages: int = 0  # that brought a new link
    most: int = 0  # new links that one page after the first has brought


class LinkCounts(NamedTuple):
    """How many of a page's links are new to the list, and how many an unfinished walk found."""

    new: int
    unfinished: int


class SeenLinks:
    """The hashes of one list's links, in the order in which they were found.

    Two workers may overwrite each other's last hashes. A walk then only reads a page more.
    """

    def __init__(self, frontier: Frontier, source: str, list_key: int, rules: str) -> None:
        self._frontier, self._source, self._name = frontier, source, f"list:{list_key}"
        self._rules = rules
        self._full_chunks: dict[int, dict[int, int]] = {}  # the number of each hash, by chunk

    def progress(self) -> ListProgress:
        stored = self._frontier.get_state(self._source, self._name)
        is_current = stored and stored["rules"] == self._rules
        return ListProgress(**stored) if is_current else ListProgress(self._rules)

    def save(self, progress: ListProgress) -> None:
        self._frontier.set_state(self._source, self._name, asdict(progress))

    def numbers_of(self, keys: frozenset[int], progress: ListProgress) -> dict[int, int]:
        """Return the number of each of these hashes that is known."""
        known = {}
        for at in range(0, progress.links, _CHUNK):
            chunk = self._full_chunks.get(at) or {
                key: number for number, key in enumerate(self._load(at, progress), at)
            }
            if len(chunk) == _CHUNK:
                self._full_chunks[at] = chunk
            known.update({key: chunk[key] for key in chunk.keys() & keys})
        return known

    def add(self, keys: list[int], progress: ListProgress) -> None:
        start = progress.links - progress.links % _CHUNK
        keys = self._load(start, progress) + keys
        for at in range(0, len(keys), _CHUNK):
            name = f"{self._name}:{start + at}"
            self._frontier.set_state(self._source, name, keys[at : at + _CHUNK])
        progress.links = start + len(keys)

    def _load(self, at: int, progress: ListProgress) -> list[int]:
        stored = self._frontier.get_state(self._source, f"{self._name}:{at}") or []
        return stored[: progress.links - at]


def misses_allowed(
    counts: LinkCounts, progress: ListProgress, is_repeat: bool, is_unread: bool, has_end: bool
) -> int:
    """Return how many such pages in a row a walk goes past, for one that brings next to nothing."""
    if counts.new:  # such as a link with the time in it
        return MAX_MISSES
    allowed = MAX_MISSES if has_end and not progress.finished else 0
    if not is_repeat and (counts.unfinished or is_unread):
        # Items that arrived while a walk stood still have pushed known ones onto this page.
        return max(allowed, progress.pages)
    return allowed


class ListWalker:
    """Queues the next page of a list, as a visit to one of its pages ends."""

    def __init__(self, frontier: Frontier, spider: Spider, rules_hashes: dict[str, str]) -> None:
        self._frontier, self._spider, self._rules_hashes = frontier, spider, rules_hashes
        self._lists: dict[str, SourceLists] = {}
        self._seen: dict[tuple[str, int], SeenLinks] = {}

    def advance(self, page: PageRecord, visit: Visit, tried_before: float) -> ListPosition | None:
        """Call this before a visit is recorded. Return the page's position, if a list has it."""
        if page.source not in self._lists:
            self._lists[page.source] = SourceLists(visit.source)
        found = self._lists[page.source].find(page.url, visit.request.meta)
        if found is None or PageKind.ARTICLE in (page.kind, visit.kind):
            return None
        paged, position = found
        is_first = position.page == paged.first.page
        self._correct(paged, visit, is_first)
        if not (is_first and (visit.unchanged or visit.problem)):
            self._step(paged, position, page, visit, tried_before)
        return position

    @staticmethod
    def scheduled(page: PageRecord, position: ListPosition) -> PageRecord:
        """Return a page that was read. One that only a walk leads to waits for the next walk."""
        return replace(page, due=NEVER) if page.depth and not position.is_linked else page

    def _correct(self, paged: PagedList, visit: Visit, is_first: bool) -> None:
        """A first page with no link is a problem, and a page past the end is none."""
        problem, answer = visit.problem, visit.list_answer
        for id, link in list(visit.links.items()) if paged.table.last_page is not None else ():
            if (paged.number_in(link.url) or 0) > (paged.table.last_page or 0):
                del visit.links[id]
        if is_first and answer and not (problem or visit.links):
            why = answer.why_empty or problems.LIST_HAS_NO_LINK()
            visit.fail(Problem(Outcome.FAILED, why))
        is_past_end = problem and (problem.outcome is Outcome.GONE or problem in _PAST_THE_END)
        if is_past_end and not is_first and paged.is_numbered:
            visit.problem, visit.list_answer = None, None

    def _step(
        self,
        paged: PagedList,
        position: ListPosition,
        page: PageRecord,
        visit: Visit,
        tried_before: float,
    ) -> None:
        rules, is_first = self._rules_hashes[page.source], position.page == paged.first.page
        seen = self._seen.setdefault(
            (page.source, paged.key), SeenLinks(self._frontier, page.source, paged.key, rules)
        )
        answer = _NO_ANSWER if visit.problem else visit.list_answer or _NO_ANSWER
        progress = seen.progress()
        known = seen.numbers_of(answer.keys, progress)
        new = sorted(answer.keys - known.keys())
        counts = LinkCounts(len(new), sum(at >= progress.finished for at in known.values()))
        links_hash = crc32(str(sorted(answer.keys)).encode())
        misses = 0 if 3 * counts.new > progress.most or is_first else position.misses + 1
        allowed = misses_allowed(
            counts,
            progress,
            is_repeat=not answer.keys or links_hash == position.previous,
            is_unread=paged.is_numbered
            and not (page.last_fetch and page.last_fetch.rules_hash == rules),
            has_end=paged.table.last_page is not None,
        )
        if is_first and not new:
            return
        following = paged.after(position, answer) if misses <= allowed else None
        if following and self._has_room(paged, following, visit):
            following = following._replace(previous=links_hash, misses=misses)
            self._queue(paged, following, page, visit, tried_before)
        if new:
            seen.add(new, progress)
            progress.pages += 1
            progress.most = max(progress.most, 0 if is_first else len(new))
        # A page that fails is tried again, and its walk goes on then.
        if not following and (not visit.problem or (page.failures and paged.is_numbered)):
            progress.finished = progress.links
        seen.save(progress)

    def _has_room(self, paged: PagedList, position: ListPosition, visit: Visit) -> bool:
        name = visit.source.name
        if paged.table.last_page is None and position.page - paged.first.page >= MAX_PAGES:
            logger.warning(
                "%s: a list has not ended after %d pages; give it a last_page", name, MAX_PAGES
            )
            return False
        counts = self._frontier.page_counts(name).get(name)
        return counts is None or counts.pages < visit.source.links.max_pages

    def _queue(
        self,
        paged: PagedList,
        position: ListPosition,
        page: PageRecord,
        visit: Visit,
        tried_before: float,
    ) -> None:
        id = request_id(page.source, paged.request(position))
        request = paged.request(position._replace(is_linked=id in visit.links))
        weight, stored = visit.source.schedule.weight, dump_request(request, self._spider)
        if id != page.id:
            following = PageRecord(id, page.source, request.url, 1, stored, None, weight)
            self._frontier.add([following], Lane.FREE)
            self._frontier.enqueue([QueueEntry(id, Lane.FREE, weight)], tried_before)
