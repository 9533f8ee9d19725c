"""An article's fingerprint: the hashes that the catalog keeps in order to find its copies.

The text is cut into shingles, from which come the SimHash and the runs that it is indexed under.
"""

import hashlib
import math
import struct
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from simhash import Simhash

from freshcrawl.dedup.normalise import CharClass, bare_title, fold, fold_in_place, normalise
from freshcrawl.dedup.text import key_of, media_of, text_of
from freshcrawl.dedup.verdict import Evidence
from freshcrawl.messages import reasons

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

    def __init__(self, text: str, in_place: bool = False) -> None:
        points, classes = (fold_in_place if in_place else fold)(f"\n{text}\n")
        held = (classes >= CharClass.LETTER.value).nonzero()[0]
        self.letters = points.take(held)
        """The normalised text, as code points."""
        starts = _token_starts(classes).take(held).nonzero()[0]
        places = held.take(starts)
        self.letter_places = held
        """Where each letter stands in the folded text, counted from 1."""
        self.starts = starts
        """Where each token begins in `letters`."""
        self.places = places
        self.classes = classes.take(places)
        self.tokens = _hash_tokens(self.letters, starts)
        self.bounds = distinct(
            places.searchsorted((classes == CharClass.LINE_END.value).nonzero()[0])
        )
        """The first token of each paragraph, and then the end."""
        self.shingles, self.widths = self._cut()

    def __len__(self) -> int:
        return len(self.shingles)

    def _cut(self) -> tuple[Hashes, NDArray[np.intp]]:
        tokens = self.tokens
        if len(tokens) < 3:
            return tokens[:0], np.zeros(0, np.intp)
        pairs = tokens[:-1] * _BASE + tokens[1:]
        ideographs = self.classes == CharClass.IDEOGRAPH.value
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
    """A text without the paragraphs whose hashes are in `boilerplate`."""

    def __init__(self, text: Shingled, boilerplate: Set[int]) -> None:
        self.text = text
        self._chosen = np.ones(len(text), np.bool_)
        if boilerplate:
            own = [paragraph not in boilerplate for paragraph in text.paragraphs]
            self._chosen = np.repeat(own, np.diff(text.bounds))[: len(text)]

    def __len__(self) -> int:
        return int(np.count_nonzero(self._chosen))

    @cached_property
    def shingles(self) -> Hashes:
        """Its shingles, each once and in rising order."""
        return distinct(self.text.shingles[self._chosen])

    @cached_property
    def tokens(self) -> NDArray[np.intp]:
        """The numbers of its tokens. The last one begins no shingle."""
        return np.flatnonzero(np.append(self._chosen, self._chosen[-1:]))

    def lowest_shingles(self, count: int) -> Hashes:
        return _lowest(self.text.shingles[self._chosen], count)

    def lowest_runs(self, count: int) -> Hashes:
        text = self.text
        following = text.shingles.take(np.arange(len(text)) + text.widths, mode="clip")
        return _lowest(_mix(text.shingles * _MIXER + following)[self._chosen], count)

    def unshared(self, other: "TextPart", overlap: float) -> int:
        """Count the shingles in paragraphs of which `other` has less than the share `overlap`."""
        text = self.text
        firsts = np.minimum(text.bounds[:-1], len(text) - 1)
        found = np.add.reduceat(self._found_in(other), firsts)
        sizes = np.add.reduceat(self._chosen.astype(np.intp), firsts)
        return int(sizes[found < overlap * sizes].sum())

    def own_passages(self, other: "TextPart", length: int) -> int:
        """Count the shingles in passages of `length` or more of which `other` has none."""
        is_shared = self._found_in(other)[self._chosen]
        gaps = np.diff(np.flatnonzero(np.concatenate(([1], is_shared, [1])))) - 1
        return int(gaps[gaps >= length].sum())

    def spread(self, other: "TextPart", stretch: int, overlap: float) -> float:
        """Return the share of its stretches of which `other` has at least the share `overlap`."""
        found = self._found_in(other)[self._chosen]
        stretches = found[: len(found) // stretch * stretch].reshape(-1, stretch)
        return float(np.mean(stretches.mean(axis=1) >= overlap))

    def _found_in(self, other: "TextPart") -> NDArray[np.intp]:
        """Return 1 for each shingle of the whole text that `other` has, and 0 for the others."""
        shingles = self.text.shingles
        nearest = other.shingles.take(other.shingles.searchsorted(shingles), mode="clip")
        found: NDArray[np.intp] = (nearest == shingles).astype(np.intp)
        return found

    @cached_property
    def numbers(self) -> dict[int, set[int]]:
        """The numbers found in each context: two tokens either side, with numbers masked."""
        text = self.text
        is_number = text.classes == CharClass.DIGIT.value
        masked = np.where(is_number, np.uint64(1), text.tokens)
        places = self.tokens[is_number[self.tokens]]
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


def _token_starts(classes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    starts: NDArray[np.bool_] = classes == CharClass.IDEOGRAPH.value
    starts[1:] |= classes[1:] != classes[:-1]
    digits = classes == CharClass.DIGIT.value
    starts[2:] &= ~(digits[2:] & digits[:-2] & (classes[1:-1] == CharClass.POINT.value))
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


SIMHASH_BITS = 256
# Unrelated texts are 128 bits apart, give or take 8. A Jaccard similarity of 0.3 gives about 89,
# one of 0.5 about 69, and one of 0.7 about 49.
RELATED_BITS = 104
ALIKE_BITS = 92
CLOSE_BITS = 76
_NEARLY_SAME = 48
_BITS_PER_ANCHOR = 8
_ENOUGH_ANCHORS = 4  # more may only mean that both come from one template


@dataclass(frozen=True, slots=True)
class Sketch:
    """The part of a fingerprint that depends on which paragraphs are a site's boilerplate."""

    simhash: bytes
    probes: list[int]
    """The text's lowest runs, in rising order. The first free ones become its anchors."""

    def distance(self, simhash: bytes | None) -> int:
        """Count the bits in which this SimHash differs from a stored one. A short text has none."""
        if simhash is None:
            return SIMHASH_BITS
        return (int.from_bytes(self.simhash) ^ int.from_bytes(simhash)).bit_count()

    def is_alike(self, simhash: bytes | None) -> bool:
        """Tell whether a stored SimHash is near enough to be of a version of this text."""
        return self.distance(simhash) <= ALIKE_BITS

    def is_close(self, simhash: bytes | None) -> bool:
        """Tell whether a stored SimHash is near enough for the SimHash method to take it."""
        return self.distance(simhash) <= CLOSE_BITS

    def rank(self, simhash: bytes | None, anchors: int) -> int | None:
        """Return a candidate's rank (the lowest is the best), or None if it is unrelated.

        Shared anchors count too, because the SimHash of an excerpt is far from the original's.
        """
        bits = self.distance(simhash)
        if bits > RELATED_BITS and anchors <= 1:
            return None
        return bits - _BITS_PER_ANCHOR * min(anchors, _ENOUGH_ANCHORS)


def compare_with_deleted(bits: int) -> Evidence | None:
    """Judge a text against a deleted one, of which only the SimHash is left."""
    if bits > _NEARLY_SAME:
        return None
    cosine = math.cos(math.pi * bits / SIMHASH_BITS)  # a bit differs with probability angle / pi
    jaccard = round(cosine / (2 - cosine), 3)
    return Evidence(False, jaccard, reasons.SAME_WORDING_ESTIMATE(share=jaccard))


# The package hashes features one at a time, so it gets the lowest shingles only. Every text picks
# by the same order, which leaves the samples as alike as the texts are.
_SIMHASH_FEATURES = 63  # odd, so that no bit is a tie
_MAX_PROBES = 192
_END_PARAGRAPHS = 24  # kept from each end of an article, where a site puts its boilerplate


class Fingerprint:
    """The keys and shingles of one article, each worked out when it is first needed."""

    def __init__(self, title: str, content: str, text: str | None = None) -> None:
        self.title = title
        self._content = content
        self._text = text_of(content) if text is None else text
        self.shingled = Shingled(self._text)
        self.bare_title = bare_title(title)
        self._parts: dict[frozenset[int], TextPart] = {}

    @property
    def is_short(self) -> bool:
        return len(self.shingled) < MIN_SHINGLES

    @property
    def title_key(self) -> int | None:
        return key_of(self.bare_title) if self.bare_title else None

    @cached_property
    def body_key(self) -> int | None:
        """A hash of the normalised body. A short body is hashed with its title and images."""
        if not self.is_short:
            return key_of(self.shingled.letters.tobytes())
        # A sign or a decimal point may be all that a short notice has of its own.
        exact = not len(self.shingled.letters) or any(map(str.isdigit, self._text))
        body = "".join(self._text.split()) if exact else normalise(self._text)
        media = media_of(self._content)
        return key_of("\0".join([normalise(self.title), body, *media])) if body or media else None

    @cached_property
    def paragraphs(self) -> bytes:
        """The hashes of the first and last paragraphs, packed for `boilerplate_paragraphs`."""
        every = self.shingled.paragraphs
        ends = sorted({*every[:_END_PARAGRAPHS], *every[-_END_PARAGRAPHS:]})
        return struct.pack(f"<{len(ends)}I", *ends)

    def part(self, boilerplate: Set[int] = frozenset()) -> TextPart:
        """Return the text without the `boilerplate` paragraphs."""
        used = frozenset(self.shingled.paragraphs).intersection(boilerplate)
        if used not in self._parts:
            self._parts[used] = TextPart(self.shingled, used)
        return self._parts[used]

    def indexed_part(self, boilerplate: Set[int]) -> TextPart:
        """Return the text without `boilerplate`, or all of it if too little would be left."""
        part = self.part(boilerplate)
        return part if len(part) >= MIN_SHINGLES else self.part()

    def sketch(self, boilerplate: Set[int] = frozenset()) -> Sketch | None:
        """Return the sketch of the text without `boilerplate`, or None if the text is short."""
        if self.is_short:
            return None
        part = self.indexed_part(boilerplate)
        value = simhash_of(map(str, part.lowest_shingles(_SIMHASH_FEATURES).tolist()))
        return Sketch(
            value.to_bytes(SIMHASH_BITS // 8), part.lowest_runs(_MAX_PROBES).view(np.int64).tolist()
        )


def simhash_of(features: Iterable[str | tuple[str, int]]) -> int:
    """Return the SimHash of some features, each of which may have a weight."""
    return int(Simhash(features, f=SIMHASH_BITS, hashfunc=_hash_feature).value)


def _hash_feature(feature: bytes) -> bytes:
    return hashlib.blake2s(feature).digest()


def boilerplate_paragraphs(articles: Iterable[bytes]) -> frozenset[int]:
    """Return the paragraphs that two or more of a site's distinct articles have in common."""
    hashes = np.sort(np.frombuffer(b"".join(articles), "<u4"))
    return frozenset(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
