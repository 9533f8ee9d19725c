"""The outermost spider middleware. It keeps a page's links until its articles are stored."""

import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from freshcrawl.crawl.meta import SOURCE, TRACKING_ID
from freshcrawl.crawl.requests import load_request
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.crawl.visit import ParseResult, Visit
from freshcrawl.items import is_article, url_of
from freshcrawl.middlewares.offsite import is_offsite

logger = logging.getLogger(__name__)


class CollectorMiddleware(RunComponent):
    """Adds a callback's requests to its visit, and passes on its items and inline requests."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._status, self._tracker, self._router = run.status, run.tracker, run.router

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in start:
                if isinstance(output, Request):
                    output.meta.setdefault("is_start_request", True)
                self._status.mark_started()
                yield output
        finally:
            self._status.mark_started()

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        tracked = self._tracker.find(response)
        # An article with no URL takes its page's, but only if the page yields no other like it.
        first, without_url = None, 0
        async for output in result:
            if tracked and self._collect(tracked.visit, output):
                continue
            if isinstance(output, ParseResult):  # another SCHEDULER is in use
                for request in self._requests_of(output, response):
                    yield request
                continue
            if _is_article_without_url(output):
                without_url += 1
                if without_url == 1:
                    first = output
                    continue
                if without_url == 2:
                    yield first
            yield output
        if without_url == 1:
            if tracked:
                tracked.article_url = response.url
            else:  # another SCHEDULER is in use
                with suppress(KeyError):
                    ItemAdapter(first)["url"] = response.url
            yield first

    def process_spider_exception(self, response: Response, exception: Exception) -> None:
        """A callback that closes the spider has not read the rest of its page."""
        if isinstance(exception, CloseSpider) and (tracked := self._tracker.find(response)):
            tracked.visit.validators_complete = False

    def _requests_of(self, parsed: ParseResult, response: Response) -> Iterator[Request]:
        assert self._crawler.spider is not None
        if parsed.problem:
            logger.warning("%s: %s", response.url, parsed.problem.message)
        depth = response.meta.get("depth", 0) + 1
        if not 0 < self._crawler.settings.getint("DEPTH_LIMIT") < depth:
            for link in parsed.links.values():
                request = load_request(link.url, link.request, self._crawler.spider)
                request.meta.update({"depth": depth, SOURCE: response.meta.get(SOURCE, "")})
                yield request

    def _collect(self, visit: Visit, output: Any) -> bool:
        """Return whether the output is dealt with, and must not go on to the engine."""
        if isinstance(output, ParseResult):
            visit.add_parse_result(output)
            return True
        if not isinstance(output, Request):
            return False
        for key in (TRACKING_ID, "is_start_request"):  # the spider may have copied its own meta
            output.meta.pop(key, None)
        return is_offsite(self._crawler, output) or self._router.follow(visit, output)


def _is_article_without_url(output: Any) -> bool:
    if isinstance(output, Request) or not is_item(output):
        return False
    fields = ItemAdapter(output)
    return is_article(fields) and url_of(fields) is None
