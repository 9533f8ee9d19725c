"""Noticing that the catalog has been restored from a backup, which the frontier has not.

A crawl raises a number in the catalog every few seconds while it stores articles, and then notes
that number in its frontier. If the catalog's is ever the lower one, the catalog has gone back to
the time of its last checkpoint. Each frontier has a number of its own, so no other writer can hide
that.
"""

from typing import NamedTuple

from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.gate import ArticleGate


class Checkpoint(NamedTuple):
    """A frontier's row in the catalog. Times are Unix seconds on the frontier's clock."""

    number: int = 0
    made_at: int = 0
    restores: int = 0
    """How often the catalog has gone back."""
    lost_since: int = 0
    """What was stored from this time on was lost in the last of those."""


_COLUMNS, _MARKS = ", ".join(Checkpoint._fields), "(?, ?, ?, ?, ?)"


def advance(
    gate: ArticleGate, frontier_id: int, seen: Checkpoint, revision: int, untimed: int, now: int
) -> tuple[Checkpoint, int] | None:
    """Store the next checkpoint, and return it with the catalog's revision.

    `seen` is the frontier's copy, from the given revision. If the catalog is as it was then, this
    returns None. The times of the numbers up to `untimed` are not believed.
    """
    catalog = gate.catalog

    def is_unchanged() -> bool:
        stored = _read(catalog, frontier_id)
        has_gone_back = stored.number < seen.number or stored.restores > seen.restores
        return catalog.revision == revision and not has_gone_back

    def store() -> tuple[Checkpoint, int]:
        with catalog.transaction():
            new = _next(_read(catalog, frontier_id), seen, untimed, now)
            catalog.run("DELETE FROM @checkpoints WHERE frontier = ?", frontier_id)
            values = (frontier_id, *new)
            catalog.run(f"INSERT INTO @checkpoints (frontier, {_COLUMNS}) VALUES {_MARKS}", *values)
            return new, catalog.revision

    return None if gate.retrying(is_unchanged) else gate.retrying(store)


def _next(stored: Checkpoint, seen: Checkpoint, untimed: int, now: int) -> Checkpoint:
    new = stored._replace(number=max(stored.number, seen.number) + 1, made_at=now)
    if stored.number >= seen.number:
        return new
    is_believed = stored.number > untimed and stored.made_at <= now
    restores = max(stored.restores, seen.restores) + 1
    return new._replace(restores=restores, lost_since=stored.made_at if is_believed else 0)


def _read(catalog: Catalog, frontier_id: int) -> Checkpoint:
    lines = catalog.run(f"SELECT {_COLUMNS} FROM @checkpoints WHERE frontier = ?", frontier_id)
    return Checkpoint(*next(iter(lines), ()))
