"""Which of a page's links are new to the frontier, within the limits that end an endless site."""

import logging
from collections import Counter

from freshcrawl.crawl.visit import FoundLink, Visit
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import PageKind, PageRecord
from freshcrawl.frontier.queue import Lane, QueueEntry

logger = logging.getLogger(__name__)

# Past this depth, so many new pages in a row with no new article are a calendar or the like.
DROUGHT_DEPTH = 10
DROUGHT_PAGES = 100

_KNOWN_IDS = 200_000  # about 12 MB
_DAMPING = 0.85  # PageRank's, for the share of its parent's rank that a new page starts with
_DEPTH_DISCOUNT = 0.05  # among equals the shallower page goes first
_MAX_ANCHOR_CHARS = 100
_LINKS_WORTH_COUNTING = 500  # on a longer list the navigation makes no difference


class Discovery:
    def __init__(self, frontier: Frontier, keeps_anchors: bool) -> None:
        self._frontier, self._keeps_anchors = frontier, keeps_anchors
        self._known: set[int] = set()
        self._droughts: Counter[str] = Counter()
        self._warned: set[str] = set()

    def forget(self) -> None:
        """Drop what was remembered, as the store may have lost it."""
        self._known.clear()

    def remember(self, pages: list[PageRecord]) -> None:
        self._known.update(page.id for page in pages)

    def end_drought(self, source: str) -> None:
        self._droughts[source] = 0

    def new_pages(self, parent: PageRecord, visit: Visit) -> list[PageRecord]:
        """Return a page for each link that the frontier lacks."""
        if visit.findings and parent.last_fetch is None and parent.depth > DROUGHT_DEPTH:
            self._droughts[parent.source] += 1
        doubtful = [id for id in visit.links if id not in self._known]
        if not doubtful:
            return []
        missing = self._frontier.missing(doubtful)
        if len(self._known) > _KNOWN_IDS:
            self._known.clear()
        self._known.update(id for id in doubtful if id not in missing)
        ids = [id for id in doubtful if id in missing]
        room = self._room(parent, visit, len(ids)) if ids else 0
        return self.pages(parent, visit, ids[:room])

    def pages(self, parent: PageRecord, visit: Visit, ids: list[int]) -> list[PageRecord]:
        depth = parent.depth + 1
        inherited = _DAMPING * parent.weight / max(len(visit.links), 1)
        weight = (1 - _DAMPING) * visit.source.schedule.weight + inherited
        weight /= 1 + _DEPTH_DISCOUNT * depth
        referrer = visit.final_url
        pages = []
        for id in ids:
            url, request, anchor, _ = visit.links[id]
            page = PageRecord(id, parent.source, url, depth, request, referrer, weight)
            if anchor and self._keeps_anchors:
                page.prominent["anchor"] = anchor[:_MAX_ANCHOR_CHARS]
            pages.append(page)
        return pages

    def _room(self, parent: PageRecord, visit: Visit, wanted: int) -> int:
        name, limits = parent.source, visit.source.links
        if parent.depth >= limits.max_depth:
            return 0
        if parent.depth > DROUGHT_DEPTH and self._droughts[name] > DROUGHT_PAGES:
            self._warn(
                f"{name}: {DROUGHT_PAGES} deep pages in a row had no new article, so links that "
                "deep are not followed; a pattern in links.deny would spare those fetches"
            )
            return 0
        census = self._frontier.page_counts(name).get(name)
        room = max(0, limits.max_pages - (census.pages if census else 0))
        if room < wanted:
            self._warn(f"{name}: has its links.max_pages of {limits.max_pages:,}, so takes no more")
        return room

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    def article_links(self, visit: Visit) -> int:
        """Count the links of a list page that are not known to lead to other lists."""
        ids = list(visit.links)
        if len(ids) > _LINKS_WORTH_COUNTING:
            return len(ids)
        return len(ids) - sum(page.kind is PageKind.LIST for page in self._frontier.pages(ids))


_NOTE = "hints"
_MEMORY = 0.98  # each new result leaves this much of the old ones: about the last 50 count
_FULL_TRUST = 0.5  # dates that are right this often beat any forecast, and are all followed
_LEAST_SHARE = 0.02  # followed however wrong they were, so that a mended site is noticed
_BATCH = 2000


class Hints:
    """One source's record: how many fetches that its dates brought forward found a change."""

    def __init__(self, frontier: Frontier, source: str) -> None:
        self._frontier, self._source = frontier, source
        self._right, self._total = map(float, frontier.get_state(source, _NOTE) or (0, 0))
        self._credit = 0.0

    def score(self, changed: bool) -> None:
        self._right = self._right * _MEMORY + changed
        self._total = self._total * _MEMORY + 1
        self._frontier.set_state(self._source, _NOTE, (self._right, self._total))

    def tickets(self, listing: PageRecord, links: dict[int, FoundLink]) -> list[QueueEntry]:
        """Return tickets for the known pages that a listing newly says have changed."""
        old = self._frontier.links(listing.id)
        before = dict(zip(old.ids, old.dates, strict=False))
        ids = [id for id, link in links.items() if link.date > before.get(id, 0)]
        tickets = []
        for start in range(0, len(ids), _BATCH):
            for page in self._frontier.pages(ids[start : start + _BATCH]):
                # A date that moved is news in any time zone. A first date is held to our clock.
                is_news = before.get(page.id) or links[page.id].date >= int(page.tried_at)
                if page.tried_at and is_news and self._is_followed():
                    tickets.append(QueueEntry(page.id, Lane.HINTED, page.weight))
        return tickets

    def _is_followed(self) -> bool:
        trust = (self._right + 2) / (self._total + 2)
        self._credit += max(min(trust / _FULL_TRUST, 1.0) ** 2, _LEAST_SHARE)
        followed = self._credit >= 1
        self._credit -= followed
        return bool(followed)
