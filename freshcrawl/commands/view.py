"""`view`: Scrapy's command, made to use neither the frontier nor the CMS."""

from typing import Any, ClassVar

from scrapy.commands import view

from freshcrawl.config.components import READ_ONLY


class Command(view.Command):
    default_settings: ClassVar[dict[str, Any]] = view.Command.default_settings | READ_ONLY
