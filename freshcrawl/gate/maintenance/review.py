"""A person's decisions on held and skipped articles."""

from collections.abc import Callable

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.decider import SKIPPED
from freshcrawl.gate.finder import DuplicateFinder, stock_key
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.sweep import release, unpublish
from freshcrawl.gate.maintenance.verdicts import VerdictEntry, entries
from freshcrawl.gate.records import HeldArticle, Record, RecordState
from freshcrawl.gate.submission import Submission
from freshcrawl.targets.base import PostState

_ACCEPTED = "accepted in review"


def accept(gate: ArticleGate, entry_id: int) -> VerdictEntry:
    """Publish a held or skipped article, or let a held update replace the editor's text."""
    return _decide(gate, entry_id, _accept)


def reject(gate: ArticleGate, entry_id: int) -> VerdictEntry:
    """Call a held article a duplicate, or keep the editor's text over a held update."""
    return _decide(gate, entry_id, _reject)


def _decide(
    gate: ArticleGate, entry_id: int, decision: Callable[[ArticleGate, Record], Record]
) -> VerdictEntry:
    def decide() -> VerdictEntry:
        record = gate.catalog.get(entry_id)
        if record is None:
            raise ConfigError(f"no article has the review id {entry_id}; `review` lists them")
        if record.row_id is not None:
            record = gate.indexer.refresh(record, gate.writer.rows.read(record.row_id))
        return entries(gate, [decision(gate, record)])[0]

    return gate.caught_up(decide)


def _accept(gate: ArticleGate, record: Record) -> Record:
    kept = gate.catalog.kept(record)
    has_text = kept is not None and bool(kept.article.content)
    if record.standing is RecordState.REMOVED:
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
    if record.standing is not RecordState.UNPUBLISHED and record.verdict is not VerdictKind.REVIEW:
        return record
    return release(gate, record, reviewed=True, reason=_ACCEPTED, stock_key=stock_key(record.site))


def _insert(gate: ArticleGate, record: Record, kept: HeldArticle) -> Record:
    case = Submission(kept.article, kept.options)
    return gate.clerk.insert(
        case,
        DuplicateFinder(gate.catalog, case.subject, case.options, bool, record),
        record,
        verdict=VerdictKind.NEW,
        reason=_ACCEPTED,
        reviewed=True,
        stock_key=stock_key(record.site),
    )


def _update(gate: ArticleGate, record: Record, kept: HeldArticle) -> Record:
    if record.row_state is PostState.TRASHED:
        state = PostState.DRAFT if kept.article.draft else PostState.PUBLISHED
        gate.writer.set_state(record.row_id or 0, state)
        record = gate.catalog.change(record, row_state=gate.writer.reads_as(state))
    record = gate.clerk.rewrite(Submission(kept.article, kept.options), record)
    return _end_hold(gate, record, kept, VerdictKind.UPDATED, f"its update was {_ACCEPTED}")


def _end_hold(
    gate: ArticleGate, record: Record, kept: HeldArticle, kind: VerdictKind, reason: str
) -> Record:
    waits = record.standing is RecordState.DEFERRED
    gate.catalog.keep(record, kept.without_text() if waits else None)
    verdict = VerdictKind.PENDING if waits else kind
    return gate.catalog.change(record, version=kept.version, verdict=verdict, reason=reason)


def _reject(gate: ArticleGate, record: Record) -> Record:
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
