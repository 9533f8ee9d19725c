import re

from playwright.sync_api import expect

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.review import search
from tests.support import prose
from tests.support.site import Reply, article_html, list_html


def verdict_on(operator, title):
    return search(operator.served.service.gate, title)[0].verdict


def test_review_by_keyboard_singly_and_in_bulk(operator, open_page):
    page = open_page(operator)
    page.goto("/review")
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("a")
    expect(page.locator(".current")).to_contain_text("Mill turns again")
    assert verdict_on(operator, "开放夜间阅览") == "new"
    for key in "xkx":
        page.keyboard.press(key)
    expect(page.locator("#choose-all")).to_be_checked()
    page.keyboard.press("r")
    expect(page.get_by_role("alert")).to_contain_text("out of view")
    assert verdict_on(operator, "Mill turns") == "review"
    page.keyboard.press("Enter")
    expect(page.locator(".decided li")).to_have_text([re.compile("” was rejected")] * 2)
    assert verdict_on(operator, "Mill turns") == verdict_on(operator, "the pier") == "duplicate"


def test_review_in_bulk_needs_no_script(operator, open_page):
    page = open_page(operator, java_script_enabled=False)
    page.goto("/review")
    for box in page.locator("input[form=bulk]").all()[:2]:
        box.check()
    page.get_by_role("button", name="Accept selected").click()
    expect(page.locator(".decided li")).to_have_text([re.compile("” was accepted")] * 2)


def test_a_site_is_added_previewed_and_crawled_in_chinese(newcomer, open_page, site, tmp_path):
    paths = [f"/news/2026/{number}.html" for number in range(101, 106)]
    site.replies["/"] = Reply(list_html(paths))
    for path in paths:
        site.replies[path] = Reply(article_html(f"港口新闻第{path[11:14]}期"))
    page = open_page(newcomer, locale="zh-CN")
    page.fill("input[name=url]", site.url())
    page.get_by_role("button", name="添加网站").click()
    expect(page.locator(".samples h3").first).to_contain_text("港口新闻")
    assert not (tmp_path / "seeds").exists()
    page.fill("input[name=name]", "港口")
    page.get_by_role("button", name="保存并采集").click()
    expect(page.locator(".figure dd")).to_have_text(["6", "5", "0", "0", "0", "0"])
    page.get_by_role("link", name="查看文章").click()
    expect(page.locator(".entries .verdict-new")).to_have_count(5)
    assert (tmp_path / "seeds" / "港口.toml").exists()


def test_crawled_markup_stays_text_and_only_the_reader_loads_its_picture(newcomer, open_page, site):
    markup = f'"><img src="{site.url("/i.png")}" onerror="ran=1"><script>ran=1</script>'
    gate, text = newcomer.served.service.gate, prose.text(1)
    escaped = markup.replace("<", "&lt;")
    for _ in range(2):  # rows of another program, which nothing has sanitised
        gate.target.insert(Article(markup, f"{text}{markup}<p>{escaped}</p>", "javascript:ran=1"))
    cleanup.plan(gate, DedupOptions())
    excerpt = Article(markup, prose.text(1, count=2), f"https://b.example/{markup}", source=markup)
    assert gate.publish(excerpt).kind == "review"
    page = open_page(newcomer)
    for path in ("/articles", "/review", "/duplicates", "/article?id=1", f"/articles?q={markup}"):
        page.goto(path)
        assert page.evaluate("window.ran") is None
        foreign = "main img, main script:not([src^='/static/']), a[href^=javascript]"
        assert page.locator(foreign).count() == 0
        assert "<script>ran=1</script>" in page.locator("main").inner_text(), path
    assert [hit.path for hit in site.hits] == ["/i.png"]
