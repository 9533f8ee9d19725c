"""`bench`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import bench

from freshcrawl.config.components import READ_ONLY


class Command(bench.Command):
    default_settings: ClassVar[dict[str, Any]] = bench.Command.default_settings | READ_ONLY
