"""One article whose row was deleted by hand: noticing that, and letting it be stored again."""

from collections.abc import Sequence

from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.lost_rows import mark_lost
from freshcrawl.gate.maintenance.refill import let_in_again
from freshcrawl.gate.record import Record, RecordState
from freshcrawl.gate.writes import RunKind


def up_to_date(gate: ArticleGate, records: Sequence[Record]) -> list[Record]:
    """Return the records once the catalog knows which of their rows are gone, hidden or trashed."""
    rows = gate.target.rows
    states = {row.id: row.state for row in rows.read_many(r.row_id for r in records if r.row_id)}
    stale = [r.id for r in records if r.row_id and states.get(r.row_id) is not r.row_state]

    def refresh() -> dict[int, Record]:
        mark_lost(gate.catalog)  # or an emptied table would count as an editor's deletions
        return {
            record.id: gate.indexer.refresh(record, rows.read(record.row_id))
            if record.row_id
            else record
            for record in filter(None, map(gate.catalog.get, stale))
        }

    fresh = gate.run_locked(refresh) if stale else {}
    return [fresh.get(record.id, record) for record in records]


def is_deleted(record: Record) -> bool:
    """Tell whether an article's row is gone, so that it stays out until it is let in again."""
    return record.state in (RecordState.DELETED, RecordState.LOST)


def is_awaited(record: Record) -> bool:
    """Tell whether an article was let in again, and has not arrived since."""
    was_stored = record.former_row_id is not None
    return record.state is RecordState.OUTSIDE and record.version is None and was_stored


def let_in(gate: ArticleGate, record_id: int) -> Record | None:
    """Let a deleted article be stored again, and return its record. Any other stays as it is."""

    def reopen() -> Record | None:
        record = gate.catalog.get(record_id)
        if record and is_deleted(record):
            let_in_again(gate, record)
        return gate.catalog.get(record_id)

    with gate.catalog.writes.run(RunKind.REFILL):
        return gate.run_locked(reopen)
