"""Telling a rewrite from another article on the same subject.

A rewrite tells the same things in the same order. So the rare terms that it shares with its
original stand in one order in both, evenly from beginning to end, and it has few numbers of its
own.
"""

import math
from bisect import bisect_left
from collections.abc import Set

import numpy as np
from numpy.typing import NDArray

from freshcrawl.dedup.fingerprint import MIN_SHINGLES, Fingerprint, distinct
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.similarity import Similarity, Sites
from freshcrawl.dedup.terms import TermCounts, Terms, terms_of
from freshcrawl.dedup.verdict import Evidence, Method
from freshcrawl.messages import reasons

_MIN_TERMS = 8  # fewer are in order by chance
_CHANCE_TERMS = 4  # any two reports of one event have about so many in order
_MIN_SCORE = 0.075
_STRETCH = 24  # terms: about a sentence
_MAX_UNEVENNESS = 0.8
_PARTS = 10
_MAX_REPEATS = 16  # of one term that are matched, which bounds the time for a repetitive text
_LOOSE_WORDING = 0.15  # below this Jaccard similarity, one number's context may match by chance


def compare_rewrite(
    one: Fingerprint,
    other: Fingerprint,
    boilerplate: Set[int],
    sites: Sites,
    options: DedupOptions,
    counts: TermCounts,
) -> Evidence | None:
    """Return the evidence that one article retells the other. It is never sure."""
    parts = one.part(boilerplate), other.part(boilerplate)
    if min(map(len, parts)) < MIN_SHINGLES:
        return None
    shorter, longer = sorted(map(terms_of, parts), key=len)
    places = np.flatnonzero(counts.rare(shorter))
    rare = shorter.hashes[places], longer.hashes[counts.rare(longer)]
    vocabularies = [distinct(each) for each in rare]
    shared = np.intersect1d(vocabularies[0], vocabularies[1], assume_unique=True)
    size = math.sqrt(len(vocabularies[0]) * len(vocabularies[1]))
    if len(shared) < max(_MIN_TERMS, _MIN_SCORE * size):
        return None
    chain = places[_longest_in_order(*rare)]
    firsts = chain[np.unique(shorter.hashes[chain], return_index=True)[1]]
    share, in_order = len(firsts) / size, len(firsts) / len(shared)
    reach = len(distinct(firsts * _PARTS // len(shorter))) / _PARTS
    beyond_chance = (len(firsts) - _CHANCE_TERMS) / size
    score = beyond_chance * in_order * reach * (1 - _own_numbers(shorter, longer)) ** 2
    if len(firsts) < _MIN_TERMS or score < _MIN_SCORE or _is_uneven(shorter, longer):
        return None
    if _is_template(Similarity(one, other, boilerplate), sites, options):
        return None
    return Evidence(
        False, round(share, 3), reasons.REWRITE(count=len(firsts)), method=Method.REWRITE
    )


def _longest_in_order(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> list[int]:
    """Return the places in `one` of a longest common subsequence (Hunt and Szymanski, 1977)."""
    order = np.argsort(other, kind="stable")
    firsts, lasts = (other[order].searchsorted(one, side) for side in ("left", "right"))
    shared = np.flatnonzero(lasts > firsts)
    spans = np.stack([shared, firsts[shared], np.minimum(lasts, firsts + _MAX_REPEATS)[shared]], 1)
    places = order.tolist()
    ends: list[int] = []  # for each length, the earliest place in `other` where such a chain ends
    steps: list[tuple[int, int]] = []  # a place in `one`, and the step before it
    last_steps: list[int] = []
    for index, first, last in spans.tolist():
        for place in reversed(places[first:last]):
            length = bisect_left(ends, place)
            if length == len(ends) or place < ends[length]:
                steps.append((index, last_steps[length - 1] if length else -1))
                ends[length : length + 1] = [place]
                last_steps[length : length + 1] = [len(steps) - 1]
    chain, step = [], last_steps[-1]
    while step >= 0:
        index, step = steps[step]
        chain.append(index)
    return chain[::-1]


def _is_uneven(shorter: Terms, longer: Terms) -> bool:
    """Tell whether some sentences share most of their terms, and the others hardly any.

    So do two reports that quote one statement. The measure is the coefficient of variation.
    """
    chain = np.array(_longest_in_order(shorter.hashes, longer.hashes))
    stretches = max(len(shorter) // _STRETCH, 1)
    shared = np.bincount(chain * stretches // len(shorter), minlength=stretches)
    return bool(shared.std() > _MAX_UNEVENNESS * shared.mean())


def _own_numbers(one: Terms, other: Terms) -> float:
    """Return the share of a text's numbers that the other lacks, for the text with the lower."""
    a, b = (set(terms.hashes[terms.is_number].tolist()) for terms in (one, other))
    return min(len(a - b) / (len(a) + 2), len(b - a) / (len(b) + 2))  # 2, as few prove little


def _is_template(measures: Similarity, sites: Sites, options: DedupOptions) -> bool:
    """Tell whether the order comes from a form with other numbers, or from one site's footer."""
    if sites is Sites.SAME and measures.are_two_issues:
        return True
    compared, changed = measures.numbers
    least = 2 if measures.jaccard < _LOOSE_WORDING else 1
    return changed >= max(least, options.changed_numbers * compared) or (
        sites is Sites.UNKNOWN
        and measures.containment >= options.similarity
        and measures.has_own_parts
    )
