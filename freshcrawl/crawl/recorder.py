"""Records a finished visit in the frontier, which ends its lease."""

import logging
from array import array
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from freshcrawl.crawl import outcomes, serial_schedule
from freshcrawl.crawl.backoff import HostMonitor
from freshcrawl.crawl.discovery import LinkDiscovery
from freshcrawl.crawl.feed_store import FeedFieldStore
from freshcrawl.crawl.gate_thread import GateThread
from freshcrawl.crawl.hints import ChangeHints, outlinks_with_hints
from freshcrawl.crawl.judge import SiteJudge
from freshcrawl.crawl.problems import Postponed, Problem
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.stats import CrawlStats
from freshcrawl.crawl.status import RunStatus
from freshcrawl.crawl.visit import Visit
from freshcrawl.dedup.verdict import Verdict
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, Outcome, Outlinks, PageKind, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, Lease, QueueEntry, VisitResult
from freshcrawl.messages import Template, located, problems
from freshcrawl.urls import url_key

if TYPE_CHECKING:
    from freshcrawl.crawl.list_walk import ListWalker
    from freshcrawl.gate.gate import ArticleGate

logger = logging.getLogger(__name__)

_RETIRED = Template("recorder.retired", "{problem}; it is retired")


_MAX_START_LINKS = 1000  # a longer list is a sitemap, and reading all its pages would be slow


class VisitRecorder:
    """Ends every lease, whatever happened to its page.

    A page's validators are stored with its links, and only after its articles. Otherwise a crash
    could leave a 304 in front of an article that was never published.
    """

    def __init__(
        self,
        frontier: Frontier,
        gate: GateThread,
        schedule: Schedule,
        discovery: LinkDiscovery,
        judge: SiteJudge,
        hosts: HostMonitor,
        stats: CrawlStats,
        status: RunStatus,
        rules_hashes: dict[str, str],
        lists: "ListWalker | None",
    ) -> None:
        self._frontier, self._gate, self._schedule = frontier, gate, schedule
        self._discovery, self._hosts, self._rules_hashes = discovery, hosts, rules_hashes
        self._stats, self._status, self._judge, self._lists = stats, status, judge, lists
        self._hints = {source: ChangeHints(frontier, source) for source in rules_hashes}
        self._feed_fields = FeedFieldStore(frontier)
        self._earliest_due = NEVER

    def finish(self, visit: Visit) -> Coroutine[Any, Any, None] | None:
        """Record a visit now, or return a coroutine that first tells the gate what it found."""
        if visit.lease and not visit.postponed:
            page = visit.lease.page
            if outcomes.is_article_gone(page, visit):
                # After the report, a copy of the article at a new URL can take over its row.
                return self._report_and_record(visit, lambda gate: [gate.report_gone(page.url)])
            if visit.parsed and outcomes.proves_no_article(
                page, visit, self._rules_hashes[page.source]
            ):
                visit.is_no_article = True
                url, text = visit.final_url or page.url, visit.parsed.other_text
                return self._report_and_record(
                    visit, lambda gate: gate.report_not_article(url, text)
                )
            serial = visit.parsed and visit.parsed.serial
            if serial and (on_stored := serial.on_stored) and not visit.problem:
                return self._report_and_record(visit, lambda gate: [on_stored(gate)])
        self.record(visit)
        return None

    def record(self, visit: Visit) -> None:
        """Record a visit whose articles are stored, or which has a problem."""
        self._status.count_visit(visit)
        # If the CMS has failed, the page does not back off, and keeps its place in the queue.
        is_postponed = visit.postponed or (visit.is_unstored and self._status.failure is not None)
        try:
            if visit.lease is None:
                self._record_unleased(visit)
            elif is_postponed:
                self._frontier.release(visit.lease)
            else:
                self._record_leased(visit.lease, visit)
        except FreshcrawlError as error:
            self._status.fail(error)  # closing the frontier puts the page back in the queue

    def take_earliest_due(self) -> float:
        """Return the earliest due time that was recorded since the last call."""
        due, self._earliest_due = self._earliest_due, NEVER
        return due

    async def _report_and_record(
        self, visit: Visit, report: "Callable[[ArticleGate], Sequence[Verdict | None]]"
    ) -> None:
        try:
            for verdict in filter(None, await self._gate.call(report)):
                self._stats.count_verdict(visit.source.name, verdict)
        except Postponed:
            visit.postponed = True
        except FreshcrawlError as error:
            visit.postponed = True
            self._status.fail(error)
        self.record(visit)

    def _record_leased(self, lease: Lease, visit: Visit) -> None:
        page, now = lease.page, self._frontier.now()
        lists, since = self._lists, min(visit.began_at, self._status.fetch_once_since)
        position = lists.advance(page, visit, since) if lists and visit.source.lists else None
        problem = outcomes.problem_of(page, visit)
        # Every page of a list counts as a start URL for the depth of its links.
        parent = replace(page, depth=0) if position else page
        found = self._discovery.new_pages(parent, visit)
        waiting = visit.parsed if visit.parsed and visit.parsed.waits and not problem else None
        if problem:
            result = VisitResult(self._back_off(page, problem, now), found=found)
        elif waiting:
            result = VisitResult(outcomes.while_waiting(page, waiting.facts, now), found=found)
        else:
            result = self._result_of_fetch(page, visit, found, now)
            if lists and position:
                result = replace(result, page=lists.scheduled(result.page, position))
        if visit.source.serial and not position:
            result = serial_schedule.scheduled(page, result, visit)
        has_articles = None if page.depth else self._links_to_articles(page, result)
        if not self._frontier.record(lease, result):
            logger.info("%s was left to another worker, as its lease had run out", page.url)
            return
        self._discovery.add_to_cache(found)
        self._feed_fields.update(page, visit, found)
        after = result.successor or result.page
        self._earliest_due = min(self._earliest_due, after.due)
        self._judge.note_record(page, after, bool(found))
        # A page that waits is counted when it has its verdict.
        if not waiting and (again := self._stats.count_visit(page, after, visit)):
            self._frontier.enqueue([QueueEntry(id, Lane.FREE, 1.0) for id in again], since)
        if has_articles is not None:
            self._stats.health(page.source).recent.add_start_page(page.id, has_articles)
        self._hosts.add_result(page.url, problem, visit.began_at)
        if lease.lane is Lane.HINTED and not problem:
            self._hints[page.source].add_result(page.id, after.outcome is Outcome.CHANGED)

    def _links_to_articles(self, page: PageRecord, result: VisitResult) -> bool | None:
        """Whether a start page links to a known article. None if that has not changed."""
        if result.links is None or not page.last_fetch or len(result.links.ids) > _MAX_START_LINKS:
            return None
        old, new = self._frontier.links(page.id).ids[:_MAX_START_LINKS], result.links.ids
        if old == new:
            return None
        had, has = (any(each.has_items for each in self._frontier.pages(ids)) for ids in (old, new))
        return None if had == has else has

    def _record_unleased(self, visit: Visit) -> None:
        parent = PageRecord(0, visit.source.name, visit.request.url)
        self._frontier.add(self._discovery.pages(parent, visit, list(visit.links)), Lane.FREE)
        if visit.problem:
            logger.warning("%s: %s", parent.url, visit.problem.message)

    def _back_off(self, page: PageRecord, problem: Problem, now: float) -> PageRecord:
        failed = outcomes.after_problem(page, problem, now)
        is_routine = problem.outcome in (Outcome.FORBIDDEN, Outcome.EXCLUDED) and page.depth > 0
        if problem.outcome is not Outcome.UNSTORED:  # the pipeline has said why
            level = logging.DEBUG if is_routine else logging.WARNING
            line = located(page.url, problem.message)
            logger.log(level, "%s", _RETIRED(problem=line) if failed.due == NEVER else line)
        return failed

    def _result_of_fetch(
        self, page: PageRecord, visit: Visit, found: list[PageRecord], now: float
    ) -> VisitResult:
        rules_hash = self._rules_hashes[page.source]
        serial = visit.parsed and visit.parsed.serial
        new_links = serial.new_chapters if serial else len(found)
        fetched, seen = outcomes.after_fetch(page, visit, rules_hash, new_links, now)
        if visit.unchanged:
            return VisitResult(self._schedule.observe(fetched, seen))
        if fetched.kind is PageKind.LIST:
            seen = seen._replace(links=self._discovery.count_article_links(visit))
        if not visit.conditional and outcomes.proves_304_wrong(page, fetched):
            self._hosts.distrust_304(page.url)
        if (
            page.last_fetch and page.last_fetch.rules_hash != rules_hash
        ):  # the spider changed, and its requests with it
            known = visit.links.keys() - {each.id for each in found}
            stale = self._frontier.pages([id for id in known if visit.links[id].request])
            found = found + self._discovery.pages(page, visit, [p.id for p in stale if p.depth])
        fetched = self._schedule.observe(fetched, seen)
        result = VisitResult(fetched, self._outlinks(fetched, visit), found)
        if visit.final_url and outcomes.has_moved(page, fetched, visit):
            return _moved_to(visit.final_url, result)
        return result

    def _outlinks(self, page: PageRecord, visit: Visit) -> Outlinks:
        """Return the links to store, and queue the pages that a listing shows to have changed."""
        if page.kind is not PageKind.LIST:
            return Outlinks(array("q", visit.links))
        if entries := self._hints[page.source].entries(page, visit.links):
            self._frontier.enqueue(
                entries, tried_before=min(visit.began_at, self._status.fetch_once_since)
            )
        return outlinks_with_hints(visit.links)


def _moved_to(url: str, result: VisitResult) -> VisitResult:
    """Return a result under the URL that a permanent redirect led to."""
    page = result.page
    arrived = replace(page, id=page_id(page.source, url_key(url)), url=url)
    if arrived.id == page.id:
        return VisitResult(arrived, result.links, result.found)
    problem = problems.MOVED(url=url)
    left = replace(page, kind=PageKind.OTHER, due=NEVER, outcome=Outcome.MOVED, problem=problem)
    return VisitResult(
        replace(left, last_fetch=None, history=None), result.links, result.found, arrived
    )
