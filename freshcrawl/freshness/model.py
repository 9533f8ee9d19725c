"""The change model: how often a page changes, and how each fetch updates that estimate.

    rate(t) = steady rate + follow-up strength ÷ (t − latest change + mean revisit)

The second term is for follow-ups: corrections come soon after an edit, and a page that has not
changed for a long time tends to stay so. The steady rate and the strength each have a Gamma prior,
whose mean the planner learns from all pages. So the second term is small on a site whose changes
do not come in clusters.
"""

import math

from freshcrawl.freshness import lists
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import smaller
from freshcrawl.freshness.plan import LONGEST_MEMORY, Plan

PRIOR_FOLLOW_UPS = 2.0  # the plan's strength counts as this many of the page's own follow-ups
# Rates within a section differ by orders of magnitude, so each change weakens the prior this much.
PRIOR_WEAKENING = 0.3

# A change that a mass edit explains still counts this much, as such pages tend to change again.
MASS_EDIT_CREDIT = 0.3


def steady_rate(history: History, section_rate: float, plan: Plan) -> float:
    prior_days = plan.likeness / section_rate / (1 + PRIOR_WEAKENING * history.hits)
    return (plan.likeness + history.hits) / (prior_days + smaller(history.watched, plan.memory))


def follow_up_strength(history: History, plan: Plan) -> float:
    return (PRIOR_FOLLOW_UPS + history.echoes) / (
        PRIOR_FOLLOW_UPS / plan.echo + history.echo_chances
    )


def follow_up_age(history: History, plan: Plan) -> float:
    """Return the denominator of the follow-up term at the latest fetch."""
    return history.fetched - history.changed_at + plan.revisit


def first_history(seen: Observation) -> History:
    """Start a history. The time since Last-Modified counts as observed with no change."""
    dated = seen.last_modified is not None
    changed_at = seen.at if seen.last_modified is None else min(seen.last_modified, seen.at)
    watched = min(seen.at - changed_at, LONGEST_MEMORY)
    return History(seen.at, seen.at, changed_at, dated=dated, watched=watched, links=seen.links)


def next_history(
    old: History, seen: Observation, plan: Plan, section_rate: float, edit_chance: float = 0.0
) -> History:
    """Add a revisit. `edit_chance` is the chance that a known mass edit changed the page."""
    at = max(seen.at, old.fetched)  # clocks are set back, and workers' clocks differ
    gap = at - old.fetched
    link_counts = lists.count_new_links(old, seen, gap)
    if not seen.changed:
        return History(
            old.born, at, old.changed_at, old.slack, old.dated, old.visits + 1, old.changes, gap,
            *_after_quiet(old, plan, gap, gap),
            old.quiet + gap, old.changed_squares, old.exposure + gap, old.spacing,
            old.spacing_squares, *link_counts, old.memo, old.memo_owner,
        )  # fmt: skip
    if seen.last_modified is not None and old.fetched <= seen.last_modified <= at:
        dated, since, slack = True, at - seen.last_modified, 0.0
    else:
        dated, since, slack = False, gap / 2, gap / 2
    spacing = at - since - old.changed_at
    return History(
        old.born, at, at - since, slack, dated, old.visits + 1, old.changes + 1, gap,
        *_after_change(old, plan, section_rate, edit_chance, gap, since if dated else None),
        old.quiet, old.changed_squares + gap * gap, old.exposure + since, old.spacing + spacing,
        old.spacing_squares + spacing * spacing, *link_counts, old.memo, old.memo_owner,
    )  # fmt: skip


def _after_quiet(
    old: History, plan: Plan, gap: float, days: float
) -> tuple[float, float, float, float]:
    """Return (hits, watched, echoes, echo_chances) after `gap`, of which `days` were observed."""
    fade = math.exp(-gap / plan.memory)
    chances = math.log1p(days / (follow_up_age(old, plan) + gap - days))
    watched = min(old.watched, plan.memory) * fade + days
    return old.hits * fade, watched, old.echoes * fade, old.echo_chances * fade + chances


def _after_change(
    old: History,
    plan: Plan,
    section_rate: float,
    edit_chance: float,
    gap: float,
    since: float | None,
) -> tuple[float, float, float, float]:
    """Return the same four, with a change divided among its causes: one step of online EM."""
    steady = steady_rate(old, section_rate, plan)
    age = follow_up_age(old, plan) + gap - (gap / 2 if since is None else since)
    follow_up = follow_up_strength(old, plan) / age
    expected = (steady + follow_up) * gap
    # Last-Modified tells only of the latest change. Without it, the gap held one change or more.
    count = expected / -math.expm1(-expected) if since is None and expected else 1.0
    if edit_chance > 0:
        count *= MASS_EDIT_CREDIT + (1 - MASS_EDIT_CREDIT) * expected / (expected + edit_chance)
    hits, watched, echoes, chances = _after_quiet(old, plan, gap, gap if since is None else since)
    share = steady / (steady + follow_up)
    return hits + count * share, watched, echoes + count * (1 - share), chances
