"""`freshcrawl versions`."""

import argparse
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.history import Version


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
            say(f"Restored version {opts.restore}.")
            say(f"To take this back: freshcrawl rollback {run} --apply")
        else:
            say(f"The row has version {opts.restore} already.")


def _show(found: "list[Version]", as_json: bool) -> None:
    from freshcrawl.cli.reports import iso_time

    if as_json:
        for each in found:
            say_json(asdict(each) | {"written_at": iso_time(each.written_at)})
        return
    say_table([">version", "written", "by", ">characters", "title"], map(_cells, found))
    advice = " --restore VERSION brings one back, and --json shows its text." * (len(found) > 1)
    say(f"\n{count(len(found), 'version')}.{advice}")


def _cells(version: "Version") -> list[object]:
    from freshcrawl.dedup.text import text_of

    at = version.written_at
    return [
        f"{'(current) ' * version.is_current}{version.version}",
        time.strftime("%F %R", time.localtime(at)) if at else "",
        "an editor" if version.is_edited else version.run or "",
        f"{len(text_of(version.content)):,}",
        one_line(version.title, 60),
    ]
