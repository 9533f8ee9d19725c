"""Scrapy's SCHEDULER. It fetches the most valuable due page first, by PageRank-weighted freshness.

The frontier keeps the queue, and gives out its entries by lane and then by priority, among the
hosts that are ready. `FreshnessOrder` chooses each page's lane and priority.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from freshcrawl.crawl import outcomes
from freshcrawl.crawl.feed_store import has_new_feed_fields
from freshcrawl.crawl.job import Mode
from freshcrawl.crawl.meta import FEED_FIELDS
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.requests import UnstorableRequest, load_request
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.visit import Visit
from freshcrawl.crawl.worker import Worker
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import Outcome, PageRecord
from freshcrawl.frontier.queue import Lane, Lease, QueueEntry
from freshcrawl.messages import message_of, problems
from freshcrawl.middlewares.offsite import is_offsite

logger = logging.getLogger(__name__)

_UNLIMITED_BATCH = 256  # leases to ask for at once when CONCURRENT_REQUESTS is 0
_DROPPED = Problem(Outcome.FAILED, problems.REQUEST_DROPPED())


class FreshnessOrder:
    """Orders pages by weight × the freshness that a fetch would gain.

    A page's weight is its PageRank, times its source's weight and its relevance to hot words.
    """

    def __init__(self, schedule: Schedule, mode: Mode) -> None:
        self._schedule, self._mode = schedule, mode

    def entry(self, page: PageRecord, now: float) -> QueueEntry:
        """Return a due page's place in the queue. The FREE lane does not use the budget."""
        if page.history is None or page.outcome is Outcome.UNSTORED:
            return QueueEntry(page.id, Lane.FREE, page.weight)  # the CMS has no copy of it yet
        value = self._schedule.fetch_value(page, now)
        # `minimum` grows while a page is overdue, so that no page waits for ever. `bonus` is for a
        # list that is about to lose articles, and for a site on which many pages changed at once.
        priority = max(value.weight * value.freshness_gain, value.minimum) + value.bonus
        return QueueEntry(page.id, Lane.FREE if self._mode is Mode.ALL else Lane.DUE, priority)

    def lanes(self, batch_number: int) -> Sequence[Lane]:
        """Start URLs go first. New pages and revisits then alternate, so that both progress."""
        if batch_number % 2:
            return (Lane.URGENT, Lane.HINTED, Lane.DUE, Lane.FREE)
        return (Lane.URGENT, Lane.FREE, Lane.HINTED, Lane.DUE)


class FrontierScheduler(RunComponent, BaseScheduler):
    """Turns leased pages into requests, and new requests into pages of the frontier.

    Redirects, retries and inline requests belong to a page that is already leased. They wait in
    memory and go first.
    """

    def __init__(self, crawler: Crawler, run: Run) -> None:
        assert crawler.spider is not None
        self._crawler, self._spider, self._run = crawler, crawler.spider, run
        self._status, self._tracker = run.status, run.tracker
        order = FreshnessOrder(run.schedule, run.job.mode)
        self._worker = Worker(run, crawler.spider, order, self._wake)
        self._concurrency = crawler.settings.getint("CONCURRENT_REQUESTS")
        self._sends_referrers = crawler.settings.getbool("REFERER_ENABLED")
        self._inline: deque[Request] = deque()
        # The frontier is asked again only after a visit has finished or `_wake` was called.
        self._asked_after_visits: int | None = None
        self._ask_again_in: float | None = 0.0
        self._timer: asyncio.TimerHandle | None = None
        # An idle engine asks only every 5 s, but scheduling any request makes it ask at once.
        self._sentinel = Request("data:,", dont_filter=True)
        self._closed = False

    @classmethod
    def for_read_only(cls, crawler: Crawler) -> Scheduler:
        return Scheduler.from_crawler(crawler)

    def open(self, spider: Spider) -> None:
        self._tracker.start()
        self._run.gate.follow(lambda: self._tracker.downloading > 0, lambda: self._wake_in(0))
        try:
            self._worker.start()
        except FreshcrawlError as error:
            self._status.keep_failure(error)
            raise CloseSpider("failed") from None

    def close(self, reason: str) -> Deferred[None]:
        self._closed = True
        self._wake_in(None)
        self._tracker.finish_all(None)
        return deferred_from_coro(self._worker.stop(cancel_planning=reason != "finished"))

    def enqueue_request(self, request: Request) -> bool:
        if request is self._sentinel:
            return True
        if tracked := self._tracker.find(request):
            if tracked.is_downloaded:  # an errback is trying again
                self._tracker.track(tracked.visit, request)
            self._inline.append(request)
            return True
        self._asked_after_visits = None
        try:
            self._add_seed(request)
        except ValueError:
            logger.warning("%s is not an http:// or https:// URL, so it is left out", request.url)
            return False
        except FreshcrawlError as error:
            self._status.fail(error)
        return True

    def next_request(self) -> Request | None:
        if self._status.failure:
            return None
        if self._inline:
            return self._inline.popleft()
        # A spider's first requests may be a login that the stored pages depend on.
        if not self._status.has_started or self._tracker.unleased:
            return None
        leases = self._worker.leases
        try:
            if not leases and self._should_ask():
                self._ask_for_leases()
            while leases:
                if request := self._request_of(leases.popleft()):
                    return request
        except FreshcrawlError as error:
            self._status.fail(error)
        return None

    def has_pending_requests(self) -> bool:
        """Scrapy asks this only when nothing is being downloaded or parsed."""
        if self._inline or self._status.failure or self._tracker.finishing:
            return True
        self._tracker.finish_all(_DROPPED)
        if self._should_ask() or self._worker.leases:
            self._wake_in(0)
            return True
        return self._ask_again_in is not None

    def __len__(self) -> int:
        return len(self._inline) + len(self._worker.leases)

    def _add_seed(self, request: Request) -> None:
        """Queue a request that no page yielded. Raises ValueError unless its URL is http(s)."""
        run, is_start = self._run, bool(request.meta.get("is_start_request"))
        if is_start:
            run.start_urls.allow_host_of(request)
        elif is_offsite(self._crawler, request):
            return
        page = run.router.page_of(request, depth=0 if is_start else 1)
        if page is None:
            self._inline.append(request)
        elif is_start:
            run.start_urls.add(page)
        elif run.frontier.missing([page.id]):
            run.frontier.add([page], Lane.FREE)

    def _request_of(self, lease: Lease) -> Request | None:
        """Begin the visit of a leased page. Return None if its request cannot be made."""
        run, page = self._run, lease.page
        source, now = run.job.sources[page.source], run.frontier.now()
        try:
            request = load_request(page.url, page.request, self._spider)
        except UnstorableRequest as error:
            problem = Problem(Outcome.FAILED, message_of(error))
            run.recorder.record(Visit(source, Request(page.url), lease, now, problem=problem))
            return None
        if page.depth == 0:
            request.meta["is_start_request"] = True
        is_plain = page.request is None or FEED_FIELDS in request.meta
        if page.referrer and is_plain and self._sends_referrers:
            request.headers[b"Referer"] = page.referrer
        visit = Visit(source, request, lease, now)
        last = None if run.judge.is_outdated(page) else page.last_fetch
        if source.serial and run.job.mode is Mode.ALL:  # the same list may lead to changed chapters
            last = None
        if last and last.rules_hash == run.rules_hashes[page.source]:
            visit.expected = () if has_new_feed_fields(page) else last.validators
            doubted = outcomes.needs_full_fetch(page, now) or run.hosts.has_unreliable_304(page.url)
            # Scripts can change a rendered page while its HTML stays the same.
            visit.conditional = not doubted and request.method == "GET" and not source.render
        self._tracker.track(visit, request, is_main=True)
        return request

    def _should_ask(self) -> bool:
        """While articles wait for the gate, ask only on the timer: larger batches use less CPU."""
        if self._asked_after_visits is None:
            return True
        has_news = self._asked_after_visits != self._status.finished_visits
        return has_news and not self._run.gate.waiting

    def _ask_for_leases(self) -> None:
        free = max(self._concurrency - self._tracker.downloading, 1)
        self._ask_again_in = self._worker.refill(free if self._concurrency else _UNLIMITED_BATCH)
        self._asked_after_visits = self._status.finished_visits
        self._wake_in(self._ask_again_in)

    def _wake_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_event_loop()
        self._timer = None if seconds is None else loop.call_later(seconds, self._wake)

    def _wake(self) -> None:
        if not self._closed:
            self._asked_after_visits = None
            self._crawler.engine.crawl(self._sentinel)
