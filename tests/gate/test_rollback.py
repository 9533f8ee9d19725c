"""Runs, their rollback, and an article's versions."""

import itertools
import time
from dataclasses import replace

import pytest

from freshcrawl.database.address import CmsConfig, Retention
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, exclusive, history, rollback
from freshcrawl.gate.maintenance.rollback import roll_back
from freshcrawl.gate.maintenance.sweep import sweep
from freshcrawl.gate.writes import RunKind
from freshcrawl.targets.base import PostState
from tests.support.cms_schemas import TABLES, install
from tests.support.gates import column, old_table, run, table
from tests.support.prose import article, html, paragraphs, text

USUAL = DedupOptions()


class Killed(BaseException):
    pass


def edited(seed, note="A correction.", **changes):
    return article(seed, content=f"{text(seed)}<p>{note}</p>", **changes)


def publish(gate, *articles, options=USUAL):
    with gate.catalog.writes.run(RunKind.CRAWL) as name:
        for each in articles:
            gate.publish(each, options)
    return name


def shown(gate):
    rows = gate.target.rows.scan()
    return [(r.id, r.title, r.content, r.source_url) for r in rows if r.state == "published"]


def steps(result):
    return sorted((row.article_id, row.step.value) for row in result.rows)


def test_a_run_is_taken_back_stays_out_and_can_be_brought_back(gate):
    first = publish(gate, article(1, tags=("old",)), article(2))
    before, details = shown(gate), run(gate, "SELECT tags, summary FROM cs_article")
    news = [edited(1, title="Retitled", tags=("new",), summary="More"), article(3)]
    second = publish(gate, *news)
    after = shown(gate)
    assert [(r.run, r.new, r.updated) for r in history.runs(gate)] == [
        (second, 1, 1),
        (first, 2, 0),
    ]
    assert steps(roll_back(gate, second)) == [(1, "restore"), (3, "unpublish")]
    assert shown(gate) == after

    taken = roll_back(gate, second, apply=True)
    publish(gate, *news)
    sweep(gate, USUAL)
    assert shown(gate) == before
    assert run(gate, "SELECT tags, summary FROM cs_article ORDER BY id")[:2] == details
    assert roll_back(gate, second, apply=True).rows == []

    roll_back(gate, taken.run, apply=True)
    assert (shown(gate), column(gate, "tags")[0]) == (after, "new")
    assert [gate.publish(each).kind for each in news] == ["unchanged", "unchanged"]


def test_a_changed_page_comes_back_in_its_own_row(lite):
    roll_back(lite, publish(lite, article(1)), apply=True)
    assert lite.publish(edited(1)).article_id == 1
    assert column(lite, "status") == ["published"]


def test_rows_that_changed_since_are_spared_until_the_later_run_is_taken_back(lite):
    first = publish(lite, article(1), article(2), article(3))
    second = publish(lite, edited(2))
    run(lite, "UPDATE cs_article SET title = 'By the editor' WHERE id = 1")
    result = roll_back(lite, first, apply=True)
    assert {row.article_id: row.reason for row in result.rows} == {
        1: "an editor has changed it since",
        2: f"the run {second} has changed it since",
        3: None,
    }
    roll_back(lite, second, apply=True)
    roll_back(lite, first, apply=True)
    assert column(lite, "status") == ["published", "draft", "draft"]


def test_a_sweep_and_a_cleanup_are_runs_that_can_be_taken_back(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), article(1, "mirror"))) as gate:
        before = table(gate)
        cleanup.apply(gate, cleanup.plan(gate, USUAL))
        roll_back(gate, history.runs(gate)[0].run, apply=True)
        assert (table(gate), cleanup.backups(gate)) == (before, [])

        publish(gate, article(2), options=DedupOptions(deferred=True))
        sweep(gate, USUAL)
        swept = history.runs(gate)[0]
        assert (swept.kind, swept.published) == ("sweep", 1)
        roll_back(gate, swept.run, apply=True)
        sweep(gate, USUAL)
        assert column(gate, "status")[2] == "draft"


def test_a_table_that_cannot_hide_a_row_gets_a_backup(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), status=False)) as gate:
        added = publish(gate, article(2))
        after = table(gate)
        taken = roll_back(gate, added, apply=True)
        publish(gate, article(2))
        assert table(gate) == after[:1]
        roll_back(gate, taken.run, apply=True)
        assert table(gate) == after


def test_a_restored_version_keeps_the_editors_text_and_outlasts_a_revisit(lite):
    url = article(1).url
    publish(lite, article(1), edited(1))
    run(lite, "UPDATE cs_article SET content = '<p>[gallery] By the editor</p>'")
    history.restore_version(lite, url, 1)
    assert lite.publish(edited(1)).kind == "unchanged"
    found = history.versions(lite, url)
    assert [(each.version, each.is_edited) for each in found] == [(3, False), (2, True), (1, False)]
    assert column(lite, "content") == [found[2].content]
    history.restore_version(lite, url, 2)
    assert column(lite, "content") == ["<p>[gallery] By the editor</p>"]
    with pytest.raises(ConfigError, match="choose from 4, 3, 2, 1"):
        history.restore_version(lite, url, 9)


def test_versions_and_runs_are_pruned(cms_url, monkeypatch):
    config = CmsConfig(cms_url, retention=Retention(versions=2, days=3))
    with ArticleGate.open(config) as gate:
        runs = [publish(gate, edited(1, f"Update {n}.")) for n in range(5)]
        assert [each.version for each in history.versions(gate, article(1).url)] == [5, 4, 3]
    later = time.time() + 4 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    with ArticleGate.open(config) as gate:
        with gate.catalog.transaction():
            gate.catalog.writes.prune()
        assert (history.runs(gate), len(gate.catalog.writes.where("1 = 1"))) == ([], 1)
        assert [each.version for each in history.versions(gate, article(1).url)] == [5]
        with pytest.raises(ConfigError, match="no run is named"):
            roll_back(gate, runs[-1])


@pytest.mark.parametrize("profile", TABLES)
def test_every_profile_on_myisam_survives_a_kill_after_each_write(
    mariadb_url, profile, monkeypatch
):
    def post(seed, ending=""):
        body = f"{text(seed, chinese=True)}<p>😀 [a] $$$ \\ &amp;{ending}</p>"
        return Article(f"标题 & {seed}{ending}", body, f"https://a.example/{seed}")

    def dying(method):
        def write(*arguments, **options):
            result = method(*arguments, **options)
            if next(left) == 0:
                raise Killed
            return result

        return write

    monkeypatch.setattr(rollback, "_BATCH", 2)
    with ArticleGate.open(install(mariadb_url, profile, "gbk", "MyISAM")) as gate:
        publish(gate, post(1), post(2))
        before = shown(gate)
        second = publish(gate, post(1, "更正"), post(3), post(2, "更正"), post(4))
        after = shown(gate)
        for name in ("update", "set_state", "delete"):
            monkeypatch.setattr(gate.target, name, dying(getattr(gate.target, name)))
        for writes in itertools.count():
            left = itertools.count(writes, -1)
            try:
                roll_back(gate, second, apply=True)
                break
            except Killed:
                pass
        assert (writes > 1, shown(gate)) == (True, before)
        for each in history.runs(gate)[:-2]:
            left = itertools.repeat(1)
            roll_back(gate, each.run, apply=True)
        assert shown(gate) == after


def test_an_undo_is_refused_while_a_cleanup_is_between_batches(cms_url, monkeypatch):
    config = old_table(cms_url, article(1), *(article(1, f"mirror{n}") for n in range(4)))
    monkeypatch.setattr(cleanup, "BATCH", 2)
    monkeypatch.setattr(exclusive, "WATCH_SECONDS", 0)
    with ArticleGate.open(config) as gate, ArticleGate.open(config) as other:
        before = table(gate)

        def undo_meanwhile(done, total):
            cleanup.undo(other, cleanup.backups(other)[0].name)

        # The cleanup stands still here, so the undo takes its place, and the cleanup must stop.
        with pytest.raises(CmsError, match="another has begun to move rows"):
            cleanup.apply(gate, cleanup.plan(gate, USUAL), undo_meanwhile)
        assert table(gate) == before

        monkeypatch.setattr(exclusive, "WATCH_SECONDS", 60)
        with exclusive.moving_rows(gate.catalog, RunKind.CLEANUP) as (_, batch):

            def work(seconds):
                with batch():
                    pass

            monkeypatch.setattr(exclusive.time, "sleep", work)
            with pytest.raises(CmsError, match="is at work on this CMS"):
                cleanup.apply(other, cleanup.plan(other, USUAL))
            monkeypatch.undo()
        assert table(gate) == before


def test_a_removed_sources_drafts_come_back_as_drafts(lite):
    publish(lite, article(1, source="a"), replace(article(2, source="a"), draft=True), article(3))
    result = rollback.withdraw_source(lite, "a", apply=True)
    assert column(lite, "status") == ["draft", "draft", "published"]
    roll_back(lite, result.run, apply=True)
    assert [row.state for row in lite.target.rows.scan()][:2] == [
        PostState.PUBLISHED,
        PostState.DRAFT,
    ]


def test_one_sources_part_of_a_run_is_taken_back(lite):
    name = publish(lite, article(1, source="a"), article(2, source="b"))
    roll_back(lite, name, "b", apply=True)
    assert column(lite, "status") == ["published", "draft"]
    with pytest.raises(ConfigError, match="wrote no article of c"):
        roll_back(lite, name, "c")


def test_a_row_gets_its_old_url_back(lite):
    publish(lite, article(1))
    moved = article(1, url="https://origin.example/moved", aliases=(article(1).url,))
    name = publish(lite, moved)
    assert column(lite, "source_url") == [moved.url]
    roll_back(lite, name, apply=True)
    publish(lite, moved)
    assert column(lite, "source_url") == [article(1).url]


def test_the_index_does_not_grow_with_an_articles_versions(lite):
    lines, sizes = paragraphs("live", 40), []
    for start in range(30):
        assert lite.publish(article(1, content=html(lines[start : start + 8]))).article_id == 1
        sizes += lite.catalog.run("SELECT COUNT(*) FROM @anchors")[0]
    assert max(sizes) <= 2 * sizes[0]  # the keys of the first version and of the last
    copy = lite.publish(article(2, "mirror", content=html([*lines[29:37], "Reprinted."])))
    assert (copy.kind, copy.match_id) == ("duplicate", 1)
