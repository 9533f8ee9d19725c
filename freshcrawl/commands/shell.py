"""`shell`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import shell

from freshcrawl.config.looking import ONLY_LOOKING


class Command(shell.Command):
    default_settings: ClassVar[dict[str, Any]] = shell.Command.default_settings | ONLY_LOOKING
