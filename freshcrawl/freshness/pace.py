"""When a source's waiting articles are due, given its `per_day` and `hours`.

Each day's hours are divided into `per_day` equal slots, and each slot releases one article. Times
are Unix seconds.
"""

import math
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

DAY = 86400
_DAY_MINUTES = 1440
# Workers' clocks differ by less. A stored time that is further ahead came from a wrong clock.
_CLOCK_SLACK = 600


@dataclass(frozen=True, slots=True)
class PaceState:
    """What a source has used of its pace."""

    last_at: int = 0  # this time's slot is used, and all earlier ones
    opened_at: int = 0  # when the hours of the latest release began
    released: int = 0  # since then


class Period(NamedTuple):
    """The hours of one day."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Pace:
    """`opens` and `closes` are minutes after midnight. With no zone, the machine's is used."""

    per_day: int | None = None
    opens: int = 0
    closes: int = 0
    timezone: str | None = None

    def period_at(self, moment: float) -> Period:
        """Return the hours that `moment` lies in, or else the next ones."""
        zone = ZoneInfo(self.timezone) if self.timezone else None
        midnight = datetime.combine(datetime.fromtimestamp(moment, zone).date(), time(), zone)
        length = (self.closes - self.opens) % _DAY_MINUTES or _DAY_MINUTES
        start = midnight + timedelta(days=-1, minutes=self.opens)
        while True:
            end = start + timedelta(minutes=length)
            period = Period(int(start.timestamp()), int(end.timestamp()))
            # The change to summer time may skip the hours of a day.
            if period.end > max(moment, period.start):
                return period
            start += timedelta(days=1)

    def due_at(self, state: PaceState, since: int, now: int) -> int:
        """Return when the next article was or will be due, if articles have waited from `since`."""
        due = min(since, now)
        due = max(due, self.period_at(due).start)
        if self.per_day and 0 < state.last_at <= now + _CLOCK_SLACK:
            due = max(due, self._slot_after(state.last_at, self.per_day))
        return due

    def next_release(self, state: PaceState, since: int, now: int) -> int:
        """Return the earliest time from `now` on at which `take` gives an article."""
        moment = max(self.due_at(state, since, now), now)
        period = self.period_at(moment)
        if self._is_used_up(state, period):
            period = self.period_at(period.end)
        return max(moment, period.start)

    def take(self, state: PaceState, since: int, now: int) -> tuple[int | None, PaceState]:
        """Return the date of an article that may be released now, if any, and the new state.

        The slots of the last 24 hours can still be used, so that a daily run releases a day's
        articles. No day gets more than `per_day`, by their dates or by when they were written.
        """
        period, due = self.period_at(now), self.due_at(state, since, now)
        if period.start > now or due > now:
            return None, state
        if not self.per_day:
            return now, state
        if self._is_used_up(state, period):
            # These slots are given up. Otherwise each following day would begin by making them up.
            return None, replace(state, last_at=now)
        due = max(due, self._slot_after(now - DAY, self.per_day))
        if due > now:  # only in a day of 25 hours
            return None, state
        released = state.released if state.opened_at == period.start else 0
        return due, PaceState(due, period.start, released + 1)

    def _is_used_up(self, state: PaceState, period: Period) -> bool:
        return state.opened_at == period.start and state.released >= (self.per_day or math.inf)

    def _slot_after(self, moment: int, per_day: int) -> int:
        """Return the start of the first slot that begins after `moment`."""
        start, end = self.period_at(moment)
        if moment < start:
            return start
        number = -((start - moment - 1) * per_day // (end - start))  # rounded up
        if number >= per_day:
            return self.period_at(end).start
        return start + number * (end - start) // per_day
