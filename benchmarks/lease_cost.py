"""The cost of a lease and its record as the frontier grows.

    python -m benchmarks.lease_cost [--sizes 100000 1000000] [--hosts 20] [--redis]

Half of the pages are queued, as after a long stop. Each size is measured in a new process, whose
CPU time (and Redis's) and peak memory are reported.
"""

import argparse
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import redis

from freshcrawl.freshness.history import RECORD_BYTES
from freshcrawl.frontier.page import (
    NEVER,
    LastFetch,
    Outlinks,
    PageKind,
    PageRecord,
    Validators,
    page_id,
)
from freshcrawl.frontier.queue import HostLimits, Lane, LeaseRequest, QueueEntry, VisitResult
from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from tests.support.redis import RedisServer

CYCLES = 20_000
BATCH = 5000
LINKS = 10


def connect(place):
    if isinstance(place, Path):
        return closing(SqliteFrontier(place))
    return closing(RedisFrontier(ScriptClient(redis.Redis.from_url(place))))


def visited_page(id, number, hosts, rng):
    url = f"https://site{number % hosts}.example/news/2026/{number}.html"
    validators = Validators(url, '"5f3a-62b1"', "Thu, 01 Jan 2026 00:00:00 GMT", "0" * 32, 15000)
    page = PageRecord(
        id,
        "news",
        url,
        kind=PageKind.ARTICLE,
        due=1.8e9 + rng.random() * 1e6,
        tried_at=1.7e9,
        last_fetch=LastFetch((validators,), "0" * 16, "0" * 32, "0" * 64, 1.7e9),
        history=rng.randbytes(RECORD_BYTES),
    )
    return page, Outlinks.to(*(rng.getrandbits(63) for _ in range(LINKS)))


def fill(place, size, hosts):
    rng = random.Random(size)
    # In the order of their ids only so that filling is quick.
    ids = sorted(page_id("news", str(number)) for number in range(size))
    with connect(place) as frontier:
        for first in range(0, size, BATCH):
            batch = ids[first : first + BATCH]
            frontier.restore([visited_page(id, id % 999983, hosts, rng) for id in batch])
            frontier.enqueue([QueueEntry(id, Lane.DUE, rng.random()) for id in batch[::2]], NEVER)


def cycle(place):
    """Return this process's CPU seconds and wall seconds a cycle, and its peak memory in MB."""
    rng, demand = random.Random(0), LeaseRequest({"news": HostLimits(0, 8)}, 1)
    with connect(place) as frontier:
        frontier.join("benchmark", 3600)
        cpu, wall = time.process_time(), time.perf_counter()
        for _ in range(CYCLES):
            (lease,) = frontier.lease(demand).leases
            page = replace(lease.page, due=1.8e9 + rng.random() * 1e6, tried_at=1.75e9)
            assert frontier.record(lease, VisitResult(page))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return cpu / CYCLES, wall / CYCLES, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def server_cpu(server):
    info = server.client.info("cpu") if server else {}
    return info.get("used_cpu_user", 0) + info.get("used_cpu_sys", 0)


def measure(size, hosts, on_redis):
    with ExitStack() as stack:
        server = stack.enter_context(RedisServer()) if on_redis else None
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "frontier.sqlite3")
        place = server.url if server else file
        in_new_process(fill, place, size, hosts)
        before = server_cpu(server)
        cpu, wall, memory = in_new_process(cycle, place)
        cpu += (server_cpu(server) - before) / CYCLES
        stored = server.client.info("memory")["used_memory"] if server else file.stat().st_size
    return cpu, wall, memory, stored / size


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--hosts", type=int, default=20)
    parser.add_argument("--redis", action="store_true")
    options = parser.parse_args()
    if min(options.sizes) < 2 * CYCLES:
        parser.error(f"each size must be at least {2 * CYCLES}")
    print("     URLs  CPU µs  ÷ first  wall µs  peak MB  stored B/URL")
    first = None
    for size in options.sizes:
        cpu, wall, memory, stored = measure(size, options.hosts, options.redis)
        first = first or cpu
        print(
            f"{size:9,} {cpu * 1e6:7.0f} {cpu / first:8.2f} {wall * 1e6:8.0f} {memory:8.0f} "
            f"{stored:13.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
