"""The crawl of a source with `[serial]`.

A book's page is the frontier's page for the whole book. Its visit reads the chapter list, asks the
catalog which chapters are wanted, and fetches those one after another, so they reach the gate in
order. Only a chapter that fails becomes a page of its own, which is tried again like any other.
"""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.compat import is_closing
from freshcrawl.crawl.books import BookReader, ListedBook, NotRead
from freshcrawl.crawl.job import Mode
from freshcrawl.crawl.meta import REFERRER, SOURCE
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Postponed, Problem, problem_of_error
from freshcrawl.crawl.reading import SourceReader, problem_of_reading
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.visit import FoundLink, ParseResult, SerialResult, SerialRole, Visit
from freshcrawl.errors import FreshcrawlError
from freshcrawl.extract.base import ChapterLink, Extracted, Unreadable
from freshcrawl.extract.books import (
    BookPage,
    is_chapter_page,
    latest_chapters,
    links_to_book,
    read_book_page,
)
from freshcrawl.extract.chapter_titles import split_title
from freshcrawl.extract.document import Document
from freshcrawl.frontier.page import NEVER, Outcome, PageKind, PageRecord, Validators, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.gate.books import Book, BookCatalog, BookPlan, ChapterList, WantedChapter
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.images import extension_of
from freshcrawl.items import ArticleItem, ChapterItem, SanitizedHtml
from freshcrawl.messages import message_of, problems, serials
from freshcrawl.urls import url_key

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_MAX_REFUSALS = 5  # of chapters in a row, after which the host is left alone
_MAX_COVER_BYTES = 5_000_000
_PART = ParseResult(PageKind.OTHER, serial=SerialResult(SerialRole.PART))


class SerialCrawl:
    """Parses the web pages of one source. `refine` and `reserved` are the spider's."""

    def __init__(
        self,
        crawler: Crawler,
        run: Run,
        reader: SourceReader,
        refine: Callable[[ArticleItem, Response], ArticleItem | None],
        reserved: Callable[[Document], Problem | None],
    ) -> None:
        self._crawler, self._run, self._reader, self._refine = crawler, run, reader, refine
        self._source = reader.source
        self._books = BookReader(reader, self._fetch, reserved)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def parse(
        self, parsed: Iterable[Document | ParseResult], response: Response, visit: Visit
    ) -> AsyncIterator[ArticleItem | ParseResult]:
        """Pass on what the spider has made of a response, and read the web page if it is one."""
        try:
            for each in parsed:
                if isinstance(each, Document):
                    async for output in self._outputs(each, response, visit):
                        yield output
                else:
                    yield each
        except Unreadable as error:
            yield ParseResult(PageKind.OTHER, problem=Problem(Outcome.FAILED, message_of(error)))
        except NotRead as error:
            yield ParseResult(PageKind.OTHER, problem=error.problem)
        except Postponed:
            visit.postponed = True
        except FreshcrawlError as error:
            self._run.status.fail(error)
            visit.fail(Problem(Outcome.UNSTORED, message_of(error)))

    async def _outputs(
        self, doc: Document, response: Response, visit: Visit
    ) -> AsyncIterator[ArticleItem | ParseResult]:
        is_start = bool(response.meta.get("is_start_request"))
        if page := self._books.book_page(doc):
            own = None if page.pager.previous else await self._books.own_page(page)
            # One page stands for the book, so that its list is watched only once.
            other = page.pager.previous or (own.url if own and own.list_url else None)
            if other and (not is_start or page.pager.previous) and self._reader.link(other):
                yield replace(_PART, links=self._reader.link(other))
                return
            listed = await self._books.whole_list(page, own)
            if listed.links:
                async for output in self._book(page, listed, response, visit):
                    yield output
                return
        url = visit.request.url
        if found := await self._catalog(lambda books: books.chapter_at(self._source.name, url)):
            if item := await self._chapter_alone(*found, doc, response):
                yield item
            yield _PART
        elif is_chapter_page(doc):
            yield await self._unlisted_chapter(doc, visit)
        else:
            yield await self._other_page(doc, visit)

    async def _other_page(self, doc: Document, visit: Visit) -> ParseResult:
        """Return the links of a page such as the home page, less those to chapters."""
        serial = self._source.serial
        guessed = read_book_page(doc, self._reader.rules) if serial and serial.chapters else None
        if guessed and guessed.blocks:
            raise NotRead(Problem(Outcome.FAILED, serials.CHAPTERS_MISSED()))
        links = self._reader.page_links(doc, anchors=False)
        if not links and (problem := problem_of_reading(self._reader.read(doc))):
            raise NotRead(problem)
        latest = latest_chapters(doc)
        await self._queue_grown(latest.items(), visit)
        chapters = {link.url for link in latest.values()}
        kept = {id: link for id, link in links.items() if link.url not in chapters}
        return ParseResult(PageKind.LIST, kept)

    async def _unlisted_chapter(self, doc: Document, visit: Visit) -> ParseResult:
        """A chapter that no list has named leads to its book, which has probably grown."""
        urls = links_to_book(doc)
        await self._queue_grown([(url, ChapterLink(doc.url, "")) for url in urls], visit)
        links = {id: link for url in urls for id, link in self._reader.link(url).items()}
        return replace(_PART, links=links)

    async def _queue_grown(self, latest: Iterable[tuple[str, ChapterLink]], visit: Visit) -> None:
        """Queue each book beside which a page shows a chapter that its list did not have."""
        name, pairs = self._source.name, list(latest)
        urls = await self._catalog(lambda books: books.grown(name, pairs)) if pairs else []
        entries = [QueueEntry(page_id(name, url_key(url)), Lane.FREE, 1.0) for url in urls]
        since = min(visit.began_at, self._run.status.fetch_once_since)
        self._run.frontier.enqueue(entries, tried_before=since)

    async def _book(
        self, page: BookPage, listed: ListedBook, response: Response, visit: Visit
    ) -> AsyncIterator[ArticleItem | ParseResult]:
        source, details = self._source, listed.details
        mapped = (source.cms.categories or {}).get(details.category)
        chapter_list = ChapterList(
            source.name,
            visit.request.url,
            details,
            listed.links,
            self._run.job.rules_key(source),
            tuple(filter(None, (mapped, details.category, source.cms.category))),
            reads_again=self._run.job.mode is Mode.ALL,
        )
        plan = await self._catalog(lambda books: books.plan(chapter_list), writes=True)
        new_entries, read = plan.new_entries, []
        if plan.needs_cover and details.cover:
            await self._copy_cover(plan.book, details.cover, page.url)
        lock = self._locks.setdefault(plan.book.id, asyncio.Lock())
        has_waited = lock.locked()
        async with lock:
            if has_waited:  # another page of this source was reading the same book
                again = replace(chapter_list, reads_again=False)
                plan = await self._catalog(lambda books: books.plan(again), writes=True)
            async for wanted, chapter in self._chapters(plan, listed, page.url, visit):
                read.append(wanted.entry_id)
                if item := self._item(plan.book, wanted, chapter, response):
                    yield item
        self._add_validators(listed.responses, visit)
        visit.digest.add({"chapters": [link.title for link in listed.links]})
        role = SerialRole.FINISHED_BOOK if details.is_finished else SerialRole.BOOK
        note = partial(_note_read, read, chapter_list.rules) if read else None
        yield ParseResult(PageKind.LIST, serial=SerialResult(role, new_entries, note))

    async def _chapters(
        self, plan: BookPlan, listed: ListedBook, book_url: str, visit: Visit
    ) -> AsyncIterator[tuple[WantedChapter, Extracted]]:
        """Yield the wanted chapters that can be read, and give each of the others a page."""
        refusals, titles = 0, {split_title(link.title) for link in listed.links}
        for wanted in plan.wanted:
            if self._run.status.is_stopping or is_closing(self._crawler) or visit.postponed:
                raise Postponed(problems.CRAWL_IS_STOPPING())
            id = page_id(self._source.name, url_key(wanted.link.url))
            own = next(iter(self._run.frontier.pages([id])), None)
            is_refused = own and own.outcome in (Outcome.BLOCKED, *FINAL_OUTCOMES)
            if is_refused and self._run.job.mode is not Mode.ALL:
                continue  # it has its own times for trying again
            try:
                whole = await self._books.chapter(wanted.link, book_url, titles=titles)
                chapter = _fit_for(plan.book, whole)
            except NotRead as error:
                problem = error.problem
                self._try_later(id, wanted.link.url, own, visit)
                is_refusal = problem.is_host_failure or problem.outcome is Outcome.BLOCKED
                if (refusals := refusals + 1 if is_refusal else 0) >= _MAX_REFUSALS:
                    message = serials.CHAPTERS_FAIL(count=refusals, cause=problem.message)
                    raise NotRead(problem._replace(message=message)) from None
            else:
                refusals = 0
                yield wanted, chapter

    def _try_later(self, id: int, url: str, own: PageRecord | None, visit: Visit) -> None:
        """Make a page of a chapter that has failed, or take a retired one up again."""
        if own is None:
            visit.links[id] = FoundLink(url)
        elif own.due == NEVER:
            entry = QueueEntry(id, Lane.FREE, own.weight)
            self._run.frontier.enqueue([entry], tried_before=self._run.frontier.now())

    async def _chapter_alone(
        self, book: Book, wanted: WantedChapter | None, doc: Document, response: Response
    ) -> ArticleItem | None:
        if wanted is None or book.id in self._locks:  # its book's visit will come to it
            return None
        chapter = _fit_for(book, await self._books.chapter(wanted.link, doc.url, doc))
        return self._item(book, wanted, chapter, response)

    def _item(
        self, book: Book, wanted: WantedChapter, chapter: Extracted, response: Response
    ) -> ArticleItem | None:
        item = ChapterItem(
            title=chapter.title,
            content=SanitizedHtml(chapter.content),
            url=wanted.link.url,
            published_at=datetime.fromtimestamp(int(wanted.place), UTC),
            author=book.author or None,
            source=self._source.name,
            source_category=book.category or None,
            book=book.name,
            chapter_key=wanted.key,
        )
        self._run.stats.health(self._source.name).add_chapter(self._run.frontier.now())
        return self._refine(item, response)

    def _add_validators(self, responses: Sequence[Response], visit: Visit) -> None:
        """A new chapter changes the list's first page or its last, so a revisit checks those."""
        for response in responses:
            etag = (response.headers.get(b"ETag") or b"").decode("latin-1") or None
            body_hash = hashlib.sha256(response.body).hexdigest()[:24]
            visit.validators.append(
                Validators(response.url, etag, None, body_hash, len(response.body))
            )
            visit.validators_complete &= self._reader.scope.admits(response.url)

    async def _copy_cover(self, book: Book, url: str, book_url: str) -> None:
        meta = {SOURCE: self._source.name, REFERRER: book_url, "max_retry_times": 1}
        try:
            request = Request(url, NO_CALLBACK, meta=meta | {"download_maxsize": _MAX_COVER_BYTES})
            response = await self._fetch(request)
        except (NotRead, ValueError) as error:
            logger.warning("%s", serials.NO_COVER(url=url, cause=message_of(error)))
            return
        if response.status == 200 and extension_of(response.body):
            await self._catalog(lambda books: books.set_cover(book, response.body), writes=True)
        else:
            logger.warning("%s", serials.NO_COVER(url=url, cause=serials.NOT_AN_IMAGE()))

    async def _fetch(self, request: Request) -> Response:
        try:
            response = await self._crawler.engine.download_async(request)
        except Postponed:
            raise
        except Exception as error:
            raise NotRead(problem_of_error(error)) from None
        if response.status == 200:
            self._run.stats.count_fetch(self._source.name, len(response.body))
        return response

    async def _catalog(self, work: Callable[[BookCatalog], _T], writes: bool = False) -> _T:
        def call(gate: ArticleGate) -> _T:
            books = BookCatalog(gate.catalog)
            return gate.run_locked(partial(work, books)) if writes else work(books)

        return await self._run.gate.call(call)


def _fit_for(book: Book, chapter: Extracted) -> Extracted:
    if book.row_id and not chapter.text:
        raise NotRead(Problem(Outcome.FAILED, serials.ONLY_IMAGES()))
    return chapter


def _note_read(entry_ids: Sequence[int], rules: int, gate: ArticleGate) -> None:
    gate.run_locked(lambda: BookCatalog(gate.catalog).note_read(entry_ids, rules))
