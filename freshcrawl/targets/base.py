"""An article on its way into the CMS, and as the CMS holds it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class PostState(StrEnum):
    PUBLISHED = "published"
    DRAFT = "draft"
    PENDING = "pending"
    DUPLICATE = "duplicate"
    TRASHED = "trashed"


@dataclass(frozen=True)
class Post:
    """What to write: a plain-text title and sanitised HTML.

    `category` and `author` are each an id or a name, and None means the CMS's default. An
    author who is no user of the CMS is kept as a byline, where the CMS has one. A time without a
    zone is taken as UTC.
    """

    title: str
    content: str
    source_url: str | None = None
    published_at: datetime | None = None
    category: str | None = None
    author: str | None = None


@dataclass(frozen=True)
class Row:
    """An article as it is stored, after any cutting and escaping. `title` is plain text."""

    id: int
    title: str
    content: str
    source_url: str | None
    state: PostState
