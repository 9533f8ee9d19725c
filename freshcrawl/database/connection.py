"""The connection to a database, and the one lock that all workers take before they write."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, StatementError

from freshcrawl.database.address import (
    ABANDON_SECONDS,
    CONNECT_SECONDS,
    LOCK_SECONDS,
    CmsConfig,
    DatabaseUrl,
    Dialect,
)
from freshcrawl.database.errors import ConnectionLost, Locked, RefusedValue, explain
from freshcrawl.errors import CmsError, ConfigError

# Advisory locks are named by a number; this one is "freshcrw" in ASCII.
_ADVISORY_KEY = 0x6672657368637277
# MySQL's lock names are shared by all databases of a server, and hold 64 characters.
_LOCK_NAME = "CONCAT('freshcrawl:', MD5(DATABASE()))"


@dataclass(frozen=True)
class LockStatements:
    """The SQL that takes and frees the lock, on a connection that is in autocommit mode."""

    driver: str
    begin: str
    # Answers 1 when it has the lock. None where `begin` takes the lock itself.
    acquire: str | None = None
    release: str | None = None


_LOCK_STATEMENTS = {
    Dialect.SQLITE: LockStatements("sqlite+pysqlite", "BEGIN IMMEDIATE"),
    Dialect.MYSQL: LockStatements(
        "mysql+pymysql",
        "BEGIN",
        f"SELECT GET_LOCK({_LOCK_NAME}, @@lock_wait_timeout)",
        f"DO RELEASE_LOCK({_LOCK_NAME})",
    ),
    Dialect.POSTGRESQL: LockStatements(
        "postgresql+psycopg",
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_ADVISORY_KEY})",
    ),
}


class SqliteLock:
    """Takes SQLite's write lock fairly, as the servers do theirs.

    SQLite keeps no queue, and its own waiters poll only every 100 ms, so a backfill that commits
    and begins again at once would keep them out to its end. Here waiters poll often, and a process
    that has held the lock for a while leaves a gap that they cannot miss.
    """

    _POLL_SECONDS = 0.003
    _GAP_SECONDS = 0.008
    _HOLD_SECONDS = 0.25

    def __init__(self, lock_seconds: int) -> None:
        self._lock_seconds = lock_seconds
        self._held_since = self._released_at = 0.0

    def acquire(self, run: Callable[[str], object]) -> None:
        now = time.monotonic()
        if now - self._released_at > self._GAP_SECONDS:
            self._held_since = now
        elif now - self._held_since > self._HOLD_SECONDS:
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
                run(_LOCK_STATEMENTS[Dialect.SQLITE].begin)
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
            time.sleep(self._POLL_SECONDS)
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


# Long enough for a server to restart. A first connection is tried once, so a typo fails at once.
RESTART_SECONDS = 20.0
_RETRY_PAUSE_SECONDS = 0.2


class Database:
    """One connection, opened at first use and again whenever the server has closed it.

    Threads may share it, one at a time. Errors of the driver leave `locked` and `reading` as
    CmsError.
    """

    def __init__(
        self,
        config: CmsConfig,
        *,
        lock_seconds: int = LOCK_SECONDS,
        restart_seconds: float = RESTART_SECONDS,
    ) -> None:
        self.config = config
        self._address = address = config.address
        self.dialect = address.dialect
        self._undo_leftovers: Callable[[Connection], None] | None = None
        self._statements = _LOCK_STATEMENTS[address.dialect]
        self._restart_seconds = restart_seconds
        self._engine = create_engine(
            f"{self._statements.driver}://",
            creator=lambda: connect(address, lock_seconds),
            poolclass=NullPool,
            hide_parameters=True,
        )
        self._driver_error: type[Exception] = self._engine.dialect.loaded_dbapi.Error
        self._thread_lock = threading.RLock()
        self._connection: Connection | None = None
        self._companion: Database | None = None
        self._has_connected = False
        self._in_use = False
        self._is_locked = False
        # What went wrong under the lock, after which the block must not commit.
        self._failure: BaseException | None = None
        self._sqlite_lock = SqliteLock(lock_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def repair_with(self, undo: Callable[[Connection], None]) -> None:
        """Register what undoes the writes that a rollback cannot reach, such as MyISAM's.

        It runs under the lock and outside the transaction, before each `locked` block and after
        one that failed.
        """
        self._undo_leftovers = undo

    def companion(self) -> "Database":
        """Return a second connection to the same database, which is closed with this one."""
        if self._companion is None:
            self._companion = Database(self.config, restart_seconds=0)
        return self._companion

    def close(self) -> None:
        """Close the connection, which also frees the lock. A later use opens a new one."""
        with self._thread_lock:
            if self._companion is not None:
                self._companion.close()
            connection, self._connection = self._connection, None
            if connection is not None:
                with suppress(DBAPIError, self._driver_error):
                    connection.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield the connection with no lock and no transaction: each statement sees all commits."""
        with self._using() as nested:
            yield self._current() if nested else self._connected(self._ping)

    def query(self, statement: str, values: Sequence[Any]) -> list[Any]:
        """Run one statement on the driver's own cursor, as in `reading`, and return its rows."""
        with self._using() as nested:
            connection = self._current() if nested else self._connected(self._ping)
            cursor = connection.connection.cursor()
            cursor.execute(statement, values)
            return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Hold the database's lock, and run the block as one transaction.

        The lock holds across processes and machines, and ends with its holder's connection. The
        block sees every earlier commit, and is durable when it ends. Blocks may nest. Only the
        outermost commits, and it fails with any error that left an inner one, even if caught.
        """
        with self._using(), self._inner() if self._is_locked else self._outermost() as connection:
            yield connection

    @contextmanager
    def _inner(self) -> Iterator[Connection]:
        try:
            yield self._current()
        except BaseException as error:
            self._failure = error
            raise

    @contextmanager
    def _outermost(self) -> Iterator[Connection]:
        connection = self._connected(self._acquire)
        self._is_locked = True
        try:
            self._repair(connection)
            self._run(self._statements.begin if self._statements.acquire else None)
            yield connection
            self._current()
            self._run("COMMIT")
        except BaseException as error:
            self._failure = None
            self._roll_back(connection, error)
            raise
        finally:
            self._is_locked, self._failure = False, None
            self._release()

    def _current(self) -> Connection:
        """Return the connection that an enclosing block is using, if it can go on."""
        if self._failure is not None:
            raise self._failure
        if self._connection is None or self._connection.invalidated:
            raise ConnectionLost(f"{self._address.subject} closed the connection; run again")
        return self._connection

    @contextmanager
    def _using(self) -> Iterator[bool]:
        """Keep other threads out, and yield whether this is a nested block."""
        with self._thread_lock:
            nested, self._in_use = self._in_use, True
            try:
                yield nested
            except (StatementError, self._driver_error) as error:
                explained = self._explain(error)
                self._failure = explained if self._is_locked else None
                raise explained from None
            finally:
                self._in_use = nested

    def _explain(self, error: Exception) -> CmsError:
        cause = getattr(error, "orig", None) or error
        if isinstance(cause, self._driver_error):
            return explain(cause, self._address)
        return RefusedValue(f"A value cannot be sent to the CMS database ({type(cause).__name__})")

    def _connected(self, first_step: Callable[[], None]) -> Connection:
        """Return a connection on which `first_step` has run, reconnecting if that is needed."""
        deadline = None
        while True:
            try:
                if self._connection is None or self._connection.invalidated:
                    self.close()
                    self._connection = self._engine.connect()
                    self._has_connected = True
                first_step()
                return self._connection
            except OSError as error:
                raise ConfigError(
                    f"{self._address.setting}: a certificate file cannot be used "
                    f"({error.strerror}); check the paths after ?"
                ) from None
            except (DBAPIError, self._driver_error) as error:
                self.close()
                if not (self._has_connected and isinstance(self._explain(error), ConnectionLost)):
                    raise
                if deadline is None:
                    deadline = time.monotonic() + self._restart_seconds
                elif time.monotonic() < deadline:
                    time.sleep(_RETRY_PAUSE_SECONDS)
                else:
                    raise
            except KeyboardInterrupt:
                self.close()  # the server may yet grant the lock that was being waited for
                raise

    def _ping(self) -> None:
        if self.dialect is not Dialect.SQLITE:
            self._run("SELECT 1")

    def _acquire(self) -> None:
        if self.dialect is Dialect.SQLITE:
            self._sqlite_lock.acquire(self._run)
        elif self._statements.acquire is None:
            self._run(self._statements.begin)
        elif self._run(self._statements.acquire).fetchone()[0] != 1:
            raise Locked(
                f"{self._address.subject} is locked by another freshcrawl process; "
                "run again when that has finished"
            )

    def _repair(self, connection: Connection) -> None:
        if self._undo_leftovers is not None:
            self._undo_leftovers(connection)

    def _roll_back(self, connection: Connection, error: BaseException) -> None:
        """Roll back. If that cannot be done, closing the connection does it."""
        # An interrupt may have left the driver halfway through a reply.
        if isinstance(error, Exception) and not connection.invalidated:
            with suppress(CmsError, DBAPIError, self._driver_error):
                self._run("ROLLBACK")
                self._repair(connection)
                return
        self.close()

    def _release(self) -> None:
        self._sqlite_lock.note_release()
        if self._connection is not None:
            try:
                self._run(self._statements.release)
            except self._driver_error:
                self.close()

    def _run(self, statement: str | None) -> Any:
        """Run a statement on the driver's own cursor, at a tenth of SQLAlchemy's cost."""
        if statement is None:
            return None
        cursor = self._current().connection.cursor()
        cursor.execute(statement)
        return cursor
