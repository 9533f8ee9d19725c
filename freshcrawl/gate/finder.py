"""Finding the stored article that a new one is a copy of.

The near layer has three methods, which take their turns: SimHash for close copies, shingles for
looser ones, and then rewrites. dedup/keys.py says which keys each looks up. One statement reads
them all, however large the catalog is, and the texts of the best candidates are compared.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of, text_of, version_of
from freshcrawl.dedup.verdict import Evidence, Layer, Method
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.record import DuplicateLink, Record, RecordState, digest_of
from freshcrawl.messages import reasons
from freshcrawl.targets.base import Row
from freshcrawl.urls import site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.dedup.fingerprint import Fingerprint, Sketch
    from freshcrawl.dedup.keys import Keys
    from freshcrawl.dedup.terms import Terms


class ArticleText:
    """A title, a text and a URL, with the values derived from them, each made when first needed."""

    def __init__(self, title: str, content: str, url: str | None) -> None:
        self.title = title
        self.content = content
        self.url = url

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
        return key_of_url(self.url)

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
_BOILERPLATE_ARTICLES = 32  # the latest of a site, enough to span a few sections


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
    def by_hash(self) -> Match | None:
        key = self._article_text.fingerprint.body_key if self._options.content else None
        found = None
        for stored in filter(self._can_match, self._sharing("body_key", key)):
            record, row = self._catalog.current(stored)
            stale = row is not None and digest_of(row) != record.indexed_as
            if not self._can_match(record) or (row and stale and _body_key(row) != key):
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
        if not (self._options.near or self._options.title) or self._sketch is None:
            return None
        matches = []
        for record, method in self._candidates(self._sketch):
            if match := self._compare(record, self._sketch, method):
                if match.evidence.sure and match.record.is_live:
                    return match
                matches.append(match)
        if not any(match.evidence.sure or match.record.is_live for match in matches):
            matches += self._rewrites()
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
        if self._sketch is None:
            return
        keys, owners = self._lookup.keys, self._lookup.owners
        self._catalog.anchor(record, [key for each in keys for key in each.free(owners, record.id)])
        # Copies would make the terms of their original look common.
        is_copy = record.link in (DuplicateLink.SURE, DuplicateLink.DOUBTFUL)
        if record.state is not RecordState.OUTSIDE and not is_copy:
            self._catalog.sample(record, self._terms)

    @cached_property
    def _sketch(self) -> "Sketch | None":
        fingerprint = self._article_text.fingerprint
        return (
            None
            if fingerprint.is_short
            else fingerprint.sketch(self._boilerplate(self._article_text.site))
        )

    @property
    def _terms(self) -> "Terms":
        from freshcrawl.dedup.terms import terms_of

        boilerplate = self._boilerplate(self._article_text.site)
        return terms_of(self._article_text.fingerprint.indexed_part(boilerplate))

    @cached_property
    def _lookup(self) -> _Lookup:
        from freshcrawl.dedup import keys

        if self._sketch is None:
            return _Lookup([], {}, Counter(), Counter(), [])
        bands, runs = keys.band_keys(self._terms), keys.run_keys(self._sketch)
        terms, pairs = keys.term_keys(self._terms, self._catalog.term_counts())
        owners = self._catalog.owners(bands.probes + runs.probes + terms.probes + pairs.probes)

        def hits(of: "Keys") -> list[int]:
            return [owners[key] for key in of.probes if key in owners]

        # Where earlier articles from one template have taken the lowest runs, the later ones are
        # indexed under higher ones.
        if len(hits(runs)) > keys.RUN_PROBES - keys.RUNS:
            runs = keys.run_keys(self._sketch, every=True)
            owners |= self._catalog.owners(runs.probes)
        points = Counter(hits(terms) + 2 * hits(pairs)).most_common(_MAX_BY_TERMS)
        by_terms = [key for key, n in points if n >= _MIN_TERM_POINTS and key != self._own_id]
        every = [bands, runs, terms, pairs]
        return _Lookup(every, owners, Counter(hits(bands)), Counter(hits(runs)), by_terms)

    @cached_property
    def _found(self) -> dict[int, Record]:
        """The records that the near layer's lookup names, if they may be matches."""
        found = self._lookup
        ids = {*found.by_bands, *found.by_runs, *found.by_terms}
        return {r.id: r for r in self._catalog.among("id", ids) if self._can_match(r)}

    @cached_property
    def _titled(self) -> list[Record]:
        return self._sharing("title_key", self._article_text.fingerprint.title_key, "DESC")

    def _can_match(self, record: Record) -> bool:
        return record.id != self._own_id and not record.not_article and self._may_match(record)

    def _sharing(self, column: str, key: int | None, order: str = "ASC") -> list[Record]:
        if key is None:
            return []
        return self._catalog.where(f"{column} = ? ORDER BY id {order} LIMIT {_MAX_SAME_KEY}", key)

    def _boilerplate(self, site: str | None) -> frozenset[int]:
        from freshcrawl.dedup.fingerprint import boilerplate_paragraphs

        if site not in self._boilerplates:
            lines = self._catalog.run(
                "SELECT paragraphs FROM @records WHERE stock_key = ? AND id <> ?"
                f" ORDER BY id DESC LIMIT {_BOILERPLATE_ARTICLES}",
                boilerplate_key(site),
                self._own_id,
            )
            self._boilerplates[site] = boilerplate_paragraphs(line[0] for line in lines)
        return self._boilerplates[site]

    def _candidates(self, sketch: "Sketch") -> Iterator[tuple[Record, Method | None]]:
        """Yield each record to compare once, with the method that found it, or None for a title."""
        options = self._options
        close = self._close(sketch) if options.near else []
        yield from ((record, Method.SIMHASH) for record in close)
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
        for place, (_, key) in enumerate(ranked):
            if place < _MAX_COMPARED or key in anchored:
                yield records[key], Method.SHINGLES if by_shingles else None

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

    def _compare(self, stored: Record, sketch: "Sketch", method: Method | None) -> Match | None:
        from freshcrawl.dedup.fingerprint import compare_with_deleted
        from freshcrawl.dedup.similarity import Sites, compare

        record, other = self._read(stored)
        sites = Sites.between(self._article_text.site, record.site)
        if not self._can_match(record) or (other is None and sites is Sites.SAME):
            return None
        if other is None:
            evidence = compare_with_deleted(sketch.distance(record.simhash))
        else:
            own, boilerplate = self._article_text.fingerprint, self._boilerplate_with(record)
            evidence = compare(own, other, boilerplate, sites, self._options)
        layer = Layer.NEAR if method else Layer.TITLE
        return Match(record, layer, replace(evidence, method=method)) if evidence else None

    def _rewrites(self) -> Iterator[Match]:
        from freshcrawl.dedup.rewrite import compare_rewrite
        from freshcrawl.dedup.similarity import Sites

        if not (self._options.near and self._options.rewrites):
            return
        site, own = self._article_text.site, self._article_text.fingerprint
        found = self._among_found(self._lookup.by_terms)
        # A site's posts on one subject share their terms, and a site does not rewrite itself.
        elsewhere = [r for r in found if Sites.between(site, r.site) is not Sites.SAME]
        for record, other in map(self._read, elsewhere[:_MAX_REWRITES]):
            if other is not None and self._can_match(record):
                sites, counts = Sites.between(site, record.site), self._catalog.term_counts()
                boilerplate = self._boilerplate_with(record)
                if evidence := compare_rewrite(
                    own, other, boilerplate, sites, self._options, counts
                ):
                    yield Match(record, Layer.NEAR, evidence)


def boilerplate_key(site: str | None) -> int:
    """Return the key under which a site's boilerplate is learnt. Rows with no URL share one."""
    return key_of(site or "")


def _body_key(row: Row) -> int | None:
    return ArticleText.of_row(row).fingerprint.body_key
