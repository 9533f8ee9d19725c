"""The log of all writes to the CMS: the run that made each one, and what it replaced.

An entry describes the row as the write left it, so a record's last entry has the number and the
fields of its current version. That entry is kept for good, and the others until they expire.
"""

import json
import secrets
import struct
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from freshcrawl.database.address import Retention
from freshcrawl.dedup.article import DETAIL_FIELDS, Article
from freshcrawl.gate.record import HeldArticle, Record, digest_of
from freshcrawl.messages import encode
from freshcrawl.targets.base import BATCH, PostState, Row

_HOUR, _DAY = 3600, 86400
_PRUNE_SECONDS = 600
_COMPRESSION = 1  # three times as fast as the default, for a tenth more bytes
_DROPPED_AT_ONCE = 20  # versions, which is more than one only after the setting was lowered

_EMPTY = Article("", "")
# The row has the first three, and an update writes none of the others.
_NOT_KEPT = {"title", "content", "url", "source", "aliases", "draft", "credit", "category"}
_NOT_KEPT |= {"released_at", "is_verbatim"}
_KEPT_FIELDS = [each.name for each in fields(Article) if each.name not in _NOT_KEPT]
_STICKY_FIELDS = ("published_at", "author")  # an update that lacks them leaves them in the row
_RECORD_FIELDS = ("state", "verdict", "reason", "layer", "match_id", "reviewed", "rolled_back")


class RunKind(StrEnum):
    """What made a run's writes. The values appear in JSON output."""

    CRAWL = "crawl"
    WATCH = "watch"
    PUBLISH = "publish"  # also the HTTP gate and the Python API
    SWEEP = "sweep"
    REVIEW = "review"
    CLEANUP = "cleanup"
    UNDO = "undo"
    ROLLBACK = "rollback"
    RESTORE = "restore"
    REMOVE = "remove"
    REFILL = "refill"


class Change(StrEnum):
    """What one write did to a row."""

    NEW = "new"
    UPDATED = "updated"
    MOVED = "moved"  # it has another source URL
    PUBLISHED = "published"
    UNPUBLISHED = "unpublished"
    REMOVED = "removed"  # into a backup
    RESTORED = "restored"  # from a backup


@dataclass(frozen=True, slots=True)
class WriteRun:
    """Names a run. Workers that give the same values share it, and no database is asked."""

    kind: RunKind
    began_at: float = field(default_factory=time.time)
    mark: int = field(default_factory=lambda: secrets.randbits(16))
    """Tells apart the runs that begin in the same second."""

    @property
    def id(self) -> str:
        """The time at which it began, and its mark. A `watch` or a `publish` begins one hourly."""
        began_at = self.began_at
        if self.kind in (RunKind.WATCH, RunKind.PUBLISH):
            began_at += max(time.time() - began_at, 0) // _HOUR * _HOUR
        return f"{_stamp(began_at)}-{self.mark % 2**16:04x}"


def _stamp(seconds: float) -> str:
    return time.strftime("%Y%m%d-%H%M%S", time.gmtime(seconds))


class Replaced(NamedTuple):
    """A row and its record before a write. The last four are set if the write was an update."""

    state: str
    url: str | None
    record: dict[str, Any]
    title: str = ""
    content: str = ""
    fields: str | None = None
    is_edited: bool = False
    """An editor wrote this text."""

    def article(self) -> Article:
        """Return the article that gives the row this text and these details again."""
        return _article(self.fields, title=self.title, content=self.content, url=self.url)


def _article(kept_fields: str | None, **given: object) -> Article:
    values = {"post": {}} | json.loads(kept_fields or "{}") | given
    held = {"article": values, "options": {}, "version": 0}
    return HeldArticle.from_json(json.dumps(held)).article


class Write(NamedTuple):
    """An entry of the log. `version`, `digest`, `state` and `fields` are those after the write."""

    id: int
    run: str | None
    """None once it has expired."""
    kind: str
    made_at: int
    record_id: int
    row_id: int
    source: str | None
    action: str
    version: int
    digest: int
    state: str
    fields: str | None
    """JSON: the article's date, details and so on, as far as they are known."""
    anchors: bytes | None
    """The keys under which an update indexed the text."""
    replaced: bytes | None

    def index_keys(self) -> set[int]:
        return {key for (key,) in struct.iter_unpack("<q", self.anchors or b"")}

    def before(self) -> Replaced | None:
        """Return what the write replaced, or None if it was nothing or is no longer kept."""
        return Replaced(*json.loads(zlib.decompress(self.replaced))) if self.replaced else None

    def article(self) -> Article:
        """Return an article with the row's details after the write, and no text."""
        return _article(self.fields, title="", content="")


_SELECT = f"SELECT {', '.join(Write._fields)} FROM @writes WHERE "
_INSERT = (
    f"INSERT INTO @writes ({', '.join(Write._fields[1:])})"
    f" VALUES ({', '.join('?' * len(Write._fields[1:]))})"
)


class _Tables(Protocol):
    """What the log needs of the Catalog that holds it."""

    stored_fields: frozenset[str]

    def run(self, statement: str, *values: Any) -> list[Any]: ...

    def facts(self) -> dict[str, int]: ...

    def set_fact(self, name: str, amount: int) -> None: ...


class WriteLog:
    """Notes each write to a row, inside the transaction that makes it."""

    def __init__(self, catalog: _Tables) -> None:
        self._catalog = catalog
        self.default_run = WriteRun(RunKind.PUBLISH)
        """The run of the writes that are made outside any `run` block."""
        self.configured: Retention | None = None
        """What the settings say. It is stored, for the programs that have no settings."""
        self._retention = Retention()
        self._prune_due = 0.0
        self._thread = threading.local()

    @contextmanager
    def run(self, kind: RunKind) -> Iterator[str]:
        """Make this thread's writes a run of their own, and yield its id. The outermost counts."""
        outer: WriteRun | None = getattr(self._thread, "run", None)
        self._thread.run = current = outer or WriteRun(kind)
        try:
            yield current.id
        finally:
            self._thread.run = outer

    def added(self, record: Record, row: Row, article: Article) -> None:
        """Note a new row. This reads nothing, unless the article has had a row before."""
        last = self.last(record) if record.former_row_id else None
        version = last.version + 1 if last else 1
        self._add(record, row, Change.NEW, version, self._fields_of(article, None), None)

    def updated(
        self,
        record: Record,
        old: Row,
        new: Row,
        article: Article,
        last: Write | None,
        keys: set[int],
    ) -> None:
        """Keep the text that an update has replaced. `record` and `last` are from before it."""
        old_fields, version = (last.fields, last.version + 1) if last else (None, 2)
        replaced = _replaced(record, old)._replace(
            title=old.title,
            content=old.content,
            fields=old_fields,
            is_edited=digest_of(old) != record.written,
        )
        new_fields = self._fields_of(article, old_fields)
        anchors = struct.pack(f"<{len(keys)}q", *keys)
        self._add(record, new, Change.UPDATED, version, new_fields, replaced, anchors)
        if (newest_dropped := version - self._retention.versions) > 1:
            self._catalog.run(
                "UPDATE @writes SET replaced = NULL, fields = NULL, anchors = NULL"
                " WHERE record_id = ? AND version BETWEEN ? AND ? AND replaced IS NOT NULL",
                *(record.id, newest_dropped - _DROPPED_AT_ONCE, newest_dropped),
            )

    def changed(self, record: Record, old: Row, action: Change, state: PostState) -> None:
        """Note a write that leaves the text as it is. `record` is from before it."""
        last = self.last(record)
        version, kept_fields = (last.version, last.fields) if last else (1, None)
        anchors = last.anchors if last else None
        new = Row(old.id, old.title, old.content, old.source_url, state)
        self._add(record, new, action, version, kept_fields, _replaced(record, old), anchors)

    def where(self, condition: str, *values: Any) -> list[Write]:
        return list(map(Write._make, self._catalog.run(_SELECT + condition, *values)))

    def last(self, record: Record) -> Write | None:
        found = self.where("record_id = ? ORDER BY version DESC, id DESC LIMIT 1", record.id)
        return found[0] if found else None

    def _fields_of(self, article: Article, old_fields: str | None) -> str | None:
        unstored = set(DETAIL_FIELDS) - self._catalog.stored_fields - set(article.post.details)
        values = {
            name: value
            for name in _KEPT_FIELDS
            if name not in unstored and (value := getattr(article, name)) != getattr(_EMPTY, name)
        }
        if old_fields:
            old = json.loads(old_fields)
            values = {name: old[name] for name in _STICKY_FIELDS if name in old} | values
        return _to_json(values) if values else None

    def _add(
        self,
        record: Record,
        row: Row,
        action: Change,
        version: int,
        kept_fields: str | None,
        replaced: Replaced | None,
        anchors: bytes | None = None,
    ) -> None:
        if time.monotonic() >= self._prune_due and not self.prune():
            self._prune_due = time.monotonic() + _PRUNE_SECONDS
        run: WriteRun = getattr(self._thread, "run", None) or self.default_run
        packed = replaced and zlib.compress(_to_json(replaced).encode(), _COMPRESSION)
        self._catalog.run(
            _INSERT,
            *(run.id, run.kind.value, int(time.time()), record.id, row.id, record.source),
            *(action.value, version, digest_of(row), row.state.value, kept_fields, anchors, packed),
        )

    def prune(self) -> bool:
        """Drop a batch of the entries of expired runs, and tell whether more may be left."""
        run = self._catalog.run
        self._retention = self._stored_retention()
        oldest = _stamp(max(time.time() - self._retention.days * _DAY, 0))
        expired = run(f"SELECT id, record_id FROM @writes WHERE run < ? LIMIT {BATCH}", oldest)
        if not expired:
            return False
        records = sorted({record_id for _, record_id in expired})
        expired += run(
            f"SELECT id, record_id FROM @writes WHERE record_id {_among(records)} AND run IS NULL"
        )
        last = {record_id: entry_id for entry_id, record_id in sorted(expired)}
        run(f"UPDATE @writes SET run = NULL, replaced = NULL WHERE id {_among([*last.values()])}")
        if others := [entry_id for entry_id, record_id in expired if last[record_id] != entry_id]:
            run(f"DELETE FROM @writes WHERE id {_among(others)}")
        return True

    def _stored_retention(self) -> Retention:
        facts, default = self._catalog.facts(), Retention()
        stored = Retention(
            facts.get("keep_versions", default.versions), facts.get("keep_days", default.days)
        )
        if self.configured and self.configured != stored:
            for name, amount in self.configured._asdict().items():
                self._catalog.set_fact(f"keep_{name}", amount)
        return self.configured or stored


def _among(ids: Sequence[int]) -> str:
    return f"IN ({', '.join(map(str, ids))})"


def _replaced(record: Record, row: Row) -> Replaced:
    values = {name: getattr(record, name) for name in _RECORD_FIELDS}
    return Replaced(row.state, record.url, values | {"reason": encode(record.reason)})


def _plain(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else asdict(value)


_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain).encode
