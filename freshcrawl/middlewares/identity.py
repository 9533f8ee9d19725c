"""One address for each article: a canonical address or a dropped session id acts as a 301.

The crawl then does what it does after any permanent redirect. The article's row takes the new
address, and the old one is not fetched again.
"""

import asyncio
from contextlib import suppress
from typing import Self
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.crawl.feed_store import feed_fields_of
from freshcrawl.crawl.meta import FEED_FIELDS, INLINE, SOURCE
from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.crawl.run import find_run
from freshcrawl.extract import canonical
from freshcrawl.extract.base import Extracted, Unreadable
from freshcrawl.extract.canonical import ArticleHeading
from freshcrawl.middlewares.forwarding import as_redirect
from freshcrawl.spiders.base import ArticleSpider

_PERMANENT = 301
_REMEMBERED = 1000  # canonical addresses; then all are forgotten, which also lets them be retried


class IdentityMiddleware:
    """Asks for a page without its session id, and answers for a twin with its canonical page."""

    def __init__(self, crawler: Crawler, spider: ArticleSpider) -> None:
        self._crawler, self._spider = crawler, spider
        # What was found at each disbelieved address, so that one that all pages name costs little.
        self._disbelieved: dict[tuple[str, str], ArticleHeading | None] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, ArticleSpider):
            raise NotConfigured
        return cls(crawler, crawler.spider)

    def process_request(self, request: Request) -> Request | None:
        """Links lose their session ids as they are read, but a frontier may hold older ones."""
        # A start URL is the operator's choice, and a site that redirects to a session insists.
        if not _is_page(request) or request.meta.keys() & {"is_start_request", "redirect_urls"}:
            return None
        url = self._spider.freshcrawl_readers.of(request).sessions.drop(request.url)
        return None if url == request.url else as_redirect(self._crawler, request, url, _PERMANENT)

    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status != 200 or not _is_page(request):
            return response
        reader = self._spider.freshcrawl_readers.of(request)
        if (url := reader.sessions.drop(response.url)) != response.url:
            response = response.replace(url=url)
        if not canonical.may_claim_another(response.body, response.url):
            return response
        with suppress(Unreadable):  # the spider will meet the same limit, and report it
            if named := await self._believed_page(reader, response.replace(request=request)):
                meta = request.meta
                meta["redirect_urls"] = [*meta.get("redirect_urls", ()), response.url]
                meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), _PERMANENT]
                self._take_feed_fields(request, reader, named.url)
                return named.replace(request=request)
        return response

    def _take_feed_fields(self, request: Request, reader: SourceReader, url: str) -> None:
        """Read a canonical page as its own visit would, or its row would lose what a feed gave."""
        run = find_run(self._crawler)
        for page in run.frontier.pages(list(reader.link(url))) if run else ():
            if fields := feed_fields_of(page.request):
                request.meta[FEED_FIELDS] = fields

    async def _believed_page(self, reader: SourceReader, response: Response) -> Response | None:
        """Return the page that a response names as canonical, if it is the same article."""
        doc = reader.document(response)
        url = canonical.claimed_url(doc) if doc else None
        if not (doc and url and reader.link(url)):
            return None
        reading = reader.read(doc)
        if not (twin := reading.article or reading.candidate):
            return None
        async with self._locks.setdefault(url, asyncio.Lock()):
            return await self._check(reader, url, twin, is_thin=reading.article is None)

    async def _check(
        self, reader: SourceReader, url: str, twin: Extracted, is_thin: bool
    ) -> Response | None:
        key = reader.source.name, url
        if key in self._disbelieved:
            known = self._disbelieved[key]
            if known is None or not known.agrees_with(ArticleHeading.of(twin)):
                return None
        named = await self._fetch(reader, url)
        article = _canonical_article(reader, named, is_thin) if named else None
        if named and article and canonical.is_same_article(twin, article):
            return named
        if len(self._disbelieved) >= _REMEMBERED:
            self._disbelieved.clear()
        self._disbelieved[key] = ArticleHeading.of(article) if article else None
        return None

    async def _fetch(self, reader: SourceReader, url: str) -> Response | None:
        """A claim that cannot be checked must not keep the article from being stored."""
        request = Request(url, meta={SOURCE: reader.source.name, INLINE: True, "dont_retry": True})
        try:
            response = await self._crawler.engine.download_async(request)
        except Postponed:
            raise
        except Exception:  # any error of a download
            return None
        return response if response.status == 200 else None


def _is_page(request: Request) -> bool:
    is_part = request.callback is NO_CALLBACK or INLINE in request.meta
    return request.method == "GET" and not is_part


def _canonical_article(reader: SourceReader, response: Response, is_thin: bool) -> Extracted | None:
    """Return a page's article, unless it names yet another page: two twins may name each other.

    A page with too little text to be sure of may be a list, so only a thin twin gives way to it.
    """
    doc = reader.document(response)
    if doc is None or canonical.claimed_url(doc):
        return None
    reading = reader.read(doc)
    return reading.article or (reading.candidate if is_thin else None)
