"""What the gate needs of a place that articles are written to."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, message_of

if TYPE_CHECKING:
    from freshcrawl.database.connection import Database

# Ids in one read: under the 999 parameters that an older SQLite allows in a statement.
BATCH = 500

CANNOT_CHANGE = Template(
    "script_cannot_change",
    "A publishing script can only add posts; change or remove them in the CMS's own back office",
)
_CATEGORY_LEFT_OUT = Template("target.category_left_out", '"category" is left out: {cause}')
_AUTHOR_AS_BYLINE = Template(
    "target.author_as_byline", '"author" is kept only as a byline, if the CMS has one: {cause}'
)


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


class Backup(Protocol):
    """A named store of articles, from which they can be put back exactly as they were."""

    name: str

    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make the store if it is missing. This may commit an open transaction."""

    def save(self, ids: Iterable[int]) -> None:
        """Copy the articles, and raise CmsError unless the copy equals them."""

    def ids(self) -> list[int]: ...

    def restore(self, ids: Iterable[int]) -> list[int]:
        """Put articles back and return their ids. One whose id is in use stays in the backup."""

    def drop(self) -> None: ...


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
    def database(self) -> "Database | None":
        """The database of the CMS, if it is written directly. The catalog may share it."""

    @property
    def stored_fields(self) -> frozenset[str]:
        """Those of `DETAIL_FIELDS` that an update writes."""

    @property
    def reuses_ids(self) -> bool:
        """Whether the CMS may give a deleted article's id to a new one."""

    @property
    def can_unpublish(self) -> bool:
        """Whether the CMS can hold an article without showing it."""

    @property
    def can_update(self) -> bool:
        """Whether an article can be changed once it is in the CMS."""

    def close(self) -> None:
        """Close its connections. A later use opens new ones."""

    def transaction(self) -> AbstractContextManager[object]:
        """Hold the CMS's lock, and commit the block's writes together if it can. Blocks nest."""

    def backup(self, name: str) -> Backup:
        """Return the backup of that name, which need not exist yet."""

    def reads_as(self, state: PostState) -> PostState:
        """Return the state that a row has once `state` is written: some CMSs know fewer."""

    def check_names(self, category: str | None, author: str | None) -> None:
        """Raise ConfigError unless the CMS has that category and that author."""

    def expect(self, articles: Iterable[Article]) -> None:
        """Look up at once what the articles that this transaction may write have in common."""

    def preview(self, article: Article) -> tuple[str, str]:
        """Return the title and the content that the article would be read back with."""

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        """Add an article. In a target that `reuses_ids`, its id is higher than `above`."""

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> Row | None:
        """Replace an article's text and details, and return None if it is gone.

        Its state, category and author stay. So does any field that `article` has no value for,
        except the details named in `clear`, which are emptied. The gate names those that it wrote
        and that have changed: see `Article.replaced_details`. A detail that `article.post` asks
        for and `clear` does not name may be an editor's, so it is only written where the row has
        none, and tags are only added.
        """

    def set_source_url(self, article_id: int, url: str) -> None:
        """Change an article's URL and nothing else, if the CMS has a place for it."""

    def set_state(self, article_id: int, state: PostState) -> None:
        """Change an article's state and nothing else."""

    def delete(self, ids: Iterable[int]) -> None:
        """Remove articles for good. An id that is no article's is skipped."""


def with_known_names(article: Article, target: Target) -> tuple[Article, list[str]]:
    """Drop a category that the CMS lacks, and return a warning for each name that it lacks.

    An author who is no user of the CMS stays, since a target may keep the name as a byline.
    """
    warnings: list[str] = []
    try:
        if article.category:
            target.check_names(article.category, None)
    except ConfigError as error:
        warnings.append(_CATEGORY_LEFT_OUT(cause=message_of(error)))
        article = replace(article, category=None)
    try:
        if article.author:
            target.check_names(None, article.author)
    except ConfigError as error:
        warnings.append(_AUTHOR_AS_BYLINE(cause=message_of(error)))
    return article, warnings
