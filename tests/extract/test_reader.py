import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshcrawl.extract.base import ReadingKind
from freshcrawl.extract.document import Document
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules, check_selector
from tests.extract.pages import (
    CHINESE,
    CHINESE_TITLE,
    ENGLISH,
    FOOTER,
    NAV,
    TITLE,
    URL,
    article,
    link_list,
    page,
    paragraphs,
    read,
    story,
)

H1 = f"<h1>{TITLE}</h1>"
TEXT = "\n".join(ENGLISH)
LAYOUTS = {
    "bare": NAV + H1 + "{text}{beside}" + FOOTER,
    "article": NAV + "<article>" + H1 + "{text}</article>{beside}" + FOOTER,
    "nested": "{beside}<main>" + H1 + '<div class="a"><div class="b">{text}</div></div></main>',
    "misnamed": '<div class="sidebar-layout">' + H1 + "<div>{text}</div></div>{beside}",
    "table": "<table><tr><td>" + NAV + "</td><td>" + H1 + "{text}</td></tr></table>{beside}",
    "in a form": "<form>" + NAV + H1 + "<div>{text}</div>{beside}</form>",
    "stray end tags": NAV + "</body></html>" + H1 + "<div>{text}</div>{beside}",
}
BESIDE = [
    "",
    '<div class="ad">Buy one of our fine umbrellas today and get a second one free.</div>',
    '<div id="clock">2024-03-09 12:00:01</div><span class="views">1,234</span>',
    "<p>Views: 1234</p><p>Page generated at 2024-03-09 12:00:01</p>",
    "<small>Rendered in 0.031 s</small><div>12:00:01</div>",
    "<div>阅读：1234</div><p>责任编辑：王五</p>",
    f"<h3>Related stories</h3>{link_list()}",
    f'<div id="comments">{paragraphs(["I took this ferry every day as a child."] * 9)}</div>',
    '<div style="display:none">Cheap watches and much else are for sale at this address.</div>',
]


@pytest.mark.parametrize("beside", BESIDE)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_article_is_the_same_whatever_surrounds_it(layout, beside):
    found = article(page(LAYOUTS[layout].format(text=paragraphs(), beside=beside)))
    assert (found.title, found.text, found.published_at) == (TITLE, TEXT, None)
    assert found.content == paragraphs().strip()


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "added",
    ["Update: fares rise.", "编辑：票价不变。", "EDITED-7f3a", "Updated 2024-03-06: fares rise"],
)
def test_a_paragraph_added_anywhere_shows(layout, place, added):
    lines = [*ENGLISH[:place], added, *ENGLISH[place:]]
    html = page(LAYOUTS[layout].format(text=paragraphs(lines), beside=""))
    assert article(html).text == "\n".join(lines)


def test_a_paragraph_added_after_the_inner_container_shows():
    body = (
        f'<article>{H1}<div class="entry-content">{paragraphs()}</div><p>Fares rise.</p></article>'
    )
    assert article(page(body)).text == f"{TEXT}\nFares rise."


def test_a_body_that_advertisements_split_is_whole():
    parts = (f'<div class="part"><div>{paragraphs([line] * 2)}</div></div>' for line in ENGLISH)
    found = article(story('<div class="ad">Umbrellas</div>'.join(parts)))
    assert found.text.split("\n") == [line for line in ENGLISH for _ in range(2)]


def test_white_space_in_the_markup_changes_nothing():
    spaced = story().replace("<p>", "\r\n\t<p>\n  ").replace(" the ", "  the\n")
    assert article(spaced).content == article(story()).content


def test_a_manual_keeps_its_code_tables_and_notes():
    def section(name, inside, level=2):
        anchor = f'<a class="headerlink" href="#{name}">¶</a>'
        return f'<section id="{name}"><h{level}>{name.title()}{anchor}</h{level}>{inside}</section>'

    inside = (
        section("comments", '<pre>if x:\n    <span class="comment"># why</span></pre>')
        + section("usage", f"<dl><dt>run()</dt><dd>{paragraphs(ENGLISH * 4)}</dd></dl>")
        + section("limits", "<table><tr><th>size</th><td>9</td></tr></table>")
        + '<aside class="sidebar"><p>Mind the gap.</p></aside>'
        + '<p>See also: <a href="other.html">the other chapter of this manual</a></p>'
    )
    found = article(page(NAV + section("syntax", inside, 1) + FOOTER, "Syntax — The Manual 1.0"))
    assert found.title == "Syntax"
    assert found.content.startswith("<h2>Comments</h2>\n<pre><code>if x:\n    # why</code></pre>")
    for kept in ("<dt>run()</dt>", "<th>size</th>", "Mind the gap.", "the other chapter"):
        assert kept in found.content
    assert "¶" not in found.content


def test_a_wechat_article_is_read_before_its_scripts_have_run():
    sections = "".join(
        f"<section><section><span>{line}</span></section></section>" for line in CHINESE
    )
    html = page(
        f'<h1 id="activity-name">\n {CHINESE_TITLE} </h1><div id="meta_content">'
        '<a id="js_name" href="javascript:void(0);">江城发布</a><em id="publish_time"></em></div>'
        f'<div id="js_content" style="visibility: hidden;">{sections}'
        '<p><img data-src="https://img.example/640?wx_fmt=png"></p></div>'
        '<script>var ct = "1709605200";</script>',
        title="",
    )
    found = article(html)
    assert (found.title, found.text, found.author) == (
        CHINESE_TITLE,
        "\n".join(CHINESE),
        "江城发布",
    )
    assert found.published_at.isoformat() == "2024-03-05T02:20:00+00:00"
    assert '<img src="https://img.example/640?wx_fmt=png">' in found.content


@pytest.mark.parametrize(
    ("title", "top", "expected"),
    [
        ("Tides | The Very Long Name of the Gazette", "<h1>Tides</h1>", "Tides"),
        (
            "Tides - Example Gazette",
            '<h1><a href="/">Example Gazette</a></h1><h2>Tides</h2>',
            "Tides",
        ),
        ("Gazette", "<header><h1>Gazette</h1></header><article><h1>Tides</h1>", "Tides"),
        ("Tides - Example Wiki", "<h1>Tides<span>[edit]</span></h1>", "Tides"),
        ("Ferry news you must see", H1, TITLE),
        (f"{CHINESE_TITLE}_本地_示例网", f'<div class="bt">{CHINESE_TITLE}</div>', CHINESE_TITLE),
        (f"{CHINESE_TITLE}-示例网", "", CHINESE_TITLE),
        ("新闻动态", f"<h4>{CHINESE_TITLE}</h4><div>发布时间：2024-03-05</div>", CHINESE_TITLE),
        ("x", "<h1>Fish &amp; chips\x1b at &lt;b&gt; prices</h1>", "Fish & chips at <b> prices"),
    ],
)
def test_the_title_is_the_headline_that_a_reader_sees(title, top, expected):
    assert article(page(top + paragraphs(), title)).title == expected


@pytest.mark.parametrize(
    "content",
    [
        "div.article",
        "div.article p",
        "div.article p::text",
        "//div[@class='article']",
        "//div[@class='article']/p/text()",
        ".article, .article p",
    ],
)
def test_selectors_are_css_or_xpath(content):
    found = article(story(), content=content)
    assert (found.text, found.found_by["content"]) == (TEXT, f"selector {content}")


def test_a_source_s_rules_come_first():
    byline = '<i data-at="2023-01-02 03:04">2024-03-05</i><b>Ada Quill</b><u>Tides at Example</u>'
    found = article(
        story(
            paragraphs() + '<p class="x">One</p><p id="y">Two</p><a class="on" href="z">z</a>',
            byline,
        ),
        title="//u/text()",
        content=".article",
        published="i::attr(data-at)",
        author="b",
        next_page="a.on",
        remove=(".x, .on", "//p[@id='y']"),
        timezone="Asia/Shanghai",
        replace=((" at Example", ""), ("ferry", "<boat>")),
    )
    assert (found.title, found.author) == ("Tides", "Ada Quill")
    assert found.text == TEXT.replace("ferry", "<boat>")
    assert "&lt;boat&gt;" in found.content
    assert found.published_at == datetime(2023, 1, 2, 3, 4, tzinfo=ZoneInfo("Asia/Shanghai"))
    assert found.next_page == "https://news.example/local/2024/z"


def test_xpath_written_from_the_source_needs_no_tbody():
    html = page(f"{H1}<table><tr><td>{paragraphs()}</td></tr></table>")
    assert article(html, content="//table/tr/td").text == TEXT


def test_a_missed_title_is_reported_and_guessed():
    reading = read(story(), title="h1.gone", published=".gone", content=".article")
    assert (reading.article.title, reading.missed) == (TITLE, ("title", "published"))


def test_a_missed_content_selector_is_reported_on_articles_only():
    broken = read(story(), content=".gone")
    assert (broken.kind, broken.missed) == (ReadingKind.EMPTY, ("content",))
    listing = read(page(link_list()), title="h1", content=".gone")
    assert (listing.kind, listing.missed) == (ReadingKind.LIST, ())


def test_a_list_that_matches_the_content_selector_is_still_a_list():
    assert read(story(link_list()), content=".article").kind is ReadingKind.LIST


@pytest.mark.parametrize(
    ("selector", "reason"),
    [
        (" ", "empty"),
        ("div[", "CSS"),
        ("div/p[@id]", 'start with "/"'),
        ("//div[", "XPath"),
        ("//a = 1", "gives a value"),
        ("::text", "CSS"),
    ],
)
def test_a_bad_selector_is_refused_with_a_reason(selector, reason):
    with pytest.raises(ValueError, match=reason):
        check_selector(selector)


def taught(times=3):
    reader = ArticleReader(Rules())
    for _ in range(times):
        reader.read(Document(story(), URL))
    return reader


def test_a_selector_is_learned_once_three_articles_agree_and_survives_json():
    assert taught(2).learned["selectors"] == {}
    reader = ArticleReader(Rules(), json.loads(json.dumps(taught().learned)))
    found = reader.read(Document(story(), URL)).article
    assert found.found_by["content"] == "learned selector div.article"


def test_a_learned_selector_recognises_an_article_of_pictures():
    photos = story('<p><img src="/1.jpg"></p><p><img src="/2.jpg"></p>')
    assert read(photos).article is None
    assert "2.jpg" in taught().read(Document(photos, URL)).article.content


def test_a_redesign_replaces_the_learned_selector_and_spoils_no_article():
    reader = taught()
    redesigned = story(after='<div class="article">Our other papers</div>').replace(
        "article", "text", 1
    )
    assert [reader.read(Document(redesigned, URL)).article.text for _ in range(3)] == [TEXT] * 3
    assert reader.learned["selectors"] == {"news.example/local": "div.text"}


@pytest.mark.parametrize(
    "learned", [[], {"version": 99}, {"version": 1, "selectors": {"news.example/local": "]["}}]
)
def test_lessons_that_cannot_be_read_are_learned_again(learned):
    assert ArticleReader(Rules(), learned).read(Document(story(), URL)).article.text == TEXT


PIECES = [
    H1,
    NAV,
    FOOTER,
    link_list(3),
    paragraphs(),
    "<p>x</p>",
    "text",
    "<br>",
    "<img src=a.png>",
    *BESIDE,
    '<div class="article">',
    '<a href="/b">',
    "</a>",
    "<div>",
    "</div>",
    "<article>",
    "<table><tr><td>",
    "<li>",
    "<span>",
    "<h2>",
    "<pre>",
    "<svg>",
    "<frameset>",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.booleans())
def test_learning_never_changes_an_article_s_text(pieces, expect_article):
    doc = Document(page("".join(pieces)), URL)
    before = doc.tree.html
    fresh = ArticleReader(Rules()).read(doc, expect_article=expect_article).article
    later = taught().read(doc, expect_article=expect_article).article
    assert fresh is None or later.content == fresh.content
    assert doc.tree.html == before


@pytest.mark.slow
def test_reading_imports_no_heavy_library():
    script = (
        "import sys; from tests.extract.pages import *; import freshcrawl.extract.feeds;"
        "article(story()); article(story(), title='h1', content='div.article');"
        "print({'lxml', 'trafilatura', 'readability', 'charset_normalizer'} & set(sys.modules))"
    )
    root = Path(__file__).parents[2]  # so that the script can import `tests`
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root)
    assert output.strip() == "set()"
