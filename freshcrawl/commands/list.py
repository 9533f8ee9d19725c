"""`list`: Scrapy's own, with the source files of the configured seeds folder."""

import argparse

from scrapy.spiderloader import get_spider_loader

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import say


class Command(ToolCommand):
    """List the spiders and source files."""

    def execute(self, opts: argparse.Namespace) -> None:
        for name in sorted(get_spider_loader(self.settings).list()):
            say(name)
