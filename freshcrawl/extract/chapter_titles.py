"""The number and the name in a chapter's title, such as 第十二章 夜航 or Chapter 12: Night."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_DIGITS = dict(zip("零〇一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, *range(3, 10)), strict=True))
_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10_000, "萬": 10_000}
_CHINESE = f"[{''.join(_DIGITS | _UNITS)}]{{1,12}}"
_SMALL_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL_WORDS.split(), 1)} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_NAMED_NUMBER = re.compile(
    rf"第\s*(\d{{1,6}}|{_CHINESE})\s*[章回节節话話集幕]"
    r"|\b(?:chapter|chap|ch|episode|ep)\b\.?\s*#?"
    rf"(\d{{1,6}}|(?:{_WORD})(?:[ -](?:{_WORD}))?\b|[ivxlc]{{1,9}}\b)"
    r"|\b(?:chapter|ch)(\d{1,6})",
    re.I,
)
_BARE_NUMBER = re.compile(
    rf"(?:\d{{1,3}}\.(?=\d))?(\d{{1,5}})(?:[章.、:)\s-]|$|(?<=0\d)|(?<=0\d\d))|({_CHINESE})[章、.\s]"
)
_PAGE_MARK = re.compile(
    r"\s*(?:[(（\[]\s*第?\s*\d+\s*[页頁]?\s*[/／]\s*共?\s*\d+\s*[页頁]\s*[)）\]]"
    r"|[(（]?第\s*[(（]?\d+(?:[/／]\d+)?[)）]?\s*[页頁][)）]?|\(page \d+(?: of |/)\d+\))\s*$",
    re.I,
)


class ChapterTitle(NamedTuple):
    number: int | None
    name: str
    """What follows the number, or the whole title if it has none."""
    says_chapter: bool = False
    """A word such as 章 or Chapter marks the number, so it is no rank or date."""


@lru_cache(maxsize=4096)
def split_title(title: str) -> ChapterTitle:
    text = unicodedata.normalize("NFKC", title).strip()
    named = _NAMED_NUMBER.search(text)
    found = named or _BARE_NUMBER.match(text)
    if found is None:
        return ChapterTitle(None, text)
    number = _number(next(filter(None, found.groups())).lower())
    return ChapterTitle(number, text[found.end() :].strip(), named is not None)


def without_page_mark(title: str) -> str:
    """Return a title less an ending such as （第1页/共3页）."""
    return _PAGE_MARK.sub("", title) or title


def _number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if set(text) <= _ROMAN.keys():
        values = [_ROMAN[letter] for letter in text]
        return sum(
            -v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)
        )
    if text.isascii():
        return sum(_WORDS[word] for word in re.split("[ -]", text))
    total = digits = 0
    for character in text:
        if unit := _UNITS.get(character):
            total = (total + digits) * unit if unit == 10_000 else total + (digits or 1) * unit
            digits = 0
        else:
            digits = 10 * digits + _DIGITS.get(character, 0)  # 一〇二 has no units
    return total + digits
