"""The values that pass between a worker and the frontier's queue. Times are Unix seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from freshcrawl.frontier.page import Outlinks, PageRecord


class Lane(IntEnum):
    """Why a page is queued. The numbers are stored; a lower one replaces a higher."""

    URGENT = 0  # a start URL, or a page that this run needs an answer from
    FREE = 1  # a new page, or any page in a batch crawl
    HINTED = 2  # a list page, a feed or a sitemap shows that it changed
    DUE = 3

    @property
    def is_budgeted(self) -> bool:
        return self >= Lane.HINTED


class QueueEntry(NamedTuple):
    """A place in the queue. Within a lane the highest priority goes first."""

    id: int
    lane: Lane
    priority: float


class HostLimits(NamedTuple):
    """A source's limits for one host: seconds between requests, and requests at once."""

    delay: float
    concurrency: int


class TokenBucket(NamedTuple):
    """A token bucket, kept under `name`, of which every budgeted lease takes one token."""

    name: str
    per_second: float
    burst: float
    initial: float = 0.0


@dataclass(frozen=True, slots=True)
class LeaseRequest:
    """What a worker asks for: up to `limit` pages of these sources, from `lanes` in this order."""

    host_limits: Mapping[str, HostLimits]
    limit: int
    lanes: Sequence[Lane] = tuple(Lane)
    bucket: TokenBucket | None = None
    fetched: Mapping[str, int] = field(default_factory=dict)
    """How many of the worker's leases at each host are fetched, and so no longer count for it."""


@dataclass(frozen=True, slots=True)
class Lease:
    """One worker's right to visit a page. The token tells it from other leases of that page."""

    page: PageRecord
    lane: Lane
    token: str


@dataclass(frozen=True, slots=True)
class LeaseBatch:
    """The answer to a LeaseRequest. The waits apply only if it has fewer leases than asked for."""

    leases: Sequence[Lease]
    ready_in: float | None = None  # until the delay ends for some host that has queued pages
    paused_for: float | None = None  # until such a host's Retry-After or back-off ends
    token_in: float | None = None  # until the next token, if pages wait for one
    busy: bool = False  # a lease is open on these sources or hosts, so more work may follow


@dataclass(frozen=True, slots=True)
class VisitResult:
    """All that a visit changes, to be stored at once or not at all."""

    page: PageRecord
    links: Outlinks | None = None  # None keeps the links as they are
    found: Sequence[PageRecord] = ()  # as for `Frontier.add`, in the free lane
    # Where the page moved to, which becomes its only link. If missing, it is added as waiting,
    # and takes `links`.
    successor: PageRecord | None = None


class Host(NamedTuple):
    """What all workers know about one host."""

    name: str
    crawl_delay: float = 0.0  # what its robots.txt asks for
    retry_after_until: float = 0.0  # what its Retry-After asks for
    backoff_until: float = 0.0  # our own back-off
    unreliable_304: bool = False  # it answered 304 for a page that had changed


# The names under which both stores keep the fields of a Host.
STORED_HOST_FIELDS = {
    "crawl_delay": "crawl_delay",
    "retry_after_until": "held_until",
    "backoff_until": "resting_until",
    "unreliable_304": "lies",
}
