"""What a crawl would store for one URL."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.http import Response

from freshcrawl.config.source import Source, start_url
from freshcrawl.crawl.lists import ListPosition, PagedList, SourceLists
from freshcrawl.crawl.problems import FINAL_OUTCOMES, Problem, describe_error
from freshcrawl.crawl.reading import PROBLEMS, PagedArticle, SourceReader, problem_of_reading
from freshcrawl.dedup.article import DETAIL_FIELDS, Article, read_article
from freshcrawl.dedup.text import is_blank, text_of
from freshcrawl.extract import paging
from freshcrawl.extract.base import Reading, ReadingKind, RuleEffect, Unreadable
from freshcrawl.extract.directives import reservation
from freshcrawl.extract.document import Document
from freshcrawl.extract.sanitize import image_urls, sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.items import SanitizedHtml
from freshcrawl.messages import Template, fetching, listed, message_of, problems, reasons
from freshcrawl.messages.words import word
from freshcrawl.preview import effects
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.list_finder import data_in, read_list_page
from freshcrawl.preview.serial import SerialPreview
from freshcrawl.terminal import padded, worded
from freshcrawl.urls import url_key
from freshcrawl.wording import count, one_line

IS_FEED = Template(
    "preview.is_feed",
    "it is a feed of {n:,} URL, not an article",
    "it is a feed of {n:,} URLs, not an article",
)
IS_SITEMAP = Template(
    "preview.is_sitemap",
    "it is a sitemap of {n:,} URL, not an article",
    "it is a sitemap of {n:,} URLs, not an article",
)
NOT_A_WEB_PAGE = Template("preview.not_a_web_page", "it is not a web page")
NOT_FOLLOWED = Template(
    "preview.not_followed",
    "a crawl would not follow a link here: links.deny or links.allow leaves it out",
)
NOT_STORED = Template(
    "preview.not_stored", "a crawl would not store it: its URL matches nothing in links.articles"
)
IS_LATER_PAGE = Template(
    "preview.is_later_page", "it is a later page of {url}, where a crawl would begin"
)
LOOKS_LIKE_LIST = Template(
    "preview.looks_like_list",
    "a crawl would take it for a list page, unless links.articles matches its URL",
)
DEPENDS_ON_SITE = Template(
    "preview.depends_on_site",
    "one page cannot show whether this is a post, so a crawl decides after it has read the rest "
    "of the site; a pattern in links.articles would settle it",
)
FIRST_PAGES_ONLY = Template("preview.first_pages_only", "only its first {limit} pages are shown")
LATER_PAGE_FAILED = Template("preview.later_page_failed", "its later page {url} failed: {problem}")
LATER_PAGE_LEFT_OUT = Template(
    "preview.later_page_left_out", "its later page {url} is left out: {problem}"
)
REFINE_RAISED = Template("preview.refine_raised", "the spider's refine raised {error}")
REFINE_DROPPED = Template("preview.refine_dropped", "the spider's refine leaves it out")
NOTHING_LEFT = Template(
    "preview.nothing_left", "a crawl would not store it: the rules leave neither text nor images"
)

IS_DATA = Template(
    "preview.is_data", "it is JSON, not an article; `freshcrawl add URL --dry-run` proposes a list"
)
NOTHING_NEW = Template(
    "preview.nothing_new", "it has no link that the page before it lacks, so a crawl stops here"
)
_MISSED = Template("describe.missed", "extract.{key} matches nothing here")
_NONE = Template("describe.none", "(none)")
_JOINED = Template("describe.joined", "{pages} joined")
_NONE_FOUND = Template("describe.none_found", "(none found)")

_LIST_PAGES = 2  # enough to show that the paging works
_EDGE_WIDTH = 100  # characters shown of the first and the last paragraph


@dataclass(frozen=True)
class Preview:
    """The article that a crawl would store for a URL, or the error that prevents it."""

    url: str
    article: Article = Article("", "")  # noqa: RUF009  # it is frozen
    text: str = ""
    error: str | None = None
    pages: tuple[str, ...] = ()
    found_by: Mapping[str, str] = field(default_factory=dict)
    missed: tuple[str, ...] = ()  # the keys of [extract] whose selectors matched nothing
    notes: tuple[str, ...] = ()
    rules: tuple[RuleEffect, ...] = ()
    filtered: str | None = None  # why the source's filter keeps it out
    filter_notes: tuple[str, ...] = ()
    links: tuple[str, ...] = ()  # of a list's page, which has no article
    next_page: str | None = None  # the request for the list's next page

    def as_json(self) -> dict[str, Any]:
        """Return a line of `preview --json`, which has every key even after an error."""
        article, date = self.article, self.article.published_at
        return {
            "url": self.url,
            "title": article.title,
            "content": article.content,
            "text": self.text,
            "published_at": date.isoformat() if date else None,
            "error": self.error,
            "author": article.author,
            "pages": self.pages,
            "found_by": self.found_by,
            "missed": self.missed,
            "notes": self.notes,
            "rules": list(map(effects.effect_json, self.rules)),
            "filtered": self.filtered,
            "filter": self.filter_notes,
            "links": self.links,
            "next_page": self.next_page,
            **{name: getattr(article, name) for name in DETAIL_FIELDS},
        }


async def previews(fetcher: PageFetcher, urls: Sequence[str]) -> AsyncIterator[Preview]:
    """Yield a preview for each URL, in order. A URL that is given twice is fetched once."""
    tasks = {url: asyncio.create_task(_preview_url(fetcher, url)) for url in dict.fromkeys(urls)}
    try:
        for url in urls:
            yield await tasks[url]
    finally:
        for task in tasks.values():
            task.cancel()


async def _preview_url(fetcher: PageFetcher, url: str) -> Preview:
    try:
        if found := _place_in_list(fetcher.reader.source, start_url(url)):
            return replace((await _preview_list_page(fetcher, *found))[0], url=url)
        response = await fetcher.fetch(fetcher.given(start_url(url)))
    except (ValueError, Unusable) as error:
        return Preview(url, error=message_of(error))
    return await preview_response(fetcher, url, response)


async def list_previews(fetcher: PageFetcher) -> AsyncIterator[Preview]:
    """Yield a preview of the first pages of each of the source's lists."""
    for paged in SourceLists(fetcher.reader.source).lists.values():
        position: ListPosition | None = paged.first
        before: set[str] = set()
        for _ in range(_LIST_PAGES):
            if position is None:
                break
            preview, position = await _preview_list_page(fetcher, paged, position)
            if before and preview.links and before.issuperset(preview.links):
                preview = replace(preview, notes=(NOTHING_NEW(),), next_page=None)
            before = set(preview.links)
            yield preview


def _place_in_list(source: Source, url: str) -> tuple[PagedList, ListPosition] | None:
    """A list is named by its `url` as the file has it, or by the address of one of its pages."""
    lists = SourceLists(source)
    for paged in lists.lists.values():
        if url_key(url) in (url_key(paged.table.url), url_key(paged.table.first_url)):
            return paged, paged.first
    return lists.find(url, {})


async def _preview_list_page(
    fetcher: PageFetcher, paged: PagedList, position: ListPosition
) -> tuple[Preview, ListPosition | None]:
    request = paged.request(position)
    request.meta["is_start_request"] = position == paged.first
    shown = _request_line(request)
    try:
        page = read_list_page(fetcher, paged, position, await fetcher.fetch(request))
    except (Unreadable, Unusable) as error:
        return Preview(shown, error=message_of(error)), None
    if not page.links:
        return Preview(shown, error=page.answer.why_empty or problems.LIST_HAS_NO_LINK()), None
    following = page.following and _request_line(paged.request(page.following))
    return Preview(shown, links=page.links, next_page=following), page.following


def _request_line(request: Request) -> str:
    return (
        f"{request.url} POST {request.body.decode()}" if request.method == "POST" else request.url
    )


async def preview_response(
    fetcher: PageFetcher, url: str, response: Response, max_pages: int = paging.MAX_PAGES
) -> Preview:
    """Read a response as an article, and fetch its later pages."""
    try:
        doc = document_of(fetcher, response)
        if fetcher.reader.source.serial:
            return await _preview_serial(fetcher, url, doc, max_pages)
        reading = fetcher.reader.articles.read(doc, expect_article=True)
        if reading.article is None:
            return _no_article(url, reading)
        paged = PagedArticle(fetcher.reader, response, reading.article)
        later: list[Response] = []
        notes = _notes(fetcher.reader, doc)
        notes += await _fetch_later_pages(fetcher, paged, max_pages, later)
        preview = _refined(fetcher, url, paged, reading.missed, tuple(notes))
        return _with_rules(preview, fetcher.reader, paged, doc, later)
    except (Unreadable, Unusable) as error:
        return Preview(url, error=message_of(error))


async def _preview_serial(fetcher: PageFetcher, url: str, doc: Document, max_pages: int) -> Preview:
    serial = SerialPreview(fetcher, doc, max_pages)
    article = await serial.read()
    notes = serial.notes + [FIRST_PAGES_ONLY(limit=max_pages)] * serial.is_cut
    text = "\n".join(filter(str.strip, text_of(article.content).splitlines()))
    preview = Preview(url, article, text, notes=tuple(notes))
    if serial.is_book:
        return preview
    rules = tuple(effects.page_effects(fetcher.reader.rules, [doc]))
    return _with_filter(replace(preview, pages=tuple(serial.pages), rules=rules), fetcher.reader)


def preview_first_page(reader: SourceReader, response: Response, doc: Document) -> Preview:
    """Read a page that is at hand, and fetch nothing."""
    try:
        reading = reader.articles.read(doc, expect_article=True)
        if reading.article is None:
            return _no_article(doc.url, reading)
        paged = PagedArticle(reader, response, reading.article)
        article, whole = read_article(ItemAdapter(paged.item()))[0], paged.whole()
        preview = Preview(doc.url, article, whole.text, missed=reading.missed)
        return _with_rules(preview, reader, paged, doc, [])
    except Unreadable as error:
        return Preview(doc.url, error=message_of(error))


def _no_article(url: str, reading: Reading) -> Preview:
    problem = problem_of_reading(reading) or PROBLEMS[ReadingKind.EMPTY]
    return Preview(url, error=problem.message, missed=reading.missed)


def document_of(fetcher: PageFetcher, response: Response) -> Document:
    reader = fetcher.reader
    if listing := reader.listing(response):
        template = IS_FEED if listing.is_feed else IS_SITEMAP
        raise _unusable(template(n=len(listing.entries)))
    if data_in(fetcher, response) is not None:
        raise _unusable(IS_DATA())
    if doc := reader.document(response):
        return doc
    raise _unusable(NOT_A_WEB_PAGE())


def _notes(reader: SourceReader, doc: Document) -> list[str]:
    """Say why a crawl would not store this page as it is shown."""
    if reader.scope.is_denied(doc.url) or not reader.scope.admits(doc.url):
        return [NOT_FOLLOWED()]
    if reader.scope.is_article(doc.url) is False:
        return [NOT_STORED()]
    if reader.source.skip_reserved and (word := reservation(doc)):
        return [fetching.RESERVED(word=word)]
    if first := paging.first_page(doc):
        return [IS_LATER_PAGE(url=first)]
    reading = reader.read(doc)
    if reading.doubt:
        return [DEPENDS_ON_SITE()]
    if reading.kind is ReadingKind.LIST:
        return [LOOKS_LIKE_LIST()]
    return []


async def _fetch_later_pages(
    fetcher: PageFetcher, paged: PagedArticle, max_pages: int, fetched: list[Response]
) -> list[str]:
    """Fetch the later pages into `fetched`, and return a note if one is left out for good."""
    while request := paged.next_request():
        if len(paged.urls) >= max_pages:
            return [FIRST_PAGES_ONLY(limit=max_pages)]
        try:
            fetched.append(await fetcher.fetch(request))
            if problem := paged.add(fetched[-1]):
                raise Unusable(problem)
        except Unusable as error:
            cause = message_of(error)
            if error.outcome not in FINAL_OUTCOMES:
                raise _unusable(LATER_PAGE_FAILED(url=request.url, problem=cause)) from None
            return [LATER_PAGE_LEFT_OUT(url=request.url, problem=cause)]
    return []


def _refined(
    fetcher: PageFetcher,
    url: str,
    paged: PagedArticle,
    missed: tuple[str, ...],
    notes: tuple[str, ...],
) -> Preview:
    """Pass the article through the spider's `refine`, and read its item as the pipelines do."""
    given = paged.item()
    try:
        item = fetcher.spider.refine(given, paged.first)
    except Exception as error:  # the user's own code
        raise _unusable(REFINE_RAISED(error=describe_error(error))) from None
    if item is None:
        raise _unusable(REFINE_DROPPED())
    article, warnings = read_article(ItemAdapter(item))
    whole = paged.whole()
    content, text, found_by = whole.content, whole.text, dict(whole.found_by)
    if not isinstance(item.content, SanitizedHtml):
        content = sanitize(article.content, paged.first.url, fetcher.reader.source.extract.players)
        text = "\n".join(line for line in text_of(content).splitlines() if line.strip())
    if author := fetcher.reader.source.cms.author:
        found_by["author"] = "cms.author"
    article = replace(article, content=content, author=author or article.author)
    return Preview(
        url, article, text, None, tuple(paged.urls), found_by, missed, (*notes, *warnings)
    )


def _with_rules(
    preview: Preview,
    reader: SourceReader,
    paged: PagedArticle,
    doc: Document,
    later: list[Response],
) -> Preview:
    """Add what the source's cleaning rules did, and what its filter says."""
    rules = reader.rules
    joined = [each for each in later if each.url in paged.urls and (rules.remove or rules.replace)]
    docs = [doc, *filter(None, map(reader.document, joined))]
    done = (*effects.page_effects(rules, docs), *paged.effects)
    return _with_filter(replace(preview, rules=done), reader)


def _with_filter(preview: Preview, reader: SourceReader) -> Preview:
    article, now = preview.article, time.time()
    text = text_of(article.content)
    if is_blank(article.content, text):
        preview = replace(preview, notes=(*preview.notes, NOTHING_LEFT()))
    if (wanted := reader.source.article_filter) is None:
        return preview
    why = wanted.reason_against(article, text, now)
    notes = tuple(effects.filter_notes(wanted, article, text, now))
    return replace(preview, filtered=why and reasons.FILTERED(why=why), filter_notes=notes)


def _unusable(problem: str) -> Unusable:
    return Unusable(Problem(Outcome.FAILED, problem))


def describe(preview: Preview, *, whole_text: bool) -> str:
    """Return the fields with the rule that found each, and the text or its start and end."""
    lines = [preview.url]
    if preview.error:
        return "\n".join([*lines, _row("error", preview.error)])
    if preview.links:
        lines.append(_row("list", count(len(preview.links), "link")))
        lines += [_row("", link) for link in preview.links]
        lines.append(_row("next", preview.next_page or _NONE()))
        return "\n".join([*lines, *(_row("note", note) for note in preview.notes)])
    lines += _fields(preview)
    lines += [_row("warning", _MISSED(key=key)) for key in preview.missed]
    for effect in preview.rules:
        lines.append(_row("rule" if effect.changes else "warning", effects.summary_of(effect)))
        lines += [_row("", f"  {worded(example)}") for example in effects.examples_of(effect)]
    lines += [_row("filter", note) for note in preview.filter_notes]
    lines += [_row("note", note) for note in filter(None, (preview.filtered, *preview.notes))]
    paragraphs = preview.text.splitlines()
    if whole_text:
        lines += ["", *(f"  {paragraph}" for paragraph in paragraphs)]
    elif paragraphs:
        lines.append(_row("begins", one_line(paragraphs[0], _EDGE_WIDTH)))
        lines.append(_row("ends", one_line(paragraphs[-1][::-1], _EDGE_WIDTH)[::-1]))
    return "\n".join(lines)


def _fields(preview: Preview) -> list[str]:
    article = preview.article
    date, images = article.published_at, len(image_urls(article.content))
    values = {
        "title": article.title,
        "published_at": date.isoformat(" ") if date else None,
        "author": article.author,
        "content": listed(count(len(preview.text), "character"), count(images, "image")),
    }
    if len(preview.pages) > 1:
        values["next_page"] = _JOINED(pages=count(len(preview.pages), "page"))
    for name, detail in article.details().items():
        values[name] = one_line(", ".join(detail) if isinstance(detail, tuple) else str(detail))
    rows = []
    for name, value in values.items():
        rule = f"  [{worded(preview.found_by[name])}]" if value and name in preview.found_by else ""
        rows.append(_row(name.removesuffix("_at"), worded(value or _NONE_FOUND()) + rule))
    return rows


def _row(label: str, value: str) -> str:
    return f"  {padded(word(label), 10)} {worded(value)}"
