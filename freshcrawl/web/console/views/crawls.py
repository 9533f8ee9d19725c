"""The pages about crawling: the overview, the schedule and one page's history."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from statistics import fmean
from typing import Any

from starlette.responses import Response

from freshcrawl.config.source import start_url
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.explanation import Explanation, explain
from freshcrawl.crawl.job import PAUSED_STATE
from freshcrawl.crawl.schedule import FRESHNESS_NOTE, Schedule
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.counts import Counts
from freshcrawl.frontier.page import NEVER, PageRecord, page_id
from freshcrawl.gate.maintenance.review import counts
from freshcrawl.gate.source_counts import articles_by_source
from freshcrawl.monitor.activity import plans, total
from freshcrawl.monitor.report import (
    SourceReport,
    SourceState,
    due_next,
    source_reports,
    with_articles,
)
from freshcrawl.urls import url_key
from freshcrawl.web.console import charts
from freshcrawl.web.console.charts import Chart, ChartPeriod, Timeline
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views.settings import server_state
from freshcrawl.web.service import parse_id
from freshcrawl.wording import size

_FIRST_DAY_SECONDS = 23 * 3600  # what the chart of a day is sure to cover
_IDLE_SECONDS = 2 * DAY  # a daily cron job has missed a run


def show_overview(request: ConsoleRequest) -> Response:
    values: dict[str, Any] = {"verdicts": None, "reports": None, "overdue": []}
    with request.if_available():
        values["verdicts"] = counts(request.gate)
    with request.if_available():
        values |= _crawl_figures(request)
    values |= server_state(request)
    return request.render("overview.html", periods=list(ChartPeriod), **values)


def _crawl_figures(request: ConsoleRequest) -> dict[str, Any]:
    by_hour = request.console.activity.read(request.frontier).by_hour
    now = request.localizer.now
    is_first_day = min(by_hour, default=now) > now - _FIRST_DAY_SECONDS
    default_period = ChartPeriod.DAY if is_first_day else ChartPeriod.WEEK
    period = request.choice("period", ChartPeriod) or default_period
    timeline = Timeline.of(period, request.localizer)
    slots = [total(hours) for hours in timeline.gather(by_hour.items())]
    reports = source_reports(request.frontier, request.config.seeds)
    latest = plans(request.frontier)
    pages = [plan.pages for plan in latest.values()]
    return {
        "period": period,
        "reports": reports,
        "overdue": [each for each in reports if _is_overdue(each, request.frontier.now())],
        "total": total(slots),
        "freshness": fmean([p.freshness for p in latest.values()], pages) if latest else None,
        "estimated_at": max((plan.made * DAY for plan in latest.values()), default=None),
        "charts": _bar_charts(request, timeline, slots)
        | {"freshness": _freshness_chart(request, timeline, latest)},
    }


def counted_reports(request: ConsoleRequest, *names: str) -> list[SourceReport]:
    """Report on these sources or on all, with their numbers of articles if the CMS answers."""
    reports = source_reports(request.frontier, request.config.seeds, names=names or None)
    with request.if_available():
        return with_articles(reports, articles_by_source(request.gate.catalog.run))
    return reports


def _is_overdue(report: SourceReport, now: float) -> bool:
    """Whether pages are due and no crawl comes for them, as when a cron job has broken."""
    is_due = report.next_due is not None and report.next_due <= now
    is_idle = report.crawled_at is not None and now - report.crawled_at > _IDLE_SECONDS
    return report.state is SourceState.OK and is_due and is_idle


def _bar_charts(
    request: ConsoleRequest, timeline: Timeline, slots: list[Counts]
) -> dict[str, Chart]:
    articles = {
        "new": [each.new + each.pending for each in slots],
        "updated": [each.updated for each in slots],
        "stopped": [each.duplicates + each.held for each in slots],
    }
    fetches = {
        "changed": [each.fetched - each.unchanged for each in slots],
        "unchanged": [each.unchanged for each in slots],
        "failed": [each.errors for each in slots],
    }
    traffic = {
        "downloaded": [each.bytes_fetched for each in slots],
        "saved": [each.bytes_saved for each in slots],
    }
    return {
        "articles": charts.stacked(
            timeline, articles, "{:,}".format, request.localizer.short_number
        ),
        "fetches": charts.stacked(timeline, fetches, "{:,}".format, request.localizer.short_number),
        "traffic": charts.stacked(timeline, traffic, size, lambda n: size(n).replace(".0", "")),
    }


def _freshness_chart(
    request: ConsoleRequest, timeline: Timeline, latest: Mapping[str, Plan]
) -> Chart:
    """Average the jobs' estimates in each slot, each job by its number of pages."""
    estimates = [
        (at, (share, plan.pages))
        for job, plan in latest.items()
        for at, share in request.frontier.get_state(job, FRESHNESS_NOTE) or ()
    ]
    means = [
        fmean([share for share, _ in slot], [pages for _, pages in slot]) if slot else None
        for slot in timeline.gather(estimates)
    ]
    return charts.shares(timeline, "freshness", means)


_DUE_PAGES_SHOWN = 30


def show_schedule(request: ConsoleRequest) -> Response:
    query, source = request.text("url"), request.text("source")
    if query and (pages := pages_at(request, query)):
        return request.redirect(link("/page", id=min(pages, key=lambda p: p.source != source).id))
    page_counts = request.frontier.page_counts()
    chosen = [source] if source in page_counts else list(page_counts)
    due = due_next(request.frontier, chosen, _DUE_PAGES_SHOWN)
    return request.render(
        "schedule.html",
        query=query,
        source=source,
        sources=sorted(page_counts),
        paused=sorted(request.frontier.sources_with_state(chosen, PAUSED_STATE)),
        page_counts=[page_counts[name] for name in chosen],
        due=list(zip(due, _explanations(request, (each.page for each in due)), strict=True)),
    )


def show_page(request: ConsoleRequest) -> Response:
    pages = request.frontier.pages([parse_id(request.text("id")) or 0])
    if not pages:
        raise RequestRefused(404, "no_page")
    [why] = _explanations(request, pages)
    return request.render("page.html", page=why.page, why=why, is_retired=why.page.due == NEVER)


def pages_at(request: ConsoleRequest, text: str) -> list[PageRecord]:
    """Return each source's record of a URL, or none if the text is no URL."""
    with suppress(ValueError):
        key = url_key(start_url(text))
        return request.frontier.pages(
            [page_id(source, key) for source in request.frontier.page_counts()]
        )
    return []


def _explanations(request: ConsoleRequest, pages: Iterable[PageRecord]) -> list[Explanation]:
    pages, now = list(pages), request.frontier.now()
    schedules = {
        name: Schedule.stored(request.frontier, name) for name in {p.source for p in pages}
    }
    return [explain(page, schedules[page.source], now) for page in pages]
