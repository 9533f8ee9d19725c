"""The SQLite frontier: its reading side, hosts, notes and tallies."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from freshcrawl.frontier.codec import PageRow, decode_links, decode_page
from freshcrawl.frontier.counts import Counts, HourlyCounts, PageCounts
from freshcrawl.frontier.page import NEVER, Outlinks, PageRecord, PlanRow
from freshcrawl.frontier.queue import Host, Lane
from freshcrawl.frontier.sqlite.leasing import PAGE_COLUMNS
from freshcrawl.frontier.sqlite.queueing import Queueing
from freshcrawl.frontier.sqlite.store import Store

_BATCH = 1000
_HOST_COLUMNS = ", ".join(Host._fields)


class SqliteFrontier(Queueing):
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._store = Store(path, clock)

    def now(self) -> float:
        return self._store.now()

    def close(self) -> None:
        try:
            self._leave()
        finally:
            self._store.close()

    def take_turn(self, host: str, delay: float) -> float:
        with self._store as db:
            now = self.now()
            db.execute("INSERT OR IGNORE INTO hosts (name) VALUES (?)", (host,))
            turn = db.execute(
                "UPDATE hosts SET turn_at = max(?, turn_at + ?, held_until) WHERE name = ? "
                "RETURNING turn_at",
                (now, delay, host),
            ).fetchone()
        return float(turn[0] - now)

    def host(self, name: str) -> Host:
        rows = self._store.read(f"SELECT {_HOST_COLUMNS} FROM hosts WHERE name = ?", name)
        return Host._make(rows[0]) if rows else Host(name)

    def update_host(self, name: str, **changes: float | bool) -> None:
        with self._store as db:
            db.execute("INSERT OR IGNORE INTO hosts (name) VALUES (?)", (name,))
            for field in Host._fields[1:]:
                if field in changes:
                    db.execute(
                        f"UPDATE hosts SET {field} = ? WHERE name = ?", (changes[field], name)
                    )

    def hosts(self) -> Iterator[Host]:
        rows = self._store.read(f"SELECT {_HOST_COLUMNS} FROM hosts")
        return (Host._make(row) for row in rows if any(row[1:]))

    def missing(self, ids: Sequence[int]) -> set[int]:
        rows = self._store.read(
            "SELECT value FROM json_each(?) WHERE NOT EXISTS "
            "(SELECT 1 FROM pages WHERE pages.id = value)",
            json.dumps(list(ids)),
        )
        return {id for (id,) in rows}

    def pages(self, ids: Sequence[int]) -> list[PageRecord]:
        return self._pages("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def _pages(self, condition: str, *values: Any) -> list[PageRecord]:
        rows = self._store.read(f"SELECT {PAGE_COLUMNS} FROM pages WHERE {condition}", *values)
        return [decode_page(PageRow._make(row)) for row in rows]

    def links(self, id: int) -> Outlinks:
        rows = self._store.read("SELECT ids, dates FROM links WHERE id = ?", id)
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
        ((due,),) = self._store.read(
            "SELECT min((SELECT min(due) FROM pages WHERE waiting AND source = value)) "
            "FROM json_each(?)",
            json.dumps(list(sources)),
        )
        return NEVER if due is None else float(due)

    def queued(self, source: str, limit: int) -> list[tuple[PageRecord, Lane]]:
        places: list[tuple[int, int]] = []
        query = "SELECT source, host, lane FROM lines WHERE source = ? ORDER BY lane, priority DESC"
        for line in self._store.read(query, source):
            places += self._store.read(
                "SELECT id, lane FROM queue WHERE source = ? AND host = ? AND lane = ? "
                "AND worker IS NULL ORDER BY priority DESC LIMIT ?",
                *(*line, limit - len(places)),
            )
        pages = {page.id: page for page in self.pages([id for id, _ in places])}
        return [(pages[id], Lane(lane)) for id, lane in places]

    def census(self, only: str | None = None) -> dict[str, PageCounts]:
        query, read = (
            f"SELECT source, {', '.join(PageCounts._fields)} FROM census",
            self._store.read,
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
        while rows := self._store.read(query, source, after, _BATCH):
            after = rows[-1][0]
            yield rows

    def note(self, source: str, name: str) -> Any:
        query = "SELECT value FROM notes WHERE source = ? AND name = ?"
        rows = self._store.read(query, source, name)
        return json.loads(rows[0][0]) if rows else None

    def noted(self, sources: Sequence[str], name: str) -> set[str]:
        rows = self._store.read(
            "SELECT source FROM notes WHERE name = ? "
            "AND source IN (SELECT value FROM json_each(?))",
            *(name, json.dumps(list(sources))),
        )
        return {source for (source,) in rows}

    def set_note(self, source: str, name: str, value: Any) -> None:
        with self._store as db:
            db.execute("DELETE FROM notes WHERE source = ? AND name = ?", (source, name))
            if value is not None:
                db.execute("INSERT INTO notes VALUES (?, ?, ?)", (source, name, json.dumps(value)))

    def notes(self) -> Iterator[tuple[str, str, Any]]:
        rows = self._store.read("SELECT source, name, value FROM notes")
        return ((source, name, json.loads(value)) for source, name, value in rows)

    def add_tally(self, entry: HourlyCounts) -> None:
        key = (entry.hour, entry.source)
        with self._store as db:
            row = db.execute("SELECT counts FROM tallies WHERE hour = ? AND source = ?", key)
            total = sum((Counts(**json.loads(counts)) for (counts,) in row), entry.tally)
            counts = json.dumps({name: count for name, count in asdict(total).items() if count})
            db.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?)", (*key, counts))

    def tallies(self, since: float) -> list[HourlyCounts]:
        query = "SELECT source, hour, counts FROM tallies WHERE hour >= ? ORDER BY hour"
        return [
            HourlyCounts(source, hour, Counts(**json.loads(counts)))
            for source, hour, counts in self._store.read(query, since)
        ]
