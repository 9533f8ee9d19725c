"""The page that audits the table for duplicates, cleans them up and undoes a cleanup."""

import math

from starlette.responses import Response

from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import last_audit
from freshcrawl.gate.maintenance.cleanup_plan import preview
from freshcrawl.gate.maintenance.review import comparison
from freshcrawl.targets.books import with_books
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.templating import link
from freshcrawl.web.console.views.review import render_with_decisions
from freshcrawl.web.service import parse_id

_PAIRS_PER_PAGE = 20
_COMPARED_CHARACTERS = 100_000


def show_duplicates(request: ConsoleRequest) -> Response:
    offset = (request.page_number - 1) * _PAIRS_PER_PAGE
    plan = preview(request.gate, _PAIRS_PER_PAGE, offset)
    if offset and offset >= plan.total:
        return request.redirect(request.url_with(page=math.ceil(plan.total / _PAIRS_PER_PAGE)))
    return render_with_decisions(
        request,
        "duplicates.html",
        table=request.gate.target.name,
        audit=last_audit(request.gate),
        plan=plan,
        has_books=bool(with_books(request.gate.target)),
        has_more=offset + _PAIRS_PER_PAGE < plan.total,
        backups=cleanup.backups(request.gate),
        running=request.tasks.running(TaskKind.AUDIT),
    )


def show_pair(request: ConsoleRequest) -> Response:
    """Show a row that a cleanup would remove beside the one that stays."""
    entry_id, keeper_id = parse_id(request.text("id")), parse_id(request.text("keeper"))
    found = comparison(request.gate, entry_id, keeper_id) if entry_id and keeper_id else None
    if found is None:
        raise RequestRefused(404, "no_article")
    pair = MarkedPair.of(found, _COMPARED_CHARACTERS)
    return request.render(
        "surplus.html", pair=pair, back=link("/duplicates", page=request.page_number)
    )


def start_audit(request: ConsoleRequest) -> Response:
    more = ["--review"] if request.text("review") else []
    return request.start_task(TaskKind.AUDIT, request.gate.target.name, "audit", "--json", *more)


def start_cleanup(request: ConsoleRequest) -> Response:
    more = [f"--seen={seen}"] if (seen := request.text("seen")) else []
    return request.start_task(
        TaskKind.CLEANUP, request.gate.target.name, "cleanup", "--apply", "--json", *more
    )


def start_undo(request: ConsoleRequest) -> Response:
    backup = request.text("backup")
    return request.start_task(TaskKind.UNDO, backup, "cleanup", f"--undo={backup}", "--json")
