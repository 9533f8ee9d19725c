"""What a crawl would store for one URL."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from scrapy.http import Response

from freshcrawl.config.values import start_url
from freshcrawl.crawl.pages.reading import FAULTS, SourceReader, fault_of_reading
from freshcrawl.crawl.pages.story import Story
from freshcrawl.crawl.visits.faults import FINAL_OUTCOMES, Fault, describe_error
from freshcrawl.dedup.text import text_of
from freshcrawl.extract import paging
from freshcrawl.extract.document import Document
from freshcrawl.extract.errors import Unreadable
from freshcrawl.extract.reading import Kind
from freshcrawl.extract.sanitize import sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.items import SanitizedHtml
from freshcrawl.looking.look import Look, Unusable
from freshcrawl.wording import count


@dataclass(frozen=True)
class Preview:
    url: str
    title: str = ""
    content: str = ""
    text: str = ""
    published_at: datetime | None = None
    error: str | None = None
    author: str | None = None
    pages: tuple[str, ...] = ()
    found_by: Mapping[str, str] = field(default_factory=dict)
    missed: tuple[str, ...] = ()  # the keys of [extract] whose selectors matched nothing
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        date = self.published_at
        return asdict(self) | {"published_at": date.isoformat() if date else None}


async def previews(look: Look, urls: Sequence[str]) -> AsyncIterator[Preview]:
    """Yield one for each URL, in order. A URL that is given twice is fetched once."""
    tasks = {url: asyncio.create_task(_preview_url(look, url)) for url in dict.fromkeys(urls)}
    try:
        for url in urls:
            yield await tasks[url]
    finally:
        for task in tasks.values():
            task.cancel()


async def _preview_url(look: Look, url: str) -> Preview:
    try:
        response = await look.fetch(look.given(start_url(url)))
    except (ValueError, Unusable) as problem:
        return Preview(url, error=str(problem))
    return await preview_response(look, url, response)


async def preview_response(
    look: Look, url: str, response: Response, max_pages: int = paging.MAX_PAGES
) -> Preview:
    """Read a response as an article, and fetch its later pages."""
    try:
        doc = _document(look.reader, response)
        reading = look.reader.articles.read(doc, expect_article=True)
        if reading.article is None:
            fault = fault_of_reading(reading) or FAULTS[Kind.EMPTY]
            return Preview(url, error=fault.problem, missed=reading.missed)
        story = Story(look.reader, response, reading.article)
        notes = (*_notes(look.reader, doc), *await _complete(look, story, max_pages))
        return _refined(look, url, story, reading.missed, notes)
    except (Unreadable, Unusable) as problem:
        return Preview(url, error=str(problem))


def _document(reader: SourceReader, response: Response) -> Document:
    if listing := reader.listing(response):
        kind = "feed" if listing.is_feed else "sitemap"
        raise _unusable(f"it is a {kind} of {count(len(listing.entries), 'URL')}, not an article")
    if doc := reader.document(response):
        return doc
    raise _unusable("it is not a web page")


def _notes(reader: SourceReader, doc: Document) -> list[str]:
    """Say why a crawl would not store this page as it is shown."""
    if reader.scope.is_denied(doc.url) or not reader.scope.admits(doc.url):
        return ["a crawl would not follow a link here: links.deny or links.allow leaves it out"]
    if reader.scope.is_article(doc.url) is False:
        return ["a crawl would not store it: its URL matches nothing in links.articles"]
    if first := paging.first_page(doc):
        return [f"it is a later page of {first}, where a crawl would begin"]
    if reader.read(doc).kind is Kind.LIST:
        return ["a crawl would take it for a list page, unless links.articles matches its URL"]
    return []


async def _complete(look: Look, story: Story, max_pages: int) -> list[str]:
    """Fetch the later pages, and return a note if the last of them can never be had."""
    while request := story.next_request():
        if len(story.urls) >= max_pages:
            return [f"only its first {max_pages} pages are shown"]
        try:
            if fault := story.add(await look.fetch(request)):
                raise Unusable(fault)
        except Unusable as problem:
            if problem.outcome not in FINAL_OUTCOMES:
                raise _unusable(f"its later page {request.url} failed: {problem}") from None
            return [f"its later page {request.url} is left out: {problem}"]
    return []


def _refined(
    look: Look, url: str, story: Story, missed: tuple[str, ...], notes: tuple[str, ...]
) -> Preview:
    try:
        item = look.spider.refine(story.item(), story.first)
    except Exception as error:  # the user's own code
        raise _unusable(f"the spider's refine raised {describe_error(error)}") from None
    if item is None:
        raise _unusable("the spider's refine leaves it out")
    whole = story.whole()
    content, text = whole.content, whole.text
    if not isinstance(item.content, SanitizedHtml):
        content = sanitize(item.content, story.first.url)
        text = "\n".join(line for line in text_of(content).splitlines() if line.strip())
    found_by, author = dict(whole.found_by), item.author
    if look.reader.source.cms.author:
        found_by["author"], author = "cms.author", look.reader.source.cms.author
    fields = (item.title, content, text, item.published_at, None, author)
    return Preview(url, *fields, tuple(story.urls), found_by, missed, notes)


def _unusable(problem: str) -> Unusable:
    return Unusable(Fault(Outcome.FAILED, problem))
