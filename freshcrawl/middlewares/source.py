"""A source's own rules for its requests: scope, headers, cookies, credentials and proxy.

They are applied at each download and never stored, so the frontier holds no secret and an edit
to a source file counts at once.
"""

from typing import Self
from urllib.parse import unquote, urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http.request import NO_CALLBACK
from w3lib.http import basic_auth_header
from w3lib.url import safe_url_string

from freshcrawl import settings
from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import FEED, INLINE, LIST, PAGE_MAXSIZE, REFERRER
from freshcrawl.crawl.problems import Excluded
from freshcrawl.crawl.scope import Scope
from freshcrawl.extract import feeds
from freshcrawl.messages import problems
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.urls import host_of

_NOT_SECRET = ("user-agent", "accept-language", "referer")


class SourceMiddleware:
    """Refuses a request that is out of its source's scope, and completes any other."""

    def __init__(self, spider: ArticleSpider) -> None:
        self._spider = spider
        self._given_cookies: set[tuple[str, str]] = set()
        self._named_sites: dict[str, Scope] = {}
        self._logins: dict[str, dict[tuple[str, str], bytes]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, ArticleSpider):
            raise NotConfigured
        middleware = cls(crawler.spider)
        if any(source.cookies for source in crawler.spider.freshcrawl_sources):
            crawler.signals.connect(middleware._note_cookies, signals.request_reached_downloader)
        return middleware

    def process_request(self, request: Request) -> None:
        reader = self._spider.freshcrawl_readers.of(request)
        source, scope = reader.source, reader.scope
        if request.callback is not NO_CALLBACK and not request.meta.get("is_start_request"):
            _check_scope(request, scope)
        self._allow_large_sitemap(request)
        if source.proxy:
            request.meta.setdefault("proxy", source.proxy)
        if referrer := request.meta.get(REFERRER):
            request.headers[b"Referer"] = safe_url_string(referrer)
        request.meta.setdefault("cookiejar", source.name)  # two sources may share a host
        if source.headers or source.cookies:
            self._add_headers_and_cookies(request, source)
        if source.name not in self._logins:
            self._logins[source.name] = _logins(source)
        if (logins := self._logins[source.name]) and (login := logins.get(_origin(request.url))):
            request.headers[b"Authorization"] = login

    def _allow_large_sitemap(self, request: Request) -> None:
        """Raise the limit on size to the sitemap protocol's, unless the operator has lowered it."""
        meta = request.meta
        if FEED in meta or meta.get("is_start_request") or request.url.endswith((".xml", ".gz")):
            limit = self._spider.settings.getint("DOWNLOAD_MAXSIZE")
            if settings.DOWNLOAD_MAXSIZE <= limit < feeds.MAX_BYTES:
                sizes = dict.fromkeys(("download_maxsize", "download_warnsize"), feeds.MAX_BYTES)
                meta.update(sizes | {PAGE_MAXSIZE: limit} | meta)

    def _note_cookies(self, request: Request) -> None:
        """A source's cookies are added once. The jar keeps them, and the site may renew them."""
        if request.cookies and not request.meta.get("dont_merge_cookies"):
            self._given_cookies.add((request.meta["cookiejar"], host_of(request.url)))

    def _add_headers_and_cookies(self, request: Request, source: Source) -> None:
        """Headers and cookies may be secrets, so only the sites that the source names get them.

        The source's scope is wider: it includes a login site to which a start URL redirects.
        """
        if source.name not in self._named_sites:
            self._named_sites[source.name] = Scope(source, this_year=0)
        is_on_site = self._named_sites[source.name].is_on_site(request.url)
        for name, value in source.headers.items():
            if is_on_site or name.lower() in _NOT_SECRET:
                request.headers[name] = value
            else:
                request.headers.pop(name, None)
        place = (request.meta["cookiejar"], host_of(request.url))
        if is_on_site and source.cookies and place not in self._given_cookies:
            request.cookies = [
                {"name": name, "value": value, "path": "/"}
                for name, value in source.cookies.items()
            ]


def _check_scope(request: Request, scope: Scope) -> None:
    earlier = request.meta.get("redirect_urls")
    leaves = earlier and scope.is_on_site(earlier[0]) and not scope.is_on_site(request.url)
    if leaves and FEED not in request.meta:
        raise Excluded(problems.REDIRECTS_OFF_SITE(host=host_of(request.url)))
    needs_no_allow = earlier or not request.meta.keys().isdisjoint((FEED, INLINE, LIST))
    if scope.is_denied(request.url) if needs_no_allow else not scope.admits(request.url):
        raise Excluded(problems.EXCLUDED_BY_PATTERNS())


def _origin(url: str) -> tuple[str, str]:
    return urlsplit(url).scheme, host_of(url)


def _logins(source: Source) -> dict[tuple[str, str], bytes]:
    """Return the Authorization header for each origin whose start URL has a user name.

    A password that was given for https is not sent in the clear, whatever a page links to.
    """
    logins = {}
    for url in source.named_urls:
        if "@" in url and (parts := urlsplit(url)).username:
            header = basic_auth_header(
                unquote(parts.username), unquote(parts.password or ""), "utf-8"
            )
            logins[_origin(url)] = logins["https", host_of(url)] = header
    return logins
