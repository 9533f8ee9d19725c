"""Turning a spider's requests into pages of the frontier."""

import hashlib
import logging
from collections.abc import Callable

from scrapy import Request, Spider

from freshcrawl.crawl.job import Job
from freshcrawl.crawl.meta import INLINE, SOURCE
from freshcrawl.crawl.stored_requests import Unstorable, dump_request
from freshcrawl.crawl.tracker import VisitTracker
from freshcrawl.crawl.visit import FoundLink, Visit
from freshcrawl.frontier.page import PageRecord, page_id
from freshcrawl.urls import url_key

logger = logging.getLogger(__name__)


def request_id(source: str, request: Request) -> int:
    """Return the id of a request's page. Raises ValueError unless its URL is http(s)."""
    key = url_key(request.url)
    if request.method != "GET" or request.body:
        key += f" {request.method} {hashlib.sha256(request.body).hexdigest()[:32]}"
    return page_id(source, key)


class Intake:
    def __init__(self, job: Job, spider: Spider, ledger: VisitTracker) -> None:
        self._job, self._spider, self._ledger = job, spider, ledger
        self._warned = False
        self.is_offsite: Callable[[Request], bool] = lambda request: False

    def follow(self, visit: Visit, request: Request) -> bool:
        """Take a request that a page yielded. Return False if it is to be fetched inline, now."""
        request.meta.pop("is_start_request", None)  # in case the spider handed its meta on
        try:
            id = request_id(visit.source.name, request)
        except ValueError:
            logger.debug("Not an http(s) link, so not followed: %s", request.url)
            return True
        if self.is_offsite(request):
            return True
        again = request.dont_filter and visit.lease is not None and id == visit.lease.page.id
        if not again and (link := self._storable(request)):
            visit.links.setdefault(id, link)
            return True
        if id in visit.inlined and not request.dont_filter:
            return True
        visit.inlined.add(id)
        self._ledger.launch(visit, request)
        return False

    def page_of(self, request: Request, depth: int) -> PageRecord | None:
        """Return the page of a request that no page yielded, or None if it is to be fetched inline.

        Raises ValueError unless its URL is http(s).
        """
        source = self._job.source(request.meta.get(SOURCE))
        id = request_id(source.name, request)
        if link := self._storable(request):
            return PageRecord(
                id, source.name, link.url, depth, link.request, None, source.schedule.weight
            )
        self._ledger.launch(Visit(source, request), request, leads=True)
        return None

    def _storable(self, request: Request) -> FoundLink | None:
        if request.meta.get(INLINE):
            return None
        try:
            stored = dump_request(request, self._spider)
        except Unstorable as why:
            if not self._warned:
                logger.warning(
                    "%s cannot be stored, as %s. It and others like it are fetched together with "
                    "the page that yields them, and get no schedule of their own.",
                    *(request, why),
                )
                self._warned = True
            return None
        return FoundLink(request.url, stored, str(request.meta.get("link_text", "")))
