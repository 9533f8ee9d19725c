"""Moving pages between the stages: waiting, queued, leased and retired."""

import sqlite3
from abc import ABC
from collections.abc import Iterable, Sequence

from freshcrawl.frontier.codec import PageRow, encode_links, encode_page
from freshcrawl.frontier.page import NEVER, Outlinks, PageRecord, Revision
from freshcrawl.frontier.queue import (
    Lane,
    Lease,
    LeaseBatch,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.frontier.sqlite.leasing import PAGE_COLUMNS, Leasing, balance
from freshcrawl.frontier.sqlite.lines import Line, rank_lines
from freshcrawl.frontier.sqlite.workers import Workers

_INSERT = (
    f"INSERT INTO pages ({PAGE_COLUMNS}, waiting) VALUES ({'?, ' * len(PageRow._fields)}?) "
    "ON CONFLICT DO NOTHING"
)
_RECORD = """
    UPDATE pages SET url = ?, kind = ?, due = ?, tried_at = ?, failures = ?, history = ?,
        detail = ?, waiting = ? WHERE id = ?"""


class Queueing(Workers, ABC):
    def add(self, pages: Sequence[PageRecord], lane: Lane) -> None:
        with self._store as db:
            _add(db, pages, lane)

    def enqueue(self, tickets: Iterable[QueueEntry], tried_before: float) -> None:
        with self._store as db:
            places = set()
            for id, lane, priority in tickets:
                place = db.execute(
                    "UPDATE pages SET waiting = 0 WHERE id = ? AND tried_at < ? "
                    "RETURNING source, host",
                    (id, tried_before),
                ).fetchone()
                if place is not None and _queue(db, id, place[0], place[1], lane, priority):
                    places.add(place)
            # A page that changed lanes has left one line for another.
            rank_lines(db, (Line(source, host, lane) for source, host in places for lane in Lane))

    def lease(self, demand: LeaseRequest) -> LeaseBatch:
        with self._store as db:
            # Nobody would take back the leases of a worker that has been given up for lost.
            if not db.execute("SELECT 1 FROM workers WHERE id = ?", (self._worker,)).fetchone():
                return LeaseBatch((), busy=True)
            return Leasing(db, demand, self._worker, self.now()).offer()

    def record(self, lease: Lease, result: VisitResult) -> bool:
        row = encode_page(result.page)
        with self._store as db:
            ended = db.execute(
                "DELETE FROM queue WHERE id = ? AND token = ?", (lease.page.id, lease.token)
            )
            if not ended.rowcount:
                return False
            values = (row.url, row.kind, row.due, row.tried_at, row.failures, row.history)
            db.execute(_RECORD, (*values, row.detail, row.due != NEVER, row.id))
            if result.successor is not None:
                _set_links(db, row.id, Outlinks.to(result.successor.id))
                added = db.execute(_INSERT, (*encode_page(result.successor), True)).rowcount
                if added and result.links is not None:
                    _set_links(db, result.successor.id, result.links)
            elif result.links is not None:
                _set_links(db, row.id, result.links)
            _add(db, result.found, Lane.FREE)
        return True

    def release(self, lease: Lease) -> None:
        with self._store as db:
            released = db.execute(
                "UPDATE queue SET worker = NULL, token = NULL WHERE id = ? AND token = ? "
                "RETURNING source, host, lane",
                (lease.page.id, lease.token),
            )
            rank_lines(db, released.fetchall())

    def balance(self, allowance: TokenBucket) -> float:
        with self._store as db:
            return balance(db, allowance, self.now())

    def revise(self, source: str, revisions: Sequence[Revision]) -> None:
        with self._store as db:
            db.executemany(
                "UPDATE pages SET weight = ?3, due = iif(tried_at = ?2 AND due < 9e999, ?4, due) "
                "WHERE id = ?1",
                (revision[:4] for revision in revisions),
            )
            db.executemany(
                "UPDATE queue SET priority = ?3 "
                "WHERE id = ?1 AND (SELECT tried_at FROM pages WHERE id = ?1) = ?2",
                ((each.id, each.tried_at, each.priority) for each in revisions),
            )
            lines = db.execute("SELECT source, host, lane FROM lines WHERE source = ?", (source,))
            rank_lines(db, lines.fetchall())

    def restore(self, pages: Sequence[tuple[PageRecord, Outlinks]]) -> None:
        with self._store as db:
            lines = []
            for page, links in pages:
                query = "DELETE FROM queue WHERE id = ? RETURNING source, host, lane"
                lines += db.execute(query, (page.id,)).fetchall()
                db.execute("DELETE FROM pages WHERE id = ?", (page.id,))
                if page.tried_at:
                    db.execute(_INSERT, (*encode_page(page), page.due != NEVER))
                _set_links(db, page.id, links)
            rank_lines(db, lines)
            _add(db, [page for page, _ in pages if not page.tried_at], Lane.FREE)


def _add(db: sqlite3.Connection, pages: Sequence[PageRecord], lane: Lane) -> None:
    lines = set()
    for row in map(encode_page, pages):
        if db.execute(_INSERT, (*row, False)).rowcount:
            _queue(db, row.id, row.source, row.host, lane, row.weight)
            lines.add(Line(row.source, row.host, lane))
        else:
            db.execute(
                "UPDATE pages SET url = ?, request = ?, depth = min(depth, ?) WHERE id = ?",
                (row.url, row.request, row.depth, row.id),
            )
    rank_lines(db, lines)


def _queue(
    db: sqlite3.Connection, id: int, source: str, host: str, lane: Lane, priority: float
) -> bool:
    """Put a page in a lane, unless it is leased or in a lower one. Return whether it moved."""
    moved = db.execute(
        "INSERT INTO queue (id, source, host, lane, priority) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET lane = excluded.lane, priority = excluded.priority "
        "WHERE worker IS NULL AND excluded.lane < lane",
        (id, source, host, int(lane), priority),
    )
    return bool(moved.rowcount)


def _set_links(db: sqlite3.Connection, id: int, links: Outlinks) -> None:
    if links.ids:
        db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?)", (id, *encode_links(links)))
    else:
        db.execute("DELETE FROM links WHERE id = ?", (id,))
