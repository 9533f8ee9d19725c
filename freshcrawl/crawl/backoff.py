"""How long to wait before a failing page or host is tried again."""

import logging
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from freshcrawl.crawl.problems import Problem
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, Outcome
from freshcrawl.urls import host_of
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

MAX_HOST_WAIT = MINUTE
"""A `due` or `all` run waits this long for a host, and otherwise leaves it to the next run."""

MAX_CRAWL_DELAY = MINUTE
MAX_RETRY_AFTER = 6 * HOUR
CLOSED_HOST_WAIT = 2 * MINUTE  # longer than MAX_HOST_WAIT and than the retry of robots.txt
FAILURES_BEFORE_BACKOFF = 5

NEXT_RUN = 20.0
"""The shortest wait. Only `watch` waits for it, and a new run fetches such pages at once."""

# The wait after the first, second… failure in a row. The last one repeats.
_TEMPORARY = (NEXT_RUN, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, DAY, 3 * DAY, 7 * DAY)
_RULED_OUT = (DAY, DAY, 7 * DAY)
_WAITS = {
    Outcome.FAILED: _TEMPORARY,
    Outcome.UNREACHABLE: _TEMPORARY[:6],
    Outcome.BLOCKED: _TEMPORARY[1:],
    Outcome.GONE: (HOUR, DAY, 3 * DAY, 7 * DAY, NEVER),
    Outcome.FORBIDDEN: _RULED_OUT,
    Outcome.EXCLUDED: _RULED_OUT,
    Outcome.REFUSED: _RULED_OUT,
    Outcome.UNSTORED: (NEXT_RUN,),
}


def page_wait(outcome: Outcome, failures: int, is_start: bool) -> float:
    """Return the seconds until a page's next try: NEVER retires it, but never a start URL."""
    waits = _WAITS[outcome]
    wait = waits[min(failures, len(waits)) - 1]
    return min(wait, HOUR) if is_start else wait


def host_wait(backoffs: int) -> float:
    """Return the seconds of a host's next back-off, after so many that have not helped."""
    return min(4.0 ** min(backoffs, 10), HOUR)


def parse_http_date(text: str | None) -> float | None:
    """Return Unix seconds. A date with no zone is GMT, as HTTP's always are."""
    try:
        fields = parsedate_tz(text)
        return None if fields is None else float(mktime_tz((*fields[:9], fields[9] or 0)))
    except (ValueError, OverflowError):
        return None


def retry_after(header: str, now: float) -> float:
    """Return the seconds that a Retry-After header asks for, within the cap."""
    text = header.strip()
    seconds = float(text) if text.isdecimal() else (parse_http_date(text) or now) - now
    return min(max(seconds, 0.0), MAX_RETRY_AFTER)


@dataclass(slots=True)
class _Failures:
    count: int = 0
    backoffs: int = 0
    backed_off_at: float = 0.0


class HostMonitor:
    """Backs off from hosts that keep failing, and remembers those whose 304s are wrong."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._failures: dict[str, _Failures] = {}
        self._unreliable_304: dict[str, bool] = {}

    def add_result(self, url: str, problem: Problem | None, began_at: float) -> None:
        """Back off from a host that keeps failing, for longer each time, until it answers well."""
        if problem is None or not problem.is_host_failure:
            if self._failures:
                self._failures.pop(host_of(url), None)
            return
        host = host_of(url)
        failures = self._failures.setdefault(host, _Failures())
        # It was sent before the back-off began, unless the clock has gone back since.
        if began_at < failures.backed_off_at <= self._frontier.now():
            return
        failures.count += 1
        if failures.count >= FAILURES_BEFORE_BACKOFF or problem.blocks_host:
            least = CLOSED_HOST_WAIT if problem.blocks_host else 0
            seconds = max(host_wait(failures.backoffs), least)
            failures.backoffs += 1
            failures.backed_off_at = self._frontier.now()
            self._frontier.update_host(host, backoff_until=failures.backed_off_at + seconds)
            if not problem.blocks_host:
                logger.warning("%s keeps failing, so it gets a rest of %s", host, duration(seconds))

    def has_unreliable_304(self, url: str) -> bool:
        host = host_of(url)
        if host not in self._unreliable_304:
            self._unreliable_304[host] = bool(self._frontier.host(host).unreliable_304)
        return self._unreliable_304[host]

    def distrust_304(self, url: str) -> None:
        if not self.has_unreliable_304(url):
            host = host_of(url)
            logger.warning("%s answered 304 for a page that had changed; no more are asked", host)
            self._unreliable_304[host] = True
            self._frontier.update_host(host, unreliable_304=True)
