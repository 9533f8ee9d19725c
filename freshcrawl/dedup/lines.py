"""Articles as JSON: the lines of `publish`, and the bodies of the HTTP gate's requests."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from freshcrawl.dedup.article import Article, InvalidArticle, read_article
from freshcrawl.textfiles import decode_text

# The longest content, with every character written as a six-byte \u escape, and room to spare.
MAX_LINE_BYTES = 32 * 2**20
_PADDING = "\ufeff\x1a \t\n\r"


def read_articles(
    stream: io.BufferedReader, warn: Callable[[int, str], None], timezone: str | None = None
) -> Iterator[tuple[int, Article | InvalidArticle]]:
    """Yield the number of each line that is not blank, with its article or its problem.

    It waits for no later line. `warn` is called with the line's number and each warning.
    """
    # This only splits the lines. Bytes that are not UTF-8 pass through it unchanged, and each line
    # is decoded alone, so that a damaged line harms no other.
    encoding = json.detect_encoding(stream.peek(4)[:4])
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    text = io.TextIOWrapper(stream, encoding, errors)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
        try:
            if len(line.removesuffix("\n").encode(errors=errors)) > MAX_LINE_BYTES:
                while line and not line.endswith("\n"):
                    line = text.readline(MAX_LINE_BYTES)
                raise InvalidArticle(f"the line is longer than {MAX_LINE_BYTES // 2**20} MB")
            if line := line.strip(_PADDING):
                given = parse_json(line.encode(errors=errors))
                article, warnings = parse_article(given, timezone)
                for warning in warnings:
                    warn(number, warning)
                yield number, article
        except InvalidArticle as error:
            yield number, error


def parse_json(data: bytes) -> Any:
    """Return the value of a JSON text, or raise InvalidArticle."""
    try:
        return json.loads(decode_text(data), strict=False)
    except UnicodeDecodeError:
        raise InvalidArticle("not UTF-8, UTF-16 or GBK text") from None
    except json.JSONDecodeError as error:
        if error.doc == "[":
            raise InvalidArticle(
                "not JSON Lines but an array; convert it with jq -c '.[]'"
            ) from None
        raise InvalidArticle(f"not JSON ({error.msg}, at character {error.pos + 1})") from None
    except (ValueError, RecursionError):
        raise InvalidArticle("the JSON is nested too deeply or holds too long a number") from None


def parse_article(value: Any, timezone: str | None = None) -> tuple[Article, list[str]]:
    """Return the article that a JSON value describes, with a warning for each unusable value.

    Raises InvalidArticle if it is no object, or if its URL, title or content is not a string.
    """
    if not isinstance(value, dict):
        raise InvalidArticle('not a JSON object; write {"url": …, "title": …, "content": …}')
    given = {key.lower(): each for key, each in value.items()} | value
    url, title, content = (given.pop(key, None) for key in ("url", "title", "content"))
    if type(title) is int:
        title = str(title)
    for name, each in (("url", url), ("title", title), ("content", content)):
        if not isinstance(each, str | None):
            raise InvalidArticle(f'"{name}" must be a string')
    article, warnings = read_article(given, timezone)
    return replace(article, title=title or "", content=content or "", url=url), warnings
