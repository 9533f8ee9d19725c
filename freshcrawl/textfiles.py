"""Reading the text files that people write, however their editor saved them."""

import json
import math
import os
import re
import secrets
import tomllib
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located
from freshcrawl.messages.translation import read_as

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_FILE_BYTES = 64 * 1024 * 1024  # some 800,000 URLs in a seeds file

# Matches a quoted string, which is kept as it is, or a space character that TOML rejects.
_ODD_SPACE = re.compile(r"""("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')|[\xa0\u3000\u200b]""")
_TOML_POSITION = re.compile(r"(?P<error>.*) \(at line (?P<line>\d+), column (?P<column>\d+)\)")

TOO_LARGE = Template("file.too_large", "larger than {megabytes} MB; split it")
CANNOT_READ = Template("file.cannot_read", "cannot be read ({cause}); check the path")
NOT_TEXT = Template("file.not_text", "not UTF-8, UTF-16 or GBK text; save it as UTF-8")
NOT_TOML = Template("file.not_toml", "not valid TOML: {error}; {advice}")
AT_POSITION = Template("file.at_position", "{error} (at line {line}, column {column})")
QUOTE_BACKSLASH = Template(
    "file.quote_backslash", "put text that holds a backslash in 'single quotes'"
)
REMOVE_FENCES = Template("file.remove_fences", "remove the ``` lines that were copied with it")
USE_ASCII = Template("file.use_ascii", "use the ASCII forms of quotes, commas, brackets and =")
LINE_FORMS = Template(
    "file.line_forms", 'write each line as key = "text", key = 12, key = true or key = ["a", "b"]'
)
_AT_END = Template("toml.at_end", "{error} (at end of document)")
# These repeat tomllib's English, by which they are recognised.
_PARSER_ERRORS = (
    Template("toml.newline_in_text", "Illegal character '\\n'"),
    Template("toml.newline_in_literal", "Found invalid character '\\n'"),
    Template("toml.illegal", "Illegal character {character}"),
    Template("toml.invalid_character", "Found invalid character {character}"),
    Template("toml.declared_twice", "Cannot declare {key} twice"),
    Template("toml.set_twice", "Cannot overwrite a value"),
    Template("toml.inline_twice", "Duplicate inline table key {key}"),
    Template("toml.no_equals", "Expected '=' after a key in a key/value pair"),
    Template("toml.open_header", "Expected ']' at the end of a table declaration"),
    Template("toml.open_list_header", "Expected ']]' at the end of an array declaration"),
    Template("toml.extra_text", "Expected newline or end of document after a statement"),
    Template("toml.expected", "Expected {character}"),
    Template("toml.bad_date", "Invalid date or datetime"),
    Template("toml.bad_hex", "Invalid hex value"),
    Template("toml.bad_key", "Invalid initial character for a key part"),
    Template("toml.bad_line", "Invalid statement"),
    Template("toml.bad_value", "Invalid value"),
    Template("toml.open_array", "Unclosed array"),
    Template("toml.open_table", "Unclosed inline table"),
    Template("toml.backslash", "Unescaped '\\' in a string"),
    Template("toml.open_text", "Unterminated string"),
)


def best_decoding(data: bytes, legacy_codecs: Sequence[str]) -> "CharsetMatch | None":
    """Return `data` read as Unicode or in one of `legacy_codecs`, or None if none is valid."""
    from charset_normalizer import from_bytes

    # The sample is tiny so that only validity decides. The library's guess from a longer sample
    # takes GBK for UTF-16 or UTF-8 for GBK in short texts, and costs half a millisecond a page.
    return from_bytes(
        data,
        cp_isolation=[json.detect_encoding(data).removesuffix("-sig"), *legacy_codecs],
        steps=1,
        chunk_size=2,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or GBK, with or without a BOM, and end every line with LF.

    Raises UnicodeDecodeError if the bytes are none of these.
    """
    if (match := best_decoding(data, ["gb18030"])) is None:
        raise UnicodeDecodeError("utf-8", data, 0, len(data), "not UTF-8, UTF-16 or GBK text")
    text = str(match).lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Traversable, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the text of a file, or raise a ConfigError that names it."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise ConfigError(located(path, TOO_LARGE(megabytes=max_bytes // 2**20)))
        return decode_text(data)
    except OSError as error:
        raise ConfigError(located(path, CANNOT_READ(cause=str(error.strerror)))) from None
    except UnicodeDecodeError:
        raise ConfigError(located(path, NOT_TEXT())) from None


def read_toml(path: Traversable) -> dict[str, Any]:
    """Return the tables of a TOML file, or raise a ConfigError that names it and the line."""
    text = read_text(path)
    try:
        return _parse_toml(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = NOT_TOML(error=toml_error(error), advice=_toml_advice(text, error))
        raise ConfigError(located(path, problem)) from None


def toml_error(error: Exception) -> str:
    """Return the parser's complaint as a message."""
    found = _TOML_POSITION.fullmatch(str(error))
    if found is None:
        cause = str(error).removesuffix(" (at end of document)")
        return _AT_END(error=read_as(cause, _PARSER_ERRORS)) if cause != str(error) else cause
    return AT_POSITION(**found.groupdict() | {"error": read_as(found["error"], _PARSER_ERRORS)})


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text from a web page or a Chinese keyboard has spaces that look like any other.
        return tomllib.loads(_ODD_SPACE.sub(lambda found: found[1] or " ", text))


def _toml_advice(text: str, error: Exception) -> str:
    if "Unescaped" in str(error) or "hex value" in str(error):
        return QUOTE_BACKSLASH()
    if "```" in text:
        return REMOVE_FENCES()
    if any(mark in text for mark in "“”‘’＝，【"):
        return USE_ASCII()
    return LINE_FORMS()


def write_whole(path: Path, data: bytes) -> None:
    """Neither the web server nor another worker ever sees half a file, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
