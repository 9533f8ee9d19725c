"""A profile bound to the tables that one database really has."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, TextClause, text

from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import CmsError
from freshcrawl.messages import Template
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.columns import Column, ColumnKind, LiveTable, inspect_table, table_names
from freshcrawl.targets.sql.profile import (
    SHARD,
    ArticleTable,
    Profile,
    RelatedTable,
    RepeatedTable,
    StatusColumn,
    ValueTemplate,
    parse_template,
)
from freshcrawl.wording import one_line

_BAD_KEY = Template(
    "profile_layout.bad_key",
    "The CMS's key {table}.{key} is {type}, and must be a whole number; add an "
    "auto-increment column and name it as the key in a copy of the profile",
)
_NO_COLUMN = Template(
    "profile_layout.no_column",
    "The CMS's table {table} has no column {name}; add it, or name a profile that fits in "
    "FRESHCRAWL_CMS_PROFILE (it has {columns})",
)
_CHECK_PROFILE = Template(
    "profile_layout.check_profile", "check FRESHCRAWL_CMS_PROFILE and FRESHCRAWL_CMS_PREFIX"
)
_WRONG_PREFIX = Template(
    "profile_layout.wrong_prefix",
    "the prefix seems wrong, so set FRESHCRAWL_CMS_PREFIX to {prefixes}",
)
_NO_TABLE = Template("profile_layout.no_table", "The CMS database has no table {table}; {fix}")


def untyped(value: object) -> sa.BindParameter[Any]:
    """Return a parameter with no cast, so that PostgreSQL reads it as the column's own type."""
    return sa.bindparam(None, value, type_=sa.types.NullType())


@dataclass(frozen=True, eq=False)
class TablePart:
    """The rows of one table that belong to articles, and the statements that read and write them.

    They are the rows of `live` whose `key` is an article's id and that match `where`. Columns are
    named as the database spells them. Each statement is built once, and takes the article's id
    as `id_`, or several as `ids_`.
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
        """The highest id of any row, whether or not it is an article's."""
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
    """Converts between a table's status column and `PostState`."""

    column: Column
    states: StatusColumn
    overrides: tuple[Override, ...] = ()

    @classmethod
    def of(cls, live: LiveTable, states: StatusColumn | None) -> "StatusMapping | None":
        if states is None or states.column.lower() not in live.columns:
            return None
        conditions = (
            (PostState.TRASHED, states.trashed_unless),
            (PostState.DRAFT, states.draft_unless),
        )
        overrides = tuple(
            Override(live.columns[name.lower()].name, usual, state)
            for state, unless in conditions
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
            if other is not None and _comparable(other) != _comparable(override.usual):
                return override.state
        return self._state_by_value.get(_comparable(value), self.states.other)

    @cached_property
    def _state_by_value(self) -> dict[str, PostState]:
        ranked = sorted(
            ((rank, order, _comparable(value)), state)
            for order, state in enumerate(PostState)
            for rank, value in enumerate(self.states.values(state))
        )
        return {stored: state for (_, _, stored), state in reversed(ranked)}

    def _suits(self, value: str | int) -> bool:
        if self.column.choices:
            return str(value) in self.column.choices
        if self.column.kind in _NUMERIC:
            return str(value).removeprefix("-").isdecimal()
        return len(str(value)) <= (self.column.max_chars or len(str(value)))


def _comparable(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value).strip().lower()


# An article cannot be stored without the columns that hold these.
_ESSENTIAL = ("title", "content", "source_url")


@dataclass(frozen=True, eq=False)
class BoundTable(TablePart):
    """A table of the database that a [[table]] of the profile names, with its columns' values."""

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
    def on_request(self) -> dict[Column, ValueTemplate]:
        return self._present(self.spec.requested)

    @cached_property
    def status(self) -> StatusMapping | None:
        return StatusMapping.of(self.live, self.spec.state)

    @cached_property
    def lacking(self) -> list[str]:
        """The columns that the profile expects and the table lacks, which are skipped."""
        spec = self.spec
        named = [*spec.insert, *spec.write, *([spec.state.column] if spec.state else [])]
        known = {*self.live.columns, *(name.lower() for name in spec.optional)}
        return [name for name in named if name.lower() not in known]

    def column_of(self, field: str) -> Column | None:
        return self._columns_by_field.get(field)

    @cached_property
    def _columns_by_field(self) -> dict[str | None, Column]:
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
    """Where one database keeps each part of an article."""

    profile: Profile
    prefix: str
    # For each [[table]], the tables that it names: one, or its shards and its unpublished table.
    tables: tuple[tuple[BoundTable, ...], ...]
    related: tuple[TablePart, ...]
    # All the tables of the database.
    names: list[str]
    # For each [[repeated]] that the site has: its table, and then perhaps its unpublished table.
    repeated: tuple[tuple[RepeatedTable, tuple[BoundTable, ...]], ...] = ()

    @property
    def first(self) -> BoundTable:
        """The table that gives an article its id."""
        return self.tables[0][0]

    @cached_property
    def bound_tables(self) -> list[BoundTable]:
        return [bound for bound_tables in self.tables for bound in bound_tables]

    @cached_property
    def parts(self) -> list[TablePart]:
        """All the rows that make up an article. No row is in two parts."""
        whole = {(part.name, part.key) for part in self.related if not part.where}
        own = [bound for bound in self.bound_tables if (bound.name, bound.key) not in whole]
        parts = [*own, *self.related]
        for bound in (each for _, bound_tables in self.repeated for each in bound_tables):
            if not any(_contains(part, bound) for part in parts):
                parts.append(bound)
        return parts

    def tables_with(self, field: str) -> list[BoundTable]:
        """Return the tables of the first [[table]] that has a column for this field."""
        matching = (
            [each for each in bound_tables if each.column_of(field)] for bound_tables in self.tables
        )
        return next(filter(None, matching), [])

    def column_of(self, field: str) -> Column | None:
        return next((bound.column_of(field) for bound in self.tables_with(field)), None)

    @cached_property
    def status_table(self) -> BoundTable | None:
        """The table from which an article's state is read."""
        return next((bound for bound in self.bound_tables if bound.status), None)

    def find(self, name: str) -> list[str]:
        """Return the live tables that a name in the profile stands for."""
        return [found for found, _ in _matching(self.prefix + name, self.names)]

    @cached_property
    def network_prefix(self) -> str:
        """The prefix of the tables that the sites of a network share."""
        shared = self.profile.network_table
        if shared is None or self.find(shared):
            return self.prefix
        return re.sub(r"\d+_$", "", self.prefix)

    def statements(self, *queries: str | None) -> list[TextClause]:
        """Return the profile's SQL with its prefix, except what needs a table the site lacks."""
        prefixes = {"prefix": self.prefix, "network_prefix": self.network_prefix}
        return [
            text(_PREFIXED.sub(lambda found: prefixes[found[1]] + found[2], sql))
            for sql in queries
            if sql
            and all(
                _matching(prefixes[kind] + name, self.names)
                for kind, name in _PREFIXED.findall(sql)
                if name
            )
        ]


_PREFIXED = re.compile(r"\{(prefix|network_prefix)\}(\w*)")


def _contains(part: TablePart, other: TablePart) -> bool:
    is_same_table = (part.name, part.key) == (other.name, other.key)
    return is_same_table and part.where.items() <= other.where.items()


def bind_layout(connection: Connection, profile: Profile, prefix: str) -> TableLayout:
    """Inspect the profile's tables. Raises CmsError if one of them lacks what it must have."""
    names = table_names(connection)
    for spec in profile.table:
        for wanted in filter(None, (spec.name, spec.unpublished_name)):
            if not _matching(prefix + wanted, names):
                raise _missing(prefix + wanted, prefixes_of(profile, names), prefix)
    inspect = cache(partial(inspect_table, connection))  # a profile may name a table many times
    tables = tuple(tuple(_bound_tables(inspect, spec, prefix, names)) for spec in profile.table)
    first = tables[0][0]
    key = first.column(first.key)
    if key.type and key.kind not in (ColumnKind.INTEGER, ColumnKind.NUMBER):
        raise CmsError(_BAD_KEY(table=first.name, key=key.name, type=str(key.type)))
    related = []
    for side in profile.related:
        for name, _ in _matching(prefix + side.name, names):
            live = inspect(name)
            related.append(TablePart(live, *_selector(live, side)))
    repeated = tuple(
        (spec, found)
        for spec in profile.repeated
        if (found := tuple(_bound_tables(inspect, spec, prefix, names)))
        and not any(bound.lacking for bound in found)
    )
    return TableLayout(profile, prefix, tables, tuple(related), names, repeated)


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
    inspect: Callable[[str], LiveTable], spec: ArticleTable, prefix: str, names: list[str]
) -> Iterator[BoundTable]:
    for wanted in filter(None, (spec.name, spec.unpublished_name)):
        for name, shard in _matching(prefix + wanted, names):
            live = inspect(name)
            for column in filter(None, map(spec.column_of, _ESSENTIAL)):
                if column not in spec.optional:
                    _column_name(live, column)
            yield BoundTable(live, *_selector(live, spec), spec, shard, wanted != spec.name)


def _selector(live: LiveTable, spec: RelatedTable) -> tuple[str, dict[str, tuple[str | int, ...]]]:
    where = {_column_name(live, name): value for name, value in spec.where.items()}
    return _column_name(live, spec.key), where


def _column_name(live: LiveTable, name: str) -> str:
    if name.lower() not in live.columns:
        raise CmsError(
            _NO_COLUMN(table=live.name, name=name, columns=one_line(", ".join(live.columns), 200))
        )
    return live.columns[name.lower()].name


def _missing(table: str, fitting_prefixes: list[str], prefix: str) -> MissingTable:
    fix = _CHECK_PROFILE()
    if others := [each for each in fitting_prefixes if each != prefix]:
        fix = _WRONG_PREFIX(prefixes=" / ".join(others[:3]))
    return MissingTable(_NO_TABLE(table=table, fix=fix))
