"""`doctor`."""

import argparse
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import FreshcrawlError, FrontierError
from freshcrawl.messages import SOURCE, Template, located, message_of
from freshcrawl.messages.words import word
from freshcrawl.terminal import padded, say, say_json, worded
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.monitor.report import SourceReport
    from freshcrawl.targets.sql.checks import CheckResult

_FOUND = Template("doctor.found", "\n{problems} found.")
_ALL_WELL = Template("doctor.all_well", "\nAll is well.")
_LISTS = Template(
    "doctor.lists",
    "{rows} came from list pages or other pages that are no articles, such as {example}; "
    "`freshcrawl cleanup --lists` shows them, and with --apply unpublishes them",
)
_PACE = Template("doctor.pace", "pace of {name}")


class Command(ToolCommand):
    """Check the CMS, the frontier and every source, and say what to do about each problem.

    It writes nothing to the CMS and fetches nothing. The exit status is 1 if anything is wrong.
    """

    usage = "[--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def execute(self, opts: argparse.Namespace) -> int:
        from freshcrawl.alerts.notifier import check_alerts
        from freshcrawl.cli import reports as show
        from freshcrawl.monitor.posts import check_posts
        from freshcrawl.targets.probe import check_target
        from freshcrawl.targets.sql.checks import CheckResult, Level

        checks = [*check_target(self.config.cms), *self._check_catalog()]
        if all(check.level is not Level.ERROR for check in checks):
            checks += check_posts(self.config)
            checks += self._check_lists()
            checks += self._check_losses()
            checks += self._check_waiting()
        checks += check_alerts(self.config)
        try:
            reports = self._reports()
            checks += self._check_fetching(reports)
        except FrontierError as error:
            reports = []
            checks.append(CheckResult(Level.ERROR, "frontier", message_of(error)))
        problems = sum(check.level is Level.ERROR for check in checks)
        problems += sum(len(report.problems) for report in reports)
        if opts.json:
            sources = list(map(show.source_json, reports))
            say_json({"ok": not problems, "checks": list(map(asdict, checks)), "sources": sources})
            return int(problems > 0)
        for check in checks:
            finding = worded(located(word(check.subject), check.message))
            say(f"{padded(word(check.level), 9)} {finding}")
        for report in reports:
            if report.problems:
                say("\n".join(show.problem_lines(report, padded(word(Level.ERROR), 10))))
            else:
                say(f"{padded(show.state_of(report), 9)} {worded(SOURCE(name=report.name))}")
        say(_FOUND(problems=count(problems, "problem")) if problems else _ALL_WELL())
        return int(problems > 0)

    def _check_catalog(self) -> "list[CheckResult]":
        """Check the catalog's own database, if FRESHCRAWL_CATALOG_URL gives it one."""
        from freshcrawl.gate.gate import check_separate_catalog
        from freshcrawl.targets.sql.checks import CheckResult, Level, check_catalog_server

        try:
            address = check_separate_catalog(self.config.cms)
            problems = check_catalog_server(catalog) if (catalog := self.config.cms.catalog) else []
        except FreshcrawlError as error:
            return [CheckResult(Level.ERROR, "catalog", message_of(error))]
        return [CheckResult(Level.OK, "catalog", address), *problems] if address else []

    def _check_lists(self) -> "list[CheckResult]":
        """Report the published rows whose pages a crawl has found to be no articles."""
        from freshcrawl.database.errors import MissingTable
        from freshcrawl.gate.maintenance.lists import published_lists
        from freshcrawl.targets.sql.checks import CheckResult, Level

        try:
            rows = [row for row in published_lists(self.config.cms) if not row.is_edited]
        except MissingTable:  # the first crawl makes it
            return []
        except FreshcrawlError as error:
            return [CheckResult(Level.ERROR, "catalog", message_of(error))]
        if not rows:
            return []
        message = _LISTS(
            rows=count(len(rows), "published row"), example=one_line(rows[0].url or rows[0].title)
        )
        return [CheckResult(Level.WARNING, "list pages", message)]

    def _check_losses(self) -> "list[CheckResult]":
        """Report the rows that the CMS has lost, and update the sources' worse pages."""
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.crawl.catalog_watch import note_worse_pages
        from freshcrawl.gate import lost_rows, worse_pages
        from freshcrawl.gate.stored_catalog import stored_catalog
        from freshcrawl.targets.sql.checks import CheckResult, Level

        lost = None
        # The checks of the frontier and the catalog report their errors.
        with suppress(FreshcrawlError), stored_catalog(self.config.cms) as catalog:
            lost = catalog and lost_rows.find_lost(catalog.run, catalog.target.rows)
            if catalog and "held_for" in catalog.columns:
                with closing(open_frontier(self.config, self.settings)) as frontier:
                    found = worse_pages.problems(catalog.run)
                    note_worse_pages(frontier, found, list(frontier.page_counts()))
        if not lost:
            return []
        return [CheckResult(Level.ERROR if lost.is_most else Level.WARNING, "rows", lost.message)]

    def _check_waiting(self) -> "list[CheckResult]":
        """Show the articles that wait for a pace. It is an error if nothing releases them."""
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.monitor.waiting import describe_waiting, is_overdue, waiting_by_source
        from freshcrawl.targets.sql.checks import CheckResult, Level

        try:
            with closing(open_frontier(self.config, self.settings)) as frontier:
                waiting, now = waiting_by_source(self.config, frontier), frontier.now()
        except FreshcrawlError:  # the checks of the frontier and the catalog report it
            return []
        return [
            CheckResult(
                Level.ERROR if is_overdue(each, now) else Level.OK,
                _PACE(name=name),
                describe_waiting(each, now),
            )
            for name, each in waiting.items()
        ]

    def _check_fetching(self, reports: "list[SourceReport]") -> "list[CheckResult]":
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.monitor.crawl_warnings import shared_warnings
        from freshcrawl.targets.sql.checks import CheckResult, Level

        with closing(open_frontier(self.config, self.settings, reconnect=True)) as frontier:
            found = list(shared_warnings(frontier, self.settings))
        found += [(SOURCE(name=each.name), text) for each in reports for text in each.warnings]
        return [CheckResult(Level.WARNING, subject, one_line(text, 600)) for subject, text in found]

    def _reports(self) -> "list[SourceReport]":
        from freshcrawl.config.prerequisites import check_prerequisites
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.gate.source_counts import stored_articles_by_source
        from freshcrawl.monitor.report import source_reports, with_articles

        with closing(open_frontier(self.config, self.settings)) as frontier:
            check = partial(check_prerequisites, config=self.config, settings=self.settings)
            reports = source_reports(frontier, self.config.seeds, check)
        with suppress(FreshcrawlError):  # the checks of the CMS report it
            return with_articles(reports, stored_articles_by_source(self.config.cms))
        return reports
