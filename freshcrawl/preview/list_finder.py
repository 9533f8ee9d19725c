"""Finds a site's `[[lists]]` for `add`. Each guess is read as a crawl would read it."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scrapy import Request
from scrapy.http import Response

from freshcrawl.config.source import ListTable
from freshcrawl.crawl.lists import ListPosition, PagedList, keys_of, text_of
from freshcrawl.crawl.meta import CALLS
from freshcrawl.crawl.visit import ListAnswer
from freshcrawl.errors import ConfigError
from freshcrawl.extract import list_calls, pagers
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.list_answers import is_whole_page, link_of, parse_json
from freshcrawl.extract.pagers import Guess
from freshcrawl.messages import Template
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.urls import url_key

MAX_LISTS = 30
_MAX_REQUESTS = 120
_MAX_SECONDS = 60
_MAX_GUESSES = 6  # for one page, and for the paging of one call
_ARTICLE_TRIES = 3  # a list also links to its later pages, and some items are only an attachment
_TITLE_START = 12  # characters; a list may cut a title short

NO_ADDRESSES = Template(
    "add.no_addresses",
    "no article was found at an address of its items, which have {keys}; give `add` the page "
    "that shows this list, or write [[lists]] by hand, with items = '{items}' and a link such as "
    '"/news/{{id}}.html"',
)
NO_ITEMS = Template("add.no_items", "it is JSON with no list of articles; it has {keys}")


@dataclass(frozen=True)
class ListPage:
    """One page of a list, as it was read."""

    url: str
    links: tuple[str, ...]
    answer: ListAnswer
    following: ListPosition | None
    is_redirected: bool


@dataclass(frozen=True)
class FoundList:
    """The keys of a table that led to articles, and the links of the pages that were read."""

    keys: Guess
    links: tuple[str, ...]
    is_paged: bool  # a second page had other links


def read_list_page(
    fetcher: PageFetcher, paged: PagedList, position: ListPosition, response: Response
) -> ListPage:
    """Raises Unreadable if the answer does not fit the table."""
    reader = fetcher.reader
    parsed, _ = paged.read(reader, response, position.page)
    assert parsed.list_answer is not None
    listing = None if parsed.links or paged.table.is_json else reader.listing(response)
    found = reader.listed_links(listing, is_start=False) if listing else parsed.links
    links = tuple(link.url for link in found.values() if paged.number_in(link.url) is None)
    following = paged.after(position, parsed.list_answer)
    is_redirected = bool(response.request and "redirect_urls" in response.request.meta)
    return ListPage(response.url, links, parsed.list_answer, following, is_redirected)


def data_in(fetcher: PageFetcher, response: Response) -> Any:
    """Return the tables or the array of a JSON or JSONP answer, or None for any other."""
    with suppress(ValueError):
        if isinstance(data := parse_json(text_of(response, fetcher.reader.source)), dict | list):
            return data
    return None


class ListFinder:
    """Tries guesses within limits of requests and time, and keeps the good ones in `found`."""

    def __init__(self, fetcher: PageFetcher) -> None:
        self._fetcher, self._reader = fetcher, fetcher.reader
        self.found: list[FoundList] = []
        self.problem = ""
        """Why the last JSON answer gave no list."""
        self.seconds = 0.0
        self._responses: dict[tuple[str, bytes], Response | None] = {}

    @property
    def is_spent(self) -> bool:
        is_full = len(self.found) >= MAX_LISTS or len(self._responses) >= _MAX_REQUESTS
        return is_full or self.seconds > _MAX_SECONDS

    def has_page(self, url: str) -> bool:
        pagings = filter(None, (self._paged(each.keys) for each in self.found))
        return any(paged.number_in(url) is not None for paged in pagings)

    async def fetch_page(self, url: str) -> tuple[Response, Document] | None:
        """Fetch one more page that may have a list, within the same limits."""
        request = self._fetcher.found(url)
        request.meta[CALLS] = []
        with suppress(Unreadable):
            if (response := await self._fetch(request)) and (
                doc := self._reader.document(response)
            ):
                return response, doc
        return None

    async def try_page(self, response: Response, doc: Document, with_links: bool) -> bool:
        """Say whether a page's calls or pagers give a list. `with_links` adds ordinary pagers."""
        shown = [link.url for link in self._reader.page_links(doc, anchors=False).values()]
        guesses, has_list = pagers.script_pagers(doc)[:_MAX_GUESSES], False
        for answer in response.request.meta.get(CALLS, ()) if response.request else ():
            if not answer.body and answer.request.method == "GET":
                guesses += pagers.next_page_at(doc, answer.url)
            else:
                has_list |= await self._try_browser_call(answer, shown)
        if has_list and self.found[-1].is_paged:
            return True
        guesses += pagers.link_pagers(doc) if with_links else []
        for guess in (each for each in guesses if self._is_on_site(each)):
            if any(_request_keys(each.keys) == _request_keys(guess) for each in self.found):
                return True
            if self._keep(await self._try_pager(guess, shown)):
                return True
        return has_list

    async def _try_browser_call(self, answer: Response, shown: Sequence[str]) -> bool:
        """Only a call that gave a list is repeated, since another may count a visit or a vote."""
        assert answer.request is not None
        is_post = answer.request.method == "POST"
        try:
            call = list_calls.call_of(answer.url, answer.request.body.decode(), is_post)
        except (ValueError, RecursionError):
            return False
        paged = self._paged(call)
        response = (
            answer if answer.body else paged and await self._fetch(paged.request(paged.first))
        )
        return bool(paged and response and await self.try_call(call, response, shown, True))

    async def try_call(
        self, call: Guess, response: Response, shown: Sequence[str], needs_paging: bool = False
    ) -> bool:
        """Try a request whose answer is known. `shown` are links of the site's pages.

        A page also asks for its "most read" box and the like, so its calls must take a page number.
        """
        data = data_in(self._fetcher, response)
        if data is not None:
            described = await self._with_items(call, data, response, shown)
            if described is None:
                return False
            call = described
        first = self._read(call, response)
        if not first or (data is None and not await self._has_article(first.links)):
            return False
        named = list(list_calls.named_paging(call, data))[:_MAX_GUESSES]
        for guess in (*named, *list_calls.usual_paging(call, data)):
            if (found := await self._two_pages(guess)) and found.is_paged:
                return self._keep(found)
        # A list of one page will grow, so it keeps the page number that its call has.
        found = await self._two_pages(named[0]) if named else None
        alone = None if needs_paging else FoundList(call, first.links, is_paged=False)
        return self._keep(found or alone)

    def _keep(self, found: FoundList | None) -> bool:
        if found and not any(set(found.links) <= set(each.links) for each in self.found):
            self.found = [each for each in self.found if not set(each.links) < set(found.links)]
            self.found.append(found)
        return found is not None

    async def _try_pager(self, guess: Guess, shown: Sequence[str]) -> FoundList | None:
        """Page 1 may be missing, or be the page that shows the pager, or be the one after it."""
        known, before = set(map(url_key, shown)), None
        for number in (1, 2):
            keys = guess | {"first_page": number}
            paged = self._paged(keys)
            response = await self._fetch(paged.request(paged.first)) if paged else None
            if response and (data := data_in(self._fetcher, response)) is not None:
                described = await self._with_items(guess, data, response, shown)
                return await self._two_pages(described) if described else None
            page = self._read(keys, response) if response else None
            if page is None or page.is_redirected or self._is_later_page(response):
                continue
            new = [url for url in page.links if url_key(url) not in known]
            if await self._has_article(new):
                is_first = before or number == 1
                return FoundList(guess if is_first else keys, tuple(new), is_paged=True)
            before = page if len(page.links) > len(known) / 2 else None
        return None

    def _is_later_page(self, response: Response | None) -> bool:
        """An article's own pages have a pager too."""
        with suppress(Unreadable):
            if (doc := response and self._reader.document(response)) and is_whole_page(doc.html):
                return self._reader.read(doc).article is not None
        return False

    async def _two_pages(self, keys: Guess) -> FoundList | None:
        """Read a list's first two pages. Page 0 is the first if it differs from page 1."""
        paged = self._paged(keys)
        if paged is None:
            return None
        first = await self._page(paged, paged.first)
        if "page" in paged.table.placeholders:
            zero = await self._page(paged, paged.first._replace(page=0))
            if zero and not (first and set(zero.links) & set(first.links[-1:])):
                links = zero.links + (first.links if first else ())
                return FoundList(keys | {"first_page": 0}, links, is_paged=first is not None)
        if first is None:
            return None
        second = first.following and await self._page(paged, first.following)
        if second and second.answer.keys - first.answer.keys:
            return FoundList(keys, first.links + second.links, is_paged=True)
        return FoundList(keys, first.links, is_paged=False)

    async def _with_items(
        self, call: Guess, data: Any, response: Response, shown: Sequence[str]
    ) -> Guess | None:
        """Return the call with the `items` and the `link` that lead to articles."""
        if (selected := list_calls.items_path(data)) is None:
            self.problem = NO_ITEMS(keys=keys_of(data))
            return None
        path, items = selected
        for link in list_calls.own_links(items):
            keys = call | {"items": path} | ({"link": link} if link else {})
            if (page := self._read(keys, response)) and await self._has_article(page.links):
                return keys
        for link in list_calls.links_from_ids(items, shown):
            # Any number may be some article's, so the page must have the item's title.
            url, title = link_of(items[0], link), list_calls.title_of(items[0])
            if url and await self._is_article(url, title):
                return call | {"items": path, "link": link}
        self.problem = NO_ADDRESSES(keys=keys_of(items[0]), items=path)
        return None

    async def _has_article(self, urls: Iterable[str]) -> bool:
        for url in list_calls.likeliest_articles(list(urls))[:_ARTICLE_TRIES]:
            if await self._is_article(url):
                return True
        return False

    async def _is_article(self, url: str, title: str = "") -> bool:
        response = await self._fetch(self._fetcher.found(url))
        with suppress(Unreadable):
            if doc := response and self._reader.document(response):
                reading = self._reader.read(doc)
                text = "".join((doc.tree.text() if title else "").split())
                has_title = "".join(title.split())[:_TITLE_START] in text
                return has_title and bool(reading.article or reading.is_barrier)
        return False

    def _paged(self, keys: Guess) -> PagedList | None:
        """A list's host gets the source's headers, so one with headers keeps to its own sites."""
        try:
            table = ListTable.check(keys, "")
        except ConfigError:
            return None
        source = self._reader.source
        return PagedList(table, source) if self._is_on_site(keys) or not source.headers else None

    def _is_on_site(self, keys: Guess) -> bool:
        with suppress(ValueError):
            return self._reader.scope.is_on_site(keys["url"])
        return False

    def _read(self, keys: Guess, response: Response) -> ListPage | None:
        paged = self._paged(keys)
        return self._read_page(paged, paged.first, response) if paged else None

    def _read_page(self, paged: PagedList, at: ListPosition, response: Response) -> ListPage | None:
        with suppress(Unreadable):
            if (page := read_list_page(self._fetcher, paged, at, response)).links:
                return page
        return None

    async def _page(self, paged: PagedList, position: ListPosition) -> ListPage | None:
        response = await self._fetch(paged.request(position))
        return self._read_page(paged, position, response) if response else None

    async def _fetch(self, request: Request) -> Response | None:
        key = (request.url, request.body)
        if key not in self._responses and not self.is_spent:
            began, self._responses[key] = time.monotonic(), None
            with suppress(Unusable):
                self._responses[key] = await self._fetcher.fetch(request)
            self.seconds += time.monotonic() - began
        return self._responses.get(key)


def _request_keys(keys: Guess) -> list[Any]:
    return [keys.get(name) for name in ("url", "form", "json")]
