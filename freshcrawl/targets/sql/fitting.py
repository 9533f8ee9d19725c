"""Escaping text for a CMS, and cutting it to fit a column."""

import re
from collections.abc import Callable

from freshcrawl.dedup.article import Article
from freshcrawl.patterns import UserPattern
from freshcrawl.targets.sql.columns import Column

_TAG = re.compile(r"""<(/?)([a-zA-Z][^\s/<>]*+)(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+>""")
_OPEN_ENTITY = re.compile(r"&#?\w{0,31}\Z", re.ASCII)
_PRE_OR_BREAK = re.compile(r"(<pre\b.*?(?:</pre>|\Z))|[\r\n][ \t\r\n]*", re.DOTALL)
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_VOID_TAGS = frozenset({"area", "br", "col", "embed", "hr", "img", "source", "track", "wbr"})
# Charsets that spend one byte on ASCII and two on anything else. For the rest, UTF-8's size is
# exact or errs on the safe side.
_DOUBLE_BYTE = frozenset({"gbk", "gb2312", "big5", "euckr", "sjis", "cp932"})


def entities(text: str) -> str:
    """Return `text` as character references."""
    return "".join(_NAMED.get(character) or f"&#{ord(character)};" for character in text)


def storable(text: str) -> str:
    """Return `text` without NUL, which PostgreSQL refuses, and halves of surrogate pairs."""
    # Encoding drops surrogates, several times faster than a search finds them.
    return text.replace("\0", "").encode(errors="ignore").decode()


def replace_unsupported(text: str, supported: frozenset[str], spell: Callable[[str], str]) -> str:
    """Return `text` with each character that is not in `supported` replaced by `spell`'s result."""
    lacking = set(text) - supported
    return text.translate({ord(each): spell(each) for each in lacking}) if lacking else text


def escape(text: str, marks: UserPattern | None) -> str:
    """Write each match as character references, so that the CMS does not run it as markup."""
    return marks.sub(lambda found: entities(found[0]), text) if marks else text


def join_lines(html: str) -> str:
    """Replace the line breaks outside <pre> with spaces, which a browser shows the same way."""
    return _PRE_OR_BREAK.sub(lambda found: found[1] or " ", html)


def with_image_class(article: Article, css_class: str) -> str:
    """Return the sanitised content, with the class on its images if the source asks for more."""
    if not (css_class and (article.post.details or article.files)):
        return article.content

    def marked(tag: re.Match[str]) -> str:
        is_plain_image = tag[0].startswith("<img ") and ' class="' not in tag[0]
        return f'<img class="{css_class}"{tag[0][4:]}' if is_plain_image else tag[0]

    return _TAG.sub(marked, article.content) if "<img " in article.content else article.content


def fits(text: str, column: Column) -> bool:
    if column.max_chars is not None:
        return len(text) <= column.max_chars
    limit = column.max_bytes
    return limit is None or len(text) * 4 <= limit or _bytes(text, column) <= limit


def cut_text(text: str, column: Column) -> str:
    """Return as much of `text` as the column holds, in whole characters and references."""
    if fits(text, column):
        return text
    return _OPEN_ENTITY.sub("", text[: _room(text, column, 0)]).rstrip()


def cut_html(html: str, column: Column) -> str:
    """Return as much of `html` as the column holds, with whole tags, each of them closed."""
    reserved = 0
    shortened = html
    while not fits(shortened, column):
        end, closers = _clean_end(html, _room(html, column, reserved))
        shortened = html[:end] + closers
        reserved = max(len(closers), reserved + 1)
    return shortened


def _bytes(text: str, column: Column) -> int:
    if column.charset in _DOUBLE_BYTE:
        return 2 * len(text) - len(text.encode("ascii", "ignore"))
    return len(text.encode())


def _room(text: str, column: Column, reserved: int) -> int:
    """Return how many characters of `text` fit beside `reserved` ASCII characters."""
    if column.max_chars is not None:
        return max(column.max_chars - reserved, 0)
    budget = (column.max_bytes or 0) - reserved
    low, high = 0, min(len(text), max(budget, 0))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if _bytes(text[:middle], column) <= budget else (low, middle - 1)
    return low


def _clean_end(html: str, end: int) -> tuple[int, str]:
    """Move `end` back out of any tag or reference, and return it with the missing end tags."""
    open_tags: list[str] = []
    for tag in _TAG.finditer(html):
        if tag.end() > end:
            end = min(end, tag.start())
            break
        name = tag[2].lower()
        if tag[1]:
            if open_tags and open_tags[-1] == name:
                open_tags.pop()
        elif name not in _VOID_TAGS:
            open_tags.append(name)
    if reference := _OPEN_ENTITY.search(html, max(end - 33, 0), end):
        end = reference.start()
    return end, "".join(f"</{name}>" for name in reversed(open_tags))
