"""The schedule: what is due next and why, and one page's history."""

from collections.abc import Iterable
from contextlib import suppress

from starlette.responses import Response

from freshcrawl.config.source import start_url
from freshcrawl.crawl.explanation import Explanation, explain
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.frontier.page import NEVER, PageRecord, page_id
from freshcrawl.monitor.report import due_next
from freshcrawl.urls import url_key
from freshcrawl.web.console.call import Call, Refusal
from freshcrawl.web.console.rendering import link

_LISTED = 30
_MAX_ID_DIGITS = 19


def show_all(call: Call) -> Response:
    sought, source = call.text("url"), call.text("source")
    if sought and (pages := pages_at(call, sought)):
        return call.redirect(link("/page", id=min(pages, key=lambda p: p.source != source).id))
    census = call.frontier.census()
    chosen = [source] if source in census else list(census)
    due = due_next(call.frontier, chosen, _LISTED)
    return call.render(
        "schedule.html",
        sought=sought,
        source=source,
        sources=sorted(census),
        census=[census[name] for name in chosen],
        due=list(zip(due, explained(call, (each.page for each in due)), strict=True)),
    )


def show(call: Call) -> Response:
    text = call.text("id")
    is_id = text.isascii() and text.isdigit() and len(text) <= _MAX_ID_DIGITS and int(text) < 2**63
    pages = call.frontier.pages([int(text)]) if is_id else []
    if not pages:
        raise Refusal(404, "no_page")
    [why] = explained(call, pages)
    return call.render("page.html", page=why.page, why=why, is_retired=why.page.due == NEVER)


def pages_at(call: Call, text: str) -> list[PageRecord]:
    """Return each source's record of a URL, or none if the text is no URL."""
    with suppress(ValueError):
        key = url_key(start_url(text))
        return call.frontier.pages([page_id(source, key) for source in call.frontier.census()])
    return []


def explained(call: Call, pages: Iterable[PageRecord]) -> list[Explanation]:
    pages, now = list(pages), call.frontier.now()
    schedules = {name: Schedule.stored(call.frontier, name) for name in {p.source for p in pages}}
    return [explain(page, schedules[page.source], now) for page in pages]
