"""`fetch`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import fetch

from freshcrawl.config.components import READ_ONLY


class Command(fetch.Command):
    default_settings: ClassVar[dict[str, Any]] = fetch.Command.default_settings | READ_ONLY
