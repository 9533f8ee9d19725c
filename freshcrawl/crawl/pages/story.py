"""An article being put together from its pages."""

from scrapy import Request
from scrapy.http import Response

from freshcrawl.crawl.meta import INLINE, SOURCE
from freshcrawl.crawl.pages.reading import SourceReader, fault_of_reading
from freshcrawl.crawl.visits.faults import Fault
from freshcrawl.extract import paging
from freshcrawl.extract.errors import Unreadable
from freshcrawl.extract.reading import Extracted, Kind
from freshcrawl.frontier.page import Outcome
from freshcrawl.items import ArticleItem, SanitizedHtml
from freshcrawl.urls import site_of, url_key

_PAGE_TOO_MANY = [404, 410]


class Story:
    """Fetch `next_request()` and `add` its response, until there is none."""

    def __init__(self, reader: SourceReader, first: Response, article: Extracted) -> None:
        self.first = first
        self.urls = [first.url.partition("#")[0]]
        """The pages that were joined."""
        self._reader, self._parts = reader, [article]
        self._asked = {url_key(first.url)}

    def next_request(self) -> Request | None:
        url = self._parts[-1].next_page
        if not url or len(self._parts) >= paging.MAX_PAGES or not self._leads_on_to(url):
            return None
        self._asked.add(url_key(url))
        meta = {INLINE: True, SOURCE: self._reader.source.name}
        return Request(url, meta=meta | {"handle_httpstatus_list": _PAGE_TOO_MANY})

    def add(self, response: Response) -> Fault | None:
        """Take in a later page. After a fault, half an article must not replace a whole one."""
        try:
            doc = None if response.status in _PAGE_TOO_MANY else self._reader.document(response)
            reading = self._reader.articles.read(doc, expect_article=True) if doc else None
        except Unreadable as why:
            return Fault(Outcome.FAILED, f"{response.url}: {why}")
        if reading is None or reading.kind is Kind.NOT_FOUND:  # the pager promised a page too many
            return None
        if reading.article and reading.article.text != self._parts[0].text:
            self._parts.append(reading.article)
            self.urls.append(response.url)
        return fault_of_reading(reading)

    def whole(self) -> Extracted:
        return paging.join(self._parts) if len(self._parts) > 1 else self._parts[0]

    def item(self) -> ArticleItem:
        whole = self.whole()
        return ArticleItem(
            title=whole.title,
            content=SanitizedHtml(whole.content),
            url=self.urls[0],
            published_at=whole.published_at,
            author=whole.author,
            source=self._reader.source.name,
        )

    def _leads_on_to(self, url: str) -> bool:
        try:
            return site_of(url) == site_of(self.first.url) and url_key(url) not in self._asked
        except ValueError:
            return False
