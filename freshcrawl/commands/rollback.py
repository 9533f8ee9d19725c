"""`freshcrawl rollback`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.rollback import RollbackResult

_SHOWN = 20
# For each step: its key in JSON, and its words before and after it is taken.
_STEPS = {
    "unpublish": ("unpublished", "unpublish {}", "Unpublished {}."),
    "restore": ("restored", "restore {}", "Restored {}."),
    "remove": ("removed", "move {} to a backup", "Moved {} to a backup."),
    "put_back": ("put_back", "put {} back from a backup", "Put {} back from a backup."),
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
        from freshcrawl.gate.maintenance.rollback import roll_back

        with ArticleGate.open(self.config.cms) as gate, progress("Rolling back") as advance:
            result = roll_back(gate, opts.run, opts.source, apply=opts.apply, progress=advance)
        if opts.json:
            say_json(result_json(result) | {"applied": opts.apply})
        elif not result.rows:
            say("Nothing of that run is left to take back.")
        else:
            show_result(result, opts.apply)
            if not opts.apply:
                say("Nothing was changed.")


def result_json(result: "RollbackResult") -> dict[str, Any]:
    counts = {key: result.count(step) for step, (key, _, _) in _STEPS.items()}
    rows = list(map(asdict, result.rows))
    return {"run": result.run, **counts, "spared": result.count("spare"), "rows": rows}


def show_result(result: "RollbackResult", is_applied: bool) -> None:
    """Print every row that is spared, and in a dry run the first of the others."""
    spared = [row for row in result.rows if row.step == "spare"]
    others = [] if is_applied else [row for row in result.rows if row.step != "spare"]
    if shown := others[:_SHOWN] + spared:
        say_table(
            [">row", "step", "title", "page", "note"],
            (
                (r.article_id, r.step, one_line(r.title, 40), r.url or "", r.reason or "")
                for r in shown
            ),
        )
        say(f"and {len(others) - _SHOWN:,} more (--json lists all)\n" if others[_SHOWN:] else "")
    for step, (_, planned, done) in _STEPS.items():
        if number := result.count(step):
            words = done if is_applied else f"--apply would {planned}."
            say(words.format(count(number, "row")))
    if spared:
        say(f"{'Spared' if is_applied else '--apply would spare'} {count(len(spared), 'row')}.")
    if result.run:
        say(f"To take this back: freshcrawl rollback {result.run} --apply")
