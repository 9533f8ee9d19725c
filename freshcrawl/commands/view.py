"""`view`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import view

from freshcrawl.config.components import READ_ONLY


class Command(view.Command):
    default_settings: ClassVar[dict[str, Any]] = view.Command.default_settings | READ_ONLY
