"""The only uses of Scrapy's and Twisted's private parts. Scrapy's version is pinned for them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint
from twisted.internet.interfaces import IReactorPluggableNameResolver
from twisted.python.failure import Failure
from zope.interface import classImplements

Scrape = Callable[[Response | Failure, Request], Deferred[Any]]


def hook_scraper(
    crawler: Crawler, hook: Callable[[Scrape, Response | Failure, Request], Deferred[Any]]
) -> None:
    """Pass each finished download to `hook`, with the function that would have scraped it.

    No signal says that a request is done, with its callback or errback and all its items. The
    Deferred of that function does. Context variables that `hook` sets reach the pipelines.
    """
    scraper: Any = crawler.engine.scraper
    scraper.enqueue_scrape = partial(hook, scraper.enqueue_scrape)


def hook_connections(handler: HTTP11DownloadHandler, check: Callable[[str, str], None]) -> None:
    """Call `check(url, ip_address)` before each direct connection. It may raise to refuse it."""
    pool: Any = handler._pool
    connect = pool._newConnection

    def checked_connect(key: tuple[Any, ...], endpoint: Any) -> Any:
        scheme, host, port = key[:3]
        tcp = getattr(endpoint, "_wrappedEndpoint", endpoint)  # the endpoint under TLS
        if scheme != b"http-proxy" and isinstance(tcp, HostnameEndpoint):
            name = f"[{host.decode()}]" if b":" in host else host.decode()
            url = f"{scheme.decode()}://{name}:{port}/"
            tcp._reactor = _CheckedReactor(tcp._reactor, partial(check, url))
        return connect(key, endpoint)

    pool._newConnection = checked_connect


class _CheckedReactor:
    """Stands in for the reactor in one endpoint, and calls `check` before it connects."""

    def __init__(self, reactor: Any, check: Callable[[str], None]) -> None:
        self._reactor, self._check = reactor, check

    def connectTCP(self, address: str, *args: Any, **kwargs: Any) -> Any:
        self._check(address)
        return self._reactor.connectTCP(address, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reactor, name)


classImplements(_CheckedReactor, IReactorPluggableNameResolver)


def add_download_slot(crawler: Crawler, name: str, concurrency: int) -> None:
    """Add a slot with no delay to DOWNLOAD_SLOTS, which is frozen before the hosts are known."""
    slots = crawler.engine.downloader.per_slot_settings
    slots.setdefault(name, {"delay": 0, "concurrency": concurrency})
