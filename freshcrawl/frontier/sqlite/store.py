"""The connection to the frontier's file, with SQLite's errors in the user's words."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.sqlite import schema

_BUSY_SECONDS = 60  # other runs hold the write lock for milliseconds at a time
_RETRY_PAUSE_SECONDS = 0.01  # about as long as another run holds that lock
_CACHE_KB = 6000  # the upper levels of every index at a million pages; the system caches the rest
# Random keys dirty a new page at each write, and a longer log folds more of them into one copy.
_CHECKPOINT_PAGES = 4000
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Store:
    """`with store as db:` is a write transaction, and `store.read` a lone query."""

    def __init__(self, path: Path, clock: Callable[[], float]) -> None:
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
            outdated = schema.version_of(self._db, path) < schema.VERSION
        except sqlite3.Error as error:
            raise self._explain(error) from None
        if outdated:
            with self as db:
                schema.migrate(db, path)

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
            fix = "remove the file, which costs one full crawl and loses no article"
        else:
            fix = "check that FRESHCRAWL_DATA_DIR is writable, has room and is on a local disk"
        return FrontierError(f"{self.path}: the frontier cannot be used ({error}); {fix}")
