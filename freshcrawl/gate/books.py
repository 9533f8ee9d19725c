"""The catalog's books, and each book's chapters in reading order.

| table | a row for each |
| --- | --- |
| books | book, under the key of its normalised title and author |
| chapters | place in a book, whether or not its text has arrived |
| entries | chapter that one source's list names, with its URL and title there |

A chapter's text goes through the gate as an article does. Its record has the chapter's id as its
`url_key`, so that the gate knows it again under any URL.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from freshcrawl.batching import batched
from freshcrawl.dedup.article import Article, ChapterKey
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.extract.base import BookDetails, ChapterLink
from freshcrawl.gate.catalog import Catalog, marks
from freshcrawl.gate.chapter_order import TitleKey, align, book_keys, new_places
from freshcrawl.gate.finder import key_of_url
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.books import BookRow, BookStore, with_books

_BOOKS_SEEN = "books_seen"  # a fact: the highest id among the CMS's books that the catalog has
_ROWS_AT_ONCE = 150  # in one statement, within the 999 values of an older SQLite
_EARLIER = 8  # chapters that are read at once, to find the one that a new chapter follows
_UNREAD = 0
_BOOK = "b.id, b.name, b.row_id, b.author, b.category"


class Book(NamedTuple):
    id: int
    name: str
    """Its title, with its author if another book has that title."""
    row_id: int | None
    author: str
    category: str


class WantedChapter(NamedTuple):
    """A chapter to fetch. `place` is its date, as Unix time."""

    entry_id: int
    key: ChapterKey
    link: ChapterLink
    place: float


@dataclass(frozen=True, slots=True)
class ChapterList:
    """A book as one source lists it. `url` is the book's page, and `rules` a hash of the rules."""

    source: str
    url: str
    details: BookDetails
    links: Sequence[ChapterLink]
    rules: int
    categories: Sequence[str] = ()
    """The categories that the book may go in, the best first."""
    reads_again: bool = False
    """Every chapter that came from this source is wanted, to see whether it has changed."""


class BookPlan(NamedTuple):
    """What a list has changed, and what is to be fetched. For a deleted book, nothing is."""

    book: Book
    wanted: Sequence[WantedChapter] = ()
    new_entries: int = 0
    needs_cover: bool = False


class _Chapter(NamedTuple):
    id: int
    place: float
    title: str
    own_row_id: int | None = None
    """Its row, if freshcrawl did not write it."""
    row_id: int | None = None
    source: str | None = None
    verdict: str | None = None
    is_reopened: bool = False
    """Its row was lost, and `refill` has let it in again."""

    def lacks_text(self, source: str) -> bool:
        is_filtered_elsewhere = self.verdict == VerdictKind.FILTERED and self.source != source
        return not self.own_row_id and (
            not self.verdict or self.is_reopened or is_filtered_elsewhere
        )


class _Entry(NamedTuple):
    id: int
    list_key: int
    chapter_id: int
    url_key: int
    title: str
    read_by: int
    """The hash of the rules by which its page was read, or _UNREAD."""


class BookCatalog:
    """Reads and writes the three tables. The caller holds the catalog's transaction."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._run = catalog, catalog.run
        target = with_books(catalog.target)
        self._store = target.books if target else None

    def plan(self, listed: ChapterList) -> BookPlan:
        """Give each of a list's chapters its place in the book, and return those to fetch."""
        list_key = _url_key(listed.source, listed.url)
        found = self._run("SELECT * FROM @entries WHERE list_key = ?", list_key)
        before = {entry.chapter_id: entry for entry in map(_Entry._make, found)}
        book, needs_cover = self._find_book(listed), False
        if self._store:
            book, row = self._with_row(self._store, book, listed)
            if row is None:
                return BookPlan(book)
            self._index_other_chapters(self._store, book.id, row.id)
            needs_cover = not row.has_cover
        keys = [_url_key(listed.source, link.url) for link in listed.links]
        chapters = self._place(book, listed.links, keys, before)
        old_urls = {entry.url_key for entry in before.values()}
        entries, wanted, new = [], [], sum(chapter.id not in before for chapter in chapters)
        for link, url_key, chapter in zip(listed.links, keys, chapters, strict=True):
            read_by = listed.rules  # a chapter that another list has brought is not compared
            if old := before.get(chapter.id):
                is_same = old.title == link.title and url_key in old_urls
                read_by = old.read_by if is_same else _UNREAD
            entry_id = key_of(f"{list_key} {chapter.id}")
            entries.append(_Entry(entry_id, list_key, chapter.id, url_key, link.title, read_by))
            is_outdated = listed.reads_again or read_by != listed.rules
            if chapter.lacks_text(listed.source) or (
                is_outdated and chapter.source == listed.source
            ):
                wanted.append(
                    WantedChapter(entry_id, ChapterKey(book.id, chapter.id), link, chapter.place)
                )
        changed = [entry for entry in entries if entry != before.get(entry.chapter_id)]
        kept = {entry.id for entry in entries} - {entry.id for entry in changed}
        self._update("DELETE FROM @entries", [e.id for e in before.values() if e.id not in kept])
        self._insert("entries", changed)
        return BookPlan(book, wanted, new if before else 0, needs_cover)

    def note_read(self, entry_ids: Sequence[int], rules: int) -> None:
        """Note that these entries' pages have been read, and their texts judged."""
        self._update(f"UPDATE @entries SET read_by = {rules}", entry_ids)

    def rename_source(
        self, old: str, new: str, rules: tuple[int, int], urls: Iterable[str]
    ) -> None:
        """Give a source's entries the keys of its new name. `urls` has its books and chapters."""
        keys = {_url_key(old, url): _url_key(new, url) for url in urls}
        lists = [key for (key,) in self._run("SELECT DISTINCT list_key FROM @entries")]
        for list_key in keys.keys() & lists:
            found = self._run("SELECT * FROM @entries WHERE list_key = ?", list_key)
            self._run("DELETE FROM @entries WHERE list_key = ?", list_key)
            renamed = [
                entry._replace(
                    id=key_of(f"{keys[list_key]} {entry.chapter_id}"),
                    list_key=keys[list_key],
                    url_key=keys.get(entry.url_key, entry.url_key),
                    read_by=rules[1] if entry.read_by == rules[0] else entry.read_by,
                )
                for entry in map(_Entry._make, found)
            ]
            self._insert("entries", renamed)

    def grown(self, source: str, latest: Sequence[tuple[str, ChapterLink]]) -> list[str]:
        """Return those of the URLs that are books, and whose list lacks the chapter beside them."""
        shown = {_url_key(source, url): (url, link) for url, link in latest[: _ROWS_AT_ONCE * 5]}
        query = f"SELECT DISTINCT list_key FROM @entries WHERE list_key IN ({marks(shown)})"
        return [
            url
            for (key,) in self._run(query, *shown)
            for url, link in [shown[key]]
            if not self._run(
                "SELECT 1 FROM @entries WHERE list_key = ? AND (url_key = ? OR title = ?) LIMIT 1",
                *(key, _url_key(source, link.url), link.title),
            )
        ]

    def chapter_at(self, source: str, url: str) -> tuple[Book, WantedChapter | None] | None:
        """Return the book whose list has a URL, and the chapter unless another has supplied it."""
        found = self._run(
            f"SELECT e.id, e.title, c.id, c.place, c.row_id, r.source, {_BOOK} FROM @entries e"
            " JOIN @chapters c ON c.id = e.chapter_id JOIN @books b ON b.id = c.book_id"
            " LEFT JOIN @records r ON r.url_key = c.id WHERE e.url_key = ?",
            _url_key(source, url),
        )
        for entry_id, title, chapter_id, place, own_row_id, supplier, *values in found:
            book, link = Book(*values), ChapterLink(url, title)
            wanted = WantedChapter(entry_id, ChapterKey(book.id, chapter_id), link, place)
            return book, None if own_row_id or supplier not in (None, source) else wanted
        return None

    def set_cover(self, book: Book, image: bytes) -> None:
        if self._store and book.row_id:
            self._store.set_cover(book.row_id, image)

    def insert(self, article: Article, state: PostState, above: int) -> Row:
        """Write a chapter's row: behind the nearest earlier chapter, in a CMS that has books."""
        if self._store is None or article.chapter is None:
            return self._catalog.target.insert(article, state, above)
        [(book_id, row_id, place)] = self._run(
            "SELECT b.id, b.row_id, c.place FROM @chapters c JOIN @books b ON b.id = c.book_id"
            " WHERE c.id = ?",
            article.chapter.id,
        )

        def has_no_record(id: int) -> bool:
            return self._catalog.first("row_id = ?", id) is None

        after = self._rows_before(book_id, place)
        return self._store.add_chapter(row_id, after, article, has_no_record)

    def _rows_before(self, book_id: int, place: float) -> Iterator[int]:
        """Yield the rows of the earlier chapters, the nearest first. Editors may delete some."""
        while earlier := self._run(
            "SELECT place, COALESCE(row_id, (SELECT MAX(r.row_id) FROM @records r"
            " WHERE r.url_key = c.id)) FROM @chapters c WHERE book_id = ? AND place < ?"
            f" ORDER BY place DESC LIMIT {_EARLIER}",
            book_id,
            place,
        ):
            yield from (row_id for _, row_id in earlier if row_id)
            place = earlier[-1][0]

    def index_rows(self, store: BookStore, again: bool = False) -> int:
        """Index the CMS's new books, or all of them `again`. Return how many were not known."""
        seen, added = 0 if again else self._catalog.fact(_BOOKS_SEEN), 0
        while rows := store.scan(seen):
            keys = {row: book_keys(row.title, row.author) for row in rows}
            ids = {book_id for _, book_id in keys.values()}
            known = dict(
                self._run(f"SELECT id, row_id FROM @books WHERE id IN ({marks(ids)})", *ids)
            )
            new = []
            for row, (title_key, book_id) in keys.items():
                if book_id not in known:
                    new.append((book_id, title_key, row.title, row.id, row.author, ""))
                    known[book_id] = row.id
                elif (
                    known[book_id] != row.id
                    and not _is_shown(store, known[book_id])
                    and row.is_shown
                ):
                    self._insert("books", new)
                    added, new, known[book_id] = added + len(new), [], row.id
                    self._move_book(book_id, row.id)
            self._insert("books", new)
            seen, added = rows[-1].id, added + len(new)
            self._catalog.set_fact(_BOOKS_SEEN, seen)
        return added

    def replace_row(self, removed: int, kept: int) -> None:
        """Note that a book's row has been merged into another."""
        for (book_id,) in self._run("SELECT id FROM @books WHERE row_id = ?", removed):
            self._move_book(book_id, kept)

    def _move_book(self, book_id: int, row_id: int) -> None:
        """Give a book another row of the CMS, whose chapters the next list then finds."""
        self._run("UPDATE @books SET row_id = ? WHERE id = ?", row_id, book_id)
        self._run("UPDATE @chapters SET row_id = NULL WHERE book_id = ?", book_id)

    def _find_book(self, listed: ChapterList) -> Book:
        """Find a book by its first chapters' URLs, by its title and author, or by its title."""
        if self._store:
            self.index_rows(self._store)
        details = listed.details
        first = {_url_key(listed.source, link.url): link.title for link in listed.links[:3]}
        found = self._run(
            f"SELECT e.url_key, e.title, {_BOOK} FROM @entries e"
            " JOIN @chapters c ON c.id = e.chapter_id JOIN @books b ON b.id = c.book_id"
            f" WHERE e.url_key IN ({marks(first)})",
            *first,
        )
        known = {key: Book(*book) for key, title, *book in found if first[key] == title}
        if len(known) == len(first):  # the source has renamed the book, or has two names for it
            return next(iter(known.values()))
        title_key, book_id = book_keys(details.title, details.author)
        found = self._run(f"SELECT {_BOOK} FROM @books b WHERE title_key = ?", title_key)
        titled = {each.id: each for each in map(Book._make, found)}
        if book_id in titled:
            return titled[book_id]
        if len(titled) == 1 and title_key in (book_id, *titled):  # one of the two names no author
            return next(iter(titled.values()))
        name = f"{details.title} ({details.author})" if titled and details.author else details.title
        book = Book(book_id, name, None, details.author, details.category)
        self._insert("books", [(book.id, title_key, *book[1:])])
        return book

    def _with_row(
        self, store: BookStore, book: Book, listed: ChapterList
    ) -> tuple[Book, BookRow | None]:
        """Return the book with its row, which is made unless an editor has deleted it."""
        if book.row_id and (row := store.read(book.row_id)):
            store.complete(row.id, listed.details)
            return book, row
        chapters = self._chapters(book.id)
        had_text = any(not each.lacks_text(listed.source) for each in chapters)
        if had_text and not any(each.is_reopened for each in chapters):
            return book, None
        row_id = store.add(listed.details, listed.categories)
        self._move_book(book.id, row_id)
        return book._replace(row_id=row_id), store.read(row_id)

    def _chapters(self, book_id: int) -> list[_Chapter]:
        found = self._run(
            "SELECT c.id, c.place, c.title, c.row_id, r.row_id, r.source, r.verdict,"
            " r.standing = 'outside' AND r.version IS NULL"
            " FROM @chapters c LEFT JOIN @records r ON r.url_key = c.id"
            " WHERE c.book_id = ? ORDER BY c.place, r.id",
            book_id,
        )
        return list({line[0]: _Chapter(*line) for line in found}.values())

    def _index_other_chapters(self, store: BookStore, book_id: int, row_id: int) -> None:
        """Give a place to each chapter that an editor or another program has put in the book."""
        rows, chapters = store.chapters(row_id), self._chapters(book_id)
        by_row = {id: n for n, each in enumerate(chapters) for id in (each.row_id, each.own_row_id)}
        same = {n: by_row[row.id] for n, row in enumerate(rows) if row.id in by_row}
        if len(same) < len(rows):
            placed = self._merge(book_id, chapters, [row.title for row in rows], same)
            lacking = {each.id for each in chapters if not each.verdict or each.is_reopened}
            for n, row in enumerate(rows):
                # A row of ours with no record was left by a kill. A new fetch gives it one.
                if n not in same and not (row.is_ours and placed[n].id in lacking):
                    self._run("UPDATE @chapters SET row_id = ? WHERE id = ?", row.id, placed[n].id)

    def _place(
        self, book: Book, links: Sequence[ChapterLink], keys: list[int], before: dict[int, _Entry]
    ) -> list[_Chapter]:
        """Return the chapter that each link is."""
        chapters = self._chapters(book.id)
        index = {chapter.id: n for n, chapter in enumerate(chapters)}
        before = {id: entry for id, entry in before.items() if id in index}  # not another book's
        at_url = {entry.url_key: entry for entry in before.values()}
        same: dict[int, int] = {}
        by_url: dict[int, int] = {}
        for n, (link, key) in enumerate(zip(links, keys, strict=True)):
            if entry := at_url.get(key):
                (same if entry.title == link.title else by_url)[n] = index[entry.chapter_id]
        # The list's own titles say most about which chapter has moved to which URL.
        titled = [
            each._replace(title=before[each.id].title) if each.id in before else each
            for each in chapters
        ]
        titles = [link.title for link in links]
        # The texts of others' rows are not compared, so there the same number is the same chapter.
        renamed = {n for n, each in enumerate(chapters) if each.id in before or each.own_row_id}
        return self._merge(book.id, titled, titles, same, by_url, renamed)

    def _merge(
        self,
        book_id: int,
        chapters: list[_Chapter],
        titles: list[str],
        same: dict[int, int],
        by_url: dict[int, int] | None = None,
        may_be_renamed: Iterable[int] = (),
    ) -> list[_Chapter]:
        """Return the chapter that each title is, after adding those that the book lacks."""
        stored = [TitleKey.of(each.title) for each in chapters]
        listed = list(map(TitleKey.of, titles))
        pairs = align(stored, listed, same, by_url, set(may_be_renamed))
        places = new_places(stored, [each.place for each in chapters], listed, pairs, time.time())
        new = {n: _Chapter(secrets.randbits(63), place, titles[n]) for n, place in places.items()}
        self._insert("chapters", [(c.id, book_id, c.place, c.title, None) for c in new.values()])
        return [new.get(n) or chapters[pairs[n]] for n in range(len(titles))]

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        for batch in batched(rows, _ROWS_AT_ONCE):
            lines = ", ".join(f"({marks(row)})" for row in batch)
            self._run(f"INSERT INTO @{table} VALUES {lines}", *(v for row in batch for v in row))

    def _update(self, statement: str, ids: Sequence[int]) -> None:
        for batch in batched(ids, _ROWS_AT_ONCE):
            self._run(f"{statement} WHERE id IN ({marks(batch)})", *batch)


def _url_key(source: str, url: str) -> int:
    return key_of(f"{source} {key_of_url(url)}")


def _is_shown(store: BookStore, row_id: int | None) -> bool:
    row = store.read(row_id) if row_id else None
    return row is not None and row.is_shown
