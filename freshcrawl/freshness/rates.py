"""The change model: a steady rate for each page, plus an echo of its latest change.

    rate(t) = steady + strength / (t − latest change + mean revisit)

Corrections follow an edit, and a page that has been quiet for long tends to stay so. Both the
steady rate and the strength have a Gamma prior whose mean the replan learns from all pages, so
the echo is weak on a site whose changes do not cluster.
"""

from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import smaller
from freshcrawl.freshness.plan import Plan

PRIOR_ECHOES = 2.0  # the collection's strength counts as this many echoes of the page's own
YIELDING = 0.3  # rates in a section span decades, so each change weakens the prior by this much


def steady_rate(history: History, section_rate: float, plan: Plan) -> float:
    prior_days = plan.likeness / section_rate / (1 + YIELDING * history.hits)
    return (plan.likeness + history.hits) / (prior_days + smaller(history.watched, plan.memory))


def echo_strength(history: History, plan: Plan) -> float:
    return (PRIOR_ECHOES + history.echoes) / (PRIOR_ECHOES / plan.echo + history.echo_chances)


def echo_age(history: History, plan: Plan) -> float:
    """Return the echo's denominator at the latest fetch."""
    return history.fetched - history.changed_at + plan.revisit
