"""The default policy: fetch a page when the freshness that this buys reaches the price.

For a rate known only as Gamma(a, b), a fetch t days after the last buys, with u = 1 + t/b,

    V(t) = weight · [b · (1 − u^(1−a)) ÷ (a − 1) − t · u^(−a)]

It levels off for a page that changes faster than it can be followed.
"""

from freshcrawl.freshness.maths import exp, expm1, larger, log, log1p, smaller, sqrt
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page

_PRIOR_SHAPE = 1.001  # an exponential prior, just off the formula's removable pole at 1
_NEWTON_STEPS = 2
_LONGEST_STEP = 3.0  # in the logarithm; V may never reach the price


class Default(BasePolicy):
    name = "default"
    follows_edits = True

    def wait(self, page: Page, plan: Plan) -> float:
        """Solve V = price by Newton's method on the logarithms, where V is nearly straight."""
        shape = _PRIOR_SHAPE + page.history.hits
        days = shape / page.rate
        goal = plan.price / (page.weight * days)
        x = sqrt(2 * goal / shape)  # exact while changes are rare
        for _ in range(_NEWTON_STEPS):
            gain = larger(_gain(shape, x), goal * 1e-9)
            slope = shape * x * x * (1 + x) ** (-shape - 1) / gain + 1e-9
            x = x * exp(larger(smaller(log(goal / gain) / slope, _LONGEST_STEP), 0.0))
        return x * days

    def value(self, page: Page, plan: Plan, age: float) -> float:
        shape = _PRIOR_SHAPE + page.history.hits
        days = shape / page.rate
        return page.weight * days * _gain(shape, age / days)


def _gain(shape: float, x: float) -> float:
    """Return V ÷ (weight · b) at t = x · b."""
    log_u = log1p(x)
    return -expm1((1 - shape) * log_u) / (shape - 1) - x * exp(-shape * log_u)
