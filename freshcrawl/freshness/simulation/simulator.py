"""A crawl with no network and no waiting, but the planner and the allowance of a real one."""

import hashlib
import heapq
import math
from array import array
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import Planner
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.replan import replan
from freshcrawl.freshness.simulation.trace import Trace
from freshcrawl.freshness.table import Floats, PageTable

Fetch = Callable[[int, float], Observation]  # a page's number and the time
Progress = Callable[[float], None]  # the day that has been reached


@dataclass(frozen=True)
class Log:
    """The revisits in time order. Pages are numbered as the caller numbered them."""

    times: "array[float]" = field(default_factory=lambda: array("d"))
    pages: "array[int]" = field(default_factory=lambda: array("q"))


def page_id(name: str) -> int:
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def simulate(
    trace: Trace, policy: BasePolicy, budget: float, progress: Progress | None = None
) -> Log:
    """Replay a trace. The policy meets a page at its birth, and learns only from fetches."""
    pages = trace.pages
    seen = [0] * len(pages)  # how many of each page's changes its copy holds

    def fetch(number: int, now: float) -> Observation:
        page = pages[number]
        count = bisect_right(page.changes, now)
        changed, seen[number] = count > seen[number], count
        if not trace.dated:
            return Observation(now, changed)
        if count:
            return Observation(now, changed, page.changes[count - 1])
        return Observation(
            now, changed, page.born if page.prev_change is None else page.prev_change
        )

    crawl = Crawl(policy, budget, fetch, progress)
    for number in sorted(range(len(pages)), key=lambda n: pages[n].born):
        page = pages[number]
        crawl.run_until(page.born)
        crawl.add(number, PageInfo(page_id(page.name), f"{page.site}/{page.group}", page.weight))
    crawl.run_until(trace.horizon)
    return crawl.log


class Crawl:
    """What the frontier and the scheduler do, in memory. It never learns when it will end."""

    def __init__(
        self, policy: BasePolicy, budget: float, fetch: Fetch, progress: Progress | None = None
    ) -> None:
        self.log = Log()
        self.now = 0.0
        self.planner = Planner(policy, None, budget)
        self._budget, self._fetch, self._progress = budget, fetch, progress
        self._balance = 0.0
        self._table = PageTable()
        self._pages: list[tuple[int, PageInfo]] = []
        self._histories: list[History] = []
        self._plan: Plan | None = None
        self._plan_ends = math.inf
        self._waiting: list[tuple[float, int]] = []  # due, row
        self._ready: list[tuple[float, int]] = []  # −value, row

    def add(self, number: int, facts: PageInfo) -> None:
        """Fetch a new page now, for free."""
        history = self.planner.observe(facts, None, self._fetch(number, self.now))
        self._table.extend([(*facts, history.to_bytes())])
        self._pages.append((number, facts))
        self._histories.append(history)
        self._queue(len(self._pages) - 1, facts, history)

    def run_until(self, end: float) -> None:
        """Make every revisit that comes before `end`."""
        while self.now < end:
            if self.planner.wants_replan(self.now):
                self._replan()
            row = self._take()
            if row is None:
                self._sleep(min(end, self._plan_ends))
            else:
                self._revisit(row)

    def _take(self) -> int | None:
        """Return the most valuable page that is due, if there is a token for it."""
        waiting, ready, now = self._waiting, self._ready, self.now
        if self._balance < 1:
            return None
        while waiting and waiting[0][0] <= now:
            row = heapq.heappop(waiting)[1]
            if not ready and not (waiting and waiting[0][0] <= now):
                return row  # it has no rival, so its value is not needed
            value = self.planner.value(self._pages[row][1], self._histories[row], now)
            heapq.heappush(ready, (-value, row))
        return heapq.heappop(ready)[1] if ready else None

    def _sleep(self, limit: float) -> None:
        """Move on to when a page is due and there is a token for it, or to `limit`."""
        allowance = self.planner.allowance
        token = self.now + allowance.wait(self._balance)
        due = self.now if self._ready else self._waiting[0][0] if self._waiting else limit
        then = min(max(token, due), limit)
        self._balance = allowance.refilled(self._balance, then - self.now)
        if then >= token:  # rounding must not leave the token a hair short
            self._balance = max(self._balance, 1.0)
        self.now = then

    def _revisit(self, row: int) -> None:
        number, facts = self._pages[row]
        history = self.planner.observe(facts, self._histories[row], self._fetch(number, self.now))
        self._histories[row] = history
        self._table.set_history(row, history)
        self._balance -= 1
        self.log.times.append(self.now)
        self.log.pages.append(number)
        self._queue(row, facts, history)

    def _queue(self, row: int, facts: PageInfo, history: History) -> None:
        due = self.planner.due(facts, history)
        if due <= self._plan_ends:  # the next plan queues all pages anew
            heapq.heappush(self._waiting, (due, row))

    def _replan(self) -> None:
        policy = self.planner.policy
        made = replan(policy, self._table, self._budget, self.now, self._plan, self._balance)
        self._plan, self._plan_ends = made.plan, self.now + made.plan.lifetime
        self.planner = Planner(policy, made.plan, self._budget)
        self._ready = _heap(-made.value, made.due <= self.now)
        self._waiting = _heap(made.due, (made.due > self.now) & (made.due <= self._plan_ends))
        if self._progress:
            self._progress(self.now)


def _heap(keys: Floats, chosen: NDArray[np.bool_]) -> list[tuple[float, int]]:
    heap = list(zip(keys[chosen].tolist(), np.flatnonzero(chosen).tolist(), strict=True))
    heapq.heapify(heap)
    return heap
