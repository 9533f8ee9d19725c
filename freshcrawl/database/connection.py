"""The connection to a database, and the one lock that all workers take before they write."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, StatementError

from freshcrawl.database import errors
from freshcrawl.database.address import (
    LOCK_SECONDS,
    RESTART_SECONDS,
    CmsConfig,
    DatabaseUrl,
    Dialect,
)
from freshcrawl.database.errors import ConnectionLost, explain
from freshcrawl.database.statements import StatementQueue, listen
from freshcrawl.database.timeouts import ANSWER_SECONDS, IDLE_SECONDS, PROBE, Timeouts
from freshcrawl.errors import CmsError
from freshcrawl.sqlite_version import check_sqlite_version

_DRIVERS = {
    Dialect.SQLITE: "sqlite+pysqlite",
    Dialect.MYSQL: "mysql+pymysql",
    Dialect.POSTGRESQL: "postgresql+psycopg",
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
                run("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
            time.sleep(self._POLL_SECONDS)
            self._held_since = time.monotonic()


def connect(address: DatabaseUrl, timeouts: Timeouts) -> Any:
    """Return a DB-API connection in autocommit mode, whose text is Unicode."""
    if address.dialect is Dialect.SQLITE:
        return _connect_sqlite(address, timeouts.lock)
    if address.dialect is Dialect.MYSQL:
        from freshcrawl.database import mysql

        return mysql.connect(address, timeouts)
    from freshcrawl.database import postgresql

    return postgresql.connect(address, timeouts)


def _connect_sqlite(address: DatabaseUrl, lock_seconds: int) -> Any:
    check_sqlite_version()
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


_RETRY_PAUSE_SECONDS = 0.2


class Database:
    """One connection, opened at first use and again whenever the server has closed it.

    Threads may share it, one at a time. Errors of the driver leave `locked` and `reading` as
    CmsError. `answer_seconds` limits the server's silence, and a thread's wait for its turn.
    """

    def __init__(
        self,
        config: CmsConfig,
        *,
        lock_seconds: int = LOCK_SECONDS,
        restart_seconds: float = RESTART_SECONDS,
        answer_seconds: int | None = None,
    ) -> None:
        self.config = config
        self._address = address = config.address
        self.dialect = address.dialect
        self.mark = "?" if self.dialect is Dialect.SQLITE else "%s"
        """What stands for a value in a statement of `query` or `send`."""
        self._undo_leftovers: Callable[[Connection], None] | None = None
        self._timeouts = timeouts = Timeouts(
            lock_seconds, answer_seconds or lock_seconds + ANSWER_SECONDS
        )
        self._turn_seconds = answer_seconds or -1
        self._restart_seconds = restart_seconds
        self._engine = create_engine(
            f"{_DRIVERS[self.dialect]}://",
            creator=lambda: connect(address, timeouts),
            poolclass=NullPool,
            hide_parameters=True,
        )
        if self.dialect is not Dialect.SQLITE:
            listen(self._engine)
        self._queue: StatementQueue | None = None  # SQLite has none
        self._runs_apart: Callable[[str], bool] | None = None
        self._release_statement: str | None = None
        self.transaction_number = 0
        """It rises as each outermost `locked` block begins."""
        self.round_trip = 0.0
        """The seconds that the server took to answer the quickest ping."""
        self._driver_error: type[Exception] = self._engine.dialect.loaded_dbapi.Error
        self._thread_lock = threading.RLock()
        self._connection: Connection | None = None
        self._companion: Database | None = None
        self._is_companion = False
        self._has_connected = False
        self._in_use = False
        self._used_at = 0.0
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

    def note_tables_without_transactions(self, runs_apart: Callable[[str], bool]) -> None:
        """`runs_apart` tells which statements are to run on the `companion`, each by itself."""
        self._runs_apart = runs_apart

    def companion(self) -> "Database":
        """Return a second connection to the same database, which is closed with this one."""
        if self._companion is None:
            lock, answer = self._timeouts.lock, self._timeouts.answer
            self._companion = Database(
                self.config, lock_seconds=lock, restart_seconds=0, answer_seconds=answer
            )
            self._companion._is_companion = True
        return self._companion

    def close(self) -> None:
        """Close the connection, which also frees the lock. A later use opens a new one."""
        with self._thread_lock:
            if self._companion is not None:
                self._companion.close()
            connection, self._connection = self._connection, None
            if connection is not None:
                with suppress(DBAPIError, self._driver_error):
                    connection.invalidate()  # or else it would wait for the answer to a ROLLBACK
                    connection.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield the connection with no lock and no transaction: each statement sees all commits."""
        with self._using() as nested:
            yield self._current() if nested else self._connected(self._ping)

    def query(self, statement: str, values: Sequence[Any]) -> list[Any]:
        """Run one statement on the driver's own cursor, as in `reading`, and return its rows."""
        with self.reading():
            cursor = self._run(statement, values)
            return list(cursor.fetchall()) if cursor.description else []

    def query_all(self, queries: Sequence[tuple[str, Sequence[Any]]]) -> list[list[Any]]:
        """Return the rows of each of several queries, which share a round trip."""
        with self.reading():
            if self._queue:
                return self._queue.fetch_all(queries)
            return [self._run(*query).fetchall() for query in queries]

    def send(self, statement: str, values: Sequence[Any]) -> None:
        """Run a write whose result is not needed. Its error may be raised by a later statement."""
        with self.reading():
            if self._queue:
                self._queue.add(statement, values)
            else:
                self._run(statement, values)

    def allow_guessed_ids(self) -> None:
        """Let `insert_row` guess ids in the open transaction, which may then raise WrongGuess."""
        # Until a wrong id is noticed it may be used in other writes, which must all be undone.
        if self._queue and self._runs_apart is None:
            self._queue.may_guess = True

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
        self.transaction_number += 1
        try:
            self._repair(connection)
            self._begin()
            yield connection
            self._commit()
        except BaseException as error:
            self._failure = None
            self._roll_back(connection, error)
            raise
        finally:
            self._is_locked, self._failure = False, None
            self._release()

    def _begin(self) -> None:
        if self._queue:
            self._queue.reset(is_open=True)
            if self.dialect is Dialect.MYSQL:  # elsewhere, taking the lock has begun it
                self._queue.add("BEGIN")

    def _commit(self) -> None:
        if self._release_statement:
            self._run(f"COMMIT; {self._release_statement}").nextset()
            self._release_statement = None
        else:
            self._run("COMMIT")

    def _current(self) -> Connection:
        """Return the connection that an enclosing block is using, if it can go on."""
        if self._failure is not None:
            raise self._failure
        if self._connection is None or self._connection.invalidated:
            raise errors.closed(self._address)
        return self._connection

    @contextmanager
    def _using(self) -> Iterator[bool]:
        """Keep other threads out, and yield whether this is a nested block."""
        if not self._thread_lock.acquire(timeout=self._turn_seconds):
            raise errors.busy(self._address)
        nested, self._in_use = self._in_use, True
        try:
            yield nested
        except (StatementError, self._driver_error) as error:
            explained = self._explain(error)
            self._failure = explained if self._is_locked else None
            raise explained from None
        finally:
            self._in_use, self._used_at = nested, time.monotonic()
            self._thread_lock.release()

    def _explain(self, error: Exception) -> CmsError:
        cause = getattr(error, "orig", None) or error
        if isinstance(cause, self._driver_error | OSError):
            return explain(cause, self._address)
        return errors.unsendable(cause, self._address)

    def _connected(self, first_step: Callable[[], None]) -> Connection:
        """Return a connection on which `first_step` has run, reconnecting if that is needed.

        A first connection is tried once, so that a mistyped address fails at once.
        """
        deadline = None
        while True:
            try:
                self._close_if_forgotten()
                if self._connection is None or self._connection.invalidated:
                    self.close()
                    self._connection = self._open()
                first_step()
                return self._connection
            except (DBAPIError, self._driver_error, OSError) as error:
                self.close()
                explained = self._explain(error)
                if not (self._has_connected and isinstance(explained, ConnectionLost)):
                    raise explained from None
                if deadline is None:
                    deadline = time.monotonic() + self._restart_seconds
                elif time.monotonic() < deadline:
                    time.sleep(_RETRY_PAUSE_SECONDS)
                else:
                    raise explained from None
            except KeyboardInterrupt:
                self.close()  # the server may yet grant the lock that was being waited for
                raise

    def _close_if_forgotten(self) -> None:
        if self._queue and self._connection and time.monotonic() - self._used_at > IDLE_SECONDS:
            try:
                self._run(PROBE)
            except (ConnectionLost, self._driver_error):
                self.close()

    def _open(self) -> Connection:
        connection = self._engine.connect()
        self._has_connected = True
        if self.dialect is not Dialect.SQLITE:
            self._queue = StatementQueue.attach(connection)
        if self._queue and self.dialect is Dialect.MYSQL:
            self._queue.other_connection = self._connection_apart
        return connection

    def _connection_apart(self, statement: str) -> Any:
        if self._runs_apart is None or not self._runs_apart(statement):
            return None
        with self.companion().reading() as connection:
            return connection.connection.dbapi_connection

    def _ping(self) -> None:
        # A companion is used in a transaction, which runs again if the connection is lost.
        if self._is_companion and time.monotonic() - self._used_at < IDLE_SECONDS:
            return
        if self.dialect is not Dialect.SQLITE:
            started = time.monotonic()
            self._run("SELECT 1")
            seconds = time.monotonic() - started
            self.round_trip = min(self.round_trip or seconds, seconds)

    def _acquire(self) -> None:
        if self.dialect is Dialect.SQLITE:
            self._sqlite_lock.acquire(self._run)
        elif self.dialect is Dialect.POSTGRESQL:
            from freshcrawl.database import postgresql

            self._run(postgresql.begin(self._timeouts))
        else:
            from freshcrawl.database import mysql

            if self._run(mysql.ACQUIRE).fetchone()[0] != 1:
                raise errors.locked(self._address)
            self._release_statement = mysql.RELEASE

    def _repair(self, connection: Connection) -> None:
        if self._undo_leftovers is not None:
            self._undo_leftovers(connection)

    def _roll_back(self, connection: Connection, error: BaseException) -> None:
        """Roll back. If that cannot be done, closing the connection does it."""
        if self._queue:
            self._queue.reset(is_open=False)
        # An interrupt may have left the driver halfway through a reply.
        if isinstance(error, Exception) and not connection.invalidated:
            with suppress(CmsError, DBAPIError, self._driver_error):
                self._run("ROLLBACK")
                self._repair(connection)
                return
        self.close()

    def _release(self) -> None:
        self._sqlite_lock.note_release()
        if self._queue:
            self._queue.reset(is_open=False)
        statement, self._release_statement = self._release_statement, None
        if statement and self._connection is not None:
            try:
                self._run(statement)
            except self._driver_error:
                self.close()

    def _run(self, statement: str, values: Sequence[Any] = ()) -> Any:
        """Run a statement on the driver's own cursor, at a tenth of SQLAlchemy's cost."""
        cursor = self._current().connection.cursor()
        if self._queue:
            self._queue.execute(cursor, statement, values)
        else:
            cursor.execute(statement, values)
        return cursor
