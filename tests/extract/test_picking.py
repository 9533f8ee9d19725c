import pytest

from freshcrawl.extract.document import Document
from freshcrawl.extract.picking import Part, pick, pick_advert
from freshcrawl.extract.plain_text import is_sentence
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.web.console.page_copy import copy_of

TEXT = "<p>One sentence of the story.</p>" * 9


def page(html):
    return Document(html, "https://a.example/news/1.html")


def clicked(doc):
    return doc.tree.css_first("[click]")


@pytest.mark.parametrize(
    ("part", "html", "other", "selector"),
    [
        ("title", '<h2 id="t1234" class="a t"><b click>A</b></h2>', '<h2 class="t">B</h2>', "h2.t"),
        ("title", '<h1>Site</h1><div id="m"><h1 click>A</h1></div>', "", "div#m h1"),
        (
            "content",
            f'<div id="z">{TEXT}<div class="code"><pre click>x</pre></div></div>',
            "",
            "div#z",
        ),
        ("content", f'<div id="z">{"<div click>A line.</div>" * 4}</div>', "", "div#z"),
        (
            "content",
            "<table><tr><td>Menu</td><td><p click>Text</p></td></tr></table>",
            "",
            "body > table > tbody > tr > td:nth-of-type(2)",
        ),
        ("published", '<p class="d"><i click>Date:</i> 2025-01-31</p>', "", "p.d"),
        ("published", "<p><i click>Ann</i></p>", "", None),
    ],
)
def test_a_click_gives_a_selector_that_fits_other_articles(part, html, other, selector):
    doc = page(html)
    rule = pick(Part(part), clicked(doc), doc, [page(other or html)])
    assert (rule and rule.value) == selector


@pytest.mark.parametrize(
    ("advert", "rule"),
    [
        ('<div class="ad"><p>Buy <a click>now</a></p></div>', ("remove", "div.ad")),
        ('<p class="x">Buy <b click>2 (two)</b></p>', ("remove_lines", r"^Buy 2 \(two\)$")),
        ('<p><img click src="/qr.png"></p>', ("remove", 'img[src="/qr.png"]')),
        ('<p><a href="/go"><img click></a></p>', ("remove", 'a[href="/go"]')),
    ],
)
def test_an_advert_is_never_chosen_by_its_place_or_by_a_class_that_the_text_shares(advert, rule):
    doc = page(f'<div id="z">{TEXT}<p class="x">A caption</p>{advert}</div>')
    found = pick_advert(clicked(doc), doc, 200)
    assert (found.key, found.value) == rule


@pytest.mark.parametrize(
    ("byline", "name"),
    [
        ("作者：张三 李四", "张三 李四"),
        ("时间：2025-01-31 作者：张三 来源：本站", "张三"),
        ("By Ann Lee and Bo Ray", "Ann Lee and Bo Ray"),
        ("Byron Lee", "Byron Lee"),
    ],
)
def test_a_clicked_author_comes_without_the_rest_of_the_byline(byline, name):
    doc = page(f'<h1>A story</h1><p class="about" click>{byline}</p><article>{TEXT}</article>')
    rules = Rules(author=pick(Part.AUTHOR, clicked(doc), doc, []).value)
    assert ArticleReader(rules).read(doc, expect_article=True).article.author == name


def test_text_is_told_from_selectors():
    texts = [
        "加微信 abc123",
        "Subscribe to our newsletter",
        "Advertisement",
        "点击领取！",
        "buy it now",
    ]
    selectors = [".广告", "div > p a", "founder-content p", "UCAPCONTENT", '[title="Buy it now"]']
    selectors += ["//p[contains(., '加微信')]", "p:has(a.x)", "a::attr(href)", "li:nth-child(2n+1)"]
    assert [each for each in texts + selectors if is_sentence(each)] == texts


def test_a_copy_has_nothing_that_runs_or_leads_anywhere():
    html = (
        '<base href="/b/"><style>@import "s.css"; p { background: url(//console:1/x) }</style>'
        '<link rel="prefetch stylesheet" href="t.css"><link rel="preload" href="u">'
        '<a href="javascript:x" onclick="x" data-n="0" style="background:url(\'i.png\')">a</a>'
        '<svg><script>x</script><a xlink:href="x"/></svg><iframe srcdoc="x"><script></iframe>'
        '<form action="/x"><img src="http://console:1/y" srcset="z 2x"></form>'
    )
    copy = copy_of(page(html), {}, "console:1", plain=False)
    for word in ("script", "onclick", "console", "srcdoc", "srcset", "action", "xlink", "pre"):
        assert word not in copy
    for name in ("s.css", "t.css", "i.png"):
        assert f"https://a.example/b/{name}" in copy
    assert copy.count('data-n="0"') == 1
