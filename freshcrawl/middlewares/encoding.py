"""The right characters for ordinary spiders too, whatever the server calls its encoding."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from freshcrawl.extract.decoding import decode
from freshcrawl.spiders.base import ArticleSpider


class EncodingMiddleware:
    """Gives an ordinary spider the same text that ArticleSpider would read."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if isinstance(crawler.spider, ArticleSpider):  # it decodes for itself
            raise NotConfigured
        return cls()

    def process_response(self, request: Request, response: Response) -> Response:
        """Recode a page as UTF-8 if Scrapy would misread it, and leave any other as it is."""
        if not isinstance(response, HtmlResponse) or "playwright" in response.flags:
            return response
        content_type = response.headers.get(b"Content-Type") or b""
        text = decode(response.body, content_type.decode("latin-1"))
        return response if text == response.text else response.replace(body=text, encoding="utf-8")
