"""A response, read under a source's rules: its article, and the links that are worth following."""

import re
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from scrapy.http import HtmlResponse, Response

from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import FEED
from freshcrawl.crawl.pages.scope import Scope
from freshcrawl.crawl.visits.faults import Fault
from freshcrawl.crawl.visits.visit import FoundLink
from freshcrawl.extract.document import Document
from freshcrawl.extract.feeds import Listing, read_listing
from freshcrawl.extract.links import links
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.reading import Kind, Reading
from freshcrawl.frontier.page import Outcome

FAULTS = {
    Kind.NOT_FOUND: Fault(Outcome.GONE, "the page says that it does not exist"),
    Kind.EMPTY: Fault(Outcome.FAILED, "the page is empty, or needs JavaScript (render = true)"),
    Kind.BLOCKED: Fault(Outcome.BLOCKED, "the site answered with a captcha or a robot check"),
    Kind.DOWN: Fault(Outcome.FAILED, "the page says that the site is out of service"),
}
CONTENT_MISSED = Fault(Outcome.FAILED, "the selector extract.content matches nothing")

_LOOKS_LIKE_HTML = re.compile(rb"\s*(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body)", re.I)
_FEED_REQUEST = f'{{"meta":{{"{FEED}":true}}}}'
_NO_ARTICLE = Reading(Kind.LIST)


def fault_of_reading(reading: Reading) -> Fault | None:
    if reading.kind is Kind.EMPTY and "content" in reading.missed:
        return CONTENT_MISSED
    return FAULTS.get(reading.kind)


class SourceReader:
    """Its methods raise `Unreadable` for a response that is past a limit."""

    def __init__(self, source: Source, learned: Any = None) -> None:
        self.source = source
        self.scope = Scope(source, datetime.now(UTC).year)
        self.articles = ArticleReader(source.rules, learned)
        self._zone = ZoneInfo(source.timezone) if source.timezone else UTC

    def listing(self, response: Response) -> Listing | None:
        """Return the entries if the response is a feed or a sitemap."""
        return read_listing(response.body, response.url, _content_type(response))

    def document(self, response: Response) -> Document | None:
        """Return the parsed page, or None if the response is not a web page."""
        is_html = isinstance(response, HtmlResponse) or _LOOKS_LIKE_HTML.match(response.body)
        if not is_html and response.body.strip():
            return None
        # A browser hands over text that it has already decoded.
        encoding = "utf-8" if "playwright" in response.flags else self.source.encoding
        return Document.from_bytes(response.body, response.url, _content_type(response), encoding)

    def read(self, doc: Document) -> Reading:
        """Read a page as what the source's patterns say it is, or else as what it looks like."""
        is_article = self.scope.is_article(doc.url)
        if is_article is False and doc.anchors:
            return _NO_ARTICLE
        reading = self.articles.read(doc, expect_article=bool(is_article))
        return _NO_ARTICLE if is_article is False and reading.article else reading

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
        """Return feeds and sitemaps as links, which need not match `links.allow`."""
        ids = (self.scope.id_of_link(url, False, True) for url in urls)
        pairs = zip(ids, urls, strict=True)
        return {id: FoundLink(url, _FEED_REQUEST) for id, url in pairs if id is not None}

    def listed_links(self, listing: Listing, is_start: bool) -> dict[int, FoundLink]:
        """Return a listing's entries. A start URL's may be on any site, as a feed's often are."""
        found = {}
        for entry in listing.entries:
            id = self.scope.id_of_link(entry.url, is_start, entry.is_sitemap)
            if id is not None:
                request = _FEED_REQUEST if entry.is_sitemap else None
                found[id] = FoundLink(entry.url, request, "", self._seconds(entry.date))
        return found

    def _seconds(self, date: datetime | None) -> float:
        if date is None:
            return 0.0
        return max(0.0, (date if date.tzinfo else date.replace(tzinfo=self._zone)).timestamp())


def _content_type(response: Response) -> str | None:
    value = response.headers.get(b"Content-Type")
    return value.decode("latin-1") if value else None
