"""Runs a crawler from a command, so that an error ends in one line and the right exit status."""

import asyncio
import gc
import logging
from importlib import import_module
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings
from twisted.logger import globalLogBeginner

from freshcrawl.errors import ConfigError
from freshcrawl.logs import tune_logging, wants_scrapy_log
from freshcrawl.messages import Template
from freshcrawl.wording import did_you_mean

_BAD_PATH = Template("crawling.bad_path", "{path}: {cause}; check the path")
_IS_URL = Template("crawling.is_url", "use `crawl site -a url={url}`")
_UNKNOWN = Template("crawling.unknown", 'no spider or source file is named "{name}"; {advice}')


# With Python's default of 700, the garbage collector scans every imported module several times
# before the first page.
_ALLOCATIONS_PER_COLLECTION = 50_000
# These inspect the stack as they load, which takes 0.25 s from deep inside other imports.
_EARLY_IMPORTS = ("scrapy.core.downloader.tls", "scrapy.core.downloader.contextfactory")


def start_process(settings: Settings) -> AsyncCrawlerProcess:
    """Return a crawler process whose logging is set up."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    for module in _EARLY_IMPORTS:
        import_module(module)
    logging.disable(logging.NOTSET if wants_scrapy_log(settings) else logging.INFO)  # no banner
    try:
        process = AsyncCrawlerProcess(settings)
    except OSError as error:
        raise ConfigError(_BAD_PATH(path=str(error.filename), cause=str(error.strerror))) from None
    finally:
        logging.disable(logging.NOTSET)
    tune_logging(settings)
    # Until this call Twisted writes its errors to the terminal as well as to the log.
    globalLogBeginner.beginLoggingTo([], discardBuffer=True, redirectStandardIO=False)
    return process


def load_spider(process: AsyncCrawlerProcess, name: str) -> type[Spider]:
    """Return the spider class of this name, or raise a ConfigError that suggests another."""
    names = process.spider_loader.list()
    if name not in names:
        is_url = "://" in name
        advice = _IS_URL(url=name) if is_url else did_you_mean(name, names)
        raise ConfigError(_UNKNOWN(name=name, advice=advice))
    return process.spider_loader.load(name)


def crawl(process: AsyncCrawlerProcess, crawler: Crawler, **arguments: Any) -> bool:
    """Run the crawler to its end, and raise whatever kept it from starting.

    Return False if a signal cancelled it first.
    """
    # Objects that exist once the engine starts are never freed, so the collector can skip them.
    crawler.signals.connect(_freeze, signals.engine_started)
    task: asyncio.Task[None] = process.crawl(crawler, **arguments)
    process.start()
    if task.done() and not task.cancelled() and (error := task.exception()):
        raise error
    return not task.cancelled()


def _freeze() -> None:
    gc.freeze()
