"""Which surplus rows a cleanup removes, and which of them a person has to judge.

The plan is stored, with a line for each surplus row, so that the console's preview is the very
list that is applied. A line with a `mark` is a removal, and one with only a keeper is doubtful.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace

from freshcrawl.batching import batched
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.finder import ArticleText, DuplicateFinder, Match
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import BATCH, link_options
from freshcrawl.gate.maintenance.audit import SURPLUS, Pair
from freshcrawl.gate.record import DuplicateLink, Record, RecordState
from freshcrawl.gate.related import match_fields
from freshcrawl.messages import encode, reasons
from freshcrawl.targets.base import PostState, Row

_SETTLED = (RecordState.STORED, RecordState.ADDED)
_MARKS = 1 << 32  # few enough for a million marks to add up within 64 bits

_DOUBTFUL = (
    f"{SURPLUS} AND standing IN ('stored', 'added') AND reviewed = 0 AND verdict <> 'review' AND"
    " EXISTS (SELECT 1 FROM @surplus WHERE record_id = id AND keeper_id = tie_id AND mark IS NULL)"
)


@dataclass(frozen=True, slots=True)
class Removal:
    """A row to remove, and the row that it duplicates, which stays."""

    surplus: Record
    keeper: Record
    layer: Layer | None

    @property
    def pair(self) -> Pair:
        return Pair.of(self.layer, self.surplus, self.keeper)

    @property
    def mark(self) -> int:
        """A hash of the two rows, as the catalog knows them."""
        rows = (f"{r.row_id} {r.indexed_as} {r.row_state}" for r in (self.surplus, self.keeper))
        return key_of(" ".join(rows)) % _MARKS


@dataclass(frozen=True, slots=True)
class CleanupPreview:
    """The stored plan, less the rows that have been removed or spared since."""

    total: int
    removals: list[Removal]
    """Those that were asked for."""
    seen: str
    """What `cleanup.plan_as_seen` takes."""
    doubtful: int
    """The rows that `send_to_review` would send."""
    unplanned: int
    """The surplus rows that were found after the plan was made."""


def mark_of_list(listed: Sequence[object]) -> str:
    """Return the mark of a preview that is not stored."""
    return f"{key_of(repr(listed)) % 2**40:x}"


def mark_of(marks: Iterable[int]) -> str:
    """Return the mark of a whole preview, from those of its lines."""
    return f"{sum(marks):x}"


def is_left_to_cleanup(gate: ArticleGate, record: Record) -> bool:
    """Tell whether a person has rejected a row which its table cannot hide."""
    is_rejected = record.reviewed and record.verdict is VerdictKind.DUPLICATE
    return is_rejected and record.state in _SETTLED and not gate.target.can_unpublish


def _removable(gate: ArticleGate) -> str:
    """`sweep` decides on a deferred row, and a person who accepted a copy is not overruled."""
    rejected = "standing = 'unpublished'" if gate.target.can_unpublish else "verdict = 'duplicate'"
    return (
        f"row_id IS NOT NULL AND standing <> 'deferred' AND (reviewed = 0 OR {rejected})"
        f" AND backup IS NULL AND reason <> '{encode(reasons.SPARED())}'"
    )


def make_plan(gate: ArticleGate, options: DedupOptions) -> list[Removal]:
    """Store and return the rows that the gate would call duplicates of a lower row which stays."""
    catalog, options = gate.catalog, replace(options, strict_title=False)
    removals: dict[int, Removal] = {}
    lines: list[tuple[int, int | None, str | None, int | None]] = []
    after = 0
    condition = f"{SURPLUS} AND {_removable(gate)} AND row_id > ? ORDER BY row_id LIMIT {BATCH}"
    while records := catalog.where(condition, after):
        with catalog.reading():
            links = {r.id: r for r in catalog.among("id", {r.link_id or 0 for r in records})}
            for record in records:
                linked = links.get(record.link_id or 0)
                if found := _removal(gate, record, linked, options, removals):
                    removals[record.id] = found
                    layer = found.layer.value if found.layer else None
                    lines.append((record.id, found.keeper.id, layer, found.mark))
                # A row whose match goes is compared again once that has gone.
                elif (
                    linked and linked.id not in removals and _may_ask(gate, record, linked, options)
                ):
                    lines.append((record.id, linked.id, None, None))
                else:
                    lines.append((record.id, None, None, None))
        after = records[-1].row_id or 0
    with catalog.transaction():
        catalog.run("DELETE FROM @surplus")
        for some in batched(lines, BATCH):
            places = ", ".join(["(?, ?, ?, ?)"] * len(some))
            catalog.run(f"INSERT INTO @surplus VALUES {places}", *(v for s in some for v in s))
    return list(removals.values())


def _removal(
    gate: ArticleGate,
    record: Record,
    linked: Record | None,
    options: DedupOptions,
    planned: Container[int],
) -> Removal | None:
    def may_stay(other: Record) -> bool:
        # A site must not lose its only visible copy to a draft.
        visible = (
            other.row_state is PostState.PUBLISHED or record.row_state is not PostState.PUBLISHED
        )
        stays = other.id not in planned and other.state in _SETTLED
        return visible and stays and other.is_live and (other.row_id or 0) < (record.row_id or 0)

    if is_left_to_cleanup(gate, record):
        match = gate.catalog.get(record.match_id)
        return Removal(record, match, record.layer) if match and may_stay(match) else None
    if linked and may_stay(linked) and options.all_layers:
        is_sure = record.link is DuplicateLink.SURE
        return Removal(record, linked, record.link_layer) if is_sure else None
    found = _closest(gate, record, options, may_stay)
    return Removal(record, found.record, found.layer) if found and found.evidence.sure else None


def _may_ask(gate: ArticleGate, record: Record, linked: Record, options: DedupOptions) -> bool:
    """Tell whether a link is one for review. Links are found with every switch on."""
    if linked.state not in _SETTLED:
        return False
    return options.all_layers or bool(_closest(gate, record, options, lambda r: r.id == linked.id))


def _closest(
    gate: ArticleGate, record: Record, options: DedupOptions, may_match: Callable[[Record], bool]
) -> Match | None:
    if (row := gate.target.rows.read(record.row_id or 0)) is None:
        return None
    text = ArticleText.of_row(row, record.url)
    return DuplicateFinder(gate.catalog, text, options, may_match, record).closest


def _planned(gate: ArticleGate) -> str:
    records = f"SELECT 1 FROM @records WHERE id = record_id AND {_removable(gate)}"
    return f"FROM @surplus WHERE mark IS NOT NULL AND EXISTS ({records})"


def stored_plan(gate: ArticleGate, limit: int = 2**62, offset: int = 0) -> list[Removal]:
    """Return the stored removals that are still to be done, with their present records."""
    lines = gate.catalog.run(
        f"SELECT record_id, keeper_id, found_by {_planned(gate)}"
        " ORDER BY record_id LIMIT ? OFFSET ?",
        *(limit, offset),
    )
    removals = []
    for some in batched(lines, BATCH):
        ids = {record_id for line in some for record_id in line[:2]}
        records = {record.id: record for record in gate.catalog.among("id", ids)}
        removals += [
            Removal(records[surplus], records[keeper], layer and Layer(layer))
            for surplus, keeper, layer in some
            if keeper in records
        ]
    return removals


def preview(gate: ArticleGate, limit: int = 50, offset: int = 0) -> CleanupPreview:
    """Return the stored plan. This compares nothing, so it is quick."""
    run = gate.catalog.run
    with gate.catalog.reading():
        [(total, marks)] = run(f"SELECT COUNT(*), SUM(mark) {_planned(gate)}")
        [(unplanned,)] = run(
            f"SELECT COUNT(*) FROM @records WHERE {SURPLUS} AND {_removable(gate)}"
            f" AND NOT EXISTS (SELECT 1 FROM @surplus WHERE record_id = id)"
        )
        [(doubtful,)] = run(f"SELECT COUNT(*) FROM @records WHERE {_DOUBTFUL}")
        removals = stored_plan(gate, limit, offset)
    removals = with_live_titles(gate, removals)
    return CleanupPreview(total, removals, mark_of([int(marks or 0)]), doubtful, unplanned)


def with_live_titles(gate: ArticleGate, removals: Sequence[Removal]) -> list[Removal]:
    """Give the records the titles of their rows, which an editor may have changed."""
    result = []
    for some in batched(removals, BATCH):
        ids = {record.row_id or 0 for each in some for record in (each.surplus, each.keeper)}
        titles = {row.id: row.title for row in gate.target.rows.read_many(ids)}
        for each in some:
            surplus, keeper = (
                replace(record, title=titles.get(record.row_id or 0, record.title))
                for record in (each.surplus, each.keeper)
            )
            result.append(Removal(surplus, keeper, each.layer))
    return result


def send_to_review(gate: ArticleGate) -> int:
    """Hold the plan's doubtful rows for review, and return their number. No row changes."""
    catalog, sent = gate.catalog, set[int]()
    options = link_options(catalog)

    def hold(record: Record, row: Row, text: ArticleText) -> None:
        match = DuplicateFinder(
            catalog, text, options, lambda other: other.id == record.link_id, record
        ).closest
        if match is None:
            catalog.change(record, link=DuplicateLink.UNKNOWN, link_id=None)
            return
        reason = reasons.HELD(why=match.why)
        catalog.change(record, verdict=VerdictKind.REVIEW, reason=reason, **match_fields(match))
        sent.add(record.id)

    gate.indexer.visit(_DOUBTFUL, hold)
    return len(sent)


def forget_line(catalog: Catalog, record: Record) -> None:
    """Leave a row to the next plan. The caller holds the transaction."""
    catalog.run("DELETE FROM @surplus WHERE record_id = ?", record.id)
