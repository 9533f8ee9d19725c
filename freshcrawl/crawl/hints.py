"""Hints: what a list page, a feed or a sitemap shows of changes to the pages that it lists."""

from array import array

from freshcrawl.batching import batched
from freshcrawl.crawl.visit import FoundLink
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Outlinks, PageKind, PageRecord
from freshcrawl.frontier.queue import Lane, QueueEntry

_DATES_STATE = "hints"
_TEASERS_STATE = "teaser_hints"
_WAITING_STATE = "teaser_hinted"  # the pages that a teaser queued, until they are fetched
_MAX_WAITING = 500
_DECAY = 0.98  # each new result leaves this much of the old ones: about the last 50 count
_FULL_TRUST = 0.5  # hints that are right this often beat any forecast, and are all followed
_LEAST_SHARE = 0.02  # followed however wrong they were, so that a repaired site is noticed
_BATCH = 2000


class _Trust:
    """How often one kind of hint was right for one source, and so how many of them to follow."""

    def __init__(self, frontier: Frontier, source: str, key: str) -> None:
        self._frontier, self._source, self._key = frontier, source, key
        self._right, self._total = map(float, frontier.get_state(source, key) or (0, 0))
        self._credit = 0.0

    def add_result(self, changed: bool) -> None:
        self._right = self._right * _DECAY + changed
        self._total = self._total * _DECAY + 1
        self._frontier.set_state(self._source, self._key, (self._right, self._total))

    def follows_next(self) -> bool:
        trust = (self._right + 2) / (self._total + 2)
        self._credit += max(min(trust / _FULL_TRUST, 1.0) ** 2, _LEAST_SHARE)
        followed = self._credit >= 1
        self._credit -= followed
        return bool(followed)


class ChangeHints:
    """Follows one source's changed dates and changed teasers, as far as each has been right."""

    def __init__(self, frontier: Frontier, source: str) -> None:
        self._frontier, self._source = frontier, source
        self._dates = _Trust(frontier, source, _DATES_STATE)
        self._teasers = _Trust(frontier, source, _TEASERS_STATE)

    def add_result(self, id: int, changed: bool) -> None:
        """Note whether a page that a hint queued had changed."""
        waiting = self._waiting()
        (self._teasers if id in waiting else self._dates).add_result(changed)
        if id in waiting:
            self._set_waiting([each for each in waiting if each != id])

    def entries(self, listing: PageRecord, links: dict[int, FoundLink]) -> list[QueueEntry]:
        """Return queue entries for the known pages that a listing newly shows to have changed."""
        old = self._frontier.links(listing.id)
        dates = dict(zip(old.ids, old.dates, strict=False))
        redated = {id for id, link in links.items() if link.date > dates.get(id, 0)}
        reworded = {
            id
            for id, before in zip(old.ids, old.teasers, strict=False)
            if before and id in links and links[id].teaser_hash not in (0, before)
        }
        ids, entries, by_teaser = [id for id in links if id in redated or id in reworded], [], []
        for some in batched(ids, _BATCH):
            for page in self._frontier.pages(some):
                # A changed date counts in any time zone. A first date is compared with our clock.
                is_later = dates.get(page.id) or links[page.id].date >= int(page.tried_at)
                has_new_date = page.tried_at and page.id in redated and is_later
                has_new_teaser = page.id in reworded and page.kind is PageKind.ARTICLE
                if not (has_new_date and self._dates.follows_next()):
                    if not (has_new_teaser and self._teasers.follows_next()):
                        continue
                    by_teaser.append(page.id)
                entries.append(QueueEntry(page.id, Lane.HINTED, page.weight))
        if by_teaser:
            self._set_waiting([*self._waiting(), *by_teaser][-_MAX_WAITING:])
        return entries

    def _waiting(self) -> list[int]:
        return self._frontier.get_state(self._source, _WAITING_STATE) or []

    def _set_waiting(self, ids: list[int]) -> None:
        self._frontier.set_state(self._source, _WAITING_STATE, ids or None)


def outlinks_with_hints(links: dict[int, FoundLink]) -> Outlinks:
    """Return a listing's links to store. A column of nothing but zeros is left empty."""
    dates = [link.date for link in links.values()]
    teasers = [link.teaser_hash for link in links.values()]
    return Outlinks(
        array("q", links),
        array("d", dates if any(dates) else ()),
        array("I", teasers if any(teasers) else ()),
    )
