"""When one page is due, and what fetching it is worth.

The functions also accept arrays, for the planner. This module must not import NumPy.
"""

import math
import zlib
from typing import NamedTuple

from freshcrawl.freshness import aging, lists, model
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import either, larger, log1p, smaller
from freshcrawl.freshness.model import first_history, next_history
from freshcrawl.freshness.plan import Plan, site_of_section
from freshcrawl.freshness.policies import BasePolicy
from freshcrawl.freshness.policy import Page, PageInfo

MIN_WEIGHT = 1e-6  # a weight of zero still gets a visit at the longest interval
MAX_EDIT_CHANCE = 0.999  # log(1 − chance) must be finite
_LUCK_STEPS = 1_000_003  # a prime, so that every bit of an id counts

REPLAN_GROWTH = 0.1  # a plan is outdated when the pages have grown by this share
# A CUSUM test for "a mass edit has touched this share of the pages", in nats.
ALARM_SHARE = 0.15
ALARM_LEVEL = 4.5
LEAST_CHANCE = 0.005  # no change is so unlikely that it raises the alarm by itself
# After a mass edit, plan again whenever this share of all pages is fetched, to refine its estimate.
ROUND_SHARE = 0.04
SMALLEST_ROUND = 20
_QUIET_EVIDENCE = math.log1p(-ALARM_SHARE)


class FetchValue(NamedTuple):
    """What fetching a page is worth. Of the pages that are due, the highest total goes first."""

    weight: float  # the page's importance: its PageRank, its source's weight and hot words
    freshness_gain: float  # the days of freshness that a fetch gains; 0 if the policy has no model
    minimum: float  # grows while the page is overdue, so that no page waits for ever
    bonus: float  # for a list page about to lose articles, a young article, or a mass edit's pages

    @property
    def total(self) -> float:
        return larger(self.weight * self.freshness_gain, self.minimum) + self.bonus


def page_view(
    plan: Plan, history: History, page_id: int, weight: float, section_rate: float
) -> Page:
    """Return the page as a policy sees it."""
    follow_up = model.follow_up_strength(history, plan) / model.follow_up_age(history, plan)
    rate = model.steady_rate(history, section_rate, plan) + follow_up
    luck = (page_id % _LUCK_STEPS + 0.5) / _LUCK_STEPS
    return Page(history, larger(weight, MIN_WEIGHT), rate, section_rate, plan.revisit, luck)


def interval_limits(plan: Plan, shortest: float, longest: float) -> tuple[float, float]:
    """Fill in the limits that a source left open, which are given as 0."""
    longest = either(longest > 0, longest, larger(plan.longest, shortest))
    return smaller(either(shortest > 0, shortest, plan.shortest), longest), longest


def revisit_interval(
    policy: BasePolicy, page: Page, plan: Plan, as_list: bool, limits: tuple[float, float]
) -> float:
    wait = lists.wait(page, plan) if as_list else policy.wait(page, plan)
    return smaller(larger(wait, limits[0]), limits[1])


def due_time(page: Page, interval: float, shortest: float) -> float:
    # Pages found together would fall due together, so the first revisits are spread out.
    first = shortest + (interval - shortest) * page.luck
    return page.history.fetched + either(page.history.visits == 0, first, interval)


def early_interval(
    plan: Plan, interval: float, remaining: aging.Curve, weight: float, shortest: float
) -> float:
    """Return a young article's interval, from the one that it would have if it were old.

    Here and in `early_value`, the weight includes `aging.worth`.
    """
    return larger(aging.shortened(interval, remaining, plan.early_threshold / weight), shortest)


def early_value(plan: Plan, remaining: aging.Curve, weight: float, age: float) -> float:
    """Return what a young article would lose by waiting, `age` days after its latest fetch."""
    # A waiting page keeps its place until the next plan, so look that far ahead.
    return weight * aging.chance_within(remaining, age) * (age / 2 + plan.lifetime)


def advanced_due_time(page: Page, due: float, shortest: float, edit_chance: float) -> float:
    """Advance a due time by the days that the page's own rate needs to reach `edit_chance`."""
    return larger(
        due + log1p(-smaller(edit_chance, MAX_EDIT_CHANCE)) / page.rate,
        page.history.fetched + shortest,
    )


def fetch_value(
    policy: BasePolicy,
    page: Page,
    plan: Plan,
    as_list: bool,
    interval: float,
    at: float,
    edit_chance: float,
) -> FetchValue:
    """Return the value of fetching a page at the time `at`."""
    age = larger(at - page.history.fetched, 0.0)
    if as_list:
        gain, urgency = lists.freshness_gain(page, plan, age), lists.urgency(page, plan, age)
    else:
        gain, urgency = policy.freshness_gain(page, age), 0.0
    minimum = plan.threshold * age / interval - urgency
    return FetchValue(page.weight, gain, minimum, urgency + page.weight * edit_chance * interval)


def _early_weight(info: PageInfo, history: History) -> float:
    return max(info.weight, MIN_WEIGHT) * aging.worth(aging.age_at_fetch(history))


def memo_owner(policy: BasePolicy) -> int:
    """Return the checksum that marks a history's memo as written by this policy."""
    return zlib.crc32(policy.name.encode()) & 0xFFFF


class RevisitTimer:
    """Schedules one page at a time under a policy and a plan, and notices when to plan again.

    Make a new one for each new plan. `budget` is the configured one, or None.
    """

    def __init__(self, policy: BasePolicy, plan: Plan | None = None, budget: float | None = None):
        self.policy = policy
        self.plan = plan or Plan.first(policy.name, budget)
        self._outdated = plan is not None and (
            plan.policy != policy.name
            or budget != (None if plan.budget_is_derived else plan.budget)
        )
        self._usual_limits = (self.plan.shortest, self.plan.longest)
        self._owner = memo_owner(policy)
        self._new_pages = self._revisits = 0
        self._alarm = 0.0
        batch = max(SMALLEST_ROUND, ROUND_SHARE * self.plan.pages)
        self._max_revisits = batch if self.plan.due_after_edits > batch else math.inf

    def needs_new_plan(self, now: float) -> bool:
        """Tell whether time, new pages, new settings or a mass edit have outdated the plan."""
        plan = self.plan
        return (
            self._outdated
            or (plan.pages > 0 and now >= plan.made + plan.lifetime)
            or self._new_pages > REPLAN_GROWTH * plan.pages
            or self._revisits >= self._max_revisits
        )

    def observe(self, info: PageInfo, history: History | None, seen: Observation) -> History:
        """Return the page's history with one more fetch."""
        if history is None:
            self._new_pages += 1
            return first_history(seen, self.policy.follows_age)
        self._revisits += 1
        edit_chance = self.edit_chance(info, history) if seen.changed else 0.0
        if self.policy.follows_edits and not info.is_list:
            self._watch_for_edits(info, history, seen)
        rate = self.plan.section_rate(info.section)
        remaining = self._remaining_edits(info, history) if seen.changed else ()
        history = next_history(
            history, seen, self.plan, rate, edit_chance, remaining, self.policy.follows_age
        )
        if self.policy.remembers:
            memo = self.policy.remember(self._view(info, history), seen)
            return history._replace(memo=memo, memo_owner=self._owner)
        return history

    def due(self, info: PageInfo, history: History) -> float:
        """Return when a page that was just fetched falls due."""
        page, limits = self._view(info, history), self.limits(info)
        interval = revisit_interval(self.policy, page, self.plan, self._as_list(info), limits)
        due = due_time(page, interval, limits[0])
        if remaining := self.early_edits(info, history):
            early = early_interval(
                self.plan, interval, remaining, _early_weight(info, history), limits[0]
            )
            return min(due, history.fetched + early)
        return due

    def interval(self, info: PageInfo, history: History) -> float:
        interval = self.interval_if_old(info, history)
        if remaining := self.early_edits(info, history):
            weight = _early_weight(info, history)
            return early_interval(self.plan, interval, remaining, weight, self.limits(info)[0])
        return interval

    def interval_if_old(self, info: PageInfo, history: History) -> float:
        page, limits = self._view(info, history), self.limits(info)
        return revisit_interval(self.policy, page, self.plan, self._as_list(info), limits)

    def value(self, info: PageInfo, history: History, now: float) -> FetchValue:
        page, as_list = self._view(info, history), self._as_list(info)
        interval = revisit_interval(self.policy, page, self.plan, as_list, self.limits(info))
        edit_chance = self.edit_chance(info, history)
        value = fetch_value(self.policy, page, self.plan, as_list, interval, now, edit_chance)
        if remaining := self.early_edits(info, history):
            early = early_value(
                self.plan, remaining, _early_weight(info, history), max(now - history.fetched, 0.0)
            )
            return value._replace(bonus=value.bonus + early)
        return value

    def early_edits(self, info: PageInfo, history: History) -> aging.Curve:
        """Return the early edits that the policy still expects: none for an old page."""
        return self._remaining_edits(info, history) if self.policy.follows_age else ()

    def limits(self, info: PageInfo) -> tuple[float, float]:
        """Return the page's shortest and longest interval."""
        if info.shortest is None and info.longest is None:
            return self._usual_limits
        return interval_limits(self.plan, info.shortest or 0.0, info.longest or 0.0)

    def rate(self, info: PageInfo, history: History, days: float = 0.0) -> float:
        """Return the changes a day, `days` after the latest fetch; for a list, its new links."""
        if info.is_list:
            return lists.arrival_rate(history, self.plan)
        early = aging.rate_after(self.early_edits(info, history), days)
        return self._view(info, history).rate + early

    def edit_chance(self, info: PageInfo, history: History) -> float:
        """Return the chance that a mass edit has touched the page since its latest fetch."""
        untouched = 1.0
        for edit in self.plan.edits:
            if history.fetched < edit.at and edit.site == site_of_section(info.section):
                untouched *= 1 - edit.section_shares.get(info.section, edit.share)
        return 0.0 if info.is_list else 1 - untouched

    def chance_changed(self, info: PageInfo, history: History, now: float) -> float:
        days = max(now - history.fetched, 0.0)
        expected = self.rate(info, history, math.inf) * days
        expected += aging.edits_within(self.early_edits(info, history), days)
        return 1 - math.exp(-expected) * (1 - self.edit_chance(info, history))

    def _watch_for_edits(self, info: PageInfo, history: History, seen: Observation) -> None:
        if seen.changed:
            chance = max(self.chance_changed(info, history, seen.at), LEAST_CHANCE)
            self._alarm += math.log1p(ALARM_SHARE * (1 - chance) / chance)
            self._outdated |= self._alarm > ALARM_LEVEL
        elif self._alarm:
            self._alarm = max(0.0, self._alarm + _QUIET_EVIDENCE)

    def _remaining_edits(self, info: PageInfo, history: History) -> aging.Curve:
        if info.is_list or not aging.is_young(history):
            return ()
        return aging.remaining_edits(history, self.plan.age_curve(info.section))

    def _as_list(self, info: PageInfo) -> bool:
        return info.is_list and self.policy.knows_lists

    def _view(self, info: PageInfo, history: History) -> Page:
        if history.memo and history.memo_owner != self._owner:
            history = history._replace(memo=0.0)
        return page_view(
            self.plan, history, info.id, info.weight, self.plan.section_rate(info.section)
        )
