"""Editing a source file, as text or key by key.

A file is checked before it is written, is replaced atomically, and keeps its comments.
"""

import hashlib
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any, cast

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT

from freshcrawl.config.passwords import MASK, has_mask, hide_passwords
from freshcrawl.config.seeds import check_name, check_source, read_source, source_files
from freshcrawl.config.source import Source, list_tables
from freshcrawl.errors import ConfigError
from freshcrawl.messages import LOCATED, Message, Template, located, message_of
from freshcrawl.textfiles import read_text

MAX_FILE_BYTES = 2**20  # a browser's text box is of no use for more

_INVALID_TOML = Template("cannot_edit_toml", "not valid TOML: {error}")
CHANGED_MEANWHILE = Template(
    "changed_meanwhile",
    "{file} was changed by someone else in the meantime; saving again overwrites their change",
)
_SOURCE_EXISTS = Template("source_exists", "the source {name} exists already; choose another name")
_NOT_WRITTEN = Template(
    "source_not_saved", "cannot be written ({cause}); check FRESHCRAWL_SEEDS_DIR"
)
_PASSWORD_LOST = Template(
    "password_lost", "{mask} stands for a password that is not known here; type it again"
)

_writing = threading.Lock()

FormValue = str | int | bool | list[str] | dict[str, str]


def version_of(text: str) -> str:
    return hashlib.sha256(hide_passwords(text).encode()).hexdigest()[:16]


def parse_toml(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise ConfigError(_INVALID_TOML(error=str(error))) from None


def source_in(name: str, text: str) -> Source:
    """Return the source that a file with this text would be, or raise a ConfigError."""
    _check_passwords(text)
    try:
        return check_source(name, parse_toml(text).unwrap(), name)
    except ConfigError as error:
        raise ConfigError(_without_place(message_of(error))) from None


def _check_passwords(text: str) -> None:
    if has_mask(text):
        raise ConfigError(_PASSWORD_LOST(mask=MASK))


def with_changes(text: str, changes: Mapping[str, FormValue]) -> str:
    """Return TOML with new values for dotted keys such as `lists.0.url`. An empty one goes."""
    document = parse_toml(text)
    # The last list goes first, so that the others keep their numbers.
    dropped = [key for key in changes if re.fullmatch(r"lists\.\d+", key)]
    for dotted, value in changes.items():
        if dotted not in dropped:
            *parents, key = dotted.split(".")
            table = _table_at(document, parents)
            _set(table, key_as_written(table, key), value)
    for at in sorted((int(key.partition(".")[2]) for key in dropped), reverse=True):
        del _lists(document)[at]
    for key in (key_as_written(document, name) for name in ("login", "lists")):
        if key in document and not document[key]:
            del document[key]
    return tomlkit.dumps(document)


def key_as_written(table: Mapping[str, Any], key: str) -> str:
    """Return a key as the file has it, which may be in any case and with `-` for `_`."""
    return next((own for own in table if own.strip().lower().replace("-", "_") == key), key)


def _table_at(document: tomlkit.TOMLDocument, path: list[str]) -> MutableMapping[str, Any]:
    table: MutableMapping[str, Any] = document
    if path[:1] == ["lists"]:
        lists = _lists(document)
        if int(path[1]) == len(lists):
            lists.append(tomlkit.table())
        return cast(MutableMapping[str, Any], lists[int(path[1])])
    for name in path:
        if key_as_written(table, name) not in table:
            table[name] = tomlkit.table()
        table = table[key_as_written(table, name)]
    return table


def _lists(document: tomlkit.TOMLDocument) -> AoT:
    """Return the lists as `[[lists]]`, in whichever way the file has them."""
    key = key_as_written(document, "lists")
    if not isinstance(document.get(key), AoT):
        tables = tomlkit.aot()
        tables.extend(map(tomlkit.item, list_tables(document.unwrap().get(key, []))))
        document.pop(key, None)
        document[key] = tables
    return cast(AoT, document[key])


def _set(table: MutableMapping[str, Any], key: str, value: FormValue) -> None:
    if value in ("", [], {}):
        table.pop(key, None)
    elif isinstance(value, list):
        _set_list(table, key, value)
    elif isinstance(value, dict):
        _set_pairs(table, key, value)
    else:
        table[key] = _string(value) if isinstance(value, str) else value


def _set_pairs(table: MutableMapping[str, Any], key: str, pairs: dict[str, str]) -> None:
    """Change a table in place, which keeps its comments, unless that would change the order."""
    old = table.get(key)
    kept = [name for name in old if name in pairs] if isinstance(old, dict) else None
    if kept != list(pairs)[: len(kept or ())]:
        table.pop(key, None)
        table[key] = tomlkit.inline_table()  # a [table] among dotted keys would take them in
    entries = table[key]
    for name in [name for name in entries if name not in pairs]:
        del entries[name]
    for name, value in pairs.items():
        if entries.get(name) != value:
            entries[name] = _string(value)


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
        if version_of(read_text(file)) != version:
            raise ConfigError(CHANGED_MEANWHILE(file=file.name))
        _write(name, file, text)


def create_file(folder: Path, name: str, text: str) -> None:
    check_name(name)
    with _writing:
        if name.lower() in map(str.lower, source_files(folder)):
            raise ConfigError(_SOURCE_EXISTS(name=name))
        _write(name, folder / f"{name}.toml", text)


def _write(name: str, file: Path, text: str) -> None:
    """Write a draft, check it as a crawl would read it, and then rename it to the file."""
    _check_passwords(text)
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
