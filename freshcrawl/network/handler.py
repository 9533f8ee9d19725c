"""Scrapy's HTTP handler, which asks the address guard at the moment of connecting.

With an earlier check, DNS could give one address for the check and another for the connection.
"""

import asyncio
import socket
from typing import Self

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from freshcrawl.compat import hook_connections
from freshcrawl.crawl.problems import PrivateAddress
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.messages import problems
from freshcrawl.network.guard import AddressGuard
from freshcrawl.urls import host_of

_LOOKUP_SECONDS = 2  # behind a proxy the local resolver may be unable to answer at all


class GuardedHttpHandler(RunComponent, HTTP11DownloadHandler):
    """Connects to a private address only if the guard allows it, or it is a start URL's host."""

    def __init__(self, crawler: Crawler, run: Run | None) -> None:
        HTTP11DownloadHandler.__init__(self, crawler)
        self._guard = AddressGuard.of(crawler)
        self._start_urls = run.start_urls if run else None
        self._allowed_by_proxy: set[str] = set()
        hook_connections(self, self._check)

    @classmethod
    def for_read_only(cls, crawler: Crawler) -> Self:
        return cls(crawler, None)

    async def download_request(self, request: Request) -> Response:
        if request.meta.get("proxy"):
            await self._check_proxied(request)
        return await super().download_request(request)

    def _check(self, url: str, address: str) -> None:
        if self._guard.allows(url, address):
            return
        host = host_of(url)
        if not (self._start_urls and self._start_urls.allows_host(host)):
            raise PrivateAddress(problems.PRIVATE_ADDRESS(host=host, address=address))

    async def _check_proxied(self, request: Request) -> None:
        """The proxy makes the connection, so only the name can be checked, as it resolves here."""
        url = urlparse_cached(request)
        if url.netloc in self._allowed_by_proxy:
            return
        lookup = asyncio.get_running_loop().getaddrinfo(url.hostname, None, type=socket.SOCK_STREAM)
        try:
            answers = await asyncio.wait_for(lookup, _LOOKUP_SECONDS)
        except (OSError, UnicodeError):
            answers = []
        for *_, address in answers:
            self._check(request.url, str(address[0]))
        self._allowed_by_proxy.add(url.netloc)
