"""The target that writes to the tables of a CMS, whatever its profile."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime

import sqlalchemy as sa

from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.database.statements import send
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.sql import schema
from freshcrawl.targets.sql.backup import SqlBackup
from freshcrawl.targets.sql.details import DetailWriter
from freshcrawl.targets.sql.fields import ColumnValues, Lookups, TextEncoder, check_category
from freshcrawl.targets.sql.fitting import with_image_class
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import TableLayout, bind_layout
from freshcrawl.targets.sql.profile import DETAIL_PLACEHOLDERS, load_profile
from freshcrawl.targets.sql.reader import SqlReader, batches
from freshcrawl.targets.sql.terms import PostValues, TermStore
from freshcrawl.targets.sql.writer import RowWriter

logger = logging.getLogger(__name__)

_NO_STATUS = Template(
    "sql_target.no_status",
    "The CMS's table {table} has no status column that can keep an article unpublished; add "
    "one: ALTER TABLE {table} ADD status VARCHAR(16) NOT NULL DEFAULT 'published'",
)


class SqlTarget:
    """A `Target` that writes to the CMS's own tables, as its profile describes them.

    Each write joins the caller's `database.locked()` block, or else opens one of its own. With
    `create` false, a missing table is not made.
    """

    can_update = True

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
        self._tag_counts = layout.statements(*layout.profile.tags.count)
        self.terms = TermStore(self.database, layout, self._encoder, self._lookups)
        self._details = DetailWriter(layout, self._journal)
        self._writer = RowWriter(layout, self._journal, self._details)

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
    def has_place_for(self) -> set[str | None]:
        """The details that are stored if a source asks for them."""
        layout = self.layout
        templates = (v for b in layout.bound_tables for v in (b.on_insert | b.on_request).values())
        found = {
            {"summary": "summary", "image": "cover"}.get(each.only_field or "", each.detail)
            for each in templates
        }
        has_own_columns = layout.statements(layout.profile.fields.query)
        return (
            found
            | {spec.each for spec, _ in layout.repeated}
            | {"extra" if has_own_columns else None}
        )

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

    def expect(self, articles: Iterable[Article]) -> None:
        self.terms.expect(articles)

    def preview(self, article: Article) -> tuple[str, str]:
        return self._as_read(self._fields(article))

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        self._check_state(state)
        with self.database.locked() as connection:
            fields = self._fields(article)
            first = self.layout.first
            is_serial = first.column(first.key).is_serial
            if above or not is_serial:
                highest = connection.scalar(first.highest_id)
                # The server's own numbering is safe from the CMS's inserts, so it is preferred.
                fields.id = max(above, highest) + 1 if above > highest or not is_serial else None
            article_id = self._writer.insert(connection, fields, state)
            self._count(connection, article_id, state, 1, has_tags=fields.has_tags)
        url = self._url_column and self._encoder.store_url(article.url, self._url_column)
        return Row(article_id, *self._as_read(fields), url or None, self.reads_as(state))

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> Row | None:
        with self.database.locked() as connection:
            if (row := self.rows.read(article_id)) is None:
                return None
            fields = self._fields(article, article_id)
            may_change_tags = fields.has_tags or ("tags" in clear and self.terms.can_tag)
            with self._recounted(connection, row, row.state) if may_change_tags else nullcontext():
                self._writer.update(connection, fields, clear=clear)
                self._details.update(connection, fields, row.state, clear)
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
            with self._recounted(connection, row, state):
                self._writer.set_state(connection, article_id, state)

    def delete(self, ids: Iterable[int]) -> None:
        with self.database.locked() as connection:
            for batch in batches(ids):
                rows = self.rows.read_many(batch)
                found = [row.id for row in rows]
                for part in self.layout.parts:
                    self._journal.before_replace(connection, part, found)
                for row in rows:
                    self._count(connection, row.id, row.state, -1)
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
            self._count(connection, row.id, row.state, 1)

    @contextmanager
    def _recounted(self, connection: sa.Connection, row: Row, state: PostState) -> Iterator[None]:
        """Take an article out of the stored counts, and put it back in `state` after the block."""
        self._journal.before_count(connection)
        self._count(connection, row.id, row.state, -1)
        yield
        self._count(connection, row.id, state, 1)

    def _count(
        self,
        connection: sa.Connection,
        article_id: int,
        state: PostState,
        change: int,
        has_tags: bool = True,
    ) -> None:
        """Add 1 or -1 to the stored counts that cover an article, while its rows are in place."""
        published = change if state is PostState.PUBLISHED else 0
        for statement in (*self._counts, *(self._tag_counts if has_tags else ())):
            send(connection, statement, {"id": article_id, "published": published, "total": change})

    def _fields(self, article: Article, article_id: int | None = None) -> PostValues:
        title = self._encoder.store_title(article.title)
        content = article.content
        if not article.is_verbatim:
            content = with_image_class(article, self.layout.profile.text.image_class)
            content = self._encoder.store_content(content)
        now, encoder, lookups = datetime.now(UTC), self._encoder, self._lookups
        return PostValues(
            article, title, content, now, encoder, lookups, article_id, terms=self.terms
        )

    def _as_read(self, fields: ColumnValues) -> tuple[str, str]:
        return self._encoder.read_title(fields.title), self._encoder.read_content(fields.content)

    def _is_edited(self, article_id: int, title: str, content: str) -> bool:
        row = self.rows.read(article_id)
        ours = self._encoder.read_title(title), self._encoder.read_content(content)
        return row is not None and (row.title, row.content) != ours

    def _check_state(self, state: PostState) -> None:
        if state is not PostState.PUBLISHED and not self.can_unpublish:
            raise ConfigError(_NO_STATUS(table=self.name))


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
