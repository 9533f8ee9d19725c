import pytest

from freshcrawl.extract.dates import parse_date
from tests.extract.pages import ENGLISH, article, paragraphs, story


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-05T10:20:30.123+08:00", "2024-03-05T10:20:30+08:00"),
        ("2024-03-05T10:20Z", "2024-03-05T10:20:00+00:00"),
        ("Tue, 05 Mar 2024 10:20:30 -0500", "2024-03-05T10:20:30-05:00"),
        ("Tue, 05 Mar 2024 10:20:30 CST", "2024-03-05T10:20:30"),
        ("March 5th, 2024 at 12:20 a.m. EST", "2024-03-05T00:20:00-05:00"),
        ("5 Sept. 2024, 3:20 PM", "2024-09-05T15:20:00"),
        ("发布时间：2024年3月5日 下午3:20 来源", "2024-03-05T15:20:00"),
        ("2024年03月05日10:20", "2024-03-05T10:20:00"),
        ("2024/3/5 星期二 10:20", "2024-03-05T10:20:00"),
        ("2024-03-05 10:20 - 11:30", "2024-03-05T10:20:00"),
        ("2024-03-05 25:61", "2024-03-05T00:00:00"),
        ("05.03.2024", "2024-03-05T00:00:00"),
        ("03/05/2024", "2024-03-05T00:00:00"),
        ("20240305", "2024-03-05T00:00:00"),
        ("1709605200000", "2024-03-05T02:20:00+00:00"),
    ],
)
def test_dates_are_read_with_the_offset_that_they_name(text, expected):
    assert parse_date(text).isoformat() == expected


@pytest.mark.parametrize(
    "text", ["3小时前", "March 5", "2024-02-30", "0000-00-00", "v1.2024.3.5", ""]
)
def test_what_is_not_a_whole_date_gives_none(text):
    assert parse_date(text) is None


@pytest.mark.parametrize(
    "parts",
    [
        {"head": '<meta property="article:published_time" content="2024-03-05T10:20">'},
        {"head": '<script>{"datePublished": "2024-03-05T10:20"}</script>'},
        {"head": '<meta name="PubDate" content="2024-03-05 10:20">'},
        {"byline": '<time datetime="2024-03-05T10:20">Tuesday</time>'},
        {"byline": "<p>Updated 9 April 2024</p><p>Posted 5 March 2024 10:20</p>"},
        {"byline": "<div><span>2024-03-05</span><span>10:20</span> 来源：本报 点击：5</div>"},
        {"byline": "<div>03-05</div>", "head": '<meta itemprop="x" content="2024-03-05 10:20">'},
        {"inside": paragraphs(ENGLISH * 4) + "<p>发布时间：2024-03-05 10:20</p>"},
    ],
)
def test_the_date_is_found_in_the_markup_or_the_byline(parts):
    assert article(story(**parts)).published_at.isoformat() == "2024-03-05T10:20:00"


def test_a_date_in_a_sentence_or_beside_another_article_is_not_the_article_s():
    inside = paragraphs(
        ["It sank on 5 March 1998, and was raised again in the same year.", *ENGLISH]
    )
    after = '<ul><li><a href="/1.html">Another story</a> <span>2024-03-05</span></li></ul>'
    assert article(story(inside, after=after)).published_at is None


def test_the_date_may_stand_above_the_headline():
    html = story().replace("<h1>", "<h4>Tuesday, March 5, 2024</h4><h1>")
    assert article(html).published_at.isoformat() == "2024-03-05T00:00:00"


def test_the_url_gives_the_date_as_a_last_resort():
    found = article(story(), "https://news.example/2024/03/05/ferry/")
    assert (found.published_at.day, found.found_by["published_at"]) == (5, "the URL")


def test_the_source_s_zone_applies_only_where_the_page_names_none():
    def offset(date):
        found = article(story(byline=f"<div>{date}</div>"), timezone="Asia/Shanghai")
        return found.published_at.isoformat()[-6:]

    assert offset("2024-03-05 10:20") == "+08:00"
    assert offset("2024-03-05 10:20 -0500") == "-05:00"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"byline": "<p>By Ada Quill | March 5, 2024</p>"}, "Ada Quill"),
        ({"byline": "<div>来源：本报 作者：林小舟 点击：5</div>"}, "林小舟"),
        ({"byline": "<div>作者： 来源：本报</div>"}, None),
        (
            {"head": '<script>{"author": [{"@type": "Person", "name": "Zo\\u00eb"}]}</script>'},
            "Zoë",
        ),
        ({"head": '<meta name="author" content="Ada Quill">'}, "Ada Quill"),
        ({"head": '<meta property="article:author" content="https://social.example/ada">'}, None),
    ],
)
def test_the_author_is_a_name(parts, expected):
    found = article(story(**parts))
    assert (found.author, found.text) == (expected, "\n".join(ENGLISH))
