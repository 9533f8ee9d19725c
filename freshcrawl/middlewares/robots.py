"""robots.txt, as RFC 9309 has it.

Scrapy's middleware lets requests pass while the file is downloading, reads a server error as
"allow all", and never fetches the file again.
"""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self
from urllib.parse import urljoin

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import build_from_crawler, load_object

from freshcrawl.crawl.meta import ROBOTS, SITEMAPS, SOURCE
from freshcrawl.crawl.problems import (
    TLS_CODES,
    Forbidden,
    Postponed,
    PrivateAddress,
    RobotsUnreachable,
    describe_error,
)
from freshcrawl.messages import codes_in, problems

CACHE_SECONDS = 24 * 3600  # section 2.4
RETRY_SECONDS = 60
MAX_BYTES = 512 * 1024  # section 2.5 asks for 500 KiB at least

_SITEMAP = re.compile(rb"^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_GROUP = re.compile(rb"(?im)(?:^|(?<=\r))[ \t]*user[ -]?agents?[ \t]*[: \t][ \t]*([^\r\n#]*)")


@dataclass(frozen=True)
class _RobotsFile:
    expires: float
    parser: RobotParser | None = None  # None allows everything
    sitemaps: tuple[str, ...] = ()
    refusal: Callable[[], IgnoreRequest] | None = None


class RobotsMiddleware:
    """Holds each request until its origin's robots.txt is read, and refuses it if forbidden."""

    def __init__(self, crawler: Crawler, clock: Callable[[], float] = time.monotonic) -> None:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._crawler, self._clock = crawler, clock
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"]
        self._files: dict[str, asyncio.Future[_RobotsFile]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            return
        origin = _origin(request)
        fetch = self._files.get(origin)
        if fetch is None or (fetch.done() and fetch.result().expires <= self._clock()):
            fetch = self._files[origin] = asyncio.ensure_future(self._fetch(origin, request))
        robots = fetch.result() if fetch.done() else await asyncio.shield(fetch)
        if robots.refusal:
            raise robots.refusal()
        if robots.parser and not robots.parser.allowed(request.url, self._agent):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Forbidden(problems.ROBOTS_FORBIDS())
        request.meta[SITEMAPS] = robots.sitemaps

    async def _fetch(self, origin: str, cause: Request) -> _RobotsFile:
        meta = {key: cause.meta[key] for key in (SOURCE, "proxy") if key in cause.meta}
        meta |= {"dont_obey_robotstxt": True, "allow_offsite": True, ROBOTS: True}
        request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
        self._crawler.stats.inc_value("robotstxt/request_count")
        try:
            response = await self._crawler.engine.download_async(request)
        except (PrivateAddress, Postponed) as error:
            return _RobotsFile(0, refusal=partial(type(error), *error.args))
        except IgnoreRequest:  # endless redirects, which section 2.3.1.2 counts as no file
            return _RobotsFile(self._clock() + CACHE_SECONDS)
        except Exception as error:
            # This is the first request to the site, so the error is the site's and not the file's.
            cause_text = describe_error(error)
            is_down = not codes_in(cause_text) & TLS_CODES
            return self._unreachable(
                problems.SITE_DOWN(cause=cause_text) if is_down else cause_text
            )
        if response.status >= 500 or response.status == 429:
            status = problems.HTTP_STATUS(status=str(response.status))
            return self._unreachable(problems.SITE_FAILS(cause=status))
        if response.status >= 300:
            return _RobotsFile(self._clock() + CACHE_SECONDS)
        return await self._parse(response.body[:MAX_BYTES], origin, cause)

    def _unreachable(self, problem: str) -> _RobotsFile:
        return _RobotsFile(
            self._clock() + RETRY_SECONDS, refusal=partial(RobotsUnreachable, problem)
        )

    async def _parse(self, body: bytes, origin: str, cause: Request) -> _RobotsFile:
        # Scrapy's parsers drop a whole file that is not UTF-8, for one GBK comment.
        body = body.decode("utf-8-sig", "replace").encode()
        body = _GROUP.sub(partial(_whole_name, self._agent), body)
        parser_class = load_object(self._crawler.settings["ROBOTSTXT_PARSER"])
        parser = build_from_crawler(parser_class, self._crawler, body)
        await self._crawler.signals.send_catch_log_async(
            signals.robots_parsed, robotparser=parser, request=cause
        )
        sitemaps = []
        for found in _SITEMAP.findall(body):
            with suppress(ValueError):
                sitemaps.append(urljoin(origin, found.decode()))
        return _RobotsFile(self._clock() + CACHE_SECONDS, parser, tuple(sitemaps))


def _origin(request: Request) -> str:
    url = urlparse_cached(request)
    return f"{url.scheme}://{url.netloc}"


def _whole_name(agent: str, line: re.Match[bytes]) -> bytes:
    """Rewrite a User-agent line so that it matches only if it has a whole name of `agent`.

    Scrapy's parsers take `fresh` for `freshcrawl`, and miss `freshcrawl/1.0` (section 2.2.1).
    """
    name = line[1].decode().partition("/")[0].strip().lower()
    if name in ("*", ""):
        return line[0]
    name = name.strip("*")
    names = re.sub(r"\S*(?:://|@)\S*", "", agent.lower())  # not those in a contact address
    is_ours = name and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", names)
    return b"User-agent: " + (name.encode() if is_ours else b"another-robot")
