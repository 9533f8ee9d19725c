"""Cho and Garcia-Molina's estimators of a page's changes a day.

From "Estimating frequency of change" (ACM TOIT, 2003). Each takes one history or arrays of
them, and gives 0 for a page that has not been revisited.
"""

from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import either, expm1, larger, log1p, smaller

_INSTANT = 1e-12  # days; replaces a zero divisor
_NEWTON_STEPS = 3


def naive(history: History) -> float:
    """Changes ÷ time. It is too low, because one visit finds at most one change."""
    return history.changes / _span(history)


def regular(history: History) -> float:
    """−ln((unchanged + ½) ÷ (visits + ½)) ÷ interval, for visits at a regular interval."""
    return -log1p(-(history.changes / (history.visits + 0.5))) * history.visits / _span(history)


def likeliest(history: History) -> float:
    """Solve Σ over changed gaps of τ ÷ (e^(λτ) − 1) = Σ over unchanged gaps of τ.

    A history keeps only the mean and variance of the changed gaps. Two gaps replace them:
    the Gauss quadrature of the Gamma distribution with those moments, exact if all gaps are equal.
    """
    if (history.changes == 0) is True:  # one page, not an array; most fetches end here
        return 0.0
    count = larger(history.changes * 1.0, 1.0)
    mean = larger(_span(history) - history.quiet, _INSTANT) / count
    shape = 1 / smaller(larger(history.changed_squares / count / mean**2 - 1, 1e-9), 100.0)
    root = (shape + 1) ** 0.5
    short, long = mean * (shape + 1 - root) / shape, mean * (shape + 1 + root) / shape
    shorts, longs = count * (1 + 1 / root) / 2, count * (1 - 1 / root) / 2
    # A page that changed every time has no finite solution, so assume half an unchanged gap.
    quiet = either(history.quiet > 0, history.quiet, mean / 2)
    rate = log1p(count * mean / quiet) / mean  # exact for equal gaps, and otherwise a little low
    for _ in range(_NEWTON_STEPS):
        a, b = short / expm1(rate * short), long / expm1(rate * long)
        slope = shorts * a * (a + short) + longs * b * (b + long)
        rate = rate + (shorts * a + longs * b - quiet) / slope
    return either(history.changes > 0, rate, 0.0)


def from_last_modified(history: History) -> float:
    """[(X − 1) − X ÷ (n · ln(1 − X/n))] ÷ T, for X changes in n visits and an exposure of T."""
    share = smaller(larger(history.changes / larger(history.visits * 1.0, 1.0), 1e-12), 1 - 1e-12)
    corrected = history.changes - 1.0 - share / log1p(-share)
    return either(history.changes > 0, corrected / larger(history.exposure, _INSTANT), 0.0)


def _span(history: History) -> float:
    return larger(history.fetched - history.born, _INSTANT)
