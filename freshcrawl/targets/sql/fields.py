"""The value of each of a profile's fields for one article, made to fit the column that takes it."""

import html
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.targets.sql import fitting, hashes
from freshcrawl.targets.sql.columns import Column, ColumnKind, characters_of
from freshcrawl.targets.sql.layout import TableLayout
from freshcrawl.targets.sql.lookups import Lookups
from freshcrawl.targets.sql.templates import TIMES, Placeholder, Template

SUMMARY_CHARACTERS = 200
SLUG_CHARACTERS = 60
# The range of a 32-bit Unix time and of MySQL's TIMESTAMP, less a day for time zones.
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
_LATEST = datetime(2038, 1, 18, tzinfo=UTC)
_TAG = re.compile(r"""<(/?\w*+)(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+>""")
_BREAKS = re.compile(r"/?(?:p|br|div|li|h\d|t[dh]|blockquote|pre|figcaption)")
_IMAGE = re.compile(r'<img\b[^<>]*?\ssrc="([^"]+)"')
_REFERENCE = re.compile(r"&#\d+;")


def blank(column: Column, now: datetime) -> object:
    """Return a value for a column that must have one and that the profile gives none."""
    if column.choices:
        return column.choices[0]
    if column.kind is ColumnKind.TIME:
        return _clock_text(now)
    if column.type == "uuid":
        return str(uuid.uuid4())
    if column.type.endswith("[]"):
        return "{}"
    if column.type.startswith(("time", "interval")):
        return "00:00:00"
    blanks = {
        ColumnKind.INTEGER: 0,
        ColumnKind.NUMBER: 0,
        ColumnKind.BOOLEAN: "0",
        ColumnKind.JSON: "{}",
    }
    return blanks.get(column.kind, "")


def _clock_text(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "seconds")


class TextEncoder:
    """How one CMS spells text: the way in, and the way back out."""

    def __init__(self, database: Database, layout: TableLayout) -> None:
        self._database = database
        self._rules = layout.profile.text
        self._held: dict[str, frozenset[str]] = {}
        title, content = layout.column_of("title"), layout.column_of("content")
        assert title and content, "a profile that lacks them is refused when it is read"
        self._title, self._content = title, content

    def store_title(self, title: str) -> str:
        # A CHAR column drops the spaces at the end.
        return self.store_text(title.strip(), self._title)

    def store_text(self, text: str, column: Column) -> str:
        return self.fit(fitting.escape(text, self._rules.escape_in_titles), column)

    def store_content(self, content: str) -> str:
        if self._rules.join_lines:
            content = fitting.join_lines(content)
        escaped = fitting.escape(fitting.storable(content), self._rules.escape)
        return fitting.cut_html(self._in_charset(escaped, self._content), self._content)

    def store_url(self, url: str | None, column: Column) -> str | None:
        """Return None for a URL that is too long: cut short, it would name another page."""
        spelled = self._in_charset(url or "", column, quote)
        return spelled if spelled and fitting.fits(spelled, column) else None

    def fit(self, text: str, column: Column) -> str:
        return fitting.cut_text(self._in_charset(text, column), column)

    def read_title(self, stored: str) -> str:
        if self._rules.escape_in_titles:
            stored = html.unescape(stored)
        elif self._title.charset:
            stored = _REFERENCE.sub(lambda found: html.unescape(found[0]), stored)
        return stored.strip()

    def read_content(self, stored: str) -> str:
        return self._rules.markup.sub("\n", stored) if self._rules.markup else stored

    def _in_charset(
        self, text: str, column: Column, spell: Callable[[str], str] = fitting.entities
    ) -> str:
        text = fitting.storable(text)
        if column.charset is None or text.isascii():
            return text
        if column.charset not in self._held:
            with self._database.reading() as connection:
                self._held[column.charset] = characters_of(connection, column.charset)
        return fitting.replace_lacking(text, self._held[column.charset], spell)


@dataclass
class Fields:
    """One article's fields. `title` and `content` are as they will be stored."""

    article: Article
    title: str
    content: str
    now: datetime
    spelling: TextEncoder
    lookups: Lookups
    id: int | None = None

    def value(self, template: Template, column: Column) -> Any:
        """Return what to write in `column`. None means that there is nothing to say."""
        value = template.render(lambda field: self._field(field, column))
        if value is None or template.only_field in ("title", "content"):
            return value
        if column.kind is ColumnKind.TEXT:
            return self.spelling.fit(str(value), column)
        if column.kind is ColumnKind.INTEGER and not re.fullmatch(r"-?\d+", str(value)):
            if template.only_field == "category":
                raise ConfigError(
                    f"The CMS keeps the category as a number, in the column {column.name}; "
                    f"give its id, not {value!r}"
                )
            return None
        return value

    def _field(self, field: Placeholder, column: Column) -> object:
        match field.name:
            case "id":
                return self.id
            case "title":
                return self.spelling.fit(self.title, column)
            case "content":
                return fitting.cut_html(self.content, column)
            case "title_hash":
                return hashes.title_hash(self.title)
            case "content_hash":
                return hashes.content_hash(self.content)
            case "source_url":
                return self.spelling.store_url(self.article.url, column)
            case "summary":
                return self.spelling.store_text(_summary(self.article.content), column)
            case "image":
                return self.spelling.store_url(_first_image(self.article.content), column)
            case "byline":
                name = self.article.author or self.lookups.author(None).get("name")
                return self.spelling.store_text(str(name), column) if name else None
            case "slug":
                return _slug(self.article.title, self.id)
            case name if name in TIMES:
                return self._time(field, column)
            case name:
                return self._looked_up(name, column)

    def _looked_up(self, name: str, column: Column) -> object:
        kind, _, attribute = name.partition(".")
        if kind == "author":
            record = self.lookups.author(self.article.author)
        else:
            record = self.lookups.find(kind, self.article.category if kind == "category" else None)
        if record and (attribute or "id") not in record:
            raise ConfigError(f"The profile uses {{{name}}}, but [{kind}]'s query gives none such")
        value = record.get(attribute or "id")
        # Without a query the name is the caller's own text, which may have been crawled.
        if isinstance(value, str) and attribute in ("", "name") and column.kind is ColumnKind.TEXT:
            return self.spelling.store_text(value, column)
        return value

    def _time(self, field: Placeholder, column: Column) -> int | str | None:
        clock = field.clock or ("unix" if column.kind is ColumnKind.INTEGER else "utc")
        moment = self.article.published_at if field.name != "now" else self.now
        if moment is not None and moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        if field.name == "date":
            # A CMS hides a article that is dated in the future.
            moment = min(max(moment or self.now, _EARLIEST), self.now)
        is_narrow = clock == "unix" or column.type == "timestamp"
        if moment is None or (field.name == "published" and not _in_range(moment, is_narrow)):
            return None
        if clock == "unix":
            return int(moment.timestamp())
        return _clock_text(moment.astimezone(self.lookups.zone() if clock == "local" else UTC))


def _in_range(moment: datetime, is_narrow: bool) -> bool:
    # MySQL's DATETIME begins with the year 1000.
    return _EARLIEST <= moment <= _LATEST if is_narrow else 1000 < moment.year < 9999


def _summary(content: str) -> str:
    text = _TAG.sub(lambda tag: " " if _BREAKS.fullmatch(tag[1]) else "", content)
    return " ".join(html.unescape(text).split())[:SUMMARY_CHARACTERS].rstrip()


def _first_image(content: str) -> str | None:
    found = _IMAGE.search(content)
    # Templates print this between quotes of either kind.
    return quote(html.unescape(found[1]), safe="%/:?&=#@+,;~") if found else None


def _slug(title: str, article_id: int | None) -> str:
    """Return `ascii-words-of-the-title-12`, which the id makes unique."""
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:SLUG_CHARACTERS].strip("-")
    return f"{words or 'post'}-{article_id}"
