"""The extension that opens a crawl's stores, and through which its components find each other."""

import asyncio
from contextlib import ExitStack, closing
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from freshcrawl.config.components import is_read_only
from freshcrawl.config.config import Config
from freshcrawl.config.prerequisites import check_prerequisites
from freshcrawl.config.stores import open_frontier
from freshcrawl.crawl.discovery import Discovery
from freshcrawl.crawl.intake import Intake
from freshcrawl.crawl.job import Job
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.planning import Replanner
from freshcrawl.crawl.publisher import Publisher
from freshcrawl.crawl.recorder import VisitRecorder
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.start_urls import declare_starts
from freshcrawl.crawl.stats import CrawlStats
from freshcrawl.crawl.tracker import VisitTracker
from freshcrawl.crawl.visit import Visit
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.frontier.page import Outcome
from freshcrawl.frontier.queue import HostLimits


class Run:
    """Whatever is wrong with the settings or the stores is raised here, before any request."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider is not None
        self._crawler = crawler
        self.config = Config.from_settings(crawler.settings)
        self.job = Job.of(crawler.spider)
        self.failure: FreshcrawlError | None = None
        """What stopped the run early."""
        self.unstored = 0
        """Pages of which an article did not reach the CMS."""
        self.started = False
        """Whether the spider has begun to give its start requests."""
        self.settled = 0
        """How many visits have ended."""
        with ExitStack() as stores:
            self._open(crawler, stores)
            self._stores = stores.pop_all()
        crawler.signals.connect(self._close, signals.spider_closed)

    def _open(self, crawler: Crawler, stores: ExitStack) -> None:
        from freshcrawl.gate.gate import ArticleGate

        assert crawler.spider is not None
        config, job = self.config, self.job
        gate = stores.enter_context(closing(ArticleGate.open(config.cms)))
        for source in list(job.sources.values()):
            try:
                gate.check_names(source.cms.category, source.cms.author)
                check_prerequisites(source, config, crawler.settings)
            except ConfigError as mistake:
                job.leave_out(source, mistake)
        self.paces = {name: self._pace(name) for name in job.sources}
        revisits = {name: source.schedule for name, source in job.sources.items()}
        self.schedule = Schedule(job.name, revisits, config.policy, config.budget)
        self.replanner = Replanner(config, crawler.settings, self.schedule)
        self.frontier = stores.enter_context(closing(open_frontier(config, crawler.settings)))
        self.schedule.load_plan(self.frontier)
        for source in job.sources.values():
            declare_starts(self.frontier, source)
        surroundings = (gate.catalog_id, config.hot_words is not None)
        self.stamps = {name: job.stamp(each, *surroundings) for name, each in job.sources.items()}
        self.scoreboard = CrawlStats(self.frontier, crawler.stats)
        self.discovery = Discovery(self.frontier, keeps_anchors=config.hot_words is not None)
        self.recorder = VisitRecorder(
            self.frontier, self.schedule, self.scoreboard, self.discovery, self.stamps
        )
        self.ledger = VisitTracker(crawler, self.settle)
        self.intake = Intake(job, crawler.spider, self.ledger)
        self.publisher = Publisher(self, gate)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # `shell`, `fetch`, `parse` and the like are for looking, and must leave the stores alone.
        if is_read_only(crawler):
            raise NotConfigured
        return cls(crawler)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """Return a crawler's run. With none, the component that asks is left out."""
        run = crawler.get_extension(cls)
        if run is None:
            raise NotConfigured
        return run

    def pace_of(self, request: Request) -> HostLimits:
        return self.paces[self.job.source(request.meta.get(SOURCE)).name]

    def fail(self, error: FreshcrawlError) -> None:
        """Stop the crawl. What it has not stored stays queued for the next run."""
        if self.failure is None:
            self.failure = error
            if not self._crawler.engine.running:
                return
            close = self._crawler.engine.close_spider_async(reason="failed")
            self._closing = asyncio.ensure_future(close)

    def _close(self) -> None:
        try:
            self._stores.close()
        except FreshcrawlError as error:
            self.failure = self.failure or error

    def _pace(self, name: str) -> HostLimits:
        source, settings = self.job.sources[name], self._crawler.settings
        delay = settings.getfloat("DOWNLOAD_DELAY") if source.delay is None else source.delay
        return HostLimits(
            delay, source.concurrency or settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        )

    def settle(self, visit: Visit) -> None:
        self.settled += 1
        if visit.fault and visit.fault.outcome is Outcome.UNSTORED:
            self.unstored += 1
            visit.postponed |= self.failure is not None
        try:
            self.recorder.settle(visit, self.publisher.report_gone)
        except FreshcrawlError as error:
            self.fail(error)  # the lease goes back to the queue when the frontier is closed
