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
_PHONE_WIDTH, _THUMB = 360, 44
_FAULTS = """thumb => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((each) => (each.open = true));
  const width = document.documentElement.clientWidth, faults = [];
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (const each of document.querySelectorAll("a, button, input, select, textarea, summary")) {
    if (!each.checkVisibility() || each.closest("svg")) continue;
    const isBox = each.matches("[type=checkbox], [type=radio]");
    const box = (isBox ? (each.labels[0] ?? each) : each).getBoundingClientRect();
    const sentence = each.matches("a") && getComputedStyle(each).display === "inline"
      && each.parentElement.innerText.trim() !== each.innerText.trim();
    const name = each.outerHTML.slice(0, 120);
    if (box.left < 0 || box.right > width + 0.5) faults.push(`off the screen: ${name}`);
    if (!sentence && Math.min(box.width, box.height) < thumb - 0.5) faults.push(`small: ${name}`);
  }
  closed.forEach((each) => (each.open = false));
  return faults;
}"""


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


def layout_faults(page, width=_PHONE_WIDTH):
    """Return what does not fit a screen so wide, and on a phone what is too small for a thumb."""
    page.set_viewport_size({"width": width, "height": 700})
    return page.evaluate(_FAULTS, _THUMB if width <= _PHONE_WIDTH else 0)
