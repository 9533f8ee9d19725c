"""The frontier in one SQLite file."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts, HourlyCounts, PageCounts
from freshcrawl.frontier.page import (
    NEVER,
    Outlinks,
    PageRecord,
    PageRow,
    PlanRow,
    PlanUpdate,
    decode_links,
    decode_page,
    encode_links,
    encode_page,
)
from freshcrawl.frontier.queue import (
    STORED_HOST_FIELDS,
    Host,
    Lane,
    Lease,
    LeaseBatch,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.frontier.sqlite.file import FrontierFile
from freshcrawl.frontier.sqlite.leasing import (
    PAGE_COLUMNS,
    LeaseSelector,
    Subqueue,
    rank_subqueues,
    tokens_left,
)
from freshcrawl.messages import Template

_NOT_MADE = Template(
    "frontier_lock.not_made",
    "{path}: cannot be made ({cause}); check that FRESHCRAWL_DATA_DIR is writable",
)


_BATCH = 1000
_HOST_COLUMNS = ", ".join(["name", *STORED_HOST_FIELDS.values()])
_INSERT = (
    f"INSERT INTO pages ({PAGE_COLUMNS}, waiting) VALUES ({'?, ' * len(PageRow._fields)}?) "
    "ON CONFLICT DO NOTHING"
)
_RECORD = """
    UPDATE pages SET url = ?, kind = ?, due = ?, tried_at = ?, failures = ?, history = ?,
        detail = ?, waiting = ? WHERE id = ?"""


class SqliteFrontier(Frontier):
    """The frontier for the workers of one machine.

    Each worker holds a file lock, which the system releases when the process dies. So the others
    take over its leases at once, without waiting for them to expire.
    """

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._file = FrontierFile(path, clock)
        self._worker, self._lease_seconds = "", 0.0
        self._alive_lock: BaseFileLock | None = None

    def now(self) -> float:
        return self._file.now()

    def close(self) -> None:
        try:
            self._leave()
        finally:
            self._file.close()

    def set_back(self, seconds: float) -> None:
        values = {"now": self.now(), "seconds": seconds}
        with self._file as db:
            for column in ("held_until", "resting_until", "leased_at", "turn_at"):
                db.execute(
                    f"UPDATE hosts SET {column} = max(:now, {column} - :seconds) "
                    f"WHERE {column} > :now",
                    values,
                )
            db.execute("UPDATE allowances SET at = min(at, :now)", values)
            db.execute("UPDATE workers SET began_at = min(began_at, :now)", values)
            db.execute(
                "UPDATE workers SET lost_at = lost_at - :seconds WHERE lost_at > :now + :seconds",
                values,
            )

    # Workers

    def join(self, job: str, lease_seconds: float) -> float:
        self._leave()
        self._worker, self._lease_seconds = secrets.token_hex(8), lease_seconds
        self._alive_lock = FileLock(self._lock_path(self._worker), thread_local=False)
        try:
            self._alive_lock.acquire()
        except OSError as error:
            raise FrontierError(
                _NOT_MADE(path=str(self._alive_lock.lock_file), cause=str(error.strerror))
            ) from None
        with self._file as db:
            self._remove_lost_workers(db)
            now = self.now()
            running = db.execute("SELECT min(began_at) FROM workers WHERE job = ?", (job,))
            began_at: float = running.fetchone()[0] or now
            db.execute(
                "INSERT INTO workers VALUES (?, ?, ?, ?)",
                (self._worker, job, began_at, now + lease_seconds),
            )
        return began_at

    def heartbeat(self) -> bool:
        with self._file as db:
            renewed = db.execute(
                "UPDATE workers SET lost_at = ? WHERE id = ?",
                (self.now() + self._lease_seconds, self._worker),
            ).rowcount
            self._remove_lost_workers(db)
        return bool(renewed)

    def other_workers(self) -> int:
        with self._file as db:
            self._remove_lost_workers(db)
            others = db.execute("SELECT count(*) FROM workers WHERE id != ?", (self._worker,))
            return int(others.fetchone()[0])

    def try_lock(self, name: str) -> bool:
        with self._file as db:
            self._remove_lost_workers(db)
            # A worker that was removed as lost gets no lock, as nobody would free it again.
            db.execute(
                "INSERT OR IGNORE INTO claims SELECT ?, id FROM workers WHERE id = ?",
                (name, self._worker),
            )
            holder = db.execute("SELECT worker FROM claims WHERE name = ?", (name,)).fetchone()
        return bool(holder == (self._worker,))

    def unlock(self, name: str) -> None:
        with self._file as db:
            db.execute("DELETE FROM claims WHERE name = ? AND worker = ?", (name, self._worker))

    def _leave(self) -> None:
        if self._alive_lock is None:
            return
        self._alive_lock.release()
        self._alive_lock = None
        with self._file as db:
            self._remove_worker(db, self._worker)

    def _remove_lost_workers(self, db: sqlite3.Connection) -> None:
        others = db.execute("SELECT id, lost_at FROM workers WHERE id != ?", (self._worker,))
        for worker, lost_at in others.fetchall():
            if lost_at <= self.now() or not self._is_alive(worker):
                self._remove_worker(db, worker)

    def _is_alive(self, worker: str) -> bool:
        try:
            with FileLock(self._lock_path(worker), blocking=False):
                return False
        except (Timeout, PermissionError):  # another user's worker is judged by its heartbeats
            return True

    def _remove_worker(self, db: sqlite3.Connection, worker: str) -> None:
        _release(db, "queue INDEXED BY queue_leased", "worker IS NOT NULL AND worker = ?", worker)
        db.execute("DELETE FROM claims WHERE worker = ?", (worker,))
        db.execute("DELETE FROM workers WHERE id = ?", (worker,))
        with suppress(OSError):
            self._lock_path(worker).unlink()

    def _lock_path(self, worker: str) -> Path:
        return self._file.path.with_name(f"{self._file.path.name}-{worker}.lock")

    # The queue

    def add(self, pages: Sequence[PageRecord], lane: Lane) -> None:
        with self._file as db:
            _add(db, pages, lane)

    def enqueue(self, entries: Iterable[QueueEntry], tried_before: float) -> None:
        with self._file as db:
            touched = set()
            for id, lane, priority in entries:
                query = "SELECT source, host FROM pages WHERE id = ? AND tried_at < ?"
                if (place := db.execute(query, (id, tried_before)).fetchone()) is None:
                    continue
                db.execute("UPDATE pages SET waiting = 0 WHERE id = ?", (id,))
                if _queue(db, id, place[0], place[1], lane, priority):
                    touched.add(place)
            # A page that changed lanes has left one subqueue for another.
            rank_subqueues(
                db, (Subqueue(source, host, lane) for source, host in touched for lane in Lane)
            )

    def lease(self, request: LeaseRequest) -> LeaseBatch:
        with self._file as db:
            # A worker that was removed as lost gets no leases, as nobody would queue them again.
            if not db.execute("SELECT 1 FROM workers WHERE id = ?", (self._worker,)).fetchone():
                return LeaseBatch((), busy=True)
            return LeaseSelector(db, request, self._worker, self.now()).select()

    def record(self, lease: Lease, result: VisitResult) -> bool:
        row = encode_page(result.page)
        with self._file as db:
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
        with self._file as db:
            _release(db, "queue", "id = ? AND token = ?", lease.page.id, lease.token)

    def tokens_left(self, bucket: TokenBucket) -> float:
        with self._file as db:
            return tokens_left(db, bucket, self.now())

    def update_plan(self, source: str, updates: Sequence[PlanUpdate]) -> None:
        with self._file as db:
            db.executemany(
                "UPDATE pages SET weight = ?3, "
                "due = CASE WHEN tried_at = ?2 AND due < 9e999 THEN ?4 ELSE due END WHERE id = ?1",
                (update[:4] for update in updates),
            )
            db.executemany(
                "UPDATE queue SET priority = ?3 "
                "WHERE id = ?1 AND (SELECT tried_at FROM pages WHERE id = ?1) = ?2",
                ((each.id, each.tried_at, each.priority) for each in updates),
            )
            subqueues = db.execute(
                "SELECT source, host, lane FROM lines WHERE source = ?", (source,)
            )
            rank_subqueues(db, subqueues.fetchall())

    def restore(self, pages: Sequence[tuple[PageRecord, Outlinks]]) -> None:
        with self._file as db:
            subqueues = []
            for page, links in pages:
                query = "SELECT source, host, lane FROM queue WHERE id = ?"
                subqueues += db.execute(query, (page.id,)).fetchall()
                db.execute("DELETE FROM queue WHERE id = ?", (page.id,))
                db.execute("DELETE FROM pages WHERE id = ?", (page.id,))
                if page.tried_at:
                    db.execute(_INSERT, (*encode_page(page), page.due != NEVER))
                _set_links(db, page.id, links)
            rank_subqueues(db, subqueues)
            _add(db, [page for page, _ in pages if not page.tried_at], Lane.FREE)

    def remove_source(self, source: str) -> None:
        for rows in self._batches("SELECT id FROM pages", source):
            with self._file as db:
                for table in ("queue", "links", "pages"):
                    db.executemany(f"DELETE FROM {table} WHERE id = ?", rows)
                query = "SELECT source, host, lane FROM lines WHERE source = ?"
                rank_subqueues(db, db.execute(query, (source,)).fetchall())
        with self._file as db:
            db.execute("DELETE FROM tallies WHERE source = ?", (source,))
            db.execute("DELETE FROM census WHERE source = ? AND pages = 0", (source,))

    # Hosts

    def take_turn(self, host: str, delay: float) -> float:
        with self._file as db:
            now = self.now()
            db.execute("INSERT OR IGNORE INTO hosts (name) VALUES (?)", (host,))
            db.execute(
                "UPDATE hosts SET turn_at = max(?, turn_at + ?, held_until) WHERE name = ?",
                (now, delay, host),
            )
            turn = db.execute("SELECT turn_at FROM hosts WHERE name = ?", (host,)).fetchone()
        return float(turn[0] - now)

    def host(self, name: str) -> Host:
        rows = self._file.read(f"SELECT {_HOST_COLUMNS} FROM hosts WHERE name = ?", name)
        return Host._make(rows[0]) if rows else Host(name)

    def update_host(self, name: str, **changes: float | bool) -> None:
        with self._file as db:
            db.execute("INSERT OR IGNORE INTO hosts (name) VALUES (?)", (name,))
            for field, column in STORED_HOST_FIELDS.items():
                if field in changes:
                    db.execute(
                        f"UPDATE hosts SET {column} = ? WHERE name = ?", (changes[field], name)
                    )

    def hosts(self) -> Iterator[Host]:
        rows = self._file.read(f"SELECT {_HOST_COLUMNS} FROM hosts")
        return (Host._make(row) for row in rows if any(row[1:]))

    # Reading pages

    def missing(self, ids: Sequence[int]) -> set[int]:
        rows = self._file.read(
            "SELECT value FROM json_each(?) WHERE NOT EXISTS "
            "(SELECT 1 FROM pages WHERE pages.id = value)",
            json.dumps(list(ids)),
        )
        return {id for (id,) in rows}

    def pages(self, ids: Sequence[int]) -> list[PageRecord]:
        return self._pages("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def _pages(self, condition: str, *values: Any) -> list[PageRecord]:
        rows = self._file.read(f"SELECT {PAGE_COLUMNS} FROM pages WHERE {condition}", *values)
        return [decode_page(PageRow._make(row)) for row in rows]

    def links(self, id: int) -> Outlinks:
        rows = self._file.read("SELECT ids, dates, teasers FROM links WHERE id = ?", id)
        return decode_links(*rows[0]) if rows else Outlinks()

    def waiting(self, source: str, due_by: float, batch: int) -> Iterator[list[PageRecord]]:
        after = (-1.0, -1)
        while pages := self._pages(
            "waiting AND source = ? AND due <= ? AND (due, id) > (?, ?) ORDER BY due, id LIMIT ?",
            *(source, due_by, *after, batch),
        ):
            after = (pages[-1].due, pages[-1].id)
            yield pages

    def next_due(self, sources: Sequence[str]) -> float:
        ((due,),) = self._file.read(
            "SELECT min((SELECT min(due) FROM pages WHERE waiting AND source = value)) "
            "FROM json_each(?)",
            json.dumps(list(sources)),
        )
        return NEVER if due is None else float(due)

    def queued(self, source: str, limit: int) -> list[tuple[PageRecord, Lane]]:
        entries: list[tuple[int, int]] = []
        query = "SELECT source, host, lane FROM lines WHERE source = ? ORDER BY lane, priority DESC"
        for subqueue in self._file.read(query, source):
            entries += self._file.read(
                "SELECT id, lane FROM queue WHERE source = ? AND host = ? AND lane = ? "
                "AND worker IS NULL ORDER BY priority DESC LIMIT ?",
                *(*subqueue, limit - len(entries)),
            )
        pages = {page.id: page for page in self.pages([id for id, _ in entries])}
        return [(pages[id], Lane(lane)) for id, lane in entries]

    def page_counts(self, only: str | None = None) -> dict[str, PageCounts]:
        query, read = (
            f"SELECT source, {', '.join(PageCounts._fields)} FROM census",
            self._file.read,
        )
        rows = read(query) if only is None else read(f"{query} WHERE source = ?", only)
        return {source: PageCounts(*counts) for source, *counts in rows}

    def scan(self, source: str) -> Iterator[PageRecord]:
        for rows in self._batches(f"SELECT {PAGE_COLUMNS} FROM pages", source):
            yield from (decode_page(PageRow._make(row)) for row in rows)

    def plan_rows(self, source: str) -> Iterator[list[PlanRow]]:
        for rows in self._batches(f"SELECT {', '.join(PlanRow._fields)} FROM pages", source):
            yield list(map(PlanRow._make, rows))

    def graph(self, source: str) -> Iterator[list[tuple[int, bytes]]]:
        return self._batches("SELECT id, ids FROM pages CROSS JOIN links USING (id)", source)

    def _batches(self, select: str, source: str) -> Iterator[list[Any]]:
        # One long read would keep the write-ahead log from being reused for as long as it lasts.
        after = -1
        query = f"{select} WHERE source = ? AND id > ? ORDER BY id LIMIT ?"
        while rows := self._file.read(query, source, after, _BATCH):
            after = rows[-1][0]
            yield rows

    # Stored state and hourly counts

    def get_state(self, source: str, name: str) -> Any:
        query = "SELECT value FROM notes WHERE source = ? AND name = ?"
        rows = self._file.read(query, source, name)
        return json.loads(rows[0][0]) if rows else None

    def sources_with_state(self, sources: Sequence[str], name: str) -> set[str]:
        rows = self._file.read(
            "SELECT source FROM notes WHERE name = ? "
            "AND source IN (SELECT value FROM json_each(?))",
            *(name, json.dumps(list(sources))),
        )
        return {source for (source,) in rows}

    def set_state(self, source: str, name: str, value: Any) -> None:
        with self._file as db:
            db.execute("DELETE FROM notes WHERE source = ? AND name = ?", (source, name))
            if value is not None:
                db.execute("INSERT INTO notes VALUES (?, ?, ?)", (source, name, json.dumps(value)))

    def all_state(self) -> Iterator[tuple[str, str, Any]]:
        rows = self._file.read("SELECT source, name, value FROM notes")
        return ((source, name, json.loads(value)) for source, name, value in rows)

    def add_hourly_counts(self, entry: HourlyCounts) -> None:
        key = (entry.hour, entry.source)
        with self._file as db:
            row = db.execute("SELECT counts FROM tallies WHERE hour = ? AND source = ?", key)
            total = sum((Counts(**json.loads(counts)) for (counts,) in row), entry.counts)
            counts = json.dumps({name: count for name, count in asdict(total).items() if count})
            db.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?)", (*key, counts))

    def hourly_counts(self, since: float) -> list[HourlyCounts]:
        query = "SELECT source, hour, counts FROM tallies WHERE hour >= ? ORDER BY hour"
        return [
            HourlyCounts(source, hour, Counts(**json.loads(counts)))
            for source, hour, counts in self._file.read(query, since)
        ]


def _add(db: sqlite3.Connection, pages: Sequence[PageRecord], lane: Lane) -> None:
    subqueues = set()
    for row in map(encode_page, pages):
        if db.execute(_INSERT, (*row, False)).rowcount:
            _queue(db, row.id, row.source, row.host, lane, row.weight)
            subqueues.add(Subqueue(row.source, row.host, lane))
        else:
            db.execute(
                "UPDATE pages SET url = ?, request = ?, depth = min(depth, ?) WHERE id = ?",
                (row.url, row.request, row.depth, row.id),
            )
    rank_subqueues(db, subqueues)


def _queue(
    db: sqlite3.Connection, id: int, source: str, host: str, lane: Lane, priority: float
) -> bool:
    """Put a page in a lane, unless it is leased or in a lower one. Return whether it moved."""
    moved = db.execute(
        "INSERT INTO queue (id, source, host, lane, priority) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET lane = excluded.lane, priority = excluded.priority "
        "WHERE worker IS NULL AND excluded.lane < lane",
        (id, source, host, int(lane), priority),
    )
    return bool(moved.rowcount)


def _release(db: sqlite3.Connection, table: str, condition: str, *values: object) -> None:
    """End the leases that meet a condition. Their pages stay queued."""
    query = f"SELECT source, host, lane FROM {table} WHERE {condition}"
    subqueues = db.execute(query, values).fetchall()
    db.execute(f"UPDATE {table} SET worker = NULL, token = NULL WHERE {condition}", values)
    rank_subqueues(db, subqueues)


def _set_links(db: sqlite3.Connection, id: int, links: Outlinks) -> None:
    if links.ids:
        db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)", (id, *encode_links(links)))
    else:
        db.execute("DELETE FROM links WHERE id = ?", (id,))
