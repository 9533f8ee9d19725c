"""Listing the runs that wrote to the CMS, and listing and restoring an article's versions."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import ConfigError
from freshcrawl.gate.catalog import marks
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.record import Record, digest_of
from freshcrawl.gate.submission import Submission
from freshcrawl.gate.writes import Change, Replaced, RunKind, Write
from freshcrawl.messages import Template, reasons
from freshcrawl.targets.base import Row
from freshcrawl.wording import one_line

# What RunSummary counts, in its order. A new URL counts as an update, as it does in a crawl's.
COUNTED = {
    "new": "'new'",
    "updated": "'updated', 'moved'",
    "published": "'published'",
    "unpublished": "'unpublished'",
    "removed": "'removed'",
    "restored": "'restored'",
}
_COUNTS = ", ".join(
    f"COUNT({'DISTINCT' * (name != 'new')} CASE WHEN action IN ({actions}) THEN record_id END)"
    for name, actions in COUNTED.items()  # each new row is logged once
)
_OF_SOURCE = " AND source = ?"

_UNKNOWN_URL = Template(
    "no_article_at_url", "no article has the URL {url}; `review --search TEXT` finds its URL"
)
_NO_ROW = Template("article_has_no_row", "{url} has no row in the CMS: {reason}")
_UNKNOWN_VERSION = Template(
    "unknown_version", "version {version} is not kept; choose from {versions}"
)


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A run, and the number of articles that it changed in each way."""

    run: str
    kind: str
    began_at: int
    """The Unix time of its first write."""
    sources: list[str]
    new: int
    updated: int
    published: int
    unpublished: int
    removed: int
    restored: int


@dataclass(frozen=True, slots=True)
class Version:
    """One text of an article. The HTML is a row's and is not sanitised: never show it as it is."""

    version: int
    is_current: bool
    run: str | None
    """The run that wrote it, unless an editor did or the run has expired."""
    written_at: int | None
    is_edited: bool
    title: str
    content: str
    details: dict[str, Any]


def runs(gate: ArticleGate, source: str | None = None) -> list[RunSummary]:
    """Return the runs that are kept, the latest first. With `source`, only its writes count."""
    return _summaries(gate, "run IS NOT NULL", [], source)


def run_names(gate: ArticleGate, source: str | None = None) -> list[str]:
    """Return the names of those runs, which is much faster."""
    lines = gate.catalog.run(
        f"SELECT MIN(id), run FROM @writes WHERE run IS NOT NULL{_OF_SOURCE * bool(source)}"
        " GROUP BY run",
        *filter(None, [source]),
    )
    return [name for _, name in sorted(lines, reverse=True)]


def summaries(gate: ArticleGate, names: list[str], source: str | None = None) -> list[RunSummary]:
    """Return some of those runs."""
    return _summaries(gate, f"run IN ({marks(names)})", names, source) if names else []


def _summaries(
    gate: ArticleGate, condition: str, values: list[str], source: str | None
) -> list[RunSummary]:
    writes = f"FROM @writes WHERE {condition}{_OF_SOURCE * bool(source)}"
    values = [*values, *filter(None, [source])]
    # Two queries, because the index gives the runs in order, and grouping by source would sort.
    totals = f"SELECT MIN(id), run, MIN(kind), MIN(made_at), {_COUNTS} {writes} GROUP BY run"
    lines = sorted(gate.catalog.run(totals, *values), reverse=True)  # a clock may be wrong
    sources = defaultdict[str, list[str]](list)
    for run, name in gate.catalog.run(f"SELECT DISTINCT run, source {writes}", *values):
        sources[run] += filter(None, [name])
    return [
        RunSummary(run, kind, began_at, sorted(sources[run]), *counts)
        for _, run, kind, began_at, *counts in lines
    ]


def versions(gate: ArticleGate, url_or_id: str | int) -> list[Version]:
    """Return the row's text and the earlier ones that are kept, the latest first."""
    with gate.catalog.reading():
        record, row = _article_at(gate, url_or_id)
        entries = gate.catalog.writes.where(
            "record_id = ? ORDER BY version DESC, id DESC", record.id
        )
    # An expired entry may be of any kind, and then its time says nothing about the text.
    made = {each.version: each for each in entries if each.action in (Change.NEW, Change.UPDATED)}

    def version(number: int, article: Article, is_edited: bool, is_current: bool) -> Version:
        entry = None if is_edited else made.get(number)
        run, written_at = (entry.run, entry.made_at) if entry else (None, None)
        title, content, details = article.title, article.content, article.details()
        return Version(number, is_current, run, written_at, is_edited, title, content, details)

    last = entries[0] if entries else None
    now = replace(last.article() if last else Article("", ""), title=row.title, content=row.content)
    return [
        version(last.version if last else 1, now, digest_of(row) != record.written, True),
        *(version(n, old.article(), old.is_edited, False) for n, old in _kept(entries).items()),
    ]


def restore_version(gate: ArticleGate, url_or_id: str | int, number: int) -> str | None:
    """Give the row a kept version, and return the run's id, or None if it has that version.

    What the row has now is kept as a version, even if an editor wrote it.
    """

    def restore() -> bool:
        record, row = _article_at(gate, url_or_id)
        entries = gate.catalog.writes.where(
            "record_id = ? ORDER BY version DESC, id DESC", record.id
        )
        current, kept = entries[0].version if entries else 1, _kept(entries)
        if number in kept:
            write_again(gate, record, row, kept[number]._replace(url=record.url), rolled_back=True)
        elif number != current:
            choices = ", ".join(map(str, [current, *kept]))
            raise ConfigError(_UNKNOWN_VERSION(version=number, versions=choices))
        return number in kept

    with gate.catalog.writes.run(RunKind.RESTORE) as run:
        return run if gate.run_locked(restore) else None


def write_again(
    gate: ArticleGate, record: Record, row: Row, old: Replaced, rolled_back: bool | None
) -> Record:
    """Give a row an earlier text and its details. The caller holds the transaction."""
    changes: dict[str, Any] = {"rolled_back": rolled_back}
    if old.is_edited:  # so the source's next change is held, as it was before
        changes["written"] = None
    if record.reason in (reasons.CHANGED(), reasons.UPDATE_ACCEPTED()) and rolled_back:
        changes["reason"] = reasons.STAYS_ROLLED_BACK()
    submission = Submission(replace(old.article(), is_verbatim=True), DedupOptions())
    return gate.decision_writer.rewrite(submission, record, row, **changes)


def _kept(entries: list[Write]) -> dict[int, Replaced]:
    updates = (each for each in entries if each.action == Change.UPDATED)
    return {each.version - 1: old for each in updates if (old := each.before())}


def _article_at(gate: ArticleGate, url_or_id: str | int) -> tuple[Record, Row]:
    if isinstance(url_or_id, int):
        records = gate.catalog.among("id", [url_or_id])
        url = (records[0].url or records[0].title) if records else str(url_or_id)
    else:
        url, records = url_or_id, gate.catalog.at(key_of_url(url_or_id.strip()) or 0)
    if not records:
        raise ConfigError(_UNKNOWN_URL(url=one_line(url)))
    for record, row in map(gate.catalog.current, records):
        if row is not None:
            return record, row
    reason = reasons.DELETED_BY_EDITOR() if records[0].row_id else records[0].reason
    raise ConfigError(_NO_ROW(url=one_line(url), reason=reason))
