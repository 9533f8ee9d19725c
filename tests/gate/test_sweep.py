"""Deferred articles, rows added by hand, and review."""

import pytest

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, review
from freshcrawl.gate.maintenance.sweep import SweepResult, sweep
from freshcrawl.targets.base import PostState
from tests.support.databases import sql
from tests.support.gates import add_by_hand, column, old_table, outcome, run, table
from tests.support.prose import article, reworded, text

USUAL, DEFERRED = DedupOptions(), DedupOptions(deferred=True)
REPOST = article(1, url="https://origin.example/again", content=reworded(1, way=2))


def only_held(gate):
    [held] = review.held(gate)
    return held


def test_deferred_articles_pass_the_cheap_layers_and_wait_for_the_sweep(gate):
    arrivals = [article(1), article(1, "b"), article(1, "c", content=reworded(1)), REPOST]
    arrivals += [article(2, draft=True), article(1, content=reworded(1, 0.02))]
    assert [outcome(gate.publish(each, DEFERRED)) for each in arrivals] == [
        *("pending", "duplicate/hash", "pending", "pending", "pending", "updated/url")
    ]
    assert set(column(gate, "status")) == {"pending"}
    assert sweep(gate, USUAL) == SweepResult(judged=4, published=2, unpublished=1, review=1)
    assert column(gate, "status")[:3] == ["published", "duplicate", "pending"]
    assert gate.target.rows.read(4).state is gate.target.reads_as(PostState.DRAFT)
    assert sweep(gate, USUAL) == SweepResult()
    assert outcome(gate.publish(arrivals[2])) == "duplicate/near"
    deciding.accept(gate, only_held(gate).entry.id)
    assert column(gate, "status")[2] == "published"


def test_a_deferred_row_is_judged_by_its_own_sources_switches(lite):
    lite.publish(article(1))
    lite.publish(article(7, "b", content=reworded(1)), DedupOptions(deferred=True, near=False))
    lite.publish(article(2))
    overwrite = DedupOptions(deferred=True, on_duplicate="overwrite")
    lite.publish(article(2, "b", content=reworded(2)), overwrite)
    sweep(lite, USUAL)
    assert column(lite, "status") == ["published", "published", "published", "duplicate"]
    assert column(lite, "content")[2] == reworded(2)


def test_a_deferred_row_yields_to_a_copy_that_was_published_meanwhile(lite):
    lite.publish(article(1), DEFERRED)
    lite.publish(article(7, "b", content=reworded(1)))
    sweep(lite, USUAL)
    assert column(lite, "status") == ["duplicate", "published"]


def test_a_deferred_row_that_an_editor_publishes_is_guarded_like_any_other(lite):
    lite.publish(article(1), DEFERRED)
    run(lite, "UPDATE cs_article SET status = 'published'")
    assert sweep(lite, USUAL) == SweepResult()
    assert outcome(lite.publish(article(7, "b", content=reworded(1)))) == "duplicate/near"


def test_a_duplicate_added_by_hand_is_unpublished_and_never_deleted(gate):
    gate.publish(article(1))
    pasted = [article(1, url=None), article(1, url=None, content=reworded(1)), article(2, url=None)]
    add_by_hand(gate.config.url, *pasted)
    gate.publish(article(3))  # indexes them, which must not spare them the sweep
    assert sweep(gate, USUAL) == SweepResult(judged=3, unpublished=2)
    assert column(gate, "status") == ["published", "duplicate", "duplicate", *["published"] * 2]
    run(gate, "UPDATE cs_article SET status = 'published' WHERE id = 2")
    assert sweep(gate, USUAL, everything=True) == SweepResult()
    assert [each.surplus.row_id for each in cleanup.plan(gate, USUAL)] == [3]


def test_a_duplicate_pasted_over_a_row_is_swept_but_a_correction_is_not(lite):
    for seed in (1, 2, 3):
        lite.publish(article(seed))
    run(lite, "UPDATE cs_article SET content = :new WHERE id = 2", new=text(1))
    run(lite, "UPDATE cs_article SET content = :new WHERE id = 3", new=reworded(3, 0.02))
    assert sweep(lite, USUAL) == SweepResult(judged=1, unpublished=1)
    assert column(lite, "status") == ["published", "duplicate", "published"]


def test_an_editor_may_paste_again_what_was_deleted(lite):
    lite.publish(article(1))
    run(lite, "DELETE FROM cs_article")
    add_by_hand(lite.config.url, article(1, url=None))
    assert sweep(lite, USUAL) == SweepResult(judged=1)


def test_backfilled_rows_are_left_to_cleanup(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), article(1, "b"))) as gate:
        gate.indexer.index_all(USUAL)
        assert sweep(gate, USUAL) == SweepResult()


def test_a_publish_that_meets_the_table_first_does_not_spare_its_rows_the_sweep(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), article(1, url=None))) as gate:
        gate.publish(article(2))
        gate.indexer.index_all(USUAL)
        sweep(gate, USUAL)
        assert column(gate, "status") == ["published", "duplicate", "published"]


def test_a_row_added_in_a_gap_after_the_backfill_is_swept(sqlite_url):
    target = old_table(sqlite_url, article(1), article(2), article(3))
    sql(sqlite_url, "DELETE FROM cs_article WHERE id = 2")
    with ArticleGate.open(target) as gate:
        gate.indexer.index_all(USUAL)
        run(gate, "INSERT INTO cs_article (id, title, content) VALUES (2, 'x', :c)", c=text(3))
        gate.indexer.index_all(USUAL)
        sweep(gate, USUAL)
        assert column(gate, "status") == ["published", "duplicate", "published"]


@pytest.mark.parametrize("cleaned", [False, True], ids=["unpublished", "removed"])
def test_another_article_at_the_url_of_a_duplicate_is_held(lite, cleaned):
    copy = article(1, "b")
    lite.publish(article(1))
    add_by_hand(lite.config.url, copy)
    sweep(lite, USUAL)
    cleanup.apply(lite, cleanup.plan(lite, USUAL) if cleaned else [])
    other = article(2, url=copy.url)
    arrivals = [copy, article(1, "b", content=reworded(1)), other, other]
    kinds = [lite.publish(each).kind for each in arrivals]
    assert kinds == ["duplicate", "duplicate", "review", "review"]
    deciding.accept(lite, only_held(lite).entry.id)
    assert outcome(lite.publish(other)) == "unchanged/url"
    assert column(lite, "status").count("published") == 2


def test_a_table_with_no_status_has_its_duplicates_held(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), status=False)) as gate:
        add_by_hand(sqlite_url, article(1, url=None))
        assert sweep(gate, USUAL) == SweepResult(judged=2, review=1)
        with pytest.raises(ConfigError, match="no status column"):
            gate.publish(article(2), DEFERRED)


def test_an_accepted_article_is_published_once_and_survives_a_cleanup(gate):
    gate.publish(article(1))
    gate.publish(REPOST)
    held = only_held(gate)
    assert (held.content, held.match_content, held.entry.match_id) == (REPOST.content, text(1), 1)
    assert [deciding.accept(gate, held.entry.id).article_id for _ in range(2)] == [2, 2]
    assert outcome(gate.publish(REPOST)) == "unchanged/url"
    gate.publish(article(1, "mirror"))
    deciding.accept(gate, review.find(gate, "http://mirror.example/1").id)
    assert (len(table(gate)), cleanup.plan(gate, USUAL), review.held(gate)) == (3, [], [])


def test_a_rejected_article_is_not_held_again(lite):
    lite.publish(article(1))
    lite.publish(REPOST)
    deciding.reject(lite, only_held(lite).entry.id)
    for content in (REPOST.content, reworded(1, way=3)):
        assert (
            outcome(lite.publish(article(1, url=REPOST.url, content=content))) == "duplicate/near"
        )


@pytest.mark.parametrize(
    ("decide", "stays"),
    [(deciding.accept, reworded(1)), (deciding.reject, "Ours")],
    ids=["accept", "reject"],
)
def test_a_held_update_is_decided_once(lite, decide, stays):
    lite.publish(article(1))
    run(lite, "UPDATE cs_article SET content = 'Ours'")
    update = article(1, content=reworded(1))
    lite.publish(update)
    held = only_held(lite)
    assert (held.entry.is_update, held.content, held.match_content) == (True, reworded(1), "Ours")
    decide(lite, held.entry.id)
    assert (outcome(lite.publish(update)), column(lite, "content")) == ("unchanged/url", [stays])


def test_a_deleted_article_can_be_published_again_on_request(lite):
    lite.publish(article(1))
    run(lite, "DELETE FROM cs_article")
    lite.publish(article(1))
    deciding.accept(lite, review.find(lite, article(1).url).id)
    assert (outcome(lite.publish(article(1))), len(table(lite))) == ("unchanged/url", 1)


def test_one_search_says_why_an_article_was_not_published(gate):
    gate.publish(article(1, title="Prices up 5% 涨价"))
    gate.publish(article(1, "mirror", title="Prices up 50", source="feed"))
    [entry] = review.search(gate, "http://mirror.example/1?utm_source=x")
    assert (entry.verdict, entry.match_title, entry.can_accept) == (
        "duplicate",
        "Prices up 5% 涨价",
        True,
    )
    found = [len(review.search(gate, words)) for words in ("PRICES", "5%", "涨价", "_", "mirror")]
    assert found == [2, 1, 1, 0, 1]
    assert review.search(gate, source="feed") == [entry]
    assert review.counts(gate)[VerdictKind.DUPLICATE] == 1
