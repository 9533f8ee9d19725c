"""The page of settings, in a browser and from an empty folder."""

import os
import re
import signal
import stat
import tomllib
from contextlib import chdir

import pytest
from playwright.sync_api import expect
from scrapy.settings import Settings

from freshcrawl.config.config import Config
from freshcrawl.config.layers import apply_layers
from freshcrawl.errors import ConfigError
from freshcrawl.web.console import settings_form
from freshcrawl.web.console.settings_form import Access, CmsForm
from tests.support.browser import logged_in
from tests.support.console import Operator
from tests.support.databases import PASSWORD, USER
from tests.support.inboxes import SECRET, Webhook
from tests.support.servers import wait_until
from tests.support.unattended import crawls, is_running, unattended
from tests.support.wordpress import WordPress

WORDS = {
    "en": ("Connect your CMS", "Test", "Save", "The test failed", "The test passed", "Send a test"),
    "zh": ("连接 CMS", "测试连接", "保存", "测试未通过", "测试通过", "发送测试消息"),
}


@pytest.fixture(scope="module")
def wordpress(mariadb, tmp_path_factory):
    with WordPress(tmp_path_factory.mktemp("wordpress"), mariadb.new_database()) as site:
        yield site


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("zh", 360)])
def test_a_newcomer_connects_wordpress_and_alerts_and_it_runs_by_itself(
    browser, wordpress, mariadb, project, site, new_site, language, width
):
    connect, test, save, failed, passed, send = WORDS[language]
    webhook = Webhook(new_site())
    wordpress.empty()
    site.news(2)
    with unattended(project.folder) as serve:
        size = {"width": width, "height": 800}
        page = logged_in(browser, serve.served.url, locale=language, viewport=size)
        page.get_by_role("link", name=connect).click()
        form = page.locator("#cms")
        expect(form.locator("[name=password]")).to_be_hidden()
        if language == "en":
            password, typo, right = PASSWORD, "database", wordpress.target.address.database
            form.locator("[name=cms]").select_option("database:wordpress")
            fields = {"server": f"127.0.0.1:{mariadb.port}", "database": "typo", "user": USER}
        else:
            user, _, password = wordpress.api_user("editor").partition(":")
            typo, right = "user", user
            form.locator("[name=cms]").select_option("api:wordpress")
            fields = {"address": f"{wordpress.url}/wp-admin/edit.php?a=1", "user": "typo"}
        for name, value in (fields | {"password": password}).items():
            form.locator(f"[name={name}]").fill(value)
        form.get_by_role("button", name=save, exact=True).click()
        expect(form).to_contain_text(failed)
        expect(form.locator(".findings .hint")).to_contain_text("FRESHCRAWL_CMS_URL")
        assert not (project.folder / "freshcrawl.toml").exists()

        # The password need not be typed again, although no page holds it.
        form.locator(f"[name={typo}]").fill(right)
        form.get_by_role("button", name=test, exact=True).click()
        expect(form).to_contain_text(passed)
        assert password not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        form.get_by_role("button", name=save, exact=True).click()
        expect(page.locator(".banner.good")).to_contain_text("CMS")
        assert stat.S_IMODE((project.folder / "freshcrawl.toml").stat().st_mode) == 0o600

        page.fill("#webhook [name=url]", webhook.url)
        page.click("#webhook button")
        page.get_by_role("button", name=send).click()
        expect(page.locator("#alerts .level-ok")).to_be_visible()
        [message] = webhook.take()
        assert ("测试消息" if language == "zh" else "a test") in message
        assert SECRET not in page.content()
        page.fill("#options [name=digest]", "00:00")
        page.click("#options button")
        assert "24" in wait_until(webhook.take, "the digest")[0]
        page.click(".destinations button")
        expect(page.locator("#options")).to_have_count(0)

        page.goto("/")
        expect(page.get_by_role("link", name=connect)).to_have_count(0)
        page.context.close()
        project.source("news", site)
        query = "SELECT ID FROM wp_posts WHERE post_type = 'post' AND post_status = 'publish'"
        wait_until(lambda: len(wordpress.sql(query)) == 2, "the posts")

        [crawl] = crawls(serve.pid)
        if language == "zh":
            operator, second = Operator(serve.served), f"http://localhost:{wordpress.port}"
            operator.log_in()
            # The overview tells of a site that is down, with no alerts and nothing to publish.
            (closed := wordpress.folder / ".maintenance").write_text("<?php $upgrading = time();")
            wait_until(lambda: "waits for the CMS" in operator.get("/").text, "the warning")
            closed.unlink()
            wait_until(lambda: "waits for the CMS" not in operator.get("/").text, "its end")

            wordpress.empty()  # so that under another name it is a second site
            typed = {"address": second, "password": password, "action": "save"}
            assert operator.submit(operator.get("/settings"), "/settings/cms", typed).status == 200
            assert operator.get("/source?name=news").texts(".figure dd")[2] == "0"
            [crawl] = wait_until(lambda: crawls(serve.pid) - {crawl}, "the crawl for that site")
        os.kill(serve.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(crawl), "the crawl to stop with its server")
    assert not re.search(f"Traceback|{SECRET}|{password}", serve.log.read_text())


@pytest.mark.slow
def test_the_page_opens_when_the_address_is_malformed_and_says_what_overrides_it(project):
    with unattended(project.folder, FRESHCRAWL_CMS_URL="mysql://u:hunter2@127.0.0.1") as serve:
        operator = Operator(serve.served)
        assert operator.log_in().select('main a[href="/settings"]')
        page = operator.get("/settings")
    assert "The environment variable FRESHCRAWL_CMS_URL is set" in page.text
    assert "names no database" in page.text and "hunter2" not in page.body
    assert not page.select("button[value=save]")


def saved(folder, form):
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCRAPY_SETTINGS_MODULE", "freshcrawl.settings")
        settings = Settings()
        settings.setmodule("freshcrawl.settings", "project")
        settings_form.save(settings, form.changes())
        apply_layers(settings)
        return Config.from_settings(settings)


ODD = {"user": "站长@a:b", "password": " p@ss/%41?#\"\\'密 "}


@pytest.mark.parametrize(
    "form",
    [
        CmsForm(
            Access.DATABASE, "dedecms", server="[::1]:3307", database="站 1", prefix="d_", **ODD
        ),
        CmsForm(Access.DATABASE, "", "my.toml", database="a", query="ssl_ca=/ca.pem"),
        CmsForm(Access.API, "wordpress", address="http://blog.test/a/", allow_http=True, **ODD),
        CmsForm(Access.SCRIPT, "zblog-api", address="https://a.test/x.php", query="k=1", **ODD),
        CmsForm(Access.SCRIPT, "zblog-api", address="https://a.test/x.php", password="only"),
        CmsForm(),
    ],
)
def test_what_is_saved_reads_back_the_same_and_the_rest_of_the_file_stays(tmp_path, form):
    file = tmp_path / "freshcrawl.toml"
    file.write_text('# ours\nCms-Profile = "typecho"  # why\n\n[dedup]\nnear = false  # slow\n')
    config = saved(tmp_path, form)
    assert CmsForm.of(config, {"dedecms", "wordpress", "zblog-api"}) == form
    text = file.read_text("utf-8")
    assert re.findall("# .*", text) == ["# ours", "# why", "# slow"]
    assert tomllib.loads(text)["dedup"] == {"near": False}


@pytest.mark.parametrize(
    ("form", "problem"),
    [
        (CmsForm(Access.API, "wordpress", address="http://a.test", **ODD), "tick the box"),
        (CmsForm(Access.API, "wordpress", address="u:p@a.test", **ODD), "their own fields"),
        (CmsForm(Access.API, "wordpress", address="ftp://a.test", **ODD), "the site's address"),
        (CmsForm(Access.DATABASE, "zblog", server="http://a/", database="a"), "looks like 127"),
        (CmsForm(Access.DATABASE, "zblog"), "the name of the database"),
    ],
)
def test_a_mistake_in_the_form_is_named(form, problem):
    with pytest.raises(ConfigError, match=problem):
        form.changes()
