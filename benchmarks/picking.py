"""Point and click on saved sites: rules that are made on one post, and scored on all the others.

    python -m benchmarks.picking FOLDER SITE...

The clicks are simulated from a post's labels: on its title, on its date, and on a random piece of
its text. As in the console, four other posts help to choose each selector.
"""

import argparse
import gzip
import json
import random
import statistics
import time
from collections import Counter
from pathlib import Path

from benchmarks.sites import load_scorer
from freshcrawl.config.source import Source
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.document import Document
from freshcrawl.extract.picking import Part, pick
from freshcrawl.preview.samples import OTHER_ARTICLES, SavedPage, preview_saved

TRIALS = 3  # posts of each site on which rules are made
MEASURES = {Part.TITLE: "title", Part.CONTENT: "body", Part.PUBLISHED: "date"}


def clicks(scorer, post, doc, chance):
    """Return the element that a person might click for each part that the page shows."""
    title, body = ("".join(scorer.tokens(post[key])) for key in ("title", "text"))
    menus = {node.mem_id for node in doc.tree.css("nav *, aside *, [class*=toc] > li *, script")}
    shown = [
        (node, own, "".join(scorer.tokens(own)))
        for node in doc.tree.css("body *")
        if node.mem_id not in menus and (own := node.text(deep=False).strip())
    ]
    titles = [node for node, _, words in shown if words == title]
    dates = [n for n, own, words in shown if words != title and _day(own) == post["date"]]
    texts = [node for node, _, w in shown if len(w) > 15 and w in body and w not in title]
    found = {
        Part.TITLE: sorted(titles, key=lambda node: node.tag != "h1"),
        Part.PUBLISHED: dates,
        Part.CONTENT: chance.sample(texts, len(texts)),
    }
    return {part: nodes[0] for part, nodes in found.items() if nodes}


def _day(text):
    date = parse_date(text) if len(text) < 60 else None
    return date.date().isoformat() if date else ""


def trial(scorer, site, chance, counts, seconds):
    def page(post):
        return SavedPage(f"http://127.0.0.1{post['path']}", site["pages"][post["path"]])

    first, *others = chance.sample(site["posts"], len(site["posts"]))
    doc, *samples = (Document(p.html, p.url) for p in map(page, [first, *others[:OTHER_ARTICLES]]))
    rules = {}
    for part, node in clicks(scorer, first, doc, chance).items():
        began = time.process_time()
        rules[part] = pick(part, node, doc, samples)
        seconds.append(time.process_time() - began)
    source = Source(name="picked", extract={r.key: r.value for r in rules.values() if r})
    for post in others:
        preview = preview_saved(source, page(post))
        checks = scorer.judge(post, preview.as_json() | {"tags": ""})
        for part, rule in rules.items():
            if (measure := MEASURES[part]) in checks:
                counts[measure, "all"] += 1
                counts[measure] += bool(rule) and part not in preview.missed and checks[measure]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sites", nargs="+")
    options = parser.parse_args()
    scorer, total, seconds = load_scorer(options.folder), Counter(), []

    def line(name, counts):
        print(name, *(f"{m} {counts[m]}/{counts[m, 'all']}" for m in MEASURES.values()), sep="  ")

    for name in options.sites:
        with gzip.open(options.folder / f"{name}.json.gz") as file:
            site, counts = json.load(file), Counter()
        for seed in range(TRIALS):
            trial(scorer, site, random.Random(seed), counts, seconds)
        line(name, counts)
        total += counts
    line("all", total)
    print(f"CPU for a rule: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s")


if __name__ == "__main__":
    main()
