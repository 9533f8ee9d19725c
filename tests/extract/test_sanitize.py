import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from freshcrawl.extract.media import SANDBOX
from freshcrawl.extract.sanitize import image_urls, replace_images, sanitize
from tests.extract.pages import masked, paragraphs, read, story

BASE = "https://news.example/a/b.html"
PHOTO = '<img src="https://news.example/a/big.jpg">'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<p class="x" style="color:red" onclick="go()">Hi<script>go()</script></p>', "<p>Hi</p>"),
        ('<p><a href="#note">1</a></p>', f'<p><a href="{BASE}#note">1</a></p>'),
        ('<p><a href="//b.example/">1</a></p>', '<p><a href="https://b.example/">1</a></p>'),
        ('<p><a href=" java\nscript:go()">1</a></p>', "<p>1</p>"),
        ("<div>One</div><div> Two<br>\n2 <br></div><p> </p>", "<p>One</p>\n<p>Two<br>2</p>"),
        ("One & two\r\n\r\n1 < 2", "<p>One &amp; two</p>\n<p>1 &lt; 2</p>"),
        ("<pre>a\n  <b>b</b>\n</pre>", "<pre>a\n  <b>b</b>\n</pre>"),
        ("<p>a\x1b[31m\x00b</p>", "<p>a[31mb</p>"),
        (
            '<video><source src="v.mp4"></video>',
            '<p><video src="https://news.example/a/v.mp4" controls=""></video></p>',
        ),
    ],
)
def test_only_plain_markup_is_kept(html, expected):
    assert sanitize(html, BASE) == expected
    assert sanitize(expected, BASE) == expected


@pytest.mark.parametrize(
    "html",
    [
        '<img src="blank.gif" data-src="big.jpg">',
        '<img src="data:image/gif;base64,R0lG" data-original="big.jpg">',
        '<img srcset="small.jpg 200w, big.jpg 900w">',
        '<img src="big.jpg" data-src="true">',
        '<img class="lazy"><noscript><img src="big.jpg"></noscript>',
        '<img data-src="big.jpg"><noscript><img src="big.jpg"></noscript>',
        '<picture><source srcset="big.webp"><img src="big.jpg"></picture>',
        '<img src="big.jpg"><img src="count.gif" width="1" height="1">',
    ],
)
def test_a_lazy_image_is_resolved_once(html):
    assert sanitize(f"<p>{html}</p>", BASE) == f"<p>{PHOTO}</p>"


def test_without_a_base_only_absolute_urls_stay():
    assert sanitize(f'<p><a href="/x">x</a><img src="y.png">{PHOTO}</p>', "") == f"<p>x{PHOTO}</p>"


def test_images_are_listed_and_moved():
    content = sanitize(
        '<img alt="x" src="1.jpg?a=1&b=2"><img src="2.jpg"> &lt;img src="3.jpg">', BASE
    )
    first, second = image_urls(content)
    assert first == "https://news.example/a/1.jpg?a=1&b=2"
    assert image_urls(replace_images(content, {first: '/up/"1".jpg'})) == ['/up/"1".jpg', second]


TAGS = (
    "a img p div script style iframe svg math noscript template table td form video pre base code "
    "embed object lite-youtube picture source annotation mi mtext mjx-container span sup li h2"
)
NAMES = (
    "href src data-src srcset onerror ONCLICK style title xlink:href srcdoc sandbox id "
    "name class data-lang data-tex alttext data-cfemail data videoid data-bg type width"
)
VALUES = [
    "javascript:go()",
    " JaVa\tScRiPt:go()",
    "&#106;avascript:go()",
    "\x01javascript:go()",
    "data:text/html,x",
    "vbscript:x",
    "//b.example/",
    "#n",
    "x.png",
    "'><script>go()</script>",
    "</noscript><img src=x onerror=go()>",
    "http://[",
    "mailto:a@b.example",
    "n",
    "math/tex",
    "katex",
    "language-x' onclick='go()",
    "x&quot; onclick=&quot;go()",
    masked("<script>go()</script>"),
    "/cdn-cgi/l/email-protection#" + masked('" onclick="go()'),
    "http://www.youtube.com/embed/x",
    "https://www.youtube.com.b.example/embed/x",
    "https://www.youtube.com@b.example/embed/x",
    "https://www.youtube.com/embed/../redirect",
]
tags, names, values = map(st.sampled_from, (TAGS.split(" "), NAMES.split(" "), VALUES))
markup = st.lists(
    st.builds('<{} {}="{}">'.format, tags, names, values)
    | st.builds('<iframe src="{}" {}="{}"></iframe>'.format, values, names, values)
    | st.builds('<a href="#{0}">1</a><{1} id="{0}">text'.format, values, tags)
    | st.builds("</{}>".format, tags)
    | st.sampled_from(["<!--", "-->", "<![CDATA[", "<", "text", "&lt;script&gt;"])
    | st.text(max_size=4),
    max_size=15,
).map("".join)


UNSAFE = ("script", "style", "svg", "math", "form", "base", "embed", "object")
SAFE = {
    "href": r"https?://|mailto:|#note-[\w-]*$",
    "src": "https?://",
    "id": r"note-[\w-]*$",
    "class": r"language-[\w+#-]+$",
}


@settings(derandomize=True, max_examples=400, deadline=None)
@given(markup)
def test_no_script_handler_or_odd_url_survives(html):
    found = read(story(paragraphs() + html), expect_article=True).article
    for content in (sanitize(html, BASE), found.content if found else ""):
        for node in LexborHTMLParser(content).css("body *"):
            assert node.tag not in UNSAFE
            for name, value in node.attributes.items():
                assert not name.startswith("on") and name not in ("style", "srcdoc", "name")
                assert re.match(SAFE.get(name, ""), value or "")
            if node.tag == "iframe":
                assert node.attributes["src"] == "https://www.youtube.com/embed/x"
                assert node.attributes["sandbox"] == SANDBOX and "top-navigation" not in SANDBOX


LAYOUT = "<p> </p> <div> </div> <pre> </pre> <b> </b> <ul> <li> <br> <hr> <img/src=a.png> word"
PIECES = [
    *LAYOUT.split(),
    *(" ", "\n", "\t", "\xa0", "\u3000", "<code>", "</code>", "<math><mi>x</mi></math>"),
    *('<a href="#n">1</a>', '<p id="n">', '<a name="n"></a>', '<div id="n">', '<li id="n">'),
    '<iframe src="//player.vimeo.com/video/1"></iframe>',
    '<iframe src="//maps.example/1"></iframe>',
]
spaced = st.lists(st.sampled_from(PIECES), max_size=9)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(spaced.map("".join))
@example("<ul><hr><pre> ")
def test_sanitising_again_changes_nothing(html):
    once = sanitize(html, BASE)
    assert sanitize(once, BASE) == once
