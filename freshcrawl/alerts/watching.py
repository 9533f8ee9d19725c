"""When alerts are checked: as a crawl ends, and every minute in a process that keeps running."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

from scrapy.settings import BaseSettings

from freshcrawl.alerts.notifier import CMS_KEY, Notifier, cms_error_of
from freshcrawl.config.config import Config
from freshcrawl.crawl.job import Mode
from freshcrawl.errors import FreshcrawlError
from freshcrawl.messages import Template, message_of
from freshcrawl.messages.relay import RELAY_VARIABLE
from freshcrawl.wording import printable

logger = logging.getLogger(__name__)

CHECK_SECONDS = 60.0
SITE_PROBE_SECONDS = 300.0  # each request makes the site run its PHP

_NOT_CHECKED = Template("alerts_not_checked", "Alerts could not be checked: {error}")

_Jobs = Mapping[str, str | None]


@contextmanager
def _never_failing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, OSError | FreshcrawlError)
        logger.error("%s", _NOT_CHECKED(error=message_of(error)), exc_info=not is_expected)


class AlertWatch:
    """Checks in a thread, for as long as its `with` block lasts.

    A problem is announced when two checks in a row have found it, so that neither a restart of the
    CMS nor the first pages of a crawl cause an alert. `on_cms_error` is called when the CMS does
    not answer, also if no alerts are set up.
    """

    def __init__(
        self,
        current: Callable[[], tuple[Config, BaseSettings]],
        jobs: Callable[[], _Jobs],
        on_cms_error: Callable[[str], None] | None = None,
    ) -> None:
        self._current, self._jobs, self._on_cms_error = current, jobs, on_cms_error
        self._site_answered_at = -float("inf")
        self._is_closing = threading.Event()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, name="alerts", daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self._is_closing.set()

    def _watch(self) -> None:
        found: set[str] = set()
        while not self._is_closing.wait(CHECK_SECONDS):
            config, settings = self._current()
            is_due = time.monotonic() - self._site_answered_at >= SITE_PROBE_SECONDS
            ask = self._cms_error if is_due or CMS_KEY in found else None
            with _never_failing():
                if config.alerts:
                    found = Notifier(config, settings).check(self._jobs(), found, ask)
                elif ask and self._on_cms_error:
                    ask(config)

    def _cms_error(self, config: Config) -> str | None:
        error = cms_error_of(config)
        if error and self._on_cms_error:
            self._on_cms_error(error)
        if error is None and config.cms.is_remote:
            self._site_answered_at = time.monotonic()
        return error


@contextmanager
def alerting(
    config: Config, settings: BaseSettings, spider: str, arguments: Mapping[str, str]
) -> Iterator[None]:
    """Send the alerts of the crawl that the block runs. Its error is passed on."""
    job = printable(" ".join(["crawl", spider, arguments.get("url", "")]).strip())
    keeps_running = arguments.get("mode", "").strip().lower() == Mode.WATCH
    watch = AlertWatch(lambda: (config, settings), lambda: {job: None})
    # Someone who started the crawl by hand has just seen its error.
    is_attended = sys.stderr.isatty() or RELAY_VARIABLE in os.environ
    jobs: _Jobs = {job: None}
    try:
        with watch if keeps_running else nullcontext():
            yield
    except Exception as error:
        jobs = {} if is_attended else {job: message_of(error) or type(error).__name__}
        raise
    finally:
        with _never_failing():
            Notifier(config, settings).check(jobs)
