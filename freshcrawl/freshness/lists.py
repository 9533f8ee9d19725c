"""List pages, feeds and sitemaps, which are worth the new articles that they reveal."""

import math

from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import either, exp, expm1, larger, log1p, smaller, sqrt
from freshcrawl.freshness.plan import USUAL_REVISIT, Plan
from freshcrawl.freshness.policy import Page

RECENT_LINKS = 30.0  # the rate is that of the latest so many new links: good to a fifth
PEAK_DAYS = 30.0  # a busy spell is remembered over nights, weekends and holidays
PRIOR_LINKS = 0.25  # a list that has shown nothing new may still do so
ARTICLE_WORTH = 2.0  # a missing article is as bad as this many stale pages of the list's weight
FIRST_LOOK = 1 / 500  # of the mean revisit (20 minutes in a week): nothing is known of a new list
PATIENCE = 2.0  # no wait is longer than this many times the time that the list has been known
SAFE_DEVIATIONS = 4.0  # room for chance in the number of links that arrive during one wait
UNSEEN_RUSH, RUSH_DAYS = 2.0, 2.0  # a list first met at night, or on a Sunday, will get busier
USUAL_PRICE = 0.05  # with no budget, 5 hours for a list of weight 1 with one new link a day
URGENCY = 100.0  # articles about to scroll off go before any ordinary revisit


def listen(old: History, seen: Observation, gap: float) -> tuple[float, float, float, float]:
    """Return the history's (links, arrivals, listened, peak) after a revisit."""
    links = seen.links or old.links
    if not (seen.new_links or old.arrivals):
        return links, 0.0, old.listened + gap, 0.0
    arrivals, listened = old.arrivals + seen.new_links, old.listened + gap
    peak = old.peak * math.exp(-gap / PEAK_DAYS)
    if gap and seen.new_links:
        # One crowded visit speaks for itself, less what chance explains.
        burst = seen.new_links - math.sqrt(seen.new_links)
        if seen.new_links >= links > 1:  # all are new, so more have scrolled off: guess high
            burst = 2.0 * seen.new_links
        peak = max(peak, burst / gap, (arrivals - 1) / listened)
    keep = RECENT_LINKS / max(arrivals, RECENT_LINKS)
    return links, arrivals * keep, listened * keep, peak


def arrival_rate(history: History, plan: Plan) -> float:
    """Return the estimated new links a day."""
    days = smaller(history.listened, plan.memory) + FIRST_LOOK * plan.revisit
    share = days / (history.listened + FIRST_LOOK * plan.revisit)
    return (history.arrivals * share + PRIOR_LINKS) / days


def safe_wait(history: History, plan: Plan) -> float:
    """Return the longest wait in which no article is likely to scroll off."""
    links = larger(history.links, 1.0)
    half = SAFE_DEVIATIONS / 2
    room = smaller(links / 2, ((links + half * half) ** 0.5 - half) ** 2)  # n + z·√n = links
    known_for = history.fetched - history.born
    busiest = larger(history.peak, arrival_rate(history, plan))
    busiest = busiest * (1 + UNSEEN_RUSH * exp(-known_for / RUSH_DAYS))
    learning = larger(FIRST_LOOK * plan.revisit, PATIENCE * known_for)
    return smaller(larger(room, 0.5) / busiest, learning)


def wait(page: Page, plan: Plan) -> float:
    """Solve `worth` = price, which is x − ln(1 + x) = goal with x = days ÷ mean revisit."""
    if plan.budget_is_derived:
        return needed_wait(page, plan)
    goal = -log1p(-smaller(plan.price / _full_worth(page, plan), 1 - 1e-9))
    x = (2 * goal) ** 0.5 + goal * 2 / 3  # the series' first terms; one Newton step does the rest
    x -= (x - log1p(x) - goal) * (1 + x) / x
    return smaller(x * plan.revisit, safe_wait(page.history, plan))


def freshness_gain(page: Page, plan: Plan, age: float) -> float:
    """Return what a fetch `age` days after the latest gains, for each unit of weight.

    That is (r·v/μ²)·(1 − e^(−μt)·(1 + μt)), for r new links a day that are each worth v, and
    lose their worth at the rate μ = 1 ÷ mean revisit.
    """
    x = age / plan.revisit
    most = arrival_rate(page.history, plan) * ARTICLE_WORTH * plan.revisit**2
    return most * (-expm1(-x) - x * exp(-x))


def urgency(page: Page, plan: Plan, age: float) -> float:
    """Return the extra value of a list page whose new articles may soon scroll off."""
    # A waiting page keeps its place until the next plan, so look that far ahead.
    at_risk = (page.history.peak > 0) & (age + plan.lifetime >= safe_wait(page.history, plan))
    return either(at_risk, URGENCY * plan.price, 0.0)


def needed_wait(page: Page, plan: Plan) -> float:
    """Return the interval that a derived budget provides for, whatever articles need."""
    prompt = sqrt(USUAL_PRICE / (arrival_rate(page.history, plan) * page.weight))
    return smaller(smaller(prompt, USUAL_REVISIT), safe_wait(page.history, plan))


def _full_worth(page: Page, plan: Plan) -> float:
    return arrival_rate(page.history, plan) * ARTICLE_WORTH * page.weight * plan.revisit**2
