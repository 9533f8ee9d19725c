"""Writing the details that a source asks for: `requested` columns and [[repeated]] rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from freshcrawl.database.statements import send
from freshcrawl.dedup.post import custom_field_names, tag_names
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql import php
from freshcrawl.targets.sql.columns import Column
from freshcrawl.targets.sql.fields import blank, with_blanks
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import BoundTable, TableLayout
from freshcrawl.targets.sql.profile import Placeholder, RepeatedTable, ValueTemplate
from freshcrawl.targets.sql.reader import as_text
from freshcrawl.targets.sql.terms import Item, PostValues, folded

Values = dict[str, Any]

_PHP_FIELDS = ValueTemplate((Placeholder("extra", is_formatted=True),))


class DetailWriter:
    """Writes nothing, and runs no statement, for an article whose source asks for nothing."""

    def __init__(self, layout: TableLayout, journal: Journal) -> None:
        self._layout, self._journal = layout, journal
        self._after_write = layout.statements(*layout.profile.after_write)
        self._field_query = layout.statements(layout.profile.fields.query)

    def columns(
        self, bound: BoundTable, fields: PostValues, clear: Collection[str] = ()
    ) -> dict[Column, ValueTemplate]:
        """Return the table's columns for the details that are asked for, or named in `clear`."""
        wanted = {*fields.article.post.details, *clear}
        if not wanted:
            return {}
        columns = {
            each: value for each, value in bound.on_request.items() if value.detail in wanted
        }
        names = (*custom_field_names(clear), *fields.article.custom_fields)
        for name in names if self._field_query else ():
            column = bound.live.columns.get(name.lower())
            is_free = column not in bound.on_insert and column not in bound.on_request
            if column and is_free and fields.lookups.has_row(self._field_query[0], column.name):
                columns[column] = ValueTemplate((Placeholder(f"extra.{name}"),))
        return columns

    def changes(
        self, connection: Connection, bound: BoundTable, fields: PostValues, clear: Collection[str]
    ) -> Values:
        """Return what an update writes in those columns. A value that is not ours stays."""
        if not (columns := self.columns(bound, fields, clear)):
            return {}
        row = dict(connection.execute(bound.select, {"ids_": [fields.id]}).mappings().first() or {})
        replaced = custom_field_names(clear)
        changes: Values = {}
        for column, template in columns.items():
            old = row.get(column.name)
            is_asked = template.detail in fields.article.post.details
            new = fields.value(template, column) if is_asked else None
            _, dot, name = (template.only_field or "").partition(".")
            if template == _PHP_FIELDS:
                new = php.merged(as_text(old), new or "", replaced)
            elif old and not (name in replaced if dot else template.detail in clear):
                continue
            elif new is None and is_asked and template.detail == "cover" and fields.article.cover:
                continue  # it was not downloaded, so the row's cover is an earlier or an editor's
            elif new is None and old:
                new = None if column.nullable else blank(column, fields.now)
            if new or old:
                changes[column.name] = new
        return changes

    def insert(
        self, connection: Connection, fields: PostValues, state: PostState, first_row: Values
    ) -> None:
        """Write the rest of a new article, whose own rows are in place."""
        for spec, bound_tables in self._layout.repeated if fields.article.post.details else ():
            bound = _table_for(bound_tables, state)
            items = self._items(spec, bound, fields)
            _insert_rows(connection, bound, _rows(bound, fields, items, state, first_row))
        self._finish(connection, fields)

    def update(
        self, connection: Connection, fields: PostValues, state: PostState, clear: Collection[str]
    ) -> None:
        """Add the tags and custom fields that the article lacks, and remove our old ones."""
        for spec, bound_tables in self._layout.repeated:
            bound = _table_for(bound_tables, state)
            items = self._items(spec, bound, fields)
            if items or spec.each in clear:
                self._update_rows(connection, spec, bound, fields, items, state, clear)
        self._finish(connection, fields)

    def set_state(self, connection: Connection, article_id: int, state: PostState) -> None:
        ids = {"ids_": [article_id]}
        for _, bound_tables in self._layout.repeated:
            destination = _table_for(bound_tables, state)
            for bound in bound_tables:
                if bound.status and (value := bound.status.value_for(state)) is not None:
                    values = {bound.status.column.name: value}
                    self._journal.before_update(connection, bound, article_id, values)
                    send(connection, bound.update, {"id_": article_id, **values})
                if bound is not destination and (
                    rows := connection.execute(bound.select, ids).mappings().all()
                ):
                    self._journal.before_replace(connection, bound, [article_id])
                    self._journal.before_replace(connection, destination, [article_id])
                    _insert_rows(
                        connection, destination, [_moved(row, destination) for row in rows]
                    )
                    send(connection, bound.delete, ids)

    def _finish(self, connection: Connection, fields: PostValues) -> None:
        if fields.article.files:
            fields.terms.media(fields)
        if fields.article.post.details or fields.article.post.slug:
            for statement in self._after_write:
                send(connection, statement, {"id": fields.id})

    def _items(self, spec: RepeatedTable, bound: BoundTable, fields: PostValues) -> list[Item]:
        if spec.each == "tags":
            return fields.tags if fields.has_tags else []
        reserved, column = self._layout.profile.fields.reserved, _identity(spec, bound)
        items: dict[str, Item] = {}
        for name, value in fields.article.custom_fields.items():
            stored = fields.encoder.store_whole(name.strip(), column)
            if stored and not (reserved and reserved.search(folded(name))):
                items.setdefault(folded(name), {"field.name": stored, "field.value": value})
        return list(items.values())

    def _update_rows(
        self,
        connection: Connection,
        spec: RepeatedTable,
        bound: BoundTable,
        fields: PostValues,
        items: list[Item],
        state: PostState,
        clear: Collection[str],
    ) -> None:
        assert fields.id is not None
        identity = bound.table.c[_identity(spec, bound).name]
        own = sa.and_(bound.of_one, *self._layout.statements(spec.only and f"({spec.only})"))
        stored = connection.scalars(sa.select(identity).where(own), {"id_": fields.id}).all()
        new = {folded(item[spec.identity]): item for item in items}
        if spec.each == "tags":
            dropped = set(map(folded, fields.terms.tag_ids(tag_names(clear)))) - new.keys()
            stale = [each for each in stored if folded(each) in dropped]
        else:
            reserved = self._layout.profile.fields.reserved
            ours = set(map(folded, custom_field_names(clear)))
            ours -= {name for name in ours if reserved and reserved.search(name)}
            stale = [each for each in stored if folded(each) in ours]
        kept = {folded(each) for each in stored if each not in stale}
        lacking = [item for key, item in new.items() if key not in kept]
        if not (stale or lacking):
            return
        self._journal.before_replace(connection, bound, [fields.id])
        if stale:
            delete = sa.delete(bound.table).where(own, identity.in_(stale))
            send(connection, delete, {"id_": fields.id})
        first = (
            connection.execute(self._layout.first.select, {"ids_": [fields.id]}).mappings().one()
        )
        _insert_rows(connection, bound, _rows(bound, fields, lacking, state, dict(first)))


def _identity(spec: RepeatedTable, bound: BoundTable) -> Column:
    column = bound.column_of(spec.identity)
    assert column is not None, "a table that lacks a column is not in the layout"
    return column


def _table_for(bound_tables: Sequence[BoundTable], state: PostState) -> BoundTable:
    """An older version of a CMS may have no table for unpublished rows."""
    return bound_tables[0 if state is PostState.PUBLISHED else -1]


def _rows(
    bound: BoundTable, fields: PostValues, items: list[Item], state: PostState, first_row: Values
) -> Iterator[Values]:
    of_article = {f"row.{name.lower()}": value for name, value in first_row.items()}
    fixed: Values = {name: allowed[0] for name, allowed in bound.where.items()}
    fixed[bound.key] = fields.id
    if bound.status:
        fixed[bound.status.column.name] = bound.status.value_for(state)
    for item in items:
        filled = fields.of_item({**item, **of_article})
        values = {each.name: filled.value(value, each) for each, value in bound.on_insert.items()}
        if None not in values.values():  # as when JSON is too long for its column
            yield with_blanks(bound, values | fixed)


def _moved(row: Mapping[Any, Any], destination: BoundTable) -> Values:
    names = (name for name in destination.stored_columns if not destination.column(name).is_serial)
    return with_blanks(destination, {name: row[name] for name in names if name in row})


def _insert_rows(connection: Connection, bound: BoundTable, rows: Iterable[Values]) -> None:
    """Write rows that have the same columns in one statement."""
    if rows := list(rows):
        quote = connection.dialect.identifier_preparer.quote
        columns = tuple(rows[0])
        statement = _insert_statement(quote(bound.name), tuple(map(quote, columns)), len(rows))
        values = (row[name] for row in rows for name in columns)
        send(connection, statement, {f"v{number}": each for number, each in enumerate(values)})


@lru_cache(maxsize=256)
def _insert_statement(table: str, columns: tuple[str, ...], rows: int) -> sa.TextClause:
    """SQLAlchemy's own statement for many rows would be compiled again for each article."""
    width = len(columns)
    lines = (", ".join(f":v{row * width + n}" for n in range(width)) for row in range(rows))
    return sa.text(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({'), ('.join(lines)})")
