"""`render = true`: a source's web pages are run in a browser once they have been fetched."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.config.config import Config
from freshcrawl.config.prerequisites import browser_path
from freshcrawl.crawl.meta import FEED
from freshcrawl.extract.base import Unreadable
from freshcrawl.spiders.base import ArticleSpider


class RenderingMiddleware:
    """It stands after redirects and decompression, and before the check for a change."""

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
        if not any(reader.source.render for reader in spider._readers.values()):
            raise NotConfigured
        return cls(crawler, spider)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        html = self._html_to_render(request, response)
        if html is None:
            return response
        outcome = await self._browser.render(request, response, html)
        if not isinstance(outcome, str):
            redirected = self._redirect(request, outcome.url)
            redirected.cookies = outcome.cookies
            return redirected
        headers = response.headers.copy()
        # They vouch for the empty shell, which stays the same while its data changes.
        for name in (b"ETag", b"Last-Modified", b"Content-Length"):
            headers.pop(name, None)
        headers[b"Content-Type"] = b"text/html; charset=utf-8"
        body = outcome.encode(errors="replace")
        return HtmlResponse(response.url, headers=headers, body=body, flags=["playwright"])

    def _html_to_render(self, request: Request, response: Response) -> str | None:
        reader = self._spider._reader_of(request)
        is_page = request.callback is not NO_CALLBACK and FEED not in request.meta
        if not (reader.source.render and is_page and response.status == 200 and response.body):
            return None
        try:
            doc = None if reader.listing(response) else reader.document(response)
        except Unreadable:
            return None  # the spider will meet the same limit, and report it
        return doc.html if doc else None

    def _redirect(self, request: Request, url: str) -> Request:
        """Treat a script's move as a redirect, to which scope, robots.txt and the limit apply."""
        redirects = self._crawler.get_downloader_middleware(RedirectMiddleware)
        moved = Response(request.url, 302, {"Location": url})
        redirected = redirects.process_response(request, moved) if redirects else None
        if not isinstance(redirected, Request):
            raise IgnoreRequest("a script leaves the page, and redirects are not followed")
        return redirected
