"""The one writer of a CMS's own tables, whatever its profile."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime

import sqlalchemy as sa

from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.sql.edits import Edits
from freshcrawl.targets.sql.fields import Fields, TextEncoder
from freshcrawl.targets.sql.journal import Journal
from freshcrawl.targets.sql.layout import TableLayout, bind_layout
from freshcrawl.targets.sql.lookups import Lookups
from freshcrawl.targets.sql.profile import load_profile
from freshcrawl.targets.sql.reader import Reader, batches

logger = logging.getLogger(__name__)


class SqlTarget:
    """Writes articles as the database's target describes, by the columns that are live now.

    Each write joins the caller's `database.locked()` block, or else is one of its own. With
    `create` false, no missing table is made.
    """

    def __init__(self, database: Database, *, create: bool = True) -> None:
        self.database = database
        self._create = create
        self.refresh()
        for place in self.layout.places:
            if place.lacking:
                logger.warning(
                    "The CMS's table %s has no column %s, which is passed over; check the profile",
                    place.name,
                    " or ".join(place.lacking),
                )

    def refresh(self) -> None:
        """Look at the live tables again, after they were altered."""
        self.layout = layout = _open_layout(self.database, self._create)
        self._spelling = TextEncoder(self.database, layout)
        self._lookups = Lookups(self.database, layout)
        self._url_column = layout.column_of("source_url")
        self._counts = layout.statements(*layout.profile.counts.add)
        self.rows = Reader(self.database, layout, self._spelling)
        self.journal = Journal(self.database, layout, self._is_edited)
        self._edits = Edits(layout, self.journal)

    @property
    def name(self) -> str:
        """The table that gives articles their ids."""
        return self.layout.first.name

    @property
    def stores_url(self) -> bool:
        return self._url_column is not None

    @property
    def reuses_ids(self) -> bool:
        """Whether the table, left to itself, may give a deleted row's id to a new one."""
        first = self.layout.first
        return first.live.reuses_ids or not first.column(first.key).is_serial

    @property
    def can_unpublish(self) -> bool:
        return self.reads_as(PostState.DRAFT) is not PostState.PUBLISHED

    def reads_as(self, state: PostState) -> PostState:
        """Return the state that a row has once `state` is written: some CMSs know fewer."""
        status = self.layout.status_place.status if self.layout.status_place else None
        value = status.value_for(state) if status else None
        return status.state_of(value) if status and value is not None else PostState.PUBLISHED

    def check_names(self, category: str | None, author: str | None) -> None:
        """Raise ConfigError unless the CMS has that category and that author."""
        self._lookups.find("category", category)
        self._lookups.find("author", author)

    def preview(self, article: Article) -> tuple[str, str]:
        """Return the title and the content that the article's row would be read with."""
        return self._as_read(self._fields(article))

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        """Add an article. In a table that `reuses_ids`, its id is higher than `above`."""
        self._check_state(state)
        with self.database.locked() as connection:
            fields = self._fields(article)
            if self.reuses_ids:
                fields.id = max(above, connection.scalar(self.layout.first.highest_id)) + 1
            article_id = self._edits.insert(connection, fields, state)
            self.count(connection, article_id, int(state is PostState.PUBLISHED), 1)
        url = self._url_column and self._spelling.store_url(article.url, self._url_column)
        return Row(article_id, *self._as_read(fields), url or None, self.reads_as(state))

    def update(self, article_id: int, article: Article) -> Row | None:
        """Replace an article's text, and return None if it is gone.

        Its state, category and author stay, and so do its URL and date if the article has none.
        """
        with self.database.locked() as connection:
            if self.rows.read(article_id) is None:
                return None
            self._edits.update(connection, self._fields(article, article_id))
            return self.rows.read(article_id)

    def set_source_url(self, article_id: int, url: str) -> None:
        """Change an article's URL and nothing else, if the CMS has a place for it."""
        with self.database.locked() as connection:
            if self.stores_url and self.rows.read(article_id):
                fields = self._fields(Article("", "", url), article_id)
                self._edits.update(connection, fields, only="source_url")

    def set_state(self, article_id: int, state: PostState) -> None:
        self._check_state(state)
        with self.database.locked() as connection:
            row = self.rows.read(article_id)
            if row is None or row.state is self.reads_as(state):
                return
            self.journal.before_count(connection)
            self.count(connection, article_id, -(row.state is PostState.PUBLISHED), 0)
            self._edits.set_state(connection, article_id, state)
            self.count(connection, article_id, int(state is PostState.PUBLISHED), 0)

    def delete(self, ids: Iterable[int]) -> None:
        """Remove articles with their side rows. An id that is no article's is passed over."""
        with self.database.locked() as connection:
            for batch in batches(ids):
                rows = self.rows.read_many(batch)
                found = [row.id for row in rows]
                for part in self.layout.parts:
                    self.journal.before_replace(connection, part, found)
                for row in rows:
                    self.count(connection, row.id, -(row.state is PostState.PUBLISHED), -1)
                for part in reversed(self.layout.parts):
                    connection.execute(part.delete, {"ids_": found})

    def count(self, connection: sa.Connection, article_id: int, published: int, total: int) -> None:
        """Change the stored counts of an article's categories, while its rows are in place."""
        for statement in self._counts if published or total else ():
            connection.execute(
                statement, {"id": article_id, "published": published, "total": total}
            )

    def _fields(self, article: Article, article_id: int | None = None) -> Fields:
        title = self._spelling.store_title(article.title)
        content = self._spelling.store_content(article.content)
        now = datetime.now(UTC)
        return Fields(article, title, content, now, self._spelling, self._lookups, article_id)

    def _as_read(self, fields: Fields) -> tuple[str, str]:
        return self._spelling.read_title(fields.title), self._spelling.read_content(fields.content)

    def _is_edited(self, article_id: int, title: str, content: str) -> bool:
        row = self.rows.read(article_id)
        ours = self._spelling.read_title(title), self._spelling.read_content(content)
        return row is not None and (row.title, row.content) != ours

    def _check_state(self, state: PostState) -> None:
        if state is not PostState.PUBLISHED and not self.can_unpublish:
            raise ConfigError(
                f"The CMS's table {self.name} has no status column that can keep an article "
                f"unpublished; add one: ALTER TABLE {self.name} ADD status VARCHAR(16) "
                "NOT NULL DEFAULT 'published'"
            )


def _open_layout(database: Database, create: bool) -> TableLayout:
    profile = load_profile(database.target.profile)
    prefix = profile.prefix if database.target.prefix is None else database.target.prefix
    try:
        with database.reading() as connection:
            return bind_layout(connection, profile, prefix)
    except MissingTable:
        if not (create and profile.create):
            raise
    from freshcrawl.targets.sql.article_table import create_article_table

    with database.locked() as connection:
        create_article_table(connection, prefix + profile.table[0].name)
        return bind_layout(connection, profile, prefix)
