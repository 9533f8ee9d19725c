"""Making a plan: section rates, the price that spends the budget, and every page's due time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from freshcrawl.freshness import timing
from freshcrawl.freshness.history import History
from freshcrawl.freshness.plan import PRIOR_REVISITS, USUAL_REVISIT, Plan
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
    if not len(table):
        return Replanned(Plan.first(policy.name, budget, now), np.empty(0), np.empty(0))
    daily = budget or len(table) / USUAL_REVISIT
    columns: Any = [table.histories[name].astype(float) for name in History._fields]
    history = History(*columns)
    rate = (columns[6].sum() + 1) / (columns[7].sum() + PRIOR_REVISITS * len(table) / daily)
    plan = Plan(policy.name, now, now, daily, budget is None, len(table), float(rate))
    numbers: Any = table.numbers.astype(float).T
    ids: Any = table.ids
    page = timing.view(plan, history, ids, numbers[0], plan.rate)
    longest: Any = np.where(numbers[3] > 0, numbers[3], np.maximum(plan.longest, numbers[2]))
    shortest: Any = np.minimum(np.where(numbers[2] > 0, numbers[2], plan.shortest), longest)
    low, high = 1e-3, 1e3
    for _ in range(14):
        plan = replace(plan, stretch=(low * high) ** 0.5)
        interval = timing.limited(policy.wait(page, plan), shortest, longest)
        low, high = (plan.stretch, high) if np.sum(1 / interval) > daily else (low, plan.stretch)
    due: Any = timing.due_time(page, interval, shortest)
    value: Any = policy.value(page, plan, np.maximum(due, now) + plan.lifetime - history.fetched)
    return Replanned(plan, due, value)
