"""The form for a source's rules. It covers the usual keys, and the file's text covers the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter

from freshcrawl.config.source import DedupConfig, Source
from freshcrawl.web.console.editing import Value


class Shape(StrEnum):
    TEXT = "text"
    LINES = "lines"
    SWITCH = "switch"
    CHOICE = "choice"


@dataclass(frozen=True)
class FormField:
    key: str  # dotted, as in the file
    shape: Shape = Shape.TEXT
    example: str = ""
    choices: tuple[str, ...] = ()

    def read(self, form: Mapping[str, str]) -> Value:
        text = form.get(self.key, "")
        if self.shape is Shape.LINES:
            return _lines(text)
        return bool(text) if self.shape is Shape.SWITCH else text.strip()


GROUPS = {
    "links": (
        FormField("start_urls", Shape.LINES, "https://news.example/"),
        FormField("links.articles", Shape.LINES, r"/\d{4}/\d+\.html$"),
        FormField("links.deny", Shape.LINES, "/tag/"),
    ),
    "extract": (
        FormField("extract.title", example="h1"),
        FormField("extract.content", example="div.article"),
        FormField("extract.published", example="span.time"),
        FormField("extract.author", example="span.author"),
        FormField("extract.next_page", example="a.next"),
        FormField("timezone", example="Asia/Shanghai"),
        FormField("extract.remove", Shape.LINES, ".ad"),
    ),
    "dedup": (
        *(FormField(f"dedup.{name}", Shape.SWITCH) for name in ("url", "title", "content", "near")),
        FormField("dedup.strict_title", Shape.SWITCH),
        FormField("dedup.deferred", Shape.SWITCH),
        FormField("dedup.on_duplicate", Shape.CHOICE, choices=("skip", "overwrite")),
    ),
    "cms": (
        FormField("cms.category"),
        FormField("cms.author"),
        FormField("cms.draft", Shape.SWITCH),
    ),
}
FIELDS = [field for group in GROUPS.values() for field in group]


def values_of(source: Source, defaults: DedupConfig) -> dict[str, Value]:
    """Return what the form shows. A switch that the file does not set shows the setting's value."""
    effective = source.model_copy(update={"dedup": source.dedup.options(defaults)})
    return {field.key: _as_typed(attrgetter(field.key)(effective)) for field in FIELDS}


def _as_typed(value: str | bool | tuple[str, ...] | None) -> Value:
    """Return a value as an untouched form sends it back, so that it is not taken for a change."""
    if isinstance(value, tuple):
        return _lines("\n".join(value))
    return value if isinstance(value, bool) else (value or "").replace("\n", "").strip()


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def typed_in(form: Mapping[str, str]) -> dict[str, Value]:
    return {field.key: field.read(form) for field in FIELDS}
