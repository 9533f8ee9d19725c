"""`/metrics`: the figures that Prometheus scrapes. docs/console.md lists them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.counts import Counts
from freshcrawl.gate.maintenance.review import counts
from freshcrawl.monitor.activity import plans
from freshcrawl.monitor.report import SourceReport, SourceState, source_reports
from freshcrawl.web.api import unauthorised
from freshcrawl.web.console.context import Console
from freshcrawl.web.service import bears_token

logger = logging.getLogger(__name__)

_GAUGES: dict[str, tuple[str, Callable[[SourceReport], float | None]]] = {
    "pages": ("Known pages.", lambda r: r.page_counts.pages),
    "pages_queued": ("Pages that wait for a worker.", lambda r: r.page_counts.queued),
    "pages_failing": ("Pages whose last visit failed.", lambda r: r.page_counts.failing),
    "source_problems": ("Health problems; 0 is healthy.", lambda r: len(r.problems)),
    "source_paused": ("1 while the source is paused.", lambda r: r.state is SourceState.PAUSED),
    "last_crawl_timestamp_seconds": ("The last visit.", lambda r: r.crawled_at),
    "last_article_timestamp_seconds": ("The last new article.", lambda r: r.last_article_at),
}
_COUNTERS = {  # the name, and the attribute of Counts with its meaning
    "fetches": ("fetched", "Visits that succeeded."),
    "fetches_unchanged": ("unchanged", "Fetches that found no change."),
    "fetches_not_modified": ("not_modified", "Fetches that were answered with 304."),
    "fetch_errors": ("errors", "Visits that failed."),
    "downloaded_bytes": ("bytes_fetched", "Bytes downloaded."),
    "saved_bytes": ("bytes_saved", "Bytes that conditional requests spared."),
    "articles_new": ("new", "Crawled articles that were published."),
    "articles_updated": ("updated", "Crawled articles that updated their row."),
    "articles_duplicate": ("duplicates", "Crawled articles that were skipped."),
    "articles_held": ("held", "Crawled articles that were held for review."),
}


def metrics(request: Request) -> Response:
    console = Console.of(request)
    if not bears_token(request, console.service.token):
        return unauthorised()
    return Response(generate_latest(_StoreCollector(console)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _StoreCollector(Collector):
    """Reads both stores at each scrape. One that is down does not hide the other's metrics."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("freshcrawl_store_up", "1 if the store answers.", labels=["store"])
        for store, read in (("cms", self._of_cms), ("frontier", self._of_frontier)):
            try:
                yield from list(read())
                up.add_metric([store], 1)
            except FreshcrawlError as error:
                logger.error("%s", error)
                up.add_metric([store], 0)
        yield up

    def _of_cms(self) -> Iterator[Metric]:
        family = GaugeMetricFamily(
            "freshcrawl_articles", "Articles by their latest verdict.", labels=["verdict"]
        )
        for verdict, number in counts(self._console.gate).items():
            family.add_metric([verdict], number)
        yield family

    def _of_frontier(self) -> Iterator[Metric]:
        with closing(self._console.open_frontier()) as frontier:
            reports = source_reports(frontier, self._console.service.config.seeds)
            by_source = self._console.activity.read(frontier).by_source
            latest = plans(frontier)
        for name, (meaning, read) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"freshcrawl_{name}", meaning, labels=["source"])
            for report in reports:
                if (value := read(report)) is not None:
                    gauge.add_metric([report.name], value)
            yield gauge
        for name, (field, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(f"freshcrawl_{name}", meaning, labels=["source"])
            for report in reports:
                counter.add_metric(
                    [report.name], getattr(by_source.get(report.name, Counts()), field)
                )
            yield counter
        # Prometheus keeps the label `job` for itself.
        freshness = GaugeMetricFamily(
            "freshcrawl_freshness_ratio", "Estimated share of current copies.", labels=["crawl"]
        )
        for job, plan in latest.items():
            freshness.add_metric([job], plan.freshness)
        yield freshness
