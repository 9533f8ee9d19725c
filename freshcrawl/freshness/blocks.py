"""A table cut into runs of pages that the same formulas apply to, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from freshcrawl.freshness import timing
from freshcrawl.freshness.history import History
from freshcrawl.freshness.page import Page
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import memo_owner
from freshcrawl.freshness.rule import Rule
from freshcrawl.freshness.table import Floats, Table

BLOCK_ROWS = 32_768  # keeps the formulas' temporary arrays small, and in the processor's cache


@dataclass(frozen=True)
class Block:
    """Some rows of a table. Its numbers are typed as floats, but are arrays."""

    rows: Any
    as_list: bool
    page: Page
    limits: tuple[float, float]


def blocks(policy: Rule, table: Table, plan: Plan, section_rates: Floats) -> list[Block]:
    """Return blocks of all rows, then blocks of the list pages, whose results replace theirs.

    The first kind are views of the table, so a large one is not held twice.
    """
    runs: list[tuple[Any, bool]] = [
        (slice(start, start + BLOCK_ROWS), False) for start in range(0, len(table), BLOCK_ROWS)
    ]
    if policy.knows_lists:
        rows = np.flatnonzero(table.is_list)
        runs += [(rows[at : at + BLOCK_ROWS], True) for at in range(0, len(rows), BLOCK_ROWS)]
    return [_block(policy, table, plan, section_rates, *run) for run in runs]


def _block(
    policy: Rule, table: Table, plan: Plan, section_rates: Any, rows: Any, as_list: bool
) -> Block:
    records = table.histories[rows]
    columns: dict[str, Any] = {name: records[name] for name in History._fields}
    if policy.remembers:
        columns["memo"] = np.where(columns["memo_owner"] == memo_owner(policy), columns["memo"], 0)
    numbers: Any = table.numbers[rows]
    ids: Any = table.ids[rows]
    weights = numbers[:, 0].astype(float)
    page = timing.view(plan, History(**columns), ids, weights, section_rates[table.codes[rows]])
    if not numbers[:, 2:].any():
        return Block(rows, as_list, page, (plan.shortest, plan.longest))
    return Block(rows, as_list, page, timing.limits(plan, numbers[:, 2], numbers[:, 3]))
