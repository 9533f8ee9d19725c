"""The catalog's tables and their version."""

import re
import secrets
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
from freshcrawl.errors import CmsError

# A change to the tables raises the first, and one to normalising, shingles or keys the second.
VERSIONS = {"schema": 1, "fingerprints": 1}

_MAX_NAME = 32  # leaves room for our prefix and an index's suffix within PostgreSQL's 63
# In SQLite an INTEGER key is the row's own address, which spares a second B-tree.
_KEY = BigInteger().with_variant(Integer(), "sqlite")
_WORD = String(16)


def prefix_for(table: str) -> str:
    """Return how the names of the catalog's tables begin. Each CMS table has its own catalog."""
    if not re.fullmatch(rf"[a-z0-9_]{{1,{_MAX_NAME}}}", table):
        table = f"{key_of(table) % 2**64:x}"
    return f"freshcrawl_{table}"


def create(connection: Connection, prefix: str) -> None:
    """Make whichever tables and indexes are missing. MySQL can be killed between any two."""
    for table in _tables(prefix, is_mysql=connection.dialect.name == "mysql"):
        table.create(connection, checkfirst=True)
        for index in table.indexes:
            index.create(connection, checkfirst=True)


def first_facts(highest_row_id: int) -> dict[str, int]:
    """Return the facts of a new catalog beside a table whose rows end at `highest_row_id`."""
    return VERSIONS | {"id": secrets.randbits(63), "revision": 0, "inherited": highest_row_id}


def check_versions(facts: dict[str, int], where: str) -> None:
    """Refuse a catalog that a newer freshcrawl has written."""
    for name, known in VERSIONS.items():
        if facts[name] > known:
            raise CmsError(
                f"The catalog in {where} has {name} version {facts[name]}, and this freshcrawl "
                f"knows up to {known}; upgrade freshcrawl"
            )


def _tables(prefix: str, is_mysql: bool) -> list[Table]:
    metadata = MetaData()

    def table(name: str, *parts: SchemaItem) -> Table:
        return Table(
            f"{prefix}_{name}", metadata, *parts, mysql_engine="InnoDB", mysql_charset="utf8mb4"
        )

    def key(name: str) -> Column[int]:
        return Column(name, _KEY, primary_key=True, autoincrement=False)

    # MySQL makes the smallest type that holds a given length; its plain TEXT holds 64 KB.
    long_text = Text(2**24) if is_mysql else Text()
    return [
        table("records", key("id"), *_record_columns(), *_record_indexes(prefix)),
        table("anchors", key("run"), Column("record_id", BigInteger, nullable=False)),
        table("aliases", key("url_key"), Column("record_id", BigInteger, nullable=False)),
        table("kept", key("record_id"), Column("article", long_text, nullable=False)),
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
