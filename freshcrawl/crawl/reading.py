"""A response, read under a source's rules: its article, and the links that are worth following."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from freshcrawl.config.source import Source
from freshcrawl.crawl.feed_store import FEED_REQUEST, entry_request
from freshcrawl.crawl.meta import FEED, FEED_FIELDS, INLINE, PAGE_MAXSIZE, SOURCE
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.scope import Scope
from freshcrawl.crawl.start_urls import SITE_STATE
from freshcrawl.crawl.visit import FoundLink
from freshcrawl.extract import directives, paging
from freshcrawl.extract.base import Doubt, Extracted, Reading, ReadingKind, RuleEffect, Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.feed_fields import filled, lacking_fields
from freshcrawl.extract.feeds import Listing, read_listing
from freshcrawl.extract.links import links
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.sessions import SessionIds
from freshcrawl.extract.teasers import teaser_hashes
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Outcome
from freshcrawl.items import ArticleItem, SanitizedHtml
from freshcrawl.messages import message_of, problems
from freshcrawl.urls import site_of, url_key

PROBLEMS = {
    ReadingKind.NOT_FOUND: Problem(Outcome.GONE, problems.SAYS_NOT_FOUND()),
    ReadingKind.EMPTY: Problem(Outcome.FAILED, problems.EMPTY_PAGE()),
    ReadingKind.BLOCKED: Problem(Outcome.BLOCKED, problems.CAPTCHA()),
    ReadingKind.DOWN: Problem(Outcome.FAILED, problems.SAYS_OUT_OF_SERVICE()),
}
CONTENT_MISSED = Problem(Outcome.FAILED, problems.CONTENT_SELECTOR_MISSED())
BARRIER = Problem(Outcome.FAILED, problems.BARRIER())

_LOOKS_LIKE_HTML = re.compile(rb"\s*(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body)", re.I)
_LATER_START = "start"  # the value of FEED for a later page of a start URL's feed
_LATER_START_REQUEST = f'{{"meta":{{"{FEED}":"{_LATER_START}"}}}}'
_LEARNED_STATE = "learned"
_STANDING = (Doubt.HOME, Doubt.STANDING)
_NO_ARTICLE = Reading(ReadingKind.LIST)


def problem_of_reading(reading: Reading) -> Problem | None:
    if reading.kind is ReadingKind.EMPTY and "content" in reading.missed:
        return CONTENT_MISSED
    return BARRIER if reading.is_barrier else PROBLEMS.get(reading.kind)


def with_teasers(found: dict[int, FoundLink], doc: Document) -> dict[int, FoundLink]:
    """Return a list page's links, each with a hash of the title and summary shown for it."""
    hashes = teaser_hashes(doc)
    return {
        id: link._replace(teaser_hash=hashes[link.url]) if link.url in hashes else link
        for id, link in found.items()
    }


class SourceReader:
    """Reads one source's responses. Its methods raise `Unreadable` past a limit."""

    def __init__(self, source: Source, learned: Any = None, tokens: Collection[str] = ()) -> None:
        self.source = source
        self.scope = Scope(source, datetime.now(UTC).year)
        self.sessions = SessionIds(self.scope.is_on_site, tokens)
        self.rules = source.rules
        self.articles = ArticleReader(self.rules, learned)
        self._zone = ZoneInfo(source.timezone) if source.timezone else UTC

    def listing(self, response: Response) -> Listing | None:
        """Return the entries if the response is a feed or a sitemap."""
        listing = read_listing(response.body, response.url, _content_type(response))
        if listing and _meta(response).get(FEED) == _LATER_START:
            return replace(listing, continues_start=True)
        return listing

    def document(self, response: Response) -> Document | None:
        """Return the parsed page, or None if the response is not a web page."""
        is_html = isinstance(response, HtmlResponse) or _LOOKS_LIKE_HTML.match(response.body)
        if not is_html and response.body.strip():
            return None
        meta = _meta(response)
        if FEED in meta and not self.scope.is_on_site(response.url):  # only its feed is wanted
            return None
        if len(response.body) > meta.get(PAGE_MAXSIZE, len(response.body)):
            raise Unreadable(problems.TOO_LARGE())
        # A browser hands over text that it has already decoded.
        encoding = "utf-8" if "playwright" in response.flags else self.source.encoding
        doc = Document.from_bytes(response.body, response.url, _content_type(response), encoding)
        for name in directives.HEADERS:
            if values := response.headers.getlist(name):
                directives.add_header(doc, name, (each.decode(errors="replace") for each in values))
        self.sessions.clean(doc, _cookies(response))
        return doc

    def read(self, doc: Document) -> Reading:
        """Read a page as what the source's patterns say it is, or else as what it looks like."""
        is_article = self.scope.is_article(doc.url)
        if is_article is False and doc.anchors:
            return _NO_ARTICLE
        reading = self.articles.read(doc, expect_article=bool(is_article))
        return (
            _NO_ARTICLE if is_article is False and (reading.article or reading.doubt) else reading
        )

    def is_left_out(self, doc: Document) -> bool:
        """Whether a page that links.articles does not match would otherwise be an article."""
        if self.scope.is_article(doc.url) is not False:
            return False
        # A reader of its own, so that nothing is learned from a page that is not wanted.
        reading = ArticleReader(self.rules).read(doc)
        return bool(reading.article or reading.missed) and reading.doubt not in _STANDING

    def page_links(self, doc: Document, anchors: bool) -> dict[int, FoundLink]:
        id_of, found = self.scope.id_of_link, {}
        for url, text in links(doc, anchors=anchors):
            if (id := id_of(url)) is not None and id not in found:
                found[id] = FoundLink(url, None, text)
        return found

    def link(self, url: str) -> dict[int, FoundLink]:
        """Return one URL as links: none if it is out of scope."""
        id = self.scope.id_of_link(url)
        return {} if id is None else {id: FoundLink(url)}

    def feed_links(self, urls: list[str]) -> dict[int, FoundLink]:
        """Return feeds and sitemaps as links, on any host, whatever `links.allow` says."""
        ids = (self.scope.id_of_link(url, True, True) for url in urls)
        pairs = zip(ids, urls, strict=True)
        return {id: FoundLink(url, FEED_REQUEST) for id, url in pairs if id is not None}

    def listed_links(self, listing: Listing, is_start: bool) -> dict[int, FoundLink]:
        """Return a listing's entries. A start URL's may be on any site, as a feed's often are."""
        found = {}
        is_start = is_start or listing.continues_start
        if (url := listing.next_page) and listing.entries:
            found = self.feed_links([url])
            if is_start:
                found = {id: FoundLink(url, _LATER_START_REQUEST) for id in found}
        for entry in listing.entries:
            url = self.sessions.drop(entry.url)
            id = self.scope.id_of_link(url, is_start or entry.is_sitemap, entry.is_sitemap)
            if id is not None:
                request = (
                    FEED_REQUEST if entry.is_sitemap else entry_request(entry.fields, listing.url)
                )
                found[id] = FoundLink(
                    url, request, "", self._seconds(entry.date), entry.teaser_hash
                )
        return found

    def _seconds(self, date: datetime | None) -> float:
        if date is None:
            return 0.0
        return max(0.0, (date if date.tzinfo else date.replace(tzinfo=self._zone)).timestamp())


class SourceReaders:
    """A reader for each source. With a frontier, what they learn is kept and shared by workers."""

    def __init__(
        self,
        sources: Iterable[Source],
        frontier: Frontier | None,
        tokens: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._frontier = frontier
        self._readers = {
            source.name: SourceReader(
                source,
                frontier.get_state(source.name, _LEARNED_STATE) if frontier else None,
                tokens[source.name] if tokens else (),
            )
            for source in sources
        }
        for name, key, _ in frontier.all_state() if frontier else ():
            if name in self._readers and key.startswith(SITE_STATE):
                self._readers[name].scope.add_sites([key.removeprefix(SITE_STATE)])

    def __iter__(self) -> Iterator[SourceReader]:
        return iter(self._readers.values())

    def of(self, message: Request | Response) -> SourceReader:
        """Return the reader of a request's source, or else the first."""
        return self._readers.get(message.meta.get(SOURCE, "")) or next(iter(self))

    def add_site(self, reader: SourceReader, url: str, start_url: str) -> None:
        """Add the site that a start URL redirected to. Each site is stored under its own key."""
        reader.scope.add_sites([site_of(url)])
        if self._frontier:
            key = SITE_STATE + site_of(url)
            self._frontier.set_state(reader.source.name, key, site_of(start_url))

    def load_site(self, reader: SourceReader, site: str) -> None:
        """Add a site, or a parent domain of it, if another worker has added it."""
        while self._frontier and site:
            if self._frontier.get_state(reader.source.name, SITE_STATE + site):
                reader.scope.add_sites([site])
            site = site.partition(".")[2]

    def save(self) -> None:
        for name, reader in self._readers.items():
            if self._frontier:
                self._frontier.set_state(name, _LEARNED_STATE, reader.articles.learned)


def _cookies(response: Response) -> set[str]:
    """Return the values of the cookies that a response sets, and of those that were sent for it."""
    given = [each.partition(b";")[0] for each in response.headers.getlist(b"Set-Cookie")]
    sent = response.request.headers.get(b"Cookie") if response.request else None
    pairs = [*given, *(sent or b"").split(b";")]
    return {pair.partition(b"=")[2].strip().decode("latin-1") for pair in pairs}


def _meta(response: Response) -> dict[str, Any]:
    return response.request.meta if response.request else {}


def _content_type(response: Response) -> str | None:
    value = response.headers.get(b"Content-Type")
    return value.decode("latin-1") if value else None


def _joined(parts: list[Extracted]) -> Extracted:
    return paging.join(parts) if len(parts) > 1 else parts[0]


_NO_SUCH_PAGE = [404, 410]


class PagedArticle:
    """An article and its later pages. Fetch each `next_request()`, and `add` its response."""

    def __init__(self, reader: SourceReader, first: Response, article: Extracted) -> None:
        self.first = first
        self.urls = [first.url.partition("#")[0]]
        """The pages that were joined."""
        self.effects: tuple[RuleEffect, ...] = ()
        """What each cleaning rule did, once `whole` or `item` has been called."""
        self._reader, self._parts = reader, [article]
        self._asked = {url_key(first.url)}

    def next_request(self) -> Request | None:
        url = self._parts[-1].next_page
        if not url or len(self._parts) >= paging.MAX_PAGES or not self._may_follow(url):
            return None
        self._asked.add(url_key(url))
        meta = {INLINE: True, SOURCE: self._reader.source.name}
        meta["depth_reset"] = True  # DEPTH_LIMIT must not cut an article short
        return Request(url, meta=meta | {"handle_httpstatus_list": _NO_SUCH_PAGE})

    def add(self, response: Response) -> Problem | None:
        """Add a later page, or return the problem: half an article must not replace a whole one."""
        try:
            doc = None if response.status in _NO_SUCH_PAGE else self._reader.document(response)
            reading = self._reader.articles.read(doc, expect_article=True) if doc else None
        except Unreadable as why:
            return Problem(
                Outcome.FAILED,
                problems.LATER_PAGE_UNREADABLE(url=response.url, cause=message_of(why)),
            )
        if (
            reading is None or reading.kind is ReadingKind.NOT_FOUND
        ):  # the pager promised a page too many
            return None
        if reading.article and reading.article.text != self._parts[0].text:
            self._parts.append(reading.article)
            self.urls.append(response.url)
        return problem_of_reading(reading)

    def lacking(self) -> tuple[str, ...]:
        """Return the fields that its pages leave for a feed to fill."""
        return lacking_fields(_joined(self._parts))

    def whole(self) -> Extracted:
        """Return the article under the source's cleaning rules, which may raise Unreadable."""
        if not self._reader.rules.cleans:
            return self._filled(self._parts)
        from freshcrawl.extract.cleaning import Cleaner

        cleaner = Cleaner(self._reader.rules)
        whole = cleaner.clean(self._parts, self._filled)
        self.effects = cleaner.effects
        return whole

    def _filled(self, parts: list[Extracted]) -> Extracted:
        given, whole = _meta(self.first).get(FEED_FIELDS), _joined(parts)
        return filled(whole, given, self._reader.source.timezone) if given else whole

    def item(self) -> ArticleItem:
        whole = self.whole()
        return ArticleItem(
            title=whole.title,
            content=SanitizedHtml(whole.content),
            url=self.urls[0],
            published_at=whole.published_at,
            author=whole.author,
            source=self._reader.source.name,
            tags=list(whole.tags),
            source_category=whole.source_category,
            summary=whole.summary,
            cover=whole.cover,
            extra=dict(whole.extra),
        )

    def _may_follow(self, url: str) -> bool:
        try:
            return site_of(url) == site_of(self.first.url) and url_key(url) not in self._asked
        except ValueError:
            return False
