"""Debian's Chromium, which may reach the server under test and nothing else."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.servers import require
from tests.support.serving import TOKEN

_OFFLINE = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    program = require("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


def logged_in(browser, url, **options):
    """Return a page of a new context, at the overview."""
    page = browser.new_context(base_url=url, **options).new_page()
    page.goto("/")
    page.fill("input[name=token]", TOKEN)
    page.keyboard.press("Enter")
    page.wait_for_selector(".rail")
    return page
