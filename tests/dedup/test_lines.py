import io
import os

import pytest

from freshcrawl.dedup import lines
from freshcrawl.dedup.article import Article

FILE = (
    '{"title": "标题", "content": "正文", "id": 7}\n{"url": "http://a.example/", "content": "b"}\n'
)
ARTICLES = [Article("标题", "正文"), Article("", "b", "http://a.example/")]


def read(data):
    return list(lines.read_articles(io.BufferedReader(io.BytesIO(data)), pytest.fail))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n \n"])
def test_encodings_and_line_ends_give_the_same_articles(encoding, ending):
    assert [each for _, each in read(FILE.replace("\n", ending).encode(encoding))] == ARTICLES


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"{oops", "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"content": ["a"]}', '"content" must be a string'),
        (b"[" * 5000, "nested too deeply"),
        (b'{"content": "\xff\xff"}', "not UTF-8"),
        (b"x" * 30_000, "longer than"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_line_harms_no_other(line, reason, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 10_000)
    first, (number, problem), last = read(b'{"content": "a"}\n\n' + line + b'\n{"content": "b"}')
    assert (first, number, last) == ((1, Article("", "a")), 3, (4, Article("", "b")))
    assert reason in str(problem)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "gbk"])
def test_a_pipe_gives_each_article_before_the_next_line_is_written(encoding):
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as incoming, os.fdopen(writer, "wb", buffering=0) as outgoing:
        articles = lines.read_articles(incoming, pytest.fail)
        # 上 has a line feed's byte in UTF-16, and the first line does not show that GBK follows.
        for number, content in enumerate(["plain", "上海", "北京"], 1):
            outgoing.write(f'{{"content": "{content}"}}\n'.encode(encoding))
            assert next(articles) == (number, Article("", content))
