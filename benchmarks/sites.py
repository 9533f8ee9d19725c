"""Whole saved sites, crawled with no rules by freshcrawl and by Scrapy with trafilatura.

    python -m benchmarks.sites FOLDER [SITE...] [--faults] [--add]

FOLDER holds a `SITE.json.gz` for each site, and the `score.py` that serves and scores them. With
no SITE, all are crawled. The two crawlers run at once on one core, so that other work on the
machine slows both alike. The site's server is not counted in their CPU. With `--add`, freshcrawl
crawls under the file that `add` writes, and its peer is freshcrawl with no rules.
"""

import argparse
import gzip
import importlib.util
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.crawl import measure
from tests.support.cli import command_line, environment

CRAWLERS = {"freshcrawl": "freshcrawl", "trafilatura": "Scrapy with trafilatura"}
WITH_ADD = {"add": "`add`, then `crawl`", "freshcrawl": "no rules"}
ROOT = Path(__file__).parents[1]


def load_scorer(folder):
    path = folder / "score.py"
    if not path.is_file():
        sys.exit(f"{path} does not exist; give the folder that holds the sites and their scorer")
    spec = importlib.util.spec_from_file_location("score", path)
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    return scorer


def crawl(crawler, url):
    """Return the published rows, and the seconds of CPU that they took."""
    # The pages link to live sites. A request for one would end at the site's own server.
    proxies = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder:
        if crawler != "trafilatura":
            settings = ["-sDOWNLOAD_DELAY=0", "-sCONCURRENT_REQUESTS_PER_DOMAIN=16"]
            command = command_line("crawl", "site", "-a", f"url={url}", *settings)
            if crawler == "add":
                adding = command_line("add", url, "--name=added", *settings)
                env = environment(**proxies)
                subprocess.run(adding, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
                command = command_line("crawl", "added", *settings)
            database, where = Path(folder, "var/cms.sqlite3"), "status = 'published'"
            cost = measure(command, folder, **proxies)
        else:
            database, where = Path(folder, "peer.sqlite3"), "1"
            command = [sys.executable, "-m", "benchmarks.crawl_peers", "whole", url, database]
            cost = measure(command, ROOT, **proxies)
        with closing(sqlite3.connect(database)) as db:
            db.row_factory = sqlite3.Row
            rows = [dict(row) for row in db.execute(f"SELECT * FROM cs_article WHERE {where}")]
    return rows, cost.cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sites", nargs="*", help="names such as `blog`, for blog.json.gz")
    parser.add_argument("--faults", action="store_true", help="list freshcrawl's faults")
    parser.add_argument("--add", action="store_true", help="compare `add`'s file with no rules")
    options = parser.parse_args()
    crawlers = WITH_ADD if options.add else CRAWLERS
    scorer = load_scorer(options.folder)
    paths = [options.folder / f"{name}.json.gz" for name in options.sites]
    paths = paths or sorted(options.folder.glob("*.json.gz"))
    if missing := [str(path) for path in paths if not path.is_file()]:
        sys.exit(f"no such site: {', '.join(missing)}")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    measures = ("ready", "stored", "junk", *scorer.READY, "tags", "category")
    shares, cpu = defaultdict(list), dict.fromkeys(crawlers, 0.0)
    for path in paths:
        site = json.loads(gzip.decompress(path.read_bytes()))
        with scorer.serving(site) as url, ThreadPoolExecutor() as pool:
            results = list(pool.map(crawl, crawlers, [url] * len(crawlers)))
        for crawler, (rows, seconds) in zip(crawlers, results, strict=True):
            held, applied, faults = scorer.score(site, rows)
            counted = [name for name in measures if applied[name]]
            for name in counted:
                shares[crawler, name].append(held[name] / applied[name])
            cpu[crawler] += seconds
            counts = ", ".join(f"{name} {held[name]}/{applied[name]}" for name in counted)
            name = path.name.removesuffix(".json.gz")
            print(f"{name}, {crawler}: {counts}, CPU {seconds:.1f} s", flush=True)
            for fault in faults if options.faults and crawler != "trafilatura" else ():
                print(f"    {fault}")
    print(f"\n| mean over {len(paths)} sites | {' | '.join(crawlers.values())} |")
    print("| --- | --- | --- |")
    for name in measures:
        each = (shares[crawler, name] for crawler in crawlers)
        means = (f"{statistics.mean(values):.3f}" if values else "-" for values in each)
        print(f"| `{name}` | {' | '.join(means)} |")
    ours, theirs = cpu.values()
    print(f"\nCPU: {ours:.1f} s against {theirs:.1f} s, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
