"""What a batch of articles has read of the catalog, kept in step with the batch's own writes."""

from collections import defaultdict
from collections.abc import Iterable

from freshcrawl.gate.record import Record
from freshcrawl.targets.base import Row

KEY_COLUMNS = ("id", "url_key", "body_key", "title_key")


class CatalogCache:
    """Answers that hold for as long as the catalog's facts, and so its revision, equal `facts`.

    Whatever it lacks is read from the database, so dropping an entry is always safe.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.facts: dict[str, int] | None = None
        self.records: dict[tuple[str, int], list[Record]] = {}
        """All the records that have a key in one of KEY_COLUMNS, in order of id."""
        self.aliases: dict[int, int | None] = {}
        self.probed: set[int] = set()
        self.owners: dict[int, int] = {}
        """Of those keys in `probed` that are in the index."""
        self.paragraphs: dict[int, list[tuple[int, bytes]]] = {}
        """The ids and paragraphs of a site's latest articles, the newest first."""
        self.rows: dict[int, Row | None] = {}
        """An editor changes no revision, so these are kept for one step only."""
        self._listed_under: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)

    def add_records(self, column: str, keys: Iterable[int], records: Iterable[Record]) -> None:
        """Note that of all records, just these have one of `keys`."""
        self.records |= {(column, key): [] for key in keys}
        for record in records:
            self._list(column, record)

    def note_new(self, record: Record) -> None:
        self.records["id", record.id] = []
        for column in KEY_COLUMNS:
            self._list(column, record)
        if record.boilerplate_key in self.paragraphs and record.paragraphs is not None:
            self.paragraphs[record.boilerplate_key].insert(0, (record.id, record.paragraphs))

    def note_change(self, record: Record, changed: Iterable[str]) -> None:
        """Drop what a change to these fields of a record, which has the new values, outdates."""
        self._drop(record.id)
        for column in KEY_COLUMNS:
            self.records.pop((column, getattr(record, column)), None)
        self.rows.pop(record.row_id or 0, None)
        if not {"boilerplate_key", "paragraphs"}.isdisjoint(changed):
            self.paragraphs.clear()

    def note_reset_links(self, link_id: int) -> None:
        for record in [r for each in self.records.values() for r in each if r.link_id == link_id]:
            self._drop(record.id)

    def _list(self, column: str, record: Record) -> None:
        if (key := (column, getattr(record, column))) in self.records:
            self.records[key].append(record)
            self._listed_under[record.id].append(key)

    def _drop(self, record_id: int) -> None:
        for key in self._listed_under.pop(record_id, ()):
            self.records.pop(key, None)
