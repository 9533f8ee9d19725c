"""What differs between the three databases: how to connect, and how to take the lock."""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from freshcrawl.database.address import DatabaseUrl, Dialect

CONNECT_SECONDS = 10
# The longest wait for the critical section, or for a row that another program holds.
LOCK_SECONDS = 120
# A server drops a connection that is silent for this long, which frees the lock of a worker whose
# machine vanished without closing its socket.
ABANDON_SECONDS = 600
# Advisory locks are named by a number; this one is "freshcrw" in ASCII.
_ADVISORY_KEY = 0x6672657368637277
# MySQL's lock names are shared by all databases of a server, and hold 64 characters.
_LOCK_NAME = "CONCAT('freshcrawl:', MD5(DATABASE()))"


@dataclass(frozen=True)
class Protocol:
    """The statements of a critical section, for a connection that is in autocommit mode."""

    driver: str
    begin: str
    # Answers 1 when it has the lock. None where `begin` takes the lock itself.
    acquire: str | None = None
    release: str | None = None


PROTOCOLS = {
    Dialect.SQLITE: Protocol("sqlite+pysqlite", "BEGIN IMMEDIATE"),
    Dialect.MYSQL: Protocol(
        "mysql+pymysql",
        "BEGIN",
        f"SELECT GET_LOCK({_LOCK_NAME}, @@lock_wait_timeout)",
        f"DO RELEASE_LOCK({_LOCK_NAME})",
    ),
    Dialect.POSTGRESQL: Protocol(
        "postgresql+psycopg",
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_ADVISORY_KEY})",
    ),
}


class SqliteTurns:
    """Takes SQLite's write lock fairly, as the servers do theirs.

    SQLite keeps no queue, and its own waiters look only every 100 ms, so a backfill that commits
    and begins again at once would keep them out to its end. Here waiters look often, and a process
    that has held the lock for a while leaves a gap that they cannot miss.
    """

    _LOOK_SECONDS = 0.003
    _GAP_SECONDS = 0.008
    _TURN_SECONDS = 0.25

    def __init__(self, lock_seconds: int) -> None:
        self._lock_seconds = lock_seconds
        self._held_since = self._released_at = 0.0

    def take(self, run: Callable[[str], object]) -> None:
        now = time.monotonic()
        if now - self._released_at > self._GAP_SECONDS:
            self._held_since = now
        elif now - self._held_since > self._TURN_SECONDS:
            time.sleep(self._GAP_SECONDS)
            self._held_since = time.monotonic()
        run("PRAGMA busy_timeout = 0")
        try:
            self._begin(run, now + self._lock_seconds)
        finally:
            run(f"PRAGMA busy_timeout = {self._lock_seconds * 1000}")

    def note_release(self) -> None:
        self._released_at = time.monotonic()

    def _begin(self, run: Callable[[str], object], deadline: float) -> None:
        while True:
            try:
                run(PROTOCOLS[Dialect.SQLITE].begin)
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
            time.sleep(self._LOOK_SECONDS)
            self._held_since = time.monotonic()


def connect(address: DatabaseUrl, lock_seconds: int) -> Any:
    """Return a DB-API connection in autocommit mode, whose times are UTC and text Unicode."""
    if address.dialect is Dialect.SQLITE:
        return _connect_sqlite(address, lock_seconds)
    if address.dialect is Dialect.MYSQL:
        from freshcrawl.database import mysql

        return mysql.connect(address, lock_seconds)
    return _connect_postgresql(address, lock_seconds)


def _connect_sqlite(address: DatabaseUrl, lock_seconds: int) -> Any:
    connection = sqlite3.connect(
        address.database, lock_seconds, isolation_level=None, check_same_thread=False
    )
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        # The journal mode is kept in the file, so it is ours to choose only in a new one.
        if connection.execute("PRAGMA page_count").fetchone()[0] == 0:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # Another process is making the same new file, and sets the mode itself.
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
    # A page is recorded once its article is committed, so a commit must outlive a power cut.
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def _connect_postgresql(address: DatabaseUrl, lock_seconds: int) -> Any:
    import psycopg

    given = {
        "host": address.host,
        "port": address.port,
        "user": address.user,
        "password": address.password,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    options.update(address.options)
    connection = psycopg.connect(
        dbname=address.database,
        autocommit=True,
        client_encoding="utf8",
        application_name="freshcrawl",
        connect_timeout=CONNECT_SECONDS,
        keepalives_idle=60,
        **options,
    )
    connection.execute(
        "SELECT set_config('timezone', 'UTC', false), set_config('lock_timeout', %s, false),"
        " set_config('idle_in_transaction_session_timeout', %s, false),"
        " set_config('synchronous_commit',"
        "  replace(current_setting('synchronous_commit'), 'off', 'local'), false)",
        (f"{lock_seconds}s", f"{ABANDON_SECONDS}s"),
    )
    return connection
