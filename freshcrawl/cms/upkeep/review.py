"""A person's decisions on held and skipped articles."""

from collections.abc import Callable

from freshcrawl.cms.case import Case
from freshcrawl.cms.catalog.inquiry import Inquiry, stock_key
from freshcrawl.cms.catalog.record import Kept, Record, Standing
from freshcrawl.cms.gate import Gate
from freshcrawl.cms.hearing import SKIPPED
from freshcrawl.cms.tables.rows import State
from freshcrawl.cms.upkeep.sweep import release, unpublish
from freshcrawl.cms.upkeep.verdicts import Entry, entries
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError

_ACCEPTED = "accepted in review"


def accept(gate: Gate, entry_id: int) -> Entry:
    """Publish a held or skipped article, or let a held update replace the editor's text."""
    return _decide(gate, entry_id, _accept)


def reject(gate: Gate, entry_id: int) -> Entry:
    """Call a held article a duplicate, or keep the editor's text over a held update."""
    return _decide(gate, entry_id, _reject)


def _decide(gate: Gate, entry_id: int, decision: Callable[[Gate, Record], Record]) -> Entry:
    def decide() -> Entry:
        record = gate.catalog.get(entry_id)
        if record is None:
            raise ConfigError(f"no article has the review id {entry_id}; `review` lists them")
        if record.row_id is not None:
            record = gate.indexer.refresh(record, gate.writer.rows.read(record.row_id))
        return entries(gate, [decision(gate, record)])[0]

    return gate.caught_up(decide)


def _accept(gate: Gate, record: Record) -> Record:
    kept = gate.catalog.kept(record)
    has_text = kept is not None and bool(kept.article.content)
    if record.standing is Standing.REMOVED:
        raise ConfigError(
            f"cleanup removed {record.id}; `cleanup --undo {record.backup}` puts it back"
        )
    if record.row_id is None:
        if kept is None or not has_text:
            raise ConfigError(
                f"the text of {record.id} was deleted with its row; send it again first"
            )
        return _insert(gate, record, kept)
    if kept and has_text:
        return _update(gate, record, kept)
    if record.verdict is VerdictKind.PENDING:
        raise ConfigError(f"{record.id} has not been judged yet; run `sweep` first")
    if record.standing is not Standing.UNPUBLISHED and record.verdict is not VerdictKind.REVIEW:
        return record
    return release(gate, record, reviewed=True, reason=_ACCEPTED, stock_key=stock_key(record.site))


def _insert(gate: Gate, record: Record, kept: Kept) -> Record:
    case = Case(kept.article, kept.options)
    return gate.clerk.insert(
        case,
        Inquiry(gate.catalog, case.subject, case.options, bool, record),
        record,
        verdict=VerdictKind.NEW,
        reason=_ACCEPTED,
        reviewed=True,
        stock_key=stock_key(record.site),
    )


def _update(gate: Gate, record: Record, kept: Kept) -> Record:
    if record.row_state is State.TRASHED:
        state = State.DRAFT if kept.article.draft else State.PUBLISHED
        gate.writer.set_state(record.row_id or 0, state)
        record = gate.catalog.change(record, row_state=gate.writer.reads_as(state))
    record = gate.clerk.rewrite(Case(kept.article, kept.options), record)
    return _end_hold(gate, record, kept, VerdictKind.UPDATED, f"its update was {_ACCEPTED}")


def _end_hold(gate: Gate, record: Record, kept: Kept, kind: VerdictKind, reason: str) -> Record:
    waits = record.standing is Standing.DEFERRED
    gate.catalog.keep(record, kept.without_text() if waits else None)
    verdict = VerdictKind.PENDING if waits else kind
    return gate.catalog.change(record, version=kept.version, verdict=verdict, reason=reason)


def _reject(gate: Gate, record: Record) -> Record:
    if record.verdict is VerdictKind.DUPLICATE:
        return record
    if record.verdict is not VerdictKind.REVIEW:
        raise ConfigError(f"{record.id} is not held for review; `review` lists those that are")
    if record.holds_update and (kept := gate.catalog.kept(record)):
        reason = "its update was rejected in review, and the editor's text stays"
        return _end_hold(gate, record, kept, VerdictKind.UNCHANGED, reason)
    reason = f"{SKIPPED}; rejected in review; {record.reason.partition('; ')[2]}"
    if record.is_living:
        return unpublish(gate, record, reviewed=True, reason=reason)
    return gate.catalog.change(record, verdict=VerdictKind.DUPLICATE, reviewed=True, reason=reason)
