"""Backfill, audit, cleanup and undo."""

import pytest

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import ConfigError
from freshcrawl.gate import indexer
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, review
from freshcrawl.gate.maintenance.audit import audit, last_audit
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.gates import add_by_hand, column, old_table, outcome, records, run, table
from tests.support.prose import article, report, reworded, text

USUAL = DedupOptions()
ROWS = [
    article(1),
    article(2),
    article(3, url=None),
    article(1, url="http://origin.example/1?utm_source=feed"),  # 4: same source
    article(1, "mirror", title="Retitled"),  # 5: cross source
    article(3, url=None),  # 6: cross source
    article(2, "spinner", content=reworded(2)),  # 7: rewritten
    article(2, url="https://origin.example/2b", content=reworded(2, share=0.25, way=1)),  # doubtful
    article(4, url="https://origin.example/2"),  # 9: another article under a stored URL
    article(5, title="Weather", content=report(1)),
    article(6, title="Weather", content=report(2)),
    article(7, title="Empty", content=""),
    article(8, title="Empty", content=""),
]
KEPT = [1, 2, 3, 8, 9, 10, 11, 12, 13]


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


@pytest.fixture
def full(cms_url):
    with ArticleGate.open(old_table(cms_url, *ROWS)) as gate:
        yield gate


def clean(gate, options=USUAL):
    return cleanup.apply(gate, cleanup.plan(gate, options))


def kinds(found):
    return found.articles, found.same_source, found.cross_source, found.rewritten


def test_an_audit_counts_each_surplus_row_once_and_changes_nothing(full):
    before = table(full)
    found = audit(full, USUAL)
    assert (kinds(found), found.doubtful) == ((13, 2, 2, 2), 2)
    assert (found.worst_sources[0].site, found.worst_sources[0].surplus) == ("origin.example", 3)
    assert ("rewritten", 7, 2) in [(p.kind, p.article_id, p.match_id) for p in found.examples]
    assert last_audit(full) == found
    assert table(full) == before


def test_an_audit_follows_edits_deletions_and_thresholds(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, *map(article, range(1, 5)))) as gate:
        assert kinds(audit(gate, USUAL)) == (4, 0, 0, 0)
        run(gate, "UPDATE cs_article SET content = :text WHERE id = 1", text=reworded(3))
        gate.publish(article(4, "mirror"), DedupOptions(content=False, near=False, title=False))
        assert kinds(audit(gate, USUAL)) == (5, 0, 1, 1)
        assert kinds(audit(gate, DedupOptions(similarity=0.95, containment=0.95))) == (5, 0, 1, 0)
        run(gate, "DELETE FROM cs_article WHERE id = 4")
        assert kinds(audit(gate, USUAL)) == (4, 0, 0, 1)


def test_a_deleted_row_does_not_turn_its_copys_text_into_stock(sqlite_url):
    with ArticleGate.open(
        old_table(sqlite_url, article(1), article(1, url="https://origin.example/b"))
    ) as gate:
        audit(gate, USUAL)
        run(gate, "DELETE FROM cs_article WHERE id = 1")
        audit(gate, USUAL)
        assert gate.publish(article(7, "mirror", content=reworded(1))).match_id == 2


def test_rows_deleted_in_bulk_are_noticed_in_batches(sqlite_url, monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 3)
    with ArticleGate.open(old_table(sqlite_url, *map(article, range(20)))) as gate:
        audit(gate, USUAL)
        run(gate, "DELETE FROM cs_article WHERE id BETWEEN 2 AND 9 OR id > 12")
        assert audit(gate, USUAL).articles == 4


def test_many_copies_of_one_article_are_all_counted(sqlite_url):
    rows = [article(n, url=None, content=reworded(1, 0.05, way=n)) for n in range(40)]
    with ArticleGate.open(old_table(sqlite_url, *rows)) as gate:
        assert kinds(audit(gate, USUAL)) == (40, 0, 0, 39)
        assert clean(gate).removed == 39


def test_cleanup_keeps_the_lowest_ids_and_undo_restores_the_table(full):
    before = table(full)
    cleaned = clean(full)
    assert (cleaned.removed, column(full, "id")) == (4, KEPT)
    assert run(full, f"SELECT * FROM {cleaned.backup} ORDER BY id") == before[3:7]
    assert [(each.name, each.articles) for each in cleanup.backups(full)] == [(cleaned.backup, 4)]
    assert clean(full) == cleanup.CleanupResult(0, None)
    assert cleanup.undo(full, cleaned.backup) == cleanup.UndoResult(4, [])
    assert (table(full), cleanup.backups(full)) == (before, [])
    assert kinds(audit(full, USUAL)) == (13, 2, 2, 2)
    with pytest.raises(ConfigError, match="not a backup"):
        cleanup.undo(full, cleaned.backup)


def test_removed_rows_do_not_return_even_with_the_layers_off(full):
    clean(full)
    off = DedupOptions(title=False, content=False, near=False)
    assert [outcome(full.publish(ROWS[n], off)) for n in (3, 4, 6)] == [
        *("unchanged/url", "duplicate/hash", "duplicate/near")
    ]
    assert column(full, "id") == KEPT


def test_an_interrupted_backfill_and_cleanup_go_on_where_they_stopped(full, monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 5)
    monkeypatch.setattr(cleanup, "BATCH", 3)
    before = table(full)
    with pytest.raises(Killed):
        full.indexer.index_all(USUAL, kill)
    assert records(full) == 5
    with pytest.raises(Killed):
        cleanup.apply(full, cleanup.plan(full, USUAL), kill)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(full.indexer, "detach", kill)  # after the row's deletion, before the commit
        clean(full)
    assert len(table(full)) == 10
    backup = clean(full).backup
    with pytest.raises(Killed):
        cleanup.undo(full, backup, kill)
    cleanup.undo(full, backup)
    assert table(full) == before


def test_a_row_that_changed_after_the_plan_is_spared(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, *ROWS)) as gate:
        removals = cleanup.plan(gate, USUAL)
        run(gate, "UPDATE cs_article SET content = 'Rewritten by an editor' WHERE id = 7")
        run(gate, "DELETE FROM cs_article WHERE id = 3")
        assert cleanup.apply(gate, removals).removed == 2
        assert {6, 7} <= set(column(gate, "id"))


def test_the_only_visible_copy_and_a_copy_of_a_removed_copy_stay(sqlite_url):
    a, b, c, d = (text(n, count=3) for n in "abcd")
    chain = [article(1, "a", content=a + b + c), article(2, "b", content=a + b + c + d)]
    chain.append(article(3, "c", content=b + c + d + text("e", count=3)))
    with ArticleGate.open(old_table(sqlite_url, *chain, article(4), article(4, "mirror"))) as gate:
        run(gate, "UPDATE cs_article SET status = 'pending' WHERE id = 4")
        clean(gate)
        assert column(gate, "id") == [1, 3, 4, 5]


def test_cleanup_obeys_the_switches(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, *ROWS)) as gate:
        removals = cleanup.plan(gate, DedupOptions(near=False, title=False))
        assert [each.surplus.row_id for each in removals] == [4, 5, 6]


def test_undo_leaves_a_row_in_the_backup_while_another_has_its_id(sqlite_url):
    with ArticleGate.open(
        old_table(sqlite_url, article(1), article(1, "b"), article(1, "c"))
    ) as gate:
        backup = clean(gate).backup
        add_by_hand(sqlite_url, article(2))
        assert gate.publish(article(3)).article_id == 4
        assert cleanup.undo(gate, backup) == cleanup.UndoResult(1, [2])
        run(gate, "UPDATE cs_article SET id = 9 WHERE id = 2")
        assert cleanup.undo(gate, backup) == cleanup.UndoResult(1, [])
        assert kinds(audit(gate, USUAL)) == (5, 0, 2, 0)


def test_doubtful_rows_reach_review_through_a_sweep_of_everything(full):
    clean(full)
    assert sweep(full, USUAL, everything=True).review == 2
    other, rewording = (each.entry for each in review.held(full))
    deciding.accept(full, other.id)
    deciding.reject(full, rewording.id)
    assert run(full, "SELECT id FROM cs_article WHERE status <> 'published'") == [(8,)]
