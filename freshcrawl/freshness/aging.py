"""Early edits: those that an article gets because it is young, such as corrections.

    early rate(age) = Σ edits ÷ scale · exp(−age ÷ scale), over the five `SCALES`

A section's *curve* is its five `edits`: how many edits one of its articles gets on each time scale.
`age_curves` learns them. The early rate is added to the rate of `model`. The functions that take
`remaining` also accept arrays, for the planner.
"""

import math

from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import exp, expm1, larger, sqrt

Curve = tuple[float, ...]

SCALES = (1 / 48, 1 / 8, 3 / 4, 4.5, 27.0)  # days: half an hour, and six times as long at each step
OLD_AGE = 6 * SCALES[-1]  # by then a 400th of the slowest scale's edits is left
# Until there is evidence an article gets half an edit, and the rate falls as 1 ÷ age, as in news.
NEWS_CURVE: Curve = (0.1,) * len(SCALES)
PRIOR_EDITS = 1.0  # the curve counts as this many of the article's own edits
# An article is read most while it is new, so an hour with a wrong text does most harm then.
NEW_WORTH, NEW_DAYS = 5.0, 0.5  # see `worth`
_NEWTON_STEPS = 3


def age_at_fetch(history: History) -> float:
    """Return the article's age at its latest fetch."""
    return history.first_age + (history.fetched - history.born)


def is_young(history: History) -> bool:
    return age_at_fetch(history) < OLD_AGE


def worth(age: float) -> float:
    """Return the factor by which an article's early edits count at this age. It falls to 1."""
    return 1 + NEW_WORTH / (1 + age / NEW_DAYS)


def remaining_edits(history: History, curve: Curve) -> Curve:
    """Return the early edits that are expected after the latest fetch, on each scale.

    An article that has been edited more than its section's curve says is likely to go on so.
    """
    age = age_at_fetch(history)
    remaining = [edits * exp(-age / scale) for edits, scale in zip(curve, SCALES, strict=True)]
    at_first = (e * exp(-history.first_age / scale) for e, scale in zip(curve, SCALES, strict=True))
    factor = (PRIOR_EDITS + sum(history.early_edits)) / (
        PRIOR_EDITS + sum(at_first) - sum(remaining)
    )
    return tuple(factor * edits for edits in remaining)


def edits_within(remaining: Curve, days: float) -> float:
    return sum(-e * expm1(-days / scale) for e, scale in zip(remaining, SCALES, strict=False))


def rate_after(remaining: Curve, days: float) -> float:
    return sum(e / scale * exp(-days / scale) for e, scale in zip(remaining, SCALES, strict=False))


def chance_within(remaining: Curve, days: float) -> float:
    """Return the chance of an early edit in this many days, for an exponential prior."""
    expected = edits_within(remaining, days)
    return expected / (1 + expected)


def shortened(interval: float, remaining: Curve, threshold: float) -> float:
    """Shorten the interval that an old page would have. `threshold` is divided by its weight.

    A fetch after t days gains about chance × t ÷ 2 for early edits, and the share (t ÷ interval)²
    of the threshold for other changes. Newton's method on the logarithms finds the t at which the
    two add up to the threshold. It starts from the t for a rate that does not fall.
    """
    t = 1 / sqrt(interval**-2 + rate_after(remaining, 0.0) / (2 * threshold))
    for _ in range(_NEWTON_STEPS):
        expected, other = edits_within(remaining, t), (t / interval) ** 2
        per_edit = t / (2 * threshold * (1 + expected))
        total = other + expected * per_edit
        slope = total + other + t * rate_after(remaining, t) * per_edit / (1 + expected)
        t = t * total ** (-total / larger(slope, total))
    return t


def split_change(
    remaining: Curve, other_rate: float, gap: float, since: float | None
) -> tuple[Curve, float]:
    """Return the early edits that a change stands for, and the share left to other causes.

    This is one step of online EM. `since` is the days since the change, if it is dated.
    """
    days = gap - (since or 0.0)
    expected = [-e * math.expm1(-days / scale) for e, scale in zip(remaining, SCALES, strict=True)]
    if since is None:
        chance = -math.expm1(-other_rate * gap - sum(expected)) or 1.0
        return tuple(each / chance for each in expected), -math.expm1(-other_rate * gap) / chance
    # The date tells only of the latest change, so the edits expected before it count too.
    rates = [(e - used) / scale for e, used, scale in zip(remaining, expected, SCALES, strict=True)]
    total = other_rate + sum(rates)
    found = (hidden + rate / total for hidden, rate in zip(expected, rates, strict=True))
    return tuple(found), other_rate / total
