"""An article's details, such as its tags and summary, through revisits and reviews."""

from dataclasses import replace
from datetime import UTC, datetime

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import deciding, review
from freshcrawl.gate.maintenance.sweep import sweep
from freshcrawl.gate.record import HeldArticle
from tests.support.gates import column, old_table, outcome, run, table
from tests.support.prose import article, reworded, text

DETAILS = {
    "tags": ("芯片", "chips"),
    "source_category": "Tech",
    "summary": "In short.",
    "cover": "https://origin.example/1.png",
    "extra": {"price": 12, "sizes": [1, 2]},
}
OTHERS = {
    "tags": ("芯片",),
    "source_category": "World",
    "summary": "Shorter.",
    "cover": "https://origin.example/2.png",
    "extra": {"price": 13, "sizes": [1, 2]},
}


def test_a_change_to_any_detail_is_one_update(gate):
    current = article(1, **DETAILS)
    gate.publish(current)
    for name in current.details():
        before, current = column(gate, name), replace(current, **{name: OTHERS[name]})
        assert [gate.publish(current).kind for _ in range(2)] == ["updated", "unchanged"]
        assert column(gate, name) != before
    reordered = replace(current, extra=dict(reversed(current.extra.items())))
    assert gate.publish(reordered).kind == "unchanged"


def test_a_detail_that_the_source_drops_is_emptied_and_an_editors_stays(lite):
    lite.publish(article(1))
    assert lite.publish(article(1, tags=("a",))).kind == "updated"
    run(lite, "UPDATE cs_article SET summary = 'By the editor'")
    assert lite.publish(article(1)).kind == "updated"
    [(tags, summary)] = run(lite, "SELECT tags, summary FROM cs_article")
    assert (tags or None, summary) == (None, "By the editor")


def test_details_make_no_copy_an_original(lite):
    lite.publish(article(1, **DETAILS))
    assert outcome(lite.publish(article(1, "mirror", **OTHERS))) == "duplicate/hash"


def test_new_details_leave_an_edited_row_alone_and_need_no_review(lite):
    lite.publish(article(1, **DETAILS))
    run(lite, "UPDATE cs_article SET title = 'Edited'")
    before = table(lite)
    assert (lite.publish(article(1, **OTHERS)).kind, table(lite)) == ("unchanged", before)


def test_new_details_do_not_undo_an_overwrite(lite):
    lite.publish(article(1, **DETAILS))
    lite.publish(article(1, "mirror", content=reworded(1)), DedupOptions(on_duplicate="overwrite"))
    assert lite.publish(article(1, **OTHERS)).kind == "unchanged"
    assert column(lite, "content") == [reworded(1)]


def test_details_count_only_once_the_table_has_columns_for_them(sqlite_url):
    config = old_table(sqlite_url, article(1))
    with ArticleGate.open(config) as gate, ArticleGate.open(config) as started_earlier:
        gate.publish(article(2, **DETAILS))
        changed = [article(1, **OTHERS), article(2, **OTHERS)]
        assert [gate.publish(each).kind for each in changed] == ["unchanged"] * 2
        gate.target.add_detail_columns()
        gate.catalog.note_new_fields()
        assert [gate.publish(each).kind for each in changed] == ["updated"] * 2
        assert column(gate, "summary") == ["Shorter."] * 2
        assert started_earlier.publish(changed[0]).kind == "unchanged"


def test_the_first_details_after_an_upgrade_reach_the_row(lite):
    lite.publish(article(1))
    lite.catalog.run("UPDATE @records SET details_key = NULL")  # as the migration leaves it
    kinds = [lite.publish(article(1, **DETAILS)).kind for _ in range(2)]
    assert (kinds, column(lite, "summary")) == (["updated", "unchanged"], ["In short."])


def test_an_accepted_article_has_its_latest_details(lite):
    lite.publish(article(1))
    for details in (DETAILS, OTHERS):
        assert lite.publish(article(1, "mirror", **details)).kind == "duplicate"
    deciding.accept(lite, review.find(lite, "https://mirror.example/1").id)
    assert column(lite, "summary")[1] == "Shorter."
    assert lite.publish(article(1, "mirror", **OTHERS)).kind == "unchanged"


def test_an_accepted_update_has_its_latest_details(lite):
    lite.publish(article(1))
    run(lite, "UPDATE cs_article SET title = 'Edited'")
    longer = article(1, content=text(1) + "<p>More.</p>")
    for details in (DETAILS, OTHERS):
        assert lite.publish(replace(longer, **details)).kind == "review"
    deciding.accept(lite, review.find(lite, longer.url).id)
    assert column(lite, "summary") == ["Shorter."]
    assert lite.publish(replace(longer, **OTHERS)).kind == "unchanged"


def test_a_deferred_article_keeps_its_details_through_the_sweep(lite):
    options = DedupOptions(deferred=True, on_duplicate="overwrite")
    lite.publish(article(1, **DETAILS), options)
    lite.publish(article(1, "mirror", content=reworded(1), **OTHERS), options)
    assert column(lite, "summary") == ["In short.", "Shorter."]
    sweep(lite, DedupOptions())
    assert run(lite, "SELECT status, summary FROM cs_article WHERE id = 1") == [
        ("published", "Shorter.")
    ]


def test_a_held_article_comes_back_whole_from_json():
    whole = article(1, published_at=datetime(2025, 1, 31, tzinfo=UTC), **DETAILS)
    held = HeldArticle(whole, DedupOptions(near=False), 7)
    assert HeldArticle.from_json(held.to_json()) == held
