"""One live table's share of an article, and the statements that reach it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, TextClause, text

from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import CmsError
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.columns import Column, ColumnKind, LiveTable, inspect_table, table_names
from freshcrawl.targets.sql.profile import (
    SHARD,
    ArticleTable,
    Profile,
    RelatedTable,
    StatusColumn,
    ValueTemplate,
    parse_template,
)
from freshcrawl.wording import one_line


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


_NUMERIC = (ColumnKind.INTEGER, ColumnKind.NUMBER, ColumnKind.BOOLEAN)


@dataclass(frozen=True)
class Override:
    """A row whose `column` is not `usual` is in `state`, whatever its status says."""

    column: str
    usual: str | int
    state: PostState


@dataclass(frozen=True)
class StatusMapping:
    """A live status column."""

    column: Column
    states: StatusColumn
    overrides: tuple[Override, ...] = ()

    @classmethod
    def of(cls, live: LiveTable, states: StatusColumn | None) -> "StatusMapping | None":
        if states is None or states.column.lower() not in live.columns:
            return None
        rules = ((PostState.TRASHED, states.trashed_unless), (PostState.DRAFT, states.draft_unless))
        overrides = tuple(
            Override(live.columns[name.lower()].name, usual, state)
            for state, unless in rules
            for name, usual in unless.items()
            if name.lower() in live.columns
        )
        return cls(live.columns[states.column.lower()], states, overrides)

    def value_for(self, state: PostState) -> str | int | None:
        """Return what to write, or None if none of the profile's values suits the column."""
        values = self.states.values(state)
        if state is not PostState.PUBLISHED:
            values += self.states.draft
        value = next((value for value in values if self._suits(value)), None)
        if value is None:
            return None
        return int(value) if self.column.kind is ColumnKind.INTEGER else str(value)

    def state_of(self, value: object, others: Sequence[object] = ()) -> PostState:
        """Read the status, and the values of the columns in `overrides`.

        Where states share a value, the one that lists it earliest is read.
        """
        for override, other in zip(self.overrides, others, strict=False):
            if other is not None and _spelling(other) != _spelling(override.usual):
                return override.state
        return self._readings.get(_spelling(value), self.states.other)

    @cached_property
    def _readings(self) -> dict[str, PostState]:
        ranked = sorted(
            ((rank, order, _spelling(value)), state)
            for order, state in enumerate(PostState)
            for rank, value in enumerate(self.states.values(state))
        )
        return {spelling: state for (_, _, spelling), state in reversed(ranked)}

    def _suits(self, value: str | int) -> bool:
        if self.column.choices:
            return str(value) in self.column.choices
        if self.column.kind in _NUMERIC:
            return str(value).removeprefix("-").isdecimal()
        return len(str(value)) <= (self.column.max_chars or len(str(value)))


def _spelling(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value).strip().lower()


# An article cannot be stored without the columns that hold these.
_ESSENTIAL = ("title", "content", "source_url")


@dataclass(frozen=True, eq=False)
class BoundTable(TablePart):
    """A live table that one of the profile's tables keeps its rows in."""

    spec: ArticleTable
    # The number in a sharded table's name.
    shard: str | None = None
    for_unpublished: bool = False

    @cached_property
    def on_update(self) -> dict[Column, ValueTemplate]:
        return self._present(self.spec.write)

    @cached_property
    def on_insert(self) -> dict[Column, ValueTemplate]:
        return self._present(self.spec.insert) | self.on_update

    @cached_property
    def status(self) -> StatusMapping | None:
        return StatusMapping.of(self.live, self.spec.state)

    @cached_property
    def lacking(self) -> list[str]:
        """The columns that the profile expects and the table lacks, which are passed over."""
        spec = self.spec
        named = [*spec.insert, *spec.write, *([spec.state.column] if spec.state else [])]
        known = {*self.live.columns, *(name.lower() for name in spec.optional)}
        return [name for name in named if name.lower() not in known]

    def column_of(self, field: str) -> Column | None:
        return self._holders.get(field)

    @cached_property
    def _holders(self) -> dict[str | None, Column]:
        columns = [*self.on_update.items(), *self.on_insert.items()]
        return {template.only_field: column for column, template in reversed(columns)}

    def _present(self, values: Mapping[str, str | int]) -> dict[Column, ValueTemplate]:
        columns = ((self.live.columns.get(name.lower()), value) for name, value in values.items())
        return {
            column: parse_template(value)
            for column, value in columns
            if column and not column.is_computed
        }


@dataclass(frozen=True)
class TableLayout:
    profile: Profile
    prefix: str
    # For each of the profile's tables, its places. Most have one.
    tables: tuple[tuple[BoundTable, ...], ...]
    related: tuple[TablePart, ...]
    # All the tables of the database.
    names: list[str]

    @property
    def first(self) -> BoundTable:
        """The table that gives an article its id."""
        return self.tables[0][0]

    @cached_property
    def places(self) -> list[BoundTable]:
        return [place for places in self.tables for place in places]

    @cached_property
    def parts(self) -> list[TablePart]:
        """Every (table, key) that makes up an article, with none inside another."""
        whole = {(part.name, part.key) for part in self.related if not part.where}
        own = [place for place in self.places if (place.name, place.key) not in whole]
        return [*own, *self.related]

    def holders_of(self, field: str) -> list[BoundTable]:
        """Return the places of the first table that holds this field."""
        holders = ([each for each in places if each.column_of(field)] for places in self.tables)
        return next(filter(None, holders), [])

    def column_of(self, field: str) -> Column | None:
        return next((place.column_of(field) for place in self.holders_of(field)), None)

    @cached_property
    def status_place(self) -> BoundTable | None:
        """The place whose status column is the one to read."""
        return next((place for place in self.places if place.status), None)

    def find(self, name: str) -> list[str]:
        """Return the live tables that a name in the profile stands for."""
        return [found for found, _ in _matching(self.prefix + name, self.names)]

    def statements(self, *queries: str | None) -> list[TextClause]:
        """Return the profile's SQL with its prefix, less any that needs a table the site lacks."""
        return [
            text(sql.replace("{prefix}", self.prefix))
            for sql in queries
            if sql and all(map(self.find, re.findall(r"\{prefix\}(\w+)", sql)))
        ]


def bind_layout(connection: Connection, profile: Profile, prefix: str) -> TableLayout:
    """Inspect the profile's tables. Raises CmsError if one of them lacks what it must have."""
    names = table_names(connection)
    for spec in profile.table:
        for wanted in filter(None, (spec.name, spec.unpublished_name)):
            if not _matching(prefix + wanted, names):
                raise _missing(prefix + wanted, prefixes_of(profile, names), prefix)
    tables = tuple(tuple(_bound_tables(connection, spec, prefix, names)) for spec in profile.table)
    first = tables[0][0]
    key = first.column(first.key)
    if key.type and key.kind not in (ColumnKind.INTEGER, ColumnKind.NUMBER):
        raise CmsError(
            f"The CMS's key {first.name}.{key.name} is {key.type}, and must be a whole number; "
            "add an auto-increment column and name it as the key in a copy of the profile"
        )
    related = []
    for side in profile.related:
        for name, _ in _matching(prefix + side.name, names):
            live = inspect_table(connection, name)
            related.append(TablePart(live, *_selector(live, side)))
    return TableLayout(profile, prefix, tables, tuple(related), names)


def prefixes_of(profile: Profile, names: list[str]) -> list[str]:
    """Return the prefixes under which the database has all of the profile's tables."""
    first = profile.table[0].name
    candidates = (name.removesuffix(first) for name in names if name.endswith(first))
    return [
        prefix
        for prefix in candidates
        if not prefix.startswith("freshcrawl_")
        and (prefix.endswith("_") or len(profile.table) > 1)
        and all(_matching(prefix + spec.name, names) for spec in profile.table)
    ]


def _matching(pattern: str, names: list[str]) -> list[tuple[str, str | None]]:
    """Return the tables of that name, each with its shard's number if the name leaves one open."""
    regex = re.escape(SHARD.sub("\0", pattern)).replace("\0", r"(\d+)")
    for flags in (re.NOFLAG, re.IGNORECASE):
        if found := [match for name in names if (match := re.fullmatch(regex, name, flags))]:
            return [(match[0], match[1] if match.groups() else None) for match in found]
    return []


def _bound_tables(
    connection: Connection, spec: ArticleTable, prefix: str, names: list[str]
) -> Iterator[BoundTable]:
    for wanted in filter(None, (spec.name, spec.unpublished_name)):
        for name, shard in _matching(prefix + wanted, names):
            live = inspect_table(connection, name)
            for column in filter(None, map(spec.column_of, _ESSENTIAL)):
                if column not in spec.optional:
                    _spelled(live, column)
            yield BoundTable(live, *_selector(live, spec), spec, shard, wanted != spec.name)


def _selector(live: LiveTable, spec: RelatedTable) -> tuple[str, dict[str, tuple[str | int, ...]]]:
    where = {_spelled(live, name): value for name, value in spec.where.items()}
    return _spelled(live, spec.key), where


def _spelled(live: LiveTable, name: str) -> str:
    if name.lower() not in live.columns:
        raise CmsError(
            f"The CMS's table {live.name} has no column {name}; add it, or name a profile that "
            f"fits in FRESHCRAWL_CMS_PROFILE (it has {one_line(', '.join(live.columns), 200)})"
        )
    return live.columns[name.lower()].name


def _missing(table: str, fitting: list[str], prefix: str) -> MissingTable:
    fix = "check FRESHCRAWL_CMS_PROFILE and FRESHCRAWL_CMS_PREFIX with `freshcrawl doctor`"
    if others := [each for each in fitting if each != prefix]:
        fix = f"the prefix seems wrong, so set FRESHCRAWL_CMS_PREFIX to {' or '.join(others[:3])}"
    return MissingTable(f"The CMS database has no table {table}; {fix}")
