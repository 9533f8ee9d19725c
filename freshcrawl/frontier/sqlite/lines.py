"""The queue's lines: one for each source, host and lane that has pages, ranked by its first."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

_TIE_BREAK = 1e-9  # of a priority: far above rounding, and far below what a policy means
_FIRST = """
    SELECT id, priority FROM queue INDEXED BY queue_order
    WHERE source = ? AND host = ? AND lane = ? AND worker IS NULL ORDER BY priority DESC LIMIT 1"""
_RANK = """
    INSERT INTO lines VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET priority = excluded.priority WHERE priority != excluded.priority"""


class Line(NamedTuple):
    source: str
    host: str
    lane: int


def first_page(db: sqlite3.Connection, line: Line) -> tuple[int, float] | None:
    """Return the id and the priority of the page at the head of a line."""
    first: tuple[int, float] | None = db.execute(_FIRST, line).fetchone()
    return first


def _rank(id: int, priority: float) -> float:
    """Let the id break ties, so that hosts with equal pages take turns and finish together."""
    return priority + _TIE_BREAK * (abs(priority) or _TIE_BREAK) * id / 2**63


def rank_lines(db: sqlite3.Connection, lines: Iterable[Line]) -> None:
    """Open, rank or close the lines whose pages have changed."""
    for line in set(lines):
        if first := first_page(db, line):
            db.execute(_RANK, (*line, _rank(*first)))
        else:
            db.execute("DELETE FROM lines WHERE source = ? AND host = ? AND lane = ?", line)
