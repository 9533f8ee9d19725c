"""Bringing a catalog from an older version to this one. schema.py lists the migrations.

Each step, and each batch of a long step, runs under the database's lock and stores its progress in
the `facts` table. So any number of workers may start at once, and the next one resumes the work of
one that was killed. MySQL commits a change to a table by itself, before the progress is stored, so
such a step first checks whether it has been done.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Column, Connection, MetaData, Table, inspect, text
from sqlalchemy.schema import CreateColumn
from sqlalchemy.types import TypeEngine

from freshcrawl.errors import CmsError
from freshcrawl.messages import Template

FIRST_VERSIONS = {"schema": 1, "fingerprints": 1}
# Both facts exist only while a migration is unfinished.
_STEP, _CURSOR = "migration_step", "migration_cursor"

_NEWER = Template(
    "newer_catalog",
    "The catalog in {where} has {name} version {found}, and this freshcrawl knows up to "
    "{known}; upgrade freshcrawl",
)
_NO_VERSION = Template(
    "catalog_without_version",
    "The catalog in {where} has {name} version {found}, which no freshcrawl writes; restore its"
    " facts table from a backup",
)


class MigrationStep(Protocol):
    """One change to the catalog whose tables' names begin with `prefix`.

    A step that changes rows may work in batches. It returns a cursor, with which it is called for
    the next batch, or None when it is done. The first cursor is 0, and each batch is committed
    together with its cursor. One step never changes both tables and rows.
    """

    def __call__(self, connection: Connection, prefix: str, cursor: int, /) -> int | None: ...


@dataclass(frozen=True)
class Migration:
    """The steps that raise one of the catalog's versions, which `fact` names, to `version`."""

    fact: str
    version: int
    steps: Sequence[MigrationStep] = ()


@dataclass(frozen=True)
class CreateTables:
    """Creates those of some tables and their indexes that are missing."""

    define: Callable[[MetaData, str], Sequence[Table]]  # takes the prefix

    def __call__(self, connection: Connection, prefix: str, cursor: int = 0) -> None:
        for table in self.define(MetaData(), prefix):
            table.create(connection, checkfirst=True)
            for index in table.indexes:
                index.create(connection, checkfirst=True)


@dataclass(frozen=True)
class AddColumn:
    """Adds a column, which is NULL in the existing rows. `table` is named without the prefix."""

    table: str
    name: str
    type: TypeEngine[Any]

    def __call__(self, connection: Connection, prefix: str, cursor: int) -> None:
        table = f"{prefix}_{self.table}"
        if all(each["name"] != self.name for each in inspect(connection).get_columns(table)):
            column = CreateColumn(Column(self.name, self.type)).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {column}")


def latest_versions(migrations: Sequence[Migration]) -> dict[str, int]:
    return FIRST_VERSIONS | {each.fact: each.version for each in migrations}


def check_versions(facts: Mapping[str, int], known: Mapping[str, int], where: str) -> None:
    """Refuse a catalog that a newer freshcrawl has migrated, or that has no valid version."""
    for name, latest in known.items():
        stored = facts.get(name, 0)
        if stored > latest:
            raise CmsError(_NEWER(where=where, name=name, found=stored, known=latest))
        if stored < 1:
            raise CmsError(_NO_VERSION(where=where, name=name, found=stored))


def is_outdated(facts: Mapping[str, int], migrations: Sequence[Migration]) -> bool:
    return _STEP in facts or any(facts[each.fact] < each.version for each in migrations)


def migrate_one_step(
    connection: Connection, prefix: str, facts: Mapping[str, int], migrations: Sequence[Migration]
) -> None:
    """Do the next step or batch, if any. The caller holds the lock, and read `facts` under it."""
    table = f"{prefix}_facts"

    def store(name: str, amount: int) -> None:
        update = text(f"UPDATE {table} SET amount = :amount WHERE name = :name")
        connection.execute(update, {"name": name, "amount": amount})

    begun = [each for each in migrations if facts[each.fact] >= each.version]
    if _STEP not in facts:
        if len(begun) < len(migrations):
            # The version rises first, so that older workers stop before the first step.
            store(migrations[len(begun)].fact, migrations[len(begun)].version)
            connection.execute(text(f"INSERT INTO {table} VALUES ('{_STEP}', 0), ('{_CURSOR}', 0)"))
    elif facts[_STEP] == len(begun[-1].steps):
        connection.execute(text(f"DELETE FROM {table} WHERE name IN ('{_STEP}', '{_CURSOR}')"))
    else:
        cursor = begun[-1].steps[facts[_STEP]](connection, prefix, facts[_CURSOR])
        store(_CURSOR, cursor or 0)
        if cursor is None:
            store(_STEP, facts[_STEP] + 1)
