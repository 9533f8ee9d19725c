"""An add-on that settles which components a crawl has."""

import os

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from freshcrawl import settings as defaults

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
    def update_settings(self, settings: BaseSettings) -> None:
        # At its first cookie Scrapy would download the Public Suffix List, with the whole crawl
        # waiting. With no URLs, tldextract reads the copy that it ships.
        os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
        for table in _TABLES:
            _keep_ours(settings, table)
        for extension, switch in _SWITCHES.items():
            if not settings.getbool(switch):
                settings["EXTENSIONS_BASE"].pop(extension, None)


def _keep_ours(settings: BaseSettings, table: str) -> None:
    """Make a spider's or an operator's table add to the project's, which Scrapy would replace.

    One added middleware must not cost a spider its guards or its gate. None still disables.
    """
    given = {
        key if isinstance(key, str) else global_object_name(key): (key, value)
        for key, value in settings.getdict(table).items()
    }
    ours = {key: value for key, value in getattr(defaults, table).items() if key not in given}
    if ours:
        settings.set(table, ours | dict(given.values()), settings.getpriority(table) or 0)


_SETTING = "_FRESHCRAWL_ONLY_LOOKING"

READ_ONLY = {_SETTING: True}
"""The settings that make a command's crawl one of these."""


def is_read_only(crawler: Crawler) -> bool:
    return crawler.settings.getbool(_SETTING)
