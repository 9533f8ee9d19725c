"""A host's delay, Crawl-delay and Retry-After, kept at the moment of sending by all workers."""

import asyncio
import logging
import random
import time
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from freshcrawl.crawl import backoff
from freshcrawl.crawl.meta import RESOURCE, ROBOTS
from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.run import Run
from freshcrawl.urls import host_of
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

_STOP_CHECK_SECONDS = 0.2
_LATE_SECONDS = 0.02  # more than a timer is off by, unless the process was busy


class PolitenessMiddleware:
    """The scheduler leases only for a ready host. Redirects, retries and images queue up here."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = Run.of(crawler)
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"]
        self._jitter = crawler.settings.getfloat("DOWNLOAD_DELAY_JITTER")
        self._slots = crawler.settings.getdict("DOWNLOAD_SLOTS")
        self._crawl_delays: dict[str, float] = {}
        self._held_until: dict[str, float] = {}
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if RESOURCE in request.meta:  # part of a page that has waited for its turn
            return
        host = host_of(request.url)
        pace = self._run.pace_of(request)
        self._use_undelayed_slot(request, host, pace.concurrency)
        if ROBOTS in request.meta:
            if self._held_until.get(host, 0) > self._run.frontier.now():
                await self._wait_for_turn(host, 0)
            return
        delay = pace.delay * (1 + random.uniform(-self._jitter, self._jitter))
        delay = max(delay, self._crawl_delays.get(host, 0))
        if delay or self._held_until.get(host, 0) > self._run.frontier.now():
            await self._wait_for_turn(host, delay)

    def process_response(self, request: Request, response: Response) -> Response:
        header = response.headers.get(b"Retry-After") if response.status >= 400 else None
        if header:
            host, now = host_of(request.url), self._run.frontier.now()
            seconds = backoff.retry_after(header.decode("latin-1"), now)
            if now + seconds > max(now, self._held_until.get(host, 0)):
                logger.info("%s asks for a pause of %s", host, duration(seconds))
                self._held_until[host] = now + seconds
                self._run.frontier.update_host(host, retry_after_until=now + seconds)
        return response

    def _use_undelayed_slot(self, request: Request, host: str, concurrency: int) -> None:
        """Keep the downloader from adding its own delay, unless DOWNLOAD_SLOTS asks for one."""
        if request.meta.get("download_slot", urlparse_cached(request).hostname) not in self._slots:
            request.meta["download_slot"] = host
            slots = self._crawler.engine.downloader.per_slot_settings
            slots.setdefault(host, {"delay": 0, "concurrency": concurrency})

    async def _wait_for_turn(self, host: str, delay: float) -> None:
        frontier = self._run.frontier
        while True:
            if self._held_until.get(host, 0) - frontier.now() > backoff.PATIENCE:
                raise Postponed(f"{host} asked for a pause")
            turn = time.monotonic() + frontier.take_turn(host, delay)
            while (wait := turn - time.monotonic()) > 0:
                if not self._crawler.crawling or self._run.failure:
                    raise Postponed("the crawl is stopping")
                await asyncio.sleep(min(wait, _STOP_CHECK_SECONDS))
            if -wait > _LATE_SECONDS:  # so that the next request keeps its distance from this one
                frontier.take_turn(host, 0)
            # A pause may have been asked for while this request waited.
            if self._held_until.get(host, 0) <= frontier.now():
                return

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        host, frontier = host_of(request.url), self._run.frontier
        delay = min(max(robotparser.crawl_delay(self._agent) or 0, 0), backoff.MAX_CRAWL_DELAY)
        self._crawl_delays[host] = delay
        if frontier.host(host).crawl_delay != delay:
            frontier.update_host(host, crawl_delay=delay)
        if delay:  # the file's own fetch counts as a request
            frontier.take_turn(host, 0)
