"""What the database's user may do, found out without doing any of it."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from freshcrawl.cms.tables.parts import Part
from freshcrawl.cms.target import Address, Dialect

_MYSQL_DENIED = (1044, 1142, 1143)
_POSTGRESQL_DENIED = "42501"


def lacking_on(connection: Connection, part: Part) -> list[str]:
    """Return the privileges on a table that the user lacks. EXPLAIN needs them and runs nothing."""
    quote = connection.dialect.identifier_preparer.quote
    table = quote(part.name)
    column = quote(next(n for n in reversed(part.stored_columns) if not part.column(n).is_serial))
    probes = {
        "SELECT": f"EXPLAIN SELECT * FROM {table}",
        "INSERT": f"EXPLAIN INSERT INTO {table} ({column}) VALUES (NULL)",
        "UPDATE": f"EXPLAIN UPDATE {table} SET {column} = NULL WHERE 1 = 0",
        "DELETE": f"EXPLAIN DELETE FROM {table} WHERE 1 = 0",
    }
    lacking = list(_denied(connection, probes))
    if connection.dialect.name == Dialect.POSTGRESQL and part.column(part.key).has_default:
        query = text("SELECT has_sequence_privilege(pg_get_serial_sequence(:t, :key), 'USAGE')")
        if connection.scalar(query, {"t": table, "key": part.key}) is False:
            lacking.append("USAGE of its sequence")
    return lacking


def lacking_for_new_tables(connection: Connection) -> list[str]:
    """Return the privileges that the user lacks to make and fill the freshcrawl_* tables."""
    if connection.dialect.name == Dialect.SQLITE:
        return []
    if connection.dialect.name == Dialect.POSTGRESQL:
        allowed = connection.scalar(text("SELECT has_schema_privilege(current_schema(), 'CREATE')"))
        return [] if allowed else ["CREATE"]
    # MySQL looks at privileges first, and only then finds that this table does not exist.
    absent = f"freshcrawl_{secrets.token_hex(8)}"
    probes = {
        "SELECT": f"SELECT 1 FROM {absent}",
        "INSERT": f"INSERT INTO {absent} VALUES (1)",
        "UPDATE": f"UPDATE {absent} SET a = 1",
        "DELETE": f"DELETE FROM {absent}",
        "CREATE": f"PREPARE never_run FROM 'CREATE TABLE {absent} (a INT)'",
        "INDEX": f"CREATE INDEX a ON {absent} (a)",
    }
    return list(_denied(connection, probes))


def is_read_only(connection: Connection) -> bool:
    """Whether the server takes no writes, as a replica does."""
    query = {
        Dialect.SQLITE: "SELECT 0",
        Dialect.MYSQL: "SELECT @@read_only",
        Dialect.POSTGRESQL: "SELECT current_setting('transaction_read_only') = 'on'",
    }[Dialect(connection.dialect.name)]
    return connection.scalar(text(query)) not in (0, "OFF")


def unwritable_path(address: Address) -> Path | None:
    """Return SQLite's file, or its folder, if this user cannot write to it."""
    file = Path(address.database).absolute()
    needed = [file.parent, file] if file.exists() else [file.parent]
    return next((path for path in needed if not os.access(path, os.W_OK)), None)


def _denied(connection: Connection, probes: dict[str, str]) -> Iterator[str]:
    for privilege, statement in probes.items():
        try:
            connection.exec_driver_sql(statement).close()
        except DBAPIError as error:
            if error.connection_invalidated or error.orig is None:
                raise
            state = getattr(error.orig, "sqlstate", None)
            if state == _POSTGRESQL_DENIED or error.orig.args[0] in _MYSQL_DENIED:
                yield privilege
