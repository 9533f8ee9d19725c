"""From a page's history to its interval and value, for one page or for arrays of them."""

from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import either, larger, smaller
from freshcrawl.freshness.page import Page
from freshcrawl.freshness.plan import Plan

LIGHTEST = 1e-6  # a weight of zero still gets a visit at the longest interval
_LUCK_STEPS = 1_000_003  # a prime, so that every bit of an id counts


def view(plan: Plan, history: History, page_id: int, weight: float, section_rate: float) -> Page:
    rate = (1 + history.hits) / (1 / section_rate + history.watched)
    luck = (page_id % _LUCK_STEPS + 0.5) / _LUCK_STEPS
    return Page(history, larger(weight, LIGHTEST), rate, section_rate, plan.revisit, luck)


def limited(wait: float, shortest: float, longest: float) -> float:
    return smaller(larger(wait, shortest), longest)


def due_time(page: Page, interval: float, shortest: float) -> float:
    """Pages found together would fall due together, so the first revisits are spread out."""
    spread = either(page.history.visits == 0, larger(interval * page.luck, shortest), interval)
    return page.history.fetched + spread
