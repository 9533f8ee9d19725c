"""Hostile and endless pages hit a limit, and the crawl goes on."""

import gzip
import itertools

from tests.support.site import Reply, article_html, list_html

XML = {"Content-Type": "application/xml"}


def test_each_monster_is_refused_by_name_and_the_rest_is_stored(project, site):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    bomb = gzip.compress(b"<urlset>" + b" " * 200_000_000, 1)
    monsters = {
        "/huge": (Reply(b"x" * 16_000_000), "DOWNLOAD_MAXSIZE"),
        "/endless": (Reply(itertools.repeat(b"x" * 65536)), "DOWNLOAD_MAXSIZE"),
        "/bomb": (Reply(bomb, 200, {"Content-Encoding": "gzip"}), "DOWNLOAD_MAXSIZE"),
        "/packed": (Reply(bomb, 200, {"Content-Type": "application/gzip"}), "MB"),
        "/laughs": (
            Reply(f'<!DOCTYPE rss [<!ENTITY e0 "ha">{entities}]><rss>&e9;</rss>', 200, XML),
            "entities",
        ),
        "/deep": (Reply("<html><body>" + "<div>" * 200_000), "deep"),
        "/nowhere": (Reply(status=302), "HTTP 302"),
        "/loop": (Reply(status=302, headers={"Location": "/loop"}), "redirections"),
    }
    paths = site.news(2)
    site.replies |= {path: reply for path, (reply, _) in monsters.items()}
    site.put("/", list_html([*monsters, *paths]))

    summary = project.crawl(site).summary

    assert (summary["new"], summary["errors"]) == (2, len(monsters))
    for path, (_, words) in monsters.items():
        assert words in project.page(site, path).problem


def test_an_answer_that_never_ends_times_out(project, site):
    site.news(1)
    site.put("/", list_html(["/drip", "/news/1.html"]))
    site.replies["/drip"] = Reply(article_html("Too late"), delay=5)
    assert project.crawl(site, DOWNLOAD_TIMEOUT=2, RETRY_TIMES=0).summary["new"] == 1
    assert "DOWNLOAD_TIMEOUT" in project.page(site, "/drip").problem


def test_relative_links_that_grow_for_ever_end(project, site):
    site.fallback = Reply(list_html(["a/b/"]))
    project.crawl(site)
    assert len(site.take_hits()) < 10


def test_an_endless_calendar_ends(project, site):
    def month(hit):
        number = int(hit.path.partition("=")[2] or 0)
        return Reply(list_html([f"/events?step={number + 1}", f"/events?step={number - 1}"]))

    site.fallback = month
    site.replies["/robots.txt"] = Reply(status=404)
    assert "100 pages in a row" in project.crawl(site).stderr
    assert len(site.take_hits()) < 150


def test_a_long_chain_of_lists_is_followed_while_it_gives_articles(project, site):
    for number in range(130):
        site.put(f"/story/{number}.html", article_html(f"Archived story number {number}"))
        older = [f"/list/{number + 1}"] if number < 129 else []
        site.put(f"/list/{number}" if number else "/", list_html([*older, f"/story/{number}.html"]))
    assert project.crawl(site).summary["new"] == 130
