import gzip
import tracemalloc
import zlib

import pytest

from freshcrawl.extract import feeds
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.feeds import read_listing
from tests.extract.pages import story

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
