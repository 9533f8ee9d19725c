"""One article keeps one row, wherever its site puts it."""

from dataclasses import replace

import pytest

from freshcrawl.frontier.page import NEVER, Outcome
from tests.support.site import article_html, list_html

STORY = article_html("The lighthouse gets a new lamp")


def test_a_redirected_article_has_one_row_and_is_then_asked_for_at_its_new_address(project, site):
    site.put("/", list_html(["/old.html"]))
    site.put("/old.html", STORY)
    project.crawl(site)
    site.redirect("/old.html", "/new.html")
    site.put("/new.html", STORY)
    project.crawl(site, "all")
    assert [(row["id"], row["source_url"]) for row in project.rows()] == [
        (1, site.url("/new.html"))
    ]
    assert project.page(site, "/old.html").outcome is Outcome.MOVED

    site.take_hits()
    project.crawl(site, "all")
    assert [(hit.path, hit.status) for hit in site.take_hits()] == [("/", 304), ("/new.html", 304)]


@pytest.mark.parametrize("mode", ["due", "all"])
def test_an_article_whose_old_slug_is_gone_keeps_its_row(project, site, mode):
    site.put("/", list_html(["/old-slug.html"]))
    site.put("/old-slug.html", STORY)
    project.crawl(site)
    del site.replies["/old-slug.html"]
    site.put("/", list_html(["/new-slug.html"]))
    site.put("/new-slug.html", STORY)
    project.crawl(site, mode)
    (row,) = project.rows()
    assert (row["id"], row["source_url"]) == (1, site.url("/new-slug.html"))


def test_deleted_articles_that_redirect_to_one_notice_keep_their_rows(project, site):
    paths = site.news(2)
    project.crawl(site)
    before = project.rows()
    site.put("/notice.html", article_html("This content has been taken down by its author"))
    site.redirect(paths[0], "/notice.html", 302), site.redirect(paths[1], "/", 301)
    project.crawl(site, "all")
    assert project.rows()[:2] == before


@pytest.mark.parametrize("target", ["/", "/notice.html"])
def test_an_article_that_redirected_elsewhere_is_updated_when_it_is_back(project, site, target):
    (path,) = site.news(1)
    site.put(path, STORY)
    project.crawl(site)
    site.put("/notice.html", article_html("A word from the editor"))
    site.redirect(path, target, 301)
    project.crawl(site, "all")
    site.put(path, STORY.replace("a new lamp", "a brighter lamp"))
    project.crawl(site, "all")
    assert project.rows()[0]["title"] == "The lighthouse gets a brighter lamp"


def test_canonical_links_to_the_home_page_merge_nothing(project, site):
    head = (
        f'<link rel="canonical" href="{site.url()}"><meta property="og:url" content="{site.url()}">'
    )
    for number, path in enumerate(site.news(3)):
        site.put(path, article_html(f"Separate story {number}", head=head))
    assert project.crawl(site).summary["new"] == 3


def test_a_page_that_stays_gone_is_retired_and_its_row_stays(project, site):
    (path,) = site.news(1)
    project.crawl(site)
    del site.replies[path]
    project.crawl(site, "all"), project.crawl(site, "all")
    page = project.page(site, path)
    assert page.failures == 1  # the second try came before its time
    with project.frontier() as frontier:  # as eleven days later
        frontier.restore([(replace(page, failures=4, due=1), frontier.links(page.id))])
    assert "retired" in project.crawl(site).stderr and project.page(site, path).due == NEVER
    assert project.crawl(site, "all").summary["errors"] == 0
    assert [row["status"] for row in project.rows()] == ["published"]


def test_a_site_that_start_urls_no_longer_names_gives_no_more_articles(project, new_site):
    door, wrong, right = new_site(), new_site(), new_site()
    project.settings["FRESHCRAWL_ALLOW_PRIVATE"] = wrong.host
    door.redirect("/", wrong.url(), 302)
    old, new = wrong.news(1), right.news(1)
    project.source("news", door)
    project.crawl("news")
    wrong.news(3)
    project.source("news", right)
    project.crawl("news", "all")
    assert project.urls() == sorted([wrong.url(*old), right.url(*new)])

    project.source("news", door)
    project.crawl("news")
    assert len(project.rows()) == 4
