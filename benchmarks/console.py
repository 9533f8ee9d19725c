"""How long each page of the console takes on a large installation.

    python -m benchmarks.console [--articles 100000] [--urls 1000000] [--sources 50]
                                 [--cms URL] [--keep FOLDER]

It fills a CMS and a frontier, starts `freshcrawl serve` and asks for each page over HTTP, in
Chinese, which is the dearer language. The exit status is 1 if a page's median is over 300 ms.
"""

import argparse
import http.client
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.frontier.page import page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.cleanup_plan import make_plan
from freshcrawl.gate.record import DuplicateLink
from tests.support import prose, showcase
from tests.support.cli import command_line, environment
from tests.support.servers import free_port, wait_for_port

LIMIT_MS = 300
ROUNDS = 5
JUDGED = 300  # articles that go through the gate; the others are filed like them, which is faster
HELD = 25
SHAPE = {"count": 12, "words": 60, "chinese": True}  # some 1,700 characters
TOKEN = "benchmark"

PAGES = (
    "/",
    "/?period=month",
    "/sources",
    "/source?name=site-1",
    "/schedule",
    f"/page?id={page_id('site-0', 'site-0.example/')}",
    "/articles",
    "/articles?page=3000",
    "/articles?verdict=review",
    f"/articles?q={quote('没有这篇')}",
    "/articles?q=https://site-0.example/0",
    "/article?id=1",
    "/review",
    "/review?page=3",
    "/duplicates",
    "/metrics",
)


def fill_cms(gate, articles, sources):
    for n in range(JUDGED):
        source = sources[n % len(sources)]
        gate.publish(prose.article(n, source, source=source, content=prose.text(n, **SHAPE)))
    for n in range(HELD):
        source = sources[n % len(sources)]
        url, content = f"https://{source}.example/again/{n}", prose.reworded(n, **SHAPE)
        verdict = gate.publish(prose.article(n, url=url, source=source, content=content))
        assert verdict.kind is VerdictKind.REVIEW, verdict
    models = gate.catalog.where("row_id IS NOT NULL")
    rows, chance = [gate.target.rows.read(m.row_id) for m in models], random.Random(1)
    with gate.catalog.db.locked():
        for n in range(JUDGED, articles):
            model, title = models[n % JUDGED], prose.title(n)
            url = f"https://{model.site}/news/2026/{n}.html"
            row = gate.target.insert(Article(title, rows[n % JUDGED].content, url))
            record = replace(
                model, id=0, row_id=row.id, title=title, url=url, link=DuplicateLink.NONE
            )
            record = replace(record, url_key=key_of_url(url))
            if chance.random() < 0.2:  # a table with one row in five surplus
                layer = chance.choice((Layer.URL, Layer.HASH, Layer.NEAR))
                record = replace(
                    record, link=DuplicateLink.SURE, link_layer=layer, link_id=model.id
                )
            gate.catalog.save(record)
    make_plan(gate, DedupOptions())


def fill(folder, opts):
    sources = [f"site-{n}" for n in range(opts.sources)]
    showcase.write_sources(folder / "seeds", sources)
    with ArticleGate.open(CmsConfig(opts.cms)) as gate:
        if not gate.target.rows.count():
            fill_cms(gate, opts.articles, sources)
    if not (folder / "frontier.sqlite3").exists():
        with closing(SqliteFrontier(folder / "frontier.sqlite3")) as frontier:
            showcase.fill_frontier(frontier, sources, opts.urls // opts.sources)


@contextmanager
def server(folder, cms):
    port = free_port()
    settings = environment(
        FRESHCRAWL_DATA_DIR=folder, FRESHCRAWL_CMS_URL=cms, FRESHCRAWL_TOKEN=TOKEN
    )
    command = command_line("serve", "--port", port)
    with subprocess.Popen(command, cwd=folder, env=settings) as process:
        try:
            wait_for_port(port)
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                ask(connection, "/healthz")
                connection.close()  # as the server would meanwhile; a request reopens it
                time.sleep(5)  # the server reads ahead while a person logs in
                yield process, connection
        finally:
            process.terminate()


def ask(connection, path):
    """Return the milliseconds until the whole page has arrived."""
    began = time.perf_counter()
    headers = {"Authorization": f"Bearer {TOKEN}", "Accept-Language": "zh"}
    connection.request("GET", path, headers=headers)
    answer = connection.getresponse()
    body = answer.read()
    assert answer.status == 200 and b"banner bad" not in body, (path, answer.status)
    return 1000 * (time.perf_counter() - began)


def cpu_ms(process):
    times = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


def measure(folder, cms):
    slowest = 0
    with server(folder, cms) as (process, connection):
        print(f"{'page':44} {'first':>6} {'median':>6} {'worst':>6} {'CPU':>6}  (ms)")
        for path in PAGES:
            first, before = ask(connection, path), cpu_ms(process)
            times = [ask(connection, path) for _ in range(ROUNDS)]
            median, cpu = statistics.median(times), (cpu_ms(process) - before) / ROUNDS
            print(f"{path[:44]:44} {first:6.0f} {median:6.0f} {max(times):6.0f} {cpu:6.0f}")
            slowest = max(slowest, median)
    return slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--sources", type=int, default=50)
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="fill it once, and use it again"
    )
    parser.add_argument("--cms", metavar="URL", help="an empty database, in place of SQLite")
    opts = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (opts.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        opts.cms = opts.cms or f"sqlite:///{folder}/cms.sqlite3"
        fill(folder, opts)
        return measure(folder, opts.cms) > LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
