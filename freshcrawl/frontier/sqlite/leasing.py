"""Choosing the pages to lease: the best of the hosts that are ready, as far as tokens allow."""

import heapq
import json
import math
import secrets
import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from freshcrawl.frontier.codec import PageRow, decode_page
from freshcrawl.frontier.queue import Allowance, Demand, Lane, Lease, Offer

PAGE_COLUMNS = ", ".join(PageRow._fields)

_LINES = """
    SELECT l.source, l.host, l.lane, h.crawl_delay, max(h.leased_at, h.turn_at),
           max(h.held_until, h.resting_until)
    FROM json_each(?) AS s CROSS JOIN lines AS l ON l.source = s.value
    CROSS JOIN hosts AS h ON h.name = l.host"""
_LEASED = "SELECT host, source FROM queue INDEXED BY queue_leased WHERE worker IS NOT NULL"
_HEAD = """
    SELECT -priority, id FROM queue INDEXED BY queue_order
    WHERE source = ? AND host = ? AND lane = ? AND worker IS NULL ORDER BY priority DESC LIMIT 1"""


class _Line(NamedTuple):
    source: str
    host: str
    lane: int


@dataclass(slots=True)
class _HostState:
    crawl_delay: float
    used_at: float
    held_until: float
    leases: int


def balance(db: sqlite3.Connection, allowance: Allowance, now: float) -> float:
    """Return an allowance's tokens, and start it if it is new."""
    name = allowance.name
    row = db.execute("SELECT tokens, at FROM allowances WHERE name = ?", (name,)).fetchone()
    if row is None:
        row = (allowance.initial, now)
        db.execute("INSERT INTO allowances VALUES (?, ?, ?)", (name, *row))
    return float(min(allowance.burst, row[0] + max(0.0, now - row[1]) * allowance.per_second))


class Leasing:
    """One call of `Frontier.lease`, inside its transaction."""

    def __init__(self, db: sqlite3.Connection, demand: Demand, worker: str, now: float) -> None:
        self._db, self._demand, self._worker, self._now = db, demand, worker, now
        self._tokens = balance(db, demand.allowance, now) if demand.allowance else math.inf
        self._hosts: dict[str, _HostState] = {}
        self._heads: list[tuple[int, float, int, _Line]] = []
        self._ready_in = self._held_for = self._funded_in = math.inf
        self._busy = False

    def offer(self) -> Offer:
        self._find_heads()
        leases: list[Lease] = []
        while self._heads and len(leases) < self._demand.limit:
            *_, id, line = heapq.heappop(self._heads)
            # An earlier lease of this call may have used up the host or the tokens.
            if self._can_give(line):
                leases.append(self._take(id, line))
                self._push_head(line)
        if self._demand.allowance and any(lease.lane.is_budgeted for lease in leases):
            self._db.execute(
                "UPDATE allowances SET tokens = ?, at = ? WHERE name = ?",
                (self._tokens, self._now, self._demand.allowance.name),
            )
        waits = (self._ready_in, self._held_for, self._funded_in)
        ready_in, held_for, funded_in = (None if math.isinf(wait) else wait for wait in waits)
        return Offer(leases, ready_in, held_for, funded_in, self._busy or bool(leases))

    def _find_heads(self) -> None:
        leased = self._db.execute(_LEASED).fetchall()
        self._busy = any(source in self._demand.paces for _, source in leased)
        out = Counter(host for host, _ in leased)
        rows = self._db.execute(_LINES, (json.dumps(list(self._demand.paces)),)).fetchall()
        for source, host, lane, crawl_delay, used_at, held_until in rows:
            if lane in self._demand.lanes:
                if host not in self._hosts:
                    self._hosts[host] = _HostState(crawl_delay, used_at, held_until, out[host])
                if self._can_give(line := _Line(source, host, lane)):
                    self._push_head(line)

    def _can_give(self, line: _Line) -> bool:
        """Whether a line may give a page now. If not, note how long that will last."""
        host, pace = self._hosts[line.host], self._demand.paces[line.source]
        allowance = self._demand.allowance
        delay = max(pace.delay, host.crawl_delay)
        if allowance and line.lane >= Lane.HINTED and self._tokens < 1:
            self._funded_in = (1 - self._tokens) / allowance.per_second
        elif host.held_until > self._now:
            self._held_for = min(self._held_for, host.held_until - self._now)
        elif host.leases >= pace.concurrency:
            self._busy = True
        elif delay and host.used_at + delay > self._now:
            self._ready_in = min(self._ready_in, host.used_at + delay - self._now)
        else:
            return True
        return False

    def _push_head(self, line: _Line) -> None:
        head = self._db.execute(_HEAD, line).fetchone()
        if head is None:
            self._db.execute("DELETE FROM lines WHERE source = ? AND host = ? AND lane = ?", line)
        else:
            rank = self._demand.lanes.index(Lane(line.lane))
            heapq.heappush(self._heads, (rank, head[0], head[1], line))

    def _take(self, id: int, line: _Line) -> Lease:
        host, lane, token = self._hosts[line.host], Lane(line.lane), secrets.token_hex(8)
        host.leases += 1
        host.used_at = self._now
        self._tokens -= lane.is_budgeted
        self._db.execute(
            "UPDATE queue SET worker = ?, token = ? WHERE id = ?", (self._worker, token, id)
        )
        if host.crawl_delay or self._demand.paces[line.source].delay:
            self._db.execute(
                "UPDATE hosts SET leased_at = ? WHERE name = ?", (self._now, line.host)
            )
        row = self._db.execute(f"SELECT {PAGE_COLUMNS} FROM pages WHERE id = ?", (id,)).fetchone()
        return Lease(decode_page(PageRow._make(row)), lane, token)
