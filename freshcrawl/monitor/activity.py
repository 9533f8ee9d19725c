"""What the crawls have done, for the charts and the metrics."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import COUNT_FIELDS, Counts, HourlyCounts

_HOUR = 3600
_KEPT_SECONDS = 31 * DAY  # the longest chart, in any time zone
_counts = attrgetter(*COUNT_FIELDS)


def total(many: Iterable[Counts]) -> Counts:
    """Add up many counts, several times faster than `sum`."""
    return Counts(*map(sum, zip(*map(_counts, many), strict=True)))


@dataclass(frozen=True)
class ActivityCounts:
    by_hour: dict[int, Counts]  # of all sources, for the last month
    by_source: dict[str, Counts]  # since the first reading; they never fall


class ActivityReader:
    """Adds up the frontier's hourly counts. Threads may share it.

    A finished hour cannot change, so it is read only once.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unfinished_from: float | None = None
        self._unfinished: dict[tuple[str, int], Counts] = {}
        self._by_hour: dict[int, Counts] = {}
        self._by_source: defaultdict[str, Counts] = defaultdict(Counts)

    def read(self, frontier: Frontier) -> ActivityCounts:
        with self._lock:
            now = frontier.now()
            oldest = now - _KEPT_SECONDS
            entries = frontier.hourly_counts(self._unfinished_from or oldest)
            if self._unfinished_from:
                self._count_growth(entries)
            hours = defaultdict(list)
            for entry in entries:
                hours[entry.hour].append(entry.counts)
            self._by_hour = {hour: each for hour, each in self._by_hour.items() if hour >= oldest}
            self._by_hour |= {hour: total(each) for hour, each in hours.items()}
            # A worker may be saving the last hour's counts at this moment.
            self._unfinished_from = since = (now // _HOUR - 1) * _HOUR
            self._unfinished = {(e.source, e.hour): e.counts for e in entries if e.hour >= since}
            return ActivityCounts(dict(self._by_hour), dict(self._by_source))

    def _count_growth(self, entries: list[HourlyCounts]) -> None:
        for source, hour, counts in entries:
            earlier = self._unfinished.get((source, hour), Counts())
            pairs = zip(_counts(counts), _counts(earlier), strict=True)
            self._by_source[source] += Counts(*(max(0, now - before) for now, before in pairs))


def plans(frontier: Frontier) -> dict[str, Plan]:
    """Return the latest plan of each job that has one. The sources of a job share it."""
    schedules = (Schedule.stored(frontier, source) for source in frontier.page_counts())
    return {each.job: each.plan for each in schedules if each.plan.pages}
