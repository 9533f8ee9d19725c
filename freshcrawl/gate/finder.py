"""Finding the stored article that a new one is a copy of.

A run is a short stretch of text. Each record is indexed under a few anchors, which are runs of its
text that no earlier record is indexed under. A copy shares some of them, so one lookup finds the
candidates however large the catalog is. The SimHash ranks them, and the texts of the best ones
are compared.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of, text_of, version_of
from freshcrawl.dedup.verdict import Evidence, Layer
from freshcrawl.gate.catalog import Catalog, Record, digest_of
from freshcrawl.messages import reasons
from freshcrawl.targets.base import Row
from freshcrawl.urls import site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.dedup.fingerprint import Fingerprint, Sketch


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


# When a fifth of the words are replaced, 4 runs in 10 survive, so a copy loses all 16 anchors less
# than once in 1,000. A lookup asks for three times as many runs, because a copy may be padded.
ANCHORS = 16
_PROBES = 48
_MAX_COMPARED = 10  # by SimHash, and as many again by anchors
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
        """The best match among the articles that share anchors or the title."""
        matches = []
        for record in self._candidates():
            if self._sketch and (match := self._compare(record, self._sketch)):
                if match.evidence.sure and match.record.is_live:
                    return match
                matches.append(match)
        return max(matches, key=lambda m: (m.record.is_live, m.evidence.similarity), default=None)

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
        """Return the records that share the article's URL, its body or two of its runs."""
        anchored = [record_id for record_id, hits in self._hits.items() if hits > 1]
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

    def free_anchors(self) -> list[int]:
        """Return the runs to add to the article's anchors."""
        probes = self._sketch.probes if self._sketch else []
        wanted = ANCHORS - self._hits[self._own_id]
        free: list[int] = []
        for start in range(0, len(probes), _PROBES):
            if len(free) < wanted:
                some = probes[start : start + _PROBES]
                taken = self._catalog.owners(some) if start else self._owners
                free += [run for run in some if run not in taken]
        return free[: max(wanted, 0)]

    @cached_property
    def _sketch(self) -> "Sketch | None":
        fingerprint = self._article_text.fingerprint
        return (
            None
            if fingerprint.is_short
            else fingerprint.sketch(self._boilerplate(self._article_text.site))
        )

    @cached_property
    def _owners(self) -> dict[int, int]:
        return self._catalog.owners(self._sketch.probes[:_PROBES]) if self._sketch else {}

    @cached_property
    def _hits(self) -> Counter[int]:
        hits = Counter(self._owners.values())
        # Where earlier articles from one template have taken the lowest runs, the later ones are
        # indexed under higher ones.
        if self._sketch and len(self._owners) > _PROBES - ANCHORS:
            hits.update(self._catalog.owners(self._sketch.probes[_PROBES:]).values())
        return hits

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

    def _candidates(self) -> list[Record]:
        if not (self._options.near or self._options.title) or self._sketch is None:
            return []
        hits = self._hits if self._options.near else Counter[int]()
        candidates = {record.id: record for record in self._titled} if self._options.title else {}
        candidates |= {record.id: record for record in self._catalog.among("id", hits)}
        ranked = [
            (rank, record.id, record)
            for record in filter(self._can_match, candidates.values())
            if (rank := self._sketch.rank(record.simhash, hits[record.id])) is not None
        ]
        records = [record for *_, record in sorted(ranked)]
        # Other reports from a template are nearer by SimHash than a padded copy of this one is.
        anchored = {key for key, number in hits.most_common(_MAX_COMPARED) if number > 1}
        return records[:_MAX_COMPARED] + [r for r in records[_MAX_COMPARED:] if r.id in anchored]

    def _compare(self, stored: Record, sketch: "Sketch") -> Match | None:
        from freshcrawl.dedup.fingerprint import compare_with_deleted
        from freshcrawl.dedup.similarity import Sites, compare

        record, row = self._catalog.current(stored)
        if not self._can_match(record):
            return None
        sites = Sites.between(self._article_text.site, record.site)
        if row is None:
            evidence = (
                compare_with_deleted(sketch.distance(record.simhash))
                if sites is not Sites.SAME
                else None
            )
        else:
            boilerplate = self._boilerplate(self._article_text.site) | self._boilerplate(
                record.site
            )
            other = ArticleText.of_row(row).fingerprint
            evidence = compare(
                self._article_text.fingerprint, other, boilerplate, sites, self._options
            )
        layer = Layer.NEAR if self._options.near else Layer.TITLE
        return Match(record, layer, evidence) if evidence else None


def boilerplate_key(site: str | None) -> int:
    """Return the key under which a site's boilerplate is learnt. Rows with no URL share one."""
    return key_of(site or "")


def _body_key(row: Row) -> int | None:
    return ArticleText.of_row(row).fingerprint.body_key
