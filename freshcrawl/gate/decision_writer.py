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
        self._writer = catalog.writer

    def carry_out(self, hearing: Decider, ruling: Decision) -> Verdict:
        case, own, match = hearing.case, hearing.own, ruling.match
        verdict = ruling.verdict(case.article.url)
        if ruling.action is Action.NONE:
            return verdict
        if match is None:
            record = self.insert(case, hearing.inquiry, own, reviewed=False, **_noted(ruling))
            verdict = replace(verdict, article_id=record.row_id)
        elif ruling.action in (Action.SET_ASIDE, Action.OVERWRITE):
            record = self._set_aside(case, ruling, match, own)
        else:
            record = self._revise(
                case, ruling, self._move(case, match, own) if ruling.moves else match
            )
        self._catalog.set_aliases(record, filter(None, map(key_of_url, case.article.aliases)))
        return verdict

    def insert(
        self, case: Submission, inquiry: DuplicateFinder, own: Record | None, **changes: Any
    ) -> Record:
        """Write a new row. `own` is the record that the article had while it had no row."""
        deferred = changes["verdict"] is VerdictKind.PENDING
        state = PostState.DRAFT if case.article.draft else PostState.PUBLISHED
        above = self._catalog.fact("highest") if self._writer.reuses_ids else 0
        row = self._writer.insert(case.post(), PostState.PENDING if deferred else state, above)
        digest = digest_of(row)
        changes |= _described(case) | inquiry.keys()
        changes |= {
            "row_id": row.id,
            "row_state": row.state,
            "written": digest,
            "indexed_as": digest,
        }
        if not deferred:
            changes = (
                indexer.cleared_link(self._catalog, case.subject, case.judged_by)
                | changes
                | inquiry.near_keys()
            )
        standing = RecordState.DEFERRED if deferred else RecordState.STORED
        record = self._catalog.save(own, standing=standing, **changes)
        if deferred:
            self._catalog.keep(record, case.kept.without_text())
            return record
        self._catalog.anchor(record, inquiry.free_anchors())
        if own:
            self._catalog.keep(record, None)
        return record

    def rewrite(self, case: Submission, record: Record, **changes: Any) -> Record:
        """Replace the text of a record's row."""
        row = self._writer.update(record.row_id or 0, case.post(record.title))
        if row is None:
            raise CmsError(f"{record.name} was deleted while it was being updated; run again")
        inquiry = DuplicateFinder(self._catalog, case.subject, case.options, bool, record)
        digest, title = digest_of(row), case.article.title or record.title
        return self._indexer.refile(
            record, inquiry, title=title, written=digest, indexed_as=digest, **changes
        )

    def _set_aside(
        self, case: Submission, ruling: Decision, match: Record, own: Record | None
    ) -> Record:
        if own is not None and own.id == match.id:  # the editor deleted or trashed its row
            row = self._writer.rows.read(own.row_id) if own.row_id else None
            own = self._indexer.refresh(own, row) if own.row_id else own
            kept = self._catalog.kept(own)
            if kept is None or kept.version != case.subject.version:
                self._catalog.keep(own, case.kept)
            return self._catalog.change(own, **_noted(ruling))
        if ruling.action is Action.OVERWRITE:
            # The match keeps its own source's version, so that a revisit there writes nothing back.
            self.rewrite(case, match)
        changes = _described(case) | _noted(ruling) | {"url_key": case.identity}
        record = self._catalog.save(own, standing=RecordState.OUTSIDE, **changes)
        self._catalog.keep(record, case.kept)
        return record

    def _move(self, case: Submission, record: Record, own: Record | None) -> Record:
        if own is not None and own.id != record.id:
            self._catalog.forget(own)
        old_key = record.url_key
        self._writer.set_source_url(record.row_id or 0, case.article.url or "")
        record = self._catalog.change(
            record, url=case.article.url, url_key=case.identity, site=case.subject.site
        )
        self._catalog.set_aliases(record, filter(None, [old_key]))
        return record

    def _revise(self, case: Submission, ruling: Decision, record: Record) -> Record:
        if ruling.action is Action.HOLD_UPDATE:
            kept = self._catalog.kept(record) if record.holds_update else None
            if kept is None or kept.version != case.subject.version:
                self._catalog.keep(record, case.kept)
            return self._catalog.change(record, gone=False, **_noted(ruling))
        changes: dict[str, Any] = {"version": case.subject.version, "gone": False}
        out_of_trash = record.verdict is VerdictKind.DUPLICATE
        if ruling.kind is VerdictKind.UPDATED or record.holds_update or out_of_trash:
            changes |= _noted(ruling)
            waits = record.standing is RecordState.DEFERRED
            changes["verdict"] = VerdictKind.PENDING if waits else ruling.kind
            self._catalog.keep(record, case.kept.without_text() if waits else None)
        if ruling.action is Action.UPDATE or (
            ruling.moves and self._has_stale_credit(case, record)
        ):
            return self.rewrite(case, record, **changes)
        return self._catalog.change(record, **changes)

    def _has_stale_credit(self, case: Submission, record: Record) -> bool:
        row = self._writer.rows.read(record.row_id or 0) if case.article.credit else None
        return row is not None and digest_of(row) == record.written


def _described(case: Submission) -> dict[str, Any]:
    return {
        "title": case.title,
        "source": case.article.source,
        "url": case.article.url,
        "url_key": case.subject.url_key,
        "site": case.subject.site,
        "gone": False,
        "version": case.subject.version,
    }


def _noted(ruling: Decision) -> dict[str, Any]:
    return {
        "verdict": ruling.kind,
        "layer": ruling.layer,
        "match_id": ruling.match.id if ruling.match else None,
        "similarity": ruling.similarity,
        "reason": ruling.reason,
    }
