"""`demo`: shows the product at work, with nothing to set up."""

import argparse

from freshcrawl.cli.command import ToolCommand


class Command(ToolCommand):
    """Crawl two small news sites on this machine, edit them, and crawl again.

    It works in the folder `demo` of the data folder, and touches neither your CMS nor your Redis.
    """

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.demo import Demo

        Demo(self.config.data_path("demo")).run()
