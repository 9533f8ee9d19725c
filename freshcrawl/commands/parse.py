"""`parse`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import parse

from freshcrawl.config.looking import ONLY_LOOKING


class Command(parse.Command):
    default_settings: ClassVar[dict[str, Any]] = parse.Command.default_settings | ONLY_LOOKING
