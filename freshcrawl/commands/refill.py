"""`freshcrawl refill`."""

import argparse
import subprocess
import sys
from contextlib import closing
from functools import partial

from freshcrawl.cli.command import ToolCommand
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count, one_line

_KEPT_OUT = Template("refill_command.kept_out", "{articles} will stay out.")
_READING = Template("refill_command.reading", "Reading the CMS")
_NONE_LOST = Template("refill_command.none_lost", "No article is lost.")
_ARRIVED = Template("refill_command.arrived", "{n:,} of {lost} arrived again.")
_OTHERS = Template(
    "refill_command.others",
    "The others, such as {example}, are stored when a crawl or `publish` next brings them "
    "(--json lists them).",
)


class Command(ToolCommand):
    """Fetch and store again the articles that the CMS has lost, as when its table was emptied.

    The articles that an editor had deleted before stay out.
    """

    usage = "[--deleted | --keep-out] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--deleted", action="store_true", help="also store those that editors have deleted")
        add("--keep-out", action="store_true", help="they were deleted on purpose; stop reporting")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> int:
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.crawl.rereading import read_urls_again
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance import refill
        from freshcrawl.monitor.report import crawls_of

        with ArticleGate.open(self.config.cms) as gate:
            if opts.keep_out:
                number = refill.keep_out(gate)
                report = _KEPT_OUT(articles=count(number, "lost article"))
                say_json({"kept_out": number}) if opts.json else say(report)
                return 0
            with (
                closing(open_frontier(self.config, self.settings)) as frontier,
                progress(_READING()) as advance,
            ):
                queue = partial(read_urls_again, frontier)
                lost = refill.reopen(gate, queue, deleted=opts.deleted, progress=advance)
                crawls = crawls_of(frontier, self.config.seeds, {source for source, _ in lost})
            # Each has a process of its own, since a spider may bring its own settings.
            command = [sys.executable, "-m", "freshcrawl", "crawl", *(f"-s{s}" for s in opts.set)]
            statuses = [subprocess.call([*command, *arguments]) for arguments in crawls]
            missing = refill.still_missing(gate)
        if opts.json:
            rows = [{"title": r.title, "url": r.url, "source": r.source} for r in missing]
            say_json({"lost": len(lost), "missing": rows})
        elif not lost:
            say(_NONE_LOST())
        else:
            say(_ARRIVED(n=len(lost) - len(missing), lost=count(len(lost), "lost article")))
            if missing:
                say(_OTHERS(example=one_line(missing[0].url or missing[0].title)))
        return int(any(statuses))
