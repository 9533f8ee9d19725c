"""What the catalog keeps of an article in order to find its copies."""

import hashlib
import struct
from collections.abc import Iterable, Set
from functools import cached_property

import numpy as np
from simhash import Simhash

from freshcrawl.dedup.normalise import bare_title, normalise
from freshcrawl.dedup.shingles import MIN_SHINGLES, Shingled, TextPart
from freshcrawl.dedup.simhashes import BITS, Sketch
from freshcrawl.dedup.text import key_of, media_of, text_of

# The package hashes features one at a time, so it gets the lowest shingles only. Every text picks
# by the same order, which leaves the samples as alike as the texts are.
_SIMHASH_FEATURES = 63  # odd, so that no bit is a tie
_MAX_PROBES = 192
_END_PARAGRAPHS = 24  # kept from each end of an article, where a site puts its stock text


class Fingerprint:
    """The keys and shingles of one article, each worked out when it is first needed."""

    def __init__(self, title: str, content: str, text: str | None = None) -> None:
        self._title = title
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
        """A hash of the normalised body. A short body is told apart by its title and images too."""
        if not self.is_short:
            return key_of(self.shingled.letters.tobytes())
        # A sign or a decimal point may be all that a short notice has of its own.
        exact = not len(self.shingled.letters) or any(map(str.isdigit, self._text))
        body = "".join(self._text.split()) if exact else normalise(self._text)
        media = media_of(self._content)
        return key_of("\0".join([normalise(self._title), body, *media])) if body or media else None

    @cached_property
    def paragraphs(self) -> bytes:
        """The hashes of the first and last paragraphs, packed for `stock_paragraphs`."""
        every = self.shingled.paragraphs
        ends = sorted({*every[:_END_PARAGRAPHS], *every[-_END_PARAGRAPHS:]})
        return struct.pack(f"<{len(ends)}I", *ends)

    def part(self, stock: Set[int] = frozenset()) -> TextPart:
        """Return the text less the `stock` paragraphs."""
        used = frozenset(self.shingled.paragraphs).intersection(stock)
        if used not in self._parts:
            self._parts[used] = TextPart(self.shingled, used)
        return self._parts[used]

    def sketch(self, stock: Set[int] = frozenset()) -> Sketch | None:
        """Return the SimHash and probes of the text less `stock`, or None if it is short."""
        if self.is_short:
            return None
        part = self.part(stock)
        if len(part) < MIN_SHINGLES:
            part = self.part()
        features = map(str, part.lowest_shingles(_SIMHASH_FEATURES).tolist())
        value = Simhash(features, f=BITS, hashfunc=_hash_feature).value
        return Sketch(
            value.to_bytes(BITS // 8), part.lowest_runs(_MAX_PROBES).view(np.int64).tolist()
        )


def _hash_feature(feature: bytes) -> bytes:
    return hashlib.blake2s(feature).digest()


def stock_paragraphs(articles: Iterable[bytes]) -> frozenset[int]:
    """Return the paragraphs that two or more of a site's distinct articles have in common."""
    hashes = np.sort(np.frombuffer(b"".join(articles), "<u4"))
    return frozenset(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
