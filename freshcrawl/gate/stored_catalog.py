"""Reading the catalog without creating or migrating anything, as `doctor` must."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from sqlalchemy import inspect

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable
from freshcrawl.gate import schema
from freshcrawl.gate.gate import database_exists
from freshcrawl.targets.base import Target
from freshcrawl.targets.opening import open_target


class StoredCatalog(NamedTuple):
    """A catalog of any version, and its target."""

    target: Target
    db: Database
    columns: frozenset[str]
    """Those of its `records` table, which tell its version."""

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a query that is written as for `Catalog.run`."""
        statement = statement.replace("@", f"{schema.prefix_for(self.target.name)}_")
        return self.db.query(statement.replace("?", self.db.mark), values)


@contextmanager
def stored_catalog(config: CmsConfig) -> Iterator[StoredCatalog | None]:
    """Yield the catalog, or None if the first crawl has yet to make it or the CMS's table."""
    with ExitStack() as stack:
        yield _open(config, stack)


def _open(config: CmsConfig, stack: ExitStack) -> StoredCatalog | None:
    if not (database_exists(config) and database_exists(config.catalog or config)):
        return None
    try:
        target = stack.enter_context(closing(open_target(config, create=False, restart_seconds=0)))
    except MissingTable:
        return None
    db = stack.enter_context(Database(config.catalog or config, restart_seconds=0))
    name = f"{schema.prefix_for(target.name)}_records"
    with db.reading() as connection:
        inspector = inspect(connection)
        if not inspector.has_table(name):
            return None
        columns = frozenset(each["name"] for each in inspector.get_columns(name))
    return StoredCatalog(target, db, columns)
