"""Measuring how alike two articles are, and deciding whether one is a copy of the other."""

import re
from collections import Counter
from collections.abc import Set
from enum import Enum, auto
from functools import cached_property

import numpy as np

from freshcrawl.dedup.fingerprint import MIN_SHINGLES, Fingerprint, Shingled
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.terms import Terms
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
# Replacing a fifth of the words seldom leaves 8 shingles in a row that the original lacks.
_OWN_PASSAGE = 8
_SERIES_SHARE = 0.15  # of a post, in passages of its own: more than a changed sentence
_REPEATED = 3  # times that a text names its subject, if its title does not
_FEW_TERMS = 6  # a name or two; a spinner replaces many more
_DIGITS = re.compile(r"\d+")
_NO_LETTER = re.compile(r"[\W\d]+")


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

    def __init__(self, one: Fingerprint, other: Fingerprint, boilerplate: Set[int]) -> None:
        self._titles = one.title, other.title
        self._parts = one.part(boilerplate), other.part(boilerplate)
        self.alike_titles = alike_titles(one.bare_title, other.bare_title)
        shingles = [part.shingles for part in self._parts]
        sizes = [len(each) for each in shingles]
        shared = len(np.intersect1d(shingles[0], shingles[1], assume_unique=True))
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
    def are_two_issues(self) -> bool:
        """Whether the titles differ only in a number or a date, and the texts in more than that."""
        one, other = self._titles
        numbers, other_numbers = ([n.lstrip("0") for n in _DIGITS.findall(t)] for t in self._titles)
        return (
            self.jaccard < _CORRECTION
            and len(numbers) == len(other_numbers)
            and numbers != other_numbers
            and _NO_LETTER.sub("", one).casefold() == _NO_LETTER.sub("", other).casefold()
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

    @property
    def has_own_passages(self) -> bool:
        """Whether each says something that the other does not, as the posts of a series do."""
        own = [
            (part.own_passages(other, _OWN_PASSAGE), len(part))
            for part, other in (self._parts, self._parts[::-1])
        ]
        least = min(size for size, _ in own)
        is_much = any(size >= _SERIES_SHARE * whole for size, whole in own)
        enough = MIN_SHINGLES if self.alike_titles else _OWN_SENTENCE
        return least >= enough or (least > 0 and is_much)

    @cached_property
    def _terms(self) -> list[tuple[set[int], Counter[int]]]:
        """The terms of each title and each text."""
        return [
            (
                set(Terms(Shingled(title)).whole.tolist()),
                Counter(Terms(part.text, part.tokens).whole.tolist()),
            )
            for title, part in zip(self._titles, self._parts, strict=True)
        ]

    @property
    def titles_name_own_subjects(self) -> bool:
        """Whether each title has a term that its text uses, and the other article hardly does."""
        return all(
            any(text[term] > _REPEATED * other[term] for term in title - other_title)
            for (title, text), (other_title, other) in (self._terms, self._terms[::-1])
        )

    @property
    def has_own_subjects(self) -> bool:
        """Whether they may be one template, filled in for two places, people or products."""
        (_, one), (_, other) = self._terms
        own = [[a[term] for term in a.keys() - b.keys()] for a, b in ((one, other), (other, one))]
        return self.titles_name_own_subjects or all(
            0 < len(counts) <= _FEW_TERMS or max(counts, default=0) >= _REPEATED for counts in own
        )


def compare(
    one: Fingerprint, other: Fingerprint, boilerplate: Set[int], sites: Sites, options: DedupOptions
) -> Evidence | None:
    """Compare two articles without their boilerplate. Return None if they are distinct."""
    if one.is_short or other.is_short:
        return None
    sizes = len(one.part(boilerplate)), len(other.part(boilerplate))
    if min(sizes) < MIN_SHINGLES:
        # Two brief notices above one long footer, or a copy of an article that a site has twice.
        if not alike_titles(one.bare_title, other.bare_title):
            return None
        is_series = sites is Sites.SAME and all(sizes)
        if is_series and Similarity(one, other, boilerplate).jaccard < options.similarity:
            return None
        boilerplate = frozenset()
    measures = Similarity(one, other, boilerplate)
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
        if measures.has_own_subjects:
            return Evidence(False, jaccard, reasons.OWN_SUBJECTS(share=jaccard))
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
    if sites is Sites.SAME and (
        measures.are_two_issues or measures.has_own_passages or measures.titles_name_own_subjects
    ):
        return True
    return sites is not Sites.DIFFERENT and measures.has_own_parts
