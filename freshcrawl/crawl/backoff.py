"""How long to leave a failing page or host alone."""

from email.utils import mktime_tz, parsedate_tz

from freshcrawl.frontier.page import NEVER, Outcome

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

PATIENCE = MINUTE
"""A `due` or `all` run waits this long for a host, and otherwise leaves it to the next run."""

MAX_CRAWL_DELAY = MINUTE
MAX_RETRY_AFTER = 6 * HOUR
CLOSED_HOST_REST = 2 * MINUTE  # past both PATIENCE and the next look at robots.txt
FAILURES_BEFORE_REST = 5

NEXT_RUN = 20.0
"""The shortest wait, which only `watch` sits out: a run that starts takes such pages up at once."""

# The wait after the first, second… failure in a row. The last one repeats.
_PASSING = (NEXT_RUN, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, DAY, 3 * DAY, 7 * DAY)
_RULED_OUT = (DAY, DAY, 7 * DAY)
_WAITS = {
    Outcome.FAILED: _PASSING,
    Outcome.UNREACHABLE: _PASSING[:6],
    Outcome.BLOCKED: _PASSING[1:],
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


def host_rest(rests: int) -> float:
    """Return the seconds of a host's next rest, after so many that have not helped."""
    return min(4.0 ** min(rests, 10), HOUR)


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
