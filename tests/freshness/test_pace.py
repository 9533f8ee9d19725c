"""The slots of `per_day` and `hours`."""

import random
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from freshcrawl.freshness.pace import DAY, Pace, PaceState

ZONE = "America/New_York"


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp())


def local(moment):
    return datetime.fromtimestamp(moment, ZoneInfo(ZONE))


def releases(pace, runs):
    """Return the time and the date of each release, with an endless queue from the first run."""
    state, found = PaceState(), []
    for now in runs:
        while True:
            due, state = pace.take(state, runs[0], now)
            if due is None:
                break
            found.append((now, due))
    return found


def test_slots_divide_the_hours_across_midnight():
    start = at("2025-01-01 12:00")
    found = releases(Pace(4, 22 * 60, 6 * 60, ZONE), range(start, start + DAY, 60))
    assert [local(due).strftime("%d %H:%M") for _, due in found] == [
        "01 22:00",
        "02 00:00",
        "02 02:00",
        "02 04:00",
    ]


def test_the_first_run_publishes_one_and_not_the_slots_before_it():
    now = at("2025-01-01 15:10")
    assert releases(Pace(20, timezone=ZONE), [now, now + 5]) == [(now, now)]


@pytest.mark.parametrize("per_day", [1, 20, 100])
@pytest.mark.parametrize("every", [600, 3600, DAY])
def test_a_run_from_cron_gives_the_whole_number_each_day(per_day, every):
    start = at("2025-01-01 09:05")
    runs = [t + t % 7 for t in range(start, start + 6 * DAY, every)]
    found = releases(Pace(per_day, 8 * 60, 22 * 60, ZONE), runs)
    by_day = Counter(local(now).day for now, _ in found)
    assert [by_day[day] for day in (3, 4, 5)] == [per_day] * 3


def test_after_a_week_of_rest_one_days_articles_come_and_then_the_pace_is_even_again():
    start = at("2025-01-01 09:30")
    runs = [start, *range(start + 7 * DAY, start + 9 * DAY, 600)]
    found = releases(Pace(24, timezone=ZONE), runs)
    assert sum(local(now).day == 8 for now, _ in found) == 24
    assert [local(now).hour for now, _ in found if local(now).day == 9] == list(range(24))


def test_a_time_that_a_wrong_clock_stored_is_not_believed():
    pace, now = Pace(2, timezone=ZONE), at("2025-01-01 09:00")
    _, state = pace.take(PaceState(), now, now + 30 * DAY)
    assert pace.take(state, now, now)[0] == now


def test_no_day_has_too_many_and_none_is_outside_the_hours_even_when_clocks_change():
    chance = random.Random(1)
    for _ in range(60):
        pace = Pace(chance.randint(1, 30), *(chance.randrange(48) * 30 for _ in "ab"), ZONE)
        start = at(chance.choice(["2025-03-06", "2025-10-30"]))
        found = releases(pace, sorted(chance.sample(range(start, start + 6 * DAY), 40)))
        dates = [due for _, due in found]
        assert dates == sorted(set(dates)) and all(due <= now for now, due in found)
        for times in (dates, [now for now, _ in found]):
            assert all(pace.period_at(each).start <= each for each in times)
            assert max(Counter(map(pace.period_at, times)).values(), default=0) <= pace.per_day
