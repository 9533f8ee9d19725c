"""The statements that write one article across the tables of its layout."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection

from freshcrawl.database.address import Dialect
from freshcrawl.errors import CmsError
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.fields import Fields, blank
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import Place, TableLayout
from freshcrawl.targets.sql.profile import SHARD

Values = dict[str, Any]

_NEED_ID = frozenset({"id", "slug"})


class Edits:
    """Runs inside the critical section, and tells the journal of each write before it is made."""

    def __init__(self, layout: TableLayout, journal: Journal) -> None:
        self._layout = layout
        self._journal = journal
        first = layout.first
        self._after_id = {
            column: template
            for column, template in first.on_insert.items()
            if template.fields & _NEED_ID
        }

    def insert(self, connection: Connection, fields: Fields, state: PostState) -> int:
        """Write a new article's rows and return its id, which `fields` may already name."""
        written = self._insert_first(connection, fields, state)
        assert fields.id is not None
        for places in self._layout.tables[1:]:
            place = _choose(places, state, written)
            values = self._new_row(place, fields, state)
            if not _is_empty_extra(place, values):
                connection.execute(place.insert, _completed(place, values))
                written |= values
        return fields.id

    def _insert_first(self, connection: Connection, fields: Fields, state: PostState) -> Values:
        first = self._layout.first
        values = self._new_row(first, fields, state)
        self._journal.before_new(connection, values, fields.title, fields.content)
        row = _completed(first, values)
        if fields.id is not None:
            connection.execute(first.insert, row)
            return values
        if connection.dialect.name == Dialect.POSTGRESQL:
            fields.id = connection.scalar(first.insert_returning_id, row)
        else:
            fields.id = connection.execute(first.insert, row).lastrowid
        if self._after_id:
            late = {each.name: fields.value(value, each) for each, value in self._after_id.items()}
            connection.execute(first.update, {"id_": fields.id, **late})
        return values

    def _new_row(self, place: Place, fields: Fields, state: PostState) -> Values:
        values = {
            column.name: fields.value(template, column)
            for column, template in place.on_insert.items()
            if fields.id is not None or column not in self._after_id
        }
        values |= {name: allowed[0] for name, allowed in place.where.items()}
        values[place.key] = fields.id
        if place.status:
            values[place.status.column.name] = place.status.value_for(state)
        return {name: value for name, value in values.items() if value is not None}

    def update(self, connection: Connection, fields: Fields, only: str | None = None) -> None:
        """Write the columns that follow the source, or just those that use the field `only`."""
        assert fields.id is not None
        for places in self._layout.tables:
            for place in places:
                values = {
                    column.name: value
                    for column, template in place.on_update.items()
                    if only is None or only in template.fields
                    if (value := fields.value(template, column)) is not None
                }
                if values and not self._change(connection, place, fields.id, values):
                    self._add_extra(connection, place, fields)

    def _add_extra(self, connection: Connection, place: Place, fields: Fields) -> None:
        if fields.id is not None and _is_extra(place):
            self._journal.before_replace(connection, place, [fields.id])
            values = self._new_row(place, fields, PostState.PUBLISHED)
            connection.execute(place.insert, _completed(place, values))

    def set_state(self, connection: Connection, article_id: int, state: PostState) -> None:
        seen: Values = {}
        for places in self._layout.tables:
            for place in places:
                if place.status and (value := place.status.value_for(state)) is not None:
                    values: Values = {place.status.column.name: value}
                    if state is PostState.PUBLISHED:
                        values |= {each.column: each.usual for each in place.status.overrides}
                    self._change(connection, place, article_id, values)
            if any(len(each) > 1 for each in self._layout.tables):
                seen |= self._settle(connection, places, article_id, state, seen)

    def _settle(
        self,
        connection: Connection,
        places: Sequence[Place],
        article_id: int,
        state: PostState,
        seen: Values,
    ) -> Values:
        """Move the article's row to the place for `state`, and return that row."""
        ids = {"ids_": [article_id]}
        home = _choose(places, state, seen)
        for place in places:
            if row := connection.execute(place.select, ids).mappings().first():
                if place is not home:
                    self._journal.before_replace(connection, place, [article_id])
                    self._journal.before_replace(connection, home, [article_id])
                    shared = {name: row[name] for name in home.stored_columns if name in row}
                    connection.execute(home.insert, _completed(home, shared))
                    connection.execute(place.delete, ids)
                return dict(row)
        return {}

    def _change(self, connection: Connection, place: Place, article_id: int, values: Values) -> int:
        self._journal.before_update(connection, place, article_id, values)
        return connection.execute(place.update, {"id_": article_id, **values}).rowcount


def _choose(places: Sequence[Place], state: PostState, earlier: Mapping[str, Any]) -> Place:
    """Return the place for a row, given the article's rows in the tables before this one."""
    spec = places[0].spec
    unpublished = state is not PostState.PUBLISHED and spec.unpublished_name is not None
    name = spec.unpublished_name if unpublished and spec.unpublished_name else spec.name
    column = SHARD.search(name)
    shard = str(earlier.get(column[1])) if column else None
    for place in places:
        if (place.for_unpublished, place.shard) == (unpublished, shard):
            return place
    raise CmsError(
        f"The CMS has no table {name} for the value {shard}; "
        "give that column the number of a table that exists, in an earlier [[table]] of the profile"
    )


def _is_extra(place: Place) -> bool:
    """Whether the place holds the source URL alone, as a row of WordPress's postmeta does."""
    used = {name for template in place.on_insert.values() for name in template.fields}
    return used == {"source_url"}


def _is_empty_extra(place: Place, values: Values) -> bool:
    url = place.column_of("source_url")
    return url is not None and url.name not in values and _is_extra(place)


def _completed(place: Place, values: Values) -> Values:
    """Add a blank for each column that must have a value and has none."""
    lacking = [column for column in place.required_columns if column.name not in values]
    if not lacking:
        return values
    now = datetime.now(UTC)
    return values | {column.name: blank(column, now) for column in lacking}
