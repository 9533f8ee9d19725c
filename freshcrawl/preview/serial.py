"""Reads a book's page or a chapter for `preview` and `add`, as the crawl of a `[serial]` does."""

from html import escape

from scrapy import Request
from scrapy.http import Response

from freshcrawl.crawl.books import BookReader, NotRead
from freshcrawl.crawl.problems import Problem
from freshcrawl.dedup.article import Article
from freshcrawl.extract.base import ChapterLink
from freshcrawl.extract.books import BookPage, is_chapter_page, read_book_page
from freshcrawl.extract.chapter_titles import split_title, without_page_mark
from freshcrawl.extract.document import Document
from freshcrawl.extract.titles import text_of, title_parts
from freshcrawl.frontier.page import Outcome
from freshcrawl.messages import Template, message_of, serials
from freshcrawl.preview.fetcher import PageFetcher, Unusable

_IS_BOOK = Template(
    "preview.is_book",
    'it is a book of {n:,} chapter, "{first}"',
    'it is a book of {n:,} chapters, from "{first}" to "{last}"',
)
_IS_NEITHER = Template(
    "preview.is_no_book",
    "it reads as neither a book nor a chapter, so a crawl only follows its links, unless a "
    "book's list names it",
)


class SerialPreview:
    """Reads one page, and fetches those that belong to it, up to `max_pages` in all."""

    def __init__(self, fetcher: PageFetcher, doc: Document, max_pages: int) -> None:
        self._fetcher, self._doc, self._max_pages = fetcher, doc, max_pages
        self._books = BookReader(fetcher.reader, self._fetch)
        self.pages, self.notes = [doc.url], list[str]()
        self.is_cut = self.is_book = False

    async def read(self) -> Article:
        """Return the chapter, or the book with its introduction as the content. Raises Unusable."""
        try:
            page = self._books.book_page(self._doc)
            return await (self._book(page) if page else self._chapter())
        except NotRead as error:
            raise Unusable(error.problem) from None

    async def _book(self, page: BookPage) -> Article:
        listed = await self._books.whole_list(page, await self._books.own_page(page))
        book, links = listed.details, listed.links
        if not links:
            raise self._no_book()
        self.is_book = True
        self.notes.append(_IS_BOOK(n=len(links), first=links[0].title, last=links[-1].title))
        self.notes += [serials.FINISHED_BOOK()] * book.is_finished
        return Article(
            book.title,
            "".join(f"<p>{escape(line)}</p>" for line in book.intro.splitlines()),
            page.url,
            author=book.author or None,
            source_category=book.category or None,
            cover=book.cover or None,
        )

    async def _chapter(self) -> Article:
        """A crawl takes the title from the book's list, which is not at hand."""
        doc = self._doc
        names = [*map(text_of, doc.tree.css("h1")), *title_parts(doc.title), doc.url]
        numbered = [name for name in names if split_title(name).says_chapter]
        if not (numbered or is_chapter_page(doc)):
            raise self._no_book()
        title = doc.meta.get("og:novel:chapter_name") or (numbered or names)[0]
        link = ChapterLink(doc.url, without_page_mark(title))
        chapter = await self._books.chapter(link, doc.url, doc)
        return Article(chapter.title, chapter.content, doc.url)

    def _no_book(self) -> NotRead:
        reader = self._fetcher.reader
        has_selector = reader.source.serial and reader.source.serial.chapters
        guessed = has_selector and read_book_page(self._doc, reader.rules)
        why = serials.CHAPTERS_MISSED if guessed else _IS_NEITHER
        return NotRead(Problem(Outcome.FAILED, why()))

    async def _fetch(self, request: Request) -> Response:
        if b"X-Requested-With" not in request.headers:  # a script's call is a part of its page
            if len(self.pages) >= self._max_pages:
                self.is_cut = True
                raise NotRead(Problem(Outcome.GONE, ""))  # which ends a list or a chapter
            self.pages.append(request.url)
        try:
            return await self._fetcher.fetch(request)
        except Unusable as error:
            raise NotRead(Problem(error.outcome, message_of(error))) from None
