"""Articles missed, and the delay to discovery, on a simulated news site.

    python -m benchmarks.list_pages [--budget 1000] [--days 30] [--seeds 3]

Each list page shows its latest 20 articles. Sections publish from one article a week to 150 a
day, three times as fast at noon as at midnight. Every article that is found joins the crawl and
competes for the same budget, as does an archive of 2,000 old ones. Articles are rarely edited.
"""

import argparse
import math
import random
import statistics
from bisect import bisect_right
from dataclasses import dataclass

from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.simulation.simulator import SimulatedCrawl, page_id

RATES = (150, 80, 40, 20, 10, 10, 5, 5, 2, 2, 1, 1, 0.5, 0.5, 0.15, 0.15)  # articles a day
LINKS = 20
ARCHIVE = 2000
EDIT_RATE = 0.01  # for each article, a day
STEP = 1 / 48  # days; how soon a discovered article is fetched


@dataclass
class Discoveries:
    missed: int
    delays: list  # days, for each article that was found
    fetches: int = 0


class NewsSite:
    def __init__(self, seed, days, rates=RATES):
        self._rng = random.Random(seed)
        self.published = [self._times(rate, days) for rate in rates]
        self.seen = [0] * len(rates)
        self._fetched = {}
        self.discoveries = Discoveries(0, [])

    def _times(self, rate, days):
        times, at = [], 0.0
        while (at := at + self._rng.expovariate(1.5 * rate)) < days:
            if self._rng.random() < (2 - math.cos(2 * math.pi * at)) / 3:
                times.append(at)
        return times

    def fetch(self, number, now):
        if number >= len(self.published):
            gap, self._fetched[number] = now - self._fetched.get(number, now), now
            return Observation(now, self._rng.random() < -math.expm1(-EDIT_RATE * gap))
        times = self.published[number]
        count = bisect_right(times, now)
        first = max(self.seen[number], count - LINKS)
        self.discoveries.missed += first - self.seen[number]
        self.discoveries.delays += [now - at for at in times[first:count]]
        self.seen[number] = count
        return Observation(now, count > first, links=LINKS, new_links=count - first)


def crawl_site(policy, budget, days, seed, *, mark_lists=True, archive=ARCHIVE, rates=RATES):
    site = NewsSite(seed, days, rates)
    crawl = SimulatedCrawl(load_policy(policy), budget, site.fetch)
    for number in range(len(rates)):
        crawl.add(number, PageInfo(page_id(f"{seed} {number}"), "site/", is_list=mark_lists))
    added = 0
    for step in range(1, round(days / STEP) + 1):
        for article in range(added, added := archive + len(site.discoveries.delays)):
            number = len(rates) + article
            crawl.add(number, PageInfo(page_id(f"{seed} {number}"), "site/articles"))
        crawl.run_until(step * STEP)
    for number, times in enumerate(site.published):  # what has already scrolled off is lost too
        site.discoveries.missed += max(0, len(times) - LINKS - site.seen[number])
    site.discoveries.fetches = len(crawl.log.times)
    return site.discoveries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=1000)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print(
        "| schedule | revisits | articles missed | mean delay to discovery |\n" + "| --- " * 4 + "|"
    )
    for label, policy, mark_lists in (
        ("default", "default", True),
        ("default, taking list pages for articles", "default", False),
        ("round-robin (`batch`)", "batch", False),
    ):
        runs = [
            crawl_site(policy, args.budget, args.days, seed, mark_lists=mark_lists)
            for seed in range(args.seeds)
        ]
        missed, delays = sum(r.missed for r in runs), [d for r in runs for d in r.delays]
        total, hours = missed + len(delays), 24 * statistics.mean(delays)
        print(
            f"| {label} | {sum(r.fetches for r in runs):,} "
            f"| {missed:,} of {total:,} ({missed / total:.1%}) | {hours:.1f} hours |"
        )


if __name__ == "__main__":
    main()
