"""Telling whether what a page yields has changed, and by how much."""

import hashlib
import re
from typing import Any
from zlib import crc32

from itemadapter import ItemAdapter, is_item

from freshcrawl.items import is_article, text_of

SKETCH_SIZE = 12  # paragraph hashes kept, which measure a change to about a tenth
_HASH_CHARS = 4
_PARAGRAPH_END = re.compile(rb"</(?:p|li|tr|h\d|pre|dd)>|<br/?>")


class Digest:
    """Takes a page's items one by one. White space and an article's other fields do not count."""

    __slots__ = ("_items", "_paragraphs", "articles")

    def __init__(self) -> None:
        self.articles = 0
        self._items: list[bytes] = []
        self._paragraphs: set[int] = set()

    def add(self, item: Any) -> None:
        if not is_item(item):
            return
        fields = ItemAdapter(item)
        if is_article(fields):
            self.articles += 1
            text = f"{text_of(fields, 'title')}</p>{text_of(fields, 'content')}"
        else:
            text = "</p>".join(map(repr, fields.items()))
        dense = text.encode(errors="replace").translate(None, b" \t\r\n\f")
        self._items.append(hashlib.sha256(dense).digest())
        self._paragraphs.update(crc32(each) & 0xFFFF for each in _PARAGRAPH_END.split(dense))

    def value(self) -> str:
        """Return the digest, which is empty if the page yielded nothing."""
        return hashlib.sha256(b"".join(sorted(self._items))).hexdigest()[:16] if self._items else ""

    def sketch(self) -> str:
        """Return the smallest paragraph hashes: a sample that another version can be held to."""
        return "".join(f"{each:04x}" for each in sorted(self._paragraphs)[:SKETCH_SIZE])


def degree_of_change(before: str, after: str) -> float:
    """Estimate the share of paragraphs that two sketches do not have in common."""
    old, new = (
        {sketch[at : at + _HASH_CHARS] for at in range(0, len(sketch), _HASH_CHARS)}
        for sketch in (before, after)
    )
    sample = sorted(old | new)[:SKETCH_SIZE]
    differing = sum((each in old) != (each in new) for each in sample)
    # A change that the sample missed is smaller than one of its members, not nothing.
    return max(differing, 0.5) / max(len(sample), 1)
