"""Connecting to PostgreSQL, directly or through a pooler such as PgBouncer.

A pooler in transaction mode lends one session to many clients. So nothing is kept in the session:
no statement is prepared, and the settings and the lock last for one transaction.
"""

import time
from collections.abc import Generator
from typing import Any, Self

import psycopg

from freshcrawl.database.address import CONNECT_SECONDS, DatabaseUrl
from freshcrawl.database.timeouts import Timeouts

# Advisory locks are named by a number; this one is "freshcrw" in ASCII.
_ADVISORY_KEY = 0x6672657368637277


class _PostgreSqlConnection(psycopg.Connection[Any]):
    """psycopg's connection, with a limit to the server's silence, which libpq does not have."""

    timeouts = Timeouts()
    answer_seconds: float = CONNECT_SECONDS

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._until_silent(gen), *args, **kwargs)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        ready, heard_at = None, time.monotonic()
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as end:
                return end.value
            if ready:
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > self.answer_seconds:
                self.close()
                raise psycopg.OperationalError("connection lost during query (timed out)")


class _Cursor(psycopg.ClientCursor[Any]):
    """Puts the values into the statement itself, so that several statements can share a trip."""

    def execute(self, query: Any, params: Any = None, **kwargs: Any) -> Self:
        assert isinstance(self.connection, _PostgreSqlConnection)
        self.connection.answer_seconds = self.connection.timeouts.answer_to(str(query))
        return super().execute(query, params, **kwargs)


def connect(address: DatabaseUrl, timeouts: Timeouts) -> Any:
    given = {
        "host": address.host,
        "port": address.port,
        "user": address.user,
        "password": address.password,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    options.update(address.options)
    connection = _PostgreSqlConnection.connect(
        dbname=address.database,
        autocommit=True,
        prepare_threshold=None,
        cursor_factory=_Cursor,
        client_encoding="utf8",
        application_name="freshcrawl",
        connect_timeout=CONNECT_SECONDS,
        keepalives_idle=60,
        **options,
    )
    connection.timeouts = timeouts
    return connection


def begin(timeouts: Timeouts) -> str:
    """Return the SQL that begins a transaction and takes the lock."""
    return (
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL timezone = 'UTC';"
        f" SET LOCAL lock_timeout = '{timeouts.lock}s';"
        f" SET LOCAL idle_in_transaction_session_timeout = '{timeouts.abandon}s';"
        " SELECT set_config('synchronous_commit',"
        " replace(current_setting('synchronous_commit'), 'off', 'local'), true);"
        f" SELECT pg_advisory_xact_lock({_ADVISORY_KEY})"
    )
