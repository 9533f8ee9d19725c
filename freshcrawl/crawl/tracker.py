"""Follows each request to its end, so that every visit is finished exactly once."""

import itertools
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred, succeed
from twisted.python.failure import Failure

from freshcrawl.compat import Scrape, hook_scraper
from freshcrawl.crawl.meta import SOURCE, TRACKING_ID
from freshcrawl.crawl.problems import (
    FINAL_OUTCOMES,
    ArticleNotStored,
    Postponed,
    Problem,
    describe_error,
    problem_of_error,
    problem_of_status,
)
from freshcrawl.crawl.visit import Visit
from freshcrawl.frontier.page import Outcome
from freshcrawl.messages import problems

_PERMANENT_REDIRECTS = {301, 308}
_REDIRECTS = {302, 303, 307, *_PERMANENT_REDIRECTS}


def is_moved(request: Request) -> bool:
    """Whether redirects led to this request, and all of them were permanent."""
    reasons = request.meta.get("redirect_reasons")
    return reasons is not None and _PERMANENT_REDIRECTS.issuperset(reasons)


@dataclass(slots=True)
class TrackedRequest:
    """One request of a visit, through all its redirects and retries."""

    visit: Visit
    is_main: bool  # it fetches the page itself, and is not an inline request
    is_downloaded: bool = False
    sent_validators: bool = False
    article_url: str | None = None  # for the response's only article, if that has no URL


_being_scraped: ContextVar[TrackedRequest | None] = ContextVar("being_scraped", default=None)


def request_being_scraped() -> TrackedRequest | None:
    """Return the request that the current item came from. Scrapy gives pipelines only the item."""
    return _being_scraped.get()


class VisitTracker:
    """Collects what happens to a visit's requests, and calls `finish` when the last one ends.

    `finish` may return a coroutine, and the request counts as running until that is done.
    """

    def __init__(
        self, crawler: Crawler, finish: Callable[[Visit], Coroutine[Any, Any, None] | None]
    ) -> None:
        self._crawler, self._finish = crawler, finish
        self._requests: dict[int, TrackedRequest] = {}
        self._ids = itertools.count()
        self.unleased = 0
        """The number of open visits that have no lease, such as a spider's login."""
        self.downloading = 0
        """The number of requests that have no response yet."""
        self.finishing = 0
        """The number of visits for which `finish` is still running."""
        crawler.signals.connect(self._item_done, signals.item_scraped)
        crawler.signals.connect(self._item_done, signals.item_dropped)
        crawler.signals.connect(self._item_failed, signals.item_error)
        crawler.signals.connect(self._spider_failed, signals.spider_error)

    def start(self) -> None:
        hook_scraper(self._crawler, self._scrape)

    def track(self, visit: Visit, request: Request, is_main: bool = False) -> None:
        """Make a request part of a visit."""
        id = next(self._ids)
        self._requests[id] = TrackedRequest(visit, is_main)
        request.meta[TRACKING_ID], request.meta[SOURCE] = id, visit.source.name
        self.unleased += is_main and visit.lease is None
        self.downloading += 1
        visit.open_requests += 1

    def find(self, message: Request | Response | Failure | None) -> TrackedRequest | None:
        request = message if isinstance(message, Request) else getattr(message, "request", None)
        return None if request is None else self._requests.get(request.meta.get(TRACKING_ID, -1))

    def finish_all(self, problem: Problem | None) -> None:
        """Finish all open visits as failed with `problem`, or as postponed if it is None."""
        for id, tracked in list(self._requests.items()):
            if problem:
                tracked.visit.fail(problem)
            else:
                tracked.visit.postponed = True
            self._end(None, id)
        self.downloading = 0

    def _scrape(
        self, scrape: Scrape, result: Response | Failure, request: Request
    ) -> Deferred[Any]:
        tracked = self.find(request)
        _being_scraped.set(tracked)
        if tracked is None:
            return scrape(result, request)
        self.downloading -= not tracked.is_downloaded
        tracked.is_downloaded = True
        _add_download(tracked, result, request)
        is_skipped = tracked.visit.unchanged or tracked.visit.postponed
        scraped = succeed(None) if is_skipped else scrape(result, request)
        return scraped.addBoth(self._end, request.meta[TRACKING_ID])

    def _end(self, result: Any, id: int) -> Any:
        if tracked := self._requests.pop(id, None):
            visit = tracked.visit
            visit.open_requests -= 1
            if not visit.open_requests:
                self.unleased -= visit.lease is None
                if rest := self._finish(visit):
                    self.finishing += 1
                    return deferred_from_coro(self._wait_for(rest, result))
        return result

    async def _wait_for(self, rest: Coroutine[Any, Any, None], result: Any) -> Any:
        try:
            await rest
        finally:
            self.finishing -= 1
        return result

    def _item_done(self, item: Any, response: Any, exception: Exception | None = None) -> None:
        if tracked := self.find(response):
            tracked.visit.digest.add(item)
            if isinstance(exception, ArticleNotStored) and exception.problem:
                tracked.visit.problem = exception.problem
            elif isinstance(exception, ArticleNotStored):
                tracked.visit.postponed = True

    def _item_failed(self, response: Any, failure: Failure) -> None:
        if tracked := self.find(response):
            assert failure.value is not None
            tracked.visit.problem = Problem(Outcome.UNSTORED, describe_error(failure.value))

    def _spider_failed(self, failure: Failure, response: Any) -> None:
        if tracked := self.find(response):
            assert failure.value is not None
            message = problems.SPIDER_RAISED(error=describe_error(failure.value))
            tracked.visit.fail(Problem(Outcome.FAILED, message))


def _add_download(tracked: TrackedRequest, result: Response | Failure, request: Request) -> None:
    """Note in the visit where a download ended, or why it failed."""
    visit = tracked.visit
    if isinstance(result, Failure):
        assert result.value is not None
        visit.postponed |= isinstance(result.value, Postponed)
        problem = problem_of_error(result.value)
    elif result.status >= 400 or _is_redirect_without_location(result):
        problem = problem_of_status(result.status)
    else:
        if tracked.is_main and not visit.unchanged:
            visit.final_url = result.url
            visit.redirected_from = tuple(request.meta.get("redirect_urls", ()))
            visit.moved = is_moved(request)
        return
    visit.validators_complete = False
    if tracked.is_main or problem.outcome not in FINAL_OUTCOMES:
        visit.fail(problem)


def _is_redirect_without_location(response: Response) -> bool:
    return response.status in _REDIRECTS and not response.headers.get(b"Location")
