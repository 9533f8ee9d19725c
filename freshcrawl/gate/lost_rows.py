"""Noticing that the table has lost its latest rows, or all of them.

It was emptied, or restored from a backup that lacks the catalog. An editor who deletes many rows
has the same effect, so the articles stay out until the operator runs `refill`.
"""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from freshcrawl.gate.catalog import Catalog
from freshcrawl.messages import Message, Template, encode, reasons
from freshcrawl.targets.base import BATCH, RowReader

logger = logging.getLogger(__name__)

Query = Callable[..., list[Any]]  # as `Catalog.run`

HAS_LOST = "has_lost_rows"
"""A fact that is 1 while a record may be LOST, which spares the search for one."""

_MANY, _MANY_IF_ALL = 5, 2  # rows in a row, at the end of the table or in all of it
_SHOWN = "standing IN ('stored', 'deferred', 'added') AND row_state <> 'trashed'"
_LOST_ROWS = Template(
    "lost_rows",
    "{n:,} articles have vanished from the CMS, as if its table was emptied or restored from a "
    "backup, and they stay out as duplicates; `freshcrawl refill` fetches and stores them again. "
    "If they were deleted on purpose, add --keep-out",
)


@dataclass(frozen=True, slots=True)
class LostRows:
    """The number of lost articles of each source, and whether more are lost than are left."""

    by_source: dict[str | None, int]
    is_most: bool

    @property
    def message(self) -> Message:
        return _LOST_ROWS(n=sum(self.by_source.values()))


def find_lost(query: Query, rows: RowReader) -> LostRows | None:
    """Return what is lost, whether or not the catalog has noticed yet. This only reads."""
    counting = "SELECT source, COUNT(*) FROM @records WHERE {} GROUP BY source"
    lost, left = Counter[str | None](), _last_row_left(query, rows)
    if left is not None:
        lost.update(dict(query(counting.format(f"row_id > ? AND {_SHOWN}"), left)))
    if query("SELECT 1 FROM @facts WHERE name = ? AND amount = 1", HAS_LOST):
        lost.update(dict(query(counting.format("standing = 'lost'"))))
    if not lost:
        return None
    highest = 2**62 if left is None else left
    [(kept,)] = query("SELECT COUNT(*) FROM @records WHERE row_id <= ?", highest)
    return LostRows(dict(lost), lost.total() > kept)


def mark_lost(catalog: Catalog) -> None:
    """Mark the records of the lost rows, if there are any. The caller holds the transaction."""
    left = _last_row_left(catalog.run, catalog.target.rows)
    if left is None:
        return
    [(count, highest)] = catalog.run(
        f"SELECT COUNT(*), MAX(row_id) FROM @records WHERE row_id > ? AND {_SHOWN}", left
    )
    catalog.run(
        "UPDATE @records SET former_row_id = row_id, row_id = NULL, standing = 'lost',"
        " verdict = 'duplicate', reason = ?, stock_key = NULL, tie = 'unknown', tie_id = NULL"
        f" WHERE row_id > ? AND {_SHOWN}",
        *(encode(reasons.ROW_LOST()), left),
    )
    catalog.set_fact("highest", max(catalog.fact("highest"), highest))
    catalog.set_fact("revision", catalog.revision + 1)
    catalog.set_fact(HAS_LOST, 1)
    logger.warning("%s", _LOST_ROWS(n=count))


def _last_row_left(query: Query, rows: RowReader) -> int | None:
    """If many of the latest rows are gone, return the id of the last that is left, or 0."""
    below, gone, size = 2**62, 0, 1  # the first read settles it for a healthy table
    while lines := query(
        f"SELECT row_id, CASE WHEN {_SHOWN} THEN 1 ELSE 0 END FROM @records"
        f" WHERE row_id < ? ORDER BY row_id DESC LIMIT {size}",
        below,
    ):
        found = rows.read_many(row_id for row_id, _ in lines)
        left = found[-1].id if found else 0
        gone += sum(is_shown for row_id, is_shown in lines if row_id > left)
        if found:
            return left if gone >= _MANY else None
        below, size = lines[-1][0], BATCH
    return 0 if gone >= _MANY_IF_ALL else None
