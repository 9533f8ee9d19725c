"""One live table's share of an article, and the statements that reach it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from freshcrawl.targets.sql.columns import Column, LiveTable


def untyped(value: object) -> sa.BindParameter[Any]:
    """Return a parameter with no cast, so that PostgreSQL reads it as the column's own type."""
    return sa.bindparam(None, value, type_=sa.types.NullType())


@dataclass(frozen=True, eq=False)
class TablePart:
    """The rows of `live` whose `key` is an article's id and that match `where`.

    Column names are spelled as the database spells them. Statements are built once, and take the
    article's id as `id_`, or several as `ids_`.
    """

    live: LiveTable
    key: str
    where: Mapping[str, Sequence[str | int]]

    @property
    def name(self) -> str:
        return self.live.name

    def column(self, name: str) -> Column:
        return self.live.columns[name.lower()]

    @cached_property
    def stored_columns(self) -> list[str]:
        """The columns that an exact copy of a row consists of."""
        return [each.name for each in self.live.columns.values() if not each.is_computed]

    @cached_property
    def required_columns(self) -> list[Column]:
        return [column for column in self.live.columns.values() if column.needs_value]

    @cached_property
    def table(self) -> sa.TableClause:
        return sa.table(self.name, *(sa.column(each.name) for each in self.live.columns.values()))

    @cached_property
    def id(self) -> sa.ColumnClause[int]:
        return self.table.c[self.key]

    @cached_property
    def belongs(self) -> sa.ColumnElement[bool]:
        conditions = (
            self.table.c[name].in_([untyped(value) for value in values])
            for name, values in self.where.items()
        )
        return sa.and_(sa.true(), *conditions)

    @cached_property
    def of_one(self) -> sa.ColumnElement[bool]:
        return sa.and_(self.id == sa.bindparam("id_"), self.belongs)

    @cached_property
    def of_many(self) -> sa.ColumnElement[bool]:
        return sa.and_(self.id.in_(sa.bindparam("ids_", expanding=True)), self.belongs)

    @cached_property
    def insert(self) -> sa.Insert:
        return sa.insert(self.table)

    @cached_property
    def insert_returning_id(self) -> sa.Executable:
        return self.insert.returning(self.id)

    @cached_property
    def update(self) -> sa.Update:
        return sa.update(self.table).where(self.of_one)

    @cached_property
    def delete(self) -> sa.Delete:
        return sa.delete(self.table).where(self.of_many)

    @cached_property
    def select(self) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*(self.table.c[name] for name in self.stored_columns)).where(self.of_many)

    @cached_property
    def highest_id(self) -> sa.Executable:
        """Counts every row of the table, articles or not."""
        return sa.select(sa.func.coalesce(sa.func.max(self.id), 0))

    def equals(self, values: Mapping[str, object]) -> sa.ColumnElement[bool]:
        conditions = (
            self.table.c[name].is_(None) if value is None else self.table.c[name] == untyped(value)
            for name, value in values.items()
        )
        return sa.and_(sa.true(), *conditions)
