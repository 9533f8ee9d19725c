"""The time of POST /api/check, as a PHP caller meets it, with many articles stored.

    python -m benchmarks.http_check [--articles 100000] [--requests 1500] [--keep FOLDER]

`freshcrawl serve` runs in its own process on SQLite, and each request opens a new connection. The
articles are generated, half Chinese and half English, about 1,000 and 2,500 characters long. The
peer is the same request without its token: HTTP's own cost, with no judging. With --keep the
store is left in FOLDER, and a later run adds only what it lacks.
"""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.gate.gate import ArticleGate
from tests.support.cli import command_line, environment
from tests.support.serving import TOKEN, Served
from tests.support.site import paragraphs

BATCH = 1000
SITES = 200
PARAGRAPHS = 11


def text_of(number):
    return paragraphs(number, PARAGRAPHS, chinese=number % 2 == 0)


def html(text):
    return "".join(f"<p>{each}</p>" for each in text)


def fill(url, size):
    with ArticleGate.open(CmsConfig(url)) as gate:
        for first in range(gate.target.rows.count(), size, BATCH):
            with gate.catalog.db.locked():
                for number in range(first, min(first + BATCH, size)):
                    text, source = text_of(number), f"https://site{number % SITES}.example/{number}"
                    gate.publish(Article(text[0][:24], html(text), source), sanitized=True)
        return gate.target.rows.count()


@contextmanager
def server(folder, url):
    settings = environment(FRESHCRAWL_CMS_URL=url, FRESHCRAWL_TOKEN=TOKEN)
    command = command_line("serve", "--port", 0)
    with subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.PIPE) as process:
        try:
            yield Served(int(re.search(rb":(\d+)/", process.stderr.readline())[1]))
        finally:
            process.terminate()


def requests(size, count):
    """Yield the kind, the body and the right verdict of each request."""
    rng = random.Random(0)
    for turn in range(count // 3):
        copy, rewrite = text_of(rng.randrange(size)), text_of(number := rng.randrange(size))
        rewrite[3:5] = text_of(size + number)[:2]
        for kind, text in (("new", text_of(2 * size + turn)), ("copy", copy), ("rewrite", rewrite)):
            body = {"title": text[1][:24], "content": html(text), "article_id": 0}
            yield kind, body, "new" if kind == "new" else "duplicate"


def measure(served, size, count):
    times, wrong = defaultdict(list), 0
    for kind, body, right in requests(size, count):
        started = time.perf_counter()
        _, answer = served.request("POST", "/api/check", body)
        judged = time.perf_counter()
        served.request("POST", "/api/check", body, token=None)
        times["no token"].append(time.perf_counter() - judged)
        times[kind].append(judged - started)
        wrong += answer["verdict"] != right
    times["all checks"] = times["new"] + times["copy"] + times["rewrite"]
    return times, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=1500)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        url = f"sqlite:///{folder}/cms.sqlite3"
        size = fill(url, options.articles)
        with server(scratch, url) as served:
            times, wrong = measure(served, size, options.requests)
    print(f"{size:,} articles stored; {wrong} wrong verdicts in {len(times['all checks']):,}")
    peer = statistics.median(times["no token"])
    print(f"{'request':<12}{'median ms':>10}{'p95 ms':>10}{'median ÷ peer':>15}")
    for kind, seconds in times.items():
        median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"{kind:<12}{median * 1000:>10.1f}{p95 * 1000:>10.1f}{median / peer:>15.1f}")


if __name__ == "__main__":
    main()
