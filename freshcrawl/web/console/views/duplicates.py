"""Duplicates: the audit, and a cleanup with its preview and its undoing."""

from starlette.responses import Response

from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import last_audit
from freshcrawl.web.console.call import Call
from freshcrawl.web.console.tasks import TaskKind

_PER_PAGE = 20


def show(call: Call) -> Response:
    offset = (call.page_number - 1) * _PER_PAGE
    removable, pairs = cleanup.preview(call.gate, _PER_PAGE, offset)
    return call.render(
        "duplicates.html",
        table=call.gate.writer.name,
        audit=last_audit(call.gate),
        removable=removable,
        pairs=pairs,
        has_more=offset + _PER_PAGE < removable,
        backups=cleanup.backups(call.gate),
        running=call.tasks.running(TaskKind.AUDIT),
    )


def audit(call: Call) -> Response:
    return call.start(TaskKind.AUDIT, call.gate.writer.name, "audit", "--json")


def clean(call: Call) -> Response:
    return call.start(TaskKind.CLEANUP, call.gate.writer.name, "cleanup", "--apply", "--json")


def undo(call: Call) -> Response:
    backup = call.text("backup")
    return call.start(TaskKind.UNDO, backup, "cleanup", f"--undo={backup}", "--json")
