"""The outermost spider middleware: it keeps what a page links to until its articles are stored."""

from collections.abc import AsyncIterator
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from freshcrawl.crawl.meta import TRACKING_ID
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.visit import ParseResult, Visit
from freshcrawl.items import is_article, url_of


class CollectorMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._run = Run.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in start:
                if isinstance(output, Request):
                    output.meta.setdefault("is_start_request", True)
                self._run.started = True
                yield output
        finally:
            self._run.started = True

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        flight = self._run.ledger.flight_of(response)
        # An article with no URL takes its page's, but only if the page yields no other.
        lone, nameless = None, 0
        async for output in result:
            if flight and self._keep(flight.visit, output):
                continue
            if _is_nameless_article(output):
                nameless += 1
                if nameless == 1:
                    lone = output
                    continue
                if nameless == 2:
                    yield lone
            yield output
        if nameless == 1:
            self._run.ledger.item_urls[id(lone)] = response.url
            yield lone

    def process_spider_exception(self, response: Response, exception: Exception) -> None:
        """A callback that closes the spider has not read the rest of its page."""
        if isinstance(exception, CloseSpider) and (flight := self._run.ledger.flight_of(response)):
            flight.visit.reusable = False

    def _keep(self, visit: Visit, output: Any) -> bool:
        if isinstance(output, ParseResult):
            visit.take(output)
            return True
        if not isinstance(output, Request):
            return False
        output.meta.pop(TRACKING_ID, None)
        return self._run.intake.follow(visit, output)


def _is_nameless_article(output: Any) -> bool:
    if isinstance(output, Request) or not is_item(output):
        return False
    fields = ItemAdapter(output)
    return is_article(fields) and url_of(fields) is None
