import pytest

from freshcrawl.dedup.article import Article, credited
from freshcrawl.dedup.text import as_html, text_of, version_of

BASE = '<p>Up 1.5% today.</p><p><a href="https://a.example/x">More</a><img src="/1.png"></p>'


def version(content, title="Title"):
    return version_of(title, content, text_of(content))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Up 1.5%", "  Up\n\t1.5%\u3000&nbsp;"),
        ("<p>Up", '<p class="lead"><b>Up</b>'),
        ("/x", "/x?utm_source=feed"),
        ("https:", "http:"),
        ("</p>", "<!-- 12 ms --></p>"),
    ],
)
def test_space_markup_and_tracking_are_no_change(old, new):
    assert version(BASE.replace(old, new)) == version(BASE)


@pytest.mark.parametrize(
    ("old", "new"),
    [("1.5", "15"), ("today.", "today?"), ("Up", "up"), ("1.png", "2.png"), ("/x", "/y")],
)
def test_a_number_a_mark_an_image_or_a_link_is_a_change(old, new):
    assert version(BASE.replace(old, new)) != version(BASE)


def test_plain_text_keeps_its_angle_brackets():
    assert text_of(as_html("<Acme Corp> says a<b\r\n\r\nR&D")).split() == [
        *("<Acme", "Corp>", "says", "a<b", "R&D")
    ]


def test_a_credit_is_escaped_linked_and_no_part_of_the_text():
    article = Article("<i>T", BASE, "https://a.example/?a=1&b", credit="From {host}: {title} <")
    content = credited(article)
    assert '<a href="https://a.example/?a=1&amp;b" rel="noopener">&lt;i&gt;T</a> &lt;' in content
    assert version(content) == version(BASE)


@pytest.mark.parametrize(
    "piece", ["<", "<a ", "<p ", "<!--", "<script>", "<a src=", "<img  ", " src"]
)
def test_a_long_run_of_broken_markup_is_read_to_its_end(piece):
    content = "<p>start</p><b" + piece * 100_000
    assert version(as_html(content)) != version("")
