"""The terms of a text, and how rare each is among the stored articles.

A rewrite changes the phrases of its original, and keeps its names, numbers and rare words. A term
is a number, the first five letters of a word, or two adjacent ideographs.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from freshcrawl.dedup.fingerprint import Shingled, TextPart
from freshcrawl.dedup.normalise import CharClass

Span = tuple[int, int]

_MAX_TOKENS = 3_000  # of each text, which bounds the time for a long one
_STEM = np.arange(5)
_STEM_FACTORS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, 6, dtype=np.uint64)
_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SHORT_WORD = 3  # letters. In any language most such words are common ones
_COUNTERS = 2**20  # some terms share a counter, which does little harm
_RARE_SHARE = 0.05
_RARE_COUNT = 2  # in a small store: an original and one other article


class Terms:
    """The terms of a text in their order. `tokens` are the numbers of the tokens to take."""

    def __init__(self, text: Shingled, tokens: NDArray[np.intp] | None = None) -> None:
        tokens = np.arange(len(text.tokens))[:_MAX_TOKENS] if tokens is None else tokens
        classes, starts = text.classes.take(tokens), text.starts.take(tokens)
        lengths = np.append(text.starts, len(text.letters)).take(tokens + 1) - starts
        is_word = classes == CharClass.LETTER.value
        is_ideograph = classes == CharClass.IDEOGRAPH.value
        is_pair = (
            is_ideograph
            & (text.classes.take(tokens + 1, mode="clip") == CharClass.IDEOGRAPH.value)
            & (text.places.take(tokens + 1, mode="clip") == text.places.take(tokens) + 1)
        )
        hashes = text.tokens.take(tokens)
        hashes += text.tokens.take(tokens + 1, mode="clip") * _MIXER * is_pair
        kept = is_pair | ~is_ideograph
        self.whole = hashes[kept]
        """Like `hashes`, with all the letters of each word."""
        stems = text.letters.take(starts[is_word, None] + _STEM, mode="clip")
        hashes[is_word] = (stems * (lengths[is_word, None] > _STEM)) @ _STEM_FACTORS
        self.hashes = ((hashes[kept] * _MIXER) >> np.uint64(32)).astype(np.uint32)
        self.tokens = tokens[kept]
        """The token at which each term begins."""
        self.lengths = (lengths + is_pair)[kept]
        self.is_number = (classes == CharClass.DIGIT.value)[kept]
        self.is_short_word = (is_word & (lengths <= _SHORT_WORD))[kept]
        self.script = int(2 * np.count_nonzero(is_pair) > np.count_nonzero(is_word))
        """1 if it is mostly in ideographs, and otherwise 0."""

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def tally(self) -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.intp]]:
        """Each term once, where it first stands, and how often it occurs."""
        return np.unique(self.hashes, return_index=True, return_counts=True)

    @property
    def sample(self) -> bytes:
        """Its terms, packed for `TermCounts`."""
        return self.tally[0].astype("<u4").tobytes()


@lru_cache(maxsize=4)  # the article that is being judged, and its latest candidates
def terms_of(part: TextPart) -> Terms:
    return Terms(part.text, part.tokens[:_MAX_TOKENS])


class TermCounts:
    """How many articles of a sample have each term. `samples` are pairs of a script and a sample.

    Each script is counted apart, or "which" would be a rare word in a store of Chinese articles.
    """

    def __init__(self, samples: Iterable[tuple[int, bytes]] = ()) -> None:
        self._counts = np.zeros((2, _COUNTERS), np.uint16)
        self.articles = [0, 0]
        for script, sample in samples:
            self._counts[script][np.frombuffer(sample, "<u4") % _COUNTERS] += 1
            self.articles[script] += 1

    def of(self, terms: Terms) -> NDArray[np.uint16]:
        counts: NDArray[np.uint16] = self._counts[terms.script].take(terms.hashes % _COUNTERS)
        return counts

    def rare(self, terms: Terms) -> NDArray[np.bool_]:
        """Tell for each term whether it is rare. In an empty store all but the short words are."""
        limit = max(_RARE_COUNT, _RARE_SHARE * self.articles[terms.script])
        is_rare: NDArray[np.bool_] = (self.of(terms) <= limit) & ~terms.is_short_word
        return is_rare


def shared_terms(
    one: str, other: str, counts: TermCounts | None = None
) -> tuple[list[Span], list[Span]]:
    """Return where each plain text has the names, numbers and rare words that both have.

    The spans of a text are in order, and do not overlap.
    """
    counts = counts or TermCounts()
    texts = Shingled(one, in_place=True), Shingled(other, in_place=True)
    first, second = map(Terms, texts)
    return _spans(texts[0], first, second, counts), _spans(texts[1], second, first, counts)


def _spans(text: Shingled, terms: Terms, other: Terms, counts: TermCounts) -> list[Span]:
    chosen = (counts.rare(terms) | terms.is_number) & np.isin(terms.hashes, other.hashes)
    tokens = terms.tokens[chosen]
    lasts = text.starts[tokens] + terms.lengths[chosen] - 1
    spans: list[Span] = []
    for start, end in zip(
        (text.places[tokens] - 1).tolist(), text.letter_places[lasts].tolist(), strict=True
    ):
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
    return spans
