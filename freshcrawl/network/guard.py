"""The rule for private addresses: only those that the operator named are fetched."""

from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from freshcrawl.config.components import is_read_only
from freshcrawl.config.config import Config
from freshcrawl.urls import host_of

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible and NAT64.
_EMBEDS_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


class PrivateAddress(IgnoreRequest):
    """A crawled page led to a private address that the operator did not name."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if any(address in network for network in _EMBEDS_IPV4):
            return is_public(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return is_public(address.sixtofour)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast


class AddressGuard:
    """An extension that the download handlers consult as they connect."""

    def __init__(self, allowed: tuple[str, ...] = ()) -> None:
        self._named: set[str] = set()
        self._networks = []
        self.was_named: Callable[[str], bool] = lambda host: False
        """Asked before a refusal: whether another run or worker was given this host."""
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._named.add(entry.lower())

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        guard = cls(Config.from_settings(crawler.settings).allow_private)
        if is_read_only(crawler):  # with a frontier, its scheduler names the start URLs
            crawler.signals.connect(guard._name_if_given, signals.request_scheduled)
        return guard

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        guard = crawler.get_extension(cls)
        assert guard is not None, "the AddressGuard extension is not in EXTENSIONS"
        return guard

    def name(self, url: str) -> None:
        """Allow the host and port of a URL that the operator gave, wherever they are."""
        self._named.add(host_of(url))

    def _name_if_given(self, request: Request) -> None:
        """Name a request that no page led to: a start request, or a `fetch` in the shell."""
        if "depth" not in request.meta and "redirect_urls" not in request.meta:
            with suppress(ValueError):
                self.name(request.url)

    def check(self, url: str, address: str) -> None:
        """Raise PrivateAddress unless `url` may be fetched from the IP address `address`."""
        host, ip = host_of(url), ip_address(address)
        if host in self._named or is_public(ip) or any(ip in each for each in self._networks):
            return
        if not self.was_named(host):
            raise PrivateAddress(
                f"{host} is a private address ({address}) that no start URL names; "
                "if it is yours, add it to FRESHCRAWL_ALLOW_PRIVATE"
            )
