"""Corrects the times that a crawl stored while its clock was ahead."""

import logging
from dataclasses import astuple, replace

from freshcrawl.crawl.backoff import DAY, HOUR
from freshcrawl.crawl.catalog_watch import distrust_checkpoints
from freshcrawl.crawl.schedule import PLAN_NOTE
from freshcrawl.crawl.stats import CrawlStats, SourceHealth
from freshcrawl.freshness.history import History
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

_LATEST = ("", "clock")  # the state with the latest time that any worker has seen
SLACK = 5.0  # seconds; a smaller step of the clock is over before it does harm


def seconds_ahead(frontier: Frontier) -> float:
    """Return how far the frontier's times lie in the future, or 0 if they can be believed."""
    latest = frontier.get_state(*_LATEST)
    if latest is None:  # the first release kept no such state
        times = (SourceHealth.load(frontier, name).crawled_at for name in frontier.page_counts())
        latest = max(filter(None, times), default=0)
    ahead = float(latest) - frontier.now()
    return ahead if ahead > SLACK else 0.0


class ClockCheck:
    """Notices that the clock has gone back, and then brings the stored times back too."""

    def __init__(self, frontier: Frontier, stats: CrawlStats) -> None:
        self._frontier, self._stats = frontier, stats
        self._checked_at = 0.0

    def check(self) -> bool:
        """Return whether times were corrected. If that is cut short, the next call repeats it."""
        frontier = self._frontier
        ahead = seconds_ahead(frontier)
        # Another worker may have corrected the store, but not what this one remembers.
        has_gone_back = ahead > 0 or self._checked_at > frontier.now() + SLACK
        if ahead:
            logger.warning(
                "The frontier's times are %s ahead of the clock, so they are set back, and the "
                "pages that were fetched then are due; check this machine's clock",
                duration(ahead),
            )
            distrust_checkpoints(frontier)
            frontier.set_back(ahead)
            _correct_plans(frontier)
            _correct_hourly_counts(frontier)
        for source in frontier.page_counts() if has_gone_back else ():
            if ahead:
                _correct_pages(frontier, source)
            self._correct_health(source)
        self._checked_at = frontier.now()
        frontier.set_state(*_LATEST, self._checked_at)
        return has_gone_back

    def _correct_health(self, source: str) -> None:
        health, now = self._stats.health(source), self._frontier.now()
        for name in ("crawled_at", "first_item_at", "last_item_at"):
            if (getattr(health, name) or 0) > now:
                setattr(health, name, now)
                health.save(self._frontier, source)


def _correct_pages(frontier: Frontier, source: str) -> None:
    for rows in frontier.plan_rows(source):
        now = frontier.now()
        pages = frontier.pages([row.id for row in rows if row.tried_at > now])
        frontier.restore([(_due_now(page, now), frontier.links(page.id)) for page in pages])
        frontier.heartbeat()  # a million pages take longer than a lease


def _due_now(page: PageRecord, now: float) -> PageRecord:
    """The true time of the fetch is unknown, so date it as late as leaves the page due."""
    wait = 0 if page.due == NEVER else max(page.due - page.tried_at, 0)
    at = max(now - wait - SLACK, 1.0)
    last, history = page.last_fetch, page.history
    if history:
        old = History.from_bytes(history)
        fetched = min(old.fetched, at / DAY)
        born, changed_at = min(old.born, fetched), min(old.changed_at, fetched)
        history = old._replace(born=born, fetched=fetched, changed_at=changed_at).to_bytes()
    return replace(
        page,
        tried_at=at,
        due=NEVER if page.due == NEVER else now - SLACK,
        last_fetch=last and last._replace(downloaded_at=min(last.downloaded_at, at)),
        history=history,
        first_fetched_at=page.first_fetched_at and min(page.first_fetched_at, at),
        changes=tuple(min(each, at) for each in page.changes),
    )


def _correct_plans(frontier: Frontier) -> None:
    today = frontier.now() / DAY
    for job, name, note in list(frontier.all_state()):
        if name == PLAN_NOTE and (plan := Plan.from_json(note["plan"])).made > today:
            edits = tuple(edit for edit in plan.edits if edit.at <= today)
            plan = replace(plan, made=today, started=min(plan.started, today), edits=edits)
            frontier.set_state(job, name, note | {"plan": plan.to_json()})


def _correct_hourly_counts(frontier: Frontier) -> None:
    hour = int(frontier.now() // HOUR * HOUR)
    for entry in frontier.hourly_counts(hour + 1):
        frontier.add_hourly_counts(
            entry._replace(counts=Counts(*(-n for n in astuple(entry.counts))))
        )
        frontier.add_hourly_counts(entry._replace(hour=hour))
