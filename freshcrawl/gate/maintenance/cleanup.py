"""Removing surplus rows into a backup, and putting them back."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from freshcrawl.batching import batched
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import BATCH, Progress
from freshcrawl.gate.maintenance.cleanup_plan import Removal, make_plan, mark_of, stored_plan
from freshcrawl.gate.maintenance.exclusive import Batch, moving_rows
from freshcrawl.gate.maintenance.sweep import release
from freshcrawl.gate.record import DuplicateLink, Record, RecordState, digest_of
from freshcrawl.gate.writes import Change, RunKind
from freshcrawl.messages import Template, reasons
from freshcrawl.targets.base import CANNOT_CHANGE, Backup, PostState
from freshcrawl.targets.books import with_books
from freshcrawl.wording import one_line

_NOT_A_BACKUP = Template("not_a_backup", "{name} is not a backup of {table}; {advice}")
_CHOOSE_BACKUP = Template("choose_backup", "choose from {names}")
PREVIEW_IS_OLD = Template(
    "preview_is_old",
    "rows have changed since that preview, so nothing was removed; look at the new preview",
)
_NO_BACKUP = Template("no_backup", "there is none to undo")
_BACKUP_DROPPED = Template(
    "backup_dropped", "The table {name} has been dropped, so its rows cannot be put back"
)


@dataclass(frozen=True, slots=True)
class CleanupResult:
    removed: int
    backup: str | None
    """What `undo` takes, or None if nothing was removed."""


@dataclass(frozen=True, slots=True)
class UndoResult:
    restored: int
    blocked: list[int]
    """The ids that other rows have taken since. Their articles stay in the backup."""


@dataclass(frozen=True, slots=True)
class StoredBackup:
    name: str
    made_at: int
    """Unix time."""
    articles: int


def plan(
    gate: ArticleGate, options: DedupOptions, progress: Progress | None = None
) -> list[Removal]:
    """Read the whole table, and return the rows to remove. They are stored as the preview."""
    gate.indexer.index_all(options, progress)
    return make_plan(gate, options)


def plan_as_seen(
    gate: ArticleGate, options: DedupOptions, seen: str, progress: Progress | None = None
) -> list[Removal]:
    """Return the rows of the preview that had this mark, if all of them are still as they were.

    Otherwise make a new preview, and raise ConfigError.
    """
    removals = stored_plan(gate)
    if mark_of(each.mark for each in removals) != seen or any(
        len(_unchanged(gate, batch)) < len(batch) for batch in batched(removals, BATCH)
    ):
        plan(gate, options, progress)
        raise ConfigError(PREVIEW_IS_OLD())
    return removals


def apply(
    gate: ArticleGate, removals: Sequence[Removal], progress: Progress | None = None
) -> CleanupResult:
    """Move the planned rows into a backup. After a kill, the same backup is used again."""
    if not (removals or _unfinished(gate)):
        return CleanupResult(0, None)
    removed = 0
    with (
        moving_rows(gate.catalog, RunKind.CLEANUP) as (_, batch),
        open_backup(gate, batch) as backup,
    ):
        for start in range(0, len(removals), BATCH):
            with batch():
                removed += _remove(gate, backup, removals[start : start + BATCH])
            if progress:
                progress(start + BATCH, len(removals))
    return CleanupResult(removed, backup.name)


@contextmanager
def open_backup(gate: ArticleGate, batch: Batch) -> Iterator[Backup]:
    """Yield a new backup, or the one that a killed cleanup left unfinished."""
    if not gate.target.can_update:
        raise ConfigError(CANNOT_CHANGE())
    with batch():
        backup = gate.target.backup(_unfinished(gate) or _register(gate))
    backup.create()
    yield backup
    with batch():
        gate.catalog.run("UPDATE @backups SET finished = 1 WHERE name = ?", backup.name)


def move_rows(gate: ArticleGate, backup: Backup, records: Sequence[Record]) -> None:
    """Move the records' rows into a backup. The caller then detaches the records."""
    by_row = {record.row_id or 0: record for record in records}
    for row in gate.target.rows.read_many(by_row):
        gate.catalog.writes.changed(by_row[row.id], row, Change.REMOVED, row.state)
    gate.catalog.before_write(by_row)
    backup.save(by_row)
    gate.target.delete(by_row)


def _unfinished(gate: ArticleGate) -> str | None:
    found = gate.catalog.run("SELECT name FROM @backups WHERE finished = 0")
    return found[0][0] if found else None


def _register(gate: ArticleGate) -> str:
    taken = {name for (name,) in gate.catalog.run("SELECT name FROM @backups")}
    now = int(time.time())
    names = (time.strftime("freshcrawl_backup_%Y%m%d%H%M%S", time.gmtime(at)) for at in count(now))
    name = next(n for n in names if n not in taken and not gate.target.backup(n).exists())
    gate.catalog.run("INSERT INTO @backups VALUES (?, ?, 0)", name, now)
    return name


def _unchanged(gate: ArticleGate, removals: Sequence[Removal]) -> list[Removal]:
    """Return, with their present records, the pairs that are as they were in the plan."""
    records = [record for each in removals for record in (each.surplus, each.keeper)]
    rows = {row.id: row for row in gate.target.rows.read_many(r.row_id or 0 for r in records)}
    now = {record.id: record for record in gate.catalog.among("id", {r.id for r in records})}

    def is_as_planned(record: Record) -> bool:
        row, current = rows.get(record.row_id or 0), now[record.id]
        same_row = row and (digest_of(row), row.state) == (record.indexed_as, record.row_state)
        return bool(same_row) and current.row_id == record.row_id

    def is_spared(planned: Record) -> bool:
        current = now[planned.id]
        return current.reviewed != planned.reviewed or current.reason == reasons.SPARED()

    return [
        replace(each, surplus=now[each.surplus.id])
        for each in removals
        if is_as_planned(each.surplus) and is_as_planned(each.keeper)
        if not is_spared(each.surplus)
    ]


def _remove(gate: ArticleGate, backup: Backup, removals: Sequence[Removal]) -> int:
    ready = _unchanged(gate, removals)
    move_rows(gate, backup, [each.surplus for each in ready])
    for each in ready:
        gate.indexer.detach(
            each.surplus,
            state=RecordState.REMOVED,
            backup=backup.name,
            verdict=VerdictKind.DUPLICATE,
            layer=each.layer,
            match_id=each.keeper.id,
            reason=reasons.SKIPPED(why=reasons.CLEANED_UP(article=each.keeper.name)),
        )
    return len(ready)


def backups(gate: ArticleGate) -> list[StoredBackup]:
    """Return the backups that can be undone, the latest first."""
    made = gate.catalog.run("SELECT name, made_at FROM @backups ORDER BY name DESC")
    counts = "SELECT backup, COUNT(*) FROM @records WHERE backup IS NOT NULL GROUP BY backup"
    sizes = dict(gate.catalog.run(counts)) if made else {}
    if with_books(gate.target):  # whose rows have records only if they were crawled
        stored = (gate.target.backup(name) for name, _ in made)
        sizes = {
            each.name: sizes.get(each.name, 0) + len(_unknown_rows(gate, each)) for each in stored
        }
    return [StoredBackup(name, made_at, sizes.get(name, 0)) for name, made_at in made]


def undo(gate: ArticleGate, name: str, progress: Progress | None = None) -> UndoResult:
    """Put a backup's rows back, and drop it once none is left out. It can be run again."""
    with moving_rows(gate.catalog, RunKind.UNDO) as (_, batch):
        known = [each.name for each in backups(gate)]
        if name not in known:
            advice = _CHOOSE_BACKUP(names=", ".join(known)) if known else _NO_BACKUP()
            raise ConfigError(
                _NOT_A_BACKUP(name=one_line(name, 60), table=gate.target.name, advice=advice)
            )
        backup = gate.target.backup(name)
        records = gate.catalog.where("backup = ? ORDER BY former_row_id", name)
        if any(r.state is RecordState.REMOVED for r in records) and not backup.exists():
            raise CmsError(_BACKUP_DROPPED(name=name))
        blocked: list[int] = []
        for start in range(0, len(records), BATCH):
            with batch():
                blocked += put_back(gate, backup, records[start : start + BATCH])
            if progress:
                progress(start + BATCH, len(records))
        restored = len(records) - len(blocked)
        with batch():
            # A catalog that was restored from an older backup does not know all the rows.
            unknown = _unknown_rows(gate, backup)
            gate.catalog.before_write(unknown)
            found = set(backup.restore(unknown) if unknown else ())
        blocked += [row_id for row_id in unknown if row_id not in found]
        if not blocked:
            _drop(gate, backup, batch, found)
    return UndoResult(restored + len(found), blocked)


def drop_emptied(gate: ArticleGate, batch: Batch) -> None:
    """Drop the backups all of whose rows have been put back."""
    for each in backups(gate):
        if not each.articles:
            _drop(gate, gate.target.backup(each.name), batch)


def _drop(gate: ArticleGate, backup: Backup, batch: Batch, restored: Collection[int] = ()) -> None:
    """Drop a backup, unless it has the only copy of a row. The lock is held from check to drop."""
    with batch():
        if gate.catalog.first("backup = ?", backup.name):
            return
        if set(_unknown_rows(gate, backup)).difference(restored):
            return
        backup.drop()
    with batch():
        gate.catalog.run("DELETE FROM @backups WHERE name = ?", backup.name)


def _unknown_rows(gate: ArticleGate, backup: Backup) -> list[int]:
    """Return the ids of the rows in a backup that no record says were ever removed."""
    ids = backup.ids() if backup.exists() else []
    query = "SELECT former_row_id FROM @records WHERE former_row_id IS NOT NULL"
    return sorted(set(ids).difference(line[0] for line in gate.catalog.run(query))) if ids else []


def _publish_again(gate: ArticleGate, stored: Record) -> None:
    """Undo for a list that was only unpublished, unless an editor has dealt with it since."""
    record, row = gate.catalog.current(stored)
    if row and row.state is gate.target.reads_as(PostState.DUPLICATE):
        release(gate, record, reviewed=True, reason=reasons.RESTORED())
    gate.catalog.change(stored, backup=None)


def put_back(gate: ArticleGate, backup: Backup, listed: Sequence[Record]) -> list[int]:
    """Put rows back with their records, and return the ids of those that must stay out."""
    records = [r for r in gate.catalog.among("id", [r.id for r in listed]) if r.backup]
    for record in records:
        if record.state is not RecordState.REMOVED:
            _publish_again(gate, record)
    records = [record for record in records if record.state is RecordState.REMOVED]
    ids = [record.former_row_id or 0 for record in records]
    gate.catalog.before_write(ids)
    restored = set(backup.restore(ids))
    for later_record in gate.catalog.among("row_id", restored):  # had the id, and was deleted since
        gate.indexer.detach(later_record)
    rows = {row.id: row for row in gate.target.rows.read_many(restored)}
    for record in records:
        if record.former_row_id in restored:
            if row := rows.get(record.former_row_id):
                gate.catalog.writes.changed(record, row, Change.RESTORED, row.state)
            is_withdrawn = bool(record.rolled_back) and record.row_state is PostState.DRAFT
            hidden = is_withdrawn or record.row_state is PostState.DUPLICATE
            gate.catalog.change(
                record,
                state=RecordState.UNPUBLISHED if hidden else RecordState.STORED,
                verdict=VerdictKind.DUPLICATE if hidden else VerdictKind.NEW,
                reason=reasons.RESTORED(),
                row_id=record.former_row_id,
                backup=None,
                rolled_back=is_withdrawn or None,
                reviewed=record.reviewed or bool(record.not_article),
                link=DuplicateLink.UNKNOWN,
                link_id=None,
            )
    return [row_id for row_id in ids if row_id not in restored]
