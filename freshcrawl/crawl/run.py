"""The extension that builds a crawl's parts, and the base of the components that use them."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from freshcrawl.config.components import is_read_only
from freshcrawl.config.config import Config
from freshcrawl.config.posts import check_names
from freshcrawl.config.prerequisites import check_prerequisites
from freshcrawl.config.stores import open_frontier
from freshcrawl.crawl.backoff import HostMonitor
from freshcrawl.crawl.catalog_watch import CatalogWatch
from freshcrawl.crawl.clock import ClockCheck
from freshcrawl.crawl.discovery import LinkDiscovery
from freshcrawl.crawl.families import Families
from freshcrawl.crawl.gate_thread import GateThread
from freshcrawl.crawl.job import FILE_STATE, PAUSED_STATE, REMOVED, Job, Mode
from freshcrawl.crawl.judge import SiteJudge
from freshcrawl.crawl.opening import cancelled_by_signals, waiting_for_cms
from freshcrawl.crawl.pacing import Pacing
from freshcrawl.crawl.planning import BackgroundPlanner
from freshcrawl.crawl.recorder import VisitRecorder
from freshcrawl.crawl.requests import RequestRouter
from freshcrawl.crawl.rereading import fill_first_cms
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.source_warnings import SourceWarnings
from freshcrawl.crawl.start_urls import StartUrls, sync_start_urls
from freshcrawl.crawl.stats import CrawlStats
from freshcrawl.crawl.status import RunStatus
from freshcrawl.crawl.tracker import VisitTracker
from freshcrawl.dedup.text import key_of
from freshcrawl.errors import ConfigError, FreshcrawlError

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate


class Run:
    """Holds the parts of one crawl. It raises any error in the settings or the stores at once."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider is not None
        self.config = Config.from_settings(crawler.settings)
        self.job = Job.of(crawler.spider)
        self.status = RunStatus(crawler)
        with ExitStack() as stores, cancelled_by_signals():
            catalog_id = self._open_gate(crawler, stores)
            self._open_frontier(crawler, stores)
            self._build_parts(crawler, catalog_id)
            self._stores = stores.pop_all()
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if is_read_only(crawler):  # `shell`, `fetch`, `preview` and the like use no store
            raise NotConfigured
        return cls(crawler)

    def name_writes(self, began_at: float) -> None:
        """Name the run in `history`. The workers of a job share the time, and so the name."""
        from freshcrawl.gate.writes import RunKind, WriteRun

        kind = RunKind.WATCH if self.job.mode is Mode.WATCH else RunKind.CRAWL
        self._writes.default_run = WriteRun(kind, began_at, key_of(f"{self.job.name} {began_at}"))

    def _open_gate(self, crawler: Crawler, stores: ExitStack) -> str:
        """Drop the sources that cannot be published, and return the catalog's id."""
        gate = waiting_for_cms(self._checked_gate, self.config, crawler.settings)
        self.gate = stores.enter_context(closing(GateThread(gate, self.status)))
        self._writes = gate.catalog.writes
        for source in list(self.job.sources.values()):
            try:
                check_prerequisites(source, self.config, crawler.settings)
            except ConfigError as error:
                self.job.drop_source(source, error)
        return gate.catalog_id

    def _checked_gate(self) -> "ArticleGate":
        from freshcrawl.gate.gate import ArticleGate

        with ExitStack() as on_failure:
            gate = on_failure.enter_context(ArticleGate.open(self.config.cms))
            for source in list(self.job.sources.values()):
                try:
                    check_names(source.cms, gate.check_names)
                except ConfigError as error:
                    self.job.drop_source(source, error)
            on_failure.pop_all()
        return gate

    def _open_frontier(self, crawler: Crawler, stores: ExitStack) -> None:
        config, job = self.config, self.job
        revisits = {name: source.schedule for name, source in job.sources.items()}
        self.schedule = Schedule(job.name, revisits, config.policy, config.budget)
        self.planner = BackgroundPlanner(config, crawler.settings, self.schedule)
        self.frontier = stores.enter_context(closing(open_frontier(config, crawler.settings)))
        self.schedule.load_plan(self.frontier)
        for source in job.sources.values():
            sync_start_urls(self.frontier, source)
        self._note_sources(getattr(crawler.spider, "freshcrawl_reads_files", False))
        fill_first_cms(self.frontier, list(job.sources), has_cms=bool(config.cms_url))

    def _note_sources(self, are_files: bool) -> None:
        """Note which sources have a file, and that those which were removed are back."""
        frontier, names = self.frontier, list(self.job.sources)
        noted = frontier.sources_with_state(names, FILE_STATE)
        for name in set(names) - noted if are_files else noted:
            frontier.set_state(name, FILE_STATE, are_files or None)
        for name in frontier.sources_with_state(names, PAUSED_STATE):
            if frontier.get_state(name, PAUSED_STATE) == REMOVED:
                frontier.set_state(name, PAUSED_STATE, None)

    def _build_parts(self, crawler: Crawler, catalog_id: str) -> None:
        assert crawler.spider is not None
        frontier, job, has_hot_words = self.frontier, self.job, self.config.hot_words is not None
        self.host_limits = job.host_limits(crawler.settings)
        depth_limit = crawler.settings.getint("DEPTH_LIMIT")
        self.rules_hashes = job.rules_hashes(catalog_id, has_hot_words, depth_limit)
        self.warnings = SourceWarnings(frontier, job.sources, self.rules_hashes)
        self.stats = CrawlStats(frontier, crawler.stats, crawler.settings)
        self.clock = ClockCheck(frontier, self.stats)
        self.hosts = HostMonitor(frontier)
        self.start_urls = StartUrls(frontier, job, self.stats)
        self.families = {
            name: Families(frontier, source, self.rules_hashes[name], self.warnings)
            for name, source in job.sources.items()
        }
        self.discovery = LinkDiscovery(frontier, self.families, has_hot_words, depth_limit)
        self.judge = SiteJudge(frontier, is_watching=job.mode is Mode.WATCH)
        lists = None
        if any(source.lists for source in job.sources.values()):
            from freshcrawl.crawl.list_walk import ListWalker

            lists = ListWalker(frontier, crawler.spider, self.rules_hashes)
        self.recorder = VisitRecorder(
            frontier,
            self.gate,
            self.schedule,
            self.discovery,
            self.judge,
            self.hosts,
            self.stats,
            self.status,
            self.rules_hashes,
            lists,
        )
        self.pacing = Pacing(
            job.sources, self.rules_hashes, self.gate, frontier, self.stats, self.status
        )
        self.catalog_watch = CatalogWatch(job.sources, catalog_id, self.gate, frontier, self.status)
        crawler.signals.connect(self.catalog_watch.start, signals.spider_opened)
        crawler.signals.connect(self.pacing.start, signals.spider_opened)
        self.tracker = VisitTracker(crawler, self.recorder.finish)
        self.router = RequestRouter(job, crawler.spider, self.tracker)

    def _close(self) -> None:
        try:
            self._stores.close()
        except FreshcrawlError as error:
            self.status.keep_failure(error)


def find_run(crawler: Crawler) -> Run | None:
    """Return the crawler's run. A read-only crawl has none."""
    return crawler.get_extension(Run)


class RunComponent:
    """The base of Scrapy components that work with the run. Each takes the parts that it needs."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        raise NotImplementedError

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        run = find_run(crawler)
        return cls(crawler, run) if run else cls.for_read_only(crawler)

    @classmethod
    def for_read_only(cls, crawler: Crawler) -> Any:
        """Return the component for a read-only crawl. By default it is left out."""
        raise NotConfigured
