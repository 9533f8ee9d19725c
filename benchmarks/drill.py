"""A crawl on several workers, with seeded faults, that must store every article once and whole.

    python -m benchmarks.drill [--articles 2000] [--faults 100] [--workers 3] [--seed 1]

Redis keeps only the snapshot of its last clean stop, so killing it also turns its time back.
Each cleanup, undo and rollback is first killed at a random statement, and then run again.
The seed fixes the faults and when in the crawl they strike, but not the processes' races.
"""

import argparse
import itertools
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.gate.catalog import Catalog
from tests.support.cli import environment
from tests.support.databases import MariaDB, sql
from tests.support.farm import Farm, article, story_of
from tests.support.forked import start_forked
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
    "clean up and undo": 1,
    "roll back, and roll that back": 1,
    "restore an old backup": 1,
    "crawl with the clock 8 hours ahead": 1,
}
BACKUP_AGE = 3  # faults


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
    damaged: list[int]  # not whole, or not published
    killed_commands: int


def die_after(statements):
    left, run = itertools.count(statements, -1), Catalog.run

    def run_or_die(*arguments):
        if next(left) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return run(*arguments)

    Catalog.run = run_or_die


def set_clock_ahead():
    true_time = time.time
    time.time = lambda: true_time() + 8 * 3600
    RedisFrontier.__init__.__defaults__ = (time.time,)  # in place of the server's clock


def is_whole(content):
    paragraphs = re.compile("<p>(.*?)</p>").findall
    pages = (article(story_of(content), rewritten) for rewritten in (False, True))
    return paragraphs(content) in map(paragraphs, pages)


class Drill:
    def __init__(self, farm, folder, redis, mariadb, rng):
        self.farm, self.folder, self.rng = farm, folder, rng
        self.servers = {"Redis": redis, "MariaDB": mariadb}
        self.cms_url = mariadb.new_database()
        self.env = environment(
            REDIS_URL=redis.url,
            FRESHCRAWL_CMS_URL=self.cms_url,
            FRESHCRAWL_LEASE_SECONDS=LEASE_SECONDS,
        )
        self.running = []
        self.numbers = itertools.count(1)
        self.failed_exits = self.killed_commands = 0
        self.backup = None

    def close(self):
        self.replace_workers(0)

    def start(self, arguments, prepare):
        log = self.folder / f"{next(self.numbers)}-{arguments[0]}.log"
        log.touch()
        process = start_forked(arguments, self.folder, self.env, log, prepare)
        process.log = log
        return process

    def hire(self, prepare=None):
        settings = ["-sDOWNLOAD_DELAY=0", "-sCONCURRENT_REQUESTS_PER_DOMAIN=2"]
        self.running.append(self.start(["crawl", "farm", *settings], prepare))

    def replace_workers(self, count, prepare=None):
        while self.running:
            worker = self.running.pop()
            worker.kill()
            worker.join()
        for _ in range(count):
            self.hire(prepare)

    def supervise(self):
        """Replace the workers that failed, as systemd does."""
        for worker in [each for each in self.running if not each.is_alive()]:
            self.running.remove(worker)
            assert "Traceback" not in worker.log.read_text(), worker.log.read_text()
            if worker.exitcode:
                self.failed_exits += worker.exitcode > 0
                self.hire()

    def run_until(self, done):
        self.farm.open.set()
        hits, since = 0, time.monotonic()
        while self.running and not done():
            self.supervise()
            if len(self.farm.hits) > hits:
                hits, since = len(self.farm.hits), time.monotonic()
            assert time.monotonic() - since < STALL_SECONDS, "the crawl has stalled"
            time.sleep(0.01)

    def strike(self, fault):
        """Cause a fault, and hold the sites back while it is mended so that work is left."""
        verb, victim = fault.split()[:2]
        time.sleep(self.rng.uniform(0, 2 * self.farm.latency))
        self.farm.open.clear()
        others = {
            "clean": self.clean_up,
            "roll": self.roll_back,
            "restore": self.restore,
            "crawl": self.move_clock,
        }
        if verb in others:
            others[verb]()
            return
        if server := self.servers.get(victim):
            server.kill() if verb == "kill" else server.stop()
            server.start()
            return
        worker = self.running[int(self.rng.random() * len(self.running))]
        if verb == "kill":
            worker.kill()
            worker.join()
        elif worker.is_alive():
            os.kill(worker.pid, signal.SIGSTOP)
            time.sleep(1.5 * LEASE_SECONDS)
            os.kill(worker.pid, signal.SIGCONT)

    def command(self, *arguments, is_done=bool):
        """Run a command that is killed, and again unless it has finished its work."""
        for prepare in (partial(die_after, self.rng.randrange(10, 70)), None):
            process = self.start(arguments, prepare)
            process.join()
            assert process.exitcode <= 0, process.log.read_text()
            self.killed_commands += process.exitcode < 0
            if process.exitcode == 0 or is_done():
                return

    def column(self, query):
        return [line[0] for line in sql(self.cms_url, query.replace("@", "freshcrawl_cs_article_"))]

    def store_more(self):
        """Let the crawl go on until it has added a row."""

        def count_rows():
            time.sleep(0.03)
            return self.column("SELECT COUNT(*) FROM cs_article")

        before = count_rows()
        self.run_until(lambda: count_rows() > before)
        self.farm.open.clear()

    def clean_up(self):
        """Add copies as an editor might, which a cleanup must remove and its undo bring back."""
        self.store_more()
        copy = "SELECT title, content FROM cs_article LIMIT 3"
        sql(self.cms_url, f"INSERT INTO cs_article (title, content) {copy}")
        copies = "SELECT id FROM cs_article WHERE source_url IS NULL ORDER BY id"
        before = self.column(copies)
        self.command("cleanup", "--apply")
        assert not self.column(copies)
        [name] = self.column(backups := "SELECT name FROM @backups")
        self.command("cleanup", "--undo", name, is_done=lambda: not self.column(backups))
        assert self.column(copies) == before
        sql(self.cms_url, "DELETE FROM cs_article WHERE source_url IS NULL")

    def roll_back(self):
        self.store_more()
        runs = "SELECT run FROM @writes WHERE kind = '{}' GROUP BY run ORDER BY MAX(id) DESC"
        earlier = self.column(runs.format("rollback"))
        self.command("rollback", self.column(runs.format("crawl"))[0], "--apply")
        assert self.column("SELECT id FROM cs_article WHERE status = 'draft'")
        for name in self.column(runs.format("rollback")):
            if name not in earlier:
                self.command("rollback", name, "--apply")

    def back_up(self):
        """Copy every table, and let the backup grow older than the crawl's last checkpoint."""
        self.store_more()
        with Database(CmsConfig(self.cms_url)) as database, database.locked() as connection:
            run = connection.exec_driver_sql
            tables = run("SHOW TABLES").scalars().all()
            self.backup = {name: list(map(tuple, run(f"SELECT * FROM {name}"))) for name in tables}
        self.store_more()
        before = self.column(checkpoints := "SELECT number FROM @checkpoints")
        deadline = time.monotonic() + 7  # they are 5 s apart, and one may just have been made
        while self.column(checkpoints) == before and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(0.5)

    def restore(self):
        with Database(CmsConfig(self.cms_url)) as database, database.locked() as connection:
            for name, rows in self.backup.items():
                connection.exec_driver_sql(f"DELETE FROM {name}")
                if rows:
                    marks = ", ".join(["%s"] * len(rows[0]))
                    connection.exec_driver_sql(f"INSERT INTO {name} VALUES ({marks})", rows)
        sql(self.cms_url, "ALTER TABLE cs_article AUTO_INCREMENT = 1")

    def move_clock(self):
        """Replace the workers with one whose clock is ahead, until it has stored an article."""
        workers = len(self.running)
        self.replace_workers(1, set_clock_ahead)
        self.store_more()
        self.replace_workers(workers)

    def run(self, faults):
        """Strike at random points of the crawl, and return how many came too late to count."""
        pages, late = sum(map(len, self.farm.pages)), 0
        points = sorted(self.rng.randrange(int(0.85 * pages)) for _ in faults)
        restores = [n for n, fault in enumerate(faults) if fault.startswith("restore")]
        backups = {max(n - BACKUP_AGE, last + 1) for last, n in itertools.pairwise([-1, *restores])}
        for number, (point, fault) in enumerate(zip(points, faults, strict=True)):
            hits = len(self.farm.hits)
            self.run_until(lambda: len(self.farm.hits) > hits and self.farm.seen() > point)  # noqa: B023
            late += self.farm.seen() == pages
            if self.running and number in backups:
                self.back_up()
            if self.running:
                print(f"{number + 1}: {fault}", file=sys.stderr)
                self.strike(fault)
        self.run_until(lambda: False)
        self.hire()  # as cron would, for what the last workers queued as they ended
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
        closing(Drill(farm, folder, redis, mariadb, rng)) as exercise,
    ):
        farm.write_source(folder)
        exercise.replace_workers(workers)
        late = exercise.run(chosen)
        rows = sql(exercise.cms_url, "SELECT content, status FROM cs_article")
    stored = Counter(story_of(content) for content, _ in rows)
    return Report(
        Counter(chosen),
        late,
        farm.seen(),
        farm.fetches().total(),
        exercise.failed_exits,
        stored.total(),
        lost=[story for story in range(articles) if not stored[story]],
        repeated=[story for story, rows in stored.items() if rows > 1],
        damaged=[
            story_of(text) for text, state in rows if state != "published" or not is_whole(text)
        ],
        killed_commands=exercise.killed_commands,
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
    print(f"{report.killed_commands} commands were killed")
    print(f"{report.rows} rows; lost: {report.lost}; stored twice: {report.repeated}")
    print(f"not whole or not published: {report.damaged}")
    sys.exit(1 if report.lost or report.repeated or report.damaged else 0)


if __name__ == "__main__":
    main()
