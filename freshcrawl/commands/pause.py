"""`pause`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.messages import Template
from freshcrawl.terminal import say

_PAUSED = Template("pause.paused", "{name} is paused.")
_RESUMED = Template("pause.resumed", "{name} is resumed.")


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
        say((_PAUSED if self.pauses else _RESUMED)(name=opts.name))
