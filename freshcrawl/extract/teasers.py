"""Hashes of teasers: the title and summary that a list page or a feed shows for an article."""

import re
from collections.abc import Iterator
from zlib import crc32

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document

MAX_LINKS = 1000  # a page with more is an index of an archive, and is not worth the time
_MIN_TITLE = 12  # bytes: four Chinese characters. Shorter links are "more", tags and page numbers
_MAX_TEASER = 3000  # characters; a larger element is a part of the page, not one item of a list
_LEVELS = 5  # of elements above a link, at most
# "12 minutes ago" and "阅读(1234)" change while the article stays the same.
_MAX_COUNTER = 30  # bytes
_NUMBER_OR_TIME = re.compile(r"\d|ago\b|just now|(?:to|yester)day|刚刚|[今昨前]天", re.I)


def teaser_hash(text: str) -> int:
    """Return a hash in which white space does not count, or 0 if there is no text."""
    return crc32("".join(text.split()).encode(errors="replace"))


def teaser_hashes(doc: Document) -> dict[str, int]:
    """Return a hash for each URL that a list page links to by a title.

    A teaser is the largest element around the link that holds no other title.
    """
    if len(doc.anchors) > MAX_LINKS:
        return {}
    titles: dict[str, tuple[str, list[LexborNode]]] = {}
    owners: dict[int, str | None] = {}  # by element: the URL of the titles in it, if only one
    for node, href in doc.anchors:
        text = node.text(strip=True)
        url = len(text.encode()) >= _MIN_TITLE and doc.resolve(href.partition("#")[0])
        if not url:
            continue
        around = list(_with_parents(node))
        for each in around:
            owners[each.mem_id] = url if owners.get(each.mem_id, url) == url else None
        if url not in titles or len(text) > len(titles[url][0]):
            titles[url] = (text, around)
    return {
        url: teaser_hash(_teaser(title, [each for each in around if owners[each.mem_id]]))
        for url, (title, around) in titles.items()
    }


def _with_parents(node: LexborNode | None) -> Iterator[LexborNode]:
    for _ in range(1 + _LEVELS):
        if node is None or node.tag == "body":
            return
        yield node
        node = node.parent


def _teaser(title: str, elements: list[LexborNode]) -> str:
    """Return the text of the last element that is small enough, less its counters and times."""
    for element in reversed(elements):
        if len(text := element.text(separator="\0", strip=True)) <= _MAX_TEASER:
            pieces = text.split("\0")
            return "".join(each for each in pieces if each == title or not _is_counter(each))
    return ""


def _is_counter(text: str) -> bool:
    return len(text.encode()) < _MAX_COUNTER and _NUMBER_OR_TIME.search(text) is not None
