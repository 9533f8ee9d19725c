"""The rows that still link to their source's files, because their articles were kept out at first.

Whatever lets such an article in, such as a person in review, cannot download. So it leaves a note
among the catalog's facts, and the source's next crawl reads the page again.
"""

from collections.abc import Collection, Iterable

from freshcrawl.dedup.article import Article
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.record import Record

_FACT = "files:"  # followed by the record's id


def note(catalog: Catalog, record: Record, article: Article) -> None:
    """Call this in the transaction that writes the article's row."""
    if article.post.needs_files and not article.is_verbatim:
        catalog.set_fact(f"{_FACT}{record.id}", 1)


def find(catalog: Catalog, sources: Collection[str]) -> list[Record]:
    """Return the noted records of these sources."""
    ids = [int(name.removeprefix(_FACT)) for name in catalog.facts() if name.startswith(_FACT)]
    return [record for record in map(catalog.get, ids) if record and record.source in sources]


def forget(catalog: Catalog, records: Iterable[Record]) -> None:
    """Drop the notes of records whose pages have been queued."""
    with catalog.transaction():
        for record in records:
            catalog.run("DELETE FROM @facts WHERE name = ?", f"{_FACT}{record.id}")
