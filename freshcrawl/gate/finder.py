"""Finding the stored article that a new one is a copy of.

The near layer has three methods, which take their turns: SimHash for close copies, shingles for
looser ones, and then rewrites. dedup/keys.py says which keys each looks up. One statement reads
them all, however large the catalog is, and the texts of the best candidates are compared.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from freshcrawl.dedup.article import ChapterKey
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of, text_of, version_of
from freshcrawl.dedup.verdict import Evidence, Layer, Method
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.record import DuplicateLink, Record, RecordState, digest_of
from freshcrawl.messages import reasons
from freshcrawl.targets.base import Row
from freshcrawl.urls import site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.dedup.fingerprint import Fingerprint, Sketch, TextPart
    from freshcrawl.dedup.keys import Keys
    from freshcrawl.dedup.terms import TermCounts, Terms


class _IndexedText:
    """An article without its site's boilerplate, and the keys that the near layer takes from it."""

    def __init__(self, part: "TextPart", sketch: "Sketch") -> None:
        self._part = part
        self.sketch = sketch
        self._keys: dict[int, list[Keys]] = {}

    @cached_property
    def terms(self) -> "Terms":
        from freshcrawl.dedup.terms import terms_of

        return terms_of(self._part)

    def keys(self, counts: "TermCounts") -> list["Keys"]:
        """Return its bands, runs, terms and pairs. They stay until twice as much is counted."""
        from freshcrawl.dedup import keys

        size = counts.articles[self.terms.script].bit_length()
        if size not in self._keys:
            bands, runs = keys.band_keys(self.terms), keys.run_keys(self.sketch)
            self._keys[size] = [bands, runs, *keys.term_keys(self.terms, counts)]
        return self._keys[size]


class ArticleText:
    """A title, a text and a URL, with the values derived from them, each made when first needed."""

    def __init__(
        self, title: str, content: str, url: str | None, chapter: ChapterKey | None = None
    ) -> None:
        self.title = title
        self.content = content
        self.url = url
        self._indexed: dict[TextPart, _IndexedText] = {}
        self.comparisons: dict[tuple[object, ...], tuple[Record, Evidence | None]] = {}
        """A finder's results, which spare the finder of a later revision the same work."""
        self.chapter = chapter

    @classmethod
    def of_row(cls, row: Row, url: str | None = None) -> Self:
        """`url` is the catalog's, which has it even where the CMS has no place for it."""
        return cls(row.title, row.content, url or row.source_url)

    @cached_property
    def text(self) -> str:
        return text_of(self.content)

    @cached_property
    def version(self) -> int:
        return version_of(self.title, self.content, self.text)

    @cached_property
    def url_key(self) -> int | None:
        return self.chapter.id if self.chapter else key_of_url(self.url)

    @property
    def identity(self) -> int:
        """The key of its URL. An article with no URL is recognised only by its exact text."""
        return self.url_key or key_of(f"version {self.version}")

    @cached_property
    def site(self) -> str | None:
        return site_of(self.url.strip()) if self.url and self.url_key else None

    @cached_property
    def fingerprint(self) -> "Fingerprint":
        # Not at the top: a crawl in which nothing has changed never needs NumPy.
        from freshcrawl.dedup.fingerprint import Fingerprint

        return Fingerprint(self.title, self.content, self.text)

    def indexed(self, boilerplate: frozenset[int]) -> _IndexedText | None:
        """Return the text without `boilerplate` as the near layer sees it, unless it is short."""
        part = self.fingerprint.indexed_part(boilerplate)
        if part not in self._indexed and (sketch := self.fingerprint.sketch(boilerplate)):
            self._indexed[part] = _IndexedText(part, sketch)
        return self._indexed.get(part)


def key_of_url(url: str | None) -> int | None:
    """Return the stored form of a URL's key. Old rows hold words such as 原创 for a URL."""
    try:
        return key_of(url_key(url)) if url else None
    except ValueError:
        return None


_MAX_COMPARED = 10  # by SimHash, and as many again by anchors
_MIN_TERM_POINTS = 3  # a shared term gives one point, and a shared pair two
_MAX_BY_TERMS, _MAX_REWRITES = 10, 3  # records that are read, and texts that are compared
_MAX_SAME_KEY = 20  # a series may have used its title thousands of times


@dataclass(frozen=True, slots=True)
class Match:
    """A stored article that another one duplicates, and the layer that found it."""

    record: Record
    layer: Layer
    evidence: Evidence

    @property
    def why(self) -> str:
        """The part of a reason that names the match and the grounds."""
        return reasons.MATCHES(article=self.record.name, grounds=self.evidence.grounds)


class _Lookup(NamedTuple):
    """An article's keys, the owners of those that are taken, and what each owner shares with it."""

    keys: list["Keys"]
    owners: dict[int, int]
    by_bands: Counter[int]
    by_runs: Counter[int]
    by_terms: list[int]
    """The best first."""


class DuplicateFinder:
    """Finds the matches of one article. It caches its results, so it serves one catalog revision.

    `may_match` says which records may be matches, and `own` is the article's own record.
    """

    def __init__(
        self,
        catalog: Catalog,
        article_text: ArticleText,
        options: DedupOptions,
        may_match: Callable[[Record], bool],
        own: Record | None = None,
    ) -> None:
        self._catalog = catalog
        self._article_text = article_text
        self._options = options
        self._own_id = own.id if own else 0
        chapter = article_text.chapter
        self._book_id = chapter.book_id if chapter else own.book_id if own else None
        self._may_match = may_match
        self._others: dict[int, tuple[Record, Fingerprint | None]] = {}
        self._boilerplates: dict[str | None, frozenset[int]] = {}

    @property
    def closest(self) -> Match | None:
        """The best match: by URL, hash, title or wording, in that order, but a sure one first."""
        by_url = self.by_url
        if by_url and by_url.evidence.sure:
            return by_url
        by_text = self.by_hash or self.by_title or self.by_wording
        return by_text if by_text and by_text.evidence.sure else by_url or by_text

    @cached_property
    def by_url(self) -> Match | None:
        """Another row with the article's URL. Some collectors give all rows the home page's."""
        others = [
            record
            for record in self._sharing("url_key", self._article_text.url_key)
            if self._can_match(record)
            and (self._options.url or record.url == self._article_text.url)
        ]
        if similar := next(filter(self.resembles, others), None):
            return Match(similar, Layer.URL, Evidence(True, None, reasons.SAME_URL()))
        doubt = Evidence(False, None, reasons.SAME_URL_ONLY())
        return Match(others[0], Layer.URL, doubt) if others else None

    @cached_property
    def with_same_body(self) -> list[Record]:
        key = self._article_text.fingerprint.body_key if self._options.content else None
        return list(filter(self._can_match, self._sharing("body_key", key)))

    @cached_property
    def by_hash(self) -> Match | None:
        found = None
        for stored in self.with_same_body:
            record, row = self._catalog.current(stored)
            stale = row is not None and digest_of(row) != record.indexed_as
            if not self._can_match(record) or (row and stale and _body_key(row) != stored.body_key):
                continue
            match = Match(record, Layer.HASH, Evidence(True, 1.0, reasons.SAME_TEXT()))
            if record.is_live:
                return match
            found = found or match
        return found

    @cached_property
    def by_title(self) -> Match | None:
        """The match by title alone, if `strict_title` is set."""
        for stored in filter(
            self._can_match, reversed(self._titled) if self._options.strict_title else ()
        ):
            record, _ = self._catalog.current(stored)
            if self._can_match(record):
                return Match(record, Layer.TITLE, Evidence(True, 1.0, reasons.SAME_TITLE()))
        return None

    @cached_property
    def by_wording(self) -> Match | None:
        """The best match of the near layer, or among the articles that share the title."""
        matches = []
        for record, method in self._candidates:
            if match := self._compare(record, method):
                if match.evidence.sure and match.record.is_live:
                    return match
                matches.append(match)
        if not any(match.evidence.sure or match.record.is_live for match in matches):
            matches += filter(None, (self._compare(r, Method.REWRITE) for r in self._rewrites))
        return max(
            matches,
            key=lambda m: (m.evidence.sure, m.record.is_live, m.evidence.similarity),
            default=None,
        )

    def resembles(self, record: Record) -> bool:
        """Tell from its record alone whether an article may be a version of this one."""
        if record.version == self._article_text.version:
            return True
        key = self._article_text.fingerprint.title_key
        return (key is not None and key == record.title_key) or self.has_similar_body(record)

    def has_similar_body(self, record: Record) -> bool:
        """Tell from its record whether an article has a similar body, whatever the titles."""
        key = self._article_text.fingerprint.body_key
        same_body = key is not None and key == record.body_key
        return same_body or (self._sketch is not None and self._sketch.is_alike(record.simhash))

    def related_records(self) -> list[Record]:
        """Return the records that share the article's URL, its body, or some of its keys."""
        found = self._lookup
        anchored = {record_id for record_id, hits in found.by_runs.items() if hits > 1}
        anchored.update(found.by_terms[:_MAX_REWRITES])
        return [
            *self._sharing("url_key", self._article_text.url_key),
            *self._sharing("body_key", self._article_text.fingerprint.body_key),
            *self._catalog.among("id", anchored),
        ]

    def probes(self) -> list[int]:
        """Return the keys that the near layer looks up."""
        keys = self._indexed.keys(self._catalog.term_counts()) if self._indexed else []
        return list(chain.from_iterable(each.probes for each in keys))

    def found_ids(self) -> set[int]:
        """Return the ids of the records that the near layer's lookup names."""
        found = self._lookup
        return {*found.by_bands, *found.by_runs, *found.by_terms}

    def to_compare(self) -> list[Record]:
        """Return the records whose texts `by_wording` may have to read."""
        pairs = [*self._candidates, *((record, Method.REWRITE) for record in self._rewrites)]
        compared = {key[0] for key in self._article_text.comparisons}
        return [record for record, _ in pairs if record not in compared]

    def keys(self) -> dict[str, Any]:
        """Return the fields of the article's record that the title and hash layers look up."""
        fingerprint = self._article_text.fingerprint
        return {"title_key": fingerprint.title_key, "body_key": fingerprint.body_key}

    def near_keys(self) -> dict[str, Any]:
        """Return the fields of the article's record that the near layer reads."""
        simhash = self._sketch.simhash if self._sketch else None
        return {"simhash": simhash, "paragraphs": self._article_text.fingerprint.paragraphs}

    def index(self, record: Record) -> None:
        """Index the article's record, so that each method of the near layer can find it."""
        if self._indexed is None:
            return
        self._catalog.anchor(record, self._free_keys(record))
        # Copies would make the terms of their original look common.
        is_copy = record.link in (DuplicateLink.SURE, DuplicateLink.DOUBTFUL)
        if record.state is not RecordState.OUTSIDE and not is_copy:
            self._catalog.sample(record, self._indexed.terms)

    def own_keys(self, record: Record) -> set[int]:
        """Return the keys of this text that the record has, or that `index` gives it."""
        owned = {key for key, owner in self._lookup.owners.items() if owner == record.id}
        return owned.union(self._free_keys(record))

    def _free_keys(self, record: Record) -> list[int]:
        keys, owners = self._lookup.keys, self._lookup.owners
        return [key for each in keys for key in each.free(owners, record.id)]

    @cached_property
    def _indexed(self) -> _IndexedText | None:
        text = self._article_text
        return None if text.fingerprint.is_short else text.indexed(self._boilerplate(text.site))

    @property
    def _sketch(self) -> "Sketch | None":
        return self._indexed.sketch if self._indexed else None

    @cached_property
    def _lookup(self) -> _Lookup:
        from freshcrawl.dedup import keys

        if self._indexed is None:
            return _Lookup([], {}, Counter(), Counter(), [])
        bands, runs, terms, pairs = self._indexed.keys(self._catalog.term_counts())
        owners = self._catalog.owners(bands.probes + runs.probes + terms.probes + pairs.probes)

        def hits(of: "Keys") -> list[int]:
            return [owners[key] for key in of.probes if key in owners]

        # Where earlier articles from one template have taken the lowest runs, the later ones are
        # indexed under higher ones.
        if len(hits(runs)) > keys.RUN_PROBES - keys.RUNS:
            runs = keys.run_keys(self._indexed.sketch, every=True)
            owners |= self._catalog.owners(runs.probes)
        points = Counter(hits(terms) + 2 * hits(pairs)).most_common(_MAX_BY_TERMS)
        by_terms = [key for key, n in points if n >= _MIN_TERM_POINTS and key != self._own_id]
        every = [bands, runs, terms, pairs]
        return _Lookup(every, owners, Counter(hits(bands)), Counter(hits(runs)), by_terms)

    @cached_property
    def _found(self) -> dict[int, Record]:
        """The records that the near layer's lookup names, if they may be matches."""
        return {r.id: r for r in self._catalog.among("id", self.found_ids()) if self._can_match(r)}

    @cached_property
    def _titled(self) -> list[Record]:
        return self._sharing("title_key", self._article_text.fingerprint.title_key, latest=True)

    def _can_match(self, record: Record) -> bool:
        if record.book_id != self._book_id:  # a chapter is compared only within its book
            return False
        return record.id != self._own_id and not record.not_article and self._may_match(record)

    def _sharing(self, column: str, key: int | None, latest: bool = False) -> list[Record]:
        return [] if key is None else self._catalog.sharing(column, key, _MAX_SAME_KEY, latest)

    def _boilerplate(self, site: str | None) -> frozenset[int]:
        from freshcrawl.dedup.fingerprint import boilerplate_paragraphs

        if site not in self._boilerplates:
            latest = self._catalog.latest_paragraphs(boilerplate_key(site), self._own_id)
            self._boilerplates[site] = boilerplate_paragraphs(latest)
        return self._boilerplates[site]

    @cached_property
    def _candidates(self) -> list[tuple[Record, Method | None]]:
        """Each record to compare once, with the method that found it, or None for a title."""
        options = self._options
        if not (options.near or options.title) or (sketch := self._sketch) is None:
            return []
        close = self._close(sketch) if options.near else []
        by_shingles = options.near and options.shingles
        hits = self._lookup.by_runs if by_shingles else Counter[int]()
        records = {r.id: r for r in self._titled if self._can_match(r)} if options.title else {}
        records |= self._found if by_shingles else {}
        ranked = sorted(
            (rank, key)
            for key in records.keys() - {record.id for record in close}
            if (rank := sketch.rank(records[key].simhash, hits[key])) is not None
        )
        # Other reports from a template are nearer by SimHash than a padded copy of this one is.
        anchored = {key for key, number in hits.most_common(_MAX_COMPARED) if number > 1}
        method = Method.SHINGLES if by_shingles else None
        return [(record, Method.SIMHASH) for record in close] + [
            (records[key], method)
            for place, (_, key) in enumerate(ranked)
            if place < _MAX_COMPARED or key in anchored
        ]

    @cached_property
    def _rewrites(self) -> list[Record]:
        """The records of which the article may be a rewrite."""
        from freshcrawl.dedup.similarity import Sites

        if not (self._options.near and self._options.rewrites):
            return []
        site, found = self._article_text.site, self._among_found(self._lookup.by_terms)
        # A site's posts on one subject share their terms, and a site does not rewrite itself.
        return [r for r in found if Sites.between(site, r.site) is not Sites.SAME][:_MAX_REWRITES]

    def _close(self, sketch: "Sketch") -> list[Record]:
        """Return the close ones of the records that the SimHash lookup finds, nearest first."""
        found = self._among_found(self._lookup.by_bands)
        close = [record for record in found if sketch.is_close(record.simhash)]
        return sorted(close, key=lambda r: (sketch.distance(r.simhash), r.id))[:_MAX_COMPARED]

    def _among_found(self, ids: Iterable[int]) -> list[Record]:
        return [self._found[key] for key in ids if key in self._found]

    def _read(self, stored: Record) -> tuple[Record, "Fingerprint | None"]:
        """Return a candidate as it is now. One whose row was deleted has no text."""
        if stored.id not in self._others:
            record, row = self._catalog.current(stored)
            content = self._catalog.content_of(record, row)
            self._others[stored.id] = record, content and ArticleText(*content, None).fingerprint
        return self._others[stored.id]

    def _boilerplate_with(self, record: Record) -> frozenset[int]:
        return self._boilerplate(self._article_text.site) | self._boilerplate(record.site)

    def _compare(self, stored: Record, method: Method | None) -> Match | None:
        known, boilerplate = self._article_text.comparisons, self._boilerplate_with(stored)
        if (key := (stored, method, boilerplate, self._options)) not in known:
            record, other = self._read(stored)
            known[key] = record, self._evidence(record, other, method, boilerplate)
        record, evidence = known[key]
        if evidence is None or not self._can_match(record):
            return None
        return Match(record, Layer.NEAR if method else Layer.TITLE, evidence)

    def _evidence(
        self,
        record: Record,
        other: "Fingerprint | None",
        method: Method | None,
        boilerplate: frozenset[int],
    ) -> Evidence | None:
        from freshcrawl.dedup.fingerprint import compare_with_deleted
        from freshcrawl.dedup.rewrite import compare_rewrite
        from freshcrawl.dedup.similarity import Sites, compare

        own, sites = (
            self._article_text.fingerprint,
            Sites.between(self._article_text.site, record.site),
        )
        if other is None:
            if method is Method.REWRITE or sites is Sites.SAME or self._sketch is None:
                return None
            evidence = compare_with_deleted(self._sketch.distance(record.simhash))
        elif method is Method.REWRITE:
            counts = self._catalog.term_counts()
            return compare_rewrite(own, other, boilerplate, sites, self._options, counts)
        else:
            evidence = compare(own, other, boilerplate, sites, self._options)
        return replace(evidence, method=method) if evidence else None


def boilerplate_key(site: str | None) -> int:
    """Return the key under which a site's boilerplate is learnt. Rows with no URL share one."""
    return key_of(site or "")


def _body_key(row: Row) -> int | None:
    return ArticleText.of_row(row).fingerprint.body_key
