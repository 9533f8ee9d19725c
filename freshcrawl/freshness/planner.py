"""Making a plan for all pages at once. `make_plan` is the entry point.

It estimates the rates and age curves of the sections, looks for mass edits, finds the threshold at
which the intervals spend the budget, and gives every page its due time and value.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from freshcrawl.freshness import aging, lists, timing
from freshcrawl.freshness.age_curves import YoungArticles, with_age_curves
from freshcrawl.freshness.history import History
from freshcrawl.freshness.mass_edits import find_mass_edits
from freshcrawl.freshness.plan import (
    ARCHIVE_REVISITS,
    FIRST_FOLLOW_UP_STRENGTH,
    FIRST_LIKENESS,
    MAX_NAMED,
    PRIOR_REVISITS,
    USUAL_REVISIT,
    USUAL_THRESHOLD,
    Plan,
)
from freshcrawl.freshness.policies import BasePolicy
from freshcrawl.freshness.policy import Page
from freshcrawl.freshness.table import Floats, PageTable
from freshcrawl.freshness.timing import memo_owner

BLOCK_ROWS = 32_768  # keeps the formulas' temporary arrays small, and in the processor's cache

STRETCH_RANGE = (1e-4, 1e4)
TOLERANCE = 0.005  # of the spending; the next plan makes up for the rest
MAX_STEPS = 24
RESERVE_SHARE = 0.8  # of the bucket's cap, kept unspent by a policy that follows mass edits
SLACK_SHARE = 0.2  # for the others, so that a page seldom waits for a token
SAVING_RATE = 0.025  # at most this share of the budget so far is ever held back
SETTLING = 3.0  # a surplus or deficit is corrected in this many times the days that fill the bucket
PACE_RANGE = (0.5, 4.0)  # limits of the controller's integral term
CORRECTION_RANGE = (0.5, 1.5)  # limits of its proportional term

PARENT_PAGES = 3.0  # a site's rate counts as this many pages of each of its sections
PRIOR_CHANCES = 50.0  # FIRST_FOLLOW_UP_STRENGTH counts as this much evidence
MAX_FOLLOW_UP_STRENGTH = 0.5  # more would only take the place of the steady rates of busy pages
LIKENESS_RANGE = (0.4, 2.0)
CHANCE_VARIANCE = 0.6  # a count's variance ÷ its mean; under 1, as `hits` adds up fractions
COLD_ROUNDS = 5  # of the fixed-point iteration, when no earlier plan gives it a start


@dataclass(frozen=True)
class _Block:
    """Some rows of the table, as one Page whose fields are arrays."""

    rows: Any
    as_list: bool
    page: Page
    limits: tuple[float, float]


class PageArrays:
    """Applies the formulas of `timing` to a whole table, a block of rows at a time.

    The formulas are typed for floats and here get arrays, which is why so much is `Any`.
    """

    def __init__(
        self, policy: BasePolicy, table: PageTable, plan: Plan, section_rates: Floats
    ) -> None:
        self.policy = policy
        self._table = table
        # Slices are views, so a large table is not held twice. List pages are in them too, and
        # come again in blocks of their own, whose results overwrite the first ones.
        runs: list[tuple[Any, bool]] = [
            (slice(at, at + BLOCK_ROWS), False) for at in range(0, len(table), BLOCK_ROWS)
        ]
        if policy.knows_lists:
            rows = np.flatnonzero(table.is_list)
            runs += [(rows[at : at + BLOCK_ROWS], True) for at in range(0, len(rows), BLOCK_ROWS)]
        self._blocks = [self._block(plan, section_rates, *run) for run in runs]
        self._stretch = 0.0
        self._intervals: Any = None  # at that stretch, as if every page were old
        self._young = YoungArticles(plan, table, policy.follows_age)
        numbers: Any = table.numbers[self._young.rows].astype(float)
        self._young_weights: Any = np.maximum(numbers[:, 0], timing.MIN_WEIGHT)
        self._young_shortest = timing.interval_limits(plan, numbers[:, 2], numbers[:, 3])[0]

    def rates(self) -> Floats:
        return self._column(lambda block: block.page.rate)

    def recent_rates(self) -> Floats:
        """Return the rates with the early edits that were expected before the latest fetch."""
        rates = self.rates()
        rates[self._young.rows] += self._young.last_rates()
        return rates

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
                lambda b: timing.revisit_interval(self.policy, b.page, plan, b.as_list, b.limits)
            )
        return self._intervals

    def due(self, plan: Plan) -> Floats:
        intervals = self.intervals(plan)
        return self._column(lambda b: timing.due_time(b.page, intervals[b.rows], b.limits[0]))

    def early_due(self, plan: Plan) -> Floats:
        """Return the due times, with those of young articles brought forward."""
        due, young = self.due(plan), self._young
        intervals = timing.early_interval(
            plan,
            self.intervals(plan)[young.rows],
            young.remaining,
            self._young_weights * aging.worth(young.ages),
            self._young_shortest,
        )
        fetched = self._table.histories["fetched"][young.rows]
        due[young.rows] = np.minimum(due[young.rows], fetched + intervals)
        return due

    def early_visits(self, plan: Plan) -> float:
        """Return the revisits a day that young articles need on top of `intervals`."""
        intervals = self.intervals(plan)[self._young.rows]
        return self._young.extra_visits(plan, intervals, self._young_weights, self._young_shortest)

    def advanced_due(self, due: Any, edit_chance: Any) -> Floats:
        return self._column(
            lambda b: timing.advanced_due_time(
                b.page, due[b.rows], b.limits[0], edit_chance[b.rows]
            )
        )

    def values(self, plan: Plan, at: Any, edit_chance: Any) -> Floats:
        def value(block: _Block) -> float:
            columns = (column[block.rows] for column in (self.intervals(plan), at, edit_chance))
            return timing.fetch_value(self.policy, block.page, plan, block.as_list, *columns).total

        values, young = self._column(value), self._young
        ages = np.maximum((at - self._table.histories["fetched"])[young.rows], 0.0)
        values[young.rows] += timing.early_value(
            plan, young.remaining, self._young_weights * aging.worth(young.ages), ages
        )
        return values

    def needed_budget(self, plan: Plan) -> float:
        """Return the revisits a day for a visit a week, and for what list pages need."""

        def interval(block: _Block) -> Any:
            wait = lists.needed_wait(block.page, plan) if block.as_list else USUAL_REVISIT
            return np.clip(wait, *block.limits)

        return float(np.sum(1 / self._column(interval)))

    def tokens_committed(self, plan: Plan) -> float:
        """Return how many more fetches are coming than if due times were evenly spread."""
        left = (self.due(plan) - plan.made) / self.intervals(plan)
        return float(np.sum(0.5 - np.clip(left, 0.0, 1.0)))

    def freshness(self, now: float, edit_chance: Floats) -> float:
        """Estimate the share of the articles' weight whose copy is current."""
        ages = np.maximum(now - self._table.histories["fetched"], 0.0)
        current = np.exp(-self.rates() * ages) * (1 - edit_chance)
        early: Any = ages[self._young.rows]
        current[self._young.rows] *= 1 - aging.chance_within(self._young.remaining, early)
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
        page = timing.page_view(plan, History(**columns), ids, weights, rates)
        if numbers[:, 2:].any():
            return _Block(
                rows, as_list, page, timing.interval_limits(plan, numbers[:, 2], numbers[:, 3])
            )
        return _Block(rows, as_list, page, (plan.shortest, plan.longest))


@dataclass(frozen=True)
class PlanResult:
    """A new plan, with the due time and value of each row of the table."""

    plan: Plan
    due: Floats
    value: Floats


def make_plan(
    policy: BasePolicy,
    table: PageTable,
    budget: float | None,
    now: float,
    previous: Plan | None = None,
    balance: float = 0.0,
) -> PlanResult:
    """Plan for the pages of a table. `balance` is the tokens in the bucket now."""
    plan = Plan.first(policy.name, budget, now)
    if not len(table):
        return PlanResult(plan, np.empty(0), np.empty(0))
    plan, section_rates = _estimate_section_rates(
        replace(plan, pages=len(table)), table, previous, policy.follows_age
    )
    plan = with_age_curves(plan, table)
    if spends_by_need := budget is None and policy.follows_age:
        plan = replace(plan, longest_revisits=ARCHIVE_REVISITS)
    pages = PageArrays(policy, table, plan, section_rates)
    if budget is None:
        plan = replace(plan, budget=pages.needed_budget(plan))
    rates, edit_chance = pages.rates(), np.zeros(len(table))
    if not table.is_list.all():
        plan = replace(plan, usual_rate=float(rates.mean(where=~table.is_list)))
    if policy.follows_edits:
        edits, edit_chance = find_mass_edits(plan, table, pages.recent_rates())
        plan = replace(plan, edits=edits)
    if spends_by_need:
        plan = _fitted_to_pages(plan, pages)
    else:
        plan = _fitted_to_budget(plan, pages, previous, balance)
    due, due_after_edits = _due_times(plan, pages, edit_chance, balance)
    plan = replace(
        plan, due_after_edits=due_after_edits, freshness=pages.freshness(now, edit_chance)
    )
    return PlanResult(plan, due, pages.values(plan, np.maximum(due, now), edit_chance))


def _fitted_to_pages(plan: Plan, pages: PageArrays) -> Plan:
    """Return the plan with the usual threshold, and with what that spends as its budget."""
    plan = replace(plan, stretch=plan.stretch * math.sqrt(USUAL_THRESHOLD / plan.threshold))
    return replace(plan, budget=float(np.sum(1 / pages.intervals(plan))) + pages.early_visits(plan))


def _fitted_to_budget(plan: Plan, pages: PageArrays, previous: Plan | None, balance: float) -> Plan:
    """Return the plan with the stretch at which the intervals spend the budget."""
    goal = plan.budget
    if pages.policy.own_units:
        plan = replace(plan, unit=pages.unit(plan))
    # No token bucket enforces a derived budget, so it has no balance to correct the plan by.
    if (
        previous
        and previous.pages
        and not plan.budget_is_derived
        and _same_settings(plan, previous)
    ):
        stretch = previous.stretch * previous.unit / plan.unit
        plan = replace(plan, started=previous.started, stretch=stretch, pace=previous.pace)
        savings = balance - pages.tokens_committed(plan)
        goal, pace = _spending_goal(plan, previous, savings, pages.policy.follows_edits)
        plan = replace(plan, pace=pace)

    # Counting the early visits is slow, so they are counted once and scaled like other visits.
    early = pages.early_visits(plan) * plan.stretch

    def spending(stretch: float) -> float:
        return float(np.sum(1 / pages.intervals(replace(plan, stretch=stretch)))) + early / stretch

    return replace(plan, stretch=_solve_stretch(spending, goal, plan))


def _same_settings(plan: Plan, previous: Plan) -> bool:
    return plan.policy == previous.policy and plan.budget == previous.budget


def _due_times(
    plan: Plan, pages: PageArrays, edit_chance: Floats, balance: float
) -> tuple[Floats, int]:
    """Return the due times, and the number of pages that only a mass edit makes due."""
    usual = pages.early_due(plan)
    due = pages.advanced_due(usual, edit_chance) if plan.edits else usual
    due_after_edits = np.count_nonzero((due <= plan.made) & (usual > plan.made + plan.lifetime))
    if not plan.budget_is_derived:
        _spend_overflow(plan, pages, due, balance)
    return due, int(due_after_edits)


def _spend_overflow(plan: Plan, pages: PageArrays, due: Floats, balance: float) -> None:
    """Bring forward the pages nearest to due, so that a full bucket wastes no tokens."""
    intervals, end = pages.intervals(plan), plan.made + plan.lifetime
    later = due > end
    coming = np.sum(1 + (end - np.maximum(due, plan.made)) // intervals, where=~later)
    spare = int(balance + plan.budget * plan.lifetime - plan.bucket.cap - coming)
    if spare > 0:
        rows = np.flatnonzero(later)
        rows = rows[np.argsort((due[rows] - end) / intervals[rows], kind="stable")[:spare]]
        spread = np.linspace(plan.made, end, len(rows), endpoint=False)
        due[rows] = np.maximum(spread, pages.earliest()[rows])


def _solve_stretch(spending: Callable[[float], float], goal: float, plan: Plan) -> float:
    """Return the stretch at which `spending`, which never rises with it, meets the goal.

    The secant method on logarithms, kept within a bracket. The last call is with the result.
    """
    low, high = (math.log(limit) for limit in STRETCH_RANGE)
    x, slope = math.log(_within(plan.stretch, STRETCH_RANGE)), -1.0
    # List pages may be most of a derived budget, and the articles' small part must still be met.
    tolerance = TOLERANCE * min(1.0, plan.pages / plan.revisit / goal)
    error = math.log(spending(math.exp(x)) / goal)
    for _ in range(MAX_STEPS):
        low, high = (x, high) if error > 0 else (low, x)
        if abs(error) < tolerance or high - low < TOLERANCE:
            break
        step = x - error / slope if slope < 0 else math.inf
        next_x = step if low < step < high else (low + high) / 2
        next_error = math.log(spending(math.exp(next_x)) / goal)
        x, error, slope = next_x, next_error, (next_error - error) / (next_x - x)
    return math.exp(x)


def _spending_goal(
    plan: Plan, previous: Plan | None, savings: float, saves: bool
) -> tuple[float, float]:
    """Return the revisits a day to plan for, and the new pace: a PI controller on the savings.

    Intervals only predict the spending. They shorten after a change, and under cron a page
    waits for the next run. `savings` is the balance less what pages nearly due will take.
    """
    cap_days, age = plan.bucket.cap / plan.budget, plan.made - plan.started
    reserve = min((RESERVE_SHARE if saves else SLACK_SHARE) * cap_days, SAVING_RATE * age)
    settling = max(min(SETTLING * cap_days, age / 4), cap_days, 2 * plan.lifetime)
    surplus = (savings / plan.budget - reserve) / settling
    elapsed = min(max(plan.made - previous.made, 0.0), settling) if previous else 0.0
    # A quarter gives critical damping.
    pace = _within(plan.pace * math.exp(surplus * elapsed / settling / 4), PACE_RANGE)
    return plan.budget * pace * _within(1 + surplus, CORRECTION_RANGE), pace


def _within(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])


def _estimate_section_rates(
    plan: Plan, table: PageTable, previous: Plan | None, follows_age: bool
) -> tuple[Plan, Floats]:
    """Return the plan with its rates and follow-up strength, and the rates by section code."""
    histories, articles = table.histories, ~table.is_list
    hits = np.where(articles, histories["hits"], 0.0)
    # The quiet time before a first fetch is left out: the change that ended it was not counted.
    since_birth = -plan.memory * np.expm1((histories["born"] - histories["fetched"]) / plan.memory)
    watched = np.where(articles, np.minimum(histories["watched"], since_birth), 0.0)
    guess = 1 / (PRIOR_REVISITS * plan.revisit)
    known = previous if previous and previous.pages else None
    rates = np.array([known.section_rate(name) if known else guess for name in table.sections])
    rate = known.rate if known else guess
    for _ in range(1 if known else COLD_ROUNDS):
        # Without its early edits an archive may have no change at all. Then the guess must count
        # as little as any other page does, or the rate would swing from plan to plan.
        guessed_pages = rate / (rate + guess) if follows_age else 1.0
        rate, site_rates, rates = _refine_rates(table, hits, watched, rates, guess, guessed_pages)
    pages = np.bincount(table.codes)
    sites = np.bincount(table.section_sites, pages)
    named = _rates_of_largest(table.sites, sites, site_rates) | _rates_of_largest(
        table.sections, pages, rates
    )
    plan = replace(plan, rate=rate, section_rates=named)
    rates = np.array([plan.section_rate(name) for name in table.sections])
    follow_ups = (
        histories["follow_ups"].sum(dtype=float, where=articles)
        + FIRST_FOLLOW_UP_STRENGTH * PRIOR_CHANCES
    )
    chances = histories["expected_follow_ups"].sum(dtype=float, where=articles) + PRIOR_CHANCES
    strength = min(float(follow_ups / chances), MAX_FOLLOW_UP_STRENGTH)
    likeness = _likeness(hits, watched * rates[table.codes])
    return replace(plan, likeness=likeness, follow_up_strength=strength), rates


def _rates_of_largest(codes: dict[str, int], pages: Any, rates: Floats) -> dict[str, float]:
    names, chosen = list(codes), np.argsort(-pages, kind="stable")[:MAX_NAMED]
    return dict(zip([names[code] for code in chosen.tolist()], rates[chosen].tolist(), strict=True))


def _likeness(hits: Any, expected: Any) -> float:
    """Return the Gamma prior's shape: mean² ÷ variance of the rates, by the method of moments."""
    influence = (1 + expected) ** -2
    spread = (
        np.sum(influence * ((hits - expected) ** 2 - CHANCE_VARIANCE * hits)) + 1 / FIRST_LIKENESS
    )
    return float(
        np.clip((np.sum(influence * expected**2) + 1) / max(spread, 1e-9), *LIKENESS_RANGE)
    )


def _refine_rates(
    table: PageTable, hits: Any, watched: Any, rates: Floats, guess: float, guessed_pages: float
) -> tuple[float, Floats, Floats]:
    """Improve the rates of all, of sites and of sections. No page counts as more than one."""
    codes, sites = table.codes, table.section_sites
    days = watched + 1 / rates[codes]
    seen = np.bincount(codes, hits / days, len(rates))
    pages = np.bincount(codes, watched / days, len(rates))
    rate = float((seen.sum() + guess * guessed_pages) / (pages.sum() + guessed_pages))
    site_rates = (np.bincount(sites, seen) + PARENT_PAGES * rate) / (
        np.bincount(sites, pages) + PARENT_PAGES
    )
    return rate, site_rates, (seen + PARENT_PAGES * site_rates[sites]) / (pages + PARENT_PAGES)
