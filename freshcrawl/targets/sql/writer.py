"""Writing the rows of one article."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from freshcrawl.database.statements import insert_row, send
from freshcrawl.errors import CmsError
from freshcrawl.messages import Template
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.columns import Column
from freshcrawl.targets.sql.details import DetailWriter
from freshcrawl.targets.sql.fields import blank, with_blanks
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import BoundTable, TableLayout
from freshcrawl.targets.sql.profile import DETAIL_PLACEHOLDERS, SHARD
from freshcrawl.targets.sql.terms import PostValues

_NO_SHARD = Template(
    "profile_writer.no_shard",
    "The CMS has no table {table} for the value {value}; give that column the number of a "
    "table that exists, in an earlier [[table]] of the profile",
)


Values = dict[str, Any]

_NEED_ID = frozenset({"id", "slug", "numbered_slug", "cover_id"})


class RowWriter:
    """Writes one article's rows, each after its journal entry. The caller holds the lock."""

    def __init__(self, layout: TableLayout, journal: Journal, details: DetailWriter) -> None:
        self._layout = layout
        self._details = details
        self._journal = journal
        first = layout.first
        self._after_id = {
            column: template
            for column, template in (first.on_insert | first.on_request).items()
            if template.fields & _NEED_ID
        }

    def insert(self, connection: Connection, fields: PostValues, state: PostState) -> int:
        """Write a new article's rows and return its id, which `fields` may already name."""
        first_row = self._insert_first(connection, fields, state)
        assert fields.id is not None
        written, used = dict(first_row), [self._layout.first]
        for bound_tables in self._layout.tables[1:]:
            bound = _table_for(bound_tables, state, written)
            values = self._new_row(bound, fields, state)
            if not _is_needless(bound, values):
                send(connection, bound.insert, with_blanks(bound, values))
                written |= values
                used.append(bound)
        if fields.article.post.slug:
            for bound in used:
                _shorten_slug(connection, bound, fields)
        self._details.insert(connection, fields, state, first_row)
        return fields.id

    def _insert_first(self, connection: Connection, fields: PostValues, state: PostState) -> Values:
        first = self._layout.first
        values = self._new_row(first, fields, state)
        self._journal.before_new(connection, values, fields.title, fields.content)
        row = with_blanks(first, values)
        if fields.id is not None:
            send(connection, first.insert, row)
            return values
        fields.id = insert_row(connection, first.insert, row, first.id)
        requested = self._details.columns(first, fields)
        with_id = {
            column.name: value
            for column, template in self._after_id.items()
            if column in requested or column in first.on_insert
            if (value := fields.value(template, column)) is not None
        }
        if with_id:
            send(connection, first.update, {"id_": fields.id, **with_id})
        return values

    def _new_row(self, bound: BoundTable, fields: PostValues, state: PostState) -> Values:
        values = {
            column.name: value
            for templates in (bound.on_insert, self._details.columns(bound, fields))
            for column, template in templates.items()
            if fields.id is not None or column not in self._after_id
            if (value := fields.value(template, column)) is not None
        }
        values |= {name: allowed[0] for name, allowed in bound.where.items()}
        values[bound.key] = fields.id
        if bound.status:
            values[bound.status.column.name] = bound.status.value_for(state)
        return {name: value for name, value in values.items() if value is not None}

    def update(
        self,
        connection: Connection,
        fields: PostValues,
        only: str | None = None,
        clear: Collection[str] = (),
    ) -> None:
        """Write the profile's `write` columns, or just those that use the placeholder `only`.

        A column with no new value is left as it is, unless it holds a detail named in `clear`.
        """
        assert fields.id is not None
        for bound_tables in self._layout.tables:
            for bound in bound_tables:
                values = {
                    column.name: value
                    for column, template in bound.on_update.items()
                    if only is None or only in template.fields
                    if (value := fields.value(template, column)) is not None
                }
                emptied = {
                    column.name: None if column.nullable else blank(column, fields.now)
                    for column, template in bound.on_update.items()
                    if template.detail in clear
                }
                if only is None:
                    values |= self._details.changes(connection, bound, fields, clear)
                if not (values or emptied):
                    continue
                if not self._change(connection, bound, fields.id, emptied | values):
                    self._add_optional_row(connection, bound, fields)

    def _add_optional_row(
        self, connection: Connection, bound: BoundTable, fields: PostValues
    ) -> None:
        if fields.id is None or not _is_optional(bound):
            return
        values = self._new_row(bound, fields, PostState.PUBLISHED)
        if not _is_needless(bound, values):
            self._journal.before_replace(connection, bound, [fields.id])
            connection.execute(bound.insert, with_blanks(bound, values))

    def set_state(self, connection: Connection, article_id: int, state: PostState) -> None:
        seen: Values = {}
        for bound_tables in self._layout.tables:
            for bound in bound_tables:
                if bound.status and (value := bound.status.value_for(state)) is not None:
                    values: Values = {bound.status.column.name: value}
                    if state is PostState.PUBLISHED:
                        values |= {each.column: each.usual for each in bound.status.overrides}
                    self._change(connection, bound, article_id, values)
            if any(len(each) > 1 for each in self._layout.tables):
                seen |= self._move_row(connection, bound_tables, article_id, state, seen)
        self._details.set_state(connection, article_id, state)

    def _move_row(
        self,
        connection: Connection,
        bound_tables: Sequence[BoundTable],
        article_id: int,
        state: PostState,
        seen: Values,
    ) -> Values:
        """Move the article's row to the table for `state`, and return that row."""
        ids = {"ids_": [article_id]}
        destination = _table_for(bound_tables, state, seen)
        for bound in bound_tables:
            if row := connection.execute(bound.select, ids).mappings().first():
                if bound is not destination:
                    self._journal.before_replace(connection, bound, [article_id])
                    self._journal.before_replace(connection, destination, [article_id])
                    shared = {name: row[name] for name in destination.stored_columns if name in row}
                    connection.execute(destination.insert, with_blanks(destination, shared))
                    connection.execute(bound.delete, ids)
                return dict(row)
        return {}

    def _change(
        self, connection: Connection, bound: BoundTable, article_id: int, values: Values
    ) -> int:
        self._journal.before_update(connection, bound, article_id, values)
        return connection.execute(bound.update, {"id_": article_id, **values}).rowcount


def _table_for(
    bound_tables: Sequence[BoundTable], state: PostState, earlier: Mapping[str, Any]
) -> BoundTable:
    """Return the table for a row, given the article's rows in the tables before this one."""
    spec = bound_tables[0].spec
    unpublished = state is not PostState.PUBLISHED and spec.unpublished_name is not None
    name = spec.unpublished_name if unpublished and spec.unpublished_name else spec.name
    column = SHARD.search(name)
    shard = str(earlier.get(column[1])) if column else None
    for bound in bound_tables:
        if (bound.for_unpublished, bound.shard) == (unpublished, shard):
            return bound
    raise CmsError(_NO_SHARD(table=name, value=str(shard)))


def _is_optional(bound: BoundTable) -> bool:
    """Whether its row holds only values that an article may lack, as in WordPress's postmeta."""
    used = {name.partition(".")[0] for each in bound.on_insert.values() for name in each.fields}
    return bool(used or bound.spec.requested) and used <= {"source_url", *DETAIL_PLACEHOLDERS}


def _is_needless(bound: BoundTable, values: Values) -> bool:
    """Whether the row is optional, and the article has none of the values that it is for."""
    templates = bound.on_insert | bound.on_request
    columns = (column.name for column, template in templates.items() if template.fields)
    return values.keys().isdisjoint(columns) and _is_optional(bound)


def _shorten_slug(connection: Connection, bound: BoundTable, fields: PostValues) -> None:
    """Take the id off the end of a new article's slug, unless another row has that slug."""
    column = bound.column_of("slug")
    if column is not None and (slug := fields.readable_slug(column)):
        send(connection, _set_if_free(bound, column), {"id_": fields.id, "slug_": slug})


@lru_cache(maxsize=16)
def _set_if_free(bound: BoundTable, column: Column) -> sa.Update:
    slug = sa.bindparam("slug_", type_=sa.types.NullType())
    others = bound.table.alias()
    # MySQL reads the table that it updates only through a subquery that it has to store first.
    taken = sa.select(others.c[column.name]).where(others.c[column.name] == slug).limit(1)
    return bound.update.where(~sa.select(taken.subquery()).exists()).values({column.name: slug})
