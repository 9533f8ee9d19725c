"""This process as one of the frontier's workers: joining, heartbeats, planning and leasing."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from scrapy import Spider

from freshcrawl.config.stores import uses_redis
from freshcrawl.crawl import backoff
from freshcrawl.crawl.job import PAUSED_STATE, Mode
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.start_urls import RedisStartUrls
from freshcrawl.crawl.stats import REPORT_SETTING
from freshcrawl.errors import FreshcrawlError, FrontierError
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.frontier.queue import Lane, Lease, LeaseBatch, LeaseRequest, QueueEntry
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

_BATCH = 1000  # pages that are queued in one turn of the reactor
_BUSY_POLL_SECONDS = 0.2  # while other workers may add pages
_IDLE_POLL_SECONDS = 2.0  # while only the console or another run may add pages
_REDIS_POLL_SECONDS = 0.05  # after a start_urls key had entries
_HEARTBEAT_SECONDS = 2.0  # also how soon a pause, a new plan or a dead worker is noticed
# While the console's "Crawl now" runs, its sources have this state: the time at which that ends.
# `watch` leaves them alone, so that the counts on the console's page are those of all the work.
_ATTENDED_STATE, _ATTENDED_SECONDS = "attended_until", 10
_FIRST_PLAN_SECONDS = 30.0  # a shorter `due` or `all` run makes its plan only as it ends


class PageOrder(Protocol):
    """The order in which pages are fetched. scheduler.py implements it."""

    def entry(self, page: PageRecord, now: float) -> QueueEntry: ...

    def lanes(self, batch_number: int) -> Sequence[Lane]: ...


class LeaseBuffer:
    """Queues the job's due pages in the frontier, and holds this worker's leases."""

    def __init__(self, run: Run, order: PageOrder) -> None:
        self._frontier, self._schedule, self._mode = run.frontier, run.schedule, run.job.mode
        self._order, self._judge, self._gate = order, run.judge, run.gate
        self._stopped = run.status.stopped_sources
        self._all_limits = self._limits = run.host_limits  # `_limits` leaves out paused sources
        self._paused: set[str] = set()
        self._was_idle = False
        self._batches = 0
        self._began_at = 0.0
        self._backlog: Iterator[list[PageRecord]] | None = None
        self._next_due = NEVER  # when `watch` next has a page to queue
        self.leases: deque[Lease] = deque()
        self.waits_for_host = False
        """Whether pages are left because of a Retry-After or a host's back-off."""

    @property
    def paused_sources(self) -> list[str]:
        return [source for source in self._all_limits if source in self._paused]

    def begin(self, began_at: float) -> None:
        """Queue all due pages before any is leased, so that the most valuable one goes first."""
        self._began_at = began_at
        self.refresh()
        due_by = NEVER if self._mode is Mode.ALL else self._frontier.now() + backoff.NEXT_RUN
        self._backlog = self._waiting_pages(due_by)

    def refresh(self) -> None:
        """Read the paused sources and the next due time, which other processes may change."""
        paused = self._frontier.sources_with_state(list(self._all_limits), PAUSED_STATE)
        self._paused = paused | self._stopped
        left = self._paused | self._attended()
        self._limits = {name: each for name, each in self._all_limits.items() if name not in left}
        self._read_next_due()

    def _attended(self) -> set[str]:
        if self._mode is not Mode.WATCH:
            return set()
        frontier = self._frontier
        return {
            name
            for name in frontier.sources_with_state(list(self._all_limits), _ATTENDED_STATE)
            if 0
            < (frontier.get_state(name, _ATTENDED_STATE) or 0) - frontier.now()
            <= _ATTENDED_SECONDS
        }

    def expect_page_at(self, due: float) -> None:
        self._next_due = min(self._next_due, due)

    def refill(self, limit: int) -> float | None:
        """Lease up to `limit` pages. Return the seconds until the next try, or None if done."""
        left = self._stopped | self._attended() if self._was_idle else self._stopped
        if not left.isdisjoint(self._limits):
            self.refresh()
        if self._queue_backlog():
            return 0.0
        lanes, bucket = self._order.lanes(self._batches), self._schedule.token_bucket
        request = LeaseRequest(self._limits, limit, lanes, bucket, self._gate.fetched())
        batch = self._frontier.lease(request)
        self._batches += bool(batch.leases)
        self._was_idle = not batch.busy
        self.waits_for_host = batch.paused_for is not None
        self.leases.extend(batch.leases)
        if len(batch.leases) == limit or self._judge.advance(self._limits, batch.busy):
            return 0.0
        return self._wait_after(batch)

    def _waiting_pages(self, due_by: float) -> Iterator[list[PageRecord]]:
        each = (self._frontier.waiting(source, due_by, _BATCH) for source in list(self._limits))
        return itertools.chain.from_iterable(each)

    def _queue_backlog(self) -> bool:
        """Queue up to a batch of due pages. Return whether more may be left."""
        now, is_watching = self._frontier.now(), self._mode is Mode.WATCH
        if self._backlog is None:
            if not is_watching or now < self._next_due:
                return False
            self._backlog = self._waiting_pages(now)
        taken = 0
        for pages in self._backlog:
            entries = [self._order.entry(page, now) for page in pages if self._is_due(page, now)]
            self._frontier.enqueue(entries, now if is_watching else self._began_at)
            if (taken := taken + len(pages)) >= _BATCH:
                return True
        self._backlog = None
        self._read_next_due()
        return False

    def _is_due(self, page: PageRecord, now: float) -> bool:
        return page.due <= now or self._mode is Mode.ALL or page.failures > 0

    def _read_next_due(self) -> None:
        if self._mode is Mode.WATCH:
            self._next_due = self._frontier.next_due(list(self._limits))

    def _wait_after(self, batch: LeaseBatch) -> float | None:
        waits = [batch.ready_in, _BUSY_POLL_SECONDS if batch.busy else None]
        if self._mode is Mode.WATCH:
            until_due = max(0.0, self._next_due - self._frontier.now())
            waits += [batch.paused_for, batch.token_in, until_due, _IDLE_POLL_SECONDS]
        elif batch.paused_for is not None and batch.paused_for <= backoff.MAX_HOST_WAIT:
            waits.append(batch.paused_for)
        return min((wait for wait in waits if wait is not None), default=None)


class Worker:
    """Keeps this process a member of the frontier, and supplies the scheduler with leases.

    Its heartbeat renews the leases, saves the counts and starts planning. It calls `wake` when
    there may be new pages to lease.
    """

    def __init__(
        self, run: Run, spider: Spider, order: PageOrder, wake: Callable[[], None]
    ) -> None:
        self._run, self._wake = run, wake
        self._buffer = LeaseBuffer(run, order)
        self.leases = self._buffer.leases
        self._timer: asyncio.TimerHandle | None = None
        self._waits_for_plan = False
        self._began_at = NEVER
        self._is_attended = bool(spider.settings.get(REPORT_SETTING))
        self._redis_urls: RedisStartUrls | None = None
        self._had_redis_urls = False
        if uses_redis(spider.settings):
            self._redis_urls = RedisStartUrls(run.frontier, run.job, run.start_urls, spider)

    def start(self) -> None:
        run = self._run
        if run.clock.check():
            run.schedule.load_plan(run.frontier)
        self._join()
        if run.job.mode is Mode.WATCH:  # any other run lists them as it ends
            for error in run.job.config_errors:
                logger.error("%s", error)
        for source in self._buffer.paused_sources:
            logger.warning("%s is paused; `freshcrawl resume %s` takes it up again", source, source)
        # An outdated plan is renewed first, so that a new budget or policy applies to this run.
        self._waits_for_plan = bool(run.schedule.plan_note) and self._start_planning()
        if not self._waits_for_plan and run.job.mode is not Mode.WATCH:
            run.planner.pause(_FIRST_PLAN_SECONDS)
        self._schedule_heartbeat()

    async def stop(self, cancel_planning: bool) -> None:
        run = self._run
        try:
            await run.pacing.stop()
            await run.catalog_watch.stop()
            run.stats.publish()
            if not isinstance(run.status.failure, FrontierError):
                run.clock.check()
                self._attend(0)
                run.stats.save()
                run.warnings.add_slow_patterns()
                self._log_paused_hosts()
            await run.planner.finish(run.frontier, cancel_planning)
        except FreshcrawlError as error:
            run.status.keep_failure(error)
        finally:
            if self._timer:
                self._timer.cancel()

    def refill(self, limit: int) -> float | None:
        """Lease up to `limit` pages. Return the seconds until the next try, or None if done."""
        if self._waits_for_plan:
            return _HEARTBEAT_SECONDS
        self._buffer.expect_page_at(self._run.recorder.take_earliest_due())
        wait = self._buffer.refill(limit)
        if (self._had_redis_urls or wait is None) and self._read_redis_urls():
            return 0.0 if wait == 0 else _REDIS_POLL_SECONDS
        return wait

    def _read_redis_urls(self) -> bool:
        self._had_redis_urls = self._redis_urls is not None and self._redis_urls.read()
        return self._had_redis_urls

    def _log_paused_hosts(self) -> None:
        """Say why a run ends with pages left, if a host's Retry-After is the cause."""
        if self._buffer.waits_for_host:
            now = self._run.frontier.now()
            for host in self._run.frontier.hosts():
                if host.retry_after_until > now:
                    left = duration(host.retry_after_until - now)
                    logger.warning("%s asked for a pause, which lasts %s more", host.name, left)

    def _join(self) -> None:
        run = self._run
        began_at = run.frontier.join(f"{run.job.name} {run.job.mode}", run.config.lease_seconds)
        # A worker that joins again keeps its first time. Otherwise `all` would fetch pages twice.
        began_at = self._began_at = min(began_at, self._began_at)
        run.name_writes(began_at)
        if run.job.mode is not Mode.WATCH:
            run.status.fetch_each_page_once(began_at)
        run.schedule.save_settings(run.frontier)
        run.discovery.clear_cache()
        self._attend(_ATTENDED_SECONDS)
        run.start_urls.begin(began_at)
        self._buffer.begin(began_at)

    def _attend(self, seconds: float) -> None:
        frontier = self._run.frontier
        for name in self._run.job.sources if self._is_attended else ():
            frontier.set_state(name, _ATTENDED_STATE, frontier.now() + seconds if seconds else None)

    def _schedule_heartbeat(self) -> None:
        seconds = min(self._run.config.lease_seconds / 4, _HEARTBEAT_SECONDS)
        self._timer = asyncio.get_event_loop().call_later(seconds, self._heartbeat)

    def _heartbeat(self) -> None:
        run = self._run
        try:
            if run.clock.check():
                self._join()
                self._wake()
            if not run.frontier.heartbeat():
                logger.warning("The frontier had lost track of this worker, which joins it again")
                self._join()
            self._attend(_ATTENDED_SECONDS)
            run.stats.save()
            run.stats.publish()
            run.warnings.add_slow_patterns()
            run.schedule.load_plan(run.frontier)
            self._buffer.refresh()
            self._start_planning()
            if not run.status.is_stopping and self._read_redis_urls():
                self._wake()
        except FreshcrawlError as error:
            run.status.fail(error)
        else:
            self._schedule_heartbeat()

    def _start_planning(self) -> bool:
        task = self._run.planner.start_if_due(self._run.frontier)
        if task:
            task.add_done_callback(self._planning_done)
        return task is not None

    def _planning_done(self, task: "asyncio.Future[None]") -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, FreshcrawlError):
            self._run.status.fail(error)
        elif error:
            logger.error("Planning failed, so the old plan stays", exc_info=error)
        self._waits_for_plan = False
        self._buffer.expect_page_at(0.0)
        self._wake()
