"""The table that the `article` profile makes when it is missing."""

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import LONGTEXT

TITLE_CHARACTERS = 1000
# For a category and an author.
NAME_CHARACTERS = 200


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
        sqlite_autoincrement=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
    ).create(connection, checkfirst=True)
