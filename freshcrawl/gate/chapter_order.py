"""Which entries of a source's list are chapters that a book already has, and where the others go.

Titles count for more than URLs, because some sites number their URLs by position, so that one
inserted chapter changes the URL of every later one.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from freshcrawl.dedup.normalise import normalise
from freshcrawl.dedup.text import key_of
from freshcrawl.extract.chapter_titles import split_title

SPACING = 600.0
"""Seconds between the dates of chapters that arrive together, which leaves room for later ones."""

# 求月票 and the like. （上） and （二） are parts of a name.
_AUTHOR_NOTE = re.compile(r"[(【\[][^)】\]]*(?:[求票更谢]|订阅|收藏|盟主)[^)】\]]*[)】\]]$")
_BOOK_LABEL = re.compile(r"\s*[(（【\[](?:全本|完[结結本]|精校版?|[连連][载載]中?)[)）】\]]\s*")
_NO_AUTHOR = frozenset({"佚名", "未知", "匿名", "unknown", "anonymous"})


def book_keys(title: str, author: str) -> tuple[int, int]:
    """Return a key of a book's normalised title, and one of its title and author."""
    bare = normalise(_BOOK_LABEL.sub("", title)) or title
    name = normalise(re.sub(r"^作者[:：]|\s+著$", "", author))
    return key_of(bare), key_of(bare if name in _NO_AUTHOR or not name else f"{bare} {name}")


class TitleKey(NamedTuple):
    """What is equal in 第十二章 夜航（求月票） and 第12章 夜航."""

    number: int | None
    name: str

    @classmethod
    def of(cls, title: str) -> "TitleKey":
        number, name, _ = split_title(title)
        return cls(number, normalise(_AUTHOR_NOTE.sub("", name)))


def align(
    stored: Sequence[TitleKey],
    listed: Sequence[TitleKey],
    same: Mapping[int, int],
    by_url: Mapping[int, int] | None = None,
    may_be_renamed: Collection[int] = (),
) -> dict[int, int]:
    """Return, for each index of `listed` that is a stored chapter, the index in `stored`.

    `same` has the pairs that are known, and `by_url` those whose URL is the same while the title
    is not. For the stored chapters in `may_be_renamed`, an equal number is enough.
    """
    pairs: dict[int, int] = {}
    urls = by_url or {}

    def match(
        of_listed: Callable[[int], Hashable | None],
        of_stored: Callable[[int], Hashable | None],
        accepts: Callable[[int, int], bool] = lambda entry, chapter: True,
    ) -> None:
        """Pair equal keys, within each gap that the pairs so far have left."""
        bounds = [(-1, -1), *sorted(pairs.items()), (len(listed), len(stored))]
        for (entry, chapter), (next_entry, next_chapter) in pairwise(bounds):
            if next_entry > entry + 1 and next_chapter > chapter + 1:
                ours = [_or_unique(of_listed(n)) for n in range(entry + 1, next_entry)]
                theirs = [_or_unique(of_stored(n)) for n in range(chapter + 1, next_chapter)]
                for a, b, size in SequenceMatcher(None, ours, theirs, False).get_matching_blocks():
                    found = ((entry + 1 + a + n, chapter + 1 + b + n) for n in range(size))
                    pairs.update(pair for pair in found if accepts(*pair))

    def has_moved(entry: int, chapter: int) -> bool:
        """Whether a name that is used once has only got another number."""
        name = listed[entry].name
        return len(name) > 1 and name not in repeated

    repeated = _repeated_names(stored) | _repeated_names(listed)
    match(same.get, int)
    match(listed.__getitem__, stored.__getitem__)
    match(
        lambda n: listed[n].number,
        lambda n: stored[n].number,
        lambda e, c: _one_name_contains_other(listed[e], stored[c]),
    )
    match(lambda n: listed[n].name or None, lambda n: stored[n].name or None, has_moved)
    # What is left may stand elsewhere in the book, as sources disagree on the order.
    taken = set(pairs.values())
    free = {key: n for n, key in enumerate(stored) if n not in taken and key.number and key.name}
    moved = {}
    for entry in sorted(set(range(len(listed))).difference(pairs)):
        chapter = same.get(entry, free.get(listed[entry]))
        if chapter is not None and chapter not in taken:
            moved[entry] = chapter
            taken.add(chapter)

    def is_free(entry: int, chapter: int) -> bool:
        return entry not in moved and chapter not in taken

    match(urls.get, int, is_free)
    match(
        lambda n: listed[n].number,
        lambda n: stored[n].number,
        lambda e, c: is_free(e, c) and c in may_be_renamed,
    )
    return pairs | moved


def _or_unique(key: Hashable | None) -> Hashable:
    return object() if key is None else key


def _one_name_contains_other(one: TitleKey, other: TitleKey) -> bool:
    return one.name in other.name or other.name in one.name


def _repeated_names(titles: Sequence[TitleKey]) -> set[str]:
    names = sorted(title.name for title in titles)
    return {name for name, following in pairwise(names) if name == following}


def new_places(
    stored: Sequence[TitleKey],
    places: Sequence[float],
    listed: Sequence[TitleKey],
    pairs: Mapping[int, int],
    now: float,
) -> dict[int, float]:
    """Return a place for each entry that is not in `pairs`, among the `places` of `stored`.

    A place is a time, so that a CMS which orders articles by date shows them in reading order.
    """
    paired = sorted(pairs)
    before: dict[int, list[int]] = {}  # the new entries in front of each stored chapter
    at = 0
    for entry, title in enumerate(listed):
        if entry in pairs:
            at = pairs[entry] + 1
            continue
        following = bisect_right(paired, entry)
        end = pairs[paired[following]] if following < len(paired) else len(stored)
        # Chapters that this list lacks go first, unless their numbers are higher.
        while at < end and not (title.number and (stored[at].number or 0) > title.number):
            at += 1
        before.setdefault(at, []).append(entry)
    found: dict[int, float] = {}
    for at, entries in before.items():
        high = places[at] if at < len(places) else max([now, *(last + 1 for last in places[-1:])])
        low = max([high - SPACING * (len(entries) + 1), *places[at - 1 : at]])
        step = (high - low) / (len(entries) + 1)
        found |= {entry: low + step * n for n, entry in enumerate(entries, 1)}
    return found
