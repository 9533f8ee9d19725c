"""Keeping a worker supplied with leases: what is due, what to ask for, and when to ask again."""

import itertools
from collections import deque
from collections.abc import Iterator

from freshcrawl.crawl import backoff
from freshcrawl.crawl.job import Job, Mode
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.frontier.queue import HostLimits, Lane, Lease, LeaseBatch, LeaseRequest

PAUSED_NOTE = "paused"

_BATCH = 1000
_BUSY_POLL_SECONDS = 0.2  # while other workers may add pages
_IDLE_POLL_SECONDS = 2.0  # while only the console or another run might
# New pages and revisits take turns, so that neither a large archive nor a large budget starves the
# other.
_ORDERS = (tuple(Lane), (Lane.URGENT, Lane.HINTED, Lane.DUE, Lane.FREE))


class Dispatch:
    def __init__(
        self, frontier: Frontier, job: Job, schedule: Schedule, paces: dict[str, HostLimits]
    ) -> None:
        self._frontier, self._job, self._schedule = frontier, job, schedule
        self._all_paces = self._paces = paces
        self._turn = 0
        self._began_at = 0.0
        self._backlog: Iterator[list[PageRecord]] | None = None
        self.leases: deque[Lease] = deque()
        self.next_due = NEVER
        """When `watch` next has a waiting page to queue, as far as this worker knows."""
        self.is_held_up = False
        """Whether pages wait for a host that is held or resting."""
        self.ask_again_in: float | None = 0.0
        """Seconds, or None if the job has no more for this run to do."""

    def begin(self, began_at: float) -> None:
        """Queue the job's backlog before anything is leased, so that the best of it goes first."""
        self._began_at = began_at
        self.read_pauses()
        due_by = NEVER if self._job.mode is Mode.ALL else self._frontier.now() + backoff.NEXT_RUN
        self._backlog = self._waiting(due_by)

    def read_pauses(self) -> None:
        paused = self._frontier.sources_with_state(list(self._all_paces), PAUSED_NOTE)
        self._paces = {name: pace for name, pace in self._all_paces.items() if name not in paused}

    @property
    def paused(self) -> list[str]:
        return [source for source in self._all_paces if source not in self._paces]

    def refill(self, room: int) -> None:
        if self._queue_backlog():
            self.ask_again_in = 0.0
            return
        order = _ORDERS[self._turn % 2]
        offer = self._frontier.lease(
            LeaseRequest(self._paces, room, order, self._schedule.token_bucket)
        )
        self._turn += bool(offer.leases)
        self.is_held_up = offer.paused_for is not None
        self.leases.extend(offer.leases)
        self.ask_again_in = 0.0 if len(offer.leases) == room else self._wait_after(offer)

    def _waiting(self, due_by: float) -> Iterator[list[PageRecord]]:
        each = (self._frontier.waiting(source, due_by, _BATCH) for source in list(self._paces))
        return itertools.chain.from_iterable(each)

    def _queue_backlog(self) -> bool:
        """Queue up to a batch of due pages. Return whether more may be left."""
        now, mode = self._frontier.now(), self._job.mode
        if self._backlog is None:
            if mode is not Mode.WATCH or now < self.next_due:
                return False
            self._backlog = self._waiting(now)
        taken = 0
        for pages in self._backlog:
            tickets = [
                self._schedule.ticket(page, now) for page in pages if self._is_due(page, now)
            ]
            if mode is Mode.ALL:
                tickets = [ticket._replace(lane=Lane.FREE) for ticket in tickets]
            self._frontier.enqueue(tickets, now if mode is Mode.WATCH else self._began_at)
            if (taken := taken + len(pages)) >= _BATCH:
                return True
        self._backlog = None
        self.look_ahead()
        return False

    def _is_due(self, page: PageRecord, now: float) -> bool:
        return page.due <= now or self._job.mode is Mode.ALL or page.failures > 0

    def look_ahead(self) -> None:
        """Find the next due time afresh, as other workers and new plans move it."""
        if self._job.mode is Mode.WATCH:
            self.next_due = self._frontier.next_due(list(self._paces))

    def _wait_after(self, offer: LeaseBatch) -> float | None:
        waits = [offer.ready_in, _BUSY_POLL_SECONDS if offer.busy else None]
        if self._job.mode is Mode.WATCH:
            until_due = max(0.0, self.next_due - self._frontier.now())
            waits += [offer.paused_for, offer.token_in, until_due, _IDLE_POLL_SECONDS]
        elif offer.paused_for is not None and offer.paused_for <= backoff.PATIENCE:
            waits.append(offer.paused_for)
        return min((wait for wait in waits if wait is not None), default=None)
