"""`bench`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import bench

from freshcrawl.config.components import READ_ONLY


class Command(bench.Command):
    default_settings: ClassVar[dict[str, Any]] = bench.Command.default_settings | READ_ONLY
