"""Lets a feed finish before a new article is read, as a CMS takes its date and author only once."""

import asyncio
import time

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from freshcrawl.crawl.feed_store import feed_fields_of, is_feed_request
from freshcrawl.crawl.meta import FEED_FIELDS
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.crawl.visit import Visit

MAX_WAIT = 5.0  # seconds since the feed's visit began
_POLL = 0.02  # seconds


class FeedFirstMiddleware(RunComponent):
    """Holds a page's first response while this worker fetches a feed of the same source."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._tracker, self._frontier = run.tracker, run.frontier
        self._feeds: dict[Visit, float] = {}  # with the time at which the wait for each ends

    def process_request(self, request: Request) -> None:
        tracked = self._tracker.find(request)
        page = tracked and tracked.visit.lease and tracked.visit.lease.page
        if tracked and page and is_feed_request(page.url, page.request):
            now = time.monotonic()
            self._feeds = {feed: end for feed, end in self._feeds.items() if now < end}
            self._feeds.setdefault(tracked.visit, now + MAX_WAIT)

    async def process_response(self, request: Request, response: Response) -> Response:
        tracked = self._tracker.find(request) if self._feeds else None
        if not (tracked and tracked.is_main and (visit := tracked.visit).lease):
            return response
        if visit in self._feeds or visit.lease.page.last_fetch:
            return response
        now, name = time.monotonic(), visit.source.name
        feeds = {f: end for f, end in self._feeds.items() if f.source.name == name and now < end}
        while any(feed.open_requests and time.monotonic() < end for feed, end in feeds.items()):
            await asyncio.sleep(_POLL)
        for page in self._frontier.pages([visit.lease.page.id]) if feeds else ():
            if fields := feed_fields_of(page.request):
                request.meta[FEED_FIELDS] = visit.request.meta[FEED_FIELDS] = fields
        return response
