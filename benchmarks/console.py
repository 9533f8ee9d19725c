"""How long each page of the console takes on a large installation.

    python -m benchmarks.console [--articles 100000] [--urls 1000000] [--sources 50]
                                 [--cms URL] [--keep FOLDER] [--only search]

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
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import quote

import numpy as np

from benchmarks.gate_scale import RECORD_COLUMNS, insert
from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.frontier.page import page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.cleanup_plan import make_plan
from freshcrawl.gate.maintenance.history import run_names
from freshcrawl.gate.record import digest_of
from freshcrawl.gate.schema import prefix_for
from freshcrawl.messages import encode, reasons
from freshcrawl.targets.base import PostState, Row
from freshcrawl.web.console.templating import link
from tests.support import prose, showcase
from tests.support.cli import command_line, environment
from tests.support.servers import free_port, wait_for_port

LIMIT_MS = 300
ROUNDS = 5
JUDGED = 300  # articles that go through the gate; the others are filed like them, which is faster
HELD = 25
SHAPE = {"count": 12, "words": 60, "chinese": True}  # some 1,700 characters
CHUNK = 50_000
WHOLE = 300  # the latest filed articles, which have a whole text and their true keys
RUN_SIZE = 200  # after a first crawl that wrote half of the articles
FIRST_RUN = "20990101-000000-0000"  # so late that it never expires
HEADLINE = "渔港早市迁入新址，摊位增至一百个"
TOKEN = "benchmark"

SEARCHES = {
    "nothing": "没有这篇",
    "the commonest character": "一",
    "five common characters": "一 丁 丂 七 丄",
    "two words, traditional": "漁港 攤位",
    "a title with its suffix": f"{HEADLINE}_本地频道_港口网",
    "an unknown title with its suffix": "一丁七万丈三上下不与丐丑专且世丘_本地频道_港口网",
    "a word in every URL": "html",
    "English words": "night ferry returns to the north pier",
    "a URL with Chinese": "https://site-0.example/新闻/渔港.html",
    "a part of that URL": quote("新闻/渔港"),
}


def pages(cms):
    """Return each page's path by its name. The names of searches begin with "search"."""
    with ArticleGate.open(CmsConfig(cms)) as gate:
        latest = run_names(gate)[0]
    searches = {f"search: {name}": link("/articles", q=text) for name, text in SEARCHES.items()}
    for name, value in (("source", "site-1"), ("verdict", "review"), ("day", date.today())):
        searches[f"search: every URL, one {name}"] = link("/articles", q="html", **{name: value})
    paths = (
        *("/", "/?period=month", "/sources", "/source?name=site-1", "/schedule"),
        f"/page?id={page_id('site-0', 'site-0.example/')}",
        *("/articles", "/articles?page=3000", "/articles?verdict=review"),
        *("/articles?source=site-1", f"/articles?day={date.today() - timedelta(days=90)}"),
        *("/article?id=1", "/article/text?id=1", "/article/version?id=1&version=1"),
        *("/runs", "/runs?page=8", f"/run?run={latest}", f"/run?run={FIRST_RUN}"),
        *("/review", "/review?page=3", "/duplicates", "/metrics"),
    )
    return searches | {path: path for path in paths}


def fill_cms(gate, articles, sources):
    for n in range(JUDGED):
        source = sources[n % len(sources)]
        gate.publish(prose.article(n, source, source=source, content=prose.text(n, **SHAPE)))
    for n in range(HELD):
        source = sources[n % len(sources)]
        url, content = f"https://{source}.example/again/{n}", prose.text(n, **SHAPE | {"count": 6})
        verdict = gate.publish(prose.article(n, url=url, source=source, content=content))
        assert verdict.kind is VerdictKind.REVIEW, verdict
    first = sources[0]
    gate.publish(prose.article(0, first, source=first, content=prose.reworded(0, 0.03, **SHAPE)))
    url = quote(SEARCHES["a URL with Chinese"], ":/")
    gate.publish(Article(HEADLINE, prose.text(-1, **SHAPE), url, source=first))
    file_in_bulk(gate, articles - JUDGED - 1)


def titles(count, numbers):
    """Return titles of 24 out of 3,500 Chinese characters, which follow Zipf's law."""
    ranks = 3 * (3500 / 3) ** numbers.random((count, 24)) - 3
    return (0x4E00 + ranks).astype("<u4").view("<U24").ravel().tolist()


def file_in_bulk(gate, count):
    """Add rows, records and writes like the judged ones, which arrived over 100 days."""
    catalog, prefix = gate.catalog, prefix_for(gate.target.name)
    models = catalog.where("row_id IS NOT NULL ORDER BY id LIMIT ?", JUDGED)
    texts = [gate.target.rows.read(model.row_id).content for model in models]
    first_id, first_row = catalog.revision + 1, gate.target.rows.highest_id() + 1
    numbers, chance, now = np.random.default_rng(1), random.Random(1), int(time.time())
    for start in range(0, count, CHUNK):
        rows, records, writes = [], [], []
        for n, title in enumerate(titles(min(CHUNK, count - start), numbers), start):
            model, is_whole = models[n % JUDGED], n >= count - WHOLE
            title = title if n % 10 else prose.title(n)
            url, at = (
                f"https://{model.site}/news/2026/{n}.html",
                now - 8_640_000 * (count - n) // count,
            )
            text = texts[n % JUDGED] if is_whole else "<p>Filler</p>"
            digest = digest_of(Row(0, title, text, url, PostState.PUBLISHED))
            ids, key = (first_id + n, first_row + n), key_of_url(url) if is_whole else n + 1
            layer = chance.choice(("url", "hash", "near"))
            tie = ("sure", layer, model.id) if chance.random() < 0.2 else ("none", None, None)
            run = f"20990102-{n // RUN_SIZE:06}-0000" if n > count // 2 else FIRST_RUN
            rows.append((title, text, url))
            records.append(
                (
                    *(*ids, url, title, model.site, key, key, key, model.boilerplate_key),
                    *(model.simhash, model.paragraphs, digest, *tie, "stored", "published", "new"),
                    *(encode(reasons.NO_MATCH()), 0, 0, at, at, model.source, digest),
                )
            )
            writes.append((run, "crawl", at, *ids, model.source, "new", 1, digest, "published"))
        insert(gate, "cs_article", "title content source_url", rows)
        insert(gate, f"{prefix}_records", f"{RECORD_COLUMNS} arrived_at source written", records)
        columns = "run kind made_at record_id row_id source action version digest state"
        insert(gate, f"{prefix}_writes", columns, writes)
    with catalog.transaction():
        catalog.set_fact("revision", first_id + count)
    if catalog.db.dialect == "postgresql":
        catalog.run("VACUUM ANALYZE")  # as autovacuum would have by then


def fill(folder, opts):
    sources = [f"site-{n}" for n in range(opts.sources)]
    showcase.write_sources(folder / "seeds", sources)
    with ArticleGate.open(CmsConfig(opts.cms)) as gate:
        if not gate.target.rows.count():
            fill_cms(gate, opts.articles, sources)
            if opts.only != "search":
                make_plan(gate, DedupOptions())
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


def measure(folder, cms, only):
    slowest, named = 0, pages(cms)
    with server(folder, cms) as (process, connection):
        waited = ask(connection, "/articles?q=first") / 1000
        status = Path(f"/proc/{process.pid}/status").read_text()
        memory = int(status.partition("VmRSS:")[2].split()[0]) // 1024
        print(
            f"A search at the server's start took {waited:.1f} s, and the server has {memory} MB."
        )
        print(f"{'page':44} {'first':>6} {'median':>6} {'worst':>6} {'CPU':>6}  (ms)")
        for name, path in named.items():
            if not name.startswith(only):
                continue
            first, before = ask(connection, path), cpu_ms(process)
            times = [ask(connection, path) for _ in range(ROUNDS)]
            median, cpu = statistics.median(times), (cpu_ms(process) - before) / ROUNDS
            print(f"{name[:44]:44} {first:6.0f} {median:6.0f} {max(times):6.0f} {cpu:6.0f}")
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
    parser.add_argument("--only", default="", metavar="START", help="such as search, or /run")
    opts = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (opts.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        opts.cms = opts.cms or f"sqlite:///{folder}/cms.sqlite3"
        fill(folder, opts)
        return measure(folder, opts.cms, opts.only) > LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
