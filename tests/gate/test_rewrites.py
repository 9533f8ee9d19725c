"""The three methods of the near layer, templates and series."""

import pytest

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.terms import shared_terms
from freshcrawl.gate.finder import DuplicateFinder
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.schema import UNINDEXED
from tests.support.prose import article, html, paragraphs, retold, text


def judged(verdict):
    return verdict.kind, verdict.method


def test_each_method_takes_its_own_copies_and_can_be_switched_off(gate):
    gate.publish(article(1))
    close = article(1, "a", title="Close", content=html(paragraphs(1)[::-1]))
    excerpt = article(1, "b", title="Excerpt", content=html(paragraphs(1)[:2]))
    simhash_only = DedupOptions(shingles=False, rewrites=False)
    assert judged(gate.check(close, simhash_only)) == ("duplicate", "simhash")
    assert judged(gate.check(excerpt, simhash_only)) == ("new", None)
    assert judged(gate.check(excerpt)) == ("review", "shingles")
    assert judged(gate.check(retold(1), DedupOptions(rewrites=False))) == ("new", None)
    assert judged(gate.publish(retold(1))) == ("review", "rewrite")


def test_records_without_their_terms_are_indexed_while_the_gate_works(gate):
    gate.publish(article(1))
    with gate.catalog.transaction():
        gate.catalog.run("DELETE FROM @anchors")
        gate.catalog.set_fact(UNINDEXED, gate.catalog.revision)
    gate.catalog.has_unindexed = True
    assert judged(gate.check(retold(1))) == ("review", "rewrite")
    assert gate.catalog.fact(UNINDEXED) == 0


def test_one_template_about_two_cities_is_held_and_not_dropped(gate):
    kinds = [
        gate.publish(article(1, site, title=f"{city}条例", content=f"<p>{city}</p>{text(1)}")).kind
        for site, city in (("a", "青川市"), ("b", "白河市"))
    ]
    assert kinds == ["new", "review"]


def test_the_posts_of_a_short_series_are_all_new(gate):
    first, last = paragraphs("frame", count=2, words=25)
    for number in range(4):
        content = " ".join([first, *paragraphs(number, count=2, words=10), last])
        assert gate.publish(article(number, title="Notes", content=content)).kind == "new"


def test_shared_terms_are_marked_where_they_stand():
    one, other = "The mayor of 北京市 paid 2,300", "2300 for the MAYOR, 北京市"
    marked = [one[start:end] for start, end in shared_terms(one, other)[0]]
    assert marked == ["mayor", "北京市", "2,300"]


def test_two_reports_that_quote_one_statement_are_distinct(gate):
    quotes = paragraphs("statement", count=5, words=16)
    for site in ("a", "b"):
        own = paragraphs(site, count=5, words=36)
        content = html(line for pair in zip(own, quotes, strict=True) for line in pair)
        assert gate.publish(article(site, site, content=content)).kind == "new"


def test_indexing_old_records_goes_on_where_it_was_stopped(gate, monkeypatch):
    for number in range(6):
        gate.publish(article(number))
    with gate.catalog.transaction():
        gate.catalog.run("DELETE FROM @anchors")
        gate.catalog.set_fact(UNINDEXED, gate.catalog.revision)
    index, indexed = DuplicateFinder.index, []

    def stop_at_the_fourth(finder, record):
        indexed.append(record.row_id)
        if len(indexed) == 4:
            raise KeyboardInterrupt
        index(finder, record)

    monkeypatch.setattr("freshcrawl.gate.indexer.BATCH", 2)
    monkeypatch.setattr(DuplicateFinder, "index", stop_at_the_fourth)
    with ArticleGate.open(gate.config) as first, pytest.raises(KeyboardInterrupt):
        first.indexer.reconcile()
    with ArticleGate.open(gate.config) as second:
        second.indexer.reconcile()
        assert indexed == [6, 5, 4, 3, 4, 3, 2, 1]
        assert {judged(second.check(retold(n))) for n in range(6)} == {("review", "rewrite")}
