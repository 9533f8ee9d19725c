"""The rule for private addresses: only those that the operator named are fetched."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler

from freshcrawl.config.components import has_other_scheduler, is_read_only
from freshcrawl.config.config import Config
from freshcrawl.messages import Template
from freshcrawl.urls import host_of

_NOT_ENABLED = Template("guard.not_enabled", "the AddressGuard extension is not in EXTENSIONS")


# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible and NAT64.
_EMBEDS_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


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
    """An extension that knows which addresses are allowed. GuardedHttpHandler asks it."""

    def __init__(self, allowed: tuple[str, ...] = ()) -> None:
        self._named: set[str] = set()
        self._networks = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._named.add(entry.lower())

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        guard = cls(Config.from_settings(crawler.settings).allow_private)
        # In any other crawl, StartUrls knows the start URLs' hosts.
        if is_read_only(crawler) or has_other_scheduler(crawler.settings):
            crawler.signals.connect(guard._name_if_given, signals.request_scheduled)
        return guard

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        guard = crawler.get_extension(cls)
        assert guard is not None, _NOT_ENABLED()
        return guard

    def name(self, url: str) -> None:
        """Allow the host and port of a URL that the operator gave, wherever they are."""
        self._named.add(host_of(url))

    def _name_if_given(self, request: Request) -> None:
        """Name a request that no page led to: a start request, or a `fetch` in the shell."""
        if "depth" not in request.meta and "redirect_urls" not in request.meta:
            with suppress(ValueError):
                self.name(request.url)

    def allows(self, url: str, address: str) -> bool:
        """Whether `url` may be fetched from the IP address `address`."""
        ip = ip_address(address)
        is_listed = host_of(url) in self._named or any(ip in each for each in self._networks)
        return is_listed or is_public(ip)
