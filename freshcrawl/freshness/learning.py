"""How one fetch turns a page's history into the next."""

import math

from freshcrawl.freshness.history import History, Observation

MEMORY_DAYS = 180.0  # evidence fades by 1/e in this time, because pages change their habits
MEMORY_HITS = 20.0  # and no more than this many changes count, however quickly they came
MEMORY_LINKS = 30.0  # new links that fix a list page's rate to within a fifth
UNKNOWN_DEGREE = 0.5  # when a fetch cannot tell how much changed


def first_history(seen: Observation) -> History:
    """Start a history. A page last modified long ago has been seen not to change since."""
    dated = seen.last_modified is not None
    changed_at = seen.at if seen.last_modified is None else min(seen.last_modified, seen.at)
    watched = min(seen.at - changed_at, MEMORY_DAYS)
    return History(seen.at, seen.at, changed_at, watched=watched, links=seen.links, dated=dated)


def next_history(old: History, seen: Observation, prior_days: float) -> History:
    """Add a revisit. The page's section counts as one change in `prior_days`."""
    at = max(seen.at, old.fetched)  # clocks are set back, and workers' clocks differ
    gap = at - old.fetched
    fade = math.exp(-gap / MEMORY_DAYS)
    hits, watched = old.hits * fade, old.watched * fade
    arrivals, listened = _arrivals(old, seen, gap, fade)
    if not seen.changed:
        return History(
            old.born, at, old.changed_at, old.visits + 1, old.changes, gap, hits, watched + gap,
            old.quiet + gap, old.changed_squares, old.exposure + gap, old.spacing,
            old.spacing_squares, old.degree, seen.links or old.links, arrivals, listened,
            old.memo, old.memo_owner, old.dated,
        )  # fmt: skip
    if seen.last_modified is not None and old.fetched <= seen.last_modified <= at:
        dated, since = True, at - seen.last_modified
        hits, watched = hits + 1, watched + since
    else:
        dated, since = False, gap / 2
        shape, days = _after_undated_change(1 + hits, prior_days + watched, gap)
        hits, watched = shape - 1, max(days - prior_days, watched)
    keep = MEMORY_HITS / max(hits, MEMORY_HITS)
    spacing = at - since - old.changed_at
    return History(
        old.born, at, at - since, old.visits + 1, old.changes + 1, gap, hits * keep,
        watched * keep, old.quiet, old.changed_squares + gap * gap, old.exposure + since,
        old.spacing + spacing, old.spacing_squares + spacing * spacing,
        old.degree + (UNKNOWN_DEGREE if seen.degree is None else seen.degree),
        seen.links or old.links, arrivals, listened, old.memo, old.memo_owner, dated,
    )  # fmt: skip


def _after_undated_change(shape: float, days: float, gap: float) -> tuple[float, float]:
    """Return the Gamma with the mean and variance of Gamma(shape, days) × (1 − exp(−λ·gap))."""
    log_u = math.log1p(gap / days)
    if log_u < 1e-6:  # the limit for a gap too short to hold two changes
        return shape + 1, days
    z0, z1, z2 = (-math.expm1(-(shape + k) * log_u) for k in range(3))
    mean = shape / days * z1 / z0
    variance = shape * (shape + 1) / days**2 * z2 / z0 - mean * mean
    return mean * mean / variance, mean / variance


def _arrivals(old: History, seen: Observation, gap: float, fade: float) -> tuple[float, float]:
    if seen.links and seen.new_links >= seen.links:
        # Every link is new, so an unknown number scrolled off: forget the old rate, guess high.
        return 2.0 * seen.new_links, gap
    arrivals, listened = old.arrivals * fade + seen.new_links, old.listened * fade + gap
    keep = MEMORY_LINKS / max(arrivals, MEMORY_LINKS)
    return arrivals * keep, listened * keep
