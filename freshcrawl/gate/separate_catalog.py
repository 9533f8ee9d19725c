"""A catalog in a database of its own, kept in step with the CMS although each commits by itself.

A transaction that changes rows of the CMS commits three times:

1. The catalog commits an entry in its `unfinished` table. The entry holds the catalog's own
   statements, which have been rolled back, and what each row was like before and after.
2. The CMS commits the rows.
3. The catalog runs the statements again and deletes the entry.

If the process dies in between, the next one to take the locks finds the entry. It reads the rows
to learn whether the CMS committed, and then does step 3 or discards the entry.
"""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from sqlalchemy import inspect

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.text import key_of
from freshcrawl.errors import ConfigError
from freshcrawl.gate import schema
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.record import digest_of
from freshcrawl.messages import Template
from freshcrawl.targets.base import Row, Target

_Statement = tuple[str, Sequence[Any]]  # with its values

_SAMPLE_ROWS = 20  # the latest rows, of which editors will hardly have changed all
_CMS_HAS_CATALOG = Template(
    "cms_has_catalog",
    "FRESHCRAWL_CATALOG_URL is set, but the CMS database {cms} holds a catalog, which knows the "
    "held articles and what editors have deleted; unset it, or stop freshcrawl and move the tables "
    "{prefix}_* to {catalog}",
)
_CATALOG_OF_OTHER_CMS = Template(
    "catalog_of_other_cms",
    "FRESHCRAWL_CATALOG_URL: the catalog in {catalog} lists articles that {cms} does not have; "
    "correct FRESHCRAWL_CMS_URL, or give each CMS a catalog database of its own",
)


class OtherCatalogError(ConfigError):
    """The catalog belongs to another CMS."""


class _Snapshot(NamedTuple):
    """The parts of a row that show whether a write reached it."""

    title_key: int
    content_key: int
    url: str | None
    state: str

    @classmethod
    def of(cls, row: Row) -> "_Snapshot":
        return cls(key_of(row.title), key_of(row.content), row.source_url, row.state)


class SeparateCatalog(Catalog):
    """A Catalog whose `transaction` covers two databases. It takes the CMS's lock first.

    Opening it raises ConfigError if the CMS holds a catalog too, or if this one is another CMS's.
    """

    def __init__(self, target: Target, db: Database, config: CmsConfig) -> None:
        self._thread_lock = threading.RLock()  # keeps two threads from taking a connection each
        self._statements: list[_Statement] | None = None  # of this transaction
        self._before: dict[int, _Snapshot | None] = {}
        refuse_second_catalog(target, config)
        super().__init__(target, db)
        refuse_second_catalog(target, config)  # two addresses may name one database
        if self.fact("cms") != key_of(config.label) or self.run("SELECT id FROM @unfinished"):
            self._attach(config)

    def _attach(self, config: CmsConfig) -> None:
        """Finish a dead process's transaction, and check the CMS if its address has changed."""
        with self.transaction():
            check_same_cms(self, config)

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._thread_lock:
            if self._statements is not None and not statement.startswith("SELECT"):
                self._statements.append((statement, values))
            return super().run(statement, *values)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._thread_lock, self.db.reading():
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._thread_lock:
            if self._statements is not None:
                with self.target.transaction(), self.db.locked():
                    yield
                return
            with ExitStack() as cms_transaction:
                cms_transaction.enter_context(self.target.transaction())
                with self.db.locked():
                    self._recover()
                    self.run("SAVEPOINT before_work")
                    statements: list[_Statement] = []
                    self._statements, self._before = statements, {}
                    try:
                        yield
                    finally:
                        self._statements = None
                    entry_id = self._postpone(statements)
                    if entry_id is None:
                        # Rows differ at most in their details, which a retry may write again.
                        cms_transaction.close()
                        return
            with self.db.locked():
                # Another worker may have found the entry first.
                for (entry,) in self.run("SELECT entry FROM @unfinished WHERE id = ?", entry_id):
                    self._finish(_from_json(entry)["statements"])

    def before_write(self, row_ids: Iterable[int]) -> None:
        unseen = set(row_ids).difference(self._before)
        self._before |= self._snapshots(unseen)

    def after_insert(self, row_id: int) -> None:
        self._before.setdefault(row_id, None)

    def outside_writes(self) -> None:
        return None

    @property
    def _needs_pauses(self) -> bool:
        return self.target.database is not None and self.target.database.dialect == "sqlite"

    def _postpone(self, statements: list[_Statement]) -> int | None:
        """If rows have changed, replace the catalog's changes with an entry, and return its id."""
        changes = [
            (row_id, self._before[row_id], after)
            for row_id, after in self._snapshots(self._before).items()
            if after != self._before[row_id]
        ]
        if not changes:
            return None
        self.run("ROLLBACK TO SAVEPOINT before_work")
        entry_id, entry = secrets.randbits(63), {"rows": changes, "statements": statements}
        encoded = json.dumps(entry, ensure_ascii=False, default=lambda data: {"hex": data.hex()})
        self.insert("unfinished", [(entry_id, encoded)])
        return entry_id

    def _recover(self) -> None:
        """Finish or discard a left entry. The CMS's lock is ours, so its transaction has ended."""
        for (stored,) in self.run("SELECT entry FROM @unfinished"):
            entry = _from_json(stored)
            now = self._snapshots(row_id for row_id, _, _ in entry["rows"])
            votes = (
                _vote(before and _Snapshot(*before), after and _Snapshot(*after), now[row_id])
                for row_id, before, after in entry["rows"]
            )
            self._finish(entry["statements"] if sum(votes) > 0 else [])

    def _finish(self, statements: Iterable[_Statement]) -> None:
        for statement, values in statements:
            self.run(statement, *values)
        self.run("DELETE FROM @unfinished")

    def _snapshots(self, row_ids: Iterable[int]) -> dict[int, _Snapshot | None]:
        absent: dict[int, _Snapshot | None] = dict.fromkeys(row_ids)
        rows = self.target.rows.read_many(absent) if absent else []
        return absent | {row.id: _Snapshot.of(row) for row in rows}


def check_same_cms(catalog: Catalog, config: CmsConfig) -> None:
    """Note the CMS's address, or raise ConfigError if it is new and the catalog another CMS's."""
    known = catalog.fact("cms")  # 0 in a catalog that is new, or was moved out of the CMS
    if known == key_of(config.label):
        return
    # Rows with no URL say little: every new WordPress has the same "Hello world!" as post 1.
    sample = f"row_id IS NOT NULL ORDER BY row_id DESC LIMIT {_SAMPLE_ROWS}"
    latest = catalog.where(f"url IS NOT NULL AND {sample}") or catalog.where(sample)
    digests = {record.row_id or 0: record.indexed_as for record in latest}
    rows = catalog.target.rows.read_many(digests)
    if known and latest and not any(digest_of(row) == digests[row.id] for row in rows):
        problem = _CATALOG_OF_OTHER_CMS(catalog=catalog.db.config.label, cms=config.label)
        raise OtherCatalogError(problem)
    catalog.set_fact("cms", key_of(config.label))


def refuse_second_catalog(target: Target, config: CmsConfig) -> None:
    """Raise ConfigError if the CMS holds a catalog, which the separate one would leave unused."""
    if target.database is None or config.catalog is None:
        return
    prefix = schema.prefix_for(target.name)
    with target.database.reading() as connection:
        if inspect(connection).has_table(f"{prefix}_facts"):
            catalog = config.catalog.label
            raise ConfigError(_CMS_HAS_CATALOG(cms=config.label, prefix=prefix, catalog=catalog))


def _vote(before: _Snapshot | None, after: _Snapshot | None, now: _Snapshot | None) -> int:
    """Return a positive number if a row shows that the CMS committed, and a negative one if not.

    An editor may have changed the row since, or a new row may have taken its id.
    """
    if before is None:
        return 1 if _is_same_article(after, now) else -1
    if after is None:
        return -1 if _is_same_article(before, now) else 1
    parts = zip(before, after, now, strict=True) if now else ()
    return sum((found == new) - (found == old) for old, new, found in parts)


def _is_same_article(one: _Snapshot | None, other: _Snapshot | None) -> bool:
    if one is None or other is None:
        return False
    same_url = one.url is not None and one.url == other.url
    return same_url or one.title_key == other.title_key or one.content_key == other.content_key


def _from_json(entry: str) -> Any:
    return json.loads(
        entry, object_hook=lambda table: bytes.fromhex(table["hex"]) if "hex" in table else table
    )
