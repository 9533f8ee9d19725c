"""The default policy: fetch a page when the freshness that this buys reaches the price."""

from freshcrawl.freshness.maths import exp, expm1, larger, log1p, smaller
from freshcrawl.freshness.page import Page
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.rule import Rule

_NEWTON_STEPS = 3


class Default(Rule):
    name = "default"

    def wait(self, page: Page, plan: Plan) -> float:
        shape, days = _posterior(page)
        goal = plan.price / (page.weight * days)
        x = (2 * goal / shape) ** 0.5
        for _ in range(_NEWTON_STEPS):
            gain = larger(_gain(shape, x), 1e-300)
            slope = shape * x * x * (1 + x) ** (-shape - 1) / gain
            x = smaller(x * exp(smaller(log1p(goal / gain - 1) / larger(slope, 1e-9), 3.0)), 1e6)
        return x * days

    def value(self, page: Page, plan: Plan, age: float) -> float:
        shape, days = _posterior(page)
        return page.weight * days * _gain(shape, age / days)


def _posterior(page: Page) -> tuple[float, float]:
    shape = 1.001 + page.history.hits
    return shape, shape / page.rate


def _gain(shape: float, x: float) -> float:
    log_u = log1p(x)
    return -expm1((1 - shape) * log_u) / (shape - 1) - x * exp(-shape * log_u)
