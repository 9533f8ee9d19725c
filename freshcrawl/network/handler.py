"""Scrapy's HTTP handler, which asks the address guard at the moment of connecting.

With an earlier check, DNS could give one address for the check and another for the connection.
"""

import asyncio
import socket
from functools import partial
from typing import Any, Self

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, ResponseDataLossError
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from freshcrawl.compat import hook_connections, hook_tls
from freshcrawl.config.certificates import read_ca_file
from freshcrawl.config.config import Config
from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.problems import PrivateAddress
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.errors import ConfigError
from freshcrawl.messages import problems
from freshcrawl.network.completeness import is_cut_off
from freshcrawl.network.guard import AddressGuard
from freshcrawl.network.tls import RejectedCertificate, add_trust, tls_problem
from freshcrawl.urls import host_of

_NO_LIMIT = 2**30  # bytes that are unpacked when DOWNLOAD_MAXSIZE is 0
_LOOKUP_SECONDS = 2  # behind a proxy the local resolver may be unable to answer at all


class GuardedHttpHandler(RunComponent, HTTP11DownloadHandler):
    """Connects to a private address only if the guard allows it, or it is a start URL's host.

    It applies each source's keys for certificates, and fails a response that is cut off.
    """

    def __init__(self, crawler: Crawler, run: Run | None) -> None:
        HTTP11DownloadHandler.__init__(self, crawler)
        self._guard = AddressGuard.of(crawler)
        self._start_urls = run.start_urls if run else None
        self._allowed_by_proxy: set[str] = set()
        self._maxsize = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._wants_whole = crawler.settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        verifies = crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._hook(self, verifies, [])
        # These have connections of their own, so that no other source reuses an unverified one.
        self._own_handlers: dict[str, HTTP11DownloadHandler] = {}
        self._sources = run.job.sources if run else _sources_of(crawler)
        for source in self._sources.values():
            if source.login:
                self._guard.name(source.login.url)

    def _handler_of(self, name: str) -> HTTP11DownloadHandler:
        source = self._sources.get(name)
        if source is None or not (source.ca_file or source.verify_certificates is not None):
            return self
        if name not in self._own_handlers:
            config = Config.from_settings(self._crawler.settings)
            trusted = read_ca_file(source.ca_file, config) if source.ca_file else []
            handler = self._own_handlers[name] = HTTP11DownloadHandler(self._crawler)
            self._hook(handler, source.verify_certificates is not False, trusted)
        return self._own_handlers[name]

    def _hook(self, handler: HTTP11DownloadHandler, verifies: bool, trusted: list[Any]) -> None:
        hook_connections(handler, self._check)
        hook_tls(handler, verifies, partial(add_trust, extra=trusted), RejectedCertificate)

    @classmethod
    def for_read_only(cls, crawler: Crawler) -> Self:
        return cls(crawler, None)

    async def download_request(self, request: Request) -> Response:
        if request.meta.get("proxy"):
            await self._check_proxied(request)
        meta = request.meta
        handler = self._handler_of(meta.get(SOURCE, ""))
        try:
            response = await HTTP11DownloadHandler.download_request(handler, request)
        except Exception as error:
            if problem := tls_problem(error):
                raise DownloadFailedError(problem) from error
            raise
        limit = meta.get("download_maxsize", self._maxsize) or _NO_LIMIT
        wants_whole = meta.get("download_fail_on_dataloss", self._wants_whole)
        if wants_whole and is_cut_off(request, response, limit):
            raise ResponseDataLossError
        return response

    async def close(self) -> None:
        await asyncio.gather(
            super().close(), *(each.close() for each in self._own_handlers.values())
        )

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


def _sources_of(crawler: Crawler) -> dict[str, Source]:
    try:
        return {each.name: each for each in getattr(crawler.spider, "freshcrawl_sources", ())}
    except ConfigError:  # the command reports it; from here Scrapy would add a traceback
        return {}
