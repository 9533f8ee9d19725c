"""One page in the browser: what it may fetch, when it is finished, and its limits."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Route
from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import VerboseCookie
from scrapy.settings import BaseSettings

from freshcrawl.browser.resources import ResourceFetcher, headers_for_browser
from freshcrawl.crawl.meta import CALLS
from freshcrawl.extract.pagers import NEXT_LABEL
from freshcrawl.messages import problems

MAX_RESOURCES = 300  # requests of one page; a heavy news page makes 150 that are not images
_AT_ONCE = 6  # as a browser does for one host
_WANTED = ("script", "stylesheet", "xhr", "fetch")
_IS_CODE = re.compile(r"\.m?js(?:$|\?)")  # any other script may be JSONP

# No event says that a page is finished, so it is read once it has stopped changing.
_POLL_SECONDS = 0.1
_QUIET_SECONDS = 1.0
_EMPTY_QUIET_SECONDS = 3.0  # a page with almost no text is likely waiting on a timer
_EMPTY_CHARS = 200
_CHANGING_SECONDS = 10  # a ticker or a long poll never stops
_MEASURE = """() => [
    document.readyState != "loading",
    document.body?.innerText.length ?? 0,
    document.documentElement?.outerHTML.length ?? 0,
]"""
_ASK_FOR_MORE = """pattern => {
    scrollTo(0, document.documentElement.scrollHeight);
    const label = new RegExp(pattern, "i");
    const all = [...document.querySelectorAll("a, button, div, span, li, p")];
    const button = all.findLast(each => label.test(each.textContent) || label.test(each.title));
    button?.click();
    return Boolean(button);
}"""
_SCROLL_SECONDS = 0.3
_CALL_SECONDS = 5
_TOO_LARGE = problems.RENDERED_TOO_LARGE()
_TOO_SLOW = problems.SCRIPTS_TOO_SLOW()


@dataclass(frozen=True)
class ScriptRedirect:
    """A script or a `<meta refresh>` has left the page."""

    url: str
    cookies: list[VerboseCookie]


class Tab:
    """Loads one page in the browser. `outcome` gets its HTML, a redirect or an error."""

    def __init__(
        self,
        request: Request,
        response: Response,
        html: str,
        resources: ResourceFetcher,
        settings: BaseSettings,
    ) -> None:
        self.outcome: asyncio.Future[str | ScriptRedirect] = (
            asyncio.get_running_loop().create_future()
        )
        self._request, self._response, self._html = request, response, html
        self._resources = resources
        self._seconds = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_bytes = settings.getint("DOWNLOAD_MAXSIZE") or float("inf")
        self._bytes, self._asked, self._pending = len(response.body), 0, 0
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._page: Page | None = None
        self._has_document = self._is_read = False
        self._calls: list[Response] | None = request.meta.get(CALLS)
        self._alarm: asyncio.TimerHandle | None = None

    async def open(self, page: Page, request: Request) -> None:
        self._page = page
        loop = asyncio.get_running_loop()
        self._alarm = loop.call_later(self._seconds, self.end, IgnoreRequest(_TOO_SLOW))
        await page.route("**", self._route)
        home = urljoin(self._request.url, "/")
        for pair in (self._request.headers.get(b"Cookie") or b"").split(b"; "):
            name, _, value = pair.decode(errors="replace").partition("=")
            with suppress(PlaywrightError):  # one that Chromium will not take
                await page.context.add_cookies([{"name": name, "value": value, "url": home}])

    async def read(self) -> None:
        """Wait for the page to settle, and end with its HTML."""
        assert self._page is not None
        began = changed = time.monotonic()
        state = None
        while True:
            is_parsed, text, markup = await self._page.evaluate(_MEASURE)
            if markup > self._max_bytes:
                return self.end(IgnoreRequest(_TOO_LARGE))
            now = time.monotonic()
            if self._pending or state != (state := (is_parsed, text, self._asked)):
                changed = now
            quiet = _EMPTY_QUIET_SECONDS if text < _EMPTY_CHARS else _QUIET_SECONDS
            keeps_changing = now - began > min(_CHANGING_SECONDS, self._seconds / 2)
            if is_parsed and (now - changed > quiet or (keeps_changing and text >= _EMPTY_CHARS)):
                break
            await asyncio.sleep(_POLL_SECONDS)
        html = await self._page.content()
        if self._calls is not None:
            await self._ask_for_more(self._page)
        return self.end(IgnoreRequest(_TOO_LARGE) if len(html) > self._max_bytes else html)

    async def _ask_for_more(self, page: Page) -> None:
        """Scroll down and press "load more" or "next page", so that the page makes that call."""
        self._is_read = True
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_CALL_SECONDS):
                is_pressed = await page.evaluate(_ASK_FOR_MORE, NEXT_LABEL)
                await asyncio.sleep(_QUIET_SECONDS if is_pressed else _SCROLL_SECONDS)
                while self._pending:
                    await asyncio.sleep(_POLL_SECONDS)

    def end(self, outcome: str | ScriptRedirect | Exception) -> None:
        """Only the first outcome counts."""
        if self.outcome.done():
            return
        if isinstance(outcome, Exception):
            self.outcome.set_exception(outcome)
        else:
            self.outcome.set_result(outcome)

    async def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if self._page:
            await self._page.context.close()

    async def _route(self, route: Route) -> None:
        asked = route.request
        self._pending += 1
        try:
            if asked.is_navigation_request() and asked.frame.parent_frame is None:
                await self._navigate(route)
            elif asked.resource_type in _WANTED and self._asked < MAX_RESOURCES:
                self._asked += 1
                await self._supply(route)
            else:
                await route.abort()
        except PlaywrightError:
            pass  # the page was closed meanwhile
        finally:
            self._pending -= 1

    async def _navigate(self, route: Route) -> None:
        assert self._page is not None
        if not self._has_document:
            self._has_document = True
            headers = headers_for_browser(self._response, "text/html; charset=utf-8")
            await route.fulfill(headers=headers, body=self._html.encode(errors="replace"))
            return
        if self._is_read:
            self._note_call(route, b"")
        elif route.request.method == "GET":
            url = route.request.url
            cookies: list[VerboseCookie] = [
                {"name": each["name"], "value": each["value"], "path": each["path"]}
                for each in await self._page.context.cookies(url)
            ]
            self.end(ScriptRedirect(url, cookies))
        await route.abort("aborted")  # any other reason would put an error page in its place

    def _note_call(self, route: Route, answer: bytes) -> None:
        """Keep a call for `add`. One with no answer would have left the page."""
        asked = route.request
        is_data = asked.resource_type != "stylesheet" and not _IS_CODE.search(asked.url)
        if self._calls is not None and is_data and asked.method in ("GET", "POST"):
            request = Request(asked.url, None, asked.method, body=asked.post_data_buffer)
            self._calls.append(Response(asked.url, body=answer, request=request))

    async def _supply(self, route: Route) -> None:
        resource = None
        async with self._turns:
            if self.outcome.done():
                return
            try:
                resource = await self._resources.fetch(route.request, self._request)
            except DownloadCancelledError:
                self.end(IgnoreRequest(_TOO_LARGE))
        self._bytes += len(resource.body) if resource else 0
        if self._bytes > self._max_bytes:
            self.end(IgnoreRequest(_TOO_LARGE))
        if self.outcome.done():
            return
        if resource is None:
            await route.abort()
        else:
            if resource.status == 200 and resource.body:
                self._note_call(route, resource.body)
            await route.fulfill(
                status=resource.status, headers=resource.headers, body=resource.body
            )
