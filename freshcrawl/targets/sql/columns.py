"""The columns of the CMS's tables, as the database describes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection, text

from freshcrawl.database.address import Dialect


class ColumnKind(Enum):
    """A family of SQL types that take the same values."""

    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    TIME = auto()
    JSON = auto()
    TEXT = auto()


_KINDS = (
    (re.compile(r"(tiny|small|medium|big|unsigned big )?int(?!erval)"), ColumnKind.INTEGER),
    (re.compile(r"dec|numeric|float|double|real|year|bit\b"), ColumnKind.NUMBER),
    (re.compile(r"bool"), ColumnKind.BOOLEAN),
    (re.compile(r"date|timestamp"), ColumnKind.TIME),
    (re.compile(r"json"), ColumnKind.JSON),
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's type, limits and defaults."""

    name: str
    type: str
    kind: ColumnKind
    nullable: bool = True
    has_default: bool = False
    # The database numbers the rows in this column.
    is_serial: bool = False
    # The database computes this column from others, and refuses a value for it.
    is_computed: bool = False
    # The database sets this column to the time of each update.
    is_update_time: bool = False
    max_chars: int | None = None
    max_bytes: int | None = None
    # Set only for a charset that lacks some characters.
    charset: str | None = None
    # The members of an ENUM.
    choices: tuple[str, ...] = ()

    @property
    def needs_value(self) -> bool:
        return not (self.nullable or self.has_default or self.is_serial or self.is_computed)


@dataclass(frozen=True)
class LiveTable:
    """A table as it is in the database now."""

    name: str
    # By lower-case name.
    columns: dict[str, Column]
    # False for MyISAM and Aria, whose writes no rollback reaches.
    is_transactional: bool = True
    # A deleted row's id may be given out again, as in SQLite without AUTOINCREMENT.
    reuses_ids: bool = False


_TABLE_NAMES = {
    Dialect.SQLITE: "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
    Dialect.MYSQL: "SHOW TABLES",
    Dialect.POSTGRESQL: "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v')"
    " AND pg_table_is_visible(oid) AND relnamespace <> 'pg_catalog'::regnamespace",
}
_MYSQL_COLUMNS = text(
    "SELECT column_name, column_type, is_nullable = 'YES', column_default IS NOT NULL, extra,"
    " character_maximum_length, character_set_name FROM information_schema.columns"
    " WHERE table_schema = DATABASE() AND table_name = :name ORDER BY ordinal_position"
)
_MYSQL_ENGINE = text(
    "SELECT e.transactions, e.engine FROM information_schema.tables t"
    " JOIN information_schema.engines e ON e.engine = t.engine"
    " WHERE t.table_schema = DATABASE() AND t.table_name = :name"
)
_POSTGRESQL_COLUMNS = text(
    "SELECT attname, format_type(atttypid, atttypmod), NOT attnotnull, atthasdef,"
    " attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false),"
    " attgenerated <> '', current_setting('server_encoding'),"
    " ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = atttypid ORDER BY enumsortorder)"
    " FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
    " WHERE attrelid = to_regclass(quote_ident(:name)) AND attnum > 0 AND NOT attisdropped"
    " ORDER BY attnum"
)
_WHOLE_CHARSETS = frozenset({None, "utf8mb4", "utf16", "utf32", "gb18030", "UTF8", "SQL_ASCII"})


def table_names(connection: Connection) -> list[str]:
    """Return the names of the database's tables, as far as this user may see them."""
    query = _TABLE_NAMES[Dialect(connection.dialect.name)]
    return sorted(connection.execute(text(query)).scalars())


def inspect_table(connection: Connection, name: str) -> LiveTable:
    """Describe a table that exists."""
    if connection.dialect.name == Dialect.SQLITE:
        query = text("SELECT sql FROM sqlite_master WHERE name = :name")
        definition = connection.scalar(query, {"name": name}) or ""
        columns = _by_name(_sqlite_columns(connection, name))
        return LiveTable(name, columns, reuses_ids="AUTOINCREMENT" not in definition.upper())
    if connection.dialect.name == Dialect.MYSQL:
        transactions, engine = connection.execute(_MYSQL_ENGINE, {"name": name}).first() or ("", "")
        columns = _by_name(_mysql_columns(connection, name))
        # Before MySQL 8, InnoDB starts again from the highest id whenever the server restarts.
        is_old = (connection.dialect.server_version_info or ()) < (8,)
        return LiveTable(name, columns, transactions != "NO", is_old and engine == "InnoDB")
    return LiveTable(name, _by_name(_postgresql_columns(connection, name)))


def _by_name(columns: Iterator[Column]) -> dict[str, Column]:
    return {column.name.lower(): column for column in columns}


def _kind(declared: str) -> ColumnKind:
    if declared.endswith("[]"):
        return ColumnKind.TEXT
    return next((kind for pattern, kind in _KINDS if pattern.match(declared)), ColumnKind.TEXT)


def _sqlite_columns(connection: Connection, table: str) -> Iterator[Column]:
    query = (
        'SELECT name, lower(type), "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(:t)'
    )
    rows = connection.execute(text(query), {"t": table}).all()
    has_one_key = sum(1 for row in rows if row.pk) == 1
    # SQLite enforces no declared length, so nothing is cut for it.
    for name, declared, not_null, default, key, hidden in rows:
        is_rowid = bool(key) and has_one_key and declared == "integer"
        has_default = default is not None and default.upper() != "NULL"
        yield Column(
            name, declared, _kind(declared), not not_null, has_default, is_rowid, hidden > 1
        )


def _mysql_columns(connection: Connection, table: str) -> Iterator[Column]:
    for row in connection.execute(_MYSQL_COLUMNS, {"name": table}).all():
        # MySQL 8 gives some of these as bytes.
        values: list[Any] = [each.decode() if isinstance(each, bytes) else each for each in row]
        name, declared, nullable, has_default, extra, length, charset = values
        counts_characters = declared.startswith(("char", "varchar", "enum", "set"))
        members = re.findall(r"'((?:[^']|'')*)'", declared) if declared.startswith("enum") else ()
        yield Column(
            name,
            declared,
            _kind(declared),
            bool(nullable),
            bool(has_default),
            is_serial="auto_increment" in extra,
            is_computed=extra.upper().startswith(("VIRTUAL", "STORED", "PERSISTENT")),
            is_update_time="on update" in extra.lower(),
            max_chars=length if counts_characters else None,
            max_bytes=None if counts_characters else _text_bytes(declared, length),
            charset=None if charset in _WHOLE_CHARSETS else charset,
            choices=tuple(member.replace("''", "'") for member in members),
        )


def _text_bytes(declared: str, length: int | None) -> int | None:
    sizes = {"tinytext": 2**8 - 1, "text": 2**16 - 1, "mediumtext": 2**24 - 1}
    return sizes.get(declared, length)


def _postgresql_columns(connection: Connection, table: str) -> Iterator[Column]:
    for row in connection.execute(_POSTGRESQL_COLUMNS, {"name": table}).all():
        name, declared, nullable, has_default, is_serial, is_computed, encoding, members = row
        length = re.fullmatch(r"character(?: varying)?\((\d+)\)", declared)
        yield Column(
            name,
            declared,
            ColumnKind.TEXT if members else _kind(declared),
            nullable,
            has_default,
            is_serial,
            is_computed,
            max_chars=int(length[1]) if length else None,
            charset=None if encoding in _WHOLE_CHARSETS else encoding,
            choices=tuple(members),
        )


# PostgreSQL's names for server encodings, where Python knows them by another.
_CODECS = {"EUC_CN": "gb2312", "EUC_TW": "ascii", "MULE_INTERNAL": "ascii"}


def characters_of(connection: Connection, charset: str) -> frozenset[str]:
    """Return the characters that survive being stored in `charset`, which is not all of Unicode.

    MySQL is asked, because its tables differ from Python's codecs of the same name.
    """
    plane = "".join(chr(code) for code in range(1, 0x10000) if not 0xD800 <= code <= 0xDFFF)
    if connection.dialect.name == Dialect.MYSQL:
        query = text(f"SELECT CONVERT(CONVERT(:plane USING {charset}) USING utf8mb4)")
        returned: str = connection.scalar(query, {"plane": plane})
    else:
        codec = _CODECS.get(charset) or charset.replace("WIN", "cp")
        returned = plane.encode(codec, "replace").decode(codec, "replace")
    return frozenset(sent for sent, got in zip(plane, returned, strict=False) if sent == got)
