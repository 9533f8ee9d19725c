"""The catalog: the tables that hold a record of each article that the gate has seen.

Statements go straight to the driver's cursor, because SQLAlchemy's own work would be a third of
a verdict's time. They are plain enough to be the same on all three databases.
"""

import json
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields, replace
from functools import lru_cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from sqlalchemy import inspect

from freshcrawl.batching import batched
from freshcrawl.database.connection import Database
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.gate import migration, schema
from freshcrawl.gate.cache import CatalogCache
from freshcrawl.gate.record import DuplicateLink, HeldArticle, HeldFor, Record, RecordState
from freshcrawl.gate.writes import Change, WriteLog
from freshcrawl.messages import Message, decode, encode
from freshcrawl.targets.base import PostState, Row, Target

if TYPE_CHECKING:
    from freshcrawl.dedup.terms import TermCounts, Terms
    from freshcrawl.gate.search_index import SearchIndex

_MAX_AT_URL = 200  # an old table may have one URL in thousands of rows
_BOILERPLATE_ARTICLES = 32  # the latest of a site, enough to span a few sections
_KEYS_IN_LIST = 900  # from 1,000 on, MariaDB makes a temporary table of an IN list
_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE")
_CACHED_TABLES = ("@records", "@anchors", "@aliases", "@facts", "@kept")
# SQLite has no queue for its lock. The CMS tries every 100 ms, and would miss a shorter pause.
_LONGEST_HOLD_SECONDS, _PAUSE_SECONDS = 2.0, 0.12
# Articles of each script whose terms are counted. It is a prime, since ids often rise by 2 or 3.
_SAMPLES = 1021
_SAMPLE_ONE_IN = 4  # once half of the places are filled
_STALE_SHARE = 8  # the counts are read again after an eighth as many writes as they have articles
_SEARCHED_FIELDS = {"title", "url", "source", "site"}
# It tells each SearchIndex to read the record again, and costs no round trip.
_RENAMED = ", renamed_in = (SELECT amount + 1 FROM @facts WHERE name = 'revision')"
_FIELDS = tuple(field.name for field in fields(Record))
_values_of = attrgetter(*_FIELDS)
# Conditions in SQL use the names of the columns, which differ from those of these fields.
_COLUMN_OF = {name: name for name in _FIELDS} | {
    "state": "standing",
    "link": "tie",
    "link_layer": "tie_layer",
    "link_id": "tie_id",
    "boilerplate_key": "stock_key",
}
_COLUMNS = tuple(_COLUMN_OF.values())
_READERS: dict[str, Callable[[Any], object]] = {
    "state": RecordState,
    "row_state": PostState,
    "verdict": VerdictKind,
    "layer": Layer,
    "link": DuplicateLink,
    "link_layer": Layer,
    "method": Method,
    "gone": bool,
    "not_article": bool,
    "reviewed": bool,
    "rolled_back": bool,
    "held_for": HeldFor,
    "reason": lru_cache(maxsize=256)(decode),  # most records share a few reasons
}
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM @records WHERE "
_FACTS = "SELECT name, amount FROM @facts"
_PARAGRAPHS = (
    "SELECT id, paragraphs FROM @records WHERE stock_key = ?"
    f" ORDER BY id DESC LIMIT {_BOILERPLATE_ARTICLES + 1}"  # one may be the article's own
)
_INSERT = f"INSERT INTO @records ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"

# A statement as the driver takes it, its values, and what to do with its rows.
_Read = tuple[str, Sequence[Any], Callable[[list[Any]], object]]


class _ThreadState(threading.local):
    cache: CatalogCache | None = None


class Catalog:
    """The catalog of one target, in the target's own database. Opening it creates or migrates it.

    All writes, to the catalog and to the target, belong inside `transaction`. Whoever writes to
    the target calls `before_write` or `after_insert`, which SeparateCatalog depends on.
    """

    def __init__(self, target: Target, db: Database) -> None:
        self.target = target
        self.db = db
        self.stored_fields = target.stored_fields  # read once, since every decision needs them
        self.writes = WriteLog(self)
        self._label = db.config.label
        self._prefix = schema.prefix_for(target.name)
        self._mark = db.mark
        self._locked_seconds = 0.0
        self._thread = _ThreadState()
        self._versions = migration.latest_versions(schema.MIGRATIONS)
        facts = self._stored_facts() or self._create()
        self._check_versions(facts)
        while migration.is_outdated(facts, schema.MIGRATIONS):
            with self._paced(db.locked()), db.locked() as connection:
                migration.migrate_one_step(
                    connection, self._prefix, self.facts(), schema.MIGRATIONS
                )
            facts = self.facts()
        self.id = f"{facts['id']:016x}"
        self.has_unindexed = facts.get(schema.UNINDEXED, 0) > 0
        """Whether records of version 1 may still lack the keys that came with version 2."""
        self._term_counts: TermCounts | None = None
        self._search_index: SearchIndex | None = None
        self._last_revision = self._counts_due = facts["revision"]

    def _stored_facts(self) -> dict[str, int]:
        with self.db.reading() as connection:
            if not inspect(connection).has_table(f"{self._prefix}_facts"):
                return {}
            return self.facts()

    def _create(self) -> dict[str, int]:
        with self.db.locked() as connection:
            schema.create_first_tables(connection, self._prefix)
        with self.db.locked():
            if not self._stored_facts():
                self.insert("facts", schema.first_facts(self.target.rows.highest_id()).items())
            return self._stored_facts()

    def _check_versions(self, facts: dict[str, int]) -> None:
        migration.check_versions(facts, self._versions, self._label)

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement in which `?` marks a value and `@name` is one of the catalog's tables.

        In a transaction a write travels with the next read, which may then raise its error.
        """
        rendered = _render(statement, self._prefix, self._mark)
        if not statement.startswith(_WRITES):
            return self.db.query(rendered, values)
        if (cache := self._thread.cache) and any(name in statement for name in _CACHED_TABLES):
            cache.clear()
        self.db.send(rendered, values)
        return []

    def _write(self, statement: str, *values: Any) -> None:
        """Run a write of which the caller tells the cache."""
        cache, self._thread.cache = self._thread.cache, None
        try:
            self.run(statement, *values)
        finally:
            self._thread.cache = cache

    @contextmanager
    def caching(self, cache: CatalogCache, verify: bool = False) -> Iterator[None]:
        """Answer this thread's lookups from `cache` where it can, and keep it up to date.

        A transaction must `verify` it first. After a rollback the caller must clear it.
        """
        if verify and (facts := self.facts()) != cache.facts:
            cache.clear()
            cache.facts = facts
        self._thread.cache = cache
        try:
            yield
        finally:
            self._thread.cache = None
            cache.rows.clear()
            cache.held.clear()

    def prefetch(
        self,
        *,
        urls: Iterable[int] = (),
        bodies: Iterable[int | None] = (),
        titles: Iterable[int | None] = (),
        ids: Iterable[int] = (),
        probes: Iterable[int] = (),
        sites: Iterable[int] = (),
        held: Iterable[int] = (),
    ) -> None:
        """Read in one round trip what the cache lacks about these keys. It needs `caching`."""
        cache = self._thread.cache
        assert cache is not None
        reads: list[_Read] = []
        if cache.facts is None:  # first, so that the cache is never older than it claims
            reads.append(self._read(_FACTS, (), lambda lines: setattr(cache, "facts", dict(lines))))
        wanted = {"url_key": urls, "body_key": bodies, "title_key": titles, "id": ids}
        for column, keys in wanted.items():
            lacking = [key for key in keys if key and cache.records(column, key) is None]
            for some, condition, values in self._lists(column, lacking):
                limit = _MAX_AT_URL + 2 * len(some)
                statement = f"{_SELECT}{condition} ORDER BY {column}, id LIMIT {limit}"
                add = partial(_add_records, cache, column, some, limit)
                reads.append(self._read(statement, values, add))
        aliases = set(urls).difference(cache.aliases)
        cache.aliases |= dict.fromkeys(aliases)
        reads += self._pair_reads("aliases", "url_key", aliases, cache.aliases.update)
        unprobed = set(probes) - cache.probed
        cache.probed |= unprobed
        reads += self._pair_reads("anchors", "run", unprobed, cache.owners.update)
        for site in set(sites).difference(cache.paragraphs):
            add_site = partial(cache.paragraphs.__setitem__, site)
            reads.append(self._read(_PARAGRAPHS, [site], add_site))
        unread = set(held).difference(cache.held)
        cache.held |= dict.fromkeys(unread)
        reads += self._pair_reads("kept", "record_id", unread, cache.held.update, "article")
        self._read_all(reads)

    def prefetch_rows(self, row_ids: Iterable[int]) -> None:
        """Read these rows of the target at once, for `current`. It needs `caching`."""
        cache = self._thread.cache
        assert cache is not None
        if lacking := set(row_ids).difference(cache.rows):
            found = {row.id: row for row in self.target.rows.read_many(lacking)}
            cache.rows |= dict.fromkeys(lacking) | found

    def reread(self, record: Record) -> bool:
        """Read a prefetched row again before it is written, and tell whether it has changed."""
        cache = self._thread.cache
        if not cache or record.row_id is None or record.row_id not in cache.rows:
            return False
        return cache.rows.pop(record.row_id) != self.target.rows.read(record.row_id)

    def _read(self, sql: str, values: Sequence[Any], use: Callable[[list[Any]], object]) -> _Read:
        # Not through `_render`, whose cache would fill with long lists of keys.
        return sql.replace("@", f"{self._prefix}_").replace("?", self._mark), values, use

    def _read_all(self, reads: Sequence[_Read]) -> None:
        results = self.db.query_all([read[:2] for read in reads]) if reads else []
        for (_, _, use), lines in zip(reads, results, strict=True):
            use(lines)

    def _lists(
        self, column: str, keys: Iterable[int]
    ) -> Iterator[tuple[list[int], str, list[str]]]:
        """Yield the keys in groups, each with the condition that asks for it and its values."""
        ordered = sorted(keys)
        if ordered and self.db.dialect == "sqlite":  # one statement, so it is compiled once
            yield ordered, f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(ordered)]
            return
        for some in batched(ordered, _KEYS_IN_LIST):
            yield some, f"{column} IN ({json.dumps(some)[1:-1]})", []

    def _pair_reads(
        self,
        table: str,
        column: str,
        keys: Iterable[int],
        use: Callable[[list[Any]], object],
        other: str = "record_id",
    ) -> list[_Read]:
        return [
            self._read(f"SELECT {column}, {other} FROM @{table} WHERE {condition}", values, use)
            for _, condition, values in self._lists(column, keys)
        ]

    def _cached(self, column: str, key: int) -> list[Record] | None:
        cache = self._thread.cache
        return cache.records(column, key) if cache else None

    def insert(self, table: str, pairs: Collection[tuple[Any, Any]]) -> None:
        """Add rows to one of the tables that have two columns."""
        if pairs:
            lines = ", ".join(["(?, ?)"] * len(pairs))
            self.run(f"INSERT INTO @{table} VALUES {lines}", *(v for pair in pairs for v in pair))

    @property
    def round_trip(self) -> float:
        """The seconds for an answer from the more distant of the catalog's and the CMS's server."""
        return max(db.round_trip for db in (self.db, self.target.database) if db)

    def reading(self) -> AbstractContextManager[object]:
        """Keep the connection for a series of reads, which take no lock."""
        return self.db.reading()

    def transaction(self) -> AbstractContextManager[object]:
        """Hold the lock that all workers share. The block's rows and records commit together."""
        return self.db.locked()

    def before_write(self, row_ids: Iterable[int]) -> None:
        """Note that these rows of the target are about to be changed, deleted or restored."""

    def after_insert(self, row_id: int) -> None:
        """Note that this row has just been added to the target."""

    def set_row_state(self, record: Record, state: PostState) -> PostState:
        """Change the state of a record's row, and return the state that it is read with."""
        row, new = self.target.rows.read(record.row_id or 0), self.target.reads_as(state)
        self.before_write([record.row_id or 0])
        self.target.set_state(record.row_id or 0, state)
        if cache := self._thread.cache:
            cache.rows.pop(record.row_id or 0, None)
        if row is not None:
            action = Change.PUBLISHED if new is PostState.PUBLISHED else Change.UNPUBLISHED
            self.writes.changed(record, row, action, new)
        return new

    def batch_transaction(self) -> AbstractContextManager[None]:
        """Return a `transaction` for one batch of a long job, which lets waiting writers in."""
        return self._paced(self.transaction())

    @property
    def _needs_pauses(self) -> bool:
        return self.db.dialect == "sqlite"

    @contextmanager
    def _paced(self, transaction: AbstractContextManager[object]) -> Iterator[None]:
        if self._needs_pauses and self._locked_seconds >= _LONGEST_HOLD_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._locked_seconds = 0.0
        with transaction:
            started = time.monotonic()
            self._check_versions(self.facts())
            yield
        self._locked_seconds += time.monotonic() - started

    def outside_writes(self) -> object:
        """Return a value that changes when another connection commits, or None if none can tell."""
        if self.db.dialect != "sqlite":
            return None
        with self.db.reading() as connection:
            return connection, self.run("PRAGMA data_version")

    def facts(self) -> dict[str, int]:
        cache = self._thread.cache
        if cache is None:
            return dict(self.run(_FACTS))
        if cache.facts is None:
            cache.clear()
            cache.facts = dict(self.run(_FACTS))
        return cache.facts

    def fact(self, name: str) -> int:
        return self.facts().get(name, 0)

    def set_fact(self, name: str, amount: int) -> None:
        self._write("DELETE FROM @facts WHERE name = ?", name)
        self._write("INSERT INTO @facts VALUES (?, ?)", name, amount)
        if (cache := self._thread.cache) and cache.facts:
            cache.facts[name] = amount

    @property
    def revision(self) -> int:
        """A number that grows with every write of a record.

        Every decision reads it, so this is where a worker notices a migration by a newer one.
        """
        facts = self.facts()
        self._check_versions(facts)
        self._last_revision = facts["revision"]
        return self._last_revision

    def _advance(self) -> None:
        self._write("UPDATE @facts SET amount = amount + 1 WHERE name = 'revision'")
        if (cache := self._thread.cache) and cache.facts:
            cache.facts["revision"] += 1

    def rename_source(self, old: str, new: str) -> None:
        self.run(f"UPDATE @records SET source = ?{_RENAMED} WHERE source = ?", new, old)
        self._advance()

    def where(self, condition: str, *values: Any) -> list[Record]:
        """Return the records that meet a condition, which may end in ORDER BY and LIMIT."""
        return [_record(line) for line in self.run(_SELECT + condition, *values)]

    def first(self, condition: str, *values: Any) -> Record | None:
        return next(iter(self.where(f"{condition} LIMIT 1", *values)), None)

    def get(self, record_id: int | None) -> Record | None:
        return next(iter(self.among("id", [record_id] if record_id else [])), None)

    def among(self, column: str, values: Collection[int]) -> list[Record]:
        cached = {value: self._cached(column, value) for value in values}
        found = [record for records in cached.values() for record in records or ()]
        if lacking := [value for value, records in cached.items() if records is None]:
            found += self.where(f"{column} IN ({marks(lacking)})", *lacking)
        return found

    def sharing(self, column: str, key: int, limit: int, latest: bool = False) -> list[Record]:
        """Return the first records that have a key, or with `latest` the last, the newest first."""
        if (records := self._cached(column, key)) is not None:
            return (records[::-1] if latest else records)[:limit]
        return self.where(f"{column} = ? ORDER BY id {'DESC' * latest} LIMIT {limit}", key)

    def at(self, url_key: int) -> list[Record]:
        """Return the records that have a URL, or else the one to which it is known to redirect."""
        if records := self.sharing("url_key", url_key, _MAX_AT_URL):
            return records
        record = self.get(self._alias(url_key))
        return [record] if record else []

    def _alias(self, url_key: int) -> int | None:
        if (cache := self._thread.cache) and url_key in cache.aliases:
            return cache.aliases[url_key]
        found = self.run("SELECT record_id FROM @aliases WHERE url_key = ?", url_key)
        return int(found[0][0]) if found else None

    def latest_paragraphs(self, site: int, except_id: int) -> list[bytes]:
        """Return the paragraphs of the latest records that have this `boilerplate_key`."""
        if cache := self._thread.cache:
            if site not in cache.paragraphs:
                self.prefetch(sites=[site])
            lines = cache.paragraphs[site]
        else:
            lines = self.run(_PARAGRAPHS, site)
        return [packed for id, packed in lines if id != except_id][:_BOILERPLATE_ARTICLES]

    def current(self, record: Record) -> tuple[Record, Row | None]:
        """Return a record's row, and the record with what an editor has done to that row."""
        if (cache := self._thread.cache) and record.row_id in cache.rows:
            row = cache.rows[record.row_id]
        else:
            row = None if record.row_id is None else self.target.rows.read(record.row_id)
        if row is None:
            return replace(record, row_id=None), None
        return (
            record if row.state is record.row_state else replace(record, row_state=row.state)
        ), row

    def content_of(self, record: Record, row: Row | None) -> tuple[str, str] | None:
        """Return the title and the content of a record's row, or of an article with no row yet."""
        if row is not None:
            return row.title, row.content
        has_text = record.state in (RecordState.OUTSIDE, RecordState.WAITING)
        held = self.held(record) if has_text else None
        return (held.article.title, held.article.content) if held else None

    def save(self, record: Record | None, **changes: Any) -> Record:
        """Change a record, or store a new one. Its id is the revision that made it."""
        if record is not None and record.id:
            return self.change(record, **changes)
        self._advance()
        now = int(time.time())
        changes |= {"id": self.revision, "decided_at": now, "arrived_at": now}
        record = replace(record, **changes) if record else Record(**changes)
        self._write(_INSERT, *map(_to_column, _values_of(record)))
        if cache := self._thread.cache:
            cache.note_new(record)
        return record

    def change(self, record: Record, **changes: Any) -> Record:
        """Store new values for some of a record's fields, and return the record with them."""
        changes = {name: value for name, value in changes.items() if getattr(record, name) != value}
        if not changes:
            return record
        if changes.keys() & {"verdict", "reason", "version"}:
            changes["decided_at"] = int(time.time())
        if "decided_at" in changes and record.arrived_at is None:
            changes["arrived_at"] = record.decided_at
        settings = ", ".join(f"{_COLUMN_OF[name]} = ?" for name in changes)
        if not _SEARCHED_FIELDS.isdisjoint(changes):
            settings += _RENAMED
        self._write(
            f"UPDATE @records SET {settings} WHERE id = ?",
            *map(_to_column, changes.values()),
            record.id,
        )
        self._advance()
        record = replace(record, **changes)
        if cache := self._thread.cache:
            cache.note_change(record, changes)
        return record

    def forget(self, record: Record) -> None:
        """Drop the record of an article that never had a row."""
        self.hold(record, None)
        self.run("DELETE FROM @records WHERE id = ?", record.id)
        self._advance()

    def reset_links_to(self, record: Record) -> None:
        """Mark the rows that were duplicates of `record`, so that an audit compares them again."""
        self._write(
            "UPDATE @records SET tie = 'unknown', tie_id = NULL WHERE tie_id = ?", record.id
        )
        if cache := self._thread.cache:
            cache.note_reset_links(record.id)

    def note_new_fields(self) -> None:
        """Note that the target has new, empty columns, which each article's next visit fills."""
        self.stored_fields = self.target.stored_fields
        with self.transaction():
            self.run("UPDATE @records SET details_key = '' WHERE details_key IS NULL")
            self._advance()

    def owners(self, keys: Sequence[int]) -> dict[int, int]:
        """Return, for each of `keys` that is in the index, the id of the record that has it."""
        if cache := self._thread.cache:
            if not cache.probed.issuperset(keys):
                self.prefetch(probes=keys)
            return {key: cache.owners[key] for key in cache.owners.keys() & keys}
        owners: dict[int, int] = {}
        self._read_all(self._pair_reads("anchors", "run", keys, owners.update))
        return owners

    def anchor(self, record: Record, keys: Sequence[int]) -> None:
        """Index a record under `keys`, except those that belong to another record already."""
        if keys:
            lines = ", ".join(["(?, ?)"] * len(keys))
            statement = (
                f"INSERT IGNORE INTO @anchors VALUES {lines}"
                if self.db.dialect == "mysql"
                else f"INSERT INTO @anchors VALUES {lines} ON CONFLICT DO NOTHING"
            )
            self._write(statement, *(value for key in keys for value in (key, record.id)))
        if cache := self._thread.cache:
            for key in cache.probed.intersection(keys):
                cache.owners.setdefault(key, record.id)

    def drop_anchors(self, record: Record, keys: Collection[int]) -> None:
        """Take a record out of the index under the keys that its text no longer has."""
        if keys:
            statement = f"DELETE FROM @anchors WHERE run IN ({marks(keys)}) AND record_id = ?"
            self._write(statement, *keys, record.id)
        if cache := self._thread.cache:
            for key in keys:
                if cache.owners.get(key) == record.id:
                    del cache.owners[key]

    @property
    def search_index(self) -> "SearchIndex":
        """The titles and URLs in memory, which its first search reads."""
        from freshcrawl.gate.search_index import SearchIndex

        self._search_index = self._search_index or SearchIndex(self.run)
        return self._search_index

    @property
    def has_search_index(self) -> bool:
        return self._search_index is not None and self._search_index.is_loaded

    def term_counts(self) -> "TermCounts":
        """Return how many recent articles have each term. The counts may be a little old."""
        from freshcrawl.dedup.terms import TermCounts

        if self._term_counts is None or self._last_revision >= self._counts_due:
            lines = self.run("SELECT slot, terms FROM @samples")
            self._term_counts = TermCounts((slot // _SAMPLES, terms) for slot, terms in lines)
            self._counts_due = self._last_revision + len(lines) // _STALE_SHARE + 1
        return self._term_counts

    def sample(self, record: Record, terms: "Terms") -> None:
        """Let an article's terms be counted, in place of those of an older article."""
        counted = self._term_counts.articles[terms.script] if self._term_counts else 0
        if counted > _SAMPLES / 2 and (record.body_key or 0) % _SAMPLE_ONE_IN:
            return
        self.run(
            "INSERT INTO @samples VALUES (?, ?)"
            " ON CONFLICT (slot) DO UPDATE SET terms = excluded.terms"
            if self.db.dialect == "postgresql"
            else "REPLACE INTO @samples VALUES (?, ?)",
            terms.script * _SAMPLES + record.id % _SAMPLES,
            terms.sample,
        )
        self._counts_due -= record.id < self._last_revision  # an old record changes no revision

    def set_aliases(self, record: Record, url_keys: Iterable[int]) -> None:
        for key in set(url_keys) - {record.url_key}:
            if self._alias(key) != record.id:
                self._write("DELETE FROM @aliases WHERE url_key = ?", key)
                self._write("INSERT INTO @aliases VALUES (?, ?)", key, record.id)
                if cache := self._thread.cache:
                    cache.aliases[key] = record.id

    def held(self, record: Record) -> HeldArticle | None:
        if (cache := self._thread.cache) and record.id in cache.held:
            stored = cache.held[record.id]
        else:
            found = self.run("SELECT article FROM @kept WHERE record_id = ?", record.id)
            stored = found[0][0] if found else None
        return HeldArticle.from_json(stored) if stored else None

    def hold(self, record: Record, held: HeldArticle | None) -> None:
        """Store the held article of `record` in place of any earlier one. None deletes it."""
        self._write("DELETE FROM @kept WHERE record_id = ?", record.id)
        if held is not None:
            self._write("INSERT INTO @kept VALUES (?, ?)", record.id, held.to_json())
        if cache := self._thread.cache:
            cache.held.pop(record.id, None)


def marks(values: Collection[Any]) -> str:
    return ", ".join("?" * len(values))


@lru_cache(maxsize=512)
def _render(statement: str, prefix: str, mark: str) -> str:
    return statement.replace("@", f"{prefix}_").replace("?", mark)


def _add_records(
    cache: CatalogCache, column: str, keys: list[int], limit: int, lines: list[Any]
) -> None:
    records = list(map(_record, lines))
    if len(records) == limit:  # the last key may have more records, and the later ones have none
        keys = [key for key in keys if key < getattr(records[-1], column)]
    cache.add_records(column, keys, records)


def _to_column(value: Any) -> Any:
    """Return a value as every driver takes it: psycopg would send an enum's name."""
    if isinstance(value, str):
        return encode(value) if isinstance(value, Message) else str(value)
    return int(value) if isinstance(value, bool) else value


def _record(line: Sequence[Any]) -> Record:
    values = dict(zip(_FIELDS, line, strict=True))
    for name, read in _READERS.items():
        if values[name] is not None:
            values[name] = read(values[name])
    return Record(**values)
