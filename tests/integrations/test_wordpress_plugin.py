"""The plugin, in a real WordPress, against the real gate."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.servers import require
from tests.support.serving import serving
from tests.support.site import paragraphs
from tests.support.wordpress import PASSWORD, WordPress


@pytest.fixture(scope="module")
def wordpress(mariadb, tmp_path_factory):
    with WordPress(tmp_path_factory.mktemp("wordpress"), mariadb.new_database()) as site:
        site.php("update_option('active_plugins', ['freshcrawl-gate/freshcrawl-gate.php']);")
        yield site


def gate_of(wordpress, folder):
    settings = {"FRESHCRAWL_CMS_URL": wordpress.target.url, "FRESHCRAWL_CMS_PROFILE": "wordpress"}
    return serving(folder, wordpress.gate_port, **settings)


@pytest.fixture
def gate(wordpress, tmp_path):
    with gate_of(wordpress, tmp_path) as served:
        yield served


def content(seed):
    return "".join(f"<p>{each}</p>" for each in paragraphs(seed, chinese=True))


def save(wordpress, seed, status="publish", **fields):
    """Save a post, and return its id and the status that it got."""
    post = {"post_title": f"{seed} & 标题", "post_content": content(seed), "post_status": status}
    code = "$id = wp_insert_post(wp_slash($post)); return [$id, get_post_status($id)];"
    return tuple(wordpress.php(code, post=post | fields))


def test_a_copy_stays_a_draft_until_it_is_rewritten_and_no_post_matches_itself(wordpress, gate):
    original, status = save(wordpress, "one")
    assert status == "publish"
    copy, status = save(wordpress, "one")
    assert status == "draft"
    assert save(wordpress, "one", ID=original) == (original, "publish")
    assert save(wordpress, "two", ID=copy) == (copy, "publish")
    assert wordpress.php("return get_post_meta($id, '_freshcrawl_match');", id=copy) == []
    assert save(wordpress, "one", post_type="page")[1] == "publish"


def test_of_two_equal_drafts_only_one_can_be_published(wordpress, gate):
    first, second = (save(wordpress, "drafts", "draft")[0] for _ in range(2))
    assert save(wordpress, "drafts", ID=first)[1] == "publish"
    assert save(wordpress, "drafts", ID=second)[1] == "draft"


def test_the_classic_editor_links_to_the_original(wordpress, gate):
    original, _ = save(wordpress, "classic")
    wordpress.log_in()
    form = wordpress.get("/wp-admin/post-new.php?classic")
    pattern = r"""name=['"](_wpnonce|post_ID|action|post_type)['"] value=['"](\w+)"""
    fields = dict(re.findall(pattern, form)) | {"post_title": "抄", "content": content("classic")}
    wordpress.get("/wp-admin/post.php", publish="Publish", **fields)
    page = wordpress.get(f"/wp-admin/post.php?classic&action=edit&post={fields['post_ID']}")
    link = f'<a href="{wordpress.url}/?p={original}">classic &amp; 标题</a>'
    assert f"Not published: the site already has this article. {link}" in page
    assert wordpress.php("return get_post_status($id);", id=fields["post_ID"]) == "draft"


def test_the_block_editor_links_to_the_original(wordpress, gate):
    original, _ = save(wordpress, "blocks")
    copy, _ = save(wordpress, "blocks", "draft")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium", "chromium"))
        page = browser.new_page()
        page.route(lambda url: not url.startswith(wordpress.url), lambda route: route.abort())
        login = {"log": "admin", "pwd": PASSWORD}
        page.request.post(f"{wordpress.url}/wp-login.php", form=login, max_redirects=0)
        page.goto(f"{wordpress.url}/wp-admin/post.php?action=edit&post={copy}")
        page.wait_for_function("wp.data.select('core/editor').getCurrentPostId()")
        page.evaluate(
            "wp.data.dispatch('core/editor').editPost({status: 'publish'});"
            "wp.data.dispatch('core/editor').savePost()"
        )
        link = page.locator(".components-notice.is-error a")
        expect(link).to_have_attribute("href", f"{wordpress.url}/?p={original}", timeout=60_000)
        browser.close()
    assert wordpress.php("return get_post_status($id);", id=copy) == "draft"


def test_with_the_gate_down_a_copy_is_published_and_the_sweep_takes_it_back(wordpress, tmp_path):
    with gate_of(wordpress, tmp_path):
        original, _ = save(wordpress, "outage")
    copy, status = save(wordpress, "outage")
    assert status == "publish"
    with gate_of(wordpress, tmp_path):
        assert save(wordpress, "outage", ID=original)[1] == "publish"
    with ArticleGate.open(wordpress.target) as gate:
        sweep(gate, DedupOptions())
    statuses = wordpress.php("return array_map('get_post_status', $ids);", ids=[original, copy])
    assert statuses == ["publish", "draft"]
