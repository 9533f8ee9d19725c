"""`crawl`: Scrapy's own, with the project's errors and exit statuses."""

import argparse

from scrapy import Spider
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from freshcrawl.cli import crawling
from freshcrawl.cli.command import ProjectCommand
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.wording import count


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
        crawler = self._create_crawler(self.find_spider(process, args[0]))
        crawling.crawl(process, crawler, **opts.spargs)
        self._conclude(crawler)

    def find_spider(self, process: AsyncCrawlerProcess, name: str) -> type[Spider]:
        return crawling.spider_named(process, name)

    def _conclude(self, crawler: Crawler) -> None:
        from freshcrawl.crawl.run import Run

        run = crawler.get_extension(Run)
        if run is None:
            return
        for mistake in run.job.mistakes:
            self.fail(mistake)
        if run.failure:
            raise run.failure
        if run.unstored:
            raise CmsError(
                f"the articles of {count(run.unstored, 'page')} could not be stored; "
                "the next run tries them again"
            )
        if crawler.stats.get_value("finish_reason") == "start_error":
            self.exitcode = 1
