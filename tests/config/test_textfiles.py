"""Short files are the hardest to decode, since many encodings can read them."""

import pytest

from freshcrawl.textfiles import decode_text

TEXTS = [
    "# 科技\nhttps://a.example/\n",
    "# 推荐美国\nstart_urls = ['a.example']\n",
    "deny=['\\?.*&(a|b)=$'] # 坚持",
    '{"title":"标题"}',
    "https://a.example/\n",
]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"]
)
def test_a_short_file_is_read(encoding):
    assert [decode_text(text.encode(encoding)) for text in TEXTS] == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("text", ["高考", "联通\n芯片\n", ""])
def test_a_file_of_a_word_or_two_is_read(encoding, text):
    assert decode_text(text.encode(encoding)) == text


def test_other_bytes_are_refused():
    with pytest.raises(UnicodeDecodeError):
        decode_text(b"\x89PNG\xff\xff")
