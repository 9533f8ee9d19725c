"""The folded titles and URLs of all records, in memory, where a search reads them.

No index that the three databases share finds a part of a word, and none folds text as the gate
does. In memory a million articles take about 150 MB, and a word is found in all of them in a few
hundredths of a second. Writers do not update the index, and an old catalog needs no change.
"""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from freshcrawl.dedup.normalise import CharClass, fold

Ids = NDArray[np.int64]

_BLOCK_RECORDS = 16_384  # whose text fits the processor's cache
_FOLDED_AT_ONCE = 128  # lines. One rare sign, such as ℃, slows the folding of all that it is with.
_FEW_RECORDS = 400  # which are read one by one faster than their whole block is
_SIGNS = b"%+"  # which people search for, as in 5% and C++
_BEFORE_HOST = re.compile(r"https?://(?:[^/@]*+@)?(?:www\.)?", re.IGNORECASE)
_COLUMNS = "id, COALESCE(arrived_at, decided_at), source, site, title, url"
# The last three are hashes, which hold only in this process.
_FIELDS = np.dtype([(name, np.int64) for name in ("id", "arrived_at", "source", "site", "title")])


def folded(text: str) -> bytes:
    """Return the letters, digits and line ends of a text, in the forms that the gate compares."""
    points, classes = fold(text)
    kept = classes >= CharClass.LINE_END.value
    for sign in _SIGNS:
        kept |= points == sign
    return points[kept].tobytes().decode("utf-32-le").encode()


def readable_url(url: str) -> str:
    """Return a URL from its host on, with its escapes decoded. Older Chinese sites escape GBK."""
    url = url[start.end() :] if (start := _BEFORE_HOST.match(url)) else url
    try:
        return unquote(url, errors="strict") if "%" in url else url
    except UnicodeDecodeError:
        return unquote(url, "gb18030")


class IndexQuery(NamedTuple):
    """Asks for the records with all `words` or with one of `titles`. Both are `folded`."""

    words: Collection[bytes]
    titles: Collection[bytes]
    source: str | None  # or a site
    arrived: tuple[int, int] | None  # a range of Unix times
    among: Sequence[int] | None  # the only ids that may fit


@dataclass(frozen=True)
class _IndexBlock:
    """Some records, and a text with two lines for each: its title and its URL."""

    records: NDArray[Any]
    text: bytes
    ends: NDArray[np.int64]  # of each record's lines
    byte_counts: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Self:
        lines = [
            line.replace("\n", " ") + "\n"
            for row in rows
            for line in (row[4], readable_url(row[5] or ""))
        ]
        starts = range(0, len(lines), _FOLDED_AT_ONCE)
        text = b"".join(folded("".join(lines[at : at + _FOLDED_AT_ONCE])) for at in starts)
        titles = text.translate(None, _SIGNS).split(b"\n")[:-1:2]
        fields = [
            (row[0], row[1], hash(row[2]), hash(row[3]), hash(title))
            for row, title in zip(rows, titles, strict=True)
        ]
        return cls._with_text(np.array(fields, _FIELDS), text)

    @classmethod
    def _with_text(cls, records: NDArray[Any], text: bytes) -> Self:
        codes = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(codes == ord("\n"))[1::2].copy()
        return cls(records, text, ends, np.bincount(codes, minlength=256))

    def joined(self, later: Self) -> Self:
        return self._with_text(np.append(self.records, later.records), self.text + later.text)

    def find(self, query: IndexQuery) -> Ids:
        """Return the ids of the records that fit."""
        records, source = self.records, hash(query.source)
        wanted = records["id"] > 0 if query.among is None else np.isin(records["id"], query.among)
        if query.source:
            wanted &= (records["source"] == source) | (records["site"] == source)
        if query.arrived:
            wanted &= records["arrived_at"] >= query.arrived[0]
            wanted &= records["arrived_at"] < query.arrived[1]
        titles = [hash(title.translate(None, _SIGNS)) for title in query.titles]
        has_title = wanted & np.isin(records["title"], titles)
        for word in sorted(query.words, key=lambda word: self.byte_counts[list(word)].min()):
            if np.count_nonzero(wanted) > _FEW_RECORDS:
                wanted &= self._having(word)
                continue
            for place in np.flatnonzero(wanted).tolist():
                start = self.ends[place - 1] if place else 0
                wanted[place] = word in self.text[start : self.ends[place]]
        ids: Ids = records["id"][wanted | has_title]
        return ids

    def _having(self, word: bytes) -> NDArray[np.bool_]:
        """Tell which records have a word. Its rarest byte is looked for, and then the others."""
        codes = np.frombuffer(self.text, np.uint8)
        first, *others = np.argsort(self.byte_counts[list(word)]).tolist()
        room = max(len(codes) - len(word), 0)
        starts = np.flatnonzero(codes[first : first + room] == word[first])
        for offset in others:
            if len(starts):
                starts = starts.compress(codes[offset:].take(starts) == word[offset])
        found = np.zeros(len(self.records), np.bool_)
        found[self.ends.searchsorted(starts)] = True
        return found


def _add(blocks: list[_IndexBlock], rows: Sequence[Any]) -> None:
    block = _IndexBlock.of(rows)
    if blocks and len(blocks[-1].records) + len(rows) <= _BLOCK_RECORDS:
        block = blocks.pop().joined(block)
    blocks.append(block)


class SearchIndex:
    """Reads what is new in the catalog before each search. Threads may share it.

    It does not notice a record that was dropped, so the caller checks the ids that it gets.
    """

    def __init__(self, query: Callable[..., list[Any]]) -> None:
        self._query = query  # as `Catalog.run`
        self._lock = threading.RLock()
        self._clear()

    def _clear(self) -> None:
        self._blocks: list[_IndexBlock] = []  # in order of id
        self._renamed: list[_IndexBlock] = []  # the records whose first entry now has the id 0
        self._revision = self._last_id = 0
        self._sample: list[Any] = []
        self.is_loaded = False

    def refresh(self) -> None:
        """Read the records that are new or renamed. The first call reads all of them."""
        with self._lock:
            [(revision,)] = self._query("SELECT amount FROM @facts WHERE name = 'revision'")
            if revision < self._revision or self._sample != self._last_records():
                self._clear()  # the database was restored from a backup
            renamed = f"SELECT {_COLUMNS} FROM @records WHERE renamed_in > ?"
            if rows := self._query(renamed, self._revision) if self._blocks else []:
                ids = np.array([row[0] for row in rows])
                for block in self._blocks + self._renamed:
                    block.records["id"][np.isin(block.records["id"], ids)] = 0
                _add(self._renamed, [row for row in rows if row[0] <= self._last_id])
            later = f"SELECT {_COLUMNS} FROM @records WHERE id > ? ORDER BY id LIMIT ?"
            try:
                while rows := self._query(later, self._last_id, _BLOCK_RECORDS):
                    _add(self._blocks, rows)
                    self._last_id = rows[-1][0]
                    self._sample = self._last_records()
            finally:
                self._revision = revision
            self.is_loaded = True

    def _last_records(self) -> list[Any]:
        """Return what stays the same of the last record that was read, unless history changes."""
        query = "SELECT COALESCE(arrived_at, decided_at) FROM @records WHERE id = ?"
        return self._query(query, self._last_id)

    def find(self, query: IndexQuery) -> Iterator[Ids]:
        """Yield the ids that fit, the highest first. A caller with enough need not read on."""
        with self._lock:
            self.refresh()
            blocks, none = self._blocks[::-1], np.zeros(0, np.int64)
            renamed = np.concatenate([none, *(block.find(query) for block in self._renamed)])
        for block in blocks:
            if len(ids := block.find(query)):
                is_later = renamed > ids[0]
                yield np.sort(np.append(ids, renamed[is_later]))[::-1]
                renamed = renamed[~is_later]
        if len(renamed):
            yield np.sort(renamed)[::-1]
