"""Which of a page's links are new to the frontier, within the limits that end an endless site."""

import logging
from collections import Counter

from freshcrawl.crawl.visits.visit import Visit
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Page, PageKind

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

    def remember(self, pages: list[Page]) -> None:
        self._known.update(page.id for page in pages)

    def end_drought(self, source: str) -> None:
        self._droughts[source] = 0

    def new_pages(self, parent: Page, visit: Visit) -> list[Page]:
        """Return a page for each link that the frontier lacks."""
        if visit.findings and parent.copy is None and parent.depth > DROUGHT_DEPTH:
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

    def pages(self, parent: Page, visit: Visit, ids: list[int]) -> list[Page]:
        depth = parent.depth + 1
        inherited = _DAMPING * parent.weight / max(len(visit.links), 1)
        weight = (1 - _DAMPING) * visit.source.schedule.weight + inherited
        weight /= 1 + _DEPTH_DISCOUNT * depth
        referrer = visit.final_url
        pages = []
        for id in ids:
            url, request, anchor, _ = visit.links[id]
            page = Page(id, parent.source, url, depth, request, referrer, weight)
            if anchor and self._keeps_anchors:
                page.prominent["anchor"] = anchor[:_MAX_ANCHOR_CHARS]
            pages.append(page)
        return pages

    def _room(self, parent: Page, visit: Visit, wanted: int) -> int:
        name, limits = parent.source, visit.source.links
        if parent.depth >= limits.max_depth:
            return 0
        if parent.depth > DROUGHT_DEPTH and self._droughts[name] > DROUGHT_PAGES:
            self._warn(
                f"{name}: {DROUGHT_PAGES} deep pages in a row had no new article, so links that "
                "deep are not followed; a pattern in links.deny would spare those fetches"
            )
            return 0
        census = self._frontier.census(name).get(name)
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
