"""Tags, category, summary, cover and `extra`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.extract.pages import ENGLISH, TITLE, article, page, paragraphs, read, story

SUMMARY = "Why the ferry needed new propellers, and what the council expects of the crossing."
TAGS = ("Boats", "C#")
CLOUD = "".join(f'<a href="/tags/{name}/">{name}</a>' for name in ("Rain", "Roads", "Schools"))
SECTIONS = "".join(f'<li><a href="/category/{n}/">{n}</a></li>' for n in ("Arts", "Sport"))


def meta(name, content):
    return f'<meta property="{name}" content="{content}">'


def linked(**values):
    data = {"@graph": [{"@type": "WebSite", "name": "Gazette"}, {"@type": "Article", **values}]}
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def links(form):
    return " ".join(form.format(name) for name in TAGS)


@pytest.mark.parametrize(
    "parts",
    [
        {"byline": links('<a href="/tags/x/">#{}</a>')},
        {"byline": links('<a rel="tag" href="/x">{}<sup>12</sup></a>')},
        {"byline": f"<p>标签：{links('<a href=/s.php?q=1>{}</a>')}</p>"},
        {"byline": f"<div class=post-tags>{links('<a href=javascript:;>{}</a>')}</div>"},
        {"byline": f"<ul class=tags>{links('<li>{}</li>')}</ul>"},
        {"byline": "<div>关键词：Boats、C#</div>"},
        {"after": f"<div class=ptg>{links('<a href=misc.php?mod=tag&id=1>{}</a>')}</div>"},
        {"head": meta("article:tag", "Boats") + meta("article:tag", "C#")},
        {"head": meta("article:tag", "Boats,C#"), "byline": '<a href="/tag/boats/">Boats</a>'},
        {"head": linked(keywords="Boats, C#")},
    ],
)
def test_an_article_s_tags_are_found_beside_the_site_s(parts):
    sidebar = f'<div class="sidebar">{CLOUD}</div>'
    assert article(story(**parts | {"after": parts.get("after", "") + sidebar})).tags == TAGS


@pytest.mark.parametrize(
    "parts",
    [
        {"after": f"<aside>{CLOUD}<ul>{SECTIONS}</ul></aside>"},
        {"after": f"<div><h3>Tags</h3>{CLOUD}</div><div><h3>Categories</h3>{SECTIONS}</div>"},
        {"byline": f"<div>热门标签：{CLOUD}</div>"},
        {"after": CLOUD.replace("<a", '<a style="font-size: 12px"')},
        {"after": f'<div class="related-posts">{CLOUD}<a href="/category/arts/">Arts</a></div>'},
        {"byline": '<a href="https://code.example/tag/v1">v1</a><a href="/tags/">All</a>'},
        {"head": '<meta name="keywords" content="news, weather, ferry, Example Gazette">'},
        {"head": meta("article:section", "posts")},
        {"head": meta("article:tag", "news, weather") + meta("generator", "Hexo 7")},
        {"byline": '<div class="tags"><a href="javascript:;">【纠错】</a></div>'},
    ],
)
def test_the_site_s_tags_and_categories_are_not_the_article_s(parts):
    found = article(story(**parts))
    assert (found.tags, found.source_category) == ((), None)


def test_keywords_that_are_about_the_article_are_its_tags():
    head = '<meta name="keywords" content="ferry,propellers,Example Gazette">'
    assert article(story(head=head)).tags == ("ferry", "propellers")


TRAIL = '<a href="/">首页</a> &gt; <a href="/n/">新闻</a> &gt; <a href="/n/l/">Local</a> &gt; '


@pytest.mark.parametrize(
    "parts",
    [
        {"byline": '<a href="/category/local/" rel="category tag">Local</a>'},
        {"byline": '<span>分类：<a href="/l/">Local</a></span> <a href="/u/1">Ada</a>'},
        {"byline": '<span class="post-category">Local</span>'},
        {"byline": f"<div>当前位置：{TRAIL}正文</div>"},
        {"byline": f'<div>{TRAIL}<a href="/thread-1.html">{TITLE}</a></div>'},
        {"after": '<nav class="breadcrumb"><a href="/">Home</a><a href="/l/">Local</a></nav>'},
        {"byline": "<h6>作者:admin | 分类:Local | 浏览:12</h6>"},
        {"byline": f'<div>{TRAIL}<a href="/thread-1.html">{TITLE[:9]} ...</a></div>'},
        {"head": '<meta name="ColumnName" content="Local">'},
        {"head": linked(articleSection=["Local", "Boats"])},
    ],
)
def test_the_category_is_found_in_links_metadata_and_breadcrumbs(parts):
    found = article(story(**parts))
    assert (found.source_category, found.tags) == ("Local", ())


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"head": meta("description", SUMMARY)}, SUMMARY),
        ({"head": linked(description=SUMMARY)}, SUMMARY),
        ({"byline": f'<p class="post-excerpt">{SUMMARY}</p>'}, SUMMARY),
        ({"byline": f"<div>摘要：{SUMMARY}</div>"}, SUMMARY),
        ({"head": meta("description", " ".join(ENGLISH)[:110] + "…")}, None),
        ({"head": meta("description", TITLE)}, None),
        ({"head": linked(description="The settings: 123456789101112version: 3")}, None),
        ({"byline": f'<div class="intro">{ENGLISH[0][:60]}</div>'}, None),
        ({"head": meta("description", "Local news, sport and weather since 1901.")}, None),
        ({"head": linked(description="All the news from the Example Gazette.")}, None),
    ],
)
def test_a_summary_is_one_that_was_written_for_the_article(parts, expected):
    assert article(story(**parts)).summary == expected


@pytest.mark.parametrize(
    ("parts", "is_found"),
    [
        ({"head": meta("og:image", "/up/ferry.jpg")}, True),
        ({"head": meta("og:image", "/logo.png") + linked(image={"url": "/up/ferry.jpg"})}, True),
        ({"byline": '<div class="post-thumbnail"><img data-src="/up/ferry.jpg"></div>'}, True),
        ({"inside": '<p><img src="/up/ferry.jpg"></p>' + paragraphs()}, True),
        ({"head": meta("og:image", "/images/og_image.png")}, False),
        ({"head": meta("og:image", "/a.png") + linked(publisher={"logo": "/a.png"})}, False),
        ({"head": meta("og:image", "/a.png"), "after": '<img class="avatar" src="/a.png">'}, False),
        ({"head": meta("og:image", "javascript:alert(1)")}, False),
    ],
)
def test_the_cover_is_the_article_s_picture_and_not_the_site_s(parts, is_found):
    expected = "https://news.example/up/ferry.jpg" if is_found else None
    assert article(story(**parts)).cover == expected


def test_selectors_replace_the_guesses_and_those_that_miss_are_reported():
    byline = '<b>Boats，C#</b><i>Local</i><q>Short.</q><u><img src="a.jpg"></u><s>£4.20</s>'
    rules = {"tags": "b", "category": "i", "summary": "q", "cover": "u"}
    rules["fields"] = {"price": "s", "size": ".size"}
    reading = read(story(byline=byline, head=meta("article:tag", "No")), **rules)
    found = reading.article
    assert (found.tags, found.source_category, found.summary) == (TAGS, "Local", "Short.")
    assert (found.cover, found.extra) == (
        "https://news.example/local/2024/a.jpg",
        {"price": "£4.20"},
    )
    assert reading.missed == ("fields.size",)
    assert read(story(), **rules | {"fields": {}}).missed == (
        "tags",
        "category",
        "summary",
        "cover",
    )


@pytest.mark.parametrize("site_title", ["Gazette", "Harbour ferry repairs | Gazette"])
def test_a_post_s_title_wins_over_a_heading_of_its_body(site_title):
    head = '<div class="post-title">Harbour ferry repairs</div><div>2024-03-05</div>'
    body = f"<div><h1>Harbour ferry</h1>{paragraphs()}</div>"
    assert article(page(f"<div>{head}{body}</div>", site_title)).title == "Harbour ferry repairs"


def test_a_dash_inside_a_title_that_no_element_shows_is_kept():
    title = "The harbour ferry returns — Part 1"
    html = page(f"<div>{paragraphs()}</div>", f"{title} | Gazette", meta("og:title", title))
    assert article(html, expect_article=True).title == title


KEYS = st.sampled_from(["keywords", "image", "description", "publisher", "articleSection"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["url", "@id", "logo"]), inner)
    ),
    max_leaves=3,
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_json_ld_of_any_shape_gives_text_or_nothing(values):
    found = article(story(head=linked(**values)))
    assert all(isinstance(each, str) and each for each in found.tags)
    assert found.cover is None or found.cover.startswith("http")
