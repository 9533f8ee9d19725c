"""The value that each column gets for an article, with the names in it looked up."""

import html
import json
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from html import unescape
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sqlalchemy import TextClause

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.messages.words import word
from freshcrawl.targets.slugs import SLUG_CHARACTERS, slug_of
from freshcrawl.targets.sql import hashes, php
from freshcrawl.targets.sql.columns import Column, ColumnKind, characters_of
from freshcrawl.targets.sql.fitting import (
    cut_html,
    cut_text,
    entities,
    escape,
    fits,
    join_lines,
    replace_unsupported,
    storable,
)
from freshcrawl.targets.sql.layout import TableLayout, TablePart
from freshcrawl.targets.sql.profile import (
    DETAIL_PLACEHOLDERS,
    TIME_PLACEHOLDERS,
    LookupQuery,
    Placeholder,
    SiteQuery,
    ValueTemplate,
)
from freshcrawl.wording import did_you_mean, one_line

BAD_QUERY = Template(
    "profile_fields.bad_query", "{profile}: {kind}.query: should select id and name"
)
_FOR_ARTICLES = Template("profile_fields.for_articles", "for articles")
_ADD_ONE = Template("profile_fields.add_one", "add one in its back office")
_UNKNOWN = Template("profile_fields.unknown", "The CMS has no {kind} {name}; {advice}")
_NOT_IN_QUERY = Template(
    "profile_fields.not_in_query",
    "The profile uses {{{name}}}, but [{kind}]'s query gives none such",
)
_CATEGORY_IS_NUMBER = Template(
    "profile_fields.category_is_number",
    "The CMS keeps the category as a number, in the column {column}; give its id, not {value}",
)


QueryRow = Mapping[str, object]

# A crawl may run for months, while editors delete categories and change the time zone.
_KEEP_SECONDS = 60
_NOT_AN_ID = "\0"  # begins the keys of an index that hold only names and aliases


class Lookups:
    """Finds categories, authors and the site's settings by the profile's queries, with a cache."""

    def __init__(self, database: Database, layout: TableLayout) -> None:
        self._database = database
        self._layout = layout
        self._indexes: dict[str, dict[str | None, QueryRow]] = {}
        self._answers: dict[tuple[str, str], bool] = {}
        self._expiry = 0.0
        self._uncommitted_in: int | None = None

    def forget(self, kind: str) -> None:
        self._indexes.pop(kind, None)

    def note_new_row(self) -> None:
        """Read everything again after this transaction, which may yet be rolled back."""
        self._uncommitted_in = self._database.transaction_number

    def named(self, kind: str, name: str) -> QueryRow | None:
        """Return the record with that name or alias. Unlike in `find`, 2025 is no id."""
        return self._match(kind, _NOT_AN_ID + name.strip())

    def find(self, kind: str, wanted: str | None = None) -> QueryRow:
        """Return the `category` or `author` with that id or name, or the `site`.

        Raises ConfigError if the CMS does not have it.
        """
        if (record := self._match(kind, wanted)) is None:
            self._indexes.pop(kind)  # it may have been added a moment ago
            if (record := self._match(kind, wanted)) is None:
                raise self._unknown(kind, wanted)
        return record

    def has_row(self, query: TextClause, name: str) -> bool:
        """Tell whether a query for `:name` finds anything. The answer lasts until a restart."""
        if (query.text, name) not in self._answers:
            with self._database.reading() as connection:
                found = connection.execute(query, {"name": name}).first()
            self._answers[query.text, name] = found is not None
        return self._answers[query.text, name]

    def author(self, byline: str | None) -> QueryRow:
        """Return the user that `byline` names, or the default: most bylines are no user's name."""
        return self._match("author", byline) or self.find("author")

    def zone(self) -> tzinfo:
        """Return the time zone that the CMS keeps its local times in."""
        site = self.find("site")
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(str(site.get("timezone") or ""))
        with suppress(ValueError):
            return timezone(timedelta(hours=float(str(site.get("utc_offset")))))
        return UTC

    def _match(self, kind: str, wanted: str | None) -> QueryRow | None:
        is_doubtful = self._uncommitted_in not in (None, self._database.transaction_number)
        if is_doubtful or time.monotonic() > self._expiry:
            self._indexes.clear()
            self._uncommitted_in = None
            self._expiry = time.monotonic() + _KEEP_SECONDS
        lookup: LookupQuery | SiteQuery = getattr(self._layout.profile, kind)
        name = wanted or getattr(lookup, "default", None)
        if lookup.query is None and kind != "site":
            return {"id": name, "name": name}
        if kind not in self._indexes:
            self._indexes[kind] = self._index(kind, lookup)
        return self._indexes[kind].get(None if name is None else _folded(name))

    def _index(self, kind: str, lookup: LookupQuery | SiteQuery) -> dict[str | None, QueryRow]:
        """Return the records by id, else name, else alias, and the default under None."""
        records = self.records(lookup.query)
        if kind == "site":
            return {None: records[0] if records else lookup.fallback}
        if records and not {"id", "name"} <= records[0].keys():
            profile = self._database.config.profile
            raise ConfigError(BAD_QUERY(profile=profile, kind=kind))
        if not records and lookup.fallback:
            records = [lookup.fallback]
        index: dict[str | None, QueryRow] = {None: records[0]} if records else {}
        for column in ("id", "name", "alias"):
            for record in records:
                if record.get(column) is not None:
                    index.setdefault(_folded(record[column]), record)
                    if column != "id":
                        index.setdefault(_NOT_AN_ID + _folded(record[column]), record)
        return index

    def _unknown(self, kind: str, wanted: str | None) -> ConfigError:
        names = {str(each["name"]) for each in self._indexes[kind].values() if each.get("name")}
        name = str(wanted or getattr(self._layout.profile, kind).default or _FOR_ARTICLES())
        advice = did_you_mean(name, names) if names else _ADD_ONE()
        return ConfigError(
            _UNKNOWN(kind=word(kind), name=repr(one_line(name, 80)), advice=one_line(advice))
        )

    def records(self, query: str | None) -> list[QueryRow]:
        """Return the rows of one of the profile's queries."""
        with self._database.reading() as connection:
            return [
                {name.lower(): value for name, value in row.items()}
                for statement in self._layout.statements(query)
                for row in connection.execute(statement).mappings()
            ]


def _folded(name: object) -> str:
    return unescape(str(name)).strip().casefold()


SUMMARY_CHARACTERS = 200
# The range of a 32-bit Unix time and of MySQL's TIMESTAMP, less a day for time zones.
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
_LATEST = datetime(2038, 1, 18, tzinfo=UTC)
_ANY_TAG = re.compile(r"""<(/?\w*+)(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+>""")
_BREAKS = re.compile(r"/?(?:p|br|div|li|h\d|t[dh]|blockquote|pre|figcaption)")
_IMAGE = re.compile(r'<img\b[^<>]*?\ssrc="([^"]+)"')
_TEXT_TYPE = re.compile(r"(?!.*\[\]$)(?:.*(?:char|text|clob|blob|string)|$)")
_VALUE_PATTERNS = {
    ColumnKind.INTEGER: r"-?\d{1,18}",
    ColumnKind.NUMBER: r"-?\d+(?:\.\d+)?",
    ColumnKind.BOOLEAN: r"true|false|0|1",
    ColumnKind.TIME: r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?",
}
_REFERENCE = re.compile(r"&#\d+;")


def blank(column: Column, now: datetime) -> object:
    """Return an empty value for a required column that the profile does not fill."""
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


def with_blanks(part: TablePart, values: dict[str, Any]) -> dict[str, Any]:
    """Add a blank for each column that must have a value and has none."""
    lacking = [column for column in part.required_columns if column.name not in values]
    if not lacking:
        return values
    now = datetime.now(UTC)
    return values | {column.name: blank(column, now) for column in lacking}


def _clock_text(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "seconds")


class TextEncoder:
    """Converts text to the form that one CMS stores (escapes, charset, length), and back."""

    def __init__(self, database: Database, layout: TableLayout) -> None:
        self._database = database
        self._rules = layout.profile.text
        self._supported: dict[str, frozenset[str]] = {}
        title, content = layout.column_of("title"), layout.column_of("content")
        assert title and content, "a profile that lacks them is refused when it is read"
        self._title, self._content = title, content

    def store_title(self, title: str) -> str:
        # A CHAR column drops the spaces at the end.
        return self.store_text(title.strip(), self._title)

    def store_text(self, text: str, column: Column) -> str:
        return self.fit(escape(text, self._rules.escape_in_titles), column)

    def store_content(self, content: str) -> str:
        if self._rules.join_lines:
            content = join_lines(content)
        escaped = escape(storable(content), self._rules.escape)
        return cut_html(self._in_charset(escaped, self._content), self._content)

    def store_url(self, url: str | None, column: Column) -> str | None:
        """Return None for a URL that is too long: cut short, it would name another page."""
        spelled = self._in_charset(url or "", column, quote)
        return spelled if spelled and fits(spelled, column) else None

    def store_whole(self, text: str, column: Column) -> str | None:
        """Return None for a name that is too long: cut short, it would be another name."""
        stored = self._in_charset(self._escaped(text), column)
        return stored if fits(stored, column) else None

    def store_php(self, value: object, column: Column) -> str | None:
        """Return a JSON value as PHP's `serialize` writes it, or None if that is too long."""
        text = php.serialize(self._escaped(value), lambda each: self._in_charset(each, column))
        return text if fits(text, column) else None

    def store_list(self, items: Sequence[str], column: Column) -> str:
        """Join with commas as many whole items as fit. An item's own commas become spaces."""
        plain = (" ".join(item.replace(",", " ").split()) for item in items)
        stored = [self._in_charset(self._escaped(item), column) for item in plain if item]
        while not fits(",".join(stored), column):
            stored.pop()
        return ",".join(stored)

    def store_json(self, value: object, column: Column) -> str | None:
        """Return None for JSON that is too long: cut short, it could not be parsed."""
        text = json.dumps(self._escaped(value), ensure_ascii=column.charset is not None)
        return text if fits(text, column) else None

    def _escaped(self, value: Any) -> Any:
        """Return a JSON value in which the CMS takes no text for markup."""
        if isinstance(value, Mapping):
            return {self._escaped(key): self._escaped(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._escaped(each) for each in value]
        return escape(value, self._rules.escape_in_titles) if isinstance(value, str) else value

    def fit(self, text: str, column: Column) -> str:
        return cut_text(self._in_charset(text, column), column)

    def read_title(self, stored: str) -> str:
        if self._rules.escape_in_titles:
            stored = html.unescape(stored)
        elif self._title.charset:
            stored = _REFERENCE.sub(lambda found: html.unescape(found[0]), stored)
        return stored.strip()

    def read_content(self, stored: str) -> str:
        return self._rules.markup.sub("\n", stored) if self._rules.markup else stored

    def _in_charset(self, text: str, column: Column, spell: Callable[[str], str] = entities) -> str:
        text = storable(text)
        if column.charset is None or text.isascii():
            return text
        if column.charset not in self._supported:
            with self._database.reading() as connection:
                self._supported[column.charset] = characters_of(connection, column.charset)
        return replace_unsupported(text, self._supported[column.charset], spell)


@dataclass
class ColumnValues:
    """Fills a profile's placeholders for one article. `title` and `content` are as stored."""

    article: Article
    title: str
    content: str
    now: datetime
    encoder: TextEncoder
    lookups: Lookups
    id: int | None = None

    def value(self, template: ValueTemplate, column: Column) -> Any:
        """Return what to write in `column`, or None if the article has no value for it."""
        value = template.render(lambda field: self._either(field, column))
        if value is None or template.only_field in ("title", "content"):
            return value
        if column.kind is ColumnKind.TEXT:
            return self.encoder.fit(str(value), column)
        if column.kind is ColumnKind.INTEGER and not re.fullmatch(r"-?\d+", str(value)):
            if template.only_field == "category":
                check_category(value, column)
            return None
        return value

    def category(self) -> QueryRow:
        return self.lookups.find("category", self.article.category)

    def _either(self, field: Placeholder, column: Column) -> object:
        value = self._field(field, column)
        return self._field(field.otherwise, column) if value is None and field.otherwise else value

    def _field(self, field: Placeholder, column: Column) -> object:
        match field.name:
            case "id":
                return self.id
            case "title":
                return self.encoder.fit(self.title, column)
            case "content":
                return cut_html(self.content, column)
            case "title_hash":
                return hashes.title_hash(self.title)
            case "content_hash":
                return hashes.content_hash(self.content)
            case "source_url":
                return self.encoder.store_url(self.article.url, column)
            case "summary":
                own = self.article.summary if "summary" in self.article.post.details else None
                return self.encoder.store_text(own or _summary(self.article.content), column)
            case "image":
                cover = "cover" in self.article.post.details and self._detail("cover", column)
                return cover or self.encoder.store_url(_first_image(self.article.content), column)
            case "byline":
                name = self.article.author or self.lookups.author(None).get("name")
                return self.encoder.store_text(str(name), column) if name else None
            case "slug":
                return self._numbered_slug(column) or _slug(self.article.title, self.id)
            case "numbered_slug":
                return self._numbered_slug(column)
            case "extra" if field.is_formatted:
                extra = self.article.custom_fields
                return self.encoder.store_php(extra, column) if extra else None
            case name if name in TIME_PLACEHOLDERS:
                return self._time(field, column)
            case name if name.partition(".")[0] in DETAIL_PLACEHOLDERS:
                return self._detail(name, column)
            case name:
                return self._looked_up(name, column)

    def _numbered_slug(self, column: Column) -> str | None:
        """Return the slug that the source asks for, made unique by the article's id."""
        words = self.readable_slug(column)
        return f"{words}-{self.id}" if words else None

    def readable_slug(self, column: Column) -> str:
        """Return the title's words if the source asks for them, leaving room for an id."""
        if not self.article.post.slug:
            return ""
        room = (column.max_chars or 2 * SLUG_CHARACTERS) - len(f"-{self.id}")
        return slug_of(self.article.title, min(room, SLUG_CHARACTERS))

    def _detail(self, placeholder: str, column: Column) -> str | None:
        name, _, key = placeholder.partition(".")
        value = getattr(self.article, DETAIL_PLACEHOLDERS[name]) or None
        if key and value:
            value = value.get(key)
        if name == "cover" and (file := self.article.cover_file):
            value = file.link or value
        return self.stored(value, column, is_url=name == "cover")

    def stored(self, value: Any, column: Column, is_url: bool = False) -> str | None:
        """Return a detail as the column holds it, or None if it does not suit the column."""
        if value is None:
            return None
        if column.kind is ColumnKind.JSON:
            return self.encoder.store_json(value, column)
        if is_url:
            text = self.encoder.store_url(value, column)
        elif isinstance(value, tuple):
            text = self.encoder.store_list(value, column)
        elif isinstance(value, str):
            text = self.encoder.store_text(value, column)
        else:
            text = self.encoder.store_json(value, column)
        return text if text and _takes(column, text) else None

    def _looked_up(self, name: str, column: Column) -> object:
        kind, _, attribute = name.partition(".")
        if kind == "author":
            record = self.lookups.author(self.article.author)
        else:
            record = self.category() if kind == "category" else self.lookups.find(kind)
        if record and (attribute or "id") not in record:
            raise ConfigError(_NOT_IN_QUERY(name=name, kind=kind))
        value = record.get(attribute or "id")
        # Without a query the name is the caller's own text, which may have been crawled.
        if isinstance(value, str) and attribute in ("", "name") and column.kind is ColumnKind.TEXT:
            return self.encoder.store_text(value, column)
        return value

    def _time(self, field: Placeholder, column: Column) -> int | str | None:
        clock = field.clock or ("unix" if column.kind is ColumnKind.INTEGER else "utc")
        moment = self.article.published_at if field.name != "now" else self.now
        if field.name == "date":
            moment = self.article.released_at or moment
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


def check_category(value: object, column: Column) -> None:
    """Raise ConfigError if `column` holds numbers, and the category is a name."""
    if column.kind is ColumnKind.INTEGER and not re.fullmatch(r"-?\d+", str(value)):
        raise ConfigError(
            _CATEGORY_IS_NUMBER(column=column.name, value=repr(one_line(str(value), 60)))
        )


def _takes(column: Column, text: str) -> bool:
    """Whether the column's type takes the text. A detail must not make the CMS refuse its row."""
    if column.choices:
        return text in column.choices
    pattern = _VALUE_PATTERNS.get(column.kind)
    return bool(re.fullmatch(pattern, text, re.ASCII) if pattern else _TEXT_TYPE.match(column.type))


def _in_range(moment: datetime, is_narrow: bool) -> bool:
    # MySQL's DATETIME begins with the year 1000.
    return _EARLIEST <= moment <= _LATEST if is_narrow else 1000 < moment.year < 9999


def _summary(content: str) -> str:
    text = _ANY_TAG.sub(lambda tag: " " if _BREAKS.fullmatch(tag[1]) else "", content)
    return " ".join(html.unescape(text).split())[:SUMMARY_CHARACTERS].rstrip()


def _first_image(content: str) -> str | None:
    found = _IMAGE.search(content)
    # Templates print this between quotes of either kind.
    return quote(html.unescape(found[1]), safe="%/:?&=#@+,;~") if found else None


def _slug(title: str, article_id: int | None) -> str:
    """Return `ascii-words-of-the-title-12`, which the id makes unique."""
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:SLUG_CHARACTERS].strip("-")
    return f"{words or 'post'}-{article_id}"
