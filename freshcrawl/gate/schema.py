"""The catalog's tables as version 1 had them, and the migrations since.

A new catalog is made at version 1 and then migrated, so it has the same tables as an old one.
Released tables and migrations are never edited: a change is a new entry in MIGRATIONS.
"""

import re
import secrets
from functools import partial
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    String,
    Table,
    Text,
    text,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

from freshcrawl.dedup.text import key_of
from freshcrawl.gate.migration import FIRST_VERSIONS, AddColumn, CreateTables, Migration

_MAX_NAME = 32  # leaves room for our prefix and an index's suffix within PostgreSQL's 63
# In SQLite an INTEGER key is the row's own address, which spares a second B-tree.
_KEY = BigInteger().with_variant(Integer(), "sqlite")
_WORD = String(16)
# MySQL makes the smallest type that holds a given length; its plain TEXT holds 64 KB.
_LONG_TEXT = Text().with_variant(Text(2**24), "mysql")


def prefix_for(table: str) -> str:
    """Return how the names of the catalog's tables begin. Each CMS table has its own catalog."""
    if not re.fullmatch(rf"[a-z0-9_]{{1,{_MAX_NAME}}}", table):
        table = f"{key_of(table) % 2**64:x}"
    return f"freshcrawl_{table}"


def first_facts(highest_row_id: int) -> dict[str, int]:
    """Return the facts of a new catalog beside a table whose rows end at `highest_row_id`."""
    return FIRST_VERSIONS | {"id": secrets.randbits(63), "revision": 0, "inherited": highest_row_id}


def _table(metadata: MetaData, prefix: str, name: str, *parts: SchemaItem) -> Table:
    return Table(
        f"{prefix}_{name}", metadata, *parts, mysql_engine="InnoDB", mysql_charset="utf8mb4"
    )


def _key(name: str) -> Column[int]:
    return Column(name, _KEY, primary_key=True, autoincrement=False)


def _first_tables(metadata: MetaData, prefix: str) -> list[Table]:
    table = partial(_table, metadata, prefix)
    return [
        table("records", _key("id"), *_record_columns(), *_record_indexes(prefix)),
        table("anchors", _key("run"), Column("record_id", BigInteger, nullable=False)),
        table("aliases", _key("url_key"), Column("record_id", BigInteger, nullable=False)),
        table("kept", _key("record_id"), Column("article", _LONG_TEXT, nullable=False)),
        table(
            "backups",
            Column("name", String(64), primary_key=True),
            Column("made_at", BigInteger, nullable=False),
            Column("finished", SmallInteger, nullable=False),
        ),
        table(
            "facts",
            Column("name", String(32), primary_key=True),
            Column("amount", BigInteger, nullable=False),
        ),
    ]


def _record_columns() -> list[SchemaItem]:
    groups: list[tuple[TypeEngine[Any], str]] = [
        (_WORD, "standing row_state verdict layer tie tie_layer"),
        (BigInteger(), "row_id former_row_id match_id tie_id decided_at"),
        (BigInteger(), "url_key stock_key title_key body_key version written indexed_as"),
        (SmallInteger(), "gone reviewed"),
        (Double(), "similarity"),
        (Text(), "backup source title url site reason"),
        (LargeBinary(), "simhash paragraphs"),
    ]
    return [Column(name, kind) for kind, names in groups for name in names.split()]


def _record_indexes(prefix: str) -> list[SchemaItem]:
    indexes: list[SchemaItem] = [Index(f"{prefix}_by_verdict", "verdict", "id")]
    for column in ("row_id", "url_key", "title_key", "body_key", "stock_key", "match_id", "tie_id"):
        filled = text(f"{column} IS NOT NULL")
        indexes.append(
            Index(
                f"{prefix}_by_{column}", column, "id", sqlite_where=filled, postgresql_where=filled
            )
        )
    return indexes


def _unfinished_table(metadata: MetaData, prefix: str) -> list[Table]:
    """A migration must keep the statements in an entry valid: they may run after it."""
    entry = Column("entry", _LONG_TEXT, nullable=False)
    return [_table(metadata, prefix, "unfinished", _key("id"), entry)]


def _samples_table(metadata: MetaData, prefix: str) -> list[Table]:
    """The terms of some recent articles, from which the rare terms are known."""
    terms = Column("terms", LargeBinary, nullable=False)
    return [_table(metadata, prefix, "samples", _key("slot"), terms)]


def _writes_table(metadata: MetaData, prefix: str) -> list[Table]:
    """gate/writes.py describes the columns."""
    numbers = ("made_at", "record_id", "row_id", "version", "digest")
    long_bytes = LargeBinary().with_variant(LargeBinary(2**24), "mysql")
    columns: list[SchemaItem] = [
        Column("id", _KEY, primary_key=True),
        Column("run", String(24)),
        *(Column(name, _WORD, nullable=False) for name in ("kind", "action", "state")),
        *(Column(name, BigInteger, nullable=False) for name in numbers),
        Column("source", Text),
        Column("fields", _LONG_TEXT),
        Column("anchors", LargeBinary),
        Column("replaced", long_bytes),
        Index(f"{prefix}_by_run", "run", "id"),
        Index(f"{prefix}_by_version", "record_id", "version", "id"),
    ]
    return [_table(metadata, prefix, "writes", *columns)]


def _checkpoints_table(metadata: MetaData, prefix: str) -> list[Table]:
    """gate/checkpoints.py describes the columns."""
    names = ("number", "made_at", "restores", "lost_since")
    columns = (Column(name, BigInteger, nullable=False) for name in names)
    return [_table(metadata, prefix, "checkpoints", _key("frontier"), *columns)]


def _paces_table(metadata: MetaData, prefix: str) -> list[Table]:
    """Each paced source's `Pace` and `PaceState`, as JSON."""
    columns = (Column(name, Text, nullable=False) for name in ("pace", "used"))
    return [_table(metadata, prefix, "paces", _key("source_key"), *columns)]


def _review_tables(metadata: MetaData, prefix: str) -> list[Table]:
    """maintenance/decision_log.py and cleanup_plan.py rely on the order of the columns."""
    table = partial(_table, metadata, prefix)
    return [
        table(
            "decisions",
            *(_key("id"), Column("record_id", BigInteger), Column("title", Text)),
            *(Column("outcome", _WORD), Column("made_at", BigInteger)),
            Column("changes", _LONG_TEXT),
            Index(f"{prefix}_by_decided", "record_id"),
        ),
        table(
            "surplus",
            *(_key("record_id"), Column("keeper_id", BigInteger)),
            *(Column("found_by", _WORD), Column("mark", BigInteger)),
        ),
    ]


def _book_tables(metadata: MetaData, prefix: str) -> list[Table]:
    """gate/books.py describes the tables, and relies on the order of their columns."""

    def table(name: str, /, *indexes: str, **columns: TypeEngine[Any]) -> Table:
        parts: list[SchemaItem] = [Column(column, kind) for column, kind in columns.items()]
        parts += [Index(f"{prefix}_{name}_{n}", *each.split()) for n, each in enumerate(indexes)]
        return _table(metadata, prefix, name, _key("id"), *parts)

    key, words = BigInteger(), Text()
    return [
        table(
            "books",
            "title_key",
            title_key=key,
            name=words,
            row_id=key,
            author=words,
            category=words,
        ),
        table("chapters", "book_id place", book_id=key, place=Double(), title=words, row_id=key),
        table(
            "entries",
            *("list_key", "url_key"),
            list_key=key,
            chapter_id=key,
            url_key=key,
            title=words,
            read_by=key,
        ),
    ]


def _renamed_index(metadata: MetaData, prefix: str) -> list[Table]:
    """`renamed_in` is the revision that last changed what a search reads of a record."""
    filled = text("renamed_in IS NOT NULL")
    index = Index(
        f"{prefix}_by_renamed", "renamed_in", sqlite_where=filled, postgresql_where=filled
    )
    return [_table(metadata, prefix, "records", Column("renamed_in", BigInteger), index)]


UNINDEXED = "unindexed_up_to"
"""The fact with the highest id of a record that may lack its SimHash bands and its terms."""


def _note_unindexed(connection: Connection, prefix: str, cursor: int) -> None:
    """Leave the old records to the Indexer, so that the gate works while they are indexed."""
    if highest := connection.scalar(text(f"SELECT MAX(id) FROM {prefix}_records")):
        connection.execute(text(f"INSERT INTO {prefix}_facts VALUES ('{UNINDEXED}', {highest})"))


create_first_tables = CreateTables(_first_tables)

# In the order in which they run. A change to the tables or to what a column holds raises "schema".
# A change to normalising, shingles or keys raises "fingerprints", with steps that compute the
# stored ones again.
MIGRATIONS = (
    # `reason` may hold a code with arguments. The sentences of version 1 stay as they are.
    Migration(
        "schema",
        2,
        steps=(
            AddColumn("records", "details_key", Text()),
            CreateTables(_unfinished_table),
            AddColumn("records", "method", _WORD),
            AddColumn("records", "not_article", SmallInteger()),
            AddColumn("records", "markup", BigInteger()),
            CreateTables(_samples_table),
            _note_unindexed,
            CreateTables(_writes_table),
            CreateTables(_checkpoints_table),
            AddColumn("records", "rules", BigInteger()),
            AddColumn("records", "rolled_back", SmallInteger()),
            AddColumn("records", "held_for", _WORD),
            AddColumn("records", "dated_at", BigInteger()),
            CreateTables(_paces_table),
            AddColumn("records", "arrived_at", BigInteger()),
            AddColumn("records", "renamed_in", BigInteger()),
            CreateTables(_renamed_index),
            AddColumn("records", "book_id", BigInteger()),
            CreateTables(_book_tables),
            CreateTables(_review_tables),
        ),
    ),
)
