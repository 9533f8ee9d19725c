"""`freshcrawl sweep`."""

import argparse
from dataclasses import asdict

from freshcrawl.cli.command import ToolCommand
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count

_SWEEPING = Template("sweep_command.sweeping", "Sweeping")
_JUDGED = Template(
    "sweep_command.judged",
    "Judged {rows}: {published:,} published, {unpublished:,} unpublished as duplicates, "
    "{held:,} held for review.",
)
_RELEASED = Template("sweep_command.released", "Released {articles}.")
_REVIEW = Template("sweep_command.review", "`freshcrawl review` lists the held ones.")


class Command(ToolCommand):
    """Judge pending rows and rows that were added by hand, and release waiting articles.

    A duplicate is unpublished, never deleted. An article that waits for its source's pace is
    published if it is due. Run it hourly from cron, unless `serve --crawl` runs.
    """

    usage = "[--all | --spare-old] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        either = parser.add_mutually_exclusive_group().add_argument
        either("--all", action="store_true", help="also judge the older rows that an audit counts")
        either(
            "--spare-old",
            action="store_true",
            help="leave the posts that were published before its first use to `cleanup`",
        )
        add("--json", action="store_true", help="print the counts as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.seeds import readable_sources
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.sweep import spare_old_rows, sweep
        from freshcrawl.gate.pace import release_due
        from freshcrawl.gate.writes import RunKind

        with (
            ArticleGate.open(self.config.cms) as gate,
            gate.catalog.writes.run(RunKind.SWEEP),
            progress(_SWEEPING()) as advance,
        ):
            if opts.spare_old:
                spare_old_rows(gate, advance)
            result = sweep(gate, self.config.dedup.options(), advance, everything=opts.all)
            due = release_due(gate, readable_sources(self.config.seeds), others=True)
            released = sum(verdict.article_id is not None for _, verdict in due)
        if opts.json:
            say_json(asdict(result) | {"released": released})
            return
        say(
            _JUDGED(
                rows=count(result.judged, "row"),
                published=result.published,
                unpublished=result.unpublished,
                held=result.review,
            )
        )
        if released:
            say(_RELEASED(articles=count(released, "waiting article")))
        if result.review:
            say(_REVIEW())
