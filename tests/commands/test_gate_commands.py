"""publish, backfill, audit, cleanup, sweep and review, as an operator runs them."""

import json

import pytest

from tests.support.cli import freshcrawl
from tests.support.databases import sql
from tests.support.gates import old_table
from tests.support.prose import article, paragraphs, retold, reworded, text

REPOST = article(1, url="https://origin.example/again", content=reworded(1))


def jsonl(*articles):
    lines = ({"url": a.url, "title": a.title, "content": a.content} for a in articles)
    return "".join(json.dumps(line) + "\n" for line in lines)


def parsed(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.fixture
def cli(tmp_path, sqlite_url):
    def run(*args, stdin=None, status=0):
        done = freshcrawl(*args, cwd=tmp_path, env={"FRESHCRAWL_CMS_URL": sqlite_url}, stdin=stdin)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def test_bad_lines_are_rejected_by_number_and_the_rest_are_stored(cli, tmp_path, sqlite_url):
    lines = (
        jsonl(article(1)) + '{oops\n{"title": "No content"}\n' + jsonl(article(1, "b"), article(2))
    )
    dry = parsed(cli("publish", "-", "--json", "--dry-run", stdin=lines, status=1))
    assert sql(sqlite_url, "SELECT id FROM cs_article") == []
    (tmp_path / "in.jsonl").write_text(lines)
    done = cli("publish", "in.jsonl", "--json", status=1)
    wet = parsed(done)
    expected = ["new", "rejected", "rejected", "duplicate", "new"]
    assert [line["verdict"] for line in dry] == [line["verdict"] for line in wet] == expected
    assert [line["reason"][:7] for line in wet[1:3]] == ["line 2:", "line 3:"]
    assert wet[3] | {"reason": ""} == {
        "url": "https://b.example/1",
        "verdict": "duplicate",
        "layer": "hash",
        "method": None,
        "article_id": None,
        "match_id": 1,
        "match_url": "https://origin.example/1",
        "similarity": 1.0,
        "reason": "",
    }
    assert "already exists, skipped" in done.stderr
    assert "cannot be read" in cli("publish", "missing.jsonl", status=2).stderr


def test_a_source_lends_its_switches_and_a_person_decides_the_rest(cli, tmp_path, sqlite_url):
    (tmp_path / "seeds").mkdir()
    source = 'start_urls = ["https://origin.example/"]\n[dedup]\ndeferred = true\n'
    (tmp_path / "seeds" / "news.toml").write_text(source)
    assert (
        "pending" in cli("publish", "-", "--source", "news", stdin=jsonl(article(1), REPOST)).stdout
    )
    assert "1 published, 0 unpublished as duplicates, 1 held" in cli("sweep").stdout
    assert REPOST.url in cli("review").stdout
    assert text(1)[3:20] in cli("review", "--show", REPOST.url).stdout
    assert "no article is known as 999" in cli("review", "--accept", "all", 999, status=2).stderr
    [accepted] = parsed(cli("review", "--accept", "all", "--source", "news", "--json"))
    assert (accepted["verdict"], accepted["article_id"]) == ("new", 2)
    assert sql(sqlite_url, "SELECT DISTINCT status FROM cs_article") == [("published",)]


def test_review_shows_the_terms_that_a_rewrite_shares_with_its_match(cli):
    cli("publish", "-", stdin=jsonl(article(1), retold(1)))
    kept, replaced = paragraphs(1)[0].split()[:2]
    shown = cli("review", "--show", retold(1).url).stdout
    assert "(method: rewrite)" in shown and shown.count(f"[{kept}]") == 2
    [entry] = parsed(cli("review", "--show", retold(1).url, "--json"))
    assert kept in entry["shared_terms"] and replaced not in entry["shared_terms"]


def test_an_old_table_is_indexed_audited_cleaned_and_restored(cli, sqlite_url):
    old_table(
        sqlite_url, article(1), article(1), article(1, "b"), article(1, "c", content=reworded(1))
    )
    assert "Added column cs_article.content_hash" in cli("backfill", "--add-columns").stdout
    before = sql(sqlite_url, "SELECT * FROM cs_article")
    assert "3 surplus" in cli("audit").stdout
    [found] = parsed(cli("audit", "--json"))
    assert [found[key] for key in ("articles", "same_source", "cross_source", "rewritten")] == [
        4,
        1,
        1,
        1,
    ]
    assert "would remove 3 rows" in cli("cleanup").stdout
    [cleaned] = parsed(cli("cleanup", "--apply", "--json"))
    assert (cleaned["removed"], sql(sqlite_url, "SELECT id FROM cs_article")) == (3, [(1,)])
    assert cleaned["backup"] in cli("cleanup", "--undo", "nonsense", status=2).stderr
    cli("cleanup", "--undo", cleaned["backup"])
    assert sql(sqlite_url, "SELECT * FROM cs_article") == before
