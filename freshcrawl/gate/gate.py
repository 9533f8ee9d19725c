"""The gate that every article passes on its way into the CMS, singly or as lines of a file."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import inspect

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import ConnectionLost, MissingTable, RefusedValue
from freshcrawl.dedup.article import Article, InvalidArticle
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.decider import Decider, judge_edit
from freshcrawl.gate.decision_writer import DecisionWriter
from freshcrawl.gate.finder import Match, key_of_url
from freshcrawl.gate.indexer import Indexer
from freshcrawl.gate.record import Record
from freshcrawl.gate.related import RelatedArticles
from freshcrawl.gate.separate_catalog import SeparateCatalog, refuse_second_catalog
from freshcrawl.gate.submission import Check, LookupCache, Submission
from freshcrawl.messages import Message, Template, message_of, reasons
from freshcrawl.targets.opening import open_target
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_DEFAULTS = DedupOptions()
_ATTEMPTS = 3  # each waits for the server to come back


class ArticleGate:
    """Judges articles and stores them. Threads may share one, and processes share its database.

    `publish` does all the work. The pipelines do the same in steps: `begin`, the `find_` lookups,
    `confirm` for what a lookup found, and `commit`. A layer whose lookup is left out is off.
    """

    def __init__(self, config: CmsConfig, catalog: Catalog) -> None:
        self.config = config
        self.catalog = catalog
        self.target = catalog.target
        catalog.writes.configured = config.retention
        self.indexer = Indexer(catalog)
        self.decision_writer = DecisionWriter(catalog, self.indexer)
        self.related = RelatedArticles(catalog, self.decision_writer)

    @classmethod
    def open(cls, config: CmsConfig, **timeouts: Any) -> Self:
        """Connect, and create the catalog if there is none. `timeouts` are those of Database."""
        with ExitStack() as on_failure:
            target = on_failure.enter_context(closing(open_target(config, **timeouts)))
            if config.catalog is None:
                assert target.database is not None
                catalog = Catalog(target, target.database)
            else:
                catalog_db = on_failure.enter_context(Database(config.catalog, **timeouts))
                catalog = SeparateCatalog(target, catalog_db, config)
            gate = cls(config, catalog)
            gate.related.index_old_held()
            on_failure.pop_all()
        return gate

    def close(self) -> None:
        self.catalog.db.close()
        self.target.close()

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
        """Judge an article, and store it, update its row, skip it or hold it."""
        submission = self.begin(article, options, sanitized=sanitized)
        submission.checks.update(Check)
        for find in (self.find_by_url, self.find_by_hash, self.find_near):
            if submission.verdict or find(submission):  # these lookups need no lock
                break
        return self.commit(submission)

    def check(
        self, article: Article, options: DedupOptions = _DEFAULTS, article_id: int | None = None
    ) -> Verdict:
        """Return the verdict that `publish` would give, and store nothing.

        `article_id` is the row that an editor is saving, which is left out of the matches.
        """
        submission = self.begin(article, options)
        submission.checks.update(Check)

        def judge() -> Verdict:
            if article_id is not None:
                self.indexer.expect(article_id)
                return judge_edit(self.catalog, submission, article_id)
            decider = Decider(self.catalog, submission)
            return (decider.decide() or decider.decide_new()).verdict(submission.article.url)

        return submission.verdict or self.run_locked(judge)

    def begin(
        self, article: Article, options: DedupOptions = _DEFAULTS, *, sanitized: bool = False
    ) -> Submission:
        """Clean an article for the steps. `sanitized` says that its HTML is sanitised already."""
        return Submission.open(article, options, is_sanitized=sanitized)

    def find_by_url(self, submission: Submission) -> Record | None:
        """Return the record of the article's URL, or of a URL that redirected to it."""
        return self._look_up(submission, lambda found: found.own or found.former)

    def find_by_hash(self, submission: Submission) -> Match | None:
        """Return a stored article with the same normalised text, or title if that is enough."""
        submission.checks.add(Check.HASH)
        if submission.is_revisit:
            return None
        return self._look_up(
            submission, lambda found: found.finder.by_hash or found.finder.by_title
        )

    def find_near(self, submission: Submission) -> Match | None:
        """Return a stored article with similar wording. In deferred mode `sweep` looks for it."""
        submission.checks.add(Check.NEAR)
        if submission.options.deferred or submission.is_revisit:
            return None
        return self._look_up(submission, lambda found: found.finder.by_wording)

    def confirm(self, submission: Submission) -> Verdict | None:
        """Check a lookup's result under the lock. Return None if the article goes on.

        An article that would change a row goes on, since a later pipeline may yet change it.
        """

        def decide_and_write() -> Verdict | None:
            decider = Decider(self.catalog, submission)
            decision = decider.decide()
            submission.is_revisit = decision is not None and decision.concerns_row
            if decision is None or submission.is_revisit:
                return None
            return self.related.apply(submission, decision)

        verdict = self.run_locked(decide_and_write)
        return self._finish(submission, verdict) if verdict else None

    def check_names(self, category: str | None, author: str | None) -> None:
        """Raise ConfigError unless the CMS has this category and this author."""
        self.target.check_names(category, author)

    def commit(self, submission: Submission) -> Verdict:
        """Store the article, unless a match has arrived since the steps were taken."""

        def decide_and_write() -> Verdict:
            decider = Decider(self.catalog, submission)
            return self.related.apply(submission, decider.decide() or decider.decide_new())

        return submission.verdict or self._finish(submission, self.run_locked(decide_and_write))

    def report_gone(self, url: str) -> Verdict | None:
        """Note a 404 or 410. If the article is already known at a new URL, move its row there."""
        key = key_of_url(url)
        if key is None or not self._retrying(lambda: self.catalog.among("url_key", [key])):
            return None
        return self.run_locked(lambda: self.related.mark_gone(key))

    def report_not_article(self, url: str, page_text: str | None = None) -> list[Verdict]:
        """Note that a page is a list, or with `page_text` some other page that is no article.

        Return the verdicts of the articles that had been held or skipped as its copies.
        """
        key = key_of_url(url)
        if key is None or not self._retrying(lambda: self.catalog.among("url_key", [key])):
            return []

        return self.run_locked(lambda: self.related.note_not_article(key, page_text))

    def run_locked(self, work: Callable[[], _T]) -> _T:
        """Run `work` in a transaction, after indexing the rows that others have added."""

        def attempt() -> _T:
            while True:
                with self.catalog.transaction():
                    if self.indexer.catch_up():
                        return work()

        return self._retrying(attempt)

    def _look_up(self, submission: Submission, find: Callable[[LookupCache], _T]) -> _T:
        def read() -> _T:
            with self.catalog.reading():
                catalog = self.catalog
                return find(submission.lookups or submission.look_up(catalog, catalog.revision))

        return self._retrying(read)

    def _finish(self, submission: Submission, verdict: Verdict) -> Verdict:
        submission.verdict, submission.lookups = verdict, None
        if verdict.kind in (VerdictKind.DUPLICATE, VerdictKind.REVIEW):
            logger.info(
                "%s: %s", one_line(verdict.url or submission.title), one_line(verdict.reason, 600)
            )
        return verdict

    @staticmethod
    def _retrying(work: Callable[[], _T]) -> _T:
        for _ in range(_ATTEMPTS - 1):
            with suppress(ConnectionLost):
                return work()
        return work()


Line = tuple[int, Article | InvalidArticle]
Publish = Callable[[Article], Verdict]

# A commit takes longer than a verdict, so several lines share one. These limits keep the lock held
# for about a tenth of a second.
_GROUP_LINES = 40
_GROUP_CHARS = 400_000
_AT_LINE = Template("at_line", "line {number}: {problem}")


def check_separate_catalog(config: CmsConfig) -> str | None:
    """Return the address of the catalog's own database, if it has one, and write nothing.

    Raises FreshcrawlError if that cannot be reached, or if the CMS holds a catalog too.
    """
    if config.catalog is None:
        return None
    if database_exists(config):
        with (
            suppress(MissingTable),
            closing(open_target(config, create=False, restart_seconds=0)) as target,
        ):
            refuse_second_catalog(target, config)
    # Opening a missing SQLite file would make it, unless its folder is missing too.
    if database_exists(config.catalog) or not Path(config.catalog.address.database).parent.is_dir():
        with Database(config.catalog, restart_seconds=0) as db, db.reading() as connection:
            inspect(connection).get_table_names()
    return config.catalog.label


def database_exists(config: CmsConfig) -> bool:
    """Tell whether connecting would find a database. It would make a missing SQLite file."""
    return config.address.dialect != "sqlite" or Path(config.address.database).exists()


def one_by_one(lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
    """Yield each line's verdict before the next line is read, as a pipe's writer may expect."""
    for number, article in lines:
        try:
            yield _judge(number, article, publish)
        except RefusedValue as error:
            url = article.url if isinstance(article, Article) else None
            yield Verdict(
                kind=VerdictKind.REJECTED,
                reason=_AT_LINE(number=number, problem=message_of(error)),
                url=url,
            )


def in_groups(gate: ArticleGate, lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
    """Yield each line's verdict once its group is committed, which is faster than `one_by_one`."""
    group: list[Line] = []
    chars = 0
    for line in lines:
        group.append(line)
        chars += len(line[1].content) if isinstance(line[1], Article) else 0
        if len(group) >= _GROUP_LINES or chars >= _GROUP_CHARS:
            yield from _in_one_transaction(gate, group, publish)
            group, chars = [], 0
    if group:
        yield from _in_one_transaction(gate, group, publish)


def _in_one_transaction(
    gate: ArticleGate, group: list[Line], publish: Publish
) -> Iterable[Verdict]:
    with suppress(RefusedValue):  # one refused row rolls back the whole group
        return gate.run_locked(lambda: [_judge(*line, publish) for line in group])
    return one_by_one(group, publish)


def _judge(number: int, article: Article | InvalidArticle, publish: Publish) -> Verdict:
    if isinstance(article, InvalidArticle):
        verdict = Verdict(kind=VerdictKind.REJECTED, reason=message_of(article))
    else:
        verdict = publish(article)
    if verdict.kind is VerdictKind.REJECTED:
        return replace(verdict, reason=_AT_LINE(number=number, problem=verdict.reason))
    return verdict


@contextmanager
def dry_run_publisher(gate: ArticleGate) -> Iterator[Callable[[Article, DedupOptions], Verdict]]:
    """Yield a replacement for `gate.publish` that stores nothing in the CMS.

    What it would store goes to a temporary database, so that later articles can match it.
    """
    with (
        tempfile.TemporaryDirectory(prefix="freshcrawl-") as folder,
        ArticleGate.open(CmsConfig(f"sqlite:///{folder}/dry_run.sqlite3")) as scratch,
    ):

        def publish(article: Article, options: DedupOptions) -> Verdict:
            verdict = gate.check(article, options)
            if verdict.kind not in (VerdictKind.NEW, VerdictKind.PENDING):
                return verdict
            verdict = scratch.publish(replace(article, category=None, author=None), options)
            reason = _naming_lines(verdict.reason)
            return replace(verdict, article_id=None, match_id=None, reason=reason)

        yield publish


def _naming_lines(reason: str) -> str:
    """Return a dry run's reason with "an earlier line" in place of each temporary row's id."""
    if not isinstance(reason, Message):
        return reason
    if reason.template is reasons.ARTICLE:
        return reasons.EARLIER_LINE()
    arguments = reason.arguments.items()
    return reason.template(
        **{k: _naming_lines(v) if isinstance(v, str) else v for k, v in arguments}
    )
