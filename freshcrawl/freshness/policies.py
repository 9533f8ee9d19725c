"""The built-in revisit policies, the adapter for a user's own, and finding one by its name."""

import math
import pkgutil
import weakref
from collections.abc import Callable
from typing import Any

from freshcrawl.errors import ConfigError
from freshcrawl.freshness import estimators
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.maths import either, exp, expm1, larger, log, log1p, smaller, sqrt
from freshcrawl.freshness.plan import LONGEST_REVISITS, Plan
from freshcrawl.freshness.policy import Page, Policy
from freshcrawl.messages import Template
from freshcrawl.wording import one_line

_METHOD = Template("policies.method", "policy {name}: {method}()")
_RAISED = Template("policies.raised", "{where} raised {error}; correct it")
_DAYS = Template("policies.days", "a number of days, 0 or more")
_NUMBER = Template("policies.number", "a number")
_RETURNED = Template("policies.returned", "{where} returned {value}, not {wanted}")
_CHOOSE = Template(
    "policies.choose", "choose from {names}, or name a class of your own as module.Class"
)
_UNKNOWN = Template("policies.unknown", "unknown policy {name}; {choices}")
_NOT_LOADED = Template(
    "policies.not_loaded",
    "cannot load the policy {name} ({error}); {choices} and put its folder on PYTHONPATH",
)
_NOT_A_POLICY = Template(
    "policies.not_a_policy",
    "policy {name}: should be a subclass of freshcrawl.freshness.policy.Policy with an "
    "interval() method",
)


class BasePolicy(Policy):
    """The whole interface that the timer and the planner call.

    Every method but `remember` also accepts a Page whose fields are arrays. See `maths`.
    """

    name = ""
    knows_lists = True  # `lists` schedules the list pages, not this policy
    follows_edits = False  # reserves some of the budget for the pages that a mass edit changed
    follows_age = False  # visits young articles sooner; with no budget, spends as pages need
    remembers = False  # overrides `remember`
    own_units = False  # its intervals may be in any unit

    def __init__(self) -> None:
        self._intervals: dict[int, float] = {}

    def wait(self, page: Page, plan: Plan) -> float:
        """Return the days from the latest fetch to the next. It must not fall as stretch rises."""
        return self.unscaled(page) * (plan.unit * plan.stretch)

    def unscaled(self, page: Page) -> float:
        """Return `interval`. It is cached for arrays, as the planner tries many thresholds."""
        if isinstance(page.luck, float):
            return self.interval(page)
        key = id(page.luck)
        if key not in self._intervals:
            self._intervals[key] = self.interval(page)
            weakref.finalize(page.luck, self._intervals.pop, key)
        return self._intervals[key]

    def freshness_gain(self, page: Page, age: float) -> float:
        """Return the days of freshness that a fetch gains, `age` days after the latest.

        A policy with no such model returns 0, and its pages are ordered by how overdue they are.
        """
        return 0.0


_PRIOR_SHAPE = 1.001  # an exponential prior, but not exactly 1, where V divides by zero
_NEWTON_STEPS = 2
_LONGEST_STEP = 3.0  # in the logarithm; V may never reach the threshold


class Default(BasePolicy):
    """Fetches a page when its weight × the freshness that a fetch gains reaches the threshold.

    If the rate has the distribution Gamma(a, b), then t days after a fetch, with u = 1 + t/b,

        V(t) = weight · [b · (1 − u^(1−a)) ÷ (a − 1) − t · u^(−a)]

    V levels off, so a page that changes faster than it can be followed gets few visits.
    """

    name = "default"
    follows_edits = True
    follows_age = True

    def wait(self, page: Page, plan: Plan) -> float:
        """Solve V = threshold by Newton's method on the logarithms, where V is nearly straight."""
        shape = _PRIOR_SHAPE + page.history.hits
        days = shape / page.rate
        goal = plan.threshold / (page.weight * days)
        x = sqrt(2 * goal / shape)  # exact while changes are rare
        for _ in range(_NEWTON_STEPS):
            gain = larger(_gain(shape, x), goal * 1e-9)
            slope = shape * x * x * (1 + x) ** (-shape - 1) / gain + 1e-9
            x = x * exp(larger(smaller(log(goal / gain) / slope, _LONGEST_STEP), 0.0))
        return x * days

    def freshness_gain(self, page: Page, age: float) -> float:
        shape = _PRIOR_SHAPE + page.history.hits
        days = shape / page.rate
        return days * _gain(shape, age / days)


def _gain(shape: float, x: float) -> float:
    """Return V ÷ (weight · b) at t = x · b."""
    log_u = log1p(x)
    return -expm1((1 - shape) * log_u) / (shape - 1) - x * exp(-shape * log_u)


class Batch(BasePolicy):
    """The periodic full crawl: every page in turn, whatever its history."""

    name = "batch"
    knows_lists = False

    def interval(self, page: Page) -> float:
        return page.revisit


NEVER = 1e6  # mean revisits; in effect, the longest interval


def _at_least_minimum(rate: float, page: Page) -> float:
    """Return the rate, but at least one change in the longest interval."""
    return larger(rate, 1 / (LONGEST_REVISITS * page.revisit))


class _SquareRootLaw(BasePolicy):
    """Visits in proportion to √(weight × rate), which is best while changes are rare."""

    def estimate(self, history: History) -> float:
        raise NotImplementedError

    def interval(self, page: Page) -> float:
        rate = _at_least_minimum(self.estimate(page.history), page)
        return sqrt(page.revisit / LONGEST_REVISITS / (page.weight * rate))


class ChoGarciaMolina(_SquareRootLaw):
    """Estimates the rate from the share of visits that found no change."""

    name = "cgm"

    def estimate(self, history: History) -> float:
        return estimators.regular(history)


class MaximumLikelihood(_SquareRootLaw):
    """Uses the most likely rate, which allows for visits at uneven intervals."""

    name = "mle"

    def estimate(self, history: History) -> float:
        return estimators.likeliest(history)


class LastModified(_SquareRootLaw):
    """Estimates the rate from the dates of the changes."""

    name = "last-modified"

    def estimate(self, history: History) -> float:
        return estimators.from_last_modified(history)


class Cai(BasePolicy):
    """Cai Xinbao et al.: √(wλ ÷ threshold) − λ visits a day, so none if λ is very high."""

    name = "cai"

    def wait(self, page: Page, plan: Plan) -> float:
        rate = _at_least_minimum(estimators.regular(page.history), page)
        threshold = plan.stretch**2 * page.revisit / LONGEST_REVISITS
        return 1 / larger(sqrt(page.weight * rate / threshold) - rate, 1 / (NEVER * page.revisit))


class Chile(BasePolicy):
    """The University of Chile's crawler: fetch when weight × chance of being stale is enough."""

    name = "chile"

    def wait(self, page: Page, plan: Plan) -> float:
        chance = plan.stretch / LONGEST_REVISITS / page.weight
        rate = _at_least_minimum(estimators.naive(page.history), page)
        return either(chance < 1, -log1p(-smaller(chance, 1 - 1e-9)) / rate, NEVER * page.revisit)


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
    """Liu Fan et al.: adjusts the interval by how often, and how much, the page changed."""

    name = "tracker"
    bounds = (0.25, 2.0)
    UNKNOWN_DEGREE = 0.5
    GROWTH = 0.1  # of the interval, at each visit to a page that has never changed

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
        # A prior of one spacing, as long as the longest interval, steadies the first estimates.
        prior, count = LONGEST_REVISITS * page.revisit, history.changes + 1.0
        mean = (history.spacing + prior) / count
        variance = (history.spacing_squares + 2 * prior * prior) / count - mean * mean
        scale = sqrt(larger(variance, (mean / 10) ** 2)) / self.LOGISTIC
        z = smaller((history.fetched - history.changed_at - mean) / scale, 30.0)
        # The threshold applies to the chance given that there was no update by the latest fetch.
        odds = expm1(smaller(plan.stretch / LONGEST_REVISITS, 30.0))
        return scale * log1p(odds * (1 + exp(-z)))


SAMPLE_SHARE = 0.1  # the share of each section that is fetched once in every mean revisit


class Sampling(BasePolicy):
    """Visits a sample of each section often, and other pages by weight and section rate."""

    name = "sampling"

    def wait(self, page: Page, plan: Plan) -> float:
        others = plan.stretch * sqrt(plan.rate / (page.section_rate * page.weight))
        sampled = (page.luck < SAMPLE_SHARE) & (others > 1)
        return page.revisit * either(sampled, 1.0, others)


LARGEST_RESULT = 1e30  # a history keeps its memo in single precision


class UserPolicy(BasePolicy):
    """Adapts a user's Policy: calls it for one page at a time, and checks what it returns."""

    own_units = True

    def __init__(self, name: str, policy: Policy) -> None:
        super().__init__()
        self.name = name
        self.remembers = type(policy).remember is not Policy.remember
        self._policy = policy

    def interval(self, page: Page) -> float:
        if isinstance(page.luck, float):
            return self._one_interval(page)
        import numpy as np

        columns: Any = page
        histories = map(History._make, zip(*(c.tolist() for c in columns.history), strict=True))
        others = (np.broadcast_to(column, columns.luck.shape).tolist() for column in page[1:])
        pages = map(Page._make, zip(histories, *others, strict=True))
        intervals: Any = np.fromiter(map(self._one_interval, pages), float)
        return intervals

    def remember(self, page: Page, seen: Observation) -> float:
        return self._call(self._policy.remember, -LARGEST_RESULT, page, seen)

    def _one_interval(self, page: Page) -> float:
        return self._call(self._policy.interval, 0.0, page)

    def _call(self, method: Callable[..., Any], least: float, *arguments: Any) -> float:
        where = _METHOD(name=self.name, method=method.__name__)
        try:
            result = method(*arguments)
        except Exception as error:
            raise ConfigError(_RAISED(where=where, error=one_line(repr(error)))) from error
        try:
            if math.isnan(result) or (least == 0 and result < 0):
                raise TypeError
        except (TypeError, OverflowError):
            wanted = _NUMBER() if least else _DAYS()
            raise ConfigError(
                _RETURNED(where=where, value=one_line(repr(result)), wanted=wanted)
            ) from None
        return min(max(float(result), least), LARGEST_RESULT)


_BUILT_IN = (
    Default, Batch, ChoGarciaMolina, MaximumLikelihood, LastModified, Tracker, Cmiu, Cai, Chile,
    Sampling, Tianwang, Nutch,
)  # fmt: skip
POLICIES: dict[str, type[BasePolicy]] = {policy.name: policy for policy in _BUILT_IN}
_CHOICES = _CHOOSE(names=", ".join(POLICIES))


def load_policy(name: str) -> BasePolicy:
    """Return a built-in policy, or a user's own by the dotted path of its class."""
    name = name.strip()
    if built_in := POLICIES.get(name.lower().replace("_", "-")):
        return built_in()
    if "." not in name and ":" not in name:
        raise ConfigError(_UNKNOWN(name=repr(one_line(name, 80)), choices=_CHOICES))
    try:
        found = pkgutil.resolve_name(name)
        policy = found() if isinstance(found, type) and issubclass(found, Policy) else None
    except Exception as error:  # importing runs the user's code
        raise ConfigError(
            _NOT_LOADED(name=repr(one_line(name, 80)), error=one_line(str(error)), choices=_CHOICES)
        ) from None
    if isinstance(policy, BasePolicy):
        return policy
    if policy is None or type(policy).interval is Policy.interval:
        raise ConfigError(_NOT_A_POLICY(name=name))
    return UserPolicy(name, policy)
