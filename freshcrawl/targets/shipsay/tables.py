"""ShipSay's tables: finding them, and writing rows that fit whichever columns they have."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from freshcrawl.database.address import Dialect
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.sql.columns import LiveTable, characters_of, inspect_table, table_names
from freshcrawl.targets.sql.fields import blank

_BOOKS_IN_SHARD = 10_000
_SHARD_STEP = 2**32  # each table numbers its chapters from 1
_IDS = "freshcrawl_shipsay_ids"
_BOOK_COLUMNS = "articleid articlename author sortid display lastchapter lastchapterid lastupdate"
_CHAPTER_COLUMNS = "chapterid articleid chaptername chapterorder chaptertype"
# Its themes put titles into HTML, attributes and scripts, and some of them escape nothing.
_HARMLESS = str.maketrans("<>\"'\\", "＜＞＂’＼")

_NO_TABLE = Template(
    "shipsay_no_table",
    "The CMS database {address} has no table {table}; correct FRESHCRAWL_CMS_URL, or set "
    "FRESHCRAWL_CMS_PREFIX (jieqi_ for 杰奇's tables)",
)
_NO_COLUMN = Template(
    "shipsay_no_column", "The table {table} has no column {column}, so it is not ShipSay's"
)

Values = dict[str, Any]


class ShipSayTables:
    """Runs statements on the site's tables. `?` marks a value.

    MyISAM tables are written on a second connection, outside the catalog's transaction. So each
    write to them must be safe to repeat.
    """

    def __init__(self, database: Database) -> None:
        self._prefix = "shipsay_" if database.config.prefix is None else database.config.prefix
        self.books = f"{self._prefix}article_article"
        self._database = self._db = database
        self._live: dict[str, LiveTable] = {}
        self._charsets: dict[str, frozenset[str]] = {}
        self._names = self._read_names()
        single = f"{self._prefix}article_chapter"
        self._is_sharded = f"{single}_1" in self._names or single not in self._names
        self.size = "words" if "words" in self.live(self.books).columns else "size"
        """The column with a book's or a chapter's length."""
        self.highest_first = " ORDER BY chapterorder DESC" * (database.dialect is Dialect.MYSQL)
        """Ends an UPDATE that raises `chapterorder`, which a site may have made unique."""
        first = self.chapters(1)
        for name, needed in ((self.books, _BOOK_COLUMNS), (first, _CHAPTER_COLUMNS)):
            for column in (*needed.split(), self.size):
                if column not in self.live(name).columns:
                    raise ConfigError(_NO_COLUMN(table=name, column=column))
        if not all(self.live(name).is_transactional for name in (self.books, first)):
            self._db = database.companion()

    def create_own(self) -> None:
        if _IDS not in self._names:
            self.write(
                f"CREATE TABLE IF NOT EXISTS {_IDS} (name VARCHAR(99) PRIMARY KEY, id BIGINT)"
            )

    def live(self, name: str) -> LiveTable:
        if name not in self._live:
            if not self.exists(name):
                raise MissingTable(_NO_TABLE(address=self._database.config.label, table=name))
            with self._db.reading() as connection:
                self._live[name] = inspect_table(connection, name)
        return self._live[name]

    def exists(self, name: str) -> bool:
        if name not in self._names:
            self._names = self._read_names()
        return name in self._names

    def _read_names(self) -> set[str]:
        with self._db.reading() as connection:
            return set(table_names(connection))

    def shard_of(self, book_id: int) -> int:
        return max(book_id - 1, 0) // _BOOKS_IN_SHARD + 1 if self._is_sharded else 1

    def shards(self) -> list[int]:
        found = (re.fullmatch(rf"{self._prefix}article_chapter_(\d+)", n) for n in self._names)
        return sorted(int(each[1]) for each in found if each) if self._is_sharded else [1]

    def chapters(self, shard: int) -> str:
        return f"{self._prefix}article_chapter" + (f"_{shard:d}" if self._is_sharded else "")

    def make_shard(self, shard: int) -> None:
        """Make the table for the next ten thousand books. On MySQL this commits."""
        if not self.exists(name := self.chapters(shard)) and self._db.dialect is Dialect.MYSQL:
            self.write(f"CREATE TABLE IF NOT EXISTS {name} LIKE {self.chapters(1)}")
        self.live(name)

    def read(self, statement: str, *values: Any) -> list[Any]:
        return self._db.query(marked(statement, self._db), values)

    def write(self, statement: str, *values: Any) -> None:
        if statement.startswith("CREATE"):
            self._db.query(statement, ())
        else:
            self._db.send(marked(statement, self._db), values)

    def rows(self, table: str, condition: str, *values: Any) -> list[Values]:
        """Return whole rows, each by the names of its columns."""
        names = [name for name, each in self.live(table).columns.items() if not each.is_computed]
        query = f"SELECT {', '.join(map(self._quoted, names))} FROM {table} WHERE {condition}"
        return [dict(zip(names, line, strict=True)) for line in self.read(query, *values)]

    def insert(self, table: str, values: Mapping[str, Any]) -> None:
        """Add a row. A value with no column is left out, and a needed column gets a blank."""
        columns, now = self.live(table).columns, datetime.now(UTC)
        row = {name: blank(each, now) for name, each in columns.items() if each.needs_value}
        row |= {name: value for name, value in values.items() if name in columns}
        names, marks = ", ".join(map(self._quoted, row)), ", ".join("?" * len(row))
        self.write(f"INSERT INTO {table} ({names}) VALUES ({marks})", *row.values())

    def update(self, table: str, key: str, id: int, values: Mapping[str, Any]) -> None:
        row = {name: value for name, value in values.items() if name in self.live(table).columns}
        if row:
            settings = ", ".join(f"{self._quoted(name)} = ?" for name in row)
            self.write(f"UPDATE {table} SET {settings} WHERE {key} = ?", *row.values(), id)

    def _quoted(self, name: str) -> str:
        return f'"{name}"' if self._db.dialect is Dialect.POSTGRESQL else f"`{name}`"

    def highest_id(self, table: str, key: str) -> int:
        """Return the highest id that a table has had. A removed row's file must not be replaced."""
        query = f"SELECT (SELECT MAX({key}) FROM {table}), (SELECT id FROM {_IDS} WHERE name = ?)"
        return max(int(each or 0) for each in self.read(query, table)[0])

    def note_id(self, table: str, id: int) -> None:
        self.write(f"DELETE FROM {_IDS} WHERE name = ?", table)
        self.write(f"INSERT INTO {_IDS} VALUES (?, ?)", table, id)

    def fit(self, table: str, name: str, text: str) -> str:
        """Return crawled text as a column can hold it, and with nothing that a theme could run."""
        column, text = self.live(table).columns.get(name), text.translate(_HARMLESS)
        if column is None:
            return text
        if column.charset and not text.isascii():
            if column.charset not in self._charsets:
                with self._db.reading() as connection:
                    self._charsets[column.charset] = characters_of(connection, column.charset)
            text = "".join(filter(self._charsets[column.charset].__contains__, text))
        return text.encode()[: column.max_bytes].decode(errors="ignore")[: column.max_chars].strip()


def marked(statement: str, db: Database) -> str:
    return statement.replace("?", db.mark)


def row_id(shard: int, chapter_id: int) -> int:
    """Return the id by which the catalog knows a chapter. In the first table it is `chapterid`."""
    return (shard - 1) * _SHARD_STEP + chapter_id


def split_id(id: int) -> tuple[int, int]:
    """Return the shard and the `chapterid` of a `row_id`."""
    return id // _SHARD_STEP + 1, id % _SHARD_STEP


def to_json(value: object) -> str:
    return json.dumps(
        value, default=lambda v: {"$hex": v.hex()} if isinstance(v, bytes) else str(v)
    )


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=lambda v: bytes.fromhex(v["$hex"]) if "$hex" in v else v)
