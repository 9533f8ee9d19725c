"""`scrapy crawl site -a url=URL`."""

from typing import Any

from freshcrawl.config.source import Source
from freshcrawl.config.values import start_url
from freshcrawl.errors import ConfigError
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.spiders.sources import refuse_arguments
from freshcrawl.urls import site_of


class SiteSpider(ArticleSpider):
    """Any site, with no configuration. Each site is a source of its own, `site:HOST`."""

    name = "site"

    def __init__(self, url: str = "", mode: str = "due", **others: Any) -> None:
        refuse_arguments(others, ("url", "mode"))
        if not url.strip():
            raise ConfigError("-a url: is missing; add -a url=https://news.example/")
        try:
            url = start_url(url)
        except ValueError as error:
            raise ConfigError(f"-a url: {error}") from None
        super().__init__(mode=mode, **others)
        self.freshcrawl_job = f"site:{site_of(url)}"
        self.freshcrawl_sources = [Source(name=self.freshcrawl_job, start_urls=(url,))]
