"""The published rows whose pages have proved to be lists, or other pages that are no articles."""

from dataclasses import dataclass

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import BATCH
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.exclusive import moving_rows
from freshcrawl.gate.maintenance.sweep import sweep_deferred
from freshcrawl.gate.record import Record, RecordState, digest_of
from freshcrawl.gate.stored_catalog import stored_catalog
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState, Row

# A row that a person has accepted or put back is not reported again.
_REPORTED = "not_article = 1 AND reviewed = 0 AND row_id IS NOT NULL"


@dataclass(frozen=True, slots=True)
class ListRow:
    """A published row that is no article. One that an editor has changed is left alone."""

    article_id: int
    title: str
    url: str | None
    is_edited: bool


@dataclass(frozen=True, slots=True)
class ListCleanupResult:
    unpublished: int
    backup: str | None
    """What `cleanup.undo` takes, or None if nothing was unpublished."""


def published_lists(config: CmsConfig) -> list[ListRow]:
    """Return those rows. This neither creates nor migrates a catalog, so `doctor` can call it."""
    with stored_catalog(config) as catalog:
        if catalog is None or "not_article" not in catalog.columns:
            return []
        found = catalog.run(f"SELECT row_id, url, written FROM @records WHERE {_REPORTED}")
        known = {row_id: (url, written) for row_id, url, written in found}
        return [
            ListRow(row.id, row.title, known[row.id][0], digest_of(row) != known[row.id][1])
            for row in catalog.target.rows.read_many(known)
            if row.state is PostState.PUBLISHED
        ]


def unpublish_lists(gate: ArticleGate, options: DedupOptions) -> ListCleanupResult:
    """Unpublish the unedited ones, or move them to a backup if the CMS cannot hide a row.

    The posts that they blocked were published when they were found, except those that wait for
    a sweep, which are judged now.
    """
    catalog = gate.catalog
    ids = [record.id for record, _ in _unedited(gate, catalog.where(f"{_REPORTED} ORDER BY id"))]
    if not ids:
        return ListCleanupResult(0, None)
    done = 0
    with (
        moving_rows(catalog, RunKind.CLEANUP) as (_, batch),
        cleanup.open_backup(gate, batch) as backup,
    ):
        for start in range(0, len(ids), BATCH):
            with batch():
                ready = _unedited(gate, catalog.among("id", ids[start : start + BATCH]))
                changes = {"backup": backup.name, "reason": reasons.NOT_AN_ARTICLE()}
                if gate.target.can_unpublish:
                    for record, _ in ready:
                        gate.decision_writer.unpublish(record, match_id=None, **changes)
                else:
                    cleanup.move_rows(gate, backup, [record for record, _ in ready])
                    for record, _ in ready:
                        gate.indexer.detach(
                            record,
                            state=RecordState.REMOVED,
                            verdict=VerdictKind.DUPLICATE,
                            **changes,
                        )
                done += len(ready)
    sweep_deferred(gate, options)
    return ListCleanupResult(done, backup.name)


def _unedited(gate: ArticleGate, records: list[Record]) -> list[tuple[Record, Row]]:
    rows = {row.id: row for row in gate.target.rows.read_many(r.row_id or 0 for r in records)}
    return [
        (record, row)
        for record in records
        if (row := rows.get(record.row_id or 0))
        and record.not_article
        and (digest_of(row), row.state) == (record.written, PostState.PUBLISHED)
    ]
