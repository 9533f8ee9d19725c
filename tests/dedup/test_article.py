"""Reading an article's fields from loose values."""

from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from freshcrawl.dedup.article import (
    MAX_EXTRA_CHARS,
    MAX_NAME_CHARS,
    MAX_SUMMARY_CHARS,
    MAX_TAGS,
    Article,
    read_article,
    tidy,
)

LOOP = {}
LOOP["self"] = LOOP


def test_an_article_with_a_list_of_tags_and_extra_values_is_hashable():
    first, second = (Article("t", "c", tags=tags, extra={"a": [1]}) for tags in (["a"], ("a",)))
    assert {first, second} == {first}
    assert first != Article("t", "c", tags=["a"])


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("title", ["A", None, b"b "], "A b"),
        ("content", ["a", "b"], "a\nb"),
        ("category", 7, "7"),
        ("author", " ", None),
        ("published_at", ["2024-05-01T08:00Z"], datetime(2024, 5, 1, 8, tzinfo=UTC)),
        ("published_at", date(2024, 5, 1), datetime(2024, 5, 1, tzinfo=ZoneInfo("Asia/Tokyo"))),
        ("published_at", "2024/5/1 08:00Z", datetime(2024, 5, 1, 8, tzinfo=UTC)),
        ("published_at", "2024年5月1日 08:00Z", datetime(2024, 5, 1, 8, tzinfo=UTC)),
        ("published_at", " ", None),
        ("tags", "AI, ai，芯片、 5G,", ("AI", "芯片", "5G")),
        ("tags", ["a, b", 2024, " c\0\n d "], ("a, b", "2024", "c d")),
        ("summary", " a <b>\n c\ud800", "a <b> c"),
        ("cover", ['http://a.example/a b"<', "second"], "http://a.example/a%20b%22%3C"),
        (
            "extra",
            [{"a": Decimal("1.50")}, {1: (float("nan"), "\0")}],
            {"a": "1.50", "1": [None, ""]},
        ),
        ("extra", [], {}),
        ("draft", True, False),
    ],
    ids=ascii,
)
def test_a_loose_value_is_read(name, given, read):
    article, warnings = read_article({name: given}, "Asia/Tokyo")
    assert (getattr(article, name), warnings) == (read, [])


@pytest.mark.parametrize(
    ("name", "given", "kept"),
    [
        ("published_at", "01/02/2024", None),
        ("published_at", 1714550400, None),
        ("author", {"name": "a"}, None),
        ("category", False, None),
        ("tags", ["a", {}, "b" * (MAX_NAME_CHARS + 1)], ("a",)),
        ("tags", list(range(MAX_TAGS + 1)), tuple(map(str, range(MAX_TAGS)))),
        ("summary", "a" * (MAX_SUMMARY_CHARS + 1), "a" * MAX_SUMMARY_CHARS),
        ("cover", "javascript:alert(1)", None),
        ("cover", "/a.jpg", None),
        ("extra", "text", {}),
        ("extra", LOOP, {}),
        ("extra", {"a": "b" * MAX_EXTRA_CHARS}, {}),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_unusable_value_gives_one_warning_that_names_it(name, given, kept):
    article, [warning] = read_article({"content": "text", name: given})
    assert (article.content, getattr(article, name)) == ("text", kept)
    assert warning.startswith(f'"{name}" ')


def test_details_that_a_program_set_are_cleaned_too(caplog):
    article = tidy(Article("t", "c", tags="a,b", cover="data:,x", summary="\0s"), None)
    assert article.details() == {"tags": ("a", "b"), "summary": "s"}
    assert '"cover" is not an http' in caplog.text
