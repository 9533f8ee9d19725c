"""Keeping the catalog up to date with a CMS that editors and other programs write to as well.

Each record also has a duplicate link: the row with a lower id that it duplicates, if any.
"""

import logging
import time
from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from freshcrawl.dedup.article import MAX_TITLE_CHARS, MAX_URL_CHARS
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.cache import CatalogCache
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, boilerplate_key
from freshcrawl.gate.lost_rows import HAS_LOST, mark_lost
from freshcrawl.gate.prefetch import BATCH_ARTICLES, prefetch_stored, prefetch_unindexed
from freshcrawl.gate.record import DuplicateLink, Record, RecordState, digest_of
from freshcrawl.gate.schema import UNINDEXED
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.books import with_books
from freshcrawl.wording import count

logger = logging.getLogger(__name__)

Progress = Callable[[float, float], None]

BATCH = 200  # rows in each transaction, which then takes a quarter of a second
# A row can appear below the highest id: WordPress takes the id when its editor opens. Such rows are
# looked for among this many ids, first at start-up and then every second. `sweep` finds the rest.
_FIRST_WINDOW, _WINDOW = 20_000, 300
_WINDOW_SECONDS = 1.0
_SAVE_SECONDS = 60.0
# Records of an older catalog that a process indexes at its start. After those it indexes a few
# each second, which takes about a tenth of its time.
_FIRST_OLD_RECORDS, _OLD_RECORDS = 1_000, 40
_MAX_EXPECTED = 20  # editors saving at once


class Indexer:
    """Indexes rows that the gate did not write. It never writes to the CMS's own tables."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._rows = catalog.target.rows
        self._window = _FIRST_WINDOW if catalog.target.database else _WINDOW  # HTTP lists slowly
        # gate/books.py takes in others' chapters, one book at a time.
        self._has_books = with_books(catalog.target) is not None
        self._window_due = 0.0
        self._synced_at: object = None
        self._expected: dict[int, float] = {}
        self._old_allowed, self._old_due = _FIRST_OLD_RECORDS, 0.0
        self.newly_indexed = 0
        """How many rows it has indexed for the first time."""

    def catch_up(self) -> bool:
        """Index some of the rows that others have added, and tell whether it is up to date."""
        if self._has_books:
            return True
        if self._catalog.has_unindexed and time.monotonic() >= self._old_due:
            self._index_old_in_turn()
            return False
        stamp = self._catalog.outside_writes()
        if stamp is not None and stamp == self._synced_at:
            return True
        top = self._catalog.first("row_id IS NOT NULL ORDER BY row_id DESC")
        highest = (top.row_id or 0) if top else 0
        # The top row is read again because its id is the one that a database may give out twice.
        rows = self._rows.scan(max(highest - 1, 0), BATCH)
        if top and not (rows and rows[0].id == highest and digest_of(rows[0]) == top.indexed_as):
            self._refresh_top()
            return False
        if len(rows) == BATCH and not self.newly_indexed:
            logger.warning(
                "Indexing %s that the catalog has not seen; "
                "`freshcrawl backfill` does that ahead of time",
                count(self._rows.count(highest), "row"),
            )
        if self._sync(rows, [top] if top else []):
            return False
        if self._expected and self._sync_expected():
            return False
        if time.monotonic() >= self._window_due:
            if self._sync(self._unseen_below(highest), []):
                return False
            self._window, self._window_due = _WINDOW, time.monotonic() + _WINDOW_SECONDS
            self._synced_at = stamp
        return True

    def _index_old_in_turn(self) -> None:
        size = min(self._old_allowed, BATCH)
        self._index_old(size)
        self._old_allowed -= size
        if self._old_allowed == 0:
            if self._catalog.has_unindexed and not self._old_due:
                logger.warning(
                    "Rewrites of older articles are found only once those are indexed, which goes "
                    "on while the gate is used; `freshcrawl backfill` finishes it now"
                )
            self._old_allowed, self._old_due = _OLD_RECORDS, time.monotonic() + _WINDOW_SECONDS

    def _index_old(self, size: int) -> None:
        """Index the newest records that lack the keys of version 2, and store the progress."""
        catalog = self._catalog
        highest = catalog.fact(UNINDEXED)
        # A batch may yet be rolled back, so only the next call may conclude that all is done.
        catalog.has_unindexed = highest > 0
        records = catalog.where(f"id <= ? ORDER BY id DESC LIMIT {size}", highest)
        rows = {row.id: row for row in self._rows.read_many(r.row_id for r in records if r.row_id)}
        for record in records:
            if row := rows.get(record.row_id or 0):
                article_text = ArticleText.of_row(row, record.url)
                DuplicateFinder(catalog, article_text, DedupOptions(), bool, record).index(record)
        lowest = records[-1].id if len(records) == size else 0
        # No rewrites were looked for when these links were made.
        catalog.run(
            "UPDATE @records SET tie = 'unknown' WHERE tie = 'none' AND id BETWEEN ? AND ?",
            lowest,
            highest,
        )
        catalog.set_fact(UNINDEXED, max(lowest - 1, 0))

    def expect(self, row_id: int) -> None:
        """Look at a row again in the next minute: an editor is about to save it."""
        self._expected[row_id] = time.monotonic() + _SAVE_SECONDS

    def _sync_expected(self) -> bool:
        latest = sorted(self._expected.items(), key=lambda pair: pair[1])[-_MAX_EXPECTED:]
        self._expected = {row_id: end for row_id, end in latest if end > time.monotonic()}
        ids = dict(latest).keys()
        return self._sync(self._rows.read_many(ids), self._catalog.among("row_id", ids))

    def _refresh_top(self) -> None:
        mark_lost(self._catalog)
        records = self._catalog.where(f"row_id IS NOT NULL ORDER BY row_id DESC LIMIT {BATCH}")
        rows = self._rows.read_many(record.row_id or 0 for record in records)
        self._sync(rows, records)

    def _unseen_below(self, highest: int) -> list[Row]:
        after = max(highest - self._window, 0)
        ids = set(self._rows.ids(after, self._window))
        known = self._catalog.run("SELECT row_id FROM @records WHERE row_id > ?", after)
        return self._rows.read_many(sorted(ids.difference(line[0] for line in known))[:BATCH])

    def reconcile(self, progress: Progress | None = None, inherited: int = 0) -> None:
        """Read every row, and index the new and the changed. Each batch is committed by itself.

        New rows are left for `sweep` to judge, except those with ids up to `inherited`.
        """
        while self._catalog.has_unindexed:
            with self._catalog.batch_transaction():
                self._index_old(BATCH)
        with self._catalog.transaction():
            mark_lost(self._catalog)
        total, after, done = self._rows.count(), 0, 0
        while True:
            # Most rows are as they were, and finding that out needs no lock.
            with self._catalog.reading():
                rows, known = self._next_batch(after)
            if [(row.id, digest_of(row), row.state) for row in rows] != known:
                with self._catalog.batch_transaction():
                    rows, known = self._next_batch(after)
                    records = self._catalog.among("row_id", [line[0] for line in known])
                    self._sync(rows, records, inherited)
            if not (rows or known):
                return
            after = max([row.id for row in rows[-1:]] + [line[0] for line in known[-1:]])
            done += len(rows)
            if progress:
                progress(done, max(total, done))

    def _next_batch(self, after: int) -> tuple[list[Row], list[tuple[int, int, str]]]:
        """Return the rows in the next span of ids, and the id, digest and state of its records."""
        rows = self._rows.scan(after, BATCH)
        known = self._catalog.run(
            "SELECT row_id, indexed_as, row_state FROM @records WHERE row_id > ?"
            f" ORDER BY row_id LIMIT {BATCH}",
            after,
        )
        end = min(rows[-1].id if rows else inf, known[-1][0] if len(known) == BATCH else inf)
        return [row for row in rows if row.id <= end], [line for line in known if line[0] <= end]

    def index_all(self, options: DedupOptions, progress: Progress | None = None) -> None:
        """Bring the catalog up to date, with every row's link found by the options' thresholds.

        The first call leaves rows that are older than the catalog to `cleanup`, and not `sweep`.
        """
        if not self._catalog.target.can_update:
            logger.warning(
                "A publishing script shows nothing of the CMS, so this covers only the articles "
                "that freshcrawl has sent"
            )
        with self._catalog.transaction():
            set_link_options(self._catalog, options)
        self.reconcile(progress, self._catalog.fact("inherited"))
        with self._catalog.transaction():
            self._catalog.set_fact("inherited", 0)  # a later row with a low id was added by hand
        default = link_options(self._catalog)

        def link(record: Record, row: Row, article_text: ArticleText) -> None:
            save_with_link(self._catalog, record, article_text, default)

        self.visit("tie = 'unknown'", link)

    def visit(self, condition: str, visitor: Callable[[Record, Row, ArticleText], None]) -> None:
        """Call `visitor`, under the lock, for each row whose record meets a condition.

        The rows of a batch are read at its start, so a visitor that writes one must `reread` it.
        """
        catalog, later, after = self._catalog, f"row_id > ? AND {condition} ORDER BY row_id", 0
        while True:
            with catalog.batch_transaction(), catalog.caching(CatalogCache()):
                ahead = catalog.where(f"{later} LIMIT {BATCH_ARTICLES}", after)
                texts = prefetch_stored(catalog, ahead)
                for _ in range(len(texts) + 1):
                    stored = catalog.first(later, after)  # a visit may change which are next
                    if stored is None or stored.row_id is None:
                        return
                    after = stored.row_id
                    _, row = catalog.current(stored)
                    record = self.refresh(stored, row)
                    if row is not None and record.row_id is not None:
                        visitor(record, row, texts.get(row) or ArticleText.of_row(row, record.url))

    def _sync(self, rows: Sequence[Row], records: Sequence[Record], inherited: int = 0) -> bool:
        """Make `records` describe `rows`, and tell whether anything had to change."""
        by_id = {row.id: row for row in rows}
        now = [self.refresh(record, by_id.get(record.row_id or 0)) for record in records]
        known = {record.row_id for record in now}
        unseen = [] if self._has_books else [row for row in rows if row.id not in known]
        if unseen:
            with self._catalog.caching(CatalogCache()):
                options = link_options(self._catalog)
                for row, article_text in prefetch_unindexed(self._catalog, unseen):
                    self._index_row(row, article_text, options, by_hand=row.id > inherited)
        return bool(unseen) or now != list(records)

    def refresh(self, record: Record, row: Row | None) -> Record:
        """Update a record for the row that now has its row id, or for there being none."""
        if row is None:
            return self.detach(record)
        skipped_sweep = record.state is RecordState.DEFERRED and row.state is PostState.PUBLISHED
        if skipped_sweep or digest_of(row) != record.indexed_as:
            article_text = ArticleText.of_row(row, record.url)
            finder = DuplicateFinder(self._catalog, article_text, DedupOptions(), bool, record)
            same_url = row.source_url is not None and row.source_url == record.url
            if self._may_be_reused(row) and not same_url and not finder.resembles(record):
                return self.detach(record)
            # If an editor pasted another text over the row, `sweep` judges it like a new row.
            is_open = record.state is RecordState.STORED and not record.reviewed
            is_pasted = (
                is_open and row.state is PostState.PUBLISHED and not finder.has_similar_body(record)
            )
            state = RecordState.ADDED if is_pasted else record.state
            record = self.reindex(record, finder, indexed_as=digest_of(row), state=state)
        if row.state is not record.row_state:
            record = self._note_state(record, row.state)
        return record

    def _may_be_reused(self, row: Row) -> bool:
        # Besides tables that reuse ids, TRUNCATE and an older MySQL's restart reset the counter.
        return self._catalog.target.reuses_ids or row.source_url is not None

    def _note_state(self, record: Record, state: PostState) -> Record:
        changes: dict[str, Any] = {"row_state": state}
        if PostState.TRASHED in (state, record.row_state):
            self._catalog.reset_links_to(record)
            changes |= {"link": DuplicateLink.UNKNOWN, "link_id": None, "boilerplate_key": None}
        hidden = record.state in (RecordState.UNPUBLISHED, RecordState.DEFERRED)
        if hidden and state is PostState.PUBLISHED:
            changes |= {
                "state": RecordState.STORED,
                "reviewed": True,
                "rolled_back": None,
                "verdict": VerdictKind.NEW,
            }
            changes["reason"] = reasons.PUBLISHED_BY_EDITOR()
        return self._catalog.change(record, **changes)

    def reindex(self, record: Record, finder: DuplicateFinder, **changes: Any) -> Record:
        """Give a record the fingerprint of its row's new text."""
        self._catalog.reset_links_to(record)
        finder.index(record)
        changes |= (
            finder.keys() | finder.near_keys() | {"link": DuplicateLink.UNKNOWN, "link_id": None}
        )
        return self._catalog.change(record, **changes)

    def detach(self, record: Record, **changes: Any) -> Record:
        """Note that a record's row is gone. The record stays, so that the article stays out."""
        self._catalog.reset_links_to(record)
        if (record.row_id or 0) > self._catalog.fact("highest"):
            self._catalog.set_fact("highest", record.row_id or 0)
        deleted = {"state": RecordState.DELETED, "verdict": VerdictKind.DUPLICATE}
        changes = changes or deleted | {"reason": reasons.DELETED_BY_EDITOR()}
        return self._catalog.change(
            record, row_id=None, former_row_id=record.row_id, boilerplate_key=None, **changes
        )

    def _index_row(
        self, row: Row, article_text: ArticleText, options: DedupOptions, by_hand: bool
    ) -> None:
        digest = digest_of(row)
        if self._catalog.fact(HAS_LOST) and self._find_again(row, article_text):
            return
        record = Record(
            state=RecordState.ADDED if by_hand else RecordState.STORED,
            row_id=row.id,
            row_state=row.state,
            title=row.title[:MAX_TITLE_CHARS].replace("\0", ""),  # PostgreSQL refuses NUL
            url=row.source_url[:MAX_URL_CHARS] if row.source_url and article_text.url_key else None,
            url_key=article_text.url_key,
            site=article_text.site,
            version=article_text.version,
            written=digest,
            indexed_as=digest,
            verdict=VerdictKind.NEW,
            reason=reasons.ADDED_OUTSIDE() if by_hand else reasons.INHERITED(),
        )
        save_with_link(self._catalog, record, article_text, options)
        self.newly_indexed += 1

    def _find_again(self, row: Row, article_text: ArticleText) -> bool:
        """Give a lost row its record again, once a backup of the table has brought it back."""
        lost = self._catalog.first(
            "(title_key = ? OR url_key = ?) AND standing = 'lost' AND former_row_id = ?",
            *(article_text.fingerprint.title_key, article_text.url_key, row.id),
        )
        if lost is not None:
            is_pending = row.state is PostState.PENDING
            found = self._catalog.change(
                lost,
                state=RecordState.DEFERRED if is_pending else RecordState.STORED,
                verdict=VerdictKind.PENDING if is_pending else VerdictKind.NEW,
                reason=reasons.DEFERRED() if is_pending else reasons.UNCHANGED(),
                row_id=row.id,
            )
            self.refresh(found, row)
        return lost is not None


_MILLION = 1_000_000  # the catalog's facts are whole numbers, so thresholds are in millionths
_THRESHOLDS = ("similarity", "containment", "changed_numbers")


def _millionths(options: DedupOptions) -> dict[str, int]:
    return {name: max(round(getattr(options, name) * _MILLION), 1) for name in _THRESHOLDS}


_DEFAULT_THRESHOLDS = _millionths(DedupOptions())


def _stored(catalog: Catalog) -> dict[str, int]:
    facts = catalog.facts()
    return {name: facts.get(name, default) for name, default in _DEFAULT_THRESHOLDS.items()}


def link_options(catalog: Catalog) -> DedupOptions:
    """Return the options by which links are found: all layers, and the last audit's numbers."""
    given: dict[str, Any] = {name: amount / _MILLION for name, amount in _stored(catalog).items()}
    return DedupOptions(**given)


def set_link_options(catalog: Catalog, options: DedupOptions) -> None:
    """Store the options' thresholds, and reset every link that was found with other ones."""
    if (wanted := _millionths(options)) != _stored(catalog):
        for name, amount in wanted.items():
            catalog.set_fact(name, amount)
        catalog.run("UPDATE @records SET tie = 'unknown', tie_id = NULL")
        catalog.run("UPDATE @records SET stock_key = NULL WHERE reviewed = 0")


def cleared_link(
    catalog: Catalog, article_text: ArticleText, options: DedupOptions
) -> dict[str, Any]:
    """Return the link fields of an article that matched nothing, so that an audit may skip it."""
    is_enough = options.all_layers and _millionths(options) == _stored(catalog)
    return {
        "link": DuplicateLink.NONE if is_enough else DuplicateLink.UNKNOWN,
        "link_id": None,
        "boilerplate_key": boilerplate_key(article_text.site) if options.near else None,
    }


def save_with_link(
    catalog: Catalog, record: Record, article_text: ArticleText, options: DedupOptions
) -> None:
    """Save a row's record, fingerprint and link. Later rows that match it are compared again."""
    row_id = record.row_id or 0

    def is_lower(other: Record) -> bool:
        return other.is_live and (other.row_id or 0) < row_id

    finder = DuplicateFinder(catalog, article_text, options, is_lower, record)
    has_higher = catalog.run("SELECT 1 FROM @records WHERE row_id > ? LIMIT 1", row_id)
    for other in finder.related_records() if has_higher else ():
        if (other.row_id or 0) > row_id:
            catalog.change(other, link=DuplicateLink.UNKNOWN, link_id=None)
    changes = finder.keys() | finder.near_keys() | _link_of(finder, record, article_text)
    finder.index(catalog.save(record, **changes))


def _link_of(finder: DuplicateFinder, record: Record, article_text: ArticleText) -> dict[str, Any]:
    closest = finder.closest if record.is_live else None
    if closest is None:
        key = boilerplate_key(article_text.site) if record.is_live else None
        return {
            "link": DuplicateLink.NONE,
            "link_layer": None,
            "link_id": None,
            "boilerplate_key": key,
        }
    return {
        "link": DuplicateLink.SURE if closest.evidence.sure else DuplicateLink.DOUBTFUL,
        "link_layer": (finder.by_url or closest).layer,
        "link_id": closest.record.id,
        "boilerplate_key": record.boilerplate_key if record.reviewed else None,
    }
