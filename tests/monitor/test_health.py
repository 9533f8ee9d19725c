"""`status` and `doctor` say what is wrong with a source, and what to do."""

import json

import pytest

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.monitor.health import ProblemCode, diagnose
from tests.support.site import Reply, article_html, list_html


def problems(project):
    done = project.run("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (not report["ok"])
    return {each["name"]: [p["problem"] for p in each["problems"]] for each in report["sources"]}


def test_a_healthy_source_with_a_few_bad_links_raises_no_alarm(project, site):
    site.put("/", list_html([*site.news(3), "/gone", "/admin", "/search"]))
    site.replies["/admin"] = Reply(status=403)
    site.replies["/robots.txt"] = Reply("User-agent: *\nDisallow: /search")
    project.source("news", site), project.source("later", site)
    project.crawl("news")

    assert problems(project) == {"later": [], "news": []}
    status = project.json("status")
    later, news = status["sources"]
    assert (later["state"], news["state"], news["articles"], news["failing"]) == ("new", "ok", 3, 3)
    assert news["last_day"]["new"] == 3
    assert [each["due"] for each in status["next"]] == sorted(
        each["due"] for each in status["next"]
    )
    assert site.url("/news/1.html") in project.run("status").stdout


def test_each_way_of_breaking_is_named_and_clears_when_mended(project, new_site):
    names = ["blocked", "robots", "selector", "start_fails", "no_links", "articles_fail"]
    sites = {name: new_site() for name in names}
    for name, site in sites.items():
        paths = site.news(3)
        project.source(name, site, '[extract]\ncontent = "div.article"')
    project.crawl("sources")
    for path in paths:
        sites["blocked"].replies[path] = Reply(status=403)
        sites["selector"].put(
            path, article_html(f"Redesigned {path}").replace('"article"', '"post"')
        )
        sites["articles_fail"].replies[path] = Reply(status=500)
    sites["robots"].replies["/robots.txt"] = Reply("User-agent: freshcrawl\nDisallow: /")
    sites["start_fails"].replies["/"] = Reply(status=404)
    sites["no_links"].put("/", list_html([f"https://elsewhere.example/{n}" for n in range(9)]))
    project.crawl("sources", "all")
    project.write("seeds/broken_file.toml", "start_url = 1")

    assert problems(project) == {name: [name] for name in [*names, "broken_file"]}
    assert "extract.content matched nothing" in project.run("status").stdout

    (project.folder / "seeds" / "broken_file.toml").unlink()
    for site in sites.values():
        site.news(3)
        site.replies.pop("/robots.txt", None)
    project.crawl("sources", "all")
    assert problems(project) == {name: [] for name in names}


def test_a_source_that_never_yields_is_reported_unless_it_is_paused(project, site):
    site.put("/", list_html(["/list"])), site.put("/list", list_html(["/"] * 9))
    project.source("news", site)
    project.crawl("news")
    assert problems(project) == {"news": ["no_articles"]}
    project.run("pause", "news")
    assert problems(project) == {"news": []}


@pytest.mark.parametrize(("folder", "level"), [(".", "ok"), ("missing", "error")])
def test_a_catalog_with_a_database_of_its_own_is_checked(project, folder, level):
    path = project.folder / folder / "catalog.sqlite3"
    done = project.run("doctor", "--json", "-s", f"FRESHCRAWL_CATALOG_URL=sqlite:///{path}")
    [check] = [each for each in json.loads(done.stdout)["checks"] if each["subject"] == "catalog"]
    assert check["level"] == level and "catalog.sqlite3" in check["message"]
    assert done.returncode == (level == "error") and not path.exists()


@pytest.mark.parametrize(
    ("gap", "days", "quiet", "stalled"),
    [(1, 30, 2, False), (1, 30, 6, True), (7, 9, 20, False), (0, 1, 20, False), (0, 1, 40, True)],
)
def test_silence_is_judged_by_the_sources_own_rhythm(gap, days, quiet, stalled):
    last = DAY + gap * (days - 1) * DAY
    health = SourceHealth(
        crawled_at=last + quiet * DAY, first_item_at=DAY, last_item_at=last, item_days=days
    )
    found = [problem.code for problem in diagnose(health, PageCounts(50, 40), [])]
    assert found == [ProblemCode.STALLED] * stalled
