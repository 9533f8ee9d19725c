"""[filter], from a source file's keys to the reason."""

from datetime import UTC, date, datetime

import pytest

from freshcrawl.config.seeds import check_source
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError

NOW = datetime(2025, 3, 1, tzinfo=UTC).timestamp()


def source(**keys):
    return check_source("news", {"start_urls": "news.example", **keys}, "news.toml")


def reason(text="", title="", published=None, **keys):
    wanted = source(filter=keys, timezone="Asia/Shanghai").article_filter
    article = Article(title, "", published_at=published and datetime.fromisoformat(published))
    return wanted.reason_against(article, text, NOW)


@pytest.mark.parametrize(
    ("word", "text", "is_found"),
    [
        ("软件", "這款軟件很好", True),
        ("軟件", "这款软件很好", True),
        ("AI", "国产ａｉ芯片", True),
        ("AI 芯片", "国产AI芯片", True),
        ("AI", "He said so", False),
        ("iPhone", "the IPHONE15 is out", True),
        ("machine learning", "Machine\xa0 Learning.", True),
        ("C++", "written in C", False),
        ("C++", "written in c++20", True),
        (315, "in 13150 cases", False),
        ("芯片", "电芯\n片刻", False),
    ],
)
def test_words_are_found_whole_in_any_case_and_script(word, text, is_found):
    assert (reason(text, include=[word]) is None) == is_found
    assert (reason(text, exclude=[word]) is not None) == is_found


def test_the_title_counts_and_exclude_wins():
    assert reason("芯片", "Sponsored: news", include="芯片", exclude="sponsored") == (
        'it has "sponsored", a word of filter.exclude'
    )


@pytest.mark.parametrize("since", ["2025-01-01", "2025/1/1", "2025年1月1日", date(2025, 1, 1)])
def test_a_day_begins_in_the_sources_zone_and_an_undated_article_passes(since):
    assert reason(published="2024-12-31T16:00:00Z", since=since) is None
    assert "filter.since" in reason(published="2024-12-31T15:59:00Z", since=since)
    assert reason(since=since) is None


@pytest.mark.parametrize("since", ["30d", "30 days", "３０天", "720h"])
def test_an_age_counts_back_from_now(since):
    assert reason(published="2025-01-30T00:01:00Z", since=since) is None
    assert reason(published="2025-01-29T23:59:00Z", since=since)


def test_length_is_in_characters():
    assert reason("\n四个\n\n字\n", min_length=4) is None
    assert "has 4 characters" in reason("\n四个\n\n字\n", min_length=5)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"filter": {"since": "01/02/2025"}}, "filter.since: .* neither a date nor an age"),
        ({"filter": {"since": 30}}, "filter.since: .* neither a date nor an age"),
        ({"filter": {"exclude": "广告，推广"}}, "filter.exclude: .* several words"),
        ({"filter": {"include": ["a", " "]}}, "filter.include: .* empty"),
        ({"extract": {"remove_lines": "广告|"}}, "remove_lines: .* every paragraph"),
        ({"extract": {"remove_lines": "\bad"}}, "remove_lines: .*single quotes"),
        ({"extract": {"substitute": {"(a": ""}}}, "substitute: .* not a regular expression"),
        ({"extract": {"substitute": {"a": r"\2"}}}, "substitute: .* cannot replace"),
        ({"extract": {"substitute": {"(a)": "$1"}}}, r"substitute: .* write \\1"),
        ({"cms": {"hours": "8:00-25:00"}}, "cms.hours: .* span of hours"),
        ({"cms": {"per_day": 0}}, "cms.per_day: .* 1"),
        ({"per_day": 5}, r"move it under \[cms\]"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(keys, problem):
    with pytest.raises(ConfigError, match=f"news.toml: .*{problem}"):
        source(**keys)


@pytest.mark.parametrize("hours", ["08:00-22:00", "8-22", "８：００～２２：００", "8:00 至 22:00"])
def test_hours_as_people_type_them(hours):
    pace = source(cms={"hours": hours}).pace
    assert (pace.opens, pace.closes) == (480, 1320)


def test_pages_are_read_again_for_a_new_filter_but_not_for_another_pace():
    assert source(filter={"since": "30d"}).reading_rules() != source().reading_rules()
    assert len({source(cms={"per_day": n}).reading_rules() for n in (1, 2)}) == 1
