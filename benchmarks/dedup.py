"""Precision and recall of the gate, beside the simhash package's index and MinHash LSH.

    python -m benchmarks.dedup DATA... [--off SWITCH...] [--shuffle SEED] [--disturb]

DATA is a *.jsonl.gz file, or a folder of them. Each line has url, title, content, cluster and kind,
in order of arrival. An article is a duplicate if its cluster has appeared before. No method sees
the labels. MinHash LSH gets the threshold with the best F1 over all the files given, and is also
shown at the one with the best recall that flags at most 0.7% of the distinct articles.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from datasketch import MinHash, MinHashLSH
from simhash import Simhash, SimhashIndex

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import as_html, text_of
from freshcrawl.gate.gate import ArticleGate

AFRESH = "llm_open_ended"  # written anew from the facts, and reported beside the recall
THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
MAX_FALSE_ALARMS = 0.007


def by_gate(lines, options, methods):
    with (
        tempfile.TemporaryDirectory() as folder,
        ArticleGate.open(CmsConfig(f"sqlite:///{folder}/cms.sqlite3")) as gate,
    ):
        for line in lines:
            verdict = gate.publish(Article(line["title"], line["content"], line["url"]), options)
            methods[str(verdict.method or verdict.layer)] += verdict.layer is not None
            yield verdict.kind.value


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


def by_minhash(sketches, threshold):
    """The index gives candidates, whose estimated similarity must then reach the threshold."""
    index = MinHashLSH(threshold=threshold, num_perm=128)
    for number, sketch in enumerate(sketches):
        if any(sketch.jaccard(sketches[other]) >= threshold for other in index.query(sketch)):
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


@dataclass
class Score:
    counts: Counter = field(default_factory=Counter)
    missed: Counter = field(default_factory=Counter)
    wrong: Counter = field(default_factory=Counter)

    def add(self, lines, verdicts):
        seen = set()
        for line, verdict in zip(lines, verdicts, strict=True):
            is_copy, flagged = line["cluster"] in seen, verdict != "new"
            seen.add(line["cluster"])
            group = "distinct" if not is_copy else "afresh" if line["kind"] == AFRESH else "copy"
            self.counts.update([group, (group, verdict), (group, flagged)])
            self.missed[line["kind"]] += group == "copy" and not flagged
            self.wrong[line["kind"]] += flagged and not is_copy
        return self

    def share(self, group):
        return self.counts[group, True] / max(self.counts[group], 1)

    @property
    def f1(self):
        right = self.counts["copy", True]
        return 2 * right / max(right + self.wrong.total() + self.counts["copy"], 1)

    def __str__(self):
        counts = self.counts
        flagged = max(counts["copy", True] + self.wrong.total(), 1)
        review = (counts["copy", "review"] + counts["distinct", "review"]) / flagged
        return (
            f"precision {counts['copy', True] / flagged:.3f}"
            f"  recall {self.share('copy'):.3f} of {counts['copy']:<4}"
            f"  distinct flagged {self.wrong.total():3} ({self.share('distinct'):.2%})"
            f"  wrongly dropped {counts['distinct', 'duplicate']:3}  for review {review:6.1%}"
            + (f"  afresh {self.share('afresh'):.2f}" if counts["afresh"] else "")
        )


def total(files, verdicts):
    score = Score()
    for name, lines in files.items():
        score.add(lines, verdicts[name])
    return score


def report(method, files, verdicts):
    print(method)
    for name in [*files, "all"]:
        score = total(files if name == "all" else {name: files[name]}, verdicts)
        print(f"  {name:<14} {score}")
        if method.startswith("freshcrawl") and name != "all":
            print(f"{'':<17}missed {dict(+score.missed)}, wrongly flagged {dict(+score.wrong)}")


def report_peers(files):
    report("simhash", files, {name: list(by_simhash(lines)) for name, lines in files.items()})
    sketches = {name: [minhash_of(line["content"]) for line in files[name]] for name in files}
    runs = {t: {name: list(by_minhash(sketches[name], t)) for name in files} for t in THRESHOLDS}
    scores = {threshold: total(files, runs[threshold]) for threshold in THRESHOLDS}
    careful = [t for t in THRESHOLDS if scores[t].share("distinct") <= MAX_FALSE_ALARMS]
    for threshold in sorted({max(THRESHOLDS, key=lambda t: scores[t].f1), *careful[:1]}):
        report(f"MinHash LSH at {threshold}", files, runs[threshold])


def read(path, args):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        lines = [json.loads(line) for line in file]
    lines = disturbed(lines) if args.disturb else lines
    if args.shuffle is not None:
        random.Random(args.shuffle).shuffle(lines)
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--off", nargs="+", default=[], choices=["title", "shingles", "rewrites"])
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="change the order of arrival")
    parser.add_argument("--disturb", action="store_true", help="make other kinds of copies")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    paths = [p for each in args.data for p in sorted(each.glob("*.jsonl.gz")) or [each]]
    for path in paths:
        if not path.is_file():
            parser.error(f"{path} is no .jsonl.gz file, and holds none")
    files = {path.name.partition(".")[0]: read(path, args) for path in paths}
    options, methods = DedupOptions(**dict.fromkeys(args.off, False)), Counter()
    started = time.process_time()
    verdicts = {name: list(by_gate(lines, options, methods)) for name, lines in files.items()}
    each = (time.process_time() - started) * 1000 / sum(map(len, files.values()))
    title = f"freshcrawl: CPU {each:.2f} ms an article, flagged by {dict(+methods)}"
    report(title, files, verdicts)
    if not args.no_peers:
        report_peers(files)


if __name__ == "__main__":
    main()
