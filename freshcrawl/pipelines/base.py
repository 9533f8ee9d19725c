"""What the gate's four pipelines share: reading an item, and acting on a step's verdict."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from freshcrawl.config.posts import with_post_options
from freshcrawl.config.source import Source
from freshcrawl.crawl.problems import ArticleNotStored, Postponed, Problem
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.crawl.tracker import request_being_scraped
from freshcrawl.crawl.visit import Visit
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article, ChapterKey, read_article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.post import LocalFile
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import Outcome, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.items import ArticleItem, ChapterItem, SanitizedHtml, is_article, text_of, url_of
from freshcrawl.messages import message_of
from freshcrawl.urls import site_of, url_key

logger = logging.getLogger(__name__)

_ITEM_FIELDS = frozenset({"source_url", *(each.name for each in fields(Article))})
_WRITTEN = (VerdictKind.NEW, VerdictKind.UPDATED, VerdictKind.PENDING, VerdictKind.WAITING)
_MATCHED = (VerdictKind.DUPLICATE, VerdictKind.REVIEW)


@dataclass(slots=True)
class _ItemState:
    """An item's progress through the pipelines."""

    values: dict[str, Any]  # the item's fields when its submission was made
    source: str
    submission: Submission
    passed: list["GatePipeline"] = field(default_factory=list)


class CopiedFiles(NamedTuple):
    """What ImagesPipeline has done for an item, whose own type may have no field for that."""

    files: tuple[LocalFile, ...] = ()
    is_incomplete: bool = False  # some were not fetched, as the article was to be kept out


# Scrapy takes an item through all pipelines in one task, so the task's context can carry these.
copied_files: ContextVar[CopiedFiles] = ContextVar("copied_files", default=CopiedFiles())  # noqa: B039
_current: ContextVar[_ItemState | None] = ContextVar("gate_item", default=None)


def article_url(item: ItemAdapter) -> str | None:
    """Return an article's own URL, or else its page's if it is the page's only article."""
    tracked = request_being_scraped()
    return url_of(item) or (tracked.article_url if tracked else None)


class GatePipeline(RunComponent, ABC):
    """One step of the gate. It takes any item type, and lets items with no `content` pass."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._gate, self._job, self._status = run.gate, run.job, run.status
        self._frontier, self._stats, self._discovery = run.frontier, run.stats, run.discovery
        sources = run.job.sources.items()
        self._options = {name: source.dedup.options(run.config.dedup) for name, source in sources}
        self._rules = {name: run.job.rules_key(source) for name, source in sources}

    @abstractmethod
    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        """Make this step for the articles that wait for it. It runs in the gate's thread."""

    async def process_item(self, item: Any) -> Any:
        adapter = ItemAdapter(item)
        if not is_article(adapter):
            return item
        try:
            verdict = await self._take_step(adapter)
        except Postponed:
            raise ArticleNotStored(None) from None
        except FreshcrawlError as error:
            if isinstance(error, RefusedValue):  # the CMS refuses only this article
                logger.error("%s: %s", article_url(adapter), error)
            else:
                self._status.fail(error)
            raise ArticleNotStored(Problem(Outcome.UNSTORED, message_of(error))) from None
        if verdict is None or verdict.kind in _WRITTEN:
            return item
        if verdict.kind is VerdictKind.REJECTED:
            raise ArticleNotStored(Problem(Outcome.FAILED, verdict.reason))
        raise DropItem(verdict.reason, log_level="DEBUG")

    async def _take_step(self, item: ItemAdapter) -> Verdict | None:
        # Reading a dataclass through the adapter is slow.
        given = vars(item.item) if type(item.item) is ArticleItem else item
        values = {name: value for name, value in given.items() if name in _ITEM_FIELDS}
        state = _current.get()
        if state is None or self in state.passed:  # this is the next item
            steps, state = [self], await self._submit(item, values)
        elif state.values != values:  # a pipeline in between has changed the item
            steps, state = [*state.passed, self], await self._submit(item, values)
        else:
            steps = [self]
        submission, page = (
            state.submission,
            None if state.submission.article.chapter else _fetched_page(),
        )
        for step in steps:
            if submission.verdict is None:
                await self._gate.take_step(step.check, submission, page, not state.passed)
                if submission.error or submission.verdict:
                    self._count(state.source, submission.result())
            state.passed.append(step)
        return submission.verdict

    async def _submit(self, item: ItemAdapter, values: dict[str, Any]) -> _ItemState:
        source = self._job.source(text_of(item, "source"))
        submission, warnings = self.submission_of(item, values, source)
        for warning in warnings:
            logger.warning("%s: %s", article_url(item) or source.name, warning)
        state = _ItemState(
            {name: _snapshot(each) for name, each in values.items()}, source.name, submission
        )
        _current.set(state)
        return state

    def submission_of(
        self, item: ItemAdapter, values: Mapping[str, Any], source: Source
    ) -> tuple[Submission, list[str]]:
        """Return an item as the gate takes it, and a warning for each value that is left out."""
        url, tracked = article_url(item), request_being_scraped()
        article, warnings = read_article(values, source.timezone)
        article, copied = with_post_options(article, source), copied_files.get()
        visit = tracked.visit if tracked and tracked.visit.final_url == url else None
        article = replace(
            article,
            post=replace(article.post, needs_files=True) if copied.is_incomplete else article.post,
            files=copied.files,
            url=url,
            author=source.cms.author or article.author,
            source=source.name,
            aliases=visit.redirected_from if visit else (),
            draft=source.cms.draft,
            credit=source.cms.credit,
        )
        is_sanitized = isinstance(values["content"], SanitizedHtml)
        options, players = self._options[source.name], source.extract.players
        if isinstance(item.item, ChapterItem):
            article, options = _as_chapter(item.item, article, options)
        submission = Submission.open(article, options, is_sanitized, players)
        submission.rules = self._rules[source.name]
        submission.follow(source)
        submission.is_same_page = visit is not None and _has_same_bytes(visit)
        submission.page_text = visit.page_text if visit else ""
        return submission, warnings

    def _count(self, source: str, verdict: Verdict) -> None:
        _note_copy(verdict)
        if verdict.kind is VerdictKind.UNCHANGED and _is_first_visit(verdict.url):
            # The page is new and its article is not, so it is a second URL of a stored article.
            logger.info(
                "%s: already exists, skipped; it is article %s", verdict.url, verdict.article_id
            )
            verdict = replace(verdict, kind=VerdictKind.DUPLICATE, layer=Layer.URL, match_url=None)
        self._stats.count_verdict(source, verdict)
        if verdict.kind in _MATCHED and _is_same_site(verdict.url, verdict.match_url):
            # The article may have moved here. A fetch of its old URL will show whether it did.
            old = QueueEntry(page_id(source, url_key(verdict.match_url or "")), Lane.URGENT, 1.0)
            since = min(self._frontier.now(), self._status.fetch_once_since)
            self._frontier.enqueue([old], tried_before=since)
        else:
            self._discovery.note_new_article(source)


def _fetched_page() -> PageRecord | None:
    """Return the item's page, if its visit has no request left to make."""
    tracked = request_being_scraped()
    lease = tracked.visit.lease if tracked and tracked.visit.open_requests == 1 else None
    return lease.page if lease else None


def _as_chapter(
    item: ChapterItem, article: Article, options: DedupOptions
) -> tuple[Article, DedupOptions]:
    """A chapter's category is its book. Only its text can show it to be a copy."""
    post = replace(article.post, category=item.book, create_category=True)
    aliases = (article.url,) if article.url else ()  # so that it can be looked up by its URL
    return (
        replace(article, chapter=ChapterKey(*item.chapter_key), post=post, aliases=aliases),
        replace(options, url=True, title=False, strict_title=False, rewrites=False, deferred=False),
    )


def _snapshot(value: Any) -> Any:
    """Copy a list or a table, which a later pipeline may change in place."""
    return value.copy() if type(value) in (list, dict, set) else value


def _has_same_bytes(visit: Visit) -> bool:
    last = visit.lease.page.last_fetch if visit.lease else None
    old, new = (
        [each.body_hash for each in parts]
        for parts in (last.validators if last else (), visit.validators)
    )
    return bool(old) and old == new


def _is_first_visit(url: str | None) -> bool:
    tracked = request_being_scraped()
    lease = tracked.visit.lease if tracked and url and tracked.visit.final_url == url else None
    return lease is not None and lease.page.last_fetch is None


def _note_copy(verdict: Verdict) -> None:
    """Tell the visit if its page only repeats an article that its site has at another URL."""
    if tracked := request_being_scraped():
        visit = tracked.visit
        if verdict.layer is Layer.HASH and _is_same_site(verdict.url, verdict.match_url):
            visit.copy_of = verdict.match_url
        elif verdict.kind is VerdictKind.UNCHANGED and visit.redirected_from:
            asked, final = (
                url_key(url or "") for url in (visit.redirected_from[0], visit.final_url)
            )
            visit.copy_of = None if asked.rstrip("/") == final.rstrip("/") else verdict.url


def _is_same_site(first: str | None, second: str | None) -> bool:
    try:
        return bool(first and second) and site_of(first or "") == site_of(second or "")
    except ValueError:
        return False
