"""Source files that are being edited and are not saved yet.

A page names its draft by an id. The text stays in the server's memory, since it may hold passwords.
"""

import secrets
import threading
from dataclasses import dataclass

from freshcrawl.config.seeds import DRAFT_SETTING
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.web.console.context import ConsoleRequest
from freshcrawl.web.console.tasks import Task, TaskKind

_KEPT = 200  # each click of the picker makes one
_MAX_TRIED_BYTES = 20_000  # escaped it may take six times as much; a variable holds 128 KB

_TOO_LARGE = Template(
    "draft.too_large", "a file of over {limit:,} bytes cannot be tried here; save it without that"
)
_BUSY = Template("draft.busy", "this address is still being fetched; try again in a moment")


@dataclass(frozen=True)
class Draft:
    source: str  # empty for a site that is being added
    text: str
    version: str = ""  # of the file when editing began
    form: str = ""  # the one that it was typed in
    url: str = ""  # the page that it was tried on


_drafts: dict[str, Draft] = {}
_lock = threading.Lock()


def keep(draft: Draft, id: str = "") -> str:
    """Keep a draft in place of the oldest, and return its id."""
    with _lock:
        _drafts[id := id or secrets.token_hex(6)] = draft
        if len(_drafts) > _KEPT:
            del _drafts[next(iter(_drafts))]
    return id


def find(id: str, source: str) -> Draft | None:
    draft = _drafts.get(id)
    return draft if draft and draft.source == source else None


def try_out(request: ConsoleRequest, draft: Draft, kind: TaskKind, *arguments: str) -> Task:
    """Start a command that reads the draft in place of a file, and keep it under the task's id."""
    if len(draft.text.encode()) > _MAX_TRIED_BYTES:
        raise ConfigError(_TOO_LARGE(limit=_MAX_TRIED_BYTES))
    arguments = (*arguments, "--json", f"--set={DRAFT_SETTING}={draft.text}")
    task, is_new = request.tasks.start(
        kind, draft.url or draft.source, draft.source, arguments, request.localizer.language
    )
    if not is_new:
        raise ConfigError(_BUSY())
    keep(draft, task.id)
    return task
