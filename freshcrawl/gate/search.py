"""Finding records by their words, verdict, source and time of arrival."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from freshcrawl.batching import batched
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import worse_pages
from freshcrawl.gate.catalog import Catalog, marks
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.record import Record
from freshcrawl.messages import Template
from freshcrawl.targets.base import BATCH

if TYPE_CHECKING:
    from freshcrawl.gate.search_index import Ids

MAX_CHARACTERS = 8000
_MAX_ENDINGS = 12  # words that a site's suffix may have
_URL = re.compile(r"https?://|[\w.-]+\.\w+(?::\d+)?/\S*\Z", re.IGNORECASE)
_BETWEEN_WORDS = re.compile(r"[\s,，、;；]+")
_GAP = re.compile(r"[\W_]+")

_TOO_LONG = Template(
    "search_too_long", "a search may have {limit:,} characters; give a part of the title or the URL"
)


@dataclass(frozen=True, slots=True)
class ArticleQuery:
    """What is asked for. A field that is empty asks for nothing."""

    text: str = ""
    """Words of a title or a URL, in any order, or a whole title or URL."""
    verdict: VerdictKind | None = None
    source: str | None = None
    """It may also be a site."""
    arrived: tuple[int, int] | None = None
    """The Unix times from which, and before which, the articles first reached the gate."""


def find_records(
    catalog: Catalog, query: ArticleQuery, limit: int, offset: int = 0
) -> list[Record]:
    """Return some of the records that fit, the latest first."""
    if not _uses_index(catalog, query):
        condition, values = _condition(query)
        return catalog.where(
            f"{condition} ORDER BY id DESC LIMIT ? OFFSET ?", *values, limit, offset
        )
    ids = chain.from_iterable(_indexed_ids(catalog, query))
    return list(chain.from_iterable(_records(catalog, islice(islice(ids, offset, None), limit))))


def all_records(catalog: Catalog, query: ArticleQuery, size: int) -> Iterator[list[Record]]:
    """Yield all the records that fit, the latest first and `size` at a time."""
    if _uses_index(catalog, query):
        yield from _records(catalog, chain.from_iterable(_indexed_ids(catalog, query)), size)
        return
    (condition, values), below = _condition(query), 2**63 - 1
    earlier = f"{condition} AND id < ? ORDER BY id DESC LIMIT {size}"
    while records := catalog.where(earlier, *values, below):
        yield records
        below = records[-1].id


def _records(catalog: Catalog, ids: Iterator[int], size: int = BATCH) -> Iterator[list[Record]]:
    for some in batched(ids, size):
        yield sorted(catalog.among("id", some), key=lambda record: -record.id)


def _uses_index(catalog: Catalog, query: ArticleQuery) -> bool:
    """The database has no index for a source or a time, but is faster than loading ours."""
    is_narrowed = bool(query.source or query.arrived)
    return bool(query.text.strip()) or (is_narrowed and catalog.has_search_index)


def _condition(query: ArticleQuery) -> tuple[str, list[Any]]:
    conditions, values = [_verdict_condition(query)], list[Any]()
    if query.source:
        conditions.append("(source = ? OR site = ?)")
        values += [query.source, query.source]
    if query.arrived:
        conditions.append("COALESCE(arrived_at, decided_at) BETWEEN ? AND ?")
        values += [query.arrived[0], query.arrived[1] - 1]
    return " AND ".join(conditions), values


def _verdict_condition(query: ArticleQuery) -> str:
    """The pages that are held as a problem of their source wait for review only if it is named."""
    if query.verdict is VerdictKind.REVIEW and not (query.text or query.source):
        return f"verdict = 'review' AND NOT ({worse_pages.GROUPED})"
    return f"verdict = '{VerdictKind(query.verdict).value}'" if query.verdict else "1 = 1"


def _indexed_ids(catalog: Catalog, query: ArticleQuery) -> Iterator[list[int]]:
    text = query.text.strip()
    if len(text) > MAX_CHARACTERS:
        raise ConfigError(_TOO_LONG(limit=MAX_CHARACTERS))
    if known := _URL.match(text) and catalog.at(key_of_url(text) or 0):
        condition, values = _condition(query)
        yield _checked(catalog, condition, [record.id for record in known], *values)
        return
    from freshcrawl.dedup.normalise import bare_title
    from freshcrawl.gate.search_index import IndexQuery

    of_verdict = f"SELECT id FROM @records WHERE {_verdict_condition(query)} LIMIT {BATCH}"
    some = [line[0] for line in catalog.run(of_verdict)] if query.verdict else []
    among = some if query.verdict and len(some) < BATCH else None  # a rare one spares the reading
    for words, titles in _interpretations(text):
        found = catalog.search_index.find(
            IndexQuery(words, titles, query.source, query.arrived, among)
        )
        if (first := next(found, None)) is not None:
            for ids in chain([first], found):
                yield from _filtered_ids(catalog, _verdict_condition(query), ids)
            return
    # A record keeps its source's title, and has only the key of one that an editor gave its row.
    if edited := catalog.sharing("title_key", key_of(bare_title(text)), BATCH):
        condition, values = _condition(query)
        yield _checked(catalog, condition, [record.id for record in edited], *values)


def _interpretations(text: str) -> Iterator[tuple[set[bytes], set[bytes]]]:
    """Yield the words and the whole titles that a text may mean, the likeliest first."""
    # Not at the top: they need NumPy and an HTML parser, and a plain list needs neither.
    from freshcrawl.dedup.normalise import bare_title
    from freshcrawl.extract.titles import title_parts
    from freshcrawl.gate.search_index import folded, readable_url

    def words_of(text: str) -> set[bytes]:
        return set(map(folded, _BETWEEN_WORDS.split(text))) - {b""}

    words = words_of(readable_url(text))
    if _URL.match(text) or not words:
        if words or not text:
            yield words, set()
        return
    # A title may come with a label before it, and with its section and its site after it.
    headline = max(title_parts(text), key=lambda part: len(folded(part)))
    starts = [text[: gap.start()] for gap in _GAP.finditer(text)][-_MAX_ENDINGS:]
    long_starts = [each for each in starts if 2 * len(folded(each)) > len(folded(text))]
    titles = {text, headline, *title_parts(text)[:1], *long_starts}
    yield words, set(map(folded, titles | set(map(bare_title, titles)))) - {b""}
    if (bare := words_of(bare_title(headline))) and bare != {folded(text)}:
        yield bare, set()


def _filtered_ids(catalog: Catalog, condition: str, ids: "Ids") -> Iterator[list[int]]:
    """Yield those of some falling ids whose records meet a condition.

    Either side may be the rare one, so each round takes the step that gets further.
    """
    below = f"SELECT id FROM @records WHERE {condition} AND id <= ? ORDER BY id DESC LIMIT {BATCH}"
    while len(ids) > BATCH:
        theirs = [line[0] for line in catalog.run(below, int(ids[0]))]
        lowest = theirs[-1] if len(theirs) == BATCH else 0
        covered = len(ids) - int(ids[::-1].searchsorted(lowest))
        if covered >= BATCH:
            yield sorted(set(theirs).intersection(ids[:covered].tolist()), reverse=True)
        else:
            yield _checked(catalog, condition, ids[:BATCH].tolist())
        ids = ids[max(covered, BATCH) :]
    if len(ids):
        yield _checked(catalog, condition, ids.tolist())


def _checked(catalog: Catalog, condition: str, ids: list[int], *values: Any) -> list[int]:
    among = f"id IN ({marks(ids)})"
    lines = catalog.run(f"SELECT id FROM @records WHERE {among} AND {condition}", *ids, *values)
    return sorted((line[0] for line in lines), reverse=True)
