"""Every page that links lead to fits a small screen, and can be used with a thumb."""

from urllib.parse import parse_qs, urlsplit

import pytest

from freshcrawl.web.console.routes import ROUTES
from tests.support.browser import layout_faults

NO_PAGES = (
    "/static/",
    "/login",
    "/resend",
    "/articles/export",
    "/article/text",
    "/article/picture",
    "/source/copy",
)
AFTER_A_FORM = {"/sources/add", "/source/picker"}  # test_source_jobs.py checks these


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
        for width in (1130, 900, 360):
            faults[url, width] = layout_faults(page, width)
    page.context.clear_cookies()
    page.goto("/")
    faults["the login", 360] = layout_faults(page, 360)
    assert {place: found for place, found in faults.items() if found} == {}
    pages = {r.path for r in ROUTES if "GET" in r.methods and not r.path.startswith(NO_PAGES)}
    assert {path for path, *_ in seen} | AFTER_A_FORM == pages
