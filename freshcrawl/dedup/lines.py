"""Articles as people and programs send them: JSON Lines, a JSON array or CSV."""

import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from freshcrawl.dedup import spreadsheet
from freshcrawl.dedup.article import Article, InvalidArticle, read_article
from freshcrawl.messages import Template
from freshcrawl.textfiles import decode_text

# The longest content, with every character written as a six-byte \u escape, and room to spare.
MAX_LINE_BYTES = 32 * 2**20
MAX_ARRAY_BYTES = 256 * 2**20  # an array is read whole, and the other formats a line at a time
_PADDING = "\ufeff\x1a \t\n\r"
_ARRAY_START = re.compile(r"\[\s*(?:[{\]]|$)")

_LINE = Template("input.line", "line {number}")
_ITEM = Template("input.item", "item {number}")
_WHOLE_FILE = Template("input.whole_file", "the file")
_LONG_LINE = Template("input.long_line", "the line is longer than {megabytes} MB")
_LONG_ARRAY = Template(
    "input.long_array",
    "the array is larger than {megabytes} MB; make JSON Lines of it with jq -c '.[]'",
)
_NOT_TEXT = Template("input.not_text", "not UTF-8, UTF-16 or GBK text")
_NOT_JSON = Template("input.not_json", "not JSON ({error}, at character {column})")
_NOT_JSON_AT_LINE = Template(
    "input.not_json_at_line", "not JSON ({error}, at character {column} of line {line})"
)
_TOO_COMPLEX = Template(
    "input.too_complex", "the JSON is nested too deeply or holds too long a number"
)
_NOT_AN_OBJECT = Template(
    "input.not_an_object", 'not a JSON object; write {{"url": …, "title": …, "content": …}}'
)
_NOT_A_STRING = Template("input.not_a_string", '"{name}" must be a string')

Values = Iterator[tuple[str, Any]]
"""Each article's place in its file, such as "line 3", with its JSON value or an InvalidArticle."""


def read_values(stream: io.BufferedReader, name: str = "") -> Values:
    """Read a file in the format that its `name` or its first line shows, and then close it.

    Except in an array, it waits for no line after that of an article.
    """
    # This only splits the lines. Bytes that are not UTF-8 pass through it unchanged, and each
    # article is decoded alone, so that a damaged one harms no other.
    encoding = json.detect_encoding(stream.peek(4)[:4])
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    text = io.TextIOWrapper(stream, encoding, errors)

    def encode(line: str) -> bytes:
        return line.encode(errors=errors)

    lines = iter(lambda: text.readline(MAX_LINE_BYTES + 1), "")
    head = []
    for line in lines:
        head.append(line)
        if line.strip(_PADDING):
            break
    first, lines = "".join(head).strip(_PADDING), chain(head, lines)
    if _ARRAY_START.match(first):
        yield from _items(encode("".join(head) + text.read(MAX_ARRAY_BYTES)))
    elif not first.startswith("{") and (
        spreadsheet.is_named_csv(name) or spreadsheet.is_start(first, encode)
    ):
        yield from spreadsheet.read_rows(lines, encode)
    else:
        yield from _json_lines(lines, encode)


def _json_lines(lines: Iterator[str], encode: Callable[[str], bytes]) -> Values:
    for number, line in enumerate(lines, 1):
        try:
            if len(encode(line.removesuffix("\n"))) > MAX_LINE_BYTES:
                while line and not line.endswith("\n"):
                    line = next(lines, "")
                raise InvalidArticle(_LONG_LINE(megabytes=MAX_LINE_BYTES // 2**20))
            if line := line.strip(_PADDING):
                yield _LINE(number=number), parse_json(encode(line))
        except InvalidArticle as error:
            yield _LINE(number=number), error


def _items(data: bytes) -> Values:
    try:
        if len(data) > MAX_ARRAY_BYTES:
            raise InvalidArticle(_LONG_ARRAY(megabytes=MAX_ARRAY_BYTES // 2**20))
        items = parse_json(data)
    except InvalidArticle as error:
        return iter([(_WHOLE_FILE(), error)])
    return ((_ITEM(number=number), item) for number, item in enumerate(items, 1))


def parse_json(data: bytes) -> Any:
    """Return the value of a JSON text, or raise InvalidArticle."""
    try:
        return json.loads(decode_text(data), strict=False)
    except UnicodeDecodeError:
        raise InvalidArticle(_NOT_TEXT()) from None
    except json.JSONDecodeError as error:
        if "\n" in error.doc.strip():
            problem = _NOT_JSON_AT_LINE(error=error.msg, column=error.colno, line=error.lineno)
        else:
            problem = _NOT_JSON(error=error.msg, column=error.pos + 1)
        raise InvalidArticle(problem) from None
    except (ValueError, RecursionError):
        raise InvalidArticle(_TOO_COMPLEX()) from None


def parse_article(value: Any, timezone: str | None = None) -> tuple[Article, list[str]]:
    """Return the article that a JSON value describes, with a warning for each unusable value.

    Raises InvalidArticle if it is no object, or if its URL, title or content is not a string.
    """
    if not isinstance(value, dict):
        raise InvalidArticle(_NOT_AN_OBJECT())
    given = {key.lower(): each for key, each in value.items()} | value
    url, title, content = (given.pop(key, None) for key in ("url", "title", "content"))
    if type(title) is int:
        title = str(title)
    for name, each in (("url", url), ("title", title), ("content", content)):
        if not isinstance(each, str | None):
            raise InvalidArticle(_NOT_A_STRING(name=name))
    article, warnings = read_article(given, timezone)
    return replace(article, title=title or "", content=content or "", url=url), warnings
