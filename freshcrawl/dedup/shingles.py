"""A text as hashed shingles, runs, paragraphs and numbers."""

from collections.abc import Set
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from freshcrawl.dedup.normalise import Sort, fold

Hashes = NDArray[np.uint64]
_T = TypeVar("_T", bound=np.generic)

MIN_SHINGLES = 40  # below this, two notices can be alike by chance

_BASE = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio; odd, as it must be
_MIXER = np.uint64(0xBF58476D1CE4E5B9)  # from SplitMix64
_LONGEST_WORD = 64
_POWERS = np.cumprod(np.full(_LONGEST_WORD, _BASE))


class Shingled:
    """A text cut into tokens: words, numbers and single ideographs.

    A shingle is two words or three ideographs, and a run is two shingles end to end.
    """

    def __init__(self, text: str) -> None:
        points, sorts = fold(f"\n{text}\n")
        kept = np.flatnonzero(sorts >= Sort.LETTER.value)
        self.letters = points.take(kept)
        """The normalised text, as code points."""
        starts = np.flatnonzero(_token_starts(sorts).take(kept))
        places = kept.take(starts)
        self._sorts = sorts.take(places)
        self._tokens = _hash_tokens(self.letters, starts)
        # The first token of each paragraph, and then the end.
        self._bounds = distinct(
            np.searchsorted(places, np.flatnonzero(sorts == Sort.LINE_END.value))
        )
        self._shingles, self._widths = self._cut()

    def __len__(self) -> int:
        return len(self._shingles)

    def _cut(self) -> tuple[Hashes, NDArray[np.intp]]:
        tokens = self._tokens
        if len(tokens) < 3:
            return tokens[:0], np.zeros(0, np.intp)
        pairs = tokens[:-1] * _BASE + tokens[1:]
        ideographs = self._sorts == Sort.IDEOGRAPH.value
        wide = ideographs[:-1] | ideographs[1:]
        pairs[:-1] = np.where(wide[:-1], pairs[:-1] * _BASE + tokens[2:], pairs[:-1])
        return pairs, wide + 2

    @cached_property
    def paragraphs(self) -> list[int]:
        """A 32-bit hash of each paragraph."""
        if not len(self):
            return []
        sums = np.add.reduceat(self._tokens, self._bounds[:-1])
        return list((sums >> np.uint64(32)).tolist())

    def outside(self, stock: Set[int]) -> NDArray[np.bool_]:
        """Return, for each shingle, whether it begins outside the paragraphs in `stock`."""
        if stock.isdisjoint(self.paragraphs):
            return np.ones(len(self), np.bool_)
        own = [paragraph not in stock for paragraph in self.paragraphs]
        return np.repeat(own, np.diff(self._bounds))[: len(self)]

    def shingles(self, chosen: NDArray[np.bool_]) -> Hashes:
        """Return the chosen shingles, each once and in rising order."""
        return distinct(self._shingles[chosen])

    def runs(self, chosen: NDArray[np.bool_]) -> Hashes:
        """Return the runs that begin at the chosen shingles, each once and in rising order."""
        following = self._shingles.take(np.arange(len(self)) + self._widths, mode="clip")
        return distinct(_mix(self._shingles * _MIXER + following)[chosen])

    def unshared(self, other: Hashes, chosen: NDArray[np.bool_], overlap: float) -> int:
        """Count the chosen shingles in paragraphs of which `other` has less than `overlap`."""
        firsts = np.minimum(self._bounds[:-1], len(self) - 1)
        found = np.add.reduceat(np.isin(self._shingles, other).astype(np.intp), firsts)
        sizes = np.add.reduceat(chosen.astype(np.intp), firsts)
        return int(sizes[found < overlap * sizes].sum())

    def numbers(self, chosen: NDArray[np.bool_]) -> dict[int, set[int]]:
        """Return the numbers found in each context: two tokens either side, numbers masked."""
        is_number = self._sorts == Sort.DIGIT.value
        masked = np.where(is_number, np.uint64(1), self._tokens)
        places = np.flatnonzero(is_number & np.append(chosen, chosen[-1:]))
        after = np.searchsorted(self._bounds, places, side="right")
        first, end = self._bounds[after - 1], self._bounds[after]
        contexts = np.zeros(len(places), np.uint64)
        for beside in (places - 2, places - 1, places + 1, places + 2):
            # A context ends with its paragraph, so that it is the same in a shuffled copy.
            inside = (beside >= first) & (beside < end)
            contexts = contexts * _BASE + masked.take(beside, mode="clip") * inside
        found: dict[int, set[int]] = {}
        for context, number in zip(contexts.tolist(), self._tokens[places].tolist(), strict=True):
            found.setdefault(context, set()).add(number)
        return found


def distinct(values: NDArray[_T]) -> NDArray[_T]:
    """Return what np.unique does, in a tenth of its time on short arrays."""
    values = np.sort(values)
    first = np.ones(len(values), np.bool_)
    first[1:] = values[1:] != values[:-1]
    return values[first]


def _token_starts(sorts: NDArray[np.uint8]) -> NDArray[np.bool_]:
    starts: NDArray[np.bool_] = sorts == Sort.IDEOGRAPH.value
    starts[1:] |= sorts[1:] != sorts[:-1]
    digits = sorts == Sort.DIGIT.value
    starts[2:] &= ~(digits[2:] & digits[:-2] & (sorts[1:-1] == Sort.POINT.value))
    return starts


def _hash_tokens(letters: NDArray[np.uint32], starts: NDArray[np.intp]) -> Hashes:
    if not len(starts):
        return np.zeros(0, np.uint64)
    lengths = np.append(starts[1:], len(letters)) - starts
    places = np.arange(len(letters)) - np.repeat(starts, lengths)
    return _mix(np.add.reduceat(_POWERS.take(places & (_LONGEST_WORD - 1)) * letters, starts))


def _mix(values: Hashes) -> Hashes:
    values = (values ^ (values >> np.uint64(30))) * _MIXER
    return values ^ (values >> np.uint64(31))
