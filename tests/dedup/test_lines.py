import csv
import io
import os
import random
from datetime import datetime

import pytest

from freshcrawl.dedup import lines, spreadsheet
from freshcrawl.dedup.article import Article, InvalidArticle
from freshcrawl.dedup.lines import parse_article as parse

FILE = (
    '{"title": "标题", "content": "正文", "id": 7}\n{"url": "http://a.example/", "content": "b"}\n'
)
ARTICLES = [Article("标题", "正文"), Article("", "b", "http://a.example/")]


def articles(stream, name=""):
    for place, value in lines.read_values(stream, name):
        try:
            article, warnings = (value, []) if isinstance(value, Exception) else parse(value)
        except InvalidArticle as error:
            article, warnings = error, []
        assert warnings == []
        yield place, article


def read(data, name=""):
    return list(articles(io.BufferedReader(io.BytesIO(data)), name))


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
    assert (first, number, last) == (
        ("line 1", Article("", "a")),
        "line 3",
        ("line 4", Article("", "b")),
    )
    assert reason in str(problem)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "gbk"])
def test_a_pipe_gives_each_article_before_the_next_line_is_written(encoding):
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as incoming, os.fdopen(writer, "wb", buffering=0) as outgoing:
        found = articles(incoming)
        # 上 has a line feed's byte in UTF-16, and the first line does not show that GBK follows.
        for number, content in enumerate(["plain", "上海", "北京"], 1):
            outgoing.write(f'{{"content": "{content}"}}\n'.encode(encoding))
            assert next(found) == (f"line {number}", Article("", content))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("space", ["", "\r\n  "])
def test_an_array_gives_the_same_articles(encoding, space):
    text = f"[{space}" + FILE.strip().replace("\n", f",{space}") + f"{space}]"
    assert read(text.encode(encoding)) == list(zip(["item 1", "item 2"], ARTICLES, strict=True))


def test_a_broken_array_gives_no_article_and_names_the_line():
    [(_, problem)] = read(b'[\n{"content": "a"},\n{"content" "b"}]')
    assert "of line 3" in str(problem)


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ","), ("gbk", ","), ("gbk", ";"), ("utf-16", "\t")]
)
@pytest.mark.parametrize("above", ["", "sep=;\r\n", "文章列表,,\r\n,,\r\n"])
def test_csv_is_read_as_excel_saves_it(encoding, delimiter, above):
    text = '标题, Content ,发布时间,标签,\r\n联通,"一\n""二""",2025/1/3 8:05,甲、乙,\r\n,,,,\r\n'
    [(_, found)] = read((above + text.replace(",", delimiter)).encode(encoding), "文章.CSV")
    date = datetime(2025, 1, 3, 8, 5)
    assert found == Article("联通", '一\n"二"', published_at=date, tags=("甲", "乙"))


@pytest.mark.parametrize(
    ("text", "place", "problem"),
    [
        ("a,b\n1,2", "row 1", "no row names the columns"),
        ("content,title,title\n1,2,3", "row 1", 'two columns hold "title"'),
        ('title,content\na,"x\ny"\nb,one, two', "row 3", "more cells"),
        ('title,content\na,"open\nb,two\n', "row 2", "quotes do not match"),
    ],
)
def test_a_mistake_in_csv_is_named_by_its_row(text, place, problem):
    found = read(text.encode(), "a.csv")[-1]
    assert found[0] == place and problem in str(found[1])


def test_any_text_survives_csv_and_none_is_a_formula():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices("=+-@'\",;\t\n ＝中", k=4)) + "x"
        values = {"content": text.strip(), "tags": [text, "b"], "extra": {text: 1}}
        cells, file = spreadsheet.cells_of(values), io.StringIO()
        assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)
        csv.writer(file).writerows([values, cells])
        [(_, found)] = lines.read_values(io.BufferedReader(io.BytesIO(file.getvalue().encode())))
        assert (found["content"], found["extra"]) == (values["content"], values["extra"])
        assert parse(found)[0].tags == parse(values)[0].tags
