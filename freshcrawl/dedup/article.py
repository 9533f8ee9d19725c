"""The article, its fields, and how each field is read from a loose value and cleaned.

To add a field, declare it in `Article` as a detail, add it to `ArticleItem`, and give it a column
in the profile article.toml. Everything else follows the declaration.
"""

import html
import json
import logging
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime, time
from typing import Any, NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

from freshcrawl.dedup.post import (
    MAX_CUSTOM_FIELDS,
    MAX_FIELD_NAME_CHARS,
    LocalFile,
    PostOptions,
    custom_field_key,
    tag_key,
)
from freshcrawl.dedup.text import CREDIT_CLASS, as_html
from freshcrawl.messages import Template, message_of
from freshcrawl.urls import host_of, url_key
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

# A long novel has a million characters. The URL's limit is that of nginx's request line.
MAX_CONTENT_CHARS = 4_000_000
MAX_TITLE_CHARS = 2_000
MAX_URL_CHARS = 8_000
# These are far above what an editor writes, and keep a row well inside MySQL's packet limit.
MAX_TAGS = 100
MAX_NAME_CHARS = 200
MAX_SUMMARY_CHARS = 10_000
MAX_EXTRA_CHARS = 1_000_000
MAX_EXTRA_DEPTH = 30  # MariaDB's JSON type refuses 32 levels

_CONTROLS = bytes(set(range(32)).difference(b"\t\n\r"))
_PLACEHOLDER = re.compile(r"\{(url|host|title)\}")
# 2025/1/31 and its like. A date that begins with the day or the month is ambiguous.
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?")
TAG_SEPARATOR = re.compile("[,，、]")
# What would end an HTML attribute that a CMS's template prints a URL in.
_UNSAFE_IN_URL = re.compile(r"""[\s"'<>`\\]""")

_ONE_DIGIT_HOUR = re.compile(r"(?<=[ T])(?=\d:)")  # Excel saves 8:05

_NOT_TEXT = Template("value.not_text", "is not text")
_TOO_LONG = Template("value.too_long", "is longer than {limit:,} characters")
_TOO_LONG_AS_JSON = Template(
    "value.too_long_as_json", "is longer than {limit:,} characters as JSON"
)
_NOT_A_DATE = Template("value.not_a_date", "is not a date such as 2025-01-31T08:00:00+08:00")
_BAD_TAG = Template("value.bad_tag", "has a tag that {problem}")
_TOO_MANY_TAGS = Template("value.too_many_tags", "has more than {limit} tags")
_NOT_A_URL = Template("value.not_a_url", "is not an http:// or https:// address")
_NOT_A_TABLE = Template(
    "value.not_a_table", 'is not a table of named values, such as {{"price": 12}}'
)
_TOO_DEEP = Template("value.too_deep", "is nested more than {limit} levels deep")
_LEFT_OUT = Template("value.left_out", '"{name}" {problem}, so it is left out')
_PARTLY_LEFT_OUT = Template(
    "value.partly_left_out", '"{name}" {problem}, so part of it is left out'
)
_LONG_CONTENT = Template(
    "article.long_content", "the content has {length:,} characters, and the limit is {limit:,}"
)
_LONG_TITLE = Template(
    "article.long_title", "the title has {length:,} characters, and the limit is {limit:,}"
)
_LONG_URL = Template(
    "article.long_url", "the URL has {length:,} characters, and the limit is {limit:,}"
)
_BAD_URL = Template("article.bad_url", "the URL is not an http:// or https:// address")


class InvalidArticle(ValueError):
    """The gate cannot take an article. The message is the reason in its verdict."""


class _UnusableValue(ValueError):
    """A field's value cannot be used as it is. `rest` is the part of it that can."""

    def __init__(self, problem: str, rest: object = None) -> None:
        super().__init__(problem)
        self.rest = rest


def _as_list(value: Any) -> list[Any]:
    """An item loader wraps every value in a list."""
    parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return [part for part in parts if part is not None]


def _text(value: Any, separator: str = " ") -> str:
    parts = _as_list(value)
    if any(isinstance(part, Mapping | bool | list) for part in parts):
        raise _UnusableValue(_NOT_TEXT())
    texts = (each.decode(errors="replace") if isinstance(each, bytes) else each for each in parts)
    return separator.join(map(str, texts)).strip()


def _paragraphs(value: Any) -> str:
    return _text(value, "\n")


def _line(value: Any, limit: int = MAX_NAME_CHARS) -> str:
    line = " ".join(_storable(_text(value)).split())
    if len(line) > limit:
        raise _UnusableValue(_TOO_LONG(limit=limit), line[:limit].rstrip())
    return line


def _summary(value: Any) -> str:
    return _line(value, MAX_SUMMARY_CHARS)


def _date(value: Any) -> datetime | None:
    value = next(iter(_as_list(value)), "")
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    try:
        text = _YEAR_FIRST.sub(lambda day: "{}-{:0>2}-{:0>2}".format(*day.groups()), value.strip())
        return datetime.fromisoformat(_ONE_DIGIT_HOUR.sub("0", text)) if text else None
    except (AttributeError, TypeError, ValueError):
        raise _UnusableValue(_NOT_A_DATE()) from None


def _tags(value: Any) -> tuple[str, ...]:
    """Read a list of tags, or one text with commas between them."""
    given = TAG_SEPARATOR.split(value) if isinstance(value, str) else _as_list(value)
    tags: dict[str, str] = {}
    problem: str = ""
    for each in given:
        try:
            if tag := _line(each):
                tags.setdefault(tag.casefold(), tag)
        except _UnusableValue as error:
            problem = _BAD_TAG(problem=message_of(error))
    if len(tags) > MAX_TAGS:
        problem = _TOO_MANY_TAGS(limit=MAX_TAGS)
    usable = tuple(tags.values())[:MAX_TAGS]
    if problem:
        raise _UnusableValue(problem, usable)
    return usable


def _image_url(value: Any) -> str:
    url = _text(_as_list(value)[:1])
    if url and not _is_web_address(url):
        raise _UnusableValue(_NOT_A_URL())
    url = _UNSAFE_IN_URL.sub(lambda found: quote(found[0]), url)
    if len(url) > MAX_URL_CHARS:
        raise _UnusableValue(_TOO_LONG(limit=MAX_URL_CHARS))
    return url


def _table(value: Any) -> dict[str, Any]:
    parts = _as_list(value or None)
    if not all(isinstance(part, Mapping) for part in parts):
        raise _UnusableValue(_NOT_A_TABLE())
    table = _json_value({name: each for part in parts for name, each in part.items()}, 0)
    if table and len(json.dumps(table, ensure_ascii=False)) > MAX_EXTRA_CHARS:
        raise _UnusableValue(_TOO_LONG_AS_JSON(limit=MAX_EXTRA_CHARS))
    return dict(table)


def _json_value(value: Any, depth: int) -> Any:
    """Return a copy that any database takes as JSON. A type that JSON lacks becomes text."""
    if depth > MAX_EXTRA_DEPTH:
        raise _UnusableValue(_TOO_DEEP(limit=MAX_EXTRA_DEPTH))
    if isinstance(value, Mapping):
        return {_storable(str(key)): _json_value(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(each, depth + 1) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return _storable(value if isinstance(value, str) else _text(value))


def _read_by(read: Callable[[Any], object], *, detail: bool = False) -> dict[str, Any]:
    """Declare a field that `read_article` fills with `read(value)`.

    A detail is also a placeholder of profiles, a column of cs_article, and compared for changes.
    """
    return {"read": read, "detail": detail}


class ChapterKey(NamedTuple):
    """A chapter's ids in the catalog."""

    book_id: int
    id: int


@dataclass(frozen=True, slots=True)
class Article:
    """What a source offers for publication."""

    title: str = field(metadata=_read_by(_text))
    content: str = field(metadata=_read_by(_paragraphs))
    """HTML, or plain text with a paragraph on each line."""
    url: str | None = field(default=None, metadata=_read_by(_text))
    published_at: datetime | None = field(default=None, metadata=_read_by(_date))
    author: str | None = field(default=None, metadata=_read_by(_text))
    category: str | None = field(default=None, metadata=_read_by(_text))
    """Its category in the CMS."""
    source: str | None = None
    """The name of the source that it came from."""
    aliases: tuple[str, ...] = ()
    """URLs that redirected to `url`."""
    draft: bool = False
    credit: str | None = None
    """A line to append, in which {url}, {host} and {title} stand for the original."""
    tags: tuple[str, ...] = field(default=(), metadata=_read_by(_tags, detail=True))
    source_category: str | None = field(default=None, metadata=_read_by(_line, detail=True))
    """Its category at its source."""
    summary: str | None = field(default=None, metadata=_read_by(_summary, detail=True))
    """The excerpt that the source wrote, as plain text."""
    cover: str | None = field(default=None, metadata=_read_by(_image_url, detail=True))
    """The URL of its lead image."""
    extra: Mapping[str, Any] = field(
        default_factory=dict, hash=False, metadata=_read_by(_table, detail=True)
    )
    """Any other named values that JSON can hold."""
    post: PostOptions = field(default=PostOptions(), repr=False)
    """What its source asks of the CMS."""
    files: tuple[LocalFile, ...] = field(default=(), repr=False)
    """Those of its images, cover and attachments that have been downloaded."""
    released_at: datetime | None = field(default=None, repr=False)
    """Its turn in its source's pace. A new post shows this date in place of `published_at`."""
    is_verbatim: bool = field(default=False, repr=False)
    """The content was read from the CMS, and goes back as it is, with an editor's shortcodes."""
    chapter: ChapterKey | None = field(default=None, repr=False)
    """Which chapter of which book it is, if it is one."""

    def __post_init__(self) -> None:
        if self.chapter:  # JSON gives a list
            object.__setattr__(self, "chapter", ChapterKey(*self.chapter))
        if isinstance(self.tags, list):
            object.__setattr__(self, "tags", tuple(self.tags))
        if isinstance(self.post, dict):  # it was stored as JSON
            object.__setattr__(self, "post", PostOptions(**self.post))
            object.__setattr__(self, "files", tuple(LocalFile(**each) for each in self.files))

    @property
    def custom_fields(self) -> dict[str, Any]:
        """The values of `extra` that become custom fields, if its source asks for them."""
        pairs = self.extra.items() if "extra" in self.post.details else ()
        usable = [(k, v) for k, v in pairs if v is not None and len(k) <= MAX_FIELD_NAME_CHARS]
        return dict(usable[:MAX_CUSTOM_FIELDS])

    @property
    def cover_file(self) -> LocalFile | None:
        """The downloaded cover, if its source asks for covers."""
        files = self.files if "cover" in self.post.details else ()
        return next((each for each in files if each.url == self.cover), None)

    def replaced_details(self, old: "Article") -> set[str]:
        """Return the `clear` of `Target.update`: what `old` wrote, and this one does not repeat."""
        is_dropped = set(old.post.details).difference(self.post.details).__contains__
        names = {n for n, was in old.details().items() if was != getattr(self, n) or is_dropped(n)}
        if old.cover and self.cover_file and self.cover_file.link != _link_of(old.cover_file):
            names.add("cover")
        tags = () if is_dropped("tags") else self.tags
        new_fields = self.custom_fields
        return {
            *names,
            *(tag_key(tag) for tag in old.tags if tag not in tags),
            *(custom_field_key(k) for k, v in old.custom_fields.items() if new_fields.get(k) != v),
        }

    def with_details_of(self, old: "Article", stored: Collection[str]) -> "Article":
        """Repeat the details that `old` wrote on request, and that this one could only erase.

        `stored` names those that the target writes without a request.
        """
        names = [n for n in old.post.details if n not in stored and n not in self.post.details]
        post = replace(self.post, details=(*self.post.details, *names))
        cover = (old.cover_file,) if "cover" in names and old.cover_file else ()
        kept = {name: getattr(old, name) for name in names}
        return replace(self, post=post, files=self.files + cover, **kept)

    def details(self) -> dict[str, Any]:
        """Return those of `DETAIL_FIELDS` that have a value."""
        return {name: value for name in DETAIL_FIELDS if (value := getattr(self, name))}


def _link_of(file: LocalFile | None) -> str | None:
    return file.link if file else None


_READERS = {each.name: each.metadata["read"] for each in fields(Article) if each.metadata}
DETAIL_FIELDS = tuple(each.name for each in fields(Article) if each.metadata.get("detail"))


_NO_DETAILS = Article("", "")


def read_article(
    values: Mapping[str, Any], timezone: str | None = None
) -> tuple[Article, list[str]]:
    """Make an article of a JSON object or a Scrapy item, with a warning for each unusable value.

    Other keys are ignored, and so are `source`, `aliases`, `draft` and `credit`, which only the
    caller may set. `timezone` is the zone of a date that names none.
    """
    usable: dict[str, Any] = {"title": "", "content": ""}
    warnings: list[str] = []
    for name, read in _READERS.items():
        if (given := values.get(name)) is None:
            continue
        try:
            value = read(given)
        except _UnusableValue as error:
            value = error.rest
            warning = _PARTLY_LEFT_OUT if value else _LEFT_OUT
            warnings.append(warning(name=name, problem=message_of(error)))
        if isinstance(value, datetime) and timezone and not value.tzinfo:
            value = value.replace(tzinfo=ZoneInfo(timezone))
        if value:
            usable[name] = value
    return Article(**usable), warnings


def tidy(article: Article, sanitize: Callable[[str, str], str] | None) -> Article:
    """Return the article with HTML content, a one-line title and clean details.

    Raises InvalidArticle if its title, content or URL cannot be stored.
    """
    url = (article.url or "").strip() or None
    for too_long, text, limit in (
        (_LONG_CONTENT, article.content, MAX_CONTENT_CHARS),
        (_LONG_TITLE, article.title, MAX_TITLE_CHARS),
        (_LONG_URL, url or "", MAX_URL_CHARS),
    ):
        if len(text) > limit:
            raise InvalidArticle(too_long(length=len(text), limit=limit))
    if url is not None and not _is_web_address(url):
        raise InvalidArticle(_BAD_URL())
    content = as_html(_storable(article.content))
    details = article.details()
    cleaned, warnings = read_article(details) if details else (_NO_DETAILS, [])
    for warning in warnings:
        logger.warning("%s: %s", one_line(url or article.title), warning)
    return replace(
        article,
        title=" ".join(_storable(article.title).split()),
        content=sanitize(content, url or "") if sanitize else content,
        url=url,
        author=article.author and _storable(article.author),
        category=article.category and _storable(article.category),
        aliases=tuple(filter(_is_web_address, article.aliases)) if url else (),
        **{name: getattr(cleaned, name) for name in DETAIL_FIELDS},
    )


def _storable(text: str) -> str:
    """Drop lone surrogates, which no database stores, and controls: PostgreSQL refuses NUL."""
    return text.encode(errors="ignore").translate(None, _CONTROLS).decode()


def _is_web_address(url: str) -> bool:
    try:
        url_key(url)
    except ValueError:
        return False
    return _storable(url) == url


def credited(article: Article) -> str:
    """Return the article's content with its credit line, in which each placeholder is a link."""
    if not (article.credit and article.url):
        return article.content
    values = {"url": article.url, "host": host_of(article.url), "title": article.title}
    opening = f'<a href="{html.escape(article.url)}" rel="noopener">'
    line, links = _PLACEHOLDER.subn(
        lambda found: f"{opening}{html.escape(values[found[1]], quote=False)}</a>",
        html.escape(article.credit, quote=False),
    )
    line = line if links else f"{opening}{line}</a>"
    return f'{article.content}<p class="{CREDIT_CLASS}">{line}</p>'
