"""Which components a crawl has, and whether it is read-only."""

import os

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from freshcrawl import settings as defaults
from freshcrawl.moved import MOVED_COMPONENTS

_TABLES = (
    "DOWNLOAD_HANDLERS",
    "DOWNLOADER_MIDDLEWARES",
    "EXTENSIONS",
    "ITEM_PIPELINES",
    "SPIDER_MIDDLEWARES",
)
# Scrapy imports an extension to ask whether it is enabled. These cost a fifth of a second.
_SWITCHES = {
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
}


class ComponentsAddon:
    """Merges the user's component tables with the project's, and drops unused extensions."""

    def update_settings(self, settings: BaseSettings) -> None:
        # At its first cookie Scrapy would download the Public Suffix List, with the whole crawl
        # waiting. With no URLs, tldextract reads the copy that it ships.
        os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
        for table in _TABLES:
            _merge_with_defaults(settings, table)
        for extension, switch in _SWITCHES.items():
            if not settings.getbool(switch):
                settings["EXTENSIONS_BASE"].pop(extension, None)


def _merge_with_defaults(settings: BaseSettings, table: str) -> None:
    """Make a spider's or an operator's table add to the project's, which Scrapy would replace.

    Otherwise adding one middleware would remove the guards or the gate. None still disables a
    component, and the old path of one that has moved overrides its new path.
    """
    given = {
        key if isinstance(key, str) else global_object_name(key): (key, value)
        for key, value in settings.getdict(table).items()
    }
    moved = given.keys() & MOVED_COMPONENTS.keys()
    for old in moved:
        given[MOVED_COMPONENTS[old]] = (MOVED_COMPONENTS[old], given.pop(old)[1])
    ours = {key: value for key, value in getattr(defaults, table).items() if key not in given}
    if ours or moved:
        settings.set(table, ours | dict(given.values()), settings.getpriority(table) or 0)


_SETTING = "_FRESHCRAWL_READ_ONLY"

READ_ONLY = {_SETTING: True}
"""The settings of a crawl that is guarded and polite, and uses no frontier and no CMS."""


def is_read_only(crawler: Crawler) -> bool:
    return crawler.settings.getbool(_SETTING)
