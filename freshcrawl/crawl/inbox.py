"""Start URLs that are fed to running workers through scrapy-redis's `NAME:start_urls` key."""

import json
import logging
from typing import Any
from urllib.parse import urlencode

from scrapy import Request, Spider
from w3lib.url import add_or_replace_parameters

from freshcrawl.config.source import start_url
from freshcrawl.crawl.intake import request_id
from freshcrawl.crawl.meta import SOURCE
from freshcrawl.crawl.run import Run
from freshcrawl.crawl.start_urls import Starts
from freshcrawl.crawl.stored_requests import dump_request
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.page import PageRecord
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.urls import site_of, without_credentials
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_KEY = "%(name)s:start_urls"
_TYPES = ("list", "set", "zset")
_BATCH = 500


def request_of_entry(entry: str) -> Request:
    """Read a URL, or JSON with `url`, `method`, `meta` and form fields. Raises ValueError."""
    entry = entry.lstrip("\ufeff").strip()
    fields = json.loads(entry) if entry.startswith("{") else {"url": entry}
    url, method, meta = fields.pop("url", None), fields.pop("method", "GET"), fields.pop("meta", {})
    if not (isinstance(url, str) and str(method).isalpha() and isinstance(meta, dict)):
        raise ValueError('write it like {"url": "https://…", "method": "GET", "meta": {}}')
    url, method = without_credentials(start_url(url)), str(method).upper()
    if not fields:
        return Request(url, method=method, meta=meta)
    if method == "GET":
        query = {name: str(value) for name, value in fields.items()}
        return Request(add_or_replace_parameters(url, query), meta=meta)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return Request(url, None, method, headers, urlencode(fields, doseq=True), meta=meta)


class Inbox:
    """An entry leaves its key only after it is a page, so a worker that dies loses none."""

    def __init__(self, run: Run, starts: Starts, spider: Spider) -> None:
        assert isinstance(run.frontier, RedisFrontier)
        self._frontier, self._job, self._starts, self._spider = (
            run.frontier,
            run.job,
            starts,
            spider,
        )
        self._encoding = spider.settings.get("REDIS_ENCODING") or "utf-8"
        pattern = str(spider.settings.get("REDIS_START_URLS_KEY") or _KEY)
        own_key = str(getattr(spider, "redis_key", None) or pattern)
        # Each source has a key of its own. The spider's key stands for any of them.
        self._keys: dict[str, str | None] = {
            pattern.replace("%(name)s", name): name for name in run.job.sources
        } | {own_key.replace("%(name)s", spider.name): None}
        self._sources_by_site = {
            site_of(url): name for name, each in run.job.sources.items() for url in each.start_urls
        }

    def read(self) -> bool:
        """Queue a batch from each key. Return whether any had entries, for us or another worker."""
        keys = self._frontier.key_types(list(self._keys))
        for key, kind in keys.items():
            if kind not in _TYPES:
                logger.warning("%s is a Redis %s, so this run ignores it; use a list", key, kind)
                del self._keys[key]
            elif self._frontier.try_lock(claim := f"inbox:{key}"):
                now, entries = self._frontier.now(), self._frontier.peek(key, _BATCH)
                pages = [page for entry in entries for page in self._pages_of(key, entry)]
                self._starts.feed(pages, now)
                self._frontier.remove(key, entries)
                self._frontier.unlock(claim)
        return bool(keys)

    def _pages_of(self, key: str, entry: bytes) -> list[PageRecord]:
        try:
            return [self._page_of(key, request) for request in self._requests_of(entry)]
        except FreshcrawlError:
            raise
        except Exception as error:  # a spider's own reader may raise anything
            shown = one_line(entry[:1000].decode(errors="replace"), 100)
            logger.warning("%s: skipped %s: %s", key, shown, one_line(str(error)))
            return []

    def _requests_of(self, entry: bytes) -> list[Request]:
        if reader := getattr(self._spider, "make_request_from_data", None):
            made: Any = reader(entry)
            return [made] if isinstance(made, Request) else list(made or ())
        return [request_of_entry(entry.decode(self._encoding))]

    def _page_of(self, key: str, request: Request) -> PageRecord:
        name = self._keys[key] or request.meta.get(SOURCE) or self._source_of(request.url)
        if name not in self._job.sources:
            raise ValueError("it is on the site of no source; push it to a source's own key")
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
