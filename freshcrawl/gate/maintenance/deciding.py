"""Carrying out a person's decision on an article that is in review."""

from collections.abc import Callable
from enum import StrEnum

from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import worse_pages
from freshcrawl.gate.finder import DuplicateFinder, Match, boilerplate_key
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import decision_log
from freshcrawl.gate.maintenance.cleanup_plan import forget_line, is_left_to_cleanup
from freshcrawl.gate.maintenance.decision_log import DecisionOutcome, LoggedDecision, Snapshot
from freshcrawl.gate.maintenance.review import (
    VerdictEntry,
    can_replace,
    entries,
    seen_mark,
    sides_of,
)
from freshcrawl.gate.maintenance.sweep import release
from freshcrawl.gate.record import HeldArticle, Record, RecordState
from freshcrawl.gate.related import match_fields
from freshcrawl.gate.submission import Submission
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import Message, Template, reasons
from freshcrawl.targets.base import PostState

_UNKNOWN_ID = Template(
    "unknown_review_id", "no article has the review id {id}; `review` lists them"
)
_REMOVED = Template(
    "removed_by_cleanup", "cleanup removed {id}; `cleanup --undo {backup}` puts it back"
)
_TEXT_DELETED = Template(
    "text_deleted", "the text of {id} was deleted with its row; send it again first"
)
_ONE_OF_MANY_COPIES = Template(
    "one_of_many_copies",
    "{id} is one of many exact copies on its site, so its text was not kept; accept an earlier one",
)
_NOT_JUDGED = Template("not_judged", "{id} has not been judged yet; run `sweep` first")
_NOT_HELD = Template("not_held", "{id} is not held for review; `review` lists those that are")


_NOT_TWO_ROWS = Template("not_two_rows", "{id} and its match are not both published")
_NO_ROW_TO_SPARE = Template("no_row_to_spare", "{id} has no row in the CMS to spare")
_NOT_AS_SEEN = Template(
    "not_as_seen", "{id} has changed or been decided since it was shown, so it was left as it is"
)


class NotAsSeen(ConfigError):
    """The article, its match or its verdict is no longer what the person was shown."""


class Choice(StrEnum):
    """What a person asks for. The values are those of the console's forms."""

    ACCEPT = "accept"
    REJECT = "reject"
    REPLACE = "replace"  # keep the row, and unpublish its match
    SPARE = "spare"  # keep the row from every cleanup


def accept(gate: ArticleGate, entry_id: int) -> VerdictEntry:
    """Publish a held or skipped article, or let a held update replace the editor's text."""
    return decide(gate, entry_id, Choice.ACCEPT)[0]


def reject(gate: ArticleGate, entry_id: int) -> VerdictEntry:
    """Call a held article a duplicate, or keep the editor's text over a held update."""
    return decide(gate, entry_id, Choice.REJECT)[0]


def decide(
    gate: ArticleGate,
    entry_id: int,
    choice: Choice,
    seen: str | None = None,
    *,
    only_held: bool = False,
) -> tuple[VerdictEntry, LoggedDecision | None]:
    """Carry out a choice. Return the entry, and the decision unless there was nothing to do.

    Raises NotAsSeen if its comparison would no longer have `seen`, or with `only_held` if it is no
    longer held. That is checked under the lock, in the transaction that writes.
    """

    def carry_out() -> tuple[VerdictEntry, LoggedDecision | None]:
        record = gate.catalog.get(entry_id)
        if record is None:
            raise ConfigError(_UNKNOWN_ID(id=entry_id))
        own, match = sides_of(gate, record)
        if (seen and seen != seen_mark(own, match)) or (
            only_held and record.verdict is not VerdictKind.REVIEW
        ):
            raise NotAsSeen(_NOT_AS_SEEN(id=entry_id))
        before = [_refreshed(gate, record, own)]
        record = before[0].record
        if choice is Choice.REPLACE:
            if match is None or not can_replace(gate, own, match):
                raise ConfigError(_NOT_TWO_ROWS(id=entry_id))
            before.append(_refreshed(gate, gate.catalog.get(match.record.id) or record, match))
            reason = reasons.REJECTED(why=reasons.MATCH_PREFERRED(article=record.name))
            gate.decision_writer.unpublish(
                before[1].record, reviewed=True, reason=reason, match_id=record.id
            )
        after = _STEPS[choice](gate, record)
        outcome = _outcome(choice, before[0], after)
        made = None if after == record else decision_log.log(gate, outcome, before)
        return entries(gate, [after])[0], made

    with gate.catalog.writes.run(RunKind.REVIEW):
        return gate.run_locked(carry_out)


def _refreshed(gate: ArticleGate, stored: Record, now: Snapshot) -> Snapshot:
    """Let the catalog take in what an editor has done to the row."""
    record = stored if stored.row_id is None else gate.indexer.refresh(stored, now.row)
    return Snapshot(record, now.row if record.row_id else None, now.held)


def _outcome(choice: Choice, before: Snapshot, after: Record) -> DecisionOutcome:
    if choice in (Choice.REPLACE, Choice.SPARE):
        return DecisionOutcome.SPARED if choice is Choice.SPARE else DecisionOutcome.REPLACED_MATCH
    if before.record.holds_update:
        return (
            DecisionOutcome.UPDATED if choice is Choice.ACCEPT else DecisionOutcome.UPDATE_REJECTED
        )
    if choice is Choice.ACCEPT:
        if after.row_id is None:
            return DecisionOutcome.SKIPPED
        return (
            DecisionOutcome.KEPT
            if before.row_state is after.row_state
            else DecisionOutcome.PUBLISHED
        )
    if after.row_state is PostState.PUBLISHED and after.row_id:
        return DecisionOutcome.LEFT_TO_CLEANUP
    return (
        DecisionOutcome.UNPUBLISHED
        if before.row_state is PostState.PUBLISHED
        else DecisionOutcome.REJECTED
    )


def _accept(gate: ArticleGate, record: Record) -> Record:
    held = gate.catalog.held(record)
    has_text = held is not None and bool(held.article.content)
    if record.state is RecordState.REMOVED:
        raise ConfigError(_REMOVED(id=record.id, backup=record.backup or ""))
    if record.row_id is None:
        if held is None and record.state is RecordState.OUTSIDE and record.layer is Layer.HASH:
            raise ConfigError(_ONE_OF_MANY_COPIES(id=record.id))
        if held is None or not has_text:
            raise ConfigError(_TEXT_DELETED(id=record.id))
        return _insert(gate, record, held)
    if held and has_text:
        return _update(gate, record, held)
    if record.verdict is VerdictKind.PENDING:
        raise ConfigError(_NOT_JUDGED(id=record.id))
    is_stopped = record.verdict is VerdictKind.REVIEW or is_left_to_cleanup(gate, record)
    if record.state is not RecordState.UNPUBLISHED and not is_stopped:
        return record
    return release(
        gate,
        record,
        reviewed=True,
        reason=reasons.ACCEPTED(),
        boilerplate_key=boilerplate_key(record.site),
    )


def _insert(gate: ArticleGate, record: Record, held: HeldArticle) -> Record:
    submission = Submission.of_held(record, held)
    if record.verdict is VerdictKind.REVIEW and (twin := _accepted_twin(gate, record, submission)):
        reason = reasons.SKIPPED(why=twin.why)
        return gate.catalog.change(
            record, verdict=VerdictKind.DUPLICATE, reason=reason, **match_fields(twin)
        )
    return gate.decision_writer.insert(
        submission,
        DuplicateFinder(gate.catalog, submission.article_text, submission.options, bool, record),
        record,
        verdict=VerdictKind.NEW,
        reason=reasons.ACCEPTED(),
        reviewed=True,
        boilerplate_key=boilerplate_key(record.site),
    )


def _accepted_twin(gate: ArticleGate, record: Record, submission: Submission) -> Match | None:
    """Return a sure copy that was accepted meanwhile, which the person was not shown."""

    def is_accepted(other: Record) -> bool:
        is_row = other.is_live and other.state is RecordState.STORED
        return is_row and other.reviewed and other.id != record.match_id

    text, options = submission.article_text, submission.options
    finder = DuplicateFinder(gate.catalog, text, options, is_accepted, record)
    match = finder.by_hash or finder.by_wording
    return match if match and match.evidence.sure else None


def _update(gate: ArticleGate, record: Record, held: HeldArticle) -> Record:
    if record.row_state is PostState.TRASHED:
        state = PostState.DRAFT if held.article.draft else PostState.PUBLISHED
        record = gate.catalog.change(record, row_state=gate.catalog.set_row_state(record, state))
    submission, writer = Submission(held.article, held.options), gate.decision_writer
    details_key = writer.details_key(submission)
    record = writer.rewrite(submission, record, details_key=details_key, markup=submission.markup)
    return _end_hold(gate, record, held, VerdictKind.UPDATED, reasons.UPDATE_ACCEPTED())


def _end_hold(
    gate: ArticleGate, record: Record, held: HeldArticle, kind: VerdictKind, reason: str
) -> Record:
    waits = record.state is RecordState.DEFERRED
    gate.catalog.hold(record, held.without_text() if waits else None)
    verdict = VerdictKind.PENDING if waits else kind
    ended = gate.catalog.change(
        record,
        version=held.version,
        verdict=verdict,
        reason=reason,
        held_for=None,
        rolled_back=None,
    )
    if record.held_for:
        worse_pages.regroup(gate.catalog, ended)
    return ended


def _reject(gate: ArticleGate, record: Record) -> Record:
    if record.verdict is VerdictKind.DUPLICATE:
        return record
    if record.state is RecordState.WAITING:
        return gate.catalog.change(
            record,
            state=RecordState.OUTSIDE,
            verdict=VerdictKind.DUPLICATE,
            reviewed=True,
            reason=reasons.REJECTED_WAITING(),
        )
    if record.verdict is not VerdictKind.REVIEW:
        raise ConfigError(_NOT_HELD(id=record.id))
    if record.holds_update and (held := gate.catalog.held(record)):
        reason = reasons.UPDATE_REJECTED()
        return _end_hold(gate, record, held, VerdictKind.UNCHANGED, reason)
    # A reason that an older version stored is a sentence with no arguments, and is quoted whole.
    arguments = record.reason.arguments if isinstance(record.reason, Message) else {}
    reason = reasons.REJECTED(why=arguments.get("why", record.reason))
    if record.is_live and (gate.target.can_unpublish or not gate.target.can_update):
        return gate.decision_writer.unpublish(record, reviewed=True, reason=reason)
    if record.is_live:
        forget_line(gate.catalog, record)  # so the page says that another audit is due
    return gate.catalog.change(record, verdict=VerdictKind.DUPLICATE, reviewed=True, reason=reason)


def _spare(gate: ArticleGate, record: Record) -> Record:
    if record.row_id is None:
        raise ConfigError(_NO_ROW_TO_SPARE(id=record.id))
    if record.state is RecordState.UNPUBLISHED:  # it stays so, and `reviewed` would mean rejected
        return gate.catalog.change(record, reason=reasons.SPARED())
    if record.holds_update:
        return gate.catalog.change(record, reviewed=True)
    return gate.catalog.change(
        record, reviewed=True, verdict=VerdictKind.NEW, reason=reasons.SPARED()
    )


_STEPS: dict[Choice, Callable[[ArticleGate, Record], Record]] = {
    Choice.ACCEPT: _accept,
    Choice.REJECT: _reject,
    Choice.REPLACE: _accept,
    Choice.SPARE: _spare,
}
