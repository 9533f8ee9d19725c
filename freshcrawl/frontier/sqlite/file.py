"""The SQLite frontier's file: its tables, its migrations and the connection to it."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any

from freshcrawl.errors import FrontierError
from freshcrawl.messages import Template, message_of
from freshcrawl.sqlite_version import check_sqlite_version

_NEWER = Template(
    "frontier_file.newer",
    "{path}: the frontier has format version {found}, and this freshcrawl reads up to "
    "{known}; upgrade freshcrawl",
)
_REMOVE_IT = Template(
    "frontier_file.remove_it", "remove the file, which costs one full crawl and loses no article"
)
_CHECK_FOLDER = Template(
    "frontier_file.check_folder",
    "check that FRESHCRAWL_DATA_DIR is writable, has room and is on a local disk",
)
_UNUSABLE = Template(
    "frontier_file.unusable", "{path}: the frontier cannot be used ({cause}); {fix}"
)


# Triggers keep the page counts in the table `census`, so that `status` never scans the pages.
_ADD = """articles = articles + (new.kind = 'article'), retired = retired + (new.due = 9e999),
    failing = failing + (new.failures > 0 AND new.due < 9e999)"""
_SUBTRACT = _ADD.replace("new.", "old.").replace("+", "-")

# `claims` holds the workers' locks, `allowances` the token buckets, `notes` the stored state and
# `tallies` the hourly counts.
_VERSION_1 = (
    """CREATE TABLE pages (
        id INTEGER PRIMARY KEY, source TEXT NOT NULL, host TEXT NOT NULL, section TEXT NOT NULL,
        url TEXT NOT NULL, depth INTEGER NOT NULL, request TEXT, weight REAL NOT NULL,
        kind TEXT NOT NULL, due REAL NOT NULL, tried_at REAL NOT NULL, failures INTEGER NOT NULL,
        history BLOB, detail TEXT NOT NULL, waiting INTEGER NOT NULL)""",
    "CREATE INDEX pages_by_source ON pages (source)",
    "CREATE INDEX pages_waiting ON pages (source, due) WHERE waiting",
    "CREATE TABLE links (id INTEGER PRIMARY KEY, ids BLOB NOT NULL, dates BLOB NOT NULL)",
    """CREATE TABLE queue (
        id INTEGER PRIMARY KEY, source TEXT NOT NULL, host TEXT NOT NULL, lane INTEGER NOT NULL,
        priority REAL NOT NULL, worker TEXT, token TEXT)""",
    "CREATE INDEX queue_order ON queue (source, host, lane, priority) WHERE worker IS NULL",
    "CREATE INDEX queue_leased ON queue (host, source) WHERE worker IS NOT NULL",
    # One row for each subqueue that holds pages, so that a lease need not search.
    """CREATE TABLE lines (source TEXT, host TEXT, lane INTEGER, priority REAL NOT NULL,
        PRIMARY KEY (source, host, lane)) WITHOUT ROWID""",
    "CREATE INDEX lines_order ON lines (lane, priority)",
    """CREATE TABLE hosts (
        name TEXT PRIMARY KEY, crawl_delay REAL NOT NULL DEFAULT 0,
        held_until REAL NOT NULL DEFAULT 0, resting_until REAL NOT NULL DEFAULT 0,
        lies INTEGER NOT NULL DEFAULT 0, leased_at REAL NOT NULL DEFAULT 0,
        turn_at REAL NOT NULL DEFAULT 0) WITHOUT ROWID""",
    """CREATE TABLE workers (
        id TEXT PRIMARY KEY, job TEXT NOT NULL, began_at REAL NOT NULL, lost_at REAL NOT NULL)""",
    "CREATE TABLE claims (name TEXT PRIMARY KEY, worker TEXT NOT NULL)",
    "CREATE TABLE allowances (name TEXT PRIMARY KEY, tokens REAL NOT NULL, at REAL NOT NULL)",
    """CREATE TABLE notes (source TEXT, name TEXT, value TEXT NOT NULL,
        PRIMARY KEY (source, name))""",
    """CREATE TABLE tallies (hour INTEGER, source TEXT, counts TEXT NOT NULL,
        PRIMARY KEY (hour, source)) WITHOUT ROWID""",
    """CREATE TABLE census (
        source TEXT PRIMARY KEY, pages INTEGER DEFAULT 0, articles INTEGER DEFAULT 0,
        queued INTEGER DEFAULT 0, failing INTEGER DEFAULT 0, retired INTEGER DEFAULT 0
        ) WITHOUT ROWID""",
    f"""CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN
        INSERT INTO census (source) VALUES (new.source) ON CONFLICT DO NOTHING;
        UPDATE census SET pages = pages + 1, {_ADD} WHERE source = new.source; END""",
    f"""CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN
        UPDATE census SET pages = pages - 1, {_SUBTRACT} WHERE source = old.source; END""",
    f"""CREATE TRIGGER page_changed AFTER UPDATE OF kind, due, failures ON pages
        WHEN new.kind != old.kind OR new.failures != old.failures OR max(new.due, old.due) = 9e999
        BEGIN UPDATE census SET {_SUBTRACT} WHERE source = old.source;
        UPDATE census SET {_ADD} WHERE source = new.source; END""",
    """CREATE TRIGGER page_queued AFTER INSERT ON queue BEGIN
        UPDATE census SET queued = queued + 1 WHERE source = new.source; END""",
    """CREATE TRIGGER page_dequeued AFTER DELETE ON queue BEGIN
        UPDATE census SET queued = queued - 1 WHERE source = old.source; END""",
)

# Released steps never change: a new format is a new step.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    _VERSION_1,
    # 2: also, a page's problem may be a code with arguments; stored sentences stay as they are.
    ("ALTER TABLE links ADD COLUMN teasers BLOB NOT NULL DEFAULT x''",),
)


def _version_of(db: sqlite3.Connection, path: Path) -> int:
    """Return the file's format version, or refuse a newer one."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise FrontierError(_NEWER(path=str(path), found=version, known=len(MIGRATIONS)))
    return version


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring the file to the current version, inside the caller's transaction."""
    for step in MIGRATIONS[_version_of(db, path) :]:
        for statement in step:
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


_BUSY_SECONDS = 60  # other runs hold the write lock for milliseconds at a time
_RETRY_PAUSE_SECONDS = 0.01  # about as long as another run holds that lock
_CACHE_KB = 6000  # the upper levels of every index at a million pages; the system caches the rest
# Random keys change another database page at each write. A longer log merges more of those writes.
_CHECKPOINT_PAGES = 4000
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class FrontierFile:
    """The connection to the file, which is created or migrated as it is opened.

    `with file as db:` is a write transaction, and `file.read` is a single query. SQLite's errors
    leave both as FrontierError.
    """

    def __init__(self, path: Path, clock: Callable[[], float]) -> None:
        check_sqlite_version()
        self.path = path
        self.now = clock
        try:
            self._db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._use_wal()
            # A power cut may lose the last commits, which costs their fetches and nothing else.
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
            self._db.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
            outdated = _version_of(self._db, path) < len(MIGRATIONS)
        except sqlite3.Error as error:
            raise self._explain(error) from None
        if outdated:
            with self as db:
                _migrate(db, path)

    def _use_wal(self) -> None:
        # SQLite does not wait for this lock by itself when two runs make the file at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_PAUSE_SECONDS)

    def read(self, query: str, *values: Any) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def __enter__(self) -> sqlite3.Connection:
        self.read("BEGIN IMMEDIATE")
        try:
            _version_of(self._db, self.path)  # a newer freshcrawl may have migrated the file since
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self._db

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.read("COMMIT")
            elif isinstance(error, sqlite3.Error):
                raise self._explain(error) from None
        finally:
            if self._db.in_transaction:
                self._db.rollback()

    def close(self) -> None:
        self._db.close()

    def _explain(self, error: sqlite3.Error) -> FrontierError:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
            fix = _REMOVE_IT()
        else:
            fix = _CHECK_FOLDER()
        return FrontierError(_UNUSABLE(path=str(self.path), cause=message_of(error), fix=fix))
