"""Reading articles out of the CMS's tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from freshcrawl.batching import batched
from freshcrawl.database.connection import Database
from freshcrawl.targets.base import BATCH, PostState, Row
from freshcrawl.targets.sql.fields import TextEncoder
from freshcrawl.targets.sql.layout import BoundTable, TableLayout, untyped

_FIELDS = ("title", "content", "source_url")


def batches(ids: Iterable[int]) -> Iterator[list[int]]:
    """Return the ids in order, each once, in lists that one statement can take."""
    ordered = sorted(set(ids))
    return batched(ordered, BATCH)


def as_text(value: Any) -> str:
    """Return a stored value as text. SQLite lets any column hold any type."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


class SqlReader:
    """A `RowReader` of tables. It skips pages, revisions, attachments and incomplete articles."""

    def __init__(self, database: Database, layout: TableLayout, encoder: TextEncoder) -> None:
        self._database = database
        self._layout = layout
        self._encoder = encoder
        first = layout.first
        is_article = self._is_article(first)
        later = sa.and_(first.id > sa.bindparam("after"), is_article)
        limit = sa.bindparam("limit", type_=sa.Integer)
        self._ids = sa.select(first.id).where(later).order_by(first.id).limit(limit)
        self._count = sa.select(sa.func.count(first.id)).where(later)
        self._highest = sa.select(first.id).where(is_article).order_by(first.id.desc()).limit(1)
        self._selects = [
            sa.select(bound.id.label("id"), *columns).where(bound.of_many, self._is_article(bound))
            for bound in layout.bound_tables
            if (columns := self._columns(bound)) or bound is first
        ]

    def read(self, article_id: int) -> Row | None:
        return next(iter(self.read_many([article_id])), None)

    def read_many(self, ids: Iterable[int]) -> list[Row]:
        """Return the articles that exist among `ids`, in order of id."""
        with self._database.reading() as connection:
            return [row for batch in batches(ids) for row in self._read(connection, batch)]

    def scan(self, after: int = 0, limit: int = BATCH) -> list[Row]:
        """Return up to `limit` articles with ids above `after`, and none only at the end."""
        with self._database.reading():
            while ids := self.ids(after, limit):
                if rows := self.read_many(ids):
                    return rows
                after = ids[-1]
        return []

    def ids(self, after: int = 0, limit: int = BATCH) -> list[int]:
        """Return the next ids in the first table alone, whether or not the article is whole."""
        with self._database.reading() as connection:
            return list(connection.scalars(self._ids, {"after": after, "limit": limit}))

    def count(self, after: int = 0) -> int:
        with self._database.reading() as connection:
            return connection.scalar(self._count, {"after": after}) or 0

    def highest_id(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(self._highest) or 0

    @staticmethod
    def _is_article(bound: BoundTable) -> sa.ColumnElement[bool]:
        if bound.status is None or not bound.status.states.ignore:
            return bound.belongs
        column = bound.table.c[bound.status.column.name]
        ignored = [untyped(value) for value in bound.status.states.ignore]
        return sa.and_(bound.belongs, sa.or_(column.is_(None), column.not_in(ignored)))

    def _columns(self, bound: BoundTable) -> list[sa.Label[Any]]:
        columns = {
            field: bound.column_of(field)
            for field in _FIELDS
            if bound in self._layout.tables_with(field)
        }
        names = {field: column.name for field, column in columns.items() if column}
        source = self._layout.status_table
        if source and bound.spec is source.spec and bound.status:
            names["status"] = bound.status.column.name
            names |= {f"override_{n}": each.column for n, each in enumerate(bound.status.overrides)}
        return [bound.table.c[name].label(label) for label, name in names.items()]

    def _read(self, connection: sa.Connection, ids: Sequence[int]) -> list[Row]:
        first, *others = self._selects
        found = {row.id: row._asdict() for row in connection.execute(first, {"ids_": ids})}
        for select in others if found else ():
            for row in connection.execute(select, {"ids_": list(found)}):
                found[int(row.id)].update(row._asdict())
        whole = (key for key in sorted(found) if {"title", "content"} <= found[key].keys())
        return [self._row(key, found[key]) for key in whole]

    def _row(self, article_id: int, stored: dict[str, Any]) -> Row:
        bound = self._layout.status_table
        status = bound.status if bound else None
        others = [value for label, value in stored.items() if label.startswith("override_")]
        return Row(
            article_id,
            self._encoder.read_title(as_text(stored["title"])),
            self._encoder.read_content(as_text(stored["content"])),
            as_text(stored.get("source_url")).strip() or None,
            status.state_of(stored.get("status"), others) if status else PostState.PUBLISHED,
        )
