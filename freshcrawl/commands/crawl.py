"""`crawl`: Scrapy's own, with the project's errors and exit statuses."""

import argparse
import logging
from collections.abc import Collection
from contextlib import AbstractContextManager, closing, nullcontext

from scrapy import Spider, signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.extensions.feedexport import FeedExporter

from freshcrawl.cli import crawling
from freshcrawl.cli.command import ProjectCommand
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Template
from freshcrawl.messages.relay import TaskEvent, relay
from freshcrawl.terminal import warn
from freshcrawl.wording import count

logger = logging.getLogger(__name__)

_UNKNOWN_ARGUMENT = Template("crawl.unknown_argument", "unknown argument {name}")
_NO_NAME = Template("crawl.no_name", "no spider is named")
_EXAMPLE = Template(
    "crawl.example", "{problem}; write it like `crawl site -a url=https://news.example/`"
)
_UNSTORED = Template(
    "crawl.unstored", "the articles of {pages} could not be stored; the next run tries them again"
)


def _warn_if_output_is_off(sender: Crawler) -> None:
    if sender.settings.getdict("FEEDS") and sender.get_extension(FeedExporter) is None:
        logger.warning(
            "The FeedExporter extension is not enabled, so no item will be "
            "exported to the configured feeds (FEEDS, -o, -O)."
        )


class Command(ProjectCommand, crawl.Command):
    def syntax(self) -> str:
        return "NAME [-a mode=due|all|watch] [options]"

    def short_desc(self) -> str:
        return "Crawl a source file, a spider, `sources`, or `site -a url=URL`"

    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            problem = _UNKNOWN_ARGUMENT(name=args[1]) if args else _NO_NAME()
            raise ConfigError(_EXAMPLE(problem=problem))
        process = self.crawler_process = crawling.start_process(self.settings)
        crawler = process.create_crawler(self.find_spider(process, args[0]))
        crawler.signals.connect(_warn_if_output_is_off, signals.engine_started)
        with self._alerting(args[0], opts.spargs):
            if crawling.crawl(process, crawler, **opts.spargs):
                self._report_failures(crawler)

    def _alerting(self, name: str, arguments: dict[str, str]) -> AbstractContextManager[None]:
        if not self.config.alerts:
            return nullcontext()
        from freshcrawl.alerts.watching import alerting

        return alerting(self.config, self.settings, name, arguments)

    def find_spider(self, process: AsyncCrawlerProcess, name: str) -> type[Spider]:
        return crawling.load_spider(process, name)

    def _report_failures(self, crawler: Crawler) -> None:
        from freshcrawl.crawl.run import find_run

        run = find_run(crawler)
        if run is None:
            return
        if not run.status.failure:
            self._report_problems(run.job.sources)
        for error in run.job.config_errors:
            self.fail(error)
        if run.status.failure:
            raise run.status.failure
        if run.status.unstored:
            raise CmsError(_UNSTORED(pages=count(run.status.unstored, "page")))
        if crawler.stats.get_value("finish_reason") == "start_error":
            self.exitcode = 1

    def _report_problems(self, names: Collection[str]) -> None:
        """Say what is now wrong with the sources. That does not change the exit status."""
        from freshcrawl.cli.reports import problem_lines
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.monitor.report import source_reports

        with closing(open_frontier(self.config, self.settings)) as frontier:
            reports = source_reports(frontier, self.config.seeds, names=names)
        found = [
            {"source": report.name, "message": each.message, "advice": each.advice}
            for report in reports
            for each in report.problems
        ]
        is_relayed = relay(TaskEvent.RESULT, {"problems": found})
        if found and not is_relayed and self.settings.getbool("LOG_ENABLED"):
            warn("\n".join(line for report in reports for line in problem_lines(report)))
