"""`status`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import say, say_json, say_table

_NEXT_PAGES = 10
_HEADINGS = ("source", "state", ">pages", ">articles", ">failing", "crawled", "next due")


class Command(ToolCommand):
    """Show each source's state, and what is due next."""

    usage = "[--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.cli import reports as show
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.monitor.report import due_next, source_reports

        with closing(open_frontier(self.config, self.settings)) as frontier:
            reports = source_reports(frontier, self.config.seeds)
            due = due_next(frontier, [report.name for report in reports], _NEXT_PAGES)
            now = frontier.now()
        if opts.json:
            sources = list(map(show.source_json, reports))
            say_json({"sources": sources, "next": [show.due_json(each, now) for each in due]})
            return
        if not reports:
            say("No sources yet. Try `freshcrawl add URL`, or `freshcrawl crawl site -a url=URL`.")
            return
        rows = []
        for report in reports:
            counts = (
                report.page_counts.pages,
                report.page_counts.articles,
                report.page_counts.failing,
            )
            times = (show.ago(report.crawled_at, now), show.ahead(report.next_due, now))
            rows.append((report.name, report.state, *(f"{n:,}" for n in counts), *times))
        say_table(_HEADINGS, rows)
        for report in reports:
            if report.problems:
                say()
                show.say_problems(report)
        if due:
            say()
            when = [show.ahead(each.page.due if each.lane is None else now, now) for each in due]
            pages = [(each.page.kind, each.page.url) for each in due]
            say_table(("due", "kind", "page"), [(a, *b) for a, b in zip(when, pages, strict=True)])
