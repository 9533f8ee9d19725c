"""The planner's part of `aging`: learning each section's curve, and what young articles cost."""

from dataclasses import replace
from typing import Any

import numpy as np

from freshcrawl.freshness import aging
from freshcrawl.freshness.aging import NEWS_CURVE, OLD_AGE, SCALES, Curve
from freshcrawl.freshness.history import EARLY_FIELDS, History
from freshcrawl.freshness.plan import MAX_NAMED, SAVED_DAYS, Plan
from freshcrawl.freshness.table import Floats, PageTable

PARENT_ARTICLES = 5.0  # the prior counts as this many articles of a site, and a site of a section
RECENT_DAYS = 2 * SAVED_DAYS  # new articles are expected at the rate of these days
MAX_SAMPLES = 500  # of those articles, whose visits are counted one by one
STRIDE = 0.5  # visits closer together than this share of the age are counted in one step
_SCALES = np.array(SCALES)


def with_age_curves(plan: Plan, table: PageTable) -> Plan:
    """Return the plan with a curve for each site and section whose young articles were seen."""
    histories = table.histories
    rows = np.flatnonzero((histories["first_age"] < OLD_AGE) & ~table.is_list)
    records, codes = histories[rows], table.codes[rows]
    fade = np.exp(np.minimum(records["born"] - plan.made, 0.0) / plan.memory)
    watched = (records["fetched"] - records["born"])[:, None]
    # The share of each scale's edits that falls between an article's first fetch and its latest.
    shares = np.exp(-records["first_age"][:, None] / _SCALES) * -np.expm1(-watched / _SCALES)
    edits = _sums(codes, [records[name] * fade for name in EARLY_FIELDS], len(table.sections))
    articles = _sums(codes, shares.T * fade, len(table.sections))
    sites, count = table.section_sites, len(table.sites)
    site_articles = _sums(sites, articles.T, count)
    site_curves = _posterior(_sums(sites, edits.T, count), site_articles, np.array(NEWS_CURVE))
    curves = _posterior(edits, articles, site_curves[sites])
    named = _best_known(table.sites, site_articles, site_curves)
    is_learned = site_articles.mean(axis=1) > PARENT_ARTICLES
    learned = tuple(site for site in named if is_learned[table.sites[site]])
    named |= _best_known(table.sections, articles, curves)
    return replace(plan, age_curves=named, learned_sites=learned)


def _sums(codes: Any, columns: Any, count: int) -> Floats:
    return np.stack([np.bincount(codes, column, count) for column in columns], axis=1)


def _posterior(edits: Floats, articles: Floats, parent: Floats) -> Floats:
    return (edits + PARENT_ARTICLES * parent) / (articles + PARENT_ARTICLES)


def _best_known(codes: dict[str, int], articles: Floats, curves: Floats) -> dict[str, Curve]:
    names, evidence = list(codes), articles.sum(axis=1)
    chosen = np.argsort(-evidence, kind="stable")[:MAX_NAMED]
    # Three digits keep the plan short.
    return {
        names[code]: tuple(float(f"{edits:.3g}") for edits in curves[code].tolist())
        for code in chosen[evidence[chosen] > 0].tolist()
    }


class YoungArticles:
    """The rows of a table that may still get early edits, as arrays for the formulas of `aging`."""

    def __init__(self, plan: Plan, table: PageTable, wanted: bool) -> None:
        histories = table.histories
        ages = histories["first_age"] + (histories["fetched"] - histories["born"])
        self.rows = np.flatnonzero((ages < OLD_AGE) & ~table.is_list & wanted)
        self._first_fetch = float(histories["born"].min())
        self.ages: Any = ages[self.rows]
        records = histories[self.rows]
        columns: list[Any] = [records[name] for name in History._fields]
        self._history = History(*columns)
        used, places = np.unique(table.codes[self.rows], return_inverse=True)
        names = list(table.sections)
        curves = np.array([plan.age_curve(names[code]) for code in used.tolist()])
        self._curves: Any = curves.reshape(-1, len(SCALES))[places].T
        self.remaining: Any = np.array(aging.remaining_edits(self._history, tuple(self._curves)))

    def last_rates(self) -> Any:
        """Return the mean early rate between each article's last two fetches."""
        gap: Any = np.maximum(self._history.gap, 1e-9, dtype=float)
        before = self._history._replace(fetched=self._history.fetched - self._history.gap)
        before = before._replace(fetched=np.maximum(before.fetched, before.born))
        return aging.edits_within(aging.remaining_edits(before, tuple(self._curves)), gap) / gap

    def extra_visits(self, plan: Plan, intervals: Any, weights: Any, shortest: Any) -> float:
        """Return the revisits a day that early edits add, if articles appear as they did lately.

        The arguments are those rows' columns. Today's intervals would be a poor guide, because an
        article that is an hour old does not keep its interval for long.
        """
        born: Any = self._history.born
        recent = np.flatnonzero(born > plan.made - RECENT_DAYS)
        if not len(recent):
            return 0.0
        rows = recent[:: 1 + len(recent) // MAX_SAMPLES]
        intervals, shortest = intervals[rows], shortest[rows]
        thresholds = plan.early_threshold / weights[rows]
        first_ages: Any = self._history.first_age
        age, visits = first_ages[rows].astype(float), 0.0
        while (age < OLD_AGE).any():
            remaining: Any = self._curves[:, rows] * np.exp(-age / _SCALES[:, None])
            wait = np.maximum(
                aging.shortened(intervals, remaining, thresholds / aging.worth(age)), shortest
            )
            step = np.maximum(wait, STRIDE * age)
            visits += float(np.sum(step / wait - step / intervals))
            age += step
        days = min(max(plan.made - self._first_fetch, plan.lifetime), RECENT_DAYS)
        return visits * len(recent) / len(rows) / days
