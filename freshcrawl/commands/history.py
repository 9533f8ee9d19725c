"""`freshcrawl history`."""

import argparse
import time
from dataclasses import asdict

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.messages.words import word
from freshcrawl.terminal import say, say_json, say_table
from freshcrawl.wording import count, one_line

_BAD_LIMIT = Template("history_command.bad_limit", "--limit: give a number from 1 up")
_NONE = Template("history_command.none", "No run has written to the CMS in the last {days}.")
_NONE_OF_SOURCE = Template(
    "history_command.none_of_source",
    "No run has written an article of {name} to the CMS in the last {days}.",
)
_ALL = Template("history_command.all", "\n{runs}. `freshcrawl rollback RUN` takes one back.")
_SOME = Template(
    "history_command.some",
    "\n{runs} of {total:,}; --limit shows more. `freshcrawl rollback RUN` takes one back.",
)


_LISTED = 30


class Command(ToolCommand):
    """List the runs that wrote to the CMS, the newest first.

    A run is a crawl, a command, or an hour of `watch` or of the HTTP gate.
    """

    usage = "[--source NAME] [--limit N] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--source", metavar="NAME", help="count only the articles of this source")
        add("--limit", type=int, metavar="N", help=f"list N runs ({_LISTED}; all with --json)")
        add("--json", action="store_true", help="print a line of JSON for each run")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.cli.reports import iso_time
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.history import COUNTED, runs

        if opts.limit is not None and opts.limit < 1:
            raise ConfigError(_BAD_LIMIT())
        with ArticleGate.open(self.config.cms) as gate:
            found = runs(gate, opts.source)
        shown = found[: opts.limit or (None if opts.json else _LISTED)]
        if opts.json:
            for each in shown:
                say_json(asdict(each) | {"began_at": iso_time(each.began_at)})
            return
        if not found:
            days = count(self.config.keep_days, "day")
            say((_NONE_OF_SOURCE if opts.source else _NONE)(name=opts.source or "", days=days))
            return
        names = [name for name in COUNTED if any(getattr(each, name) for each in shown)]
        say_table(
            ["run", "kind", "began", *(f">{name}" for name in names), "sources"],
            (
                [
                    *(
                        each.run,
                        word(each.kind),
                        time.strftime("%F %R", time.localtime(each.began_at)),
                    ),
                    *(f"{getattr(each, name):,}" for name in names),
                    one_line(", ".join(each.sources), 60),
                ]
                for each in shown
            ),
        )
        runs_shown = count(len(shown), "run")
        say((_SOME if len(shown) < len(found) else _ALL)(runs=runs_shown, total=len(found)))
