"""A short walk over a site, which collects a few articles and a page of every other kind."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

from scrapy.http import Response

from freshcrawl.crawl.meta import FEED
from freshcrawl.crawl.reading import problem_of_reading
from freshcrawl.extract import paging
from freshcrawl.extract.base import Extracted, Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.feeds import Listing
from freshcrawl.extract.inference import UrlShape, shape_of
from freshcrawl.extract.links import feed_links
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.urls import site_of, url_key

MAX_PAGES = 36  # 18 s at the default delay
_ENOUGH_SECONDS = 25  # once there are articles to show
_MOST_SECONDS = 40
_PER_SHAPE = 6  # more pages of one kind teach little
_FIRST_PAGES = 4  # fetched before any sitemap, in case a Crawl-delay leaves time for no more
_AT_ONCE = 2
_MAX_LISTINGS = 3  # of feeds, of sitemaps, and of the sitemaps in an index
_MAX_ENTRIES = 2_000  # taken from one listing, evenly spread
_USUAL_FEEDS = ("/feed", "/rss.xml", "/atom.xml")
_USUAL_SITEMAP = "/sitemap.xml"


@dataclass(frozen=True)
class Sample:
    response: Response
    doc: Document
    article: Extracted | None
    is_later_page: bool


@dataclass(frozen=True)
class Feed:
    """A feed or a sitemap that lists pages of the site."""

    url: str
    is_start: bool  # it belongs in start_urls; a crawl finds an announced sitemap by itself


@dataclass
class SiteSample:
    """What the walk has seen."""

    start_url: str
    samples: list[Sample] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)  # each page that was heard of, by its key
    tried: set[str] = field(default_factory=set)  # keys
    problems: Counter[str] = field(default_factory=Counter)

    @property
    def articles(self) -> list[Sample]:
        return [each for each in self.samples if each.article and not each.is_later_page]


class SiteSampler:
    def __init__(self, look: PageFetcher, url: str) -> None:
        self._look, self._reader = look, look.reader
        self._tour = SiteSample(url)
        self._began = time.monotonic()
        self._waiting: dict[UrlShape, list[str]] = {}
        self._tries: Counter[UrlShape] = Counter()

    async def walk(self) -> SiteSample:
        """Raises Unusable or Unreadable if the first page cannot be had."""
        tour = self._tour
        response = await self._fetch_start(tour.start_url)
        if listing := self._reader.listing(response):
            await self._take_listing(listing, is_start=True)
            await self._visit_pages(MAX_PAGES)
            return tour
        first = self._take_page(response)
        if first and first.article and urljoin(tour.start_url, "/") != tour.start_url:
            first = await self._move_to_home_page() or first
        announced = feed_links(first.doc) if first else []
        for url in announced[:_MAX_LISTINGS]:
            await self._try_listing(url, is_start=True)
        await self._visit_pages(_FIRST_PAGES)
        await self._find_other_listings(response)
        await self._visit_pages(MAX_PAGES)
        return tour

    async def _fetch_start(self, url: str) -> Response:
        self._tour.tried.add(url_key(url))
        response = await self._look.fetch(self._look.given(url))
        self._reader.scope.add_sites([site_of(response.url)])
        return response

    async def _move_to_home_page(self) -> Sample | None:
        """An article's links go stale, so a source that started there would find nothing new."""
        home = urljoin(self._tour.start_url, "/")
        with suppress(Unusable, Unreadable):
            if sample := self._take_page(await self._fetch_start(home)):
                self._tour.start_url = home
                return sample
        return None

    async def _find_other_listings(self, first: Response) -> None:
        for path in _USUAL_FEEDS:
            if not self._tour.feeds:
                await self._try_listing(urljoin(first.url, path), is_start=True)
        sitemaps = self._look.sitemaps(first)
        for url in sitemaps[:_MAX_LISTINGS] or [urljoin(first.url, _USUAL_SITEMAP)]:
            await self._try_listing(url, is_start=not sitemaps)

    async def _try_listing(self, url: str, is_start: bool) -> None:
        listing = await self._fetch_listing(url)
        # A start URL's entries are crawled wherever they are, and a link blog's are everywhere.
        if listing and listing.entries:
            stays = all(self._is_on_site(entry.url) for entry in listing.entries)
            self._tour.feeds.append(Feed(url, is_start and stays))
            await self._take_listing(listing, is_start=False)

    async def _fetch_listing(self, url: str) -> Listing | None:
        if self._is_late() or not self._reader.feed_links([url]):
            return None
        self._tour.tried.add(url_key(url))
        request = self._look.found(url)
        request.meta[FEED] = True
        try:
            return self._reader.listing(await self._look.fetch(request))
        except (Unusable, Unreadable):
            return None

    async def _take_listing(self, listing: Listing, is_start: bool) -> None:
        entries = [entry for entry in listing.entries if not entry.is_sitemap]
        for index in [entry for entry in listing.entries if entry.is_sitemap][:_MAX_LISTINGS]:
            if inner := await self._fetch_listing(index.url):
                entries += [entry for entry in inner.entries if not entry.is_sitemap]
        for entry in entries[:: len(entries) // _MAX_ENTRIES + 1]:
            if self._reader.scope.id_of_link(entry.url, is_start) is not None:
                self._hear_of(entry.url)

    async def _visit_pages(self, until: int) -> None:
        while self._tries.total() < until and not self._is_late():
            urls = list(filter(None, (self._next_url() for _ in range(_AT_ONCE))))
            if not urls:
                return
            await asyncio.gather(*map(self._visit, urls))

    def _next_url(self) -> str | None:
        tried, tries = self._tour.tried, self._tries
        articles = self._tour.articles
        wanted = {shape_of(each.doc.url) for each in articles if len(articles) < _PER_SHAPE}
        while shapes := [s for s, urls in self._waiting.items() if urls and tries[s] < _PER_SHAPE]:
            # The larger a family, the sooner: articles outnumber every other kind of page.
            shape = min(shapes, key=lambda s: (s not in wanted, tries[s], -len(self._waiting[s])))
            url = self._waiting[shape].pop(-1 if tries[shape] % 2 else 0)  # the new, then the old
            if url_key(url) not in tried:
                tried.add(url_key(url))
                tries[shape] += 1
                return url
        return None

    async def _visit(self, url: str) -> None:
        try:
            self._take_page(await self._look.fetch(self._look.found(url)))
        except (Unusable, Unreadable) as problem:
            self._tour.problems[str(problem)] += 1

    def _take_page(self, response: Response) -> Sample | None:
        doc = self._reader.document(response)
        if doc is None or any(each.doc.url == doc.url for each in self._tour.samples):
            return None
        reading = self._reader.read(doc)
        if fault := problem_of_reading(reading):
            raise Unusable(fault)
        for link in self._reader.page_links(doc, anchors=False).values():
            self._hear_of(link.url)
        is_later_page = bool(reading.article and paging.first_page(doc))
        self._tour.samples.append(Sample(response, doc, reading.article, is_later_page))
        return self._tour.samples[-1]

    def _hear_of(self, url: str) -> None:
        if (key := url_key(url)) not in self._tour.links:
            self._tour.links[key] = url
            self._waiting.setdefault(shape_of(url), []).append(url)

    def _is_on_site(self, url: str) -> bool:
        try:
            return self._reader.scope.is_on_site(url)
        except ValueError:
            return False

    def _is_late(self) -> bool:
        limit = _ENOUGH_SECONDS if self._tour.articles else _MOST_SECONDS
        return time.monotonic() - self._began > limit
