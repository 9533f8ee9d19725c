"""What a crawl would store for one URL."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from scrapy.http import Response

from freshcrawl.config.source import start_url
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Problem, describe_error
from freshcrawl.crawl.reading import PROBLEMS, PagedArticle, SourceReader, problem_of_reading
from freshcrawl.dedup.text import text_of
from freshcrawl.extract import paging
from freshcrawl.extract.base import ReadingKind, Unreadable
from freshcrawl.extract.document import Document
from freshcrawl.extract.sanitize import image_urls, sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.items import SanitizedHtml
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.wording import count, one_line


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


async def previews(look: PageFetcher, urls: Sequence[str]) -> AsyncIterator[Preview]:
    """Yield one for each URL, in order. A URL that is given twice is fetched once."""
    tasks = {url: asyncio.create_task(_preview_url(look, url)) for url in dict.fromkeys(urls)}
    try:
        for url in urls:
            yield await tasks[url]
    finally:
        for task in tasks.values():
            task.cancel()


async def _preview_url(look: PageFetcher, url: str) -> Preview:
    try:
        response = await look.fetch(look.given(start_url(url)))
    except (ValueError, Unusable) as problem:
        return Preview(url, error=str(problem))
    return await preview_response(look, url, response)


async def preview_response(
    look: PageFetcher, url: str, response: Response, max_pages: int = paging.MAX_PAGES
) -> Preview:
    """Read a response as an article, and fetch its later pages."""
    try:
        doc = _document(look.reader, response)
        reading = look.reader.articles.read(doc, expect_article=True)
        if reading.article is None:
            fault = problem_of_reading(reading) or PROBLEMS[ReadingKind.EMPTY]
            return Preview(url, error=fault.message, missed=reading.missed)
        story = PagedArticle(look.reader, response, reading.article)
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
    if reader.read(doc).kind is ReadingKind.LIST:
        return ["a crawl would take it for a list page, unless links.articles matches its URL"]
    return []


async def _complete(look: PageFetcher, story: PagedArticle, max_pages: int) -> list[str]:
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
    look: PageFetcher,
    url: str,
    story: PagedArticle,
    missed: tuple[str, ...],
    notes: tuple[str, ...],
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
    return Unusable(Problem(Outcome.FAILED, problem))


_EDGE_WIDTH = 100  # characters of the first and the last paragraph in a summary


def describe(preview: Preview, *, whole_text: bool) -> str:
    """Return the fields with the rule that found each, and the text or its two ends."""
    lines = [preview.url]
    if preview.error:
        return "\n".join([*lines, _row("error", preview.error)])
    lines += _fields(preview)
    lines += [_row("warning", f"extract.{key} matches nothing here") for key in preview.missed]
    lines += [_row("note", note) for note in preview.notes]
    paragraphs = preview.text.splitlines()
    if whole_text:
        lines += ["", *(f"  {paragraph}" for paragraph in paragraphs)]
    elif paragraphs:
        lines.append(_row("begins", one_line(paragraphs[0], _EDGE_WIDTH)))
        lines.append(_row("ends", one_line(paragraphs[-1][::-1], _EDGE_WIDTH)[::-1]))
    return "\n".join(lines)


def _fields(preview: Preview) -> list[str]:
    date, images = preview.published_at, len(image_urls(preview.content))
    values = {
        "title": preview.title,
        "published_at": date.isoformat(" ") if date else None,
        "author": preview.author,
        "content": f"{count(len(preview.text), 'character')}, {count(images, 'image')}",
    }
    if len(preview.pages) > 1:
        values["next_page"] = f"{count(len(preview.pages), 'page')} joined"
    rows = []
    for name, value in values.items():
        rule = f"  [{preview.found_by[name]}]" if value and name in preview.found_by else ""
        rows.append(_row(name.removesuffix("_at"), f"{value or '(none found)'}{rule}"))
    return rows


def _row(label: str, value: str) -> str:
    return f"  {label:<10} {value}"
