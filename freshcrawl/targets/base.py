"""What the gate needs of a place that articles are written to."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from freshcrawl.dedup.article import Article

# Ids in one read: under the 999 parameters that an older SQLite allows in a statement.
BATCH = 500


class PostState(StrEnum):
    """The state of an article in the CMS, whatever the CMS calls it."""

    PUBLISHED = "published"
    DRAFT = "draft"
    PENDING = "pending"
    DUPLICATE = "duplicate"
    TRASHED = "trashed"


@dataclass(frozen=True)
class Row:
    """An article as it is stored, after any cutting and escaping. `title` is plain text."""

    id: int
    title: str
    content: str
    source_url: str | None
    state: PostState


class RowReader(Protocol):
    """Reads the articles that a target holds now, with any changes by its editors."""

    def read(self, article_id: int) -> Row | None:
        """Return the article, or None if it is gone."""

    def read_many(self, ids: Iterable[int]) -> list[Row]:
        """Return the articles that exist among `ids`, in order of id."""

    def scan(self, after: int = 0, limit: int = BATCH) -> list[Row]:
        """Return up to `limit` articles with ids above `after`. An empty list means the end."""

    def ids(self, after: int = 0, limit: int = BATCH) -> list[int]:
        """Return the next ids in order, which may include some that `read` does not find."""

    def count(self, after: int = 0) -> int:
        """Return the number of articles with ids above `after`."""

    def highest_id(self) -> int:
        """Return the highest id of an article, or 0."""


class Target(Protocol):
    """A CMS that the gate writes to. The gate decides, and a target only carries that out.

    The gate writes while it holds the catalog's lock. An article arrives with a plain-text title
    and sanitised HTML that includes its credit line. Its `category` and `author` are each an id
    or a name, and None means the CMS's default. A time with no zone is UTC. A method raises
    CmsError if the CMS fails, and ConfigError if the CMS cannot do what is asked.
    """

    @property
    def name(self) -> str:
        """A stable name, such as the main table's. The catalog's tables are named after it."""

    @property
    def rows(self) -> RowReader: ...

    @property
    def reuses_ids(self) -> bool:
        """Whether the CMS may give a deleted article's id to a new one."""

    @property
    def can_unpublish(self) -> bool:
        """Whether the CMS can hold an article without showing it."""

    def reads_as(self, state: PostState) -> PostState:
        """Return the state that a row has once `state` is written: some CMSs know fewer."""

    def check_names(self, category: str | None, author: str | None) -> None:
        """Raise ConfigError unless the CMS has that category and that author."""

    def preview(self, article: Article) -> tuple[str, str]:
        """Return the title and the content that the article would be read back with."""

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        """Add an article. In a target that `reuses_ids`, its id is higher than `above`."""

    def update(self, article_id: int, article: Article) -> Row | None:
        """Replace an article's text and details, and return None if it is gone.

        Its state, category and author stay, and so does any field that `article` has no value for.
        """

    def set_source_url(self, article_id: int, url: str) -> None:
        """Change an article's URL and nothing else, if the CMS has a place for it."""

    def set_state(self, article_id: int, state: PostState) -> None:
        """Change an article's state and nothing else."""

    def delete(self, ids: Iterable[int]) -> None:
        """Remove articles for good. An id that is no article's is skipped."""
