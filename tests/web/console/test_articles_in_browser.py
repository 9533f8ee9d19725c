"""The jobs about articles, done in Chromium with no terminal."""

import base64
import csv
import io
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from freshcrawl.dedup.article import Article
from freshcrawl.messages.translation import Language
from freshcrawl.web.console.localizer import Localizer
from tests.support import prose
from tests.support.browser import logged_in
from tests.support.console import at_console
from tests.support.gates import column, run
from tests.support.serving import TOKEN
from tests.support.site import article_html, list_html, paragraphs

ZONE = "Pacific/Kiritimati"  # 14 hours ahead of UTC
PICTURE = base64.b64decode("R0lGODdhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=")
RICH = (
    '<img src="/pier.gif"><table><tr><th>航线</th><th>票价</th></tr><tr><td>北码头</td>'
    "<td>十二元</td></tr></table><pre><code>if tide:\n    sail()</code></pre>"
)
TITLES = [
    "北码头夜航渡轮恢复运行",
    "城南图书馆延长开放时间",
    "百年石拱桥修缮完工",
    "渔港早市迁入新址",
]


@pytest.fixture
def owner(tmp_path, site):
    """Someone at the console of a site with one source, which downloads its pictures."""
    paths = [f"/news/2026/{number}.html" for number in range(101, 105)]
    site.put("/", list_html(paths))
    site.put("/pier.gif", PICTURE, Content_Type="image/gif")
    for path, title in zip(paths, TITLES, strict=True):
        body = paragraphs(title, 5, chinese=True)
        body[2] += f"</p>{RICH}<p>" * (title == TITLES[0])
        site.put(path, article_html(title, body))
    (tmp_path / "seeds").mkdir()
    rules = f'start_urls = ["{site.url()}"]\n[images]\ndownload = true\n'
    (tmp_path / "seeds" / "harbour.toml").write_text(rules)
    addresses = {
        "FRESHCRAWL_IMAGES_URL": "/uploads/",
        "FRESHCRAWL_SITE_URL": "https://cms.example/a/{id}.html",
    }
    with at_console(tmp_path, **addresses) as operator:
        yield operator


@pytest.mark.parametrize("language", list(Language))
def test_articles_are_read_exported_restored_rolled_back_and_fetched_again(
    open_page, owner, site, language
):
    page = open_page(owner, locale=language, timezone_id=ZONE)
    gate = owner.served.service.gate

    def t(code, **values):
        return Localizer(language, None, 0)(code, **values).striptags()

    def press(code, role="button", **values):
        page.get_by_role(role, name=t(code, **values), exact=True).last.click()

    def open_article(words):
        press("nav.articles", "link")
        page.fill("input[name=q]", words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.locator("a.title").click()

    def roll_back():
        press("runs.roll_back")
        press("runs.confirm")
        expect(page.get_by_role("status")).to_contain_text(t("runs.done"))

    press("nav.sources", "link")
    press("sources.crawl")
    press("source.all_articles", "link")
    today = datetime.now(ZoneInfo(ZONE)).date()
    press("articles.arrived_on", "link", day=today)
    expect(page.locator("a.title")).to_have_count(4)
    with page.expect_download() as download:
        press("articles.export_csv", "link")
    exported = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert sorted(line["title"] for line in exported) == sorted(TITLES)

    site.take_hits()
    open_article("渡輪 北碼頭")
    frame = page.frame_locator(".reader")
    expect(frame.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(frame.locator("td")).to_have_text(["北码头", "十二元"])
    assert frame.locator("pre").inner_text() == "if tide:\n    sail()" and site.hits == []
    rows = dict(zip(column(gate, "title"), column(gate, "id"), strict=True))
    in_cms = page.get_by_role("link", name=t("article.in_cms"))
    expect(in_cms).to_have_attribute("href", f"https://cms.example/a/{rows[TITLES[0]]}.html")

    old = gate.target.rows.read(rows[TITLES[1]])
    gate.publish(Article(old.title, f"{old.content}<p>周一闭馆</p>", old.source_url))
    open_article(f"{TITLES[1]}_港口网")
    press("versions.compare", "link")
    expect(page.locator(".match mark")).to_have_text(["周一闭馆"])
    page.context.clear_cookies()  # the login ends while the page is open
    with page.expect_response(lambda answer: answer.status == 401):
        press("versions.restore")
    page.fill("input[name=token]", TOKEN)
    press("unsent.log_in_and_send")
    expect(page.get_by_role("status")).to_have_text(t("notice.version_restored", n=1))
    assert gate.target.rows.read(old.id).content == old.content

    run(gate, f"UPDATE cs_article SET title = '编辑改过' WHERE id = {rows[TITLES[2]]}")
    press("nav.runs", "link")
    page.locator("a.title", has_text=t("run_kind.crawl")).click()
    expect(page.locator(".step-unpublish")).to_have_count(3)
    expect(page.locator("li:has(.step-spare)")).to_contain_text(TITLES[2])
    roll_back()
    expect(page.locator(".steps .reason")).to_contain_text("编辑" if language == "zh" else "editor")
    assert sorted(column(gate, "status")) == ["draft", "draft", "draft", "published"]
    press("runs.take_back", "link")
    roll_back()
    assert column(gate, "status") == ["published"] * 4

    lost = gate.target.rows.read(rows[TITLES[3]])
    run(gate, f"DELETE FROM cs_article WHERE id = {lost.id}")
    open_article(lost.source_url)
    expect(page.locator(".badge")).to_have_text(t("record.deleted"))
    press("article.fetch_again")
    press("source.all_articles", "link")
    assert column(gate, "content").count(lost.content) == 1


def test_nothing_runs_in_the_reader_even_if_the_cleaner_lets_it_through(
    browser, newcomer, site, monkeypatch
):
    ran = f"top.ran = 1; fetch('{site.url('/ran')}')"
    markup = (
        f'{prose.text(1)}<script>{ran}</script><img src="data:," onerror="{ran}">'
        f'<iframe src="{site.url("/frame")}"></iframe>'
        f'<meta http-equiv="refresh" content="0; url={site.url("/away")}">'
    )
    gate = newcomer.served.service.gate
    gate.target.insert(Article("Unsanitised", markup))
    gate.indexer.reconcile()
    cleaned = newcomer.get("/article/text?id=1")
    assert not cleaned.select("script, iframe, [onerror], [http-equiv]") and cleaned.select("aside")
    monkeypatch.setattr(
        "freshcrawl.web.console.views.articles.readable_html", lambda html, *_: html
    )
    page = logged_in(browser, newcomer.served.url)
    for path in ("/article?id=1", "/article/text?id=1"):
        page.goto(path)
        assert page.evaluate("window.ran") is None and page.url.endswith(path)
    assert page.locator("script").count() == 1 and site.hits == []
    page.context.close()
