"""Simulating a crawl with the real timer, planner and token bucket, and scoring the result."""

import hashlib
import heapq
import math
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import BasePolicy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.simulation.trace import Trace
from freshcrawl.freshness.table import Floats, PageTable
from freshcrawl.freshness.timing import RevisitTimer

Fetch = Callable[[int, float], Observation]  # a page's number and the time
Progress = Callable[[float], None]  # the day that has been reached

ROUND_ROBIN_ORDERS = 16  # a mass edit makes the score depend on the order of the pages
MONTH = 30.0


@dataclass(frozen=True)
class RevisitLog:
    """The revisits in time order. Pages are numbered as the caller numbered them."""

    times: "array[float]" = field(default_factory=lambda: array("d"))
    pages: "array[int]" = field(default_factory=lambda: array("q"))


def page_id(name: str) -> int:
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def simulate(
    trace: Trace, policy: BasePolicy, budget: float | None, progress: Progress | None = None
) -> RevisitLog:
    """Replay a trace. The policy learns of a page when it appears, and then only by fetches."""
    pages = trace.pages
    seen = [0] * len(pages)  # how many of each page's changes its copy holds

    def fetch(number: int, now: float) -> Observation:
        page = pages[number]
        count = bisect_right(page.changes, now)
        changed, seen[number] = count > seen[number], count
        before = page.born if page.prev_change is None else page.prev_change
        modified = (page.changes[count - 1] if count else before) if trace.dated else None
        if now > page.born:
            return Observation(now, changed, modified)
        return Observation(now, changed, modified, published=page.published, is_new=page.born > 0)

    crawl = SimulatedCrawl(policy, budget, fetch, progress)
    for number in sorted(range(len(pages)), key=lambda n: pages[n].born):
        page = pages[number]
        crawl.run_until(page.born)
        crawl.add(number, PageInfo(page_id(page.name), f"{page.site}/{page.section}", page.weight))
    crawl.run_until(trace.horizon)
    return crawl.log


class SimulatedCrawl:
    """Does in memory what the frontier and the scheduler do. It is not told when it will end."""

    def __init__(
        self,
        policy: BasePolicy,
        budget: float | None,
        fetch: Fetch,
        progress: Progress | None = None,
    ) -> None:
        self.log = RevisitLog()
        self.now = 0.0
        self.timer = RevisitTimer(policy, None, budget)
        self._budget, self._fetch, self._progress = budget, fetch, progress
        self._balance = 0.0
        self._table = PageTable()
        self._pages: list[tuple[int, PageInfo]] = []
        self._histories: list[History] = []
        self._plan: Plan | None = None
        self._plan_ends = math.inf
        self._waiting: list[tuple[float, int]] = []  # due, row
        self._ready: list[tuple[float, int]] = []  # −value, row

    def add(self, number: int, info: PageInfo) -> None:
        """Fetch a new page now. This takes no token."""
        history = self.timer.observe(info, None, self._fetch(number, self.now))
        self._table.extend([(*info, history.to_bytes())])
        self._pages.append((number, info))
        self._histories.append(history)
        self._queue(len(self._pages) - 1, info, history)

    def run_until(self, end: float) -> None:
        """Make every revisit that comes before `end`."""
        while self.now < end:
            if self.timer.needs_new_plan(self.now):
                self._replan()
            row = self._take()
            if row is None:
                self._sleep(min(end, self._plan_ends))
            else:
                self._revisit(row)

    def _take(self) -> int | None:
        """Return the most valuable page that is due, if there is a token for it."""
        waiting, ready, now = self._waiting, self._ready, self.now
        if self._budget and self._balance < 1:
            return None
        while waiting and waiting[0][0] <= now:
            row = heapq.heappop(waiting)[1]
            if not ready and not (waiting and waiting[0][0] <= now):
                return row  # no other page is due, so its value is not needed
            value = self.timer.value(self._pages[row][1], self._histories[row], now).total
            heapq.heappush(ready, (-value, row))
        return heapq.heappop(ready)[1] if ready else None

    def _sleep(self, limit: float) -> None:
        """Move on to when a page is due and there is a token for it, or to `limit`."""
        bucket = self.timer.plan.bucket
        token = self.now + (bucket.wait(self._balance) if self._budget else 0.0)
        due = self.now if self._ready else self._waiting[0][0] if self._waiting else limit
        then = min(max(token, due), limit)
        self._balance = bucket.refilled(self._balance, then - self.now)
        if then >= token:  # rounding must not leave slightly less than one token
            self._balance = max(self._balance, 1.0)
        self.now = then

    def _revisit(self, row: int) -> None:
        number, info = self._pages[row]
        history = self.timer.observe(info, self._histories[row], self._fetch(number, self.now))
        self._histories[row] = history
        self._table.set_history(row, history)
        self._balance -= 1
        self.log.times.append(self.now)
        self.log.pages.append(number)
        self._queue(row, info, history)

    def _queue(self, row: int, info: PageInfo, history: History) -> None:
        due = self.timer.due(info, history)
        if due <= self._plan_ends:  # the next plan queues all pages anew
            heapq.heappush(self._waiting, (due, row))

    def _replan(self) -> None:
        policy = self.timer.policy
        made = make_plan(policy, self._table, self._budget, self.now, self._plan, self._balance)
        self._plan, self._plan_ends = made.plan, self.now + made.plan.lifetime
        self.timer = RevisitTimer(policy, made.plan, self._budget)
        self._ready = _heap(-made.value, made.due <= self.now)
        self._waiting = _heap(made.due, (made.due > self.now) & (made.due <= self._plan_ends))
        if self._progress:
            self._progress(self.now)


def _heap(keys: Floats, chosen: NDArray[np.bool_]) -> list[tuple[float, int]]:
    heap = list(zip(keys[chosen].tolist(), np.flatnonzero(chosen).tolist(), strict=True))
    heapq.heapify(heap)
    return heap


@dataclass(frozen=True)
class Score:
    fetches: int
    staleness: float  # the share of weight × days for which copies were stale
    round_robin: float  # the same for round-robin with as many fetches
    spent: float  # as a share of the budget
    busiest_month: float  # the most that any 30 days spent, as a share of their budget

    @property
    def ratio(self) -> float | None:
        return self.staleness / self.round_robin if self.round_robin else None


class Scorer:
    """Measures how stale a log of revisits leaves the copies of one trace's pages."""

    def __init__(self, trace: Trace) -> None:
        self._horizon = trace.horizon
        self._born = np.array([page.born for page in trace.pages])
        self._weights = np.array([page.weight for page in trace.pages])
        changes = [
            (number, at)
            for number, page in enumerate(trace.pages)
            for at in page.changes
            if at > page.born
        ]
        self._changed = np.array([number for number, _ in changes], np.int64)
        self._changed_at = np.array([at for _, at in changes], float)

    def score(self, log: RevisitLog, budget: float) -> Score:
        times, count = np.asarray(log.times), len(log.times)
        month = min(MONTH, self._horizon)
        busiest = (np.searchsorted(times, times + month) - np.arange(count)).max(initial=0)
        return Score(
            count,
            self.staleness(times, log.pages),
            self.round_robin(count),
            count / (budget * self._horizon),
            int(busiest) / (budget * month),
        )

    def staleness(self, times: ArrayLike, pages: ArrayLike) -> float:
        """A copy is stale from the first change after a fetch until the next fetch."""
        # A last visit to every page at the horizon ends each stale period that is still open.
        everyone = np.arange(len(self._born))
        visited = np.concatenate((np.asarray(pages, np.int64), everyone))
        at = np.concatenate((times, np.full(len(everyone), self._horizon)))
        order = np.argsort(visited, kind="stable")
        # NumPy orders complex numbers by their real part and then their imaginary part.
        visits = visited[order] + 1j * at[order]
        seen_by = np.searchsorted(visits, self._changed + 1j * self._changed_at)
        ends, first = np.unique(seen_by, return_index=True)
        stale = (visits[ends].imag - self._changed_at[first]) @ self._weights[self._changed[first]]
        return float(stale / ((self._horizon - self._born) @ self._weights))

    def round_robin(self, fetches: int) -> float:
        """Return the mean staleness when evenly spaced fetches take the pages in turn."""
        times = (np.arange(fetches) + 0.5) * self._horizon / max(fetches, 1)
        times, places = self._turns(times)
        scores = []
        for seed in range(ROUND_ROBIN_ORDERS):
            shuffled = np.random.RandomState(seed).permutation(len(self._born))
            queue = shuffled[np.argsort(self._born[shuffled], kind="stable")]
            scores.append(self.staleness(times, queue[places]))
        return float(np.mean(scores))

    def _turns(self, times: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Return the times that find a page, and that page's place in the order of birth."""
        alive = np.searchsorted(np.sort(self._born), times, "right")
        queue: deque[int] = deque()
        places = []
        for count in alive[alive > 0].tolist():
            if count > len(queue):
                queue.extend(range(len(queue), count))
            places.append(queue[0])
            queue.rotate(-1)
        return times[alive > 0], np.array(places, np.int64)
