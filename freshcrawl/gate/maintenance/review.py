"""Listing the gate's verdicts, and accepting or rejecting held articles."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

from freshcrawl.batching import batched
from freshcrawl.dedup.text import key_of, text_of
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import worse_pages
from freshcrawl.gate.finder import DuplicateFinder, Match, boilerplate_key, key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import decision_log
from freshcrawl.gate.maintenance.cleanup_plan import forget_line, is_left_to_cleanup
from freshcrawl.gate.maintenance.decision_log import DecisionOutcome, LoggedDecision, Snapshot
from freshcrawl.gate.maintenance.deleted_rows import up_to_date
from freshcrawl.gate.maintenance.sweep import release
from freshcrawl.gate.record import HeldArticle, Record, RecordState, digest_of
from freshcrawl.gate.related import match_fields
from freshcrawl.gate.search import ArticleQuery, find_records
from freshcrawl.gate.submission import Submission
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import Message, Template, reasons
from freshcrawl.targets.base import BATCH, PostState, Row

Span = tuple[int, int]
_STOPPED = (VerdictKind.DUPLICATE, VerdictKind.REVIEW, VerdictKind.FILTERED, VerdictKind.WAITING)
_FOR_PAGES = ("is_published", "can_replace_match", "decision")
_MARKED_CHARS = 100_000  # as much as the console shows


@dataclass(frozen=True, slots=True)
class VerdictEntry:
    """An article's latest verdict. `id` is what review takes, and the other ids are the CMS's."""

    id: int
    title: str
    url: str | None
    source: str | None
    verdict: VerdictKind
    layer: Layer | None
    method: Method | None
    similarity: float | None
    reason: str
    decided_at: int
    """Unix time."""
    article_id: int | None
    match_id: int | None
    match_title: str | None
    match_url: str | None
    match_entry_id: int | None
    """The `id` of its match."""
    state: RecordState
    row_state: PostState | None
    is_withdrawn: bool
    """A rollback or the removal of its source has taken it from its readers."""
    arrived_at: int
    """Unix time."""
    is_update: bool
    """It is a new version of its own row, which was not allowed to replace it."""
    can_accept: bool
    seen: str | None = None
    """The id and a hash of both sides, for `decide`. From here on, only a Comparison sets them."""
    is_published: bool = False
    can_replace_match: bool = False
    decision: LoggedDecision | None = None
    """The latest that a person has made on the article."""

    @property
    def may_be_posted(self) -> bool:
        """A publishing script did not confirm it, so accepting it may make a second post."""
        why = self.reason.arguments.get("why") if isinstance(self.reason, Message) else None
        return isinstance(why, Message) and why.template is reasons.UNCONFIRMED

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in _FOR_PAGES}


@dataclass(frozen=True, slots=True)
class Comparison:
    """An article beside its match. A CMS row's HTML is not sanitised: never show it as it is."""

    entry: VerdictEntry
    content: str
    match_content: str
    is_match_held: bool = False
    """The match has no row either: it waits for review, or was rejected."""
    states: tuple[PostState | None, PostState | None] = (None, None)
    """Of the two rows, as far as there are any."""
    shared: tuple[list[Span], list[Span]] | None = None
    """Of a rewrite: where each `text_of` has the names, numbers and rare words that both have."""

    @property
    def terms(self) -> list[str]:
        """Those terms, each once, as the article spells them."""
        text = text_of(self.content)
        return list(dict.fromkeys(text[a:b] for a, b in self.shared[0])) if self.shared else []


def split_at(text: str, spans: Sequence[Span]) -> list[list[tuple[str, bool]]]:
    """Cut a text into paragraphs, and those into pieces. A piece is True if it is in `spans`."""
    lines: list[list[tuple[str, bool]]] = [[]]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    for number, (start, end) in enumerate(pairwise(edges)):
        first, *others = text[start:end].split("\n")
        lines[-1].append((first, number % 2 == 1))
        lines += [[(piece, number % 2 == 1)] for piece in others]
    pieces = ([piece for piece in line if piece[0]] for line in lines)
    return [line for line in pieces if any(words.strip() for words, _ in line)]


def search(
    gate: ArticleGate,
    text: str = "",
    verdict: VerdictKind | None = None,
    source: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[VerdictEntry]:
    """Return the latest entries that fit, as `ArticleQuery` describes.

    What a text finds is first compared with the CMS, so a deleted row is reported as that.
    """
    records = find_records(gate.catalog, ArticleQuery(text, verdict, source), limit, offset)
    return entries(gate, up_to_date(gate, records) if text else records)


def find(gate: ArticleGate, id_or_url: int | str) -> VerdictEntry | None:
    if isinstance(id_or_url, int):
        records = gate.catalog.among("id", [id_or_url])
    else:
        records = gate.catalog.at(key_of_url(id_or_url) or 0)
    return next(iter(entries(gate, records[:1])), None)


def held(
    gate: ArticleGate, source: str | None = None, limit: int = 20, offset: int = 0
) -> list[Comparison]:
    """Return the articles that wait for a person, the latest first, each beside its match."""
    found = search(gate, "", VerdictKind.REVIEW, source, limit, offset)
    return [each for entry in found if (each := comparison(gate, entry.id))]


def comparison(gate: ArticleGate, entry_id: int, match_id: int | None = None) -> Comparison | None:
    """Return an article beside its match, or beside the entry `match_id`, as both are now."""
    with gate.catalog.reading():
        record = gate.catalog.get(entry_id)
        if record is None:
            return None
        record = replace(record, match_id=match_id or record.match_id)
        [entry] = entries(gate, [record])
        own, match = _sides(gate, record)
        decisions = decision_log.latest(gate.catalog, 1, entry_id)
    title, content = (own.row.title, own.row.content) if own.row else (record.title, "")
    # Beside another entry, it is the row that is asked about and not its held update.
    if own.held and own.held.article.content and not (match_id and own.row):
        title, content = own.held.article.title or record.title, own.held.article.content
    match_title, match_content, held_match = entry.match_title, "", None
    if match and match.row:
        match_title, match_content = match.row.title, match.row.content
    elif match and (held_match := gate.catalog.content_of(match.record, None)):
        match_content = held_match[1]
    shared = None
    if entry.method is Method.REWRITE and match_content and not match_id:
        from freshcrawl.dedup.terms import shared_terms  # it needs NumPy

        one, other = (text_of(each)[:_MARKED_CHARS] for each in (content, match_content))
        shared = shared_terms(one, other, gate.catalog.term_counts())
    entry = replace(
        entry,
        title=title,
        match_title=match_title,
        seen=_seen(own, match),
        is_published=own.row_state is PostState.PUBLISHED,
        can_replace_match=_can_replace(gate, own, match),
        decision=decisions[0] if decisions else None,
    )
    states = own.row_state, match.row_state if match else None
    return Comparison(entry, content, match_content, held_match is not None, states, shared)


def _sides(gate: ArticleGate, record: Record) -> tuple[Snapshot, Snapshot | None]:
    own, match = Snapshot.of(gate.catalog, record), gate.catalog.get(record.match_id)
    if match is None:
        return own, None
    return own, own if match.id == record.id else Snapshot.of(gate.catalog, match)


def _seen(own: Snapshot, match: Snapshot | None) -> str:
    # A person is shown the match's text, but not its verdict or an update that it holds.
    shown = match and (match.row or (match.held and match.held.version))
    if isinstance(shown, Row):
        shown = key_of(f"{digest_of(shown)} {shown.state}")
    return f"{own.record.id}:{key_of(f'{own.mark} {shown}') % 2**40:010x}"


def _can_replace(gate: ArticleGate, own: Snapshot, match: Snapshot | None) -> bool:
    """Tell whether a held article and its match are two published rows, of which either can go."""
    if match is None or match is own or own.record.verdict is not VerdictKind.REVIEW:
        return False
    are_shown = own.row_state is match.row_state is PostState.PUBLISHED
    return are_shown and gate.target.can_unpublish and not match.record.holds_update


def counts(gate: ArticleGate) -> dict[VerdictKind, int]:
    """Count the articles by their latest verdict."""
    found = dict(gate.catalog.run("SELECT verdict, COUNT(*) FROM @records GROUP BY verdict"))
    found[VerdictKind.REVIEW.value] = found.get(VerdictKind.REVIEW.value, 0) - sum(
        each.pages for each in worse_pages.problems(gate.catalog.run)
    )
    return {kind: found.get(kind.value, 0) for kind in VerdictKind}


def entries(gate: ArticleGate, records: Sequence[Record]) -> list[VerdictEntry]:
    ids = sorted({record.match_id for record in records if record.match_id})
    batches = batched(ids, BATCH)
    matches = {match.id: match for some in batches for match in gate.catalog.among("id", some)}
    can_update = gate.target.can_update
    return [_entry(record, matches.get(record.match_id or 0), can_update) for record in records]


def _entry(record: Record, match: Record | None, can_update: bool) -> VerdictEntry:
    is_stopped = record.verdict in _STOPPED and (can_update or not record.holds_update)
    return VerdictEntry(
        id=record.id,
        title=record.title,
        url=record.url,
        source=record.source,
        verdict=record.verdict,
        layer=record.layer,
        method=record.method,
        similarity=record.similarity,
        reason=record.reason,
        decided_at=record.decided_at,
        article_id=record.row_id,
        match_id=match.row_id if match else None,
        match_title=match.title if match else None,
        match_url=match.url if match else None,
        match_entry_id=match.id if match else None,
        state=record.state,
        row_state=record.row_state if record.row_id else None,
        is_withdrawn=record.is_withdrawn,
        arrived_at=record.arrived_at or record.decided_at,
        is_update=record.holds_update,
        can_accept=is_stopped and record.state is not RecordState.REMOVED,
    )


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
        own, match = _sides(gate, record)
        if (seen and seen != _seen(own, match)) or (
            only_held and record.verdict is not VerdictKind.REVIEW
        ):
            raise NotAsSeen(_NOT_AS_SEEN(id=entry_id))
        before = [_refreshed(gate, record, own)]
        record = before[0].record
        if choice is Choice.REPLACE:
            if match is None or not _can_replace(gate, own, match):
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
