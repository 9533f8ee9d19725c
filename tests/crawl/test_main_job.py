"""Crawl a site, revisit it for next to nothing, and store each article once."""

import json
import re

from tests.support.databases import sql
from tests.support.site import Reply, article_html, list_html, paragraphs


def test_a_site_is_stored_once_and_revisited_for_next_to_nothing(project, site, cms_url):
    project.env["FRESHCRAWL_CMS_URL"] = cms_url
    paths = site.news(6)
    site.put(paths[0], article_html("城市图书馆今天延长开放时间"))

    def rows():
        return sql(
            cms_url, "SELECT source_url, title, content, updated_at FROM cs_article ORDER BY 1"
        )

    assert project.crawl(site).summary["new"] == 6
    first = rows()
    assert [row[0] for row in first] == [site.url(path) for path in paths]
    assert first[0][1] == "城市图书馆今天延长开放时间"
    assert sorted(hit.path for hit in site.take_hits()) == ["/", *paths]

    assert project.crawl(site, "all").summary["unchanged"] == 7
    assert [hit.status for hit in site.take_hits()] == [304] * 7
    assert rows() == first

    body = [*paragraphs(site.url(paths[2])), "A correction was added in the evening."]
    site.put(paths[2], article_html("Story number 3 of the day", body))
    assert project.crawl(site, "all").summary["updated"] == 1
    changed = [new for old, new in zip(first, rows(), strict=True) if old != new]
    assert [row[0] for row in changed] == [site.url(paths[2])]
    assert "A correction was added" in changed[0][2]


def test_a_due_run_fetches_the_start_url_and_what_is_new(project, site):
    paths = site.news(4)
    project.crawl(site)
    site.take_hits()
    project.crawl(site)
    assert [(hit.path, hit.status) for hit in site.take_hits()] == [("/", 304)]

    site.put("/news/late.html", article_html("A late story came in"))
    site.put("/", list_html(["/news/late.html", *paths]))
    assert project.crawl(site).summary["new"] == 1
    assert [hit.path for hit in site.take_hits()] == ["/", "/news/late.html"]


def test_each_layer_stops_its_kind_of_copy_and_a_shared_title_stops_nothing(project, new_site):
    origin, mirror = new_site(), new_site()
    for name in "abc":
        origin.put(f"/{name}.html", article_html(f"Weekly report on {name}", paragraphs(name, 8)))
    origin.put("/", list_html(["/a.html", "/a.html?utm_source=x#top", "/b.html", "/c.html"]))
    project.crawl(origin)
    rewritten = [*paragraphs("b", 8)[1:], *paragraphs("filler", 1)]
    mirror.put("/same.html", article_html("Quite another headline here", paragraphs("a", 8)))
    mirror.put("/near.html", article_html("Reworded for our readers", rewritten))
    mirror.put("/title.html", article_html("Weekly report on c", paragraphs("other", 8)))
    mirror.put("/", list_html(["/same.html", "/near.html", "/title.html"]))

    done = project.run(*project.crawl_args(mirror), "-L", "INFO")

    assert len(project.rows()) == 4 and project.rows()[-1]["source_url"] == mirror.url(
        "/title.html"
    )
    assert done.stderr.count("already exists, skipped") == 2
    stats = dict(re.findall(r"'freshcrawl/(\w+)': (\d+)", done.stderr))
    assert [stats[name] for name in ("new", "duplicate_hash", "duplicate_near")] == ["1"] * 3


def test_a_page_whose_article_is_the_same_is_unchanged_whatever_its_bytes(project, site):
    body = paragraphs("one")
    clock = iter(range(100))
    site.put("/", list_html(["/ads.html", "/static.html", "/spaces.html"]))
    site.replies["/ads.html"] = lambda hit: Reply(
        article_html("With a clock", body).replace("<nav>", f"<nav>Now {next(clock)}")
    )
    site.replies["/static.html"] = Reply(article_html("With no validators"))
    site.put("/spaces.html", article_html("With odd spacing"))
    project.crawl(site)
    before = project.rows()
    site.put("/spaces.html", article_html("With odd spacing").replace(", and", ",\n   and"))

    assert project.crawl(site, "all").summary["unchanged"] == 4
    assert project.rows() == before and len(before) == 3


def test_the_crawl_stays_on_its_site_and_names_itself(project, site):
    site.news(1)
    site.put("/", list_html(["/news/1.html", "file:///etc/hostname", "mailto:a@b.example"]))
    project.crawl(site)
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/news/1.html"]
    assert all(hit.headers["User-Agent"].startswith("freshcrawl/") for hit in site.hits)
    assert site.hits[-1].headers["Referer"] == site.url()


def test_a_cookie_makes_no_request_for_the_public_suffix_list(project, new_site):
    site, proxy = new_site(), new_site()
    site.news(1)
    site.replies["/"].headers["Set-Cookie"] = "seen=1"
    project.env |= {"https_proxy": proxy.origin, "TLDEXTRACT_CACHE": project.folder / "cache"}
    project.crawl(site)
    assert site.hits[-1].headers["Cookie"] == "seen=1" and proxy.connections == 0


def test_two_sites_in_one_data_folder_keep_to_their_own_pages(project, new_site):
    first, second = new_site(), new_site()
    first.news(2), second.news(3)
    project.crawl(first)
    first.take_hits()
    project.crawl(second, "all")
    assert first.take_hits() == [] and len(project.rows()) == 5


def test_a_new_cms_is_filled_although_no_page_changed(project, site):
    site.news(3)
    project.crawl(site)
    for file in (project.folder / "var").glob("cms.sqlite3*"):
        file.unlink()
    assert project.crawl(site, "all").summary["new"] == 3

    # The first CMS that is named gets them with no mode=all, and once.
    project.env["FRESHCRAWL_CMS_URL"] = f"sqlite:///{project.folder}/named.sqlite3"
    assert project.crawl(site).summary["new"] == 3
    assert project.crawl(site).summary["fetched"] == 1


def test_a_lost_frontier_costs_a_recrawl_and_nothing_else(project, site):
    site.news(3)
    project.crawl(site)
    before = project.rows()
    for file in (project.folder / "var").glob("frontier.sqlite3*"):
        file.unlink()
    assert project.crawl(site).summary["fetched"] == 4
    assert project.rows() == before


def test_feed_exports_get_what_was_published(project, site):
    site.news(2)
    assert project.run(*project.crawl_args(site), "-o", "out.jsonl").returncode == 0
    lines = map(json.loads, (project.folder / "out.jsonl").read_text().splitlines())
    assert sorted(line["url"] for line in lines) == project.urls()
