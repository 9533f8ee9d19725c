"""What the distance between two SimHashes says."""

import math
from dataclasses import dataclass

from freshcrawl.dedup.verdict import Evidence

BITS = 256
# Unrelated texts are 128 bits apart, give or take 8. A Jaccard similarity of 0.3 gives about 89,
# one of 0.5 about 69, and one of 0.7 about 49.
RELATED = 104
ALIKE = 92
_NEARLY_SAME = 48
_BITS_PER_ANCHOR = 8
_ENOUGH_ANCHORS = 4  # more may only mean that both come from one template


@dataclass(frozen=True, slots=True)
class Sketch:
    """The part of a fingerprint that depends on which paragraphs are a site's stock text."""

    simhash: bytes
    probes: list[int]
    """The text's lowest runs, in rising order. The catalog files it under the first free ones."""


def distance(one: bytes, other: bytes) -> int:
    """Count the bits in which two SimHashes differ."""
    return (int.from_bytes(one) ^ int.from_bytes(other)).bit_count()


def rank(bits: int, anchors: int) -> int:
    """Place a candidate, lowest first. Anchors speak for an excerpt, whose SimHash is far."""
    return bits - _BITS_PER_ANCHOR * min(anchors, _ENOUGH_ANCHORS)


def recall(bits: int) -> Evidence | None:
    """Judge a text against a deleted one, of which only the SimHash is left."""
    if bits > _NEARLY_SAME:
        return None
    cosine = math.cos(math.pi * bits / BITS)  # a bit differs with probability angle / pi
    jaccard = round(cosine / (2 - cosine), 3)
    return Evidence(False, jaccard, f"about {jaccard:.0%} of the wording is the same")
