"""Judging the rows that were stored as pending or added by hand."""

from dataclasses import dataclass, replace
from typing import Any

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate import indexer
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, Match
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.record import HeldArticle, Record, RecordState, digest_of
from freshcrawl.gate.related import match_fields
from freshcrawl.gate.submission import NEVER_MATCHED, Submission
from freshcrawl.gate.text_changes import loss_of
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState, Row

_SPARED = "spared_old_rows"
_WAITING = "standing IN ('deferred', 'added') AND verdict <> 'review' AND row_state <> 'trashed'"


@dataclass(slots=True)
class SweepResult:
    """How many rows a sweep judged, and what became of them."""

    judged: int = 0
    published: int = 0
    unpublished: int = 0
    review: int = 0


def sweep(
    gate: ArticleGate,
    options: DedupOptions,
    progress: Progress | None = None,
    *,
    everything: bool = False,
) -> SweepResult:
    """Judge the waiting rows: a deferred one by its source's options, the others by `options`.

    With `everything`, the surplus rows that an audit counts are judged as well.
    """
    if everything:
        gate.indexer.index_all(options, progress)
        with gate.catalog.transaction():
            gate.catalog.run(
                "UPDATE @records SET standing = 'added' WHERE standing = 'stored'"
                " AND tie_id IS NOT NULL AND reviewed = 0 AND verdict <> 'review'"
            )
    else:
        gate.indexer.reconcile(progress)
    sweeper = _Sweeper(gate, options)
    with gate.catalog.writes.run(RunKind.SWEEP):
        gate.indexer.visit(_WAITING, sweeper.judge)
    while True:
        with gate.catalog.batch_transaction():
            if not gate.catalog.writes.prune():
                return sweeper.result


def spare_old_rows(gate: ArticleGate, progress: Progress | None = None) -> None:
    """Leave the posts that are published now to `cleanup`. Only a catalog's first call does so.

    A sweep that nobody asked for must not unpublish the duplicates of a site's earlier years.
    """
    catalog = gate.catalog
    if not catalog.fact(_SPARED):
        gate.indexer.reconcile(progress, catalog.fact("inherited"))
        with catalog.transaction():
            catalog.run(
                "UPDATE @records SET standing = 'stored'"
                " WHERE standing = 'added' AND verdict <> 'review' AND row_state = 'published'"
            )
            catalog.set_fact(_SPARED, 1)


def sweep_deferred(gate: ArticleGate, options: DedupOptions) -> None:
    """Judge only the rows that were stored as pending."""
    with gate.catalog.writes.run(RunKind.SWEEP):
        gate.indexer.visit(f"{_WAITING} AND standing = 'deferred'", _Sweeper(gate, options).judge)


def release(gate: ArticleGate, record: Record, **changes: Any) -> Record:
    """Mark a row as no duplicate, and publish it unless it was an editor who hid it."""
    held = gate.catalog.held(record)
    state = record.row_state
    waits = record.state is RecordState.DEFERRED and state is gate.target.reads_as(
        PostState.PENDING
    )
    if waits or record.state is RecordState.UNPUBLISHED or _is_collected(gate, record):
        state = PostState.DRAFT if held and held.article.draft else PostState.PUBLISHED
        state = gate.catalog.set_row_state(record, state)
    gate.catalog.hold(record, None)
    changes |= {"rolled_back": None} if record.is_withdrawn else {}
    return gate.catalog.change(
        record, state=RecordState.STORED, row_state=state, verdict=VerdictKind.NEW, **changes
    )


def _is_collected(gate: ArticleGate, record: Record) -> bool:
    """Tell whether another program stored it as pending. In other profiles editors do that."""
    is_pending = record.state is RecordState.ADDED and record.row_state is PostState.PENDING
    return is_pending and gate.config.profile == "article"


class _Sweeper:
    """Judges waiting rows one at a time, and counts the results."""

    def __init__(self, gate: ArticleGate, options: DedupOptions) -> None:
        self._gate = gate
        self._options = options
        self.result = SweepResult()

    def judge(self, record: Record, row: Row, article_text: ArticleText) -> None:
        gate = self._gate
        is_deferred = record.state is RecordState.DEFERRED
        will_show = is_deferred or row.state is PostState.PUBLISHED or _is_collected(gate, record)
        if not (record.awaits_sweep and will_show):
            return  # an editor's draft is judged once it is published
        if gate.catalog.reread(record):
            return  # an editor has just saved it, and the next sweep judges the new text
        held = gate.catalog.held(record) if is_deferred else None
        options = held.options if held else self._options
        finder = DuplicateFinder(
            gate.catalog, article_text, options, lambda other: _precedes(other, record), record
        )
        match = finder.closest
        finder.index(record)
        record = gate.catalog.change(record, **finder.near_keys())
        self.result.judged += 1
        if match is None:
            cleared = (
                indexer.cleared_link(gate.catalog, article_text, options) if is_deferred else {}
            )
            released = release(gate, record, reason=reasons.NO_MATCH(), **cleared)
            self.result.published += is_deferred or released.row_state is not record.row_state
        else:
            self._handle_match(record, row, match, held)

    def _handle_match(
        self, record: Record, row: Row, match: Match, held: HeldArticle | None
    ) -> None:
        gate = self._gate
        verdict_fields = match_fields(match)
        # A publishing script has not been sent a pending article, so that can still be kept out.
        if match.evidence.sure and (gate.target.can_unpublish or row.state is PostState.PENDING):
            overwrote = held and gate.target.can_update and self._overwrite(match.record, row, held)
            outcome = reasons.OVERWROTE if overwrote else reasons.SKIPPED
            gate.decision_writer.unpublish(record, reason=outcome(why=match.why), **verdict_fields)
            self.result.unpublished += 1
        else:
            reason = reasons.HELD(why=match.why)
            gate.catalog.change(record, verdict=VerdictKind.REVIEW, reason=reason, **verdict_fields)
            self.result.review += 1

    def _overwrite(self, match: Record, row: Row, held: HeldArticle) -> bool:
        is_settled = match.is_live and match.state in (RecordState.STORED, RecordState.ADDED)
        if held.options.on_duplicate != "overwrite" or not is_settled or match.rolled_back:
            return False
        target = self._gate.target.rows.read(match.row_id or 0)
        if target is None or digest_of(target) != match.written:
            return False
        # The row's content ends in its credit line already.
        article = replace(held.article, title=row.title, content=row.content, credit=None)
        if loss_of(target.content, row.content, prose_only=match.markup is None):
            return False
        self._gate.decision_writer.rewrite(Submission(article, held.options), match, target)
        return True


def _precedes(other: Record, record: Record) -> bool:
    """Tell whether `other` counts as the original, so that of two copies exactly one stays."""
    if record.state is RecordState.DEFERRED and other.match_id != record.id:
        is_held = other.state is RecordState.DEFERRED and other.verdict is VerdictKind.REVIEW
        if is_held or (other.is_held_or_rejected and other.url_key != record.url_key):
            return True
    if other.state in (*NEVER_MATCHED, RecordState.DEFERRED) or other.match_id == record.id:
        return False
    is_lower = (other.row_id or 0) < (record.row_id or 0)
    if record.state is RecordState.DEFERRED:
        return is_lower or not other.awaits_sweep
    came_first = is_lower or (other.id < record.id and not other.awaits_sweep)
    return came_first and other.row_id is not None and other.row_state is PostState.PUBLISHED
