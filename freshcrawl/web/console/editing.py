"""Editing a source file, as text or through the form for its usual keys.

A file is checked before it is written, is replaced atomically, and keeps its comments.
"""

import hashlib
import shutil
import tempfile
import threading
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import tomlkit
from tomlkit.exceptions import TOMLKitError

from freshcrawl.config.login import hide_passwords
from freshcrawl.config.seeds import check_name, read_source, source_files
from freshcrawl.config.source import DedupConfig, Source
from freshcrawl.errors import ConfigError
from freshcrawl.messages import LOCATED, Message, Template, located, message_of
from freshcrawl.textfiles import read_text

MAX_FILE_BYTES = 2**20  # a browser's text box is of no use for more

_INVALID_TOML = Template("cannot_edit_toml", "not valid TOML: {error}")
_CHANGED_MEANWHILE = Template(
    "changed_meanwhile",
    "{file} was changed by someone else in the meantime; saving again overwrites their change",
)
_SOURCE_EXISTS = Template("source_exists", "the source {name} exists already; choose another name")
_NOT_WRITTEN = Template(
    "source_not_saved", "cannot be written ({cause}); check FRESHCRAWL_SEEDS_DIR"
)

_writing = threading.Lock()

FormValue = str | bool | list[str]


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def with_changes(text: str, changes: Mapping[str, FormValue]) -> str:
    """Return TOML with new values for dotted keys. An empty text or list removes its key."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise ConfigError(_INVALID_TOML(error=str(error))) from None
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        table: MutableMapping[str, Any] = document
        for parent in parents:
            if _key_as_written(table, parent) not in table:
                table[parent] = tomlkit.table()
            table = table[_key_as_written(table, parent)]
        if value in ("", []):
            table.pop(_key_as_written(table, key), None)
        elif isinstance(value, list):
            _set_list(table, _key_as_written(table, key), value)
        else:
            table[_key_as_written(table, key)] = (
                value if isinstance(value, bool) else _string(value)
            )
    return tomlkit.dumps(document)


def _key_as_written(table: Mapping[str, Any], key: str) -> str:
    """Return a key as the file has it, which may be in any case and with `-` for `_`."""
    return next((own for own in table if own.strip().lower().replace("-", "_") == key), key)


def _string(value: str) -> str:
    """Regular expressions read better without their backslashes doubled."""
    is_literal = "\\" in value and "'" not in value and value.isprintable()
    return tomlkit.string(value, literal=is_literal)


def _set_list(table: MutableMapping[str, Any], key: str, values: list[str]) -> None:
    """Change a list in place, so that the entries which stay keep their comments."""
    if not isinstance(table.get(key), list):
        table[key] = tomlkit.array()
    entries = table[key]
    for index in reversed(range(len(entries))):
        if entries[index] not in values:
            del entries[index]
    for index, value in enumerate(values):
        if value not in entries:
            entries.insert(index, _string(value))


def replace_file(name: str, file: Path, text: str, version: str) -> None:
    """Write a source's file, unless it has changed since the text of this version was shown."""
    with _writing:
        if version_of(hide_passwords(read_text(file))) != version:
            raise ConfigError(_CHANGED_MEANWHILE(file=file.name))
        _write(name, file, text)


def create_file(folder: Path, name: str, text: str) -> None:
    check_name(name)
    with _writing:
        if name.lower() in map(str.lower, source_files(folder)):
            raise ConfigError(_SOURCE_EXISTS(name=name))
        _write(name, folder / f"{name}.toml", text)


def _write(name: str, file: Path, text: str) -> None:
    """Write a draft, check it as a crawl would read it, and then rename it to the file."""
    target = file.resolve()  # a symbolic link stays one
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            draft = Path(scratch, file.name)
            draft.write_text(text, encoding="utf-8")
            try:
                read_source(name, [draft])
            except ConfigError as error:
                raise ConfigError(_without_place(message_of(error))) from None
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ConfigError(located(file, _NOT_WRITTEN(cause=str(error.strerror)))) from None


def _without_place(message: str) -> str:
    """Drop the path of the draft, with which the reader's errors begin."""
    if isinstance(message, Message) and message.template is LOCATED:
        return cast(str, message.arguments["problem"])
    return message


class InputType(StrEnum):
    TEXT = "text"
    LINES = "lines"
    SWITCH = "switch"
    CHOICE = "choice"


@dataclass(frozen=True)
class FormField:
    key: str  # dotted, as in the file
    input_type: InputType = InputType.TEXT
    example: str = ""
    choices: tuple[str, ...] = ()

    def read(self, form: Mapping[str, str]) -> FormValue:
        text = form.get(self.key, "")
        if self.input_type is InputType.LINES:
            return _lines(text)
        return bool(text) if self.input_type is InputType.SWITCH else text.strip()


FIELDSETS = {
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
        FormField("extract.next_page", example="a.next"),
        FormField("timezone", example="Asia/Shanghai"),
        FormField("extract.remove", InputType.LINES, ".ad"),
        FormField("extract.players", InputType.LINES, "video.example"),
    ),
    "dedup": (
        *(
            FormField(f"dedup.{name}", InputType.SWITCH)
            for name in ("url", "title", "content", "near", "shingles", "rewrites")
        ),
        FormField("dedup.strict_title", InputType.SWITCH),
        FormField("dedup.deferred", InputType.SWITCH),
        FormField("dedup.on_duplicate", InputType.CHOICE, choices=("skip", "overwrite")),
    ),
    "cms": (
        FormField("cms.category"),
        FormField("cms.author"),
        FormField("cms.draft", InputType.SWITCH),
    ),
}
FIELDS = [field for fieldset in FIELDSETS.values() for field in fieldset]


def values_of(source: Source, defaults: DedupConfig) -> dict[str, FormValue]:
    """Return what the form shows. A switch that the file does not set shows the setting's value."""
    effective = source.model_copy(update={"dedup": source.dedup.options(defaults)})
    return {field.key: _as_typed(attrgetter(field.key)(effective)) for field in FIELDS}


def _as_typed(value: str | bool | tuple[str, ...] | None) -> FormValue:
    """Return a value as an untouched form sends it back, so that it is not taken for a change."""
    if isinstance(value, tuple):
        return _lines("\n".join(value))
    return value if isinstance(value, bool) else (value or "").replace("\n", "").strip()


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def typed_in(form: Mapping[str, str]) -> dict[str, FormValue]:
    return {field.key: field.read(form) for field in FIELDS}
