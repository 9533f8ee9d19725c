"""Making a plan: section rates, mass edits, the price, and every page's due time."""

from dataclasses import dataclass, replace

import numpy as np

from freshcrawl.freshness import pricing
from freshcrawl.freshness.collection import Collection
from freshcrawl.freshness.edits import find_edits
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.pooling import pooled
from freshcrawl.freshness.table import Floats, PageTable


@dataclass(frozen=True)
class Replanned:
    """A new plan, with the due time and value of each row of the table."""

    plan: Plan
    due: Floats
    value: Floats


def replan(
    policy: BasePolicy,
    table: PageTable,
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
    pages = Collection(policy, table, plan, section_rates)
    if budget is None:
        plan = replace(plan, budget=pages.needed_budget(plan))
    rates, suspicion = pages.rates(), np.zeros(len(table))
    if not table.is_list.all():
        plan = replace(plan, usual_rate=float(rates.mean(where=~table.is_list)))
    if policy.follows_edits:
        edits, suspicion = find_edits(plan, table, rates)
        plan = replace(plan, edits=edits)
    plan = _priced(plan, pages, previous, balance)
    due, suspects = _due_times(plan, pages, suspicion, balance)
    plan = replace(plan, suspects=suspects, freshness=pages.freshness(now, suspicion))
    return Replanned(plan, due, pages.values(plan, np.maximum(due, now), suspicion))


def _priced(plan: Plan, pages: Collection, previous: Plan | None, balance: float) -> Plan:
    goal = plan.budget
    if pages.policy.own_units:
        plan = replace(plan, unit=pages.unit(plan))
    # A derived budget is a guide that no allowance enforces, so there is no balance to steer by.
    if previous and previous.pages and not plan.budget_is_derived and _alike(plan, previous):
        stretch = previous.stretch * previous.unit / plan.unit
        plan = replace(plan, started=previous.started, stretch=stretch, pace=previous.pace)
        savings = balance - pages.commitments(plan)
        goal, pace = pricing.steer(plan, previous, savings, pages.policy.follows_edits)
        plan = replace(plan, pace=pace)

    def spending(stretch: float) -> float:
        return float(np.sum(1 / pages.intervals(replace(plan, stretch=stretch))))

    return replace(plan, stretch=pricing.solve(spending, goal, plan))


def _alike(plan: Plan, previous: Plan) -> bool:
    return plan.policy == previous.policy and plan.budget == previous.budget


def _due_times(
    plan: Plan, pages: Collection, suspicion: Floats, balance: float
) -> tuple[Floats, int]:
    """Return the due times, and the number of pages that only a mass edit makes due."""
    usual = pages.due(plan)
    due = pages.hastened(usual, suspicion) if plan.edits else usual
    suspects = np.count_nonzero((due <= plan.made) & (usual > plan.made + plan.lifetime))
    if not plan.budget_is_derived:
        _spend_overflow(plan, pages, due, balance)
    return due, int(suspects)


def _spend_overflow(plan: Plan, pages: Collection, due: Floats, balance: float) -> None:
    """Bring forward the pages nearest to due, rather than let a full allowance spill over."""
    intervals, end = pages.intervals(plan), plan.made + plan.lifetime
    later = due > end
    coming = np.sum(1 + (end - np.maximum(due, plan.made)) // intervals, where=~later)
    spare = int(balance + plan.budget * plan.lifetime - plan.allowance.cap - coming)
    if spare > 0:
        rows = np.flatnonzero(later)
        rows = rows[np.argsort((due[rows] - end) / intervals[rows], kind="stable")[:spare]]
        spread = np.linspace(plan.made, end, len(rows), endpoint=False)
        due[rows] = np.maximum(spread, pages.earliest()[rows])
