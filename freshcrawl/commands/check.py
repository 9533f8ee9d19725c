"""`check`: Scrapy's own, kept away from the frontier and the CMS."""

from typing import Any, ClassVar

from scrapy.commands import check

from freshcrawl.config.looking import ONLY_LOOKING


class Command(check.Command):
    default_settings: ClassVar[dict[str, Any]] = check.Command.default_settings | ONLY_LOOKING
