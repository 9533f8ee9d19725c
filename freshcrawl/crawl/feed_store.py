"""Keeps the fields that feeds give with each page's stored request.

So they outlast the feed's entry, and every worker has them at every later visit.
"""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from zlib import crc32

from freshcrawl.batching import batched
from freshcrawl.crawl.meta import FEED, FEED_FIELDS
from freshcrawl.crawl.visit import Visit
from freshcrawl.extract.feed_fields import FEED_FIELD_NAMES
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.urls import url_key

FEED_REQUEST = f'{{"meta":{{"{FEED}":true}}}}'
"""The stored request for a feed or a sitemap."""
_PREFIX = f'{{"meta":{{"{FEED_FIELDS}":'
_BATCH = 2000


def is_feed_request(url: str, request: str | None) -> bool:
    """Whether a link was announced as a feed. A sitemap gives no fields, and may be very large."""
    return request == FEED_REQUEST and "sitemap" not in url.lower()


def entry_request(fields: Mapping[str, Any], feed_url: str) -> str | None:
    """Return the stored request for a feed's entry."""
    return _request({**fields, "feed": crc32(url_key(feed_url).encode())}) if fields else None


def _request(fields: Mapping[str, Any]) -> str:
    return f"{_PREFIX}{json.dumps(fields, separators=(',', ':'), sort_keys=True)}}}}}"


def feed_fields_of(request: str | None) -> dict[str, Any]:
    has_fields = request and request.startswith(_PREFIX)
    return json.loads(request)["meta"][FEED_FIELDS] if request and has_fields else {}


def feed_key(lacking: Iterable[str], fields: Mapping[str, Any]) -> str:
    """Return which fields a page lacks, as bits, and a hash of what its feed gave for them."""
    names = sorted(lacking)
    bits = sum(1 << FEED_FIELD_NAMES.index(name) for name in names)
    given = [(name, fields[name]) for name in names if name in fields]
    return f"{bits}:{crc32(json.dumps(given).encode()) if given else ''}" if bits else ""


def has_new_feed_fields(page: PageRecord) -> bool:
    """Whether a feed now fills a page's gaps in another way than when the page was last read."""
    if not (page.request and page.last_fetch and (key := page.last_fetch.feed_key)):
        return False
    bits = int(key.partition(":")[0])
    lacking = (name for at, name in enumerate(FEED_FIELD_NAMES) if bits >> at & 1)
    return feed_key(lacking, feed_fields_of(page.request)) != key


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Only the first feed to list a page changes its values, so two feeds cannot take turns.

    The date never changes, because some feeds give the time of their own last build.
    """
    if old.get("feed") != new["feed"]:
        return new | old
    return old | new | {name: old[name] for name in ("published_at",) if name in old}


class FeedFieldStore:
    """Gives known pages their feed's fields, and queues those that were read without them."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._changed: set[int] = set()  # pages that may be in flight with their old request

    def update(self, page: PageRecord, visit: Visit, found: list[PageRecord]) -> None:
        """Call this once the visit to `page` is recorded, with the new pages that it `found`."""
        if found and page.depth == 0 and page.last_fetch:
            self._queue_feeds(visit, 2 * max(each.weight for each in found))
        given = {
            id: fields
            for id, link in visit.links.items()
            if link.request and (fields := feed_fields_of(link.request))
        }
        if visit.redirected_from and visit.final_url and (fields := feed_fields_of(page.request)):
            given[page_id(page.source, url_key(visit.final_url))] = fields
        if page.id in self._changed:
            self._changed.remove(page.id)
            self._queue(self._frontier.pages([page.id]))
        ids = list(given)
        for some in batched(ids, _BATCH):
            self._store(self._frontier.pages(some), given)

    def _queue_feeds(self, visit: Visit, priority: float) -> None:
        """Fetch a start page's feeds before its new articles, even if they are not due."""
        ids = (id for id, link in visit.links.items() if is_feed_request(link.url, link.request))
        if feeds := [feed for feed in self._frontier.pages(list(ids)) if not feed.failures]:
            entries = (QueueEntry(feed.id, Lane.FREE, priority) for feed in feeds)
            self._frontier.enqueue(entries, tried_before=visit.began_at)

    def _store(self, pages: list[PageRecord], given: dict[int, dict[str, Any]]) -> None:
        changed = []
        for page in pages:
            old = feed_fields_of(page.request)
            is_spiders_own = page.request and not old
            if not is_spiders_own and (new := _merged(old, given[page.id])) != old:
                changed.append(replace(page, request=_request(new)))
        if changed:
            self._frontier.add(changed, Lane.FREE)
            self._changed.update(page.id for page in changed)
            self._queue(changed)

    def _queue(self, pages: list[PageRecord]) -> None:
        outdated = (page for page in pages if page.due != NEVER and has_new_feed_fields(page))
        if entries := [QueueEntry(page.id, Lane.FREE, page.weight) for page in outdated]:
            self._frontier.enqueue(entries, tried_before=math.inf)
