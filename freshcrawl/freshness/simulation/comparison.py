"""Comparing policies and budgets on one trace: running the simulations, and plotting them."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.simulation.simulator import Progress, RevisitLog, Score, Scorer, simulate
from freshcrawl.freshness.simulation.trace import Trace
from freshcrawl.messages import Template

_BAD_BUDGET = Template(
    "simulation.bad_budget",
    "a budget of {budget:g} makes no sense for this trace of {days:g} days; give between "
    "{least:.3g} and {most:,.0f} fetches a day ({weekly:.4g} would visit each page once a "
    "week)",
)


MAX_FETCHES = 20_000_000  # in one simulation: some ten minutes, and 2 GB to score it
PARALLEL_FETCHES = 300_000  # below this, starting processes costs more than it saves
MAX_PROCESSES = 6  # each holds a copy of the trace


class Trial(NamedTuple):
    """One simulation to run."""

    policy: str
    budget: float
    is_budget_set: bool = True  # if not, a policy that can spends what the pages need


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    score: Score
    log: RevisitLog | None  # kept for the first trial only


def check_budget(trace: Trace, budget: float) -> None:
    """Raise a ConfigError unless the budget allows some fetches, and not too many to replay."""
    least, most = 1 / trace.horizon, MAX_FETCHES / trace.horizon
    if not least <= budget <= most:
        raise ConfigError(
            _BAD_BUDGET(
                budget=budget,
                days=trace.horizon,
                least=least,
                most=most,
                weekly=trace.mean_pages / 7,
            )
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
    policy = load_policy(trial.policy)
    budget = trial.budget if trial.is_budget_set or not policy.follows_age else None
    log = simulate(trace, policy, budget, progress)
    return TrialResult(trial, Scorer(trace).score(log, trial.budget), log if keep_log else None)


def draw(results: Sequence[TrialResult], image_format: str) -> bytes:
    """Return a plot of staleness against budget, with a line for each policy."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, PercentFormatter

    curves: dict[str, list[tuple[float, float]]] = {}
    baseline: dict[float, float] = {}
    for result in sorted(results, key=lambda result: result.trial.budget):
        policy, budget, _ = result.trial
        curves.setdefault(policy, []).append((budget, result.score.staleness))
        baseline.setdefault(budget, result.score.round_robin)
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for number, (name, curve) in enumerate(curves.items()):
        colour = colormaps["tab20"]((2 * number + number // 10) % 20)
        width = 3 if name == "default" else 1.5
        axes.plot(*zip(*curve, strict=True), "o-", label=name, color=colour, linewidth=width)
    budgets = list(baseline)
    axes.plot(budgets, list(baseline.values()), "k--", label="round-robin")
    axes.set_xscale("log")
    axes.set_xticks(budgets, [f"{b:,.0f}" if b >= 100 else f"{b:.3g}" for b in budgets])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set_ylim(bottom=0)
    axes.set(xlabel="budget (revisits a day)", ylabel="weighted staleness (lower is better)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    image = BytesIO()
    figure.savefig(image, format=image_format, dpi=120)
    return image.getvalue()
