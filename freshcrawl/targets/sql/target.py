"""The target that writes to the tables of a CMS, whatever its profile."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from freshcrawl.database.address import Dialect
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.dedup.article import Article
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.sql import schema
from freshcrawl.targets.sql.backup import SqlBackup
from freshcrawl.targets.sql.fields import ColumnValues, Lookups, TextEncoder, blank, check_category
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import BoundTable, TableLayout, bind_layout
from freshcrawl.targets.sql.profile import DETAIL_PLACEHOLDERS, SHARD, load_profile
from freshcrawl.targets.sql.reader import SqlReader, batches

Values = dict[str, Any]

_NEED_ID = frozenset({"id", "slug"})


class RowWriter:
    """Writes one article's rows, each after its journal entry. The caller holds the lock."""

    def __init__(self, layout: TableLayout, journal: Journal) -> None:
        self._layout = layout
        self._journal = journal
        first = layout.first
        self._after_id = {
            column: template
            for column, template in first.on_insert.items()
            if template.fields & _NEED_ID
        }

    def insert(self, connection: Connection, fields: ColumnValues, state: PostState) -> int:
        """Write a new article's rows and return its id, which `fields` may already name."""
        written = self._insert_first(connection, fields, state)
        assert fields.id is not None
        for bound_tables in self._layout.tables[1:]:
            bound = _table_for(bound_tables, state, written)
            values = self._new_row(bound, fields, state)
            if not _is_needless(bound, values):
                connection.execute(bound.insert, _with_blanks(bound, values))
                written |= values
        return fields.id

    def _insert_first(
        self, connection: Connection, fields: ColumnValues, state: PostState
    ) -> Values:
        first = self._layout.first
        values = self._new_row(first, fields, state)
        self._journal.before_new(connection, values, fields.title, fields.content)
        row = _with_blanks(first, values)
        if fields.id is not None:
            connection.execute(first.insert, row)
            return values
        if connection.dialect.name == Dialect.POSTGRESQL:
            fields.id = connection.scalar(first.insert_returning_id, row)
        else:
            fields.id = connection.execute(first.insert, row).lastrowid
        if self._after_id:
            with_id = {
                each.name: fields.value(value, each) for each, value in self._after_id.items()
            }
            connection.execute(first.update, {"id_": fields.id, **with_id})
        return values

    def _new_row(self, bound: BoundTable, fields: ColumnValues, state: PostState) -> Values:
        values = {
            column.name: fields.value(template, column)
            for column, template in bound.on_insert.items()
            if fields.id is not None or column not in self._after_id
        }
        values |= {name: allowed[0] for name, allowed in bound.where.items()}
        values[bound.key] = fields.id
        if bound.status:
            values[bound.status.column.name] = bound.status.value_for(state)
        return {name: value for name, value in values.items() if value is not None}

    def update(
        self,
        connection: Connection,
        fields: ColumnValues,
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
                if not (values or emptied):
                    continue
                if not self._change(connection, bound, fields.id, emptied | values) and values:
                    self._add_optional_row(connection, bound, fields)

    def _add_optional_row(
        self, connection: Connection, bound: BoundTable, fields: ColumnValues
    ) -> None:
        if fields.id is not None and _is_optional(bound):
            self._journal.before_replace(connection, bound, [fields.id])
            values = self._new_row(bound, fields, PostState.PUBLISHED)
            connection.execute(bound.insert, _with_blanks(bound, values))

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
                    connection.execute(destination.insert, _with_blanks(destination, shared))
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
    raise CmsError(
        f"The CMS has no table {name} for the value {shard}; "
        "give that column the number of a table that exists, in an earlier [[table]] of the profile"
    )


def _is_optional(bound: BoundTable) -> bool:
    """Whether its row holds only values that an article may lack, as in WordPress's postmeta."""
    used = {name.partition(".")[0] for each in bound.on_insert.values() for name in each.fields}
    return bool(used) and used <= {"source_url", *DETAIL_PLACEHOLDERS}


def _is_needless(bound: BoundTable, values: Values) -> bool:
    """Whether the row is optional, and the article has none of the values that it is for."""
    columns = (column.name for column, template in bound.on_insert.items() if template.fields)
    return values.keys().isdisjoint(columns) and _is_optional(bound)


def _with_blanks(bound: BoundTable, values: Values) -> Values:
    """Add a blank for each column that must have a value and has none."""
    lacking = [column for column in bound.required_columns if column.name not in values]
    if not lacking:
        return values
    now = datetime.now(UTC)
    return values | {column.name: blank(column, now) for column in lacking}


logger = logging.getLogger(__name__)


class SqlTarget:
    """A `Target` that writes to the CMS's own tables, as its profile describes them.

    Each write joins the caller's `database.locked()` block, or else opens one of its own. With
    `create` false, a missing table is not made.
    """

    def __init__(self, database: Database, *, create: bool = True) -> None:
        self.database = database
        self._create = create
        self.refresh()
        for bound in self.layout.bound_tables:
            if bound.lacking:
                logger.warning(
                    "The CMS's table %s has no column %s, which is passed over; check the profile",
                    bound.name,
                    " or ".join(bound.lacking),
                )

    def refresh(self) -> None:
        """Inspect the tables again, after they were altered."""
        self.layout = layout = _open_layout(self.database, self._create)
        self._encoder = TextEncoder(self.database, layout)
        self._lookups = Lookups(self.database, layout)
        self._url_column = layout.column_of("source_url")
        self._counts = layout.statements(*layout.profile.counts.add)
        self.rows = SqlReader(self.database, layout, self._encoder)
        self._journal = Journal(self.database, layout, self._is_edited)
        self._writer = RowWriter(layout, self._journal)

    @property
    def name(self) -> str:
        """The table that gives articles their ids."""
        return self.layout.first.name

    @property
    def stores_url(self) -> bool:
        return self._url_column is not None

    @property
    def stored_fields(self) -> frozenset[str]:
        used = {
            name.partition(".")[0]
            for bound in self.layout.bound_tables
            for template in bound.on_update.values()
            for name in template.fields
        }
        return frozenset(field for name, field in DETAIL_PLACEHOLDERS.items() if name in used)

    @property
    def reuses_ids(self) -> bool:
        first = self.layout.first
        return first.live.reuses_ids or not first.column(first.key).is_serial

    @property
    def can_unpublish(self) -> bool:
        return self.reads_as(PostState.DRAFT) is not PostState.PUBLISHED

    def close(self) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[object]:
        return self.database.locked()

    def backup(self, name: str) -> SqlBackup:
        return SqlBackup(name, self.database, self.layout, self._journal, self._count_restored)

    def reads_as(self, state: PostState) -> PostState:
        status = self.layout.status_table.status if self.layout.status_table else None
        value = status.value_for(state) if status else None
        return status.state_of(value) if status and value is not None else PostState.PUBLISHED

    def check_names(self, category: str | None, author: str | None) -> None:
        found = self._lookups.find("category", category).get("id")
        if category and (column := self.layout.column_of("category")):
            check_category(found, column)
        self._lookups.find("author", author)

    def preview(self, article: Article) -> tuple[str, str]:
        return self._as_read(self._fields(article))

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        self._check_state(state)
        with self.database.locked() as connection:
            fields = self._fields(article)
            if self.reuses_ids:
                fields.id = max(above, connection.scalar(self.layout.first.highest_id)) + 1
            article_id = self._writer.insert(connection, fields, state)
            self._count(connection, article_id, int(state is PostState.PUBLISHED), 1)
        url = self._url_column and self._encoder.store_url(article.url, self._url_column)
        return Row(article_id, *self._as_read(fields), url or None, self.reads_as(state))

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> Row | None:
        with self.database.locked() as connection:
            if self.rows.read(article_id) is None:
                return None
            self._writer.update(connection, self._fields(article, article_id), clear=clear)
            return self.rows.read(article_id)

    def set_source_url(self, article_id: int, url: str) -> None:
        with self.database.locked() as connection:
            if self.stores_url and self.rows.read(article_id):
                fields = self._fields(Article("", "", url), article_id)
                self._writer.update(connection, fields, only="source_url")

    def set_state(self, article_id: int, state: PostState) -> None:
        self._check_state(state)
        with self.database.locked() as connection:
            row = self.rows.read(article_id)
            if row is None or row.state is self.reads_as(state):
                return
            self._journal.before_count(connection)
            self._count(connection, article_id, -(row.state is PostState.PUBLISHED), 0)
            self._writer.set_state(connection, article_id, state)
            self._count(connection, article_id, int(state is PostState.PUBLISHED), 0)

    def delete(self, ids: Iterable[int]) -> None:
        with self.database.locked() as connection:
            for batch in batches(ids):
                rows = self.rows.read_many(batch)
                found = [row.id for row in rows]
                for part in self.layout.parts:
                    self._journal.before_replace(connection, part, found)
                for row in rows:
                    self._count(connection, row.id, -(row.state is PostState.PUBLISHED), -1)
                for part in reversed(self.layout.parts):
                    connection.execute(part.delete, {"ids_": found})

    def add_detail_columns(self) -> list[str]:
        """Add the profile's missing columns for tags, covers and so on, and return their names."""
        return self._alter(schema.add_detail_columns)

    def add_hash_columns(self) -> list[str]:
        """Add the missing hash columns and their indexes, and return their names."""
        return self._alter(schema.add_hash_columns)

    def fill_hash_columns(self) -> Iterator[int]:
        """Give each article its hashes, and yield the size of each batch. It may be stopped."""
        after = 0
        while ids := self.rows.ids(after):
            with self.database.locked() as connection:
                schema.fill_hash_columns(connection, self.layout, ids)
            after = ids[-1]
            yield len(ids)

    def _alter(self, change: Callable[[sa.Connection, TableLayout], Iterator[str]]) -> list[str]:
        with self.database.locked() as connection:
            added = list(change(connection, self.layout))
        self.refresh()
        return added

    def _count_restored(self, connection: sa.Connection, ids: list[int]) -> None:
        for row in self.rows.read_many(ids):
            self._count(connection, row.id, int(row.state is PostState.PUBLISHED), 1)

    def _count(
        self, connection: sa.Connection, article_id: int, published: int, total: int
    ) -> None:
        """Change the stored counts of an article's categories, while its rows are in place."""
        for statement in self._counts if published or total else ():
            connection.execute(
                statement, {"id": article_id, "published": published, "total": total}
            )

    def _fields(self, article: Article, article_id: int | None = None) -> ColumnValues:
        title = self._encoder.store_title(article.title)
        content = self._encoder.store_content(article.content)
        now = datetime.now(UTC)
        return ColumnValues(article, title, content, now, self._encoder, self._lookups, article_id)

    def _as_read(self, fields: ColumnValues) -> tuple[str, str]:
        return self._encoder.read_title(fields.title), self._encoder.read_content(fields.content)

    def _is_edited(self, article_id: int, title: str, content: str) -> bool:
        row = self.rows.read(article_id)
        ours = self._encoder.read_title(title), self._encoder.read_content(content)
        return row is not None and (row.title, row.content) != ours

    def _check_state(self, state: PostState) -> None:
        if state is not PostState.PUBLISHED and not self.can_unpublish:
            raise ConfigError(
                f"The CMS's table {self.name} has no status column that can keep an article "
                f"unpublished; add one: ALTER TABLE {self.name} ADD status VARCHAR(16) "
                "NOT NULL DEFAULT 'published'"
            )


def _open_layout(database: Database, create: bool) -> TableLayout:
    profile = load_profile(database.config.profile)
    prefix = profile.prefix if database.config.prefix is None else database.config.prefix
    try:
        with database.reading() as connection:
            return bind_layout(connection, profile, prefix)
    except MissingTable:
        if not (create and profile.create):
            raise
    with database.locked() as connection:
        schema.create_article_table(connection, prefix + profile.table[0].name)
        return bind_layout(connection, profile, prefix)
