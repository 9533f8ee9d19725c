"""Policies built on an estimate of each page's rate of change."""

from freshcrawl.freshness import estimators
from freshcrawl.freshness.history import History
from freshcrawl.freshness.maths import either, larger, log1p, smaller, sqrt
from freshcrawl.freshness.plan import LONGEST_REVISITS, Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page

NEVER = 1e6  # mean revisits; the longest interval cuts this short


def _floored(rate: float, page: Page) -> float:
    """Take a page never seen to change as changing once in the longest interval."""
    return larger(rate, 1 / (LONGEST_REVISITS * page.revisit))


class _SquareRootLaw(BasePolicy):
    """Visits in proportion to √(weight × rate), which is best while changes are rare."""

    def estimate(self, history: History) -> float:
        raise NotImplementedError

    def interval(self, page: Page) -> float:
        rate = _floored(self.estimate(page.history), page)
        return sqrt(page.revisit / LONGEST_REVISITS / (page.weight * rate))


class ChoGarciaMolina(_SquareRootLaw):
    name = "cgm"

    def estimate(self, history: History) -> float:
        return estimators.regular(history)


class MaximumLikelihood(_SquareRootLaw):
    name = "mle"

    def estimate(self, history: History) -> float:
        return estimators.likeliest(history)


class LastModified(_SquareRootLaw):
    name = "last-modified"

    def estimate(self, history: History) -> float:
        return estimators.from_last_modified(history)


class Cai(BasePolicy):
    """Cai Xinbao et al.: √(wλ ÷ price) − λ visits a day, so none for a page that is too fast."""

    name = "cai"

    def wait(self, page: Page, plan: Plan) -> float:
        rate = _floored(estimators.regular(page.history), page)
        price = plan.stretch**2 * page.revisit / LONGEST_REVISITS
        return 1 / larger(sqrt(page.weight * rate / price) - rate, 1 / (NEVER * page.revisit))


class Chile(BasePolicy):
    """The University of Chile's crawler: fetch when weight × chance of being stale is enough."""

    name = "chile"

    def wait(self, page: Page, plan: Plan) -> float:
        chance = plan.stretch / LONGEST_REVISITS / page.weight
        rate = _floored(estimators.naive(page.history), page)
        return either(chance < 1, -log1p(-smaller(chance, 1 - 1e-9)) / rate, NEVER * page.revisit)
