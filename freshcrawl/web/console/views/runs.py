"""The pages that take writes back: runs with their rollback, and an article's versions."""

from collections import Counter
from dataclasses import replace

from starlette.responses import Response

from freshcrawl.gate.maintenance import history, review, rollback
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views.articles import COMPARED_CHARACTERS
from freshcrawl.web.service import parse_id

_RUNS_PER_PAGE = 30
_WRITES_PER_PAGE = 200


def show_runs(request: ConsoleRequest) -> Response:
    offset, source = (request.page_number - 1) * _RUNS_PER_PAGE, request.text("source")
    names = history.run_names(request.gate, source or None)[offset:]
    return request.render(
        "runs.html",
        source=source,
        runs=history.summaries(request.gate, names[:_RUNS_PER_PAGE], source or None),
        has_more=len(names) > _RUNS_PER_PAGE,
    )


def show_run(request: ConsoleRequest) -> Response:
    """Show what a rollback would do. A large run is planned a page at a time."""
    name, source = request.text("run"), request.text("source") or None
    found = history.summaries(request.gate, [name], source)
    if not found:
        raise RequestRefused(404, "no_run")
    offset = (request.page_number - 1) * _WRITES_PER_PAGE
    rows, has_more = rollback.plan_part(request.gate, name, source, _WRITES_PER_PAGE, offset)
    return request.render(
        "run.html",
        run=found[0],
        source=source or "",
        rows=sorted(rows, key=lambda row: row.step is not rollback.RollbackStep.SPARE),
        steps=Counter(row.step for row in rows),
        has_more=has_more,
        is_whole=not (has_more or offset),
    )


def start_rollback(request: ConsoleRequest) -> Response:
    """Without `apply` the task only plans the whole run."""
    name, source = request.text("run"), request.text("source")
    if not history.summaries(request.gate, [name], source or None):
        raise RequestRefused(404, "no_run")  # so no command takes the name for an option
    applies = bool(request.text("apply"))
    options = [f"--source={source}"] * bool(source) + ["--apply"] * applies
    kind = TaskKind.ROLLBACK if applies else TaskKind.ROLLBACK_PLAN
    return request.start_task(kind, name, "rollback", name, "--json", *options, source=source)


def show_version(request: ConsoleRequest) -> Response:
    """Show a version beside another: by default the latest of the others."""
    entry = _entry(request)
    versions = history.versions(request.gate, entry.id)
    by_number = {str(each.version): each for each in versions}
    if (shown := by_number.get(request.text("version"))) is None:
        raise RequestRefused(404, "no_version")
    others = [each for each in versions if each is not shown]
    other = by_number.get(request.text("with")) or next(iter(others), shown)
    as_update = replace(entry, title=shown.title, match_title=other.title, is_update=True)
    both = review.Comparison(as_update, shown.content, other.content)
    return request.render(
        "article_version.html",
        entry_id=entry.id,
        shown=shown,
        other=other,
        others=others,
        pair=MarkedPair.of(both, COMPARED_CHARACTERS),
        details=[
            (name, shown.details.get(name), other.details.get(name))
            for name in shown.details | other.details
            if shown.details.get(name) != other.details.get(name)
        ],
    )


def restore_version(request: ConsoleRequest) -> Response:
    entry, number = _entry(request), parse_id(request.text("version")) or 0
    history.restore_version(request.gate, entry.id, number)
    return request.redirect(link("/article", id=entry.id), "version_restored", number)


def _entry(request: ConsoleRequest) -> review.VerdictEntry:
    entry = review.find(request.gate, parse_id(request.text("id")) or 0)
    if entry is None:
        raise RequestRefused(404, "no_article")
    return entry
