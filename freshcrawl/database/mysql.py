"""Connecting to MySQL and MariaDB."""

from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER

from freshcrawl.database.address import CONNECT_SECONDS, DatabaseUrl
from freshcrawl.database.errors import unusable_certificate
from freshcrawl.database.timeouts import Timeouts

_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
_NO_ANSWER = (2003, 2013)
# Lock names are shared by all databases of a server, and hold 64 characters.
_LOCK_NAME = "CONCAT('freshcrawl:', MD5(DATABASE()))"
ACQUIRE = f"SELECT GET_LOCK({_LOCK_NAME}, @@lock_wait_timeout)"
RELEASE = f"DO RELEASE_LOCK({_LOCK_NAME})"


class _MySqlConnection(pymysql.Connection):  # type: ignore[misc]
    """PyMySQL's connection, with a size check and a time limit for each statement."""

    packet_limit = 2**20
    timeouts = Timeouts(answer=CONNECT_SECONDS)

    def query(self, sql: str | bytes, unbuffered: bool = False) -> Any:
        """Refuse a statement that is too large. The server would hang up, as if it had died."""
        data = sql.encode() if isinstance(sql, str) else sql
        if len(data) + 1 >= self.packet_limit:
            raise pymysql.DataError(ER.NET_PACKET_TOO_LARGE, "larger than max_allowed_packet")
        self._read_timeout = self.timeouts.answer_to(data[:40].decode(errors="replace"))
        return super().query(data, unbuffered)


def connect(address: DatabaseUrl, timeouts: Timeouts) -> Any:
    connection = _negotiate_tls(address, timeouts)
    connection.timeouts = timeouts
    with connection.cursor() as cursor:
        # Strict, so that nothing is silently cut. Zero dates stay legal for WordPress.
        cursor.execute(
            "SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', wait_timeout = %s,"
            " lock_wait_timeout = %s, innodb_lock_wait_timeout = %s",
            (timeouts.abandon, timeouts.lock, timeouts.lock),
        )
        cursor.execute("SELECT @@max_allowed_packet, @@log_bin AND @@binlog_format = 'STATEMENT'")
        connection.packet_limit, logs_statements = cursor.fetchone()
        # A server that logs statements refuses InnoDB writes at READ COMMITTED. Its default level
        # serves too, since the transaction begins only once the lock is held.
        if not logs_statements:
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return connection


def _negotiate_tls(address: DatabaseUrl, timeouts: Timeouts) -> _MySqlConnection:
    options: dict[str, object] = {name: text for name, text in address.options if name != "charset"}
    options["write_timeout"] = timeouts.answer
    if "ssl_ca" in options:
        return _log_in(address, **options, ssl_verify_cert=True, ssl_verify_identity=True)
    if address.host in _LOCAL_HOSTS and "ssl_cert" not in options:
        # Offering TLS means loading the system's certificates, which takes longer than all the
        # rest and guards nothing here. A server that insists on it refuses this attempt.
        try:
            return _log_in(address, **options, ssl_disabled=True)
        except pymysql.OperationalError as error:
            if error.args[0] in _NO_ANSWER:
                raise
    return _log_in(address, **options)


def _log_in(address: DatabaseUrl, **options: object) -> _MySqlConnection:
    try:
        connection = _unconnected(address, **options)
    except OSError as error:
        if options.keys() & {"ssl_ca", "ssl_cert", "ssl_key"}:
            raise unusable_certificate(error, address) from None
        raise
    connection.connect()
    return connection


def _unconnected(address: DatabaseUrl, **options: object) -> _MySqlConnection:
    """Return a connection that has read its certificate files, and has opened no socket."""
    return _MySqlConnection(
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=address.password.encode(),
        database=address.database,
        charset="utf8mb4",
        autocommit=True,
        client_flag=CLIENT.FOUND_ROWS | CLIENT.MULTI_STATEMENTS,
        connect_timeout=CONNECT_SECONDS,
        # PyMySQL's connect_timeout does not cover the greeting, which another service never sends.
        read_timeout=CONNECT_SECONDS,
        defer_connect=True,
        **options,
    )
