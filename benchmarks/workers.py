"""The throughput of 1, 2 and 4 workers on many slow hosts.

    python -m benchmarks.workers [--hosts 100] [--articles 1200] [--latency 0.5]

Each worker has 16 requests under way at most, and each host one, as the sites see it. Time runs
from the first request to the last.
"""

import argparse
import resource
import tempfile
from pathlib import Path

from tests.support.crew import Crew
from tests.support.farm import Farm
from tests.support.redis import RedisServer


def measure(workers, options):
    """Return pages a second, the workers' CPU ms a page, and the most requests at one host."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Farm(options.hosts, options.articles, options.latency) as farm,
        RedisServer() as redis,
        Crew(Path(folder), REDIS_URL=redis.url) as crew,
    ):
        farm.write_source(Path(folder))
        settings = {"CONCURRENT_REQUESTS": 16, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
        before = children_cpu()
        crew.finish(*[crew.start(**settings) for _ in range(workers)], timeout=3600)
        cpu = children_cpu() - before
        assert crew.stories() == list(range(options.articles))
        assert set(farm.fetches().values()) == {1}, "a page was fetched twice"
    seconds = farm.hits[-1].at - farm.hits[0].at + options.latency
    return (
        farm.seen() / seconds,
        1000 * cpu / farm.seen(),
        max(hit.concurrency for hit in farm.hits),
    )


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hosts", type=int, default=100)
    parser.add_argument("--articles", type=int, default=1200)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds for each answer")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    print("workers  pages/s  ÷ first  CPU ms/page  most at one host")
    first = None
    for workers in options.workers:
        speed, cpu, concurrency = measure(workers, options)
        first = first or speed
        print(
            f"{workers:7} {speed:8.1f} {speed / first:8.2f} {cpu:12.1f} {concurrency:17}",
            flush=True,
        )


if __name__ == "__main__":
    main()
