"""Conditional requests. A 304, or a 200 with the same bytes, ends here and is never parsed."""

import hashlib
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from freshcrawl.crawl.backoff import parse_http_date
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.tracker import TrackedRequest, is_moved
from freshcrawl.crawl.visit import Visit
from freshcrawl.frontier.page import Validators
from freshcrawl.messages import problems

MAX_PARTS = 100  # a visit of more requests than this is not an article in several pages
MAX_VALIDATOR_BYTES = 1024
_CLOCK_SLACK = 5  # seconds by which a server's files and its Date header may disagree
_ETAG, _DATE = b"If-None-Match", b"If-Modified-Since"


class ConditionalMiddleware:
    """An article in several pages is unchanged only when each of its pages in turn has said so."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = Run.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        flight = self._run.ledger.flight_of(request)
        if flight is None or not flight.leads:
            return
        # Validators belong to one URL, and a redirect copies the headers to the next.
        request.headers.pop(_ETAG, None)
        request.headers.pop(_DATE, None)
        flight.sent_validators = False
        expected = _awaited(flight.visit)
        if expected and flight.visit.conditional and request.url == expected.url:
            for name, value in ((_ETAG, expected.etag), (_DATE, expected.last_modified)):
                if value is not None:
                    request.headers[name] = value.encode("latin-1")
                    flight.sent_validators = True

    def process_response(self, request: Request, response: Response) -> Request | Response:
        flight = self._run.ledger.flight_of(request)
        if flight is None:
            return response
        visit = flight.visit
        visit.bytes_fetched += len(response.body)
        expected = _awaited(visit) if flight.leads else None
        if response.status == 304:
            if not (expected and flight.sent_validators):
                return self._retry_unasked_304(request)
            visit.bytes_saved += expected.size
            return self._confirm(flight, expected, response)
        answer = self._read(flight, response) if 200 <= response.status < 300 else None
        # The same bytes at a new permanent address must reach the gate, for the row's source link.
        has_moved = expected and response.url != expected.url and is_moved(request)
        if expected and answer and answer.body_hash == expected.body_hash and not has_moved:
            return self._confirm(flight, answer, response)
        if expected and visit.answers:  # a later page differs, so the whole article is read afresh
            visit.expected, visit.answers = (), []
            return visit.request.copy()
        if answer:
            visit.expected = ()
            visit.answers.append(answer)
            is_plain = flight.leads or request.method == "GET"
            visit.reusable &= is_plain and len(visit.answers) <= MAX_PARTS
        return response

    def _confirm(
        self, flight: TrackedRequest, answer: Validators, response: Response
    ) -> Request | Response:
        visit = flight.visit
        visit.answers.append(answer)
        if following := _awaited(visit):
            return visit.request.replace(url=following.url, method="GET", body=b"")
        visit.same = True
        return response

    def _retry_unasked_304(self, request: Request) -> Request:
        assert self._crawler.spider is not None
        problem = problems.UNASKED_304()
        retry = get_retry_request(request, spider=self._crawler.spider, reason=problem)
        if retry is None:
            raise IgnoreRequest(problem)
        return retry

    def _read(self, flight: TrackedRequest, response: Response) -> Validators:
        flight.visit.bodies += 1
        now = self._run.frontier.now()
        etag, last_modified = _header(response, b"ETag"), _header(response, b"Last-Modified")
        if (modified_at := parse_http_date(last_modified)) is not None:
            age = (parse_http_date(_header(response, b"Date")) or now) - modified_at
            # The server would answer 304 to a future date until it comes, and to one of this very
            # second after another edit within it (RFC 9110, 8.8.2.2).
            if age < -_CLOCK_SLACK or (age < 1 and etag is None):
                last_modified = None
            elif flight.leads and age > 0:  # a page that is built on request is always 0 s old
                flight.visit.last_modified = now - age
        body_hash = hashlib.sha256(response.body).hexdigest()[:24]
        return Validators(response.url, etag, last_modified, body_hash, len(response.body))


def _awaited(visit: Visit) -> Validators | None:
    """Return the part of the last copy that is to be checked next."""
    checked = len(visit.answers)
    return visit.expected[checked] if checked < len(visit.expected) else None


def _header(response: Response, name: bytes) -> str | None:
    value = response.headers.get(name)
    return value.decode("latin-1") if value and len(value) <= MAX_VALIDATOR_BYTES else None
