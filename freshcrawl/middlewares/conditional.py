"""Conditional requests. A 304, or a 200 with the same bytes, ends here and is never parsed."""

import hashlib

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from freshcrawl.crawl.backoff import parse_http_date
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.crawl.tracker import TrackedRequest, is_moved
from freshcrawl.crawl.visit import Visit
from freshcrawl.frontier.page import Validators
from freshcrawl.messages import problems

MAX_PARTS = 100  # a visit of more requests than this is not an article in several pages
MAX_VALIDATOR_BYTES = 1024
_CLOCK_SLACK = 5  # seconds by which a server's files and its Date header may disagree
_ETAG, _DATE = b"If-None-Match", b"If-Modified-Since"


class ConditionalMiddleware(RunComponent):
    """Sends and collects validators. An article of several pages is unchanged only if all are."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler, self._tracker, self._now = crawler, run.tracker, run.frontier.now
        self._judge = run.judge

    def process_request(self, request: Request) -> Response | None:
        tracked = self._tracker.find(request)
        if tracked is None or not tracked.is_main:
            return None
        if kept := self._judge.take_response(request.url):  # the page has waited for its verdict
            return kept
        # Validators belong to one URL, and a redirect copies the headers to the next.
        request.headers.pop(_ETAG, None)
        request.headers.pop(_DATE, None)
        tracked.sent_validators = False
        expected = _next_expected(tracked.visit)
        if expected and tracked.visit.conditional and request.url == expected.url:
            for name, value in ((_ETAG, expected.etag), (_DATE, expected.last_modified)):
                if value is not None:
                    request.headers[name] = value.encode("latin-1")
                    tracked.sent_validators = True
        return None

    def process_response(self, request: Request, response: Response) -> Request | Response:
        tracked = self._tracker.find(request)
        if tracked is None:
            return response
        visit = tracked.visit
        visit.bytes_fetched += len(response.body)
        expected = _next_expected(visit) if tracked.is_main else None
        if response.status == 304:
            if not (expected and tracked.sent_validators):
                return self._retry_unasked_304(request)
            visit.bytes_saved += expected.size
            return self._mark_unchanged(tracked, expected, response)
        received = self._validators_of(tracked, response) if 200 <= response.status < 300 else None
        # The same bytes at a new permanent address must reach the gate, for the row's source link.
        has_moved = expected and response.url != expected.url and is_moved(request)
        if expected and received and received.body_hash == expected.body_hash and not has_moved:
            return self._mark_unchanged(tracked, received, response)
        if (
            expected and visit.validators
        ):  # a later page differs, so the whole article is read afresh
            visit.expected, visit.validators = (), []
            return visit.request.copy()
        if received:
            visit.expected = ()
            visit.validators.append(received)
            is_plain = tracked.is_main or request.method == "GET"
            visit.validators_complete &= is_plain and len(visit.validators) <= MAX_PARTS
        return response

    def _mark_unchanged(
        self, tracked: TrackedRequest, received: Validators, response: Response
    ) -> Request | Response:
        visit = tracked.visit
        visit.validators.append(received)
        if following := _next_expected(visit):
            return visit.request.replace(url=following.url, method="GET", body=b"")
        visit.unchanged = True
        return response

    def _retry_unasked_304(self, request: Request) -> Request:
        assert self._crawler.spider is not None
        problem = problems.UNASKED_304()
        retry = get_retry_request(request, spider=self._crawler.spider, reason=problem)
        if retry is None:
            raise IgnoreRequest(problem)
        return retry

    def _validators_of(self, tracked: TrackedRequest, response: Response) -> Validators:
        tracked.visit.bodies += 1
        now = self._now()
        etag, last_modified = _header(response, b"ETag"), _header(response, b"Last-Modified")
        if (modified_at := parse_http_date(last_modified)) is not None:
            age = (parse_http_date(_header(response, b"Date")) or now) - modified_at
            # The server would answer 304 to a future date until it comes, and to one of this very
            # second after another edit within it (RFC 9110, 8.8.2.2).
            if age < -_CLOCK_SLACK or (age < 1 and etag is None):
                last_modified = None
            elif tracked.is_main and age > 0:  # a page that is built on request is always 0 s old
                tracked.visit.last_modified = now - age
        body_hash = hashlib.sha256(response.body).hexdigest()[:24]
        return Validators(response.url, etag, last_modified, body_hash, len(response.body))


def _next_expected(visit: Visit) -> Validators | None:
    """Return the validators of the article's next page that is to be checked."""
    checked = len(visit.validators)
    return visit.expected[checked] if checked < len(visit.expected) else None


def _header(response: Response, name: bytes) -> str | None:
    value = response.headers.get(name)
    return value.decode("latin-1") if value and len(value) <= MAX_VALIDATOR_BYTES else None
