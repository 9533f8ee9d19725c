"""`parse`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import parse

from freshcrawl.config.components import READ_ONLY


class Command(parse.Command):
    default_settings: ClassVar[dict[str, Any]] = parse.Command.default_settings | READ_ONLY
