from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.messages.translation import Language
from freshcrawl.web.console.charts import ChartPeriod, Timeline, shares, stacked
from freshcrawl.web.console.localizer import Localizer

NOW = datetime.fromisoformat("2026-03-30T01:30+08:00").timestamp()


def timeline(period, zone="Asia/Shanghai"):
    return Timeline.of(period, Localizer(Language.ZH, ZoneInfo(zone), NOW))


def test_days_begin_at_the_readers_midnight():
    month = timeline(ChartPeriod.MONTH)
    slots = month.gather([(NOW - 3600, "today"), (NOW - 7200, "yesterday"), (0, "long ago")])
    assert month.names[-1] == "3月30日"
    assert slots == [[]] * 28 + [["yesterday"], ["today"]]


@pytest.mark.parametrize("period", ChartPeriod)
def test_no_count_is_lost_when_the_clocks_change(period):
    line = timeline(period, "Europe/London")
    hours = range(int(line.starts[0]), int(NOW), 3600)
    assert sum(map(len, line.gather((at, 1) for at in hours))) == len(hours)


@given(st.lists(st.integers(0, 10**13), min_size=24, max_size=24))
def test_bars_stay_inside_the_plot_and_in_proportion(amounts):
    chart = stacked(timeline(ChartPeriod.DAY), {"a": amounts, "b": amounts[::-1]}, str, str)
    top = int(chart.grid[-1].label)
    for bar, amount in zip(chart.bars, amounts, strict=True):
        assert bar.segments[1].top >= -1e-9
        assert bar.segments[0].height == pytest.approx(100 * amount / top)


@given(st.lists(st.none() | st.floats(0, 1), min_size=24, max_size=24))
def test_a_line_of_shares_stays_inside_the_plot(values):
    chart = shares(timeline(ChartPeriod.DAY), "freshness", values)
    assert all(0 <= segment.top <= 100 for bar in chart.bars for segment in bar.segments)
