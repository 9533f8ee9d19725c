import pytest

from freshcrawl.extract.dates import parse_date
from tests.extract.pages import ENGLISH, TITLE, article, paragraphs, story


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
        ("Mon Jan 05 10:00:00 CST 2026", "2026-01-05T10:00:00"),
        ("Mon Jan 05 10:00:00 +0800 2026", "2026-01-05T10:00:00+08:00"),
        ("Mon, 05 Jan 26 08:00:00 GMT", "2026-01-05T08:00:00+00:00"),
        ("二〇二六年一月五日", "2026-01-05T00:00:00"),
        ("二○二六年十二月二十日", "2026-12-20T00:00:00"),
        ("2026年1月5日 中午12:30", "2026-01-05T12:30:00"),
        ("2026年1月5日 中午1:30", "2026-01-05T13:30:00"),
        ("2026年1月5日 凌晨1:30", "2026-01-05T01:30:00"),
        ("2026年1月5日（周一）晚上8点5分", "2026-01-05T20:05:00"),
        ("十一月 5, 2026 3:20 下午", "2026-11-05T15:20:00"),
        ("9:15 pm, 5 January 2026", "2026-01-05T21:15:00"),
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


@pytest.mark.parametrize(
    ("language", "path", "head", "month"),
    [
        ("en-GB", "/budget.html", "", 11),
        ("fr", "/budget.html", "", 11),
        ("en-US", "/budget.html", "", 4),
        ("en-US", "/politics/20261104/4332/budget.html", "", 11),
        ("en-GB", "/2026/04/budget.html", "", 4),
        ("en", "/budget.html", '<meta name="revised" content="2026-11-04">', 11),
    ],
)
def test_other_evidence_says_whether_the_day_comes_first(language, path, head, month):
    html = story(byline="<p>04/11/2026 09:15</p>", head=head)
    html = html.replace("<html>", f'<html lang="{language}">')
    date = article(html, f"https://news.example{path}").published_at
    assert (date.month, date.hour, date.minute) == (month, 9, 15)


@pytest.mark.parametrize(
    "parts",
    [
        {"byline": "<p>更新于 2024-04-09 | 发表于 2024-03-05 10:20</p>"},
        {"byline": "<p>2019-01-01</p><p>发表于 2024-03-05 10:20</p>"},
        {"byline": '<time datetime="2016-03-22T13:04">2024-03-05 10:20</time>'},
        {"byline": "<p>成文日期：2024-03-01</p><p>2024-03-05 10:20</p>"},
        {"byline": '<time class="updated" datetime="2024-04-09">x</time> 2024-03-05 10:20'},
        {"byline": '<p>发表于 <span title="2024-3-5 10:20:00">3 天前</span></p>'},
        {
            "byline": "<p>2024-03-05 10:20</p>",
            "head": '<script>{"datePublished":"2024-03-05"}</script>',
        },
        {
            "byline": "<p>2024-03-05 10:20</p>",
            "after": '<aside><time itemprop="datePublished">2024-04-09</time></aside>',
        },
    ],
)
def test_the_date_is_that_of_the_article_s_own_publication_with_its_time(parts):
    assert article(story(**parts)).published_at.isoformat() == "2024-03-05T10:20:00"


def test_a_date_in_the_headline_is_not_the_article_s():
    html = story(byline="<p>5 March 2024</p>").replace(TITLE, "Ferry times from 01/04/2024")
    assert article(html).published_at.isoformat() == "2024-03-05T00:00:00"


def test_the_url_chooses_among_dates_and_an_update_is_the_last_resort():
    url, head = "https://news.example/2024/03/05/ferry/", '<meta name="date" content="2024-03-05">'
    assert article(story(byline="<p>2024-04-09</p>", head=head), url).published_at.month == 3
    updated = story(byline="<p>更新时间：2024-04-09</p>")
    assert (article(updated, url).published_at.month, article(updated).published_at.month) == (3, 4)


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
        (
            {
                "head": '<meta name=author content="BBS! Team"><meta name=generator content=BBS!>',
                "byline": '<div><a href="home.php?mod=space&amp;uid=1">林小舟</a></div>',
            },
            "林小舟",
        ),
        ({"head": '<meta property="article:author" content="https://social.example/ada">'}, None),
    ],
)
def test_the_author_is_a_name(parts, expected):
    found = article(story(**parts))
    assert (found.author, found.text) == (expected, "\n".join(ENGLISH))


def test_a_wordpress_block_theme_gives_the_time_of_day_and_the_author():
    found = article(
        f"<main><h1>{TITLE}</h1><div class=entry-content>{paragraphs(ENGLISH)}</div>"
        "<div class=wp-block-post-date><time datetime=2024-05-13T06:30:00+08:00>May 13, 2024</time>"
        "</div><p class=wp-block-post-author__name>Ada Quill</p></main>"
    )
    assert (str(found.published_at), found.author) == ("2024-05-13 06:30:00+08:00", "Ada Quill")
