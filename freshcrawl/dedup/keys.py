"""The keys under which an article is indexed, for each method of the near layer.

A key belongs to the first article that is indexed under it, so a lookup reads at most one row for
each key however common its words are. A later article takes the best keys that are still free.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from freshcrawl.dedup.fingerprint import Sketch, simhash_of
from freshcrawl.dedup.terms import TermCounts, Terms


@dataclass(frozen=True, slots=True)
class Keys:
    """The keys of one kind that a text has, the best first."""

    probes: list[int]
    """Those that a lookup asks for."""
    wanted: int
    """How many of them the article is indexed under."""
    exact: list[int] | None = None
    """If given, it is indexed under these only."""

    def free(self, owners: dict[int, int], own_id: int) -> list[int]:
        """Return the keys to add for a record, given the owner of each key that is taken."""
        keys = self.exact or self.probes
        owned = sum(owners[key] == own_id for key in owners.keys() & keys)
        return list(islice((key for key in keys if key not in owners), max(self.wanted - owned, 0)))


# When a fifth of the words are replaced, 4 runs in 10 survive, so a copy loses all 16 less than
# once in 1,000. A lookup asks for three times as many runs, because a copy may be padded.
RUNS, RUN_PROBES = 16, 48


def run_keys(sketch: Sketch, every: bool = False) -> Keys:
    """Return its lowest runs, or with `every` the higher ones too."""
    return Keys(sketch.probes if every else sketch.probes[:RUN_PROBES], RUNS)


_BANDS, _BAND_BITS = 7, 24  # at a million articles, 6% of a band's values are taken
_FLIPS = np.array([0] + [1 << bit for bit in range(_BAND_BITS)])
_FREQUENT_TERMS = 31
_MAX_WEIGHT = 50  # above it the package takes a slow path


def band_keys(terms: Terms) -> Keys:
    """Return the bands of the SimHash of its most frequent terms, and all that are one bit away.

    Padding, cutting and synonyms hardly change which terms are frequent, so copies are much nearer
    by this SimHash than by that of the shingles, which then tells whether they are close.
    """
    hashes, first, counts = terms.tally
    counts = counts * ~terms.is_short_word[first]
    best = np.argsort(-counts, kind="stable")[:_FREQUENT_TERMS]
    weights = np.minimum(counts[best] ** 2, _MAX_WEIGHT)
    if not weights.any():
        return Keys([], 0)
    value = simhash_of(zip(map(str, hashes[best].tolist()), weights.tolist(), strict=True))
    bands = [n << _BAND_BITS | (value >> n * _BAND_BITS) % 2**_BAND_BITS for n in range(_BANDS)]
    return Keys((np.array(bands)[:, None] ^ _FLIPS).ravel().tolist(), _BANDS, bands)


_TERMS, _TERM_PROBES = 16, 64
_PAIRS = 20
_LATER, _EARLIER = np.tril_indices(16, -1)  # the 120 pairs of the best 16 terms


def term_keys(terms: Terms, counts: TermCounts) -> tuple[Keys, Keys]:
    """Return its best terms by TF-IDF, and pairs of the very best.

    In a large store nearly every single term is taken, and the pairs do the work. A pair's key
    begins with one of its terms, so that an article's pairs lie in a few pages of the index.
    """
    hashes, first, repeats = terms.tally
    rarity = np.log((counts.articles[terms.script] + 2) / np.maximum(counts.of(terms)[first], 1))
    weights = (0.5 + np.log(repeats)) * rarity * ~terms.is_short_word[first]
    best = hashes[np.argsort(-weights, kind="stable")[:_TERM_PROBES]].astype(np.uint64)
    present = np.less(_LATER, len(best))
    one, other = best[_LATER[present]], best[_EARLIER[present]]
    shift = np.uint64(32)
    singles, pairs = best << shift | best, np.minimum(one, other) << shift | np.maximum(one, other)
    return Keys(singles.view(np.int64).tolist(), _TERMS), Keys(
        pairs.view(np.int64).tolist(), _PAIRS
    )
