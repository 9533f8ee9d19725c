"""Folding text so that copies compare equal: NFKC, one case, simplified Chinese, no punctuation.

Each character is looked up in a table that fills as characters are met, which is many times
faster than running NFKC and OpenCC over every text.
"""

import re
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray


class CharClass(IntEnum):
    """What a character does in a text. Those from LETTER on are kept."""

    INVISIBLE = 1
    GAP = 2
    POINT = 3  # a gap, unless it stands between digits
    LINE_END = 4
    LETTER = 5
    DIGIT = 6
    IDEOGRAPH = 7  # of a script that puts no spaces between words


_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_SPACED_WORD = re.compile(rf"[^\W\d_{_UNSPACED.pattern[1:-1]}]+|\d+")
_SPACES = re.compile(r"[^\S\n]+")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_BLANK_MARKS = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_LOOSE_ACCENT = re.compile(" [\u0300-\u036f]+")  # what NFKC makes of a sign such as ´
_LABEL = re.compile(r"\s*(?:[【\[［〖(（][^】\]］〗)）]{1,20}[】\]］〗)）]\s*)+")

# For each code point: 0 until it is met, then what it folds to, with its class in the bits above.
# The top bit marks one that folds to several characters or joins its neighbour: it needs real NFKC.
_table = np.zeros(0x110000, np.uint32)
_CLASS_SHIFT = 24
_COMPLEX = 1 << 31


def fold(text: str) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Return the folded code point and the CharClass of each visible character of `text`."""
    entries = _look_up(text)
    if entries.max(initial=0) >= _COMPLEX:
        entries = _look_up(_compose(text)) & np.uint32(_COMPLEX - 1)
    classes = (entries >> _CLASS_SHIFT).astype(np.uint8)
    visible = classes != CharClass.INVISIBLE.value
    if not visible.all():
        entries, classes = entries[visible], classes[visible]
    return entries & np.uint32(2**_CLASS_SHIFT - 1), classes


def fold_in_place(text: str) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Like `fold`, with exactly one entry for each character, so that positions stay the same."""
    entries = _look_up(text) & np.uint32(_COMPLEX - 1)
    return entries & np.uint32(2**_CLASS_SHIFT - 1), (entries >> _CLASS_SHIFT).astype(np.uint8)


def normalise(text: str) -> str:
    """Return the letters and digits of `text`, folded."""
    points, classes = fold(text)
    return points[classes >= CharClass.LETTER.value].tobytes().decode("utf-32-le")


def searchable(text: str) -> str:
    """Return `text` folded, so that `in` finds whole words only: "AI" is not in "said".

    Each word and number gets a mark at both ends, except in scripts without spaces.
    """
    folded = fold(text)[0].tobytes().decode("utf-32-le").replace("’", "'")
    return _SPACES.sub("", _SPACED_WORD.sub("\x01\\g<0>\x01", folded))


searchable_word = lru_cache(maxsize=20_000)(searchable)


def bare_title(title: str) -> str:
    """Return a title normalised, less a leading label in brackets such as 【重磅】."""
    label = _LABEL.match(title)
    return (normalise(title[label.end() :]) if label else "") or normalise(title)


def _look_up(text: str) -> NDArray[np.uint32]:
    points = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    entries = _table.take(points)
    if entries.min(initial=1):
        return entries
    for point in set(points[entries == 0].tolist()):
        _table[point] = _entry(chr(point))
    return _table.take(points)


def _entry(character: str) -> int:
    composed = _compose(character)
    first, classes = composed[0], [_class_of(part) for part in composed]
    joins = unicodedata.category(first) in ("Mn", "Mc") or "\u1161" <= first <= "\u11ff"
    is_complex = max(classes) >= CharClass.LETTER and (joins or len(composed) > 1)
    if _HAN.match(first):
        first = _simplifier()(first)
    elif classes[0] is CharClass.DIGIT:
        first = str(unicodedata.decimal(first))
    # A full-width comma between two numbers divides them, where an ASCII one groups digits.
    sort = CharClass.GAP if character == "，" else classes[0]
    return ord(first) | sort << _CLASS_SHIFT | _COMPLEX * is_complex


def _compose(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    return _LOOSE_ACCENT.sub(" ", unicodedata.normalize("NFKC", text))


def _class_of(character: str) -> CharClass:
    category = unicodedata.category(character)
    if category == "Cf" or _BLANK_MARKS.match(character):
        return CharClass.INVISIBLE
    if category == "Nd":
        return CharClass.DIGIT
    if category[0] in "LMN":
        return CharClass.IDEOGRAPH if _UNSPACED.match(character) else CharClass.LETTER
    return {"\n": CharClass.LINE_END, ".": CharClass.POINT, ",": CharClass.POINT}.get(
        character, CharClass.GAP
    )


@cache
def _simplifier() -> Callable[[str], str]:
    """Return a function from a Han character to the one that stands for all its forms.

    Without context 乾 always becomes 干, which is wrong to read and right to compare.
    """
    from opencc import OpenCC

    taiwan = OpenCC("tw2s")  # t2s, and also Taiwan's variants such as 著 for 着

    def simplify(character: str) -> str:
        return str(taiwan.convert(taiwan.convert(character)))[0]

    return simplify
