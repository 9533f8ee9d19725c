"""What pages tell about each other: the rates of sections, and the strength of echoes."""

from dataclasses import replace
from typing import Any

import numpy as np

from freshcrawl.freshness.plan import FIRST_ECHO, FIRST_LIKENESS, PRIOR_REVISITS, Plan
from freshcrawl.freshness.table import Floats, PageTable

PARENT_PAGES = 3.0  # a site's rate counts as so many pages of each of its sections
PRIOR_CHANCES = 50.0  # FIRST_ECHO counts as this much evidence
STRONGEST_ECHO = 0.5  # a stronger one would only stand in for the steady rates of busy pages
LIKENESS_RANGE = (0.4, 2.0)
CHANCE_VARIANCE = 0.6  # of a count, over its mean; under 1, as faded and shared hits are fractions
MAX_NAMED = 2000  # sections, and sites, in a plan, which every worker reads every few seconds
COLD_ROUNDS = 5  # of the fixed-point iteration, when no earlier plan gives it a start


def pooled(plan: Plan, table: PageTable, previous: Plan | None) -> tuple[Plan, Floats]:
    """Return the plan with its rates and echo, and the rate of each section by its code."""
    histories, articles = table.histories, ~table.is_list
    hits = np.where(articles, histories["hits"], 0.0)
    # The quiet time before a first fetch is left out: the change that ended it was not counted.
    since_birth = -plan.memory * np.expm1((histories["born"] - histories["fetched"]) / plan.memory)
    watched = np.where(articles, np.minimum(histories["watched"], since_birth), 0.0)
    guess = 1 / (PRIOR_REVISITS * plan.revisit)
    known = previous if previous and previous.pages else None
    rates = np.array([known.section_rate(name) if known else guess for name in table.sections])
    for _ in range(1 if known else COLD_ROUNDS):
        rate, site_rates, rates = _round(table, hits, watched, rates, guess)
    pages = np.bincount(table.codes)
    sites = np.bincount(table.section_sites, pages)
    named = _largest(table.sites, sites, site_rates) | _largest(table.sections, pages, rates)
    plan = replace(plan, rate=rate, section_rates=named)
    rates = np.array([plan.section_rate(name) for name in table.sections])
    echoes = histories["echoes"].sum(dtype=float, where=articles) + FIRST_ECHO * PRIOR_CHANCES
    chances = histories["echo_chances"].sum(dtype=float, where=articles) + PRIOR_CHANCES
    echo = min(float(echoes / chances), STRONGEST_ECHO)
    likeness = _likeness(hits, watched * rates[table.codes])
    return replace(plan, likeness=likeness, echo=echo), rates


def _largest(codes: dict[str, int], pages: Any, rates: Floats) -> dict[str, float]:
    names, chosen = list(codes), np.argsort(-pages, kind="stable")[:MAX_NAMED]
    return dict(zip([names[code] for code in chosen.tolist()], rates[chosen].tolist(), strict=True))


def _likeness(hits: Any, expected: Any) -> float:
    """Return the Gamma prior's shape: mean² ÷ variance of the rates, by the method of moments."""
    say = (1 + expected) ** -2
    spread = np.sum(say * ((hits - expected) ** 2 - CHANCE_VARIANCE * hits)) + 1 / FIRST_LIKENESS
    return float(np.clip((np.sum(say * expected**2) + 1) / max(spread, 1e-9), *LIKENESS_RANGE))


def _round(
    table: PageTable, hits: Any, watched: Any, rates: Floats, guess: float
) -> tuple[float, Floats, Floats]:
    """Improve the rates of all, of sites and of sections. A well-known page counts as one."""
    codes, sites = table.codes, table.section_sites
    days = watched + 1 / rates[codes]
    seen = np.bincount(codes, hits / days, len(rates))
    pages = np.bincount(codes, watched / days, len(rates))
    rate = float((seen.sum() + guess) / (pages.sum() + 1))
    site_rates = (np.bincount(sites, seen) + PARENT_PAGES * rate) / (
        np.bincount(sites, pages) + PARENT_PAGES
    )
    return rate, site_rates, (seen + PARENT_PAGES * site_rates[sites]) / (pages + PARENT_PAGES)
