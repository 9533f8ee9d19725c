"""remove_lines, substitute and strip_links."""

import random

import pytest

from freshcrawl.dedup.text import text_of
from freshcrawl.extract import paging
from freshcrawl.extract.base import Extracted, Unreadable
from freshcrawl.extract.cleaning import Cleaner
from freshcrawl.extract.rules import Rules
from freshcrawl.extract.sanitize import sanitize

URL = "https://news.example/a"
IMAGE = '<img src="https://news.example/qr.png">'


def clean(*pages, title="", summary=None, **rules):
    cleaner = Cleaner(Rules(**rules))
    parts = [Extracted(title, sanitize(each, URL), "", summary=summary) for each in pages]
    return cleaner.clean(parts, paging.join), cleaner.effects


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ("<p>甲</p><p>加微信 abc</p><p>乙</p>", "<p>甲</p>\n<p>乙</p>"),
        (f"<p>请<b>加微信</b>&nbsp;<a href='/x'>abc</a>{IMAGE}</p><p>乙</p>", "<p>乙</p>"),
        ("<p>甲<br>加微信 abc<br>乙<br>加微信 d</p>", "<p>甲<br>乙</p>"),
        ("<p><b>甲<br>加微信 abc</b><br>乙</p>", "<p><b>甲<br></b>乙</p>"),
        ("<p>甲</p><blockquote><ul><li>加微信 a</li></ul></blockquote>", "<p>甲</p>"),
        ("<pre>a\n加微信 b\n  c</pre>", "<pre><code>a\n  c</code></pre>"),
        (f"<p>{IMAGE}</p><p>加微信 a</p>", f"<p>{IMAGE}</p>"),
    ],
)
def test_a_matching_paragraph_goes_and_leaves_no_empty_element(given, left):
    assert clean(given, remove_lines=(r"加微信 \w+",))[0].content == left


def test_a_table_keeps_its_cells():
    article, _ = clean("<table><tr><td>advert</td><td>2</td></tr></table>", remove_lines=("^adv",))
    assert "<td></td>" in article.content and article.text == "2"


def test_a_substitution_spans_inline_markup_and_never_makes_or_changes_any():
    article, [issue, tag, unused] = clean(
        '<p>见第<b>12</b>期和<a href="/第3期">第3期</a>，a &amp; b</p>',
        title="周刊第7期",
        summary="第7期摘要",
        substitute=((r"第(\d+)期", r"No. \1"), ("a & b", "<script>"), ("href", "")),
    )
    assert text_of(article.content).strip() == article.text == "见No. 12和No. 3，<script>"
    assert "<script" not in article.content and '">No. 3</a>' in article.content
    assert (article.title, article.summary) == ("周刊No. 7", "No. 7摘要")
    assert issue.changes[:2] == [("第12期", "No. 12"), ("第3期", "No. 3")]
    assert (len(tag.changes), unused.changes) == (1, [])


def test_links_lose_their_address_but_footnotes_stay():
    article, [effect] = clean(
        f'<p><a href="/x">text</a> <a href="/y">{IMAGE}</a><a href="#n">1</a></p><p id="n">a</p>',
        strip_links=True,
    )
    assert article.content.startswith(f'<p>text {IMAGE}<a href="#')
    assert [url[-2:] for url, _ in effect.changes] == ["/x", "/y"]


def test_an_advert_at_the_end_of_a_page_takes_nothing_of_the_next():
    article, _ = clean(
        "<p>First.</p><p>follow us,</p>",
        "<p>second page.</p>",
        summary="follow us",
        remove_lines=("follow us",),
    )
    assert (article.text, article.summary) == ("First.\nsecond page.", None)


def test_a_pattern_that_takes_too_long_is_named():
    with pytest.raises(Unreadable, match=r"\(a\|aa\)"):
        clean(f"<p>{'a' * 80}!</p>", remove_lines=("^(a|aa)+$",))


def test_markup_stays_as_it_was_unless_a_rule_matches_and_the_text_is_that_of_re_sub():
    chance = random.Random(1)
    parts = [
        "ab",
        "b",
        " a",
        "&lt;",
        "<b>",
        "</b>",
        "<i>a</i>",
        "c<br>c",
        "<p>",
        IMAGE,
        "<li>",
        "c",
    ]
    for _ in range(300):
        given = "<p>x" + "".join(chance.choices(parts, k=12))
        before = sanitize(given, URL)
        assert clean(given, remove_lines=("zz",))[0].content == before
        after = clean(given, substitute=(("ab", "Z"),))[0].content
        assert text_of(after).split() == text_of(before).replace("ab", "Z").split()
        assert after.count("<img") == before.count("<img")
