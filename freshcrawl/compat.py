"""The only uses of Scrapy's and Twisted's private parts. Scrapy's version is pinned for them."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from OpenSSL import SSL
from scrapy import Request
from scrapy.core.downloader.contextfactory import _ScrapyCertificateOptions
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet._sslverify import ClientTLSOptions, _verifyCB
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint
from twisted.internet.interfaces import IReactorPluggableNameResolver
from twisted.internet.ssl import platformTrust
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


def is_closing(crawler: Crawler) -> bool:
    """Whether the engine is waiting for its last requests. No signal says that it has begun to."""
    slot = crawler.engine._slot
    return slot is not None and slot.closing is not None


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


def hook_tls(
    handler: HTTP11DownloadHandler,
    verify: bool,
    add_trust: Callable[[SSL.Context], None],
    rejection: Callable[[int], Exception],
) -> None:
    """Set whether a handler verifies certificates, and if so, how.

    Scrapy's own verification refuses servers without secure renegotiation, takes no other roots,
    and loses OpenSSL's number for the cause. Here a connection fails with `rejection(number)`.
    """
    factory: Any = handler._contextFactory
    factory._verify_certificates = verify
    if not verify or handler._crawler.settings["DOWNLOADER_CLIENTCONTEXTFACTORY"] != "SENTINEL":
        return

    @cache  # reading the roots takes longer than a handshake
    def options() -> Any:
        roots = platformTrust()  # type: ignore[no-untyped-call]
        made = _ScrapyCertificateOptions(trustRoot=roots, **factory._get_cert_options_kwargs())
        add_trust(made.getContext())
        return made

    class Creator(ClientTLSOptions):
        def clientConnectionForTLS(self, tlsProtocol: Any) -> SSL.Connection:
            check_host = _verifyCB(tlsProtocol, self._hostnameIsDnsName, self._hostnameASCII)

            def check(connection: Any, certificate: Any, number: int, depth: int, ok: Any) -> bool:
                if not ok:
                    failure = Failure(rejection(number))  # type: ignore[no-untyped-call]
                    tlsProtocol.failVerification(failure)
                return bool(ok and check_host(connection, certificate, number, depth, ok))

            connection = super().clientConnectionForTLS(tlsProtocol)
            connection.set_verify(SSL.VERIFY_PEER, check)
            return connection

    factory.creatorForNetloc = lambda host, port: Creator(
        options()._makeTLSConnection, host.decode("ascii")
    )


def add_download_slot(crawler: Crawler, name: str, concurrency: int, delay: float = 0) -> None:
    """Add a slot to DOWNLOAD_SLOTS, which is frozen before the hosts are known."""
    slots = crawler.engine.downloader.per_slot_settings
    slots.setdefault(name, {"delay": delay, "concurrency": concurrency})
