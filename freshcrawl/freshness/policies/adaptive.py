"""Policies that move a page's interval by what its latest visits found."""

from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.maths import either, exp, expm1, larger, log1p, smaller, sqrt
from freshcrawl.freshness.plan import LONGEST_REVISITS, Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page


class _Stepping(BasePolicy):
    """Keeps each page's interval as its memo, starting from the mean revisit."""

    remembers = True
    bounds = (0.5, 2.0)  # in mean revisits

    def step(self, interval: float, page: Page, seen: Observation) -> float:
        raise NotImplementedError

    def interval(self, page: Page) -> float:
        return either(page.history.memo > 0, page.history.memo, page.revisit)

    def remember(self, page: Page, seen: Observation) -> float:
        least, most = (bound * page.revisit for bound in self.bounds)
        return min(max(self.step(self.interval(page), page, seen), least), most)


class Nutch(_Stepping):
    """Apache Nutch's adaptive schedule."""

    name = "nutch"
    FASTER, SLOWER = 0.8, 1.4

    def step(self, interval: float, page: Page, seen: Observation) -> float:
        quiet = page.history.fetched - page.history.changed_at
        return max(interval * (self.FASTER if seen.changed else self.SLOWER), quiet)


class Tracker(_Stepping):
    """Liu Fan et al.: steps by the share of checks that hit, and by the size of each update."""

    name = "tracker"
    bounds = (0.25, 2.0)
    UNKNOWN_DEGREE = 0.5
    GROWTH = 0.1  # for each miss of a page that never hits

    def step(self, interval: float, page: Page, seen: Observation) -> float:
        hit_rate = page.history.changes / page.history.visits
        if not seen.changed:
            return interval * (1 + self.GROWTH * (1 - hit_rate))
        degree = self.UNKNOWN_DEGREE if seen.degree is None else seen.degree
        return interval / (1 + hit_rate + degree)


class Tianwang(BasePolicy):
    """Peking University's Tianwang: the nearer a page's latest change, the sooner the next."""

    name = "tianwang"
    FARTHEST = 64.0  # mean revisits, past which all pages are alike

    def interval(self, page: Page) -> float:
        distance = (page.history.fetched - page.history.changed_at) / page.revisit
        return page.revisit * sqrt((1 + smaller(distance, self.FARTHEST)) / self.FARTHEST)


class Cmiu(BasePolicy):
    """Fetch once the chance of an update passes a threshold, for normally spaced updates."""

    name = "cmiu"
    LOGISTIC = 1.702  # the logistic curve of this slope is within 0.01 of the normal one

    def wait(self, page: Page, plan: Plan) -> float:
        history = page.history
        # One imagined spacing, as long as the longest interval, steadies the first few real ones.
        prior, count = LONGEST_REVISITS * page.revisit, history.changes + 1.0
        mean = (history.spacing + prior) / count
        variance = (history.spacing_squares + 2 * prior * prior) / count - mean * mean
        scale = sqrt(larger(variance, (mean / 10) ** 2)) / self.LOGISTIC
        z = smaller((history.fetched - history.changed_at - mean) / scale, 30.0)
        # The threshold applies to the chance given that there was no update by the latest fetch.
        odds = expm1(smaller(plan.stretch / LONGEST_REVISITS, 30.0))
        return scale * log1p(odds * (1 + exp(-z)))
