"""A table that was emptied, or restored without its catalog."""

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.lost_rows import find_lost
from freshcrawl.gate.maintenance import cleanup, refill
from tests.support.gates import column, old_table, run, table
from tests.support.prose import article, text


def lost(gate):
    found = find_lost(gate.catalog.run, gate.target.rows)
    return found and (found.by_source, found.is_most)


def publish(gate, articles):
    return [gate.publish(each).kind for each in articles]


def test_a_table_restored_alone_gets_its_later_articles_and_texts_again(gate):
    articles = [article(n, source="news") for n in range(8)]
    publish(gate, articles[:3])
    run(gate, "DELETE FROM cs_article WHERE id = 2")
    gate.indexer.reconcile()
    run(gate, "CREATE TABLE saved AS SELECT * FROM cs_article")
    articles[0] = article(0, source="news", content=f"{text(0)}<p>A correction.</p>")
    publish(gate, articles)
    whole = sorted(column(gate, "content"))
    assert (len(whole), lost(gate)) == (7, None)

    run(gate, "DELETE FROM cs_article")
    run(gate, "INSERT INTO cs_article SELECT * FROM saved")
    assert lost(gate) == ({"news": 5}, True)
    assert publish(gate, articles[7:]) == ["duplicate"]
    queued = []
    refill.reopen(gate, queued.extend)
    assert sorted(url for _, url in queued) == [articles[n].url for n in (0, 3, 4, 5, 6, 7)]
    assert len(refill.still_missing(gate)) == 4  # the last one had arrived again
    publish(gate, articles)
    assert (sorted(column(gate, "content")), lost(gate)) == (whole, None)


def test_lost_rows_that_are_put_back_are_found_again(lite):
    articles = [article(n) for n in range(3)]
    publish(lite, articles)
    run(lite, "CREATE TABLE saved AS SELECT * FROM cs_article")
    run(lite, "DELETE FROM cs_article")
    assert publish(lite, articles[:1]) == ["duplicate"]
    run(lite, "INSERT INTO cs_article SELECT * FROM saved")
    assert (publish(lite, articles), lost(lite)) == (["unchanged"] * 3, None)


def test_a_few_deleted_rows_stay_out_unless_they_are_asked_for(lite):
    articles = [article(n) for n in range(4)]
    publish(lite, articles)
    run(lite, "DELETE FROM cs_article WHERE id > 2")
    assert (lost(lite), refill.reopen(lite, list)) == (None, [])
    refill.reopen(lite, list, deleted=True)
    assert publish(lite, articles) == ["unchanged", "unchanged", "new", "new"]


def test_an_undo_restores_the_rows_that_an_older_catalog_does_not_know(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), article(1, "mirror"))) as gate:
        before = table(gate)
        name = cleanup.apply(gate, cleanup.plan(gate, DedupOptions())).backup
        with gate.catalog.transaction():
            gate.catalog.run("DELETE FROM @records WHERE backup IS NOT NULL")
        assert cleanup.undo(gate, name).restored == 1
        assert (table(gate), cleanup.backups(gate)) == (before, [])
