"""Dates in feeds and sitemaps, trusted as far as they have proved right."""

from freshcrawl.crawl.visits.visit import FoundLink
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Page
from freshcrawl.frontier.queue import Lane, Ticket

_NOTE = "hints"
_MEMORY = 0.98  # each new result leaves this much of the old ones: about the last 50 count
_FULL_TRUST = 0.5  # dates that are right this often beat any forecast, and are all followed
_LEAST_SHARE = 0.02  # followed however wrong they were, so that a mended site is noticed
_BATCH = 2000


class Hints:
    """One source's record: how many fetches that its dates brought forward found a change."""

    def __init__(self, frontier: Frontier, source: str) -> None:
        self._frontier, self._source = frontier, source
        self._right, self._total = map(float, frontier.note(source, _NOTE) or (0, 0))
        self._credit = 0.0

    def score(self, changed: bool) -> None:
        self._right = self._right * _MEMORY + changed
        self._total = self._total * _MEMORY + 1
        self._frontier.set_note(self._source, _NOTE, (self._right, self._total))

    def tickets(self, listing: Page, links: dict[int, FoundLink]) -> list[Ticket]:
        """Return tickets for the known pages that a listing newly says have changed."""
        old = self._frontier.links(listing.id)
        before = dict(zip(old.ids, old.dates, strict=False))
        ids = [id for id, link in links.items() if link.date > before.get(id, 0)]
        tickets = []
        for start in range(0, len(ids), _BATCH):
            for page in self._frontier.pages(ids[start : start + _BATCH]):
                # A date that moved is news in any time zone. A first date is held to our clock.
                is_news = before.get(page.id) or links[page.id].date >= int(page.tried_at)
                if page.tried_at and is_news and self._is_followed():
                    tickets.append(Ticket(page.id, Lane.HINTED, page.weight))
        return tickets

    def _is_followed(self) -> bool:
        trust = (self._right + 2) / (self._total + 2)
        self._credit += max(min(trust / _FULL_TRUST, 1.0) ** 2, _LEAST_SHARE)
        followed = self._credit >= 1
        self._credit -= followed
        return bool(followed)
