"""Listing the gate's verdicts, and accepting or rejecting held articles."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from freshcrawl.dedup.text import text_of
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import worse_pages
from freshcrawl.gate.finder import DuplicateFinder, Match, boilerplate_key, key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.deleted_rows import up_to_date
from freshcrawl.gate.maintenance.sweep import release
from freshcrawl.gate.record import HeldArticle, Record, RecordState
from freshcrawl.gate.related import match_fields
from freshcrawl.gate.search import ArticleQuery, find_records
from freshcrawl.gate.submission import Submission
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import Message, Template, reasons
from freshcrawl.targets.base import BATCH, PostState

Span = tuple[int, int]
_STOPPED = (VerdictKind.DUPLICATE, VerdictKind.REVIEW, VerdictKind.FILTERED, VerdictKind.WAITING)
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
    is_withdrawn: bool
    """A rollback or the removal of its source has taken it from its readers."""
    arrived_at: int
    """Unix time."""
    is_update: bool
    """It is a new version of its own row, which was not allowed to replace it."""
    can_accept: bool

    @property
    def may_be_posted(self) -> bool:
        """A publishing script did not confirm it, so accepting it may make a second post."""
        why = self.reason.arguments.get("why") if isinstance(self.reason, Message) else None
        return isinstance(why, Message) and why.template is reasons.UNCONFIRMED

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Comparison:
    """An article beside its match. A CMS row's HTML is not sanitised: never show it as it is."""

    entry: VerdictEntry
    content: str
    match_content: str
    is_match_held: bool = False
    """The match has no row either: it waits for review, or was rejected."""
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


def comparison(gate: ArticleGate, entry_id: int) -> Comparison | None:
    with gate.catalog.reading():
        record = gate.catalog.get(entry_id)
        if record is None:
            return None
        [entry] = entries(gate, [record])
        held = gate.catalog.held(record)
        match = gate.catalog.get(record.match_id)
        held_match = gate.catalog.content_of(match, None) if match else None
        rows = gate.target.rows.read_many(filter(None, (entry.article_id, entry.match_id)))
    contents: dict[int | None, str] = {row.id: row.content for row in rows}
    content = (held.article.content if held else "") or contents.get(entry.article_id, "")
    match_content = held_match[1] if held_match else contents.get(entry.match_id, "")
    shared = None
    if entry.method is Method.REWRITE and match_content:
        from freshcrawl.dedup.terms import shared_terms  # it needs NumPy

        one, other = (text_of(each)[:_MARKED_CHARS] for each in (content, match_content))
        shared = shared_terms(one, other, gate.catalog.term_counts())
    return Comparison(entry, content, match_content, held_match is not None, shared)


def counts(gate: ArticleGate) -> dict[VerdictKind, int]:
    """Count the articles by their latest verdict."""
    found = dict(gate.catalog.run("SELECT verdict, COUNT(*) FROM @records GROUP BY verdict"))
    found[VerdictKind.REVIEW.value] = found.get(VerdictKind.REVIEW.value, 0) - sum(
        each.pages for each in worse_pages.problems(gate.catalog.run)
    )
    return {kind: found.get(kind.value, 0) for kind in VerdictKind}


def entries(gate: ArticleGate, records: Sequence[Record]) -> list[VerdictEntry]:
    ids = sorted({record.match_id for record in records if record.match_id})
    batches = (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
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
            raise ConfigError(_UNKNOWN_ID(id=entry_id))
        if record.row_id is not None:
            record = gate.indexer.refresh(record, gate.target.rows.read(record.row_id))
        return entries(gate, [decision(gate, record)])[0]

    with gate.catalog.writes.run(RunKind.REVIEW):
        return gate.run_locked(decide)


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
    if record.state is not RecordState.UNPUBLISHED and record.verdict is not VerdictKind.REVIEW:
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
    if record.is_live:
        return gate.decision_writer.unpublish(record, reviewed=True, reason=reason)
    return gate.catalog.change(record, verdict=VerdictKind.DUPLICATE, reviewed=True, reason=reason)
