"""The spider behind `site`, `sources`, every source file, and a user's own `ArticleSpider`."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from freshcrawl.config.seeds import check_source
from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import SITEMAPS, SOURCE
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Problem, problem_of_error
from freshcrawl.crawl.reading import (
    PagedArticle,
    SourceReader,
    SourceReaders,
    problem_of_reading,
    with_teasers,
)
from freshcrawl.crawl.run import Run, find_run
from freshcrawl.crawl.tracker import request_being_scraped
from freshcrawl.crawl.visit import ParseResult
from freshcrawl.extract import paging
from freshcrawl.extract.barriers import is_sign_in_address, visible_text
from freshcrawl.extract.base import Doubt, Reading, ReadingKind, Unreadable
from freshcrawl.extract.directives import reservation
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import feed_links
from freshcrawl.extract.site import PageFacts
from freshcrawl.frontier.page import Outcome, PageKind
from freshcrawl.items import ArticleItem
from freshcrawl.messages import fetching, message_of
from freshcrawl.urls import site_of, without_credentials

if TYPE_CHECKING:
    from freshcrawl.crawl.lists import SourceLists
    from freshcrawl.spiders.serial import SerialCrawl


class ArticleSpider(Spider):
    """A site in a few lines: set `name`, `start_urls` and any other key of a source file."""

    mode = "due"
    _source_keys: ClassVar = tuple(key for key in Source.model_fields if key != "name")

    def refine(self, article: ArticleItem, response: Response) -> ArticleItem | None:
        """Override this to change an article, or return None to leave it out."""
        return article

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        # ForwardingMiddleware does this job, and does not decode every page a second time.
        settings.set("METAREFRESH_ENABLED", False, priority="project")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider._save_learned, signals.spider_closed)
        return spider

    @cached_property
    def freshcrawl_sources(self) -> list[Source]:
        keys = {key: getattr(self, key) for key in self._source_keys if hasattr(self, key)}
        return [check_source(self.name, keys, f"{type(self).__module__}.{type(self).__name__}")]

    @cached_property
    def _run(self) -> Run | None:
        return find_run(self.crawler)

    @cached_property
    def freshcrawl_readers(self) -> SourceReaders:
        if self._run is None:
            return SourceReaders(self.freshcrawl_sources, None)
        tokens = {name: each.tokens for name, each in self._run.families.items()}
        return SourceReaders(self._run.job.sources.values(), self._run.frontier, tokens)

    @cached_property
    def _lists(self) -> "dict[str, SourceLists]":
        from freshcrawl.crawl.lists import SourceLists

        return {each.name: SourceLists(each) for each in self.freshcrawl_sources if each.lists}

    @cached_property
    def _serials(self) -> "dict[str, SerialCrawl]":
        readers = [reader for reader in self.freshcrawl_readers if reader.source.serial]
        if not (readers and (run := self._run)):
            return {}
        from freshcrawl.spiders.serial import SerialCrawl

        return {
            r.source.name: SerialCrawl(
                self.crawler, run, r, self.refine, partial(self._reserved, r)
            )
            for r in readers
        }

    async def start(self) -> AsyncIterator[Any]:
        for reader in self.freshcrawl_readers:
            source = reader.source
            firsts = self._lists[source.name].start_requests() if source.lists else []
            for request in firsts:
                yield request
            listed = {request.url for request in firsts if request.method == "GET"}
            for url in map(without_credentials, source.start_urls):
                if url not in listed:
                    yield Request(url, dont_filter=True, meta={SOURCE: source.name})

    def parse(self, response: Response, **kwargs: Any) -> Any:
        reader = self.freshcrawl_readers.of(response)
        if (serial := self._serials.get(reader.source.name)) and (
            tracked := request_being_scraped()
        ):
            return serial.parse(self._outputs(reader, response, True), response, tracked.visit)
        return self._outputs(reader, response, False)

    def _outputs(self, reader: SourceReader, response: Response, is_serial: bool) -> Iterator[Any]:
        """For a serial, a web page is yielded as its Document, which SerialCrawl then reads."""
        is_start = bool(response.meta.get("is_start_request"))
        if not reader.scope.is_on_site(response.url):
            if is_start:
                self.freshcrawl_readers.add_site(reader, response.url, _asked_url(response))
            else:
                self.freshcrawl_readers.load_site(reader, site_of(response.url))
        try:
            lists = self._lists[reader.source.name] if reader.source.lists else None
            if lists and (found := lists.find(_asked_url(response), response.meta)):
                parsed, is_page = found[0].read(reader, response, found[1].page)
                yield parsed
                if not is_page:
                    return
                is_start = is_start and _asked_url(response) in reader.source.start_urls
            if listing := reader.listing(response):
                facts = PageFacts.of_listing(response.url, listing.is_feed)
                links = reader.listed_links(listing, is_start)
                yield ParseResult(PageKind.LIST, links, facts=facts)
            elif doc := reader.document(response):
                yield from [doc] if is_serial else self._parse_page(reader, doc, response, is_start)
            else:
                yield ParseResult(PageKind.OTHER)
        except Unreadable as error:
            yield ParseResult(PageKind.OTHER, problem=Problem(Outcome.FAILED, message_of(error)))

    def _parse_page(
        self, reader: SourceReader, doc: Document, response: Response, is_start: bool
    ) -> Iterator[Any]:
        reading = _as_asked(reader.read(doc), response)
        missed = reading.missed if reading.article or reading.missed else None
        problem = problem_of_reading(reading)
        # A home page that scripts build may still announce a feed, and robots.txt a sitemap.
        may_have_links = reading.is_barrier or (is_start and reading.kind is ReadingKind.EMPTY)
        if problem and not reading.missed and not may_have_links:
            yield ParseResult(PageKind.OTHER, problem=problem)
            return
        parsed = self._parse_links(reader, doc, response, is_start)
        parsed = replace(parsed, problem=problem, missed=missed)
        if reading.article is None:
            parsed = replace(parsed, links=with_teasers(parsed.links, doc))
        article = reading.article or reading.candidate
        if reading.is_barrier:
            yield replace(parsed, other_text=visible_text(doc))
        elif article is None:
            is_list = reader.scope.is_article(doc.url) is None
            is_left_out = not (is_list or is_start) and self._is_left_out(reader, doc)
            yield replace(parsed, is_list=is_list, is_left_out=is_left_out)
        elif skipped := self._reserved(reader, doc):
            yield replace(parsed, kind=PageKind.OTHER, problem=skipped)
        elif first := paging.first_page(doc):
            yield replace(parsed, kind=PageKind.OTHER, links=parsed.links | reader.link(first))
        else:
            facts = self._judged(reading, response, is_start)
            parsed = replace(parsed, facts=facts)
            if not facts.doubt or facts.is_kept:
                _note_page_text(doc)
                yield from self._next_page_or_article(
                    PagedArticle(reader, response, article), parsed
                )
            elif parsed.waits or reading.article is None:
                yield replace(parsed, is_list=True)
            else:
                yield replace(parsed, other_text=visible_text(doc))

    def _is_left_out(self, reader: SourceReader, doc: Document) -> bool:
        """Look for articles that links.articles misses, as after the site has moved them."""
        if self._run is None:
            return False
        recent = self._run.stats.health(reader.source.name).recent
        return not recent.is_left_out_on_purpose(doc.url) and reader.is_left_out(doc)

    def _reserved(self, reader: SourceReader, doc: Document) -> Problem | None:
        """Return why an article that reserves its text is skipped, or else warn of it."""
        word, source = reservation(doc), reader.source
        if word and source.skip_reserved:
            return Problem(Outcome.EXCLUDED, fetching.RESERVED(word=word))
        if word and self._run:
            warning = fetching.SITE_RESERVES(url=doc.url, word=word)
            self._run.warnings.add(source.name, "reserved", warning)
        return None

    def _judged(self, reading: Reading, response: Response, is_start: bool) -> PageFacts:
        """Return a page's facts, with the verdict if it is doubtful and has one yet."""
        facts, tracked = PageFacts.of(reading), request_being_scraped()
        if not facts.doubt:
            return facts
        lease = tracked.visit.lease if tracked and tracked.is_main else None
        is_wanted = is_start and reading.article and reading.doubt is not Doubt.HOME
        if self._run is None or lease is None or is_wanted:
            # Nothing is known of the site, or the user has asked for this very page.
            return facts._replace(doubt=None) if reading.article else facts._replace(is_kept=False)
        is_kept = self._run.judge.verdict(lease.page, facts)
        if is_kept is None:
            self._run.judge.hold(lease.page, response)
        return facts._replace(is_kept=is_kept)

    def _parse_links(
        self, reader: SourceReader, doc: Document, response: Response, is_start: bool
    ) -> ParseResult:
        """Return a page's links, and its prominent text if there are hot words."""
        has_hot_words = self._run is not None and self._run.config.hot_words is not None
        links = reader.page_links(doc, anchors=has_hot_words)
        if is_start and reader.source.links.feeds:
            sitemaps = response.meta.get(SITEMAPS, ())
            links |= reader.feed_links([*feed_links(doc), *sitemaps])
        if not has_hot_words:
            return ParseResult(PageKind.LIST, links)
        from freshcrawl.extract.document import prominent_text

        return ParseResult(PageKind.LIST, links, prominent=prominent_text(doc))

    def _next_page_or_article(self, paged: PagedArticle, parsed: ParseResult) -> Iterator[Any]:
        request = paged.next_request()
        if request is None:
            yield replace(parsed, lacking=paged.lacking())
            yield from self._article(paged)
            return
        for id in self.freshcrawl_readers.of(request).link(request.url):
            parsed.links.pop(id, None)  # it is fetched with its article, and not by itself
        state = {"paged": paged, "parsed": parsed}
        yield request.replace(callback=self._parse_part, errback=self._part_failed, cb_kwargs=state)

    def _parse_part(
        self, response: Response, paged: PagedArticle, parsed: ParseResult
    ) -> Iterator[Any]:
        if problem := paged.add(response):
            yield replace(parsed, problem=problem)
        else:
            yield from self._next_page_or_article(paged, parsed)

    def _part_failed(self, failure: Failure) -> Iterator[Any]:
        """Publish the pages that were read, if the next one will always fail."""
        request: Request = failure.request  # type: ignore[attr-defined]
        if failure.value and problem_of_error(failure.value).outcome in FINAL_OUTCOMES:
            # An errback's output does not pass CollectorMiddleware.
            if tracked := request_being_scraped():
                tracked.visit.add_parse_result(request.cb_kwargs["parsed"])
            yield from self._article(request.cb_kwargs["paged"])

    def _article(self, paged: PagedArticle) -> Iterator[ArticleItem]:
        try:
            item = paged.item()
        except Unreadable as error:
            if tracked := request_being_scraped():
                tracked.visit.fail(Problem(Outcome.FAILED, message_of(error)))
            return
        if refined := self.refine(item, paged.first):
            yield refined

    def _save_learned(self) -> None:
        if self._run and not self._run.status.failure:
            self.freshcrawl_readers.save()


def _note_page_text(doc: Document) -> None:
    """Let the gate tell a text that new rules leave out from one that the page has lost."""
    visit = tracked.visit if (tracked := request_being_scraped()) else None
    if visit and visit.lease and visit.lease.page.has_items and not visit.expected:
        visit.page_text = visible_text(doc)


def _as_asked(reading: Reading, response: Response) -> Reading:
    """A login page is a barrier only to a request for another page."""
    if is_sign_in_address(_asked_url(response)):
        return replace(reading, is_barrier=False)
    if is_sign_in_address(response.url) and not (reading.article and reading.article.published_at):
        return Reading(ReadingKind.LIST, is_barrier=True)
    return reading


def _asked_url(response: Response) -> str:
    return str(response.meta.get("redirect_urls", [response.url])[0])
