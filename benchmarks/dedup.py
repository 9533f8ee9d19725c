"""Precision and recall of the gate, beside the simhash package's index and MinHash LSH.

    python -m benchmarks.dedup DATA_DIR [--shuffle SEED] [--disturb]

DATA_DIR holds *.jsonl.gz files whose lines have url, title, content, cluster and kind, in order of
arrival. An article is a duplicate if its cluster has appeared before. No method sees the labels.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from datasketch import MinHash, MinHashLSH
from simhash import Simhash, SimhashIndex

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.text import as_html, text_of
from freshcrawl.gate.gate import ArticleGate


def by_gate(lines):
    with (
        tempfile.TemporaryDirectory() as folder,
        ArticleGate.open(CmsConfig(f"sqlite:///{folder}/cms.sqlite3")) as gate,
    ):
        for line in lines:
            yield gate.publish(Article(line["title"], line["content"], line["url"])).kind.value


def by_simhash(lines):
    """The package as it comes: 64 bits, its own features, and an index within 3 bits."""
    index = SimhashIndex([], k=3)
    for number, line in enumerate(lines):
        text = text_of(as_html(line["content"]))
        try:
            fingerprint = Simhash(text)
        except OverflowError:  # a feature that occurs over 255 times, with NumPy 2
            fingerprint = Simhash(Simhash(0)._tokenize(text))
        if index.get_near_dups(fingerprint):
            yield "duplicate"
        else:
            index.add(str(number), fingerprint)
            yield "new"


def minhash_of(content):
    text = text_of(as_html(content)).lower()
    is_chinese = re.search("[\u4e00-\u9fff]", text)
    tokens, width = (re.findall(r"\w", text), 3) if is_chinese else (re.findall(r"\w+", text), 2)
    sketch = MinHash(num_perm=128)
    sketch.update_batch({" ".join(tokens[i : i + width]).encode() for i in range(len(tokens))})
    return sketch


def by_minhash(lines):
    index = MinHashLSH(threshold=0.5, num_perm=128)
    for number, line in enumerate(lines):
        sketch = minhash_of(line["content"])
        if index.query(sketch):
            yield "duplicate"
        else:
            index.insert(number, sketch)
            yield "new"


def disturbed(lines, seed=1):
    """Replace the file's copies by kinds that it lacks, made from clusters' first articles."""
    chance = random.Random(seed)
    firsts = list({line["cluster"]: line for line in reversed(lines)}.values())
    long = [line for line in firsts if len(line["content"]) > 800 and line["kind"] == "original"]
    copies = []
    for number, line in enumerate(chance.sample(long, min(500, len(long)))):
        text = text_of(as_html(line["content"])).strip()
        other = chance.choice(long)
        kind, content = chance.choice(list(_disturbances(text, chance).items()))
        title = other["title"][::-1]  # no help from the title
        url = f"https://copier{number % 40}.example/{number}"
        copies.append(line | {"kind": kind, "content": content, "url": url, "title": title})
    return firsts + copies


def _disturbances(text, chance):
    sentences = re.split(r"(?<=[。！？])|(?<=[.!?] )|\n", text)
    third = len(text) // 3
    return {
        "one paragraph": text.replace("\n", " "),
        "sentences shuffled": "\n".join(chance.sample(sentences, len(sentences))),
        "sentences dropped": "\n".join(s for s in sentences if chance.random() > 0.3),
        "middle third": text[third : 2 * third],
        "typos": "".join(c for c in text if c.isdigit() or chance.random() > 0.02),
        "watermarks": "".join(f"{s} www.copier.example 转载 " for s in sentences),
    }


def score(name, method, lines):
    started = time.process_time()
    verdicts = list(method(lines))
    each = (time.process_time() - started) / len(lines)
    seen, right, missed, wrong, lost = set(), 0, Counter(), Counter(), 0
    for line, verdict in zip(lines, verdicts, strict=True):
        is_copy, flagged = line["cluster"] in seen, verdict != "new"
        seen.add(line["cluster"])
        right += is_copy and flagged
        missed[line["kind"]] += is_copy and not flagged
        wrong[line["kind"]] += flagged and not is_copy
        lost += verdict == "duplicate" and not is_copy
    flagged = max(right + wrong.total(), 1)
    recall = right / (right + missed.total())
    print(
        f"  {name:<12} precision {right / flagged:.3f}  recall {recall:.3f}"
        f"  for review {verdicts.count('review') / flagged:5.1%}  wrongly dropped {lost:3}"
        f"  CPU {each * 1000:.2f} ms an article"
    )
    if method is by_gate:
        print(f"  {'':<12} missed {dict(+missed)}, wrongly flagged {dict(+wrong)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="change the order of arrival")
    parser.add_argument("--disturb", action="store_true", help="make other kinds of copies")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    files = sorted(args.folder.glob("*.jsonl.gz"))
    if not files:
        parser.error(f"{args.folder} holds no .jsonl.gz file")
    peers = {} if args.no_peers else {"simhash": by_simhash, "MinHash LSH": by_minhash}
    for path in files:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            lines = [json.loads(line) for line in file]
        if args.disturb:
            lines = disturbed(lines)
        if args.shuffle is not None:
            random.Random(args.shuffle).shuffle(lines)
        print(f"{path.name}: {len(lines):,} articles")
        for name, method in ({"freshcrawl": by_gate} | peers).items():
            score(name, method, lines)


if __name__ == "__main__":
    main()
