"""Which components a crawl has, and whether it is read-only."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from freshcrawl import settings as defaults
from freshcrawl.messages import Template
from freshcrawl.moved import MOVED_COMPONENTS

logger = logging.getLogger(__name__)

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
# Only Scrapy's scheduler, or scrapy-redis's, reads these.
_SCHEDULER_SETTINGS = (
    *("DEPTH_PRIORITY", "DUPEFILTER_CLASS", "SCHEDULER_DISK_QUEUE", "SCHEDULER_MEMORY_QUEUE"),
    *("SCHEDULER_PERSIST", "SCHEDULER_PRIORITY_QUEUE", "SCHEDULER_QUEUE_CLASS"),
)

_OTHER_SCHEDULER = Template(
    "other_scheduler",
    "SCHEDULER is {name}, so there are no revisits, conditional requests or health records, and a "
    "killed run may lose pages; remove the setting. REDIS_URL alone lets workers share a crawl",
)
_NO_EFFECT = Template(
    "setting_has_no_effect", "{name} has no effect, as the frontier keeps and orders the requests"
)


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
        if settings.getbool("HTTPCACHE_ENABLED"):
            _set_up_http_cache(settings)
        if not settings.getbool(_SETTING):
            for warning in settings_warnings(settings):
                logger.warning("%s", warning)


def _set_up_http_cache(settings: BaseSettings) -> None:
    def change(name: str, value: object) -> None:
        settings.set(name, value, settings.getpriority(name) or 0)

    if not closest_scrapy_cfg():  # Scrapy would find no folder for it, and turn it off
        folder = Path(str(settings["FRESHCRAWL_DATA_DIR"])).expanduser().absolute()
        change("HTTPCACHE_DIR", str(folder / settings["HTTPCACHE_DIR"]))
    # A cached 304 would also answer a request that has no validators.
    change("HTTPCACHE_IGNORE_HTTP_CODES", [*settings.getlist("HTTPCACHE_IGNORE_HTTP_CODES"), 304])


def has_other_scheduler(settings: BaseSettings) -> bool:
    """Whether SCHEDULER is neither the project's nor a subclass of it."""
    if settings["SCHEDULER"] == defaults.SCHEDULER:
        return False
    try:
        # Scrapy makes `issubclass` true for anything that has a scheduler's methods.
        return load_object(defaults.SCHEDULER) not in load_object(settings["SCHEDULER"]).__mro__
    except (AttributeError, ImportError, NameError, TypeError, ValueError):
        return True


def settings_warnings(settings: BaseSettings) -> Iterator[str]:
    """Yield a warning for each setting that does not do what its user may expect."""
    if has_other_scheduler(settings):
        yield _OTHER_SCHEDULER(name=str(settings["SCHEDULER"]))
    else:
        yield from (
            _NO_EFFECT(name=name) for name in _SCHEDULER_SETTINGS if settings.getpriority(name)
        )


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
