"""The geometry of the charts, in percent of the plot, so that text keeps its size at any width."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple, TypeVar

from freshcrawl.web.console.localizer import Localizer

_T = TypeVar("_T")
_BAR_SHARE = 0.68  # of its slot
_GRID_STEPS = 4
_MOST_LABELS = 4  # on the time axis, which must fit a phone


class ChartPeriod(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


# The number of slots, and the hours in each.
_SLOTS = {ChartPeriod.DAY: (24, 1), ChartPeriod.WEEK: (28, 6), ChartPeriod.MONTH: (30, 24)}


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Timeline:
    """A period cut into slots that follow the reader's clock. The last one holds the present."""

    starts: list[float]
    names: list[str]
    ticks: list[Tick]

    @classmethod
    def of(cls, period: ChartPeriod, localizer: Localizer) -> "Timeline":
        count, hours = _SLOTS[period]
        now = localizer.local(localizer.now)
        last = now.replace(hour=now.hour - now.hour % hours, minute=0, second=0, microsecond=0)
        times = [last - timedelta(hours=hours * back) for back in reversed(range(count))]
        starts = [time.timestamp() for time in times]
        days, clocks = [localizer.day(at) for at in starts], [f"{time:%H:%M}" for time in times]
        names = [f"{day} {clock}" for day, clock in zip(days, clocks, strict=True)]
        labels = clocks if period is ChartPeriod.DAY else days
        places = [i for i, time in enumerate(times) if period is ChartPeriod.DAY or time.hour == 0]
        places = places[:: -math.ceil(len(places) / _MOST_LABELS)]
        ticks = [Tick(100 * (i + 0.5) / count, labels[i]) for i in places]
        return cls(starts, list(days) if period is ChartPeriod.MONTH else names, ticks)

    def gather(self, events: Iterable[tuple[float, _T]]) -> list[list[_T]]:
        """Sort timed values into the slots, leaving out those from before the period."""
        slots: list[list[_T]] = [[] for _ in self.starts]
        for at, value in events:
            if at >= self.starts[0]:
                slots[bisect_right(self.starts, at) - 1].append(value)
        return slots


class BarSegment(NamedTuple):
    series: str
    top: float
    height: float
    amount: str


class Bar(NamedTuple):
    left: float
    width: float
    name: str
    segments: list[BarSegment]


@dataclass(frozen=True)
class Chart:
    grid: list[Tick]
    ticks: list[Tick]
    bars: list[Bar]
    totals: dict[str, str]  # by series
    is_empty: bool
    line: str = ""  # an SVG path in a box of 100 by 100


def stacked(
    timeline: Timeline,
    series: Mapping[str, Sequence[int]],
    exact: Callable[[int], str],
    brief: Callable[[float], str],
) -> Chart:
    """Return a bar for each slot, with the first series lowest."""
    columns = list(zip(*series.values(), strict=True))
    highest = max(map(sum, columns))
    step = _round_step(highest / _GRID_STEPS)
    steps = math.ceil(highest / step) or _GRID_STEPS
    scale = 100 / (step * steps)
    segments = [
        [
            BarSegment(name, 100 - reached * scale, amount * scale, exact(amount))
            for name, amount, reached in zip(series, column, accumulate(column), strict=True)
        ]
        for column in columns
    ]
    grid = [Tick(100 - 100 * i / steps, brief(i * step)) for i in range(steps + 1)]
    totals = {name: exact(sum(amounts)) for name, amounts in series.items()}
    return Chart(grid, timeline.ticks, _bars(timeline, segments), totals, not highest)


def shares(timeline: Timeline, name: str, values: Sequence[float | None]) -> Chart:
    """Return a line through shares from 0 to 1, on an axis that ends at 100%."""
    known = [(i, 100 * value) for i, value in enumerate(values) if value is not None]
    step = _round_step((100 - min((share for _, share in known), default=0)) / _GRID_STEPS)
    step = min(step, 100 // _GRID_STEPS)
    depths = {i: (100 - share) * 100 / (step * _GRID_STEPS) for i, share in known}
    segments = [
        [] if value is None else [BarSegment(name, depths[i], 0, f"{value:.1%}")]
        for i, value in enumerate(values)
    ]
    grid = [Tick(100 * i / _GRID_STEPS, f"{100 - i * step}%") for i in range(_GRID_STEPS + 1)]
    points = " L".join(f"{100 * (i + 0.5) / len(values):.2f},{y:.2f}" for i, y in depths.items())
    return Chart(grid, timeline.ticks, _bars(timeline, segments), {}, not known, f"M{points}")


def _bars(timeline: Timeline, segments: list[list[BarSegment]]) -> list[Bar]:
    slot = 100 / len(segments)
    return [
        Bar(slot * (i + (1 - _BAR_SHARE) / 2), slot * _BAR_SHARE, timeline.names[i], each)
        for i, each in enumerate(segments)
    ]


def _round_step(least: float) -> int:
    """Return the smallest of 1, 2, 5, 10, 20 and so on that is at least `least`."""
    power = int(10 ** math.floor(math.log10(max(least, 1))))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
