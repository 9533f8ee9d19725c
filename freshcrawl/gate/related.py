"""What a decision on one article means for others: its twin's row, a list, the copies it held."""

import time
from dataclasses import replace
from typing import Any

from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.gate import worse_pages
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.decider import Action, Decider, Decision, was_cleared
from freshcrawl.gate.decision_writer import DecisionWriter
from freshcrawl.gate.finder import DuplicateFinder, Match
from freshcrawl.gate.record import Record, RecordState, digest_of
from freshcrawl.gate.submission import Submission
from freshcrawl.gate.text_changes import is_shown_in
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState

# A row that this gate wrote so lately is its own mistake, which it corrects without being asked.
_JUST_WRITTEN_SECONDS = 3600
_BATCH = 200
_HELD_INDEXED = "held_indexed"  # a fact: the last record looked at, or -1 once all have been


class RelatedArticles:
    """Writes a decision, and then corrects the other records that it affects.

    The caller holds the catalog's transaction, except for `index_old_held`.
    """

    def __init__(self, catalog: Catalog, writer: DecisionWriter) -> None:
        self._catalog = catalog
        self._writer = writer
        self._first_revision = catalog.revision

    def apply(self, submission: Submission, decision: Decision) -> Verdict:
        """Write a decision that a Decider has just made, with all that follows from it."""
        lookups = submission.lookups
        assert lookups is not None
        own, former, match = lookups.own, lookups.former, decision.match
        verdict, record = self._writer.apply(submission, decision)
        if record is None:
            return verdict
        if decision.action is Action.UPDATE and match:
            if match.is_withdrawn:
                record = self._publish_again(submission, record)
            if match.is_withdrawn or match.body_key != record.body_key:
                verdict = self._keep_one_row(submission, record, verdict)
        if match and match.id == record.id and (match.held_for or record.held_for):
            worse_pages.regroup(self._catalog, record)
            if not record.holds_update and verdict.kind is VerdictKind.UNCHANGED:
                verdict = replace(verdict, reason=reasons.WHOLE_AGAIN())
        if former and former.id != record.id:
            self._join_twin(submission, former.id, record)
        for page in lookups.lists.values():
            self.mark_not_article(page)
        had_copies = own is not None and own.is_held_or_rejected and own.row_id is None
        if own and had_copies and (own.version != record.version or decision.moves):
            self.judge_copies_again(own)  # they were skipped for a text that is no longer held
        elif own and own.verdict != record.verdict and record.verdict is VerdictKind.FILTERED:
            self.judge_copies_again(record)
        return verdict

    def mark_gone(self, key: int) -> Verdict | None:
        """Note a 404 or 410, and move the row if the article is already known at a new URL."""
        for record in self._catalog.where("url_key = ? AND row_id IS NOT NULL", key):
            worse_pages.drop_hold(self._catalog, self._catalog.change(record, gone=True))
            for copy in self._catalog.where("match_id = ? ORDER BY id DESC", record.id):
                if verdict := self.judge_again(copy, only_to_move=True):
                    return verdict
        for record in self._catalog.where("url_key = ? AND row_id IS NULL", key):
            self._catalog.change(record, gone=True)
        return None

    def note_not_article(self, key: int, page_text: str | None) -> list[Verdict]:
        """Mark the records of a URL. With `page_text`, only those that hold that page's text."""
        verdicts = []
        for record in self._catalog.among("url_key", [key]):
            stored = self._catalog.content_of(*self._catalog.current(record))
            if stored and (page_text is None or is_shown_in(stored[1], page_text)):
                verdicts += self.mark_not_article(record)
        return verdicts

    def mark_not_article(self, stored: Record) -> list[Verdict]:
        """Stop a page from matching anything, and return the verdicts of those that it blocked."""
        catalog = self._catalog
        record = catalog.get(stored.id)
        if record is None or record.not_article:
            return []
        if record.state in (RecordState.OUTSIDE, RecordState.WAITING):
            catalog.forget(record)
            return self.judge_copies_again(record)
        is_just_written = (
            record.id > self._first_revision
            and record.markup is not None
            and 0 <= time.time() - record.decided_at < _JUST_WRITTEN_SECONDS
        )
        changes: dict[str, Any] = {"not_article": True, "boilerplate_key": None}
        if record.holds_update:
            catalog.hold(record, None)
            changes |= {"verdict": VerdictKind.UNCHANGED, "reason": reasons.NOT_AN_ARTICLE()}
        catalog.reset_links_to(record)
        record = catalog.change(record, **changes)
        if (is_just_written or record.state is RecordState.DEFERRED) and self._may_hide(record):
            self._writer.unpublish(record, reason=reasons.NOT_AN_ARTICLE(), match_id=None)
        return self.judge_copies_again(record)

    def judge_copies_again(self, record: Record) -> list[Verdict]:
        """Judge the articles that were held or skipped for `record`, its own site's first.

        Those that have a row are left to `sweep`, which judged them before. A page of the same
        site that an older version read may be a list too, so it waits until it is read again.
        """
        copies = self._catalog.where("match_id = ? AND reviewed = 0 ORDER BY id", record.id)
        verdicts = []
        for copy in sorted(copies, key=lambda each: each.site != record.site):
            if copy.id == record.id:
                continue
            if copy.row_id and copy.verdict in (VerdictKind.DUPLICATE, VerdictKind.REVIEW):
                self._return_to_sweep(copy)
            elif copy.markup is None and copy.site == record.site:
                continue
            elif verdict := self.judge_again(copy):
                verdicts.append(verdict)
        return verdicts

    def index_old_held(self) -> None:
        """Index what an older version held or a person rejected, and join the cards of copies."""
        catalog = self._catalog
        while catalog.fact(_HELD_INDEXED) >= 0:
            with catalog.batch_transaction():
                if (after := catalog.fact(_HELD_INDEXED)) < 0:
                    return
                records = catalog.where(
                    "id > ? AND standing = 'outside' AND (verdict = 'review' OR reviewed = 1)"
                    f" ORDER BY id LIMIT {_BATCH}",
                    after,
                )
                for record in records:
                    self._index_held(record)
                catalog.set_fact(_HELD_INDEXED, records[-1].id if len(records) == _BATCH else -1)

    def _index_held(self, record: Record) -> None:
        held = self._catalog.held(record)
        if held is None or record.body_key is not None:
            return
        text = Submission.of_held(record, held).article_text
        finder = DuplicateFinder(
            self._catalog, text, held.options, lambda other: other.is_held_or_rejected, record
        )
        if not record.reviewed and (match := finder.by_hash):
            reason = reasons.SKIPPED(why=match.why)
            self._catalog.change(
                record, verdict=VerdictKind.DUPLICATE, reason=reason, **match_fields(match)
            )
        else:
            self._writer.index_held(record, finder)

    def judge_again(self, stored: Record, only_to_move: bool = False) -> Verdict | None:
        """Judge a held or skipped article again, if its text is kept."""
        record = self._catalog.get(stored.id)  # judging an earlier one may have changed it
        if record is None or record.state is not RecordState.OUTSIDE or record.gone:
            return None
        if (held := self._catalog.held(record)) is None:
            return None
        if only_to_move:
            held = replace(held, options=replace(held.options, deferred=False))
        submission = Submission.of_held(record, held)
        query = "SELECT 1 FROM @paces WHERE source_key = ?"
        submission.is_paced = bool(self._catalog.run(query, key_of(record.source or "")))
        decider = Decider(self._catalog, submission, ignore_earlier=True)
        decision = decider.decide() or decider.decide_new()
        return self.apply(submission, decision) if decision.moves or not only_to_move else None

    def _return_to_sweep(self, record: Record) -> None:
        changes: dict[str, Any] = {"verdict": VerdictKind.NEW, "reason": reasons.ADDED_OUTSIDE()}
        if record.state in (RecordState.UNPUBLISHED, RecordState.DEFERRED):
            changes = {
                "state": RecordState.DEFERRED,
                "row_state": self._catalog.set_row_state(record, PostState.PENDING),
                "verdict": VerdictKind.PENDING,
                "reason": reasons.DEFERRED(),
            }
        self._catalog.change(record, match_id=None, **changes)

    def _join_twin(self, submission: Submission, twin_id: int, record: Record) -> None:
        """Leave one row where a URL has proved to redirect to another, or to name it canonical."""
        twin = self._catalog.get(twin_id)
        if twin is None or twin.reviewed or not self._is_shown(record):
            return
        finder = DuplicateFinder(self._catalog, submission.article_text, submission.options, bool)
        reason = reasons.SKIPPED(why=reasons.SECOND_ADDRESS(article=record.name))
        fields = {"reason": reason, "layer": Layer.URL, "method": None, "match_id": record.id}
        if not finder.has_similar_body(twin):
            return
        if self._is_shown(twin) and self._may_hide(twin):
            self._writer.unpublish(twin, **fields)
        elif twin.is_held_or_rejected:
            self._catalog.change(twin, verdict=VerdictKind.DUPLICATE, **fields)

    def _publish_again(self, submission: Submission, record: Record) -> Record:
        state = PostState.DRAFT if submission.article.draft else PostState.PUBLISHED
        # The log keeps the record as it was, for a rollback of this write.
        state = self._catalog.set_row_state(replace(record, rolled_back=True), state)
        return self._catalog.change(record, state=RecordState.STORED, row_state=state)

    def _keep_one_row(self, submission: Submission, record: Record, verdict: Verdict) -> Verdict:
        """If an update has made a row a sure copy of another, leave one of them published."""
        if record.row_state is not PostState.PUBLISHED:
            return verdict
        options = replace(submission.effective_options, strict_title=False)
        finder = DuplicateFinder(
            self._catalog, submission.article_text, options, self._is_shown, record
        )
        match = finder.by_hash or finder.by_wording
        if match is None or not match.evidence.sure:
            return verdict
        other = match.record
        if match.layer is not Layer.HASH and (
            was_cleared(record, other) or was_cleared(other, record)
        ):
            return verdict
        is_original = (record.row_id or 0) < (other.row_id or 0) and not other.reviewed
        surplus = record
        if is_original and self._may_hide(other):
            surplus, match = other, replace(match, record=record)
        if self._catalog.target.can_unpublish:
            reason = reasons.BECAME_COPY(why=match.why)
            self._writer.unpublish(surplus, reason=reason, reviewed=False, **match_fields(match))
        else:
            reason = reasons.HELD(why=match.why)
            fields = match_fields(match)
            self._catalog.change(surplus, verdict=VerdictKind.REVIEW, reason=reason, **fields)
        return replace(verdict, reason=reason) if surplus is record else verdict

    def _is_shown(self, record: Record) -> bool:
        return record.row_id is not None and record.row_state is PostState.PUBLISHED

    def _may_hide(self, record: Record) -> bool:
        """Tell whether a row can be unpublished, and is still as freshcrawl wrote it."""
        _, row = self._catalog.current(record)
        is_ours = row is not None and digest_of(row) == record.written
        return is_ours and record.is_live and self._catalog.target.can_unpublish


def match_fields(match: Match) -> dict[str, Any]:
    """Return what a record stores of its match."""
    return {
        "layer": match.layer,
        "method": match.evidence.method,
        "match_id": match.record.id,
        "similarity": match.evidence.similarity,
    }
