"""How alike two articles are, and what that makes them."""

import re
from collections.abc import Set
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from freshcrawl.dedup.fingerprint import Fingerprint
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.shingles import MIN_SHINGLES
from freshcrawl.dedup.verdict import Finding

# A paragraph with a fifth of its words replaced still shares over half of its shingles.
_OWN_PARAGRAPH_OVERLAP = 0.25
_OWN_SHARE = 0.2  # of an article: more than a byline and a footer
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


@dataclass(frozen=True, slots=True)
class Likeness:
    jaccard: float
    containment: float
    """The share of the shorter text's shingles that the longer one has."""
    alike_titles: bool
    numbers: int
    """How many numbers stand in a context that both texts have."""
    changed_numbers: int
    own_text: bool
    """Whether each has a real part, in whole paragraphs, that the other lacks."""


def compare(
    one: Fingerprint, other: Fingerprint, stock: Set[int], sites: Sites, options: DedupOptions
) -> Finding | None:
    """Return the finding that two articles are one, or None if they are distinct."""
    likeness = measure(one, other, stock, min(options.similarity, options.containment))
    return decide(likeness, sites, options) if likeness else None


def measure(one: Fingerprint, other: Fingerprint, stock: Set[int], floor: float) -> Likeness | None:
    """Compare two articles less the `stock` paragraphs. Return None below a containment `floor`."""
    if one.is_short or other.is_short:
        return None
    titles = alike_titles(one.bare_title, other.bare_title)
    mine, theirs = one.own_part(stock), other.own_part(stock)
    if mine is None or theirs is None:
        # Two brief notices above one long footer, or a copy of an article that a site has twice.
        if not titles:
            return None
        mine, theirs = one.shingled.outside(frozenset()), other.shingled.outside(frozenset())
    a, b = one.shingled.shingles(mine), other.shingled.shingles(theirs)
    shared = len(np.intersect1d(a, b, assume_unique=True))
    containment = shared / min(len(a), len(b))
    if containment < floor:
        return None
    numbers, other_numbers = one.shingled.numbers(mine), other.shingled.numbers(theirs)
    pairs = [
        (numbers[context], other_numbers[context]) for context in numbers.keys() & other_numbers
    ]
    return Likeness(
        jaccard=shared / (len(a) + len(b) - shared),
        containment=containment,
        alike_titles=titles,
        numbers=sum(min(len(x), len(y)) for x, y in pairs),
        changed_numbers=sum(min(len(x - y), len(y - x)) for x, y in pairs),
        own_text=all(
            text.unshared(rest, part, _OWN_PARAGRAPH_OVERLAP)
            >= max(MIN_SHINGLES, _OWN_SHARE * np.count_nonzero(part))
            for text, part, rest in ((one.shingled, mine, b), (other.shingled, theirs, a))
        ),
    )


def alike_titles(title: str, other: str) -> bool:
    """Tell whether two bare titles are mostly the same, and are not two numbers of a series."""
    numbers, other_numbers = set(_DIGITS.findall(title)), set(_DIGITS.findall(other))
    if numbers - other_numbers and other_numbers - numbers:
        return False
    size = 4 if title.isascii() and other.isascii() else 2  # about a word
    a, b = ({text[i : i + size] for i in range(len(text) - size + 1)} for text in (title, other))
    return len(a & b) >= _ALIKE_TITLES * min(len(a), len(b)) if a and b else title == other != ""


def decide(likeness: Likeness, sites: Sites, options: DedupOptions) -> Finding | None:
    """Return the finding that two texts are one article, or None if they are distinct."""
    if _is_template(likeness, options) or _shares_only_stock(likeness, sites):
        return None
    jaccard, containment = round(likeness.jaccard, 3), round(likeness.containment, 3)
    if jaccard >= options.similarity:
        grounds = f"{jaccard:.0%} of the wording is the same"
        if doubt := _doubt(likeness, options):
            return Finding(False, jaccard, f"{grounds}, but {doubt}")
        if sites is Sites.SAME:
            return Finding(False, jaccard, f"{grounds}, but both are from one site", True)
        return Finding(True, jaccard, grounds)
    grounds = f"{containment:.0%} of the shorter text is in the longer one"
    if containment >= options.containment:
        return Finding(False, containment, grounds)
    # Two reports of one event quote the same statements, but each has a headline of its own.
    if options.title and likeness.alike_titles and containment >= options.similarity:
        return Finding(False, containment, f"{grounds}, and the titles are alike")
    return None


def _numbers_differ(likeness: Likeness, options: DedupOptions) -> bool:
    return likeness.changed_numbers >= max(1, options.changed_numbers * likeness.numbers)


def _is_template(likeness: Likeness, options: DedupOptions) -> bool:
    may_be_corrected = likeness.changed_numbers == 1 and likeness.jaccard >= _CORRECTION
    return _numbers_differ(likeness, options) and not may_be_corrected


def _shares_only_stock(likeness: Likeness, sites: Sites) -> bool:
    """Recognise a site's stock text in the second article that has it, before it is learnt."""
    return sites is not Sites.DIFFERENT and likeness.own_text and not likeness.alike_titles


def _doubt(likeness: Likeness, options: DedupOptions) -> str:
    if _numbers_differ(likeness, options):
        return "one number differs"
    if likeness.own_text and not likeness.alike_titles:
        return "each has a title and paragraphs of its own"
    return ""
