"""Many pages of a source that have become worse than their rows: one problem, and no reviews."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.record import HeldFor, Record, RecordState
from freshcrawl.messages import reasons

MANY = 5  # fewer may be articles that their site has taken down or replaced
_AT_ONCE_SECONDS = 3 * 86400  # old articles are revisited only a few a day
_HOLDS_UPDATE = "verdict = 'review' AND match_id = id"
GROUPED = f"{_HOLDS_UPDATE} AND COALESCE(held_for, '') = 'source'"
"""The condition on the records whose new versions are held as a problem of their source."""


@dataclass(frozen=True, slots=True)
class WorsePages:
    """How many pages of a source are held, and the URL of one."""

    source: str
    pages: int
    url: str


def regroup(catalog: Catalog, record: Record) -> None:
    """Begin or end the problem of a record's source, once its page has got worse or is settled."""
    of_source = f"{_HOLDS_UPDATE} AND source = ? AND held_for = "
    grouped = catalog.where(f"{of_source}'source' LIMIT {MANY}", record.source)
    if not record.holds_update:
        for each in grouped if len(grouped) < MANY else ():
            catalog.change(each, held_for=HeldFor.PAGE)
        return
    since = int(time.time() - _AT_ONCE_SECONDS)
    recent = catalog.where(f"{of_source}'page' AND decided_at > ?", record.source, since)
    for each in recent if len(grouped) + len(recent) >= MANY else ():
        catalog.change(each, held_for=HeldFor.SOURCE)


def drop_hold(catalog: Catalog, record: Record) -> Record:
    """Forget the worse version that a record holds, if any. Its row stays as it is."""
    if not (record.holds_update and record.held_for):
        return record
    held, waits = catalog.held(record), record.state is RecordState.DEFERRED
    catalog.hold(record, held.without_text() if held and waits else None)
    verdict = VerdictKind.PENDING if waits else VerdictKind.UNCHANGED
    record = catalog.change(record, verdict=verdict, reason=reasons.UNCHANGED(), held_for=None)
    regroup(catalog, record)
    return record


def problems(query: Callable[[str], list[Any]]) -> list[WorsePages]:
    """Return the sources that have this problem. `query` is a catalog's `run`."""
    counted = f"SELECT source, COUNT(*), MIN(url) FROM @records WHERE {GROUPED} GROUP BY source"
    return [WorsePages(source, pages, url or "") for source, pages, url in query(counted)]


def urls_of(catalog: Catalog, source: str) -> list[str]:
    """Return the URLs of a source's worse pages, even if too few are left to be its problem."""
    condition = f"{_HOLDS_UPDATE} AND held_for IS NOT NULL AND source = ?"
    found = catalog.run(f"SELECT url FROM @records WHERE {condition}", source)
    return [url for (url,) in found if url]
