"""`settings`: Scrapy's own, with the environment and freshcrawl.toml applied over the defaults."""

import argparse

from scrapy.commands import settings

from freshcrawl.cli.command import ProjectCommand


class Command(ProjectCommand, settings.Command):
    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        settings.Command.run(self, args, opts)
