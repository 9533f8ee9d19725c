"""A crawl into a real WordPress, as its readers and editors see it."""

import base64
import re
import urllib.request

import feedparser
import pytest

from tests.support.site import article_html, list_html, paragraphs
from tests.support.wordpress import WordPress

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
TITLES = ["苹果发布新一代手机", "城市地铁新线今日开通", "研究人员发现新的行星"]
SOURCE = """
timezone = "Asia/Tokyo"

[extract]
title = "h1"
content = "div.article"
published = "span.time"

[cms]
category = "科技"
author = "reporter"
credit = true

[images]
download = true
"""


@pytest.fixture
def wordpress(mariadb_url, tmp_path):
    with WordPress(tmp_path / "wordpress", mariadb_url) as site:
        site.php("wp_insert_term('科技', 'category'); wp_create_user('reporter', 'password');")
        yield site


def put_story(site, number, ending="初稿"):
    body = [*paragraphs(number, chinese=True), '<img src="/photo.gif">', f"[gallery] 😀 {ending}"]
    time = f'<span class="time">2024-05-0{number + 1} 00:30</span>'
    site.put(f"/news/{number}.html", article_html(TITLES[number], body, after=time))


def feed_of(wordpress):
    return {entry.title: entry for entry in feedparser.parse(wordpress.get("/?feed=rss2")).entries}


def test_articles_show_follow_their_source_and_yield_to_editors(wordpress, project, site):
    for number in range(3):
        put_story(site, number)
    site.put("/photo.gif", PIXEL, Content_Type="image/gif")
    site.put("/", list_html([f"/news/{number}.html" for number in range(3)]))
    project.source("news", site, SOURCE)
    project.env |= {
        "FRESHCRAWL_CMS_URL": wordpress.target.url,
        "FRESHCRAWL_CMS_PROFILE": "wordpress",
        "FRESHCRAWL_IMAGES_URL": f"{wordpress.url}/wp-content/uploads/crawled/",
    }
    project.settings["IMAGES_STORE"] = wordpress.folder / "wp-content" / "uploads" / "crawled"
    project.crawl("news")

    category = wordpress.php("return get_term_by('name', '科技', 'category');")
    for listing in (wordpress.get("/"), wordpress.get(f"/?cat={category['term_id']}")):
        assert all(title in listing for title in TITLES)
    assert category["count"] == 3
    feed = feed_of(wordpress)
    entry = feed[TITLES[0]]
    assert entry.published == "Tue, 30 Apr 2024 15:30:00 +0000"
    assert (entry.author, [tag.term for tag in entry.tags]) == ("reporter", ["科技"])
    paths = [feed[title].link.removeprefix(wordpress.url) for title in TITLES]
    page = wordpress.get(paths[0])
    assert 'datetime="2024-04-30T23:30:00+08:00"' in page
    assert "&#91;gallery] 😀 初稿" in page
    assert f'href="{site.url("/news/0.html")}"' in page
    image = re.search(rf'src="({wordpress.url}/wp-content/uploads/[^"]+)"', page)[1]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(image) as answer:
        assert answer.read() == PIXEL

    ids = [int(path.removeprefix("/?p=")) for path in paths]
    wordpress.php(
        "$post = get_post($ids[1]); $post->post_content .= $note; wp_update_post($post);"
        "wp_trash_post($ids[2]);",
        ids=ids,
        note="<p>编者按</p>",
    )
    for number in range(3):
        put_story(site, number, "更正稿")
    project.crawl("news", "all")

    assert "更正稿" in wordpress.get(paths[0])
    edited = wordpress.get(paths[1])
    assert ("编者按" in edited, "更正稿" in edited) == (True, False)
    assert sorted(feed_of(wordpress)) == sorted(["Hello world!", *TITLES[:2]])
    assert wordpress.php("return get_post_status($id);", id=ids[2]) == "trash"
