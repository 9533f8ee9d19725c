"""A page that only sends a browser elsewhere counts as a temporary redirect."""

import re
from contextlib import suppress
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.crawl.reading import SourceReader
from freshcrawl.extract.base import ReadingKind, Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import refresh_target
from freshcrawl.spiders.base import ArticleSpider

_MAX_BYTES = 4096  # such a page is a few lines; the limit keeps others from being parsed twice
_MAY_FORWARD = re.compile(rb"refresh|location", re.IGNORECASE)
_SCRIPTED = re.compile(
    r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(["'])([^"']+)\1(?!\s*\+)"""
)


def as_redirect(crawler: Crawler, request: Request, url: str, status: int = 302) -> Request | None:
    """Return the request that a redirect to `url` would lead to, or None if it is not followed."""
    redirects = crawler.get_downloader_middleware(RedirectMiddleware)
    response = Response(request.url, status, {"Location": url})
    result = redirects.process_response(request, response) if redirects else None
    return result if isinstance(result, Request) else None


class ForwardingMiddleware:
    """Replaces MetaRefreshMiddleware.

    That one decodes every page, ignores scripts, and follows a "not found" page to the home page.
    """

    def __init__(self, crawler: Crawler, spider: ArticleSpider) -> None:
        self._crawler, self._spider = crawler, spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, ArticleSpider):
            raise NotConfigured
        return cls(crawler, crawler.spider)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        is_short = response.status == 200 and len(response.body) <= _MAX_BYTES
        may_forward = isinstance(response, HtmlResponse) or b"Refresh" in response.headers
        if not (is_short and may_forward) or request.callback is NO_CALLBACK:
            return response
        reader = self._spider.freshcrawl_readers.of(request)
        if reader.source.render or not (url := _destination(reader, response)):
            return response
        return as_redirect(self._crawler, request, url) or response


def _destination(reader: SourceReader, response: Response) -> str | None:
    with suppress(Unreadable):
        header = response.headers.get(b"Refresh")
        if not (header or _MAY_FORWARD.search(response.body)):
            return None
        doc = reader.document(response)
        if header and doc is None and not reader.listing(response):  # a line of plain text
            doc = reader.document(response.replace(body=b""))
        if doc and (url := _forward(doc)) and reader.read(doc).kind is ReadingKind.EMPTY:
            return url
    return None


def _forward(doc: Document) -> str | None:
    """Return where a refresh or a line of script leads. An application's shell has none."""
    if doc.tree.css_first("script[src]"):
        return None
    if "refresh" in doc.meta:
        target = refresh_target(doc.meta["refresh"])
        urls = [doc.resolve(target)] if target else []
    else:
        scripts = "\n".join(node.text() for node in doc.tree.css("script"))
        urls = [doc.resolve(found[2]) for found in _SCRIPTED.finditer(scripts)]
    # Of several, the earlier ones tend to be for phones and the last for everyone else.
    url = urls[-1] if urls else None
    return url if url and url.partition("#")[0] != doc.url else None
