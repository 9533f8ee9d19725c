"""Copies an article's images and attachments to a folder that the CMS serves, and links them."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import unescape
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    DownloadCancelledError,
    DownloadTimeoutError,
    IgnoreRequest,
    NotConfigured,
)
from scrapy.http.request import NO_CALLBACK

from freshcrawl.attachments import attachment_links, replace_links
from freshcrawl.config.posts import requested_details
from freshcrawl.config.prerequisites import images_folder, images_url, uploads_files
from freshcrawl.config.source import Source
from freshcrawl.crawl.meta import REFERRER, SOURCE
from freshcrawl.crawl.problems import (
    ArticleNotStored,
    Postponed,
    Problem,
    describe_error,
    problem_of_status,
)
from freshcrawl.crawl.run import Run, RunComponent
from freshcrawl.dedup.article import read_article
from freshcrawl.errors import FreshcrawlError
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.sanitize import image_urls, replace_images, sanitize
from freshcrawl.frontier.page import Outcome
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Check, Submission
from freshcrawl.images import ImageFolder, attachment_extension, extension_of, hashed_name
from freshcrawl.items import SanitizedHtml, is_article, text_of
from freshcrawl.messages import Template, problems
from freshcrawl.pipelines.base import CopiedFiles, GatePipeline, article_url, copied_files
from freshcrawl.pipelines.hash import HashPipeline
from freshcrawl.pipelines.simhash import SimHashPipeline
from freshcrawl.urls import host_of
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

MAX_IMAGES = 300  # of one article; a long gallery has a hundred
MAX_ATTACHMENTS = 50
_MAX_TIMEOUTS = 3  # in a row, after which a host's files are skipped
_CACHE_SECONDS = 600  # how long a failure is remembered; the folder remembers the successes
_TITLE_CHARS = 200
_IMAGE_TYPES = "image/png,image/jpeg,image/gif,image/*;q=0.8,*/*;q=0.5"
_ALT_TEXT = re.compile(r'<img src="([^"]*)" alt="([^"]*)"')

_NO_IMAGE = Template("file.no_image", "it is not a JPEG, PNG, GIF, WebP, AVIF or BMP image")
_NO_DOCUMENT = Template("file.no_document", "it is not a PDF or an office file without macros")
_TOO_LARGE = Template("file.attachment_too_large", "larger than attachments.max_megabytes")
_HOST_IS_SILENT = Template("images.host_is_silent", "its host does not answer")


class _Wanted(NamedTuple):
    url: str  # as the article has it
    address: str  # as it is requested
    title: str
    is_attachment: bool


class _GatePreview(GatePipeline):
    """Asks the gate whether it will keep an article out, and writes nothing of the article."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        super().__init__(crawler, run)
        self._crawler = crawler

    async def keeps_out(self, submission: Submission) -> bool:
        for check, pipeline in ((Check.HASH, HashPipeline), (Check.NEAR, SimHashPipeline)):
            if self._crawler.get_item_pipeline(pipeline):
                submission.checks.add(check)
        # After a failure of the CMS, the gate's own steps fail too, and report it.
        with suppress(Postponed, FreshcrawlError):
            if submission.verdict is None:
                await self._gate.take_step(self.check, submission, None, is_first=True)
            return submission.verdict is not None
        return True

    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        gate.judge_early(batch)


class ImagesPipeline(RunComponent):
    """Downloads each file once, unless the gate is going to keep its article out.

    A file that cannot be downloaded keeps its remote link.
    """

    def __init__(self, crawler: Crawler, run: Run) -> None:
        if not any(source.copies_files for source in run.job.sources.values()):
            raise NotConfigured
        self._crawler, self._job, self._status = crawler, run.job, run.status
        self._host_limits = run.host_limits
        self._base_url = None if uploads_files(run.config) else images_url(run.config)
        store = images_folder(run.config, crawler.settings)
        self._folder = ImageFolder(store, run.config.data_path("image-index"))
        self._preview = _GatePreview(crawler, run)
        self._titles: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._downloads: dict[str, asyncio.Task[str | None]] = {}
        self._host_slots: dict[str, asyncio.Semaphore] = {}
        self._timeouts: Counter[str] = Counter()
        self._cache_expires = time.monotonic() + _CACHE_SECONDS

    async def process_item(self, item: Any) -> Any:
        fields = ItemAdapter(item)
        copied_files.set(CopiedFiles())
        source = self._job.source(text_of(fields, "source")) if is_article(fields) else None
        if source is None or not source.copies_files:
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
        content, wanted = fields["content"], _wanted_files(fields, source)
        names = {url: name for url in wanted if (name := self._folder.find(wanted[url].address))}
        missing = [each for url, each in wanted.items() if url not in names]
        is_kept_out = False
        if missing:
            self._link(fields, content, wanted, names)
            submission, _ = self._preview.submission_of(fields, fields, source)
            # Copies of an article wait for the first, which is then stored before they are judged.
            async with self._titles.setdefault(submission.title, asyncio.Lock()):
                if not (is_kept_out := await self._preview.keeps_out(submission)):
                    names |= await self._download_all(missing, page, source)
        self._link(fields, content, wanted, names, is_kept_out)
        return item

    def _link(
        self,
        fields: ItemAdapter,
        content: str,
        wanted: dict[str, _Wanted],
        names: dict[str, str],
        is_incomplete: bool = False,
    ) -> None:
        """Point the item at the files that are here, and describe them for the gate."""
        with _folder_errors():
            files = tuple(
                self._folder.describe(url, name, self._base_url and self._base_url + name, title)
                for url, _, title, _ in wanted.values()
                if (name := names.get(url))
            )
        copied_files.set(CopiedFiles(files, is_incomplete))
        if links := {each.url: each.link for each in files if each.link}:
            documents = {url: link for url, link in links.items() if wanted[url].is_attachment}
            content = replace_images(content, links)
            fields["content"] = SanitizedHtml(replace_links(content, documents))

    async def _download_all(
        self, files: list[_Wanted], page: str, source: Source
    ) -> dict[str, str]:
        self._expire_cache()
        names = await asyncio.gather(*(self._download_once(each, page, source) for each in files))
        # The page must be read again, because a 304 in the next run would leave the links remote.
        if None in names and self._status.is_stopping:
            raise ArticleNotStored(None)
        return {file.url: name for file, name in zip(files, names, strict=True) if name}

    def _download_once(
        self, file: _Wanted, page: str, source: Source
    ) -> "asyncio.Task[str | None]":
        if file.url not in self._downloads:
            meta = {SOURCE: source.name, REFERRER: page, "max_retry_times": 1}
            if file.is_attachment:
                limit = int(source.attachments.max_megabytes * 2**20) or 1
                meta |= {"download_maxsize": limit, "download_warnsize": limit}
            headers = {"Accept": "*/*" if file.is_attachment else _IMAGE_TYPES}
            request = Request(file.url, NO_CALLBACK, headers=headers, meta=meta)
            self._downloads[file.url] = asyncio.create_task(self._copy(request, file.is_attachment))
        return self._downloads[file.url]

    async def _copy(self, request: Request, is_attachment: bool) -> str | None:
        """Return the file's name in the folder, or None if it cannot be downloaded."""
        if name := self._folder.find(request.url):
            return name
        kind = "attachments" if is_attachment else "images"
        try:
            data = await self._download(request)
            extension = attachment_extension(data) if is_attachment else extension_of(data)
            if extension is None:
                raise IgnoreRequest(_NO_DOCUMENT() if is_attachment else _NO_IMAGE())
        except Exception as error:
            if not self._status.is_stopping:
                self._crawler.stats.inc_value(f"{kind}/failed")
                is_too_large = is_attachment and isinstance(error, DownloadCancelledError)
                why = _TOO_LARGE() if is_too_large else describe_error(error)
                logger.warning("%s keeps its remote link: %s", request.url, why)
            return None
        name = f"{hashed_name(data)}.{extension}"
        with _folder_errors():
            self._folder.keep(request.url, name, data)
        self._crawler.stats.inc_value(f"{kind}/downloaded")
        return name

    async def _download(self, request: Request) -> bytes:
        host = host_of(request.url)
        # With no delay, Scrapy would send all of a host's images at once.
        slots = asyncio.Semaphore(self._host_limits[request.meta[SOURCE]].concurrency)
        async with self._host_slots.setdefault(host, slots):
            if self._timeouts[host] >= _MAX_TIMEOUTS:
                raise IgnoreRequest(_HOST_IS_SILENT())
            try:
                response = await self._crawler.engine.download_async(request)
            except DownloadTimeoutError:
                self._timeouts[host] += 1
                raise
        self._timeouts.pop(host, None)
        if response.status != 200:
            raise IgnoreRequest(problem_of_status(response.status).message)
        return response.body

    def _expire_cache(self) -> None:
        if time.monotonic() > self._cache_expires:
            self._cache_expires = time.monotonic() + _CACHE_SECONDS
            self._downloads = {
                url: each for url, each in self._downloads.items() if not each.done()
            }
            self._timeouts.clear()


@contextmanager
def _folder_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = problems.IMAGE_NOT_WRITTEN(path=str(error.filename), cause=str(error.strerror))
        raise ArticleNotStored(Problem(Outcome.UNSTORED, message)) from None


def _wanted_files(fields: ItemAdapter, source: Source) -> dict[str, _Wanted]:
    """Return the files that the source copies of an article, by their URLs."""
    content, files = fields["content"], list[_Wanted]()
    if source.images.download:
        texts = {unescape(url): unescape(alt) for url, alt in _ALT_TEXT.findall(content)}
        files += _fetchable({url: texts.get(url, "") for url in image_urls(content)}, MAX_IMAGES)
        cover = read_article({"cover": fields.get("cover")})[0].cover
        if cover and "cover" in requested_details(source.cms):
            files += _fetchable({cover: ""}, 1)
    if source.attachments.download:
        files += _fetchable(attachment_links(content), MAX_ATTACHMENTS, is_attachment=True)
    wanted: dict[str, _Wanted] = {}
    for file in files:
        wanted.setdefault(file.url, file)
    return wanted


def _fetchable(titles: dict[str, str], limit: int, is_attachment: bool = False) -> list[_Wanted]:
    files = []
    for url, title in titles.items():
        with suppress(ValueError):
            if host_of(address := Request(url).url):
                files.append(_Wanted(url, address, one_line(title, _TITLE_CHARS), is_attachment))
    return files[:limit]
