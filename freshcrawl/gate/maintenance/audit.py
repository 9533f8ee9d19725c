"""Which kinds of duplicate a table holds."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Layer
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.record import DuplicateLink, Record

KINDS = {Layer.URL: "same_source", Layer.HASH: "cross_source", Layer.NEAR: "rewritten"}
_WORST_SOURCES = 10
_EXAMPLES = 3  # of each kind
_LIVE = "row_id IS NOT NULL AND row_state <> 'trashed'"
SURPLUS = "tie_id IS NOT NULL AND row_id IS NOT NULL"


@dataclass(frozen=True, slots=True)
class Pair:
    """A surplus row, and the row with a lower id that it repeats."""

    kind: str
    article_id: int
    title: str
    url: str | None
    match_id: int
    match_title: str
    match_url: str | None

    @classmethod
    def of(cls, layer: Layer | None, surplus: Record, original: Record) -> "Pair":
        return cls(
            KINDS.get(layer or Layer.NEAR, KINDS[Layer.NEAR]),
            surplus.row_id or 0,
            surplus.title,
            surplus.url,
            original.row_id or 0,
            original.title,
            original.url,
        )


@dataclass(frozen=True, slots=True)
class SiteCount:
    site: str | None
    surplus: int


@dataclass(frozen=True, slots=True)
class Audit:
    """The surplus rows by kind. Each counts once, by its link to a row with a lower id."""

    articles: int
    same_source: int
    cross_source: int
    rewritten: int
    doubtful: int
    """The surplus rows that `cleanup` leaves, because the gate would ask a person."""
    unchecked: int
    """The rows that have changed since they were last compared with the others."""
    worst_sources: list[SiteCount]
    examples: list[Pair]

    @property
    def surplus(self) -> int:
        return self.same_source + self.cross_source + self.rewritten

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"surplus": self.surplus}


def audit(gate: ArticleGate, options: DedupOptions, progress: Progress | None = None) -> Audit:
    """Read the whole table, compare the rows that are new or changed, and count."""
    gate.indexer.index_all(options, progress)
    return last_audit(gate)


def last_audit(gate: ArticleGate) -> Audit:
    """Count from the catalog alone, which is quick but misses editors' latest changes."""
    catalog = gate.catalog
    with gate.catalog.reading():
        [(articles, unchecked)] = catalog.run(
            f"SELECT COUNT(*), COUNT(CASE WHEN tie = 'unknown' THEN 1 END)"
            f" FROM @records WHERE {_LIVE}"
        )
        links = catalog.run(
            f"SELECT tie_layer, tie, site, COUNT(*) FROM @records WHERE {SURPLUS}"
            " GROUP BY tie_layer, tie, site"
        )
        kinds, sites = Counter[str](), Counter[str | None]()
        for layer, _, site, number in links:
            kinds[layer] += number
            sites[site] += number
        return Audit(
            articles=articles,
            same_source=kinds[Layer.URL],
            cross_source=kinds[Layer.HASH],
            rewritten=kinds[Layer.NEAR],
            doubtful=sum(number for _, link, _, number in links if link == DuplicateLink.DOUBTFUL),
            unchecked=unchecked,
            worst_sources=[SiteCount(*each) for each in sites.most_common(_WORST_SOURCES)],
            examples=[
                pair
                for layer in KINDS
                if kinds[layer]
                for pair in pairs(catalog, f"tie_layer = '{layer}'", _EXAMPLES)
            ],
        )


def pairs(catalog: Catalog, condition: str, limit: int, offset: int = 0) -> list[Pair]:
    """Return surplus rows whose records meet a condition, each beside its original."""
    records = catalog.where(
        f"{SURPLUS} AND {condition} ORDER BY tie_id, id LIMIT ? OFFSET ?", limit, offset
    )
    originals = {each.id: each for each in catalog.among("id", {r.link_id or 0 for r in records})}
    return [
        Pair.of(record.link_layer, record, originals[record.link_id or 0]) for record in records
    ]
