"""Comparing two versions of one article: what the new one has lost or gained, and its markup."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise

from freshcrawl.dedup.text import key_of, media_of, text_of

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Digits are left out, so that the line numbers of a code block are no text.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_SENTENCE_MARK = re.compile(r"[。！？，；]|[.!?,;](?:\s|$)")
_PROSE_WORDS = 12  # a label, a menu entry or a heading has fewer

# Texts are compared in stretches of words. A reworded stretch keeps more of its pairs than this.
_STRETCH_WORDS, _KEPT_PAIRS = 24, 0.3
_MUCH, _MOST, _NEARLY_ALL = 0.4, 0.6, 0.9  # of a text
_SHORTER = 0.7  # of the old length. A longer new text is a replacement, unless it opens the same.
_MIN_LOSS = 20  # words: a sentence
_WORDS_PER_PICTURE = 20
# What an older extraction kept of a theme, such as a licence and a note on the author.
_THEME_WORDS = 120

_CODE_BLOCK = re.compile(r"<pre\b.*?(?:</pre>|\Z)", re.I | re.S)
_LANGUAGE = re.compile(r"\blanguage-[\w+#-]+")
_LINE_BREAK = re.compile(r"<br\b[^<>]*+>", re.I)
_MEANINGFUL_TAG = re.compile(
    r"<(/?(?:iframe|video|audio|math|mfrac|msqrt|mroot|msub|msup|msubsup|munder|mover|munderover"
    r"|mrow|mtr|mtd|sub|sup|del|s))[\s/>]",
    re.I,
)


def markup_of(content: str) -> int:
    """Return a hash of the markup that changes what the same words mean.

    That is the lines, indents and language of code, players, formulas and struck-out text.
    """
    parts = [name.lower() for name in _MEANINGFUL_TAG.findall(content)]
    for block in _CODE_BLOCK.findall(content):
        lines = text_of(_LINE_BREAK.sub("\n", block)).replace("\xa0", " ").splitlines()
        parts += ["pre", *_LANGUAGE.findall(block), *filter(None, map(str.rstrip, lines))]
    return key_of("\n".join(parts))


class Loss(Enum):
    """How a new version is worse than the old one."""

    CUT = auto()  # as by a paywall
    REPLACED = auto()  # by another text, which may be longer


def loss_of(old: str, new: str, *, prose_only: bool) -> Loss | None:
    """Tell how the new content lacks much of the old, or return None for an ordinary revision.

    `prose_only` is for content from an older extraction, which may rightly lose all but its prose.
    """
    before, after = text_of(old), text_of(new)
    stretches = list(_compared(before, after, prose_only))
    whole = sum(words for words, _ in stretches)
    lost = sum(words for words, is_kept in stretches if not is_kept)
    old_length, new_length = len(_WORD.findall(before)), len(_WORD.findall(after))
    if not prose_only:
        had, has = (len(media_of(each)) * _WORDS_PER_PICTURE for each in (old, new))
        whole, lost = whole + had, lost + max(had - has, 0)
        old_length, new_length = old_length + had, new_length + has
    opens_the_same = bool(stretches) and stretches[0][1]
    is_shorter = new_length < old_length * (1 if opens_the_same else _SHORTER)
    least = _THEME_WORDS if prose_only else _MIN_LOSS
    if is_shorter and lost > max(_MUCH * whole, least):
        return Loss.CUT
    return Loss.REPLACED if lost > max(_MOST * whole, least) else None


def adds_prose(old: str, new: str) -> bool:
    """Tell whether the new content has a sentence that is not in the old, even reworded."""
    stretches = _compared(text_of(new), text_of(old), prose_only=True)
    return any(words >= _PROSE_WORDS and not is_kept for words, is_kept in stretches)


def is_shown_in(content: str, page_text: str) -> bool:
    """Tell whether a page still shows the text of the content that was once read from it."""
    stretches = list(_compared(text_of(content), page_text, prose_only=False))
    kept = sum(words for words, is_kept in stretches if is_kept)
    return kept > _NEARLY_ALL * sum(words for words, _ in stretches)


def _compared(text: str, other: str, prose_only: bool) -> Iterator[tuple[int, bool]]:
    """Yield the length of each stretch of `text`, and whether `other` has that stretch."""
    others = _WORD.findall(other.casefold())
    known = {*others, *pairwise(others)}
    for line in text.casefold().splitlines():
        words = _WORD.findall(line)
        if prose_only and not (len(words) >= _PROSE_WORDS and _SENTENCE_MARK.search(line)):
            continue
        for start in range(0, len(words), _STRETCH_WORDS):
            stretch = words[start : start + _STRETCH_WORDS]
            found = [each in known for each in list(pairwise(stretch)) or stretch]
            yield len(stretch), sum(found) >= _KEPT_PAIRS * len(found)
