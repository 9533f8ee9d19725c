"""ShipSay's books, and the order and the totals of each book's chapters."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.extract.base import BookDetails
from freshcrawl.messages import Template
from freshcrawl.targets.base import BATCH, PostState, Row
from freshcrawl.targets.books import BookRow, ChapterRow
from freshcrawl.targets.shipsay.site import SiteFiles, content_of, file_text, size_of
from freshcrawl.targets.shipsay.tables import ShipSayTables, row_id, split_id

POSTER = "freshcrawl"
_HIDDEN = 1  # `display`
_HAS_COVER = 9  # `imgflag`, as the back office sets it
_NO_AUTHOR = "佚名"
_BOOK_DELETED = Template("shipsay_book_deleted", "its book has been deleted from the site")


class _Place(NamedTuple):
    id: int
    order: int
    title: str


class _End(NamedTuple):
    """A book's last chapter and its totals, as this process has left them."""

    last: _Place
    chapters: int
    size: int


class ShipSayBooks:
    """A `BookStore`. A chapter's file is written before its row, and the book's row after both."""

    def __init__(
        self, tables: ShipSayTables, files: SiteFiles, on_write: Callable[[], None]
    ) -> None:
        self.tables, self.files, self.on_write = tables, files, on_write
        # Adding to a book's end takes the same time at any length, while nobody else writes.
        self._ends: dict[int, _End] = {}

    def scan(self, after: int = 0) -> list[BookRow]:
        return self._books(f"articleid > ? ORDER BY articleid LIMIT {BATCH}", after)

    def read(self, book_id: int) -> BookRow | None:
        return next(iter(self._books("articleid = ?", book_id)), None)

    def _books(self, condition: str, value: int) -> list[BookRow]:
        return [
            BookRow(
                row["articleid"],
                row["articlename"] or "",
                row["author"] or "",
                row["display"] != _HIDDEN,
                bool(row.get("imgflag")),
            )
            for row in self.tables.rows(self.tables.books, condition, value)
        ]

    def chapters(self, book_id: int) -> list[ChapterRow]:
        tables, shard = self.tables, self.tables.shard_of(book_id)
        if not tables.exists(table := tables.chapters(shard)):
            return []
        poster = "poster" if "poster" in tables.live(table).columns else "''"
        found = tables.read(
            f"SELECT chapterid, chaptername, {poster} FROM {table}"
            " WHERE articleid = ? AND chaptertype = 0 ORDER BY chapterorder, chapterid",
            book_id,
        )
        return [ChapterRow(row_id(shard, id), name or "", by == POSTER) for id, name, by in found]

    def add(self, details: BookDetails, categories: Sequence[str]) -> int:
        tables, table, now = self.tables, self.tables.books, int(time.time())
        id = tables.highest_id(table, "articleid") + 1
        tables.make_shard(tables.shard_of(id))
        known = filter(None, map(self.files.find_category, categories))
        values = {
            "articleid": id,
            "articlename": tables.fit(table, "articlename", details.title),
            "articlecode": f"book{id}",
            "author": tables.fit(table, "author", details.author) or _NO_AUTHOR,
            "intro": tables.fit(table, "intro", details.intro),
            "sortid": next(known, self.files.other_category),
            "fullflag": int(details.is_finished),
            "display": _HIDDEN,
            tables.size: 0,
            "lastchapter": "",
            "lastchapterid": 0,
        }
        tables.note_id(table, id)
        tables.insert(table, values | {"postdate": now, "lastupdate": now, "poster": POSTER})
        return id

    def complete(self, book_id: int, details: BookDetails) -> None:
        table = self.tables.books
        [row] = self.tables.rows(table, "articleid = ?", book_id)
        given = {
            "author": self.tables.fit(table, "author", details.author),
            "intro": self.tables.fit(table, "intro", details.intro),
            "fullflag": int(details.is_finished),
        }
        lacking = [name for name in given if name in row and row[name] in (None, "", 0, _NO_AUTHOR)]
        if changes := {n: given[n] for n in lacking if given[n] and given[n] != row[n]}:
            self.update_book(book_id, changes)

    def set_cover(self, book_id: int, image: bytes) -> None:
        self.files.write_cover(book_id, image)
        self.update_book(book_id, {"imgflag": _HAS_COVER})

    def update_book(self, book_id: int, values: Mapping[str, Any]) -> None:
        self.tables.update(self.tables.books, "articleid", book_id, values)
        self.on_write()

    def as_stored(self, article: Article) -> tuple[str, str]:
        """Return a chapter's title as its column holds it, and its text as its file does."""
        title = self.tables.fit(self.tables.chapters(1), "chaptername", article.title)
        return title, file_text(article.content)

    def add_chapter(
        self, book_id: int, after: Iterable[int], article: Article, is_free: Callable[[int], bool]
    ) -> Row:
        title, text = self.as_stored(article)
        id = self.add_text(book_id, after, title, text, is_free)
        return Row(id, title, content_of(text), None, PostState.PUBLISHED)

    def add_text(
        self,
        book_id: int,
        after: Iterable[int],
        title: str,
        text: str,
        is_free: Callable[[int], bool],
    ) -> int:
        tables, shard, now = self.tables, self.tables.shard_of(book_id), int(time.time())
        table, earlier = tables.chapters(shard), iter(after)
        book = next(iter(tables.rows(tables.books, "articleid = ?", book_id)), None)
        if book is None:
            raise RefusedValue(_BOOK_DELETED())
        nearest, end = next(earlier, 0), self._ends.pop(book_id, None)
        id = tables.highest_id(table, "chapterid") + 1
        is_last = end is not None and self._is_end(book, end, nearest)
        if end and is_last:
            order = end.last.order + 1
        else:
            before, following = self._neighbours(book_id, nearest, earlier)
            if following and following.title == title and is_free(row_id(shard, following.id)):
                self.replace_text(book_id, following.id, title, text)
                return row_id(shard, following.id)
            order = before.order + 1 if before else 1
            self.make_room(book_id, order)
            if following:  # ShipSay makes a list's ETag of its last chapter's time
                tables.update(table, "chapterid", book["lastchapterid"], {"lastupdate": now})
        self.files.write_text(book_id, id, text)
        values = {
            "chapterid": id,
            "articleid": book_id,
            "articlename": tables.fit(table, "articlename", book["articlename"]),
            "chaptername": title,
            "chapterorder": order,
            "chaptertype": 0,
            tables.size: (size := size_of(text)),
        }
        tables.note_id(table, id)
        tables.insert(table, values | {"postdate": now, "lastupdate": now, "poster": POSTER})
        if end and is_last:
            self._set_end(book, _End(_Place(id, order, title), end.chapters + 1, end.size + size))
        else:
            self.recount(book_id)
        return row_id(shard, id)

    def _is_end(self, book: Mapping[str, Any], end: _End, nearest: int) -> bool:
        """Tell whether the book is as it was left, and the new chapter follows its last one."""
        book_id, last = book["articleid"], end.last
        found = (book["lastchapterid"], split_id(nearest)[1], book[self.tables.size])
        if found != (last.id, last.id, end.size):
            return False
        table = self.tables.chapters(self.tables.shard_of(book_id))
        # The `+ 0` makes the server read the few latest rows, and not all of the book's.
        query = f"SELECT chapterid, chapterorder FROM {table} WHERE chapterid >= ?"
        newer = self.tables.read(f"{query} AND articleid + 0 = ? LIMIT 2", last.id, book_id)
        return list(map(tuple, newer)) == [(last.id, last.order)]

    def _neighbours(
        self, book_id: int, nearest: int, earlier: Iterable[int]
    ) -> tuple[_Place | None, _Place | None]:
        """Return the first of these chapters that the book has, and the chapter behind it."""
        before = None
        for ids in ([nearest] if nearest else [], earlier):
            for id in () if before else ids:
                if before := self._place(book_id, "chapterid = ?", split_id(id)[1]):
                    break
        behind = "chapterorder > ? ORDER BY chapterorder, chapterid"
        return before, self._place(book_id, behind, before.order if before else -1)

    def _place(self, book_id: int, condition: str, value: int) -> _Place | None:
        table = self.tables.chapters(self.tables.shard_of(book_id))
        found = self.tables.read(
            f"SELECT chapterid, chapterorder, chaptername FROM {table}"
            f" WHERE articleid = ? AND chaptertype = 0 AND {condition} LIMIT 1",
            book_id,
            value,
        )
        return _Place(*found[0]) if found else None

    def make_room(self, book_id: int, order: int) -> None:
        """Move the later chapters back by one, if a row has this place."""
        table = self.tables.chapters(self.tables.shard_of(book_id))
        rows = f"{table} WHERE articleid = ? AND chapterorder"
        if self.tables.read(f"SELECT 1 FROM {rows} = ? LIMIT 1", book_id, order):
            self.tables.write(
                f"UPDATE {table} SET chapterorder = chapterorder + 1"
                f" WHERE articleid = ? AND chapterorder >= ?{self.tables.highest_first}",
                book_id,
                order,
            )

    def replace_text(self, book_id: int, chapter_id: int, title: str, text: str) -> None:
        tables = self.tables
        self.files.write_text(book_id, chapter_id, text)
        values = {"chaptername": title, tables.size: size_of(text), "lastupdate": int(time.time())}
        tables.update(tables.chapters(tables.shard_of(book_id)), "chapterid", chapter_id, values)
        self.recount(book_id)

    def recount(self, book_id: int) -> None:
        """Work out a book's latest chapter, its number of chapters and its length from its rows."""
        tables = self.tables
        [(count, size)] = tables.read(
            f"SELECT COUNT(*), SUM({tables.size}) FROM {tables.chapters(tables.shard_of(book_id))}"
            " WHERE articleid = ? AND chaptertype = 0",
            book_id,
        )
        last = self._place(book_id, "chapterid > ? ORDER BY chapterorder DESC, chapterid DESC", 0)
        for book in tables.rows(tables.books, "articleid = ?", book_id):
            self._set_end(book, _End(last or _Place(0, 0, ""), count, int(size or 0)))

    def _set_end(self, book: Mapping[str, Any], end: _End) -> None:
        tables, book_id = self.tables, book["articleid"]
        values = {
            "lastchapterid": end.last.id,
            "lastchapter": tables.fit(tables.books, "lastchapter", end.last.title),
            "chapters": end.chapters,
            tables.size: end.size,
        }
        if end.last.id > (book["lastchapterid"] or 0):
            values["lastupdate"] = int(time.time())
        # A book with no chapter is hidden. One that an editor has hidden stays so.
        if bool(end.chapters) != bool(book["lastchapterid"]):
            values["display"] = 0 if end.chapters else _HIDDEN
        self.update_book(book_id, values)
        if len(self._ends) > BATCH:
            self._ends.clear()
        self._ends[book_id] = end
