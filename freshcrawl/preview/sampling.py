"""A short crawl of a site, which collects a few articles and a page of every other kind."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response

from freshcrawl.crawl.lists import text_of
from freshcrawl.crawl.meta import CALLS, FEED
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.reading import problem_of_reading
from freshcrawl.extract import paging
from freshcrawl.extract.base import Extracted, Unreadable
from freshcrawl.extract.books import BookPage, is_chapter_page, links_to_book, read_book_page
from freshcrawl.extract.chapter_lists import reading_order
from freshcrawl.extract.document import Document
from freshcrawl.extract.feeds import Listing
from freshcrawl.extract.inference import UrlShape, shape_of
from freshcrawl.extract.links import feed_links
from freshcrawl.extract.list_answers import is_whole_page
from freshcrawl.extract.list_calls import call_of
from freshcrawl.extract.pagers import has_script_button
from freshcrawl.frontier.page import Outcome
from freshcrawl.messages import message_of
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.list_finder import FoundList, ListFinder, data_in
from freshcrawl.urls import site_of, url_key

MAX_PAGES = 36  # 18 s at the default delay
_ENOUGH_SECONDS = 25  # once there are articles to show
_MOST_SECONDS = 40
_PER_SHAPE = 6  # more pages of one kind teach little
_FIRST_PAGES = 4  # fetched before any sitemap, in case a Crawl-delay leaves time for no more
_AT_ONCE = 2
_HEADLINE_BYTES = 21  # seven Chinese characters; the entries of a menu are shorter
_BOOK_CHAPTERS = 2
_MAX_LISTINGS = 3  # of feeds, of sitemaps, and of the sitemaps in an index
_MAX_ENTRIES = 2_000  # taken from one listing, evenly spread
_USUAL_FEEDS = ("/feed", "/rss.xml", "/atom.xml")
_USUAL_SITEMAP = "/sitemap.xml"


@dataclass(frozen=True)
class Sample:
    """A page that was fetched, and its article if it has one."""

    response: Response
    doc: Document
    article: Extracted | None
    is_later_page: bool
    book: BookPage | None = None


@dataclass(frozen=True)
class Feed:
    """A feed or a sitemap that lists pages of the site."""

    url: str
    is_start: bool  # it belongs in start_urls; a crawl finds an announced sitemap by itself


@dataclass
class SiteSample:
    """The pages, feeds and links that a `SiteSampler` found, and the problems that it met."""

    start_url: str | None  # None if the given address is a list's
    samples: list[Sample] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)  # each URL that was found, by its URL key
    tried: set[str] = field(default_factory=set)  # the URL keys that were requested
    problems: Counter[str] = field(default_factory=Counter)
    lists: list[FoundList] = field(default_factory=list)
    # Pages such as index.html, which have the newest articles of a list that begins at index_1.html
    list_heads: list[str] = field(default_factory=list)
    unread_pagers: list[str] = field(default_factory=list)  # pages whose button gave no list
    unread_sections: int = 0  # pages that may have a list, past the limits of the search
    barriers: int = 0  # pages that showed a teaser or a login

    @property
    def articles(self) -> list[Sample]:
        return [each for each in self.samples if each.article and not each.is_later_page]

    @property
    def books(self) -> list[Sample]:
        return [each for each in self.samples if each.book]

    @property
    def chapters(self) -> list[Sample]:
        by_title: dict[str, Sample] = {}  # a later page may have no link to the first
        for each in self.samples:
            if not each.is_later_page and is_chapter_page(each.doc):
                by_title.setdefault(each.doc.title, each)
        return list(by_title.values())

    @property
    def is_serial(self) -> bool:
        """A blog may have a book among its posts, and [serial] would lose the posts."""
        books, chapters = self.books, self.chapters
        posts = [e for e in self.articles if e.article and e.article.published_at]
        others = [each for each in posts if not (each.book or is_chapter_page(each.doc))]
        return bool(books) and 2 * len(others) < len(books) + len(chapters)


class SiteSampler:
    """Fetches a few pages of each URL shape on a site, within limits of pages and time."""

    def __init__(self, fetcher: PageFetcher, url: str) -> None:
        self._fetcher, self._reader = fetcher, fetcher.reader
        self._site, self._url = SiteSample(url), url
        self._lists = ListFinder(fetcher)
        self._unsearched: list[tuple[Response, Document]] = []  # pages that may have a pager
        self._began = time.monotonic()
        self._waiting: dict[UrlShape, list[str]] = {}
        self._tries: Counter[UrlShape] = Counter()
        self._headlines: list[str] = []  # the first links whose text is as long as a headline

    async def sample(self) -> SiteSample:
        """Return the sample. Raises Unusable or Unreadable if the first page fails."""
        site = self._site
        response = await self._fetch_start(self._url)
        if listing := self._reader.listing(response):
            await self._take_listing(listing, is_start=True)
            await self._visit_pages(MAX_PAGES)
            return site
        if await self._take_answer(response):
            await self._visit_pages(_PER_SHAPE)
            return site
        first = await self._take_start_page(response)
        if first and await self._take_book(first):
            return site
        if first and first.article and not site.lists and urljoin(self._url, "/") != self._url:
            first = await self._move_to_home_page() or first
        announced = feed_links(first.doc) if first else []
        for url in announced[:_MAX_LISTINGS]:
            await self._try_listing(url, is_start=True)
        await self._visit_pages(_FIRST_PAGES)
        await self._find_other_listings(response)
        await self._visit_pages(MAX_PAGES)
        await self._search_sections()
        if site.lists and len(site.articles) < _FIRST_PAGES:  # all its links may be in its lists
            await self._visit_pages(self._tries.total() + _PER_SHAPE)
        return site

    async def _search_sections(self) -> None:
        """Look for a script pager on each list page. If one has it, so may all of its shape."""
        shapes = set()
        while self._unsearched:
            response, doc = self._unsearched.pop(0)
            if await self._find_lists(response, doc, is_start=False):
                shapes.add(shape_of(doc.url))
        for url in [url for shape in shapes for url in self._waiting.get(shape, ())]:
            if url_key(url) in self._site.tried or self._lists.has_page(url):
                continue
            self._site.unread_sections += self._lists.is_spent
            if page := await self._lists.fetch_page(url):
                await self._find_lists(*page, is_start=False)

    async def _fetch_start(self, url: str) -> Response:
        self._site.tried.add(url_key(url))
        response = await self._fetch_page(self._fetcher.given(url))
        self._reader.scope.add_sites([site_of(response.url)])
        return response

    async def _fetch_page(self, request: Request) -> Response:
        request.meta[CALLS] = []
        return await self._fetcher.fetch(request)

    async def _take_answer(self, response: Response) -> bool:
        """Make a list of an address that answers with JSON, or with a piece of a page."""
        is_data = data_in(self._fetcher, response) is not None
        if not is_data and is_whole_page(text_of(response, self._reader.source)):
            return False
        shown: list[str] = []
        with suppress(Unusable, Unreadable):  # its links show what an item's address looks like
            home = self._fetcher.found(urljoin(response.url, "/"))
            if doc := is_data and self._reader.document(await self._fetcher.fetch(home)):
                shown = [link.url for link in self._reader.page_links(doc, anchors=False).values()]
        if await self._lists.try_call(call_of(self._url), response, shown, not is_data):
            self._site.start_url = None
            self._take_lists()
        elif is_data:
            raise Unusable(Problem(Outcome.FAILED, self._lists.problem))
        return bool(self._site.lists)

    async def _take_book(self, first: Sample) -> bool:
        """The address of a book, or of one of its chapters, gives a source of that book alone."""
        for url in links_to_book(first.doc)[:2] if is_chapter_page(first.doc) else ():
            if not self._site.books and self._is_on_site(url):
                await self._visit(url)
        if not (books := self._site.books) or not (book := books[0].book):
            return False
        self._site.start_url = self._url if books[0] is first else book.url
        for link in reading_order([book.blocks])[:_BOOK_CHAPTERS]:
            if self._is_on_site(link.url):
                await self._visit(link.url)
        return True

    async def _take_start_page(self, response: Response) -> Sample | None:
        """A page whose list is filled by a script may be empty, and is of use all the same."""
        try:
            first = self._take_page(response)
        except Unusable:
            if self._unsearched:
                await self._find_lists(*self._unsearched.pop(), is_start=True)
            if self._site.lists:
                return None
            raise
        if self._unsearched:
            await self._find_lists(*self._unsearched.pop(), is_start=True)
        return first

    async def _find_lists(self, response: Response, doc: Document, is_start: bool) -> bool:
        known = len(self._lists.found)
        if has_list := await self._lists.try_page(response, doc, with_links=is_start):
            is_head = self._lists.found[known:] and not self._lists.has_page(doc.url)
            # A start URL that reads as an article would be stored as one.
            if is_head and not is_start and not self._reader.read(doc).article:
                self._site.list_heads.append(doc.url)
            self._take_lists()
        elif has_script_button(doc):
            self._site.unread_pagers.append(doc.url)
        return has_list

    def _take_lists(self) -> None:
        self._site.lists = self._lists.found
        for each in self._site.lists:
            for url in each.links:
                self._add_link(url)

    async def _move_to_home_page(self) -> Sample | None:
        """An article's links go stale, so a source that started there would find nothing new."""
        home = urljoin(self._url, "/")
        with suppress(Unusable, Unreadable):
            if sample := await self._take_start_page(await self._fetch_start(home)):
                self._site.start_url = home
                return sample
        return None

    async def _find_other_listings(self, first: Response) -> None:
        for path in _USUAL_FEEDS:
            if not self._site.feeds:
                await self._try_listing(urljoin(first.url, path), is_start=True)
        sitemaps = self._fetcher.sitemaps(first)
        for url in sitemaps[:_MAX_LISTINGS] or [urljoin(first.url, _USUAL_SITEMAP)]:
            await self._try_listing(url, is_start=not sitemaps)

    async def _try_listing(self, url: str, is_start: bool) -> None:
        listing = await self._fetch_listing(url)
        # A start URL's entries are crawled on any site, so a feed with other sites' is not one.
        if listing and listing.entries:
            stays = all(self._is_on_site(entry.url) for entry in listing.entries)
            self._site.feeds.append(Feed(url, is_start and stays))
            await self._take_listing(listing, is_start=False)

    async def _fetch_listing(self, url: str) -> Listing | None:
        if self._is_out_of_time() or not self._reader.feed_links([url]):
            return None
        self._site.tried.add(url_key(url))
        request = self._fetcher.found(url)
        request.meta[FEED] = True
        try:
            return self._reader.listing(await self._fetcher.fetch(request))
        except (Unusable, Unreadable):
            return None

    async def _take_listing(self, listing: Listing, is_start: bool) -> None:
        entries = [entry for entry in listing.entries if not entry.is_sitemap]
        for index in [entry for entry in listing.entries if entry.is_sitemap][:_MAX_LISTINGS]:
            if inner := await self._fetch_listing(index.url):
                entries += [entry for entry in inner.entries if not entry.is_sitemap]
        for entry in entries[:: len(entries) // _MAX_ENTRIES + 1]:
            if self._reader.scope.id_of_link(entry.url, is_start) is not None:
                self._add_link(entry.url)

    async def _visit_pages(self, until: int) -> None:
        while self._tries.total() < until and not self._is_out_of_time():
            urls = list(filter(None, (self._next_url() for _ in range(_AT_ONCE))))
            if not urls:
                return
            await asyncio.gather(*map(self._visit, urls))

    def _next_url(self) -> str | None:
        tried, tries = self._site.tried, self._tries
        articles = self._site.articles
        # Articles may share their shape with other pages, or be reached through redirects.
        if len(articles) < _FIRST_PAGES <= tries.total():
            for url in self._headlines:
                if url_key(url) not in tried:
                    tried.add(url_key(url))
                    return url
        wanted = {shape_of(each.doc.url) for each in articles if len(articles) < _PER_SHAPE}
        while shapes := [s for s, urls in self._waiting.items() if urls and tries[s] < _PER_SHAPE]:
            # Common shapes go first, since articles outnumber every other kind of page.
            shape = min(shapes, key=lambda s: (s not in wanted, tries[s], -len(self._waiting[s])))
            url = self._waiting[shape].pop(
                -1 if tries[shape] % 2 else 0
            )  # new and old pages in turn
            if url_key(url) not in tried:
                tried.add(url_key(url))
                tries[shape] += 1
                return url
        return None

    async def _visit(self, url: str) -> None:
        try:
            self._take_page(await self._fetch_page(self._fetcher.found(url)))
        except (Unusable, Unreadable) as error:
            self._site.problems[message_of(error)] += 1

    def _take_page(self, response: Response) -> Sample | None:
        doc = self._reader.document(response)
        if doc is None or any(each.doc.url == doc.url for each in self._site.samples):
            return None
        reading = self._reader.read(doc)
        book = read_book_page(doc, self._reader.rules)
        book = book if book and book.details.author else None  # a manual has chapters too
        if not (reading.article or reading.is_barrier or book):
            self._unsearched.append((response, doc))
        self._site.barriers += reading.is_barrier
        if problem := problem_of_reading(reading):
            raise Unusable(problem)
        for link in self._reader.page_links(doc, anchors=True).values():
            is_new = url_key(link.url) not in self._site.links and len(self._headlines) < _PER_SHAPE
            if is_new and len(link.anchor.encode()) >= _HEADLINE_BYTES:
                self._headlines.append(link.url)
            self._add_link(link.url)
        is_later_page = bool((reading.article or is_chapter_page(doc)) and paging.first_page(doc))
        self._site.samples.append(Sample(response, doc, reading.article, is_later_page, book))
        return self._site.samples[-1]

    def _add_link(self, url: str) -> None:
        if (key := url_key(url)) not in self._site.links:
            self._site.links[key] = url
            self._waiting.setdefault(shape_of(url), []).append(url)

    def _is_on_site(self, url: str) -> bool:
        try:
            return self._reader.scope.is_on_site(url)
        except ValueError:
            return False

    def _is_out_of_time(self) -> bool:
        limit = _ENOUGH_SECONDS if self._site.articles else _MOST_SECONDS
        # The search for lists has a limit of its own.
        return time.monotonic() - self._began - self._lists.seconds > limit
