"""Deciding whether an article is stored, updated, skipped or held. Nothing here writes."""

import time
from dataclasses import dataclass, replace
from enum import Enum, auto

from freshcrawl.dedup.article import InvalidArticle
from freshcrawl.dedup.verdict import Layer, Method, Verdict, VerdictKind
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, Match
from freshcrawl.gate.list_pages import heading_links, is_list_of
from freshcrawl.gate.record import HeldFor, Record, RecordState, digest_of
from freshcrawl.gate.submission import NEVER_MATCHED, TAKEN_DOWN, Check, Submission, sanitized
from freshcrawl.gate.text_changes import Loss, adds_prose, is_shown_in, loss_of, markup_of
from freshcrawl.messages import Template, reasons
from freshcrawl.targets.base import BATCH, PostState, Row

_NOTICE_CHARS = 300  # a few sentences
_NOTICE_SHARE = 0.25  # of the article that it would replace


class Action(Enum):
    """What DecisionWriter has to write."""

    NONE = auto()
    INSERT = auto()
    CONFIRM = auto()  # only the record changes, and the row's text stays
    UPDATE = auto()
    HOLD_UPDATE = auto()
    KEEP_OUT = auto()  # a skipped or held article gets a record, and no row
    REFRESH_HELD = auto()  # an article that was kept out has new details
    OVERWRITE = auto()
    WAIT = auto()  # a paced article gets a record now, and its row later


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict and the action that it calls for. `match` is the stored article that it names."""

    action: Action
    kind: VerdictKind
    reason: str
    layer: Layer | None = None
    match: Record | None = None
    similarity: float | None = None
    moves: bool = False
    """The match takes the article's URL."""
    method: Method | None = None
    row: Row | None = None
    """The match's row, if it is to be rewritten."""
    held_for: HeldFor | None = None

    @property
    def concerns_row(self) -> bool:
        """Whether it changes a stored row or a waiting article, or holds a change to a row."""
        changing = (Action.UPDATE, Action.HOLD_UPDATE, Action.OVERWRITE, Action.WAIT)
        return self.moves or self.action in changing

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
            method=self.method,
        )


_OF_OWN_ROW = (VerdictKind.UPDATED, VerdictKind.UNCHANGED)


class Decider:
    """Decides on one submission, from its lookups in the current revision of the catalog.

    An article that was skipped or held gets the same verdict again while its text is the same,
    unless `ignore_earlier` is set.
    """

    def __init__(
        self, catalog: Catalog, submission: Submission, ignore_earlier: bool = False
    ) -> None:
        self._catalog = catalog
        self._submission = submission
        self._ignore_earlier = ignore_earlier
        self._lookups = submission.look_up(catalog, catalog.revision)

    @property
    def _finder(self) -> DuplicateFinder:
        return self._lookups.finder

    def decide(self) -> Decision | None:
        """Return the decision of the checks asked for so far, or None if they found nothing."""
        return self._decide() if self._catalog.target.can_update else self._decide_without_update()

    def _decide_without_update(self) -> Decision | None:
        """Decide for a publishing script, which only adds posts and may not have confirmed one."""
        own = self._lookups.own
        earlier = own or self._lookups.former
        if earlier and earlier.is_held_or_rejected and earlier.former_row_id:
            action = Action.REFRESH_HELD if own else Action.NONE
            return replace(self._repeat(earlier), action=action)
        decision = self._decide()
        if not (decision and decision.match and decision.row):
            return decision
        action, kind = Action.HOLD_UPDATE, VerdictKind.REVIEW
        why = reasons.CANNOT_UPDATE(article=decision.match.name)
        if decision.action is Action.OVERWRITE:
            action = Action.KEEP_OUT
        elif self._has_version(decision.match):  # only details or markup are new
            return replace(decision, action=Action.CONFIRM, kind=VerdictKind.UNCHANGED, reason=why)
        return replace(decision, action=action, kind=kind, reason=reasons.HELD(why=why))

    def _decide(self) -> Decision | None:
        own, former = self._lookups.own, self._lookups.former
        if former and former.state is not RecordState.OUTSIDE and not _had_row(own, former):
            return self._revisit(former, moves=True)
        if own and own.state is not RecordState.OUTSIDE:
            return self._revisit(own, moves=False)
        earlier = own or former
        if not (earlier and earlier.reviewed) and (filtered := self._filtered(time.time())):
            return filtered
        if (
            earlier
            and earlier.verdict is not VerdictKind.FILTERED
            and earlier.version == self._submission.article_text.version
            and not (self._ignore_earlier or self._waits_for_revisit(earlier))
        ):
            decision = self._repeat(earlier)
            known = (earlier.details_key or "", earlier.markup)
            if earlier is own and known != (self._details_key, self._submission.markup):
                return replace(decision, action=Action.REFRESH_HELD)
            return decision
        if earlier and earlier.reviewed and (filtered := self._filtered(time.time())):
            return filtered
        while match := self._closest():
            stored = self._text_on_same_site(match)
            if stored and is_list_of(stored, self._submission.article_text):
                self._lookups.leave_out_list(match.record)
            elif stored and is_list_of(self._submission.article_text, stored):
                return _skip(reasons.LISTS(article=match.record.name), match)
            else:
                return self._decide_copy(match)
        return None

    @property
    def _is_refill(self) -> bool:
        """Whether the article has been in the CMS, so that neither filter nor pace applies."""
        earlier = self._lookups.own or self._lookups.former
        return earlier is not None and earlier.awaits_refill

    def _filtered(self, now: float) -> Decision | None:
        wanted, article = self._submission.filter, self._submission.article
        if wanted and self._is_refill:
            return None
        if why := wanted and wanted.reason_against(
            article, self._submission.article_text.text, now
        ):
            return Decision(Action.KEEP_OUT, VerdictKind.FILTERED, reasons.FILTERED(why=why))
        return None

    def _revisit_waiting(self, record: Record, moves: bool) -> Decision:
        """A waiting article takes its updates, and does not become too old while it waits."""
        submission, held = self._submission, self._catalog.held(record)
        old = held.article.content if held and not submission.is_same_page else ""
        loss = loss_of(old, submission.article.content, prose_only=False) if old else None
        if loss and (loss is not Loss.REPLACED or submission.rules is not None):
            return Decision(Action.NONE, VerdictKind.WAITING, reasons.WAITS_WITH_OLD_TEXT())
        return self._filtered(record.decided_at) or Decision(
            Action.WAIT, VerdictKind.WAITING, reasons.WAITS(), Layer.URL, record, None, moves
        )

    def _new_excluded_word(self, row: Row) -> str | None:
        """Return a word of `filter.exclude` that an update would bring into a row."""
        if (wanted := self._submission.filter) is None:
            return None
        old, new = (
            wanted.words_in(each.title, each.text)[1]
            for each in (ArticleText.of_row(row), self._submission.article_text)
        )
        return next((word for word in new if word not in old), None)

    def _waits_for_revisit(self, record: Record) -> bool:
        """Tell whether an older version kept an article out for a page that is no article."""
        if record.markup is not None or record.reviewed:
            return False
        match = self._catalog.get(record.match_id)
        return match is None or bool(match.not_article)

    def _closest(self) -> Match | None:
        match = None
        if Check.HASH in self._submission.checks:
            match = self._finder.by_hash or self._finder.by_title
        if (
            match is None
            and Check.NEAR in self._submission.checks
            and not self._submission.options.deferred
        ):
            match = self._finder.by_wording
            # Two entries of one source's list are two chapters, however alike they are.
            article = self._submission.article
            if match and article.chapter and match.record.source == article.source:
                return None
        return match

    def _text_on_same_site(self, match: Match) -> ArticleText | None:
        """Return the text of a match that shares its wording, if it is from the article's site."""
        record = match.record
        if record.site != self._submission.article_text.site or record.reviewed:
            return None
        if match.layer is Layer.TITLE or match.evidence.method is Method.REWRITE:
            return None
        stored = self._catalog.content_of(*self._catalog.current(record))
        return ArticleText(*stored, record.url) if stored else None

    def decide_new(self) -> Decision:
        """Return the decision on an article that matches nothing."""
        for record in self._lookups.at_url:
            if (
                record.state in TAKEN_DOWN
                and not record.rolled_back
                and record.url_key == self._submission.article_text.identity
            ):
                reason = reasons.HELD(why=reasons.URL_OF_DUPLICATE())
                return Decision(Action.KEEP_OUT, VerdictKind.REVIEW, reason, Layer.URL, record)
        if self._submission.is_paced and not self._is_refill:
            return Decision(Action.WAIT, VerdictKind.WAITING, reasons.WAITS())
        if self._submission.options.deferred:
            return Decision(Action.INSERT, VerdictKind.PENDING, reasons.DEFERRED())
        return Decision(Action.INSERT, VerdictKind.NEW, reasons.NO_MATCH())

    @property
    def _details_key(self) -> str:
        return self._submission.details_key(self._catalog.stored_fields)

    def _repeat(self, record: Record) -> Decision:
        match = self._catalog.get(record.match_id)
        kind, reason = record.verdict, record.reason
        if kind in _OF_OWN_ROW:
            kind, reason = VerdictKind.UNCHANGED, reasons.UNCHANGED_SINCE_OVERWRITE()
        return Decision(
            Action.NONE, kind, reason, record.layer, match, record.similarity, method=record.method
        )

    def _revisit(self, stored: Record, moves: bool) -> Decision:
        if stored.is_withdrawn:
            return self._revisit_withdrawn(stored, moves)
        if stored.state in TAKEN_DOWN:
            return self._repeat(stored)
        if stored.state is RecordState.WAITING:
            return self._revisit_waiting(stored, moves)
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED:
            reason = reasons.STAYS_TRASHED() if row else reasons.STAYS_DELETED()
            reason = reasons.ROW_LOST() if record.state is RecordState.LOST else reason
            return Decision(Action.KEEP_OUT, VerdictKind.DUPLICATE, reason, Layer.URL, record)
        if not moves and self._is_still_list(record):
            reason = reasons.NOT_AN_ARTICLE()
            return Decision(Action.NONE, VerdictKind.UNCHANGED, reason, Layer.URL, record)
        if self._has_version(record):
            return self._revisit_same_text(record, row, moves and not record.rolled_back)
        if self._row_equals(row):
            return self._revisit_same_text(record, row, moves)
        held_for = None
        if digest_of(row) != record.written:
            if self._is_only_read_differently(record, row):
                kind = VerdictKind.UPDATED if moves else VerdictKind.UNCHANGED
                reason = reasons.READ_AGAIN()
                return Decision(Action.CONFIRM, kind, reason, Layer.URL, record, None, moves)
            reason = reasons.HELD_ROW_EDITED(article=record.name)
        elif worse := self._why_worse(record, row):
            reason = worse(article=record.name)
            held_for = (record.held_for if record.holds_update else None) or HeldFor.PAGE
        elif word := self._new_excluded_word(row):
            reason = reasons.HELD(why=reasons.FILTERED_WORD(word=word))
        else:
            return _update(record, row, moves)
        decision = Decision(Action.HOLD_UPDATE, VerdictKind.REVIEW, reason, Layer.URL, record)
        return replace(decision, moves=moves, held_for=held_for)

    def _has_version(self, record: Record) -> bool:
        return record.has_version(self._submission.article_text.version, self._submission.rules)

    def _revisit_withdrawn(self, stored: Record, moves: bool) -> Decision:
        """Keep out what a rollback took out, until the page or the source's rules change."""
        record, row = self._catalog.current(stored)
        is_ours = row is not None and record.is_live and digest_of(row) == record.written
        if row is None or not is_ours or self._has_version(record):
            return self._repeat(stored)
        if filtered := self._filtered(time.time()):
            return replace(filtered, action=Action.NONE)
        has_same_rules = record.rules == self._submission.rules
        if has_same_rules and self._why_worse(record, row) not in (None, reasons.HELD_OTHER_TEXT):
            return self._repeat(stored)
        return replace(_update(record, row, moves), reason=reasons.BACK_AFTER_ROLLBACK())

    def _why_worse(self, record: Record, row: Row) -> Template | None:
        """Return the reason for which the new text must not replace the row's, if there is one."""
        has_new_rules = record.rules not in (None, self._submission.rules)
        if has_new_rules and is_shown_in(row.content, self._submission.page_text):
            return None  # the page has lost nothing, so the source's owner has left it out
        if self._is_notice(record, row):
            return reasons.HELD_NOTICE
        content = self._submission.to_write().content
        loss = loss_of(row.content, content, prose_only=record.markup is None)
        if loss is Loss.REPLACED:  # a program that sends another text for its URL means it
            is_meant = self._submission.rules is None or self._submission.article.chapter
            return None if is_meant else reasons.HELD_OTHER_TEXT
        return reasons.HELD_TEXT_LOST if loss else None

    def _revisit_same_text(self, record: Record, row: Row, moves: bool) -> Decision:
        has_new_details = bool(self._catalog.stored_fields or self._details_key) and (
            (record.details_key or "") != self._details_key
        )
        is_retry = bool(record.rolled_back) and not self._has_version(record)
        has_changed = has_new_details or is_retry or self._has_new_markup(record, row)
        # An update writes the text too, so it must not replace an editor's or another source's.
        if has_changed and digest_of(row) == record.written and self._row_equals(row):
            return _update(record, row, moves)
        if moves:
            kind, reason = VerdictKind.UPDATED, reasons.MOVED(url=record.url or "")
        else:
            kind = VerdictKind.UNCHANGED
            reason = reasons.FIELDS_NOT_WRITTEN() if has_changed else reasons.UNCHANGED()
            reason = reasons.STAYS_ROLLED_BACK() if record.rolled_back else reason
        return Decision(Action.CONFIRM, kind, reason, Layer.URL, record, 1.0, moves)

    def _is_still_list(self, record: Record) -> bool:
        if not record.not_article:
            return False
        links = heading_links(self._submission.article.content) - {record.url_key or 0}
        linked = self._catalog.among("url_key", sorted(links)[:BATCH])
        return any(each.site == record.site for each in linked)

    def _has_new_markup(self, record: Record, row: Row) -> bool:
        if record.markup == self._submission.markup:
            return False
        _, content = self._catalog.target.preview(self._submission.to_write(row.title))
        return markup_of(content) != markup_of(row.content)

    def _is_only_read_differently(self, record: Record, row: Row) -> bool:
        """Tell whether an upgrade of freshcrawl, and not the source, has changed the text.

        The editor's row is all that is left of the old text, so a small change is not noticed.
        """
        submission = self._submission
        if record.markup is not None or record.holds_update or not submission.is_extracted:
            return False
        return submission.is_same_page or not adds_prose(row.content, submission.article.content)

    def _is_notice(self, record: Record, row: Row) -> bool:
        """Tell whether the new text is short and unrelated, like a paywall or a takedown notice."""
        length = len(self._submission.article_text.text)
        if length > _NOTICE_CHARS or length > _NOTICE_SHARE * len(ArticleText.of_row(row).text):
            return False
        return not self._finder.resembles(record)

    def _row_equals(self, row: Row) -> bool:
        """Tell whether a row has the article's text, allowing for cut columns and other markup."""
        wanted = ArticleText(
            *self._catalog.target.preview(self._submission.to_write(row.title)), None
        ).version
        if ArticleText.of_row(row).version == wanted:
            return True
        try:
            clean = sanitized(row.content, self._submission.article.url or "")
        except InvalidArticle:
            return False
        return ArticleText(row.title, clean, None).version == wanted

    def _decide_copy(self, match: Match) -> Decision:
        record, evidence = match.record, match.evidence
        if self._has_moved(match):
            return self._revisit(record, moves=True)
        why = match.why
        skip = _skip(why, match)
        own = self._lookups.own
        if own and own.reviewed and own.match_id == record.id:  # a person rejected it before
            return skip
        if not evidence.sure:
            return replace(skip, kind=VerdictKind.REVIEW, reason=reasons.HELD(why=why))
        if self._submission.options.on_duplicate == "overwrite" and not record.is_held_or_rejected:
            return self._overwrite(skip, record, why)
        return skip

    def _has_moved(self, match: Match) -> bool:
        site = self._submission.article_text.site
        if not match.record.gone or site is None or site != match.record.site:
            return False
        if match.record.is_held_or_rejected:
            return False
        return match.evidence.sure or match.evidence.sure_except_for_site

    def _overwrite(self, skip: Decision, stored: Record, why: str) -> Decision:
        record, row = self._catalog.current(stored)
        if row is None or row.state is PostState.TRASHED or record.rolled_back:
            return skip
        if self._row_equals(row):
            reason = reasons.NOTHING_TO_OVERWRITE(why=why)
            return replace(skip, kind=VerdictKind.UNCHANGED, reason=reason)
        if digest_of(row) != record.written:
            reason = reasons.HELD_MATCH_EDITED(why=why)
            return replace(skip, kind=VerdictKind.REVIEW, reason=reason)
        if self._why_worse(record, row):
            return skip
        reason = reasons.OVERWROTE(why=why)
        return replace(
            skip, action=Action.OVERWRITE, kind=VerdictKind.UPDATED, reason=reason, row=row
        )


def _had_row(own: Record | None, former: Record) -> bool:
    return own is not None and own.id != former.id and own.state is not RecordState.OUTSIDE


def _skip(why: str, match: Match) -> Decision:
    return Decision(
        Action.KEEP_OUT,
        VerdictKind.DUPLICATE,
        reasons.SKIPPED(why=why),
        match.layer,
        match.record,
        match.evidence.similarity,
        method=match.evidence.method,
    )


def _update(record: Record, row: Row, moves: bool) -> Decision:
    reason = reasons.MOVED_AND_CHANGED(url=record.url or "") if moves else reasons.CHANGED()
    return Decision(
        Action.UPDATE, VerdictKind.UPDATED, reason, Layer.URL, record, moves=moves, row=row
    )


def judge_edit(catalog: Catalog, submission: Submission, row_id: int) -> Verdict:
    """Judge what an editor is about to save as the row `row_id`, against the other rows."""
    own = catalog.first("row_id = ?", row_id)

    def may_match(other: Record) -> bool:
        if own and (_is_original_of(own, other) or was_cleared(own, other)):
            return False
        is_editors_draft = (
            other.state is RecordState.ADDED and other.row_state is not PostState.PUBLISHED
        )
        return other.is_live and other.state not in NEVER_MATCHED and not is_editors_draft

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
    return replace(decision.verdict(url), article_id=row_id, method=evidence.method)


def _is_original_of(own: Record, other: Record) -> bool:
    may_be_original = (
        own.row_state is PostState.PUBLISHED or other.row_state is not PostState.PUBLISHED
    )
    return may_be_original and own.id in (other.link_id, other.match_id)


def was_cleared(own: Record, other: Record) -> bool:
    """Tell whether a person has accepted `own` although it matched `other`."""
    return (
        own.reviewed and own.state is RecordState.STORED and other.id in (own.match_id, own.link_id)
    )
