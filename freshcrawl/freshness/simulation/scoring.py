"""How stale a log of revisits leaves the copies, and the round-robin baseline for it."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from freshcrawl.freshness.simulation.simulator import Log
from freshcrawl.freshness.simulation.trace import Trace

ROUND_ROBIN_ORDERS = 16  # a mass edit makes the score depend on the order of the pages
MONTH = 30.0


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
    """Scores logs against one trace."""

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

    def score(self, log: Log, budget: float) -> Score:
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
        # A last visit to every page at the horizon ends each stale spell that is still open.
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
