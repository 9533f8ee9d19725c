"""`status`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import FreshcrawlError
from freshcrawl.messages import SOURCE, Template, located, message_of
from freshcrawl.terminal import say, say_json, say_table, warn_of

_NOT_COUNTED = Template("status.not_counted", "the articles cannot be counted: {cause}")
_NO_SOURCES = Template(
    "status.no_sources",
    "No sources yet. Try `freshcrawl add URL`, or `freshcrawl crawl site -a url=URL`.",
)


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
        from freshcrawl.gate.source_counts import stored_articles_by_source
        from freshcrawl.monitor.report import due_next, source_reports, with_articles
        from freshcrawl.monitor.waiting import describe_waiting, waiting_by_source

        with closing(open_frontier(self.config, self.settings)) as frontier:
            reports = source_reports(frontier, self.config.seeds)
            due = due_next(
                frontier,
                [report.name for report in reports if not report.has_vanished],
                _NEXT_PAGES,
            )
            now = frontier.now()
            try:
                reports = with_articles(reports, stored_articles_by_source(self.config.cms))
                waiting = waiting_by_source(self.config, frontier)
            except FreshcrawlError as error:
                waiting = {}
                warn_of(_NOT_COUNTED(cause=message_of(error)))
        if opts.json:
            sources = [
                show.source_json(r) | show.waiting_json(waiting.get(r.name)) for r in reports
            ]
            say_json({"sources": sources, "next": [show.due_json(each, now) for each in due]})
            return
        if not reports:
            say(_NO_SOURCES())
            return
        rows = []
        for report in reports:
            counts = (report.page_counts.pages, report.articles, report.page_counts.failing)
            numbers = ("?" if n is None else f"{n:,}" for n in counts)
            times = (show.ago(report.crawled_at, now), show.ahead(report.next_due, now))
            rows.append((report.name, show.state_of(report), *numbers, *times))
        say_table(_HEADINGS, rows)
        for name, articles in waiting.items():
            say()
            say(located(SOURCE(name=name), describe_waiting(articles, now)))
        for report in reports:
            if report.problems:
                say()
                say("\n".join(show.problem_lines(report)))
        if due:
            say()
            when = [show.ahead(each.page.due if each.lane is None else now, now) for each in due]
            pages = [(each.page.kind, each.page.url) for each in due]
            say_table(("due", "kind", "page"), [(a, *b) for a, b in zip(when, pages, strict=True)])
