"""A family of URLs that yields nothing new is given up, and no article is lost by it."""

import itertools
import random
import sqlite3
from contextlib import closing
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from freshcrawl.crawl.families import shape_of
from tests.support.site import Reply, article_html, list_html


def filtered_list(articles, path="/list", in_path=False):
    """Return the reply of a list with six filters of five values each."""

    def url(chosen):
        if in_path:
            return path + "".join(f"/{chosen.get(name, name)}" for name in "abcdef")
        return f"{path}?{urlencode(sorted(chosen.items()))}"

    def reply(hit):
        chosen = dict(parse_qsl(urlsplit(hit.path).query))
        chosen |= dict(zip("abcdef", hit.path.split("/")[2:], strict=False))
        choices = itertools.product("abcdef", ("red", "big", "old", "hot", "dry"))
        filters = [url(chosen | {name: f"{value}{name}"}) for name, value in choices]
        shown = random.Random(hit.path).sample(articles, min(len(articles), 8))
        return Reply(list_html([*shown, *filters]))

    return reply


@pytest.mark.parametrize("form", ["/news/7/{}", "/{}/news/7", "/news/{}.html", "/go.php?to={}"])
def test_a_random_token_makes_no_new_families(form):
    rng = random.Random(1)
    urls = [f"http://a.example{form}".format(f"{rng.getrandbits(48):012x}") for _ in range(500)]
    assert len(set(map(shape_of, urls))) == 1


def test_lists_and_articles_in_one_folder_are_two_families():
    names = ("index_2.html", "index_30.html", "page2.html", "1234.html", "a-headline.html")
    shapes = [shape_of(f"http://a.example/news/{name}") for name in names]
    assert [shapes.index(shape) for shape in shapes] == [0, 0, 2, 3, 3]


@pytest.mark.parametrize("in_path", [False, True])
def test_six_filters_are_given_up_and_stay_so_until_the_rules_change(project, site, in_path):
    paths = site.news(12)
    site.put("/", list_html([*paths, "/list"]))
    site.put("/robots.txt", "")
    site.fallback = filtered_list(paths, in_path=in_path)
    project.source("news", site)

    assert "pages in a row like" in project.crawl("news").stderr

    first = {hit.path for hit in site.take_hits()}
    assert len(project.rows()) == 12 and len(first) < 300
    assert "pages in a row like" in project.run("doctor").stdout
    if in_path:
        project.source("news", site, "links.max_depth = 50")
        project.crawl("news", "all")
        first |= {hit.path for hit in site.take_hits()}
        assert len(first) < 500
        project.source("news", site, "links.give_up_after = 0")
        project.crawl("news", CLOSESPIDER_PAGECOUNT=150)
        assert len({hit.path for hit in site.take_hits()} - first) > 50
    else:
        project.crawl("news", "all")
        assert {hit.path for hit in site.take_hits()} == first


def test_a_parameter_that_is_new_in_every_link_is_left_out(project, site):
    paths, rng = [f"/news/{number}.html" for number in range(12)], random.Random(1)

    def reply(hit):
        links = [f"{path}?s={rng.getrandbits(32):08x}" for path in ["/", *paths]]
        path = urlsplit(hit.path).path
        after = f'<p>More is <a href="{links[0]}">here</a>.</p>'
        return Reply(
            article_html(f"The story at {path}", None, links, "", after)
            if path in paths
            else list_html(links)
        )

    site.fallback = reply
    site.put("/robots.txt", "")

    assert "the parameter s, as in" in project.crawl(site).stderr

    assert len(project.rows()) == 12 and len(site.take_hits()) < 150
    with closing(sqlite3.connect(project.folder / "var" / "cms.sqlite3")) as db:
        query = "SELECT count(*) FROM freshcrawl_cs_article_kept"
        assert db.execute(query).fetchone()[0] <= 3 * 12
    paths.append("/news/12.html")
    project.crawl(site, "all")
    site.take_hits()
    project.crawl(site, "all")
    assert project.urls() == sorted(map(site.url, paths))
    assert sorted(hit.path for hit in site.take_hits()) == sorted(["/", *paths])


def test_articles_beside_and_behind_useless_pages_are_all_found(project, site):
    """One script serves everything, so filters, a pager and articles are one family."""
    articles = [f"/index.php?id={number}" for number in range(40)]
    for path in articles:
        site.put(path, article_html(f"The story at {path}"))
    for page in range(10):  # the home page and the filters show all but the last two pages
        older = [f"/index.php?page={page + 1}"] * (page < 9)
        site.put(f"/index.php?page={page}", list_html(articles[4 * page : 4 * page + 4] + older))
        site.replies[f"/index.php?page={page}"].delay = 0.2
    site.put("/", list_html(["/index.php?page=0", "/index.php?a=reda", *articles[:32]]))
    site.put("/robots.txt", "")
    site.fallback = filtered_list(articles[:32], "/index.php")

    assert "pages in a row like" in project.crawl(site).stderr
    assert len(project.rows()) == 40

    site.put("/index.php?id=40", article_html("A later story"))
    site.put("/index.php?page=0", list_html(["/index.php?id=40", *articles[:4]]))
    assert project.crawl(site, "all").summary["new"] == 1


def test_many_lists_are_not_given_up_before_their_articles_are_tried(project, site):
    """Lists and articles have one shape of URL, and all the lists are found first."""
    project.source("news", site, "links.give_up_after = 40")
    site.put("/", list_html([f"/a/{number}.html" for number in range(70)]))
    for number in range(70):
        site.put(f"/a/{number}.html", list_html([f"/a/{number + 100}.html"]))
        site.put(f"/a/{number + 100}.html", article_html(f"Story number {number} of the day"))
    done = project.crawl("news")
    assert done.summary["new"] == 70 and "in a row" not in done.stderr
