"""A page's kind by its address, its metadata and its title links, and barriers before articles."""

import pytest

from freshcrawl.extract.base import Doubt, ReadingKind
from tests.extract.pages import (
    CHINESE,
    CHINESE_TITLE,
    ENGLISH,
    FOOTER,
    NAV,
    TITLE,
    URL,
    page,
    paragraphs,
    read,
    story,
)

SITE = "https://news.example"
PUBLISHED = '<meta property="article:published_time" content="2024-03-05T10:00:00Z">'
LINK = f'<a href="/2024/103.html">{TITLE}</a>'
WHOLE = paragraphs(ENGLISH * 8)
BLURB = f'<div class="me">{paragraphs(ENGLISH[1:])}</div>'

QUOTING = {
    "one teaser": (
        f'<h1>Local</h1><ul class="list"><li><h2><a href="/2026/103.html">{CHINESE_TITLE}</a></h2>'
        f"<p>{''.join(CHINESE)}…</p></li></ul>"
    ),
    "one whole post": f"<article><h2>{LINK}</h2><p>2024-03-05</p><div>{WHOLE}</div></article>",
    "one whole post under a heading": f"<h1>Local</h1><div><h2>{LINK}</h2><div>{WHOLE}</div></div>",
    "the link is the headline": f"<article><h1>{LINK}</h1><div>{WHOLE}</div></article>",
    "a link around a heading": f'<div><a href="/a/"><h2>{TITLE}</h2></a><div>{WHOLE}</div></div>',
    "a title that is no heading": f'<div><p class="title">{LINK}</p><div>{WHOLE}</div></div>',
}


@pytest.mark.parametrize("name", QUOTING)
def test_a_text_under_a_link_to_its_own_page_is_a_list(name):
    reading = read(page(NAV + QUOTING[name] + FOOTER, "Local - Gazette"), f"{SITE}/local/")
    assert (reading.kind, reading.candidate) == (ReadingKind.LIST, None)


@pytest.mark.parametrize(
    "top",
    [
        f'<h1><a href="/?p=7">{TITLE}</a></h1>',
        f'<h2><a href="/harbour/">All the news from the harbour</a></h2><h1>{TITLE}</h1>',
        f'<h1>{TITLE}</h1><h3><a href="/author/ann/">Ann Smith of the Gazette</a></h3>',
        f'<h1>{TITLE}</h1><h3><a href="https://other.example/a">What the council said</a></h3>',
    ],
)
def test_other_linked_headings_leave_an_article_one(top):
    assert read(page(f"{NAV}<div>{top}<div>{WHOLE}</div></div>")).article.title == TITLE


@pytest.mark.parametrize("rules", [{}, {"content": "div.text"}])
@pytest.mark.parametrize(
    ("path", "title", "body"),
    [
        ("/page/7/", "Gazette", "<body>"),
        ("/categories/town/ferry/", "分类: ferry - Gazette", "<body>"),
        ("/?paged=2", "Gazette", "<body>"),
        ("/ferries/", TITLE, '<body class="archive category">'),
    ],
)
def test_a_page_that_declares_a_list_is_one_whatever_it_shows(path, title, body, rules):
    html = page(f'<h2>{TITLE}</h2><div class="text">{WHOLE}</div>', title).replace("<body>", body)
    assert read(html, SITE + path, **rules).kind is ReadingKind.LIST
    assert read(html, SITE + path, expect_article=True, **rules).article


@pytest.mark.parametrize("wrapper", ['<div class="entry-content">{}</div>', "{}"])
@pytest.mark.parametrize(
    ("inside", "kept"),
    [
        ('<p><img src="/ferry.jpg"></p>', "/ferry.jpg"),
        ("<p>占个位。</p>", "占个位。"),
        ('<p><a href="https://other.example/a">The timetable for this spring</a></p>', "timetable"),
    ],
)
def test_a_short_post_is_one_if_it_says_so_and_otherwise_the_site_decides(inside, kept, wrapper):
    body = f"{NAV}<article><h1>{TITLE}</h1>{wrapper.format(inside)}</article>{BLURB}{FOOTER}"
    if "img" not in inside and wrapper == "{}":
        body = body.replace(BLURB, "")  # only a picture or a named body outweighs it
    content = read(page(body, head=PUBLISHED)).article.content
    assert kept in content and ENGLISH[1] not in content and TITLE not in content
    bare = read(page(body))
    assert (bare.article or bare.candidate).content == content
    assert bare.doubt is Doubt.THIN or "占个位" in inside


@pytest.mark.parametrize(
    ("path", "title", "head", "doubt"),
    [
        ("/about/", "Who writes this", "", Doubt.STANDING),
        ("/p/7.html", "隐私政策", "", Doubt.STANDING),
        ("/me/", "About", PUBLISHED, Doubt.STANDING),
        ("/sport/", "What we cover", "", Doubt.STANDING),  # the menu links to it
        ("/ferry-returns/", TITLE, "", Doubt.UNDATED),
        ("/ferry-returns/", TITLE, PUBLISHED, None),
        ("/2024/03/05/links/", "Links", PUBLISHED, None),
        ("/news/7.html", TITLE, "", None),
    ],
)
def test_a_page_that_may_be_a_standing_page_is_doubtful(path, title, head, doubt):
    html = page(f"{NAV}<article><h1>{title}</h1>{WHOLE}</article>", title, head)
    assert read(html, SITE + path).doubt is doubt
    assert read(html, SITE + path, expect_article=True).doubt is None


def test_a_home_page_with_a_long_text_is_doubtful_unless_it_is_the_whole_site():
    text = f"<article><h1>{TITLE}</h1>{WHOLE}</article>"
    assert read(page(NAV * 2 + text), f"{SITE}/").doubt is Doubt.HOME
    assert read(page(text), f"{SITE}/").doubt is None
    assert read(page(NAV * 2 + text), f"{SITE}/page/2/").doubt is Doubt.HOME


def test_a_numbered_page_of_cards_is_a_list():
    card = f'<a href="/2024/103.html"><div><span class="card-title">{TITLE}</span></div></a>'
    html = page(f"<h1>Gazette</h1><article>{card}<div>{WHOLE}</div></article>", "Gazette")
    assert read(html, f"{SITE}/local/page/2/").kind is ReadingKind.LIST


def test_a_numbered_page_with_a_title_link_is_a_list_under_the_sites_name():
    post = f'<a class="post-title" href="/a/">{TITLE}</a><div>{WHOLE}</div>'
    html = page(f'<h1>Gazette</h1><img src="/top.jpg"><div>{post}</div>', "Gazette")
    assert read(html, f"{SITE}/page/2/").kind is ReadingKind.LIST


def test_a_post_may_lie_below_its_category():
    html = story(WHOLE, head='<meta property="og:type" content="website">')
    assert read(html, f"{SITE}/category/town/ferry-returns/").article
    assert not read(html, f"{SITE}/category/town/").article


def test_a_one_line_notice_with_a_short_title_is_an_article():
    body = (
        '<div><div class="tit">停水通知</div><div>发布时间：2026-03-16 09:30</div>'
        '<div id="zoom"><p>城东片区明日停水，请提前储水。</p></div></div>'
    )
    found = read(page(NAV + body, "停水通知_某某县人民政府")).article
    assert (found.title, found.text) == ("停水通知", "城东片区明日停水，请提前储水。")


COOKIES = paragraphs(
    [
        "We and our partners use cookies to remember your choices and to count our visitors.",
        "Some of them are needed for the site to work, and others pay for our reporting.",
        "You can withdraw your consent at any time from the foot of every page.",
    ]
)
BUTTONS = "<form><button>Accept all</button><button>Reject all</button></form>"
PASSWORD = '<form><input type="password"></form>'
BARRIERS = {
    "consent": story(COOKIES + BUTTONS),
    "consent with its form apart": story(COOKIES, after=BUTTONS),
    "paywall": story(paragraphs() + '<div class="box">This story is for subscribers only.</div>'),
    "paywall after": story(after='<div><a href="/join">Subscribe to continue reading</a></div>'),
    "Chinese paywall": story(paragraphs(CHINESE) + "<div>订阅后可继续阅读全文</div>"),
    "password": story(f"<p>This content is password protected. Enter it below.</p>{PASSWORD}"),
    "Chinese password": story(f"<p>此内容受密码保护。如需查阅，请输入您的密码。</p>{PASSWORD}"),
}
OPEN = {
    "a cookie banner": story(after=f'<div class="cookie">{COOKIES}{BUTTONS}</div>'),
    "an article about cookies": story(COOKIES),
    "a login box": story(after=PASSWORD),
    "a hidden paywall": story(after="<div hidden>For subscribers only</div>"),
    "a sidebar's offer": story(after="<aside>Subscribe to continue reading</aside>"),
    "an offer under a whole article": story(WHOLE * 2, after="<div>For members only</div>"),
    "about paywalls": story(
        paragraphs([*ENGLISH, f"{ENGLISH[0]} The paper says that it is now for subscribers only."])
    ),
}


@pytest.mark.parametrize("rules", [{}, {"content": "div.article"}, {"expect_article": True}])
@pytest.mark.parametrize("name", BARRIERS | OPEN)
def test_a_barrier_is_no_article_under_any_rules(name, rules):
    reading = read((BARRIERS | OPEN)[name], URL, **rules)
    assert (reading.is_barrier, reading.article is None) == (name in BARRIERS,) * 2
