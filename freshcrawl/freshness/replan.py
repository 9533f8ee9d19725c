"""Making a plan: section rates, mass edits, the price, and every page's due time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from freshcrawl.freshness import lists, pricing, timing
from freshcrawl.freshness.blocks import Block, blocks
from freshcrawl.freshness.edits import find_edits
from freshcrawl.freshness.plan import USUAL_REVISIT, Plan
from freshcrawl.freshness.pooling import pooled
from freshcrawl.freshness.rule import Rule
from freshcrawl.freshness.table import Floats, Table


@dataclass(frozen=True)
class Replanned:
    """A new plan, with the due time and value of each row of the table."""

    plan: Plan
    due: Floats
    value: Floats


def replan(
    policy: Rule,
    table: Table,
    budget: float | None,
    now: float,
    previous: Plan | None = None,
    balance: float = 0.0,
) -> Replanned:
    """Plan for the pages of a table. `balance` is the allowance's, refilled up to now."""
    plan = Plan.first(policy.name, budget, now)
    if not len(table):
        return Replanned(plan, np.empty(0), np.empty(0))
    plan, section_rates = pooled(replace(plan, pages=len(table)), table, previous)
    pages = _Pages(policy, table, blocks(policy, table, plan, section_rates))
    if budget is None:
        plan = replace(plan, budget=pages.needed_budget(plan))
    suspicion = np.zeros(len(table))
    if policy.follows_edits:
        edits, suspicion = find_edits(plan, table, pages.column(lambda block: block.page.rate))
        plan = replace(plan, edits=edits)
    plan = _priced(plan, pages, previous, balance)
    due, value, suspects = pages.slots(plan, suspicion)
    plan = replace(plan, suspects=suspects, freshness=pages.freshness(now, suspicion))
    return Replanned(plan, due, value)


def _priced(plan: Plan, pages: "_Pages", previous: Plan | None, balance: float) -> Plan:
    goal = plan.budget
    # A derived budget is a guide that no allowance enforces, so there is no balance to steer by.
    if previous and previous.pages and not plan.budget_is_derived and _alike(plan, previous):
        plan = replace(plan, started=previous.started, stretch=previous.stretch, pace=previous.pace)
        savings = balance - pages.commitments(plan)
        goal, pace = pricing.steer(plan, previous, savings, pages.policy.follows_edits)
        plan = replace(plan, pace=pace)

    def spending(stretch: float) -> float:
        return float(np.sum(1 / pages.intervals(replace(plan, stretch=stretch))))

    return replace(plan, stretch=pricing.solve(spending, goal, plan.stretch))


def _alike(plan: Plan, previous: Plan) -> bool:
    return plan.policy == previous.policy and plan.budget == previous.budget


class _Pages:
    """The formulas of `timing`, applied to a whole table."""

    def __init__(self, policy: Rule, table: Table, parts: list[Block]) -> None:
        self.policy = policy
        self._table = table
        self._blocks = parts
        self._latest: tuple[float, Any] = (0.0, None)  # a stretch, and its intervals

    def column(self, formula: Callable[[Block], float]) -> Floats:
        result = np.empty(len(self._table))
        for block in self._blocks:
            result[block.rows] = formula(block)
        return result

    def intervals(self, plan: Plan) -> Any:
        if abs(self._latest[0] / plan.stretch - 1) > 1e-9:
            self._latest = (
                plan.stretch,
                self.column(
                    lambda b: timing.interval(self.policy, b.page, plan, b.as_list, b.limits)
                ),
            )
        return self._latest[1]

    def needed_budget(self, plan: Plan) -> float:
        """Return the revisits a day for a visit a week, and for what list pages need."""

        def interval(block: Block) -> Any:
            wait = lists.needed_wait(block.page.history, plan) if block.as_list else USUAL_REVISIT
            return np.clip(wait, *block.limits)

        return float(np.sum(1 / self.column(interval)))

    def commitments(self, plan: Plan) -> float:
        """Return how many more fetches are coming than if due times were evenly spread."""
        intervals = self.intervals(plan)
        left = (self._due(intervals) - plan.made) / intervals
        return float(np.sum(0.5 - np.clip(left, 0.0, 1.0)))

    def slots(self, plan: Plan, suspicion: Any) -> tuple[Floats, Floats, int]:
        """Return due times, values, and the number of pages that only suspicion makes due."""
        intervals, end = self.intervals(plan), plan.made + plan.lifetime
        usual: Any = self._due(intervals)
        due: Any = usual
        if plan.edits:
            due = self.column(
                lambda b: timing.hastened(b.page, usual[b.rows], b.limits[0], suspicion[b.rows])
            )
        at: Any = np.maximum(due, plan.made)
        value = self.column(
            lambda b: timing.value(
                self.policy,
                b.page,
                plan,
                b.as_list,
                intervals[b.rows],
                at[b.rows],
                suspicion[b.rows],
            )
        )
        return due, value, int(np.count_nonzero((due <= plan.made) & (usual > end)))

    def freshness(self, now: float, suspicion: Floats) -> float:
        """Estimate the share of the articles' weight whose copy is current."""
        ages = np.maximum(now - self._table.histories["fetched"], 0.0)
        current = np.exp(-self.column(lambda block: block.page.rate) * ages) * (1 - suspicion)
        weights = np.where(self._table.is_list, 0.0, self._table.numbers[:, 0])
        total = weights.sum(dtype=float)
        return float((weights * current).sum() / total) if total else 1.0

    def _due(self, intervals: Any) -> Floats:
        return self.column(lambda b: timing.due(b.page, intervals[b.rows], b.limits[0]))
