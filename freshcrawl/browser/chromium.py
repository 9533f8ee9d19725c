"""A Chromium with no network of its own, run by scrapy-playwright.

All that a page asks for is fetched by Scrapy, so the address guard, the size limit and the
source's proxy apply as for any request. Other traffic (WebSockets, WebRTC, pop-ups, the browser's
own requests) goes to a proxy whose name never resolves.
"""

import asyncio
import itertools
import logging
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from freshcrawl.browser.resources import ResourceFetcher
from freshcrawl.browser.tab import ScriptRedirect, Tab
from freshcrawl.messages import problems
from freshcrawl.wording import one_line

_TABS = 4  # at once, unless PLAYWRIGHT_MAX_CONTEXTS says otherwise; each takes about 100 MB
_CLOSE_SECONDS = 10
_NOWHERE = {"server": "http://no-network.invalid", "bypass": "<-loopback>"}
_ARGUMENTS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # its name in the headless shell
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--js-flags=--max-old-space-size=512",  # MB
)


class Chromium:
    """Renders pages that Scrapy has fetched, each in a browser context of its own."""

    def __init__(self, crawler: Crawler, program: str) -> None:
        self._settings = crawler.settings
        self._resources = ResourceFetcher(crawler)
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        config = self._handler.config
        config.launch_options = _launch_options(config.launch_options, program)
        config.navigation_timeout_ms = 0  # a tab keeps its own time
        self._tabs = asyncio.Semaphore(config.max_contexts or _TABS)
        self._numbers = itertools.count()
        logging.getLogger("scrapy-playwright").setLevel(logging.ERROR)
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def render(self, request: Request, response: Response, html: str) -> str | ScriptRedirect:
        """Return a page's HTML once its scripts have run, or where they sent the reader.

        Raises IgnoreRequest past a limit.
        """
        async with self._tabs:
            tab = Tab(request, response, html, self._resources, self._settings)
            loading = asyncio.create_task(self._load(tab, request))
            try:
                return await tab.outcome
            finally:
                loading.cancel()
                with suppress(PlaywrightError, TimeoutError):
                    await asyncio.wait_for(tab.close(), _CLOSE_SECONDS)

    async def _load(self, tab: Tab, request: Request) -> None:
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_page_init_callback": tab.open,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            # A context for each page, so that closing it ends all that the page has started.
            "playwright_context": f"page-{next(self._numbers)}",
            "playwright_context_kwargs": {
                "proxy": _NOWHERE,
                "service_workers": "block",
                "accept_downloads": False,
                "user_agent": (request.headers.get(b"User-Agent") or b"").decode("latin-1") or None,
            },
        }
        try:
            await self._handler.download_request(Request(request.url, meta=meta))
            await tab.read()
        except Exception as error:  # a driver that has died raises a bare Exception
            cause = one_line(str(error).partition("\n")[0], 160)
            tab.end(IgnoreRequest(problems.BROWSER_FAILED(cause=cause)))

    async def _close(self) -> None:
        with suppress(Exception):  # Ctrl-C reaches the driver too, and may have ended it
            await asyncio.wait_for(self._handler.close(), _CLOSE_SECONDS)


def _launch_options(given: dict[str, Any], program: str) -> dict[str, Any]:
    """PLAYWRIGHT_LAUNCH_OPTIONS may add to the options, and cannot give the browser a network."""
    ours = {"proxy": _NOWHERE, "args": [*given.get("args", ()), *_ARGUMENTS]}
    return {"executable_path": program, "handle_sigint": False} | given | ours
