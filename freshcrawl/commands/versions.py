"""`freshcrawl versions`."""

import argparse
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.commands.rollback import TAKE_BACK
from freshcrawl.messages import Template
from freshcrawl.terminal import say, say_json, say_table
from freshcrawl.wording import one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.history import Version

_RESTORED = Template("versions_command.restored", "Restored version {version}.")
_IS_CURRENT = Template("versions_command.is_current", "The row has version {version} already.")
_VERSIONS = Template(
    "versions_command.versions",
    "\n1 version.",
    "\n{n:,} versions. --restore VERSION brings one back, and --json shows its text.",
)
_CURRENT = Template("versions_command.current", "(current) {version}")
_EDITOR = Template("versions_command.editor", "an editor")


class Command(ToolCommand):
    """List the stored versions of an article, the newest first, or restore one.

    A restored version stays until the page or the source's rules change.
    """

    usage = "URL [--restore VERSION] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("url", help="the article's address at its source")
        add("--restore", type=int, metavar="VERSION", help="give the row this version's text")
        add("--json", action="store_true", help="print a line of JSON for each, with its text")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.history import restore_version, versions

        with ArticleGate.open(self.config.cms) as gate:
            if opts.restore is None:
                _show(versions(gate, opts.url), opts.json)
                return
            run = restore_version(gate, opts.url, opts.restore)
        if opts.json:
            say_json({"restored": opts.restore, "run": run})
        elif run:
            say(_RESTORED(version=opts.restore))
            say(TAKE_BACK(run=run))
        else:
            say(_IS_CURRENT(version=opts.restore))


def _show(found: "list[Version]", as_json: bool) -> None:
    from freshcrawl.cli.reports import iso_time

    if as_json:
        for each in found:
            say_json(asdict(each) | {"written_at": iso_time(each.written_at)})
        return
    say_table([">version", "written", "by", ">characters", "title"], map(_cells, found))
    say(_VERSIONS(n=len(found)))


def _cells(version: "Version") -> list[object]:
    from freshcrawl.dedup.text import text_of

    at = version.written_at
    return [
        _CURRENT(version=version.version) if version.is_current else version.version,
        time.strftime("%F %R", time.localtime(at)) if at else "",
        _EDITOR() if version.is_edited else version.run or "",
        f"{len(text_of(version.content)):,}",
        one_line(version.title, 60),
    ]
