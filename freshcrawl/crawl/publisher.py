"""A crawl's way through the gate: items in, verdicts out, a layer at a time."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem

from freshcrawl.config.source import Source
from freshcrawl.crawl.problems import ArticleNotStored, Problem
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import Outcome, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.items import SanitizedHtml, is_article, text_of, url_of
from freshcrawl.urls import site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.crawl.run import Run
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.gate.submission import Submission

logger = logging.getLogger(__name__)

_WRITTEN = (VerdictKind.NEW, VerdictKind.UPDATED, VerdictKind.PENDING)
_STOPPED = (VerdictKind.DUPLICATE, VerdictKind.REVIEW)


class Step(IntEnum):
    URL = 0
    HASH = 1
    NEAR = 2
    WRITE = 3


@dataclass(slots=True)
class _Passage:
    article: Article
    case: "Submission"
    passed: int = -1  # the last step taken
    verdict: Verdict | None = None


class Publisher:
    def __init__(self, run: "Run", gate: "ArticleGate") -> None:
        self._run, self._gate = run, gate
        sources = run.job.sources
        self._options = {
            name: each.dedup.options(run.config.dedup) for name, each in sources.items()
        }
        self._checks: tuple[Callable[[Submission], Verdict | None], ...]
        self._checks = (
            *(
                partial(self._check, find)
                for find in (gate.find_by_url, gate.find_by_hash, gate.find_near)
            ),
            gate.commit,
        )
        self._passage: _Passage | None = None
        self.steps: list[Step] = []
        """The steps whose pipelines are enabled, in order."""

    def take(self, step: Step, item: Any) -> None:
        """Take an item through a step, and raise DropItem if it goes no further."""
        fields = ItemAdapter(item)
        if not is_article(fields):
            return
        source = self._run.job.source(text_of(fields, "source"))
        article = self._article_of(item, fields, source)
        try:
            if self._run.failure:
                raise self._run.failure
            verdict = self._advance(article, isinstance(fields["content"], SanitizedHtml), step)
        except FreshcrawlError as error:
            self._passage = None
            if isinstance(error, RefusedValue):
                logger.error("%s: %s", article.url, error)
            else:
                self._run.fail(error)
            raise ArticleNotStored(Problem(Outcome.UNSTORED, str(error))) from None
        stops = verdict is not None and verdict.kind not in _WRITTEN
        if stops or step is Step.WRITE:
            self._passage = None
        if verdict and verdict.kind is VerdictKind.REJECTED:
            raise ArticleNotStored(Problem(Outcome.FAILED, verdict.reason))
        if verdict and stops:
            raise DropItem(verdict.reason, log_level="DEBUG")

    def _check(self, find: "Callable[[Submission], object]", case: "Submission") -> Verdict | None:
        return case.verdict or (self._gate.confirm(case) if find(case) else None)

    def report_gone(self, page: PageRecord) -> None:
        """Tell the gate of a 404, so that a copy at a new address can take over the row."""
        if verdict := self._gate.report_gone(page.url):
            self._run.scoreboard.count_verdict(page.source, verdict)

    def _advance(self, article: Article, sanitized: bool, step: Step) -> Verdict | None:
        assert article.source is not None
        passage = self._passage
        # Another pipeline may have changed the item, or let a second one overtake it.
        if passage is None or passage.article != article:
            case = self._gate.begin(article, self._options[article.source], sanitized=sanitized)
            passage = self._passage = _Passage(article, case)
        for each in self.steps:
            if passage.verdict is None and passage.passed < each <= step:
                passage.passed, passage.verdict = each, self._checks[each](passage.case)
                if passage.verdict:
                    self._follow_up(article.source, passage.verdict)
        return passage.verdict

    def _follow_up(self, source: str, verdict: Verdict) -> None:
        run = self._run
        visit = run.ledger.visit_at(verdict.url) if verdict.url else None
        is_new_page = visit and visit.lease and visit.lease.page.last_fetch is None
        if verdict.kind is VerdictKind.UNCHANGED and is_new_page:  # a second way to a known URL
            logger.info(
                "%s: already exists, skipped; it is article %s", verdict.url, verdict.article_id
            )
            verdict = replace(verdict, kind=VerdictKind.DUPLICATE, layer=Layer.URL, match_url=None)
        run.scoreboard.count_verdict(source, verdict)
        if verdict.kind in _STOPPED and _is_same_site(verdict.url, verdict.match_url):
            # The article may have moved here, which a look at its old address will show.
            old = page_id(source, url_key(verdict.match_url or ""))
            since = min(run.frontier.now(), run.recorder.once_since)
            run.frontier.enqueue([QueueEntry(old, Lane.URGENT, 1.0)], tried_before=since)
        else:
            run.discovery.end_drought(source)

    def _article_of(self, item: Any, fields: ItemAdapter, source: Source) -> Article:
        url = url_of(fields) or self._run.ledger.item_urls.get(id(item))
        visit = self._run.ledger.visit_at(url) if url else None
        return Article(
            title=text_of(fields, "title") or "",
            content=text_of(fields, "content", "\n") or "",
            url=url,
            published_at=_moment(fields.get("published_at"), source.timezone),
            author=source.cms.author or text_of(fields, "author"),
            category=text_of(fields, "category") or source.cms.category,
            source=source.name,
            aliases=visit.redirected_from if visit else (),
            draft=source.cms.draft,
            credit=source.cms.credit,
        )


def _is_same_site(first: str | None, second: str | None) -> bool:
    try:
        return bool(first and second) and site_of(first or "") == site_of(second or "")
    except ValueError:
        return False


def _moment(value: Any, timezone: str | None) -> datetime | None:
    """Read an item's date: a datetime, a date or ISO 8601 text. Anything else is no date."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if not isinstance(value, date):
        return None
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.replace(tzinfo=ZoneInfo(timezone)) if timezone and not moment.tzinfo else moment
