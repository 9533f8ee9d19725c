"""Adding the hash columns to a CMS's own tables, indexing them and filling them."""

import zlib
from collections.abc import Iterator

import sqlalchemy as sa

from freshcrawl.targets.base import BATCH
from freshcrawl.targets.sql import hashes
from freshcrawl.targets.sql.columns import inspect_table
from freshcrawl.targets.sql.layout import Place
from freshcrawl.targets.sql.reader import as_text
from freshcrawl.targets.sql.target import SqlTarget

_RECIPES = {"title": hashes.title_hash, "content": hashes.content_hash}
_MAX_INDEX_NAME = 63  # PostgreSQL's limit


def add_hash_columns(writer: SqlTarget) -> list[str]:
    """Add the columns and plain indexes that are missing, and return a name for each."""
    added: list[str] = []
    with writer.database.locked() as connection:
        for place, _, column in _wanted(writer):
            twins = [table for twin in place.spec.twins for table in writer.layout.find(twin)]
            for table in (*twins, place.name):
                added += _add(connection, table, column)
    writer.refresh()
    return added


def fill_hash_columns(writer: SqlTarget) -> Iterator[int]:
    """Give each article its hashes, and yield the number of articles after each batch.

    Only values that are missing or out of date are written, so it can be stopped and run again.
    """
    after = 0
    while ids := writer.rows.ids(after, BATCH):
        with writer.database.locked() as connection:
            for place, field, _ in _wanted(writer):
                _fill(connection, place, field, ids)
        after = ids[-1]
        yield len(ids)


def _wanted(writer: SqlTarget) -> Iterator[tuple[Place, str, str]]:
    for field in _RECIPES:
        for place in writer.layout.holders_of(field):
            if column := place.spec.column_of(f"{field}_hash"):
                yield place, field, column


def _add(connection: sa.Connection, table: str, column: str) -> Iterator[str]:
    quote = connection.dialect.identifier_preparer.quote
    if column.lower() not in inspect_table(connection, table).columns:
        connection.exec_driver_sql(f"ALTER TABLE {quote(table)} ADD {quote(column)} CHAR(32)")
        yield f"column {table}.{column}"
    indexes = sa.inspect(connection).get_indexes(table)
    if not any(str(index["column_names"][0]).lower() == column.lower() for index in indexes):
        name = f"ix_{table}_{column}"
        if len(name) > _MAX_INDEX_NAME:
            name = f"ix_{zlib.crc32(name.encode()):08x}"
        connection.exec_driver_sql(
            f"CREATE INDEX {quote(name)} ON {quote(table)} ({quote(column)})"
        )
        yield f"index {name}"


def _fill(connection: sa.Connection, place: Place, field: str, ids: list[int]) -> None:
    text, digest = place.column_of(field), place.column_of(f"{field}_hash")
    if text is None or digest is None:
        return
    columns = place.table.c
    query = sa.select(place.id, columns[text.name], columns[digest.name]).where(place.of_many)
    changes = [
        {"id_": article_id, digest.name: right}
        for article_id, stored, old in connection.execute(query, {"ids_": ids})
        if (right := _RECIPES[field](as_text(stored))) != old
    ]
    # Naming such a column keeps MySQL from setting it to the time of this statement.
    stamps = {
        each.name: columns[each.name] for each in place.live.columns.values() if each.is_stamp
    }
    if changes:
        connection.execute(place.update.values(stamps) if stamps else place.update, changes)
