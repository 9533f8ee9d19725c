"""Scrapy's SCHEDULER over the frontier: it hands out the most valuable due page of a ready host."""

import asyncio
import logging
from collections import deque
from typing import Any

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from freshcrawl.config.components import is_read_only
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.worker import Worker
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import Outcome

logger = logging.getLogger(__name__)

_UNLIMITED_ROOM = 256  # leases to ask for at once when CONCURRENT_REQUESTS is 0
_DROPPED = Problem(Outcome.FAILED, "a component dropped its request while it was being scheduled")


class FrontierScheduler(BaseScheduler):
    """Redirects, retries and inline requests belong to a lease, and wait in memory."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = Run.of(crawler)
        self._worker = Worker(crawler, self._run, self._wake)
        self._inline: deque[Request] = deque()
        self._asked_at: int | None = None  # `Run.settled` at the last ask; None after other news
        self._alarm: asyncio.TimerHandle | None = None
        # An idle engine asks only every 5 s, but scheduling any request makes it ask at once.
        self._sentinel = Request("data:,", dont_filter=True)
        self._closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        return Scheduler.from_crawler(crawler) if is_read_only(crawler) else cls(crawler)

    def open(self, spider: Spider) -> None:
        self._run.ledger.attach()
        try:
            self._worker.start()
        except FreshcrawlError as error:
            self._run.failure = error
            raise CloseSpider("failed") from None

    def close(self, reason: str) -> Deferred[None]:
        self._closed = True
        self._set_alarm(None)
        self._run.ledger.abandon(None)
        return deferred_from_coro(self._worker.stop(in_a_hurry=reason != "finished"))

    def enqueue_request(self, request: Request) -> bool:
        if request is self._sentinel:
            return True
        if flight := self._run.ledger.flight_of(request):
            if flight.landed:  # an errback is trying again
                self._run.ledger.launch(flight.visit, request)
            self._inline.append(request)
            return True
        self._asked_at = None
        try:
            if not self._worker.plant(request):
                self._inline.append(request)
        except ValueError:
            logger.warning("%s is not an http:// or https:// URL, so it is left out", request.url)
            return False
        except FreshcrawlError as error:
            self._run.fail(error)
        return True

    def next_request(self) -> Request | None:
        run = self._run
        if run.failure:
            return None
        if self._inline:
            return self._inline.popleft()
        # A spider's first requests may be a login that the stored pages depend on.
        if not run.started or run.ledger.unleased:
            return None
        try:
            if not self._worker.dispatch.leases and self._asked_at != run.settled:
                self._ask()
            return self._worker.next_request()
        except FreshcrawlError as error:
            run.fail(error)
            return None

    def has_pending_requests(self) -> bool:
        """Scrapy asks this only when nothing is being downloaded or parsed."""
        if self._inline or self._run.failure:
            return True
        self._run.ledger.abandon(_DROPPED)
        if self._asked_at != self._run.settled or self._worker.dispatch.leases:
            self._set_alarm(0)
            return True
        return self._worker.dispatch.ask_again_in is not None

    def __len__(self) -> int:
        return len(self._inline) + len(self._worker.dispatch.leases)

    def _ask(self) -> None:
        downloader = self._crawler.engine.downloader
        room = max(downloader.total_concurrency - len(downloader.active), 1)
        self._worker.refill(room if downloader.total_concurrency else _UNLIMITED_ROOM)
        self._asked_at = self._run.settled
        self._set_alarm(self._worker.dispatch.ask_again_in)

    def _set_alarm(self, seconds: float | None) -> None:
        if self._alarm:
            self._alarm.cancel()
        loop = asyncio.get_event_loop()
        self._alarm = None if seconds is None else loop.call_later(seconds, self._wake)

    def _wake(self) -> None:
        if not self._closed:
            self._asked_at = None
            self._crawler.engine.crawl(self._sentinel)
