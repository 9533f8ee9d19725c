"""Twins and session ids give an article no second address."""

import secrets

from freshcrawl.frontier.page import NEVER, Outcome, PageRecord, page_id
from freshcrawl.frontier.queue import Lane
from freshcrawl.urls import url_key
from tests.support.site import Reply, article_html, list_html, paragraphs


def claiming(path, title, body=None):
    return article_html(title, body, head=f'<link rel="canonical" href="{path}">')


def test_a_twin_gives_way_to_its_canonical_page_and_a_wrong_claim_changes_nothing(project, site):
    pages = {
        # Only the twin is linked, the twin is linked first, and the twin is linked last.
        "/amp/1.html": claiming("/1.html", "The ferry returns"),
        "/print.php?id=2": claiming("/2.html", "The bridge is closed"),
        "/2.html": claiming("/2.html", "The bridge is closed"),
        "/3.html": article_html("The tide is late"),
        "/3.html?from=weekly": claiming("/3.html", "The tide is late"),
    }
    wrong = {
        "/to-another.html": claiming("/3.html", "The mill is sold"),
        "/same-title.html": claiming("/3.html", "The tide is late", paragraphs("another")),
        "/to-dead.html": claiming("/dead.html", "The school is open"),
        "/to-broken.html": claiming("/broken.html", "The road is wide"),
        **{f"/shared/{n}.html": claiming("/list.html", f"Report number {n}") for n in range(8)},
    }
    for path, page in (pages | wrong).items():
        site.put(path, page)
    site.put("/1.html", article_html("The ferry returns"))
    site.put("/list.html", list_html(wrong))
    site.replies["/broken.html"] = Reply("", 500)
    site.put("/", list_html([*pages, *wrong]))

    summary = project.crawl(site).summary

    stored = ["/1.html", "/2.html", "/3.html", *wrong]
    assert project.urls() == sorted(map(site.url, stored))
    assert summary["errors"] == 0
    assert [hit.path for hit in site.take_hits()].count("/list.html") == 1
    project.crawl(site, "all")
    assert sorted(hit.path for hit in site.take_hits()) == sorted(["/", *stored])


def test_a_row_that_was_stored_at_a_twin_moves_but_not_between_two_that_disagree(project, site):
    site.put("/", list_html(["/amp/1.html", "/a.html"]))
    site.put("/amp/1.html", article_html("The ferry returns"))
    site.put("/a.html", claiming("/b.html", "The bridge is closed"))
    site.put("/b.html", claiming("/a.html", "The bridge is closed"))
    project.crawl(site)
    (id,) = (row["id"] for row in project.rows() if "/amp/" in row["source_url"])
    for path in ("/amp/1.html", "/1.html"):
        site.put(path, claiming("/1.html", "The ferry returns"))
    project.crawl(site, "all")
    rows = {row["source_url"]: row["id"] for row in project.rows()}
    assert rows == {site.url("/1.html"): id, site.url("/a.html"): 3 - id}


def test_a_twin_that_is_met_later_leaves_what_the_feed_gave(project, site):
    item = f"<item><link>{site.url('/1.html')}</link><category>Ferries</category></item>"
    site.put("/rss", f"<rss><channel>{item}</channel></rss>")
    site.put("/1.html", article_html("The ferry returns", links=["/amp/1.html"]))
    site.put("/amp/1.html", claiming("/1.html", "The ferry returns"))
    project.write("seeds/news.toml", f'start_urls = ["{site.url("/rss")}"]')
    summary = project.crawl("news").summary
    assert (summary["new"], summary["updated"]) == (1, 0)


def test_session_ids_make_no_pages_and_stored_ones_are_retired(project, site):
    paths = ["/2026/101.html", "/view.php?t=7", "/story.php?sid=123"]

    def reply(hit):
        token = "" if "Cookie" in hit.headers else secrets.token_hex(15) + "a1"
        links = [f"{p}{'&' if '?' in p else '?'}sid={token}" if token else p for p in paths[:2]]
        path = next((path for path in paths if hit.path.startswith(path)), None)
        page = article_html(f"The story at {path}", links=links) if path else None
        cookie = {"Set-Cookie": f"board={token}; Path=/" if token else None}
        return Reply(page or list_html([*links, paths[2]]), headers=cookie)

    site.fallback, site.replies["/robots.txt"] = reply, Reply("", 404)
    project.source("news", site)
    project.crawl("news")
    old = [site.url(f"{paths[0]}?sid={'ab12' * 7}{n}") for n in range(3)]
    with project.frontier() as frontier:
        pages = [PageRecord(page_id("news", url_key(url)), "news", url, 1) for url in old]
        frontier.add(pages, Lane.FREE)
    project.crawl("news", "all")
    site.take_hits()
    project.crawl("news", "all")

    assert sorted(hit.path for hit in site.take_hits()) == sorted(["/", *paths])
    assert project.urls() == sorted(map(site.url, paths))
    with project.frontier() as frontier:
        assert {page.due for page in frontier.pages([page.id for page in pages])} == {NEVER}


def test_a_page_that_a_corrected_pattern_leaves_out_is_skipped(project, site):
    right, wrong = site.news(2)
    project.source("news", site)
    project.crawl("news")
    project.source("news", site, f"[links]\narticles = ['{right}']")
    summary = project.crawl("news", "all").summary
    assert (summary["skipped"], summary["errors"]) == (1, 0)
    assert project.page(site, wrong, "news").outcome is Outcome.EXCLUDED
    assert project.crawl("news", "all").summary["errors"] == 0
