"""`status` and `doctor` say what is wrong with a source, and what to do."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from scrapy.settings import Settings

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.stats import CrawlStats, SourceHealth
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.monitor.health import ProblemCode, diagnose
from tests.support.site import Reply, article_html, list_html, paragraphs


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


PATTERN = "[links]\narticles = ['/news/']"
SELECTOR = '[extract]\ncontent = "div.article"'
NO_ARTICLE = list_html(["/"] * 9)


def story(site, path):
    return article_html(f"A report from {path}", paragraphs(site.url(path)))


def publish(site, count, prefix="/news/1", page=story):
    """Put new links at the top of the home page. `page` is a Reply, or makes a page's HTML."""
    paths = [f"{prefix}{number}.html" for number in range(count)]
    for path in paths:
        if isinstance(page, Reply):
            site.replies[path] = page
        else:
            site.put(path, page(site, path))
    shown = re.findall(r'href="(.*?)"', site.replies["/"].body.decode())
    site.put("/", list_html([*paths, *(path for path in shown if path not in paths)]))
    return paths


def redesigned(site, path):
    return story(site, path).replace('"article"', '"post"')


def test_one_crawl_shows_that_new_articles_are_missed_and_one_shows_the_repair(project, new_site):
    more = {
        "moved": PATTERN,
        "redirected": PATTERN,
        "layout": SELECTOR,
        "allowed": "[links]\nallow = ['/news/']",
    }
    more["author"] = '[extract]\nauthor = "h1"'
    names = [*more, "refused", "refused_elsewhere", "erring", "dead", "forbidden", "unread"]
    sites = {name: new_site() for name in names}
    for name, site in sites.items():
        site.news(4)
        project.source(name, site, more.get(name, ""))
    project.crawl("sources")
    assert problems(project) == {name: [] for name in names}

    publish(sites["moved"], 8, "/post/")
    for path in publish(sites["redirected"], 2):
        sites["redirected"].put(f"/post/{path[6:]}", story(sites["redirected"], path))
        sites["redirected"].redirect(path, f"/post/{path[6:]}")
    publish(sites["layout"], 2, page=redesigned)
    sites["allowed"].put("/", list_html(["/news/", "/post/1.html", "/post/2.html"]))
    sites["allowed"].put("/news/", NO_ARTICLE)
    publish(sites["author"], 3, page=lambda *at: story(*at).replace("h1>", "h2>"))
    publish(sites["refused"], 10, page=Reply(status=403))
    publish(sites["refused_elsewhere"], 10, "/post/", Reply(status=403))
    publish(sites["erring"], 3, page=Reply(status=500))
    publish(sites["dead"], 3, page=Reply(status=404))
    publish(sites["forbidden"], 3)
    sites["forbidden"].replies["/robots.txt"] = Reply("User-agent: *\nDisallow: /news/1*.html")
    sites["forbidden"].replies["/robots.txt"].body += "\nAllow: /news/1.html$"
    publish(sites["unread"], 3, page=lambda *at: NO_ARTICLE)
    expected = {
        "moved": ["left_out"],
        "redirected": ["left_out"],
        "layout": ["selector"],
        "allowed": ["no_links"],
        "author": ["selector"],
        "refused": ["blocked"],
        "refused_elsewhere": ["blocked"],
        "erring": ["articles_fail"],
        "dead": ["articles_fail"],
        "forbidden": ["robots"],
        "unread": ["articles_fail"],
    }
    # Neither a retry nor the old articles, which go on answering, change what is said.
    for mode in ("due", "all"):
        said = project.crawl("sources", mode).stderr
        assert problems(project) == expected
        assert "source moved: 8 articles are at addresses that links.articles does not" in said
        assert "extract.content matched nothing on the last 2 articles" in said
        assert "source refused: the site blocks us: 10 pages were refused" in said

    for name in ("moved", "redirected"):
        project.source(name, sites[name], "[links]\narticles = ['/news/', '/post/']")
    project.source("layout", sites["layout"], '[extract]\ncontent = "div.article, div.post"')
    project.source("author", sites["author"])
    sites["allowed"].news(4)
    del sites["forbidden"].replies["/robots.txt"]
    for name, count in {"refused": 10, "erring": 3, "dead": 3, "unread": 3}.items():
        publish(sites[name], count)
    publish(sites["refused_elsewhere"], 10, "/post/")
    assert project.crawl("sources").summary["new"] == 8 + 2 + 2 + 10 + 10 + 4 * 3
    assert problems(project) == {name: [] for name in names}


def test_what_a_working_site_does_raises_no_problem(project, new_site):
    more = {
        "filtered": "[filter]\ninclude = ['absent']",
        "paced": "[cms]\nper_day = 1",
        "one_section": PATTERN,
        "members": "",
        "closed_tags": "",
        "one_gallery": SELECTOR,
        "renamed": "",
    }
    sites = {name: new_site() for name in more}
    for name, site in sites.items():
        old = site.news(4)
        project.source(name, site, more[name])
    publish(sites["one_section"], 12, "/sport/")
    project.crawl("sources")

    publish(sites["filtered"], 3), publish(sites["paced"], 3)
    publish(sites["one_section"], 3, "/sport/2")
    publish(sites["members"], 3), publish(sites["members"], 3, "/news/2", Reply(status=403))
    publish(sites["members"], 3, "/news/3", Reply(status=500))
    publish(sites["closed_tags"], 1), publish(sites["closed_tags"], 6, "/tag/", Reply(status=403))
    publish(sites["one_gallery"], 1, page=redesigned)
    renamed = sites["renamed"]
    for path in old:
        renamed.replies[path.replace("news", "post")] = renamed.replies.pop(path)
    renamed.put("/", list_html([path.replace("news", "post") for path in old]))
    for mode in ("due", "all", "all"):
        project.crawl("sources", mode)
        assert problems(project) == {name: [] for name in more}

    counts = {each["name"]: each for each in project.json("status")["sources"]}
    assert (counts["renamed"]["stored_articles"], counts["renamed"]["articles"]) == (4, 8)
    assert (counts["filtered"]["stored_articles"], counts["paced"]["stored_articles"]) == (0, 1)
    assert sum(each["stored_articles"] for each in counts.values()) == len(project.rows())


def test_a_source_that_the_first_release_crawled_is_judged_at_once(project, site):
    site.news(3), publish(site, 2, "/sport/")
    project.source("news", site, PATTERN)
    project.crawl("news")
    with project.frontier() as frontier:
        stored = frontier.get_state("news", "vitals")
        del stored["recent"]
        frontier.set_state("news", "vitals", stored)
    publish(site, 2, "/sport/2"), publish(site, 3, "/post/")
    assert "3 articles are at addresses" in project.crawl("news").stderr


def test_articles_that_the_cms_refuses_are_a_problem_until_it_takes_them(project, site):
    site.news(2)
    project.source("news", site)
    project.crawl("news")
    with closing(sqlite3.connect(project.folder / "var" / "cms.sqlite3")) as db:
        db.execute("CREATE UNIQUE INDEX refuses ON cs_article (status) WHERE id > 1")
        publish(site, 3)
        project.crawl("news", status=1)
        assert problems(project) == {"news": ["unstored"]}
        db.execute("DROP INDEX refuses")
    assert project.crawl("news").summary["new"] == 3
    assert problems(project) == {"news": []}


def test_a_long_crawl_does_not_overwrite_what_another_has_found(tmp_path):
    with closing(SqliteFrontier(tmp_path / "frontier.sqlite3")) as frontier:
        watching, other = (CrawlStats(frontier, None, Settings()) for _ in range(2))
        for stats in (watching, other, watching):
            stats.health("news").barriers += 1
            stats.count_fetch("news", 1)
            stats.save()
        assert SourceHealth.load(frontier, "news").barriers == 3


def test_a_site_that_is_down_is_reported_as_that(project, new_site):
    closed, busy = new_site(), new_site()
    busy.fallback = Reply(status=503)
    project.source("closed", closed), project.source("busy", busy)
    closed.close()
    said = project.crawl("sources").stderr
    assert f"closed: {closed.host}: the site is down or cannot be reached (the connection" in said
    assert f"busy: {busy.host}: the site is down or overloaded" in said
    assert said.count("robots.txt") == 2  # the 503's cause, in the log and in the problem
    assert problems(project) == {"closed": ["start_fails"], "busy": ["start_fails"]}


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
