import pytest

from freshcrawl.extract.document import Document
from freshcrawl.extract.paging import first_page, join
from tests.extract.pages import CHINESE, ENGLISH, TITLE, article, paragraphs, story

SITE = "https://news.example"
SCHEMES = [
    ("/n/123.html", "/n/123_2.html", "/n/123_3.html"),
    ("/n/123.html", "/n/123_1.html", "/n/123_2.html"),
    ("/n/ferry.html", "/n/ferry_2.html", "/n/ferry_3.html"),
    ("/n/a-7.html", "/n/a-7-2.html", "/n/a-7-3.html"),
    ("/n/123_1.html", "/n/123_2.html", "/n/123_3.html"),
    ("/n/ferry", "/n/ferry?page=2", "/n/ferry?page=3"),
    ("/n/7", "/n/7?page=2", "/n/7?page=3"),
    ("/show.php?id=7", "/show.php?id=7&page=2", "/show.php?id=7&page=3"),
    ("/?p=7", "/?p=7&page=2", "/?p=7&page=3"),
    ("/ferry/", "/ferry/2/", "/ferry/3/"),
    ("/ferry/", "/ferry/index_2.html", "/ferry/index_3.html"),
]


def anchor(href, label):
    return f'<a href="{href}">{label}</a> '


def numbers(paths, here):
    return "".join(f"{n + 1} " if n == here else anchor(p, n + 1) for n, p in enumerate(paths))


def words(paths, here):
    back = anchor(paths[here - 1], "上一页") if here else ""
    return back + (anchor(paths[here + 1], "下一页") if here < 2 else "")


def both(paths, here):
    return "共3页: " + numbers(paths, here) + words(paths, here)


@pytest.mark.parametrize("rules", [{}, {"content": ".article"}])
@pytest.mark.parametrize("pager", [numbers, both])
@pytest.mark.parametrize("paths", SCHEMES)
def test_each_page_leads_to_the_next_and_back_to_the_first(paths, pager, rules):
    for here, path in enumerate(paths):
        html = story(f"{paragraphs()}<div>{pager(paths, here)}</div>")
        found = article(html, SITE + path, **rules)
        assert found.text == "\n".join(ENGLISH)
        assert found.next_page == (SITE + paths[here + 1] if here < 2 else None)
        assert first_page(Document(html, SITE + path)) == (SITE + paths[0] if here else None)


@pytest.mark.parametrize("paths", [SCHEMES[n] for n in (0, 2, 3, 5, 7)])
@pytest.mark.parametrize("label", ["下一页", "Next page »"])
def test_a_pager_with_only_a_link_onward_is_followed(paths, label):
    for here in (0, 1):
        html = story(paragraphs() + anchor(paths[here + 1], label))
        found = article(html, SITE + paths[here])
        assert (found.next_page, found.text) == (SITE + paths[here + 1], "\n".join(ENGLISH))


@pytest.mark.parametrize("paths", [SCHEMES[n] for n in (0, 2, 5, 7)])
def test_a_pager_with_only_a_link_back_marks_a_later_page(paths):
    for here in (1, 2):
        doc = Document(story(paragraphs() + words(paths, here)), SITE + paths[here])
        assert first_page(doc) == SITE + paths[0]


@pytest.mark.parametrize(
    ("before", "here", "after", "labels"),
    [
        ("/n/122.html", "/n/123.html", "/n/124.html", ("上一页", "下一页")),
        ("/ch01.html", "/ch02.html", "/ch03.html", ("上一页", "下一页")),
        ("/n/a_1.html", "/n/a_2.html", "/n/a_3.html", ("上一篇", "下一篇")),
        ("/post-1.html", "/post-2.html", "/post-3.html", ("Previous", "Next")),
        ("/post/1", "/post/2", "/post/3", ("« Previous", "Next »")),
        ("/page/1", "/page/2", "/page/3", ("Previous", "Next")),
        ("/page-1.html", "/page-2.html", "/page-3.html", ("Page 1", "Page 3")),
        ("/?p=1", "/?p=2", "/?p=3", ("Previous", "Next")),
    ],
)
def test_the_next_article_or_chapter_is_not_a_page(before, here, after, labels):
    html = story(after=anchor("/", "首页") + anchor(before, labels[0]) + anchor(after, labels[1]))
    assert article(html, SITE + here).next_page is None
    assert article(html.replace(after, here), SITE + before).next_page is None
    assert first_page(Document(html, SITE + here)) is None


def test_pages_join_into_one_article_without_repeats():
    first = article(
        story(paragraphs() + anchor("1001_2.html", "下一页")).replace(TITLE, f"{TITLE}(1)")
    )
    second = article(story(paragraphs(CHINESE), byline="<div>2024-03-05</div>"))
    whole = join([first, second, second])
    assert (whole.title, whole.text) == (TITLE, "\n".join(ENGLISH + CHINESE))
    assert (whole.published_at, whole.next_page) == (second.published_at, None)
    assert whole.content == paragraphs(ENGLISH + CHINESE).strip()


@pytest.mark.parametrize(
    ("link", "after"),
    [
        ('<link rel="next" href="?page=2">', "/n/ferry.html?page=2"),
        ('<a rel="next" href="?page=2"><img src="arrow.png"></a>', "/n/ferry.html?page=2"),
        ('<a href="ferry_2.html"><img alt="下一页" src="arrow.png"></a>', "/n/ferry_2.html"),
        (anchor("ferry-2.html", "Next page (2 of 3)"), "/n/ferry-2.html"),
        (anchor("?page=2", "Page 2 of 3"), "/n/ferry.html?page=2"),
    ],
)
def test_a_pager_needs_no_plain_label(link, after):
    assert article(story(after=link), f"{SITE}/n/ferry.html").next_page == SITE + after


@pytest.mark.parametrize(
    ("here", "link"),
    [
        ("/n/ferry.html", anchor("ferry-2.html", "Next")),
        ("/n/ferry.html", anchor("ferry_2.html", "»")),
        ("/n/ferry/", '<link rel="next" href="/n/ferry-2/">'),
        ("/n/20240305_1.html", anchor("20240305_2.html", "Next")),
        ("/n/ferry.html", anchor("?cpage=2", "Next")),
    ],
)
def test_a_namesake_the_days_next_story_and_more_comments_are_not_pages(here, link):
    assert article(story(after=link), SITE + here).next_page is None
