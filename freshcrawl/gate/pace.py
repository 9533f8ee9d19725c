"""Releasing the articles that wait for their source's pace.

A waiting article has a record and a held text, and no row. So releasing it is an ordinary insert,
which every target can do. Each source's pace, and what it has used of it, is in the catalog's
`paces` table, and changes in the same transaction as the insert.
"""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate

from freshcrawl.config.source import Source
from freshcrawl.database.address import CmsConfig
from freshcrawl.database.errors import RefusedValue, Unconfirmed
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.freshness.pace import Pace, PaceState
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.decider import was_cleared
from freshcrawl.gate.finder import DuplicateFinder
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.record import DuplicateLink, Record, RecordState
from freshcrawl.gate.related import match_fields
from freshcrawl.gate.stored_catalog import stored_catalog
from freshcrawl.gate.submission import NEVER_MATCHED, Submission, date_of
from freshcrawl.messages import message_of, reasons
from freshcrawl.targets.base import with_known_names

logger = logging.getLogger(__name__)

_Clock = Callable[[], float]

_SUMMARY = (
    "SELECT source, COUNT(*), MIN(decided_at) FROM @records WHERE verdict = 'waiting'"
    " GROUP BY source"
)
_PACES = "SELECT source_key, pace, used FROM @paces"


@dataclass(frozen=True, slots=True)
class WaitingArticles:
    """How many articles of a source wait, and for how long. Times are Unix seconds."""

    source: str
    count: int
    per_day: int | None
    due_at: int
    """When the oldest is due. It is in the past if nothing has run since."""
    next_at: int
    """When a run could release it."""


def store_paces(gate: ArticleGate, sources: Iterable[Source]) -> None:
    """Store the sources' paces, for the processes that do not have their files."""
    catalog = gate.catalog
    stored = _paces(catalog.run(_PACES))
    changed = [each for each in sources if each.pace != stored.get(key_of(each.name), (None,))[0]]

    def store() -> None:
        for source in changed:
            _, state = _pace_of(catalog, source.name)
            _save(catalog, source.name, source.pace, state)

    if changed:
        gate.run_locked(store)


def release_due(
    gate: ArticleGate,
    sources: Iterable[Source],
    *,
    others: bool = False,
    clock: _Clock = time.time,
) -> Iterator[tuple[str, Verdict]]:
    """Publish the waiting articles that are due, oldest first. Yield each source and verdict.

    Each article is committed before it is yielded, so the caller may stop at any point. With
    `others`, the sources that are not given are served too, by their stored paces.
    """
    known = {source.name: source for source in sources}
    store_paces(gate, known.values())
    catalog = gate.catalog
    for name, _, since in catalog.run(_SUMMARY):
        pace, state = _pace_of(catalog, name)
        now = int(clock())
        is_due = pace is None or pace.take(state, since, now) != (None, state)
        if is_due and (others or name in known):
            for verdict in _SourceQueue(gate, name, known.get(name), clock).release():
                yield name, verdict


def forget_source(catalog: Catalog, name: str) -> None:
    """Drop a source's pace and its waiting articles. The caller holds the transaction."""
    for record in catalog.where("verdict = 'waiting' AND source = ?", name):
        catalog.forget(record)
    _save(catalog, name, None, PaceState())


def waiting_articles(config: CmsConfig, now: float) -> list[WaitingArticles]:
    """Say what waits. This neither creates nor migrates a catalog, so `doctor` can call it."""
    with stored_catalog(config) as catalog:
        if catalog is None or "dated_at" not in catalog.columns:
            return []
        summary, lines = catalog.run(_SUMMARY), catalog.run(_PACES)
    paces, found = _paces(map(tuple, lines)), []
    for name, count, since in summary:
        pace, state = paces.get(key_of(name), (Pace(), PaceState()))
        due_at, next_at = (
            when(state, since, int(now)) for when in (pace.due_at, pace.next_release)
        )
        found.append(WaitingArticles(name, count, pace.per_day, due_at, next_at))
    return found


def _paces(lines: Iterable[tuple[int, str, str]]) -> dict[int, tuple[Pace, PaceState]]:
    return {key: (Pace(**json.loads(a)), PaceState(**json.loads(b))) for key, a, b in lines}


def _pace_of(catalog: Catalog, name: str) -> tuple[Pace | None, PaceState]:
    key = key_of(name)
    return _paces(catalog.run(f"{_PACES} WHERE source_key = ?", key)).get(key, (None, PaceState()))


def _save(catalog: Catalog, name: str, pace: Pace | None, state: PaceState) -> None:
    catalog.run("DELETE FROM @paces WHERE source_key = ?", key_of(name))
    if pace is not None:
        values = (json.dumps(asdict(each)) for each in (pace, state))
        catalog.run("INSERT INTO @paces VALUES (?, ?, ?)", key_of(name), *values)


class _SourceQueue:
    """Releases one source's articles. Several workers may do so at once."""

    def __init__(self, gate: ArticleGate, name: str, source: Source | None, clock: _Clock) -> None:
        self._gate, self._catalog = gate, gate.catalog
        self._name, self._source, self._clock = name, source, clock

    def release(self) -> Iterator[Verdict]:
        queue = self._catalog.run(
            "SELECT id, decided_at FROM @records WHERE verdict = 'waiting' AND source = ?"
            " ORDER BY dated_at, id",
            self._name,
        )
        # For each place: since when that article, or one behind it, has waited.
        waits = list(accumulate((line[1] for line in reversed(queue)), min))[::-1]
        for (record_id, _), since in zip(queue, waits, strict=True):
            try:
                is_due, verdict = self._gate.run_locked(partial(self._take, record_id, since))
            except Unconfirmed:  # the catalog has held it, and has said so
                record = self._catalog.get(record_id)
                is_due, verdict = True, _verdict_of(record) if record else None
            except RefusedValue as error:  # it must not keep the others waiting
                reason = reasons.HELD(why=message_of(error))
                logger.error("%s: %s", self._name, reason)
                is_due, verdict = (
                    True,
                    self._gate.run_locked(partial(self._hold, record_id, reason)),
                )
            if not is_due:
                return
            if verdict:
                yield verdict

    def _take(self, record_id: int, since: int) -> tuple[bool, Verdict | None]:
        """Return whether an article was due, and its verdict unless another worker has taken it."""
        catalog, now = self._catalog, int(self._clock())
        pace, before = _pace_of(catalog, self._name)
        due, after = pace.take(before, since, now) if pace else (now, before)
        if due is None:
            if after != before:
                _save(catalog, self._name, pace, after)
            return False, None
        record = catalog.get(record_id)
        held = catalog.held(record) if record and record.state is RecordState.WAITING else None
        if record is None or held is None:
            return True, None
        submission = Submission.of_held(record, held)
        # A post with its source's old date would appear far down the site's lists.
        shown_at = max(due, min(date_of(held.article, due), now))
        released_at = datetime.fromtimestamp(shown_at, UTC) if pace else None
        submission.article = replace(held.article, released_at=released_at)
        record = self._publish(record, submission)
        if record.row_id is not None:
            _save(catalog, self._name, pace, after)
        return True, _verdict_of(record)

    def _publish(self, record: Record, submission: Submission) -> Record:
        """Insert the article, unless the filter or the CMS has changed while it waited."""
        article, article_text = submission.article, submission.article_text
        wanted = self._source.article_filter if self._source else None
        if why := wanted and wanted.reason_against(article, article_text.text, record.decided_at):
            reason = reasons.FILTERED(why=why)
            record = self._keep_out(record, verdict=VerdictKind.FILTERED, reason=reason)
            self._gate.related.judge_copies_again(record)
            return record

        def may_match(other: Record) -> bool:
            is_shown = other.is_live and other.state not in NEVER_MATCHED
            return is_shown and not was_cleared(other, record)

        finder = DuplicateFinder(self._catalog, article_text, submission.options, may_match, record)
        match = finder.by_hash or finder.by_wording
        if match and match.evidence.sure:
            reason = reasons.SKIPPED(why=match.why)
            fields = match_fields(match)
            return self._keep_out(record, verdict=VerdictKind.DUPLICATE, reason=reason, **fields)
        submission.article, warnings = with_known_names(article, self._gate.target)
        if submission.article.category != article.category:
            logger.warning("%s: %s", article.url or self._name, warnings[0])
        link = {"link": DuplicateLink.UNKNOWN} if match else {}
        return self._gate.decision_writer.insert(
            submission, finder, record, verdict=VerdictKind.NEW, reason=reasons.RELEASED(), **link
        )

    def _hold(self, record_id: int, reason: str) -> Verdict | None:
        record = self._catalog.get(record_id)
        if record is None or record.state is not RecordState.WAITING:
            return None
        return _verdict_of(self._keep_out(record, verdict=VerdictKind.REVIEW, reason=reason))

    def _keep_out(self, record: Record, **changes: object) -> Record:
        return self._catalog.change(
            record, state=RecordState.OUTSIDE, boilerplate_key=None, **changes
        )


def _verdict_of(record: Record) -> Verdict:
    return Verdict(
        kind=record.verdict,
        reason=record.reason,
        url=record.url,
        layer=record.layer,
        article_id=record.row_id,
    )
