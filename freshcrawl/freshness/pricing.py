"""Finding the price at which the pages' intervals spend the budget."""

import math
from collections.abc import Callable

from freshcrawl.freshness.plan import Plan

STRETCH_RANGE = (1e-4, 1e4)
TOLERANCE = 0.005  # of the spending; the next plan makes up for the rest
MAX_STEPS = 24
RESERVE_SHARE = 0.8  # of the allowance's cap, for a policy that follows mass edits
SLACK_SHARE = 0.2  # for the others, so that a page seldom waits for a token
SAVING_RATE = 0.025  # at most this share of the budget so far is ever held back
SETTLING = 3.0  # a surplus or a deficit is worked off in this many times the cap's days
PACE_RANGE = (0.5, 4.0)
EFFORT_RANGE = (0.5, 1.5)


def solve(spending: Callable[[float], float], goal: float, plan: Plan) -> float:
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


def steer(plan: Plan, previous: Plan | None, savings: float, saves: bool) -> tuple[float, float]:
    """Return the revisits a day to plan for, and the new pace: a PI controller on the savings.

    Intervals only predict the spending. They shorten after a change, and under cron a page
    waits for the next run. `savings` is the balance less what pages nearly due will take.
    """
    cap_days, age = plan.allowance.cap / plan.budget, plan.made - plan.started
    reserve = min((RESERVE_SHARE if saves else SLACK_SHARE) * cap_days, SAVING_RATE * age)
    settling = max(min(SETTLING * cap_days, age / 4), cap_days, 2 * plan.lifetime)
    surplus = (savings / plan.budget - reserve) / settling
    elapsed = min(max(plan.made - previous.made, 0.0), settling) if previous else 0.0
    # A quarter gives critical damping.
    pace = _within(plan.pace * math.exp(surplus * elapsed / settling / 4), PACE_RANGE)
    return plan.budget * pace * _within(1 + surplus, EFFORT_RANGE), pace


def _within(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])
