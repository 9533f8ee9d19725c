"""Finding mass edits: moments at which far more pages changed than their rates explain.

The pages fetched since such a moment are a sample of their section. The share of them that changed
is the chance that the other pages are stale. A scan statistic (Kulldorff's
likelihood ratio) finds the moments, within each site and within each section.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshcrawl.freshness.plan import MassEdit, Plan
from freshcrawl.freshness.table import Floats, PageTable

LOOK_BACK = 2.0  # mean revisits; by then most pages have been fetched anyway
WIDTH = 0.02  # of the mean revisit: changes this close together are one edit
SIGNIFICANCE = 6.0  # log likelihood ratio
MAX_EDITS = 12  # the clearest ones; each costs a pass over the pages
MAX_SECTIONS = 200  # those with the most samples get their own share; the rest use the site's
SITE_SAMPLES = 2.0  # the site's share counts as this many samples of each section
PRIOR_UNCHANGED = 1.0  # samples assumed unchanged, so that no share reaches 1


@dataclass(frozen=True)
class _Samples:
    """The articles revisited lately. Times count from the start of the look-back."""

    section: NDArray[np.int32]
    site: NDArray[np.int32]
    fetched: Floats
    earliest: Floats  # an edit that began between these two would explain the latest change
    latest: Floats
    chance: Floats  # of such a coincidence by the page's own rate


def find_mass_edits(
    plan: Plan, table: PageTable, rates: Floats
) -> tuple[tuple[MassEdit, ...], Floats]:
    """Return the recent mass edits, and each page's chance that one has made its copy stale."""
    span = LOOK_BACK * plan.revisit
    start = plan.made - span
    samples = _samples(plan, table, rates, start)
    moments = _scan(samples, samples.site, span)
    if len(table.sections) > len(table.sites):
        moments += _scan(samples, samples.section, span)
    unexplained = np.ones(len(samples.site), np.bool_)
    untouched, edits = np.ones(len(table)), []
    for _, anchor in sorted(moments, reverse=True):
        if not unexplained[anchor]:
            continue
        site, at = int(samples.site[anchor]), float(samples.latest[anchor])
        tested = (samples.site == site) & (samples.fetched >= at) & (samples.earliest <= at)
        touched = tested & (samples.latest >= at) & unexplained
        unexplained &= ~touched
        edit, shares = _measure(table, samples, site, start + at, tested, touched)
        untouched *= 1 - shares[table.codes] * (table.histories["fetched"] < edit.at)
        edits.append(edit)
        if len(edits) == MAX_EDITS:
            break
    return tuple(edits), np.where(table.is_list, 0.0, 1 - untouched)


def _samples(plan: Plan, table: PageTable, rates: Floats, start: float) -> _Samples:
    histories = table.histories
    rows = np.flatnonzero(
        (histories["fetched"] > start) & (histories["visits"] > 0) & ~table.is_list
    )
    slack, width = histories["slack"][rows], WIDTH * plan.revisit
    changed_at = np.where(
        histories["changes"][rows] > 0, histories["changed_at"][rows] - start, -np.inf
    )
    window = np.where(histories["dated"][rows], 0.0, histories["gap"][rows]) + width
    codes = table.codes[rows]
    fetched = histories["fetched"][rows] - start
    return _Samples(
        codes,
        table.section_sites[codes],
        fetched,
        changed_at - slack - width,
        np.minimum(changed_at + slack, fetched),
        -np.expm1(-rates[rows] * window),
    )


def _scan(samples: _Samples, keys: NDArray[np.int32], span: float) -> list[tuple[float, int]]:
    """Return (evidence, sample) for each change that coincides with many in its site or section."""
    changed = np.flatnonzero(samples.latest > 0)
    if len(changed) < 2:
        return []
    # Each key gets its own range of one time axis, so that a single sort is enough.
    offset = keys * (2 * span)
    at, end = (offset + samples.latest)[changed], offset[changed] + 1.5 * span
    chance = samples.chance
    fetched = _count_between((offset + np.minimum(samples.fetched, span)), chance, at, end, "left")
    hidden = _count_between(
        (offset + np.maximum(samples.earliest, 0))[changed], chance[changed], at, end, "right"
    )
    later = _count_between(at, chance[changed], at, end, "left")
    touched, expected = later[0] - hidden[0], np.maximum(fetched[1] - hidden[1], 1e-12)
    # The change that suggested the moment does not count as evidence for it.
    others = np.maximum(touched - 1, expected)
    evidence = others * np.log(others / expected) - (others - expected)
    clear = np.flatnonzero(evidence > SIGNIFICANCE)
    return list(zip(evidence[clear].tolist(), changed[clear].tolist(), strict=True))


def _count_between(
    times: Floats, chances: Floats, at: Floats, end: Floats, side: Any
) -> tuple[Any, Any]:
    """Count the times between each `at` and its `end`, and sum their chances."""
    order = np.argsort(times)
    times, sums = times[order], np.concatenate(([0.0], np.cumsum(chances[order])))
    first, last = np.searchsorted(times, at, side), np.searchsorted(times, end)
    return last - first, sums[last] - sums[first]


def _measure(
    table: PageTable, samples: _Samples, site: int, at: float, tested: Any, touched: Any
) -> tuple[MassEdit, Floats]:
    """Estimate the share that an edit touched, for the site and for each section by its code."""
    sections, count = samples.section[tested], len(table.sections)
    chance = samples.chance[tested]
    excess = np.bincount(sections, touched[tested] - chance, count)
    possible = np.bincount(sections, 1 - chance, count)
    # Sections have nearly equal influence, or one with many samples would set the site's share.
    influence = 1 / (possible + SITE_SAMPLES)
    share = max(
        0.0, float((excess @ influence) / ((possible + PRIOR_UNCHANGED / count) @ influence))
    )
    shares = np.maximum(excess + SITE_SAMPLES * share, 0.0) / (possible + SITE_SAMPLES)
    names, sampled = list(table.sections), np.argsort(-possible, kind="stable")[:MAX_SECTIONS]
    named = {names[code]: float(shares[code]) for code in sampled[possible[sampled] > 0].tolist()}
    shares = np.where(table.section_sites == site, share, 0.0)
    shares[[table.sections[name] for name in named]] = list(named.values())
    return MassEdit(list(table.sites)[site], at, share, named), shares
