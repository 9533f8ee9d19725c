"""What a batch of articles has read of the catalog, kept in step with the batch's own writes."""

from bisect import insort
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from freshcrawl.gate.record import DuplicateLink, Record
from freshcrawl.targets.base import Row

_KEY_COLUMNS = ("id", "url_key", "body_key", "title_key")


class CatalogCache:
    """Answers that hold for as long as the catalog's facts, and so its revision, equal `facts`.

    Whatever it lacks is read from the database, so dropping an entry is always safe.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.facts: dict[str, int] | None = None
        self.aliases: dict[int, int | None] = {}
        self.probed: set[int] = set()
        self.owners: dict[int, int] = {}
        """Of those keys in `probed` that are in the index."""
        self.paragraphs: dict[int, list[tuple[int, bytes]]] = {}
        """The ids and paragraphs of a site's latest articles, the newest first."""
        self.held: dict[int, str | None] = {}
        """The JSON of held articles, by their records' ids. It is kept for one step only."""
        self.rows: dict[int, Row | None] = {}
        """An editor changes no revision, so these too are kept for one step only."""
        self._records: dict[int, Record] = {}
        self._ids: dict[tuple[str, int], list[int]] = {}  # of all records that have a key

    def records(self, column: str, key: int) -> list[Record] | None:
        """Return all the records that have a key, in order of id, or None if it was not read."""
        ids = self._ids.get((column, key))
        return None if ids is None else [self._records[each] for each in ids]

    def add_records(self, column: str, keys: Iterable[int], records: Iterable[Record]) -> None:
        """Note that of all records, just these have one of `keys`."""
        self._ids |= {(column, key): [] for key in keys}
        for record in records:
            self._records[record.id] = record
            self._ids["id", record.id] = [record.id]
            if column != "id":
                self._list(column, record)

    def note_new(self, record: Record) -> None:
        self._records[record.id], self._ids["id", record.id] = record, []
        for column in _KEY_COLUMNS:
            self._list(column, record)
        self._list_paragraphs(record)

    def note_change(self, record: Record, changes: Mapping[str, Any]) -> None:
        """Note new values of a record. Its other fields may differ from those that are stored."""
        self.rows.pop(record.row_id or 0, None)
        moved = [column for column in _KEY_COLUMNS if column in changes]
        has_other_paragraphs = "boilerplate_key" in changes or "paragraphs" in changes
        if (old := self._records.get(record.id)) is None:
            for column in moved:
                self._ids.pop((column, changes[column]), None)
            if has_other_paragraphs:
                self.paragraphs.clear()
            return
        new = self._records[old.id] = replace(old, **changes)
        for column in moved:
            if old.id in (ids := self._ids.get((column, getattr(old, column)), [])):
                ids.remove(old.id)
            self._list(column, new)
        if has_other_paragraphs:
            if old.boilerplate_key != new.boilerplate_key:  # an older article takes its place
                self.paragraphs.pop(old.boilerplate_key or 0, None)
            self._list_paragraphs(new)

    def note_reset_links(self, link_id: int) -> None:
        for record in self._records.values():
            if record.link_id == link_id:
                self._records[record.id] = replace(record, link=DuplicateLink.UNKNOWN, link_id=None)

    def _list(self, column: str, record: Record) -> None:
        if (ids := self._ids.get((column, getattr(record, column)))) is not None:
            insort(ids, record.id)

    def _list_paragraphs(self, record: Record) -> None:
        if (site := record.boilerplate_key) in self.paragraphs and record.paragraphs is not None:
            lines = dict(self.paragraphs[site]) | {record.id: record.paragraphs}
            self.paragraphs[site] = sorted(lines.items(), reverse=True)
