"""What the catalog keeps of an article: its record, and its text while it has no row."""

import json
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Self, get_args

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Layer, Method, VerdictKind
from freshcrawl.messages import reasons
from freshcrawl.targets.base import PostState, Row

_DATE_FIELDS = {each.name for each in fields(Article) if datetime in get_args(each.type)}


class RecordState(StrEnum):
    """What has become of an article. In the first four states it has a row in the CMS."""

    STORED = "stored"
    DEFERRED = "deferred"  # stored as pending, for `sweep` to judge
    ADDED = "added"  # by an editor or another program, for `sweep` to judge
    UNPUBLISHED = "unpublished"  # by `sweep`, as a duplicate
    WAITING = "waiting"  # for its turn in its source's pace
    OUTSIDE = "outside"  # skipped or held
    DELETED = "deleted"  # by an editor
    REMOVED = "removed"  # by `cleanup`
    LOST = "lost"  # together with many others, as when the table is emptied


class HeldFor(StrEnum):
    """Whose problem it is that a page has become worse than its row."""

    PAGE = "page"
    SOURCE = "source"  # many of its pages have, so they are not reviewed one by one


class DuplicateLink(StrEnum):
    """Whether a row duplicates one with a lower id. It is stored so that `audit` is quick."""

    UNKNOWN = "unknown"
    NONE = "none"
    SURE = "sure"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """What the catalog knows about one article. `match_id` and `link_id` are ids of records."""

    id: int = 0
    state: RecordState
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
    not_article: bool | None = None
    """The page has proved to be a list, or some other page that is no article."""

    book_id: int | None = None
    """The book that it is a chapter of. Its `url_key` is then the chapter's id in gate/books.py."""

    title_key: int | None = None
    body_key: int | None = None
    simhash: bytes | None = None
    paragraphs: bytes | None = None
    boilerplate_key: int | None = None
    """The key of its site, once it is known to be no copy. Boilerplate is learnt from these."""

    version: int | None = None
    """The `version_of` the text last taken from the source, or of a row as it was found."""
    markup: int | None = None
    """The `markup_of` that text, or None if it was not read by this version of freshcrawl."""
    details_key: str | None = None
    """`Submission.details_key` of the details last taken from the source, or None if not known."""
    rules: int | None = None
    """A hash of the source's rules when a crawl last read the page."""
    written: int | None = None
    """The row's digest after our last write. Any other digest means that an editor changed it."""
    indexed_as: int | None = None
    """The row's digest when its fingerprint was taken."""

    verdict: VerdictKind
    layer: Layer | None = None
    method: Method | None = None
    match_id: int | None = None
    similarity: float | None = None
    reason: str
    reviewed: bool = False
    """A person has decided, and no later sweep or cleanup overrules them."""
    rolled_back: bool | None = None
    """The text of `version` was taken back: its row was unpublished, or has an older text again."""
    held_for: HeldFor | None = None
    """Set if `holds_update`, and the new version is worse than the row."""
    decided_at: int = 0
    """Unix time."""
    arrived_at: int | None = None
    """When it first reached the gate. If that was not noted, `decided_at` is the earliest known."""
    dated_at: int | None = None
    """The Unix time by which waiting articles are ordered."""

    link: DuplicateLink = DuplicateLink.UNKNOWN
    link_layer: Layer | None = None
    link_id: int | None = None

    @property
    def is_live(self) -> bool:
        """Whether it has a row that is not in the trash."""
        return self.row_id is not None and self.row_state is not PostState.TRASHED

    @property
    def awaits_sweep(self) -> bool:
        return self.state in (RecordState.DEFERRED, RecordState.ADDED)

    @property
    def awaits_refill(self) -> bool:
        """Whether it has lost its row, and may be stored again when its text next arrives."""
        is_reopened = self.state is RecordState.OUTSIDE and self.version is None
        return is_reopened and self.former_row_id is not None

    @property
    def holds_update(self) -> bool:
        """Whether a new version waits for a person because an editor changed the row."""
        return self.verdict is VerdictKind.REVIEW and self.match_id == self.id

    @property
    def is_held_or_rejected(self) -> bool:
        """Whether it is kept from readers by a person's decision, or until there is one."""
        if self.verdict is VerdictKind.REVIEW:
            return self.state is RecordState.OUTSIDE
        return self.reviewed and self.state in (RecordState.OUTSIDE, RecordState.UNPUBLISHED)

    @property
    def is_withdrawn(self) -> bool:
        """Whether `rollback` or `remove` has taken it from its readers."""
        return bool(self.rolled_back) and self.state in (
            RecordState.UNPUBLISHED,
            RecordState.REMOVED,
        )

    def has_version(self, version: int, rules: int | None) -> bool:
        """Tell whether a text is the one last taken. After a rollback, new rules make it new."""
        has_new_rules = None not in (rules, self.rules) and rules != self.rules
        return self.version == version and not (self.rolled_back and has_new_rules)

    @property
    def name(self) -> str:
        """The words by which a reason refers to the article."""
        name = reasons.ARTICLE(id=self.row_id or 0) if self.is_live else reasons.DELETED_ARTICLE()
        if self.state is RecordState.OUTSIDE:
            is_held = self.verdict is VerdictKind.REVIEW
            name = reasons.HELD_ARTICLE() if is_held else reasons.REJECTED_ARTICLE()
        elif self.state is RecordState.WAITING:
            name = reasons.WAITING_ARTICLE()
        return reasons.ARTICLE_WITH_URL(article=name, url=self.url) if self.url else name


@dataclass(frozen=True, slots=True)
class HeldArticle:
    """An article that was held, skipped or deferred, with the options under which it arrived."""

    article: Article
    options: DedupOptions
    version: int

    def without_text(self) -> Self:
        """Return a copy without the content, for an article whose content is in a pending row."""
        return replace(self, article=replace(self.article, content=""))

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, default=datetime.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        article = values["article"] | {"aliases": ()}
        for name, value in article.items():
            if isinstance(value, list):
                article[name] = tuple(value)
            elif value and name in _DATE_FIELDS:
                article[name] = datetime.fromisoformat(value)
        return cls(Article(**article), DedupOptions(**values["options"]), values["version"])


def digest_of(row: Row) -> int:
    """Return a hash of a row's title and content exactly as they are stored."""
    return key_of(f"{row.title}\0{row.content}")
