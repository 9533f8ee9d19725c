"""`crawl`: Scrapy's own, with the project's errors and exit statuses."""

import argparse
import logging

from scrapy import Spider, signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.extensions.feedexport import FeedExporter

from freshcrawl.cli import crawling
from freshcrawl.cli.command import ProjectCommand
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.wording import count

logger = logging.getLogger(__name__)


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
            problem = f"unknown argument {args[1]}" if args else "no spider is named"
            raise ConfigError(f"{problem}; write it like `crawl site -a url=https://news.example/`")
        process = self.crawler_process = crawling.start_process(self.settings)
        crawler = process.create_crawler(self.find_spider(process, args[0]))
        crawler.signals.connect(_warn_if_output_is_off, signals.engine_started)
        if crawling.crawl(process, crawler, **opts.spargs):
            self._report_failures(crawler)

    def find_spider(self, process: AsyncCrawlerProcess, name: str) -> type[Spider]:
        return crawling.load_spider(process, name)

    def _report_failures(self, crawler: Crawler) -> None:
        from freshcrawl.crawl.run import find_run

        run = find_run(crawler)
        if run is None:
            return
        for error in run.job.config_errors:
            self.fail(error)
        if run.status.failure:
            raise run.status.failure
        if run.status.unstored:
            raise CmsError(
                f"the articles of {count(run.status.unstored, 'page')} could not be stored; "
                "the next run tries them again"
            )
        if crawler.stats.get_value("finish_reason") == "start_error":
            self.exitcode = 1
