"""`freshcrawl sweep`."""

import argparse
from dataclasses import asdict

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count


class Command(ToolCommand):
    """Judge pending rows and rows that were added by hand.

    A duplicate is unpublished, never deleted. Run it hourly from cron.
    """

    usage = "[--all] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--all", action="store_true", help="also judge the older rows that an audit counts")
        add("--json", action="store_true", help="print the counts as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.sweep import sweep

        with ArticleGate.open(self.config.cms) as gate, progress("Sweeping") as advance:
            result = sweep(gate, self.config.dedup.options(), advance, everything=opts.all)
        if opts.json:
            say_json(asdict(result))
            return
        say(
            f"Judged {count(result.judged, 'row')}: {result.published:,} published, "
            f"{result.unpublished:,} unpublished as duplicates, {result.review:,} held for review."
        )
        if result.review:
            say("`freshcrawl review` lists the held ones.")
