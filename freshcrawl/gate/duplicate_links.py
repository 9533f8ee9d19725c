"""Each row's closest tie to a row with a lower id, kept in its record so that audits are quick."""

from typing import Any

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, stock_key
from freshcrawl.gate.records import DuplicateLink, Record

_MILLION = 1_000_000  # the catalog's facts are whole numbers, so thresholds are in millionths
_THRESHOLDS = ("similarity", "containment", "changed_numbers")


def _millionths(options: DedupOptions) -> dict[str, int]:
    return {name: max(round(getattr(options, name) * _MILLION), 1) for name in _THRESHOLDS}


_USUAL = _millionths(DedupOptions())


def _stored(catalog: Catalog) -> dict[str, int]:
    facts = catalog.facts()
    return {name: facts.get(name, usual) for name, usual in _USUAL.items()}


def thresholds(catalog: Catalog) -> DedupOptions:
    """Return the options by which ties are found: all layers, and the last audit's numbers."""
    given: dict[str, Any] = {name: amount / _MILLION for name, amount in _stored(catalog).items()}
    return DedupOptions(**given)


def set_thresholds(catalog: Catalog, options: DedupOptions) -> None:
    """Take the options' thresholds, and forget every tie that was found by others."""
    if (wanted := _millionths(options)) != _stored(catalog):
        for name, amount in wanted.items():
            catalog.set_fact(name, amount)
        catalog.run("UPDATE @records SET tie = 'unknown', tie_id = NULL")
        catalog.run("UPDATE @records SET stock_key = NULL WHERE reviewed = 0")


def cleared(catalog: Catalog, subject: ArticleText, options: DedupOptions) -> dict[str, Any]:
    """Return the fields of an article that `options` let in, so that an audit may skip it."""
    is_enough = options.all_layers and _millionths(options) == _stored(catalog)
    return {
        "tie": DuplicateLink.NONE if is_enough else DuplicateLink.UNKNOWN,
        "tie_id": None,
        "stock_key": stock_key(subject.site) if options.near else None,
    }


def find(catalog: Catalog, record: Record, subject: ArticleText, options: DedupOptions) -> None:
    """Store a row's record with its fingerprint and its tie, and reopen those of its higher kin."""
    row_id = record.row_id or 0

    def is_lower(other: Record) -> bool:
        return other.is_living and (other.row_id or 0) < row_id

    inquiry = DuplicateFinder(catalog, subject, options, is_lower, record)
    has_higher = catalog.run("SELECT 1 FROM @records WHERE row_id > ? LIMIT 1", row_id)
    for other in inquiry.nominees() if has_higher else ():
        if (other.row_id or 0) > row_id:
            catalog.change(other, tie=DuplicateLink.UNKNOWN, tie_id=None)
    changes = inquiry.keys() | inquiry.near_keys() | _tie_of(inquiry, record, subject)
    anchors = inquiry.free_anchors()
    catalog.anchor(catalog.save(record, **changes), anchors)


def _tie_of(inquiry: DuplicateFinder, record: Record, subject: ArticleText) -> dict[str, Any]:
    closest = inquiry.closest if record.is_living else None
    if closest is None:
        teaches = stock_key(subject.site) if record.is_living else None
        return {"tie": DuplicateLink.NONE, "tie_layer": None, "tie_id": None, "stock_key": teaches}
    return {
        "tie": DuplicateLink.SURE if closest.finding.sure else DuplicateLink.DOUBTFUL,
        "tie_layer": (inquiry.by_url or closest).layer,
        "tie_id": closest.record.id,
        "stock_key": record.stock_key if record.reviewed else None,
    }
