import pytest

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.hotwords import HotWords, boost

LOG_LINE = '127.0.0.1 - - [01/Jan/2026:08:00:00 +0000] "GET {} HTTP/1.1" 200 512\n'


@pytest.mark.parametrize(
    "text",
    [
        "高考\n高考\nElection\n高考\n\n高考\n",
        "\ufeff# this week\r\n高考\t4\r\nelection\t1\r\n",
        "高考,4000\nelection,1000\n",
        '"高考";"4.000"\n"election";"1.000"\n',
        '高考,"4,000"\nelection,"1,000"\n',
        "      4 高考\n      1 election\n",
        "Top queries,Clicks,Impressions\n高考,4,7\nelection,1,900\n",
        "站内搜索报告\n\n序号,搜索词,搜索次数\n1,高考,4\n2,ＥＬＥＣＴＩＯＮ,1\n",
        "query,count\n高考,1.2E+03\nelection,300\nTotal,1500\n",
        "time,user,query\n" + "08:00,ann,高考\n" * 4 + "08:01,bo,election\n",
        "2026-01-01 08:00:00\t高考\n" * 4 + "2026-01-01 08:00:01\telection\n",
        "00:00:00\t2982\t[高考]\t8 3\ta.example/\n" * 4
        + "00:00:01\t77\t[election]\t1 1\tb.example/\n",
        "高考、高考、高考，\n高考，election\n",
        LOG_LINE.format("/?s=%E9%AB%98%E8%80%83") * 3
        + LOG_LINE.format("/plus/search.php?kwtype=0&q=%B8%DF%BF%BC")
        + LOG_LINE.format("/news/1.html")
        + LOG_LINE.format("/search?q=the+election&page=2"),
    ],
)
def test_lists_tables_and_logs_give_the_same_words(text):
    assert HotWords.parse(text).heat == {"高考": 1.0, "election": 0.5}


def test_english_matches_whole_words_and_chinese_matches_substrings():
    hot = HotWords.parse("art\n高考\nC++\n")
    assert hot.score({"title": "The party starts"}) == 0
    assert hot.score({"title": "Modern ART, again: art"}) == 3
    assert hot.score({"title": "今年高考的art与c++题"}) == 9
    assert hot.score({"title": "高中考试 in C"}) == 0


def test_simplified_and_traditional_characters_meet():
    assert HotWords.parse("苹果手机").score({"h1": "蘋果手機發佈"}) == 2
    assert HotWords.parse("蘋果手機").score({"h1": "苹果手机发布"}) == 2


def test_title_and_anchor_text_weigh_most():
    hot = HotWords.parse("flood")
    scores = {tag: hot.score({tag: "Flood"}) for tag in ("title", "anchor", "h1", "h2", "strong")}
    assert scores["title"] == scores["anchor"] > scores["h1"] > scores["h2"] > scores["strong"] > 0


def test_relevance_and_the_home_pages_weight_raise_a_weight_ever_more_slowly():
    assert boost(0.0, 50.0) == 1
    assert 1 < boost(1.0) < boost(3.0) < boost(3.0, 5.0) < boost(300.0) < 20


@pytest.mark.parametrize(
    ("text", "message"),
    [("query,count\n# none yet\n", "no hot words"), ("a\n" + "b" * 20_000, "line 2")],
)
def test_a_useless_file_is_named(text, message):
    with pytest.raises(ConfigError, match=f"hot.txt: {message}"):
        HotWords.parse(text, "hot.txt")
