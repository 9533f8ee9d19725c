"""The state of a running crawl that its components share."""

import asyncio

from scrapy.crawler import Crawler

from freshcrawl.crawl.visit import Visit
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import NEVER


class RunStatus:
    """Says how far a run has come and whether it is stopping. Any component may fail the run."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.failure: FreshcrawlError | None = None
        """The error that stopped the run early."""
        self.unstored = 0
        """The number of pages of which an article did not reach the CMS."""
        self.stopped_sources: set[str] = set()
        """Those whose login was refused. The run goes on without them."""
        self.finished_visits = 0
        self.has_started = False
        """Whether the spider has begun to give its start requests."""
        self.fetch_once_since = NEVER
        """A page that was tried since then is not queued again, so that `due` and `all` end."""

    @property
    def is_stopping(self) -> bool:
        return not self._crawler.crawling or self.failure is not None

    def mark_started(self) -> None:
        self.has_started = True

    def fetch_each_page_once(self, since: float) -> None:
        self.fetch_once_since = since

    def count_visit(self, visit: Visit) -> None:
        self.finished_visits += 1
        self.unstored += visit.is_unstored

    def fail(self, error: FreshcrawlError) -> None:
        """Stop the crawl. What it has not stored stays queued for the next run."""
        is_first = self.failure is None
        self.keep_failure(error)
        if is_first and self._crawler.engine.running:
            close = self._crawler.engine.close_spider_async(reason="failed")
            self._closing = asyncio.ensure_future(close)  # the loop keeps only a weak reference

    def keep_failure(self, error: FreshcrawlError) -> None:
        """Keep the first error for the exit status, while the crawl is opening or closing."""
        self.failure = self.failure or error
