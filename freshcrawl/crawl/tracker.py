"""Following each request to its end, so that every visit is settled exactly once."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred, succeed
from twisted.python.failure import Failure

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

_PERMANENT_REDIRECTS = {301, 308}
_REDIRECTS = {302, 303, 307, *_PERMANENT_REDIRECTS}


def is_moved(request: Request) -> bool:
    """Whether redirects led to this request, all of them permanent."""
    reasons = request.meta.get("redirect_reasons")
    return reasons is not None and _PERMANENT_REDIRECTS.issuperset(reasons)


def _is_dead_end(response: Response) -> bool:
    return response.status in _REDIRECTS and not response.headers.get(b"Location")


@dataclass(slots=True)
class TrackedRequest:
    """One request of a visit, through all its redirects and retries."""

    visit: Visit
    leads: bool  # it is for the page itself
    landed: bool = False  # its answer is with the spider
    sent_validators: bool = False


class VisitTracker:
    def __init__(self, crawler: Crawler, settle: Callable[[Visit], None]) -> None:
        self._crawler, self._settle = crawler, settle
        self._flights: dict[int, TrackedRequest] = {}
        self._numbers = itertools.count()
        self.unleased = 0
        """Open visits that have no lease, such as a spider's login."""
        self.item_urls: dict[int, str] = {}
        """The page that an article with no URL of its own came from, by the item's `id`."""
        crawler.signals.connect(self._item_passed, signals.item_scraped)
        crawler.signals.connect(self._item_passed, signals.item_dropped)
        crawler.signals.connect(self._item_failed, signals.item_error)
        crawler.signals.connect(self._spider_failed, signals.spider_error)

    def attach(self) -> None:
        """Listen to the scraper.

        No signal says that a request is wholly done, its errback and items included. This call's
        result does, on every path. It is why the version of Scrapy is pinned.
        """
        scraper: Any = self._crawler.engine.scraper
        scrape = scraper.enqueue_scrape
        scraper.enqueue_scrape = lambda result, request: self._land(scrape, result, request)

    def launch(self, visit: Visit, request: Request, leads: bool = False) -> None:
        """Make a request part of a visit."""
        number = next(self._numbers)
        self._flights[number] = TrackedRequest(visit, leads)
        request.meta[TRACKING_ID], request.meta[SOURCE] = number, visit.source.name
        self.unleased += leads and visit.lease is None
        visit.flights += 1

    def flight_of(self, carrier: Request | Response | Failure | None) -> TrackedRequest | None:
        request = carrier if isinstance(carrier, Request) else getattr(carrier, "request", None)
        return None if request is None else self._flights.get(request.meta.get(TRACKING_ID, -1))

    def visit_at(self, url: str) -> Visit | None:
        """Return an open visit that has arrived at `url`."""
        visits = (flight.visit for flight in self._flights.values())
        return next((each for each in visits if each.final_url == url), None)

    def abandon(self, fault: Problem | None) -> bool:
        """Settle all open visits, as failed or else as postponed. Return whether there were any."""
        numbers = list(self._flights)
        for number in numbers:
            visit = self._flights[number].visit
            if fault:
                visit.fail(fault)
            else:
                visit.postponed = True
            self._end(None, number)
        return bool(numbers)

    def _land(
        self, scrape: Callable[..., Deferred[Any]], result: Response | Failure, request: Request
    ) -> Deferred[Any]:
        flight = self.flight_of(request)
        if flight is None:
            return scrape(result, request)
        flight.landed = True
        self._read(flight, result, request)
        number, visit = request.meta[TRACKING_ID], flight.visit
        if visit.same or visit.postponed:
            return succeed(self._end(None, number))
        return scrape(result, request).addBoth(self._end, number)

    def _read(self, flight: TrackedRequest, result: Response | Failure, request: Request) -> None:
        visit = flight.visit
        if isinstance(result, Failure):
            assert result.value is not None
            visit.postponed |= isinstance(result.value, Postponed)
            fault = problem_of_error(result.value)
        elif result.status >= 400 or _is_dead_end(result):
            fault = problem_of_status(result.status)
        else:
            if flight.leads and not visit.same:
                visit.final_url = result.url
                visit.redirected_from = tuple(request.meta.get("redirect_urls", ()))
                visit.moved = is_moved(request)
            return
        visit.reusable = False
        if flight.leads or fault.outcome not in FINAL_OUTCOMES:
            visit.fail(fault)

    def _end(self, passed: Any, number: int) -> Any:
        if flight := self._flights.pop(number, None):
            visit = flight.visit
            visit.flights -= 1
            if not visit.flights:
                self.unleased -= visit.lease is None
                self._settle(visit)
        return passed

    def _item_passed(self, item: Any, response: Any, exception: Exception | None = None) -> None:
        self.item_urls.pop(id(item), None)
        if flight := self.flight_of(response):
            flight.visit.digest.add(item)
            if isinstance(exception, ArticleNotStored) and exception.postponed:
                flight.visit.postponed = True
            elif isinstance(exception, ArticleNotStored):
                flight.visit.fault = exception.fault

    def _item_failed(self, item: Any, response: Any, failure: Failure) -> None:
        self.item_urls.pop(id(item), None)
        if flight := self.flight_of(response):
            assert failure.value is not None
            flight.visit.fault = Problem(Outcome.UNSTORED, describe_error(failure.value))

    def _spider_failed(self, failure: Failure, response: Any) -> None:
        if flight := self.flight_of(response):
            assert failure.value is not None
            problem = f"the spider raised {describe_error(failure.value)}"
            flight.visit.fail(Problem(Outcome.FAILED, problem))
