"""`pause`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import say


class Command(ToolCommand):
    """Stop fetching a source, in running crawls too, until `resume`."""

    usage = "NAME"
    pauses = True

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="a source, as `status` names it")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.monitor.report import set_paused

        with closing(open_frontier(self.config, self.settings)) as frontier:
            set_paused(frontier, self.config.seeds, opts.name, self.pauses)
        say(f"{opts.name} is {'paused' if self.pauses else 'resumed'}.")
