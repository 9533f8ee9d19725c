"""Feeds and sitemaps in a real crawl."""

import gzip

from freshcrawl.crawl.discovery import FeedDates
from freshcrawl.crawl.visit import FoundLink
from freshcrawl.frontier.page import Outlinks, PageRecord
from tests.support.site import Reply, article_html, list_html, paragraphs


def sitemap(site, dates, tag="url"):
    entries = "".join(
        f"<{tag}><loc>{site.url(path)}</loc><lastmod>{date}</lastmod></{tag}>"
        for path, date in dates.items()
    )
    root = "urlset" if tag == "url" else "sitemapindex"
    return f'\n\n<?xml version="1.0"?><{root}>{entries}</{root}>'


def test_feeds_and_sitemaps_are_found_from_the_home_page_and_robots_txt(project, site):
    paths = site.news(4)
    head = '<link rel="alternate" type="application/atom+xml" href="/atom">'
    site.put("/", list_html(paths[:1], head))
    site.put("/atom", f'<feed><entry><link href="{paths[1]}"/></entry></feed>')
    site.replies["/robots.txt"] = Reply(f"Sitemap: {site.url('/index.xml')}")
    site.put("/index.xml", sitemap(site, {"/a.xml": "", "/b.xml.gz": ""}, "sitemap"))
    site.put("/a.xml", sitemap(site, {paths[2]: "2020-01-01"}))
    packed = gzip.compress(sitemap(site, {paths[3]: "2020-01-01"}).encode())
    site.put("/b.xml.gz", packed, Content_Type="application/octet-stream")
    project.source("news", site, "[links]\narticles = ['/news/']\nallow = ['/lists/']")
    assert project.crawl("news").summary["new"] == 4


def test_a_date_that_moves_brings_that_fetch_forward_and_no_other(project, site):
    paths = site.news(3)
    site.put("/", sitemap(site, dict.fromkeys(paths, "2020-01-01")))
    project.crawl(site)
    site.put(
        paths[1], article_html("Story 2", [*paragraphs(site.url(paths[1])), "It has moved on."])
    )
    site.put("/", sitemap(site, dict.fromkeys(paths, "2020-01-01") | {paths[1]: "2020-01-02"}))
    site.take_hits()
    assert project.crawl(site).summary["updated"] == 1
    assert [hit.path for hit in site.take_hits()] == ["/", paths[1]]


def test_dates_that_prove_wrong_are_mostly_ignored_until_they_prove_right(project):
    (project.folder / "var").mkdir()
    pages = [PageRecord(id, "news", f"https://a.example/{id}", tried_at=5) for id in range(1, 101)]
    links = {page.id: FoundLink(page.url, date=9) for page in pages}
    with project.frontier() as frontier:
        frontier.restore([(page, Outlinks()) for page in pages])

        def followed_after(results):
            dates = FeedDates(frontier, "news")
            for changed in results:
                dates.add_result(changed)
            return len(
                FeedDates(frontier, "news").entries(
                    PageRecord(0, "news", "https://a.example/"), links
                )
            )

        assert followed_after([]) == 100
        assert 0 < followed_after([False] * 30) < 10
        assert followed_after([True] * 40) == 100
