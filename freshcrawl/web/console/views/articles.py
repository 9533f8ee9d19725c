"""The pages that list, find, export and show articles."""

import io
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, groupby
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response, StreamingResponse

from freshcrawl.config.prerequisites import named_images_folder
from freshcrawl.config.seeds import source_files
from freshcrawl.crawl.rereading import read_urls_again
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.gate import exporting
from freshcrawl.gate.maintenance import deleted_rows, history, review
from freshcrawl.gate.record import Record
from freshcrawl.gate.search import ArticleQuery, all_records, find_records
from freshcrawl.images import stored_image
from freshcrawl.messages import Template
from freshcrawl.monitor.report import crawls_of, is_paused
from freshcrawl.targets.links import link_to
from freshcrawl.web.console import frames
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.reader import readable_html
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.templating import link, outside_link, templates
from freshcrawl.web.console.views.crawls import pages_at
from freshcrawl.web.service import parse_id
from freshcrawl.wording import one_line

_ARTICLES_PER_PAGE = 30
_EXPORTED_AT_ONCE = 100
COMPARED_CHARACTERS = 100_000

_NO_DAY = Template("articles.no_day", '"{day}" is not a day; write it like 2026-01-31')


def _query(request: ConsoleRequest) -> ArticleQuery:
    arrived = None
    if text := request.text("day"):
        try:
            day = date.fromisoformat(text)
            start, end = (
                int(datetime.combine(each, time(), request.localizer.zone).timestamp())
                for each in (day, day + timedelta(days=1))
            )
        except (ValueError, OverflowError):
            raise ConfigError(_NO_DAY(day=one_line(text, 40))) from None
        arrived = start, end
    verdict = request.choice("verdict", VerdictKind)
    return ArticleQuery(request.text("q"), verdict, request.text("source") or None, arrived)


def show_articles(request: ConsoleRequest) -> Response:
    query, gate = _query(request), request.gate
    offset = (request.page_number - 1) * _ARTICLES_PER_PAGE
    found = find_records(gate.catalog, query, _ARTICLES_PER_PAGE + 1, offset)
    shown, pages = found[:_ARTICLES_PER_PAGE], []
    with request.if_available():
        shown = deleted_rows.up_to_date(gate, shown)
    if query.text and query == ArticleQuery(query.text) and not (found or offset):
        # An article that never reached the gate has its reason in the frontier.
        with request.if_available():
            pages = pages_at(request, query.text)
    by_day = groupby(
        review.entries(gate, shown), lambda entry: request.localizer.local(entry.arrived_at).date()
    )
    is_narrowed = bool(query.text or query.source or query.arrived)
    response = request.render(
        "articles.html",
        query=query,
        sources=sorted({*source_files(request.config.seeds), *filter(None, [query.source])}),
        days=[(day, list(entries)) for day, entries in by_day],
        has_more=len(found) > _ARTICLES_PER_PAGE,
        counts=None if is_narrowed else review.counts(gate),
        pages=pages,
    )
    response.background = BackgroundTask(request.console.refresh_search)  # while someone types
    return response


def export(request: ConsoleRequest) -> Response:
    """Send all pages of the list. After a later failure the browser reports a broken download."""
    gate, is_csv = request.gate, request.text("format") == "csv"
    batches = all_records(gate.catalog, _query(request), _EXPORTED_AT_ONCE)

    def pieces() -> Iterator[bytes]:
        for number, records in enumerate(chain([next(batches, [])], batches)):
            articles, file = exporting.exported_records(gate, records), io.StringIO(newline="")
            if is_csv:
                exporting.write_csv(articles, file, has_heading=number == 0)
            else:
                exporting.write_json_lines(articles, file)
            yield file.getvalue().encode(errors="replace")

    later = pieces()
    first = next(later)  # so that a CMS that is down gives a page with the error
    today = request.localizer.local(request.localizer.now).date()
    name = f"articles-{today}.{'csv' if is_csv else 'jsonl'}"
    return StreamingResponse(
        chain([first], later),
        media_type="text/csv" if is_csv else "application/x-ndjson",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _record(request: ConsoleRequest) -> Record:
    record = request.gate.catalog.get(parse_id(request.text("id")))
    if record is None:
        raise RequestRefused(404, "no_article")
    return record


def show_article(request: ConsoleRequest) -> Response:
    gate = request.gate
    [record] = deleted_rows.up_to_date(gate, [_record(request)])
    found = review.comparison(gate, record.id)
    if found is None:
        raise RequestRefused(404, "no_article")
    has_match = record.match_id not in (None, record.id) or record.holds_update
    is_awaited = deleted_rows.is_awaited(record)
    return request.render(
        "article.html",
        entry=found.entry,
        record=record,
        has_text=bool(found.content),
        pair=MarkedPair.of(found, COMPARED_CHARACTERS) if has_match else None,
        cms_link=_cms_link(request, record),
        versions=history.versions(gate, record.id) if record.row_id else [],
        is_gone=is_awaited or deleted_rows.is_deleted(record),
        can_fetch=bool(record.source and record.url),
    )


def _cms_link(request: ConsoleRequest, record: Record) -> str | None:
    target, site_url = request.gate.target, request.config.site_url
    return outside_link(link_to(target, record.row_id, site_url)) if record.row_id else None


def show_text(request: ConsoleRequest) -> Response:
    """The frame with an article as its readers will see it, or with one of its versions."""
    catalog = request.gate.catalog
    record, row = catalog.current(_record(request))
    if number := parse_id(request.text("version")):
        kept = history.versions(request.gate, record.id)
        text = next(((each.title, each.content) for each in kept if each.version == number), None)
    elif row:
        text = row.title, row.content
    else:
        held = catalog.held(record)
        text = (held.article.title, held.article.content) if held else None
    if text is None:
        raise RequestRefused(404, "no_article")
    base_url = _cms_link(request, record) or request.config.site_url
    body = readable_html(text[1], base_url, _pictures(request))
    page = templates().get_template("article_text.html")
    return frames.document(page.render(t=request.localizer, title=text[0], body=body))


def _pictures(request: ConsoleRequest) -> Path | None:
    with suppress(FreshcrawlError):  # a remote folder, which a crawl refuses too
        return named_images_folder(request.config, request.console.service.settings)
    return None


def show_picture(request: ConsoleRequest) -> Response:
    folder = _pictures(request)
    found = stored_image(folder, request.text("name")) if folder else None
    if found is None:
        raise RequestRefused(404, "missing")
    return FileResponse(found[0], media_type=found[1], headers={"Cache-Control": "private"})


def fetch_again(request: ConsoleRequest) -> Response:
    """Let a deleted article in again, and crawl its page unless its text was kept."""
    [record] = deleted_rows.up_to_date(request.gate, [_record(request)])
    page, source = link("/article", id=record.id), record.source or ""
    if not (deleted_rows.is_deleted(record) or deleted_rows.is_awaited(record)):
        return request.redirect(page, "not_deleted")
    # First, so that an article is never let in while a 304 stands in front of it.
    read_urls_again(request.frontier, [(record.source, record.url)])
    record = deleted_rows.let_in(request.gate, record.id) or record
    if not deleted_rows.is_awaited(record):
        return request.redirect(page, "judged_again")
    crawls = crawls_of(request.frontier, request.config.seeds, [source])
    if not crawls or is_paused(request.frontier, source):
        return request.redirect(page, "let_in_paused" if crawls else "let_in")
    return request.start_task(TaskKind.CRAWL, source, "crawl", *crawls[0], source=source)
