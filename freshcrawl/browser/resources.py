"""A page's scripts and data, fetched by Scrapy on the browser's behalf."""

import logging
import re
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.compat import add_download_slot
from freshcrawl.crawl.meta import REFERRER, RESOURCE, SOURCE
from freshcrawl.crawl.problems import describe_error
from freshcrawl.extract.decoding import decode

logger = logging.getLogger(__name__)

_MAX_SECONDS = 15  # so that one silent advertiser leaves the page time to finish
_CACHE_BYTES = 32 * 1024 * 1024
_CACHE_SECONDS = 600
_MAX_AGE = re.compile(r"(?<!-)max-age=(\d{1,10})")
_CONCURRENCY = 6  # for each host, as in a browser
_NOT_SENT = re.compile(r":.*|host|connection|content-length|accept-encoding|referer|proxy-.*")
_NOT_PASSED_ON = re.compile(
    r"content-(?:length|encoding|disposition)|transfer-encoding|connection|link|location"
)
_ALLOW_ORIGIN = "access-control-allow-origin"


@dataclass(frozen=True)
class Resource:
    status: int
    headers: dict[str, str]
    body: bytes


class ResourceFetcher:
    """Fetches the parts of a page. Like a browser, it uses no delay and no robots.txt for them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._cache: dict[tuple[str, str], tuple[float, Resource]] = {}

    async def fetch(self, asked: BrowserRequest, page: Request) -> Resource | None:
        """Return None if it fails. Raises DownloadCancelledError if it is too large."""
        key = (page.meta.get(SOURCE, ""), asked.url)
        is_code = asked.resource_type in ("script", "stylesheet")
        if is_code and key in self._cache and self._cache[key][0] > time.monotonic():
            return self._cache[key][1]
        try:
            request = self._request(asked, await asked.all_headers(), page)
            response = await self._crawler.engine.download_async(request)
        except DownloadCancelledError:
            raise
        except Exception as error:
            if "DOWNLOAD_MAXSIZE" in str(error):  # once unpacked; Scrapy has no type for it
                raise DownloadCancelledError from None
            logger.debug("%s does without %s: %s", page.url, asked.url, describe_error(error))
            return None
        if not is_code:
            return _data(response, asked.url, page.url)
        resource = _code(response, asked.resource_type)
        self._remember(key, resource)
        return resource

    def _request(self, asked: BrowserRequest, headers: dict[str, str], page: Request) -> Request:
        slot = f"{RESOURCE}:{urlsplit(asked.url).netloc}"
        add_download_slot(self._crawler, slot, _CONCURRENCY)
        meta = {
            SOURCE: page.meta.get(SOURCE),
            RESOURCE: True,
            REFERRER: headers.get("referer"),
            "download_slot": slot,
            "download_timeout": min(page.meta.get("download_timeout", _MAX_SECONDS), _MAX_SECONDS),
            "dont_obey_robotstxt": True,
            "dont_merge_cookies": True,  # the browser keeps them, and knows which may go where
            "dont_retry": True,
        }
        sent = {name: value for name, value in headers.items() if not _NOT_SENT.fullmatch(name)}
        body = asked.post_data_buffer
        return Request(asked.url, NO_CALLBACK, asked.method, sent, body, meta=meta)

    def _remember(self, key: tuple[str, str], resource: Resource) -> None:
        """Each page starts with an empty cache, and would fetch the site's scripts again."""
        control = resource.headers.get("cache-control", "").lower()
        age = _MAX_AGE.search(control)
        if age and resource.status == 200 and "no-" not in control:
            if sum(len(each.body) for _, each in self._cache.values()) > _CACHE_BYTES:
                self._cache.clear()
            self._cache[key] = (time.monotonic() + min(int(age[1]), _CACHE_SECONDS), resource)


def headers_for_browser(response: Response, content_type: str | None = None) -> dict[str, str]:
    headers = {}
    for raw_name, values in response.headers.items():
        name = raw_name.decode("latin-1").lower()
        if not _NOT_PASSED_ON.fullmatch(name):
            headers[name] = (
                (b"\n" if name == "set-cookie" else b", ").join(values).decode("latin-1")
            )
    # Where there is none Playwright adds its own, which lets a page read any other site.
    headers.setdefault(_ALLOW_ORIGIN, "https://nobody.invalid")
    return headers | ({"content-type": content_type} if content_type else {})


def _code(response: Response, kind: str) -> Resource:
    headers = headers_for_browser(response)
    declared, body = headers.get("content-type", ""), response.body
    if kind == "script" and "charset" not in declared.lower() and not _is_utf8(body):
        # It would take its page's encoding, and the page was given to the browser as UTF-8.
        body = decode(body).encode(errors="replace")
        headers["content-type"] = f"{declared or 'text/javascript'}; charset=utf-8"
    return Resource(response.status, headers, body)


def _data(response: Response, url: str, page_url: str) -> Resource | None:
    """The browser sees no redirect, so its rule for one that leaves the origin is applied here."""
    headers = headers_for_browser(response)
    if _origin(response.url) not in (_origin(url), _origin(page_url)):
        if headers[_ALLOW_ORIGIN] not in ("*", _origin(page_url)):
            return None
        headers.pop("set-cookie", None)
    return Resource(response.status, headers, response.body)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True
