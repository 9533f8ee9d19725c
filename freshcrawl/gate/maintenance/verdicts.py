"""Looking up what the gate has decided, for `review` and the console."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.gate.catalog import marks
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.records import Record, RecordState
from freshcrawl.targets.sql.reader import batches
from freshcrawl.wording import one_line


@dataclass(frozen=True, slots=True)
class VerdictEntry:
    """An article's latest verdict. `id` is what review takes, and the other ids are the CMS's."""

    id: int
    title: str
    url: str | None
    source: str | None
    verdict: VerdictKind
    layer: Layer | None
    similarity: float | None
    reason: str
    decided_at: int
    """Unix time."""
    article_id: int | None
    match_id: int | None
    match_title: str | None
    match_url: str | None
    is_update: bool
    """It is a new version of its own row, which was not allowed to replace it."""
    can_accept: bool

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Comparison:
    """An article beside its match. A CMS row's HTML is not sanitised: never show it as it is."""

    entry: VerdictEntry
    content: str
    match_content: str


def search(
    gate: ArticleGate,
    text: str = "",
    verdict: VerdictKind | None = None,
    source: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[VerdictEntry]:
    """Return the latest entries whose title or URL holds `text`. `source` may also be a site."""
    conditions, values = ["1 = 1"], list[Any]()
    if text := one_line(text, 8000):
        pattern = "%" + re.sub("[!%_]", r"!\g<0>", text) + "%"
        like = "ILIKE" if gate.db.dialect == "postgresql" else "LIKE"
        known = [record.id for record in gate.catalog.at(key_of_url(text) or 0)] or [0]
        conditions.append(
            f"(title {like} ? ESCAPE '!' OR url {like} ? ESCAPE '!' OR id IN ({marks(known)}))"
        )
        values += [pattern, pattern, *known]
    if verdict:
        conditions.append("verdict = ?")
        values.append(verdict.value)
    if source:
        conditions.append("(source = ? OR site = ?)")
        values += [source, source]
    condition = f"{' AND '.join(conditions)} ORDER BY id DESC LIMIT ? OFFSET ?"
    return entries(gate, gate.catalog.where(condition, *values, limit, offset))


def find(gate: ArticleGate, id_or_url: int | str) -> VerdictEntry | None:
    if isinstance(id_or_url, int):
        records = gate.catalog.among("id", [id_or_url])
    else:
        records = gate.catalog.at(key_of_url(id_or_url) or 0)
    return next(iter(entries(gate, records[:1])), None)


def held(
    gate: ArticleGate, source: str | None = None, limit: int = 20, offset: int = 0
) -> list[Comparison]:
    """Return the articles that wait for a person, the latest first, each beside its match."""
    found = search(gate, "", VerdictKind.REVIEW, source, limit, offset)
    return [each for entry in found if (each := comparison(gate, entry.id))]


def comparison(gate: ArticleGate, entry_id: int) -> Comparison | None:
    with gate.db.reading():
        record = gate.catalog.get(entry_id)
        if record is None:
            return None
        [entry] = entries(gate, [record])
        kept = gate.catalog.kept(record)
        rows = gate.writer.rows.read_many(filter(None, (entry.article_id, entry.match_id)))
    contents: dict[int | None, str] = {row.id: row.content for row in rows}
    content = (kept.article.content if kept else "") or contents.get(entry.article_id, "")
    return Comparison(entry, content, contents.get(entry.match_id, ""))


def counts(gate: ArticleGate) -> dict[VerdictKind, int]:
    """Count the articles by their latest verdict."""
    found = dict(gate.catalog.run("SELECT verdict, COUNT(*) FROM @records GROUP BY verdict"))
    return {kind: found.get(kind.value, 0) for kind in VerdictKind}


def entries(gate: ArticleGate, records: Sequence[Record]) -> list[VerdictEntry]:
    ids = sorted({record.match_id for record in records if record.match_id})
    matches = {match.id: match for some in batches(ids) for match in gate.catalog.among("id", some)}
    return [_entry(record, matches.get(record.match_id or 0)) for record in records]


def _entry(record: Record, match: Record | None) -> VerdictEntry:
    is_stopped = record.verdict in (VerdictKind.DUPLICATE, VerdictKind.REVIEW)
    return VerdictEntry(
        id=record.id,
        title=record.title,
        url=record.url,
        source=record.source,
        verdict=record.verdict,
        layer=record.layer,
        similarity=record.similarity,
        reason=record.reason,
        decided_at=record.decided_at,
        article_id=record.row_id,
        match_id=match.row_id if match else None,
        match_title=match.title if match else None,
        match_url=match.url if match else None,
        is_update=record.holds_update,
        can_accept=is_stopped and record.standing is not RecordState.REMOVED,
    )
