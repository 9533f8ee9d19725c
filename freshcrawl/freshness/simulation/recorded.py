"""A trace made of what real crawls saw."""

from collections.abc import Iterable
from typing import NamedTuple

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.history import History
from freshcrawl.freshness.plan import site_of_section
from freshcrawl.freshness.simulation.trace import Trace, TracedPage


class RecordedPage(NamedTuple):
    url: str
    group: str
    weight: float
    history: History
    changes: tuple[float, ...]  # when the latest changes were found, in days


def recorded_trace(recorded: Iterable[RecordedPage]) -> Trace:
    """Return a trace from the first fetch of any page to the latest.

    A crawl knows when it found a change, not when it was made, so the trace has no
    Last-Modified. A page whose older changes are no longer kept is born at the oldest that is.
    """
    pages = {page.url: page for page in recorded}.values()
    if not any(page.changes for page in pages):
        raise ConfigError("no crawl has found a changed article yet; `simulate sample` works now")
    start = min(_known_from(page) for page in pages)
    end = max(max(page.history.fetched, *page.changes, start) for page in pages)
    return Trace(end - start, tuple(_traced(page, start) for page in pages), dated=False)


def _known_from(page: RecordedPage) -> float:
    if 1 < len(page.changes) < page.history.changes:
        return min(page.changes)
    return min((page.history.born, *page.changes))


def _traced(page: RecordedPage, start: float) -> TracedPage:
    born = _known_from(page)
    changes = tuple(sorted(at - start for at in page.changes if at > born))
    site, group = site_of_section(page.group), page.group.partition("/")[2]
    return TracedPage(page.url, changes, page.weight, group, born - start, None, site)
