"""Sending several statements in one round trip, which is what a distant server's time goes on.

Under the lock, a write whose result is not needed waits in a queue. It travels in front of the next
statement whose answer is needed, or of the COMMIT. So statements still run in their order, and the
first one that fails stops the rest. SQLite has no round trips, and runs each statement at once.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from freshcrawl.database.errors import WrongGuess

_QUEUE = "freshcrawl_queue"
_SEPARATOR = "\n;"  # a profile's statement may end in a comment
_JOINABLE = ("SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "COMMIT")
_MAX_CHARS = 2**20  # of one trip, unless the server's own limit is lower
_NO_GUESS_SECONDS = 600.0


class StatementQueue:
    """The waiting statements of one connection to a server. `raw` is the driver's connection."""

    def __init__(self, raw: Any) -> None:
        self._cursor = raw.cursor()
        # A character takes up to four bytes.
        self._max_chars = min(getattr(raw, "packet_limit", 4 * _MAX_CHARS) // 4 - 1, _MAX_CHARS)
        self._waiting: list[tuple[str, int | None]] = []  # each with the id that it should make
        self._chars = 0
        self._error: Exception | None = None
        self._last_ids: dict[str, int] = {}
        self._no_guess_until = 0.0
        self.is_open = False
        """Whether a transaction is open. Outside one, nothing waits."""
        self.may_guess = False
        """Whether the caller can run the transaction again after a WrongGuess."""
        self.other_connection: Callable[[str], Any] | None = None
        """Returns the connection for a statement that this one must not run, or else None."""

    @classmethod
    def attach(cls, connection: sa.Connection) -> "StatementQueue":
        """Make a connection's queue. Its engine must have been given to `listen`."""
        queue = cls(connection.connection.dbapi_connection)
        connection.execution_options(**{_QUEUE: queue})
        return queue

    def reset(self, is_open: bool) -> None:
        """Forget what waits, as a transaction begins or ends."""
        self._waiting, self._chars, self._error, self._last_ids = [], 0, None, {}
        self.is_open, self.may_guess = is_open, False

    def add(self, statement: str, values: Any = None, makes_id: int | None = None) -> None:
        sql = self._cursor.mogrify(statement, values).strip().rstrip(";")
        if self._chars + len(sql) > self._max_chars:
            self.flush()
        self._waiting.append((sql, makes_id))
        self._chars += len(sql) + len(_SEPARATOR)
        if not self.is_open:
            self.flush()

    def flush(self) -> None:
        if self._waiting or self._error:
            self._send(self._cursor, [])

    def execute(self, cursor: Any, statement: str, values: Any = None) -> None:
        """Run what waits and then `statement`, whose result is left on `cursor`."""
        sql = cursor.mogrify(statement, values).lstrip()
        has_guesses = any(guess for _, guess in self._waiting)
        if (
            not sql.startswith(_JOINABLE)
            or self._chars + len(sql) > self._max_chars
            or (has_guesses and sql.startswith("COMMIT"))
        ):
            self.flush()
        self._send(cursor, [sql])

    def fetch_all(self, queries: Sequence[tuple[str, Sequence[Any]]]) -> list[list[Any]]:
        """Return the rows of each query, in as few trips as their size allows."""
        cursor, results = self._cursor, []
        left = [cursor.mogrify(*query) for query in reversed(queries)]
        while left:
            group = [left.pop()]
            chars = len(group[0])
            while left and (chars := chars + len(left[-1]) + len(_SEPARATOR)) <= self._max_chars:
                group.append(left.pop())
            self.execute(cursor, _SEPARATOR.join(group))
            for _ in group:
                results.append(list(cursor.fetchall()))
                cursor.nextset()
        return results

    def guess_id(self, table: str) -> int | None:
        """Return the id that the table's next row should get, if it may be guessed."""
        if not self.may_guess or table not in self._last_ids:
            return None
        return None if time.monotonic() < self._no_guess_until else self._last_ids[table] + 1

    def note_id(self, table: str, row_id: int) -> None:
        self._last_ids[table] = row_id

    def _send(self, cursor: Any, last: list[str]) -> None:
        if self._error:  # whoever caught it took it for the error of their own statement
            raise self._error
        waiting, self._waiting, self._chars = self._waiting, [], 0
        try:
            cursor.execute(_SEPARATOR.join([*(sql for sql, _ in waiting), *last]))
            is_right = True
            for _, guess in waiting:
                is_right &= guess is None or guess == _made_id(cursor)
                cursor.nextset()
            if not is_right:
                self._no_guess_until = time.monotonic() + _NO_GUESS_SECONDS
                raise WrongGuess
        except Exception as error:
            self._error = error if waiting and self.is_open else None
            raise


def _made_id(cursor: Any) -> Any:
    return cursor.fetchone()[0] if cursor.description else cursor.lastrowid


def listen(engine: sa.Engine) -> None:
    """Make the statements that SQLAlchemy runs on a server go through the connection's queue."""

    @sa.event.listens_for(engine, "do_execute")
    def execute(cursor: Any, statement: str, values: Any, context: Any) -> bool:
        queue = _queue_for(cursor, statement, context)
        if queue and "makes_id" in context.execution_options:
            queue.add(statement, values, context.execution_options["makes_id"])
        elif queue:
            queue.execute(cursor, statement, values)
        return queue is not None

    @sa.event.listens_for(engine, "do_executemany")
    def execute_many(cursor: Any, statement: str, values: Any, context: Any) -> bool:
        if queue := _queue_for(cursor, statement, context):
            queue.flush()
        return False


def _queue_for(cursor: Any, statement: str, context: Any) -> StatementQueue | None:
    """Return the statement's queue, or None if the cursor is to run it as it is."""
    queue: StatementQueue | None = context.execution_options.get(_QUEUE)
    if queue and queue.other_connection and (other := queue.other_connection(statement)):
        queue.flush()
        cursor.connection = other
        return None
    return queue


def send(connection: sa.Connection, statement: sa.Executable, values: Mapping[str, Any]) -> None:
    """Run a write whose result is not needed. Its error may be raised by a later statement."""
    connection.execute(statement, values, execution_options={"makes_id": None})


def insert_row(
    connection: sa.Connection,
    insert: sa.Insert,
    values: Mapping[str, Any],
    key: sa.ColumnClause[int],
) -> int:
    """Insert a row, and return the id that the database makes for it in the column `key`.

    Where the transaction allows it, the ids after its first are guessed, so that these rows can
    wait too. The database still makes each id, and the guesses are checked before the commit.
    """
    queue: StatementQueue | None = connection.get_execution_options().get(_QUEUE)
    is_returned = connection.dialect.name == "postgresql"
    statement = insert.returning(key) if is_returned else insert
    if queue and (row_id := queue.guess_id(insert.table.name)):
        connection.execute(statement, values, execution_options={"makes_id": row_id})
    else:
        result = connection.execute(statement, values)
        row_id = int(result.scalar_one() if is_returned else result.lastrowid)
    if queue:
        queue.note_id(insert.table.name, row_id)
    return row_id
