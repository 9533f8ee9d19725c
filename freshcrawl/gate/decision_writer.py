"""Writing what a Decision calls for: the row in the target and the record in the catalog."""

import time
from dataclasses import replace
from typing import Any

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.errors import CmsError
from freshcrawl.gate import indexer, missing_files
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.decider import Action, Decision
from freshcrawl.gate.finder import DuplicateFinder, boilerplate_key, key_of_url
from freshcrawl.gate.indexer import Indexer
from freshcrawl.gate.record import DuplicateLink, Record, RecordState, digest_of
from freshcrawl.gate.submission import Submission, date_of
from freshcrawl.gate.writes import Change
from freshcrawl.messages import Template
from freshcrawl.targets.base import PostState, Row

_DELETED_MEANWHILE = Template(
    "decision_writer.deleted_meanwhile", "{name} was deleted while it was being updated; run again"
)


KEPT_COPIES = 3  # exact copies of one article from one site whose text is kept


class DecisionWriter:
    """Writes rows together with their records. The caller holds the catalog's transaction."""

    def __init__(self, catalog: Catalog, indexer: Indexer) -> None:
        self._catalog = catalog
        self._indexer = indexer
        self._target = catalog.target

    def apply(self, submission: Submission, decision: Decision) -> tuple[Verdict, Record | None]:
        """Write a decision that a Decider has just made. Return its verdict and what it wrote."""
        lookups, match = submission.lookups, decision.match
        assert lookups is not None
        own = lookups.own
        verdict = decision.verdict(submission.article.url)
        if decision.action is Action.NONE:
            return verdict, None
        if own and decision.action is Action.REFRESH_HELD:
            self._hold(own, submission)
            record = self._catalog.change(
                own, details_key=self.details_key(submission), markup=submission.markup
            )
        elif decision.action is Action.WAIT:
            record = self._keep_waiting(submission, decision, own)
        elif decision.kind is VerdictKind.FILTERED:
            record = self._keep_text(submission, decision, own, RecordState.OUTSIDE)
        elif match is None:
            record = self.insert(
                submission, lookups.finder, own, reviewed=False, **_verdict_fields(decision)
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
        return verdict, record

    def details_key(self, submission: Submission) -> str:
        """Return what a record stores of the article's details, once they are written."""
        return submission.details_key(self._catalog.stored_fields)

    def insert(
        self, submission: Submission, finder: DuplicateFinder, own: Record | None, **changes: Any
    ) -> Record:
        """Write a new row. `own` is the record that the article had while it had no row."""
        deferred = changes["verdict"] is VerdictKind.PENDING
        row_state = PostState.DRAFT if submission.article.draft else PostState.PUBLISHED
        above = self._catalog.fact("highest") if self._target.reuses_ids else 0
        article = submission.to_write()
        insert = self._insert_chapter if article.chapter else self._target.insert
        row = insert(article, PostState.PENDING if deferred else row_state, above)
        self._catalog.after_insert(row.id)
        digest = digest_of(row)
        changes |= _article_fields(submission, self.details_key(submission)) | finder.keys()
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
        record = self._catalog.save(own, state=state, rolled_back=None, **changes)
        self._catalog.writes.added(record, row, article)
        missing_files.note(self._catalog, record, article)
        if deferred:
            self._catalog.hold(record, submission.held.without_text())
            return record
        finder.index(record)
        if own:
            self._catalog.hold(record, None)
        return record

    def _insert_chapter(self, article: Article, state: PostState, above: int) -> Row:
        from freshcrawl.gate.books import BookCatalog

        return BookCatalog(self._catalog).insert(article, state, above)

    def rewrite(
        self, submission: Submission, record: Record, old: Row | None = None, **changes: Any
    ) -> Record:
        """Replace the text and the details of a record's row, which is `old` if that was read."""
        old = old or self._target.rows.read(record.row_id or 0)
        article, last = submission.to_write(record.title), self._catalog.writes.last(record)
        if last and last.fields and article.source is None and not article.is_verbatim:
            article = article.with_details_of(last.article(), self._catalog.stored_fields)
        self._catalog.before_write([record.row_id or 0])
        clear = article.replaced_details(last.article()) if last and last.fields else set()
        row = self._target.update(record.row_id or 0, article, clear=clear)
        if old is None or row is None:
            raise CmsError(_DELETED_MEANWHILE(name=record.name))
        missing_files.note(self._catalog, record, article)
        finder = DuplicateFinder(
            self._catalog, submission.article_text, submission.options, bool, record
        )
        keys = finder.own_keys(record)
        self._catalog.writes.updated(record, old, row, article, last, keys)
        if last:  # or the index would grow with every version
            self._catalog.drop_anchors(record, last.index_keys() - keys)
        digest, title = digest_of(row), submission.article.title or record.title
        written = {"title": title, "written": digest, "indexed_as": digest, "rolled_back": None}
        return self._indexer.reindex(record, finder, **written | changes)

    def set_source_url(self, record: Record, url: str) -> None:
        """Change the URL in a record's row. The caller changes the record."""
        if row := self._target.rows.read(record.row_id or 0):
            self._catalog.before_write([row.id])
            self._target.set_source_url(row.id, url)
            self._catalog.writes.changed(record, row, Change.MOVED, row.state)

    def unpublish(self, record: Record, **changes: Any) -> Record:
        """Take a row from its readers. It is never deleted."""
        return self._catalog.change(
            record,
            state=RecordState.UNPUBLISHED,
            row_state=self._catalog.set_row_state(record, PostState.DUPLICATE),
            verdict=VerdictKind.DUPLICATE,
            boilerplate_key=None,
            **changes,
        )

    def index_held(self, record: Record, finder: DuplicateFinder) -> Record:
        """Index an article that has no row, so that its own copies are found."""
        record = self._catalog.change(record, **finder.keys(), **finder.near_keys())
        finder.index(record)
        return record

    def _record_without_row(
        self, submission: Submission, decision: Decision, match: Record, own: Record | None
    ) -> Record:
        if own is not None and own.id == match.id:  # the editor deleted or trashed its row
            row = self._target.rows.read(own.row_id) if own.row_id else None
            own = self._indexer.refresh(own, row) if own.row_id else own
            if submission.differs_from(self._catalog.held(own)):
                self._catalog.hold(own, submission.held)
            return self._catalog.change(own, **_verdict_fields(decision))
        if decision.action is Action.OVERWRITE:
            # The match keeps its own source's version, so that a revisit there writes nothing back.
            self.rewrite(submission, match, decision.row)
        record = self._keep_text(submission, decision, own, RecordState.OUTSIDE)
        if record.is_held_or_rejected and submission.lookups:
            return self.index_held(record, submission.lookups.finder)
        return record

    def _keep_text(
        self,
        submission: Submission,
        decision: Decision,
        own: Record | None,
        state: RecordState,
        **more: Any,
    ) -> Record:
        """Save the record and the text of an article that has no row."""
        changes = (
            _article_fields(submission, self.details_key(submission))
            | _verdict_fields(decision)
            | {"url_key": submission.article_text.identity, "boilerplate_key": None}
        )
        record = self._catalog.save(own, state=state, **changes | more)
        self._hold(record, submission)
        return record

    def _hold(self, record: Record, submission: Submission) -> None:
        """Keep the text of an article with no row, unless its site has given it often enough."""
        is_copy = record.verdict is VerdictKind.DUPLICATE and record.layer is Layer.HASH
        earlier = (
            self._catalog.where(
                f"match_id = ? AND site = ? AND id < ? AND standing = 'outside' AND gone = 0 "
                f"LIMIT {KEPT_COPIES}",
                *(record.match_id, record.site, record.id),
            )
            if is_copy and record.site and not record.reviewed
            else []
        )
        self._catalog.hold(record, None if len(earlier) == KEPT_COPIES else submission.held)

    def _keep_waiting(
        self, submission: Submission, decision: Decision, own: Record | None
    ) -> Record:
        """Keep a paced article, or its new version, and index it as the original of later ones."""
        assert submission.lookups is not None
        text, finder, before = submission.article_text, submission.lookups.finder, decision.match
        if before:
            finder = DuplicateFinder(self._catalog, text, submission.options, bool, before)
            if own and own.id != before.id:
                self._catalog.forget(own)
        arrived_at = before.dated_at if before and before.dated_at else int(time.time())
        record = self._keep_text(
            submission,
            replace(decision, match=None, layer=None),
            before or own,
            RecordState.WAITING,
            reviewed=False,
            dated_at=date_of(submission.article, arrived_at),
            boilerplate_key=boilerplate_key(text.site),
            **finder.keys() | finder.near_keys(),
        )
        finder.index(record)
        if before:
            self._catalog.set_aliases(record, filter(None, [before.url_key]))
            return self._catalog.change(record, decided_at=before.decided_at)  # its wait began then
        return record

    def _move(self, submission: Submission, record: Record, own: Record | None) -> Record:
        if own is not None and own.id != record.id:
            self._catalog.forget(own)
        old_key = record.url_key
        self.set_source_url(record, submission.article.url or "")
        record = self._catalog.change(
            record,
            url=submission.article.url,
            url_key=submission.article_text.identity,
            site=submission.article_text.site,
        )
        self._catalog.set_aliases(record, filter(None, [old_key]))
        return record

    def _apply_revisit(self, submission: Submission, decision: Decision, record: Record) -> Record:
        if decision.action is Action.HOLD_UPDATE:
            held = self._catalog.held(record) if record.holds_update else None
            if submission.differs_from(held):
                self._catalog.hold(record, submission.held)
            fields = _verdict_fields(decision)
            return self._catalog.change(record, gone=False, held_for=decision.held_for, **fields)
        changes: dict[str, Any] = {
            "version": submission.article_text.version,
            "markup": submission.markup,
            "gone": False,
            "held_for": None,
        } | _rules_field(submission)
        if record.version != submission.article_text.version:
            changes["rolled_back"] = None
        if record.not_article:  # its page gives an article again
            changes |= {"not_article": False, "link": DuplicateLink.UNKNOWN, "link_id": None}
        out_of_trash = record.verdict is VerdictKind.DUPLICATE
        if decision.kind is VerdictKind.UPDATED or record.holds_update or out_of_trash:
            changes |= _verdict_fields(decision)
            waits = record.state is RecordState.DEFERRED
            changes["verdict"] = VerdictKind.PENDING if waits else decision.kind
            self._catalog.hold(record, submission.held.without_text() if waits else None)
        if decision.action is Action.UPDATE or (
            decision.moves
            and self._target.can_update
            and self._has_stale_credit(submission, record)
        ):
            return self.rewrite(
                submission,
                record,
                decision.row,
                details_key=self.details_key(submission),
                **changes,
            )
        if record.details_key is None and self._catalog.stored_fields:
            changes["details_key"] = self.details_key(submission)  # later changes count from here
        return self._catalog.change(record, **changes)

    def _has_stale_credit(self, submission: Submission, record: Record) -> bool:
        row = self._target.rows.read(record.row_id or 0) if submission.article.credit else None
        return row is not None and digest_of(row) == record.written


def _article_fields(submission: Submission, details_key: str) -> dict[str, Any]:
    return {
        "title": submission.title,
        "source": submission.article.source,
        "url": submission.article.url,
        "url_key": submission.article_text.url_key,
        "site": submission.article_text.site,
        "book_id": submission.article.chapter.book_id if submission.article.chapter else None,
        "gone": False,
        "details_key": details_key,
        "version": submission.article_text.version,
        "markup": submission.markup,
    } | _rules_field(submission)


def _rules_field(submission: Submission) -> dict[str, Any]:
    return {} if submission.rules is None else {"rules": submission.rules}


def _verdict_fields(decision: Decision) -> dict[str, Any]:
    return {
        "verdict": decision.kind,
        "layer": decision.layer,
        "method": decision.method,
        "match_id": decision.match.id if decision.match else None,
        "similarity": decision.similarity,
        "reason": decision.reason,
    }
