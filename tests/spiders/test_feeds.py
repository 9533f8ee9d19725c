"""Feeds and sitemaps in a real crawl."""

import gzip
import json

from freshcrawl.crawl.hints import ChangeHints, outlinks_with_hints
from freshcrawl.crawl.visit import FoundLink
from freshcrawl.frontier.page import Outlinks, PageKind, PageRecord
from freshcrawl.urls import host_of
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
            dates = ChangeHints(frontier, "news")
            for changed in results:
                dates.add_result(1, changed)
            return len(
                ChangeHints(frontier, "news").entries(
                    PageRecord(0, "news", "https://a.example/"), links
                )
            )

        assert followed_after([]) == 100
        assert 0 < followed_after([False] * 30) < 10
        assert followed_after([True] * 40) == 100


def test_teasers_that_prove_wrong_are_mostly_ignored_and_dates_are_still_followed(project):
    (project.folder / "var").mkdir()
    home = PageRecord(0, "news", "https://a.example/")
    pages = [
        PageRecord(id, "news", f"https://a.example/{id}", kind=PageKind.ARTICLE, tried_at=5)
        for id in range(1, 101)
    ]

    def links(**shown):
        return {page.id: FoundLink(page.url, **shown) for page in pages}

    with project.frontier() as frontier:
        frontier.restore([(page, Outlinks()) for page in pages])
        frontier.restore([(home, outlinks_with_hints(links(teaser_hash=1)))])
        assert ChangeHints(frontier, "news").entries(home, links(teaser_hash=1)) == []
        assert len(ChangeHints(frontier, "news").entries(home, links(teaser_hash=2))) == 100
        hints = ChangeHints(frontier, "news")
        for page in pages:
            hints.add_result(page.id, changed=False)
        assert 0 < len(hints.entries(home, links(teaser_hash=3))) < 10
        assert len(hints.entries(home, links(date=9))) == 100


def test_a_changed_title_on_a_list_or_summary_in_a_feed_brings_that_fetch_forward(project, site):
    paths = site.news(4)
    home = list_html(paths[:2], '<link rel="alternate" type="application/rss+xml" href="/rss">')
    feed = rss(
        *(f"<link>{path}</link><description>About {path} […]</description>" for path in paths)
    )
    site.put("/", home)
    site.put("/rss", feed)
    project.write("seeds/news.toml", f'start_urls = ["{site.url()}", "{site.url("/rss")}"]')
    project.crawl("news")
    for path in paths:
        site.put(path, article_html(f"Corrected {path}", paragraphs(site.url(path))))
    site.put("/", home.replace(f"Read the story at {paths[0]}", "A corrected headline"))
    site.put("/rss", feed.replace(f"About {paths[3]}", f"About the corrected {paths[3]}"))
    site.take_hits()
    assert project.crawl("news").summary["updated"] == 2
    assert {hit.path for hit in site.take_hits()} == {"/", "/rss", paths[0], paths[3]}


def rss(*items):
    return f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"


def test_a_feed_fills_the_gaps_of_a_page_whichever_comes_first_and_they_stay_filled(project, site):
    early, late = site.news(2)
    head = "".join(f'<link rel="alternate" type="application/rss+xml" href="/{n}">' for n in "ab")

    def item(path, summary):
        return (
            f"<link>{path}</link><category>Boats</category><description>{summary}</description>"
            f'<enclosure url="{path}.jpg" type="image/jpeg"/>'
        )

    def stored():
        return sorted((r["tags"], r["summary"], r["cover"]) for r in project.rows())

    site.put("/", list_html([early], head))
    site.put("/a", rss())
    site.put("/b", rss())
    project.crawl(site)
    site.put("/a", rss(item(early, "Why the ferry was late."), item(late, "What repairs cost.")))
    summary = project.crawl(site, "all").summary
    assert (summary["new"], summary["updated"]) == (1, 1)
    filled = [
        ("Boats", "What repairs cost.", site.url(f"{late}.jpg")),
        ("Boats", "Why the ferry was late.", site.url(f"{early}.jpg")),
    ]
    assert stored() == filled

    site.put("/a", rss())
    site.put("/b", rss(item(early, "The words of another feed.")))
    site.put(late, article_html("Story 2", [*paragraphs(site.url(late)), "It has moved on."]))
    assert project.crawl(site, "all").summary["updated"] == 1
    assert stored() == filled


def test_feeds_on_another_host_and_large_sitemaps_are_read_unless_it_is_private(project, new_site):
    site, other, private = new_site(), new_site(), new_site()
    paths = site.news(3)
    feeds = [other.url("/feed"), other.url("/page"), private.url("/feed")]
    head = "".join(f'<link rel="alternate" type="application/feed+json" href="{u}">' for u in feeds)
    site.put("/", list_html(["/about"], head))
    site.put("/about", list_html(["/"]))
    other.put("/page", article_html("Not a feed, and not on the source's site"))
    items = [{"url": site.url(paths[0])}, {"url": other.url("/page2")}]
    version = "https://jsonfeed.org/version/1.1"
    other.put("/feed", json.dumps({"version": version, "items": items, "next_url": "/older"}))
    other.put("/older", rss(f"<link>{site.url(paths[1])}</link>"))
    site.replies["/robots.txt"] = Reply(f"Sitemap: {other.url('/map')}")
    other.put("/map", sitemap(site, {paths[2]: ""}) + " " * (16 << 20))
    project.crawl(site, FRESHCRAWL_ALLOW_PRIVATE=host_of(other.url()))
    assert sorted(project.urls()) == sorted(map(site.url, paths))
    assert "/page2" not in [hit.path for hit in other.take_hits()]
    assert private.take_hits() == []


def test_a_new_article_is_stored_once_with_its_feed_s_date_and_author(project, site):
    paths = site.news(4)
    head = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    entry = "<link>{}</link><pubDate>2024-03-05 10:20</pubDate><author>Ada Quill</author>"
    for listed in (paths[:3], paths):
        site.put("/", list_html(listed, head))
        site.put("/feed", rss(*map(entry.format, listed)))
        site.replies["/feed"].delay = 0.2  # so that an article's answer comes first
        project.crawl(site)
    stored = [(row["author"], str(row["published_at"])[:16]) for row in project.rows()]
    assert stored == [("Ada Quill", "2024-03-05 10:20")] * 4
    assert sorted(hit.path for hit in site.take_hits() if hit.path in paths) == paths
