"""Scheduling one page at each fetch, under a policy and the latest plan. No NumPy here."""

import math
from typing import NamedTuple

from freshcrawl.freshness import timing
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.learning import first_history, next_history
from freshcrawl.freshness.page import Facts, Page
from freshcrawl.freshness.plan import Allowance, Plan
from freshcrawl.freshness.rule import Rule

GROWTH = 0.1  # the share of new pages that outdates a plan


class Slot(NamedTuple):
    """A page's place in the queue. Among the pages that are due, the highest value goes first."""

    due: float
    value: float


class Planner:
    """Build a new one for each new plan."""

    def __init__(self, policy: Rule, plan: Plan | None = None, budget: float | None = None):
        self.policy = policy
        self.plan = plan or Plan.first(policy.name, budget)
        self._outdated = plan is not None and (
            plan.policy != policy.name
            or budget != (None if plan.budget_is_derived else plan.budget)
        )
        self._newcomers = 0

    @property
    def allowance(self) -> Allowance:
        return self.plan.allowance

    def wants_replan(self, now: float) -> bool:
        """Tell whether time, new pages or new settings have outdated the plan."""
        plan = self.plan
        aged = plan.pages > 0 and now >= plan.made + plan.lifetime
        return aged or self._outdated or self._newcomers > GROWTH * plan.pages

    def observe(self, facts: Facts, history: History | None, seen: Observation) -> History:
        """Return the page's history with one more fetch."""
        if history is None:
            self._newcomers += 1
            return first_history(seen)
        return next_history(history, seen, 1 / self._section_rate(facts))

    def schedule(self, facts: Facts, history: History) -> Slot:
        """Return what to store after a fetch."""
        due = self.due(facts, history)
        return Slot(due, self.value(facts, history, due + self.plan.lifetime))

    def due(self, facts: Facts, history: History) -> float:
        page = self._view(facts, history)
        longest = facts.longest or max(self.plan.longest, facts.shortest or 0.0)
        shortest = min(facts.shortest or self.plan.shortest, longest)
        interval = timing.limited(self.policy.wait(page, self.plan), shortest, longest)
        return timing.due_time(page, interval, shortest)

    def value(self, facts: Facts, history: History, now: float) -> float:
        age = max(now - history.fetched, 0.0)
        return self.policy.value(self._view(facts, history), self.plan, age)

    def rate(self, facts: Facts, history: History) -> float:
        """Return the estimated changes a day."""
        return self._view(facts, history).rate

    def chance_changed(self, facts: Facts, history: History, now: float) -> float:
        return -math.expm1(-self.rate(facts, history) * max(now - history.fetched, 0.0))

    def _section_rate(self, facts: Facts) -> float:
        return self.plan.section_rates.get(facts.group, self.plan.rate)

    def _view(self, facts: Facts, history: History) -> Page:
        return timing.view(self.plan, history, facts.id, facts.weight, self._section_rate(facts))
