"""Every page that links lead to fits a small screen, and can be used with a thumb."""

from urllib.parse import parse_qs, urlsplit

import pytest

from freshcrawl.web.console.routes import ROUTES

PHONE, THUMB = 360, 44
NO_PAGES = (
    "/static/",
    "/login",
    "/resend",
    "/articles/export",
    "/article/text",
    "/article/picture",
)
FAULTS = """thumb => {
  document.querySelectorAll("details").forEach((each) => (each.open = true));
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
  return faults;
}"""


@pytest.mark.parametrize("locale", ["en", "zh-CN"])
def test_every_page_fits_a_phone_and_a_tablet(operator, open_page, locale):
    page = open_page(operator, locale=locale)
    updated = operator.get("/articles?verdict=updated").select("a.title")[0].get("href")
    audit = operator.finished(operator.submit(operator.get("/duplicates"), "/duplicates/audit"))
    waiting, seen, faults = [audit.path, updated, "/"], set(), {}
    while waiting:
        address = urlsplit(url := waiting.pop(0))
        kind = address.path, *sorted(parse_qs(address.query).keys() & {"name", "id", "run"})
        if kind in seen or address.path.startswith(NO_PAGES) or "lang=" in url:
            continue
        seen.add(kind)
        page.goto(url)
        waiting += page.eval_on_selector_all(
            "a[href^='/']", "all => all.map(each => each.getAttribute('href'))"
        )
        for width in (1130, 900, PHONE):
            page.set_viewport_size({"width": width, "height": 700})
            faults[url, width] = page.evaluate(FAULTS, THUMB if width == PHONE else 0)
    assert {place: found for place, found in faults.items() if found} == {}
    pages = {r.path for r in ROUTES if "GET" in r.methods and not r.path.startswith(NO_PAGES)}
    assert {path for path, *_ in seen} == pages
