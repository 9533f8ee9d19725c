"""Listing the gate's verdicts, and showing an article beside its match."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

from freshcrawl.batching import batched
from freshcrawl.dedup.text import key_of, text_of
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.gate import worse_pages
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import decision_log
from freshcrawl.gate.maintenance.decision_log import LoggedDecision, Snapshot
from freshcrawl.gate.maintenance.deleted_rows import up_to_date
from freshcrawl.gate.record import Record, RecordState, digest_of
from freshcrawl.gate.search import ArticleQuery, find_records
from freshcrawl.messages import Message, reasons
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
        own, match = sides_of(gate, record)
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
        seen=seen_mark(own, match),
        is_published=own.row_state is PostState.PUBLISHED,
        can_replace_match=can_replace(gate, own, match),
        decision=decisions[0] if decisions else None,
    )
    states = own.row_state, match.row_state if match else None
    return Comparison(entry, content, match_content, held_match is not None, states, shared)


def sides_of(gate: ArticleGate, record: Record) -> tuple[Snapshot, Snapshot | None]:
    own, match = Snapshot.of(gate.catalog, record), gate.catalog.get(record.match_id)
    if match is None:
        return own, None
    return own, own if match.id == record.id else Snapshot.of(gate.catalog, match)


def seen_mark(own: Snapshot, match: Snapshot | None) -> str:
    # A person is shown the match's text, but not its verdict or an update that it holds.
    shown = match and (match.row or (match.held and match.held.version))
    if isinstance(shown, Row):
        shown = key_of(f"{digest_of(shown)} {shown.state}")
    return f"{own.record.id}:{key_of(f'{own.mark} {shown}') % 2**40:010x}"


def can_replace(gate: ArticleGate, own: Snapshot, match: Snapshot | None) -> bool:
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
