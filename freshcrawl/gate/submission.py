"""An article on its way through the gate."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from freshcrawl.dedup.article import MAX_URL_CHARS, Article, InvalidArticle, credited, tidy
from freshcrawl.dedup.filter import ArticleFilter
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import is_blank, key_of
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.gate.cache import CatalogCache
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, key_of_url
from freshcrawl.gate.record import HeldArticle, Record, RecordState
from freshcrawl.gate.text_changes import markup_of
from freshcrawl.messages import Template, message_of
from freshcrawl.wording import one_line

if TYPE_CHECKING:
    from freshcrawl.config.source import Source

_FALLBACK_TITLE_CHARS = 60
TAKEN_DOWN = (RecordState.UNPUBLISHED, RecordState.REMOVED)
NEVER_MATCHED = (*TAKEN_DOWN, RecordState.OUTSIDE)
_BLANK = Template("blank_content", "the content has neither text nor images")


class Check(Enum):
    """The layers that a caller may leave out. A revisit is always recognised."""

    HASH = auto()
    NEAR = auto()


class _MatchFilter:
    """Makes finders that leave out the records which an article must not match.

    If a finder called its LookupCache for this, the two would form a reference cycle, and a
    crawl would keep hundreds of finished articles in memory until the garbage collector ran.
    """

    def __init__(
        self, catalog: Catalog, article_text: ArticleText, options: DedupOptions, rules: int | None
    ) -> None:
        self.lists: dict[int, Record] = {}
        self._catalog = catalog
        self._text = article_text
        self._options = options
        self._rules = rules

    @cached_property
    def at_url(self) -> list[Record]:
        records = self._catalog.at(self._text.identity)
        return [record for record in records if self._options.url or record.url == self._text.url]

    def new_finder(self) -> DuplicateFinder:
        return DuplicateFinder(self._catalog, self._text, self._options, self._may_match)

    def _may_match(self, record: Record) -> bool:
        if record.id in self.lists:
            return False
        if record.is_withdrawn:  # it must not return under another URL of its source
            is_elsewhere = record.url_key != self._text.identity
            return is_elsewhere and self._rules is not None and record.rules == self._rules
        if record.is_held_or_rejected:
            return all(record.id != each.id for each in self.at_url)
        return record.state not in NEVER_MATCHED


class LookupCache:
    """What one revision of the catalog says about an article. Each lookup is made at most once."""

    def __init__(
        self,
        catalog: Catalog,
        revision: int,
        article_text: ArticleText,
        options: DedupOptions,
        aliases: Iterable[str],
        rules: int | None = None,
    ) -> None:
        self.revision = revision
        self._filter = _MatchFilter(catalog, article_text, options, rules)
        self.finder = self._filter.new_finder()
        self.lists = self._filter.lists
        """The matches that have proved to be lists which quote the article, by id."""
        self._catalog = catalog
        self._text = article_text
        self._aliases = aliases
        self._rules = rules

    @property
    def at_url(self) -> list[Record]:
        """All the records that are stored under the article's URL."""
        return self._filter.at_url

    @cached_property
    def own(self) -> Record | None:
        """The record of the article's URL, or of a URL that is known to redirect to it."""
        return _best(filter(self._is_own, self.at_url))

    @cached_property
    def former(self) -> Record | None:
        """The record of a URL that now redirects to the article's."""
        keys = {key for url in self._aliases if (key := key_of_url(url))}
        records = self._catalog.among("url_key", keys - {self._text.identity})
        return _best(filter(self.finder.resembles, records))

    def leave_out_list(self, record: Record) -> None:
        """Look for matches again, without one that is a list which quotes the article."""
        self.lists[record.id] = record
        self.finder = self._filter.new_finder()

    def _is_own(self, record: Record) -> bool:
        # An address such as /latest redirects to another article every day, and the address of a
        # duplicate may later be given to an original article.
        if record.is_withdrawn and record.state is RecordState.REMOVED:  # a new text gets a new row
            return record.has_version(self._text.version, self._rules)
        if record.state in TAKEN_DOWN and not (record.not_article or record.rolled_back):
            return record.version == self._text.version or self.finder.has_similar_body(record)
        return record.url_key == self._text.identity or self.finder.resembles(record)


def _best(records: Iterable[Record]) -> Record | None:
    """Choose among the records of one URL, of which an old table may have several."""
    return min(
        records,
        key=lambda r: (r.state in NEVER_MATCHED, not r.is_live, r.row_id or 0),
        default=None,
    )


@dataclass
class Submission:
    """An article with the checks made on it so far.

    `ArticleGate.begin` makes it, and the gate's steps take it until one of them sets `verdict`.
    """

    article: Article
    options: DedupOptions
    verdict: Verdict | None = None
    error: Exception | None = None
    """Why it has no verdict, although the others of its batch have."""
    checks: set[Check] = field(default_factory=set)
    lookups: LookupCache | None = None
    """What the steps have found so far, which is valid until the catalog changes."""
    cache: CatalogCache | None = None
    """What the steps have read for the batch that it is in."""
    is_revisit: bool = False
    """A step has found that it would change a stored row, which only `commit` does."""
    is_same_page: bool = False
    """Its page has the very bytes that it had when it was last read."""
    page_text: str = ""
    """All the text of its page, if that has been read before under other rules."""
    is_extracted: bool = False
    """freshcrawl's own extraction made the content, so an upgrade may have changed it."""
    rules: int | None = None
    """A hash of the rules by which a crawl has read it."""
    is_old_text: bool = False
    """It was held by an older version of freshcrawl, and has not been read since."""
    filter: ArticleFilter | None = None
    is_paced: bool = False
    """If it is let in, it waits until gate/pace.py releases it."""

    @classmethod
    def open(
        cls,
        article: Article,
        options: DedupOptions,
        is_sanitized: bool,
        players: tuple[str, ...] = (),
    ) -> Self:
        """Clean an article. If it is invalid, the submission has the verdict `rejected`."""
        sanitize = None if is_sanitized else partial(sanitized, players=players)
        try:
            submission = cls(tidy(article, sanitize), options, is_extracted=is_sanitized)
            if is_blank(submission.article_text.content, submission.article_text.text):
                raise InvalidArticle(_BLANK())
        except InvalidArticle as invalid:
            url = article.url and one_line(article.url, MAX_URL_CHARS)
            verdict = Verdict(kind=VerdictKind.REJECTED, reason=message_of(invalid), url=url)
            return cls(article, options, verdict)
        return submission

    @classmethod
    def of_held(cls, record: Record, held: HeldArticle) -> Self:
        """Submit a held or skipped article again, to all layers."""
        return cls(held.article, held.options, checks=set(Check), is_old_text=record.markup is None)

    def follow(self, source: "Source") -> None:
        """Apply a source's filter and pace. A paced article is judged now, and never deferred."""
        self.filter, self.is_paced = source.article_filter, source.pace is not None
        if self.is_paced:
            self.options = replace(self.options, deferred=False)

    @cached_property
    def markup(self) -> int | None:
        return None if self.is_old_text else markup_of(self.article.content)

    @cached_property
    def article_text(self) -> ArticleText:
        article = self.article
        return ArticleText(article.title, article.content, article.url, article.chapter)

    def look_up(self, catalog: Catalog, revision: int) -> LookupCache:
        """Return the lookups for this revision of the catalog, reusing those of an earlier step."""
        if self.lookups is None or self.lookups.revision != revision:
            self.lookups = LookupCache(
                catalog, revision, self.article_text, self.options, self.article.aliases, self.rules
            )
        return self.lookups

    def forget_lookups(self) -> None:
        """Drop what was found in a transaction that has been rolled back."""
        self.lookups = None
        self.article_text.comparisons.clear()

    def result(self) -> Verdict:
        """Return the verdict of an article that has been through all steps, or raise its error."""
        if self.error:
            raise self.error
        assert self.verdict is not None
        return self.verdict

    def details_key(self, stored_fields: Collection[str]) -> str:
        """Return a hash of those details that the target stores, if any."""
        article = self.article
        names = (*stored_fields, *article.post.details)
        details = {name: value for name in names if (value := getattr(article, name))}
        # The content does not show that these files have been downloaded.
        if files := [f.url for f in article.files if not f.link or f is article.cover_file]:
            details["files"] = files
        return str(key_of(json.dumps(details, sort_keys=True, default=str))) if details else ""

    def differs_from(self, held: HeldArticle | None) -> bool:
        """Tell whether a held article is missing, or has another text or other details."""
        return (
            held is None
            or (held.version, held.article.details())
            != (self.article_text.version, self.article.details())
            or markup_of(held.article.content) != markup_of(self.article.content)
        )

    @property
    def effective_options(self) -> DedupOptions:
        """The options, with each layer turned off whose check the caller left out."""
        if len(self.checks) == len(Check):
            return self.options
        content = self.options.content and Check.HASH in self.checks
        return replace(
            self.options, content=content, near=self.options.near and Check.NEAR in self.checks
        )

    @property
    def held(self) -> HeldArticle:
        return HeldArticle(self.article, self.options, self.article_text.version)

    @property
    def title(self) -> str:
        """Its title, or if it has none the start of its text."""
        return self.article.title or one_line(self.article_text.text[:1000], _FALLBACK_TITLE_CHARS)

    def to_write(self, old_title: str = "") -> Article:
        """Return the article as the target gets it. A missing title does not replace an old one."""
        article = self.article
        title = article.title or old_title or self.title
        return replace(article, title=title, content=credited(article))


def date_of(article: Article, default: int) -> int:
    """Return an article's date at its source as Unix time. A date with no zone is in UTC."""
    date = article.published_at
    return int(date.replace(tzinfo=date.tzinfo or UTC).timestamp()) if date else default


def sanitized(content: str, url: str, players: tuple[str, ...] = ()) -> str:
    """Sanitise HTML. The imports are here because a crawl of unchanged pages needs neither."""
    from freshcrawl.extract.base import Unreadable
    from freshcrawl.extract.sanitize import sanitize

    try:
        return sanitize(content, url, players)
    except Unreadable as error:
        raise InvalidArticle(message_of(error)) from None
