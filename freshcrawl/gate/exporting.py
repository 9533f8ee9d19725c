"""Exporting the CMS's articles as JSON Lines or CSV that `publish` reads back."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TextIO

from freshcrawl.dedup import spreadsheet
from freshcrawl.dedup.article import DETAIL_FIELDS
from freshcrawl.gate.catalog import marks
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.importing import has_local_links
from freshcrawl.gate.record import Record, RecordState
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.remote.wordpress import WordPressTarget
from freshcrawl.targets.remote.wordpress_fields import WordPressFields
from freshcrawl.targets.sql.stored_fields import StoredFields
from freshcrawl.targets.sql.target import SqlTarget

_BATCH = 100  # rows in memory at once
_FIELDS = ("published_at", "author", "category", *DETAIL_FIELDS)
# `publish` reads all but the last three.
KEYS = ("url", "title", "content", *_FIELDS, "draft", "local_links", "id", "status", "source")

_Columns = StoredFields | WordPressFields | None


@dataclass(slots=True)
class ExportResult:
    articles: int = 0
    too_long_for_excel: int = 0


def exported_articles(
    gate: ArticleGate,
    *,
    source: str | None = None,
    since: datetime | None = None,
    only_published: bool = True,
) -> Iterator[dict[str, Any]]:
    """Yield the JSON values of each article in order of id, as the CMS has it now.

    `source` may also be a site. An article with no date is compared with `since` by its arrival.
    """
    columns = _columns(gate)
    for rows in _batches(gate, source):
        wanted = [row for row in rows if row.state is PostState.PUBLISHED or not only_published]
        for record, values in _of_rows(gate, columns, wanted):
            if since is None or _is_since(values["published_at"], record, since):
                yield values


def exported_records(gate: ArticleGate, records: Sequence[Record]) -> Iterator[dict[str, Any]]:
    """Yield the JSON values of a batch of records, in their order.

    One that has no row is a draft with no id, whose status is its verdict or "deleted". Its
    content is empty unless its text was kept.
    """
    rows = gate.target.rows.read_many(record.row_id for record in records if record.row_id)
    by_row = {values["id"]: values for _, values in _of_rows(gate, _columns(gate), rows)}
    for record in records:
        yield by_row.get(record.row_id) or _without_row(gate, record)


def _columns(gate: ArticleGate) -> _Columns:
    if isinstance(gate.target, SqlTarget):
        return StoredFields(gate.target)
    return WordPressFields(gate.target) if isinstance(gate.target, WordPressTarget) else None


def _of_rows(
    gate: ArticleGate, columns: _Columns, rows: Sequence[Row]
) -> Iterator[tuple[Record | None, dict[str, Any]]]:
    if not (ids := [row.id for row in rows]):
        return
    records = {record.row_id: record for record in gate.catalog.among("row_id", ids)}
    written = _written_fields(gate, records.values())
    stored = columns.read(ids) if columns else {each: {} for each in ids}
    for row in (row for row in rows if row.id in stored):
        record = records.get(row.id)
        if str(stored[row.id].get("cover")).startswith("/"):  # `publish` takes only a URL
            del stored[row.id]["cover"]
        yield record, _values(row, record, written.get(row.id, {}) | stored[row.id])


def _without_row(gate: ArticleGate, record: Record) -> dict[str, Any]:
    held = gate.catalog.held(record)
    fields = {name: getattr(held.article, name) for name in _FIELDS} if held else {}
    row = Row(0, record.title, held.article.content if held else "", record.url, PostState.DRAFT)
    is_deleted = record.row_id or record.state in (RecordState.DELETED, RecordState.LOST)
    status = "deleted" if is_deleted else record.verdict.value
    return _values(row, record, fields) | {"id": None, "status": status}


def knows_source(gate: ArticleGate, name: str) -> bool:
    return gate.catalog.first("(source = ? OR site = ?)", name, name) is not None


def _batches(gate: ArticleGate, source: str | None) -> Iterator[list[Row]]:
    after, rows = 0, gate.target.rows
    if source is None:
        while batch := rows.scan(after, _BATCH):
            yield batch
            after = batch[-1].id
        return
    query = (
        "SELECT row_id FROM @records WHERE row_id > ? AND (source = ? OR site = ?)"
        f" ORDER BY row_id LIMIT {_BATCH}"
    )
    while ids := [line[0] for line in gate.catalog.run(query, after, source, source)]:
        yield rows.read_many(ids)
        after = ids[-1]


def _written_fields(gate: ArticleGate, records: Iterable[Record]) -> dict[int, dict[str, Any]]:
    """Return the fields of each row's last write, for those that no column gives back."""
    row_of = {record.id: record.row_id or 0 for record in records}
    query = (
        f"SELECT record_id, fields FROM @writes WHERE record_id IN ({marks(row_of)})"
        " ORDER BY version, id"
    )
    last = dict(gate.catalog.run(query, *row_of)) if row_of else {}
    return {row_of[key]: json.loads(fields) for key, fields in last.items() if fields}


def _values(row: Row, record: Record | None, fields: dict[str, Any]) -> dict[str, Any]:
    values = {name: fields.get(name) for name in _FIELDS}
    date = values["published_at"]
    return {
        "url": row.source_url or (record.url if record else None),
        "title": row.title,
        "content": row.content,
        **values,
        "published_at": date.isoformat() if isinstance(date, datetime) else date,
        "tags": values["tags"] or [],
        "extra": values["extra"] or {},
        "draft": row.state is not PostState.PUBLISHED,
        "local_links": has_local_links(row.content),
        "id": row.id,
        "status": row.state.value,
        "source": record.source if record else None,
    }


def _is_since(date: str | None, record: Record | None, since: datetime) -> bool:
    if date is None:
        return record is None or record.decided_at >= since.timestamp()
    moment = datetime.fromisoformat(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC) >= since


def write_json_lines(articles: Iterable[dict[str, Any]], file: TextIO) -> ExportResult:
    result = ExportResult()
    for values in articles:
        line = json.dumps(values, ensure_ascii=False)
        # Some readers end a line at U+2028, and terminals obey C1 controls.
        file.write(line.translate(_ESCAPES) + "\n" if not line.isprintable() else line + "\n")
        result.articles += 1
    return result


_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def write_csv(
    articles: Iterable[dict[str, Any]], file: TextIO, has_heading: bool = True
) -> ExportResult:
    """`file` is UTF-8 and leaves line ends as they are."""
    writer, result = csv.writer(file), ExportResult()
    if has_heading:
        file.write("\ufeff")  # without it, Excel reads the file in the system's code page
        writer.writerow(KEYS)
    for values in articles:
        cells = spreadsheet.cells_of(values)
        writer.writerow(cells)
        result.articles += 1
        result.too_long_for_excel += not all(map(spreadsheet.fits_excel, cells))
    return result
