"""CPU per page of freshcrawl beside a plain CrawlSpider and scrapy-redis, on a loopback nginx.

    python -m benchmarks.crawl [--pages 2000] [--chinese] [--only cpu redis auto growth idle]

Every figure is the user and system time of the crawler's whole process, start-up included.
Each pair runs at once on one core, so that a change in the machine's speed affects both alike.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.support.cli import command_line, environment
from tests.support.nginx import nginx
from tests.support.redis import RedisServer
from tests.support.site import paragraphs

LINKS = 60
PAGE_BYTES = 15_000
SELECTORS = '[extract]\ntitle = "h1"\ncontent = "div.article"\n'
FULL_SPEED = ("-sDOWNLOAD_DELAY=0", "-sCONCURRENT_REQUESTS_PER_DOMAIN=16")
SETTLING_SECONDS = 8
IDLE_SECONDS = 20


def write_site(root, pages, chinese):
    """Write articles of 15 KB. Each links to the next, and to 59 others at random."""
    rng = random.Random(0)
    (root / "news").mkdir(parents=True)

    def links(numbers):
        items = (f'<li><a href="/news/{n}.html">More news, story {n}</a></li>' for n in numbers)
        return f'<ul class="more">{"".join(items)}</ul>'

    (root / "index.html").write_text(f"<!doctype html><title>News</title>{links(range(LINKS))}")
    for number in range(pages):
        related = links([(number + 1) % pages, *rng.sample(range(pages), LINKS - 1)])
        title = paragraphs(f"title {number}", 1, chinese)[0][: 16 if chinese else 48]
        text, room = "", PAGE_BYTES - len(related) - 500
        for paragraph in paragraphs(number, 60, chinese):
            if len(text.encode()) < room:
                text += f"<p>{paragraph}</p>\n"
        (root / "news" / f"{number}.html").write_text(
            f'<!doctype html><html><head><meta charset="utf-8"><title>{title} - News</title></head>'
            f'<body><h1>{title}</h1><span class="time">2026-03-02 09:00</span>'
            f'<div class="article">{text}</div>{related}</body></html>',
            "utf-8",
        )


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(command, cwd, **env):
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=cwd, env=environment(**env), stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        assert status == 0, log.read()
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, folder, url, pages):
        self.folder, self.url, self.pages = folder, url, pages

    def check_rows(self, database):
        with closing(sqlite3.connect(database)) as db:
            query = "SELECT count(*) FROM cs_article WHERE source_url LIKE '%/news/%'"
            (rows,) = db.execute(query).fetchone()
        assert rows == self.pages, f"{database} has {rows} rows of {self.pages}"

    def peer(self, kind, *more):
        database = Path(tempfile.mkdtemp(dir=self.folder)) / "cms.sqlite3"
        command = [sys.executable, "-m", "benchmarks.crawl_peers", kind, self.url, database, *more]
        cost = measure(command, Path.cwd())
        self.check_rows(database)
        return cost

    def ours(self, name, mode="due", rules=SELECTORS, **env):
        home = self.folder / name
        (home / "seeds").mkdir(parents=True, exist_ok=True)
        (home / "seeds" / "news.toml").write_text(f'start_urls = ["{self.url}"]\n{rules}')
        command = command_line("crawl", "news", "-a", f"mode={mode}", *FULL_SPEED)
        cost = measure(command, home, **env)
        self.check_rows(home / "var" / "cms.sqlite3")
        return cost

    def compare(self, what, ours, peer, theirs):
        core = {max(os.sched_getaffinity(0))}
        with ThreadPoolExecutor(2, initializer=os.sched_setaffinity, initargs=(0, core)) as pool:
            runs = [pool.submit(ours), pool.submit(theirs)]
        mine, other = (1000 * run.result().cpu / self.pages for run in runs)
        print(f"{what:<28}{mine:6.2f} ms   {peer:<22}{other:6.2f} ms   ratio {mine / other:.2f}")


def main():
    parts = ["cpu", "redis", "auto", "growth", "idle"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--chinese", action="store_true")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_site(folder / "site", options.pages, options.chinese)
        with nginx(folder / "site", folder / "nginx") as url:
            bench = Bench(folder, url, options.pages)
            first = bench.ours("main")
            if "cpu" in options.only:
                ours, plain = partial(bench.ours, "cpu"), partial(bench.peer, "plain")
                bench.compare("first crawl", ours, "CrawlSpider", plain)
                again = partial(ours, "all")
                bench.compare("revisit, nothing changed", again, "CrawlSpider", plain)
            if "redis" in options.only:
                with RedisServer() as redis:
                    ours = partial(bench.ours, "r", REDIS_URL=redis.url)
                    theirs = partial(bench.peer, "redis", redis.url)
                    bench.compare("first crawl on Redis", ours, "scrapy-redis", theirs)
            if "auto" in options.only:
                ours = partial(bench.ours, "auto", rules="")
                theirs = partial(bench.peer, "trafilatura")
                bench.compare("first crawl, no selectors", ours, "Scrapy and trafilatura", theirs)
            if "idle" in options.only:
                idle(bench)
        if "growth" in options.only:
            growth(folder / "large", options, first)


def idle(bench):
    print(f"a due run with nothing to do: {bench.ours('main').wall:.2f} s on the clock")
    command = command_line("crawl", "news", "-a", "mode=watch", "--nolog")
    with subprocess.Popen(command, cwd=bench.folder / "main", env=environment()) as watch:
        time.sleep(SETTLING_SECONDS)
        before = cpu_so_far(watch)
        time.sleep(IDLE_SECONDS)
        used = cpu_so_far(watch) - before
        watch.terminate()
    print(f"an idle watch: {used / IDLE_SECONDS:.2%} of a core")


def cpu_so_far(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def growth(folder, options, small):
    write_site(folder / "site", options.pages * 10, options.chinese)
    with nginx(folder / "site", folder / "nginx") as url:
        large = Bench(folder, url, options.pages * 10).ours("main")
    cpu, memory = large.cpu / small.cpu / 10, large.megabytes / small.megabytes
    sizes = f"{small.megabytes:.0f} to {large.megabytes:.0f} MB"
    print(f"ten times the pages: CPU per page × {cpu:.2f}, peak memory × {memory:.2f} ({sizes})")


if __name__ == "__main__":
    main()
