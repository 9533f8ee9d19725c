"""A profile matched against the live tables of one database."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, TextClause, text

from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import CmsError
from freshcrawl.targets.sql.columns import Column, ColumnKind, LiveTable, inspect_table, table_names
from freshcrawl.targets.sql.parts import TablePart
from freshcrawl.targets.sql.profile import SHARD, ArticleTable, Profile, RelatedTable
from freshcrawl.targets.sql.status import StatusMapping
from freshcrawl.targets.sql.templates import Template, parse_template
from freshcrawl.wording import one_line

# An article cannot be stored without the columns that hold these.
_ESSENTIAL = ("title", "content", "source_url")


@dataclass(frozen=True, eq=False)
class Place(TablePart):
    """A live table that one of the profile's tables keeps its rows in."""

    spec: ArticleTable
    # The number in a sharded table's name.
    shard: str | None = None
    for_unpublished: bool = False

    @cached_property
    def on_update(self) -> dict[Column, Template]:
        return self._present(self.spec.write)

    @cached_property
    def on_insert(self) -> dict[Column, Template]:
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

    def _present(self, values: Mapping[str, str | int]) -> dict[Column, Template]:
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
    tables: tuple[tuple[Place, ...], ...]
    related: tuple[TablePart, ...]
    # All the tables of the database.
    names: list[str]

    @property
    def first(self) -> Place:
        """The table that gives an article its id."""
        return self.tables[0][0]

    @cached_property
    def places(self) -> list[Place]:
        return [place for places in self.tables for place in places]

    @cached_property
    def parts(self) -> list[TablePart]:
        """Every (table, key) that makes up an article, with none inside another."""
        whole = {(part.name, part.key) for part in self.related if not part.where}
        own = [place for place in self.places if (place.name, place.key) not in whole]
        return [*own, *self.related]

    def holders_of(self, field: str) -> list[Place]:
        """Return the places of the first table that holds this field."""
        holders = ([each for each in places if each.column_of(field)] for places in self.tables)
        return next(filter(None, holders), [])

    def column_of(self, field: str) -> Column | None:
        return next((place.column_of(field) for place in self.holders_of(field)), None)

    @cached_property
    def status_place(self) -> Place | None:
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
    tables = tuple(tuple(_places(connection, spec, prefix, names)) for spec in profile.table)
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


def _places(
    connection: Connection, spec: ArticleTable, prefix: str, names: list[str]
) -> Iterator[Place]:
    for wanted in filter(None, (spec.name, spec.unpublished_name)):
        for name, shard in _matching(prefix + wanted, names):
            live = inspect_table(connection, name)
            for column in filter(None, map(spec.column_of, _ESSENTIAL)):
                if column not in spec.optional:
                    _spelled(live, column)
            yield Place(live, *_selector(live, spec), spec, shard, wanted != spec.name)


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
