"""An editor reviews and cleans up in a browser, on a plain table and on WordPress."""

from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from freshcrawl.database.address import CmsConfig
from freshcrawl.messages.translation import Language
from freshcrawl.targets.base import PostState
from freshcrawl.web.console.localizer import Localizer
from tests.support.browser import logged_in
from tests.support.prose import article, reworded, text, title
from tests.support.serving import serving
from tests.support.wordpress import WordPress

expect.set_options(timeout=60_000)
DOCUMENTED = "SELECT, INSERT, UPDATE, DELETE, CREATE, INDEX, ALTER, DROP"


class Editor:
    """A person at a browser, who finds each button by its words in their language."""

    def __init__(self, browser, served, language):
        self.page = logged_in(browser, served.url, locale=language)
        self.t = Localizer(Language(language), None, 0)
        self.gate = served.service.gate

    def words(self, code, **values):
        return self.t(code, **values).striptags()

    def press(self, code, within=None, **values):
        scope = within or self.page
        scope.get_by_role("button", name=self.words(code, **values), exact=True).click()

    def expect(self, selector, code, **values):
        expect(self.page.locator(selector)).to_contain_text(self.words(code, **values))

    def card(self, words):
        return self.page.locator(".comparison", has_text=words)

    def published(self):
        rows = self.gate.target.rows.scan()
        return [row.title for row in rows if row.state is PostState.PUBLISHED]

    def edit(self, row_id, title):
        row = self.gate.target.rows.read(row_id)
        self.gate.target.update(row_id, article(0, title=title, content=row.content, url=None))


@pytest.fixture(params=[("en", "table"), ("zh", "wordpress")], ids="-".join, scope="module")
def editor(request, browser, tmp_path_factory):
    (language, cms), folder, settings = request.param, tmp_path_factory.mktemp("review"), {}
    with ExitStack() as stack:
        if cms == "wordpress":
            server = request.getfixturevalue("mariadb")
            site = stack.enter_context(WordPress(folder / "site", server.new_database()))
            site.empty()
            name = CmsConfig(site.target.url).address.database
            server.admin(f"CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'pw'")
            server.admin(f"GRANT {DOCUMENTED} ON {name}.* TO {name}@'127.0.0.1'")
            url = server.url(name, name, "pw")
            settings = {"FRESHCRAWL_CMS_URL": url, "FRESHCRAWL_CMS_PROFILE": "wordpress"}
        editor = Editor(browser, stack.enter_context(serving(folder, **settings)), language)
        stack.callback(editor.page.context.close)
        if cms == "wordpress":
            code = "return wp_update_post(['ID' => $id, 'post_title' => $title]);"
            editor.edit = lambda id, title: site.php(code, id=id, title=title)
        errors = []
        editor.page.on("pageerror", errors.append)
        yield editor
        assert errors == []


def test_an_update_is_decided_as_it_was_seen(editor):
    page, gate = editor.page, editor.gate
    first = article(1, title="Ferry returns", content=text(1) + '<img src="/old.png">')
    row_id = gate.publish(first).article_id
    editor.edit(row_id, "Our ferry returns")
    update = replace(first, title="Ferry returns today", content=text(1) + '<img src="/new.png">')
    gate.publish(update)
    page.goto("/review")
    expect(page.locator(".pair h3")).to_have_text(["Ferry returns today", "Our ferry returns"])
    expect(page.locator(".own h3 mark")).to_contain_text("today")
    images = ["origin.example/new.png", "origin.example/old.png"]
    expect(page.locator(".own-images a")).to_have_text(images)

    gate.publish(replace(update, title="Buy cheap pills"))
    editor.press("review.take_update")
    editor.expect("[role=alert]", "review.changed", title="Buy cheap pills")
    editor.edit(row_id, "Our ferry is back")
    editor.press("review.take_update")
    expect(page.locator(".pair h3")).to_have_text(["Buy cheap pills", "Our ferry is back"])
    assert "Our ferry is back" in editor.published()

    editor.press("review.take_update")
    editor.expect(".decided", "decided.updated", title="Buy cheap pills")
    assert "Buy cheap pills" in editor.published()
    editor.press("review.undo", page.locator(".decided"))
    editor.press("review.keep_edit")
    editor.expect(".decided", "decided.update_rejected", title="Our ferry is back")
    assert "Our ferry is back" in editor.published()


def test_keys_act_on_what_is_in_view_and_a_stale_page_shows_the_earlier_decision(editor):
    page, gate = editor.page, editor.gate
    for n in range(10, 15):
        gate.publish(article(n))
        url = f"https://origin.example/again/{n}"
        gate.publish(article(n, title=f"Repost {n}", url=url, content=reworded(n)))
    stale = page.context.new_page()
    for each in (stale, page):
        each.goto("/review")
    page.mouse.wheel(0, editor.card("Repost 12").bounding_box()["y"] - 80)
    expect(page.locator(".current")).to_contain_text("Repost 12")
    page.keyboard.press("a")
    editor.expect(".decided", "decided.published", title="Repost 12")
    expect(page.locator(".decided")).to_be_in_viewport()
    assert [each for each in editor.published() if "Repost" in each] == ["Repost 12"]
    page.keyboard.press("u")
    editor.expect("[role=status]", "notice.undone", n=1)
    assert "Repost 12" not in editor.published()

    editor.press("review.reject", editor.card("Repost 14"))
    editor.expect(".decided", "decided.rejected", title="Repost 14")
    for n in (13, 14):
        stale.locator(".comparison", has_text=f"Repost {n}").get_by_role("checkbox").check()
    stale.get_by_role("button", name=editor.words("review.accept_chosen")).click()
    rejected = editor.words("decided.rejected", title="Repost 14")
    expect(stale.get_by_role("alert")).to_contain_text(rejected)
    expect(stale.locator(".decided li")).to_have_count(1)
    assert [each for each in editor.published() if "Repost" in each] == ["Repost 13"]


def test_old_rows_are_compared_spared_cleaned_up_and_reviewed(editor):
    page, insert = editor.page, editor.gate.target.insert
    insert(article(20, title="Draft"), PostState.DRAFT)
    insert(article(20, "b", title="Only visible copy"))
    original = insert(article(21))
    for name in ("Spared", "Surplus"):
        insert(article(21, name.lower(), title=name))
    earlier = insert(article(22, title="Earlier"))
    insert(article(22, title="Doubtful", url="https://origin.example/b", content=reworded(22)))
    before = editor.published()

    def clean_up():
        expect(page.locator("#confirm")).to_be_hidden()
        editor.press("duplicates.clean")
        editor.press("duplicates.confirm")

    page.goto("/duplicates")
    editor.press("duplicates.audit")
    expect(page.locator(".status-done")).to_be_visible()
    page.goto("/duplicates")
    expect(page.locator(".pairs tbody tr")).to_contain_text(["Spared", "Surplus"])
    page.get_by_role("link", name=editor.words("duplicates.compare")).first.click()
    expect(page.locator(".pair h3")).to_have_text(["Spared", title(21)])
    editor.press("duplicates.spare")
    editor.expect(".decided", "decided.spared", title="Spared")
    editor.edit(original.id, "Original")
    clean_up()
    expect(page.locator(".status-failed")).to_be_visible()
    page.goto("/duplicates")
    expect(page.locator(".pairs .main")).to_contain_text(["Surplus", "Original"])
    clean_up()
    expect(page.locator(".status-done")).to_be_visible()
    assert set(before) - set(editor.published()) == {"Surplus", title(21)}

    page.goto("/duplicates")
    editor.expect("#cleanup", "duplicates.nothing")
    editor.press("duplicates.send")
    page.get_by_role("link", name=editor.words("task.sent_to_review", n=2)).click()
    editor.press("review.keep_both", editor.card("Only visible copy"))
    editor.expect(".decided", "decided.kept", title="Only visible copy")
    editor.press("review.unpublish", editor.card("Doubtful"), id=str(earlier.id))
    editor.expect(".decided", "decided.replaced_match", title="Doubtful")
    assert "Earlier" not in editor.published()
    editor.press("review.undo", page.locator(".decided"))
    editor.card("Doubtful").locator("button[value=reject]").click()
    editor.expect(".decided", "decided.unpublished", title="Doubtful")
    page.goto("/duplicates")
    expect(page.locator("#doubtful")).to_have_count(0)
    editor.press("duplicates.undo")
    expect(page.locator(".status-done")).to_be_visible()
    assert editor.published()[-4:] == ["Original", "Spared", "Surplus", "Earlier"]
