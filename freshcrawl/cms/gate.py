"""The one door into the CMS."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self, TypeVar

from freshcrawl.cms.case import Case, Step
from freshcrawl.cms.catalog.indexer import Indexer
from freshcrawl.cms.catalog.record import Standing
from freshcrawl.cms.catalog.store import Catalog
from freshcrawl.cms.catalog.subject import key_of_url
from freshcrawl.cms.clerk import Clerk
from freshcrawl.cms.connection.database import Database
from freshcrawl.cms.connection.failures import ConnectionLost
from freshcrawl.cms.hearing import Hearing, judge_edit
from freshcrawl.cms.tables.writer import Writer
from freshcrawl.cms.target import CmsTarget
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_DEFAULTS = DedupOptions()
_ATTEMPTS = 3  # each waits for the server to come back


class Gate:
    """Judges articles and stores them. Threads may share one, and processes share its database.

    `publish` does all the work. `begin`, the `check_` steps and `commit` do the same in parts: each
    step gives a final, recorded verdict or None. A layer whose step is left out does not judge.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        self.writer = Writer(db)
        self.catalog = Catalog(self.writer)
        self.indexer = Indexer(self.catalog)
        self.clerk = Clerk(self.catalog, self.indexer)

    @classmethod
    def open(cls, target: CmsTarget) -> Self:
        """Connect, and make the catalog if the database has none."""
        db = Database(target)
        try:
            return cls(db)
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def catalog_id(self) -> str:
        """A random id made with the catalog. A new one means a new or wiped database."""
        return self.catalog.id

    def publish(
        self, article: Article, options: DedupOptions = _DEFAULTS, *, sanitized: bool = False
    ) -> Verdict:
        """Judge an article, and store it, update its row or set it aside."""
        case = self.begin(article, options, sanitized=sanitized)
        checked = self.check_url(case) or self.check_hash(case) or self.check_near(case)
        return checked or self.commit(case)

    def check(
        self, article: Article, options: DedupOptions = _DEFAULTS, article_id: int | None = None
    ) -> Verdict:
        """Return the verdict that `publish` would give, and store nothing.

        `article_id` is the row that an editor is saving, which is left out of the matches.
        """
        case = self.begin(article, options)
        case.steps.update(Step)

        def judge() -> Verdict:
            if article_id is not None:
                self.indexer.expect(article_id)
                return judge_edit(self.catalog, case, article_id)
            hearing = Hearing(self.catalog, case, self.catalog.revision)
            return (hearing.rule() or hearing.admit()).verdict(case.article.url)

        return case.verdict or self.caught_up(judge)

    def begin(
        self, article: Article, options: DedupOptions = _DEFAULTS, *, sanitized: bool = False
    ) -> Case:
        """Open a case. `sanitized` says that the content has been through our allowlist."""
        return Case.open(article, options, is_sanitized=sanitized)

    def check_url(self, case: Case) -> Verdict | None:
        return self._step(case)

    def check_hash(self, case: Case) -> Verdict | None:
        case.steps.add(Step.HASH)
        return self._step(case)

    def check_near(self, case: Case) -> Verdict | None:
        case.steps.add(Step.NEAR)
        return self._step(case)

    def commit(self, case: Case) -> Verdict:
        """Store the article, unless a match has arrived since the steps were taken."""

        def conclude() -> Verdict:
            hearing = self._hearing(case, self.catalog.revision)
            return self.clerk.carry_out(hearing, hearing.rule() or hearing.admit())

        return case.verdict or self._close(case, self.caught_up(conclude))

    def report_gone(self, url: str) -> Verdict | None:
        """Note a 404 or 410. If the article is already known at a new URL, move its row there."""
        key = key_of_url(url)
        if key is None or not self._retrying(lambda: self.catalog.among("url_key", [key])):
            return None
        return self.caught_up(lambda: self._follow(key))

    def _follow(self, key: int) -> Verdict | None:
        for record in self.catalog.where("url_key = ? AND row_id IS NOT NULL", key):
            self.catalog.change(record, gone=True)
            for copy in self.catalog.where("match_id = ? ORDER BY id DESC", record.id):
                kept = self.catalog.kept(copy) if copy.standing is Standing.OUTSIDE else None
                if kept is None or copy.gone:
                    continue
                case = Case(kept.article, replace(kept.options, deferred=False), steps=set(Step))
                hearing = Hearing(self.catalog, case, self.catalog.revision, afresh=True)
                if (ruling := hearing.rule()) and ruling.moves:
                    return self.clerk.carry_out(hearing, ruling)
        for record in self.catalog.where("url_key = ? AND row_id IS NULL", key):
            self.catalog.change(record, gone=True)
        return None

    def caught_up(self, work: Callable[[], _T]) -> _T:
        """Do `work` in the critical section, once the catalog has seen every new row."""

        def attempt() -> _T:
            while True:
                with self.db.locked():
                    if self.indexer.catch_up():
                        return work()

        return self._retrying(attempt)

    def _step(self, case: Case) -> Verdict | None:
        """Look without the lock, and take it only to record what was found."""

        def look() -> bool:
            with self.db.reading():
                hearing = case.hearing or self._hearing(case, self.catalog.revision)
                return hearing.own is not None or hearing.rule() is not None

        def conclude() -> Verdict | None:
            hearing = self._hearing(case, self.catalog.revision)
            ruling = hearing.rule()
            return self.clerk.carry_out(hearing, ruling) if ruling else None

        if case.verdict is None and self._retrying(look) and (verdict := self.caught_up(conclude)):
            self._close(case, verdict)
        return case.verdict

    def _hearing(self, case: Case, revision: int) -> Hearing:
        if case.hearing is None or case.hearing.revision != revision:
            case.hearing = Hearing(self.catalog, case, revision)
        return case.hearing

    def _close(self, case: Case, verdict: Verdict) -> Verdict:
        case.verdict, case.hearing = verdict, None
        if verdict.kind in (VerdictKind.DUPLICATE, VerdictKind.REVIEW):
            logger.info(
                "%s: %s", one_line(verdict.url or case.title), one_line(verdict.reason, 600)
            )
        return verdict

    @staticmethod
    def _retrying(work: Callable[[], _T]) -> _T:
        for _ in range(_ATTEMPTS - 1):
            with suppress(ConnectionLost):
                return work()
        return work()
