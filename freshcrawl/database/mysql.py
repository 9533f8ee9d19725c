"""Connecting to MySQL and MariaDB."""

from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER

from freshcrawl.database.address import ABANDON_SECONDS, CONNECT_SECONDS, LOCK_SECONDS, DatabaseUrl

# How long a statement may go unanswered, beyond any wait for a lock. A server whose disk is full
# sends no error, and waits for space.
_ANSWER_SECONDS = 120
# An ALTER TABLE may have to rebuild millions of rows.
_DDL_SECONDS = 4 * 3600
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")


class _Connection(pymysql.Connection):  # type: ignore[misc]
    """PyMySQL's connection, with a size check and a time limit for each statement."""

    packet_limit = 2**20
    answer_seconds = CONNECT_SECONDS

    def query(self, sql: str | bytes, unbuffered: bool = False) -> Any:
        """Refuse a statement that is too large. The server would hang up, as if it had died."""
        data = sql.encode() if isinstance(sql, str) else sql
        if len(data) + 1 >= self.packet_limit:
            raise pymysql.DataError(ER.NET_PACKET_TOO_LARGE, "larger than max_allowed_packet")
        is_ddl = data.lstrip().startswith((b"ALTER", b"CREATE"))
        self._read_timeout = _DDL_SECONDS if is_ddl else self.answer_seconds
        return super().query(data, unbuffered)


def connect(address: DatabaseUrl, lock_seconds: int) -> Any:
    connection = _negotiate_tls(address)
    connection.answer_seconds = lock_seconds + _ANSWER_SECONDS
    with connection.cursor() as cursor:
        # Strict, so that nothing is silently cut. Zero dates stay legal for WordPress.
        cursor.execute(
            "SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', wait_timeout = %s,"
            " lock_wait_timeout = %s, innodb_lock_wait_timeout = %s",
            (ABANDON_SECONDS, lock_seconds, lock_seconds),
        )
        cursor.execute("SELECT @@max_allowed_packet, @@log_bin AND @@binlog_format = 'STATEMENT'")
        connection.packet_limit, logs_statements = cursor.fetchone()
        # A server that logs statements refuses InnoDB writes at READ COMMITTED. Its default level
        # serves too, since the transaction begins only once the lock is held.
        if not logs_statements:
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return connection


def _negotiate_tls(address: DatabaseUrl) -> _Connection:
    options = {name: value for name, value in address.options if name != "charset"}
    if "ssl_ca" in options:
        return _log_in(address, **options, ssl_verify_cert=True, ssl_verify_identity=True)
    if address.host in _LOCAL_HOSTS and "ssl_cert" not in options:
        # Offering TLS means loading the system's certificates, which takes longer than all the
        # rest and guards nothing here. A server that insists on it refuses this attempt.
        with suppress(pymysql.OperationalError):
            return _log_in(address, **options, ssl_disabled=True)
    return _log_in(address, **options)


def _log_in(address: DatabaseUrl, **options: object) -> _Connection:
    return _Connection(
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=address.password.encode(),
        database=address.database,
        charset="utf8mb4",
        autocommit=True,
        client_flag=CLIENT.FOUND_ROWS,
        connect_timeout=CONNECT_SECONDS,
        # PyMySQL's connect_timeout does not cover the greeting, which another service never sends.
        read_timeout=CONNECT_SECONDS,
        write_timeout=LOCK_SECONDS,
        **options,
    )
