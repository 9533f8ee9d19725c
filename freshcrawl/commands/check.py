"""`check`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import check

from freshcrawl.config.components import READ_ONLY


class Command(check.Command):
    default_settings: ClassVar[dict[str, Any]] = check.Command.default_settings | READ_ONLY
