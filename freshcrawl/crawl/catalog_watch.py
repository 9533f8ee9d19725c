"""What a crawl learns from the catalog while it runs: a restored backup, and worse pages."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from freshcrawl.config.source import Source
from freshcrawl.crawl.gate_thread import GateThread
from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.rereading import read_again, read_urls_again
from freshcrawl.crawl.status import RunStatus
from freshcrawl.dedup.text import key_of
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.messages import Template

if TYPE_CHECKING:
    from freshcrawl.gate.worse_pages import WorsePages

logger = logging.getLogger(__name__)

WORSE_STATE = "worse_pages"
"""While many of a source's pages are held as worse than their rows: `count` and a `url`."""

_ACCESS_STATE = "worse_under"  # a hash of the source's keys when those pages were last queued
_CHECKPOINT = "checkpoint:"  # for each catalog: the frontier's id, a revision and a Checkpoint
_UNTIMED = "untimed:"  # the number of the last checkpoint before the clock was set back
_POLL_SECONDS = 5.0
_CLOCK_STEP = 10  # seconds; a smaller step of the clock goes unnoticed
_REPEAT_SECONDS = 3600  # while they are being read, their number goes on falling
_WENT_BACK = Template(
    "catalog_went_back",
    "The CMS database has gone back in time, as when a backup is restored; {n:,} page is queued "
    "to be read again",
    "The CMS database has gone back in time, as when a backup is restored; {n:,} pages are queued "
    "to be read again",
)


class CatalogWatch:
    """Looks at the catalog as a crawl begins, every few seconds, and as it ends."""

    def __init__(
        self,
        sources: dict[str, Source],
        catalog_id: str,
        gate: GateThread,
        frontier: Frontier,
        status: RunStatus,
    ) -> None:
        self._sources, self._gate, self._frontier, self._status = sources, gate, frontier, status
        self._state = _CHECKPOINT + catalog_id
        self._next_queueing: dict[str, float] = {}
        self._is_closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if await self._check(is_first=True):
            self._task = asyncio.create_task(self._check_until_closed())

    async def stop(self) -> None:
        self._is_closing.set()
        if self._task:
            await self._task

    async def _check_until_closed(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_closing.wait(), _POLL_SECONDS)
            is_last = self._is_closing.is_set()
            if not await self._check() or is_last:
                return

    async def _check(self, is_first: bool = False) -> bool:
        """Return False if the crawl is stopping or has failed."""
        try:
            if await self._make_checkpoint() or is_first:
                await self._follow_worse_pages()
                await self._queue_for_files()
        except Postponed:
            return False
        except FreshcrawlError as error:
            (self._status.keep_failure if self._is_closing.is_set() else self._status.fail)(error)
            return False
        return True

    async def _make_checkpoint(self) -> bool:
        """Queue what a restored backup lacks. Return whether the catalog has changed at all."""
        from freshcrawl.gate import checkpoints

        frontier, now = self._frontier, int(self._frontier.now())
        state = frontier.get_state("", self._state) or [secrets.randbits(62), -1, 0]
        frontier_id, revision, *numbers = state
        seen = checkpoints.Checkpoint(*numbers)
        untimed = frontier.get_state("", _UNTIMED + self._state) or 0
        made = await self._gate.call(
            lambda gate: checkpoints.advance(gate, frontier_id, seen, revision, untimed, now)
        )
        if made is None:
            return False
        new, revision = made
        if new.restores > seen.restores:
            # A frontier that has gone back too may have missed an earlier restore.
            since = new.lost_since - _CLOCK_STEP if new.restores == seen.restores + 1 else 0
            pages = (
                page
                for source in frontier.page_counts()
                for page in frontier.scan(source)
                if page.has_items and page.tried_at >= since
            )
            logger.warning("%s", _WENT_BACK(n=read_again(frontier, pages)))
        # Only now, so that the next crawl queues them if this one is killed.
        frontier.set_state("", self._state, [frontier_id, revision, *new])
        return True

    async def _follow_worse_pages(self) -> None:
        """Read a source's worse pages again once its keys have changed or one is whole again."""
        from freshcrawl.gate import worse_pages

        frontier = self._frontier
        found = await self._gate.call(lambda gate: worse_pages.problems(gate.catalog.run))
        counts = {each.source: each.pages for each in found}
        for name in frontier.sources_with_state(list(self._sources), WORSE_STATE):
            before = (frontier.get_state(name, WORSE_STATE) or {"count": 0})["count"]
            has_new_keys = frontier.get_state(name, _ACCESS_STATE) != self._key_of(name)
            may_repeat = time.monotonic() >= self._next_queueing.get(name, 0)
            if has_new_keys or (counts.get(name, 0) < before and may_repeat):
                self._next_queueing[name] = time.monotonic() + _REPEAT_SECONDS
                await self._queue_worse_pages(name)
        for name in counts.keys() & self._sources.keys():
            frontier.set_state(name, _ACCESS_STATE, self._key_of(name))
        note_worse_pages(frontier, found, list(self._sources))

    async def _queue_worse_pages(self, name: str) -> None:
        from freshcrawl.gate.worse_pages import urls_of

        urls = await self._gate.call(lambda gate: urls_of(gate.catalog, name))
        read_urls_again(self._frontier, ((name, url) for url in urls))

    async def _queue_for_files(self) -> None:
        """Read the pages of the articles that were let in later, so that their files are copied."""
        from freshcrawl.gate import missing_files

        names = [name for name, source in self._sources.items() if source.copies_files]
        if names and (
            records := await self._gate.call(lambda gate: missing_files.find(gate.catalog, names))
        ):
            read_urls_again(self._frontier, ((each.source, each.url) for each in records))
            await self._gate.call(lambda gate: missing_files.forget(gate.catalog, records))

    def _key_of(self, name: str) -> int:
        return key_of(self._sources[name].model_dump_json())


def distrust_checkpoints(frontier: Frontier) -> None:
    """Note that the times of the checkpoints so far cannot be compared with those of the pages."""
    for _, name, state in list(frontier.all_state()):
        if name.startswith(_CHECKPOINT):
            frontier.set_state("", _UNTIMED + name, state[2] + 1)  # one more may be under way


def note_worse_pages(frontier: Frontier, found: "list[WorsePages]", sources: list[str]) -> None:
    """Copy these sources' problems to the frontier, from which their health is read."""
    states = {each.source: {"count": each.pages, "url": each.url} for each in found}
    for name in frontier.sources_with_state(sources, WORSE_STATE) | (states.keys() & sources):
        frontier.set_state(name, WORSE_STATE, states.get(name))
