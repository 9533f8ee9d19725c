"""What a run counts: for its summary, for Scrapy's stats, and for the health of each source."""

import json
import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from scrapy.settings import BaseSettings
from scrapy.statscollectors import StatsCollector

from freshcrawl.crawl.failures import RecentFailures
from freshcrawl.crawl.visit import Visit
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import COUNT_FIELDS, Counts, HourlyCounts
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord
from freshcrawl.messages import problems

logger = logging.getLogger(__name__)

_STATE = "vitals"
_BARRIER = problems.BARRIER()
_SAMPLED_PAGES = 2000  # enough to show the shapes of a site's addresses
KEPT_START_URLS = 20  # enough to tell whether a source's start URLs still work
REPORT_SETTING = "_FRESHCRAWL_REPORT_FILE"  # the console reads a crawl's counts from this file


@dataclass(slots=True)
class SourceHealth:
    """The figures by which monitor/ judges a source. The frontier stores them by these names."""

    start_ids: list[int] = field(default_factory=list)
    crawled_at: float | None = None
    first_item_at: float | None = None
    last_item_at: float | None = None  # when a page last gave an item for the first time
    item_days: int = 0  # the days on which that happened
    # The first release's counts of failures in a row. They stand until an article is fetched.
    lost: dict[str, int] = field(default_factory=dict)  # of known articles, by their outcome
    denied: dict[str, int] = field(default_factory=dict)  # of other pages
    missed: dict[str, int] = field(default_factory=dict)  # by failing selector
    barriers: int = 0  # pages that showed a login or a teaser at their last visit
    login_problem: str = ""  # why its last login failed, encoded
    recent: RecentFailures = field(default_factory=RecentFailures)

    @classmethod
    def load(cls, frontier: Frontier, source: str) -> Self:
        return cls.from_json(frontier.get_state(source, _STATE) or {})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), recent=RecentFailures.from_json(stored.get("recent", {})))

    def save(self, frontier: Frontier, source: str) -> None:
        frontier.set_state(source, _STATE, asdict(self))

    def set_start_pages(self, pages: list[PageRecord]) -> None:
        self.start_ids = [page.id for page in pages]

    def add_visit(self, before: PageRecord, after: PageRecord, visit: Visit) -> list[int]:
        """Count a visit, and return the ids of the failed pages that should be tried now."""
        self.crawled_at = now = after.tried_at
        self.barriers = max(
            0, self.barriers + (after.problem == _BARRIER) - (before.problem == _BARRIER)
        )
        if after.kind is PageKind.ARTICLE and not after.failures:
            self.lost, self.denied, self.missed = {}, {}, {}
        if after.has_items and not before.has_items:
            self._add_item(now)
        return self.recent.add_visit(before, after, visit, before.id in self.start_ids)

    def add_chapter(self, now: float) -> None:
        self.lost, self.denied = {}, {}
        self.recent.add_new_article()
        self._add_item(now)

    def _add_item(self, now: float) -> None:
        self.item_days += now // 86400 != (self.last_item_at or 0) // 86400
        self.first_item_at, self.last_item_at = self.first_item_at or now, now


_COUNTED_VERDICTS = {
    VerdictKind.NEW: "new",
    VerdictKind.UPDATED: "updated",
    VerdictKind.REVIEW: "held",
    VerdictKind.PENDING: "pending",
    VerdictKind.FILTERED: "filtered",
    VerdictKind.WAITING: "waiting",
}
_SKIPPED = (Outcome.FORBIDDEN, Outcome.EXCLUDED)


class CrawlStats:
    """Counts visits and verdicts by source, and saves the counts in the frontier."""

    def __init__(self, frontier: Frontier, stats: StatsCollector, settings: BaseSettings) -> None:
        self._report_file = settings.get(REPORT_SETTING)
        self._frontier, self._stats = frontier, stats
        self._saved = Counts()
        self._unsaved: defaultdict[str, Counts] = defaultdict(Counts)
        self._health: dict[str, SourceHealth] = {}
        self._just_saved: set[str] = set()  # another process may change their health from now on
        self._told: set[str] = set()  # the sources that were advised to log in
        self.queued = 0
        self.waiting_urls: set[str | None] = set()
        """The URLs of this run's articles that still wait for their time to be published."""

    @property
    def total(self) -> Counts:
        return sum(list(self._unsaved.values()), self._saved)

    def health(self, source: str) -> SourceHealth:
        """Return a source's health. Changes to it are saved with the source's counts."""
        if source in self._just_saved:
            self._just_saved.remove(source)
            if stored := self._frontier.get_state(source, _STATE):  # unless the store has lost it
                self._health[source] = SourceHealth.from_json(stored)
        if source not in self._health:
            health = self._health[source] = SourceHealth.load(self._frontier, source)
            if health.last_item_at and not health.recent.round:
                health.recent.learn_from(islice(self._frontier.scan(source), _SAMPLED_PAGES))
        return self._health[source]

    def count_visit(self, before: PageRecord, after: PageRecord, visit: Visit) -> list[int]:
        """Count a visit, and return the ids of the failed pages that should be tried now."""
        counts, health = self._unsaved[after.source], self.health(after.source)
        assert after.outcome is not None
        counts.bytes_fetched += visit.bytes_fetched
        if after.outcome.succeeded:
            counts.fetched += 1
            counts.unchanged += after.outcome is Outcome.UNCHANGED
            counts.not_modified += visit.unchanged and not visit.bodies
            counts.bytes_saved += visit.bytes_saved if visit.unchanged else 0
        elif after.outcome in _SKIPPED:
            counts.skipped += 1
        else:
            counts.errors += 1
        if after.problem == _BARRIER and not visit.source.login and after.source not in self._told:
            self._told.add(after.source)
            logger.warning(
                "%s: the site shows teasers or a login page in place of articles, and they are not "
                "stored; if you have an account, give the source a [login] or new cookies",
                after.source,
            )
        return health.add_visit(before, after, visit)

    def count_fetch(self, source: str, size: int) -> None:
        """Count a page that a book's visit has fetched."""
        self._unsaved[source].fetched += 1
        self._unsaved[source].bytes_fetched += size

    def count_verdict(self, source: str, verdict: Verdict) -> None:
        if verdict.kind is VerdictKind.WAITING:
            self.waiting_urls.add(verdict.url)
        else:
            self.waiting_urls.discard(verdict.url)
        name = _COUNTED_VERDICTS.get(verdict.kind)
        if verdict.kind is VerdictKind.DUPLICATE:
            name = f"duplicate_{verdict.layer or Layer.HASH}"
        if name:
            counts = self._unsaved[source]
            setattr(counts, name, getattr(counts, name) + 1)

    def publish(self) -> None:
        """Copy the totals to Scrapy's stats, and to the console's report file if there is one."""
        total = self.total
        for name in COUNT_FIELDS:
            self._stats.set_value(f"freshcrawl/{name}", getattr(total, name))
        if self._report_file:
            partial = Path(f"{self._report_file}.part")
            with suppress(OSError):  # the console may have stopped and removed its folder
                partial.write_text(json.dumps({"counts": asdict(total), "queued": self.queued}))
                partial.replace(self._report_file)

    def save(self) -> None:
        hour = int(self._frontier.now() // 3600 * 3600)
        for source in list(self._unsaved):
            self._frontier.add_hourly_counts(HourlyCounts(source, hour, self._unsaved[source]))
            self._saved += self._unsaved.pop(source)
            self.health(source).save(self._frontier, source)
            self._just_saved.add(source)
        page_counts = self._frontier.page_counts()
        self.queued = sum(
            page_counts[source].queued for source in self._health if source in page_counts
        )
