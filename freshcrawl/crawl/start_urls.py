"""Start URLs, from a spider or from scrapy-redis's `NAME:start_urls` key.

They are fetched in every run, and their hosts may have private addresses.
"""

import json
import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlencode

from scrapy import Request, Spider
from w3lib.url import add_or_replace_parameters

from freshcrawl.config.source import Source, start_url
from freshcrawl.crawl.job import Job
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.requests import dump_request, request_id
from freshcrawl.crawl.rereading import without_validators
from freshcrawl.crawl.stats import KEPT_START_URLS, CrawlStats
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.messages import Template, message_of
from freshcrawl.urls import host_of, site_of, url_key, without_credentials
from freshcrawl.wording import one_line

if TYPE_CHECKING:
    from freshcrawl.frontier.redis.frontier import RedisFrontier

logger = logging.getLogger(__name__)

_BAD_ENTRY = Template(
    "start_urls.bad_entry", 'write it like {{"url": "https://…", "method": "GET", "meta": {{}}}}'
)
_NO_SOURCE = Template(
    "start_urls.no_source", "it is on the site of no source; push it to a source's own key"
)


SITE_STATE = "site:"
"""`site:NAME` says that a start URL redirected to that site. It holds the start URL's own site."""
_HOST_STATE = "named:"  # `named:HOST` says that the host had a start URL
_DECLARED_STATE = "starts"  # the page ids of a source's start URLs, by site

_KEY = "%(name)s:start_urls"
_TYPES = ("list", "set", "zset")
_BATCH = 500


class StartUrls:
    """Queues a job's start URLs ahead of all other pages, and remembers their hosts."""

    def __init__(self, frontier: Frontier, job: Job, stats: CrawlStats) -> None:
        self._frontier, self._job, self._stats = frontier, job, stats
        self._began_at = 0.0
        self._hosts: set[tuple[str, str]] = set()  # each with its source
        self._pages: dict[str, list[PageRecord]] = {}

    def begin(self, began_at: float) -> None:
        """Begin a job. If the store has lost data and the worker joins again, repeat the writes."""
        self._began_at = began_at
        for source, host in self._hosts:
            self._frontier.set_state(source, _HOST_STATE + host, True)
        for pages in self._pages.values():
            self._queue(pages, began_at)

    def allow_host_of(self, request: Request) -> None:
        """Allow a start request's host. Raises ValueError unless its URL is http(s)."""
        self._allow(self._job.source(request.meta.get(SOURCE)).name, host_of(request.url))

    def allows_host(self, host: str) -> bool:
        """Whether this run, an earlier one or another worker had a start URL on the host."""
        return any(
            (source, host) in self._hosts or self._frontier.get_state(source, _HOST_STATE + host)
            for source in self._job.sources
        )

    def add(self, page: PageRecord) -> None:
        pages = self._pages.setdefault(page.source, [])
        pages.append(page)
        # The first pages of lists come first, and each can fail for a reason of its own.
        if len(pages) <= KEPT_START_URLS + len(self._job.sources[page.source].lists):
            self._stats.health(page.source).set_start_pages(pages)
        self._queue([page], self._began_at)

    def add_late(self, pages: list[PageRecord], now: float) -> None:
        """Queue start URLs that arrive during the run, even those that it has already fetched."""
        for page in pages:
            self._allow(page.source, host_of(page.url))
        self._queue(pages, now)

    def _allow(self, source: str, host: str) -> None:
        if (source, host) not in self._hosts:
            self._hosts.add((source, host))
            self._frontier.set_state(source, _HOST_STATE + host, True)
            # The start URL shows whether a failing host works again, so it does not wait.
            self._frontier.update_host(host, backoff_until=0)

    def _queue(self, pages: list[PageRecord], tried_before: float) -> None:
        self._frontier.add(pages, Lane.URGENT)
        entries = [QueueEntry(page.id, Lane.URGENT, page.weight) for page in pages]
        self._frontier.enqueue(entries, tried_before)


def sync_start_urls(frontier: Frontier, source: Source) -> None:
    """Update the frontier after an edit to a source's `start_urls`."""
    declared: dict[str, list[int]] = {}
    for url in source.named_urls:
        declared.setdefault(site_of(url), []).append(page_id(source.name, url_key(url)))
    before = frontier.get_state(source.name, _DECLARED_STATE) or {}
    if declared == before:
        return
    dropped = before.keys() - declared.keys()
    # As start URLs they would keep their site in the source for ever.
    old = frontier.pages([id for site in dropped for id in before[site]])
    changed = [replace(page, depth=1) for page in old]
    added = set().union(*declared.values()).difference(*before.values())
    # A new start URL must be parsed again, because only a start URL's feeds are followed.
    changed += [without_validators(page) for page in frontier.pages(list(added)) if page.depth]
    frontier.restore([(page, frontier.links(page.id)) for page in changed])
    for name, key, value in list(frontier.all_state()) if dropped else ():
        if name == source.name and key.startswith(SITE_STATE) and value in dropped:
            frontier.set_state(name, key, None)
    frontier.set_state(source.name, _DECLARED_STATE, declared)


def request_of_entry(entry: str) -> Request:
    """Read a URL, or JSON with `url`, `method`, `meta` and form fields. Raises ValueError."""
    entry = entry.lstrip("\ufeff").strip()
    fields = json.loads(entry) if entry.startswith("{") else {"url": entry}
    url, method, meta = fields.pop("url", None), fields.pop("method", "GET"), fields.pop("meta", {})
    if not (isinstance(url, str) and str(method).isalpha() and isinstance(meta, dict)):
        raise ValueError(_BAD_ENTRY())
    url, method = without_credentials(start_url(url)), str(method).upper()
    if not fields:
        return Request(url, method=method, meta=meta)
    if method == "GET":
        query = {name: str(value) for name, value in fields.items()}
        return Request(add_or_replace_parameters(url, query), meta=meta)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return Request(url, None, method, headers, urlencode(fields, doseq=True), meta=meta)


class RedisStartUrls:
    """Reads scrapy-redis's keys. An entry is removed only once it is a page, so none is lost."""

    def __init__(self, frontier: Frontier, job: Job, start_urls: StartUrls, spider: Spider) -> None:
        self._frontier = cast("RedisFrontier", frontier)
        self._job, self._start_urls, self._spider = job, start_urls, spider
        self._encoding = spider.settings.get("REDIS_ENCODING") or "utf-8"
        pattern = str(spider.settings.get("REDIS_START_URLS_KEY") or _KEY)
        own_key = str(getattr(spider, "redis_key", None) or pattern)
        # Each source has a key of its own. The spider's key stands for any of them.
        self._keys: dict[str, str | None] = {
            pattern.replace("%(name)s", name): name for name in job.sources
        } | {own_key.replace("%(name)s", spider.name): None}
        self._sources_by_site = {
            site_of(url): name for name, each in job.sources.items() for url in each.named_urls
        }

    def read(self) -> bool:
        """Queue a batch from each key. Return whether any had entries, for us or another worker."""
        keys = self._frontier.key_types(list(self._keys))
        for key, kind in keys.items():
            if kind not in _TYPES:
                logger.warning("%s is a Redis %s, so this run ignores it; use a list", key, kind)
                del self._keys[key]
            elif self._frontier.try_lock(lock_name := f"inbox:{key}"):
                now, entries = self._frontier.now(), self._frontier.peek(key, _BATCH)
                pages = [page for entry in entries for page in self._pages_of(key, entry)]
                self._start_urls.add_late(pages, now)
                self._frontier.remove(key, entries)
                self._frontier.unlock(lock_name)
        return bool(keys)

    def _pages_of(self, key: str, entry: bytes) -> list[PageRecord]:
        try:
            return [self._page_of(key, request) for request in self._requests_of(entry)]
        except FreshcrawlError:
            raise
        except Exception as error:  # a spider's own reader may raise anything
            shown = one_line(entry[:1000].decode(errors="replace"), 100)
            logger.warning("%s: skipped %s: %s", key, shown, one_line(message_of(error)))
            return []

    def _requests_of(self, entry: bytes) -> list[Request]:
        if reader := getattr(self._spider, "make_request_from_data", None):
            made: Any = reader(entry)
            return [made] if isinstance(made, Request) else list(made or ())
        return [request_of_entry(entry.decode(self._encoding))]

    def _page_of(self, key: str, request: Request) -> PageRecord:
        name = self._keys[key] or request.meta.get(SOURCE) or self._source_of(request.url)
        if name not in self._job.sources:
            raise ValueError(_NO_SOURCE())
        weight = self._job.sources[name].schedule.weight
        stored = dump_request(request, self._spider)
        return PageRecord(
            request_id(name, request), name, request.url, request=stored, weight=weight
        )

    def _source_of(self, url: str) -> str | None:
        if len(self._job.sources) == 1:
            return next(iter(self._job.sources))
        site = site_of(url)
        while site and site not in self._sources_by_site:
            site = site.partition(".")[2]
        return self._sources_by_site.get(site)
