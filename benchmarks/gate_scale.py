"""The gate's time and memory as its store grows, beside SimhashIndex and MinHash LSH.

    python -m benchmarks.gate_scale DATA_DIR... [--sizes 100000 1000000] [--cms-url URL]

Publishing a million articles takes hours, so the store is filled in bulk with the keys that such
articles would have. Their terms are drawn by Zipf's law from the best terms of the real articles in
DATA_DIR (see benchmarks.dedup), the most used first, and then from a long tail of made-up ones.
Each key goes to the first article that has it, as in the gate. A share of the timed articles' runs
is given to fillers, as common phrases would be. Each filler that a timed article finds gets a text
of real length, and the others stay short. Whole clusters are timed, so recall is measured too.
A database named by --cms-url must be empty.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from zlib import crc32

import numpy as np

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.keys import RUNS, term_keys
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.terms import TermCounts, terms_of
from freshcrawl.dedup.text import as_html
from freshcrawl.gate.finder import ArticleText, DuplicateFinder
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup_plan, review
from freshcrawl.gate.maintenance.audit import last_audit
from freshcrawl.gate.record import digest_of
from freshcrawl.gate.schema import prefix_for
from freshcrawl.targets.base import PostState, Row

COMMON_RUNS = 0.25
SURPLUS = 0.1  # of the filler rows, for the audit to count
COMMIT_BYTES = 120_000  # about 30 pages of SQLite's log
CHUNK = 100_000
VOCABULARY = 2_000_000  # stems, numbers and pairs of ideographs
ZIPF_OFFSET = 50  # a term's frequency is 1 / (rank + this), since the commonest are nobody's best
TIMED = 1_000
RECORD_COLUMNS = (
    "id row_id url title site url_key title_key body_key stock_key simhash paragraphs indexed_as"
    " tie tie_layer tie_id standing row_state verdict reason gone reviewed decided_at"
)


def insert(gate, table, columns, lines, if_free=False):
    marks = ", ".join(["?" if gate.catalog.db.dialect == "sqlite" else "%s"] * len(columns.split()))
    statement = f"INSERT INTO {table} ({', '.join(columns.split())}) VALUES ({marks})"
    if if_free and gate.catalog.db.dialect == "mysql":
        statement = statement.replace("INSERT", "INSERT IGNORE")
    elif if_free:
        statement += " ON CONFLICT DO NOTHING"
    with gate.catalog.db.locked() as connection:
        cursor = connection.connection.cursor()
        if gate.catalog.db.dialect != "postgresql" or if_free:
            cursor.executemany(statement, lines)
            return
        with cursor.copy(f"COPY {table} ({', '.join(columns.split())}) FROM STDIN") as copy:
            for line in lines:
                copy.write_row(line)


def filler(record_id, row_id, first_id, chance):
    """Return a row and its record."""
    site = f"filler{row_id % 500}.example"
    url, title = f"https://{site}/news/{row_id}.html", f"The headline of filler article {row_id}"
    digest = digest_of(Row(row_id, title, "<p>Filler</p>", url, PostState.PUBLISHED))
    keys = [chance.getrandbits(63) for _ in range(3)]
    is_surplus = record_id > first_id and chance.random() < SURPLUS
    tie = (
        ("sure", "near", chance.randrange(first_id, record_id))
        if is_surplus
        else ("none", None, None)
    )
    return (title, "<p>Filler</p>", url), (
        *(record_id, row_id, url, title, site, *keys, row_id % 500),
        *(chance.randbytes(32), chance.randbytes(60), digest, *tie),
        *("stored", "published", "new", "no stored article matches it", 0, 0, int(time.time())),
    )


def vocabulary(gate, texts, numbers):
    """Store the real texts' terms as the sample, and return all terms, the most used first."""
    every = [terms_of(text.fingerprint.part()) for text in texts]
    counts = TermCounts((terms.script, terms.sample) for terms in every)
    with gate.catalog.transaction():
        for record, terms in zip(
            gate.catalog.where(f"id > 0 LIMIT {len(every)}"), every, strict=False
        ):
            gate.catalog.sample(record, terms)
    used = Counter(key % 2**32 for terms in every for key in term_keys(terms, counts)[0].probes)
    real = np.array([term for term, _ in used.most_common()], np.uint64)
    return np.append(real, numbers.integers(2**32, size=VOCABULARY - len(real), dtype=np.uint64))


def filler_keys(terms, count, numbers):
    """Return a line of 59 keys for each filler: runs, SimHash bands, terms and pairs of terms."""
    spread = (VOCABULARY / ZIPF_OFFSET + 1) ** numbers.random((count, 16))
    best, shift = terms[(ZIPF_OFFSET * (spread - 1)).astype(int)], np.uint64(32)
    one, other = (best[:, side[:20]] for side in np.tril_indices(16, -1))
    columns = [
        numbers.integers(2**64, size=(count, RUNS), dtype=np.uint64),
        numbers.integers(2**24, size=(count, 7), dtype=np.uint64)
        + np.arange(7, dtype=np.uint64) * 2**24,
        best << shift | best,
        np.minimum(one, other) << shift | np.maximum(one, other),
    ]
    return np.hstack(columns).view(np.int64)


def fill(url, size, articles):
    chance = random.Random(size)
    with ArticleGate.open(CmsConfig(url)) as gate:
        # For this connection only, which is not the timed one.
        if gate.catalog.db.dialect == "sqlite":
            gate.catalog.run("PRAGMA cache_size = -600000")
            gate.catalog.run("PRAGMA synchronous = OFF")
        prefix, first = prefix_for(gate.target.name), gate.catalog.revision + 1
        highest = gate.target.rows.highest_id()
        count = size - gate.target.rows.count()
        for start in range(0, count, CHUNK):
            numbers = range(start, min(start + CHUNK, count))
            made = [filler(first + n, highest + 1 + n, first, chance) for n in numbers]
            insert(gate, "cs_article", "title content source_url", [row for row, _ in made])
            insert(gate, f"{prefix}_records", RECORD_COLUMNS, [record for _, record in made])
        numbers = np.random.default_rng(size)
        texts = [ArticleText(each.title, as_html(each.content), each.url) for each in articles]
        keys = filler_keys(vocabulary(gate, texts, numbers), count, numbers)
        distinct, places = np.unique(keys, return_index=True)
        owners = first + places // keys.shape[1]
        for start in range(0, len(distinct), CHUNK * 10):
            some = (column[start : start + CHUNK * 10].tolist() for column in (distinct, owners))
            insert(gate, f"{prefix}_anchors", "run record_id", zip(*some, strict=True), True)
        sketches = (text.fingerprint.sketch() for text in texts)
        probes = {run for sketch in sketches if sketch for run in sketch.probes}
        common = [(run, first + run % count) for run in probes if run % 100 < 100 * COMMON_RUNS]
        insert(gate, f"{prefix}_anchors", "run record_id", common, True)
        with gate.catalog.db.locked():
            gate.catalog.set_fact("revision", first + count)
            for text in texts:
                for found in DuplicateFinder(
                    gate.catalog, text, DedupOptions(), bool
                ).related_records():
                    if found.id >= first and found.row_id < highest + count:
                        words = chance.choice(texts).text.replace("，", " ").split()
                        content = as_html(" ".join(chance.sample(words, len(words))))
                        gate.catalog.run(
                            "UPDATE cs_article SET content = ? WHERE id = ?", content, found.row_id
                        )


def timed(work, items):
    """Describe the wall time and the mean CPU time of `work`, and the peak memory."""
    work(items[0])
    walls, cpu = [], time.process_time()
    for item in items[1:]:
        started = time.perf_counter()
        work(item)
        walls.append((time.perf_counter() - started) * 1000)
    cpu = (time.process_time() - cpu) * 1000 / len(walls)
    median, slow = statistics.median(walls), statistics.quantiles(walls, n=20)[-1]
    return (
        f"mean {statistics.mean(walls):5.2f} ms  median {median:5.2f} ms  p95 {slow:5.2f} ms"
        f"  CPU {cpu:5.2f} ms  memory {peak_megabytes():5,.0f} MB"
    )


def peak_megabytes():
    # ru_maxrss would include what the parent held when it started this process.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def time_gate(url, lines):
    from benchmarks.dedup import Score

    verdicts = []
    with ArticleGate.open(CmsConfig(url)) as gate:
        times = timed(lambda each: verdicts.append(gate.publish(each).kind), articles_of(lines))
    return f"{times}\n    {Score().add(lines, verdicts)}"


def articles_of(lines):
    return [Article(line["title"], line["content"], line["url"]) for line in lines]


def time_disk(folder):
    """Time what every durable commit must wait for, which other programs' writes can stretch."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        return timed(lambda data: os.fsync(file.write(data) and file), [bytes(COMMIT_BYTES)] * 200)


def time_simhash(size, articles):
    from simhash import Simhash, SimhashIndex

    index = SimhashIndex([(str(n), Simhash(random.getrandbits(64))) for n in range(size)], k=3)

    def judge(article):
        fingerprint = Simhash(Simhash(0)._tokenize(article.content))
        index.get_near_dups(fingerprint) or index.add(article.url, fingerprint)

    return timed(judge, articles)


def time_minhash(size, articles):
    from datasketch import LeanMinHash, MinHashLSH

    from benchmarks.dedup import minhash_of

    index, sketch = MinHashLSH(threshold=0.5, num_perm=128), LeanMinHash(minhash_of("filler"))
    numbers = np.random.default_rng(1)
    for number in range(size):
        sketch.hashvalues = numbers.integers(2**32, size=128, dtype=sketch.hashvalues.dtype)
        index.insert(number, sketch)

    def judge(article):
        sketch = minhash_of(article.content)
        index.query(sketch) or index.insert(article.url, sketch, check_duplication=False)

    return timed(judge, articles)


def time_start(url, size, folder):
    line = json.dumps(
        {"title": f"Start-up at {size}", "content": " ".join(f"w{size}x{n}" for n in range(99))}
    )
    command = [
        sys.executable,
        "-m",
        "freshcrawl",
        "publish",
        "-",
        "-s",
        f"FRESHCRAWL_CMS_URL={url}",
    ]
    started, cpu = time.perf_counter(), children_cpu()
    subprocess.run(command, input=line, text=True, cwd=folder, check=True, capture_output=True)
    return f"{time.perf_counter() - started:.2f} s, CPU {children_cpu() - cpu:.2f} s"


def children_cpu():
    return sum(os.times()[2:4])


def time_queries(url):
    queries = {
        "held": review.held,
        "counts": review.counts,
        "audit": last_audit,
        "cleanup preview": cleanup_plan.preview,
    }
    with ArticleGate.open(CmsConfig(url)) as gate:
        for name, query in queries.items():
            started = time.perf_counter()
            query(gate)
            yield f"{name} {(time.perf_counter() - started) * 1000:.0f}"


def apart(function, *arguments):
    """Run in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def samples(folders, parts):
    """Deal some of the clusters out, so that each size gets articles that are new to the store."""
    lines = []
    for path in sorted(path for folder in folders for path in folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            for line in map(json.loads, file):
                lines.append(line | {"cluster": f"{path.name} {line['cluster']}"})
    hands = max(len(lines) // TIMED, parts)
    return [
        [line for line in lines if crc32(line["cluster"].encode()) % hands == part]
        for part in range(parts)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--peers-up-to", type=int, default=100_000, metavar="SIZE")
    parser.add_argument("--cms-url")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url = args.cms_url or f"sqlite:///{folder}/cms.sqlite3"
        with ArticleGate.open(CmsConfig(url)) as gate:
            if gate.target.rows.highest_id():
                parser.error("--cms-url: the database holds articles; give an empty one")
        for size, lines in zip(
            sorted(args.sizes), samples(args.folders, len(args.sizes)), strict=True
        ):
            articles = articles_of(lines)
            fill(url, size, articles)
            os.sync()  # or the first commits would wait for all that was just written
            print(f"{size:,} stored, {len(articles):,} timed")
            print(f"  freshcrawl, with its write   {apart(time_gate, url, lines)}")
            print(f"  a bare write and fsync       {apart(time_disk, folder)}")
            if size <= args.peers_up_to:
                print(f"  SimhashIndex, in memory      {apart(time_simhash, size, articles)}")
                print(f"  MinHash LSH, in memory       {apart(time_minhash, size, articles)}")
            print(f"  `publish` of one line        {time_start(url, size, folder)}")
            print(f"  queries (ms)                 {', '.join(time_queries(url))}", flush=True)


if __name__ == "__main__":
    main()
