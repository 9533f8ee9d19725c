"""Calls the gate in its own thread, so that a slow or locked CMS does not block the reactor."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.status import RunStatus
from freshcrawl.messages import problems

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate

_T = TypeVar("_T")

# Most calls take a millisecond or two. The reactor waits this long for one, which uses less CPU
# than two threads that compete for the GIL.
_BLOCKING_SECONDS = 0.02
_STOP_SECONDS = 2.0  # how long a stopping crawl waits for a call


class GateThread:
    """Owns an open gate, and runs one call on it at a time.

    Calls that one task makes in a row stay together. If the steps of two articles alternated,
    each write would make the other article repeat its lookups.
    """

    def __init__(self, gate: "ArticleGate", status: RunStatus) -> None:
        self._gate, self._status = gate, status
        self._calls: SimpleQueue[Callable[..., Any] | None] = SimpleQueue()
        self._results: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._wake_reactor: Callable[[], object] | None = None
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[Any] | None = None
        self._unlock: asyncio.Handle | None = None
        self._is_abandoned = False
        self.waiting = 0
        """The number of tasks that wait for their turn at the gate."""
        # A daemon thread does not delay the exit. The database rolls its transaction back.
        self._thread = threading.Thread(target=self._serve, name="gate", daemon=True)
        self._thread.start()

    async def call(self, work: "Callable[[ArticleGate], _T]") -> _T:
        """Return `work(gate)`. Raises Postponed if the crawl stops and the CMS does not answer."""
        if self._unlock and self._holder is asyncio.current_task():
            self._unlock.cancel()
        else:
            self.waiting += 1
            try:
                await self._lock.acquire()
            finally:
                self.waiting -= 1
            self._holder = asyncio.current_task()
        try:
            return await self._call(work)
        finally:
            self._unlock = asyncio.get_running_loop().call_soon(self._release)

    def close(self) -> None:
        self._calls.put(None)
        if not self._is_abandoned:
            self._thread.join()
            self._gate.close()

    def _release(self) -> None:
        self._holder = None
        self._lock.release()

    async def _call(self, work: "Callable[[ArticleGate], _T]") -> _T:
        if self._status.failure:
            raise self._status.failure
        if self._is_abandoned:
            raise Postponed(problems.CRAWL_IS_STOPPING())
        self._calls.put(work)
        try:
            value, error = self._results.get(timeout=_BLOCKING_SECONDS)
        except Empty:
            await self._wait_for_result()
            value, error = self._results.get()
        if error:
            raise error
        return cast(_T, value)

    async def _wait_for_result(self) -> None:
        """Let the reactor run until the call ends. If this raises, no more calls are made."""
        done = asyncio.Event()
        self._wake_reactor = partial(asyncio.get_running_loop().call_soon_threadsafe, done.set)
        try:
            while self._results.empty():
                was_stopping = self._status.is_stopping
                with suppress(TimeoutError):
                    await asyncio.wait_for(done.wait(), _STOP_SECONDS)
                if was_stopping and not done.is_set():
                    raise Postponed(problems.CRAWL_IS_STOPPING())
                done.clear()
        except BaseException:
            self._is_abandoned = True
            raise
        finally:
            self._wake_reactor = None

    def _serve(self) -> None:
        while work := self._calls.get():
            try:
                self._results.put((work(self._gate), None))
            except BaseException as error:
                self._results.put((None, error))
            if wake := self._wake_reactor:
                wake()
        if self._is_abandoned:
            self._gate.close()
