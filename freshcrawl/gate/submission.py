"""An article on its way through the gate."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Self

from freshcrawl.dedup.article import MAX_URL_CHARS, Article, InvalidArticle, credited, tidy
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import is_blank, key_of
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.gate.catalog import HeldArticle
from freshcrawl.gate.finder import ArticleText
from freshcrawl.messages import Template, message_of
from freshcrawl.wording import one_line

if TYPE_CHECKING:
    from freshcrawl.gate.decider import Decider

_FALLBACK_TITLE_CHARS = 60
_BLANK = Template("blank_content", "the content has neither text nor images")


class Check(Enum):
    """The layers that a caller may leave out. A revisit is always recognised."""

    HASH = auto()
    NEAR = auto()


@dataclass
class Submission:
    """Made by `Gate.begin`, and passed to each of the gate's steps until one gives a verdict."""

    article: Article
    options: DedupOptions
    verdict: Verdict | None = None
    checks: set[Check] = field(default_factory=set)
    decider: "Decider | None" = None
    """What the steps have found so far, which holds until the catalog changes."""

    @classmethod
    def open(cls, article: Article, options: DedupOptions, is_sanitized: bool) -> Self:
        """Return the case of a tidied article. That of an unfit one has its verdict already."""
        try:
            submission = cls(tidy(article, None if is_sanitized else sanitized), options)
            if is_blank(submission.article_text.content, submission.article_text.text):
                raise InvalidArticle(_BLANK())
        except InvalidArticle as invalid:
            url = article.url and one_line(article.url, MAX_URL_CHARS)
            verdict = Verdict(kind=VerdictKind.REJECTED, reason=message_of(invalid), url=url)
            return cls(article, options, verdict)
        return submission

    @cached_property
    def article_text(self) -> ArticleText:
        return ArticleText(self.article.title, self.article.content, self.article.url)

    @property
    def identity(self) -> int:
        """The key of its URL. An article with none is known again only by its exact text."""
        return self.article_text.url_key or key_of(f"version {self.article_text.version}")

    @property
    def effective_options(self) -> DedupOptions:
        """The options, with the layers off whose steps were left out."""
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
        """Return what to write. A missing title does not replace an old one."""
        article = self.article
        title = article.title or old_title or self.title
        return replace(article, title=title, content=credited(article))


def sanitized(content: str, url: str) -> str:
    """Apply the allowlist, which a crawl whose pages have not changed need not even import."""
    from freshcrawl.extract.base import Unreadable
    from freshcrawl.extract.sanitize import sanitize

    try:
        return sanitize(content, url)
    except Unreadable as error:
        raise InvalidArticle(message_of(error)) from None
