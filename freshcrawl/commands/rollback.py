"""`freshcrawl rollback`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from freshcrawl.cli.command import ToolCommand
from freshcrawl.messages import Template
from freshcrawl.messages.words import word
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.rollback import RollbackResult

_ROLLING_BACK = Template("rollback_command.rolling_back", "Rolling back")
_NOTHING_LEFT = Template(
    "rollback_command.nothing_left", "Nothing of that run is left to take back."
)
NOTHING_CHANGED = Template("rollback_command.nothing_changed", "Nothing was changed.")
_MORE = Template("rollback_command.more", "and {n:,} more (--json lists all)\n")
TAKE_BACK = Template(
    "rollback_command.take_back", "To take this back: freshcrawl rollback {run} --apply"
)
_STILL_WAITING = Template(
    "rollback_command.still_waiting",
    "{source} will still publish its {articles}. To prevent that, correct its file and crawl it, "
    "or remove it; `freshcrawl review --waiting` lists them.",
)


_SHOWN = 20
# For each step: its key in JSON, and its words before and after it is taken.
_STEPS = {
    "unpublish": (
        "unpublished",
        Template("rollback_command.would_unpublish", "--apply would unpublish {rows}."),
        Template("rollback_command.did_unpublish", "Unpublished {rows}."),
    ),
    "restore": (
        "restored",
        Template("rollback_command.would_restore", "--apply would restore {rows}."),
        Template("rollback_command.did_restore", "Restored {rows}."),
    ),
    "remove": (
        "removed",
        Template("rollback_command.would_remove", "--apply would move {rows} to a backup."),
        Template("rollback_command.did_remove", "Moved {rows} to a backup."),
    ),
    "put_back": (
        "put_back",
        Template("rollback_command.would_put_back", "--apply would put {rows} back from a backup."),
        Template("rollback_command.did_put_back", "Put {rows} back from a backup."),
    ),
    "spare": (
        "spared",
        Template("rollback_command.would_spare", "--apply would spare {rows}."),
        Template("rollback_command.did_spare", "Spared {rows}."),
    ),
}


class Command(ToolCommand):
    """Take back what a run wrote: unpublish what it added, and restore what it changed.

    Without --apply it only lists the rows. A row that has changed since the run is spared.
    """

    usage = "RUN [--source NAME] [--apply] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("run", help="a run, as `history` names it")
        parser.add_argument("--source", metavar="NAME", help="only the articles of this source")
        parser.add_argument("--apply", action="store_true", help="change the rows")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.rollback import roll_back, waiting_after

        with ArticleGate.open(self.config.cms) as gate, progress(_ROLLING_BACK()) as advance:
            result = roll_back(gate, opts.run, opts.source, apply=opts.apply, progress=advance)
            waiting = waiting_after(gate, opts.run, opts.source)
        if opts.json:
            say_json(result_json(result) | {"applied": opts.apply, "waiting": waiting})
            return
        if not result.rows:
            say(_NOTHING_LEFT())
        else:
            show_result(result, opts.apply)
            if not opts.apply:
                say(NOTHING_CHANGED())
        for source, number in waiting.items():
            say(_STILL_WAITING(source=source, articles=count(number, "waiting article")))


def result_json(result: "RollbackResult") -> dict[str, Any]:
    counts = {key: result.count(step) for step, (key, _, _) in _STEPS.items()}
    rows = list(map(asdict, result.rows))
    return {"run": result.run, **counts, "rows": rows}


def show_result(result: "RollbackResult", is_applied: bool) -> None:
    """Print every row that is spared, and in a dry run the first of the others."""
    spared = [row for row in result.rows if row.step == "spare"]
    others = [] if is_applied else [row for row in result.rows if row.step != "spare"]
    if shown := others[:_SHOWN] + spared:
        say_table(
            [">row", "step", "title", "page", "note"],
            (
                (r.article_id, word(r.step), one_line(r.title, 40), r.url or "", r.reason or "")
                for r in shown
            ),
        )
        say(_MORE(n=len(others) - _SHOWN) if others[_SHOWN:] else "")
    for step, (_, planned, done) in _STEPS.items():
        if number := result.count(step):
            say((done if is_applied else planned)(rows=count(number, "row")))
    if result.run:
        say(TAKE_BACK(run=result.run))
