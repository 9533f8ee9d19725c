"""The signs by which a source's health is judged, as its crawls leave them in the frontier."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Self

from scrapy.statscollectors import StatsCollector

from freshcrawl.crawl.visit import Visit
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import COUNT_FIELDS, Counts, HourlyCounts
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord

_NOTE = "vitals"
KEPT_START_URLS = 20  # enough to tell whether a source's way in still works


@dataclass(slots=True)
class SourceHealth:
    start_ids: list[int] = field(default_factory=list)
    crawled_at: float | None = None
    first_item_at: float | None = None
    last_item_at: float | None = None  # when a page last gave an item for the first time
    item_days: int = 0  # the days on which that happened
    # Since an article was last fetched: the pages that began to fail, by their outcome.
    lost: dict[str, int] = field(default_factory=dict)  # those that held an article
    denied: dict[str, int] = field(default_factory=dict)  # the others
    missed: dict[str, int] = field(default_factory=dict)  # articles in a row, by failing selector

    @classmethod
    def load(cls, frontier: Frontier, source: str) -> Self:
        return cls(**(frontier.get_state(source, _NOTE) or {}))

    def save(self, frontier: Frontier, source: str) -> None:
        frontier.set_state(source, _NOTE, asdict(self))

    def saw_visit(self, before: PageRecord, after: PageRecord) -> None:
        self.crawled_at = now = after.tried_at
        if after.failures and after.outcome:
            counts = self.lost if before.kind is PageKind.ARTICLE else self.denied
            counts[after.outcome] = counts.get(after.outcome, 0) + (
                after.outcome is not before.outcome
            )
        elif after.kind is PageKind.ARTICLE:
            self.lost, self.denied = {}, {}
            if before.failures:  # it may be back to its old bytes, which are not parsed
                self.missed.pop("content", None)
        if _yields(after) and not _yields(before):
            self.item_days += now // 86400 != (self.last_item_at or 0) // 86400
            self.first_item_at, self.last_item_at = self.first_item_at or now, now

    def saw_selectors(self, missed: tuple[str, ...]) -> None:
        self.missed = {name: self.missed.get(name, 0) + 1 for name in missed}


def _yields(page: PageRecord) -> bool:
    return page.last_fetch is not None and bool(page.last_fetch.digest)


_COUNTED_VERDICTS = {
    VerdictKind.NEW: "new",
    VerdictKind.UPDATED: "updated",
    VerdictKind.REVIEW: "held",
    VerdictKind.PENDING: "pending",
}
_SKIPPED = (Outcome.FORBIDDEN, Outcome.EXCLUDED)


class CrawlStats:
    def __init__(self, frontier: Frontier, stats: StatsCollector) -> None:
        self._frontier, self._stats = frontier, stats
        self._saved = Counts()
        self._unsaved: defaultdict[str, Counts] = defaultdict(Counts)
        self._vitals: dict[str, SourceHealth] = {}
        self.queued = 0

    @property
    def total(self) -> Counts:
        return sum(list(self._unsaved.values()), self._saved)

    def vitals(self, source: str) -> SourceHealth:
        """Return a source's vitals, to be changed. They are saved with its tally."""
        if source not in self._vitals:
            self._vitals[source] = SourceHealth.load(self._frontier, source)
        return self._vitals[source]

    def count_visit(self, before: PageRecord, after: PageRecord, visit: Visit) -> None:
        tally, vitals = self._unsaved[after.source], self.vitals(after.source)
        assert after.outcome is not None
        tally.bytes_fetched += visit.bytes_fetched
        if after.outcome.succeeded:
            tally.fetched += 1
            tally.unchanged += after.outcome is Outcome.UNCHANGED
            tally.not_modified += visit.same and not visit.bodies
            tally.bytes_saved += visit.bytes_saved if visit.same else 0
        elif after.outcome in _SKIPPED:
            tally.skipped += 1
        else:
            tally.errors += 1
        vitals.saw_visit(before, after)
        if visit.findings and visit.findings.missed is not None:
            vitals.saw_selectors(visit.findings.missed)

    def count_verdict(self, source: str, verdict: Verdict) -> None:
        name = _COUNTED_VERDICTS.get(verdict.kind)
        if verdict.kind is VerdictKind.DUPLICATE:
            name = f"duplicate_{verdict.layer or Layer.HASH}"
        if name:
            tally = self._unsaved[source]
            setattr(tally, name, getattr(tally, name) + 1)

    def publish_stats(self) -> None:
        total = self.total
        for name in COUNT_FIELDS:
            self._stats.set_value(f"freshcrawl/{name}", getattr(total, name))

    def save(self) -> None:
        hour = int(self._frontier.now() // 3600 * 3600)
        for source in list(self._unsaved):
            self._frontier.add_hourly_counts(HourlyCounts(source, hour, self._unsaved[source]))
            self._saved += self._unsaved.pop(source)
            self.vitals(source).save(self._frontier, source)
        census = self._frontier.page_counts()
        self.queued = sum(census[source].queued for source in self._vitals if source in census)
