"""Scheduling list pages, feeds and sitemaps, by the rate at which they show new articles."""

import math

from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import either, exp, expm1, larger, log1p, smaller, sqrt
from freshcrawl.freshness.plan import NEWS_THRESHOLD, USUAL_REVISIT, Plan
from freshcrawl.freshness.policy import Page

RECENT_LINKS = 30.0  # the rate comes from this many latest new links, so it is within 20%
PEAK_DAYS = 30.0  # a peak rate is remembered over nights, weekends and holidays
PRIOR_LINKS = 0.25  # a list that has shown nothing new may still do so
ARTICLE_WORTH = 2.0  # a missing article is as bad as this many stale pages of the list's weight
FIRST_WAIT = 1 / 500  # of the mean revisit (20 minutes of a week), for a new list
MAX_WAIT_RATIO = 2.0  # no wait is longer than this × the time since the first fetch
SAFE_DEVIATIONS = 4.0  # standard deviations of margin in the new links during one wait
# A list first fetched at night or on a Sunday will get busier, so a new list gets an extra margin.
NEW_LIST_MARGIN, NEW_LIST_DAYS = 2.0, 2.0
URGENCY = 100.0  # thresholds; a list about to lose articles goes before any ordinary revisit


def count_new_links(
    old: History, seen: Observation, gap: float
) -> tuple[float, float, float, float]:
    """Return the history's (links, arrivals, listened, peak) after a revisit."""
    links = seen.links or old.links
    if not (seen.new_links or old.arrivals):
        return links, 0.0, old.listened + gap, 0.0
    arrivals, listened = old.arrivals + seen.new_links, old.listened + gap
    peak = old.peak * math.exp(-gap / PEAK_DAYS)
    if gap and seen.new_links:
        # One visit with many new links can raise the peak. Subtract a standard deviation.
        burst = seen.new_links - math.sqrt(seen.new_links)
        if seen.new_links >= links > 1:  # all are new, so others may have scrolled off
            burst = 2.0 * seen.new_links
        peak = max(peak, burst / gap, (arrivals - 1) / listened)
    keep = RECENT_LINKS / max(arrivals, RECENT_LINKS)
    return links, arrivals * keep, listened * keep, peak


def arrival_rate(history: History, plan: Plan) -> float:
    """Return the estimated new links a day."""
    days = smaller(history.listened, plan.memory) + FIRST_WAIT * plan.revisit
    share = days / (history.listened + FIRST_WAIT * plan.revisit)
    return (history.arrivals * share + PRIOR_LINKS) / days


def safe_wait(history: History, plan: Plan) -> float:
    """Return the longest wait in which no article is likely to scroll off."""
    links = larger(history.links, 1.0)
    half = SAFE_DEVIATIONS / 2
    room = smaller(links / 2, ((links + half * half) ** 0.5 - half) ** 2)  # n + z·√n = links
    known_for = history.fetched - history.born
    busiest = larger(history.peak, arrival_rate(history, plan))
    busiest = busiest * (1 + NEW_LIST_MARGIN * exp(-known_for / NEW_LIST_DAYS))
    while_new = larger(FIRST_WAIT * plan.revisit, MAX_WAIT_RATIO * known_for)
    return smaller(larger(room, 0.5) / busiest, while_new)


def wait(page: Page, plan: Plan) -> float:
    """Return the days until weight × `freshness_gain` reaches the threshold, or `safe_wait`.

    That means solving x − ln(1 + x) = goal, where x = days ÷ mean revisit.
    """
    if plan.budget_is_derived:
        return needed_wait(page, plan)
    goal = -log1p(-smaller(plan.threshold / _greatest_value(page, plan), 1 - 1e-9))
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
    return either(at_risk, URGENCY * plan.threshold, 0.0)


def needed_wait(page: Page, plan: Plan) -> float:
    """Return a list's interval when no budget is set. It does not depend on the articles."""
    timely = sqrt(NEWS_THRESHOLD / (arrival_rate(page.history, plan) * page.weight))
    return smaller(smaller(timely, USUAL_REVISIT), safe_wait(page.history, plan))


def _greatest_value(page: Page, plan: Plan) -> float:
    return arrival_rate(page.history, plan) * ARTICLE_WORTH * page.weight * plan.revisit**2
