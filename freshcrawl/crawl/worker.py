"""This process as one of the frontier's workers: joining, heartbeats, and leases as requests."""

import asyncio
import logging
from collections.abc import Callable

from scrapy import Request
from scrapy.crawler import Crawler

from freshcrawl.config.stores import uses_redis
from freshcrawl.crawl import outcomes
from freshcrawl.crawl.dispatch import Dispatch
from freshcrawl.crawl.job import Mode
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.start_urls import Starts
from freshcrawl.crawl.stored_requests import Unstorable, load_request
from freshcrawl.crawl.visit import Visit
from freshcrawl.errors import FreshcrawlError, FrontierError
from freshcrawl.frontier.page import NEVER, Outcome
from freshcrawl.frontier.queue import Lane, Lease
from freshcrawl.network.guard import AddressGuard
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

_LONGEST_BEAT_SECONDS = 2.0  # also how soon a pause, a new plan or a dead worker is noticed
_INBOX_SECONDS = 0.05  # between looks at a start_urls key that had entries
_FIRST_PLAN_SECONDS = 30.0  # a shorter `due` or `all` run plans only as it ends


class Worker:
    def __init__(self, crawler: Crawler, run: Run, wake: Callable[[], None]) -> None:
        self._crawler, self._run, self._wake = crawler, run, wake
        self.dispatch = Dispatch(run.frontier, run.job, run.schedule, run.paces)
        self._starts = Starts(run, AddressGuard.of(crawler))
        self._heart: asyncio.TimerHandle | None = None
        self._sends_referrers = crawler.settings.getbool("REFERER_ENABLED")
        self._awaits_plan = False
        self._began_at = NEVER
        self._read_inbox: Callable[[], bool] = lambda: False
        self._was_fed = False
        if uses_redis(crawler.settings) and crawler.spider:
            from freshcrawl.crawl.inbox import Inbox

            self._read_inbox = Inbox(run, self._starts, crawler.spider).read

    def start(self) -> None:
        run = self._run
        self._join()
        if run.job.mode is Mode.WATCH:  # any other run ends by listing them
            for mistake in run.job.mistakes:
                logger.error("%s", mistake)
        for source in self.dispatch.paused:
            logger.warning("%s is paused; `freshcrawl resume %s` takes it up again", source, source)
        # An outdated plan is renewed first, so that a new budget or policy applies to this run.
        self._awaits_plan = bool(run.schedule.plan_note) and self._replan()
        if not self._awaits_plan and run.job.mode is not Mode.WATCH:
            run.replanner.rest(_FIRST_PLAN_SECONDS)
        self._schedule_beat()

    async def stop(self, in_a_hurry: bool) -> None:
        run = self._run
        try:
            run.scoreboard.publish_stats()
            if not isinstance(run.failure, FrontierError):
                run.scoreboard.save()
                self._explain_holds()
            await run.replanner.finish(run.frontier, in_a_hurry)
        except FreshcrawlError as error:
            run.failure = run.failure or error
        finally:
            if self._heart:
                self._heart.cancel()

    def plant(self, request: Request) -> bool:
        """Queue a request that no page yielded. Return False if it is to be fetched inline."""
        is_start = bool(request.meta.get("is_start_request"))
        if is_start:
            self._starts.name(request)
        elif self._run.intake.is_offsite(request):
            return True
        page = self._run.intake.page_of(request, depth=0 if is_start else 1)
        if page and is_start:
            self._starts.plant(page)
        elif page and self._run.frontier.missing([page.id]):
            self._run.frontier.add([page], Lane.FREE)
        return page is not None

    def refill(self, room: int) -> None:
        recorder, dispatch = self._run.recorder, self.dispatch
        if self._awaits_plan:
            dispatch.ask_again_in = _LONGEST_BEAT_SECONDS
            return
        dispatch.next_due, recorder.next_due = min(dispatch.next_due, recorder.next_due), NEVER
        dispatch.refill(room)
        if self._was_fed or dispatch.ask_again_in is None:
            self._was_fed = self._read_inbox()
            if self._was_fed:
                dispatch.ask_again_in = 0.0 if dispatch.ask_again_in == 0 else _INBOX_SECONDS

    def next_request(self) -> Request | None:
        while self.dispatch.leases:
            if request := self._request_of(self.dispatch.leases.popleft()):
                return request
        return None

    def _request_of(self, lease: Lease) -> Request | None:
        run, page = self._run, lease.page
        assert self._crawler.spider is not None
        source, now = run.job.sources[page.source], run.frontier.now()
        try:
            request = load_request(page.url, page.request, self._crawler.spider)
        except Unstorable as why:
            fault = Problem(Outcome.FAILED, str(why))
            run.settle(Visit(source, Request(page.url), lease, now, fault=fault))
            return None
        if page.depth == 0:
            request.meta["is_start_request"] = True
        if page.referrer and page.request is None and self._sends_referrers:
            request.headers[b"Referer"] = page.referrer
        visit = Visit(source, request, lease, now)
        if page.last_fetch and page.last_fetch.rules_hash == run.stamps[page.source]:
            visit.expected = page.last_fetch.validators
            trusted = not (outcomes.is_checked(page, now) or run.recorder.hosts.lies(page.url))
            # A rendered page changes through its scripts, whatever is said of its HTML.
            visit.conditional = trusted and request.method == "GET" and not source.render
        run.ledger.launch(visit, request, leads=True)
        return request

    def _explain_holds(self) -> None:
        """Say why a run ends with pages left, if it is at a host's request."""
        if self.dispatch.is_held_up:
            now = self._run.frontier.now()
            for host in self._run.frontier.hosts():
                if host.retry_after_until > now:
                    left = duration(host.retry_after_until - now)
                    logger.warning("%s asked for a pause, which lasts %s more", host.name, left)

    def _join(self) -> None:
        run = self._run
        began_at = run.frontier.join(f"{run.job.name} {run.job.mode}", run.config.lease_seconds)
        # To join again is not to begin again: `all` would fetch every page a second time.
        began_at = self._began_at = min(began_at, self._began_at)
        run.recorder.once_since = NEVER if run.job.mode is Mode.WATCH else began_at
        run.schedule.save_settings(run.frontier)
        run.discovery.forget()
        self._starts.begin(began_at)
        self.dispatch.begin(began_at)

    def _schedule_beat(self) -> None:
        seconds = min(self._run.config.lease_seconds / 4, _LONGEST_BEAT_SECONDS)
        self._heart = asyncio.get_event_loop().call_later(seconds, self._beat)

    def _beat(self) -> None:
        run = self._run
        try:
            if not run.frontier.heartbeat():
                logger.warning("The frontier had lost track of this worker, which joins it again")
                self._join()
            run.scoreboard.publish_stats()
            run.scoreboard.save()
            run.schedule.load_plan(run.frontier)
            self.dispatch.read_pauses()
            self.dispatch.look_ahead()
            self._replan()
            if self._crawler.crawling and self._read_inbox():
                self._was_fed = True
                self._wake()
        except FreshcrawlError as error:
            run.fail(error)
        else:
            self._schedule_beat()

    def _replan(self) -> bool:
        work = self._run.replanner.start_if_due(self._run.frontier)
        if work:
            work.add_done_callback(self._replanned)
        return work is not None

    def _replanned(self, work: "asyncio.Future[None]") -> None:
        error = None if work.cancelled() else work.exception()
        if isinstance(error, FreshcrawlError):
            self._run.fail(error)
        elif error:
            logger.error("Planning failed, so the old plan stays", exc_info=error)
        self._awaits_plan = False
        self.dispatch.next_due = 0.0
        self._wake()
