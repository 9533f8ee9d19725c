"""Start URLs: fetched in every run, and the only way for a private address to be allowed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy import Request

from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.stats import KEPT_START_URLS
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.network.guard import AddressGuard
from freshcrawl.urls import host_of, site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.crawl.run import Run


class Starts:
    def __init__(self, run: "Run", guard: AddressGuard) -> None:
        self._run, self._guard = run, guard
        self._began_at = 0.0
        self._named: set[tuple[str, str]] = set()
        self._planted: dict[str, list[PageRecord]] = {}
        guard.was_named = self._was_named

    def begin(self, began_at: float) -> None:
        """Start a job, or start it again in a store that may have lost what was planted."""
        self._began_at = began_at
        for source, host in self._named:
            self._run.frontier.set_state(source, _note_of(host), True)
        for pages in self._planted.values():
            self._queue(pages, began_at)

    def name(self, request: Request) -> None:
        """Allow a start request's host. Raises ValueError unless its URL is http(s)."""
        self._name(self._run.job.source(request.meta.get(SOURCE)).name, request.url)

    def _name(self, source: str, url: str) -> None:
        frontier, host = self._run.frontier, host_of(url)
        if (source, host) not in self._named:
            self._named.add((source, host))
            self._guard.name(url)
            frontier.set_state(source, _note_of(host), True)
            # The start URL is the probe that shows whether a resting host is back.
            frontier.update_host(host, backoff_until=0)

    def plant(self, page: PageRecord) -> None:
        planted = self._planted.setdefault(page.source, [])
        planted.append(page)
        if len(planted) <= KEPT_START_URLS:
            self._run.scoreboard.vitals(page.source).start_ids = [each.id for each in planted]
        self._queue([page], self._began_at)

    def feed(self, pages: list[PageRecord], fed_at: float) -> None:
        """Queue start URLs that came during the run, also those that it has fetched already."""
        for page in pages:
            self._name(page.source, page.url)
        self._queue(pages, fed_at)

    def _queue(self, pages: list[PageRecord], tried_before: float) -> None:
        self._run.frontier.add(pages, Lane.URGENT)
        tickets = [QueueEntry(page.id, Lane.URGENT, page.weight) for page in pages]
        self._run.frontier.enqueue(tickets, tried_before)

    def _was_named(self, host: str) -> bool:
        frontier = self._run.frontier
        return any(frontier.get_state(source, _note_of(host)) for source in self._run.job.sources)


def _note_of(host: str) -> str:
    return f"named:{host}"


SITE_NOTE = "site:"
"""With a site's name, the note that a start URL led there. It holds that start URL's site."""
_DECLARED_NOTE = "starts"  # the page ids of a source's start URLs, by site


def declare_starts(frontier: Frontier, source: Source) -> None:
    declared: dict[str, list[int]] = {}
    for url in source.start_urls:
        declared.setdefault(site_of(url), []).append(page_id(source.name, url_key(url)))
    before = frontier.get_state(source.name, _DECLARED_NOTE) or {}
    if declared == before:
        return
    dropped = before.keys() - declared.keys()
    # As start URLs they would keep their site in the source for ever.
    old = frontier.pages([id for site in dropped for id in before[site]])
    changed = [replace(page, depth=1) for page in old]
    added = set().union(*declared.values()).difference(*before.values())
    changed += [_unread(page) for page in frontier.pages(list(added)) if page.depth]
    frontier.restore([(page, frontier.links(page.id)) for page in changed])
    for name, note, value in list(frontier.all_state()) if dropped else ():
        if name == source.name and note.startswith(SITE_NOTE) and value in dropped:
            frontier.set_state(name, note, None)
    frontier.set_state(source.name, _DECLARED_NOTE, declared)


def _unread(page: PageRecord) -> PageRecord:
    """A start URL gives more than a plain page does, such as its feeds, so a 304 will not do."""
    return replace(page, last_fetch=page.last_fetch and page.last_fetch._replace(validators=()))
