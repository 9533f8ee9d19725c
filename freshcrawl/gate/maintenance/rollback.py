"""Taking back a run's writes, or all the articles of a source.

Each row is compared with what the run left and with what it found. So a rollback that was killed
can be run again, and an earlier run can be taken back once the later ones have been.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any

from freshcrawl.batching import batched
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import pace, worse_pages
from freshcrawl.gate.catalog import marks
from freshcrawl.gate.finder import ArticleText
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.exclusive import moving_rows
from freshcrawl.gate.maintenance.history import write_again
from freshcrawl.gate.record import Record, RecordState, digest_of
from freshcrawl.gate.writes import Change, Replaced, RunKind, Write
from freshcrawl.messages import Template, decode, reasons
from freshcrawl.targets.base import Backup, PostState, Row
from freshcrawl.wording import one_line

_BATCH = 50  # rows in a transaction. An update takes several times as long as a cleanup's move.
_TAKING_BACK = (RunKind.ROLLBACK, RunKind.RESTORE, RunKind.REMOVE)

_UNKNOWN_RUN = Template("unknown_run", "no run is named {run}; `history` lists those that are kept")
_NOT_IN_RUN = Template(
    "source_not_in_run", "the run {run} wrote no article of {source}; `history` lists its sources"
)
_EDITED = Template("spared_edited", "an editor has changed it since")
_WRITTEN_SINCE = Template("spared_written_since", "the run {run} has changed it since")
_DELETED = Template("spared_deleted", "it has been deleted since")
_NOT_KEPT = Template("spared_not_kept", "what the run replaced is no longer kept")
_ID_TAKEN = Template("spared_id_taken", "another row has its id now")
_STORED_AGAIN = Template("spared_stored_again", "its page has been stored in another row since")
_NO_WAY = Template("spared_no_way", "this CMS gives no way to unpublish it; do that by hand")


class RollbackStep(StrEnum):
    """What a rollback does with a row. The values appear in JSON output."""

    UNPUBLISH = "unpublish"
    RESTORE = "restore"  # its text, details, URL or state
    REMOVE = "remove"  # into a backup
    PUT_BACK = "put_back"  # from a backup
    SPARE = "spare"


@dataclass(frozen=True, slots=True)
class RowStep:
    """A row and what is done with it. `reason` says why it is spared."""

    step: RollbackStep
    article_id: int
    title: str
    url: str | None
    reason: str | None
    entry_id: int
    """The article's id in `review` and in the console."""


@dataclass(frozen=True, slots=True)
class RollbackResult:
    """`run` is the rollback's own run, or None if it wrote nothing."""

    run: str | None
    rows: list[RowStep]

    def count(self, step: str) -> int:
        return sum(row.step == step for row in self.rows)


@dataclass(frozen=True, slots=True)
class _Plan:
    """A step, and the function that carries it out. That returns False if the id is taken."""

    row: RowStep
    carry_out: Callable[[Backup | None], object] = lambda backup: None


_Planner = Callable[[Sequence[int]], Iterator[_Plan]]


def roll_back(
    gate: ArticleGate,
    run: str,
    source: str | None = None,
    *,
    apply: bool = False,
    progress: Progress | None = None,
) -> RollbackResult:
    """Unpublish what a run added and restore what it changed. Without `apply`, only plan that.

    With `source`, the articles of the run's other sources stay as they are.
    """
    run = one_line(run, 60)
    query = "SELECT record_id, source FROM @writes WHERE run = ? ORDER BY id DESC"
    if not (lines := gate.catalog.run(query, run)):
        raise ConfigError(_UNKNOWN_RUN(run=run))
    ids = list(dict.fromkeys(record_id for record_id, name in lines if source in (None, name)))
    if not ids:
        raise ConfigError(_NOT_IN_RUN(run=run, source=one_line(source or "", 80)))
    return _run(gate, RunKind.ROLLBACK, ids, partial(_plan_rollback, gate, run), apply, progress)


def plan_part(
    gate: ArticleGate, run: str, source: str | None, limit: int, offset: int
) -> tuple[list[RowStep], bool]:
    """Plan the rollback of the articles of some of a run's writes, and tell if more follow."""
    lines = gate.catalog.run(
        f"SELECT record_id FROM @writes WHERE run = ?{' AND source = ?' * bool(source)}"
        " ORDER BY id DESC LIMIT ? OFFSET ?",
        *filter(None, [run, source]),
        *(limit + 1, offset),
    )
    ids = list({record_id for (record_id,) in lines[:limit]})
    return [each.row for each in _plan_rollback(gate, run, ids)] if ids else [], len(lines) > limit


def _plan_rollback(gate: ArticleGate, run: str, ids: Sequence[int]) -> Iterator[_Plan]:
    entries = defaultdict(list)
    condition = f"run = ? AND record_id IN ({marks(ids)}) ORDER BY id"
    for entry in gate.catalog.writes.where(condition, run, *ids):
        entries[entry.record_id].append(entry)
    for record, row in _with_rows(gate, list(entries)):
        if found := _RowRollback(gate, record, row, entries[record.id]).plan():
            yield found


def withdraw_source(
    gate: ArticleGate, source: str, *, apply: bool = False, progress: Progress | None = None
) -> RollbackResult:
    """Unpublish all of a source's articles, in a run that can be rolled back."""

    def plan(ids: Sequence[int]) -> Iterator[_Plan]:
        for record, row in _with_rows(gate, ids):
            if row is not None and not _is_out(record, row):
                yield _withdrawal(gate, record, row, reasons.SOURCE_REMOVED())

    query = "SELECT id FROM @records WHERE source = ? AND row_id IS NOT NULL ORDER BY id"
    ids = [record_id for (record_id,) in gate.catalog.run(query, source)]
    return _run(gate, RunKind.REMOVE, ids, plan, apply, progress)


def waiting_after(gate: ArticleGate, run: str, source: str | None) -> dict[str, int]:
    """Count the waiting articles of a run's sources, which a rollback does not stop."""
    lines = gate.catalog.run(
        "SELECT source, COUNT(*) FROM @records WHERE verdict = 'waiting'"
        " AND source IN (SELECT source FROM @writes WHERE run = ?) GROUP BY source",
        one_line(run, 60),
    )
    return {name: number for name, number in lines if source in (None, name)}


def drop_waiting(gate: ArticleGate, source: str) -> None:
    """Forget a source's pace, the articles that wait for it, and its worse pages."""

    def drop() -> None:
        pace.forget_source(gate.catalog, source)
        for record in gate.catalog.where("verdict = 'review' AND source = ?", source):
            worse_pages.drop_hold(gate.catalog, record)

    gate.run_locked(drop)


def _run(
    gate: ArticleGate,
    kind: RunKind,
    ids: Sequence[int],
    plan: _Planner,
    apply: bool,
    progress: Progress | None,
) -> RollbackResult:
    batches = list(batched(ids, _BATCH))
    if not apply:
        return RollbackResult(None, [each.row for some in batches for each in plan(some)])
    rows: list[RowStep] = []
    with moving_rows(gate.catalog, kind) as (run, batch), ExitStack() as stack:
        backup = None
        for number, some in enumerate(batches, 1):
            while True:
                with batch():
                    plans = list(plan(some))
                    if backup or all(each.row.step is not RollbackStep.REMOVE for each in plans):
                        rows += [_carried_out(each, backup) for each in plans]
                        break
                backup = stack.enter_context(cleanup.open_backup(gate, batch))  # it commits
            if progress:
                progress(number * _BATCH, len(ids))
        stack.close()
        if any(row.step is RollbackStep.PUT_BACK for row in rows):
            cleanup.drop_emptied(gate, batch)
    return RollbackResult(
        run if any(row.step is not RollbackStep.SPARE for row in rows) else None, rows
    )


def _carried_out(plan: _Plan, backup: Backup | None) -> RowStep:
    if plan.carry_out(backup) is False:
        return replace(plan.row, step=RollbackStep.SPARE, reason=_ID_TAKEN())
    return plan.row


def _with_rows(gate: ArticleGate, ids: Sequence[int]) -> list[tuple[Record, Row | None]]:
    records = sorted(gate.catalog.among("id", ids), key=lambda record: record.id)
    found = gate.target.rows.read_many(record.row_id for record in records if record.row_id)
    rows = {row.id: row for row in found}
    return [(record, rows.get(record.row_id or 0)) for record in records]


def _is_out(record: Record, row: Row) -> bool:
    is_hidden = record.state is RecordState.UNPUBLISHED and row.state is not PostState.PUBLISHED
    return is_hidden or row.state is PostState.TRASHED


def _step(step: RollbackStep, record: Record, reason: str | None = None) -> RowStep:
    row_id = record.row_id or record.former_row_id or 0
    return RowStep(step, row_id, record.title, record.url, reason, record.id)


def _withdrawal(gate: ArticleGate, record: Record, row: Row, reason: str) -> _Plan:
    """Plan to unpublish a row, or to move it to a backup if the CMS cannot hide one."""
    changes: dict[str, Any] = {
        "verdict": VerdictKind.DUPLICATE,
        "reason": reason,
        "layer": Layer.URL,
        "match_id": None,
        "reviewed": False,
        "rolled_back": True,
    }

    def unpublish(backup: Backup | None) -> None:
        now = gate.indexer.refresh(worse_pages.drop_hold(gate.catalog, record), row)
        if now.row_id is None:  # another article has taken its id
            return
        if now.holds_update:
            gate.catalog.hold(now, None)
        if backup is not None and not gate.target.can_unpublish:
            _remove(gate, now, changes, backup)
            return
        state = gate.catalog.set_row_state(now, PostState.DRAFT)
        hidden = {"state": RecordState.UNPUBLISHED, "row_state": state, "boilerplate_key": None}
        gate.catalog.change(now, **hidden | changes)

    if not gate.target.can_update:
        return _Plan(_step(RollbackStep.SPARE, record, _NO_WAY()))
    step = RollbackStep.UNPUBLISH if gate.target.can_unpublish else RollbackStep.REMOVE
    return _Plan(_step(step, record), unpublish)


def _remove(
    gate: ArticleGate, record: Record, changes: dict[str, Any], backup: Backup | None
) -> None:
    assert backup is not None
    cleanup.move_rows(gate, backup, [record])
    gate.indexer.detach(record, **changes | {"state": RecordState.REMOVED, "backup": backup.name})


class _RowRollback:
    """Plans the rollback of what one run did to one article."""

    def __init__(
        self, gate: ArticleGate, record: Record, row: Row | None, entries: list[Write]
    ) -> None:
        self._gate, self._record, self._row, self._entries = gate, record, row, entries
        self._first, self._final = entries[0], entries[-1]
        self._last = gate.catalog.writes.last(record) or self._final

    def plan(self) -> _Plan | None:
        """Return the step, or None if the article is as the run found it."""
        record, row = self._record, self._row
        was_absent = self._first.action in (Change.NEW, Change.RESTORED)
        if self._final.action == Change.REMOVED:
            return None if was_absent or row is not None else self._put_back()
        if was_absent and (
            row is None or (self._first.action == Change.NEW and _is_out(record, row))
        ):
            return None
        if row is None:
            is_removed = record.state is RecordState.REMOVED
            return self._spare(self._written_since() if is_removed else _DELETED())
        if self._first.action == Change.NEW:
            return self._spared(row) or _withdrawal(self._gate, record, row, self._reason)
        if (before := self._first.before()) is None:
            return self._spare(_NOT_KEPT())
        if was_absent:
            remove = partial(_remove, self._gate, record, self._record_fields(before))
            return self._spared(row) or _Plan(_step(RollbackStep.REMOVE, record), remove)
        return self._restoration(row, before)

    @property
    def _reason(self) -> str:
        return reasons.ROLLED_BACK(run=self._first.run or "")

    def _spare(self, reason: str) -> _Plan:
        return _Plan(_step(RollbackStep.SPARE, self._record, reason))

    def _written_since(self) -> str:
        return _WRITTEN_SINCE(run=self._last.run or "")

    def _spared(self, row: Row) -> _Plan | None:
        """Spare a row that has changed. One that a later run has only published has not."""
        final, last, digest = self._final, self._last, digest_of(row)
        if row.state != last.state or digest not in (final.digest, last.digest):
            return self._spare(_EDITED())
        if digest != final.digest or last.article().details() != final.article().details():
            return self._spare(self._written_since())
        return None

    def _put_back(self) -> _Plan:
        gate, record = self._gate, self._record
        if record.state is not RecordState.REMOVED or not record.backup:
            return self._spare(_DELETED())
        backup = gate.target.backup(record.backup)
        if not backup.exists():
            return self._spare(_NOT_KEPT())
        if record.rolled_back and any(r.row_id for r in gate.catalog.at(record.url_key or 0)):
            return self._spare(_STORED_AGAIN())
        return _Plan(
            _step(RollbackStep.PUT_BACK, record),
            lambda _: not cleanup.put_back(gate, backup, [record]),
        )

    def _restoration(self, row: Row, before: Replaced) -> _Plan | None:
        record, actions = self._record, {entry.action for entry in self._entries}
        update = next((each for each in self._entries if each.action == Change.UPDATED), None)
        text = update.before() if update else None
        if text and self._has(row, text):
            text = None
        old_url = before.url if Change.MOVED in actions and before.url != record.url else None
        fields = (
            self._record_fields(before)
            if actions & {Change.PUBLISHED, Change.UNPUBLISHED}
            else None
        )
        # Back in the sweep's queue, it would be published again within the hour.
        is_swept = self._first.kind not in _TAKING_BACK and self._final.state == PostState.PUBLISHED
        withdraws = fields is not None and is_swept and _awaited_sweep(before)
        if withdraws and _is_out(record, row):
            fields, withdraws = None, False
        if fields and (row.state, record.state) == (before.state, fields["state"]):
            fields = None
        if not (text or old_url or fields or (update and not update.replaced)):
            return None
        if spared := self._spared(row):
            return spared
        if fields and row.state != self._final.state:
            return self._spare(self._written_since())
        if update and not update.replaced:
            return self._spare(_NOT_KEPT())
        if withdraws:
            return _withdrawal(self._gate, record, row, self._reason)
        restore = partial(self._restore, row, before, text, old_url, fields)
        hides = fields and row.state is PostState.PUBLISHED and before.state != row.state
        return _Plan(
            _step(RollbackStep.UNPUBLISH if hides else RollbackStep.RESTORE, record), restore
        )

    def _has(self, row: Row, text: Replaced) -> bool:
        has_details = self._last.article().details() == text.article().details()
        return has_details and (row.title, row.content) == (text.title, text.content)

    def _record_fields(self, before: Replaced) -> dict[str, Any]:
        """Return the fields that the record had, as far as they still make sense."""
        old = before.record
        fields = old | {
            "state": RecordState(old["state"]),
            "verdict": VerdictKind(old["verdict"]),
            "layer": old["layer"] and Layer(old["layer"]),
            "reason": decode(old["reason"]),
            "backup": None,
        }
        was_hidden = (before.state, self._first.action) == (PostState.PUBLISHED, Change.UNPUBLISHED)
        if fields["verdict"] is VerdictKind.REVIEW:
            if old["match_id"] == self._record.id:  # the update that it held is gone
                fields |= {"verdict": VerdictKind.UNCHANGED, "reason": self._reason}
        elif self._first.kind not in _TAKING_BACK and was_hidden:  # no sweep may hide it again
            fields |= {"state": RecordState.STORED, "reviewed": True}
        return fields

    def _restore(
        self,
        row: Row,
        before: Replaced,
        text: Replaced | None,
        old_url: str | None,
        fields: dict[str, Any] | None,
        backup: Backup | None,
    ) -> None:
        gate, catalog = self._gate, self._gate.catalog
        record = gate.indexer.refresh(self._record, row)
        rolled_back = before.record["rolled_back"] if self._first.kind in _TAKING_BACK else True
        if text:
            record = write_again(gate, record, row, text._replace(url=record.url), rolled_back)
        if old_url:
            gate.decision_writer.set_source_url(record, old_url)
            old, newer_key = ArticleText("", "", old_url), record.url_key
            record = catalog.change(
                record, url=old_url, url_key=old.url_key, site=old.site, rolled_back=rolled_back
            )
            catalog.set_aliases(record, filter(None, [newer_key]))
        if fields:
            state = catalog.set_row_state(record, PostState(before.state))
            kept = {"rolled_back": rolled_back} if text or old_url else {}
            catalog.change(record, row_state=state, **fields | kept)


def _awaited_sweep(before: Replaced) -> bool:
    is_waiting = before.record["state"] in (RecordState.DEFERRED, RecordState.ADDED)
    return is_waiting and before.record["verdict"] != VerdictKind.REVIEW
