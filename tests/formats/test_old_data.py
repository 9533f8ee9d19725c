"""Data that an earlier version stored opens whole.

Each NAME-N.sql is a dump of what `freshcrawl demo` left at format version N. Never regenerate one:
a new format gets a new dump beside it, and a migration that makes the old ones pass.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from freshcrawl.demo.site import load_articles


@pytest.fixture(params=[1])
def old(request, project):
    (project.folder / "var").mkdir()
    for name in ("cms", "frontier"):
        dump = Path(__file__).with_name(f"{name}-{request.param}.sql").read_text("utf-8")
        with closing(sqlite3.connect(project.folder / "var" / f"{name}.sqlite3")) as db:
            db.executescript(dump)
    return project


def test_the_frontier_keeps_its_pages_and_their_history(old):
    counts = {each["name"]: each["articles"] for each in old.json("status")["sources"]}
    assert counts == {"daily": 7, "digest": 4}
    (orchard,) = (url for url in old.urls() if "orchard" in url)
    explained = old.json("explain", orchard)
    assert (explained["visits"], explained["changes"]) == (2, 1)


def test_the_catalog_still_knows_each_article_by_url_hash_and_wording(old):
    row, library = old.rows()[0], load_articles()["library"]
    lines = [
        {"url": row["source_url"], "title": row["title"], "content": row["content"]},
        {"title": "另一个标题", "content": "\n".join(library.body)},
        {"title": library.title, "content": "\n".join(library.body).replace("读者", "市民")},
    ]
    done = old.run("publish", "-", "--json", stdin="\n".join(map(json.dumps, lines)))
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["verdict"], each["layer"]) for each in verdicts] == [
        ("unchanged", "url"),
        ("duplicate", "hash"),
        ("duplicate", "near"),
    ]
    assert old.run("review", "--accept", "all").returncode == 0
    assert len(old.rows()) == 8
