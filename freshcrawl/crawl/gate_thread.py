"""Calls the gate in its own thread, so that a slow or locked CMS does not block the reactor."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from freshcrawl.crawl.problems import Postponed
from freshcrawl.crawl.status import RunStatus
from freshcrawl.frontier.page import PageRecord
from freshcrawl.messages import problems
from freshcrawl.urls import host_of

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.gate.submission import Submission

_T = TypeVar("_T")
Step = Callable[["ArticleGate", list["Submission"]], None]

_BATCH = 64
# With a CMS that is near, the reactor waits this long for a call, which uses less CPU than two
# threads that compete for the GIL.
_BLOCKING_SECONDS = 0.1
_STOP_SECONDS = 2.0  # how long a stopping crawl waits for a call
_DISTANT_SECONDS = 0.001  # for a round trip
# A batch costs about 15 round trips, whatever its size. While more articles are on their way, the
# next one begins this many round trips after the last, or this many seconds if that is sooner.
_GATHER_TRIPS, _GATHER_SECONDS = 40, 0.8
_POLL_SECONDS = 0.04
_MAX_WAITING = 3 * _BATCH  # with more, the CMS is the limit, and fetching ahead gains nothing


@dataclass(eq=False)
class _Call:
    """A task's wait for the gate: for some work, or for a step that it may share with others."""

    work: Callable[..., Any]
    submission: "Submission | None" = None
    page: PageRecord | None = None
    is_first_step: bool = False
    done: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class GateThread:
    """Owns an open gate, and runs one call on it at a time.

    The articles that wait for the same step take it together. Those that have begun go before new
    ones, so a batch stays together from its first step to its last.
    """

    def __init__(self, gate: "ArticleGate", status: RunStatus) -> None:
        self._gate, self._status = gate, status
        self._calls: SimpleQueue[Callable[..., Any] | None] = SimpleQueue()
        self._results: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._wake_reactor: Callable[[], object] | None = None
        self._waiting: list[_Call] = []  # including those that are being run
        self._dispatcher: asyncio.Task[None] | None = None
        self._next_batch_at = 0.0
        self._is_abandoned = False
        self._is_fetching: Callable[[], bool] = bool
        self._on_free_host: Callable[[], None] | None = None
        # A daemon thread does not delay the exit. The database rolls its transaction back.
        self._thread = threading.Thread(target=self._serve, name="gate", daemon=True)
        self._thread.start()

    def follow(self, is_fetching: Callable[[], bool], on_free_host: Callable[[], None]) -> None:
        """Say how to tell that more articles may come, and whom to tell when `fetched` grows."""
        self._is_fetching, self._on_free_host = is_fetching, on_free_host

    @property
    def waiting(self) -> int:
        """The number of tasks that wait for the gate."""
        return len(self._waiting)

    def fetched(self) -> Counter[str]:
        """Count, by host, the leased pages that only wait for a distant CMS."""
        if not self._is_distant or self.waiting > _MAX_WAITING:
            return Counter()
        urls = {call.page.id: call.page.url for call in self._waiting if call.page}
        return Counter(map(host_of, urls.values()))

    async def call(self, work: "Callable[[ArticleGate], _T]") -> _T:
        """Return `work(gate)`. Raises Postponed if the crawl stops and the CMS does not answer."""
        return cast(_T, await self._wait(_Call(work)))

    async def take_step(
        self, step: Step, submission: "Submission", page: PageRecord | None, is_first: bool
    ) -> None:
        """Like `call`, for a step that the article takes with others. `page` is for `fetched`."""
        if is_first and page and self._is_distant and self._on_free_host:
            self._on_free_host()
        await self._wait(_Call(step, submission, page, is_first))

    def close(self) -> None:
        self._calls.put(None)
        if not self._is_abandoned:
            self._thread.join()
            self._gate.close()

    @property
    def _round_trip(self) -> float:
        return self._gate.catalog.round_trip

    @property
    def _is_distant(self) -> bool:
        return self._round_trip >= _DISTANT_SECONDS

    async def _wait(self, call: _Call) -> Any:
        self._waiting.append(call)
        if self._dispatcher is None or self._dispatcher.done():
            self._dispatcher = asyncio.ensure_future(self._dispatch())
        return await call.done

    async def _dispatch(self) -> None:
        while self._waiting:
            first = next((c for c in self._waiting if not c.is_first_step), self._waiting[0])
            if first.is_first_step:
                if await self._more_may_join():
                    continue
                gap = min(_GATHER_TRIPS * self._round_trip, _GATHER_SECONDS)
                self._next_batch_at = time.monotonic() + gap * self._is_distant
            if first.submission is None:
                await self._run([first], first.work)
            else:
                calls = [call for call in self._waiting if call.work == first.work][:_BATCH]
                batch = [call.submission for call in calls]
                await self._run(calls, partial(_take_step, first.work, batch))
            await asyncio.sleep(0)  # lets their tasks ask for the next step

    async def _more_may_join(self) -> bool:
        """Wait a moment if the next batch is not due, and tell whether to go on waiting."""
        waiting, left = self.waiting, self._next_batch_at - time.monotonic()
        if left <= 0 or waiting >= _BATCH or self._status.is_stopping:
            return False
        await asyncio.sleep(min(left, _POLL_SECONDS))
        return self.waiting > waiting or self._is_fetching()

    async def _run(self, calls: list[_Call], work: "Callable[[ArticleGate], Any]") -> None:
        result, error = None, None
        try:
            result = await self._call(work)
        except Exception as raised:
            error = raised
        self._waiting = [call for call in self._waiting if call not in calls]
        for done in (call.done for call in calls if not call.done.cancelled()):
            done.set_exception(error) if error else done.set_result(result)

    async def _call(self, work: "Callable[[ArticleGate], _T]") -> _T:
        if self._status.failure:
            raise self._status.failure
        if self._is_abandoned:
            raise Postponed(problems.CRAWL_IS_STOPPING())
        self._calls.put(work)
        try:
            value, error = self._results.get(not self._is_distant, _BLOCKING_SECONDS)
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


def _take_step(step: Step, batch: list[Any], gate: "ArticleGate") -> None:
    step(gate, batch)
