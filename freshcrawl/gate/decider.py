"""Deciding what becomes of an article. Nothing here writes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from freshcrawl.dedup.article import InvalidArticle
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.gate.catalog import Catalog, Record, RecordState, digest_of
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, Match, key_of_url
from freshcrawl.gate.submission import Check, Submission, sanitized
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState, Row

_NOTICE_CHARS = 300  # a few sentences
_NOTICE_SHARE = 0.25  # of the article that it would replace


class Action(Enum):
    NONE = auto()
    INSERT = auto()
    CONFIRM = auto()  # the row already says what the article says
    UPDATE = auto()
    HOLD_UPDATE = auto()
    KEEP_OUT = auto()
    OVERWRITE = auto()


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict, and what must be done to make it true. `match` is the article that it names."""

    action: Action
    kind: VerdictKind
    reason: str
    layer: Layer | None = None
    match: Record | None = None
    similarity: float | None = None
    moves: bool = False
    """The match takes the article's URL."""

    def verdict(self, url: str | None) -> Verdict:
        row_id = self.match.row_id if self.match else None
        is_own = self.action is Action.HOLD_UPDATE or self.kind in _OF_OWN_ROW
        return Verdict(
            kind=self.kind,
            reason=self.reason,
            url=url,
            layer=self.layer,
            article_id=row_id if is_own else None,
            match_id=row_id,
            match_url=self.match.url if self.match else None,
            similarity=self.similarity,
        )


_OF_OWN_ROW = (VerdictKind.UPDATED, VerdictKind.UNCHANGED)
_TAKEN_DOWN = (RecordState.UNPUBLISHED, RecordState.REMOVED)
NEVER_MATCHED = (*_TAKEN_DOWN, RecordState.OUTSIDE)


class Decider:
    """One case against one revision of the catalog. With `afresh`, no earlier verdict stands."""

    def __init__(
        self, catalog: Catalog, submission: Submission, revision: int, ignore_earlier: bool = False
    ) -> None:
        self._catalog = catalog
        self._ignore_earlier = ignore_earlier
        self.submission = submission
        self.revision = revision
        self.finder = DuplicateFinder(
            catalog,
            submission.article_text,
            submission.options,
            lambda record: record.state not in NEVER_MATCHED,
        )

    @cached_property
    def own(self) -> Record | None:
        """The record of the article's URL, or of a URL that is known to redirect to it."""
        return _best(filter(self._is_own, self._at_url))

    @cached_property
    def _at_url(self) -> list[Record]:
        records = self._catalog.at(self.submission.identity)
        return [
            r
            for r in records
            if self.submission.options.url or r.url == self.submission.article.url
        ]

    def _is_own(self, record: Record) -> bool:
        # An address such as /latest redirects to another article every day, and the address of a
        # duplicate may be given to an article that is none.
        is_bound = record.url_key == self.submission.identity and record.state not in _TAKEN_DOWN
        return is_bound or self.finder.resembles(record)

    @cached_property
    def former(self) -> Record | None:
        """The record of a URL that now redirects to the article's."""
        keys = {key for url in self.submission.article.aliases if (key := key_of_url(url))}
        records = self._catalog.among("url_key", keys - {self.submission.identity})
        return _best(filter(self.finder.resembles, records))

    def decide(self) -> Decision | None:
        """Return the ruling of the steps asked for so far, or None if they let the article in."""
        own, former = self.own, self.former
        if former and former.state is not RecordState.OUTSIDE and not _had_row(own, former):
            return self._revisit(former, moves=True)
        if own and own.state is not RecordState.OUTSIDE:
            return self._revisit(own, moves=False)
        earlier = own or former
        if (
            earlier
            and earlier.version == self.submission.article_text.version
            and not self._ignore_earlier
        ):
            return self._repeat(earlier)
        match = None
        if Check.HASH in self.submission.checks:
            match = self.finder.by_hash or self.finder.by_title
        if (
            match is None
            and Check.NEAR in self.submission.checks
            and not self.submission.options.deferred
        ):
            match = self.finder.by_wording
        return self._decide_copy(match) if match else None

    def decide_new(self) -> Decision:
        """Return the ruling on an article that matches nothing."""
        for record in self._at_url:
            if record.state in _TAKEN_DOWN and record.url_key == self.submission.identity:
                reason = reasons.HELD(why=reasons.URL_OF_DUPLICATE())
                return Decision(Action.KEEP_OUT, VerdictKind.REVIEW, reason, Layer.URL, record)
        if self.submission.options.deferred:
            return Decision(Action.INSERT, VerdictKind.PENDING, reasons.DEFERRED())
        return Decision(Action.INSERT, VerdictKind.NEW, reasons.NO_MATCH())

    def _repeat(self, record: Record) -> Decision:
        match = self._catalog.get(record.match_id)
        kind, reason = record.verdict, record.reason
        if kind in _OF_OWN_ROW:
            kind, reason = VerdictKind.UNCHANGED, reasons.UNCHANGED_SINCE_OVERWRITE()
        return Decision(Action.NONE, kind, reason, record.layer, match, record.similarity)

    def _revisit(self, stored: Record, moves: bool) -> Decision:
        if stored.state in _TAKEN_DOWN:
            return self._repeat(stored)
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED:
            reason = reasons.STAYS_TRASHED() if row else reasons.STAYS_DELETED()
            return Decision(Action.KEEP_OUT, VerdictKind.DUPLICATE, reason, Layer.URL, record)
        old_url = record.url or ""
        if record.version == self.submission.article_text.version or self._row_equals(row):
            kind = VerdictKind.UPDATED if moves else VerdictKind.UNCHANGED
            reason = reasons.MOVED(url=old_url) if moves else reasons.UNCHANGED()
            return Decision(Action.CONFIRM, kind, reason, Layer.URL, record, 1.0, moves)
        if digest_of(row) != record.written:
            reason = reasons.HELD_ROW_EDITED(article=record.name)
            kind = VerdictKind.REVIEW
            return Decision(Action.HOLD_UPDATE, kind, reason, Layer.URL, record, None, moves)
        if self._is_notice(record, row):
            reason = reasons.HELD_NOTICE(article=record.name)
            kind = VerdictKind.REVIEW
            return Decision(Action.HOLD_UPDATE, kind, reason, Layer.URL, record, None, moves)
        reason = reasons.MOVED_AND_CHANGED(url=old_url) if moves else reasons.CHANGED()
        return Decision(Action.UPDATE, VerdictKind.UPDATED, reason, Layer.URL, record, None, moves)

    def _is_notice(self, record: Record, row: Row) -> bool:
        """Whether this looks like a paywall or a takedown notice, in whatever words."""
        length = len(self.submission.article_text.text)
        if length > _NOTICE_CHARS or length > _NOTICE_SHARE * len(ArticleText.of_row(row).text):
            return False
        return not self.finder.resembles(record)

    def _row_equals(self, row: Row) -> bool:
        """Compare with a row that may be cut to its columns, or written by another program."""
        wanted = ArticleText(
            *self._catalog.target.preview(self.submission.to_write(row.title)), None
        ).version
        if ArticleText.of_row(row).version == wanted:
            return True
        try:
            clean = sanitized(row.content, self.submission.article.url or "")
        except InvalidArticle:
            return False
        return ArticleText(row.title, clean, None).version == wanted

    def _decide_copy(self, match: Match) -> Decision:
        record, evidence = match.record, match.evidence
        if self._has_moved(match):
            return self._revisit(record, moves=True)
        why = match.why
        skip = Decision(
            Action.KEEP_OUT,
            VerdictKind.DUPLICATE,
            reasons.SKIPPED(why=why),
            match.layer,
            record,
            evidence.similarity,
        )
        refused = self.own and self.own.reviewed and self.own.match_id == record.id
        if refused:
            return skip
        if not evidence.sure:
            return replace(skip, kind=VerdictKind.REVIEW, reason=reasons.HELD(why=why))
        if self.submission.options.on_duplicate == "overwrite":
            return self._overwrite(skip, record, why)
        return skip

    def _has_moved(self, match: Match) -> bool:
        site = self.submission.article_text.site
        if not match.record.gone or site is None or site != match.record.site:
            return False
        return match.evidence.sure or match.evidence.sure_except_for_site

    def _overwrite(self, skip: Decision, stored: Record, why: str) -> Decision:
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED:
            return skip
        if self._row_equals(row):
            reason = reasons.NOTHING_TO_OVERWRITE(why=why)
            return replace(skip, kind=VerdictKind.UNCHANGED, reason=reason)
        if digest_of(row) != record.written:
            reason = reasons.HELD_MATCH_EDITED(why=why)
            return replace(skip, kind=VerdictKind.REVIEW, reason=reason)
        reason = reasons.OVERWROTE(why=why)
        return replace(skip, action=Action.OVERWRITE, kind=VerdictKind.UPDATED, reason=reason)


def _had_row(own: Record | None, former: Record) -> bool:
    return own is not None and own.id != former.id and own.state is not RecordState.OUTSIDE


def _best(records: Iterable[Record]) -> Record | None:
    """Choose among the records of one URL, of which an old table may have several."""
    return min(
        records,
        key=lambda r: (r.state in NEVER_MATCHED, not r.is_live, r.row_id or 0),
        default=None,
    )


def judge_edit(catalog: Catalog, submission: Submission, row_id: int) -> Verdict:
    """Judge what an editor is about to save as the row `row_id`, against the other rows."""
    own = catalog.first("row_id = ?", row_id)

    def may_match(other: Record) -> bool:
        if own and (_is_original_of(own, other) or _was_cleared(own, other)):
            return False
        is_loose_draft = (
            other.state is RecordState.ADDED and other.row_state is not PostState.PUBLISHED
        )
        return other.is_live and other.state not in NEVER_MATCHED and not is_loose_draft

    url = submission.article.url
    match = DuplicateFinder(
        catalog, submission.article_text, submission.options, may_match, own
    ).closest
    if match is None:
        reason = reasons.NO_OTHER_MATCH()
        return Verdict(kind=VerdictKind.NEW, reason=reason, url=url, article_id=row_id)
    evidence = match.evidence
    kind = VerdictKind.DUPLICATE if evidence.sure else VerdictKind.REVIEW
    decision = Decision(
        Action.NONE, kind, match.why, match.layer, match.record, evidence.similarity
    )
    return replace(decision.verdict(url), article_id=row_id)


def _is_original_of(own: Record, other: Record) -> bool:
    outranks = own.row_state is PostState.PUBLISHED or other.row_state is not PostState.PUBLISHED
    return outranks and own.id in (other.link_id, other.match_id)


def _was_cleared(own: Record, other: Record) -> bool:
    return (
        own.reviewed and own.state is RecordState.STORED and other.id in (own.match_id, own.link_id)
    )
