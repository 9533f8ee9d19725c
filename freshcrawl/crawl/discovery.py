"""Which of a page's links are new, and may become pages."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from freshcrawl.crawl.families import Families
from freshcrawl.crawl.feed_store import FEED_REQUEST
from freshcrawl.crawl.visit import Visit
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import PageKind, PageRecord
from freshcrawl.messages import Template

logger = logging.getLogger(__name__)

_TRAP = Template(
    "discovery.trap",
    "{name}: {n} deep pages in a row had no new article, so links that deep are not "
    "followed; a pattern in links.deny would spare those fetches",
)
_FULL = Template("discovery.full", "{name}: has its links.max_pages of {limit:,}, so takes no more")


# Past this depth, so many new pages in a row with no new article are a trap, whatever their URLs.
TRAP_DEPTH = 10
TRAP_PAGES = 100

_KNOWN_IDS = 200_000  # about 12 MB
_DAMPING = 0.85  # PageRank's, for the share of its parent's rank that a new page starts with
_DEPTH_DISCOUNT = 0.05  # among equals the shallower page goes first
_FEED_WEIGHT = 1.01  # a feed goes before its articles, which then need no second fetch
_MAX_ANCHOR_CHARS = 100
_LINKS_WORTH_COUNTING = 500  # on a longer list the navigation makes no difference


class LinkDiscovery:
    """Makes pages of new links, within the limits that stop the crawl of an endless site."""

    def __init__(
        self,
        frontier: Frontier,
        families: Mapping[str, Families],
        keeps_anchors: bool,
        depth_limit: int,
    ) -> None:
        self._frontier, self._keeps_anchors = frontier, keeps_anchors
        self._families, self._depth_limit = families, depth_limit or math.inf
        self._known: set[int] = set()
        self._fruitless: Counter[str] = Counter()
        self._warned: set[str] = set()

    def clear_cache(self) -> None:
        """Forget which pages are known, because the store may have lost some."""
        self._known.clear()

    def add_to_cache(self, pages: list[PageRecord]) -> None:
        self._known.update(page.id for page in pages)

    def note_new_article(self, source: str) -> None:
        self._fruitless[source] = 0

    def new_pages(self, parent: PageRecord, visit: Visit) -> list[PageRecord]:
        """Return a page for each link that the frontier lacks."""
        if visit.parsed and parent.last_fetch is None and parent.depth > TRAP_DEPTH:
            self._fruitless[parent.source] += 1
        families = self._families[parent.source]
        families.add_visit(parent, visit)
        unknown = [id for id in visit.links if id not in self._known]
        if not unknown:
            return []
        missing = self._frontier.missing(unknown)
        if len(self._known) > _KNOWN_IDS:
            self._known.clear()
        self._known.update(id for id in unknown if id not in missing)
        old = set(self._frontier.links(parent.id).ids) if missing and parent.last_fetch else ()
        ids = [
            id
            for id in unknown
            if id in missing and not families.refuses(parent, visit.links[id].url, id in old)
        ]
        allowed = self._allowed_count(parent, visit, len(ids)) if ids else 0
        pages = self.pages(parent, visit, ids[:allowed])
        # A link that a limit had kept out does not count as new.
        pages = [replace(page, is_new=False) if page.id in old else page for page in pages]
        return families.with_probes(parent, pages)

    def pages(self, parent: PageRecord, visit: Visit, ids: list[int]) -> list[PageRecord]:
        depth = parent.depth + 1
        inherited = _DAMPING * parent.weight / max(len(visit.links), 1)
        weight = (1 - _DAMPING) * visit.source.schedule.weight + inherited
        weight /= 1 + _DEPTH_DISCOUNT * depth
        referrer = visit.final_url
        is_new = parent.last_fetch is not None
        pages = []
        for id in ids:
            url, request, anchor, *_ = visit.links[id]
            first = _FEED_WEIGHT if request == FEED_REQUEST else 1
            page = PageRecord(
                id, parent.source, url, depth, request, referrer, weight * first, is_new=is_new
            )
            if anchor and self._keeps_anchors:
                page.prominent["anchor"] = anchor[:_MAX_ANCHOR_CHARS]
            pages.append(page)
        return pages

    def _allowed_count(self, parent: PageRecord, visit: Visit, wanted: int) -> int:
        name, limits = parent.source, visit.source.links
        # Scrapy applies DEPTH_LIMIT to requests, but it does not see an ArticleSpider's links.
        if parent.depth >= limits.max_depth or (visit.parsed and parent.depth >= self._depth_limit):
            return 0
        if parent.depth > TRAP_DEPTH and self._fruitless[name] > TRAP_PAGES:
            self._warn(_TRAP(name=name, n=TRAP_PAGES))
            return 0
        page_counts = self._frontier.page_counts(name).get(name)
        allowed = max(0, limits.max_pages - (page_counts.pages if page_counts else 0))
        if allowed < wanted:
            self._warn(_FULL(name=name, limit=limits.max_pages))
        return allowed

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    def count_article_links(self, visit: Visit) -> int:
        """Count the links of a list page that are not known to lead to other lists."""
        ids = list(visit.links)
        if len(ids) > _LINKS_WORTH_COUNTING:
            return len(ids)
        return len(ids) - sum(page.kind is PageKind.LIST for page in self._frontier.pages(ids))
