"""An article beside its match, with the words that only one of them has marked.

Both are shown as text: no crawled HTML is ever put in a page. A word is shared if it is part of a
short run of words that the other text has anywhere. Unlike an edit script this takes linear time,
and a paragraph that was only moved is left unmarked.

A rewrite differs nearly everywhere, so there the terms that both texts have are marked instead.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple, Self

from freshcrawl.dedup.normalise import normalise
from freshcrawl.dedup.text import media_of, text_of
from freshcrawl.gate.maintenance.review import Comparison, split_at

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|[^ \d{_UNSPACED}]+")
_EDGE = ("",)  # stands before and after a paragraph's words
# Shorter runs than these meet by chance.
_RUN_OF_WORDS = 3
_RUN_OF_CHARACTERS = 4

_Run = tuple[str, ...]


class TextSpan(NamedTuple):
    text: str
    differs: bool
    is_shared_term: bool = False


MarkedText = list[list[TextSpan]]
"""The result of each paragraph."""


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


def mark(one: str, other: str) -> tuple[MarkedText, MarkedText]:
    """Return both texts, marked. As in the gate, case, punctuation and script do not count."""
    mine, theirs = ([_split(line) for line in paragraphs(text)] for text in (one, other))
    words = [word for paragraph in mine + theirs for word in paragraph.words]
    is_unspaced = sum(map(len, words)) < 2 * len(words)
    length = _RUN_OF_CHARACTERS if is_unspaced else _RUN_OF_WORDS
    return _mark_against(mine, theirs, length), _mark_against(theirs, mine, length)


@cache
def _fold(character: str) -> str:
    """Give one character for one, so that places in the folded text are places in the real one."""
    return normalise(character)[:1] or " "


def _split(text: str) -> _Paragraph:
    found = list(_WORD.finditer("".join(map(_fold, text))))
    return _Paragraph(text, [word.span() for word in found], tuple(word[0] for word in found))


def _mark_against(text: list[_Paragraph], other: list[_Paragraph], length: int) -> MarkedText:
    known = {run for paragraph in other for run in paragraph.runs(length)}
    return [_marked_spans(paragraph, known, length) for paragraph in text]


def _marked_spans(paragraph: _Paragraph, known: set[_Run], length: int) -> list[TextSpan]:
    shared = [False] * (len(paragraph.words) + 2)
    for start, run in enumerate(paragraph.runs(length)):
        if run in known:
            shared[start : start + len(run)] = [True] * len(run)
    result, text, done = [], paragraph.text, 0
    flagged = zip(shared[1:-1], paragraph.spans, strict=True)
    for is_shared, group in groupby(flagged, key=lambda pair: pair[0]):
        if not is_shared:
            spans = [span for _, span in group]
            start, end = spans[0][0], spans[-1][1]
            result += [TextSpan(text[done:start], False), TextSpan(text[start:end], True)]
            done = end
    return [span for span in (*result, TextSpan(text[done:], False)) if span.text]


@dataclass(frozen=True)
class MarkedArticle:
    title: MarkedText
    body: MarkedText
    characters: int
    images: int
    is_cut: bool
    own_images: list[str]
    """The addresses of the images, videos and sounds that the other side lacks."""

    @property
    def differences(self) -> int:
        return sum(span.differs for paragraph in self.title + self.body for span in paragraph)

    @property
    def shared_terms(self) -> int:
        return sum(span.is_shared_term for paragraph in self.body for span in paragraph)


@dataclass(frozen=True)
class MarkedPair:
    own: MarkedArticle
    match: MarkedArticle | None
    comparison: Comparison

    @classmethod
    def of(cls, comparison: Comparison, limit: int) -> Self:
        """Compare the first `limit` characters of each."""
        entry = comparison.entry
        text, other = text_of(comparison.content), text_of(comparison.match_content)
        is_own_row = entry.match_id == entry.article_id and not entry.is_update
        if entry.match_title is None or is_own_row:
            title, body = _unmarked(entry.title), _unmarked(text[:limit])
            own = _marked_article(title, body, comparison.content, comparison.content, text, limit)
            return cls(own, None, comparison)
        if shared := comparison.shared:
            titles = _unmarked(entry.title), _unmarked(entry.match_title)
            bodies = _with_terms(text[:limit], shared[0]), _with_terms(other[:limit], shared[1])
        else:
            titles = mark(entry.title, entry.match_title)
            if entry.is_update and entry.title != entry.match_title and not _has_marks(*titles):
                # An editor's capitals or punctuation would be overwritten too.
                titles = [[TextSpan(entry.title, True)]], [[TextSpan(entry.match_title, True)]]
            # With one text gone, all of the other would be marked.
            bodies = (
                mark(text[:limit], other[:limit])
                if text.strip() and other.strip()
                else (_unmarked(text[:limit]), _unmarked(other[:limit]))
            )
        content, match_content = comparison.content, comparison.match_content
        return cls(
            _marked_article(titles[0], bodies[0], content, match_content, text, limit),
            _marked_article(titles[1], bodies[1], match_content, content, other, limit),
            comparison,
        )


def _has_marks(*texts: MarkedText) -> bool:
    return any(span.differs for text in texts for paragraph in text for span in paragraph)


def _with_terms(text: str, spans: list[tuple[int, int]]) -> MarkedText:
    lines = split_at(text, spans)
    return [[TextSpan(piece, False, is_term) for piece, is_term in line] for line in lines]


def _unmarked(text: str) -> MarkedText:
    return [[TextSpan(line, False)] for line in paragraphs(text)]


def _marked_article(
    title: MarkedText, body: MarkedText, content: str, other_content: str, text: str, limit: int
) -> MarkedArticle:
    images, others = media_of(content), set(media_of(other_content))
    own_images = [html.unescape(each) for each in dict.fromkeys(images) if each not in others]
    characters = len("".join(text.split()))
    return MarkedArticle(title, body, characters, len(images), len(text) > limit, own_images)
