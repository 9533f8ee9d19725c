"""What a crawl does for the articles that its sources have filtered, or that wait for a pace."""

import asyncio
import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from freshcrawl.config.source import Source
from freshcrawl.crawl.gate_thread import GateThread
from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.stats import CrawlStats
from freshcrawl.crawl.status import RunStatus
from freshcrawl.dedup.verdict import Verdict
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.urls import url_key

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate

CHOSEN_STATE = "chosen_under"
"""A source that has ever had a filter or a pace keeps the hash of its rules under this name."""

_POLL_SECONDS = 5.0
# While pages are queued, an older article may yet be found, so a release waits up to this long.
_BUSY_SECONDS = 60.0
_STOP_SECONDS = 2.0  # how long a stopping crawl goes on releasing


class Pacing:
    """Releases due articles during a crawl and at its end, in every mode."""

    def __init__(
        self,
        sources: dict[str, Source],
        rules_hashes: dict[str, str],
        gate: GateThread,
        frontier: Frontier,
        stats: CrawlStats,
        status: RunStatus,
    ) -> None:
        known = frontier.sources_with_state(list(sources), CHOSEN_STATE)
        self._sources = [
            each
            for name, each in sources.items()
            if name in known or each.pace or each.article_filter
        ]
        self._rules_hashes, self._gate, self._frontier = rules_hashes, gate, frontier
        self._stats, self._status = stats, status
        self._is_closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if not self._sources:
            return
        from freshcrawl.gate.pace import store_paces

        try:
            await self._gate.call(lambda gate: store_paces(gate, self._sources))
            for source in self._sources:
                await self._queue_if_rules_changed(source.name)
        except Postponed:
            return
        except FreshcrawlError as error:
            self._status.fail(error)
        else:
            self._task = asyncio.create_task(self._release_until_closed())

    async def stop(self) -> None:
        """Release what is due, and end."""
        self._is_closing.set()
        if self._task:
            await self._task

    async def _queue_if_rules_changed(self, name: str) -> None:
        """Read the filtered and the waiting articles again now, and not when they fall due."""
        frontier, rules_hash = self._frontier, self._rules_hashes[name]
        if frontier.get_state(name, CHOSEN_STATE) == rules_hash:
            return
        query = "SELECT url FROM @records WHERE verdict IN ('filtered', 'waiting') AND source = ?"
        lines = await self._gate.call(lambda gate: gate.catalog.run(query, name))
        ids = (page_id(name, url_key(url)) for (url,) in lines if url)
        frontier.enqueue([QueueEntry(id, Lane.FREE, 1.0) for id in ids], frontier.now())
        frontier.set_state(name, CHOSEN_STATE, rules_hash)

    async def _release_until_closed(self) -> None:
        released_at = time.monotonic()
        closing = asyncio.create_task(self._is_closing.wait())
        try:
            while True:
                is_last, _ = await asyncio.wait([closing], timeout=_POLL_SECONDS)
                is_late = time.monotonic() - released_at > _BUSY_SECONDS
                if is_last or is_late or not self._stats.queued:
                    await self._release()
                    released_at = time.monotonic()
                if is_last:
                    return
        except Postponed:
            pass
        except FreshcrawlError as error:
            if self._is_closing.is_set():
                self._status.keep_failure(error)
            else:
                self._status.fail(error)
        finally:
            closing.cancel()

    async def _release(self) -> None:
        """Release one article in each call, so that other articles reach the gate in between."""
        from freshcrawl.gate.pace import release_due

        releases = await self._gate.call(lambda gate: release_due(gate, self._sources))
        deadline = time.monotonic() + _STOP_SECONDS
        while released := await self._gate.call(partial(_next, releases)):
            self._stats.count_verdict(*released)
            if self._status.is_stopping and time.monotonic() > deadline:
                return
            await asyncio.sleep(0)


def _next(releases: Iterator[tuple[str, Verdict]], _: "ArticleGate") -> tuple[str, Verdict] | None:
    return next(releases, None)
