"""What a run has done so far: for its summary, for Scrapy's stats and for the frontier's record."""

from collections import defaultdict

from scrapy.statscollectors import StatsCollector

from freshcrawl.crawl.reporting.vitals import Vitals
from freshcrawl.crawl.visits.visit import Visit
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Outcome, Page
from freshcrawl.frontier.tally import TALLY_FIELDS, HourlyTally, Tally

_COUNTED_VERDICTS = {
    VerdictKind.NEW: "new",
    VerdictKind.UPDATED: "updated",
    VerdictKind.REVIEW: "held",
    VerdictKind.PENDING: "pending",
}
_SKIPPED = (Outcome.FORBIDDEN, Outcome.EXCLUDED)


class Scoreboard:
    def __init__(self, frontier: Frontier, stats: StatsCollector) -> None:
        self._frontier, self._stats = frontier, stats
        self._saved = Tally()
        self._unsaved: defaultdict[str, Tally] = defaultdict(Tally)
        self._vitals: dict[str, Vitals] = {}
        self.queued = 0

    @property
    def total(self) -> Tally:
        return sum(list(self._unsaved.values()), self._saved)

    def vitals(self, source: str) -> Vitals:
        """Return a source's vitals, to be changed. They are saved with its tally."""
        if source not in self._vitals:
            self._vitals[source] = Vitals.load(self._frontier, source)
        return self._vitals[source]

    def count_visit(self, before: Page, after: Page, visit: Visit) -> None:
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
        for name in TALLY_FIELDS:
            self._stats.set_value(f"freshcrawl/{name}", getattr(total, name))

    def save(self) -> None:
        hour = int(self._frontier.now() // 3600 * 3600)
        for source in list(self._unsaved):
            self._frontier.add_tally(HourlyTally(source, hour, self._unsaved[source]))
            self._saved += self._unsaved.pop(source)
            self.vitals(source).save(self._frontier, source)
        census = self._frontier.census()
        self.queued = sum(census[source].queued for source in self._vitals if source in census)
