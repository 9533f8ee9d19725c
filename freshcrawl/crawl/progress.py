"""What a person sees of a crawl: live progress on a terminal, and a summary at the end."""

import logging
import sys
import time
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure

from freshcrawl.config.components import is_read_only
from freshcrawl.crawl.meta import TRACKING_ID
from freshcrawl.crawl.run import Run, find_run
from freshcrawl.frontier.counts import Counts
from freshcrawl.logs import wants_scrapy_log
from freshcrawl.terminal import warn
from freshcrawl.wording import count, duration, size

logger = logging.getLogger(__name__)

_REFRESHES_PER_SECOND = 4
_ENDINGS = {"finished": "finished", "shutdown": "stopped", "failed": "failed"}


def summary_lines(counts: Counts) -> list[str]:
    layers = (
        f"URL {counts.duplicate_url:,}, hash {counts.duplicate_hash:,}, "
        f"title {counts.duplicate_title:,}, near {counts.duplicate_near:,}"
    )
    rows = [
        ("fetched", f"{counts.fetched:,}", size(counts.bytes_fetched)),
        ("unchanged", f"{counts.unchanged:,}", f"{counts.not_modified:,} answered 304"),
        ("bytes saved", size(counts.bytes_saved), ""),
        ("new", f"{counts.new:,}", ""),
        ("updated", f"{counts.updated:,}", ""),
        ("duplicates", f"{counts.duplicates:,}", layers),
        ("held", f"{counts.held:,}", "`freshcrawl review` lists them" if counts.held else ""),
    ]
    if counts.pending:
        rows.append(("pending", f"{counts.pending:,}", "`freshcrawl sweep` judges them"))
    if counts.filtered:
        rows.append(("filtered", f"{counts.filtered:,}", "`freshcrawl review --filtered` says why"))
    if counts.waiting:
        rows.append(("waiting", f"{counts.waiting:,}", "`freshcrawl status` says for how long"))
    if counts.skipped:
        rows.append(("skipped", f"{counts.skipped:,}", "by robots.txt or the source's rules"))
    rows.append(("errors", f"{counts.errors:,}", ""))
    return [f"  {name:<12}{value:>9}  {detail}".rstrip() for name, value, detail in rows]


class ProgressExtension:
    """Shows a line of progress on a terminal, and prints the summary when the crawl ends."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._began = time.monotonic()
        self._live: Any = None
        self._streams: list[tuple[logging.StreamHandler[Any], Any]] = []
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if is_read_only(crawler):
            raise NotConfigured
        return cls(crawler)

    def _opened(self) -> None:
        # Extensions can find each other only after all of them are built.
        run, settings = find_run(self._crawler), self._crawler.settings
        has_terminal = sys.stderr.isatty()
        if run and has_terminal and (settings["LOG_FILE"] or not wants_scrapy_log(settings)):
            self._show_progress(run)

    def _show_progress(self, run: Run) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner, terminal = Spinner("dots"), sys.stderr

        def frame() -> Spinner:
            spinner.update(text=Text(_progress_line(run, time.monotonic() - self._began)))
            return spinner

        self._live = Live(
            console=Console(stderr=True, soft_wrap=True),
            get_renderable=frame,
            refresh_per_second=_REFRESHES_PER_SECOND,
            transient=True,
            redirect_stdout=False,
        )
        self._live.start()
        # Log lines go through the display, which keeps its own line below them.
        for handler in logging.root.handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                self._streams.append((handler, handler.setStream(sys.stderr)))

    def _closed(self, reason: str) -> None:
        for handler, stream in self._streams:
            handler.setStream(stream)
        if self._live:
            self._live.stop()
        run = find_run(self._crawler)
        if run is None:
            return
        ending = _ENDINGS.get(reason, f"stopped ({reason})")
        seconds = time.monotonic() - self._began
        took = f"{seconds:.1f} s" if seconds < 90 else duration(seconds)
        heading = f"{run.job.name} ({run.job.mode}): {ending} after {took}"
        summary = "\n".join([heading, *summary_lines(run.stats.total)])
        if self._crawler.settings["LOG_FILE"]:
            logger.info("%s", summary)
        if self._crawler.settings.getbool("LOG_ENABLED"):
            warn(summary)


def _progress_line(run: Run, seconds: float) -> str:
    counts = run.stats.total
    return (
        f"{run.job.name}  {counts.fetched:,} fetched ({counts.fetched / max(seconds, 1):.1f}/s), "
        f"{run.stats.queued:,} queued, {counts.unchanged:,} unchanged, {counts.new:,} new, "
        f"{counts.updated:,} updated, {count(counts.duplicates, 'duplicate')}, "
        f"{count(counts.errors, 'error')}"
    )


class QuietLogFormatter(LogFormatter):
    """Hides the traceback of a download error that the crawl reports in one line."""

    def download_error(
        self, failure: Failure, request: Request, spider: Spider, errmsg: str | None = None
    ) -> LogFormatterResult:
        line = super().download_error(failure, request, spider, errmsg)
        return {**line, "level": logging.DEBUG} if TRACKING_ID in request.meta else line
