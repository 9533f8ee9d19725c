"""The due times of a `[serial]` source's pages that the revisit policy does not schedule."""

from dataclasses import replace

from freshcrawl.crawl.backoff import DAY, HOUR, MINUTE, NEXT_RUN
from freshcrawl.crawl.visit import SerialRole, Visit
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.frontier.queue import VisitResult
from freshcrawl.messages import serials

FINISHED_WAIT = 30 * DAY  # a finished book may yet get an afterword
# Most placeholders get their text within the hour.
_PLACEHOLDER_WAITS = (*[NEXT_RUN] * 4, *[10 * MINUTE] * 6, *[HOUR] * 12, *[6 * HOUR] * 8, DAY)


def scheduled(before: PageRecord, result: VisitResult, visit: Visit) -> VisitResult:
    """Return a visit's result with its due time. A plan leaves alone a page with no history."""
    if result.successor:
        return replace(result, successor=_with_due(before, result.successor, visit))
    return replace(result, page=_with_due(before, result.page, visit))


def _with_due(before: PageRecord, after: PageRecord, visit: Visit) -> PageRecord:
    if after.problem == serials.NO_TEXT_YET():
        wait = _PLACEHOLDER_WAITS[min(after.failures, len(_PLACEHOLDER_WAITS)) - 1]
        return replace(after, due=after.tried_at + wait)
    if after.failures:
        return after
    role = visit.parsed.serial.role if visit.parsed and visit.parsed.serial else None
    if role is SerialRole.PART and after.depth:
        return replace(after, due=NEVER, history=None, problem=serials.PART_OF_BOOK())
    if role is SerialRole.FINISHED_BOOK or (visit.unchanged and before.history is None):
        wait = min(visit.source.schedule.longest or FINISHED_WAIT, FINISHED_WAIT)
        return replace(after, due=after.tried_at + wait, history=None)
    return after
