"""The `Target` whose rows are ShipSay's chapters."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Any

from freshcrawl.database.connection import Database
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.base import BATCH, PostState, Row
from freshcrawl.targets.shipsay.backup import ShipSayBackup
from freshcrawl.targets.shipsay.books import ShipSayBooks
from freshcrawl.targets.shipsay.cache import PageCache
from freshcrawl.targets.shipsay.site import SiteFiles, content_of
from freshcrawl.targets.shipsay.tables import ShipSayTables, row_id, split_id
from freshcrawl.targets.sql.reader import batches

_NOT_A_CHAPTER = Template(
    "shipsay_not_a_chapter", "ShipSay has no articles; crawl its books by a source with [serial]"
)
_CANNOT_HIDE = Template("shipsay_cannot_hide", "ShipSay cannot hold a chapter without showing it")
_NO_CATEGORY = Template(
    "shipsay_no_category", 'cms.category: ShipSay has no category "{name}"; choose from {names}'
)


class ChapterReader:
    """A `RowReader`. A row's content is made of its file, and is empty if that is missing."""

    def __init__(self, tables: ShipSayTables, files: SiteFiles) -> None:
        self._tables, self._files = tables, files

    def read(self, article_id: int) -> Row | None:
        return next(iter(self.read_many([article_id])), None)

    def read_many(self, ids: Iterable[int]) -> list[Row]:
        return [
            Row(id, title, content_of(text), None, PostState.PUBLISHED)
            for id, book_id, title in self.locate(ids)
            for text in [self._files.read_text(book_id, split_id(id)[1])]
        ]

    def locate(self, ids: Iterable[int]) -> list[tuple[int, int, str]]:
        """Return the id, the book's id and the title of those chapters that exist."""
        found = []
        for shard, pairs in groupby(map(split_id, sorted(set(ids))), key=lambda pair: pair[0]):
            exists = self._tables.exists(self._tables.chapters(shard))
            for batch in batches(id for _, id in pairs) if exists else ():
                among = f"chapterid IN ({', '.join('?' * len(batch))}) ORDER BY chapterid"
                lines = self._select(shard, "chapterid, articleid, chaptername", among, *batch)
                found += [(row_id(shard, id), book, name or "") for id, book, name in lines]
        return found

    def scan(self, after: int = 0, limit: int = BATCH) -> list[Row]:
        return self.read_many(self.ids(after, limit))

    def ids(self, after: int = 0, limit: int = BATCH) -> list[int]:
        found: list[int] = []
        for shard, above in self._spans(after):
            later = f"chapterid > ? ORDER BY chapterid LIMIT {limit - len(found):d}"
            found += [row_id(shard, id) for (id,) in self._select(shard, "chapterid", later, above)]
        return found

    def count(self, after: int = 0) -> int:
        spans = self._spans(after)
        return sum(self._select(n, "COUNT(*)", "chapterid > ?", above)[0][0] for n, above in spans)

    def highest_id(self) -> int:
        tops = {n: self._select(n, "MAX(chapterid)", "1 = 1")[0][0] for n in self._tables.shards()}
        return max((row_id(shard, top) for shard, top in tops.items() if top), default=0)

    def _spans(self, after: int) -> list[tuple[int, int]]:
        first, above = split_id(after)
        return [(n, above if n == first else 0) for n in self._tables.shards() if n >= first]

    def _select(self, shard: int, columns: str, condition: str, *values: int) -> list[Any]:
        table = self._tables.chapters(shard)
        query = f"SELECT {columns} FROM {table} WHERE chaptertype = 0 AND {condition}"
        return self._tables.read(query, *values)


class ShipSayTarget:
    """A `BookTarget`. With `create` false, opening it writes nothing."""

    stored_fields = frozenset[str]()
    reuses_ids = False
    can_unpublish = False
    can_update = True

    def __init__(self, database: Database, *, create: bool = True) -> None:
        self.database = database
        self.files = SiteFiles(database.config.root)
        self.tables = ShipSayTables(database)
        self.name = self.tables.books
        self.rows = ChapterReader(self.tables, self.files)
        self.books = ShipSayBooks(self.tables, self.files, self._note_write)
        redis = self.files.redis_settings()
        self.cache = PageCache(redis, database.reading) if redis else None
        if create:
            self.files.check_writable()
            self.tables.create_own()
            if self.cache:
                self.cache.resume()

    def _note_write(self) -> None:
        if self.cache:
            self.cache.note_write()

    def close(self) -> None:
        if self.cache:
            self.cache.close()
        self.database.close()

    def transaction(self) -> AbstractContextManager[object]:
        return self.database.locked()

    def backup(self, name: str) -> ShipSayBackup:
        return ShipSayBackup(name, self.database, self.books)

    def merge(self, backup: str, surplus: int, keeper: int, copies: Mapping[int, int]) -> None:
        self.backup(backup).merge(surplus, keeper, copies)

    def reads_as(self, state: PostState) -> PostState:
        return PostState.PUBLISHED

    def check_names(self, category: str | None, author: str | None) -> None:
        if category and self.files.find_category(category) is None:
            names = ", ".join(each.get("caption", "") for each in self.files.categories.values())
            raise ConfigError(_NO_CATEGORY(name=category, names=names))

    def expect(self, articles: Iterable[Article]) -> None:
        """Chapters share nothing that could be looked up ahead."""

    def preview(self, article: Article) -> tuple[str, str]:
        title, text = self.books.as_stored(article)
        return title, content_of(text)

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        raise RefusedValue(_NOT_A_CHAPTER())

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> Row | None:
        with self.transaction():
            for id, book_id, _ in self.rows.locate([article_id]):
                self.books.replace_text(book_id, split_id(id)[1], *self.books.as_stored(article))
            return self.rows.read(article_id)

    def set_source_url(self, article_id: int, url: str) -> None:
        """ShipSay has no place for it. The catalog keeps each chapter's URL."""

    def set_state(self, article_id: int, state: PostState) -> None:
        if state is not PostState.PUBLISHED:
            raise ConfigError(_CANNOT_HIDE())

    def delete(self, ids: Iterable[int]) -> None:
        """The files stay, for a backup's `restore`."""
        with self.transaction():
            found = self.rows.locate(ids)
            for table in {self.tables.chapters(split_id(id)[0]) for id, _, _ in found}:
                self.tables.note_id(table, self.tables.highest_id(table, "chapterid"))
            for shard, id in (split_id(id) for id, _, _ in found):
                table = self.tables.chapters(shard)
                self.tables.write(f"DELETE FROM {table} WHERE chapterid = ?", id)
            for book_id in {book_id for _, book_id, _ in found}:
                self.books.recount(book_id)
