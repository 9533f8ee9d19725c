"""What the gate needs of a CMS that has books, beside what `Target` does with their chapters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, cast

from freshcrawl.dedup.article import Article
from freshcrawl.extract.base import BookDetails
from freshcrawl.targets.base import Row, Target


class BookRow(NamedTuple):
    id: int
    title: str
    author: str
    is_shown: bool
    has_cover: bool


class ChapterRow(NamedTuple):
    """A chapter less its text. `id` is that of its `Row`."""

    id: int
    title: str
    is_ours: bool


class BookStore(Protocol):
    """The books of a target whose rows are chapters. Writes belong in the catalog's transaction."""

    def scan(self, after: int = 0) -> list[BookRow]:
        """Return some of the books with ids above `after`, in order. An empty list is the end."""

    def read(self, book_id: int) -> BookRow | None: ...

    def chapters(self, book_id: int) -> list[ChapterRow]:
        """Return a book's chapters in reading order."""

    def add(self, details: BookDetails, categories: Sequence[str]) -> int:
        """Add a book, in the first of `categories` that the site has, and return its id.

        Readers see it once it has a chapter.
        """

    def complete(self, book_id: int, details: BookDetails) -> None:
        """Fill in what a book lacks, and mark it as finished if it is."""

    def set_cover(self, book_id: int, image: bytes) -> None: ...

    def add_chapter(
        self, book_id: int, after: Iterable[int], article: Article, is_free: Callable[[int], bool]
    ) -> Row:
        """Add a chapter behind the first of `after` that the book has, or else as its first.

        If a row with its title stands there and `is_free`, a killed run wrote it, and it is used.
        """


class BookTarget(Target, Protocol):
    """A target whose rows are chapters."""

    @property
    def books(self) -> BookStore: ...

    def merge(self, backup: str, surplus: int, keeper: int, copies: Mapping[int, int]) -> None:
        """Move a book with its chapters into a backup, whose `restore` undoes all of this.

        First each chapter in `copies` is copied to `keeper`, behind the chapter that it maps to.
        That is 0, one of the keeper's, or one that was copied earlier.
        """


def with_books(target: Target) -> BookTarget | None:
    """Return the target if it has books, and None if it is a CMS of articles."""
    return cast(BookTarget, target) if hasattr(target, "books") else None
