"""Keeps each host's delay, Crawl-delay and Retry-After at the moment a request is sent."""

import asyncio
import logging
import random
import time
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from freshcrawl.compat import add_download_slot
from freshcrawl.crawl import backoff
from freshcrawl.crawl.clock import seconds_ahead
from freshcrawl.crawl.job import host_limits_of
from freshcrawl.crawl.meta import RESOURCE, ROBOTS, SOURCE
from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.queue import Host
from freshcrawl.messages import problems
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.urls import host_of
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

_STOP_CHECK_SECONDS = 0.2
_LATE_SECONDS = 0.02  # a timer is later than this only if the process was busy


class _LocalHosts:
    """The frontier's methods for hosts, in memory, for a read-only crawl."""

    now = staticmethod(time.time)

    def __init__(self) -> None:
        self._hosts: dict[str, Host] = {}
        self._turns: dict[str, float] = {}

    def host(self, name: str) -> Host:
        return self._hosts.get(name) or Host(name)

    def update_host(self, name: str, **changes: Any) -> None:
        self._hosts[name] = self.host(name)._replace(**changes)

    def take_turn(self, host: str, delay: float) -> float:
        now, after_last = self.now(), self._turns.get(host, 0) + delay
        self._turns[host] = max(now, after_last, self.host(host).retry_after_until)
        return self._turns[host] - now


class PolitenessMiddleware(RunComponent):
    """Makes each request wait for its turn at its host. All workers share the turns.

    The scheduler leases pages only for a ready host, so it is mostly redirects, retries, images
    and previews that wait here.
    """

    def __init__(self, crawler: Crawler, run: Run | None) -> None:
        self._crawler, self._status = crawler, run.status if run else None
        self._hosts: Frontier | _LocalHosts = run.frontier if run else _LocalHosts()
        spider: Any = crawler.spider
        sources = run.job.sources.values() if run else spider.freshcrawl_sources
        self._limits = {each.name: host_limits_of(each, crawler.settings) for each in sources}
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"]
        self._jitter = crawler.settings.getfloat("DOWNLOAD_DELAY_JITTER")
        self._slots = crawler.settings.getdict("DOWNLOAD_SLOTS")
        is_throttled = crawler.settings.getbool("AUTOTHROTTLE_ENABLED")
        start_delay = crawler.settings.getfloat("AUTOTHROTTLE_START_DELAY")
        self._first_delay = start_delay if is_throttled else 0  # AutoThrottle then adjusts it
        self._crawl_delays: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}  # on the monotonic clock
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    @classmethod
    def for_read_only(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, ArticleSpider):
            raise NotConfigured
        return cls(crawler, None)

    async def process_request(self, request: Request) -> None:
        if RESOURCE in request.meta:  # part of a page that has waited for its turn
            return
        host = host_of(request.url)
        limits = self._limits.get(request.meta.get(SOURCE, "")) or next(iter(self._limits.values()))
        self._use_undelayed_slot(request, host, limits.concurrency)
        if ROBOTS in request.meta:
            if self._pause_left(host):
                await self._wait_for_turn(host, 0)
            return
        delay = limits.delay * (1 + random.uniform(-self._jitter, self._jitter))
        delay = max(delay, self._crawl_delays.get(host, 0))
        if delay or self._pause_left(host):
            await self._wait_for_turn(host, delay)

    def process_response(self, request: Request, response: Response) -> Response:
        header = response.headers.get(b"Retry-After") if response.status >= 400 else None
        if header:
            host, now = host_of(request.url), self._hosts.now()
            seconds = backoff.retry_after(header.decode("latin-1"), now)
            if seconds > self._pause_left(host):
                logger.info("%s asks for a pause of %s", host, duration(seconds))
                self._paused_until[host] = time.monotonic() + seconds
                self._hosts.update_host(host, retry_after_until=now + seconds)
        return response

    def _use_undelayed_slot(self, request: Request, host: str, concurrency: int) -> None:
        """Keep the downloader from adding a delay, except for DOWNLOAD_SLOTS and AutoThrottle."""
        if request.meta.get("download_slot", urlparse_cached(request).hostname) not in self._slots:
            request.meta["download_slot"] = host
            add_download_slot(self._crawler, host, concurrency, self._first_delay)

    async def _wait_for_turn(self, host: str, delay: float) -> None:
        while True:
            if self._pause_left(host) > backoff.MAX_HOST_WAIT:
                raise Postponed(problems.HOST_ASKED_FOR_PAUSE(host=host))
            turn = time.monotonic() + self._hosts.take_turn(host, delay)
            if turn - time.monotonic() > backoff.MAX_HOST_WAIT and self._clock_went_back():
                raise Postponed(problems.HOST_ASKED_FOR_PAUSE(host=host))
            while (wait := turn - time.monotonic()) > 0:
                if self._is_stopping():
                    raise Postponed(problems.CRAWL_IS_STOPPING())
                await asyncio.sleep(min(wait, _STOP_CHECK_SECONDS))
            if -wait > _LATE_SECONDS:  # so that the next request keeps its distance from this one
                self._hosts.take_turn(host, 0)
            # A pause may have been asked for while this request waited.
            if not self._pause_left(host):
                return

    def _pause_left(self, host: str) -> float:
        until = self._paused_until.get(host)
        return max(until - time.monotonic(), 0) if until else 0

    def _clock_went_back(self) -> bool:
        """The next heartbeat then corrects the host's turns."""
        return isinstance(self._hosts, Frontier) and seconds_ahead(self._hosts) > 0

    def _is_stopping(self) -> bool:
        return self._status.is_stopping if self._status else not self._crawler.engine.running

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        host = host_of(request.url)
        delay = min(max(robotparser.crawl_delay(self._agent) or 0, 0), backoff.MAX_CRAWL_DELAY)
        self._crawl_delays[host] = delay
        if self._hosts.host(host).crawl_delay != delay:
            self._hosts.update_host(host, crawl_delay=delay)
        if delay:  # the file's own fetch counts as a request
            self._hosts.take_turn(host, 0)
