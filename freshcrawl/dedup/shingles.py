"""A text as hashed shingles, runs, paragraphs and numbers."""

from collections.abc import Set
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from freshcrawl.dedup.normalise import Sort, fold

Hashes = NDArray[np.uint64]
_T = TypeVar("_T", bound=np.generic)

MIN_SHINGLES = 40  # below this, two notices can be alike by chance

_BASE = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio; odd, as it must be
_MIXER = np.uint64(0xBF58476D1CE4E5B9)  # from SplitMix64
_USUAL_LETTERS = 60_000  # one table of powers serves every text up to this length


class Shingled:
    """A text cut into tokens: words, numbers and single ideographs.

    A shingle is two words or three ideographs, and a run is two shingles end to end.
    """

    def __init__(self, text: str) -> None:
        points, sorts = fold(f"\n{text}\n")
        kept = (sorts >= Sort.LETTER.value).nonzero()[0]
        self.letters = points.take(kept)
        """The normalised text, as code points."""
        starts = _token_starts(sorts).take(kept).nonzero()[0]
        places = kept.take(starts)
        self.sorts = sorts.take(places)
        self.tokens = _hash_tokens(self.letters, starts)
        self.bounds = distinct(places.searchsorted((sorts == Sort.LINE_END.value).nonzero()[0]))
        """The first token of each paragraph, and then the end."""
        self.shingles, self.widths = self._cut()

    def __len__(self) -> int:
        return len(self.shingles)

    def _cut(self) -> tuple[Hashes, NDArray[np.intp]]:
        tokens = self.tokens
        if len(tokens) < 3:
            return tokens[:0], np.zeros(0, np.intp)
        pairs = tokens[:-1] * _BASE + tokens[1:]
        ideographs = self.sorts == Sort.IDEOGRAPH.value
        wide = ideographs[:-1] | ideographs[1:]
        pairs[:-1] = np.where(wide[:-1], pairs[:-1] * _BASE + tokens[2:], pairs[:-1])
        return pairs, wide + 2

    @cached_property
    def paragraphs(self) -> list[int]:
        """A 32-bit hash of each paragraph."""
        if not len(self):
            return []
        sums = np.add.reduceat(self.tokens, self.bounds[:-1])
        return list((sums >> np.uint64(32)).tolist())


class TextPart:
    """A text less the paragraphs whose hashes are in `stock`."""

    def __init__(self, text: Shingled, stock: Set[int]) -> None:
        self._text = text
        self._chosen = np.ones(len(text), np.bool_)
        if stock:
            own = [paragraph not in stock for paragraph in text.paragraphs]
            self._chosen = np.repeat(own, np.diff(text.bounds))[: len(text)]

    def __len__(self) -> int:
        return int(np.count_nonzero(self._chosen))

    @cached_property
    def shingles(self) -> Hashes:
        """Its shingles, each once and in rising order."""
        return distinct(self._text.shingles[self._chosen])

    def lowest_shingles(self, count: int) -> Hashes:
        return _lowest(self._text.shingles[self._chosen], count)

    def lowest_runs(self, count: int) -> Hashes:
        text = self._text
        following = text.shingles.take(np.arange(len(text)) + text.widths, mode="clip")
        return _lowest(_mix(text.shingles * _MIXER + following)[self._chosen], count)

    def unshared(self, other: "TextPart", overlap: float) -> int:
        """Count the shingles in paragraphs of which `other` has less than the share `overlap`."""
        text = self._text
        firsts = np.minimum(text.bounds[:-1], len(text) - 1)
        found = np.add.reduceat(self._found_in(other), firsts)
        sizes = np.add.reduceat(self._chosen.astype(np.intp), firsts)
        return int(sizes[found < overlap * sizes].sum())

    def spread(self, other: "TextPart", stretch: int, overlap: float) -> float:
        """Return the share of its stretches of which `other` has at least the share `overlap`."""
        found = self._found_in(other)[self._chosen]
        stretches = found[: len(found) // stretch * stretch].reshape(-1, stretch)
        return float(np.mean(stretches.mean(axis=1) >= overlap))

    def _found_in(self, other: "TextPart") -> NDArray[np.intp]:
        """Return 1 for each shingle of the whole text that `other` has, and 0 for the others."""
        shingles = self._text.shingles
        nearest = other.shingles.take(other.shingles.searchsorted(shingles), mode="clip")
        found: NDArray[np.intp] = (nearest == shingles).astype(np.intp)
        return found

    @cached_property
    def numbers(self) -> dict[int, set[int]]:
        """The numbers found in each context: two tokens either side, with numbers masked."""
        text = self._text
        is_number = text.sorts == Sort.DIGIT.value
        masked = np.where(is_number, np.uint64(1), text.tokens)
        places = np.flatnonzero(is_number & np.append(self._chosen, self._chosen[-1:]))
        after = np.searchsorted(text.bounds, places, side="right")
        first, end = text.bounds[after - 1], text.bounds[after]
        contexts = np.zeros(len(places), np.uint64)
        for beside in (places - 2, places - 1, places + 1, places + 2):
            # A context ends with its paragraph, so that it is the same in a shuffled copy.
            inside = (beside >= first) & (beside < end)
            contexts = contexts * _BASE + masked.take(beside, mode="clip") * inside
        found: dict[int, set[int]] = {}
        for context, number in zip(contexts.tolist(), text.tokens[places].tolist(), strict=True):
            found.setdefault(context, set()).add(number)
        return found


def distinct(values: NDArray[_T]) -> NDArray[_T]:
    """Return what np.unique does, in a tenth of its time on short arrays."""
    values = np.sort(values)
    first = np.ones(len(values), np.bool_)
    first[1:] = values[1:] != values[:-1]
    return values[first]


def _lowest(hashes: Hashes, count: int) -> Hashes:
    """Return the `count` lowest, each once and in rising order, if possible without sorting all."""
    if len(hashes) > 2 * count:
        low = distinct(hashes[hashes < np.uint64(2**64 * 2 * count // len(hashes))])
        if len(low) >= count:
            return low[:count]
    return distinct(hashes)[:count]


def _token_starts(sorts: NDArray[np.uint8]) -> NDArray[np.bool_]:
    starts: NDArray[np.bool_] = sorts == Sort.IDEOGRAPH.value
    starts[1:] |= sorts[1:] != sorts[:-1]
    digits = sorts == Sort.DIGIT.value
    starts[2:] &= ~(digits[2:] & digits[:-2] & (sorts[1:-1] == Sort.POINT.value))
    return starts


def _hash_tokens(letters: NDArray[np.uint32], starts: NDArray[np.intp]) -> Hashes:
    if not len(starts):
        return np.zeros(0, np.uint64)
    # Each letter is weighted by the power of its place in the text, and each token's sum is then
    # divided by the power of its first place, which leaves a hash that is the same anywhere.
    rising, falling = _powers(max(len(letters), _USUAL_LETTERS).bit_length())
    return _mix(np.add.reduceat(rising[: len(letters)] * letters, starts) * falling.take(starts))


@lru_cache(maxsize=2)
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """Return 2^bits powers of the base and of its inverse, modulo 2^64."""
    inverse = np.uint64(pow(int(_BASE), -1, 2**64))
    rising: Hashes = np.full(2**bits, _BASE).cumprod()
    falling: Hashes = np.full(2**bits, inverse).cumprod() * _BASE
    return rising, falling


def _mix(values: Hashes) -> Hashes:
    values = (values ^ (values >> np.uint64(30))) * _MIXER
    return values ^ (values >> np.uint64(31))
