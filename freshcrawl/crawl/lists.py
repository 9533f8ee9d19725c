"""The pages of a source's `[[lists]]`: making their requests, and reading their answers."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode, urljoin
from zlib import crc32

import jmespath
from scrapy import Request
from scrapy.http import Response
from w3lib.url import safe_url_string

from freshcrawl.config.lists import fill_json, fill_text
from freshcrawl.config.source import MAX_URL_LENGTH, ListTable, Source
from freshcrawl.crawl.meta import LIST, SOURCE
from freshcrawl.crawl.reading import SourceReader, with_teasers
from freshcrawl.crawl.visit import FoundLink, ListAnswer, ParseResult
from freshcrawl.extract import list_answers
from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.decoding import decode
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import links
from freshcrawl.extract.site import PageFacts
from freshcrawl.frontier.page import PageKind
from freshcrawl.messages import pages, problems
from freshcrawl.urls import site_of, url_key, without_credentials
from freshcrawl.wording import one_line

MAX_ITEMS = 200_000  # in one answer, as in a sitemap
_MAX_CURSOR = 4_000  # characters
_MIN_TITLE = 12  # bytes
_NUMBER = "918273645"  # stands for the page number while a pattern is made of an address
_PAGER_REACH = 10  # pages to either side of the current one
_SHOWN_KEYS = 12


class ListPosition(NamedTuple):
    """Where a page stands in its list. The frontier stores it as a list, with the request."""

    list_key: int
    page: int
    offset: int
    cursor: Any = None  # or the page's address, if the answers give addresses
    previous: int = 0  # a hash of the links of the page before it
    misses: int = 0  # the pages before it, in a row, that brought next to nothing new
    is_linked: bool = False  # a link leads to it too, so it has a schedule like any page


class PagedList:
    """One `[[lists]]` table."""

    def __init__(self, table: ListTable, source: Source) -> None:
        self.table, self._source = table, source
        self.key = crc32(json.dumps([table.url, table.form, table.json]).encode())
        self.first = ListPosition(self.key, table.first_page, table.first_offset)
        self._names = table.placeholders
        self.is_numbered = bool(self._names) and "cursor" not in self._names
        self._is_get = table.form is None and table.json is None
        self._address, self._mention = self._patterns()

    def request(self, position: ListPosition) -> Request:
        table, values = self.table, self.table.values(*position[1:4])
        is_address = position.cursor is not None and not self._names
        url = position.cursor if is_address else fill_text(table.url, values, in_url=True)
        url, headers, body = without_credentials(url), {}, ""
        if table.form is not None:
            fields = {name: fill_text(value, values) for name, value in table.form.items()}
            body = urlencode(fields, encoding=self._source.encoding, errors="xmlcharrefreplace")
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        elif table.json is not None:
            body = json.dumps(fill_json(table.json, values), separators=(",", ":"))
            headers["Content-Type"] = "application/json"
        if table.is_json or not self._is_get:  # such addresses often answer only the site's scripts
            headers["Accept"] = "application/json, */*;q=0.8"
            headers["X-Requested-With"] = "XMLHttpRequest"
            headers["Referer"] = urljoin(url, "/")
        meta = {SOURCE: self._source.name, LIST: list(position)}
        method = "GET" if self._is_get else "POST"
        return Request(url, None, method, headers, body, meta=meta, dont_filter=True)

    def after(self, position: ListPosition, answer: ListAnswer) -> ListPosition | None:
        """Return the position of the next page, or None if the list has none."""
        table = self.table
        if not (self._names or table.next) or position.page == table.last_page:
            return None
        if table.next and answer.next is None:
            return None
        offset = position.offset + (table.page_size or answer.items)
        cursor = None if self.is_numbered else answer.next
        return ListPosition(self.key, position.page + 1, offset, cursor)

    def number_in(self, url: str) -> int | None:
        """Return the page number, if `url` is the address of one of the list's pages."""
        found = self._address and self._address.fullmatch(url_key(url))
        return int(found[1]) if found else None

    def _patterns(self) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
        """Return patterns for a page's URL key, and for any URL that names one of the pages."""
        if not self._is_get or self._names != {"page"}:
            return None, None
        key = url_key(safe_url_string(self.table.url.replace("{page}", _NUMBER)))
        path = unquote(key[key.find("/") :])
        address, mention = (re.escape(each).replace(_NUMBER, r"(\d{1,9})") for each in (key, path))
        return re.compile(address), re.compile(rf"(?:=|//[^/]+){mention}(?![\w/.-])")

    def read(
        self, reader: SourceReader, response: Response, number: int
    ) -> tuple[ParseResult, bool]:
        """Return the links of page `number`, and whether it is also to be read as any other page.

        Raises Unreadable if the answer does not fit the table, or is past a limit.
        """
        if not self.table.is_json and (listing := reader.listing(response)):
            keys = frozenset(_hash(entry.url) for entry in listing.entries)
            return ParseResult(PageKind.LIST, list_answer=ListAnswer(keys, len(keys))), True
        text = text_of(response, self._source)
        try:
            data = list_answers.parse_json(text) if text.strip() else None
        except ValueError:
            if self.table.is_json:
                raise Unreadable(problems.LIST_NOT_JSON(start=one_line(text[:200], 40))) from None
            return self._read_markup(reader, response, text, number)
        return self._read_data(reader, response.url, data, number), False

    def _read_markup(
        self, reader: SourceReader, response: Response, text: str, number: int
    ) -> tuple[ParseResult, bool]:
        page = reader.document(response) if list_answers.is_whole_page(text) else None
        records = list_answers.records_in(text)
        doc = page if page and not records else _fragment(reader, records or [text], response.url)
        found, keys = self._links_in(reader, doc, number)
        answer = ListAnswer(frozenset(keys), len(records or keys))
        found = found if doc is page else with_teasers(found, doc)
        return ParseResult(PageKind.LIST, found, list_answer=answer), page is not None

    def _links_in(
        self, reader: SourceReader, doc: Document, number: int
    ) -> tuple[dict[int, FoundLink], set[int]]:
        """Return the links to follow, and a hash of each link that may be an item of the list."""
        found: dict[int, FoundLink] = {}
        keys = set()
        for url, text in links(doc, anchors=True):
            if (id := reader.scope.id_of_link(url)) is not None:
                found.setdefault(id, FoundLink(url, None, text))
            named = self._mention and self._mention.search(unquote(url))
            if named and abs(int(named[1]) - number) <= _PAGER_REACH:
                continue  # the pager, or a link that leads back here, which differs on every page
            if reader.scope.is_on_site(url):
                keys.add(_hash(url))
            elif len(text.encode()) >= _MIN_TITLE:  # an advert's address changes, its text not
                keys.add(_hash(text))
        return found, keys

    def _read_data(self, reader: SourceReader, url: str, data: Any, number: int) -> ParseResult:
        items = list_answers.items_in(_selected("items", self.table.items or "@", data))
        following = self._next_in(reader, url, data)
        if len(items) > MAX_ITEMS:
            raise Unreadable(pages.TOO_MANY_ENTRIES(limit=MAX_ITEMS))
        resolve, found, keys = Resolver(url).resolve, {}, set()
        pieces: list[str] = []
        for item in items:
            reference = list_answers.link_of(item, self.table.link)
            if reference is None or "<a " in reference:
                pieces += list_answers.html_in(reference or (None if self.table.link else item))
            elif link := resolve(reference.partition("#")[0]):
                keys.add(_hash(link := reader.sessions.drop(link)))
                # As in a feed, an item may be on any site: the answers often have their own host.
                if (id := reader.scope.id_of_link(link, True)) is not None:
                    found[id] = FoundLink(link)
        facts = PageFacts(lists_posts=True) if found else None
        count = len(items)
        if pieces:
            doc = _fragment(reader, pieces, url)
            in_html, html_keys = self._links_in(reader, doc, number)
            found, keys = with_teasers(in_html, doc) | found, keys | html_keys
            count = len(html_keys) if count == 1 else count
        why = "" if keys else self._why_no_link(data, items)
        answer = ListAnswer(frozenset(keys), count, following, why)
        return ParseResult(PageKind.LIST, found, facts=facts, list_answer=answer)

    def _next_in(self, reader: SourceReader, url: str, data: Any) -> Any:
        """Return the cursor or the address that an answer gives, or None at the list's end."""
        value = _selected("next", self.table.next, data) if self.table.next else None
        if not value or len(str(value)) > _MAX_CURSOR:
            return None
        if self._names:
            return value
        reference = list_answers.link_of(value, None)
        address = (reference and Resolver(url).resolve(reference)) or ""
        if 0 < len(address) <= MAX_URL_LENGTH and (
            site_of(address) == site_of(url) or reader.scope.is_on_site(address)
        ):
            return address
        raise Unreadable(problems.LIST_NEXT_IS_NO_ADDRESS(value=one_line(str(value), 60)))

    def _why_no_link(self, data: Any, items: list[Any]) -> str:
        if items and (self.table.items or not isinstance(data, dict)):
            return problems.LIST_ITEMS_LACK_LINK(keys=keys_of(items[0]))
        return problems.LIST_HAS_NO_ITEM(keys=keys_of(data))


class SourceLists:
    """The lists of one source."""

    def __init__(self, source: Source) -> None:
        self.lists = {each.key: each for each in (PagedList(t, source) for t in source.lists)}

    def start_requests(self) -> list[Request]:
        return [each.request(each.first) for each in self.lists.values()]

    def find(self, url: str, meta: dict[str, Any]) -> tuple[PagedList, ListPosition] | None:
        """Return the list and the position of the page that was asked for, if it is a list's."""
        if LIST in meta and (position := ListPosition(*meta[LIST])).list_key in self.lists:
            return self.lists[position.list_key], position
        for each in self.lists.values():
            if (number := each.number_in(url)) is not None and each.table.has_page(number):
                return each, each.first._replace(page=number, is_linked=True)
        return None


def text_of(response: Response, source: Source) -> str:
    content_type = (response.headers.get(b"Content-Type") or b"").decode("latin-1")
    encoding = "utf-8" if "playwright" in response.flags else source.encoding
    return decode(response.body, content_type, encoding)


def _fragment(reader: SourceReader, pieces: list[str], url: str) -> Document:
    doc = Document("\n".join(pieces), url)
    reader.sessions.clean(doc, ())
    return doc


def _selected(key: str, path: str, data: Any) -> Any:
    try:
        return jmespath.search(path, data) if data else None
    except (ValueError, TypeError) as error:
        raise Unreadable(problems.LIST_BAD_PATH(key=key, error=one_line(str(error), 120))) from None


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def keys_of(value: Any) -> str:
    """Name a value's keys, and those of the tables in it."""
    if not isinstance(value, dict) or not value:
        return one_line(json.dumps(value, ensure_ascii=False), 60)
    names = []
    for key, each in value.items():
        names += [f"{key}.{inner}" for inner in each] if isinstance(each, dict) and each else [key]
    return one_line(", ".join(names[:_SHOWN_KEYS]), 200)
