"""Reading a book's whole chapter list, or a whole chapter, from as many pages as they have."""

from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass, field, fields, replace
from typing import Any
from urllib.parse import urlencode

from scrapy import Request
from scrapy.http import Response

from freshcrawl.crawl.meta import INLINE, REFERRER, SOURCE
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Problem, problem_of_status
from freshcrawl.crawl.reading import SourceReader, problem_of_reading
from freshcrawl.extract import paging
from freshcrawl.extract.base import BookDetails, ChapterLink, Extracted, Unreadable
from freshcrawl.extract.books import BookPage, read_book_page
from freshcrawl.extract.chapter_lists import reading_order
from freshcrawl.extract.chapter_titles import ChapterTitle
from freshcrawl.extract.chapters import (
    ChapterPage,
    is_other_chapter,
    is_placeholder,
    join_pages,
    read_chapter_page,
    text_request,
)
from freshcrawl.extract.document import Document
from freshcrawl.frontier.page import Outcome
from freshcrawl.messages import message_of, problems, serials
from freshcrawl.urls import url_key

MAX_LIST_PAGES = 2_000
MAX_CHAPTERS = 50_000  # the longest web novels have about 15,000
NO_TEXT_YET = Problem(Outcome.FAILED, serials.NO_TEXT_YET())
_EMPTY = Problem(Outcome.FAILED, problems.EMPTY_PAGE())


class NotRead(Exception):
    """A page of a list or of a chapter could not be fetched or read."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


@dataclass(frozen=True, slots=True)
class ListedBook:
    details: BookDetails
    links: list[ChapterLink]
    responses: list[Response] = field(default_factory=list)
    """The list's first page and its last ones, without the page that was given."""


class BookReader:
    """Reads one source's books. `fetch` raises NotRead if it gets no response."""

    def __init__(
        self,
        reader: SourceReader,
        fetch: Callable[[Request], Awaitable[Response]],
        why_skipped: Callable[[Document], Problem | None] = lambda doc: None,
    ) -> None:
        self._reader, self._fetch, self._why_skipped = reader, fetch, why_skipped
        self._text_selector = ""  # where the source's long pages had their text

    def book_page(self, doc: Document, expect_list: bool = False) -> BookPage | None:
        serial = self._reader.source.serial
        selector = serial.chapters if serial else None
        return read_book_page(doc, self._reader.rules, selector, expect_list=expect_list)

    async def own_page(self, page: BookPage) -> BookPage | None:
        """Return the book's own page, if `page` is only its list and links to that."""
        if page.list_url or not page.info_url:
            return None
        found = await self._list_page(page.info_url, page.url, expect_list=False)
        return found[0] if found and found[0].details.title == page.details.title else None

    async def whole_list(self, page: BookPage, own: BookPage | None = None) -> ListedBook:
        """Follow a book's page to all its chapters. `own` is the result of `own_page`."""
        found = await self._list_page(page.list_url, page.url) if page.list_url else None
        first, responses = (found[0], [found[1]]) if found and found[0].blocks else (page, [])
        pages, seen = [first.blocks], first.chapter_urls
        waiting, asked = list(first.pager.later), {url_key(first.url)}
        while waiting:
            if (key := url_key(url := waiting.pop(0))) in asked:
                continue
            if len(asked) >= MAX_LIST_PAGES or len(seen) > MAX_CHAPTERS:
                raise NotRead(_too_long())
            asked.add(key)
            found = await self._list_page(url, first.url)
            if found and not found[0].chapter_urls <= seen:  # else it repeats its last page
                pages.append(found[0].blocks)
                seen |= found[0].chapter_urls
                waiting += found[0].pager.later
                responses = [*responses[:1], *responses[1:][-2:], found[1]]
        if len(seen) > MAX_CHAPTERS:
            raise NotRead(_too_long())
        links = reading_order(pages)
        if first is not page:  # a site may cache its list for longer than the book's page
            titles = {link.title for link in links}
            ahead = (
                link
                for link in reading_order([page.blocks])
                if link.title not in titles and link.url not in seen
            )
            latest = {link for block in page.blocks if block.is_latest for link in block.links}
            links += filter(latest.__contains__, ahead)
        details = _completed((own or page).details, first.details)
        wanted = [link for link in links if not self._reader.scope.is_denied(link.url)]
        return ListedBook(details, wanted, responses)

    async def chapter(
        self,
        link: ChapterLink,
        referrer: str,
        first: Document | None = None,
        titles: Container[ChapterTitle] = (),
    ) -> Extracted:
        """Return a chapter with its pages joined. `first` is its first page, if that is at hand.

        `titles` are those of the list that was just read. Where URLs count positions, a list that
        is wrong or cached leads to another of them.
        """
        try:
            doc = first or (await self._document(self._request(link.url, referrer)))[0]
            if is_other_chapter(doc, link.title, None if first else titles):
                raise NotRead(Problem(Outcome.FAILED, serials.OTHER_CHAPTER(title=link.title)))
            if problem := self._why_skipped(doc):
                raise NotRead(problem)
            return self._cleaned(await self._pages(doc, link.title))
        except Unreadable as error:
            raise NotRead(Problem(Outcome.FAILED, message_of(error))) from None

    async def _pages(self, doc: Document, title: str) -> list[ChapterPage]:
        pages: list[ChapterPage] = []
        first_url = doc.url
        while True:
            following = paging.page_of_chapter(doc, first_url, len(pages) + 2)
            page = await self._page(doc, title)
            if pages and page.reading.article == pages[-1].reading.article:
                return pages
            pages.append(page)
            if not following or len(pages) >= paging.MAX_PAGES:
                return pages
            try:
                doc, _ = await self._document(self._request(following, doc.url))
            except NotRead as error:
                if error.problem.outcome is not Outcome.GONE:  # half a chapter is not published
                    raise
                return pages  # the pager links to a page that does not exist

    async def _page(self, doc: Document, title: str) -> ChapterPage:
        rules = self._reader.rules
        if call := text_request(doc):
            request = self._request(call.url, doc.url)
            request.headers[b"X-Requested-With"] = b"XMLHttpRequest"
            if call.method == "POST":
                request.headers[b"Content-Type"] = b"application/x-www-form-urlencoded"
                request = request.replace(method="POST", body=urlencode(call.fields))
            else:
                mark = "&" if "?" in call.url else "?"
                request = request.replace(url=f"{call.url}{mark}{urlencode(call.fields)}")
            response = await self._answer(request)
            doc = call.filled(doc, response.body, self._reader.source.encoding)
        page = read_chapter_page(doc, rules, title, self._text_selector)
        if page.reading.article is None:
            raise NotRead(problem_of_reading(page.reading) or _EMPTY)
        self._text_selector = page.selector
        return page

    def _cleaned(self, pages: list[ChapterPage]) -> Extracted:
        parts = [page.reading.article for page in pages if page.reading.article]
        whole = join_pages(pages, parts)
        if is_placeholder(whole.text) or not (whole.text or "<img" in whole.content):
            raise NotRead(NO_TEXT_YET)
        if not self._reader.rules.cleans:
            return whole
        from freshcrawl.extract.cleaning import Cleaner

        return Cleaner(self._reader.rules).clean([whole], lambda cleaned: cleaned[0])

    async def _list_page(
        self, url: str, referrer: str, expect_list: bool = True
    ) -> tuple[BookPage, Response] | None:
        """Return None for a page that lists nothing, or that can never be fetched."""
        try:
            doc, response = await self._document(self._request(url, referrer))
        except NotRead as error:
            if error.problem.outcome in FINAL_OUTCOMES:
                return None
            message = serials.LIST_PAGE_FAILED(url=url, cause=error.problem.message)
            raise NotRead(error.problem._replace(message=message)) from None
        page = self.book_page(doc, expect_list)
        return (page, response) if page else None

    def _request(self, url: str, referrer: str) -> Request:
        if not self._reader.scope.is_on_site(url):
            raise NotRead(Problem(Outcome.EXCLUDED, problems.EXCLUDED_BY_PATTERNS()))
        meta = {INLINE: True, SOURCE: self._reader.source.name, REFERRER: referrer}
        return Request(url, meta=meta)

    async def _answer(self, request: Request) -> Response:
        response = await self._fetch(request)
        if response.status >= 300:
            raise NotRead(problem_of_status(response.status))
        return response

    async def _document(self, request: Request) -> tuple[Document, Response]:
        response = await self._answer(request)
        try:
            doc = self._reader.document(response)
        except Unreadable as error:
            raise NotRead(Problem(Outcome.FAILED, message_of(error))) from None
        if doc is None:
            raise NotRead(_EMPTY)
        return doc, response


def _too_long() -> Problem:
    message = serials.LIST_TOO_LONG(pages=MAX_LIST_PAGES, chapters=MAX_CHAPTERS)
    return Problem(Outcome.FAILED, message)


def _completed(details: BookDetails, more: BookDetails) -> BookDetails:
    names = [each.name for each in fields(details) if not getattr(details, each.name)]
    lacking: dict[str, Any] = {name: getattr(more, name) for name in names}
    return replace(details, **lacking)
