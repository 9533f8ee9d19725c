"""A crawl on several workers, with seeded faults, that must store every article exactly once.

    python -m benchmarks.drill [--articles 2000] [--faults 100] [--workers 3] [--seed 1]

Redis keeps only the snapshot of its last clean stop, so killing it also turns its time back.
The seed fixes the faults and when in the crawl they strike, but not the processes' races.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.support.crew import Crew
from tests.support.databases import MariaDB
from tests.support.farm import Farm
from tests.support.redis import RedisServer

LEASE_SECONDS = 2
STALL_SECONDS = 120
FAULTS = {
    "kill a worker": 8,
    "freeze a worker past its lease": 2,
    "restart Redis": 3,
    "kill Redis": 2,
    "restart MariaDB": 2,
    "kill MariaDB": 3,
}


@dataclass(frozen=True)
class Report:
    faults: Counter
    late_faults: int  # those that came after the last article was first asked for
    pages: int
    fetches: int
    failed_exits: int
    rows: int
    lost: list[int]
    repeated: list[int]


class Drill:
    def __init__(self, farm, crew, redis, mariadb, rng):
        self.farm, self.crew, self.rng = farm, crew, rng
        self.servers = {"Redis": redis, "MariaDB": mariadb}
        self.running = []
        self.failed_exits = 0

    def hire(self):
        self.running.append(self.crew.start(CONCURRENT_REQUESTS_PER_DOMAIN=2))

    def supervise(self):
        """Replace the workers that failed, as systemd does."""
        for worker in [each for each in self.running if each.poll() is not None]:
            self.running.remove(worker)
            assert "Traceback" not in worker.log.read_text(), worker.log.read_text()
            if worker.returncode:
                self.failed_exits += worker.returncode > 0
                self.hire()

    def run_until(self, done):
        self.farm.open.set()
        hits, since = 0, time.monotonic()
        while self.running and not done():
            self.supervise()
            if len(self.farm.hits) > hits:
                hits, since = len(self.farm.hits), time.monotonic()
            assert time.monotonic() - since < STALL_SECONDS, "the crawl has stalled"
            time.sleep(0.002)

    def strike(self, fault):
        """Cause a fault, and hold the sites back while it is mended so that work is left."""
        verb, victim = fault.split()[:2]
        time.sleep(self.rng.uniform(0, 2 * self.farm.latency))
        self.farm.open.clear()
        if server := self.servers.get(victim):
            server.kill() if verb == "kill" else server.stop()
            server.start()
            return
        worker = self.running[int(self.rng.random() * len(self.running))]
        if verb == "kill":
            worker.kill()
            worker.wait()
        else:
            worker.send_signal(signal.SIGSTOP)
            time.sleep(1.5 * LEASE_SECONDS)
            worker.send_signal(signal.SIGCONT)

    def run(self, faults):
        """Strike at random points of the crawl, and return how many came too late to count."""
        pages, late = sum(map(len, self.farm.pages)), 0
        points = sorted(self.rng.randrange(int(0.85 * pages)) for _ in faults)
        for point, fault in zip(points, faults, strict=True):
            hits = len(self.farm.hits)
            self.run_until(lambda: len(self.farm.hits) > hits and self.farm.seen() > point)  # noqa: B023
            late += self.farm.seen() == pages
            if self.running:
                self.strike(fault)
        self.run_until(lambda: False)
        return late


def choose_faults(count, rng):
    """Return each kind once, as far as `count` allows, and the rest by their weights."""
    more = rng.choices(list(FAULTS), list(FAULTS.values()), k=max(0, count - len(FAULTS)))
    return rng.sample([*FAULTS, *more], count)


def drill(folder, articles, faults, workers, seed):
    rng = random.Random(seed)
    chosen = choose_faults(faults, rng)
    with (
        Farm(sites=4, stories=articles, latency=0.05, copies=True) as farm,
        RedisServer("--save", "86400", "1") as redis,
        MariaDB() as mariadb,
        Crew(
            folder,
            REDIS_URL=redis.url,
            FRESHCRAWL_CMS_URL=mariadb.new_database(),
            FRESHCRAWL_LEASE_SECONDS=LEASE_SECONDS,
        ) as crew,
    ):
        farm.write_source(folder)
        exercise = Drill(farm, crew, redis, mariadb, rng)
        for _ in range(workers):
            exercise.hire()
        late, stored = exercise.run(chosen), Counter(crew.stories())
    return Report(
        Counter(chosen),
        late,
        farm.seen(),
        farm.fetches().total(),
        exercise.failed_exits,
        stored.total(),
        lost=[story for story in range(articles) if not stored[story]],
        repeated=[story for story, rows in stored.items() if rows > 1],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"articles": 2000, "faults": 100, "workers": 3, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--logs", type=Path, help="an empty folder that keeps the workers' logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.logs or Path(scratch)).absolute()
        report = drill(folder, options.articles, options.faults, options.workers, options.seed)
    for fault in FAULTS:
        print(f"{report.faults[fault]:4} × {fault}")
    print(f"{report.late_faults} of them came after the last new page")
    print(f"{report.pages} pages took {report.fetches} fetches")
    print(f"{report.failed_exits} workers gave up with an error and were restarted")
    print(f"{report.rows} rows; lost: {report.lost}; stored twice: {report.repeated}")
    sys.exit(1 if report.lost or report.repeated else 0)


if __name__ == "__main__":
    main()
