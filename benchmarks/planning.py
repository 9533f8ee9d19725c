"""The cost of ranking and planning a large collection, and of scheduling one fetch.

    python -m benchmarks.planning [--pages 1000000] [--links 10] [--frontier]

Each step runs in a new process, whose CPU time and peak memory are reported. With --frontier a
whole round also runs against a SQLite frontier of that size, as it does during `watch`.
"""

import argparse
import random
import resource
import tempfile
import time
from array import array
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.planning_round import PlanningRound
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness import rank
from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.table import PageTable
from freshcrawl.freshness.timing import RevisitTimer
from freshcrawl.frontier.page import Outlinks, PageKind, PageRecord, page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

BATCH = 5000
FETCHES = 100_000


def targets(rng, pages, count):
    """Return link targets of which a few are very popular."""
    return (pages * rng.random(count, np.float32) ** 3).astype(np.int32) % pages


def histories(now):
    rng, timer, made = random.Random(0), RevisitTimer(load_policy("default")), []
    for _ in range(5003):
        history = None
        for days_ago in sorted((rng.uniform(0, 30) for _ in range(5)), reverse=True):
            seen = Observation(now - days_ago, rng.random() < 0.1, links=20)
            history = timer.observe(PageInfo(0, ""), history, seen)
        made.append(history.to_bytes())
    return made


def ranking(method, pages, links):
    sources = np.repeat(np.arange(pages, dtype=np.int32), links)
    ends = targets(np.random.default_rng(0), pages, pages * links)
    return lambda: method(*rank.link_graph(pages, sources, ends))


def planning(pages):
    known = histories(20_000)
    rows = (
        (n, f"site{n % 50}/{n % 2000}", 1 + n % 7, n % 100 == 0, None, None, known[n % len(known)])
        for n in range(pages)
    )
    return lambda: make_plan(load_policy("default"), PageTable(rows), pages / 7, 20_000)


def scheduling():
    timer, info = RevisitTimer(load_policy("default"), None, 100), PageInfo(1, "site/news")

    def work():
        history = None
        for day in range(FETCHES):
            history = timer.observe(info, history, Observation(float(day), day % 10 == 0))
            timer.due(info, history)

    return work


def fill(path, pages, links):
    ids = np.sort([page_id("news", str(number)) for number in range(pages)])  # quicker to insert
    rng, known = np.random.default_rng(0), histories(time.time() / 86400)
    with closing(SqliteFrontier(path)) as frontier:
        for start in range(0, pages, BATCH):
            batch = []
            for n in range(start, min(start + BATCH, pages)):
                url = f"https://site{n % 50}.example/{chr(97 + n % 23)}/{n}.html"
                fields = {"kind": PageKind.ARTICLE, "history": known[n % len(known)]}
                page = PageRecord(int(ids[n]), "news", url, 1, due=time.time() + 1e6, **fields)
                batch.append(
                    (page, Outlinks(array("q", ids[targets(rng, pages, links)].tobytes())))
                )
            frontier.restore(batch)


def whole_round(path):
    schedule = Schedule("news", {"news": ScheduleTable()}, "default", None)
    return lambda: PlanningRound(SqliteFrontier(path), schedule, lambda: False).run(
        "pagerank", None
    )


def measure(prepare):
    work = prepare()
    began = time.process_time()
    work()
    return time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, default=10, help="on each page")
    parser.add_argument("--frontier", action="store_true")
    args = parser.parse_args()
    steps = {
        "PageRank": partial(ranking, rank.pagerank, args.pages, args.links),
        "HITS": partial(ranking, rank.hits, args.pages, args.links),
        "a new plan": partial(planning, args.pages),
        f"scheduling {FETCHES:,} fetches": scheduling,
    }
    print("| step | CPU | peak memory |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        if args.frontier:
            path = Path(folder) / "frontier.sqlite3"
            apart(fill, path, args.pages, args.links)
            steps["ranking and planning a SQLite frontier"] = partial(whole_round, path)
        for name, prepare in steps.items():
            print(
                "| {} | {:.1f} s | {:.0f} MB |".format(name, *apart(measure, prepare)), flush=True
            )


if __name__ == "__main__":
    main()
