"""`freshcrawl rename`."""

import argparse
from contextlib import closing

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json

_NAME_OF_SPIDER = Template(
    "rename.name_of_spider", 'a spider is named "{name}" already; choose another name'
)
_MOVING = Template("rename.moving", "Moving pages")
_DONE = Template("rename.done", "Renamed {old} to {new}, with its pages, articles and runs.")


class Command(ToolCommand):
    """Rename a source.

    Its pages, articles, runs, pace and health follow. If it is interrupted, the source stays paused
    until you run it again.
    """

    usage = "NAME NEW_NAME [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="a source, as `status` names it")
        parser.add_argument("new_name", help="its new name")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from scrapy.spiderloader import SpiderLoader

        from freshcrawl.config.stores import open_frontier
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.monitor.renaming import rename_source

        old, new = opts.name, opts.new_name.strip()
        if new in SpiderLoader(self.settings).list():
            raise ConfigError(_NAME_OF_SPIDER(name=new))
        with (
            ArticleGate.open(self.config.cms) as gate,
            closing(open_frontier(self.config, self.settings)) as frontier,
            progress(_MOVING()) as advance,
        ):
            pages = rename_source(gate, frontier, self.config.seeds, old, new, advance)
        if opts.json:
            say_json({"source": old, "name": new, "pages": pages})
        else:
            say(_DONE(old=old, new=new))
