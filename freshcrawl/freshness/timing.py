"""From a page's history to its due time and value, for one page or for arrays of them."""

from freshcrawl.freshness import lists, rates
from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import either, larger, log1p, smaller
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page

LIGHTEST = 1e-6  # a weight of zero still gets a visit at the longest interval
CERTAIN = 0.999  # the most suspicion that counts; 1 has no logarithm
_LUCK_STEPS = 1_000_003  # a prime, so that every bit of an id counts


def view(plan: Plan, history: History, page_id: int, weight: float, section_rate: float) -> Page:
    echo = rates.echo_strength(history, plan) / rates.echo_age(history, plan)
    rate = rates.steady_rate(history, section_rate, plan) + echo
    luck = (page_id % _LUCK_STEPS + 0.5) / _LUCK_STEPS
    return Page(history, larger(weight, LIGHTEST), rate, section_rate, plan.revisit, luck)


def limits(plan: Plan, shortest: float, longest: float) -> tuple[float, float]:
    """Fill in the limits that a source left open, which are given as 0."""
    longest = either(longest > 0, longest, larger(plan.longest, shortest))
    return smaller(either(shortest > 0, shortest, plan.shortest), longest), longest


def interval(
    policy: BasePolicy, page: Page, plan: Plan, as_list: bool, limits: tuple[float, float]
) -> float:
    wait = lists.wait(page, plan) if as_list else policy.wait(page, plan)
    return smaller(larger(wait, limits[0]), limits[1])


def due(page: Page, interval: float, shortest: float) -> float:
    # Pages found together would fall due together, so the first revisits are spread out.
    first = shortest + (interval - shortest) * page.luck
    return page.history.fetched + either(page.history.visits == 0, first, interval)


def hastened(page: Page, due: float, shortest: float, suspicion: float) -> float:
    """Advance a due time by the days in which the page's own rate would give as much suspicion."""
    return larger(
        due + log1p(-smaller(suspicion, CERTAIN)) / page.rate, page.history.fetched + shortest
    )


def value(
    policy: BasePolicy,
    page: Page,
    plan: Plan,
    as_list: bool,
    interval: float,
    at: float,
    suspicion: float,
) -> float:
    """Return the worth of a fetch. It grows without end, so that no page waits for ever."""
    age = larger(at - page.history.fetched, 0.0)
    worth = lists.worth(page, plan, age) if as_list else policy.value(page, plan, age)
    return larger(worth, plan.price * age / interval) + page.weight * suspicion * interval
