"""Reading at once what the lookups of many articles will ask for, so that they share round trips.

Each stage needs the answers of the one before, and reads only what the catalog's cache lacks.
Nothing here decides anything: a lookup that finds no answer in the cache asks the database.
"""

from collections.abc import Iterable, Sequence

from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import boilerplate_key, key_of_url
from freshcrawl.gate.record import Record
from freshcrawl.gate.submission import Check, LookupCache, Submission


def prefetch(catalog: Catalog, submissions: Sequence[Submission], to_store: bool = False) -> None:
    """Read for the checks that each article has asked for, and with `to_store` for its write."""
    catalog.prefetch(urls={key for each in submissions for key in _url_keys(each)})
    revision = catalog.revision
    pairs = [(each, each.look_up(catalog, revision)) for each in submissions]
    unknown = [pair for pair in pairs if (to_store or pair[0].checks) and _has_new_text(*pair)]
    texts = [each.article_text for each, _ in unknown]
    catalog.prefetch(
        bodies={text.fingerprint.body_key for text in texts},
        titles={text.fingerprint.title_key for text in texts},
        sites={boilerplate_key(text.site) for text in texts},
    )
    known = [lookups.own or lookups.former for each, lookups in pairs if not each.is_revisit]
    same = [record for _, lookups in unknown for record in lookups.finder.with_same_body]
    _read_rows(catalog, [*filter(None, known), *same])
    finders = [
        lookups.finder
        for each, lookups in unknown
        if (to_store or Check.NEAR in each.checks)
        and not (each.options.deferred or lookups.finder.by_hash)
    ]
    catalog.prefetch(probes={key for finder in finders for key in finder.probes()})
    catalog.prefetch(ids={key for finder in finders for key in finder.found_ids()})
    candidates = [record for finder in finders for record in finder.to_compare()]
    catalog.prefetch(sites={boilerplate_key(record.site) for record in candidates})
    _read_rows(catalog, candidates)
    if to_store:
        catalog.target.expect(each.article for each in submissions)


def _url_keys(submission: Submission) -> Iterable[int]:
    aliases = map(key_of_url, submission.article.aliases)
    return [submission.article_text.identity, *filter(None, aliases)]


def _has_new_text(submission: Submission, lookups: LookupCache) -> bool:
    """Tell whether the article's text will be looked up, because its URL does not settle it."""
    known = lookups.own or lookups.former
    return known is None or not (known.row_id or known.version == submission.article_text.version)


def _read_rows(catalog: Catalog, records: Iterable[Record]) -> None:
    catalog.prefetch_rows({record.row_id for record in records if record.row_id})
