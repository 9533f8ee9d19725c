"""`scrapy crawl site -a url=URL`."""

from typing import Any, Self

from scrapy.crawler import Crawler

from freshcrawl.config.source import Source, start_url
from freshcrawl.config.stores import uses_redis
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located, message_of
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.spiders.sources import refuse_arguments
from freshcrawl.urls import site_of

_NO_URL = Template("site_spider.no_url", "-a url: is missing; add -a url=https://news.example/")


class SiteSpider(ArticleSpider):
    """Any site, with no configuration. Each site is a source of its own, `site:HOST`."""

    name = "site"

    def __init__(self, url: str = "", mode: str = "due", **others: Any) -> None:
        refuse_arguments(others, ("url", "mode"))
        super().__init__(mode=mode, **others)
        if not url.strip():
            self.freshcrawl_sources = [Source(name=self.name)]
            return
        try:
            url = start_url(url)
        except ValueError as error:
            raise ConfigError(located("-a url", message_of(error))) from None
        self.freshcrawl_job = f"site:{site_of(url)}"
        self.freshcrawl_sources = [Source(name=self.freshcrawl_job, start_urls=(url,))]

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        # On Redis, a worker with no URL of its own crawls what is pushed to `site:start_urls`.
        if not spider.freshcrawl_sources[0].start_urls and not uses_redis(crawler.settings):
            raise ConfigError(_NO_URL())
        return spider
