"""Backups of articles and their related rows, from which they can be put back exactly."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from freshcrawl.database.address import Dialect
from freshcrawl.database.connection import Database
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.sql.columns import inspect_table, table_names
from freshcrawl.targets.sql.engines import column_types
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import TableLayout, TablePart
from freshcrawl.targets.sql.reader import batches
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_MYSQL_DENIED = 1142
_BAD_NAME = Template(
    "bad_backup_name", "{name} is no backup's name; give the one that cleanup printed"
)
_NO_TABLE = Template(
    "no_backup_table", "The CMS database has no backup table {name}; check the name"
)
_CASCADES = Template(
    "removal_cascades",
    "Removing an article would also change rows of {table}, which could not be restored; add "
    "that table to a copy of the profile as [[related]]",
)
_COPY_DIFFERS = Template(
    "backup_copy_differs",
    "The rows copied from {source} to {target} differ from their originals, so nothing was "
    "changed; run again while nobody is editing them",
)
_NOT_DROPPED = Template(
    "backup_not_dropped",
    "The table {name} is no longer needed, but the user lacks DROP; drop it yourself",
)
# PostgreSQL's limit, less room for the "_id" of an index's name. MySQL's is 64.
_MAX_TABLE_NAME = 60


class SqlBackup:
    """A `Backup` in tables: `name` copies the CMS's first table, and `name_TABLE` each other one.

    `on_restored(connection, ids)` is called once rows are back, to correct the CMS's counts.
    """

    def __init__(
        self,
        name: str,
        database: Database,
        layout: TableLayout,
        journal: Journal,
        on_restored: Callable[[sa.Connection, list[int]], None],
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise ConfigError(_BAD_NAME(name=repr(one_line(name, 60))))
        self.name = name
        self._database = database
        self._layout = layout
        self._journal = journal
        self._on_restored = on_restored
        self._pairs: list[tuple[TablePart, TablePart]] = []

    def exists(self) -> bool:
        with self._database.reading() as connection:
            return self.name in table_names(connection)

    def create(self) -> None:
        """Make the tables that are missing. On MySQL this commits any open transaction."""
        with self._database.locked() as connection:
            _refuse_cascades(connection, self._layout.parts)
            existing = set(table_names(connection))
            quote = connection.dialect.identifier_preparer.quote
            for part in self._layout.parts:
                if (name := self._name_for(part)) in existing:
                    continue
                existing.add(name)
                connection.exec_driver_sql(f"CREATE TABLE {quote(name)} {_like(connection, part)}")
                connection.exec_driver_sql(
                    f"CREATE INDEX {quote(name + '_id')} ON {quote(name)} ({quote(part.key)})"
                )

    def save(self, ids: Iterable[int]) -> None:
        with self._database.locked() as connection:
            for batch in batches(ids):
                for part, copy in self._copies(connection):
                    connection.execute(copy.delete, {"ids_": batch})
                    _copy_rows(connection, part, copy, batch)

    def ids(self) -> list[int]:
        with self._database.reading() as connection:
            copy = self._copies(connection)[0][1]
            return list(
                connection.scalars(sa.select(copy.id).where(copy.belongs).order_by(copy.id))
            )

    def restore(self, ids: Iterable[int]) -> list[int]:
        restored: list[int] = []
        with self._database.locked() as connection:
            for batch in batches(ids):
                restored += self._restore(connection, batch)
        return restored

    def drop(self) -> None:
        with self._database.locked() as connection:
            names = {self._name_for(part) for part in self._layout.parts}
            for name in sorted(names.intersection(table_names(connection)), reverse=True):
                try:
                    sa.Table(name, sa.MetaData()).drop(connection)
                except DBAPIError as error:
                    if error.orig is None or error.orig.args[0] != _MYSQL_DENIED:
                        raise
                    logger.warning("%s", _NOT_DROPPED(name=name))
        self._pairs = []

    def _restore(self, connection: sa.Connection, ids: Sequence[int]) -> list[int]:
        pairs = self._copies(connection)
        first, first_copy = pairs[0]
        saved = set(connection.scalars(sa.select(first_copy.id).where(first_copy.id.in_(ids))))
        free = sorted(saved - set(connection.scalars(sa.select(first.id).where(first.id.in_(ids)))))
        if not free:
            return []
        for part, copy in pairs:
            self._journal.before_replace(connection, part, free)
            connection.execute(part.delete, {"ids_": free})
            _copy_rows(connection, copy, part, free)
        self._on_restored(connection, free)
        return free

    def _name_for(self, part: TablePart) -> str:
        layout = self._layout
        if part.name == layout.first.name:
            return self.name
        name = f"{self.name}_{part.name.removeprefix(layout.prefix).lower()}"
        if len(name) > _MAX_TABLE_NAME:
            return f"{self.name}_{zlib.crc32(part.name.encode()):08x}"
        return name

    def _copies(self, connection: sa.Connection) -> list[tuple[TablePart, TablePart]]:
        """Return each part beside its copy. A table that is newer than the backup has none."""
        if not self._pairs:
            existing = table_names(connection)
            if self.name not in existing:
                raise CmsError(_NO_TABLE(name=self.name))
            self._pairs = [
                (part, TablePart(inspect_table(connection, name), part.key, part.where))
                for part in self._layout.parts
                if (name := self._name_for(part)) in existing
            ]
        return self._pairs


def _like(connection: sa.Connection, part: TablePart) -> str:
    """Return the SQL that defines an empty table with a part's columns, and none of its rules."""
    quote = connection.dialect.identifier_preparer.quote
    if connection.dialect.name == Dialect.MYSQL:  # which may refuse CREATE TABLE ... SELECT
        types = column_types(connection, part.name)
        columns = ", ".join(f"{quote(name)} {types[name]} NULL" for name in part.stored_columns)
        return f"({columns}) ENGINE = InnoDB"
    columns = ", ".join(map(quote, part.stored_columns))
    return f"AS SELECT {columns} FROM {quote(part.name)} WHERE 1 = 0"


def _refuse_cascades(connection: sa.Connection, parts: Sequence[TablePart]) -> None:
    """Raise ConfigError if deleting an article would change rows that no backup holds."""
    if connection.dialect.name == Dialect.SQLITE:
        return  # it follows foreign keys only on a connection that asks for that
    covered = {part.name for part in parts}
    for (_, table), keys in sa.inspect(connection).get_multi_foreign_keys().items():
        for key in keys if table not in covered else ():
            action = key.get("options", {}).get("ondelete", "")
            if key["referred_table"] in covered and action.startswith(("CASCADE", "SET")):
                raise ConfigError(_CASCADES(table=table))


def _copy_rows(
    connection: sa.Connection, source: TablePart, target: TablePart, ids: Sequence[int]
) -> None:
    """Copy inside the server, so that no value is converted, then read both sides back."""
    shared = [name for name in target.stored_columns if name in source.stored_columns]
    originals, copies = (
        sa.select(*(part.table.c[name] for name in shared)).where(part.id.in_(ids), part.belongs)
        for part in (source, target)
    )
    connection.execute(_ExactInsert(target.name, shared, originals))
    before, after = (
        Counter(repr(tuple(row)) for row in connection.execute(select))
        for select in (originals, copies)
    )
    if before != after:
        raise CmsError(_COPY_DIFFERS(source=source.name, target=target.name))


class _ExactInsert(sa.Executable, sa.ClauseElement):
    """INSERT ... SELECT that may also write a column which is GENERATED ALWAYS AS IDENTITY."""

    inherit_cache = False

    def __init__(self, table: str, columns: list[str], select: sa.ClauseElement) -> None:
        self.table, self.columns, self.select = table, columns, select


@compiles(_ExactInsert)
def _compile(insert: _ExactInsert, compiler: SQLCompiler, **options: Any) -> str:
    quote = compiler.preparer.quote
    overriding = "OVERRIDING SYSTEM VALUE" if compiler.dialect.name == Dialect.POSTGRESQL else ""
    columns = ", ".join(map(quote, insert.columns))
    select = compiler.process(insert.select, **options)
    return f"INSERT INTO {quote(insert.table)} ({columns}) {overriding} {select}"
