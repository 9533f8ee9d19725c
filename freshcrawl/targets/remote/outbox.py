"""What makes a write over HTTP part of the catalog's transaction.

A write is stored in the outbox, a table of the catalog's database, so it commits with its record
or not at all. It is sent after the commit, and leaves the outbox once the site has confirmed it.
Whoever next holds the lock sends what a killed process has left there.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.messages import decode, encode
from freshcrawl.targets.remote.client import SiteClient
from freshcrawl.targets.sql.fitting import escape, join_lines, with_image_class
from freshcrawl.targets.sql.profile import TextRules

Json = dict[str, Any]


@dataclass(frozen=True)
class OutboxEntry:
    """The write that one post waits for."""

    id: int
    request: Json
    attempt: int | None = None
    """A number that is committed before a request is sent which must not be repeated."""
    problem: str | None = None
    """Why the last attempt failed."""


class Outbox:
    """The tables `outbox`, and `sent`, which has each post as it was last written.

    With `create` false, missing tables are not made, and read as empty.
    """

    def __init__(self, db: Database, name: str, create: bool) -> None:
        self.db = db
        self._prefix = f"freshcrawl_{name}_"
        self._exists = create
        if create:
            with db.reading() as connection:
                is_new = not sa.inspect(connection).has_table(self._prefix + "sent")
            if is_new:
                with db.locked() as connection:
                    _tables(self._prefix).create_all(connection)
        elif db.config.may_exist:
            with db.reading() as connection:
                self._exists = sa.inspect(connection).has_table(self._prefix + "sent")

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement in which `?` marks a value and `@name` is one of the two tables."""
        statement = statement.replace("@", self._prefix).replace("?", self.db.mark)
        return self.db.query(statement, values) if self._exists else []

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep other threads out, also of the site's connection."""
        if not self._exists:
            yield
            return
        with self.db.reading():
            yield

    def entries(self, condition: str = "1 = 1", *values: Any) -> list[OutboxEntry]:
        lines = self.run(
            f"SELECT id, request, attempt, problem FROM @outbox WHERE {condition} ORDER BY id",
            *values,
        )
        return [
            OutboxEntry(post_id, json.loads(request), attempt, problem and decode(problem))
            for post_id, request, attempt, problem in lines
        ]

    def entry(self, post_id: int) -> OutboxEntry | None:
        return next(iter(self.entries("id = ?", post_id)), None)

    def put(self, entry: OutboxEntry) -> None:
        self.remove(entry.id)
        values = (entry.id, _dump(entry.request), entry.attempt)
        problem = entry.problem and encode(entry.problem)
        self.run("INSERT INTO @outbox VALUES (?, ?, ?, ?)", *values, problem)

    def remove(self, post_id: int) -> None:
        self.run("DELETE FROM @outbox WHERE id = ?", post_id)

    def sent(self, ids: Collection[int]) -> dict[int, Json]:
        """Return what is kept of these posts. Give at most `BATCH` ids."""
        marks = ", ".join("?" * len(ids))
        lines = self.run(f"SELECT id, post FROM @sent WHERE id IN ({marks})", *ids) if ids else []
        return {post_id: json.loads(post) for post_id, post in lines}

    def keep(self, post_id: int, **changes: Any) -> None:
        """Change some of what is kept of a post. `backup` names the backup that it is in."""
        post = self.sent([post_id]).get(post_id, {}) | changes
        self.run("DELETE FROM @sent WHERE id = ?", post_id)
        self.run("INSERT INTO @sent VALUES (?, ?, ?)", post_id, _dump(post), post.get("backup"))

    def forget(self, post_id: int) -> None:
        self.remove(post_id)
        self.run("DELETE FROM @sent WHERE id = ?", post_id)


def _dump(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, default=datetime.isoformat)


def _tables(prefix: str) -> sa.MetaData:
    metadata = sa.MetaData()
    key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    long_text = sa.Text().with_variant(sa.Text(2**24), "mysql")
    columns: dict[str, list[sa.Column[Any]]] = {
        "outbox": [
            sa.Column("request", long_text, nullable=False),
            sa.Column("attempt", sa.BigInteger),
            sa.Column("problem", sa.Text),
        ],
        "sent": [
            sa.Column("post", long_text, nullable=False),
            sa.Column("backup", sa.String(64), index=True),
        ],
    }
    for name, others in columns.items():
        first = sa.Column("id", key, primary_key=True, autoincrement=False)
        sa.Table(
            prefix + name, metadata, first, *others, mysql_engine="InnoDB", mysql_charset="utf8mb4"
        )
    return metadata


class RemoteTarget(ABC):
    """The part of `Target` that is the same for all sites which are written to over HTTP."""

    name: str
    database = None

    def __init__(self, client: SiteClient, outbox: Outbox, text_rules: TextRules) -> None:
        self.client = client
        self.outbox = outbox
        self._text_rules = text_rules
        self._depth = 0

    def close(self) -> None:
        self.client.close()
        self.outbox.db.close()

    @contextmanager
    def transaction(self) -> Iterator[bool]:
        """Yield whether the block is the outermost. Its writes wait for `deliver`."""
        with self.outbox.db.locked():
            self._depth += 1
            try:
                yield self._depth == 1
            finally:
                self._depth -= 1

    @abstractmethod
    def deliver(self) -> None:
        """Send the committed writes. Call it outside any transaction."""

    def expect(self, articles: Iterable[Article]) -> None:  # noqa: B027
        """Each transaction has one article."""

    def preview(self, article: Article) -> tuple[str, str]:
        rules, content = self._text_rules, article.content
        if not article.is_verbatim:
            content = with_image_class(article, rules.image_class)
            content = escape(join_lines(content) if rules.join_lines else content, rules.escape)
        return article.title.strip(), content

    def _escaped(self, text: str) -> str:
        """Return plain text in which the CMS takes nothing for markup."""
        return escape(text, self._text_rules.escape_in_titles)
