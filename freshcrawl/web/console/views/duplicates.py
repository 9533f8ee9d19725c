"""The page that audits the table for duplicates, cleans them up and undoes a cleanup."""

from starlette.responses import Response

from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import last_audit
from freshcrawl.web.console.context import ConsoleRequest
from freshcrawl.web.console.tasks import TaskKind

_PAIRS_PER_PAGE = 20


def show_duplicates(request: ConsoleRequest) -> Response:
    offset = (request.page_number - 1) * _PAIRS_PER_PAGE
    removable, pairs = cleanup.preview(request.gate, _PAIRS_PER_PAGE, offset)
    return request.render(
        "duplicates.html",
        table=request.gate.target.name,
        audit=last_audit(request.gate),
        removable=removable,
        pairs=pairs,
        has_more=offset + _PAIRS_PER_PAGE < removable,
        backups=cleanup.backups(request.gate),
        running=request.tasks.running(TaskKind.AUDIT),
    )


def start_audit(request: ConsoleRequest) -> Response:
    return request.start_task(TaskKind.AUDIT, request.gate.target.name, "audit", "--json")


def start_cleanup(request: ConsoleRequest) -> Response:
    return request.start_task(
        TaskKind.CLEANUP, request.gate.target.name, "cleanup", "--apply", "--json"
    )


def start_undo(request: ConsoleRequest) -> Response:
    backup = request.text("backup")
    return request.start_task(TaskKind.UNDO, backup, "cleanup", f"--undo={backup}", "--json")
