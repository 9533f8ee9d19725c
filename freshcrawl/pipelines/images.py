"""Copies an article's images to a folder that the CMS serves, and points its links there."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from typing import Any, NoReturn, Self

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError, IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.pipelines.media import FileInfo, FileInfoOrError, MediaPipeline, _MediaRequestFiltered
from twisted.python.failure import Failure

from freshcrawl.config.prerequisites import images_folder, images_url
from freshcrawl.crawl.meta import REFERRER, SOURCE
from freshcrawl.crawl.problems import ArticleNotStored, Problem, describe_error, problem_of_status
from freshcrawl.crawl.run import Run
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.sanitize import image_urls, replace_images, sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.images import ImageFolder, extension_of, hashed_name
from freshcrawl.items import SanitizedHtml, is_article, text_of, url_of
from freshcrawl.urls import host_of

logger = logging.getLogger(__name__)

MAX_IMAGES = 300  # of one article; a long gallery has a hundred
_MAX_TIMEOUTS = 3  # in a row, after which a host's images are not waited for
_MEMORY_SECONDS = 600  # for which a failure is remembered; the folder remembers the successes
_HEADERS = {"Accept": "image/png,image/jpeg,image/gif,image/*;q=0.8,*/*;q=0.5"}
_STOPPING = Problem(Outcome.UNSTORED, "the crawl stopped before its images were fetched")

_Info = MediaPipeline.SpiderInfo


class ImagesPipeline(MediaPipeline):
    """An image that cannot be had keeps its remote link."""

    def __init__(self, *, crawler: Crawler) -> None:
        super().__init__(crawler=crawler)
        self._handle_statuses(allow_redirects=True)
        self._run = Run.of(crawler)
        config = self._run.config
        self._base_url = images_url(config)
        store = images_folder(config, crawler.settings)
        self._folder = ImageFolder(store, config.data_path("image-index"))
        self._turns: dict[str, asyncio.Semaphore] = {}
        self._timeouts: Counter[str] = Counter()
        self._forget_at = time.monotonic() + _MEMORY_SECONDS

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not any(source.images.download for source in Run.of(crawler).job.sources.values()):
            raise NotConfigured
        return cls(crawler=crawler)

    def get_media_requests(self, item: Any, info: _Info) -> list[Request]:
        self._forget_if_due(info)
        page = self._page_of(item)
        meta = {SOURCE: text_of(ItemAdapter(item), "source"), REFERRER: page, "max_retry_times": 1}
        return [
            Request(url, NO_CALLBACK, headers=_HEADERS, meta=meta) for url in self._images(item)
        ]

    def media_to_download(self, request: Request, info: _Info, *, item: Any = None) -> Any:
        name = self._folder.find(request.url)
        return _file_info(request, name, "uptodate") if name else None

    async def _check_media_to_download(self, request: Request, info: _Info, item: Any) -> FileInfo:
        """Take a host's images a few at a time: with no delay, Scrapy would send them all."""
        host = host_of(request.url)
        turns = asyncio.Semaphore(self._run.pace_of(request).concurrency)
        async with self._turns.setdefault(host, turns):
            if self._timeouts[host] >= _MAX_TIMEOUTS:
                self._give_up(request, "its host does not answer")
            return await super()._check_media_to_download(request, info, item)

    def media_downloaded(
        self, response: Response, request: Request, info: _Info, *, item: Any = None
    ) -> FileInfo:
        self._timeouts.pop(host_of(request.url), None)
        if response.status != 200:
            raise IgnoreRequest(problem_of_status(response.status).message)
        name = self.file_path(request, response)
        try:
            self._folder.keep(request.url, name, response.body)
        except OSError as error:
            problem = f"an image cannot be written to {error.filename} ({error.strerror})"
            raise ArticleNotStored(Problem(Outcome.UNSTORED, problem)) from None
        self.crawler.stats.inc_value("images/downloaded")
        return _file_info(request, name, "downloaded")

    def file_path(
        self,
        request: Request,
        response: Response | None = None,
        info: _Info | None = None,
        *,
        item: Any = None,
    ) -> str:
        extension = extension_of(response.body) if response else None
        if response is None or extension is None:
            raise IgnoreRequest("it is not a JPEG, PNG, GIF, WebP, AVIF or BMP image")
        return f"{hashed_name(response.body)}.{extension}"

    def media_failed(self, failure: Failure, request: Request, info: _Info) -> NoReturn:
        error = failure.value
        assert error is not None
        if isinstance(error, ArticleNotStored):
            raise _MediaRequestFiltered(error.fault)
        self._timeouts[host_of(request.url)] += isinstance(error, DownloadTimeoutError)
        self._give_up(request, describe_error(error))

    def _give_up(self, request: Request, why: str) -> NoReturn:
        if not self._is_stopping():
            self.crawler.stats.inc_value("images/failed")
            logger.warning("%s keeps its remote link: %s", request.url, why)
        raise _MediaRequestFiltered(None)  # the one error that Scrapy logs no traceback for

    def item_completed(self, results: list[FileInfoOrError], item: Any, info: _Info) -> Any:
        """An article waits for the next run if the fault is ours, since a 304 would not mend it."""
        moved = {}
        for url, (_, result) in zip(self._images(item), results, strict=True):
            if not isinstance(result, Failure):
                moved[url] = self._base_url + result["path"]
            elif self._is_stopping():
                raise ArticleNotStored(_STOPPING, postponed=True)
            elif isinstance(result.value, _MediaRequestFiltered) and result.value.args[0]:
                raise ArticleNotStored(result.value.args[0])
        if moved:
            fields = ItemAdapter(item)
            fields["content"] = SanitizedHtml(replace_images(fields["content"], moved))
        return item

    def _images(self, item: Any) -> list[str]:
        """Return the images to copy, first sanitising content that a spider made or changed."""
        fields = ItemAdapter(item)
        source = self._run.job.source(text_of(fields, "source"))
        if not (source.images.download and is_article(fields)):
            return []
        if not isinstance(fields["content"], SanitizedHtml):
            try:
                html = sanitize(text_of(fields, "content", "\n") or "", self._page_of(item))
            except Unreadable:
                return []  # the gate will say so
            fields["content"] = SanitizedHtml(html)
        return list(filter(_is_fetchable, image_urls(fields["content"])))[:MAX_IMAGES]

    def _page_of(self, item: Any) -> str:
        return url_of(ItemAdapter(item)) or self._run.ledger.item_urls.get(id(item), "")

    def _is_stopping(self) -> bool:
        return not self.crawler.crawling or self._run.failure is not None

    def _forget_if_due(self, info: _Info) -> None:
        if time.monotonic() > self._forget_at:
            self._forget_at = time.monotonic() + _MEMORY_SECONDS
            info.downloaded.clear()
            self._timeouts.clear()


def _is_fetchable(url: str) -> bool:
    with suppress(ValueError):
        return bool(host_of(Request(url).url))
    return False


def _file_info(request: Request, name: str, status: str) -> FileInfo:
    return {"url": request.url, "path": name, "checksum": None, "status": status}
