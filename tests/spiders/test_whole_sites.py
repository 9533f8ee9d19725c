"""What a crawl publishes of a site with lists, standing pages and barriers."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from freshcrawl.frontier.page import Outcome, Outlinks, PageKind
from tests.extract.pages import NAV
from tests.extract.test_signs import BARRIERS
from tests.support.redis import RedisServer
from tests.support.servers import wait_until
from tests.support.site import article_html, list_html, paragraphs

DATE = '<meta property="article:published_time" content="2024-03-05T10:00:00Z">'
POSTS = ["/posts/ferry/", "/posts/bridge/", "/posts/market/"]


def put_article(site, path, head="", title=None, **more):
    site.put(
        path, article_html(title or f"The story at {path}", paragraphs(path), head=head, **more)
    )


def teaser(path):
    link = f'<h2><a href="{path}">The story at {path}</a></h2>'
    text = "".join(f"<p>{each}</p>" for each in paragraphs(path))
    return f"<title>Science</title><h1>Science</h1><div>{link}<div>{text}</div></div>"


def paths_of(project, site):
    return {url.removeprefix(site.origin) for url in project.urls()}


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_fetching_does_not_decide_what_is_published(project, site, seed):
    """Each page links only to the next, so the shuffle sets the order of fetching."""
    others = ["/science/", "/about/", "/team/", "/posts/old/", "/posts/photo/"]
    order = random.Random(seed).sample(POSTS + others, 8)
    site.put("/", list_html(order[:1]))
    for path, following in zip(order, [*order[1:], "/"], strict=True):
        onward = f'<nav><a href="{following}">More</a></nav>'
        put_article(site, path, DATE * (path in POSTS), links=[following])
        if path == "/science/":
            site.put(path, teaser(POSTS[0]) + onward)
        elif path == "/posts/photo/":
            site.put(path, f'<title>Dawn</title><div><h1>Dawn</h1><img src="/a.jpg"></div>{onward}')
    summary = project.crawl(site).summary
    assert paths_of(project, site) == {*POSTS, "/posts/old/", "/posts/photo/"}
    assert (summary["fetched"], summary["new"], summary["errors"]) == (9, 5, 0)
    assert Counter(hit.path for hit in site.take_hits()) == Counter(["/", *order])


def test_a_waiting_page_outlives_its_run_and_is_judged_again_on_new_evidence(project, site):
    site.put("/", list_html(["/posts/old/"]))
    put_article(site, "/posts/old/", links=["/news/a/"])
    put_article(site, "/news/a/", DATE, links=["/news/b/"])
    put_article(site, "/news/b/", DATE, links=["/news/c/"])
    put_article(site, "/news/c/", DATE)
    project.crawl(site, CLOSESPIDER_PAGECOUNT=3)
    assert project.page(site, "/posts/old/").facts.is_kept is None
    project.crawl(site)
    assert project.page(site, "/posts/old/").facts.is_kept is False
    assert "/posts/old/" not in paths_of(project, site)

    site.put("/", list_html(["/posts/old/", POSTS[0]]))
    put_article(site, POSTS[0], DATE)
    assert project.crawl(site).summary["new"] == 2
    assert "/posts/old/" in paths_of(project, site)


@pytest.mark.slow
def test_watching_workers_share_the_evidence_through_redis(project, site):
    others = ["/about/", "/posts/old/"]
    site.put("/", list_html(others + POSTS))
    for path in others + POSTS:
        put_article(site, path, DATE * (path in POSTS))
    with RedisServer() as redis:
        for _ in range(2):
            project.start(site, "watch", REDIS_URL=redis.url)
        wait_until(lambda: "/posts/old/" in paths_of(project, site), "the undated post")
    assert paths_of(project, site) == {*POSTS, "/posts/old/"}


def test_barriers_are_not_published_and_their_pages_are_tried_again(project, site):
    site.put("/", list_html([*POSTS, "/login"]))
    site.put("/login", '<h1>Log in</h1><p>Give your name.</p><input type="password">')
    site.put("/consent?back=1", BARRIERS["consent"].replace(NAV, ""))
    site.redirect(POSTS[0], "/consent?back=1", 302)
    site.redirect(POSTS[1], "/login", 302)
    put_article(site, POSTS[2], DATE)
    assert project.crawl(site).summary["errors"] == 2
    [whole] = project.rows()

    for path in POSTS[:2]:
        put_article(site, path, DATE)
    assert project.crawl(site).summary["new"] == 2

    box = "<div>The rest is for subscribers only.</div>"
    title, start = whole["title"], paragraphs(POSTS[2])[:2]
    site.put(POSTS[2], article_html(title, start, head=DATE, after=box))
    assert project.crawl(site, "all").summary["errors"] == 1
    assert project.rows()[0] == whole


def test_a_stored_list_is_reported_when_an_upgrade_reads_it_afresh(project, site):
    site.put("/", list_html(["/science/1"]))
    put_article(site, "/science/1")
    project.crawl(site)
    page = project.page(site, "/science/1")
    with project.frontier() as frontier:
        old = replace(page, last_fetch=page.last_fetch._replace(rules_hash="an earlier release"))
        frontier.restore([(old, Outlinks())])
    site.put("/science/1", teaser(POSTS[0]))
    put_article(site, POSTS[0], DATE)
    assert project.crawl(site, "all").summary["errors"] == 0
    page = project.page(site, "/science/1")
    assert (page.kind, page.outcome) == (PageKind.LIST, Outcome.CHANGED)
    with closing(sqlite3.connect(project.folder / "var" / "cms.sqlite3")) as db:
        query = "SELECT url FROM freshcrawl_cs_article_records WHERE not_article"
        marked = db.execute(query).fetchall()
    assert marked == [(site.url("/science/1"),)]
