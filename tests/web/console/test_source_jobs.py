"""A webmaster's jobs with sources, in a browser, from an empty folder."""

import sqlite3
import tomllib
from contextlib import closing
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from freshcrawl.messages.translation import Language
from freshcrawl.web.console.localizer import Localizer
from tests.support.browser import layout_faults, logged_in
from tests.support.site import Reply, list_html, paragraphs

PASSWORD = 's3"cr&t'
ADVERT = "Join our club (free!) and get 10% off"
SLOGAN = "本站推荐，好物不停"
LOGIN = '<form method="post"><input name="who"><input type="password" name="word"></form>'
PAGE = """<!doctype html><html><head><title>Harbour Post</title>
<link rel="stylesheet" href="/site.css"><script src="/site.js"></script>
<meta http-equiv="refresh" content="0; url=/away"></head>
<body onload="parent.ran = 1"><script>parent.ran = 1</script>
<div class="top"><h1>Harbour Post</h1><a href="/away">Offers</a></div>
<div class="story" id="story-10{n}"><div class="head"><b>Ferry number {n} sails</b></div>
<div class="about"><span>{n} min</span><span>2025-03-0{n}</span><i>Ann Lee {n}</i></div>
<div class="text">{before}<div class="box"><p>Try Bolo tea, which is the best in town.</p></div>
<p>{advert}</p><p>{slogan}</p>{after}</div></div>
<img src="{console}/sources?from=page" onerror="parent.ran = 1"><iframe src="/away"></iframe>"""


def members_site(site, console):
    """Five articles that answer 403 to guests. Their headline is not the one that is guessed."""

    def log_in(hit):
        is_right = dict(parse_qsl(hit.body.decode())) == {"who": "wen", "word": PASSWORD}
        member = Reply(b"", 302, {"Location": "/", "Set-Cookie": "member=1"})
        return member if is_right else Reply(LOGIN)

    def for_members(html):
        return lambda hit: Reply(html) if hit.headers["Cookie"] == "member=1" else Reply("no", 403)

    paths = [f"/news/10{n}.html" for n in range(1, 6)]
    site.replies |= {"/login": log_in, "/": for_members(list_html(paths))}
    site.put("/site.css", ".head { font-size: 28px }", Content_Type="text/css")
    for n, path in enumerate(paths, 1):
        text = [f"<p>{each}</p>" for each in paragraphs(path)]
        parts = {"before": "".join(text[:2]), "after": "".join(text[2:]), "console": console}
        site.replies[path] = for_members(PAGE.format(n=n, advert=ADVERT, slogan=SLOGAN, **parts))


class Webmaster:
    def __init__(self, page, language):
        self.page, self.localizer = page, Localizer(language, None, 0)
        self.seen, self.asked, self.errors = [], [], []
        page.on("request", lambda request: self.asked.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(error))

    def t(self, code, **values):
        return self.localizer(code, **values).striptags()

    def press(self, code, role="button", **values):
        self.seen.append(self.page.content())
        target = self.page.locator("main").get_by_role(
            role, name=self.t(code, **values), exact=True
        )
        with self.page.expect_navigation():
            target.first.click()

    def type(self, **fields):
        for name, text in fields.items():
            self.page.locator(f'[name="{name.replace("__", ".")}"]').last.fill(text)

    def click(self, part, text):
        self.page.wait_for_selector("iframe[data-ready]")
        self.page.get_by_label(self.t(f"part.{part}"), exact=True).check()
        with self.page.expect_navigation():
            self.page.frame_locator("iframe").get_by_text(text).first.click()

    def sees(self, selector, code, **values):
        text = self.t(code, **values)
        expect(self.page.locator(selector).filter(has_text=text).first).to_be_visible()

    def fits_a_phone(self):
        assert layout_faults(self.page) == []
        self.page.set_viewport_size({"width": 1280, "height": 800})


@pytest.mark.parametrize("language", Language)
def test_a_site_is_added_corrected_renamed_and_removed(newcomer, browser, site, tmp_path, language):
    members_site(site, newcomer.served.url)
    page = logged_in(browser, newcomer.served.url, locale=language.value)
    user, file = Webmaster(page, language), tmp_path / "seeds" / "harbour.toml"

    def rows(columns="title, content"):
        with closing(
            sqlite3.connect(newcomer.served.service.config.cms.url.partition(":///")[2])
        ) as db:
            return db.execute(f"SELECT {columns} FROM cs_article ORDER BY source_url").fetchall()

    # The refusal leads to the form for a login, and a mistake there keeps the password.
    page.goto("/sources")
    user.type(url=site.url())
    user.press("sources.add")
    expect(page.get_by_role("alert")).to_contain_text("403")
    expect(page.locator("[name=url]")).to_have_value(site.url())
    user.type(login__url="log in", login__user="wen", login__password=PASSWORD)
    user.press("adding.again")
    user.fits_a_phone()
    user.type(login__url=site.url("/login"))
    user.press("sources.add")
    expect(page.locator(".samples h3")).to_have_count(3)
    user.type(name="harbour")
    user.fits_a_phone()
    user.press("proposal.save_and_crawl")
    expect(page.locator(".figure dd").nth(1)).to_have_text("5")
    expect(page.locator(".status-done")).to_be_visible()
    assert tomllib.loads(file.read_text())["login"]["password"] == PASSWORD
    assert ("文章" in file.read_text()) is (language is Language.ZH)
    assert all("Ferry" not in title and "Bolo" in text and ADVERT in text for title, text in rows())

    # A pasted sentence becomes a line to remove, and Preview keeps what is not saved.
    page.goto("/source?name=harbour")
    saved = file.read_text()
    user.type(extract__remove=f"{SLOGAN}\n.nothing", url=site.url("/news/101.html"))
    user.press("source.save_rules")
    user.press("source.as_lines")
    user.sees("#result .warn", "tried.nothing")
    expect(page.locator("#result .prose")).not_to_contain_text(SLOGAN)
    expect(page.locator('[name="extract.remove"]')).to_have_value(".nothing")
    user.fits_a_phone()

    user.type(extract__remove="")
    user.press("picker.title")
    for part, text in [("title", "Ferry"), ("published", "2025"), ("author", "Ann Lee")]:
        user.click(part, text)
    user.click("content", paragraphs("/news/101.html")[0])
    user.click("remove", "Offers")
    user.sees("[role=alert]", "picker.no_outside")
    user.click("remove", "Bolo")
    user.click("remove", "Join our club")
    expect(page.locator("#result h3")).to_have_text("Ferry number 1 sails")
    expect(page.locator("#others li").first).to_contain_text("Ann Lee")
    expect(page.frame_locator("iframe").locator("[data-mark=remove]")).to_have_count(3)
    expect(page.locator("#picked small")).to_have_text([user.t("picker.fits", fits=5, n=5)] * 7)
    expect(page.frame_locator("iframe").locator(".head")).to_have_css("font-size", "28px")
    assert page.evaluate("window.ran") is None and file.read_text() == saved
    assert not [url for url in user.asked if url.endswith(("/away", "site.js", "from=page"))]
    user.fits_a_phone()

    user.press("source.save_rules")
    user.press("source.read_again")
    expect(page.locator(".status-done")).to_be_visible()
    for n, (title, text) in enumerate(rows(), 1):
        assert (title, text.count("<p>")) == (f"Ferry number {n} sails", 5)

    page.goto("/source?name=harbour")
    user.press("form.categories", "link")
    page.get_by_role("button", name=user.t("pair.add")).click()
    user.type(**{"cms.categories": "港口", "cms.categories:value": "Port"})
    user.press("source.save_rules")
    user.fits_a_phone()
    user.press("form.pace", "link")
    user.type(cms__per_day="20", cms__hours="late")
    user.press("source.save_rules")
    user.type(cms__hours="8-22")
    user.press("source.save_rules")
    cms = tomllib.loads(file.read_text())["cms"]
    assert (cms["categories"], cms["per_day"], cms["hours"]) == ({"港口": "Port"}, 20, "8-22")
    user.press("form.access", "link")

    user.press("managing.title", "link")
    user.type(new_name="港口")
    user.press("managing.rename")
    user.sees("[role=status]", "notice.renamed")
    expect(page.locator(".entries li")).to_have_count(5)
    user.press("managing.title", "link")
    user.fits_a_phone()
    page.get_by_label(user.t("managing.unpublish", n=5)).check()
    user.press("managing.remove_named", name="港口")
    user.sees("[role=status]", "removed.done")
    assert rows("status") == [("draft",)] * 5 and not list(file.parent.glob("*.toml"))
    assert not [html for html in user.seen if "cr&amp;t" in html] and not user.errors
    page.context.close()
