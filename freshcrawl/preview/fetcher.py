"""Fetching chosen pages through a crawler that has no frontier and no CMS."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

from scrapy import Request
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.http import Response
from scrapy.settings import Settings

from freshcrawl.cli import crawling
from freshcrawl.config.components import READ_ONLY
from freshcrawl.config.source import Source
from freshcrawl.crawl.job import host_limits_of
from freshcrawl.crawl.meta import SITEMAPS, SOURCE
from freshcrawl.crawl.problems import Problem, problem_of_error, problem_of_status
from freshcrawl.network.guard import AddressGuard
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.urls import host_of, without_credentials

_T = TypeVar("_T")


class Unusable(Exception):
    """A page could not be fetched, or holds no article."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.outcome = problem.outcome


class PageFetcher:
    """The downloader of a running crawler, under the rules of its spider's one source."""

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, ArticleSpider)
        self.spider = crawler.spider
        (self.reader,) = self.spider.freshcrawl_readers
        self._crawler, self._guard = crawler, AddressGuard.of(crawler)
        source = self.reader.source
        at_once = host_limits_of(source, crawler.settings).concurrency
        # Scrapy does not keep to its own limit when the delay is 0.
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(at_once))
        for url in source.named_urls:
            self._guard.name(url)

    def given(self, url: str) -> Request:
        """Return the request for a URL that the operator named, which may be a private one."""
        self._guard.name(url)
        request = self.found(without_credentials(url))
        request.meta["is_start_request"] = True
        return request

    def found(self, url: str) -> Request:
        """Return the request for a URL that a page led to."""
        return Request(url, meta={SOURCE: self.reader.source.name})

    async def fetch(self, request: Request) -> Response:
        """Return a response whose status is a success or one that the request expects."""
        try:
            async with self._slots[host_of(request.url)]:
                response = await self._crawler.engine.download_async(request)
        except Exception as error:
            raise Unusable(problem_of_error(error)) from None
        expected = request.meta.get("handle_httpstatus_list", ())
        if response.status >= 300 and response.status not in expected:
            raise Unusable(problem_of_status(response.status))
        return response

    def sitemaps(self, response: Response) -> tuple[str, ...]:
        """Return the sitemaps that the robots.txt of a page's host names."""
        return tuple(response.request.meta.get(SITEMAPS, ())) if response.request else ()


def start_read_only(settings: Settings) -> AsyncCrawlerProcess:
    settings.update(READ_ONLY, priority="cmdline")
    settings.set("FEEDS", {}, priority="cmdline")  # an export would overwrite the last crawl's
    return crawling.start_process(settings)


def spider_for(source: Source) -> type[ArticleSpider]:
    return type("Spider", (ArticleSpider,), {"name": source.name, "freshcrawl_sources": [source]})


def run_preview(
    process: AsyncCrawlerProcess,
    spider: type[ArticleSpider],
    work: Callable[[PageFetcher], Coroutine[Any, Any, _T]],
) -> _T:
    """Run `work` in place of the spider's crawl, and return its result or raise its error."""
    tasks: list[asyncio.Task[_T]] = []

    async def perform(crawler: Crawler) -> _T:
        return await work(PageFetcher(crawler))

    async def start(self: ArticleSpider) -> AsyncIterator[Any]:
        tasks.append(asyncio.create_task(perform(self.crawler)))
        await asyncio.wait(tasks)
        return
        yield

    def stop(self: ArticleSpider, reason: str) -> None:
        for task in tasks:
            task.cancel()

    subclass = type(spider.__name__, (spider,), {"start": start, "closed": stop})
    subclass.__module__ = spider.__module__
    crawling.crawl(process, process.create_crawler(subclass))
    if not tasks or not tasks[0].done() or tasks[0].cancelled():
        raise KeyboardInterrupt  # Scrapy took the signal, and has shut down in good order
    return tasks[0].result()
