"""What differs between the three databases: how to connect, and how to take the lock."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from freshcrawl.cms.target import Address, Dialect

CONNECT_SECONDS = 10
# The longest wait for the critical section, or for a row that another program holds.
LOCK_SECONDS = 120
# A server drops a connection that is silent for this long, which frees the lock of a worker whose
# machine vanished without closing its socket.
ABANDON_SECONDS = 600
# A statement that gets no answer for this long has lost its server. It leaves room for an
# ALTER TABLE that rebuilds some millions of rows.
ANSWER_SECONDS = 3600
# Advisory locks are named by a number; this one is "freshcrw" in ASCII.
_ADVISORY_KEY = 0x6672657368637277
# MySQL's lock names are shared by all databases of a server, and hold 64 characters.
_LOCK_NAME = "CONCAT('freshcrawl:', MD5(DATABASE()))"
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")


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


def connect(address: Address, lock_seconds: int) -> Any:
    """Return a DB-API connection in autocommit mode, whose times are UTC and text Unicode."""
    if address.dialect is Dialect.SQLITE:
        return _connect_sqlite(address, lock_seconds)
    if address.dialect is Dialect.MYSQL:
        return _connect_mysql(address, lock_seconds)
    return _connect_postgresql(address, lock_seconds)


def _connect_sqlite(address: Address, lock_seconds: int) -> Any:
    import sqlite3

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


def _connect_mysql(address: Address, lock_seconds: int) -> Any:
    import pymysql

    log_in = partial(
        pymysql.connect,
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=address.password.encode(),
        database=address.database,
        charset="utf8mb4",
        autocommit=True,
        client_flag=pymysql.constants.CLIENT.FOUND_ROWS,
        connect_timeout=CONNECT_SECONDS,
        # PyMySQL's connect_timeout does not cover the greeting, which another service never sends.
        read_timeout=CONNECT_SECONDS,
        write_timeout=LOCK_SECONDS,
    )
    connection = _negotiate_tls(log_in, address)
    connection._read_timeout = ANSWER_SECONDS
    with connection.cursor() as cursor:
        # Strict, so that nothing is cut in silence; zero dates stay legal, as WordPress uses them.
        cursor.execute(
            "SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', wait_timeout = %s,"
            " lock_wait_timeout = %s, innodb_lock_wait_timeout = %s",
            (ABANDON_SECONDS, lock_seconds, lock_seconds),
        )
        # A server that logs statements refuses InnoDB writes at READ COMMITTED. Its default level
        # serves too, since the transaction begins only once the lock is held.
        cursor.execute("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'")
        if not cursor.fetchall()[0][0]:
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return connection


def _negotiate_tls(log_in: Callable[..., Any], address: Address) -> Any:
    from pymysql import OperationalError

    options: dict[str, Any] = {name: value for name, value in address.options if name != "charset"}
    if "ssl_ca" in options:
        return log_in(**options, ssl_verify_cert=True, ssl_verify_identity=True)
    if address.host in _LOCAL_HOSTS and "ssl_cert" not in options:
        # Offering TLS costs 30 ms to load the system's certificates, and guards nothing here.
        # A server that insists on it refuses this attempt.
        with suppress(OperationalError):
            return log_in(**options, ssl_disabled=True)
    return log_in(**options)


def _connect_postgresql(address: Address, lock_seconds: int) -> Any:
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
