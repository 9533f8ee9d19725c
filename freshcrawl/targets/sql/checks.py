"""The checks of `doctor` for a CMS's database. They are read-only."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from freshcrawl.database.address import CmsConfig, DatabaseUrl, Dialect
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import FreshcrawlError
from freshcrawl.messages import Template, listed, message_of
from freshcrawl.sqlite_version import check_sqlite_version
from freshcrawl.targets.sql.columns import table_names
from freshcrawl.targets.sql.engines import Engines
from freshcrawl.targets.sql.fields import Lookups
from freshcrawl.targets.sql.layout import TableLayout, TablePart, bind_layout, prefixes_of
from freshcrawl.targets.sql.profile import Profile, built_in_profiles, load_profile
from freshcrawl.wording import one_line

_NO_CHINESE = ("latin", "ascii", "cp125", "win125")

_UNWRITABLE = Template("path_read_only", "{path} is read-only for this user; make it writable")
_NO_FOLDER = Template("no_sqlite_folder", "{path} does not exist; create it")
_NO_FILE = Template("no_sqlite_file", "{path} does not exist; correct FRESHCRAWL_CMS_URL")
_OTHER_PROFILE = Template(
    "tables_of_other_profile",
    "the database has the tables of the {name} profile; to use them, set "
    "FRESHCRAWL_CMS_PROFILE={name} and FRESHCRAWL_CMS_PREFIX={prefix}",
)
_NO_COLUMN = Template(
    "column_passed_over",
    "{table} has no column {columns}, which is passed over; check the profile",
)
_NO_STATUS = Template(
    "no_status_column",
    "{table} has no status column; add one to use drafts, deferred mode and sweep",
)
_LATIN = Template(
    "charset_without_chinese",
    "{charset} has no Chinese, which is written as HTML entities; convert the table to UTF-8",
)
_NO_CATEGORY = Template(
    "cms_without_category",
    "the CMS has none for articles, so they will not show; add one in its back office",
)
_LACKS = Template("lacks_privileges", "the user lacks {privileges} for {tables}; grant that")
_OUR_TABLES = Template("our_tables", "the freshcrawl_* tables")
_LACKS_DROP = Template(
    "lacks_drop",
    "the user lacks DROP for the freshcrawl_* tables, so `cleanup --undo` will leave its backup "
    "tables behind; grant that, or drop them yourself",
)
_REPLICA = Template("server_read_only", "the server is read-only; name the primary server")
_MIXED_ENGINES = Template(
    "gtid_mixed_engines",
    "the server enforces GTID consistency, so the MyISAM table {table} cannot be written together "
    "with the InnoDB ones; run ALTER TABLE {table} ENGINE = InnoDB",
)
_FORGETS_IDS = Template(
    "server_forgets_ids",
    "after a restart, MySQL 5 may give a new post of the CMS the id of a row that `cleanup` "
    "removed, and that row then stays in its backup; undo before a restart, or upgrade to MySQL 8",
)
_TABLE_TO_MAKE = Template("check.table_to_make", "{prefix}{name} will be made")
_FILE_TO_MAKE = Template("check.file_to_make", "{path} will be made")
_ANSWERS = Template("check.answers", "{database} answers")
_MAY_WRITE = Template("check.may_write", "the user may read, write and make tables")
_FOUND = Template("check.found", "found {names}")
_JOURNALED = Template(
    "check.journaled",
    "found {names} (without transactions, so writes go through freshcrawl_journal)",
)
_UNICODE = Template("check.unicode", "the title and the content hold all of Unicode")
_ENTITIES = Template("check.entities", "{charset}; characters it lacks become HTML entities")
_DEFAULT_CATEGORY = Template(
    "check.default_category", "a source that names none publishes in {name}"
)
_SEQUENCE = Template("check.sequence", "USAGE of its sequence")


class Level(StrEnum):
    """How serious a check's result is. Only an error keeps freshcrawl from writing."""

    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class CheckResult:
    """`subject` is profile, connection, tables, charset, category or privileges."""

    level: Level
    subject: str
    message: str


def check_cms(config: CmsConfig) -> list[CheckResult]:
    """Return the result of each check. A problem comes with its fix."""
    results: list[CheckResult] = []
    subject = "profile"
    try:
        profile = load_profile(config.profile)
        subject = "connection"
        for result in _check(config, profile):
            results.append(result)
            subject = "tables"
    except FreshcrawlError as error:
        results.append(CheckResult(Level.ERROR, subject, message_of(error)))
    return results


def _check(config: CmsConfig, profile: Profile) -> Iterator[CheckResult]:
    address = config.address
    if address.dialect is Dialect.SQLITE:
        check_sqlite_version()
        if path := unwritable_path(address):
            problem = _UNWRITABLE if path.exists() else _NO_FOLDER
            yield CheckResult(Level.ERROR, "privileges", problem(path=str(path)))
        # Connecting would make the file.
        if not Path(address.database).exists():
            if not profile.create:
                yield CheckResult(Level.ERROR, "connection", _NO_FILE(path=address.database))
            elif path is None:
                yield CheckResult(Level.OK, "connection", _FILE_TO_MAKE(path=address.database))
            return
    with Database(config, restart_seconds=0) as database, database.reading() as connection:
        names = table_names(connection)
        _try_transaction(connection)
        yield CheckResult(Level.OK, "connection", _ANSWERS(database=config.label))
        prefix = profile.prefix if config.prefix is None else config.prefix
        layout = None
        try:
            layout = bind_layout(connection, profile, prefix)
        except MissingTable as error:
            yield from _missing_tables(error, profile, prefix, names)
        else:
            yield from _tables(layout)
            yield from _engines(connection, layout)
            yield _charset(layout)
            yield from _category(database, layout)
        yield from list(_privileges(connection, layout)) or [
            CheckResult(Level.OK, "privileges", _MAY_WRITE())
        ]


def check_catalog_server(catalog: CmsConfig) -> list[CheckResult]:
    """Return the problems of the catalog's own server. Raises CmsError if it cannot be used."""
    if catalog.address.dialect is Dialect.SQLITE:
        check_sqlite_version()
        return []
    with Database(catalog, restart_seconds=0) as database, database.reading() as connection:
        _try_transaction(connection)
        return [replace(each, subject="catalog") for each in _privileges(connection, None)]


def _try_transaction(connection: Connection) -> None:
    """Begin one, which a pooler may refuse."""
    for statement in ("BEGIN", "ROLLBACK"):
        connection.exec_driver_sql(statement)


def _missing_tables(
    error: MissingTable, profile: Profile, prefix: str, names: list[str]
) -> Iterator[CheckResult]:
    if profile.create:
        yield CheckResult(
            Level.OK, "tables", _TABLE_TO_MAKE(prefix=prefix, name=profile.table[0].name)
        )
    else:
        yield CheckResult(Level.ERROR, "tables", message_of(error))
    for name in built_in_profiles():
        for found in prefixes_of(load_profile(name), names):
            yield CheckResult(Level.WARNING, "profile", _OTHER_PROFILE(name=name, prefix=found))


def _tables(layout: TableLayout) -> Iterator[CheckResult]:
    names = ", ".join(bound.name for bound in layout.bound_tables)
    has_transactions = all(bound.live.is_transactional for bound in layout.bound_tables)
    yield CheckResult(Level.OK, "tables", (_FOUND if has_transactions else _JOURNALED)(names=names))
    for bound in layout.bound_tables:
        if bound.lacking:
            problem = _NO_COLUMN(table=bound.name, columns=", ".join(bound.lacking))
            yield CheckResult(Level.WARNING, "tables", problem)
    if layout.status_table is None:
        yield CheckResult(Level.WARNING, "tables", _NO_STATUS(table=layout.first.name))


def _engines(connection: Connection, layout: TableLayout) -> Iterator[CheckResult]:
    for table in Engines.of(connection, layout).to_convert(layout):
        yield CheckResult(Level.ERROR, "tables", _MIXED_ENGINES(table=table))
    if connection.dialect.name == Dialect.MYSQL and layout.first.live.reuses_ids:
        yield CheckResult(Level.WARNING, "tables", _FORGETS_IDS())


def _charset(layout: TableLayout) -> CheckResult:
    columns = filter(None, map(layout.column_of, ("title", "content")))
    charsets = sorted({column.charset for column in columns if column.charset})
    if not charsets:
        return CheckResult(Level.OK, "charset", _UNICODE())
    named = " and ".join(charsets)
    if named.lower().startswith(_NO_CHINESE):
        return CheckResult(Level.WARNING, "charset", _LATIN(charset=named))
    return CheckResult(Level.OK, "charset", _ENTITIES(charset=named))


def _category(database: Database, layout: TableLayout) -> Iterator[CheckResult]:
    query = layout.profile.category.query
    if query is None:
        return
    lookups = Lookups(database, layout)
    if lookups.records(query):
        name = one_line(str(lookups.find("category")["name"]), 60)
        yield CheckResult(Level.OK, "category", _DEFAULT_CATEGORY(name=name))
    else:
        yield CheckResult(Level.WARNING, "category", _NO_CATEGORY())


def _privileges(connection: Connection, layout: TableLayout | None) -> Iterator[CheckResult]:
    if is_read_only(connection):
        yield CheckResult(Level.ERROR, "privileges", _REPLICA())
    parts = {part.name: part for part in layout.parts} if layout else {}
    tables: dict[str, list[str]] = {}
    for name, part in parts.items():
        if lacking := missing_privileges(connection, part):
            tables.setdefault(listed(*lacking), []).append(name)
    for needed, names in tables.items():
        problem = _LACKS(privileges=needed, tables=", ".join(names))
        yield CheckResult(Level.ERROR, "privileges", problem)
    lacking = missing_create_privileges(connection)
    if needed := ", ".join(each for each in lacking if each != "DROP"):
        problem = _LACKS(privileges=needed, tables=_OUR_TABLES())
        yield CheckResult(Level.ERROR, "privileges", problem)
    if "DROP" in lacking:
        yield CheckResult(Level.WARNING, "privileges", _LACKS_DROP())


_MYSQL_DENIED = (1044, 1142, 1143)
_POSTGRESQL_DENIED = "42501"


def missing_privileges(connection: Connection, part: TablePart) -> list[str]:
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
            lacking.append(_SEQUENCE())
    return lacking


def missing_create_privileges(connection: Connection) -> list[str]:
    """Return the privileges that the user lacks for the freshcrawl_* tables."""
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
        "ALTER": f"ALTER TABLE {absent} ADD a INT",
        "DROP": f"DROP TABLE {absent}",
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


def unwritable_path(address: DatabaseUrl) -> Path | None:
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
