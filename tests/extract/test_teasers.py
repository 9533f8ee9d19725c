import json

import pytest

from freshcrawl.extract.document import Document
from freshcrawl.extract.feeds import read_listing
from freshcrawl.extract.teasers import teaser_hashes

URL = "https://news.example/"
STORY = {
    "title": "Bridge closed after 3 trucks collide",
    "summary": "据警方介绍，事故造成 2 人受伤，大桥预计明天恢复通行。",
    "ago": "5 minutes ago",
    "views": 17,
}
OTHER = STORY | {"title": "Harbour festival opens"}
LAYOUTS = (
    '<li><h2><a href="{url}">{title}</a></h2><p>{summary}</p><i>{ago}</i><b>阅读({views})</b></li>',
    '<a href="{url}"><h2>{title}</h2><p>{summary}</p><time>{ago}</time><b>{views} views</b></a>',
    '<div><a href="{url}"><img></a><div><a href="{url}">{title}</a><p>{summary}</p>'
    '<a href="/tag/city">City</a> <a href="{url}#comments">{views} comments</a></div></div>',
)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_teaser_changes_with_its_own_title_or_summary_and_with_nothing_else(layout):
    def hashed(story=STORY, other=OTHER):
        items = layout.format(url="/2", **other) + layout.format(url="/1", **story)
        return teaser_hashes(Document(f"<div>{items}</div>", URL))[f"{URL}1"]

    assert hashed(STORY | {"title": "Bridge closed after 4 trucks collide"}) != hashed()
    assert hashed(STORY | {"summary": STORY["summary"].replace("2", "5")}) != hashed()
    assert hashed(STORY | {"ago": "an hour ago", "views": 1800}) == hashed()
    assert hashed(other=OTHER | {"title": "Harbour festival is put off"}) == hashed()


def rss(title, summary):
    item = f"<link>/1</link><title>{title}</title><description>{summary}</description>"
    return f"<rss><channel><item>{item}</item></channel></rss>"


def json_feed(title, summary):
    items = [{"url": "/1", "title": title, "summary": summary}]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items})


@pytest.mark.parametrize("feed", [rss, json_feed])
def test_a_feed_entry_has_a_hash_of_its_title_and_summary(feed):
    texts = [("A", "b […]"), ("A ", "b\n[…]"), ("C", "b […]"), ("A", "c […]")]
    first, spaced, *changed = (
        read_listing(feed(*each).encode(), URL).entries[0].teaser_hash for each in texts
    )
    assert first == spaced and first not in changed
