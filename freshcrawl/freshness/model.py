"""The change model: how often a page changes, and how each fetch updates that estimate.

    rate(t) = steady rate + follow-up strength ÷ (t − latest change + mean revisit)

The second term is for follow-ups: corrections come soon after an edit, and a page that has not
changed for a long time tends to stay so. The steady rate and the strength each have a Gamma prior,
whose mean the planner learns from all pages. So the second term is small on a site whose changes
do not come in clusters. `aging` adds a third term for a young article.
"""

import math
import operator

from freshcrawl.freshness import aging, lists
from freshcrawl.freshness.history import UNKNOWN_AGE, History, Observation
from freshcrawl.freshness.maths import smaller
from freshcrawl.freshness.plan import LONGEST_MEMORY, SECOND, Plan

PRIOR_FOLLOW_UPS = 2.0  # the plan's strength counts as this many of the page's own follow-ups
# Rates within a section differ by orders of magnitude, so each change weakens the prior this much.
PRIOR_WEAKENING = 0.3

# A change that a mass edit explains still counts this much, as such pages tend to change again.
MASS_EDIT_CREDIT = 0.3
# A Last-Modified this close to the first fetch is probably just the time of the response.
GENERATED_WITHIN = 60 * SECOND


def steady_rate(history: History, section_rate: float, plan: Plan) -> float:
    prior_days = plan.likeness / section_rate / (1 + PRIOR_WEAKENING * history.hits)
    return (plan.likeness + history.hits) / (prior_days + smaller(history.watched, plan.memory))


def follow_up_strength(history: History, plan: Plan) -> float:
    return (PRIOR_FOLLOW_UPS + history.follow_ups) / (
        PRIOR_FOLLOW_UPS / plan.follow_up_strength + history.expected_follow_ups
    )


def follow_up_age(history: History, plan: Plan) -> float:
    """Return the denominator of the follow-up term at the latest fetch."""
    return history.fetched - history.changed_at + plan.revisit


def first_history(seen: Observation, follows_age: bool = False) -> History:
    """Start a history. The time since Last-Modified counts as observed with no change."""
    dated = seen.last_modified is not None
    changed_at = seen.at if seen.last_modified is None else min(seen.last_modified, seen.at)
    watched = min(seen.at - changed_at, LONGEST_MEMORY)
    age = seen.at - changed_at if seen.is_new else UNKNOWN_AGE
    if seen.published is not None:
        age = min(max(seen.at - seen.published, 0.0), UNKNOWN_AGE)
        if follows_age and seen.at - changed_at < GENERATED_WITHIN:
            changed_at, dated = seen.at - age, False
    return History(
        seen.at, seen.at, changed_at, dated=dated, watched=watched, links=seen.links,
        first_age=age, has_own_date=seen.published is not None,
    )  # fmt: skip


def next_history(
    old: History,
    seen: Observation,
    plan: Plan,
    section_rate: float,
    edit_chance: float = 0.0,
    remaining: aging.Curve = (),
    follows_age: bool = False,
) -> History:
    """Add a revisit. `edit_chance` is the chance that a known mass edit changed the page.

    `remaining` is the early edits that were expected. They are counted under every policy, but
    only one that follows age leaves them out of the page's own rate.
    """
    at = max(seen.at, old.fetched)  # clocks are set back, and workers' clocks differ
    gap = at - old.fetched
    link_counts = lists.count_new_links(old, seen, gap)
    kept = (old.memo, old.memo_owner, old.first_age, old.has_own_date)
    early = old.early_edits
    if not seen.changed:
        return History._make((
            old.born, at, old.changed_at, old.slack, old.dated, old.visits + 1, old.changes, gap,
            *_after_quiet(old, plan, gap, gap),
            old.quiet + gap, old.changed_squares, old.exposure + gap, old.spacing,
            old.spacing_squares, *link_counts, *kept, *early,
        ))  # fmt: skip
    if seen.last_modified is not None and old.fetched <= seen.last_modified <= at:
        dated, since, slack = True, at - seen.last_modified, 0.0
    else:
        dated, since, slack = False, gap / 2, gap / 2
    known_since = since if dated else None
    steady = steady_rate(old, section_rate, plan)
    follow_up = follow_up_strength(old, plan) / (follow_up_age(old, plan) + gap - since)
    count = _changes_in_gap((steady + follow_up) * gap, edit_chance, dated)
    if remaining and gap:
        other_rate = steady + follow_up + edit_chance / gap
        found, rest = aging.split_change(remaining, other_rate, gap, known_since)
        early = tuple(map(operator.add, early, found))
        count *= rest if follows_age else 1.0
    # The change is divided among its causes: one step of online EM.
    hits, watched, follow_ups, expected = _after_quiet(old, plan, gap, since if dated else gap)
    share = steady / (steady + follow_up)
    spacing = at - since - old.changed_at
    return History._make((
        old.born, at, at - since, slack, dated, old.visits + 1, old.changes + 1, gap,
        hits + count * share, watched, follow_ups + count * (1 - share), expected,
        old.quiet, old.changed_squares + gap * gap, old.exposure + since, old.spacing + spacing,
        old.spacing_squares + spacing * spacing, *link_counts, *kept, *early,
    ))  # fmt: skip


def _after_quiet(
    old: History, plan: Plan, gap: float, days: float
) -> tuple[float, float, float, float]:
    """Return the history's four sums of evidence after `gap`, of which `days` were observed."""
    fade = math.exp(-gap / plan.memory)
    chances = math.log1p(days / (follow_up_age(old, plan) + gap - days))
    watched = min(old.watched, plan.memory) * fade + days
    return old.hits * fade, watched, old.follow_ups * fade, old.expected_follow_ups * fade + chances


def _changes_in_gap(expected: float, edit_chance: float, dated: bool) -> float:
    """Return how many of the page's own changes a changed copy stands for."""
    # Last-Modified tells only of the latest change. Without it, the gap held one change or more.
    count = expected / -math.expm1(-expected) if expected and not dated else 1.0
    if edit_chance > 0:
        count *= MASS_EDIT_CREDIT + (1 - MASS_EDIT_CREDIT) * expected / (expected + edit_chance)
    return count
