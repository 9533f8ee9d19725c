import gzip

import pytest

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.history import History
from freshcrawl.freshness.simulation import trace
from freshcrawl.freshness.simulation.trace import (
    RecordedPage,
    Trace,
    TracedPage,
    parse_trace,
    recorded_trace,
    sample_trace,
    trace_lines,
)

HEADER = '{"horizon": 10}\n'
TEXT = HEADER + '{"page": "新闻", "weight": 2, "prev_change": null, "changes": [1, 2.5], "x": 1}\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        gzip.compress(TEXT.encode()),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("weight", "Weight").encode("gbk"),
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(data):
    assert parse_trace(data, "t") == Trace(10, (TracedPage("新闻", (1, 2.5), 2),))


def test_a_written_trace_reads_back():
    assert parse_trace("\n".join(trace_lines(sample_trace())).encode(), "t") == sample_trace()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no pages"),
        (HEADER, "no pages"),
        ('{"page": "a", "changes": []}', "line 1: the first line should be a header"),
        ('{"horizon": 0}', "line 1: horizon"),
        ('{"horizon": 1724349615}', "line 1: horizon, in days"),
        (HEADER + "\n{oops", "line 3: not JSON"),
        (HEADER + "[" * 100_000, "line 2: not JSON"),
        (HEADER + "[1]", "line 2: should be a JSON object"),
        (HEADER + '{"page": "a"}', "line 2: a page needs"),
        (HEADER + '{"page": "a", "changes": [3, 2]}', "line 2: changes should be in ascending"),
        (HEADER + '{"page": "a", "changes": [11]}', "line 2: each change .* 0 to 10, not 11"),
        (HEADER + '{"page": "a", "born": 5, "changes": [4]}', "line 2: each change .* 5 to 10"),
        (HEADER + '{"page": "a", "changes": [NaN]}', "line 2: each change"),
        (HEADER + '{"page": "a", "weight": -1, "changes": []}', "line 2: weight"),
        (HEADER + '{"page": "a", "weight": "2", "changes": []}', "line 2: weight"),
        (HEADER + '{"page": "a", "prev_change": 3, "changes": []}', "line 2: prev_change"),
        (HEADER + '{"page": [], "changes": []}', "line 2: page should be text"),
        (HEADER + '{"page": "a", "changes": []}\n' * 2, "line 3: .* twice"),
        (HEADER + '{"page": "a", "weight": 0, "changes": []}', "no page has a weight"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_trace_is_refused_with_its_line(text, message):
    with pytest.raises(ConfigError, match=f"^t.jsonl: {message}"):
        parse_trace(text.encode(), "t.jsonl")


def test_damaged_or_oversized_gzip_is_refused(monkeypatch):
    with pytest.raises(ConfigError, match="cut short"):
        parse_trace(gzip.compress(TEXT.encode())[:-9], "t")
    monkeypatch.setattr(trace, "MAX_TRACE_BYTES", 50)
    with pytest.raises(ConfigError, match="larger than"):
        parse_trace(gzip.compress(TEXT.encode()), "t")


def test_recorded_changes_become_a_trace_from_where_each_record_is_whole():
    whole = RecordedPage("u1", "a/x", 2, History(100, 130, 110, changes=1, first_age=3), (110,))
    cut = RecordedPage(
        "u2", "b/", 1, History(101, 125, 124, changes=70, first_age=0), (120, 122, 124)
    )
    pages = (
        TracedPage("u1", (10,), 2, "x", site="a", published=-3),
        TracedPage("u2", (22, 24), 1, "", 20, site="b", published=1),
    )
    assert recorded_trace([whole, cut]) == Trace(30, pages, dated=False)
