"""Backups of ShipSay's rows. The files stay where they are, so only rows have to be put back."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from freshcrawl.database.address import Dialect
from freshcrawl.database.connection import Database
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.shipsay.books import ShipSayBooks
from freshcrawl.targets.shipsay.tables import Values, from_json, marked, row_id, split_id, to_json
from freshcrawl.targets.sql.columns import table_names
from freshcrawl.wording import one_line

_TOTALS = ("lastchapterid", "lastchapter", "chapters", "words", "size", "lastupdate", "display")
_NO_NAME = Template(
    "shipsay_backup_name", "{name} is no backup's name; give the one that cleanup printed"
)


class ShipSayBackup:
    """A `Backup` in one table. Among its ids a book has the negative of its own.

    | kind | id | entry |
    | --- | --- | --- |
    | `chapter` | its row id | its row, and the highest id of that time |
    | `book` | the negative | its row, its volumes' rows, and the book that got copies |
    | `before` | a book's id | its totals and its chapters' order, before the first change |
    """

    def __init__(self, name: str, database: Database, books: ShipSayBooks) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise ConfigError(_NO_NAME(name=one_line(name, 60)))
        self.name, self._books, self._tables = name, books, books.tables
        # An entry is committed before its row is deleted, which MyISAM could not take back.
        self._db = database.companion() if database.dialect is Dialect.MYSQL else database

    def exists(self) -> bool:
        with self._db.reading() as connection:
            return self.name in table_names(connection)

    def create(self) -> None:
        text = "LONGTEXT" if self._db.dialect is Dialect.MYSQL else "TEXT"
        columns = f"kind VARCHAR(8), id BIGINT, entry {text}, PRIMARY KEY (kind, id)"
        self._run(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")

    def drop(self) -> None:
        self._run(f"DROP TABLE IF EXISTS {self.name}")

    def ids(self) -> list[int]:
        query = f"SELECT id FROM {self.name} WHERE kind <> 'before' ORDER BY id"
        return [id for (id,) in self._run(query)]

    def save(self, ids: Iterable[int]) -> None:
        noted = set()
        for id in ids:
            if row := self._chapter(id):
                if row["articleid"] not in noted:
                    noted.add(row["articleid"])
                    self._note_before(row["articleid"])
                table = self._tables.chapters(split_id(id)[0])
                top = self._tables.highest_id(table, "chapterid")
                self._put("chapter", id, {"row": row, "top": top})

    def merge(self, surplus: int, keeper: int, copies: Mapping[int, int]) -> None:
        """Carry out `BookTarget.merge`."""
        books, tables = self._books, self._tables
        table = tables.chapters(tables.shard_of(surplus))
        [row] = tables.rows(tables.books, "articleid = ?", surplus)
        own = [each.id for each in books.chapters(surplus)]
        self.save(own)
        volumes = tables.rows(table, "articleid = ? AND chaptertype <> 0", surplus)
        made = dict((self._get("book", -surplus) or {}).get("made", ()))  # by a killed run
        entry = {"row": row, "volumes": volumes, "keeper": keeper}
        self._note_before(keeper)
        for id, after in copies.items():
            if chapter := self._chapter(id):
                text = books.files.read_text(surplus, chapter["chapterid"])
                title = chapter["chaptername"]
                made[id] = books.add_text(keeper, [made.get(after, after)], title, text, _never)
        self._put("book", -surplus, entry | {"made": list(made.items())})
        tables.note_id(tables.books, tables.highest_id(tables.books, "articleid"))
        tables.note_id(table, tables.highest_id(table, "chapterid"))
        tables.write(f"DELETE FROM {tables.books} WHERE articleid = ?", surplus)
        tables.write(f"DELETE FROM {table} WHERE articleid = ?", surplus)
        books.on_write()

    def restore(self, ids: Iterable[int]) -> list[int]:
        """A row that is back already counts as restored, so this can be run again."""
        restored, changed = [], set[int]()
        for id in sorted(ids):
            is_back = self._restore_book(-id, changed) if id < 0 else self._restore(id, changed)
            restored += [id] * is_back
        for book_id in changed:
            self._set_totals(book_id)
        return restored

    def _restore(self, id: int, changed: set[int]) -> bool:
        if (entry := self._get("chapter", id)) is None:
            return False
        row, table = entry["row"], self._tables.chapters(split_id(id)[0])
        book_id, order = row["articleid"], row["chapterorder"]
        if book_id not in changed and not (
            self._books.read(book_id) or self._restore_book(book_id, changed)
        ):
            return False
        changed.add(book_id)
        if found := self._chapter(id):
            return bool(found["articleid"] == book_id)
        taken = f"SELECT 1 FROM {table} WHERE articleid = ? AND chapterorder = ? AND chapterid > ?"
        if self._tables.read(taken, book_id, order, entry["top"]):
            self._books.make_room(book_id, order)
        self._tables.insert(table, row)
        return True

    def _restore_book(self, book_id: int, changed: set[int]) -> bool:
        tables, entry = self._tables, self._get("book", -book_id)
        found = self._books.read(book_id)
        if entry is None or (found and found.title != entry["row"]["articlename"]):
            return False
        if found is None:
            tables.insert(tables.books, entry["row"])
        shard = tables.shard_of(book_id)
        for volume in entry["volumes"]:
            if not self._chapter(row_id(shard, volume["chapterid"])):
                tables.insert(tables.chapters(shard), volume)
        for _, copy in entry["made"]:
            shard, id = split_id(copy)
            tables.write(f"DELETE FROM {tables.chapters(shard)} WHERE chapterid = ?", id)
        changed.update((book_id, entry["keeper"]))
        return True

    def _note_before(self, book_id: int) -> None:
        if self._get("before", book_id) is None:
            for row in self._tables.rows(self._tables.books, "articleid = ?", book_id):
                totals = {name: row[name] for name in _TOTALS if name in row}
                self._put("before", book_id, {"totals": totals, "places": self._places(book_id)})

    def _set_totals(self, book_id: int) -> None:
        """Give a book that has just its old chapters again its old values, and count any other."""
        before, now = self._get("before", book_id), self._places(book_id)
        if before is None or [p[:2] for p in before["places"]] != [p[:2] for p in now]:
            self._books.recount(book_id)
            return
        table = self._tables.chapters(self._tables.shard_of(book_id))
        for old, new in zip(before["places"], now, strict=True):
            if old != new:
                values = {"chapterorder": old[2], "lastupdate": old[3]}
                self._tables.update(table, "chapterid", old[0], values)
        self._books.update_book(book_id, before["totals"])

    def _places(self, book_id: int) -> list[list[Any]]:
        tables = self._tables
        rows = tables.rows(tables.chapters(tables.shard_of(book_id)), "articleid = ?", book_id)
        names = ("chapterid", tables.size, "chapterorder", "lastupdate")
        return sorted([row.get(name) for name in names] for row in rows)

    def _chapter(self, id: int) -> Values | None:
        shard, chapter_id = split_id(id)
        found = self._tables.rows(self._tables.chapters(shard), "chapterid = ?", chapter_id)
        return found[0] if found else None

    def _get(self, kind: str, id: int) -> Any:
        found = self._run(f"SELECT entry FROM {self.name} WHERE kind = ? AND id = ?", kind, id)
        return from_json(found[0][0]) if found else None

    def _put(self, kind: str, id: int, entry: object) -> None:
        self._run(f"DELETE FROM {self.name} WHERE kind = ? AND id = ?", kind, id)
        self._run(f"INSERT INTO {self.name} VALUES (?, ?, ?)", kind, id, to_json(entry))

    def _run(self, statement: str, *values: Any) -> list[Any]:
        return self._db.query(marked(statement, self._db), values)


def _never(id: int) -> bool:
    return False
