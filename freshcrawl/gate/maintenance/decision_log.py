"""The latest decisions in review, each with what it changed, so that it can be undone."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import worse_pages
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.history import write_again
from freshcrawl.gate.record import HeldArticle, HeldFor, Record, RecordState, digest_of
from freshcrawl.gate.writes import Change, RunKind
from freshcrawl.messages import Template, decode, encode, reasons
from freshcrawl.targets.base import PostState, Row
from freshcrawl.wording import one_line

KEPT_DECISIONS = 1000
# What a decision may change in a record, besides what describes its row.
_FIELDS: dict[str, Any] = {
    "state": RecordState,
    "verdict": VerdictKind,
    "reason": decode,
    "layer": Layer,
    "method": Method,
    "match_id": int,
    "similarity": float,
    "reviewed": bool,
    "rolled_back": bool,
    "held_for": HeldFor,
    "version": int,
    "markup": int,
    "details_key": str,
    "boilerplate_key": int,
}

_NOTHING_TO_UNDO = Template(
    "nothing_to_undo", "this decision has been undone already, or is too old to be undone"
)
_CHANGED_SINCE = Template(
    "changed_since_decision",
    "“{title}” has changed since that decision, so nothing was undone; change it in the CMS",
)


class DecisionOutcome(StrEnum):
    """What a decision did."""

    PUBLISHED = "published"
    REJECTED = "rejected"
    SKIPPED = "skipped"  # it was accepted, but so had a sure copy been
    UPDATED = "updated"
    UPDATE_REJECTED = "update_rejected"
    KEPT = "kept"  # beside its match
    UNPUBLISHED = "unpublished"
    LEFT_TO_CLEANUP = "left_to_cleanup"  # in a table that cannot hide a row
    REPLACED_MATCH = "replaced_match"
    SPARED = "spared"  # from every cleanup


@dataclass(frozen=True, slots=True)
class LoggedDecision:
    id: int
    entry_id: int
    title: str
    outcome: DecisionOutcome
    made_at: int
    """Unix time."""
    can_undo: bool


class Snapshot(NamedTuple):
    """An article at one moment: its record, its row and its held text."""

    record: Record
    row: Row | None
    held: HeldArticle | None

    @classmethod
    def of(cls, catalog: Catalog, record: Record) -> Self:
        return cls(*catalog.current(record), catalog.held(record))

    @property
    def row_state(self) -> PostState | None:
        return self.row.state if self.row else None

    @property
    def mark(self) -> int:
        """A hash that changes with the article's texts, its row's state and its verdict."""
        record, row, held = self
        is_decided = record.reviewed, record.verdict is VerdictKind.REVIEW
        stored = row and (row.id, digest_of(row), row.state.value)
        return key_of(repr((is_decided, stored, held and (held.article.title, held.version))))


def log(gate: ArticleGate, outcome: DecisionOutcome, before: Sequence[Snapshot]) -> LoggedDecision:
    """Note a decision on the first of these articles. The caller holds the transaction."""
    catalog = gate.catalog
    after = [Snapshot.of(catalog, catalog.get(old.record.id) or old.record) for old in before]
    changes = [_change(old, new) for old, new in zip(before, after, strict=True)]
    is_inserted = before[0].row is None and after[0].row is not None
    can_undo = gate.target.can_unpublish or not is_inserted
    can_undo &= gate.target.can_update or before[0].row == after[0].row
    [(last,)] = catalog.run("SELECT COALESCE(MAX(id), 0) FROM @decisions")
    record, row, _ = after[0]
    title = one_line(row.title if row else record.title, 200)
    made = LoggedDecision(last + 1, record.id, title, outcome, int(time.time()), can_undo)
    catalog.run("DELETE FROM @decisions WHERE id <= ?", made.id - KEPT_DECISIONS)
    catalog.run(
        "INSERT INTO @decisions VALUES (?, ?, ?, ?, ?, ?)",
        *(made.id, record.id, title, outcome.value, made.made_at),
        json.dumps(changes, ensure_ascii=False) if can_undo else None,
    )
    return made


def _change(old: Snapshot, new: Snapshot) -> dict[str, Any]:
    fields = {name: getattr(old.record, name) for name in _FIELDS}
    return {
        "id": old.record.id,
        "fields": fields | {"reason": encode(old.record.reason)},
        "held": old.held and old.held.to_json(),
        "row": old.row and (digest_of(old.row), old.row.state),
        "mark": new.mark,
    }


def latest(
    catalog: Catalog, limit: int, entry_id: int | None = None, since: int = 0
) -> list[LoggedDecision]:
    """Return the decisions that stand, or those on one entry, the latest first."""
    lines = catalog.run(
        "SELECT id, record_id, title, outcome, made_at, changes IS NOT NULL FROM @decisions"
        f" WHERE id >= ?{' AND record_id = ?' * bool(entry_id)} AND outcome IS NOT NULL"
        f" ORDER BY id DESC LIMIT {limit}",
        *(since, *filter(None, [entry_id])),
    )
    return [
        LoggedDecision(id, entry, title, DecisionOutcome(outcome), made_at, bool(can_undo))
        for id, entry, title, outcome, made_at, can_undo in lines
    ]


def undo(gate: ArticleGate, decision_id: int) -> None:
    """Take a decision back, unless its articles have changed since. No row is deleted."""
    catalog = gate.catalog

    def take_back() -> None:
        found = catalog.run("SELECT changes FROM @decisions WHERE id = ?", decision_id)
        if not (found and found[0][0]):
            raise ConfigError(_NOTHING_TO_UNDO())
        for change in json.loads(found[0][0]):
            if (record := catalog.get(change["id"])) is None:
                raise ConfigError(_NOTHING_TO_UNDO())
            now = Snapshot.of(catalog, record)
            if now.mark != change["mark"]:
                raise ConfigError(_CHANGED_SINCE(title=one_line(record.title, 80)))
            _restore(gate, record, now.row, change)
        # The line stays, so that its id is never given to another decision.
        catalog.run(
            "UPDATE @decisions SET outcome = NULL, changes = NULL WHERE id = ?", decision_id
        )

    with catalog.writes.run(RunKind.REVIEW):
        gate.run_locked(take_back)


def _restore(gate: ArticleGate, record: Record, row: Row | None, change: dict[str, Any]) -> None:
    catalog = gate.catalog
    fields = {
        name: None if value is None else _FIELDS[name](value)
        for name, value in change["fields"].items()
    }
    held = HeldArticle.from_json(change["held"]) if change["held"] else None
    if row is not None:
        if change["row"]:
            digest, state = change["row"][0], PostState(change["row"][1])
            record = record if digest == digest_of(row) else _write_replaced(gate, record, row)
        elif fields["verdict"] is VerdictKind.DUPLICATE:
            state, held = PostState.DUPLICATE, held and held.without_text()
            fields["state"] = RecordState.UNPUBLISHED
        else:  # the new row stays, and waits for review as one that a sweep has held does
            state, held = PostState.PENDING, held and held.without_text()
            if fields["verdict"] is not VerdictKind.REVIEW:
                fields["reason"] = reasons.HELD(why=reasons.ACCEPTANCE_UNDONE())
            fields |= {"state": RecordState.DEFERRED, "verdict": VerdictKind.REVIEW}
        if not change["row"] and fields["match_id"] == record.id:  # it holds no update now
            fields["match_id"] = None
        if row.state is not gate.target.reads_as(state):
            fields["row_state"] = catalog.set_row_state(record, state)
    catalog.hold(record, held)
    record = catalog.change(record, **fields)
    if record.held_for:
        worse_pages.regroup(catalog, record)


def _write_replaced(gate: ArticleGate, record: Record, row: Row) -> Record:
    """Give a row the text that its last update replaced."""
    condition = "record_id = ? AND action = ? ORDER BY id DESC LIMIT 1"
    updates = gate.catalog.writes.where(condition, record.id, Change.UPDATED.value)
    if (old := updates[0].before() if updates else None) is None:
        raise ConfigError(_NOTHING_TO_UNDO())
    return write_again(gate, record, row, old._replace(url=record.url), None)
