"""`fetch`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import fetch

from freshcrawl.config.looking import ONLY_LOOKING


class Command(fetch.Command):
    default_settings: ClassVar[dict[str, Any]] = fetch.Command.default_settings | ONLY_LOOKING
