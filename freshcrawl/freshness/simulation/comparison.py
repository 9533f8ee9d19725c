"""Running several simulations of one trace, on all processors when that pays."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from typing import NamedTuple

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.registry import load_policy
from freshcrawl.freshness.simulation.scoring import Score, Scorer
from freshcrawl.freshness.simulation.simulator import Log, Progress, simulate
from freshcrawl.freshness.simulation.trace import Trace

MAX_FETCHES = 20_000_000  # in one simulation: some ten minutes, and 2 GB to score it
PARALLEL_FETCHES = 300_000  # below this, starting processes costs more than it saves
MAX_PROCESSES = 6  # each holds a copy of the trace


class Trial(NamedTuple):
    policy: str
    budget: float


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    score: Score
    log: Log | None  # kept for the first trial only


def check_budget(trace: Trace, budget: float) -> None:
    """Raise a ConfigError unless the budget allows some fetches, and not too many to replay."""
    least, most = 1 / trace.horizon, MAX_FETCHES / trace.horizon
    if not least <= budget <= most:
        raise ConfigError(
            f"a budget of {budget:g} makes no sense for this trace of {trace.horizon:g} days; "
            f"give between {least:.3g} and {most:,.0f} fetches a day "
            f"({trace.mean_pages / 7:.4g} would visit each page once a week)"
        )


def run_trials(
    trace: Trace, trials: Sequence[Trial], progress: Callable[[float, float], None]
) -> list[TrialResult]:
    """Return a result for each trial, in order. `progress` takes the work done and the total."""
    total, done = sum(trial.budget for trial in trials), 0.0
    processes = min(len(trials), os.cpu_count() or 1, MAX_PROCESSES)
    if processes > 1 and total * trace.horizon > PARALLEL_FETCHES:
        return _run_in_parallel(trace, trials, processes, progress)
    results: list[TrialResult] = []

    def report(day: float) -> None:
        progress(done + trials[len(results)].budget * day / trace.horizon, total)

    for trial in trials:
        results.append(_run(trace, trial, not results, report))
        done += trial.budget
    return results


def _run_in_parallel(
    trace: Trace, trials: Sequence[Trial], processes: int, progress: Callable[[float, float], None]
) -> list[TrialResult]:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        jobs = [pool.submit(_run, trace, trial, not i) for i, trial in enumerate(trials)]
        for done, job in enumerate(as_completed(jobs), 1):
            job.result()  # the first failure stops the rest
            progress(done, len(jobs))
        return [job.result() for job in jobs]
    finally:
        pool.shutdown(cancel_futures=True)


def _run(
    trace: Trace, trial: Trial, keep_log: bool, progress: Progress | None = None
) -> TrialResult:
    log = simulate(trace, load_policy(trial.policy), trial.budget, progress)
    return TrialResult(trial, Scorer(trace).score(log, trial.budget), log if keep_log else None)
