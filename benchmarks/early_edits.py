"""How soon the default policy finds the edits to new articles, and what it spends on an archive.

    python -m benchmarks.early_edits [TRACE ...] [--revisits 7 21] [--undated] [--save FILE]

With traces, it reports the median delay of an early edit: a change within two days of the birth of
a page that was born after the start. Without, it measures a generated news site, which `--save`
writes as a trace.
"""

import argparse
import math
import random
import statistics
from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from freshcrawl.freshness.policies import Default
from freshcrawl.freshness.simulation.simulator import Scorer, simulate
from freshcrawl.freshness.simulation.trace import Trace, TracedPage, parse_trace, trace_lines

EARLY_DAYS = 2


class AgeBlind(Default):
    """The first release's default policy."""

    follows_age = False


def news_site(seed=0, days=120, archive=1500, daily=20, spread=1.2):
    """Old articles never change. 40% of new ones get 1 to 3 edits, at a median age of 3 hours."""
    rng = random.Random(seed)
    pages = [TracedPage(f"old/{n}", (), published=-rng.uniform(30, 3650)) for n in range(archive)]
    for number in range(daily * days):
        born, edits = rng.uniform(0, days), rng.randint(1, 3) if rng.random() < 0.4 else 0
        times = sorted(born + rng.lognormvariate(math.log(3 / 24), spread) for _ in range(edits))
        changes = tuple(at for at in times if at < days)
        pages.append(TracedPage(f"new/{number}", changes, born=born, published=born))
    return Trace(days, tuple(pages), dated=False)


def median_delay(trace, log, within=math.inf):
    """Return the median hours from an edit of a new page to its next fetch, or to the horizon."""
    visits = defaultdict(list)
    for at, number in zip(log.times, log.pages, strict=True):
        visits[number].append(at)
    delays = []
    for number, page in enumerate(trace.pages):
        times = [*visits[number], trace.horizon]
        edits = [at for at in page.changes if page.born > 0 and at - page.born <= within]
        delays += [times[bisect_left(times, at)] - at for at in edits]
    return 24 * statistics.median(delays) if delays else math.nan


def archive_visits(trace, log):
    """Count the revisits of the old articles in the last 30 days."""
    visits = zip(log.times, log.pages, strict=True)
    return sum(at >= trace.horizon - 30 and not trace.pages[n].born for at, n in visits)


def report_news_site(trace):
    print("| policy | budget | revisits a day | ÷ round-robin | median delay | archive, 30 days |")
    print("| --- " * 6 + "|")
    for budget in (100, None):
        for name, policy in (("without age", AgeBlind()), ("`default`", Default())):
            log = simulate(trace, policy, budget)
            score = Scorer(trace).score(log, budget or 1)
            print(
                f"| {name} | {budget or 'none'} | {score.fetches / trace.horizon:.0f} "
                f"| {score.ratio:.3f} | {median_delay(trace, log):.1f} h "
                f"| {archive_visits(trace, log):,} |",
                flush=True,
            )


def report_traces(traces, revisits):
    print("| trace | mean revisit | ÷ round-robin | median delay | spent | busiest 30 days |")
    print("| --- " * 6 + "|")
    for revisit in revisits:
        results = []
        for name, trace in traces.items():
            budget = trace.mean_pages / revisit
            log = simulate(trace, Default(), budget)
            score, delay = Scorer(trace).score(log, budget), median_delay(trace, log, EARLY_DAYS)
            results.append((score.ratio, delay))
            print(
                f"| {name} | {revisit:g} | {score.ratio:.3f} | {delay:.1f} h "
                f"| {score.spent:.1%} | {score.busiest_month:.2f} |",
                flush=True,
            )
        ratio, delay = map(statistics.geometric_mean, zip(*results, strict=True))
        print(f"| geometric mean | {revisit:g} | {ratio:.3f} | {delay:.1f} h | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path)
    parser.add_argument("--revisits", nargs="+", type=float, default=[7, 21], metavar="DAYS")
    parser.add_argument("--undated", action="store_true", help="hide Last-Modified")
    parser.add_argument("--seed", type=int, default=0, help="of the generated site")
    parser.add_argument("--save", type=Path, metavar="FILE")
    args = parser.parse_args()
    traces = {p.name.split(".")[0]: parse_trace(p.read_bytes(), str(p)) for p in args.traces}
    if args.undated:
        traces = {name: replace(trace, dated=False) for name, trace in traces.items()}
    if args.save:
        args.save.write_text("".join(f"{line}\n" for line in trace_lines(news_site(args.seed))))
    elif traces:
        report_traces(traces, args.revisits)
    else:
        report_news_site(news_site(args.seed))


if __name__ == "__main__":
    main()
