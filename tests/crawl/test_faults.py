"""Whatever goes wrong, no article is lost and none is stored twice."""

import random
import signal
import time

import pytest

from tests.support.databases import sql
from tests.support.servers import free_port, wait_until
from tests.support.site import Reply, article_html, paragraphs

REFUSE = "CREATE TRIGGER refuse BEFORE {} ON cs_article {} BEGIN SELECT RAISE(ABORT, 'no'); END"


def everything(site, paths):
    return sorted(map(site.url, paths))


def test_kills_at_random_moments_lose_nothing_and_store_nothing_twice(project, site):
    paths, rng = site.news(120), random.Random(1)
    site.delay = 0.02
    for _ in range(6):
        target = len(site.hits) + rng.randint(2, 16)
        crawl = project.start(site, FRESHCRAWL_LEASE_SECONDS=3600)
        wait_until(lambda: len(site.hits) >= target or crawl.poll() is not None, "some requests")  # noqa: B023
        time.sleep(rng.random() * 0.1)
        crawl.kill()
        crawl.wait()
    assert len(project.rows()) < 120
    project.crawl(site, FRESHCRAWL_LEASE_SECONDS=3600)
    assert project.urls() == everything(site, paths)


@pytest.mark.parametrize("mode", ["due", "watch"])
def test_ctrl_c_stops_cleanly_and_the_next_run_goes_on(project, site, mode):
    paths = site.news(30)
    crawl = project.start(site, mode, DOWNLOAD_DELAY=0.3)
    wait_until(lambda: len(site.hits) > 4, "some requests")
    crawl.send_signal(signal.SIGINT)
    assert crawl.wait(30) == 0
    assert "stopped after" in crawl.log.read_text() and "Traceback" not in crawl.log.read_text()
    project.crawl(site)
    assert project.urls() == everything(site, paths)
    assert sorted(hit.path for hit in site.hits if hit.path in paths) == sorted(paths)


def test_two_runs_at_once_share_the_work(project, site):
    paths = site.news(60)
    site.delay = 0.2
    runs = [project.start(site), project.start(site)]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert project.urls() == everything(site, paths)
    assert sorted(hit.path for hit in site.hits if hit.path in paths) == sorted(paths)


def test_a_cms_that_is_down_is_one_line_with_no_password(project, site):
    site.news(2)
    url = f"mysql://cms:hunter2@127.0.0.1:{free_port()}/cms"
    done = project.crawl(site, status=1, FRESHCRAWL_CMS_URL=url)
    assert len(done.stderr.splitlines()) == 1 and "hunter2" not in done.stderr
    assert site.hits == []


def test_what_the_cms_refused_is_stored_by_the_next_run(project, site):
    paths = site.news(3)
    project.crawl(site)
    cms = f"sqlite:///{project.folder}/var/cms.sqlite3"
    sql(cms, REFUSE.format("INSERT", ""))
    sql(cms, REFUSE.format("UPDATE", "").replace("refuse", "refuse_edits"))
    paths = site.news(6)
    edited = [*paragraphs(site.url(paths[0])), "A line that was added later."]
    site.put(paths[0], article_html("Story number 1 of the day", edited))
    for _ in range(2):
        assert "4 pages could not be stored" in project.crawl(site, "all", status=1).stderr
    sql(cms, "DROP TRIGGER refuse"), sql(cms, "DROP TRIGGER refuse_edits")

    summary = project.crawl(site, FRESHCRAWL_BUDGET=1).summary

    assert (summary["new"], summary["updated"]) == (3, 1)
    assert project.urls() == everything(site, paths)


def test_a_cms_that_breaks_in_mid_crawl_stops_it_and_loses_nothing(project, site):
    paths = site.news(20)
    cms, page = f"sqlite:///{project.folder}/var/cms.sqlite3", site.replies["/"]
    site.replies["/"] = lambda hit: (sql(cms, "ALTER TABLE cs_article RENAME TO away"), page)[1]
    done = project.crawl(site, status=1)
    assert done.stderr.splitlines()[-1].startswith("error: The CMS database")
    site.replies["/"] = page
    sql(cms, "ALTER TABLE away RENAME TO cs_article")
    project.crawl(site)
    assert project.urls() == everything(site, paths)


def test_a_page_that_fails_once_is_tried_by_the_next_run(project, site):
    (path,) = site.news(1)
    page, site.replies[path] = site.replies[path], Reply(status=500)
    assert project.crawl(site).summary["errors"] == 1
    site.replies[path] = page
    assert project.crawl(site).summary["new"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["site"], "-a url=https://"),
        (["site", "-a", "url=ftp://a.example/"], "not a web address"),
        (["site", "-a", "url=not a url"], "not a web address"),
        (["site", "-a", "url={url}", "-a", "mode=weekly"], "use due, all or watch"),
        (["site", "-a", "url={url}", "-a", "mod=all"], "did you mean mode?"),
        (["site", "-a", "url={url}", "-s", "FRESHCRAWL_BUDGET=lots"], "FRESHCRAWL_BUDGET"),
        (["site", "-a", "url={url}", "-s", "FRESHCRAWL_POLICY=best"], "tianwang"),
        (["site", "-a", "url={url}", "-s", "DOWNLOAD_DELAY=soon"], "should be a number"),
        (
            ["site", "-a", "url={url}", "-s", "FRESHCRAWL_CMS_URL=oracle://u:hunter2@h/d"],
            "mysql://",
        ),
        (["stie"], "did you mean site?"),
        (["sources"], "freshcrawl add URL"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(project, site, arguments, words):
    done = project.run("crawl", *(each.format(url=site.url()) for each in arguments))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert words in done.stderr and "hunter2" not in done.stderr and site.hits == []


def test_ctrl_c_while_modules_are_loading_is_one_line(project):
    project.write("slow_settings.py", "raise KeyboardInterrupt")
    project.env["SCRAPY_SETTINGS_MODULE"] = "slow_settings"
    done = project.run("status")
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
