"""The formulas that schedule one page, applied to a whole table at once.

They are typed for floats and here get arrays, which is why so much is `Any`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from freshcrawl.freshness import lists, timing
from freshcrawl.freshness.history import History
from freshcrawl.freshness.plan import USUAL_REVISIT, Plan
from freshcrawl.freshness.planner import memo_owner
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page
from freshcrawl.freshness.table import Floats, PageTable

BLOCK_ROWS = 32_768  # keeps the formulas' temporary arrays small, and in the processor's cache


@dataclass(frozen=True)
class _Block:
    rows: Any
    as_list: bool
    page: Page
    limits: tuple[float, float]


class Collection:
    def __init__(
        self, policy: BasePolicy, table: PageTable, plan: Plan, section_rates: Floats
    ) -> None:
        self.policy = policy
        self._table = table
        # Slices are views, so a large table is not held twice. List pages are in them too, and
        # come again in blocks of their own, whose results replace those.
        runs: list[tuple[Any, bool]] = [
            (slice(at, at + BLOCK_ROWS), False) for at in range(0, len(table), BLOCK_ROWS)
        ]
        if policy.knows_lists:
            rows = np.flatnonzero(table.is_list)
            runs += [(rows[at : at + BLOCK_ROWS], True) for at in range(0, len(rows), BLOCK_ROWS)]
        self._blocks = [self._block(plan, section_rates, *run) for run in runs]
        self._stretch = 0.0
        self._intervals: Any = None  # at that stretch

    def rates(self) -> Floats:
        return self._column(lambda block: block.page.rate)

    def unit(self, plan: Plan) -> float:
        """Return the factor that makes the policy's median interval the mean revisit."""
        intervals = self._column(lambda block: self.policy.unscaled(block.page))
        usable = intervals[intervals > 0]
        return plan.revisit / float(np.median(usable)) if len(usable) else 1.0

    def earliest(self) -> Floats:
        """Return when each page's shortest interval ends."""
        return self._column(lambda block: block.page.history.fetched + block.limits[0])

    def intervals(self, plan: Plan) -> Any:
        if abs(self._stretch / plan.stretch - 1) > 1e-9:
            self._stretch = plan.stretch
            self._intervals = self._column(
                lambda b: timing.interval(self.policy, b.page, plan, b.as_list, b.limits)
            )
        return self._intervals

    def due(self, plan: Plan) -> Floats:
        intervals = self.intervals(plan)
        return self._column(lambda b: timing.due(b.page, intervals[b.rows], b.limits[0]))

    def hastened(self, due: Any, suspicion: Any) -> Floats:
        return self._column(
            lambda b: timing.hastened(b.page, due[b.rows], b.limits[0], suspicion[b.rows])
        )

    def values(self, plan: Plan, at: Any, suspicion: Any) -> Floats:
        def value(block: _Block) -> float:
            columns = (column[block.rows] for column in (self.intervals(plan), at, suspicion))
            return timing.value(self.policy, block.page, plan, block.as_list, *columns)

        return self._column(value)

    def needed_budget(self, plan: Plan) -> float:
        """Return the revisits a day for a visit a week, and for what list pages need."""

        def interval(block: _Block) -> Any:
            wait = lists.needed_wait(block.page, plan) if block.as_list else USUAL_REVISIT
            return np.clip(wait, *block.limits)

        return float(np.sum(1 / self._column(interval)))

    def commitments(self, plan: Plan) -> float:
        """Return how many more fetches are coming than if due times were evenly spread."""
        left = (self.due(plan) - plan.made) / self.intervals(plan)
        return float(np.sum(0.5 - np.clip(left, 0.0, 1.0)))

    def freshness(self, now: float, suspicion: Floats) -> float:
        """Estimate the share of the articles' weight whose copy is current."""
        ages = np.maximum(now - self._table.histories["fetched"], 0.0)
        current = np.exp(-self.rates() * ages) * (1 - suspicion)
        weights = np.where(self._table.is_list, 0.0, self._table.numbers[:, 0])
        total = weights.sum(dtype=float)
        return float((weights * current).sum() / total) if total else 1.0

    def _column(self, formula: Callable[[_Block], float]) -> Floats:
        result = np.empty(len(self._table))
        for block in self._blocks:
            result[block.rows] = formula(block)
        return result

    def _block(self, plan: Plan, section_rates: Any, rows: Any, as_list: bool) -> _Block:
        table = self._table
        records = table.histories[rows]
        columns: dict[str, Any] = {name: records[name] for name in History._fields}
        if self.policy.remembers:
            ours = columns["memo_owner"] == memo_owner(self.policy)
            columns["memo"] = np.where(ours, columns["memo"].astype(float), 0.0)
        numbers: Any = table.numbers[rows]
        ids: Any = table.ids[rows]
        weights, rates = numbers[:, 0].astype(float), section_rates[table.codes[rows]]
        page = timing.view(plan, History(**columns), ids, weights, rates)
        if numbers[:, 2:].any():
            return _Block(rows, as_list, page, timing.limits(plan, numbers[:, 2], numbers[:, 3]))
        return _Block(rows, as_list, page, (plan.shortest, plan.longest))
