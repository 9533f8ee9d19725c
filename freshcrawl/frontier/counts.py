"""Counts of what crawls did, and of what the frontier holds."""

from dataclasses import dataclass, fields
from typing import NamedTuple


@dataclass(slots=True)
class Counts:
    """The totals of some visits. The field names are stored, and are the names of Scrapy stats."""

    fetched: int = 0
    not_modified: int = 0  # the fetched pages that answered 304
    unchanged: int = 0  # the fetched pages that had not changed, 304s included
    bytes_fetched: int = 0
    bytes_saved: int = 0
    new: int = 0
    updated: int = 0
    duplicate_url: int = 0
    duplicate_hash: int = 0
    duplicate_title: int = 0
    duplicate_near: int = 0
    held: int = 0
    pending: int = 0
    skipped: int = 0  # pages that robots.txt or the source's rules kept us from
    errors: int = 0
    filtered: int = 0
    waiting: int = 0

    @property
    def duplicates(self) -> int:
        return self.duplicate_url + self.duplicate_hash + self.duplicate_title + self.duplicate_near

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, name) + getattr(other, name) for name in COUNT_FIELDS))


COUNT_FIELDS = tuple(field.name for field in fields(Counts))


class HourlyCounts(NamedTuple):
    source: str
    hour: int  # Unix seconds at its start
    counts: Counts


class PageCounts(NamedTuple):
    """How many pages a source has. Reading it takes the same time whatever their number."""

    pages: int = 0
    articles: int = 0
    queued: int = 0
    failing: int = 0
    retired: int = 0
