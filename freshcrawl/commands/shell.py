"""`shell`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import shell

from freshcrawl.config.components import READ_ONLY


class Command(shell.Command):
    default_settings: ClassVar[dict[str, Any]] = shell.Command.default_settings | READ_ONLY
