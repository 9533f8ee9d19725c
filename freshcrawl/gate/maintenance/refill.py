"""Letting the articles whose rows were lost be stored again, or keeping them out for good."""

from collections.abc import Callable

from freshcrawl.batching import batched
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import BATCH, Progress
from freshcrawl.gate.lost_rows import HAS_LOST, mark_lost
from freshcrawl.gate.maintenance.exclusive import moving_rows
from freshcrawl.gate.record import Record, RecordState
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import encode, reasons

_REOPENED = "standing = 'outside' AND version IS NULL AND former_row_id IS NOT NULL"
# A table that was restored without the catalog also has old texts, which look like an editor's.
_OUTDATED = (
    "row_id IS NOT NULL AND indexed_as <> written AND indexed_as IN (SELECT digest FROM @writes"
    " WHERE record_id = @records.id AND action IN ('new', 'updated'))"
)


def reopen(
    gate: ArticleGate,
    queue_pages: Callable[[list[tuple[str | None, str | None]]], None],
    *,
    deleted: bool = False,
    progress: Progress | None = None,
) -> list[tuple[str | None, str | None]]:
    """Let the lost articles in again, and with `deleted` also those that editors have deleted.

    The source and the URL of each are first given to `queue_pages`, and then returned. An article
    that has arrived again meanwhile is stored at once.
    """
    catalog = gate.catalog
    gate.indexer.reconcile(progress)
    missing = "standing IN ('lost', 'deleted')" if deleted else "standing = 'lost'"
    lines = catalog.run(
        f"SELECT id, source, url FROM @records WHERE {missing} OR {_REOPENED} OR {_OUTDATED}"
    )
    articles = [(source, url) for _, source, url in lines]
    queue_pages(articles)
    with moving_rows(catalog, RunKind.REFILL) as (_, batch):
        for ids in batched(sorted(line[0] for line in lines), BATCH):
            with batch():
                for record in catalog.among("id", ids):
                    let_in_again(gate, record)
        with batch():
            catalog.set_fact(HAS_LOST, 0)
    return articles


def still_missing(gate: ArticleGate) -> list[Record]:
    """Return the articles that may be stored again, and have not arrived since."""
    return gate.catalog.where(f"{_REOPENED} ORDER BY id")


def keep_out(gate: ArticleGate) -> int:
    """Treat the lost articles as an editor's deletions, and count them."""
    catalog = gate.catalog

    def mark_deleted() -> int:
        mark_lost(catalog)
        [(count,)] = catalog.run("SELECT COUNT(*) FROM @records WHERE standing = 'lost'")
        catalog.run(
            "UPDATE @records SET standing = 'deleted', reason = ? WHERE standing = 'lost'",
            encode(reasons.DELETED_BY_EDITOR()),
        )
        catalog.set_fact(HAS_LOST, 0)
        return int(count)

    return gate.run_locked(mark_deleted)


def let_in_again(gate: ArticleGate, record: Record) -> None:
    """Let one article be stored again, now if its text is kept. The caller holds the lock."""
    catalog = gate.catalog
    if record.row_id is not None:
        catalog.change(record, written=record.indexed_as, version=None)
    elif record.state in (RecordState.LOST, RecordState.DELETED):
        held = catalog.held(record)
        if held is None or not held.article.content or record.held_for:
            catalog.hold(record, None)
        record = catalog.change(
            record,
            state=RecordState.OUTSIDE,
            verdict=VerdictKind.DUPLICATE,
            reason=reasons.AWAITS_REFILL(),
            version=None,
            match_id=None,
            held_for=None,
            reviewed=False,
            gone=False,
        )
        gate.related.judge_again(record)
