"""Source reports as text and as JSON, for `status` and `doctor`."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from freshcrawl.monitor.report import DuePage, SourceReport
from freshcrawl.terminal import say
from freshcrawl.wording import duration, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.pace import WaitingArticles


def iso_time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def ago(seconds: float | None, now: float) -> str:
    return "never" if seconds is None else f"{duration(max(now - seconds, 0))} ago"


def ahead(seconds: float | None, now: float) -> str:
    return "-" if seconds is None else "now" if seconds <= now else f"in {duration(seconds - now)}"


def source_json(report: SourceReport) -> dict[str, Any]:
    return {
        "name": report.name,
        "state": report.state,
        **report.page_counts._asdict(),
        "crawled_at": iso_time(report.crawled_at),
        "last_article_at": iso_time(report.last_article_at),
        "next_due": iso_time(report.next_due),
        "last_day": asdict(report.last_day),
        "problems": [
            {"problem": each.code, "message": each.message, "advice": each.advice}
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


def say_problems(report: SourceReport, prefix: str = "") -> None:
    for problem in report.problems:
        say(f"{prefix}source {report.name}: {one_line(problem.message, 600)}")
        say(f"{' ' * len(prefix)}  {problem.advice.replace('NAME', report.name)}")
