"""`render = true`: a source's web pages are run in a browser once they have been fetched."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.config.config import Config
from freshcrawl.config.prerequisites import browser_path
from freshcrawl.crawl.meta import FEED, LIST
from freshcrawl.extract.base import Unreadable
from freshcrawl.messages import problems
from freshcrawl.middlewares.forwarding import as_redirect
from freshcrawl.spiders.base import ArticleSpider


class RenderingMiddleware:
    """Renders a page after redirects and decompression, and before the check for a change."""

    def __init__(self, crawler: Crawler, spider: ArticleSpider) -> None:
        program = browser_path(Config.from_settings(crawler.settings))
        from freshcrawl.browser.chromium import Chromium

        self._crawler, self._spider = crawler, spider
        self._browser = Chromium(crawler, program)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        if not isinstance(spider, ArticleSpider):
            raise NotConfigured
        if not any(reader.source.render for reader in spider.freshcrawl_readers):
            raise NotConfigured
        return cls(crawler, spider)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        html = self._html_to_render(request, response)
        if html is None:
            return response
        outcome = await self._browser.render(request, response, html)
        if not isinstance(outcome, str):
            redirected = as_redirect(self._crawler, request, outcome.url)
            if redirected is None:
                raise IgnoreRequest(problems.SCRIPT_REDIRECT_REFUSED())
            redirected.cookies = outcome.cookies
            return redirected
        headers = response.headers.copy()
        # They describe the unrendered HTML, which stays the same while the page's data changes.
        for name in (b"ETag", b"Last-Modified", b"Content-Length"):
            headers.pop(name, None)
        headers[b"Content-Type"] = b"text/html; charset=utf-8"
        body = outcome.encode(errors="replace")
        return HtmlResponse(response.url, headers=headers, body=body, flags=["playwright"])

    def _html_to_render(self, request: Request, response: Response) -> str | None:
        reader = self._spider.freshcrawl_readers.of(request)
        is_page = request.callback is not NO_CALLBACK and FEED not in request.meta
        is_page &= not (LIST in request.meta and b"X-Requested-With" in request.headers)
        if not (reader.source.render and is_page and response.status == 200 and response.body):
            return None
        try:
            doc = None if reader.listing(response) else reader.document(response)
        except Unreadable:
            return None  # the spider will meet the same limit, and report it
        return doc.html if doc else None
