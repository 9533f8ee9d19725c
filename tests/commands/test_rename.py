"""`rename`: all that is known of a source follows it, and nothing is fetched or published twice."""

import json
from contextlib import closing

import pytest

from freshcrawl.config.seeds import find_source
from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.monitor import renaming
from tests.support.novels import book, serve
from tests.support.site import Reply, article_html


def lines(project, *args):
    return [json.loads(line) for line in project.run(*args, "--json").stdout.splitlines()]


def health(project):
    (source,) = project.json("status")["sources"]
    return source


def test_pages_articles_runs_and_health_follow_and_a_rollback_holds(project, site):
    site.news(2)
    site.put("/news/3.html", article_html("Only in the list"))
    site.replies["/api"] = Reply(json.dumps([{"url": "/news/3.html"}]))
    project.source(
        "old", site, f'[[lists]]\nurl = "{site.url("/api")}"\nform = {{ p = "{{page}}" }}'
    )
    project.crawl("old")
    (run,) = lines(project, "history")
    project.run("rollback", run["run"], "--apply")
    before, rows = health(project), project.rows()

    assert project.json("rename", "old", "新")["pages"] == before["pages"]
    assert health(project) == json.loads(json.dumps(before).replace('"old"', '"新"'))
    assert run["run"] in [each["run"] for each in lines(project, "history", "--source", "新")]
    site.take_hits()
    project.crawl("新")
    assert {(hit.path, hit.status) for hit in site.take_hits()} == {("/", 304), ("/api", 200)}
    assert health(project)["pages"] == before["pages"]
    site.put("/news/1.html", site.replies["/news/1.html"].body + b"<!-- other bytes -->")
    project.crawl("新", "all")
    assert project.rows() == rows


def test_the_pace_goes_on_where_it_was_even_after_an_interruption(project, site, monkeypatch):
    site.news(3)
    project.source("old", site, "[cms]\nper_day = 1")
    project.source("other", site)
    project.crawl("old")
    assert "already" in project.run("rename", "old", "Other").stderr
    (project.folder / "seeds" / "other.toml").unlink()
    seeds, cms = project.folder / "seeds", CmsConfig(f"sqlite:///{project.folder}/var/cms.sqlite3")
    with monkeypatch.context() as patch, closing(ArticleGate.open(cms)) as gate:
        patch.setattr(renaming, "move_file", lambda *_: 1 / 0)
        with project.frontier() as frontier, pytest.raises(ZeroDivisionError):
            renaming.rename_source(gate, frontier, seeds, "old", "new")
    assert 'to "new" was interrupted' in project.run("rename", "old", "third").stderr
    assert project.run("rename", "old", "new").returncode == 0
    assert find_source(seeds, "new").pace and health(project)["state"] == "ok"
    project.crawl("new")
    waiting = lines(project, "review", "--waiting")
    assert len(project.rows()) == 1 and len(waiting) == 2
    project.run("review", "--accept", str(waiting[0]["id"]))
    assert project.json("remove", "new")["articles"] == 2


def test_no_chapter_is_fetched_again(project, site):
    tide = book(1, "潮汐志", range(1, 4))
    serve(site, tide)
    project.source("old", site, "[serial]")
    project.crawl("old")
    project.run("rename", "old", "new")
    new = tide.write(4)
    serve(site, tide)
    site.take_hits()
    assert project.crawl("new").summary["new"] == 1
    assert {hit.path for hit in site.take_hits()} == {"/", tide.path, tide.chapter_path(new, 1)}
