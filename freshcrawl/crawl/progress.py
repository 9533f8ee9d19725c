"""What a person sees of a crawl: live progress on a terminal, and a summary at the end."""

import logging
import sys
import time
from dataclasses import replace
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
from freshcrawl.messages import Template
from freshcrawl.messages.translation import Language, translate
from freshcrawl.messages.words import word
from freshcrawl.terminal import language, padded, warn, worded
from freshcrawl.wording import count, duration, size

logger = logging.getLogger(__name__)

_CLOSED = Template("progress.closed", "{job} ({mode}): stopped ({reason}) after {time}")
_SECONDS = Template("progress.seconds", "{seconds:.1f} s")
_LAYERS = Template("progress.layers", "URL {url:,}, hash {hash:,}, title {title:,}, near {near:,}")
_NOT_MODIFIED = Template("progress.not_modified", "{n:,} answered 304")
_HELD = Template("progress.held", "`freshcrawl review` lists them")
_PENDING = Template("progress.pending", "`freshcrawl sweep` judges them")
_FILTERED = Template("progress.filtered", "`freshcrawl review --filtered` says why")
_WAITING = Template("progress.waiting", "`freshcrawl status` says for how long")
_SKIPPED = Template("progress.skipped", "by robots.txt or the source's rules")
_LINE = Template(
    "progress.line",
    "{job}  {fetched:,} fetched ({rate:.1f}/s), {queued:,} queued, {unchanged:,} unchanged, "
    "{new:,} new, {updated:,} updated, {duplicates}, {errors}",
)


_REFRESHES_PER_SECOND = 4
_ENDINGS = {
    "finished": Template("progress.finished", "{job} ({mode}): finished after {time}"),
    "shutdown": Template("progress.stopped", "{job} ({mode}): stopped after {time}"),
    "failed": Template("progress.failed", "{job} ({mode}): failed after {time}"),
}


def _summary(heading: str, counts: Counts, language: Language) -> str:
    layers = _LAYERS(
        url=counts.duplicate_url,
        hash=counts.duplicate_hash,
        title=counts.duplicate_title,
        near=counts.duplicate_near,
    )
    rows = [
        ("fetched", f"{counts.fetched:,}", size(counts.bytes_fetched)),
        ("unchanged", f"{counts.unchanged:,}", _NOT_MODIFIED(n=counts.not_modified)),
        ("bytes saved", size(counts.bytes_saved), ""),
        ("new", f"{counts.new:,}", ""),
        ("updated", f"{counts.updated:,}", ""),
        ("duplicates", f"{counts.duplicates:,}", layers),
        ("held", f"{counts.held:,}", _HELD() if counts.held else ""),
    ]
    if counts.pending:
        rows.append(("pending", f"{counts.pending:,}", _PENDING()))
    if counts.filtered:
        rows.append(("filtered", f"{counts.filtered:,}", _FILTERED()))
    if counts.waiting:
        rows.append(("waiting", f"{counts.waiting:,}", _WAITING()))
    if counts.skipped:
        rows.append(("skipped", f"{counts.skipped:,}", _SKIPPED()))
    rows.append(("errors", f"{counts.errors:,}", ""))
    lines = [translate(heading, language)]
    for name, value, detail in rows:
        name, detail = translate(word(name), language), translate(detail, language)
        lines.append(f"  {padded(str(name), 12)}{value:>9}  {detail}".rstrip())
    return "\n".join(lines)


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
            spinner.update(text=Text(worded(_progress_line(run, time.monotonic() - self._began))))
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
        seconds = time.monotonic() - self._began
        took = _SECONDS(seconds=seconds) if seconds < 90 else duration(seconds)
        ending = _ENDINGS.get(reason, _CLOSED)
        heading = ending(job=run.job.name, mode=run.job.mode, time=took, reason=reason)
        counts = replace(run.stats.total, waiting=len(run.stats.waiting_urls))
        if self._crawler.settings["LOG_FILE"]:
            logger.info("%s", _summary(heading, counts, Language.EN))
        if self._crawler.settings.getbool("LOG_ENABLED"):
            warn(_summary(heading, counts, language()))


def _progress_line(run: Run, seconds: float) -> str:
    counts = run.stats.total
    return _LINE(
        job=run.job.name,
        fetched=counts.fetched,
        rate=counts.fetched / max(seconds, 1),
        queued=run.stats.queued,
        unchanged=counts.unchanged,
        new=counts.new,
        updated=counts.updated,
        duplicates=count(counts.duplicates, "duplicate"),
        errors=count(counts.errors, "error"),
    )


class QuietLogFormatter(LogFormatter):
    """Hides the traceback of a download error that the crawl reports in one line."""

    def download_error(
        self, failure: Failure, request: Request, spider: Spider, errmsg: str | None = None
    ) -> LogFormatterResult:
        line = super().download_error(failure, request, spider, errmsg)
        return {**line, "level": logging.DEBUG} if TRACKING_ID in request.meta else line
