"""The interface of a frontier. tests/frontier/test_contract.py tests every store against it.

A page is in one of four stages:

    waiting ──enqueue──► queued ──lease──► leased ──record──► waiting, or retired
                            ▲                 │
                            └─────────────────┘ release, or its worker is lost

Every method is atomic and raises FrontierError if the store fails. One object serves one thread
at a time. Times are Unix seconds on the clock of `now`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from freshcrawl.frontier.counts import HourlyCounts, PageCounts
from freshcrawl.frontier.page import Outlinks, PageRecord, PlanRow, PlanUpdate
from freshcrawl.frontier.queue import (
    Host,
    Lane,
    Lease,
    LeaseBatch,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)


class Frontier(ABC):
    """The record of every known URL, and the queue from which workers lease pages to fetch."""

    @abstractmethod
    def now(self) -> float:
        """Return the time, on a clock that all of this frontier's workers share."""

    @abstractmethod
    def close(self) -> None:
        """Queue this worker's leased pages again, free its locks, and disconnect."""

    @abstractmethod
    def set_back(self, seconds: float) -> None:
        """Correct the times of hosts, buckets and workers after the clock went back so far.

        Each wait keeps the length that it had left.
        """

    # Workers

    @abstractmethod
    def join(self, job: str, lease_seconds: float) -> float:
        """Become a worker, and return when the job began: now, unless it already has live workers.

        A worker that sends no heartbeat for `lease_seconds` is lost: its leases and locks end.
        """

    @abstractmethod
    def heartbeat(self) -> bool:
        """Renew this worker's leases, and queue those of lost workers again.

        Return False if the store had lost this worker or some of its writes. It must join again.
        """

    @abstractmethod
    def other_workers(self) -> int:
        """Return the number of live workers besides this one."""

    @abstractmethod
    def try_lock(self, name: str) -> bool:
        """Take a named lock unless another live worker has it. Return whether this one has it."""

    @abstractmethod
    def unlock(self, name: str) -> None:
        """Free a named lock, if this worker has it."""

    # The queue

    @abstractmethod
    def add(self, pages: Sequence[PageRecord], lane: Lane) -> None:
        """Store and queue the pages that are missing, each with its weight as its priority.

        A known page only takes the new `url` and `request`, and the lower of the two depths.
        """

    @abstractmethod
    def enqueue(self, entries: Iterable[QueueEntry], tried_before: float) -> None:
        """Queue known pages, retired ones too, unless they are leased or were tried since then.

        A page that is already queued takes the entry's lane and priority if that lane is lower.
        """

    @abstractmethod
    def lease(self, request: LeaseRequest) -> LeaseBatch:
        """Lease queued pages whose host is ready: by lane, then by priority, across all hosts.

        A host is ready when it is past its Retry-After and its back-off, has fewer open leases than
        its limits allow, and its delay has passed since its last lease and its last turn. Its delay
        is the longer of the source's and the one in its robots.txt. Budgeted lanes also need a
        token, if the request has a bucket. A lost worker gets an empty batch that is `busy`.
        """

    @abstractmethod
    def record(self, lease: Lease, result: VisitResult) -> bool:
        """End a lease and store its result. The page keeps its stored weight, depth and request.

        Return False, and store nothing, if the lease is no longer the page's current one.
        """

    @abstractmethod
    def release(self, lease: Lease) -> None:
        """End a lease without a result, and put the page back in its place in the queue."""

    @abstractmethod
    def tokens_left(self, bucket: TokenBucket) -> float:
        """Return the tokens that a bucket holds now."""

    # Hosts

    @abstractmethod
    def take_turn(self, host: str, delay: float) -> float:
        """Book the next request to a host, and return the seconds until it may be sent.

        Turns are `delay` apart across all workers, and none falls before `retry_after_until`.
        """

    @abstractmethod
    def host(self, name: str) -> Host:
        """Return what is known of a host, which for a new one is the defaults."""

    @abstractmethod
    def update_host(self, name: str, **changes: float | bool) -> None:
        """Set some fields of a `Host`."""

    @abstractmethod
    def hosts(self) -> Iterator[Host]:
        """Yield every host that has a field other than its default."""

    # Reading pages

    @abstractmethod
    def missing(self, ids: Sequence[int]) -> set[int]:
        """Return those of the ids that have no page."""

    @abstractmethod
    def pages(self, ids: Sequence[int]) -> list[PageRecord]:
        """Return the pages that exist, in no set order."""

    @abstractmethod
    def links(self, id: int) -> Outlinks:
        """Return the links that a page had when it was last read."""

    @abstractmethod
    def waiting(self, source: str, due_by: float, batch: int) -> Iterator[list[PageRecord]]:
        """Yield the waiting pages that are due by then, soonest first, `batch` at a time.

        The caller may queue each batch before it takes the next.
        """

    @abstractmethod
    def next_due(self, sources: Sequence[str]) -> float:
        """Return the earliest due time of these sources' waiting pages, or NEVER."""

    @abstractmethod
    def queued(self, source: str, limit: int) -> list[tuple[PageRecord, Lane]]:
        """Return some of the queued pages, in the order of their lanes, to show to a person."""

    @abstractmethod
    def page_counts(self, only: str | None = None) -> dict[str, PageCounts]:
        """Return the counts of every source that has a page, or of one."""

    # Whole sources, a batch at a time, without keeping workers waiting

    @abstractmethod
    def scan(self, source: str) -> Iterator[PageRecord]:
        """Yield every page."""

    @abstractmethod
    def plan_rows(self, source: str) -> Iterator[list[PlanRow]]:
        """Yield the fields that planning reads, for every page."""

    @abstractmethod
    def graph(self, source: str) -> Iterator[list[tuple[int, bytes]]]:
        """Yield the id of every page that has links, with their ids as little-endian int64."""

    @abstractmethod
    def update_plan(self, source: str, updates: Sequence[PlanUpdate]) -> None:
        """Set weights and, where `tried_at` is unchanged, the due time or the queued priority.

        A retired page stays retired.
        """

    @abstractmethod
    def restore(self, pages: Sequence[tuple[PageRecord, Outlinks]]) -> None:
        """Store pages from another frontier, replacing any with the same ids.

        A page that was never tried is queued in the free lane. The others wait or stay retired.
        """

    @abstractmethod
    def remove_source(self, source: str) -> None:
        """Remove a source's pages, leased ones too, and its hourly counts. Its state stays."""

    # Stored state (named JSON values of a source or a job) and hourly counts

    @abstractmethod
    def get_state(self, source: str, name: str) -> Any:
        """Return a stored value, or None."""

    @abstractmethod
    def sources_with_state(self, sources: Sequence[str], name: str) -> set[str]:
        """Return those of the sources that have a value of this name."""

    @abstractmethod
    def set_state(self, source: str, name: str, value: Any) -> None:
        """Store a value. None removes it."""

    @abstractmethod
    def all_state(self) -> Iterator[tuple[str, str, Any]]:
        """Yield the source, name and value of everything that `set_state` stored."""

    @abstractmethod
    def add_hourly_counts(self, entry: HourlyCounts) -> None:
        """Add to a source's counts for an hour."""

    @abstractmethod
    def hourly_counts(self, since: float) -> list[HourlyCounts]:
        """Return the counts of the hours that start at `since` or later, earliest first."""
