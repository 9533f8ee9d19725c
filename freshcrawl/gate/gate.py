"""The gate that every article passes on its way into the CMS, singly or as lines of a file."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import inspect

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import (
    ConnectionLost,
    Deadlock,
    MissingTable,
    RefusedValue,
    Unconfirmed,
    WrongGuess,
)
from freshcrawl.dedup.article import Article, InvalidArticle
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.errors import CmsError
from freshcrawl.gate.cache import CatalogCache
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.decider import Decider, Decision, judge_edit
from freshcrawl.gate.decision_writer import DecisionWriter
from freshcrawl.gate.finder import key_of_url
from freshcrawl.gate.indexer import Indexer
from freshcrawl.gate.prefetch import BATCH_ARTICLES, BATCH_CHARS, prefetch
from freshcrawl.gate.related import RelatedArticles
from freshcrawl.gate.remote_catalog import RemoteCatalog
from freshcrawl.gate.separate_catalog import SeparateCatalog, refuse_second_catalog
from freshcrawl.gate.submission import Check, LookupCache, Submission
from freshcrawl.messages import Message, located, message_of, reasons
from freshcrawl.targets.opening import open_target
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_KEPT_OUT = (VerdictKind.DUPLICATE, VerdictKind.REVIEW, VerdictKind.FILTERED)
_DEFAULTS = DedupOptions()
_ATTEMPTS = 3  # each waits for the server to come back, or for the other program's lock


class ArticleGate:
    """Judges articles and stores them. Threads may share one, and processes share its database.

    `publish` does all the work. The pipelines do the same in steps: `begin`, the `find_` lookups,
    `confirm` for what a lookup found, and `commit`. A layer whose lookup is left out is off.

    Each step takes a batch, whose articles share their round trips and their transaction, and are
    judged in their order. It sets the `verdict` or the `error` of those that go no further.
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
            catalog: Catalog
            if config.is_remote:
                catalog = RemoteCatalog(target, config)
            elif config.catalog is None:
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
        return self.judge_and_write(self.begin(article, options, sanitized=sanitized))

    def judge_and_write(self, submission: Submission) -> Verdict:
        """Take one submission through all steps."""
        self.publish_all([submission])
        return submission.result()

    def publish_all(self, batch: Sequence[Submission]) -> None:
        """Take a batch through all steps. Only the last one needs the lock."""
        unmatched = list(batch)
        for find in (self.find_by_url, self.find_by_hash, self.find_near):
            found = set(map(id, find(unmatched)))
            unmatched = [each for each in unmatched if id(each) not in found]
        for submission in batch:
            submission.checks.update(Check)
        self.commit(batch)

    def check(
        self, article: Article, options: DedupOptions = _DEFAULTS, article_id: int | None = None
    ) -> Verdict:
        """Return the verdict that `publish` would give, and store nothing.

        `article_id` is the row that an editor is saving, which is left out of the matches.
        """
        return self.judge(self.begin(article, options), article_id)

    def judge(self, submission: Submission, article_id: int | None = None) -> Verdict:
        """Do the work of `check` on a submission."""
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

    def find_by_url(self, batch: Sequence[Submission]) -> list[Submission]:
        """Return the articles whose URL has a record, or a URL that redirected to it."""
        return self._look_up(batch, lambda found: found.own or found.former)

    def find_by_hash(self, batch: Sequence[Submission]) -> list[Submission]:
        """Return those whose normalised text is stored, or whose title is if that is enough."""
        for submission in batch:
            submission.checks.add(Check.HASH)
        batch = [each for each in batch if not each.is_revisit]
        return self._look_up(batch, lambda found: found.finder.by_hash or found.finder.by_title)

    def find_near(self, batch: Sequence[Submission]) -> list[Submission]:
        """Return those with a stored article's wording. In deferred mode `sweep` looks for them."""
        for submission in batch:
            submission.checks.add(Check.NEAR)
        batch = [each for each in batch if not (each.is_revisit or each.options.deferred)]
        return self._look_up(batch, lambda found: found.finder.by_wording)

    def judge_early(self, batch: Sequence[Submission]) -> None:
        """Give their verdicts to the articles that would be kept out, and store nothing of them."""

        def decide(group: Sequence[Submission], cache: CatalogCache) -> list[Decision | None]:
            with self._caught_up(), self.catalog.caching(cache, verify=True):
                prefetch(self.catalog, group)
                return [Decider(self.catalog, each).decide() for each in group]

        for submission, decision in self._together(batch, decide):
            if decision and decision.kind in _KEPT_OUT and not decision.concerns_row:
                submission.verdict = decision.verdict(submission.article.url)

    def confirm(self, batch: Sequence[Submission]) -> None:
        """Check a lookup's results under the lock.

        An article that would change a row goes on, since a later pipeline may yet change it.
        """

        def decide_and_write(submission: Submission) -> Verdict | None:
            decision = Decider(self.catalog, submission).decide()
            submission.is_revisit = decision is not None and decision.concerns_row
            if decision is None or submission.is_revisit:
                return None
            return self.related.apply(submission, decision)

        self._write(batch, decide_and_write)

    def check_names(self, category: str | None, author: str | None) -> None:
        """Raise ConfigError unless the CMS has this category and this author."""
        self.target.check_names(category, author)

    def commit(self, batch: Sequence[Submission]) -> None:
        """Store each article, unless a match has arrived since the steps were taken."""

        def decide_and_write(submission: Submission) -> Verdict:
            decider = Decider(self.catalog, submission)
            decision = decider.decide() or decider.decide_new()
            if decision.concerns_row and decision.match and self.catalog.reread(decision.match):
                return decide_and_write(submission)  # an editor saved it while the batch ran
            return self.related.apply(submission, decision)

        self._write(batch, decide_and_write, to_store=True)

    def report_gone(self, url: str) -> Verdict | None:
        """Note a 404 or 410. If the article is already known at a new URL, move its row there."""
        key = key_of_url(url)
        if key is None or not self.retrying(lambda: self.catalog.among("url_key", [key])):
            return None
        return self.run_locked(lambda: self.related.mark_gone(key))

    def report_not_article(self, url: str, page_text: str | None = None) -> list[Verdict]:
        """Note that a page is a list, or with `page_text` some other page that is no article.

        Return the verdicts of the articles that had been held or skipped as its copies.
        """
        key = key_of_url(url)
        if key is None or not self.retrying(lambda: self.catalog.among("url_key", [key])):
            return []

        return self.run_locked(lambda: self.related.note_not_article(key, page_text))

    def run_locked(self, work: Callable[[], _T]) -> _T:
        """Run `work` in a transaction, after indexing the rows that others have added."""

        def attempt() -> _T:
            with self._caught_up():
                return work()

        return self.retrying(attempt)

    @contextmanager
    def _caught_up(self) -> Iterator[None]:
        while True:
            with self.catalog.transaction():
                if self.indexer.catch_up():
                    yield
                    return

    def _look_up(
        self, batch: Sequence[Submission], find: Callable[[LookupCache], object]
    ) -> list[Submission]:
        catalog = self.catalog

        def read(group: Sequence[Submission], cache: CatalogCache) -> list[object]:
            with catalog.reading(), catalog.caching(cache):
                prefetch(catalog, group)
                return [find(each.look_up(catalog, catalog.revision)) for each in group]

        return [submission for submission, found in self._together(batch, read) if found]

    def _write(
        self,
        batch: Sequence[Submission],
        write: Callable[[Submission], Verdict | None],
        to_store: bool = False,
    ) -> None:
        catalog, database = self.catalog, self.target.database

        def write_all(group: Sequence[Submission], cache: CatalogCache) -> list[Verdict | None]:
            with self._caught_up(), catalog.caching(cache, verify=True):
                if database and len(group) > 1:
                    database.allow_guessed_ids()
                prefetch(catalog, group, to_store)
                return [write(each) for each in group]

        try:
            # A CMS that is written over HTTP has no transactions, and would keep the lock for long.
            for group in [batch] if database else [[each] for each in batch]:
                for submission, verdict in self._together(group, write_all):
                    if verdict:
                        self._finish(submission, verdict)
        except CmsError as error:  # the verdicts of those that are committed still stand
            for submission in batch:
                submission.error = None if submission.verdict else submission.error or error

    def _together(
        self,
        batch: Sequence[Submission],
        work: Callable[[Sequence[Submission], CatalogCache], list[_T]],
    ) -> Iterator[tuple[Submission, _T]]:
        """Yield each unfinished article with its result. One that causes an error gets it alone."""
        group = [each for each in batch if not (each.verdict or each.error)]
        if not group:
            return
        cache = group[0].cache or CatalogCache()

        def attempt() -> list[_T]:
            try:
                return work(group, cache)
            except BaseException:
                cache.clear()
                for submission in group:
                    submission.forget_lookups()
                raise

        for submission in group:
            submission.cache = cache
        try:
            results = self.retrying(attempt, Unconfirmed)  # the second look finds it held
        except Exception as error:
            if isinstance(error, CmsError) and not isinstance(error, RefusedValue):
                raise  # the CMS has failed, and would for each of them
            if middle := len(group) // 2:
                yield from self._together(group[:middle], work)
                yield from self._together(group[middle:], work)
            else:
                group[0].error = error
        else:
            yield from zip(group, results, strict=True)

    def _finish(self, submission: Submission, verdict: Verdict) -> None:
        submission.verdict, submission.lookups, submission.cache = verdict, None, None
        if verdict.kind in (VerdictKind.DUPLICATE, VerdictKind.REVIEW):
            logger.info(
                "%s: %s", one_line(verdict.url or submission.title), one_line(verdict.reason, 600)
            )

    @staticmethod
    def retrying(work: Callable[[], _T], *also_after: type[Exception]) -> _T:
        for _ in range(_ATTEMPTS - 1):
            with suppress(ConnectionLost, Deadlock, WrongGuess, *also_after):
                return work()
        return work()


Line = tuple[str, Article | InvalidArticle]  # with its place, such as "line 3"
Publish = Callable[[Article], Verdict]
Begin = Callable[[Article], Submission]


def check_separate_catalog(config: CmsConfig) -> str | None:
    """Return the address of the catalog's own database, if it has one, and write nothing.

    Raises FreshcrawlError if that cannot be reached, or if the CMS holds a catalog too.
    """
    if config.catalog is None:
        return None
    if database_exists(config) and not config.is_remote:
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
    return config.may_exist


def one_by_one(lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
    """Yield each line's verdict before the next line is read, as a pipe's writer may expect."""
    for place, article in lines:
        try:
            yield _judge(place, article, publish)
        except RefusedValue as error:
            url = article.url if isinstance(article, Article) else None
            yield Verdict(
                kind=VerdictKind.REJECTED,
                reason=located(place, message_of(error)),
                url=url,
            )


def in_groups(gate: ArticleGate, lines: Iterable[Line], begin: Begin) -> Iterator[Verdict]:
    """Yield each line's verdict once its group is committed, which is faster than `one_by_one`."""
    group: list[Line] = []
    chars = 0
    for line in lines:
        group.append(line)
        chars += len(line[1].content) if isinstance(line[1], Article) else 0
        if len(group) >= BATCH_ARTICLES or chars >= BATCH_CHARS:
            yield from _in_one_batch(gate, group, begin)
            group, chars = [], 0
    if group:
        yield from _in_one_batch(gate, group, begin)


def _in_one_batch(gate: ArticleGate, group: list[Line], begin: Begin) -> Iterator[Verdict]:
    batch = [begin(article) for _, article in group if isinstance(article, Article)]
    gate.publish_all(batch)
    done = iter(batch)
    return one_by_one(group, lambda _: next(done).result())


def _judge(place: str, article: Article | InvalidArticle, publish: Publish) -> Verdict:
    if isinstance(article, InvalidArticle):
        verdict = Verdict(kind=VerdictKind.REJECTED, reason=message_of(article))
    else:
        verdict = publish(article)
    if verdict.kind is VerdictKind.REJECTED:
        return replace(verdict, reason=located(place, verdict.reason))
    return verdict


@contextmanager
def dry_run_publisher(gate: ArticleGate) -> Iterator[Callable[[Submission], Verdict]]:
    """Yield a replacement for `gate.judge_and_write` that stores nothing in the CMS.

    What it would store goes to a temporary database, so that later articles can match it.
    """
    with (
        tempfile.TemporaryDirectory(prefix="freshcrawl-") as folder,
        ArticleGate.open(CmsConfig(f"sqlite:///{folder}/dry_run.sqlite3")) as scratch,
    ):

        def publish(submission: Submission) -> Verdict:
            verdict = gate.judge(submission)
            if verdict.kind not in (VerdictKind.NEW, VerdictKind.PENDING, VerdictKind.WAITING):
                return verdict
            article = replace(submission.article, category=None, author=None)
            again = Submission(article, submission.options, is_paced=submission.is_paced)
            verdict = scratch.judge_and_write(again)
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
