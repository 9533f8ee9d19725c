"""The overview: what needs attention, and then how the crawls are doing."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from starlette.responses import Response

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import FRESHNESS_NOTE
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.counts import Counts
from freshcrawl.gate.maintenance.verdicts import counts
from freshcrawl.monitor.report import SourceReport, SourceState, source_reports
from freshcrawl.web.activity import plans, total
from freshcrawl.web.console import charts
from freshcrawl.web.console.call import Call
from freshcrawl.web.console.charts import Chart, Period, Timeline
from freshcrawl.wording import size

_FIRST_DAY_SECONDS = 23 * 3600  # what the chart of a day is sure to cover
_IDLE_SECONDS = 2 * DAY  # a daily cron job has missed a run


def show(call: Call) -> Response:
    values: dict[str, Any] = {"verdicts": None, "reports": None, "neglected": []}
    with call.if_available():
        values["verdicts"] = counts(call.gate)
    with call.if_available():
        values |= _of_crawls(call)
    return call.render("overview.html", periods=list(Period), **values)


def _of_crawls(call: Call) -> dict[str, Any]:
    by_hour = call.console.activity.read(call.frontier).by_hour
    is_first_day = min(by_hour, default=call.words.now) > call.words.now - _FIRST_DAY_SECONDS
    period = call.choice("period", Period) or (Period.DAY if is_first_day else Period.WEEK)
    timeline = Timeline.of(period, call.words)
    slots = [total(tallies) for tallies in timeline.gather(by_hour.items())]
    reports, latest = source_reports(call.frontier, call.config.seeds), plans(call.frontier)
    pages = [plan.pages for plan in latest.values()]
    return {
        "period": period,
        "reports": reports,
        "neglected": [each for each in reports if _is_neglected(each, call.frontier.now())],
        "total": total(slots),
        "freshness": fmean([p.freshness for p in latest.values()], pages) if latest else None,
        "estimated_at": max((plan.made * DAY for plan in latest.values()), default=None),
        "charts": _bar_charts(call, timeline, slots)
        | {"freshness": _freshness_chart(call, timeline, latest)},
    }


def _is_neglected(report: SourceReport, now: float) -> bool:
    """Whether pages are due and no crawl comes for them, as when a cron job has broken."""
    is_due = report.next_due is not None and report.next_due <= now
    is_idle = report.crawled_at is not None and now - report.crawled_at > _IDLE_SECONDS
    return report.state is SourceState.OK and is_due and is_idle


def _bar_charts(call: Call, timeline: Timeline, slots: list[Counts]) -> dict[str, Chart]:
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
        "articles": charts.stacked(timeline, articles, "{:,}".format, call.words.brief),
        "fetches": charts.stacked(timeline, fetches, "{:,}".format, call.words.brief),
        "traffic": charts.stacked(timeline, traffic, size, lambda n: size(n).replace(".0", "")),
    }


def _freshness_chart(call: Call, timeline: Timeline, latest: Mapping[str, Plan]) -> Chart:
    """Average the jobs' estimates in each slot, each job by its number of pages."""
    estimates = [
        (at, (share, plan.pages))
        for job, plan in latest.items()
        for at, share in call.frontier.note(job, FRESHNESS_NOTE) or ()
    ]
    means = [
        fmean([share for share, _ in slot], [pages for _, pages in slot]) if slot else None
        for slot in timeline.gather(estimates)
    ]
    return charts.shares(timeline, "freshness", means)
