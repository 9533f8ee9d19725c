"""Validators, and the ways in which servers get them wrong."""

import time
from dataclasses import replace
from email.utils import formatdate

from freshcrawl.frontier.page import Outcome
from tests.support.site import Reply, article_html, list_html, paragraphs

TITLE = "The harbour bridge is open again"
FIRST = article_html(TITLE)
EDITED = article_html(TITLE, [*paragraphs(TITLE), "The toll has since been dropped."])


def serve(site, **replies):
    site.put("/", list_html([f"/{name}.html" for name in replies]))
    site.replies |= {f"/{name}.html": reply for name, reply in replies.items()}


def asked(site):
    """Return the headers of the latest request for each path."""
    return {hit.path: hit.headers for hit in site.take_hits()}


def test_validators_are_echoed_byte_for_byte_unless_the_date_is_in_the_future(project, site):
    odd = {"ETag": 'W/"caf\xe9-1"', "Last-Modified": "Monday, 02-Mar-20 9:00:00 +0800"}
    future = {"Last-Modified": formatdate(time.time() + 86400, usegmt=True)}
    serve(site, odd=Reply(article_html("Odd one"), 200, odd), future=Reply(FIRST, 200, future))
    project.crawl(site)
    site.replies["/future.html"].body = EDITED

    assert project.crawl(site, "all").summary["updated"] == 1
    headers = asked(site)
    assert headers["/odd.html"]["If-None-Match"] == odd["ETag"]
    assert headers["/odd.html"]["If-Modified-Since"] == odd["Last-Modified"]
    assert "If-Modified-Since" not in headers["/future.html"]


def test_a_date_as_new_as_the_answer_does_not_hide_an_edit_in_the_same_second(project, site):
    page = Reply(FIRST)

    def just_written(hit):
        page.headers.setdefault("Last-Modified", formatdate(time.time() + 1, usegmt=True))
        return page

    serve(site, a=just_written)
    project.crawl(site)
    page.body = EDITED
    assert project.crawl(site, "all").summary["updated"] == 1

    page.headers["Last-Modified"] = formatdate(time.time() - 60, usegmt=True)
    project.crawl(site, "all")
    assert project.page(site, "/a.html").last_fetch.validators[0].last_modified is not None


def test_the_body_decides_whatever_the_etag_says(project, site):
    other = article_html("Another story altogether")
    serve(site, kept=Reply(FIRST, 200, {"ETag": '"1"'}), new=Reply(other, 200, {"ETag": '"1"'}))
    project.crawl(site)
    site.replies["/kept.html"] = Reply(EDITED, 203, {"ETag": '"1"'})  # it ignores the validator
    site.replies["/new.html"] = Reply(other, 200, {"ETag": '"2"'})

    summary = project.crawl(site, "all").summary
    assert (summary["updated"], summary["unchanged"]) == (1, 2)
    project.crawl(site, "all")
    assert asked(site)["/new.html"]["If-None-Match"] == '"2"'


def test_a_304_that_nobody_asked_for_is_tried_again(project, site):
    answers = iter([Reply(status=304), Reply(FIRST)])
    serve(site, once=lambda hit: next(answers), always=Reply(status=304))
    summary = project.crawl(site).summary
    assert (summary["new"], summary["errors"]) == (1, 1)
    assert "no validator" in project.page(site, "/always.html").problem


def test_a_host_that_lies_with_304_is_caught_and_asked_no_more(project, site):
    serve(site, a=Reply(FIRST, 200, {"ETag": '"for ever"'}))
    project.crawl(site)
    site.replies["/a.html"].body = EDITED
    assert project.crawl(site, "all").summary["updated"] == 0
    page = project.page(site, "/a.html")
    with project.frontier() as frontier:  # as after many more such runs
        trusted = replace(page, last_fetch=page.last_fetch._replace(not_modified=16))
        frontier.restore([(trusted, frontier.links(page.id))])

    caught = project.crawl(site, "all")

    assert caught.summary["updated"] == 1 and "answered 304 for a page" in caught.stderr
    site.take_hits()
    project.crawl(site, "all")
    assert not any("If-None-Match" in headers for headers in asked(site).values())


def test_validators_stay_with_their_own_url_across_a_redirect(project, site):
    serve(site, a=Reply(FIRST, 200, {"ETag": '"same"'}))
    project.crawl(site)
    site.redirect("/a.html", "/b.html", 302)
    site.replies["/b.html"] = Reply(EDITED, 200, {"ETag": '"same"'})
    project.crawl(site, "all")
    assert "If-None-Match" not in asked(site)["/b.html"]
    (row,) = project.rows()
    assert row["source_url"] == site.url("/b.html") and "toll has since" in row["content"]

    project.crawl(site, "all")
    hits = {hit.path: hit for hit in site.take_hits()}
    assert "If-None-Match" not in hits["/a.html"].headers and hits["/b.html"].status == 304


def test_a_bad_answer_never_touches_the_row_and_is_not_vouched_for(project, site):
    bad = {
        "empty": Reply("", 200, {"ETag": '"empty"'}),
        "blank": Reply("<html><body></body></html>"),
        "soft": Reply("<title>404 Not Found</title><h1>页面不存在</h1><p>您访问的页面不存在</p>"),
        "gone": Reply("", 404),
        "broken": Reply("oops", 500),
    }
    good = {name: Reply(article_html(f"The story called {name}")) for name in bad}
    serve(site, **good)
    project.crawl(site)
    before = project.rows()
    serve(site, **bad)

    assert project.crawl(site, "all").summary["errors"] == len(before) == 5
    assert project.rows() == before
    assert project.page(site, "/soft.html").outcome is Outcome.GONE
    serve(site, **good)
    assert project.crawl(site, "all").summary["unchanged"] == 6
