from urllib.parse import urljoin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.document import Document
from freshcrawl.extract.links import Link, feed_links, is_trap, links
from tests.extract.pages import page

SITE = "https://news.example"


def doc(body="", head=""):
    return Document(page(body, head=head), f"{SITE}/a/b.html?x=1")


def urls(body="", head=""):
    return [link.url for link in links(doc(body, head))]


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("c.html#top", f"{SITE}/a/c.html"),
        ("../c/?b=2&amp;a=1", f"{SITE}/c/?b=2&a=1"),
        ("?123", f"{SITE}/a/b.html?123"),
        ("//other.example/c", "https://other.example/c"),
        ("https://other.zip", "https://other.zip"),
        (" \n/c d\t.html ", f"{SITE}/c%20d.html"),
        ("..\\c.html", f"{SITE}/c.html"),
        ("/新闻/1.html", f"{SITE}/新闻/1.html"),
        ("/view.php?file=a.pdf", f"{SITE}/view.php?file=a.pdf"),
    ],
)
def test_a_link_is_made_absolute_and_otherwise_left_as_found(href, expected):
    assert urls(f'<a href="{href}">x</a>') == [expected]


@pytest.mark.parametrize(
    "href",
    [
        "",
        "#top",
        "JavaScript:go()",
        "mailto:a@b.example",
        "file:///etc/hosts",
        "http://[bad",
        "http://a.example:99999/",
        "http://a..example/",
        "/a.PDF",
        "/a.tar.gz?v=2",
        "/a.py",
    ],
)
def test_what_is_not_a_page_is_skipped(href):
    assert urls(f'<a href="{href}">x</a>') == []


def test_base_frames_and_refreshes_are_followed():
    head = """<base href="/z/"><meta http-equiv="Refresh" content="0; URL='new.html'">"""
    assert urls('<iframe src="in.html"></iframe>', head) == [
        f"{SITE}/z/in.html",
        f"{SITE}/z/new.html",
    ]
    frames = Document('<frameset><frame src="/menu.html"></frameset>', SITE)
    assert links(frames) == [Link(f"{SITE}/menu.html")]


def test_nofollow_is_obeyed_on_links_and_pages():
    assert urls('<a rel="ugc NoFollow" href="/1">x</a><a href="/2">x</a>') == [f"{SITE}/2"]
    assert urls('<a href="/2">x</a>', '<meta name="ROBOTS" content="index,NOFOLLOW">') == []
    assert urls('<a href="/2">x</a>', '<meta name="robots" content="noindex">') == [f"{SITE}/2"]


def test_a_page_linked_twice_comes_once_with_its_longest_text():
    body = '<a href="/1"><img></a><a href="/1#c">Ferry  returns</a><a href="/1">More</a>'
    assert links(doc(body), anchors=True) == [Link(f"{SITE}/1", "Ferry returns")]


def test_feeds_are_discovered_but_not_those_of_comments():
    head = (
        '<link rel="alternate" type="application/rss+xml" href="/feed/">'
        '<link rel="alternate" type="application/rss+xml" href="/comments/feed/">'
        '<link rel="alternate" hreflang="fr" href="/fr/">'
    )
    assert feed_links(doc(head=head)) == [f"{SITE}/feed/"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.sampled_from([SITE, f"{SITE}/", f"{SITE}:8080/a/b?c=/d", f"{SITE}/a/b/"]),
    st.lists(st.sampled_from(["/", "a", "b.html", "../", "./", "?q=1", "%20", "-"]), max_size=5),
)
def test_the_short_cuts_agree_with_the_standard_library(base, pieces):
    reference = "".join(pieces)
    if "//" not in reference:  # urljoin collapses empty segments, and browsers do not
        assert Resolver(base).resolve(reference) == urljoin(base, reference)


@pytest.mark.parametrize(
    "path",
    [
        "/a/b/a/b/",
        "/x/more/more/more/",
        "/1/2/1/2/1/2/",
        "/" + "x" * 2_000,
        "/" + "/".join("abcdefghijklmnop"),
        "/list?p=1&p=1&p=1&p=1",
        "/login?next=/login?next=/login?next=/",
        "/cal?year=2031&month=1",
        "/cal?year=1901",
        "/events?date=2040-01-05",
        "/calendar/2099/01/",
        "/calendar/2099-01.html",
        "/2098/05/",
        "/cal/2099/1/2",
    ],
)
def test_endless_series_are_traps(path):
    assert is_trap(SITE + path, this_year=2024)


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/",
        "/2011/11/11/11.html",
        "/news/local/news/1.html",
        "/archives/5012.html",
        "/archives/5012/",
        "/2099/12.html",
        "/calendar/2025/01/",
        "/1999/05/",
        "/item?id=2099&y=1",
    ],
)
def test_ordinary_addresses_are_not_traps(path):
    assert not is_trap(SITE + path, this_year=2024)


@pytest.mark.parametrize(("codec", "query"), [("gbk", "%B1%B1%BE%A9"), ("utf-8", "北京")])
def test_a_query_is_sent_in_the_encoding_of_its_page(codec, query):
    body = '<a href="/新闻/s?kw=北京&amp;n=1#北京">北京的新闻</a>'.encode(codec)
    doc = Document.from_bytes(body, "https://news.example/", f"text/html; charset={codec}")
    assert [link.url for link in links(doc)] == [f"https://news.example/新闻/s?kw={query}&n=1"]
