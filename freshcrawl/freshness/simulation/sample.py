"""A small invented trace, so that `simulate` can be tried at once."""

import random

from freshcrawl.freshness.simulation.trace import Trace, TracedPage

SEED = 1
HORIZON = 365.0
# Each section's pages, and the changes a day of its median page.
SECTIONS = {"news": (60, 0.03), "guides": (80, 0.008), "reference": (120, 0.003), "old": (40, 3e-4)}
SPREAD = 1.0  # of the logarithms of rates and of weights
LATE_SHARE = 0.2  # pages that appear during the year
CORRECTION_CHANCE, CORRECTION_DAYS = 0.3, 2.0  # a change is often followed by another
MASS_EDITS = ((140.25, "reference", 0.6), (290.5, "guides", 0.8))  # day, section, share


def sample_trace() -> Trace:
    rng = random.Random(SEED)
    pages = (
        _page(rng, section, number, rate * rng.lognormvariate(0, SPREAD))
        for section, (count, rate) in SECTIONS.items()
        for number in range(count)
    )
    return Trace(HORIZON, tuple(pages))


def _page(rng: random.Random, section: str, number: int, rate: float) -> TracedPage:
    born = rng.uniform(0, HORIZON) if rng.random() < LATE_SHARE else 0.0
    changes = [at for at, where, share in MASS_EDITS if where == section and rng.random() < share]
    at = born
    while at < HORIZON:
        correction = rng.random() < CORRECTION_CHANCE
        at += rng.expovariate(1 / CORRECTION_DAYS if correction else rate)
        changes.append(at)
    return TracedPage(
        f"{section}/{number}",
        tuple(sorted(at for at in changes if born < at < HORIZON)),
        rng.lognormvariate(-(SPREAD**2) / 2, SPREAD),
        section,
        born,
        None if born else -rng.expovariate(rate),
    )
