"""Session ids and canonical addresses, on single pages."""

import random
from dataclasses import replace
from datetime import datetime

import pytest

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.canonical import claimed_url, is_same_article, may_claim_another
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import links
from freshcrawl.extract.sessions import SessionIds
from tests.support.site import list_html, paragraphs

SITE = "https://news.example"
HEX = "0123456789abcdef" * 2


def session_ids():
    return SessionIds(lambda url: url.startswith(SITE))


def links_of(references, cookies=(), path="/"):
    doc = Document(list_html(references), SITE + path)
    session_ids().clean(doc, cookies)
    return [link.url.removeprefix(SITE) for link in links(doc)]


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        ("/a.php?PHPSESSID=x1&id=2#top", "/a.php?id=2#top"),
        ("/a.jsp;jsessionid=A1.node2?id=2", "/a.jsp?id=2"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/a.cfm?id=2&CFID=17&CFTOKEN=99", "/a.cfm?id=2"),
        (f"/2026/101.html?sid={HEX}", "/2026/101.html"),
        (f"/the-ferry-returns/?session_id={HEX}", "/the-ferry-returns/"),
        ("/2026/101.html?sid=123", None),
        (f"/view.php?sid={HEX}", None),
        (f"/2026/view.html?sid={HEX}", None),
        ("/talks/2026/?session=keynote", None),
        ("/wiki/Ferry_(boat)/?", None),
    ],
)
def test_a_session_id_is_known_by_its_form(given, clean):
    assert session_ids().drop(SITE + given) == SITE + (clean or given)
    assert session_ids().drop("https://other.example" + given) == "https://other.example" + given


def test_a_session_id_is_known_by_its_cookie_or_by_being_on_most_links():
    assert links_of(["/t.php?tid=1&sid=Ab3xYz", "/s.php?sid=7"], {"Ab3xYz"}) == [
        "/t.php?tid=1",
        "/s.php?sid=7",
    ]
    paths = [f"/t.php?t={n}" for n in range(3)]
    assert links_of([f"{path}&s={HEX}" for path in paths]) == paths
    assert links_of([f"{path}&visit={HEX}" for path in paths], {HEX}) == paths


@pytest.mark.parametrize(
    ("references", "path"),
    [
        ([f"/view.php?sid={HEX}{n}" for n in range(4)], "/"),
        ([f"/{name}.php?sid={HEX}" for name in ("print", "mail", "talk")], f"/view.php?sid={HEX}"),
        ([f"/view.php?siteId={HEX}&id={n}" for n in range(4)], "/"),
        ([f"/view.php?sid=12&id={n}" for n in range(4)], "/"),
    ],
)
def test_the_id_of_an_article_or_a_section_stays(references, path):
    assert links_of(references, {"12"}, path) == references


def test_dropping_twice_changes_nothing_more_and_keeps_the_other_parameters():
    rng, ids = random.Random(1), session_ids()
    own, sessions = ["id=1", "q=a%20b", "sid=5", "x"], ["phpsessid=a", f"sid={HEX}"]
    for _ in range(200):
        pairs = rng.sample(own + sessions, rng.randint(1, 6))
        clean = ids.drop(f"{SITE}/101.html?{'&'.join(pairs)}")
        assert clean.partition("?")[2] == "&".join(pair for pair in pairs if pair in own)
        assert ids.drop(clean) == clean


@pytest.mark.parametrize(
    ("href", "claimed"),
    [
        ("/1.html", "/1.html"),
        ("../../1.html?a=1&amp;b=2#top", "/1.html?a=1&b=2"),
        ("//news.example/amp/1/", None),
        ("http://news.example/amp/1/index.html", None),
        ("/amp/%31", None),
    ],
)
def test_only_another_page_is_a_claim(href, claimed):
    html, url = f"<link href='{href}' rel=canonical>", f"{SITE}/amp/1/"
    assert claimed_url(Document(html, url)) == (claimed and SITE + claimed)
    assert may_claim_another(html.encode(), url) is bool(claimed)


def test_the_link_to_a_forums_text_only_edition_is_not_followed():
    names = {"archiver/": "Archiver", "simple/": "无图版", "tags/simple/": "simple"}
    doc = Document("".join(f'<a href="{k}">{v}</a>' for k, v in names.items()), f"{SITE}/forum.php")
    assert [link.url for link in links(doc)] == [f"{SITE}/tags/simple/"]


def test_a_script_that_sends_a_file_is_not_a_page():
    pages = ["/wiki.php?title=Node.js", "/download.jsp?id=1.pdfs"]
    assert links_of(["/down.jsp?name=1.PDF&id=2", "/down.jsp?name=a.xlsx", *pages]) == pages


def test_a_twin_is_the_same_article_only_if_nothing_of_it_is_lost():
    body = paragraphs("twin", 10)

    def article(parts=body, title="Notice 1", **more):
        return replace(Extracted(title, "", "\n".join(parts), datetime(2026, 1, 5)), **more)

    whole = article()
    assert is_same_article(article([*body, "Read the full version"], "Print: Notice 1"), whole)
    assert is_same_article(whole, article(body[:3], next_page=f"{SITE}/1_2.html"))
    assert not is_same_article(whole, article(body[:3]))
    assert not is_same_article(whole, article(title="Notice 12"))
    assert not is_same_article(whole, article(published_at=datetime(2026, 1, 6)))
    assert not is_same_article(article([]), article([]))
