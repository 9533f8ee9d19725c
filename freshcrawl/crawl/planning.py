"""When to rank and plan again. The work is done in a thread, by one worker at a time."""

import asyncio
import hashlib
import logging
import threading
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.config.stores import open_frontier
from freshcrawl.crawl.backoff import DAY, HOUR
from freshcrawl.crawl.schedule import FRESHNESS_NOTE, PLAN_NOTE, Schedule
from freshcrawl.errors import ConfigError
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.base import Frontier
from freshcrawl.textfiles import read_text

if TYPE_CHECKING:
    from freshcrawl.freshness.hotwords import HotWords

logger = logging.getLogger(__name__)

_PAUSE_FACTOR = 20  # planning takes at most a twentieth of a run's time
_CHARTED_SECONDS = 30 * DAY
_GROWTH = 1.1  # the ranks are outdated once there are this many times as many pages


class BackgroundPlanner:
    """Starts a planning round when the plan is outdated, and stores the new plan."""

    def __init__(self, config: Config, settings: BaseSettings, schedule: Schedule) -> None:
        self._config, self._settings, self._schedule = config, settings, schedule
        self._lock_name = f"plan:{schedule.job}"
        self._not_before = self._took = 0.0
        self._work: asyncio.Future[None] | None = None
        self._stop = threading.Event()
        self._hot_words = self._read_hot_words()

    def pause(self, seconds: float) -> None:
        self._not_before = time.monotonic() + seconds

    def start_if_due(self, frontier: Frontier) -> "asyncio.Future[None] | None":
        """Return a new planning task, if the plan is outdated and no worker is planning."""
        if self._work is None and time.monotonic() >= self._not_before:
            self._schedule.load_plan(frontier)
            if self._is_outdated(frontier) and frontier.try_lock(self._lock_name):
                self._work = asyncio.ensure_future(self._replan(frontier))
                return self._work
        return None

    async def finish(self, frontier: Frontier, cancel: bool) -> None:
        """Leave a current plan for the next run, or with `cancel` stop planning at once."""
        if cancel:
            self._stop.set()
        if self._work:
            await asyncio.wait([self._work])
        self.pause(0)
        if not cancel and (work := self.start_if_due(frontier)):
            await work

    def _is_outdated(self, frontier: Frontier) -> bool:
        note, known = self._schedule.plan_note, self._known_pages(frontier)
        return bool(known) and (
            note.get("inputs") != self._inputs()
            or known > note["known"] * _GROWTH
            or self._schedule.needs_new_plan(frontier.now())
        )

    def _known_pages(self, frontier: Frontier) -> int:
        page_counts = frontier.page_counts()
        return sum(
            page_counts[source].pages for source in self._schedule.revisits if source in page_counts
        )

    def _inputs(self) -> str:
        """Return a hash of the settings that weights and intervals depend on."""
        edited = 0.0
        if self._config.hot_words:
            with suppress(OSError):
                edited = self._config.hot_words.stat().st_mtime
        text = repr((sorted(self._schedule.revisits.items()), self._config.rank, edited))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def _read_hot_words(self) -> "HotWords | None":
        if self._config.hot_words is None:
            return None
        from freshcrawl.freshness.hotwords import HotWords

        return HotWords.parse(read_text(self._config.hot_words), str(self._config.hot_words))

    async def _replan(self, frontier: Frontier) -> None:
        try:
            note = {"inputs": self._inputs(), "known": self._known_pages(frontier)}
            if plan := await asyncio.to_thread(self._make_plan):
                frontier.set_state(self._schedule.job, PLAN_NOTE, note | {"plan": plan.to_json()})
                self._schedule.load_plan(frontier)
                self._save_freshness(frontier, plan)
        finally:
            self._work = None
            self.pause(self._took * _PAUSE_FACTOR)
            frontier.unlock(self._lock_name)

    def _save_freshness(self, frontier: Frontier, plan: Plan) -> None:
        job, hour = self._schedule.job, plan.made * DAY // HOUR * HOUR
        earlier = frontier.get_state(job, FRESHNESS_NOTE) or []
        kept = [pair for pair in earlier if hour - _CHARTED_SECONDS < pair[0] < hour]
        frontier.set_state(job, FRESHNESS_NOTE, [*kept, [hour, round(plan.freshness, 4)]])

    def _make_plan(self) -> Plan | None:
        from freshcrawl.crawl.planning_round import PlanningRound

        try:
            self._hot_words = self._read_hot_words()
        except ConfigError as error:  # a log file that is being rotated must not end a `watch`
            logger.warning("%s; the hot words stay as they were", error)
        with closing(open_frontier(self._config, self._settings, reconnect=True)) as frontier:
            began = time.monotonic()
            work = PlanningRound(frontier, self._schedule, self._stop.is_set)
            plan = work.run(self._config.rank, self._hot_words)
        self._took = time.monotonic() - began
        return plan
