import gzip
import json
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.extract import feeds
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.feed_fields import filled
from freshcrawl.extract.feeds import read_listing
from tests.extract.pages import ENGLISH, article, story

SITE = "https://news.example"
URL = f"{SITE}/a?x=1&copy=2"
XML_URL = URL.replace("&", "&amp;")
STAMP = "2024-03-05T10:20:00+08:00"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
LISTINGS = {
    "rss": f"<rss><channel><link>{SITE}/</link><image><url>{SITE}/logo</url></image><item>"
    "<title>渡轮</title><description><![CDATA[<link>/no</link></item>]]></description>"
    f"<link>\n <![CDATA[{URL}]]> </link><pubDate>Tue, 05 Mar 2024 10:20:00 +0800</pubDate>"
    "</item></channel></rss>",
    "rss with only a guid": f"<rss><item><guid>{XML_URL}</guid>"
    f"<dc:date>{STAMP}</dc:date></item></rss>",
    "rdf": f"<rdf:RDF><item><link>{XML_URL}</link><dc:date>{STAMP}</dc:date></item></rdf:RDF>",
    "atom": f'<feed xml:base="{SITE}/"><link href="/"/><entry><source><link href="/no"/></source>'
    '<link rel="replies" href="/no"/><link href="a?x=1&amp;copy=2"/><id>tag:a,1</id>'
    f"<published>2020-01-01T00:00:00Z</published><updated>{STAMP}</updated></entry></feed>",
    "sitemap": f"<!-- <html> --><urlset><url><image:image><image:loc>{SITE}/no</image:loc>"
    f"</image:image><loc>{XML_URL}</loc><lastmod>{STAMP}</lastmod></url></urlset>",
    "news sitemap": f"<urlset><url><loc>{XML_URL}</loc><news:news>"
    f"<news:publication_date>{STAMP}</news:publication_date></news:news></url></urlset>",
    "bare ampersand and cut off": f"<urlset><url><loc>{URL}</loc><lastmod>{STAMP}</lastmod></url>"
    f"<url><loc>{SITE}/cut",
}
SERVINGS = {
    "plain": lambda xml: (DECLARATION + xml).encode(),
    "blank lines first": lambda xml: ("\r\n\r\n " + DECLARATION + xml).encode(),
    "marked": lambda xml: (DECLARATION + xml).encode("utf-8-sig"),
    "utf-16": lambda xml: xml.encode("utf-16"),
    "gbk": lambda xml: (DECLARATION.replace("UTF-8", "gb2312") + xml).encode("gbk"),
    "gzip": lambda xml: gzip.compress(xml.encode()),
    "gzip twice": lambda xml: gzip.compress(gzip.compress(xml.encode())),
}


@pytest.mark.parametrize("serving", SERVINGS)
@pytest.mark.parametrize("name", LISTINGS)
def test_a_listing_is_read_however_it_is_served(name, serving):
    (entry,) = read_listing(
        SERVINGS[serving](LISTINGS[name]), f"{SITE}/x/feed", "text/html"
    ).entries
    assert (entry.url, entry.date.isoformat(), entry.is_sitemap) == (URL, STAMP, False)


def test_an_index_lists_sitemaps_and_a_date_with_no_zone_stays_naive():
    body = b"<sitemapindex><sitemap><loc>/1.xml.gz</loc><lastmod>2024-03-05</lastmod></sitemap>"
    (entry,) = read_listing(body, SITE).entries
    assert (entry.url, entry.is_sitemap, entry.date.tzinfo) == (f"{SITE}/1.xml.gz", True, None)


def test_a_text_sitemap_lists_each_url_once():
    body = f"\ufeff{SITE}/1\r\n\r\nfile:///etc/hosts\r\n{SITE}/2\r\n{SITE}/1".encode()
    assert [entry.url for entry in read_listing(body, SITE).entries] == [f"{SITE}/1", f"{SITE}/2"]


@pytest.mark.parametrize(
    "body",
    [
        story(),
        DECLARATION + story(),
        "<p>The <rss> tag",
        "",
        "Hello",
        '{"a": 1}',
        "<p>Write <code><!ENTITY b '&a;'></code>",
    ],
)
def test_other_bodies_are_not_listings(body):
    assert read_listing(body.encode(), SITE, "application/xml") is None


def test_an_entity_bomb_is_refused():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    body = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{entities}]><urlset><url><loc>&e9;</loc></url>'
    with pytest.raises(Unreadable, match="entities"):
        read_listing(body.encode(), SITE)


def test_an_external_entity_is_not_opened(tmp_path):
    (tmp_path / "private").write_text("secret")
    body = (
        f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
        f"<rss><item><link>{SITE}/&x;.html</link></item></rss>"
    )
    assert [entry.url for entry in read_listing(body.encode(), SITE).entries] == [
        f"{SITE}/&x;.html"
    ]


def test_a_gzip_bomb_is_refused_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(feeds, "MAX_BYTES", 1 << 20)
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(40)) + packer.flush()
    tracemalloc.start()
    with pytest.raises(Unreadable, match="larger than"):
        read_listing(bomb, SITE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20


def test_damaged_gzip_and_too_many_entries_are_refused(monkeypatch):
    with pytest.raises(Unreadable, match="damaged"):
        read_listing(b"\x1f\x8bnot really", SITE)
    monkeypatch.setattr(feeds, "MAX_ENTRIES", 2)
    with pytest.raises(Unreadable, match="entries"):
        read_listing(f"{SITE}/1\n{SITE}/2\n{SITE}/3".encode(), SITE)


def atom(inside):
    return read_listing(f"<feed>{inside}</feed>".encode(), f"{SITE}/feeds/news.xml")


@pytest.mark.parametrize(
    ("inside", "paths"),
    [
        (
            '<entry xml:base="../2026/"><link href="1.html"/></entry>'
            '<entry><link href="2.html"/></entry>',
            ["/2026/1.html", "/feeds/2.html"],
        ),
        ('<subtitle xml:base="/x/">A</subtitle><entry><link href="1"/></entry>', ["/feeds/1"]),
        ('<entry xml:base="/a/"><link xml:base="b/" href="1"/></entry>', ["/a/b/1"]),
        ('<entry><content xml:base="/x/"><p>A</p></content><link href="1"/></entry>', ["/feeds/1"]),
        ('<entry><link title="a > b" href="/a"/></entry>', ["/a"]),
        ('<entry><link type="application/pdf" href="/a"/><link href="/b"/></entry>', ["/b"]),
        ('<entry><link href="/a.pdf"/><link type="text/html" href="/b"/></entry>', ["/b"]),
        ('<entry><link href="/a.pdf"/><id>https://ids.example/1</id></entry>', ["/a.pdf"]),
    ],
)
def test_an_entry_s_address_is_that_of_its_web_page(inside, paths):
    assert [entry.url for entry in atom(inside).entries] == [SITE + path for path in paths]


def test_only_the_feed_s_own_next_link_leads_to_its_next_page():
    entry = '<entry><link rel="next" href="/no"/><link href="/a"/></entry>'
    assert atom(entry).next_page is None
    assert atom(entry + '<link rel="next" href="?p=2"/>').next_page == f"{SITE}/feeds/news.xml?p=2"


SUMMARY = "What the repairs cost, and who paid."
JSON_ITEM = {
    "url": "/a",
    "date_published": STAMP,
    "authors": [{"name": "Ada Quill"}],
    "tags": ["Boats"],
    "summary": SUMMARY,
    "image": "/a.jpg",
}


def json_feed(*items):
    return json.dumps({"items": items, "version": "https://jsonfeed.org/version/1.1"})


@pytest.mark.parametrize(
    ("body", "category"),
    [
        (
            f"<rss><item><link>/a</link><pubDate>{STAMP}</pubDate><category>Boats</category>"
            "<category>Uncategorized</category><author>ada@news.example (Ada Quill)</author>"
            f"<description>&lt;p&gt;{SUMMARY}&lt;/p&gt;</description>"
            '<enclosure url="/a.mp3" type="audio/mpeg"/><media:thumbnail url="/a.jpg"/></item>',
            "Boats",
        ),
        (
            f'<feed><entry><link href="/a"/><updated>2025-01-01</updated><published>{STAMP}'
            "</published><contributor><name>No</name></contributor><author><name>Ada Quill</name>"
            '</author><category term="Local" scheme="/categories/local/"/><category term="Boats" '
            f'scheme="/tags/boats/"/><summary type="xhtml"><div>{SUMMARY}</div></summary>'
            '<link rel="enclosure" type="image/jpeg" href="/a.jpg"/></entry>',
            "Local",
        ),
        (json_feed(JSON_ITEM), None),
    ],
)
def test_each_format_gives_an_article_s_fields(body, category):
    (entry,) = read_listing(body.encode(), SITE).entries
    assert {"source_category": None, **entry.fields} == {
        "published_at": STAMP,
        "author": "Ada Quill",
        "tags": ["Boats"],
        "source_category": category,
        "summary": SUMMARY,
        "cover": f"{SITE}/a.jpg",
    }


def test_a_summary_or_a_picture_that_entries_share_is_not_theirs():
    body = json_feed(JSON_ITEM, JSON_ITEM | {"url": "/b"})
    for entry in read_listing(body.encode(), SITE).entries:
        assert set(entry.fields) == {"published_at", "author", "tags"}


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=3,
)


@given(st.sampled_from([*JSON_ITEM][1:]), ANY_JSON)
def test_a_value_of_the_wrong_type_does_not_lose_a_json_feed_s_entry(key, value):
    body = json_feed(value, JSON_ITEM | {key: value})
    assert [entry.url for entry in read_listing(body.encode(), SITE).entries] == [f"{SITE}/a"]


def test_a_feed_fills_only_gaps_and_never_with_the_start_of_the_body():
    page = article(story(byline="<p>By Bo Reed | March 5, 2024</p>"))
    fields = {"published_at": STAMP, "author": "Ada Quill", "summary": ENGLISH[0], "tags": ["A"]}
    whole = filled(page, fields, None)
    assert (whole.author, whole.summary, whole.tags) == ("Bo Reed", None, ("A",))
    assert (whole.published_at.isoformat(), whole.found_by["tags"]) == (STAMP, "the feed")
    assert filled(page, {"published_at": "2024-04-01T10:00"}, None) == page
