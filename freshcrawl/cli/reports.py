"""Source reports as text and as JSON, for `status` and `doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from freshcrawl.messages import SOURCE, Template, located
from freshcrawl.messages.words import word
from freshcrawl.monitor.report import DuePage, SourceReport, SourceState
from freshcrawl.terminal import width_of, worded
from freshcrawl.wording import duration, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.pace import WaitingArticles

_AGO = Template("reports.ago", "{time} ago")
_AHEAD = Template("reports.ahead", "in {time}")
_NEVER_CRAWLED = Template("reports.never_crawled", "new")


def iso_time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def ago(seconds: float | None, now: float) -> str:
    return word("never") if seconds is None else _AGO(time=duration(max(now - seconds, 0)))


def ahead(seconds: float | None, now: float) -> str:
    if seconds is None:
        return "-"
    return word("now") if seconds <= now else _AHEAD(time=duration(seconds - now))


def state_of(report: SourceReport) -> str:
    """A source that was never crawled has its own text, since Chinese has another word for it."""
    return _NEVER_CRAWLED() if report.state is SourceState.NEW else word(report.state)


def source_json(report: SourceReport) -> dict[str, Any]:
    return {
        "name": report.name,
        "state": report.state,
        **report.page_counts._asdict(),
        "stored_articles": report.articles,  # `articles` is released, and counts pages
        "crawled_at": iso_time(report.crawled_at),
        "last_article_at": iso_time(report.last_article_at),
        "next_due": iso_time(report.next_due),
        "last_day": asdict(report.last_day),
        "problems": [
            {"problem": each.code, "message": each.message, "advice": each.full_advice(report.name)}
            for each in report.problems
        ],
        "warnings": list(report.warnings),
    }


def waiting_json(waiting: "WaitingArticles | None") -> dict[str, Any]:
    if waiting is None:
        return {"waiting": 0, "next_release": None}
    return {"waiting": waiting.count, "next_release": iso_time(waiting.next_at)}


def due_json(due: DuePage, now: float) -> dict[str, Any]:
    page = due.page
    when = iso_time(page.due if due.lane is None else now)
    return {"url": page.url, "source": page.source, "kind": page.kind, "due": when}


def problem_lines(report: SourceReport, prefix: str = "") -> Iterator[str]:
    for problem in report.problems:
        yield prefix + one_line(worded(located(SOURCE(name=report.name), problem.message)), 700)
        yield f"{' ' * width_of(prefix)}  {worded(problem.full_advice(report.name))}"
