"""One round of planning: read a job's pages, rank them, make a plan and write the due times."""

import time
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness import hotwords, rank
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.table import PageTable
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, PageKind, PlanUpdate

_BATCH = 1000
_PAUSE_SECONDS = 0.01  # between batches, so that workers can use the frontier
_NEGLIGIBLE = 0.02  # a smaller change of a weight or an interval is not worth a write

Floats = NDArray[np.float64]
_T = TypeVar("_T")


class _Stopped(Exception):
    pass


@dataclass
class _SourcePages:
    """One source's pages as columns, in the order of their ids."""

    source: str
    ids: NDArray[np.int64]
    sites: NDArray[np.int32]
    is_start: NDArray[np.bool_]
    tried_at: Floats
    old_weights: Floats
    old_due: Floats
    weights: Floats


class PlanningRound:
    """Moves a job's pages between the frontier and `freshness.planner`, in batches.

    Workers go on crawling meanwhile. `stop` is asked before each batch.
    """

    def __init__(self, frontier: Frontier, schedule: Schedule, stop: Callable[[], bool]) -> None:
        self._frontier, self._schedule, self._stop = frontier, schedule, stop

    def run(self, method: str, hot_words: hotwords.HotWords | None) -> Plan | None:
        """Return the new plan, or None if told to stop. A round cut short does no harm."""
        try:
            sources = [self._read(source) for source in self._schedule.revisits]
            sources = [pages for pages in sources if len(pages.ids)]
            table, planned = PageTable(), []
            for pages in sources:
                self._set_weights(pages, method, hot_words)
                planned.append(self._add_to_table(table, pages))
            schedule, now = self._schedule, self._frontier.now()
            previous = schedule.plan if schedule.plan_note else None
            balance = (
                self._frontier.tokens_left(schedule.token_bucket) if schedule.token_bucket else 0.0
            )
            new = make_plan(
                schedule.timer.policy, table, schedule.budget, now / DAY, previous, balance
            )
            start = 0
            for pages, rows in zip(sources, planned, strict=True):
                part = slice(start, start := start + len(rows))
                self._write(pages, rows, new.due[part] * DAY, new.value[part], now)
            return new.plan
        except _Stopped:
            return None

    def _until_stopped(self, batches: Iterator[_T]) -> Iterator[_T]:
        for batch in batches:
            if self._stop():
                raise _Stopped
            yield batch

    def _read(self, source: str) -> _SourcePages:
        ids, sites, numbers = array("q"), array("i"), array("d")
        codes: dict[str, int] = {}
        for rows in self._until_stopped(self._frontier.plan_rows(source)):
            for row in rows:
                ids.append(row.id)
                sites.append(codes.setdefault(row.section.partition("/")[0], len(codes)))
                numbers.extend((row.depth, row.tried_at, row.weight, row.due))
        unique, order = np.unique(np.frombuffer(ids, np.int64), return_index=True)
        depth, tried_at, weights, due = np.frombuffer(numbers).reshape(-1, 4)[order].T
        site_codes = np.frombuffer(sites, np.int32)[order]
        return _SourcePages(source, unique, site_codes, depth == 0, tried_at, weights, due, weights)

    def _set_weights(
        self, pages: _SourcePages, method: str, hot_words: hotwords.HotWords | None
    ) -> None:
        graph = rank.link_graph(len(pages.ids), *self._edges(pages))
        # With HITS a list page scores as a hub, and an article as an authority.
        scores = np.maximum(*rank.hits(*graph)) if method == "hits" else rank.pagerank(*graph)
        weights = rank.weights(scores, pages.sites)
        if hot_words:
            homes = np.ones(pages.sites.max() + 1)
            np.maximum.at(homes, pages.sites[pages.is_start], weights[pages.is_start])
            boost: Any = hotwords.boost  # typed for floats, but it also accepts arrays
            weights = weights * boost(self._relevance(pages, hot_words), homes[pages.sites])
        pages.weights = weights * self._schedule.revisits[pages.source].weight

    def _edges(self, pages: _SourcePages) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        origins, targets = array("i"), array("i")  # they grow in place, unlike NumPy's
        for batch in self._until_stopped(self._frontier.graph(pages.source)):
            origin = _rows_of(pages, np.array([id for id, _ in batch], np.int64))
            origin = np.repeat(origin, [len(links) // 8 for _, links in batch])
            target = _rows_of(pages, np.frombuffer(b"".join(links for _, links in batch), "<i8"))
            kept = (origin >= 0) & (target >= 0) & (origin != target)
            origins.frombytes(origin[kept].tobytes())
            targets.frombytes(target[kept].tobytes())
        return np.frombuffer(origins, np.int32), np.frombuffer(targets, np.int32)

    def _relevance(self, pages: _SourcePages, hot_words: hotwords.HotWords) -> Floats:
        ids, scores = array("q"), array("d")
        for page in self._until_stopped(self._frontier.scan(pages.source)):
            if score := hot_words.score(page.prominent):
                ids.append(page.id)
                scores.append(score)
        rows, relevance = _rows_of(pages, np.array(ids, np.int64)), np.zeros(len(pages.ids))
        relevance[rows[rows >= 0]] = np.array(scores)[rows >= 0]
        return relevance

    def _add_to_table(self, table: PageTable, pages: _SourcePages) -> NDArray[np.int32]:
        """Add the pages that a policy schedules to the table, and return their rows in `pages`."""
        limits, taken = self._schedule.limits(pages.source), [np.empty(0, np.int32)]
        seen = np.zeros(len(pages.ids), np.bool_)
        for batch in self._until_stopped(self._frontier.plan_rows(pages.source)):
            live = [row for row in batch if row.history and not row.failures and row.due != NEVER]
            rows = _rows_of(pages, np.array([row.id for row in live], np.int64))
            fresh = (rows >= 0) & ~seen[rows]
            live, rows = list(compress(live, fresh)), rows[fresh]
            seen[rows] = True
            pages.tried_at[rows] = [row.tried_at for row in live]
            table.extend(
                (
                    row.id,
                    row.section,
                    weight,
                    row.kind == PageKind.LIST,
                    *limits,
                    row.history or b"",
                )
                for row, weight in zip(live, pages.weights[rows].tolist(), strict=True)
            )
            taken.append(rows)
        return np.concatenate(taken)

    def _write(
        self, pages: _SourcePages, rows: NDArray[np.int32], due: Floats, value: Floats, now: float
    ) -> None:
        # A page that is new or backing off keeps its time, and is queued by its weight.
        new_due, priority = pages.old_due.copy(), pages.weights.copy()
        new_due[rows], priority[rows] = due, value
        worthwhile = np.abs(pages.weights - pages.old_weights) > _NEGLIGIBLE * pages.old_weights
        moved = np.abs(due - pages.old_due[rows]) > _NEGLIGIBLE * (due - pages.tried_at[rows])
        worthwhile[rows] |= moved | (due <= now)
        columns = (pages.ids, pages.tried_at, pages.weights, new_due, priority)
        chosen = np.flatnonzero(worthwhile)
        for start in self._until_stopped(iter(range(0, len(chosen), _BATCH))):
            time.sleep(_PAUSE_SECONDS if start else 0)
            values = (column[chosen[start : start + _BATCH]].tolist() for column in columns)
            self._frontier.update_plan(pages.source, list(map(PlanUpdate, *values)))


def _rows_of(pages: _SourcePages, ids: NDArray[np.int64]) -> NDArray[np.int32]:
    """Return the row of each id, or -1 for a page that was added after the rows were read."""
    rows = np.minimum(np.searchsorted(pages.ids, ids), len(pages.ids) - 1)
    return np.where(pages.ids[rows] == ids, rows, -1).astype(np.int32)
