"""`view`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import view

from freshcrawl.config.looking import ONLY_LOOKING


class Command(view.Command):
    default_settings: ClassVar[dict[str, Any]] = view.Command.default_settings | ONLY_LOOKING
