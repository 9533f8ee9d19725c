"""A page as flat values, which every store keeps in the same form."""

import json
import sys
from array import array
from typing import Any, NamedTuple

from freshcrawl.frontier.page import LastFetch, Outcome, Outlinks, PageKind, PageRecord, Validators
from freshcrawl.urls import host_of, section_of

_dumps = json.JSONEncoder(separators=(",", ":")).encode


class PageRow(NamedTuple):
    """The values that a store searches by or changes alone, and the rest as JSON in `detail`."""

    id: int
    source: str
    host: str
    section: str
    url: str
    depth: int
    request: str | None
    weight: float
    kind: str
    due: float
    tried_at: float
    failures: int
    history: bytes | None
    detail: str


def encode_page(page: PageRecord) -> PageRow:
    detail = {
        "referrer": page.referrer,
        "outcome": page.outcome,
        "problem": page.problem,
        "copy": page.copy,
        "first": page.first_fetched_at,
        "changes": page.changes,
        "prominent": page.prominent,
    }
    return PageRow(
        page.id,
        page.source,
        host_of(page.url),
        section_of(page.url),
        page.url,
        page.depth,
        page.request,
        page.weight,
        page.kind.value,
        page.due,
        page.tried_at,
        page.failures,
        page.history,
        _dumps({name: value for name, value in detail.items() if value}),
    )


def decode_page(row: PageRow) -> PageRecord:
    detail = json.loads(row.detail)
    return PageRecord(
        id=row.id,
        source=row.source,
        url=row.url,
        depth=row.depth,
        request=row.request,
        referrer=detail.get("referrer"),
        weight=row.weight,
        kind=PageKind(row.kind),
        due=row.due,
        tried_at=row.tried_at,
        outcome=Outcome(detail["outcome"]) if "outcome" in detail else None,
        problem=detail.get("problem", ""),
        failures=row.failures,
        copy=_decode_copy(*detail["copy"]) if "copy" in detail else None,
        history=row.history,
        first_fetched_at=detail.get("first"),
        changes=tuple(detail.get("changes", ())),
        prominent=detail.get("prominent", {}),
    )


def _decode_copy(validators: list[list[Any]], *rest: Any) -> LastFetch:
    return LastFetch(tuple(Validators(*each) for each in validators), *rest)


def encode_links(links: Outlinks) -> tuple[bytes, bytes]:
    """Return the ids as little-endian int64 and the dates as little-endian float64."""
    return _little_endian(links.ids[:]).tobytes(), _little_endian(links.dates[:]).tobytes()


def decode_links(ids: bytes, dates: bytes) -> Outlinks:
    return Outlinks(_little_endian(array("q", ids)), _little_endian(array("d", dates)))


def _little_endian(numbers: "array[Any]") -> "array[Any]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
