"""The spider behind `site`, `sources`, every source file, and a user's own `ArticleSpider`."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from freshcrawl.config.seeds import check_source
from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Problem, problem_of_error
from freshcrawl.crawl.reading import PagedArticle, SourceReader, problem_of_reading
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.start_urls import SITE_NOTE
from freshcrawl.crawl.visit import ParseResult
from freshcrawl.extract import paging
from freshcrawl.extract.base import ReadingKind, Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import feed_links
from freshcrawl.frontier.page import Outcome, PageKind
from freshcrawl.items import ArticleItem
from freshcrawl.middlewares.robots import RobotsMiddleware
from freshcrawl.urls import site_of, without_credentials

_LEARNED_NOTE = "learned"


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
        return self.crawler.get_extension(Run)

    @cached_property
    def _readers(self) -> dict[str, SourceReader]:
        if self._run is None:
            return {source.name: SourceReader(source) for source in self.freshcrawl_sources}
        frontier, readers = self._run.frontier, {}
        for name, source in self._run.job.sources.items():
            readers[name] = SourceReader(source, frontier.get_state(name, _LEARNED_NOTE))
        for name, note, _ in frontier.all_state():
            if name in readers and note.startswith(SITE_NOTE):
                readers[name].scope.add_sites([note.removeprefix(SITE_NOTE)])
        return readers

    def _reader_of(self, carrier: Request | Response) -> SourceReader:
        return self._readers.get(carrier.meta.get(SOURCE, "")) or next(iter(self._readers.values()))

    async def start(self) -> AsyncIterator[Any]:
        for name, reader in self._readers.items():
            for url in reader.source.start_urls:
                yield Request(without_credentials(url), dont_filter=True, meta={SOURCE: name})

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Any]:
        reader = self._reader_of(response)
        is_start = bool(response.meta.get("is_start_request"))
        if not reader.scope.is_on_site(response.url):
            if is_start:
                self._adopt_site(reader, response.url, _asked_url(response))
            else:
                self._recall_site(reader, site_of(response.url))
        try:
            if listing := reader.listing(response):
                yield ParseResult(PageKind.LIST, reader.listed_links(listing, is_start))
            elif doc := reader.document(response):
                yield from self._parse_page(reader, doc, response, is_start)
            else:
                yield ParseResult(PageKind.OTHER)
        except Unreadable as why:
            yield ParseResult(PageKind.OTHER, fault=Problem(Outcome.FAILED, str(why)))

    def _parse_page(
        self, reader: SourceReader, doc: Document, response: Response, is_start: bool
    ) -> Iterator[Any]:
        reading = reader.read(doc)
        missed = reading.missed if reading.article or reading.missed else None
        fault = problem_of_reading(reading)
        # A home page that scripts build may still announce a feed, and robots.txt a sitemap.
        if fault and not reading.missed and not (is_start and reading.kind is ReadingKind.EMPTY):
            yield ParseResult(PageKind.OTHER, fault=fault)
            return
        findings = self._survey(reader, doc, response, is_start)
        findings = replace(findings, fault=fault, missed=missed)
        if reading.article is None:
            yield findings
        elif first := paging.first_page(doc):
            yield replace(findings, kind=PageKind.OTHER, links=findings.links | reader.link(first))
        else:
            yield from self._continue(PagedArticle(reader, response, reading.article), findings)

    def _survey(
        self, reader: SourceReader, doc: Document, response: Response, is_start: bool
    ) -> ParseResult:
        """Return what a page offers apart from its article."""
        has_hot_words = self._run is not None and self._run.config.hot_words is not None
        links = reader.page_links(doc, anchors=has_hot_words)
        if is_start and reader.source.links.feeds:
            robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
            sitemaps = robots.sitemaps(response.request) if robots and response.request else ()
            links |= reader.feed_links([*feed_links(doc), *sitemaps])
        if not has_hot_words:
            return ParseResult(PageKind.LIST, links)
        from freshcrawl.extract.document import prominent_text

        return ParseResult(PageKind.LIST, links, prominent=prominent_text(doc))

    def _continue(self, story: PagedArticle, findings: ParseResult) -> Iterator[Any]:
        request = story.next_request()
        if request is None:
            yield findings
            yield from self._article(story)
            return
        for id in self._reader_of(request).link(request.url):
            findings.links.pop(id, None)  # it is fetched with its article, and not by itself
        state = {"story": story, "findings": findings}
        yield request.replace(callback=self._parse_part, errback=self._part_failed, cb_kwargs=state)

    def _parse_part(
        self, response: Response, story: PagedArticle, findings: ParseResult
    ) -> Iterator[Any]:
        if fault := story.add(response):
            yield replace(findings, fault=fault)
        else:
            yield from self._continue(story, findings)

    def _part_failed(self, failure: Failure) -> Iterator[Any]:
        """Publish the pages in hand if the next one can never be had."""
        request: Request = failure.request  # type: ignore[attr-defined]
        if failure.value and problem_of_error(failure.value).outcome in FINAL_OUTCOMES:
            # An errback's output passes no spider middleware, which is where findings are taken.
            if self._run and (flight := self._run.ledger.flight_of(request)):
                flight.visit.take(request.cb_kwargs["findings"])
            yield from self._article(request.cb_kwargs["story"])

    def _article(self, story: PagedArticle) -> Iterator[ArticleItem]:
        if refined := self.refine(story.item(), story.first):
            yield refined

    def _adopt_site(self, reader: SourceReader, url: str, start_url: str) -> None:
        """Take in the site that a start URL led to. Each has a note, as workers write at once."""
        reader.scope.add_sites([site_of(url)])
        if self._run:
            note = SITE_NOTE + site_of(url)
            self._run.frontier.set_state(reader.source.name, note, site_of(start_url))

    def _recall_site(self, reader: SourceReader, site: str) -> None:
        """Take in a site if another worker has adopted it."""
        while self._run and site:
            if self._run.frontier.get_state(reader.source.name, SITE_NOTE + site):
                reader.scope.add_sites([site])
            site = site.partition(".")[2]

    def _save_learned(self) -> None:
        if self._run and not self._run.failure:
            for name, reader in self._readers.items():
                self._run.frontier.set_state(name, _LEARNED_NOTE, reader.articles.learned)


def _asked_url(response: Response) -> str:
    return str(response.meta.get("redirect_urls", [response.url])[0])
