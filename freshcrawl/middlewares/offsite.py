"""`allowed_domains`, with no way round it through `dont_filter`."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import offsite
from scrapy.exceptions import NotConfigured
from scrapy.http.request import NO_CALLBACK

from freshcrawl.crawl.problems import Excluded
from freshcrawl.crawl.run import Run
from freshcrawl.messages import problems


class OffsiteMiddleware:
    """Scrapy's own also drops requests as they are scheduled, which nothing would hear of."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider is not None
        self._crawler, self._spider = crawler, crawler.spider
        self._rule = offsite.OffsiteMiddleware(crawler.stats)
        if run := crawler.get_extension(Run):
            run.intake.is_offsite = self._is_offsite

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not getattr(crawler.spider, "allowed_domains", None):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if self._is_offsite(request):
            raise Excluded(problems.NOT_IN_ALLOWED_DOMAINS())

    def _is_offsite(self, request: Request) -> bool:
        meta = request.meta
        is_named = meta.get("is_start_request") and "redirect_urls" not in meta
        if is_named or meta.get("allow_offsite") or request.callback is NO_CALLBACK:
            return False
        if self._rule.should_follow(request, self._spider):
            return False
        self._crawler.stats.inc_value("offsite/filtered")
        return True
