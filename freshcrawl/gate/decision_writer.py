"""Carrying out a ruling: the CMS's row and the catalog's record, in the caller's transaction."""

from dataclasses import replace
from typing import Any

from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.errors import CmsError
from freshcrawl.gate import indexer
from freshcrawl.gate.catalog import Catalog, Record, RecordState, digest_of
from freshcrawl.gate.decider import Action, Decider, Decision
from freshcrawl.gate.finder import DuplicateFinder, key_of_url
from freshcrawl.gate.indexer import Indexer
from freshcrawl.gate.submission import Submission
from freshcrawl.targets.base import PostState


class DecisionWriter:
    def __init__(self, catalog: Catalog, indexer: Indexer) -> None:
        self._catalog = catalog
        self._indexer = indexer
        self._target = catalog.target

    def apply(self, decider: Decider, decision: Decision) -> Verdict:
        submission, own, match = decider.submission, decider.own, decision.match
        verdict = decision.verdict(submission.article.url)
        if decision.action is Action.NONE:
            return verdict
        if match is None:
            record = self.insert(
                submission, decider.finder, own, reviewed=False, **_verdict_fields(decision)
            )
            verdict = replace(verdict, article_id=record.row_id)
        elif decision.action in (Action.KEEP_OUT, Action.OVERWRITE):
            record = self._record_without_row(submission, decision, match, own)
        else:
            record = self._apply_revisit(
                submission,
                decision,
                self._move(submission, match, own) if decision.moves else match,
            )
        self._catalog.set_aliases(record, filter(None, map(key_of_url, submission.article.aliases)))
        return verdict

    def insert(
        self, submission: Submission, finder: DuplicateFinder, own: Record | None, **changes: Any
    ) -> Record:
        """Write a new row. `own` is the record that the article had while it had no row."""
        deferred = changes["verdict"] is VerdictKind.PENDING
        state = PostState.DRAFT if submission.article.draft else PostState.PUBLISHED
        above = self._catalog.fact("highest") if self._target.reuses_ids else 0
        row = self._target.insert(
            submission.to_write(), PostState.PENDING if deferred else state, above
        )
        digest = digest_of(row)
        changes |= _article_fields(submission) | finder.keys()
        changes |= {
            "row_id": row.id,
            "row_state": row.state,
            "written": digest,
            "indexed_as": digest,
        }
        if not deferred:
            changes = (
                indexer.cleared_link(
                    self._catalog, submission.article_text, submission.effective_options
                )
                | changes
                | finder.near_keys()
            )
        state = RecordState.DEFERRED if deferred else RecordState.STORED
        record = self._catalog.save(own, state=state, **changes)
        if deferred:
            self._catalog.hold(record, submission.held.without_text())
            return record
        self._catalog.anchor(record, finder.free_anchors())
        if own:
            self._catalog.hold(record, None)
        return record

    def rewrite(self, submission: Submission, record: Record, **changes: Any) -> Record:
        """Replace the text of a record's row."""
        row = self._target.update(record.row_id or 0, submission.to_write(record.title))
        if row is None:
            raise CmsError(f"{record.name} was deleted while it was being updated; run again")
        finder = DuplicateFinder(
            self._catalog, submission.article_text, submission.options, bool, record
        )
        digest, title = digest_of(row), submission.article.title or record.title
        return self._indexer.reindex(
            record, finder, title=title, written=digest, indexed_as=digest, **changes
        )

    def _record_without_row(
        self, submission: Submission, decision: Decision, match: Record, own: Record | None
    ) -> Record:
        if own is not None and own.id == match.id:  # the editor deleted or trashed its row
            row = self._target.rows.read(own.row_id) if own.row_id else None
            own = self._indexer.refresh(own, row) if own.row_id else own
            held = self._catalog.held(own)
            if held is None or held.version != submission.article_text.version:
                self._catalog.hold(own, submission.held)
            return self._catalog.change(own, **_verdict_fields(decision))
        if decision.action is Action.OVERWRITE:
            # The match keeps its own source's version, so that a revisit there writes nothing back.
            self.rewrite(submission, match)
        changes = (
            _article_fields(submission)
            | _verdict_fields(decision)
            | {"url_key": submission.identity}
        )
        record = self._catalog.save(own, state=RecordState.OUTSIDE, **changes)
        self._catalog.hold(record, submission.held)
        return record

    def _move(self, submission: Submission, record: Record, own: Record | None) -> Record:
        if own is not None and own.id != record.id:
            self._catalog.forget(own)
        old_key = record.url_key
        self._target.set_source_url(record.row_id or 0, submission.article.url or "")
        record = self._catalog.change(
            record,
            url=submission.article.url,
            url_key=submission.identity,
            site=submission.article_text.site,
        )
        self._catalog.set_aliases(record, filter(None, [old_key]))
        return record

    def _apply_revisit(self, submission: Submission, decision: Decision, record: Record) -> Record:
        if decision.action is Action.HOLD_UPDATE:
            held = self._catalog.held(record) if record.holds_update else None
            if held is None or held.version != submission.article_text.version:
                self._catalog.hold(record, submission.held)
            return self._catalog.change(record, gone=False, **_verdict_fields(decision))
        changes: dict[str, Any] = {"version": submission.article_text.version, "gone": False}
        out_of_trash = record.verdict is VerdictKind.DUPLICATE
        if decision.kind is VerdictKind.UPDATED or record.holds_update or out_of_trash:
            changes |= _verdict_fields(decision)
            waits = record.state is RecordState.DEFERRED
            changes["verdict"] = VerdictKind.PENDING if waits else decision.kind
            self._catalog.hold(record, submission.held.without_text() if waits else None)
        if decision.action is Action.UPDATE or (
            decision.moves and self._has_stale_credit(submission, record)
        ):
            return self.rewrite(submission, record, **changes)
        return self._catalog.change(record, **changes)

    def _has_stale_credit(self, submission: Submission, record: Record) -> bool:
        row = self._target.rows.read(record.row_id or 0) if submission.article.credit else None
        return row is not None and digest_of(row) == record.written


def _article_fields(submission: Submission) -> dict[str, Any]:
    return {
        "title": submission.title,
        "source": submission.article.source,
        "url": submission.article.url,
        "url_key": submission.article_text.url_key,
        "site": submission.article_text.site,
        "gone": False,
        "version": submission.article_text.version,
    }


def _verdict_fields(decision: Decision) -> dict[str, Any]:
    return {
        "verdict": decision.kind,
        "layer": decision.layer,
        "match_id": decision.match.id if decision.match else None,
        "similarity": decision.similarity,
        "reason": decision.reason,
    }
