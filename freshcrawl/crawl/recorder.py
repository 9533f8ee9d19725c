"""The one function that ends a lease, whatever happened to its page."""

import logging
from array import array
from collections.abc import Callable
from dataclasses import replace

from freshcrawl.crawl import outcomes
from freshcrawl.crawl.discovery import Discovery, Hints
from freshcrawl.crawl.hosts import Hosts
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.stats import CrawlStats
from freshcrawl.crawl.visit import Visit
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, Outcome, Outlinks, PageKind, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, Lease, VisitResult
from freshcrawl.messages import problems
from freshcrawl.urls import url_key

logger = logging.getLogger(__name__)


class VisitRecorder:
    def __init__(
        self,
        frontier: Frontier,
        schedule: Schedule,
        scoreboard: CrawlStats,
        discovery: Discovery,
        stamps: dict[str, str],
    ) -> None:
        self._frontier, self._schedule, self._scoreboard = frontier, schedule, scoreboard
        self._discovery, self._stamps = discovery, stamps
        self._hints = {source: Hints(frontier, source) for source in stamps}
        self.hosts = Hosts(frontier)
        self.once_since = NEVER
        """A page that was tried since then is not queued again: a `due` or `all` run must end."""
        self.next_due = NEVER
        """The earliest due time that was recorded since the caller last reset this."""

    def settle(self, visit: Visit, report_gone: Callable[[PageRecord], None]) -> None:
        """Record a finished visit. By now its articles are stored, or it has a fault."""
        if visit.lease is None:
            self._settle_unleased(visit)
        elif visit.postponed:
            self._frontier.release(visit.lease)
        else:
            self._record(visit.lease, visit, report_gone)

    def _record(
        self, lease: Lease, visit: Visit, report_gone: Callable[[PageRecord], None]
    ) -> None:
        page, now = lease.page, self._frontier.now()
        fault = outcomes.fault_of(page, visit)
        if fault and fault.outcome is Outcome.GONE and page.kind is PageKind.ARTICLE:
            report_gone(page)
        found = self._discovery.new_pages(page, visit) if visit.links else []
        if fault:
            result = VisitResult(self._back_off(page, fault, now), found=found)
        else:
            result = self._succeed(page, visit, found, now)
        if not self._frontier.record(lease, result):
            logger.info("%s was left to another worker, as its lease had run out", page.url)
            return
        self._discovery.remember(found)
        after = result.successor or result.page
        self.next_due = min(self.next_due, after.due)
        self._scoreboard.count_visit(page, after, visit)
        self.hosts.learn(page.url, fault, visit.began_at)
        if lease.lane is Lane.HINTED and not fault:
            self._hints[page.source].score(after.outcome is Outcome.CHANGED)

    def _settle_unleased(self, visit: Visit) -> None:
        parent = PageRecord(0, visit.source.name, visit.request.url)
        self._frontier.add(self._discovery.pages(parent, visit, list(visit.links)), Lane.FREE)
        if visit.fault:
            logger.warning("%s: %s", parent.url, visit.fault.message)

    def _back_off(self, page: PageRecord, fault: Problem, now: float) -> PageRecord:
        failed = outcomes.after_fault(page, fault, now)
        is_routine = fault.outcome in (Outcome.FORBIDDEN, Outcome.EXCLUDED) and page.depth > 0
        if fault.outcome is not Outcome.UNSTORED:  # the pipeline has said why
            level = logging.DEBUG if is_routine else logging.WARNING
            retired = "; it is retired" if failed.due == NEVER else ""
            logger.log(level, "%s: %s%s", page.url, fault.message, retired)
        return failed

    def _succeed(
        self, page: PageRecord, visit: Visit, found: list[PageRecord], now: float
    ) -> VisitResult:
        stamp = self._stamps[page.source]
        fetched, seen = outcomes.after_fetch(page, visit, stamp, len(found), now)
        if visit.same:
            return VisitResult(self._schedule.observe(fetched, seen))
        if fetched.kind is PageKind.LIST:
            seen = seen._replace(links=self._discovery.article_links(visit))
        if not visit.conditional and outcomes.caught_lying(page, fetched):
            self.hosts.distrust(page.url)
        if (
            page.last_fetch and page.last_fetch.rules_hash != stamp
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
        """Return the links to store, and queue the pages that their dates say have changed."""
        ids = array("q", visit.links)
        if page.kind is not PageKind.LIST or not any(each.date for each in visit.links.values()):
            return Outlinks(ids)
        tickets = self._hints[page.source].tickets(page, visit.links)
        self._frontier.enqueue(tickets, tried_before=min(visit.began_at, self.once_since))
        return Outlinks(ids, array("d", (link.date for link in visit.links.values())))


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
