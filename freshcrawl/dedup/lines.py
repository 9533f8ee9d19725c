"""The input of `publish`: one article in JSON on each line."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

from freshcrawl.dedup.article import Article, InvalidArticle
from freshcrawl.textfiles import decode_text

# The longest content, with every character written as a six-byte \u escape, and room to spare.
MAX_LINE_BYTES = 32 * 2**20
_PADDING = "\ufeff\x1a \t\n\r"


def read_articles(stream: io.BufferedReader) -> Iterator[tuple[int, Article | InvalidArticle]]:
    """Yield the number of each line that is not blank, with its article or its fault."""
    encoding = _wide_encoding(stream.peek(2)[:2])
    # Latin-1 hands bytes through as they are, so that one damaged line harms no other.
    text = io.TextIOWrapper(stream, encoding or "latin-1", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
        if len(line) > MAX_LINE_BYTES and not line.endswith("\n"):
            while (rest := text.readline(MAX_LINE_BYTES)) and not rest.endswith("\n"):
                pass
            yield number, InvalidArticle(f"the line is longer than {MAX_LINE_BYTES // 2**20} MB")
            continue
        try:
            if decoded := (line if encoding else _decode(line)).strip(_PADDING):
                yield number, parse_article(parse_json(decoded))
        except InvalidArticle as unfit:
            yield number, unfit


def _wide_encoding(start: bytes) -> str | None:
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if start.count(0) == 1 and len(start) == 2:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return None


def _decode(line: str) -> str:
    try:
        return decode_text(line.encode("latin-1"))
    except UnicodeDecodeError:
        raise InvalidArticle("not UTF-8, UTF-16 or GBK text") from None


def parse_json(line: str) -> Any:
    """Return the value of a line of JSON, or raise Unfit."""
    try:
        return json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        if line == "[":
            raise InvalidArticle(
                "not JSON Lines but an array; convert it with jq -c '.[]'"
            ) from None
        raise InvalidArticle(f"not JSON ({error.msg}, at character {error.pos + 1})") from None
    except (ValueError, RecursionError):
        raise InvalidArticle("the JSON is nested too deeply or holds too long a number") from None


def parse_article(value: Any) -> Article:
    """Return the article that a parsed line describes, or raise Unfit."""
    if not isinstance(value, dict):
        raise InvalidArticle('not a JSON object; write {"url": …, "title": …, "content": …}')
    given = {key.lower(): each for key, each in value.items()} | value
    url, title, content = (given.get(key) for key in ("url", "title", "content"))
    if type(title) is int:
        title = str(title)
    for name, each in (("url", url), ("title", title), ("content", content)):
        if not isinstance(each, str | None):
            raise InvalidArticle(f'"{name}" must be a string')
    return Article(title or "", content or "", url)
