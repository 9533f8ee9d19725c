"""The gate on a real WordPress, through its REST API."""

import base64
import json
import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.post import LocalFile, PostOptions
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, decision_log, review
from freshcrawl.gate.maintenance.sweep import sweep
from freshcrawl.targets.base import PostState
from freshcrawl.targets.remote.checks import check_site
from freshcrawl.targets.remote.client import SiteClient
from tests.support.console import at_console
from tests.support.faulty_proxy import FaultyProxy, once
from tests.support.prose import article, text, title
from tests.support.wordpress import WordPress

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
WHOLE = PostOptions("科技 & 数码", True, ("tags", "summary", "cover", "extra"), slug=True)
PLAYER = '<iframe src="https://www.youtube.com/embed/abc"></iframe>'


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def installed(mariadb, tmp_path_factory):
    with WordPress(tmp_path_factory.mktemp("wordpress"), mariadb.new_database()) as site:
        site.logins = {role: site.api_user(role) for role in ("editor", "author", "contributor")}
        (site.folder / "wp-content" / "mu-plugins" / "price.php").write_text(
            "<?php register_post_meta('post', 'price', ['single' => 1, 'show_in_rest' => true]);"
        )
        yield site


@pytest.fixture
def wordpress(installed):
    installed.empty()
    return installed


@pytest.fixture
def proxy(wordpress):
    with FaultyProxy(wordpress.port) as started:
        yield started


@pytest.fixture
def config(wordpress, proxy, tmp_path):
    def of(role="editor", options="", catalog=f"sqlite:///{tmp_path}/catalog.sqlite3"):
        login = wordpress.logins.get(role, role)
        return CmsConfig(f"wordpress+http://{login}@{proxy.host}/{options}", catalog_url=catalog)

    return of


@pytest.fixture
def open_gate(config):
    with ExitStack() as stack:
        yield lambda *args, **more: stack.enter_context(
            ArticleGate.open(config(*args, **more), restart_seconds=0)
        )


def test_the_console_links_to_a_post_and_tells_what_became_of_it(wordpress, config, tmp_path):
    with at_console(tmp_path, FRESHCRAWL_CMS_URL=config().url) as me:
        ids = [me.served.service.gate.publish(article(n)).article_id for n in (1, 2, 3)]
        wordpress.php("wp_trash_post($ids[0]); wp_delete_post($ids[1], true);", ids=ids)
        listed = me.get("/articles")
        assert listed.texts(".entries .badge") == ["New", "Deleted", "In the trash"]
        page = me.get(listed.select("a.title")[0].get("href"))
        [address] = (a.get("href") for a in page.select("a") if a.text == "Open in the CMS")
    with urlopen(wordpress.url + address[address.index("/?") :]) as post:
        assert f"<title>{title(3)}" in post.read().decode()


def by_hand(wordpress, seed, **fields):
    post = {"post_title": title(seed), "post_content": text(seed), "post_status": "publish"}
    return wordpress.php("return wp_insert_post($post);", post=post | fields)


def edit(wordpress, post_id, **columns):
    for name, value in columns.items():
        wordpress.sql(f"UPDATE wp_posts SET {name} = :value WHERE ID = {post_id}", value=value)


def content(wordpress, post_id):
    return wordpress.sql(f"SELECT post_content FROM wp_posts WHERE ID = {post_id}")[0][0]


def amended(original, words="A correction follows."):
    return replace(original, content=f"{original.content}<p>{words}</p>")


def makes_draft(seen):
    return seen.method == "POST" and "/wp/v2/posts&" in seen.path


def writes_post(seen):
    return seen.method == "POST" and "/wp/v2/posts/" in seen.path


def whole_article(folder):
    path = folder / "3f" / "a81c.gif"
    path.parent.mkdir()
    path.write_bytes(PIXEL)
    image = "https://origin.example/a.gif?w=1&h=1"
    return article(
        1,
        title="R&D <新> 芯片",
        content=f'{text(1)}<p>[gallery] C:\\dir 😀</p><p><img src="{image}" alt="图"></p>',
        published_at=datetime(2024, 4, 30, 15, 30, tzinfo=UTC),
        author="Author",
        tags=("芯片", "R&D"),
        summary="一句话 <摘要>",
        cover=image,
        extra={"price": 12, "unregistered": "x"},
        post=WHOLE,
        files=(LocalFile(image, str(path), "image/gif", len(PIXEL), title="图"),),
    )


def described(wordpress, post_id):
    return wordpress.php(
        "$post = get_post($id); $slugs = ['fields' => 'slugs']; return [$post->post_name,"
        "$post->post_date, $post->post_excerpt, get_the_author_meta('login', $post->post_author),"
        "wp_get_post_categories($id, $slugs), wp_get_post_tags($id, $slugs),"
        "get_post_meta($id, 'price', true), get_the_post_thumbnail_url($id)];",
        id=post_id,
    )


def test_a_post_is_whole_and_an_update_spares_an_editors_details(
    wordpress, open_gate, tmp_path, caplog
):
    gate, given = open_gate(), whole_article(tmp_path)
    post_id = gate.publish(given).article_id

    *found, cover = described(wordpress, post_id)
    assert found == [
        *("r-d-xin-xin-pian", "2024-04-30 23:30:00", "一句话 &lt;摘要&gt;", "author"),
        *(["ke-ji-shu-ma"], ["r-d", "xin-pian"], "12"),
    ]
    assert re.search(rf'<img class="wp-image-[1-9]\d*" src="{cover}"', content(wordpress, post_id))
    assert "&#91;gallery] C:\\dir 😀" in content(wordpress, post_id)
    assert wordpress.posts() == {post_id: ("R&amp;D &lt;新&gt; 芯片", "publish")}
    assert "'unregistered' is left out" in caplog.text
    assert gate.publish(given).kind == "unchanged"

    wordpress.php("wp_add_post_tags($id, 'chosen');", id=post_id)
    edit(wordpress, post_id, post_excerpt="An editor's")
    changed = replace(amended(given), tags=("芯片", "新品"), extra={"price": 13})
    assert open_gate().publish(changed).kind == "updated"

    _, _, excerpt, _, _, tags, price, same_cover = described(wordpress, post_id)
    assert (excerpt, sorted(tags)) == ("An editor's", ["chosen", "xin-pian", "xin-pin"])
    assert (price, same_cover) == ("13", cover)
    assert len(wordpress.sql("SELECT ID FROM wp_posts WHERE post_type = 'attachment'")) == 1

    before = described(wordpress, post_id)
    not_downloaded = replace(changed, cover="https://origin.example/other.png", files=())
    without_source = replace(amended(changed, "Again."), post=PostOptions(), files=())
    for update in (without_source, not_downloaded):
        assert gate.publish(update).kind == "updated"
        assert described(wordpress, post_id) == before


@pytest.mark.parametrize("route", ["tags", "categories", "media"])
def test_a_lost_answer_makes_no_second_term_or_file(wordpress, proxy, open_gate, tmp_path, route):
    wordpress.sql("DELETE FROM wp_terms WHERE term_id > 1")
    proxy.fault = once("drop", lambda seen: seen.method == "POST" and route in seen.path)
    open_gate().publish(whole_article(tmp_path))
    assert proxy.faults == ["drop"]
    assert len(wordpress.sql("SELECT name FROM wp_terms WHERE term_id > 1")) == 3
    assert len(wordpress.sql("SELECT ID FROM wp_posts WHERE post_type = 'attachment'")) == 1


def test_an_editors_change_and_deletion_are_respected(wordpress, open_gate):
    gate = open_gate()
    edited, trashed, deleted = (gate.publish(article(n)).article_id for n in range(3))
    edit(wordpress, edited, post_content=text(0) + "<p>A note</p>")
    wordpress.php("wp_trash_post($a); wp_delete_post($b, true);", a=trashed, b=deleted)

    verdicts = [gate.publish(amended(article(n))).kind for n in range(3)]

    assert verdicts == ["review", "duplicate", "duplicate"]
    assert content(wordpress, edited).endswith("A note</p>")
    assert [status for _, status in wordpress.posts().values()] == ["publish", "trash"]


def test_an_author_publishes_although_wordpress_filters_the_html(wordpress, open_gate):
    others = by_hand(wordpress, "other")
    gate, given = open_gate("author"), article(1, content=text(1) + PLAYER, author="editor")
    post_id = gate.publish(given).article_id

    assert "iframe" not in content(wordpress, post_id)
    assert [gate.publish(each).kind for each in (given, amended(given))] == ["unchanged", "updated"]
    assert gate.publish(article("other", "copy")).match_id == others
    with pytest.raises(ConfigError, match="role Editor"):
        gate.check_names(None, "editor")


def test_no_failure_of_either_step_makes_a_second_post(wordpress, proxy, open_gate):
    gate = open_gate()
    cases = [
        (step, f) for step in (makes_draft, writes_post) for f in ("drop", "cut", "502", "503")
    ]
    for number, (step, fault) in enumerate([*cases, (makes_draft, "429")]):
        proxy.fault = once(fault, step)
        assert gate.publish(article(number)).kind == "new"
    assert len(proxy.faults) == 9
    assert list(wordpress.posts().values()) == [(title(n), "publish") for n in range(9)]


def test_a_request_that_arrives_after_its_time_out_shows_no_second_post(
    wordpress, proxy, open_gate
):
    gate = open_gate()
    gate.target.client.site = replace(gate.target.client.site, timeout=1.0)
    proxy.late_seconds, proxy.fault = 2.5, once("late", makes_draft)
    gate.publish(article(1))
    assert proxy.dropped.wait(60)
    assert [status for _, status in wordpress.posts().values()].count("publish") == 1

    open_gate().publish(article(2))

    assert list(wordpress.posts().values()) == [(title(n), "publish") for n in (1, 2)]


def kill_at(monkeypatch, route, is_sent):
    send = SiteClient.send

    def killed(client, method, target, *rest):
        if method != "POST" or route not in target:
            return send(client, method, target, *rest)
        if is_sent:
            send(client, method, target, *rest)
        monkeypatch.undo()
        raise Killed

    monkeypatch.setattr(SiteClient, "send", killed)


@pytest.mark.parametrize(
    ("route", "is_sent"), [("posts&", True), ("posts/", False), ("posts/", True)]
)
def test_a_kill_neither_repeats_nor_loses_a_post(wordpress, open_gate, monkeypatch, route, is_sent):
    kill_at(monkeypatch, route, is_sent)
    with pytest.raises(Killed):
        open_gate().publish(article(1))

    gate = open_gate()
    assert gate.publish(article(1)).kind in ("new", "unchanged")
    assert list(wordpress.posts().values()) == [(title(1), "publish")]
    assert gate.publish(amended(article(1))).kind == "updated"


def test_a_write_that_a_kill_left_yields_to_an_editor(wordpress, open_gate, monkeypatch):
    gate = open_gate()
    post_id = gate.publish(article(1)).article_id
    kill_at(monkeypatch, "posts/", is_sent=False)
    with pytest.raises(Killed):
        gate.publish(amended(article(1)))
    edit(wordpress, post_id, post_content=text(1) + "<p>A note</p>")

    assert open_gate().publish(amended(article(1), "A later one.")).kind == "review"
    assert content(wordpress, post_id).endswith("A note</p>")


def test_a_transaction_that_fails_shows_readers_nothing(wordpress, open_gate, cms_url):
    gate = open_gate(catalog=cms_url)
    post_id = gate.publish(article(1)).article_id
    with pytest.raises(Killed), gate.catalog.transaction():
        gate.publish(amended(article(1)))
        gate.publish(article(2))
        raise Killed
    gate.publish(article(3))
    assert list(wordpress.posts().values()) == [(title(n), "publish") for n in (1, 3)]
    assert "correction" not in content(wordpress, post_id)


def test_what_a_firewall_refuses_holds_up_no_other_post(wordpress, proxy, open_gate, config):
    gate = open_gate()
    post_id = gate.publish(article(1)).article_id
    proxy.fault = lambda seen: "403" if b"correction" in seen.body else None
    with pytest.raises(RefusedValue, match="HTTP 403"):
        gate.publish(amended(article(2)))
    gate.publish(amended(article(1)))
    assert gate.publish(article(3)).kind == "new"
    [problem] = [each.message for each in check_site(config()) if each.level == "error"]
    assert f"post {post_id}: WordPress" in problem

    proxy.fault = lambda seen: None
    open_gate()

    assert "correction" in content(wordpress, post_id)
    assert {each.level for each in check_site(config())} == {"ok"}


def test_a_site_that_goes_down_gets_the_post_when_it_is_back(wordpress, proxy, open_gate):
    proxy.fault = lambda seen: "503" if writes_post(seen) else None
    with pytest.raises(CmsError, match=r"keeps failing \(HTTP 503"):
        open_gate().publish(article(1))
    proxy.fault = lambda seen: None
    open_gate()
    assert list(wordpress.posts().values()) == [(title(1), "publish")]


def test_sweep_and_cleanup_work_on_the_posts_that_the_site_had(wordpress, open_gate):
    first, copy = by_hand(wordpress, 1), by_hand(wordpress, 1)
    pending = by_hand(wordpress, 2, post_status="pending")
    gate, options = open_gate(), DedupOptions()

    removed = cleanup.apply(gate, cleanup.plan(gate, options))
    assert (removed.removed, wordpress.posts()[copy][1]) == (1, "draft")
    assert [row.id for row in gate.target.rows.scan()] == [first, pending]
    assert cleanup.undo(gate, removed.backup).restored == 1
    assert wordpress.posts()[copy][1] == "publish"

    deferred = gate.publish(article(3), DedupOptions(deferred=True)).article_id
    late_copy = by_hand(wordpress, 1)
    sweep(gate, options)
    statuses = [wordpress.posts()[each][1] for each in (pending, deferred, late_copy)]
    assert statuses == ["pending", "publish", "draft"]

    with gate.catalog.transaction():
        gate.target.set_state(first, PostState.TRASHED)
    assert wordpress.posts()[first][1] == "trash"


def test_a_large_site_is_read_once_and_not_by_every_crawl(wordpress, proxy, open_gate):
    base = by_hand(wordpress, 0)
    wordpress.sql(
        "INSERT INTO wp_posts (ID, post_title, post_content, post_excerpt, to_ping, pinged,"
        " post_content_filtered, post_date, post_date_gmt, post_modified, post_modified_gmt)"
        f" SELECT {base} + seq * 3, seq, MD5(seq), '', '', '', '', NOW(), NOW(), NOW(), NOW()"
        " FROM seq_1_to_420"
    )
    gate = open_gate()
    gate.indexer.index_all(DedupOptions())
    assert (gate.indexer.newly_indexed, gate.target.rows.count()) == (421, 421)

    proxy.seen.clear()
    gate = open_gate()
    assert len(proxy.seen) == 1
    assert gate.publish(article(0, "copy")).match_id == base
    assert len(proxy.seen) <= 8


def test_doctor_names_what_is_wrong_and_writes_nothing(wordpress, proxy, config, tmp_path):
    def found(*args):
        return " ".join(f"{each.level}: {each.message}" for each in check_site(config(*args)))

    assert found().count("ok: ") == 2
    assert "warning: other users' posts" in found("author")
    assert "may not publish" in found("contributor")
    refused = found("editor:login-page-secret")
    assert "an application password" in refused and "login-page-secret" not in refused
    assert "does not answer as WordPress" in found("editor", "wp-content/none.css/")
    proxy.fault = lambda seen: "no_login"
    assert "pass the Authorization header" in found()
    assert {seen.method for seen in proxy.seen} == {"GET"}
    assert not (tmp_path / "catalog.sqlite3").exists()


def test_json_is_found_after_what_a_plugin_prints(wordpress, open_gate):
    plugin = wordpress.folder / "wp-content" / "mu-plugins" / "noisy.php"
    noise = json.dumps("\ufeff<br />\n<b>Warning</b>: Undefined key\n", ensure_ascii=False)
    plugin.write_text(f"<?php ob_start(); echo {noise};")
    try:
        assert open_gate().publish(article(1)).kind == "new"
    finally:
        plugin.unlink()


def test_the_commands_read_the_site_and_roll_a_run_back(wordpress, config, project):
    def run(*args, lines=()):
        done = project.run(*args, stdin="\n".join(map(json.dumps, lines)))
        assert done.returncode == 0, done.stderr
        assert config().site.secret not in done.stdout + done.stderr
        return done.stdout

    def line(number, ending=""):
        given = article(number)
        return {"url": given.url, "title": given.title, "content": given.content + ending}

    project.env["FRESHCRAWL_CMS_URL"] = config().url
    details = {"post_excerpt": "R&amp;D", "tags_input": ["旧"], "post_date": "2020-01-02 08:00:00"}
    by_hand(wordpress, "old", meta_input={"price": "3"}, post_author=1, **details)
    by_hand(wordpress, "old")
    assert json.loads(run("backfill", "--json"))["indexed"] == 2
    assert title("old") in run("audit")
    exported = json.loads(run("export").splitlines()[0])
    names = ("published_at", "author", "category", "tags", "summary", "extra")
    assert [exported[name] for name in names] == [
        *("2020-01-02T00:00:00+00:00", "admin", "Uncategorized", ["旧"], "R&D", {"price": "3"})
    ]

    run("publish", "-", lines=[line(1), line(2)])
    *_, first, second = wordpress.posts()
    edit(wordpress, first, post_content=(edited := text(1) + '\n[gallery ids="1"]'))
    run("publish", "-", lines=[line(1, "<p>A correction.</p>")])
    run("review", "--accept", "all")
    run("publish", "-", lines=[line(2, "<p>A correction.</p>"), line(3), line(4)])
    *_, third, fourth = wordpress.posts()
    edit(wordpress, fourth, post_title="An editor's")
    assert all("correction" in content(wordpress, each) for each in (first, second))

    for latest in run("history", "--json").splitlines()[:2]:
        run("rollback", json.loads(latest)["run"], "--apply")

    assert (content(wordpress, first), content(wordpress, second).count("correction")) == (
        edited,
        0,
    )
    assert [wordpress.posts()[each][1] for each in (third, fourth)] == ["draft", "publish"]

    project.write("seeds/s.toml", 'start_urls = ["https://o.example/"]\n[cms]\ncategory = "Nope"')
    assert "has no category 'Nope'" in project.run("doctor").stdout


def test_decisions_on_an_update_and_on_a_trashed_post_are_undone(wordpress, open_gate):
    gate = open_gate()
    post_id = gate.publish(article(1)).article_id
    for edit, status in (
        ("'post_title' => 'Ours'", "publish"),
        ("'post_status' => 'trash'", "trash"),
    ):
        wordpress.php(f"return wp_update_post(['ID' => $id, {edit}]);", id=post_id)
        gate.publish(article(1, title="Theirs"))
        entry = review.comparison(gate, review.find(gate, article(1).url).id).entry
        _, made = deciding.decide(gate, entry.id, deciding.Choice.ACCEPT, entry.seen)
        assert wordpress.posts()[post_id] == ("Theirs", "publish")
        decision_log.undo(gate, made.id)
        assert wordpress.posts()[post_id] == ("Ours", status)
