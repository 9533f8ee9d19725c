"""Measuring how alike two articles are, and deciding whether one is a copy of the other."""

import re
from collections.abc import Set
from enum import Enum, auto
from functools import cached_property

import numpy as np

from freshcrawl.dedup.fingerprint import MIN_SHINGLES, Fingerprint, TextPart
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Evidence
from freshcrawl.messages import reasons

# A paragraph with a fifth of its words replaced still shares over half of its shingles.
_OWN_PARAGRAPH_OVERLAP = 0.25
_OWN_SHARE = 0.2  # of an article: more than a byline and a footer
_OWN_SENTENCE = 20  # shingles
# A reworded copy keeps some of nearly every sentence. Two reports of one event share whole
# quotations and nothing between them.
_STRETCH, _STRETCH_OVERLAP, _THROUGHOUT = 16, 0.3, 0.95
_ALIKE_TITLES = 0.6  # of the shorter title: room for a label and a changed word
_CORRECTION = 0.8  # the Jaccard similarity from which one changed number may be a correction
_DIGITS = re.compile(r"\d+")


class Sites(Enum):
    """Where two articles come from."""

    SAME = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()  # neither has a URL

    @staticmethod
    def between(site: str | None, other: str | None) -> "Sites":
        if site != other:
            return Sites.DIFFERENT
        return Sites.SAME if site else Sites.UNKNOWN


class Similarity:
    """The measures of two texts. The costly ones are taken only if a decision needs them."""

    def __init__(self, one: TextPart, other: TextPart, alike_titles: bool) -> None:
        self._parts = one, other
        self.alike_titles = alike_titles
        sizes = len(one.shingles), len(other.shingles)
        shared = len(np.intersect1d(one.shingles, other.shingles, assume_unique=True))
        self.jaccard = round(shared / (sum(sizes) - shared), 3)
        self.containment = round(shared / min(sizes), 3)
        """The share of the shorter text's shingles that the longer one has."""

    @cached_property
    def numbers(self) -> tuple[int, int]:
        """How many numbers stand in contexts that both texts have, and how many of them differ."""
        one, other = (part.numbers for part in self._parts)
        pairs = [(one[context], other[context]) for context in one.keys() & other.keys()]
        return (
            sum(min(len(a), len(b)) for a, b in pairs),
            sum(min(len(a - b), len(b - a)) for a, b in pairs),
        )

    @property
    def is_alike_throughout(self) -> bool:
        """Whether the shared wording runs through all of the shorter text."""
        shorter, longer = sorted(self._parts, key=lambda part: len(part.shingles))
        return shorter.spread(longer, _STRETCH, _STRETCH_OVERLAP) >= _THROUGHOUT

    @cached_property
    def has_own_parts(self) -> bool:
        """Whether each has a title and paragraphs that the other lacks, and one has many."""
        if self.alike_titles:
            return False
        own = [
            (part.unshared(other, _OWN_PARAGRAPH_OVERLAP), len(part))
            for part, other in (self._parts, self._parts[::-1])
        ]
        # If both needed many, one brief article would send all later ones of its site to review.
        return all(size >= _OWN_SENTENCE for size, _ in own) and any(
            size >= max(MIN_SHINGLES, _OWN_SHARE * whole) for size, whole in own
        )


def compare(
    one: Fingerprint, other: Fingerprint, boilerplate: Set[int], sites: Sites, options: DedupOptions
) -> Evidence | None:
    """Compare two articles without their boilerplate. Return None if they are distinct."""
    if one.is_short or other.is_short:
        return None
    titles = alike_titles(one.bare_title, other.bare_title)
    parts = one.part(boilerplate), other.part(boilerplate)
    if min(map(len, parts)) < MIN_SHINGLES:
        # Two brief notices above one long footer, or a copy of an article that a site has twice.
        if not titles:
            return None
        parts = one.part(), other.part()
    measures = Similarity(*parts, titles)
    evidence = _by_overlap(measures, sites, options)
    return None if evidence is None or _is_template_overlap(measures, sites, options) else evidence


def alike_titles(title: str, other: str) -> bool:
    """Tell whether two bare titles are mostly the same, and are not two numbers of a series."""
    numbers, other_numbers = set(_DIGITS.findall(title)), set(_DIGITS.findall(other))
    if numbers - other_numbers and other_numbers - numbers:
        return False
    size = 4 if title.isascii() and other.isascii() else 2  # about a word
    a, b = ({text[i : i + size] for i in range(len(text) - size + 1)} for text in (title, other))
    return len(a & b) >= _ALIKE_TITLES * min(len(a), len(b)) if a and b else title == other != ""


def _by_overlap(measures: Similarity, sites: Sites, options: DedupOptions) -> Evidence | None:
    jaccard, containment = measures.jaccard, measures.containment
    if jaccard >= options.similarity:
        if _numbers_differ(measures, options):
            return Evidence(False, jaccard, reasons.ONE_NUMBER_DIFFERS(share=jaccard))
        if measures.has_own_parts:
            return Evidence(False, jaccard, reasons.OWN_PARAGRAPHS(share=jaccard))
        if sites is Sites.SAME:
            return Evidence(False, jaccard, reasons.SAME_SITE(share=jaccard), True)
        return Evidence(True, jaccard, reasons.SAME_WORDING(share=jaccard))
    if containment >= options.containment:
        return Evidence(False, containment, reasons.CONTAINED(share=containment))
    if containment < options.similarity:
        return None
    # Two reports of one event quote the same statements, but each has a headline of its own.
    if options.title and measures.alike_titles:
        return Evidence(False, containment, reasons.CONTAINED_ALIKE_TITLES(share=containment))
    if measures.is_alike_throughout:
        return Evidence(False, containment, reasons.CONTAINED_THROUGHOUT(share=containment))
    return None


def _numbers_differ(measures: Similarity, options: DedupOptions) -> bool:
    compared, changed = measures.numbers
    return changed >= max(1, options.changed_numbers * compared)


def _is_template_overlap(measures: Similarity, sites: Sites, options: DedupOptions) -> bool:
    """Tell whether an overlap comes from a template, or from boilerplate not yet learnt."""
    may_be_corrected = measures.numbers[1] == 1 and measures.jaccard >= _CORRECTION
    if _numbers_differ(measures, options) and not may_be_corrected:
        return True
    return sites is not Sites.DIFFERENT and measures.has_own_parts
