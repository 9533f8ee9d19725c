"""Reading at once what the lookups of many articles will ask for, so that they share round trips.

Each stage needs the answers of the one before, and reads only what the catalog's cache lacks.
Nothing here decides anything: a lookup that finds no answer in the cache asks the database.
"""

from collections.abc import Iterable, Iterator, Sequence

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, boilerplate_key, key_of_url
from freshcrawl.gate.record import Record
from freshcrawl.gate.submission import Check, LookupCache, Submission
from freshcrawl.targets.base import Row

# A batch ends at either limit. They bound its memory, and hold the lock for a fraction of a second.
BATCH_ARTICLES, BATCH_CHARS = 64, 400_000


def prefetch(catalog: Catalog, submissions: Sequence[Submission], to_store: bool = False) -> None:
    """Read for the checks that each article has asked for, and with `to_store` for its write."""
    catalog.prefetch(urls={key for each in submissions for key in _url_keys(each)})
    revision = catalog.revision
    pairs = [(each, each.look_up(catalog, revision)) for each in submissions]
    unknown = [pair for pair in pairs if (to_store or pair[0].checks) and _has_new_text(*pair)]
    updated = [pair for pair in pairs if to_store and _changes_text(*pair)]
    _read_keys(catalog, [each.article_text for each, _ in unknown + updated])
    known = [found.own or found.former for each, found in pairs if to_store or not each.is_revisit]
    same = [record for _, lookups in unknown for record in lookups.finder.with_same_body]
    _read_rows(catalog, [*filter(None, known), *same])
    finders = [
        lookups.finder
        for each, lookups in unknown
        if (to_store or Check.NEAR in each.checks)
        and not (each.options.deferred or lookups.finder.by_hash)
    ]
    finders += [
        DuplicateFinder(catalog, each.article_text, each.options, bool, found.own or found.former)
        for each, found in updated
    ]
    _read_candidates(catalog, finders)
    if to_store:
        catalog.target.expect(each.article for each in submissions)


def prefetch_unindexed(catalog: Catalog, rows: Iterable[Row]) -> Iterator[tuple[Row, ArticleText]]:
    """Yield rows that have no record, each with its text, and read ahead for their lookups."""
    for batch in _batches((row, None) for row in rows):
        texts = _read_for_rows(catalog, batch)
        yield from zip((row for row, _ in batch), texts, strict=True)


def prefetch_stored(catalog: Catalog, records: Sequence[Record]) -> dict[Row, ArticleText]:
    """Read for the rows of as many of these records as make one batch, and return their texts."""
    _read_rows(catalog, records)
    stored = ((row, record) for record in records if (row := catalog.current(record)[1]))
    batch = next(_batches(stored), [])
    return dict(zip((row for row, _ in batch), _read_for_rows(catalog, batch), strict=True))


_Stored = tuple[Row, Record | None]


def _batches(rows: Iterable[_Stored]) -> Iterator[list[_Stored]]:
    batch: list[_Stored] = []
    chars = 0
    for pair in rows:
        batch.append(pair)
        chars += len(pair[0].content)
        if len(batch) >= BATCH_ARTICLES or chars >= BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _read_for_rows(catalog: Catalog, batch: Sequence[_Stored]) -> list[ArticleText]:
    texts = [ArticleText.of_row(row, record.url if record else None) for row, record in batch]
    urls = {text.url_key for text in texts if text.url_key}
    catalog.prefetch(urls=urls, held=[record.id for _, record in batch if record])
    _read_keys(catalog, texts)
    finders = [
        DuplicateFinder(catalog, text, DedupOptions(), bool, record)
        for text, (_, record) in zip(texts, batch, strict=True)
    ]
    _read_candidates(catalog, finders)
    return texts


def _url_keys(submission: Submission) -> Iterable[int]:
    aliases = map(key_of_url, submission.article.aliases)
    return [submission.article_text.identity, *filter(None, aliases)]


def _has_new_text(submission: Submission, lookups: LookupCache) -> bool:
    """Tell whether the article's text will be looked up, because its URL does not settle it."""
    known = lookups.own or lookups.former
    return known is None or not (known.row_id or known.version == submission.article_text.version)


def _changes_text(submission: Submission, lookups: LookupCache) -> bool:
    """Tell whether the article has a row, which will be indexed again if it is updated."""
    known = lookups.own or lookups.former
    return bool(known and known.row_id and known.version != submission.article_text.version)


def _read_keys(catalog: Catalog, texts: Sequence[ArticleText]) -> None:
    catalog.prefetch(
        bodies={text.fingerprint.body_key for text in texts},
        titles={text.fingerprint.title_key for text in texts},
        sites={boilerplate_key(text.site) for text in texts},
    )


def _read_candidates(catalog: Catalog, finders: Sequence[DuplicateFinder]) -> None:
    catalog.prefetch(probes=set().union(*(finder.probes() for finder in finders)))
    catalog.prefetch(ids=set().union(*(finder.found_ids() for finder in finders)))
    candidates = [record for finder in finders for record in finder.to_compare()]
    catalog.prefetch(sites={boilerplate_key(record.site) for record in candidates})
    _read_rows(catalog, candidates)


def _read_rows(catalog: Catalog, records: Iterable[Record]) -> None:
    catalog.prefetch_rows({record.row_id for record in records if record.row_id})
