"""The change model: a steady rate for each page, plus an echo of its latest change.

    rate(t) = steady + strength / (t − latest change + mean revisit)

Corrections follow an edit, and a page that has been quiet for long tends to stay so. Both the
steady rate and the strength have a Gamma prior whose mean the replan learns from all pages, so
the echo is weak on a site whose changes do not cluster.
"""

import math

from freshcrawl.freshness import lists
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import smaller
from freshcrawl.freshness.plan import LONGEST_MEMORY, Plan

PRIOR_FOLLOW_UPS = 2.0  # the collection's strength counts as this many echoes of the page's own
YIELDING = 0.3  # rates in a section span decades, so each change weakens the prior by this much


def steady_rate(history: History, section_rate: float, plan: Plan) -> float:
    prior_days = plan.likeness / section_rate / (1 + YIELDING * history.hits)
    return (plan.likeness + history.hits) / (prior_days + smaller(history.watched, plan.memory))


def follow_up_strength(history: History, plan: Plan) -> float:
    return (PRIOR_FOLLOW_UPS + history.echoes) / (
        PRIOR_FOLLOW_UPS / plan.echo + history.echo_chances
    )


def follow_up_age(history: History, plan: Plan) -> float:
    """Return the echo's denominator at the latest fetch."""
    return history.fetched - history.changed_at + plan.revisit


OWN_SHARE = 0.3  # of a change that a mass edit explains: such pages tend to be touched again


def first_history(seen: Observation) -> History:
    """Start a history. A page last modified long ago has been seen not to change since."""
    dated = seen.last_modified is not None
    changed_at = seen.at if seen.last_modified is None else min(seen.last_modified, seen.at)
    watched = min(seen.at - changed_at, LONGEST_MEMORY)
    return History(seen.at, seen.at, changed_at, dated=dated, watched=watched, links=seen.links)


def next_history(
    old: History, seen: Observation, plan: Plan, section_rate: float, suspicion: float = 0.0
) -> History:
    """Add a revisit. `suspicion` is the chance that a known mass edit has touched the page."""
    at = max(seen.at, old.fetched)  # clocks are set back, and workers' clocks differ
    gap = at - old.fetched
    listing = lists.listen(old, seen, gap)
    if not seen.changed:
        return History(
            old.born, at, old.changed_at, old.slack, old.dated, old.visits + 1, old.changes, gap,
            *_after_quiet(old, plan, gap, gap),
            old.quiet + gap, old.changed_squares, old.exposure + gap, old.spacing,
            old.spacing_squares, *listing, old.memo, old.memo_owner,
        )  # fmt: skip
    if seen.last_modified is not None and old.fetched <= seen.last_modified <= at:
        dated, since, slack = True, at - seen.last_modified, 0.0
    else:
        dated, since, slack = False, gap / 2, gap / 2
    spacing = at - since - old.changed_at
    return History(
        old.born, at, at - since, slack, dated, old.visits + 1, old.changes + 1, gap,
        *_after_change(old, plan, section_rate, suspicion, gap, since if dated else None),
        old.quiet, old.changed_squares + gap * gap, old.exposure + since, old.spacing + spacing,
        old.spacing_squares + spacing * spacing, *listing, old.memo, old.memo_owner,
    )  # fmt: skip


def _after_quiet(
    old: History, plan: Plan, gap: float, days: float
) -> tuple[float, float, float, float]:
    """Fade the evidence over `gap`, of which the last `days` were watched."""
    fade = math.exp(-gap / plan.memory)
    chances = math.log1p(days / (follow_up_age(old, plan) + gap - days))
    watched = min(old.watched, plan.memory) * fade + days
    return old.hits * fade, watched, old.echoes * fade, old.echo_chances * fade + chances


def _after_change(
    old: History, plan: Plan, section_rate: float, suspicion: float, gap: float, since: float | None
) -> tuple[float, float, float, float]:
    """Share a change among its possible causes by their likelihood: one step of online EM."""
    steady = steady_rate(old, section_rate, plan)
    age = follow_up_age(old, plan) + gap - (gap / 2 if since is None else since)
    echo = follow_up_strength(old, plan) / age
    expected = (steady + echo) * gap
    # Last-Modified hides all before it; without one, the gap held at least one change.
    count = expected / -math.expm1(-expected) if since is None and expected else 1.0
    if suspicion > 0:
        count *= OWN_SHARE + (1 - OWN_SHARE) * expected / (expected + suspicion)
    hits, watched, echoes, chances = _after_quiet(old, plan, gap, gap if since is None else since)
    share = steady / (steady + echo)
    return hits + count * share, watched, echoes + count * (1 - share), chances
