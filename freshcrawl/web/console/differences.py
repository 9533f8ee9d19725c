"""Marking what one text has and another lacks.

A word is shared if it stands in a short run of words that the other text has anywhere. Unlike an
edit script this takes linear time, and a paragraph that was only moved is left unmarked.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

from freshcrawl.dedup.normalise import normalise

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|[^ \d{_UNSPACED}]+")
_EDGE = ("",)  # stands before and after a paragraph's words
# Shorter runs than these meet by chance.
_RUN_OF_WORDS = 3
_RUN_OF_CHARACTERS = 4

_Run = tuple[str, ...]


class Piece(NamedTuple):
    text: str
    differs: bool


Marked = list[list[Piece]]
"""The pieces of each paragraph."""


@dataclass(frozen=True)
class _Paragraph:
    text: str
    spans: list[tuple[int, int]]
    words: _Run

    def runs(self, length: int) -> Iterator[_Run]:
        words = _EDGE + self.words + _EDGE
        return zip(*(words[i:] for i in range(min(length, len(words)))), strict=False)


def paragraphs(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def mark(one: str, other: str) -> tuple[Marked, Marked]:
    """Return both texts, marked. As in the gate, case, punctuation and script do not count."""
    mine, theirs = ([_split(line) for line in paragraphs(text)] for text in (one, other))
    words = [word for paragraph in mine + theirs for word in paragraph.words]
    is_unspaced = sum(map(len, words)) < 2 * len(words)
    length = _RUN_OF_CHARACTERS if is_unspaced else _RUN_OF_WORDS
    return _against(mine, theirs, length), _against(theirs, mine, length)


@cache
def _fold(character: str) -> str:
    """Give one character for one, so that places in the folded text are places in the real one."""
    return normalise(character)[:1] or " "


def _split(text: str) -> _Paragraph:
    found = list(_WORD.finditer("".join(map(_fold, text))))
    return _Paragraph(text, [word.span() for word in found], tuple(word[0] for word in found))


def _against(text: list[_Paragraph], other: list[_Paragraph], length: int) -> Marked:
    known = {run for paragraph in other for run in paragraph.runs(length)}
    return [_pieces(paragraph, known, length) for paragraph in text]


def _pieces(paragraph: _Paragraph, known: set[_Run], length: int) -> list[Piece]:
    shared = [False] * (len(paragraph.words) + 2)
    for start, run in enumerate(paragraph.runs(length)):
        if run in known:
            shared[start : start + len(run)] = [True] * len(run)
    pieces, text, done = [], paragraph.text, 0
    flagged = zip(shared[1:-1], paragraph.spans, strict=True)
    for is_shared, group in groupby(flagged, key=lambda pair: pair[0]):
        if not is_shared:
            spans = [span for _, span in group]
            start, end = spans[0][0], spans[-1][1]
            pieces += [Piece(text[done:start], False), Piece(text[start:end], True)]
            done = end
    return [piece for piece in (*pieces, Piece(text[done:], False)) if piece.text]
