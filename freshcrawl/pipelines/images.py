"""Copies an article's images to a folder that the CMS serves, and points its links there."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError, IgnoreRequest, NotConfigured
from scrapy.http.request import NO_CALLBACK

from freshcrawl.config.prerequisites import images_folder, images_url
from freshcrawl.crawl.meta import REFERRER, SOURCE
from freshcrawl.crawl.problems import ArticleNotStored, Problem, describe_error, problem_of_status
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.sanitize import image_urls, replace_images, sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.images import ImageFolder, extension_of, hashed_name
from freshcrawl.items import SanitizedHtml, is_article, text_of
from freshcrawl.messages import problems
from freshcrawl.pipelines.base import article_url
from freshcrawl.urls import host_of

logger = logging.getLogger(__name__)

MAX_IMAGES = 300  # of one article; a long gallery has a hundred
_MAX_TIMEOUTS = 3  # in a row, after which a host's images are skipped
_CACHE_SECONDS = 600  # how long a failure is remembered; the folder remembers the successes
_HEADERS = {"Accept": "image/png,image/jpeg,image/gif,image/*;q=0.8,*/*;q=0.5"}


class ImagesPipeline(RunComponent):
    """Downloads each image once. An image that cannot be downloaded keeps its remote link."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        if not any(source.images.download for source in run.job.sources.values()):
            raise NotConfigured
        self._crawler, self._job, self._status = crawler, run.job, run.status
        self._host_limits = run.host_limits
        self._base_url = images_url(run.config)
        store = images_folder(run.config, crawler.settings)
        self._folder = ImageFolder(store, run.config.data_path("image-index"))
        self._downloads: dict[str, asyncio.Task[str | None]] = {}
        self._host_slots: dict[str, asyncio.Semaphore] = {}
        self._timeouts: Counter[str] = Counter()
        self._cache_expires = time.monotonic() + _CACHE_SECONDS

    async def process_item(self, item: Any) -> Any:
        fields = ItemAdapter(item)
        source = self._job.source(text_of(fields, "source")) if is_article(fields) else None
        if source is None or not source.images.download:
            return item
        page = article_url(fields) or ""
        if not isinstance(fields["content"], SanitizedHtml):
            try:
                html = sanitize(
                    text_of(fields, "content", "\n") or "", page, source.extract.players
                )
            except Unreadable:
                return item  # the gate rejects it, and says why
            fields["content"] = SanitizedHtml(html)
        urls = list(filter(_is_fetchable, image_urls(fields["content"])))[:MAX_IMAGES]
        self._expire_cache()
        names = await asyncio.gather(*(self._download_once(url, page, source.name) for url in urls))
        # The page must be read again, because a 304 in the next run would leave the links remote.
        if None in names and self._status.is_stopping:
            raise ArticleNotStored(None)
        local = {url: self._base_url + name for url, name in zip(urls, names, strict=True) if name}
        if local:
            fields["content"] = SanitizedHtml(replace_images(fields["content"], local))
        return item

    def _download_once(self, url: str, page: str, source: str) -> "asyncio.Task[str | None]":
        if url not in self._downloads:
            meta = {SOURCE: source, REFERRER: page, "max_retry_times": 1}
            request = Request(url, NO_CALLBACK, headers=_HEADERS, meta=meta)
            self._downloads[url] = asyncio.create_task(self._copy(request))
        return self._downloads[url]

    async def _copy(self, request: Request) -> str | None:
        """Return the image's name in the folder, or None if it cannot be downloaded."""
        if name := self._folder.find(request.url):
            return name
        try:
            data, extension = await self._download(request)
        except Exception as error:
            if not self._status.is_stopping:
                self._crawler.stats.inc_value("images/failed")
                logger.warning("%s keeps its remote link: %s", request.url, describe_error(error))
            return None
        name = f"{hashed_name(data)}.{extension}"
        try:
            self._folder.keep(request.url, name, data)
        except OSError as error:
            message = problems.IMAGE_NOT_WRITTEN(
                path=str(error.filename), cause=str(error.strerror)
            )
            raise ArticleNotStored(Problem(Outcome.UNSTORED, message)) from None
        self._crawler.stats.inc_value("images/downloaded")
        return name

    async def _download(self, request: Request) -> tuple[bytes, str]:
        host = host_of(request.url)
        # With no delay, Scrapy would send all of a host's images at once.
        slots = asyncio.Semaphore(self._host_limits[request.meta[SOURCE]].concurrency)
        async with self._host_slots.setdefault(host, slots):
            if self._timeouts[host] >= _MAX_TIMEOUTS:
                raise IgnoreRequest("its host does not answer")
            try:
                response = await self._crawler.engine.download_async(request)
            except DownloadTimeoutError:
                self._timeouts[host] += 1
                raise
        self._timeouts.pop(host, None)
        if response.status != 200:
            raise IgnoreRequest(problem_of_status(response.status).message)
        if extension := extension_of(response.body):
            return response.body, extension
        raise IgnoreRequest("it is not a JPEG, PNG, GIF, WebP, AVIF or BMP image")

    def _expire_cache(self) -> None:
        if time.monotonic() > self._cache_expires:
            self._cache_expires = time.monotonic() + _CACHE_SECONDS
            self._downloads = {
                url: each for url, each in self._downloads.items() if not each.done()
            }
            self._timeouts.clear()


def _is_fetchable(url: str) -> bool:
    with suppress(ValueError):
        return bool(host_of(Request(url).url))
    return False
