"""A rewrite is held for a person, and nothing drops it or writes it over its match."""

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, review
from freshcrawl.gate.maintenance.audit import audit
from freshcrawl.gate.maintenance.cleanup_plan import preview, send_to_review
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.gates import column, old_table, run
from tests.support.prose import article, html, paragraphs, retold

USUAL, OVERWRITE = DedupOptions(), DedupOptions(on_duplicate="overwrite")
ORIGINAL, REWRITE = article(1), retold(1)


def test_a_rewrite_is_held_even_in_overwrite_mode_and_review_has_its_terms(lite):
    lite.publish(ORIGINAL)
    answers = (
        lite.check(REWRITE, article_id=9),
        lite.check(REWRITE),
        lite.publish(REWRITE, OVERWRITE),
    )
    assert {(each.kind, each.method, each.match_id) for each in answers} == {
        ("review", "rewrite", 1)
    }
    assert column(lite, "content") == [ORIGINAL.content]
    [card] = review.held(lite)
    assert len(card.terms) > 10 and all(term.split()[0] in ORIGINAL.content for term in card.terms)


def test_a_deferred_rewrite_stays_pending_for_review(lite):
    for each in (ORIGINAL, REWRITE):
        lite.publish(each, DedupOptions(deferred=True, on_duplicate="overwrite"))
    assert (sweep(lite, USUAL).review, column(lite, "status")) == (1, ["published", "pending"])


def test_an_old_rewrite_is_counted_by_audit_left_by_cleanup_and_held_by_sweep(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, ORIGINAL, REWRITE)) as gate:
        found = audit(gate, USUAL)
        assert (found.rewritten, found.doubtful, cleanup.plan(gate, USUAL)) == (1, 1, [])
        assert preview(gate).doubtful == 1
        assert (cleanup.plan(gate, DedupOptions(rewrites=False)), send_to_review(gate)) == ([], 0)
        assert sweep(gate, USUAL, everything=True).review == 1
        assert column(gate, "status") == ["published"] * 2
        assert [card.entry.method for card in review.held(gate)] == ["rewrite"]


def test_a_rewrite_of_a_held_or_rejected_article_is_held_beside_it(lite):
    lite.publish(article(2, content=html(paragraphs(1)[:1] + paragraphs(2, count=1, words=8))))
    assert lite.publish(article(1, "b")).kind == "review"
    run(lite, "UPDATE cs_article SET content = 'Another text'")
    assert lite.check(REWRITE).match_url == "https://b.example/1"
    deciding.reject(lite, review.held(lite)[0].entry.id)
    assert lite.publish(REWRITE).method == "rewrite"
    [card] = review.held(lite)
    assert card.is_match_held and len(card.terms) > 10
