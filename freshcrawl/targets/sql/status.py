"""How a CMS's own status values stand for the states of an article."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.columns import Column, ColumnKind, LiveTable
from freshcrawl.targets.sql.profile import States

_NUMERIC = (ColumnKind.INTEGER, ColumnKind.NUMBER, ColumnKind.BOOLEAN)


@dataclass(frozen=True)
class Override:
    """A row whose `column` is not `usual` is in `state`, whatever its status says."""

    column: str
    usual: str | int
    state: PostState


@dataclass(frozen=True)
class StatusMapping:
    """A live status column."""

    column: Column
    states: States
    overrides: tuple[Override, ...] = ()

    @classmethod
    def of(cls, live: LiveTable, states: States | None) -> "StatusMapping | None":
        if states is None or states.column.lower() not in live.columns:
            return None
        rules = ((PostState.TRASHED, states.trashed_unless), (PostState.DRAFT, states.draft_unless))
        overrides = tuple(
            Override(live.columns[name.lower()].name, usual, state)
            for state, unless in rules
            for name, usual in unless.items()
            if name.lower() in live.columns
        )
        return cls(live.columns[states.column.lower()], states, overrides)

    def value_for(self, state: PostState) -> str | int | None:
        """Return what to write, or None if none of the profile's values suits the column."""
        values = self.states.values(state)
        if state is not PostState.PUBLISHED:
            values += self.states.draft
        value = next((value for value in values if self._suits(value)), None)
        if value is None:
            return None
        return int(value) if self.column.kind is ColumnKind.INTEGER else str(value)

    def state_of(self, value: object, others: Sequence[object] = ()) -> PostState:
        """Read the status, and the values of the columns in `overrides`.

        Where states share a value, the one that lists it earliest is read.
        """
        for override, other in zip(self.overrides, others, strict=False):
            if other is not None and _spelling(other) != _spelling(override.usual):
                return override.state
        return self._readings.get(_spelling(value), self.states.other)

    @cached_property
    def _readings(self) -> dict[str, PostState]:
        ranked = sorted(
            ((rank, order, _spelling(value)), state)
            for order, state in enumerate(PostState)
            for rank, value in enumerate(self.states.values(state))
        )
        return {spelling: state for (_, _, spelling), state in reversed(ranked)}

    def _suits(self, value: str | int) -> bool:
        if self.column.choices:
            return str(value) in self.column.choices
        if self.column.kind in _NUMERIC:
            return str(value).removeprefix("-").isdecimal()
        return len(str(value)) <= (self.column.max_chars or len(str(value)))


def _spelling(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value).strip().lower()
