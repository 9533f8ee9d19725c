import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.dedup.normalise import bare_title, normalise


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("Ｈｅｌｌｏ，　ＷＯＲＬＤ！１２", "helloworld12"),
        ("ze\u200bro\ufeff wi\xaddth", "zerowidth"),
        ("蘋果發佈新機，裡面藏著什麼？", normalise("苹果发布新机,里面藏着什么?")),
        ("Straße ﬁne ㎏", "strassefinekg"),
        ("cafe\u0301", "café"),
        (unicodedata.normalize("NFD", "한글 が"), "한글が"),
        ("don´t ﬁx", "dontfix"),
        ("🎉 → ©", ""),
    ],
)
def test_disguises_fold_away(text, folded):
    assert normalise(text) == folded


def test_a_title_loses_its_leading_label_unless_that_is_all():
    assert bare_title("【重磅】苹果发布新机！") == bare_title("苹果发布新机") == "苹果发布新机"
    assert bare_title("[Video] (update) Rain due") == "raindue"
    assert bare_title("【通知】") == "通知"


@given(
    st.text(
        st.characters(max_codepoint=0x2FF)
        | st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF)
    )
)
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)
