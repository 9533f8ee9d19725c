"""`shell`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import shell

from freshcrawl.config.components import READ_ONLY


class Command(shell.Command):
    default_settings: ClassVar[dict[str, Any]] = shell.Command.default_settings | READ_ONLY
