"""Scheduling one page at each fetch, under a policy and the latest plan. No NumPy here."""

import math
import zlib

from freshcrawl.freshness import lists, timing
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.learning import first_history, next_history
from freshcrawl.freshness.plan import Plan, RevisitBudget, site_of_section
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page, PageInfo

GROWTH = 0.1  # the share of new pages that outdates a plan
# A CUSUM test for "a mass edit has touched this share of the pages", in nats.
ALARM_SHARE = 0.15
ALARM_LEVEL = 4.5
LEAST_CHANCE = 0.005  # no change is so unlikely that it raises the alarm by itself
ROUND_SHARE = 0.04  # of all pages: suspects to fetch before they are weighed again
SMALLEST_ROUND = 20
_QUIET_EVIDENCE = math.log1p(-ALARM_SHARE)


def memo_owner(policy: BasePolicy) -> int:
    return zlib.crc32(policy.name.encode()) & 0xFFFF


class Planner:
    """Build a new one for each new plan. `budget` is the configured one, or None."""

    def __init__(self, policy: BasePolicy, plan: Plan | None = None, budget: float | None = None):
        self.policy = policy
        self.plan = plan or Plan.first(policy.name, budget)
        self._outdated = plan is not None and (
            plan.policy != policy.name
            or budget != (None if plan.budget_is_derived else plan.budget)
        )
        self._usual_limits = (self.plan.shortest, self.plan.longest)
        self._owner = memo_owner(policy)
        self._newcomers = self._revisits = 0
        self._alarm = 0.0
        batch = max(SMALLEST_ROUND, ROUND_SHARE * self.plan.pages)
        self._round = batch if self.plan.suspects > batch else math.inf

    @property
    def allowance(self) -> RevisitBudget:
        return self.plan.allowance

    def wants_replan(self, now: float) -> bool:
        """Tell whether time, new pages, new settings or a mass edit have outdated the plan."""
        plan = self.plan
        return (
            self._outdated
            or (plan.pages > 0 and now >= plan.made + plan.lifetime)
            or self._newcomers > GROWTH * plan.pages
            or self._revisits >= self._round
        )

    def observe(self, facts: PageInfo, history: History | None, seen: Observation) -> History:
        """Return the page's history with one more fetch."""
        if history is None:
            self._newcomers += 1
            return first_history(seen)
        self._revisits += 1
        suspicion = self.suspicion(facts, history) if seen.changed else 0.0
        if self.policy.follows_edits and not facts.is_list:
            self._watch_for_edits(facts, history, seen)
        history = next_history(
            history, seen, self.plan, self.plan.section_rate(facts.group), suspicion
        )
        if self.policy.remembers:
            memo = self.policy.remember(self._view(facts, history), seen)
            return History._make((*history[:-2], memo, self._owner))
        return history

    def due(self, facts: PageInfo, history: History) -> float:
        """Return when a page that was just fetched falls due."""
        page, limits = self._view(facts, history), self.limits(facts)
        interval = timing.interval(self.policy, page, self.plan, self._as_list(facts), limits)
        return timing.due(page, interval, limits[0])

    def interval(self, facts: PageInfo, history: History) -> float:
        page, limits = self._view(facts, history), self.limits(facts)
        return timing.interval(self.policy, page, self.plan, self._as_list(facts), limits)

    def value(self, facts: PageInfo, history: History, now: float) -> float:
        """Return the worth of a fetch now. Among the pages that are due, the highest goes first."""
        page, as_list = self._view(facts, history), self._as_list(facts)
        interval = timing.interval(self.policy, page, self.plan, as_list, self.limits(facts))
        suspicion = self.suspicion(facts, history)
        return timing.value(self.policy, page, self.plan, as_list, interval, now, suspicion)

    def limits(self, facts: PageInfo) -> tuple[float, float]:
        """Return the page's shortest and longest interval."""
        if facts.shortest is None and facts.longest is None:
            return self._usual_limits
        return timing.limits(self.plan, facts.shortest or 0.0, facts.longest or 0.0)

    def rate(self, facts: PageInfo, history: History) -> float:
        """Return the estimated changes a day, or for a list page its new links a day."""
        if facts.is_list:
            return lists.arrival_rate(history, self.plan)
        return self._view(facts, history).rate

    def suspicion(self, facts: PageInfo, history: History) -> float:
        """Return the chance that a mass edit has touched the page since its latest fetch."""
        untouched = 1.0
        for edit in self.plan.edits:
            if history.fetched < edit.at and edit.site == site_of_section(facts.group):
                untouched *= 1 - edit.section_shares.get(facts.group, edit.share)
        return 0.0 if facts.is_list else 1 - untouched

    def chance_changed(self, facts: PageInfo, history: History, now: float) -> float:
        expected = self.rate(facts, history) * max(now - history.fetched, 0.0)
        return 1 - math.exp(-expected) * (1 - self.suspicion(facts, history))

    def _watch_for_edits(self, facts: PageInfo, history: History, seen: Observation) -> None:
        if seen.changed:
            chance = max(self.chance_changed(facts, history, seen.at), LEAST_CHANCE)
            self._alarm += math.log1p(ALARM_SHARE * (1 - chance) / chance)
            self._outdated |= self._alarm > ALARM_LEVEL
        elif self._alarm:
            self._alarm = max(0.0, self._alarm + _QUIET_EVIDENCE)

    def _as_list(self, facts: PageInfo) -> bool:
        return facts.is_list and self.policy.knows_lists

    def _view(self, facts: PageInfo, history: History) -> Page:
        if history.memo and history.memo_owner != self._owner:
            history = history._replace(memo=0.0)
        return timing.view(
            self.plan, history, facts.id, facts.weight, self.plan.section_rate(facts.group)
        )
