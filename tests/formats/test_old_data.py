"""Data that an earlier version stored opens whole.

version-1/ holds what that version's own program wrote: the SQLite dumps are of `freshcrawl demo`,
and record.py made the others. Never make a dump again. A new format gets a new folder, and a
migration that makes the old dumps pass.
"""

import json

import pytest

from tests.formats import dumps
from tests.formats.dumps import SITE, STORIES, read_json
from tests.formats.interface import load_sqlite
from tests.support.databases import sql


@pytest.fixture
def old(project):
    load_sqlite(project.folder)
    return project


@pytest.fixture(params=["mariadb", "postgresql"])
def old_cms(request, project):
    """The URL of a CMS of version 1, which `project` uses."""
    url = project.env["FRESHCRAWL_CMS_URL"] = request.getfixturevalue(f"{request.param}_url")
    dumps.load_cms(url)
    return url


@pytest.fixture
def old_redis(project, redis_server):
    dumps.load_redis(redis_server.client)
    project.env["REDIS_URL"] = redis_server.url
    project.write("seeds/daily.toml", dumps.SOURCE_FILE)
    return redis_server


def lines_of(project, command, stdin=None):
    done = project.run(*command.split(), "--json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def only(keys, values):
    return {key: values[key] for key in keys}


def articles(url):
    return sql(url, "SELECT id, title, content, source_url FROM cs_article ORDER BY id")


def test_the_frontier_keeps_its_pages_and_their_history(old):
    counts = {each["name"]: each["articles"] for each in old.json("status")["sources"]}
    assert counts == {"daily": 7, "digest": 4}
    (orchard,) = (url for url in old.urls() if "orchard" in url)
    explained = old.json("explain", orchard)
    assert (explained["visits"], explained["changes"]) == (2, 1)


def test_the_catalog_still_knows_each_article_by_url_hash_and_wording(old):
    row, library = old.rows()[0], STORIES["library"]
    lines = [
        {"url": row["source_url"], "title": row["title"], "content": row["content"]},
        {"title": "另一个标题", "content": "\n".join(library.body)},
        {"title": library.title, "content": "\n".join(library.body) + "\n欢迎转载，请注明出处。"},
        # One word that is replaced throughout may be another subject, so a person decides.
        {"title": library.title, "content": "\n".join(library.body).replace("读者", "市民")},
    ]
    verdicts = lines_of(old, "publish -", stdin="\n".join(map(json.dumps, lines)))
    assert [(each["verdict"], each["layer"]) for each in verdicts] == [
        ("unchanged", "url"),
        ("duplicate", "hash"),
        ("duplicate", "near"),
        ("review", "near"),
    ]
    assert old.run("review", "--accept", "all").returncode == 0
    assert len(old.rows()) == 9


def test_redis_keeps_its_counts_and_due_times(project, old_redis):
    (released,), status = read_json("mariadb-reports.json")["status"], project.json("status")
    keys = ("name", "pages", "articles", "queued", "failing", "retired", "crawled_at", "next_due")
    assert only(keys, status["sources"][0]) == only(keys, released["sources"][0])
    assert [only(released["next"][0], each) for each in status["next"]] == released["next"]
    assert old_redis.client.get("freshcrawl:format") != b"1"


@pytest.mark.parametrize("page", ["orchard", "missing"])
def test_redis_keeps_each_pages_history_plan_and_problem(project, old_redis, page):
    command = f"explain {SITE}/news/{page}.html"
    (released,), (explained,) = (
        read_json("mariadb-reports.json")[command],
        lines_of(project, command),
    )
    timeless = released.keys() - {"is_due", "reason", "chance_changed"}
    assert only(timeless, explained) == only(timeless, released)


def test_redis_keeps_its_links_hourly_counts_and_state(project, old_redis):
    assert project.json("frontier", "to-sqlite")["pages"] == 7
    (released,) = read_json("mariadb-reports.json")["status"]
    counts = released["sources"][0]["last_day"]
    with project.frontier() as frontier:
        (hour,) = frontier.hourly_counts(0)
        assert {name: getattr(hour.counts, name) for name in counts} == counts
        pages = {page.url: page for page in frontier.scan("daily")}
        home = pages.pop(f"{SITE}/")
        assert set(frontier.links(home.id).ids) >= {page.id for page in pages.values()}
        stored = read_json("redis.json")["freshcrawl:notes"][1]
        state = {f"{source}\0{name}": value for source, name, value in frontier.all_state()}
        assert state == {key: json.loads(text) for key, text in stored.items()}


@pytest.mark.parametrize("command", ["review", "review --skipped", "cleanup --backups"])
def test_the_catalog_reports_what_it_did_and_in_the_same_words(project, old_cms, command):
    name = "mariadb" if old_cms.startswith("mysql") else "postgresql"
    released = read_json(f"{name}-reports.json")[command]
    assert [only(released[0], each) for each in lines_of(project, command)] == released


def test_the_held_article_can_be_accepted(project, old_cms):
    assert project.run("review", "--accept", "all").returncode == 0
    _, title, content, url = articles(old_cms)[-1]
    assert (title, url) == ("Weekend read: the tide mill", f"{SITE}/news/mill.html")
    assert content.count("<p>") == len(STORIES["tides"].body) - 1
    assert lines_of(project, "review") == []


def test_the_cleanup_can_be_undone(project, old_cms):
    (backup,) = project.json("cleanup", "--backups")["backups"]
    assert project.json("cleanup", "--undo", backup["name"])["restored"] == 1
    text_at = {url: (title, content) for _, title, content, url in articles(old_cms)}
    assert text_at["https://mirror.example/library"] == text_at[f"{SITE}/news/library.html"]


@pytest.mark.parametrize("old_cms", ["mariadb"], indirect=True)
def test_the_journal_takes_back_the_write_that_was_interrupted(project, old_cms):
    *whole, (_, title, content, url) = articles(old_cms)
    assert title == STORIES["seals"].title
    project.json("backfill")
    assert articles(old_cms) == whole
    assert sql(old_cms, "SELECT * FROM freshcrawl_journal") == []
    line = json.dumps({"title": title, "content": content, "url": url})
    assert lines_of(project, "publish -", stdin=line)[0]["verdict"] == "new"


def test_the_stored_fingerprints_still_match(project, old_cms):
    library = "\n".join(STORIES["library"].body)
    lines = [
        *({"title": t, "content": c, "url": url} for _, t, c, url in articles(old_cms)[:3]),
        {"title": "另一个标题", "content": library},
        {"title": "又一个标题", "content": library + "\n欢迎转载，请注明出处。"},
        {"title": "再一个标题", "content": library.replace("读者", "市民")},
    ]
    verdicts = lines_of(project, "publish -", stdin="\n".join(map(json.dumps, lines)))
    assert [f"{each['verdict']} {each['layer']}" for each in verdicts] == [
        *["unchanged url"] * 3,
        "duplicate hash",
        "duplicate near",
        "review near",
    ]


def test_a_revisit_finds_nothing_changed(project, old_cms, old_redis):
    """Each page that an older version read is read afresh once, and then answers 304."""
    before, pages = articles(old_cms)[:3], read_json("site.json")
    with dumps.serve_site(pages) as statuses:
        summary = project.crawl("daily", "all").summary
        assert {statuses[path] for path in pages} == {200}
        project.crawl("daily", "all")
        assert {statuses[path] for path in pages} == {304}
    assert only(["unchanged", "new", "updated"], summary) == {
        "unchanged": len(pages),
        "new": 0,
        "updated": 0,
    }
    assert articles(old_cms) == before
