"""Transactions for tables that have none, such as MyISAM's.

Before each write to such a table, its inverse is committed to the journal on a second connection.
The writer's own transaction deletes that entry. So an entry outlives the transaction only if that
was rolled back or its process died, and whoever holds the lock next applies it. An article and its
record in the catalog are thus kept or lost together, on any engine.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from freshcrawl.database.connection import Database
from freshcrawl.database.statements import send
from freshcrawl.errors import CmsError
from freshcrawl.messages import Template
from freshcrawl.targets.sql.columns import inspect_table, table_names
from freshcrawl.targets.sql.engines import Engines
from freshcrawl.targets.sql.layout import TableLayout, TablePart

VERSION = 1

_NEWER = Template(
    "newer_journal",
    "freshcrawl_journal has entries of version {found}, and this freshcrawl reads version "
    "{known}; upgrade it",
)

_CREATE = sa.text(
    "CREATE TABLE IF NOT EXISTS freshcrawl_journal (id BIGINT AUTO_INCREMENT PRIMARY KEY,"
    " cms VARCHAR(64) NOT NULL, version INT NOT NULL, entry LONGTEXT NOT NULL) ENGINE = InnoDB"
    " CHARSET = utf8mb4"
)
_ADD = sa.text("INSERT INTO freshcrawl_journal (cms, version, entry) VALUES (:cms, :version, :e)")
_REMOVE = sa.text("DELETE FROM freshcrawl_journal WHERE id = :id")
_ENTRIES = sa.text(
    "SELECT id, version, entry FROM freshcrawl_journal WHERE cms = :cms ORDER BY id DESC"
)


class Journal:
    """Records how to undo each write to a table with no transactions, and undoes failed ones.

    Call a `before_` method ahead of the write. It does nothing for a table with transactions.
    `is_edited(id, title, content)` says whether the article is complete and has other text.
    """

    def __init__(
        self, database: Database, layout: TableLayout, is_edited: Callable[[int, str, str], bool]
    ) -> None:
        self._layout = layout
        self._is_edited = is_edited
        self._cms = layout.first.name
        self._second_connection: Database | None = None
        if not all(part.live.is_transactional for part in layout.parts):
            self._second_connection = database.companion()
            database.repair_with(self._repair)
        self._is_created = False
        with database.reading() as connection:
            engines = Engines.of(connection, layout)
        if engines.without_transactions:
            database.note_tables_without_transactions(engines.runs_apart)

    def before_new(
        self, connection: sa.Connection, values: Mapping[str, object], title: str, content: str
    ) -> None:
        """Record a new article whose id is not known yet, by the values of its first row."""
        if self._second_connection is None:
            return
        first = self._layout.first
        highest = connection.scalar(first.highest_id)
        self._add(connection, first, "new", above=highest, values=values, text=[title, content])

    def before_update(
        self,
        connection: sa.Connection,
        part: TablePart,
        article_id: int,
        values: Mapping[str, object],
    ) -> None:
        if part.live.is_transactional:
            return
        for row in connection.execute(part.select, {"ids_": [article_id]}).mappings().all():
            old = {name: row[name] for name in values}
            self._add(connection, part, "update", id=article_id, old=old, new=values)

    def before_replace(
        self, connection: sa.Connection, part: TablePart, ids: Sequence[int]
    ) -> None:
        """Record the rows that `part` has for these articles, before any is added or removed."""
        if part.live.is_transactional:
            return
        rows = connection.execute(part.select, {"ids_": ids}).mappings().all()
        if not rows:
            self._add(connection, part, "rows", ids=ids, rows=[])
        # One entry for each article keeps them all under max_allowed_packet.
        for article_id in ids if rows else ():
            own = [dict(row) for row in rows if int(row[part.key]) == article_id]
            self._add(connection, part, "rows", ids=[article_id], rows=own)

    def before_count(self, connection: sa.Connection) -> None:
        """Add an empty entry before a stored count changes. Undoing any entry recounts."""
        if self._second_connection is not None and self._layout.profile.counts.recount:
            self._add(connection, self._layout.first, "rows", ids=[], rows=[])

    def _add(
        self, connection: sa.Connection, part: TablePart, kind: str, **details: object
    ) -> None:
        assert self._second_connection is not None
        entry = {"kind": kind, "part": [part.name, part.key, part.where], **details}
        encoded = json.dumps(entry, default=_encode, ensure_ascii=False)
        values = {"cms": self._cms, "version": VERSION, "e": encoded}
        with self._second_connection.reading() as second:
            if not self._is_created:
                second.execute(_CREATE)
                self._is_created = True
            entry_id = second.execute(_ADD, values).lastrowid
        send(connection, _REMOVE, {"id": entry_id})

    def _repair(self, connection: sa.Connection) -> None:
        self._is_created = self._is_created or "freshcrawl_journal" in table_names(connection)
        entries = connection.execute(_ENTRIES, {"cms": self._cms}).all() if self._is_created else []
        for entry_id, version, entry in entries:
            if version > VERSION:
                raise CmsError(_NEWER(found=version, known=VERSION))
            self._undo(connection, json.loads(entry, object_hook=_decode))
            if entry_id == entries[-1].id:
                for statement in self._layout.statements(*self._layout.profile.counts.recount):
                    connection.execute(statement)
            connection.execute(_REMOVE, {"id": entry_id})

    def _undo(self, connection: sa.Connection, entry: dict[str, Any]) -> None:
        """Undo one entry. It is safe to run twice, or for a write that never happened."""
        name, key, where = entry["part"]
        part = TablePart(inspect_table(connection, name), key, where)
        if entry["kind"] == "new":
            self._undo_new(connection, part, entry)
        elif entry["kind"] == "update":
            # A row that holds other values than ours has been edited since, and is left alone.
            revert = part.update.where(part.equals(entry["new"]))
            connection.execute(revert, {"id_": entry["id"], **entry["old"]})
        else:
            connection.execute(part.delete, {"ids_": entry["ids"]})
            for row in entry["rows"]:
                connection.execute(part.insert, row)

    def _undo_new(self, connection: sa.Connection, first: TablePart, entry: dict[str, Any]) -> None:
        if first.live.is_transactional:
            self._remove_orphans(connection, first, entry["above"])
            return
        ours = sa.and_(first.id > entry["above"], first.equals(entry["values"]))
        for article_id in connection.scalars(sa.select(first.id).where(ours)).all():
            if not self._is_edited(article_id, *entry["text"]):
                for part in reversed(self._layout.parts):
                    connection.execute(part.delete, {"ids_": [article_id]})
                return

    def _remove_orphans(self, connection: sa.Connection, first: TablePart, above: int) -> None:
        """Remove the other rows of new articles whose first row a rollback has taken."""
        kept = sa.select(first.id).where(first.id > above)
        for part in self._layout.parts:
            if not part.live.is_transactional:
                orphans = sa.select(part.id).where(part.id > above, part.id.not_in(kept))
                connection.execute(part.delete, {"ids_": connection.scalars(orphans).all()})


def _encode(value: object) -> object:
    return {"$hex": value.hex()} if isinstance(value, bytes) else str(value)


def _decode(value: dict[str, Any]) -> object:
    return bytes.fromhex(value["$hex"]) if "$hex" in value else value
