"""The forms for a source's keys: their fields, what they show of a file, and what they change."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, cast
from urllib.parse import urlencode

from starlette.datastructures import ImmutableMultiDict

from freshcrawl.config.passwords import MASK, hide_passwords
from freshcrawl.config.posts import requested_details
from freshcrawl.config.source import DEFAULT_CREDIT, CmsTable, DedupConfig, list_tables
from freshcrawl.web.console.editing import FormValue, key_as_written, parse_toml, with_changes

_Posted = ImmutableMultiDict[str, str]


class InputType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    SECRET = "secret"
    LINES = "lines"
    PAIRS = "pairs"
    SWITCH = "switch"
    CHOICE = "choice"


@dataclass(frozen=True)
class FormField:
    """`key` is dotted as in the file. `as_text` words a value that the file has as no string."""

    key: str
    input_type: InputType = InputType.TEXT
    example: str = ""
    choices: tuple[str, ...] = ()
    as_text: Callable[[Any], str] = str

    @property
    def code(self) -> str:
        """The end of the codes of its texts."""
        return "_".join(part for part in self.key.split(".") if not part.isdigit())

    def read(self, form: _Posted) -> FormValue:
        text = form.get(self.key, "")
        match self.input_type:
            case InputType.SWITCH:
                return bool(text)
            case InputType.PAIRS:
                keys, values = form.getlist(self.key), form.getlist(f"{self.key}:value")
                return self._pairs(list(zip(keys, values, strict=False)))
            case InputType.LINES:
                return self.shown(text.splitlines())
        return self.shown(text)

    def shown(self, value: Any) -> FormValue:
        """Return a value as an untouched form sends it back, so that it is no change."""
        match self.input_type:
            case InputType.SWITCH:
                return value is True or str(value).lower() in ("1", "on", "true", "yes")
            case InputType.PAIRS:
                pairs = value.items() if isinstance(value, Mapping) else value
                pairs = pairs if isinstance(value, Mapping | list) else ()
                return self._pairs([(str(key), str(each)) for key, each in pairs])
            case InputType.LINES:
                text = "\n".join(map(str, value)) if isinstance(value, list) else value or ""
                return [line.strip() for line in text.splitlines() if line.strip()]
        text = "" if value is None else value if isinstance(value, str) else self.as_text(value)
        if self.input_type is InputType.SECRET:
            return text
        text = text.replace("\n", "").strip()
        is_number = self.input_type is InputType.NUMBER and text.isdecimal() and len(text) < 10
        return int(text) if is_number else text.lower() if self.choices else text

    def _pairs(self, rows: list[tuple[str, str]]) -> dict[str, str]:
        """A key that is typed again gets a space behind it, so that the form keeps both rows."""
        pairs: dict[str, str] = {}
        for row in rows:
            # Spaces are a part of a text to replace.
            key, value = row if self.key.startswith("extract.") else map(str.strip, row)
            while key in pairs:
                key += " "
            if key.strip() or value or row[0]:
                pairs[key] = value
        return pairs

    def repeated_key(self, form: _Posted) -> str | None:
        keys = form.getlist(self.key) if self.input_type is InputType.PAIRS else []
        return next((key for at, key in enumerate(keys) if key and key in keys[:at]), None)


def _switches(*keys: str) -> Iterator[FormField]:
    return (FormField(key, InputType.SWITCH) for key in keys)


_FIELDSETS = {
    "links": (
        FormField("start_urls", InputType.LINES, "https://news.example/"),
        FormField("links.articles", InputType.LINES, r"/\d{4}/\d+\.html$"),
        FormField("links.deny", InputType.LINES, "/tag/"),
    ),
    "extract": (
        FormField("extract.title", example="h1"),
        FormField("extract.content", example="div.article"),
        FormField("extract.published", example="span.time"),
        FormField("extract.author", example="span.author"),
        FormField("extract.category", example=".breadcrumb a"),
        FormField("extract.tags", example=".tags a"),
        FormField("extract.next_page", example="a.next"),
        FormField("timezone", example="Asia/Shanghai"),
        FormField("extract.remove", InputType.LINES, ".ad"),
        FormField("extract.players", InputType.LINES, "video.example"),
    ),
    "dedup": (
        *_switches("dedup.url", "dedup.title", "dedup.content", "dedup.near", "dedup.shingles"),
        *_switches("dedup.rewrites", "dedup.strict_title", "dedup.deferred"),
        FormField("dedup.on_duplicate", InputType.CHOICE, choices=("skip", "overwrite")),
    ),
    "filter": (
        FormField("filter.since", example="30d"),
        FormField("filter.min_length", InputType.NUMBER, "200"),
        FormField("filter.include", InputType.LINES),
        FormField("filter.exclude", InputType.LINES),
        *_switches("skip_reserved"),
    ),
    "cleaning": (
        FormField("extract.remove_lines", InputType.LINES),
        FormField("extract.replace", InputType.PAIRS),
        FormField("extract.substitute", InputType.PAIRS),
        *_switches("extract.strip_links"),
    ),
    "list": (
        FormField("url", example="https://news.example/list_{page}.html"),
        FormField("first_page", InputType.NUMBER, "1"),
        FormField("last_page", InputType.NUMBER),
        FormField("page_size", InputType.NUMBER),
        FormField("form", example="p={page}", as_text=lambda form: urlencode(form, safe="{}")),
        FormField(
            "json",
            example='{"page": "{page}"}',
            as_text=lambda body: json.dumps(body, ensure_ascii=False, default=str),
        ),
        FormField("items", example="data.rows"),
        FormField("link", example="/news/{id}.html"),
        FormField("next", example="paging.cursor"),
    ),
    "categories": (
        FormField("cms.categories", InputType.PAIRS),
        *_switches("cms.match_categories", "cms.create_categories"),
    ),
    "cms": (FormField("cms.category"), FormField("cms.author"), *_switches("cms.draft")),
    "post": (
        *_switches("cms.tags", "cms.summary", "cms.cover", "cms.slug"),
        *_switches("images.download", "attachments.download"),
        FormField("cms.credit", example=DEFAULT_CREDIT, as_text=lambda on: DEFAULT_CREDIT * on),
    ),
    "pace": (
        FormField("cms.per_day", InputType.NUMBER, "20"),
        FormField("cms.hours", example="08:00-22:00"),
    ),
    "visits": (
        FormField("delay", example="2s"),
        FormField("concurrency", InputType.NUMBER),
        FormField("schedule.shortest", example="10m"),
        FormField("schedule.longest", example="7d"),
    ),
    "login": (
        FormField("login.url", example="https://news.example/login"),
        FormField("login.user"),
        FormField("login.password", InputType.SECRET),
        FormField("login.logged_out"),
        FormField("login.form", InputType.PAIRS),
    ),
    "requests": (
        FormField("cookies", InputType.SECRET, "sid=…; token=…", as_text=lambda _: MASK),
        FormField("proxy", example="http://user:password@host:8080"),
        FormField("headers", InputType.PAIRS),
        *_switches("render"),
    ),
}
FORMS = {
    "rules": ("links", "extract", "dedup"),
    "cleaning": ("filter", "cleaning"),
    "lists": ("list",),
    "categories": ("categories",),
    "publishing": ("cms", "post"),
    "pace": ("pace", "visits"),
    "access": ("login", "requests"),
}
"""The kinds of fieldset that each form has."""
_FOLLOWING = ("match_categories", "summary", "cover", "slug")  # on if a whole post is asked for


@dataclass(frozen=True)
class Fieldset:
    kind: str
    fields: tuple[FormField, ...]
    number: int = 0  # of a list, from 1

    def is_in(self, form: _Posted) -> bool:
        """A switch that is off is not sent, so each fieldset has a field of another type."""
        return any(field.key in form for field in self.fields)


class SourceForms:
    """The forms for one text of a source file. No value that they show holds a password."""

    def __init__(self, text: str, dedup: DedupConfig) -> None:
        self._text, self._dedup = text, dedup
        self._keys = parse_toml(hide_passwords(text)).unwrap()

    def fieldsets(self, form: str) -> list[Fieldset]:
        """The form of lists has a fieldset for each, and an empty one for a new list."""
        if form != "lists":
            return [Fieldset(kind, _FIELDSETS[kind]) for kind in FORMS[form]]
        return [
            Fieldset(
                "list",
                tuple(replace(f, key=f"lists.{at}.{f.key}") for f in _FIELDSETS["list"]),
                at + 1,
            )
            for at in range(len(self._written("lists") or ()) + 1)
        ]

    def value(self, field: FormField) -> FormValue:
        written = self._written(field.key)
        return field.shown(self._default(field.key) if written is None else written)

    def lines(self, key: str) -> list[str]:
        """Return the values of a key that takes one text or several."""
        return cast(list[str], self.value(FormField(key, InputType.LINES)))

    def posted_fields(self, form: _Posted) -> list[FormField]:
        return [
            field
            for name in FORMS
            for fieldset in self.fieldsets(name)
            if fieldset.is_in(form)
            for field in fieldset.fields
            if field.key in form or field.input_type is InputType.SWITCH
        ]

    def edited(self, form: _Posted) -> str:
        """Return the text with the keys that the form has changed. Masks stay masks."""
        fields = self.posted_fields(form)
        changes = self._changes(fields, form)
        for key in [key for key in changes if key.startswith("lists.") and key.endswith(".url")]:
            if not changes[key]:
                changes[key.removesuffix(".url")] = ""
        changed = SourceForms(with_changes(self._text, changes), self._dedup)
        # Turning on one switch changes the default of others, which must stay as they were sent.
        switches = [field for field in fields if field.input_type is InputType.SWITCH]
        return with_changes(changed._text, changed._changes(switches, form))

    def _changes(self, fields: list[FormField], form: _Posted) -> dict[str, FormValue]:
        return {f.key: typed for f in fields if (typed := f.read(form)) != self.value(f)}

    def _written(self, dotted: str) -> Any:
        value: Any = self._keys
        for part in dotted.split("."):
            if isinstance(value, list) and part.isdigit():
                value = value[int(part)] if int(part) < len(value) else None
            else:
                value = value.get(key_as_written(value, part)) if isinstance(value, dict) else None
            value = list_tables(value) if part == "lists" else value
        return value

    def _default(self, key: str) -> Any:
        table, _, name = key.partition(".")
        if table == "dedup":
            return getattr(self._dedup, name)
        if table == "cms" and name in _FOLLOWING:
            asked = {
                k: self._written(f"cms.{k}") for k in ("categories", "create_categories", "tags")
            }
            return "summary" in requested_details(CmsTable.model_construct(None, **asked))
        return None
