"""Choosing the pages to lease: the best of the hosts that are ready, as far as tokens allow."""

import math
import secrets
import sqlite3
from collections import Counter
from dataclasses import dataclass

from freshcrawl.frontier.codec import PageRow, decode_page
from freshcrawl.frontier.queue import Lane, Lease, LeaseBatch, LeaseRequest, TokenBucket
from freshcrawl.frontier.sqlite.lines import Line, first_page, rank_lines

PAGE_COLUMNS = ", ".join(PageRow._fields)

_LINES = """
    SELECT source, host, coalesce(crawl_delay, 0), coalesce(max(leased_at, turn_at), 0),
           coalesce(max(held_until, resting_until), 0)
    FROM lines LEFT JOIN hosts ON name = host
    WHERE lane = ? ORDER BY priority DESC LIMIT ? OFFSET ?"""
_LEASED = "SELECT host, source FROM queue INDEXED BY queue_leased WHERE worker IS NOT NULL"


@dataclass(slots=True)
class _HostState:
    crawl_delay: float
    used_at: float
    held_until: float


def balance(db: sqlite3.Connection, allowance: TokenBucket, now: float) -> float:
    """Return an allowance's tokens, and start it if it is new."""
    name = allowance.name
    row = db.execute("SELECT tokens, at FROM allowances WHERE name = ?", (name,)).fetchone()
    if row is None:
        row = (allowance.initial, now)
        db.execute("INSERT INTO allowances VALUES (?, ?, ?)", (name, *row))
    return float(min(allowance.burst, row[0] + max(0.0, now - row[1]) * allowance.per_second))


class Leasing:
    """One call of `Frontier.lease`, inside its transaction."""

    def __init__(
        self, db: sqlite3.Connection, demand: LeaseRequest, worker: str, now: float
    ) -> None:
        self._db, self._demand, self._worker, self._now = db, demand, worker, now
        self._tokens = balance(db, demand.allowance, now) if demand.allowance else math.inf
        self._hosts: dict[str, _HostState] = {}
        self._leases: list[Lease] = []
        self._ready_in = self._held_for = self._funded_in = math.inf
        leased = db.execute(_LEASED).fetchall()
        self._out = Counter(host for host, _ in leased)
        self._busy = any(source in demand.paces for _, source in leased)

    def offer(self) -> LeaseBatch:
        for lane in self._demand.lanes:
            self._serve(lane)
        leases = self._leases
        if self._demand.allowance and any(lease.lane.is_budgeted for lease in leases):
            self._db.execute(
                "UPDATE allowances SET tokens = ?, at = ? WHERE name = ?",
                (self._tokens, self._now, self._demand.allowance.name),
            )
        waits = (self._ready_in, self._held_for, self._funded_in)
        ready_in, held_for, funded_in = (None if math.isinf(wait) else wait for wait in waits)
        return LeaseBatch(leases, ready_in, held_for, funded_in, self._busy or bool(leases))

    def _serve(self, lane: Lane) -> None:
        """Lease from the best lines of a lane that can give, until the demand is met.

        A line that gives only sinks, and one that cannot give stays so for the whole call. Those
        already passed over thus keep the top ranks, and are looked at once.
        """
        passed, window = 0, 1
        while len(self._leases) < self._demand.limit:
            rows = self._db.execute(_LINES, (int(lane), window, passed)).fetchall()
            for source, host, *state in rows:
                if host not in self._hosts:
                    self._hosts[host] = _HostState(*state)
                if source in self._demand.paces and self._can_give(source, host, lane):
                    self._leases.append(self._take(Line(source, host, lane)))
                    window = 1
                    break
                passed += 1
            else:
                if len(rows) < window:
                    return
                window *= 4

    def _can_give(self, source: str, name: str, lane: Lane) -> bool:
        """Whether a line may give a page now. If not, note how long that will last."""
        host, pace = self._hosts[name], self._demand.paces[source]
        allowance = self._demand.allowance
        delay = max(pace.delay, host.crawl_delay)
        if allowance and self._tokens < 1 and lane.is_budgeted:
            self._funded_in = (1 - self._tokens) / allowance.per_second
        elif host.held_until > self._now:
            self._held_for = min(self._held_for, host.held_until - self._now)
        elif self._out.get(name, 0) >= pace.concurrency:
            self._busy = True
        elif delay and host.used_at + delay > self._now:
            self._ready_in = min(self._ready_in, host.used_at + delay - self._now)
        else:
            return True
        return False

    def _take(self, line: Line) -> Lease:
        first = first_page(self._db, line)
        assert first is not None  # an empty line is closed at once
        id = first[0]
        host, lane, token = self._hosts[line.host], Lane(line.lane), secrets.token_hex(8)
        self._out[line.host] += 1
        host.used_at = self._now
        self._tokens -= lane.is_budgeted
        self._db.execute(
            "UPDATE queue SET worker = ?, token = ? WHERE id = ?", (self._worker, token, id)
        )
        rank_lines(self._db, [line])
        if host.crawl_delay or self._demand.paces[line.source].delay:
            self._db.execute(
                "INSERT INTO hosts (name, leased_at) VALUES (?, ?) "
                "ON CONFLICT DO UPDATE SET leased_at = excluded.leased_at",
                (line.host, self._now),
            )
        row = self._db.execute(f"SELECT {PAGE_COLUMNS} FROM pages WHERE id = ?", (id,)).fetchone()
        return Lease(decode_page(PageRow._make(row)), lane, token)
