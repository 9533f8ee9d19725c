"""Finding and removing the doubled books and chapters of a CMS that has books.

It reads the site and not the catalog, which has records only of the chapters that were crawled.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from freshcrawl.batching import batched
from freshcrawl.dedup.normalise import normalise
from freshcrawl.dedup.text import text_of
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.extract.chapters import is_placeholder
from freshcrawl.gate.books import BookCatalog
from freshcrawl.gate.chapter_order import TitleKey, align, book_keys
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import Pair
from freshcrawl.gate.maintenance.cleanup_plan import mark_of_list
from freshcrawl.gate.maintenance.exclusive import moving_rows
from freshcrawl.gate.record import Record, RecordState
from freshcrawl.gate.writes import Change, RunKind
from freshcrawl.messages import reasons
from freshcrawl.targets.base import BATCH, Backup, Row
from freshcrawl.targets.books import BookRow, BookStore, BookTarget

BOOK = "book"
"""The `kind` of a pair of books. Its ids are those of the books."""
CHAPTER = "chapter"
_RUN = 6  # characters in a row, by which two texts are compared
_CONTAINED = 0.8  # of a chapter's runs are in the one that stays
_MIN_TEXT = 100  # characters; a shorter text under another title may be a notice that was repeated


@dataclass(frozen=True)
class _ChapterText:
    id: int
    title: str
    key: TitleKey
    text: str
    """Normalised, and empty for a placeholder or a missing file."""

    @classmethod
    def of(cls, row: Row) -> "_ChapterText":
        text = text_of(row.content)
        kept = "" if is_placeholder(text) else normalise(text)
        return cls(row.id, row.title, TitleKey.of(row.title), kept)

    def is_in(self, other: "_ChapterText") -> bool:
        runs = [self.text[at : at + _RUN] for at in range(0, len(self.text), _RUN)]
        return sum(run in other.text for run in runs) >= _CONTAINED * len(runs)


@dataclass
class BookRemoval:
    """A book or a chapter to remove. `copies` are a book's chapters that the other one lacks."""

    pair: Pair
    copies: dict[int, int] = field(default_factory=dict)


@dataclass
class BookAudit:
    books: int = 0
    chapters: int = 0
    removals: list[BookRemoval] = field(default_factory=list)
    doubtful: list[Pair] = field(default_factory=list)
    """Books with one title and author and mostly other chapters, which `cleanup` leaves."""

    def removed(self, kind: str) -> int:
        return sum(each.pair.kind == kind for each in self.removals)

    @property
    def mark(self) -> str:
        """What `cleanup --seen` takes, to remove exactly these."""
        return mark_of_list(self.removals)


def survey(target: BookTarget, progress: Progress | None = None) -> BookAudit:
    """Read every book with its chapters, one book at a time."""
    by_key = defaultdict(list)
    for book in _all_books(target.books):
        by_key[book_keys(book.title, book.author)[1]].append(book)
    found = BookAudit(books=sum(map(len, by_key.values())))
    for done, group in enumerate(by_key.values(), 1):
        keeper, *others = sorted(group, key=lambda book: (not book.is_shown, book.id))
        kept = _chapters(target, keeper)
        found.chapters += len(kept)
        for book in others:
            theirs = _chapters(target, book)
            found.chapters += len(theirs)
            pair = Pair(BOOK, book.id, book.title, None, keeper.id, keeper.title, None)
            if merged := _merged(kept, theirs):
                kept, copies = merged
                found.removals.append(BookRemoval(pair, copies))
            else:
                found.doubtful.append(pair)
                found.removals += map(BookRemoval, _doubled(theirs))
        found.removals += map(BookRemoval, _doubled(kept))
        if progress:
            progress(done, len(by_key))
    return found


def _all_books(store: BookStore) -> Iterator[BookRow]:
    after = 0
    while books := store.scan(after):
        yield from books
        after = books[-1].id


def _chapters(target: BookTarget, book: BookRow) -> list[_ChapterText]:
    ids = [each.id for each in target.books.chapters(book.id)]
    batches = map(target.rows.read_many, batched(ids, BATCH))
    found = {row.id: _ChapterText.of(row) for rows in batches for row in rows}
    return [found[id] for id in ids if id in found]


def _doubled(chapters: Sequence[_ChapterText]) -> Iterator[Pair]:
    """Yield the chapters that repeat another. Of two the earlier stays, unless it has less text."""
    by_text: dict[str, _ChapterText] = {}
    by_title: dict[TitleKey, list[_ChapterText]] = defaultdict(list)
    for chapter in chapters:
        titled = by_title[chapter.key]
        same = by_text.get(chapter.text) if len(chapter.text) >= _MIN_TEXT else None
        if keeper := same or next((each for each in titled if chapter.is_in(each)), None):
            yield _pair(chapter, keeper)
            continue
        for lesser in [each for each in titled if each.is_in(chapter)]:
            titled.remove(lesser)
            by_text[lesser.text] = chapter
            yield _pair(lesser, chapter)
        titled.append(chapter)
        by_text[chapter.text] = chapter


def _pair(surplus: _ChapterText, keeper: _ChapterText) -> Pair:
    return Pair(CHAPTER, surplus.id, surplus.title, None, keeper.id, keeper.title, None)


def _merged(
    kept: list[_ChapterText], theirs: list[_ChapterText]
) -> tuple[list[_ChapterText], dict[int, int]] | None:
    """Return the chapters of both books in order, and for each copy the chapter in front of it.

    Return None if the two are different works, whose chapters disagree more often than they agree.
    """
    doubled = {pair.article_id for pair in _doubled(theirs)}
    theirs = [each for each in theirs if each.id not in doubled]
    by_text = {each.text: n for n, each in reversed(list(enumerate(kept))) if each.text}
    same = {n: by_text[each.text] for n, each in enumerate(theirs) if each.text in by_text}
    pairs = align([c.key for c in kept], [c.key for c in theirs], same, {}, range(len(kept)))
    pairs |= same
    both = [(theirs[n], kept[at]) for n, at in pairs.items() if theirs[n].text and kept[at].text]
    if 2 * sum(one.is_in(other) or other.is_in(one) for one, other in both) < len(both):
        return None
    behind, at = defaultdict(list), -1
    for n, chapter in enumerate(theirs):
        if n in pairs:
            at = pairs[n]
        else:  # the keeper's own chapters with lower numbers go first
            end = min((later for m, later in pairs.items() if m > n), default=len(kept))
            while at + 1 < end and (kept[at + 1].key.number or 0) <= (chapter.key.number or 0):
                at += 1
        if chapter.text and not (n in pairs and chapter.is_in(kept[at])):
            behind[at].append(chapter)
    merged = [*behind[-1], *(each for n, c in enumerate(kept) for each in (c, *behind[n]))]
    copied = {each.id for some in behind.values() for each in some}
    ids = [0, *(each.id for each in merged)]
    return merged, {id: ids[n] for n, id in enumerate(ids[1:]) if id in copied}


def apply(
    gate: ArticleGate,
    target: BookTarget,
    removals: Sequence[BookRemoval],
    progress: Progress | None = None,
) -> cleanup.CleanupResult:
    """Merge the doubled books, then remove the doubled chapters. `cleanup.undo` takes it back.

    The result counts rows as the undo does, so a book's chapters are among them.
    """
    if not removals:
        return cleanup.apply(gate, [])  # which finishes the backup of a killed cleanup
    with (
        moving_rows(gate.catalog, RunKind.CLEANUP) as (_, batch),
        cleanup.open_backup(gate, batch) as backup,
    ):
        books = [each for each in removals if each.pair.kind == BOOK]
        for each in books:
            with batch():
                _merge(gate, target, backup, each)
        if any(each.copies for each in books):  # the copies have ids of their own
            removals = [*books, *survey(target, progress).removals]
        pairs = [each.pair for each in removals if each.pair.kind != BOOK]
        for some in batched(pairs, BATCH):
            with batch():
                _remove(gate, backup, some)
    return cleanup.CleanupResult(len(backup.ids()), backup.name)


def _merge(gate: ArticleGate, target: BookTarget, backup: Backup, removal: BookRemoval) -> None:
    surplus, keeper = removal.pair.article_id, removal.pair.match_id
    if target.books.read(surplus) and target.books.read(keeper):
        ids = [each.id for each in target.books.chapters(surplus)]
        records = _before_removal(gate, ids)
        target.merge(backup.name, surplus, keeper, removal.copies)
        for record in records:
            _detach(gate, record, backup, keeper)
        BookCatalog(gate.catalog).replace_row(surplus, keeper)


def _remove(gate: ArticleGate, backup: Backup, pairs: Sequence[Pair]) -> None:
    kept = {row.id for row in gate.target.rows.read_many(pair.match_id for pair in pairs)}
    keepers = {pair.article_id: pair.match_id for pair in pairs if pair.match_id in kept}
    records = _before_removal(gate, list(keepers))
    backup.save(keepers)
    gate.target.delete(keepers)
    for record in records:
        _detach(gate, record, backup, keepers[record.row_id or 0])


def _before_removal(gate: ArticleGate, ids: Sequence[int]) -> list[Record]:
    """Return the records of those rows that were crawled, and log their removal."""
    catalog, records = gate.catalog, []
    for some in batched(ids, BATCH):
        for stored in catalog.among("row_id", some):
            record, row = catalog.current(stored)
            if row:
                catalog.before_write([row.id])
                catalog.writes.changed(record, row, Change.REMOVED, row.state)
                records.append(record)
    return records


def _detach(gate: ArticleGate, record: Record, backup: Backup, keeper: int) -> None:
    gate.indexer.detach(
        record,
        state=RecordState.REMOVED,
        backup=backup.name,
        verdict=VerdictKind.DUPLICATE,
        layer=Layer.HASH,
        reason=reasons.SKIPPED(why=reasons.CLEANED_UP(article=reasons.ARTICLE(id=keeper))),
    )
