"""The storage engines of a MySQL database, and what GTID consistency forbids in it.

A server that enforces it refuses `CREATE TABLE ... SELECT`, and a transaction that writes to both
InnoDB and MyISAM. So the writes to MyISAM run on a second connection, and the journal undoes them
as it does on any server.
"""

import re
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, text

from freshcrawl.database.address import Dialect
from freshcrawl.targets.sql.layout import TableLayout

_WITHOUT_TRANSACTIONS = text(
    "SELECT t.table_name FROM information_schema.tables t"
    " JOIN information_schema.engines e ON e.engine = t.engine"
    " WHERE t.table_schema = DATABASE() AND e.transactions = 'NO'"
)
# MariaDB has no such variable, and no such rule.
_ENFORCES_GTID = text("SHOW VARIABLES LIKE 'enforce_gtid_consistency'")
_COLUMN_TYPES = text(
    "SELECT column_name, column_type, collation_name FROM information_schema.columns"
    " WHERE table_schema = DATABASE() AND table_name = :name"
)
_WRITTEN_TABLE = re.compile(
    r"\s*(?:INSERT|REPLACE|UPDATE|DELETE)\s+(?:(?:IGNORE|INTO|FROM)\s+)*`?([\w$]+)", re.I
)
_NAME = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class Engines:
    """Which tables have no transactions, and which connection may write to them."""

    without_transactions: frozenset[str] = frozenset()
    """Of the whole database, since a profile's own SQL may write to any table."""
    with_transactions: frozenset[str] = frozenset()
    """Of those that hold the parts of an article."""
    enforces_gtid: bool = False

    @classmethod
    def of(cls, connection: Connection, layout: TableLayout) -> Self:
        if connection.dialect.name != Dialect.MYSQL:
            return cls()
        without = frozenset(map(_decoded, connection.scalars(_WITHOUT_TRANSACTIONS)))
        enforces = any(value == "ON" for _, value in connection.execute(_ENFORCES_GTID))
        return cls(without, frozenset(part.name for part in layout.parts) - without, enforces)

    def runs_apart(self, statement: str) -> bool:
        """Whether a statement must and can run on the second connection."""
        return self._forbidden_table(statement) is not None and not self._needs_own_rows(statement)

    def to_convert(self, layout: TableLayout) -> list[str]:
        """Return the tables to which the profile's SQL can write on neither connection."""
        statements = (each.text for each in layout.statements(*layout.profile.counts.add))
        tables = map(self._forbidden_table, filter(self._needs_own_rows, statements))
        return sorted(set(filter(None, tables)))

    def _forbidden_table(self, statement: str) -> str | None:
        found = _WRITTEN_TABLE.match(statement) if self.enforces_gtid else None
        return found[1] if found and found[1] in self.without_transactions else None

    def _needs_own_rows(self, statement: str) -> bool:
        """Whether it reads a table whose uncommitted rows a second connection would not see."""
        return not self.with_transactions.isdisjoint(_NAME.findall(statement))


def column_types(connection: Connection, table: str) -> dict[str, str]:
    """Return the SQL that declares a plain copy of each column of a MySQL table, by its name."""
    return {
        _decoded(name): _decoded(declared) + (f" COLLATE {_decoded(order)}" if order else "")
        for name, declared, order in connection.execute(_COLUMN_TYPES, {"name": table})
    }


def _decoded(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value  # as MySQL 8 gives some names
