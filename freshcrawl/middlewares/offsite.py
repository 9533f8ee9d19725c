"""Applies `allowed_domains`, also to requests with `dont_filter`."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import offsite
from scrapy.exceptions import NotConfigured
from scrapy.http.request import NO_CALLBACK

from freshcrawl.crawl.problems import Excluded
from freshcrawl.messages import problems


class OffsiteMiddleware:
    """Replaces Scrapy's own, which drops a request as it is scheduled and sends no signal."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider is not None
        self._crawler, self._spider = crawler, crawler.spider
        self._rule = offsite.OffsiteMiddleware(crawler.stats)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not getattr(crawler.spider, "allowed_domains", None):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if self.is_offsite(request):
            raise Excluded(problems.NOT_IN_ALLOWED_DOMAINS())

    def is_offsite(self, request: Request) -> bool:
        meta = request.meta
        is_named = meta.get("is_start_request") and "redirect_urls" not in meta
        if is_named or meta.get("allow_offsite") or request.callback is NO_CALLBACK:
            return False
        if self._rule.should_follow(request, self._spider):
            return False
        self._crawler.stats.inc_value("offsite/filtered")
        return True


def is_offsite(crawler: Crawler, request: Request) -> bool:
    """Whether the middleware would refuse a request, which then need not be stored."""
    if not getattr(crawler.spider, "allowed_domains", None):
        return False
    middleware = crawler.get_downloader_middleware(OffsiteMiddleware)
    return middleware is not None and middleware.is_offsite(request)
