"""Staleness of every revisit policy on recorded page changes, and the time that simulating takes.

    python -m benchmarks.staleness FOLDER [--policies default nutch] [--revisits 7 21] [--undated]

FOLDER holds traces named *.jsonl.gz. Each figure is weighted staleness ÷ that of round-robin
with the same number of fetches, so lower is better.
"""

import argparse
import statistics
import time
from dataclasses import replace
from pathlib import Path

from freshcrawl.freshness.policies import POLICIES, load_policy
from freshcrawl.freshness.simulation.simulator import Scorer, simulate
from freshcrawl.freshness.simulation.trace import parse_trace


def measure(policy, trace, revisit):
    budget, began = trace.mean_pages / revisit, time.process_time()
    log = simulate(trace, load_policy(policy), budget)
    seconds = time.process_time() - began
    return Scorer(trace).score(log, budget), seconds


def row(policy, runs):
    scores, seconds = zip(*runs, strict=True)
    ratios, spent = [score.ratio for score in scores], [score.spent for score in scores]
    return [
        policy,
        f"**{statistics.geometric_mean(ratios):.3f}**",
        *(f"{ratio:.2f}" for ratio in ratios),
        f"{min(spent):.0%}–{max(spent):.0%}",
        f"{max(score.busiest_month for score in scores):.2f}",
        f"{max(seconds):.1f} s",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--policies", nargs="+", default=list(POLICIES))
    parser.add_argument("--revisits", nargs="+", type=float, default=[7, 21], metavar="DAYS")
    parser.add_argument("--undated", action="store_true", help="hide Last-Modified")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.jsonl.gz"))
    if not paths:
        parser.error(f"{args.folder} holds no *.jsonl.gz")
    traces = {path.name.split(".")[0]: parse_trace(path.read_bytes(), str(path)) for path in paths}
    if args.undated:
        traces = {name: replace(trace, dated=False) for name, trace in traces.items()}
    cases = [(name, revisit) for name in traces for revisit in args.revisits]
    headings = ["policy", "mean", *(f"{name} {revisit:g}" for name, revisit in cases)]
    headings += ["budget spent", "busiest 30 days", "slowest run (CPU)"]
    print("|", " | ".join(headings), "|\n|" + " --- |" * len(headings))
    for policy in args.policies:
        runs = [measure(policy, traces[name], revisit) for name, revisit in cases]
        print("|", " | ".join(row(policy, runs)), "|", flush=True)


if __name__ == "__main__":
    main()
