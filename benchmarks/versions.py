"""What keeping versions adds to an update, and the catalog's size under a long `watch`.

    python -m benchmarks.versions [--updates 600] [--days 120]

Updates with and without the log of writes take turns, so that both meet the same load. The time is
this process's CPU time, which includes SQLite's work and not MariaDB's.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import patch

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate import writes
from freshcrawl.gate.gate import ArticleGate
from tests.support.databases import MariaDB
from tests.support.prose import article, html, paragraphs

ARTICLES = 20
LIVE_ARTICLES, UPDATES_A_DAY = 5, 6


def version(seed, number):
    """Return a text of 12 paragraphs. Each version drops the first one and adds another."""
    lines = (paragraphs(f"{seed} {number + n}", 1)[0] for n in range(12))
    return article(seed, content=html(lines), source="live")


def without_log(gate):
    def skip(*arguments):
        return None

    return patch.multiple(gate.catalog.writes, last=skip, updated=skip)


def cost(url, updates):
    """Return the median CPU seconds of an update with the log, and without it."""
    times = ([], [])
    with ArticleGate.open(CmsConfig(url)) as gate:
        for count in range(-ARTICLES, updates):
            number, seed = divmod(count + ARTICLES, ARTICLES)
            each = version(seed, number)
            with without_log(gate) if seed % 2 and number else nullcontext():
                began = time.process_time()
                verdict = gate.publish(each)
                seconds = time.process_time() - began
            if number:
                assert verdict.kind == "updated", verdict
                times[seed % 2].append(seconds)
    return map(statistics.median, times)


def growth(url, days):
    """Update a few articles all day on a simulated clock, and yield the sizes every 30 days."""
    now = time.time()
    clock = SimpleNamespace(**vars(time) | {"time": lambda: now, "monotonic": lambda: now})
    with patch.object(writes, "time", clock), ArticleGate.open(CmsConfig(url)) as gate:
        for number in range(1, days * UPDATES_A_DAY + 1):
            now += 86400 / UPDATES_A_DAY
            for seed in range(LIVE_ARTICLES):
                gate.publish(version(seed, number))
            if number % (30 * UPDATES_A_DAY) == 0:
                queries = ("SELECT COUNT(*) FROM @writes", "SELECT COUNT(*) FROM @anchors")
                queries += ("PRAGMA page_count", "PRAGMA page_size")
                entries, keys, pages, size = (gate.catalog.run(each)[0][0] for each in queries)
                yield number // UPDATES_A_DAY, entries, keys, pages * size


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--updates", type=int, default=600)
    parser.add_argument("--days", type=int, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, MariaDB() as mariadb:
        urls = {"SQLite": f"sqlite:///{folder}/cost.sqlite3", "MariaDB": mariadb.new_database()}
        for name, url in urls.items():
            kept, plain = cost(url, options.updates)
            print(
                f"{name}: {1e3 * kept:.2f} ms, {1e3 * plain:.2f} without: {kept / plain - 1:+.1%}"
            )
        for day, entries, keys, size in growth(f"sqlite:///{folder}/long.sqlite3", options.days):
            print(f"day {day}: {entries} entries of the log, {keys} keys, {size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
