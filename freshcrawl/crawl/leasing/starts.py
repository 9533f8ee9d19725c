"""Start URLs: fetched in every run, and the only way for a private address to be allowed."""

from scrapy import Request

from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.reporting.vitals import KEPT_START_URLS
from freshcrawl.crawl.run import Run
from freshcrawl.frontier.page import Page
from freshcrawl.frontier.queue import Lane, Ticket
from freshcrawl.network.guard import AddressGuard
from freshcrawl.urls import host_of


class Starts:
    def __init__(self, run: Run, guard: AddressGuard) -> None:
        self._run, self._guard = run, guard
        self._began_at = 0.0
        self._named: set[tuple[str, str]] = set()
        self._planted: dict[str, list[Page]] = {}
        guard.was_named = self._was_named

    def begin(self, began_at: float) -> None:
        """Start a job, or start it again in a store that may have lost what was planted."""
        self._began_at = began_at
        for source, host in self._named:
            self._run.frontier.set_note(source, _note_of(host), True)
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
            frontier.set_note(source, _note_of(host), True)
            # The start URL is the probe that shows whether a resting host is back.
            frontier.update_host(host, resting_until=0)

    def plant(self, page: Page) -> None:
        planted = self._planted.setdefault(page.source, [])
        planted.append(page)
        if len(planted) <= KEPT_START_URLS:
            self._run.scoreboard.vitals(page.source).start_ids = [each.id for each in planted]
        self._queue([page], self._began_at)

    def feed(self, pages: list[Page], fed_at: float) -> None:
        """Queue start URLs that came during the run, also those that it has fetched already."""
        for page in pages:
            self._name(page.source, page.url)
        self._queue(pages, fed_at)

    def _queue(self, pages: list[Page], tried_before: float) -> None:
        self._run.frontier.add(pages, Lane.URGENT)
        tickets = [Ticket(page.id, Lane.URGENT, page.weight) for page in pages]
        self._run.frontier.enqueue(tickets, tried_before)

    def _was_named(self, host: str) -> bool:
        frontier = self._run.frontier
        return any(frontier.note(source, _note_of(host)) for source in self._run.job.sources)


def _note_of(host: str) -> str:
    return f"named:{host}"
