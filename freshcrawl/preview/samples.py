"""Articles that are fetched once, and then read under any number of rules."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from scrapy.http import HtmlResponse

from freshcrawl.config.source import Source
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.errors import FreshcrawlError
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.inference import is_list_url, shape_of
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.messages import Template, located, message_of
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.preview import Preview, document_of, preview_first_page
from freshcrawl.urls import url_key, without_credentials

OTHER_ARTICLES = 4
_MAX_TRIES = 10
_HEADLINE = 10  # characters of a link's text
_MAX_CHARS = 2_000_000  # of a page, which the console reads again at each click

_TOO_LONG = Template(
    "samples.too_long", "it has over {limit:,} characters, too many to show; choose another article"
)


@dataclass(frozen=True)
class SavedPage:
    url: str
    html: str


async def fetch_samples(fetcher: PageFetcher, url: str, known: list[str]) -> list[SavedPage]:
    """Return the page at `url`, and other articles: the known ones, or else pages like it."""
    try:
        first = await _fetch(fetcher, url, is_given=True)
    except (Unusable, Unreadable) as error:
        raise FreshcrawlError(located(without_credentials(url), message_of(error))) from None
    reader, shape = fetcher.reader, shape_of(first.url)

    async def fetched(url: str, is_given: bool = False) -> Document | None:
        with suppress(Unusable, Unreadable):
            return await _fetch(fetcher, url, is_given)
        return None

    home = await fetched(next(iter(reader.source.start_urls), urljoin(first.url, "/")), True)
    links = [
        link
        for doc in filter(None, (home, first))
        for link in reader.page_links(doc, anchors=True).values()
        if not is_list_url(link.url)
    ]
    # Links of the article's shape go first, and then those whose text may be a headline.
    links.sort(key=lambda link: (shape_of(link.url) != shape, -min(len(link.anchor), _HEADLINE)))
    urls = list({url_key(each): each for each in (*known, *(link.url for link in links))}.values())
    urls = [each for each in urls if url_key(each) != url_key(first.url)][:_MAX_TRIES]
    pages = {first.url: SavedPage(first.url, first.html)}
    while urls and (wanted := OTHER_ARTICLES + 1 - len(pages)):
        batch, urls = urls[:wanted], urls[wanted:]
        for asked, doc in zip(batch, await asyncio.gather(*map(fetched, batch)), strict=True):
            # The source's own rules may be what is broken, so they are not used here.
            if doc and (asked in known or ArticleReader(Rules()).read(doc).article):
                pages[doc.url] = SavedPage(doc.url, doc.html)
    return list(pages.values())


async def _fetch(fetcher: PageFetcher, url: str, is_given: bool) -> Document:
    request = fetcher.given(url) if is_given else fetcher.found(url)
    doc = document_of(fetcher, await fetcher.fetch(request))
    if len(doc.html) > _MAX_CHARS:
        raise Unreadable(_TOO_LONG(limit=_MAX_CHARS))
    return doc


def preview_saved(source: Source, page: SavedPage) -> Preview:
    """Return what a crawl would take from the page, without the article's later pages."""
    response = HtmlResponse(page.url, body=page.html.encode(errors="replace"), encoding="utf-8")
    return preview_first_page(SourceReader(source), response, Document(page.html, page.url))
