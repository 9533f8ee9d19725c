"""Scrapy's HTTP handler, with the address guard asked at the moment of connecting.

A check any earlier could be told one address by DNS, and then connect to another.
"""

import asyncio
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.endpoints import HostnameEndpoint
from twisted.internet.interfaces import IReactorPluggableNameResolver
from zope.interface import classImplements

from freshcrawl.network.guard import AddressGuard

_LOOKUP_SECONDS = 2  # behind a proxy the local resolver may be unable to answer at all


class _GuardedReactor:
    """The reactor as one endpoint sees it: it connects only where `check` lets it."""

    def __init__(self, reactor: Any, check: Callable[[str], None]) -> None:
        self._reactor, self._check = reactor, check

    def connectTCP(self, address: str, *args: Any, **kwargs: Any) -> Any:
        self._check(address)
        return self._reactor.connectTCP(address, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reactor, name)


classImplements(_GuardedReactor, IReactorPluggableNameResolver)


class GuardedHttpHandler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._guard = AddressGuard.of(crawler)
        self._cleared_for_proxy: set[str] = set()
        pool: Any = self._pool
        pool._newConnection = partial(self._connect, pool._newConnection)

    async def download_request(self, request: Request) -> Response:
        if request.meta.get("proxy"):
            await self._check_proxied(request)
        return await super().download_request(request)

    def _connect(self, connect: Callable[..., Any], key: tuple[Any, ...], endpoint: Any) -> Any:
        """Guard a direct connection. Any other goes to a proxy, which the operator chose."""
        scheme, host, port = key[:3]
        plain = getattr(endpoint, "_wrappedEndpoint", endpoint)  # less TLS
        if scheme != b"http-proxy" and isinstance(plain, HostnameEndpoint):
            name = f"[{host.decode()}]" if b":" in host else host.decode()
            check = partial(self._guard.check, f"{scheme.decode()}://{name}:{port}/")
            plain._reactor = _GuardedReactor(plain._reactor, check)
        return connect(key, endpoint)

    async def _check_proxied(self, request: Request) -> None:
        """The proxy does the connecting, so all that can be checked is the name as seen here."""
        url = urlparse_cached(request)
        if url.netloc in self._cleared_for_proxy:
            return
        lookup = asyncio.get_running_loop().getaddrinfo(url.hostname, None, type=socket.SOCK_STREAM)
        try:
            answers = await asyncio.wait_for(lookup, _LOOKUP_SECONDS)
        except (OSError, UnicodeError):
            answers = []
        for *_, address in answers:
            self._guard.check(request.url, str(address[0]))
        self._cleared_for_proxy.add(url.netloc)
