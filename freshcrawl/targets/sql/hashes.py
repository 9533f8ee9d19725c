"""The values of the hash columns, which operators' own SQL and PHP compute the same way.

    $kept = preg_replace('/[\\s\\p{P}\\p{S}]+/u', '', $title);         // or strip_tags($content)
    $hash = md5(mb_substr($kept, 0, 40, 'UTF-8'));                  // or 500

The gate does not decide by them: articles with a long shared preamble collide.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator

TITLE_CHARACTERS = 40
CONTENT_CHARACTERS = 500

# What strip_tags() removes. A `<` before white space is text, a `>` inside quotes ends no tag,
# tags may nest, and one that never ends takes the rest with it.
_OPENING = r"<(?![ \t\n\r\f\v])"
_MARKUP = re.compile(
    rf"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|\x00|{_OPENING}"
    r"""(?:(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+>|(?P<malformed>))""",
    re.DOTALL,
)
_SIGNIFICANT = re.compile(rf"""["'>]|{_OPENING}""")
# PCRE's \s is category Z and these.
_OTHER_SPACES = frozenset("\t\n\v\f\r\x85\u180e")
# Text is filtered in pieces of this many characters, so that a long article costs no more than
# its beginning.
_PIECE = 256


class _Kept(dict[int, int | None]):
    """A table for str.translate that drops white space, punctuation and symbols."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        dropped = unicodedata.category(character)[0] in "PSZ" or character in _OTHER_SPACES
        self[code] = None if dropped else code
        return self[code]


_KEPT = _Kept()


def title_hash(title: str) -> str:
    """Return the MD5 of a title's first 40 characters that are no space, punctuation or symbol."""
    return _digest([title], TITLE_CHARACTERS)


def content_hash(content: str) -> str:
    """Return the same for the first 500 such characters of HTML, less its tags."""
    return _digest(_between_tags(content), CONTENT_CHARACTERS)


def _between_tags(html: str) -> Iterator[str]:
    start = 0
    while markup := _MARKUP.search(html, start):
        yield html[start : markup.start()]
        start = markup.end() if markup["malformed"] is None else _end_of_tag(html, markup.end())
    yield html[start:]


def _end_of_tag(html: str, start: int) -> int:
    quote, depth = "", 0
    for found in _SIGNIFICANT.finditer(html, start):
        mark = found[0]
        if mark == ">" and depth:
            depth -= 1
        elif mark == ">" and not quote:
            return found.end()
        elif mark == "<":
            depth += not quote
        elif mark != ">" and quote in ("", mark):
            quote = "" if quote else mark
    return len(html)


def _digest(texts: Iterable[str], length: int) -> str:
    kept = ""
    for piece in (text[at : at + _PIECE] for text in texts for at in range(0, len(text), _PIECE)):
        kept += piece.translate(_KEPT)
        if len(kept) >= length:
            break
    return hashlib.md5(kept[:length].encode(errors="replace"), usedforsecurity=False).hexdigest()
