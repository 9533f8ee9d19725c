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
    SET_ASIDE = auto()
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
        self, catalog: Catalog, case: Submission, revision: int, afresh: bool = False
    ) -> None:
        self._catalog = catalog
        self._afresh = afresh
        self.case = case
        self.revision = revision
        self.inquiry = DuplicateFinder(
            catalog, case.subject, case.options, lambda record: record.standing not in NEVER_MATCHED
        )

    @cached_property
    def own(self) -> Record | None:
        """The record of the article's URL, or of a URL that is known to redirect to it."""
        return _best(filter(self._is_own, self._at_url))

    @cached_property
    def _at_url(self) -> list[Record]:
        records = self._catalog.at(self.case.identity)
        return [r for r in records if self.case.options.url or r.url == self.case.article.url]

    def _is_own(self, record: Record) -> bool:
        # An address such as /latest redirects to another article every day, and the address of a
        # duplicate may be given to an article that is none.
        is_bound = record.url_key == self.case.identity and record.standing not in _TAKEN_DOWN
        return is_bound or self.inquiry.resembles(record)

    @cached_property
    def former(self) -> Record | None:
        """The record of a URL that now redirects to the article's."""
        keys = {key for url in self.case.article.aliases if (key := key_of_url(url))}
        records = self._catalog.among("url_key", keys - {self.case.identity})
        return _best(filter(self.inquiry.resembles, records))

    def rule(self) -> Decision | None:
        """Return the ruling of the steps asked for so far, or None if they let the article in."""
        own, former = self.own, self.former
        if former and former.standing is not RecordState.OUTSIDE and not _had_row(own, former):
            return self._revisit(former, moves=True)
        if own and own.standing is not RecordState.OUTSIDE:
            return self._revisit(own, moves=False)
        earlier = own or former
        if earlier and earlier.version == self.case.subject.version and not self._afresh:
            return self._repeat(earlier)
        match = None
        if Check.HASH in self.case.steps:
            match = self.inquiry.by_hash or self.inquiry.by_title
        if match is None and Check.NEAR in self.case.steps and not self.case.options.deferred:
            match = self.inquiry.by_wording
        return self._copy_of(match) if match else None

    def admit(self) -> Decision:
        """Return the ruling on an article that matches nothing."""
        for record in self._at_url:
            if record.standing in _TAKEN_DOWN and record.url_key == self.case.identity:
                reason = reasons.HELD(why=reasons.URL_OF_DUPLICATE())
                return Decision(Action.SET_ASIDE, VerdictKind.REVIEW, reason, Layer.URL, record)
        if self.case.options.deferred:
            return Decision(Action.INSERT, VerdictKind.PENDING, reasons.DEFERRED())
        return Decision(Action.INSERT, VerdictKind.NEW, reasons.NO_MATCH())

    def _repeat(self, record: Record) -> Decision:
        match = self._catalog.get(record.match_id)
        kind, reason = record.verdict, record.reason
        if kind in _OF_OWN_ROW:
            kind, reason = VerdictKind.UNCHANGED, reasons.UNCHANGED_SINCE_OVERWRITE()
        return Decision(Action.NONE, kind, reason, record.layer, match, record.similarity)

    def _revisit(self, stored: Record, moves: bool) -> Decision:
        if stored.standing in _TAKEN_DOWN:
            return self._repeat(stored)
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED:
            reason = reasons.STAYS_TRASHED() if row else reasons.STAYS_DELETED()
            return Decision(Action.SET_ASIDE, VerdictKind.DUPLICATE, reason, Layer.URL, record)
        old_url = record.url or ""
        if record.version == self.case.subject.version or self._already_says(row):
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
        length = len(self.case.subject.text)
        if length > _NOTICE_CHARS or length > _NOTICE_SHARE * len(ArticleText.of_row(row).text):
            return False
        return not self.inquiry.resembles(record)

    def _already_says(self, row: Row) -> bool:
        """Compare with a row that may be cut to its columns, or written by another program."""
        wanted = ArticleText(*self._catalog.writer.preview(self.case.post(row.title)), None).version
        if ArticleText.of_row(row).version == wanted:
            return True
        try:
            clean = sanitized(row.content, self.case.article.url or "")
        except InvalidArticle:
            return False
        return ArticleText(row.title, clean, None).version == wanted

    def _copy_of(self, match: Match) -> Decision:
        record, finding = match.record, match.finding
        if self._has_moved(match):
            return self._revisit(record, moves=True)
        why = match.why
        skip = Decision(
            Action.SET_ASIDE,
            VerdictKind.DUPLICATE,
            reasons.SKIPPED(why=why),
            match.layer,
            record,
            finding.similarity,
        )
        refused = self.own and self.own.reviewed and self.own.match_id == record.id
        if refused:
            return skip
        if not finding.sure:
            return replace(skip, kind=VerdictKind.REVIEW, reason=reasons.HELD(why=why))
        if self.case.options.on_duplicate == "overwrite":
            return self._overwrite(skip, record, why)
        return skip

    def _has_moved(self, match: Match) -> bool:
        site = self.case.subject.site
        if not match.record.gone or site is None or site != match.record.site:
            return False
        return match.finding.sure or match.finding.sure_but_for_site

    def _overwrite(self, skip: Decision, stored: Record, why: str) -> Decision:
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED:
            return skip
        if self._already_says(row):
            reason = reasons.NOTHING_TO_OVERWRITE(why=why)
            return replace(skip, kind=VerdictKind.UNCHANGED, reason=reason)
        if digest_of(row) != record.written:
            reason = reasons.HELD_MATCH_EDITED(why=why)
            return replace(skip, kind=VerdictKind.REVIEW, reason=reason)
        reason = reasons.OVERWROTE(why=why)
        return replace(skip, action=Action.OVERWRITE, kind=VerdictKind.UPDATED, reason=reason)


def _had_row(own: Record | None, former: Record) -> bool:
    return own is not None and own.id != former.id and own.standing is not RecordState.OUTSIDE


def _best(records: Iterable[Record]) -> Record | None:
    """Choose among the records of one URL, of which an old table may have several."""
    return min(
        records,
        key=lambda r: (r.standing in NEVER_MATCHED, not r.is_living, r.row_id or 0),
        default=None,
    )


def judge_edit(catalog: Catalog, case: Submission, row_id: int) -> Verdict:
    """Judge what an editor is about to save as the row `row_id`, against the other rows."""
    own = catalog.first("row_id = ?", row_id)

    def admits(other: Record) -> bool:
        if own and (_is_original_of(own, other) or _was_cleared(own, other)):
            return False
        is_loose_draft = (
            other.standing is RecordState.ADDED and other.row_state is not PostState.PUBLISHED
        )
        return other.is_living and other.standing not in NEVER_MATCHED and not is_loose_draft

    url = case.article.url
    match = DuplicateFinder(catalog, case.subject, case.options, admits, own).closest
    if match is None:
        reason = reasons.NO_OTHER_MATCH()
        return Verdict(kind=VerdictKind.NEW, reason=reason, url=url, article_id=row_id)
    finding = match.finding
    kind = VerdictKind.DUPLICATE if finding.sure else VerdictKind.REVIEW
    ruling = Decision(Action.NONE, kind, match.why, match.layer, match.record, finding.similarity)
    return replace(ruling.verdict(url), article_id=row_id)


def _is_original_of(own: Record, other: Record) -> bool:
    outranks = own.row_state is PostState.PUBLISHED or other.row_state is not PostState.PUBLISHED
    return outranks and own.id in (other.tie_id, other.match_id)


def _was_cleared(own: Record, other: Record) -> bool:
    return (
        own.reviewed
        and own.standing is RecordState.STORED
        and other.id in (own.match_id, own.tie_id)
    )
