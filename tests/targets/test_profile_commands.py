"""The gate and its maintenance, on each CMS's tables in GBK and MyISAM."""

import pytest

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import audit
from freshcrawl.gate.maintenance.sweep import sweep
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import TABLES, contents, install
from tests.support.site import paragraphs

OPTIONS = DedupOptions()


@pytest.fixture(params=TABLES)
def target(request, mariadb_url):
    return install(mariadb_url, request.param, "gbk", "MyISAM")


def text(seed, ending="😀 [a] $$$ \\"):
    return "".join(f"<p>{each}</p>\n" for each in [*paragraphs(seed, 8, chinese=True), ending])


def add_by_hand(target, *contents):
    with Database(target) as database:
        writer = SqlTarget(database)
        for number, content in enumerate(contents):
            writer.insert(Article(f"标题{number}", content))


def published(gate):
    return [row.id for row in gate.target.rows.scan() if row.state is PostState.PUBLISHED]


def test_an_old_table_is_audited_cleaned_and_restored(target):
    add_by_hand(target, text("a"), text("a"), text("b"), text("b", "本文有删改，仅供参考。"))
    before = contents(target)
    with ArticleGate.open(target) as gate:
        gate.indexer.index_all(OPTIONS)
        counts = audit(gate, OPTIONS).as_json()
        assert [counts[key] for key in ("articles", "cross_source", "rewritten")] == [4, 1, 1]
        assert contents(target) == before
        cleaned = cleanup.apply(gate, cleanup.plan(gate, OPTIONS))
        assert published(gate) == [1, 3]
        cleanup.undo(gate, cleaned.backup)
    assert contents(target) == before


def test_a_revisit_changes_no_row_and_an_edit_updates_its_own(target):
    first, second = (
        Article("很长的标题 & 😀" * 12, text("a", ending), "https://a.example/1", category="科技")
        for ending in ("😀 [a] $$$ \\", "更正")
    )
    with ArticleGate.open(target) as gate:
        assert gate.publish(first).kind == "new"
        before = contents(target)
        assert gate.publish(first).kind == "unchanged"
        assert contents(target) == before
        copy = gate.publish(Article(first.title, first.content, "https://b.example/1"))
        assert (copy.kind, copy.layer) == ("duplicate", "hash")
        assert gate.publish(second).kind == "updated"
        [row] = gate.target.rows.scan()
    assert row.content.rstrip().endswith("<p>更正</p>")


def test_the_sweep_publishes_pending_rows_and_unpublishes_copies_and_leaves_drafts(target):
    deferred = DedupOptions(deferred=True)
    with ArticleGate.open(target) as gate:
        gate.publish(Article("一", text("a"), "https://a.example/1"), deferred)
        gate.publish(Article("二", text("a", "转载"), "https://b.example/1"), deferred)
        gate.publish(Article("三", text("b"), "https://a.example/2"))
        gate.publish(Article("四", text("c"), "https://a.example/3", draft=True))
        add_by_hand(target, text("b"), text("d"))
        assert published(gate) == [3, 5, 6]
        sweep(gate, OPTIONS)
        assert (published(gate), gate.target.rows.count()) == ([1, 3, 6], 6)
