"""What the catalog knows about one article."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.targets.base import PostState, Row


class RecordState(StrEnum):
    """Where an article is. The first four have a row in the CMS."""

    STORED = "stored"
    DEFERRED = "deferred"  # stored as pending, for `sweep` to judge
    ADDED = "added"  # by hand, for `sweep` to judge
    UNPUBLISHED = "unpublished"  # by `sweep`, as a duplicate
    OUTSIDE = "outside"  # skipped or held
    DELETED = "deleted"  # by an editor
    REMOVED = "removed"  # by `cleanup`


class DuplicateLink(StrEnum):
    """How a row relates to the rows with lower ids, which is what `audit` counts."""

    UNKNOWN = "unknown"
    NONE = "none"
    SURE = "sure"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One line of the records table. `match_id` and `tie_id` are ids of records, not of rows."""

    id: int = 0
    standing: RecordState
    row_id: int | None = None
    former_row_id: int | None = None
    row_state: PostState | None = None
    backup: str | None = None

    title: str
    source: str | None = None
    url: str | None = None
    url_key: int | None = None
    site: str | None = None
    gone: bool = False
    """The URL last answered 404 or 410."""

    title_key: int | None = None
    body_key: int | None = None
    simhash: bytes | None = None
    paragraphs: bytes | None = None
    stock_key: int | None = None
    """Its site, once it is known to be no copy: only then can it show the site's stock text."""

    version: int | None = None
    """The version_of what the source last offered and we took, or of a row as we found it."""
    written: int | None = None
    """The row's digest after our last write. Any other digest is an editor's work."""
    indexed_as: int | None = None
    """The row's digest when its fingerprint was taken."""

    verdict: VerdictKind
    layer: Layer | None = None
    match_id: int | None = None
    similarity: float | None = None
    reason: str
    reviewed: bool = False
    """A person has decided, and no later sweep or cleanup overrules them."""
    decided_at: int = 0
    """Unix time."""

    tie: DuplicateLink = DuplicateLink.UNKNOWN
    tie_layer: Layer | None = None
    tie_id: int | None = None

    @property
    def is_living(self) -> bool:
        """Whether it has a row that is not in the trash."""
        return self.row_id is not None and self.row_state is not PostState.TRASHED

    @property
    def awaits_sweep(self) -> bool:
        return self.standing in (RecordState.DEFERRED, RecordState.ADDED)

    @property
    def holds_update(self) -> bool:
        """Whether a new version waits for a person because an editor changed the row."""
        return self.verdict is VerdictKind.REVIEW and self.match_id == self.id

    @property
    def name(self) -> str:
        """How a reason refers to it."""
        row = f"article {self.row_id}" if self.is_living else "a deleted article"
        return f"{row} ({self.url})" if self.url else row


@dataclass(frozen=True, slots=True)
class HeldArticle:
    """An article that is not in the CMS as it arrived, with the options that it came under."""

    article: Article
    options: DedupOptions
    version: int

    def without_text(self) -> Self:
        """Return what is still needed of it once its text stands in a pending row."""
        return replace(self, article=replace(self.article, content=""))

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, default=datetime.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        article = values["article"] | {"aliases": ()}
        if article["published_at"]:
            article["published_at"] = datetime.fromisoformat(article["published_at"])
        return cls(Article(**article), DedupOptions(**values["options"]), values["version"])


def digest_of(row: Row) -> int:
    """Return a hash of a row's title and content exactly as they are stored."""
    return key_of(f"{row.title}\0{row.content}")
