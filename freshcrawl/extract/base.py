"""The results of reading a page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class ReadingKind(StrEnum):
    """What a page turned out to be."""

    ARTICLE = "article"
    LIST = "list"  # any sound page that is not an article: home, index, search, login
    NOT_FOUND = "not_found"  # says "not found", whatever its status code
    EMPTY = "empty"  # nothing on it, or nothing where the source's content selector points
    BLOCKED = "blocked"  # a captcha or another page meant to stop robots
    DOWN = "down"  # shown in place of every page during maintenance or an outage


class Doubt(StrEnum):
    """Why a page's kind depends on the rest of its site. The frontier stores these values."""

    HOME = "home"  # a home page, or a later page of it, with a text of its own
    STANDING = "standing"  # it is named or linked like About or Privacy Policy
    UNDATED = "undated"  # nothing sets it apart from a standing page, or from a manual's page
    DETACHED = "detached"  # its short text may be one that the site repeats
    THIN = "thin"  # it has a headline, and too little prose to be an article by itself


@dataclass(frozen=True, slots=True)
class Extracted:
    """An article, or one page of it."""

    title: str
    content: str  # sanitised HTML
    text: str  # a line for each paragraph
    published_at: datetime | None = None  # naive if neither page nor source names a zone
    author: str | None = None
    next_page: str | None = None
    found_by: Mapping[str, str] = field(default_factory=dict)  # how each field was found
    tags: tuple[str, ...] = ()
    source_category: str | None = None
    summary: str | None = None
    cover: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reading:
    """The kind of a page, and its article if the kind is ARTICLE."""

    kind: ReadingKind
    article: Extracted | None = None
    # The fields of `Rules` whose selectors matched nothing on a page that holds an article.
    missed: tuple[str, ...] = ()
    doubt: Doubt | None = None  # `kind` is then the best guess from this page alone
    candidate: Extracted | None = None  # the article of a doubtful page that is guessed a list
    is_barrier: bool = False  # a consent form, a login, a paywall or a password box


@dataclass(slots=True)
class RuleEffect:
    """What one cleaning rule did to an article. Each change is a text before it and after it."""

    key: str
    pattern: str = ""
    changes: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class BookDetails:
    title: str
    author: str = ""
    category: str = ""
    intro: str = ""
    """Plain text, a line for each paragraph."""
    cover: str = ""
    is_finished: bool = False


class ChapterLink(NamedTuple):
    url: str
    title: str


class Unreadable(Exception):
    """The input is past a stated limit or is damaged. The message is the reason, in one line."""
