import codecs
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshcrawl.extract.decoding import codec_named, decode
from tests.extract.pages import CHINESE

SIMPLIFIED = "".join(CHINESE)
TEXTS = {
    "utf-8": SIMPLIFIED + "😀",
    "gbk": SIMPLIFIED + "镕堃",
    "gb18030": SIMPLIFIED + "𠮷€",
    "big5": "停航三個月的渡輪昨天上午恢復通航，這是今年的第一班船，乘客都說很方便。",
    "shift_jis": "三か月ぶりに渡し船の運航が再開され、多くの人が港に集まりました。",
    "euc-kr": "석 달 만에 여객선 운항이 다시 시작되어 많은 사람이 항구에 모였다고 한다.",
    "cp1252": "Le bac a repris du service après l’hiver, à la grande joie des élèves.",
}
LABELS = [None, "utf-8", "gb2312", "GBK", "big5", "ISO-8859-1", "utf-16", "nonsense", "zlib"]


def html(text, label=None):
    meta = f'<meta http-equiv="Content-Type" content="text/html; charset={label}">' if label else ""
    return f"<html><head>{meta}</head><body><p>{text}</p></body></html>"


def misread(encoding, metas, headers, forced=None):
    """Return each pair of declarations under which a page in `encoding` is read wrongly."""
    return [
        (meta, header)
        for meta, header in product(metas, headers)
        if (text := html(TEXTS[encoding], meta))
        != decode(text.encode(encoding), header and f"text/html; charset={header}", forced)
    ]


def test_utf_8_is_read_whatever_is_declared():
    assert misread("utf-8", LABELS, LABELS) == []


@pytest.mark.parametrize("encoding", ["gbk", "gb18030"])
def test_gbk_is_read_unless_the_page_names_another_legacy_encoding(encoding):
    metas = [label for label in LABELS if label not in ("big5", "ISO-8859-1")]
    assert misread(encoding, metas, [*metas, "ISO-8859-1"]) == []


@pytest.mark.parametrize("encoding", TEXTS)
def test_a_right_meta_is_believed_whatever_the_header_says(encoding):
    assert misread(encoding, [encoding], LABELS) == []


@pytest.mark.parametrize("encoding", TEXTS)
def test_a_right_header_is_believed_when_the_page_says_nothing(encoding):
    assert misread(encoding, [None], [encoding]) == []


@pytest.mark.parametrize("encoding", TEXTS)
def test_a_sources_encoding_gives_the_right_characters_whatever_is_declared(encoding):
    assert misread(encoding, LABELS, LABELS, forced=encoding) == []


def test_a_right_header_is_not_taken_for_gbk():
    text = html("Паромы идут")  # these bytes are valid GBK too
    assert decode(text.encode("cp1251"), "text/html; charset=windows-1251") == text


def test_a_cut_character_does_not_spoil_undeclared_utf_8():
    assert SIMPLIFIED in decode(html(SIMPLIFIED).encode() + "新".encode()[:2] + b"<br>")


def test_declared_windows_1252_is_not_taken_for_gbk():
    text = html("It’s the town’s ferry.", "iso-8859-1")  # ’s is also a character of GBK
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("label", [None, "gb2312"])
def test_two_characters_of_gbk_are_enough(label):
    assert decode(html("渡轮", label).encode("gbk")) == html("渡轮", label)


@pytest.mark.parametrize("header", ["utf-8", "iso-8859-1", "big5"])
def test_a_right_meta_beats_a_wrong_header_on_a_very_short_page(header):
    text = html("渡轮", "gb2312")
    assert decode(text.encode("gbk"), f"text/html; charset={header}") == text


@pytest.mark.parametrize("label", ["windows-1251", "koi8-r"])
def test_a_declared_single_byte_encoding_is_believed(label):
    text = html("Паром снова ходит через реку после долгого зимнего ремонта.", label)
    assert decode(text.encode(label), "text/html; charset=iso-8859-1") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_beats_every_declaration(encoding):
    text = html(SIMPLIFIED, "big5")
    assert decode(("\ufeff" + text).encode(encoding), "text/html; charset=big5") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "gb18030"])
def test_a_sources_encoding_drops_the_byte_order_mark(encoding):
    text = html(SIMPLIFIED, "big5")
    assert decode(("\ufeff" + text).encode(encoding), "text/html; charset=big5", encoding) == text


def test_utf_16_needs_no_mark():
    assert decode(html(SIMPLIFIED).encode("utf-16-le")) == html(SIMPLIFIED)


@pytest.mark.parametrize(
    ("encoding", "label", "forced"),
    [
        ("utf-8", None, None),
        ("utf-8", "utf-8", None),
        ("gbk", "gb2312", None),
        ("big5", "big5", None),
        ("gbk", None, "gbk"),
        ("big5", None, "big5"),
    ],
)
def test_a_broken_byte_spoils_only_itself(encoding, label, forced):
    half = html(TEXTS[encoding], label).encode(encoding)
    assert decode(half + b"\xff" + half, forced=forced).count(TEXTS[encoding]) == 2


def test_a_forced_encoding_is_used_as_its_superset():
    assert decode("镕".encode("gbk"), "text/html; charset=big5", forced="gb2312") == "镕"


@pytest.mark.parametrize("label", ["zlib", "rot13", "utf-7", "unicode-escape", "a\0b"])
def test_codecs_that_are_not_for_pages_are_unknown(label):
    assert codec_named(label) is None


@settings(derandomize=True, deadline=None)
@given(st.binary(), st.sampled_from(LABELS))
def test_any_bytes_give_text_that_can_be_stored(body, label):
    decode(body, f"text/html; charset={label}").encode()


@settings(derandomize=True, deadline=None)
@given(st.text(), st.sampled_from(LABELS))
def test_utf_8_survives_any_declaration(text, label):
    assert decode(html(text, label).encode(), f"text/html; charset={label}") == html(text, label)
    assert decode(codecs.BOM_UTF8 + text.encode()) == text


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), max_size=30))
def test_any_chinese_survives_under_the_name_gb2312(rare):
    text = html(CHINESE[0] + rare, "gb2312")
    assert decode(text.encode("gb18030"), "text/html; charset=utf-8") == text
