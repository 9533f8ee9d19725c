"""Pages that change at known rates, and a crawler's visits to them."""

import random
from bisect import bisect_right

from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.simulation.trace import Trace, TracedPage
from freshcrawl.freshness.timing import RevisitTimer

PAGE = PageInfo(12345, "site/news")


def change_times(rng, rate, horizon):
    times = [rng.expovariate(rate)]
    while times[-1] < horizon:
        times.append(times[-1] + rng.expovariate(rate))
    return tuple(times[:-1])


def weekly_timer(policy="default"):
    return RevisitTimer(load_policy(policy))


def visited(changes, visits, *, dated=False, timer=None, info=PAGE):
    """Return the history of a page first fetched at 0, then at each of `visits`."""
    timer = timer or weekly_timer()
    history, seen = timer.observe(info, None, Observation(0.0)), 0
    for at in visits:
        count = bisect_right(changes, at)
        last = changes[count - 1] if dated and count else None
        history = timer.observe(info, history, Observation(float(at), count > seen, last))
        seen = count
    return history


def poisson_trace(rates, horizon, seed=0):
    rng = random.Random(seed)
    pages = [
        TracedPage(
            f"p{number}", change_times(rng, rate, horizon), prev_change=-rng.expovariate(rate)
        )
        for number, rate in enumerate(rates)
    ]
    return Trace(horizon, tuple(pages))
