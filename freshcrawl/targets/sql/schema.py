"""Changes to the tables of a CMS: making cs_article, and adding and filling columns."""

import zlib
from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import LONGTEXT, MEDIUMTEXT

from freshcrawl.dedup.article import DETAIL_FIELDS
from freshcrawl.targets.sql import hashes
from freshcrawl.targets.sql.columns import inspect_table
from freshcrawl.targets.sql.layout import BoundTable, TableLayout
from freshcrawl.targets.sql.profile import DETAIL_PLACEHOLDERS
from freshcrawl.targets.sql.reader import as_text

TITLE_CHARACTERS = 1000
# For a category and an author.
NAME_CHARACTERS = 200
# The charset is named since an existing table's may lack some characters.
_DETAIL_TYPE = sa.Text().with_variant(MEDIUMTEXT(charset="utf8mb4"), "mysql")


def create_article_table(connection: sa.Connection, name: str) -> None:
    """Create the table and its indexes. The id of a deleted row is never given out again."""
    # MySQL's clock in a default is that of the editor's session, which need not be UTC.
    utc_now = {
        "sqlite": sa.text("CURRENT_TIMESTAMP"),
        "postgresql": sa.text("timezone('UTC', now())"),
    }.get(connection.dialect.name)
    sa.Table(
        name,
        sa.MetaData(),
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("title", sa.String(TITLE_CHARACTERS), nullable=False),
        sa.Column("content", sa.Text().with_variant(LONGTEXT(), "mysql"), nullable=False),
        sa.Column("source_url", sa.Text()),
        sa.Column("title_hash", sa.CHAR(32), index=True),
        sa.Column("content_hash", sa.CHAR(32), index=True),
        sa.Column("status", sa.String(16), nullable=False, server_default="published"),
        sa.Column("category", sa.String(NAME_CHARACTERS)),
        sa.Column("author", sa.String(NAME_CHARACTERS)),
        sa.Column("published_at", sa.DateTime()),
        sa.Column("created_at", sa.DateTime(), server_default=utc_now),
        sa.Column("updated_at", sa.DateTime(), server_default=utc_now),
        *(sa.Column(field, _DETAIL_TYPE) for field in DETAIL_FIELDS),
        sqlite_autoincrement=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
    ).create(connection, checkfirst=True)


_HASH_FUNCTIONS = {"title": hashes.title_hash, "content": hashes.content_hash}
_MAX_INDEX_NAME = 63  # PostgreSQL's limit


def add_detail_columns(connection: sa.Connection, layout: TableLayout) -> Iterator[str]:
    """Add each missing column that the profile gives to a detail, and yield a name for each."""
    declared = _DETAIL_TYPE.compile(connection.dialect)
    for bound in layout.bound_tables:
        for column in filter(None, map(bound.spec.column_of, DETAIL_PLACEHOLDERS)):
            for table in _with_twins(layout, bound):
                yield from _add_column(connection, table, column, declared)


def add_hash_columns(connection: sa.Connection, layout: TableLayout) -> Iterator[str]:
    """Add the hash columns and plain indexes that are missing, and yield a name for each."""
    for bound, _, column in _hash_columns(layout):
        for table in _with_twins(layout, bound):
            yield from _add_column(connection, table, column, "CHAR(32)")
            yield from _add_index(connection, table, column)


def fill_hash_columns(connection: sa.Connection, layout: TableLayout, ids: list[int]) -> None:
    """Write those hashes of these articles that are missing or out of date."""
    for bound, field, _ in _hash_columns(layout):
        _fill(connection, bound, field, ids)


def _hash_columns(layout: TableLayout) -> Iterator[tuple[BoundTable, str, str]]:
    for field in _HASH_FUNCTIONS:
        for bound in layout.tables_with(field):
            if column := bound.spec.column_of(f"{field}_hash"):
                yield bound, field, column


def _with_twins(layout: TableLayout, bound: BoundTable) -> list[str]:
    return [*(table for twin in bound.spec.twins for table in layout.find(twin)), bound.name]


def _add_column(connection: sa.Connection, table: str, column: str, declared: str) -> Iterator[str]:
    quote = connection.dialect.identifier_preparer.quote
    if column.lower() not in inspect_table(connection, table).columns:
        connection.exec_driver_sql(f"ALTER TABLE {quote(table)} ADD {quote(column)} {declared}")
        yield f"column {table}.{column}"


def _add_index(connection: sa.Connection, table: str, column: str) -> Iterator[str]:
    quote = connection.dialect.identifier_preparer.quote
    indexes = sa.inspect(connection).get_indexes(table)
    if not any(str(index["column_names"][0]).lower() == column.lower() for index in indexes):
        name = f"ix_{table}_{column}"
        if len(name) > _MAX_INDEX_NAME:
            name = f"ix_{zlib.crc32(name.encode()):08x}"
        connection.exec_driver_sql(
            f"CREATE INDEX {quote(name)} ON {quote(table)} ({quote(column)})"
        )
        yield f"index {name}"


def _fill(connection: sa.Connection, bound: BoundTable, field: str, ids: list[int]) -> None:
    text, digest = bound.column_of(field), bound.column_of(f"{field}_hash")
    if text is None or digest is None:
        return
    columns = bound.table.c
    query = sa.select(bound.id, columns[text.name], columns[digest.name]).where(bound.of_many)
    changes = [
        {"id_": article_id, digest.name: right}
        for article_id, stored, old in connection.execute(query, {"ids_": ids})
        if (right := _HASH_FUNCTIONS[field](as_text(stored))) != old
    ]
    # Naming such a column keeps MySQL from setting it to the time of this statement.
    update_times = {
        each.name: columns[each.name] for each in bound.live.columns.values() if each.is_update_time
    }
    if changes:
        connection.execute(
            bound.update.values(update_times) if update_times else bound.update, changes
        )
