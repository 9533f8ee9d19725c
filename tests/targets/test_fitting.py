import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.targets.sql.columns import Column, ColumnKind
from freshcrawl.targets.sql.fitting import cut_html, cut_text


def column(**limits):
    return Column("body", "text", ColumnKind.TEXT, **limits)


@pytest.mark.parametrize(
    ("html", "chars", "cut"),
    [
        ("<p>一二三</p>", 10, "<p>一二三</p>"),
        ("<p>一二三</p>", 9, "<p>一二</p>"),
        ('<p>一<img alt="a > b" src="x">二</p>', 24, "<p>一</p>"),
        ("<p>一&amp;二三四五</p>", 11, "<p>一</p>"),
        ("<div><p>一<br>二三四五六七八九十</p></div>", 24, "<div><p>一<br>二</p></div>"),
        ("<blockquote>一</blockquote>", 13, ""),
    ],
)
def test_html_is_cut_outside_tags_and_references_and_is_closed(html, chars, cut):
    assert cut_html(html, column(max_chars=chars)) == cut


def test_a_limit_in_bytes_counts_the_bytes_of_the_charset():
    assert cut_text("a一二三四", column(max_bytes=8)) == "a一二"
    assert cut_text("a一二三四", column(max_bytes=8, charset="gbk")) == "a一二三"


HTML = st.recursive(
    st.sampled_from(["文", "text ", "😀", "&amp;", "&#128512;", "<br>", '<img alt=">">']),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from(["p", "blockquote"]),
        st.lists(inner),
    ),
)


@given(HTML, st.integers(0, 120))
def test_any_cut_fits_and_is_well_formed(html, limit):
    cut = cut_html(html, column(max_bytes=limit))
    assert len(cut.encode()) <= limit
    rest = re.sub(r'&amp;|&#128512;|<br>|<img alt=">">', "", cut)
    while (inner := re.sub(r"<(\w+)>[^<>&]*</\1>", "", rest)) != rest:
        rest = inner
    assert not set(rest) & set("<>&")
