"""`parse`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import parse

from freshcrawl.config.components import READ_ONLY


class Command(parse.Command):
    default_settings: ClassVar[dict[str, Any]] = parse.Command.default_settings | READ_ONLY
