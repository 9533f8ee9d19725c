"""Scores extraction with no rules on labelled pages, beside trafilatura and readability-lxml.

    python -m benchmarks.extraction DATA_DIR [--preview] [--worst N]

DATA_DIR holds LANGUAGE.jsonl.gz files. Each line has `id`, `url`, `html`, and the expected `body`,
`title` and `date` (YYYY-MM-DD). `url`, `title` and `date` may be null.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean

import lxml.html
import readability
import trafilatura

from freshcrawl.extract.document import Document
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uac00-\ud7af"
TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
CHINA = timezone(timedelta(hours=8))
# The real address is withheld, as it is from `preview`, so that no date is read from a URL.
URL = "http://localhost/pages/page.html"


@dataclass(frozen=True)
class Result:
    text: str = ""
    title: str | None = None
    date: datetime | None = None


def tokens(text):
    return TOKEN.findall(unicodedata.normalize("NFKC", text or "").casefold())


def f1(found, expected):
    """The F1 of the two texts' multisets of 4-token shingles."""
    first, second = (
        Counter(zip(t, t[1:], t[2:], t[3:], strict=False)) for t in map(tokens, (found, expected))
    )
    total = first.total() + second.total()
    return 2 * (first & second).total() / total if total else 1.0


def falls_on(date, day):
    if date is None:
        return False
    readings = [date, date.astimezone(CHINA)] if date.tzinfo else [date]
    return any(reading.date().isoformat() == day for reading in readings)


def with_freshcrawl(page):
    article = ArticleReader(Rules()).read(Document(page["html"], URL), expect_article=True).article
    return Result(article.text, article.title, article.published_at) if article else Result()


def with_trafilatura(page):
    found = trafilatura.bare_extraction(
        page["html"], url=URL, with_metadata=True, include_comments=False
    )
    if found is None:
        return Result()
    return Result(found.text, found.title, found.date and datetime.fromisoformat(found.date))


def with_readability(page):
    document = readability.Document(page["html"])
    return Result(lxml.html.fromstring(document.summary()).text_content(), document.short_title())


def through_preview(pages):
    """Serve the pages on loopback, and read them with the installed command."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            number = re.fullmatch(r"/pages/(\d+)\.html", self.path)
            body = pages[int(number[1])]["html"].encode(errors="replace") if number else b""
            self.send_response(200 if number else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/pages/{n}.html" for n in range(len(pages))]
        command = [Path(sys.executable).with_name("freshcrawl"), "preview", "--json", *urls]
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output([*command, "-s", "DOWNLOAD_DELAY=0"], cwd=folder)
        server.shutdown()
    for line in map(json.loads, output.splitlines()):
        date = line["published_at"] and datetime.fromisoformat(line["published_at"])
        yield Result(line["text"] or "", line["title"], date)


def report(name, pages, results, milliseconds):
    pairs = list(zip(pages, results, strict=True))
    titles = [tokens(r.title) == tokens(p["title"]) for p, r in pairs if p["title"]]
    dates = [falls_on(r.date, p["date"]) for p, r in pairs if p["date"]]
    body = mean(f1(r.text, p["body"]) for p, r in pairs)
    shares = (f"{sum(hits)}/{len(hits)}" for hits in (titles, dates))
    print(f"| {name} | {body:.3f} | {' | '.join(shares)} | {milliseconds} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--preview", action="store_true", help="also run `freshcrawl preview`")
    parser.add_argument("--worst", type=int, default=0, help="name the N worst pages")
    arguments = parser.parse_args()
    files = sorted(arguments.data.glob("*.jsonl.gz"))
    if not files:
        parser.error(f"{arguments.data} holds no .jsonl.gz file")
    for path in files:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            measure(path.name.partition(".")[0], [json.loads(line) for line in lines], arguments)


def measure(language, pages, arguments):
    print(f"\n| {language}, {len(pages)} pages | body F1 | title | date | CPU ms a page |")
    print("| --- | --- | --- | --- | --- |")
    for method in (with_trafilatura, with_readability, with_freshcrawl):
        method(pages[0])  # imports and caches are not a cost of each page
        start = time.process_time()
        results = [method(page) for page in pages]
        cost = (time.process_time() - start) * 1000 / len(pages)
        report(method.__name__.removeprefix("with_"), pages, results, f"{cost:.1f}")
    if arguments.preview:
        report("freshcrawl preview", pages, through_preview(pages), "")
    scores = sorted((f1(r.text, p["body"]), p["id"]) for p, r in zip(pages, results, strict=True))
    for score, name in scores[: arguments.worst]:
        print(f"{score:.3f} {name}")


if __name__ == "__main__":
    main()
