"""Choosing the pages to lease: the highest priorities among ready hosts, while tokens last."""

import math
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from freshcrawl.frontier.page import PageRow, decode_page
from freshcrawl.frontier.queue import Lane, Lease, LeaseBatch, LeaseRequest, TokenBucket

_TIE_BREAK = 1e-9  # relative to a priority: above rounding errors, below real differences
_FIRST = """
    SELECT id, priority FROM queue INDEXED BY queue_order
    WHERE source = ? AND host = ? AND lane = ? AND worker IS NULL ORDER BY priority DESC LIMIT 1"""
_RANK = """
    INSERT INTO lines VALUES (?, ?, ?, ?)
    ON CONFLICT (source, host, lane) DO UPDATE SET priority = excluded.priority
    WHERE priority != excluded.priority"""


class Subqueue(NamedTuple):
    """The queued pages of one source, host and lane. The table `lines` ranks those with pages."""

    source: str
    host: str
    lane: int


def _first_page(db: sqlite3.Connection, subqueue: Subqueue) -> tuple[int, float] | None:
    """Return the id and the priority of the page at the head of a subqueue."""
    first: tuple[int, float] | None = db.execute(_FIRST, subqueue).fetchone()
    return first


def _rank(id: int, priority: float) -> float:
    """Let the id break ties, so that hosts with equal pages take turns and finish together."""
    return priority + _TIE_BREAK * (abs(priority) or _TIE_BREAK) * id / 2**63


def rank_subqueues(db: sqlite3.Connection, subqueues: Iterable[Subqueue]) -> None:
    """Rank these subqueues by their first pages again, and remove the empty ones."""
    for subqueue in set(subqueues):
        if first := _first_page(db, subqueue):
            db.execute(_RANK, (*subqueue, _rank(*first)))
        else:
            db.execute("DELETE FROM lines WHERE source = ? AND host = ? AND lane = ?", subqueue)


PAGE_COLUMNS = ", ".join(PageRow._fields)

_BEST_SUBQUEUES = """
    SELECT source, host, coalesce(crawl_delay, 0), coalesce(max(leased_at, turn_at), 0),
           coalesce(max(held_until, resting_until), 0)
    FROM lines LEFT JOIN hosts ON name = host
    WHERE lane = ? ORDER BY priority DESC LIMIT ? OFFSET ?"""
_LEASED = "SELECT host, source FROM queue INDEXED BY queue_leased WHERE worker IS NOT NULL"


@dataclass(slots=True)
class _HostState:
    crawl_delay: float
    used_at: float
    paused_until: float


def tokens_left(db: sqlite3.Connection, bucket: TokenBucket, now: float) -> float:
    """Return a bucket's tokens, and create the bucket if it is new."""
    name = bucket.name
    row = db.execute("SELECT tokens, at FROM allowances WHERE name = ?", (name,)).fetchone()
    if row is None:
        row = (bucket.initial, now)
        db.execute("INSERT INTO allowances VALUES (?, ?, ?)", (name, *row))
    return float(min(bucket.burst, row[0] + max(0.0, now - row[1]) * bucket.per_second))


class LeaseSelector:
    """Chooses and leases the pages for one call of `Frontier.lease`, inside its transaction."""

    def __init__(
        self, db: sqlite3.Connection, request: LeaseRequest, worker: str, now: float
    ) -> None:
        self._db, self._request, self._worker, self._now = db, request, worker, now
        self._tokens = tokens_left(db, request.bucket, now) if request.bucket else math.inf
        self._hosts: dict[str, _HostState] = {}
        self._leases: list[Lease] = []
        self._ready_in = self._paused_for = self._token_in = math.inf
        leased = db.execute(_LEASED).fetchall()
        self._leases_by_host = Counter(host for host, _ in leased)
        self._leases_by_host.subtract(request.fetched)
        self._busy = any(source in request.host_limits for _, source in leased)

    def select(self) -> LeaseBatch:
        for lane in self._request.lanes:
            self._lease_from_lane(lane)
        leases = self._leases
        if self._request.bucket and any(lease.lane.is_budgeted for lease in leases):
            self._db.execute(
                "UPDATE allowances SET tokens = ?, at = ? WHERE name = ?",
                (self._tokens, self._now, self._request.bucket.name),
            )
        waits = (self._ready_in, self._paused_for, self._token_in)
        ready_in, paused_for, token_in = (None if math.isinf(wait) else wait for wait in waits)
        return LeaseBatch(leases, ready_in, paused_for, token_in, self._busy or bool(leases))

    def _lease_from_lane(self, lane: Lane) -> None:
        """Lease from the best subqueues of a lane that are not blocked, until the request is met.

        A lease can only lower a subqueue's rank, and a blocked subqueue stays blocked for the whole
        call. So the skipped ones keep the top ranks, and an offset reads each of them only once.
        """
        skipped, window = 0, 1
        while len(self._leases) < self._request.limit:
            rows = self._db.execute(_BEST_SUBQUEUES, (int(lane), window, skipped)).fetchall()
            for source, host, *state in rows:
                if host not in self._hosts:
                    self._hosts[host] = _HostState(*state)
                if source in self._request.host_limits and self._can_lease(source, host, lane):
                    self._leases.append(self._take(Subqueue(source, host, lane)))
                    window = 1
                    break
                skipped += 1
            else:
                if len(rows) < window:
                    return
                window *= 4

    def _can_lease(self, source: str, name: str, lane: Lane) -> bool:
        """Whether a subqueue's first page may be leased now. If not, record the wait."""
        host, limits = self._hosts[name], self._request.host_limits[source]
        bucket = self._request.bucket
        delay = max(limits.delay, host.crawl_delay)
        if bucket and self._tokens < 1 and lane.is_budgeted:
            self._token_in = (1 - self._tokens) / bucket.per_second
        elif host.paused_until > self._now:
            self._paused_for = min(self._paused_for, host.paused_until - self._now)
        elif self._leases_by_host.get(name, 0) >= limits.concurrency:
            self._busy = True
        elif delay and host.used_at + delay > self._now:
            self._ready_in = min(self._ready_in, host.used_at + delay - self._now)
        else:
            return True
        return False

    def _take(self, subqueue: Subqueue) -> Lease:
        first = _first_page(self._db, subqueue)
        assert first is not None  # an empty subqueue is removed at once
        id = first[0]
        host, lane, token = self._hosts[subqueue.host], Lane(subqueue.lane), secrets.token_hex(8)
        self._leases_by_host[subqueue.host] += 1
        host.used_at = self._now
        self._tokens -= lane.is_budgeted
        self._db.execute(
            "UPDATE queue SET worker = ?, token = ? WHERE id = ?", (self._worker, token, id)
        )
        rank_subqueues(self._db, [subqueue])
        if host.crawl_delay or self._request.host_limits[subqueue.source].delay:
            self._db.execute(
                "INSERT INTO hosts (name, leased_at) VALUES (?, ?) "
                "ON CONFLICT (name) DO UPDATE SET leased_at = excluded.leased_at",
                (subqueue.host, self._now),
            )
        row = self._db.execute(f"SELECT {PAGE_COLUMNS} FROM pages WHERE id = ?", (id,)).fetchone()
        return Lease(decode_page(PageRow._make(row)), lane, token)
