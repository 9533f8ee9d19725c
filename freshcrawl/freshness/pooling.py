"""What pages tell about each other: the rates of sections, and the strength of echoes."""

from dataclasses import replace
from typing import Any

import numpy as np

from freshcrawl.freshness.plan import FIRST_ECHO, PRIOR_REVISITS, Plan
from freshcrawl.freshness.table import Floats, Table

PARENT_PAGES = 3.0  # a site's rate counts as so many pages of each of its sections
PRIOR_CHANCES = 50.0  # FIRST_ECHO counts as this much evidence
STRONGEST_ECHO = 0.5  # a stronger one would only stand in for the steady rates of busy pages
COLD_ROUNDS = 5  # of the fixed-point iteration, when no earlier plan gives it a start


def pooled(plan: Plan, table: Table, previous: Plan | None) -> tuple[Plan, Floats]:
    """Return the plan with its rates and echo, and the rate of each section by its code."""
    histories, articles = table.histories, ~table.is_list
    hits = np.where(articles, histories["hits"], 0.0)
    # The quiet time before a first fetch is left out: the change that ended it was not counted.
    since_birth = -plan.memory * np.expm1((histories["born"] - histories["fetched"]) / plan.memory)
    watched = np.where(articles, np.minimum(histories["watched"], since_birth), 0.0)
    guess = 1 / (PRIOR_REVISITS * plan.revisit)
    known = previous.section_rates if previous else {}
    rates = np.array([known.get(name, guess) for name in table.sections])
    for _ in range(1 if known else COLD_ROUNDS):
        rate, rates = _round(table, hits, watched, rates, guess)
    echoes = histories["echoes"].sum(dtype=float, where=articles) + FIRST_ECHO * PRIOR_CHANCES
    chances = histories["echo_chances"].sum(dtype=float, where=articles) + PRIOR_CHANCES
    named = dict(zip(table.sections, rates.tolist(), strict=True))
    echo = min(float(echoes / chances), STRONGEST_ECHO)
    return replace(plan, rate=rate, echo=echo, section_rates=named), rates


def _round(
    table: Table, hits: Any, watched: Any, rates: Floats, guess: float
) -> tuple[float, Floats]:
    """Improve the rates. Each page counts by how well it is known, and at most as one."""
    codes, sites = table.codes, table.section_sites
    days = watched + 1 / rates[codes]
    seen = np.bincount(codes, hits / days, len(rates))
    pages = np.bincount(codes, watched / days, len(rates))
    rate = float((seen.sum() + guess) / (pages.sum() + 1))
    site_rates = (np.bincount(sites, seen) + PARENT_PAGES * rate) / (
        np.bincount(sites, pages) + PARENT_PAGES
    )
    return rate, (seen + PARENT_PAGES * site_rates[sites]) / (pages + PARENT_PAGES)
