"""Updates, moves, and what editors and other programs do to the table."""

from dataclasses import replace

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.review import held
from freshcrawl.gate.source_counts import rows_and_waiting_by_source
from tests.support.cms_schemas import contents, install
from tests.support.databases import sql
from tests.support.gates import add_by_hand, column, old_table, outcome, records, run, table
from tests.support.prose import article, reworded, text

OLD, NEW = "https://origin.example/1", "https://origin.example/new-slug"
edited_or_not = pytest.mark.parametrize("content", [text(1), reworded(1)], ids=["same", "edited"])


def test_white_space_leaves_the_row_alone_and_a_mark_updates_it(gate):
    gate.publish(article(1))
    run(gate, "UPDATE cs_article SET updated_at = '2001-01-01 00:00:00'")
    before = table(gate)
    assert (
        outcome(gate.publish(article(1, content=text(1).replace(" ", " \n ")))) == "unchanged/url"
    )
    assert table(gate) == before
    changed = text(1).replace(".", "!", 1)
    assert outcome(gate.publish(article(1, content=changed))) == "updated/url"
    assert column(gate, "content") == [changed]


def test_a_notice_in_an_articles_place_is_held_until_the_article_is_back(lite):
    lite.publish(article(1))
    before = table(lite)
    notice = replace(article(1), title="Members only", content="<p>Subscribe to read on.</p>")
    assert outcome(lite.publish(notice)) == "review/url"
    assert outcome(lite.publish(article(1))) == "unchanged/url"
    assert table(lite) == before and held(lite) == []
    assert outcome(lite.publish(replace(notice, title=article(1).title))) == "review/url"


def test_an_updated_article_is_matched_by_its_new_text_only(lite):
    lite.publish(article(1))
    lite.publish(article(1, content=text(2)))
    assert outcome(lite.publish(article(2, "mirror", content=reworded(2)))) == "duplicate/near"
    assert outcome(lite.publish(article(1, "mirror"))) == "new"


def test_an_update_is_held_when_an_editor_has_changed_the_row(gate):
    gate.publish(article(1))
    run(gate, "UPDATE cs_article SET title = 'Ours', content = 'All new words'")
    assert outcome(gate.publish(article(1))) == "unchanged/url"
    for _ in range(2):
        assert outcome(gate.publish(article(1, content=reworded(1)))) == "review/url"
    assert (column(gate, "content"), records(gate)) == (["All new words"], 1)


def test_a_deleted_article_comes_back_by_no_road(gate):
    gate.publish(article(1))
    run(gate, "DELETE FROM cs_article")
    roads = [
        article(1),
        article(1, content=reworded(1)),
        article(1, "mirror"),
        article(1, "spinner", content=reworded(1, share=0.02)),
    ]
    assert [outcome(gate.publish(each)) for each in roads] == [
        *("duplicate/url", "duplicate/url", "duplicate/hash", "review/near")
    ]
    assert table(gate) == []


def test_a_trashed_post_stays_in_the_trash_until_it_is_restored(mariadb_url):
    with ArticleGate.open(install(mariadb_url, "wordpress")) as gate:
        gate.publish(article(1, source="news"))
        run(gate, "UPDATE wp_posts SET post_status = 'trash'")
        before = contents(gate.config)
        update = article(1, content=reworded(1), source="news")
        assert outcome(gate.publish(update)) == "duplicate/url"
        assert rows_and_waiting_by_source(gate.catalog.run) == {"news": (0, 0)}
        assert outcome(gate.publish(article(1, "mirror"))) == "duplicate/hash"
        assert contents(gate.config) == before
        run(gate, "UPDATE wp_posts SET post_status = 'publish'")
        assert outcome(gate.publish(update)) == "updated/url"


def test_a_reused_id_is_not_taken_for_the_deleted_article(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url)) as gate:
        for seed in (1, 2, 3):
            gate.publish(article(seed))
        run(gate, "DELETE FROM cs_article WHERE id > 1")
        add_by_hand(sqlite_url, article(8, url=None), article(9, url=None))
        assert column(gate, "id") == [1, 2, 3]
        assert outcome(gate.publish(article(2, content=reworded(2)))) == "duplicate/url"
        assert gate.publish(article(8, "mirror", content=reworded(8))).match_id == 2
        assert column(gate, "content") == [text(1), text(8), text(9)]


def test_rows_from_before_the_catalog_are_not_duplicated(cms_url):
    styled = article(1, content=f'<div style="color: red">{text(1)}<img src="/a.png"></div>')
    with ArticleGate.open(
        old_table(cms_url, styled, article(2, url=None), article(3, url="原创"))
    ) as gate:
        before = table(gate)
        assert outcome(gate.check(article(2))) == "duplicate/hash"
        assert outcome(gate.publish(styled)) == "unchanged/url"
        assert outcome(gate.publish(article(3, content=reworded(3)))) == "duplicate/near"
        assert table(gate) == before
        assert outcome(gate.publish(article(1, content=reworded(1)))) == "updated/url"


def test_rows_that_appear_while_the_gate_is_open_are_not_duplicated(gate):
    for seed in range(3):
        gate.publish(article(seed))
        add_by_hand(gate.config.url, article(seed + 10, url=None))
        assert outcome(gate.publish(article(seed + 10))) == "duplicate/hash"


def test_a_row_that_appears_below_the_highest_id_is_found(sqlite_url):
    target = old_table(sqlite_url)
    insert = "INSERT INTO cs_article (id, title, content) VALUES (:id, 'T', :content)"
    sql(sqlite_url, insert, id=50, content=text(1))
    with ArticleGate.open(target) as gate:
        gate.publish(article(2))
    sql(sqlite_url, insert, id=7, content=text(3))
    with ArticleGate.open(CmsConfig(sqlite_url)) as gate:
        assert gate.publish(article(3)).match_id == 7


@edited_or_not
def test_a_redirect_moves_the_row(gate, content):
    gate.publish(article(1))
    moved = article(1, url=NEW, aliases=(OLD,), content=content)
    assert [outcome(gate.publish(moved)) for _ in range(2)] == ["updated/url", "unchanged/url"]
    assert outcome(gate.publish(article(1, content=content))) == "unchanged/url"
    assert run(gate, "SELECT source_url, content FROM cs_article") == [(NEW, content)]


def test_a_redirect_to_another_article_overwrites_nothing(lite):
    latest = ("https://origin.example/latest",)
    lite.publish(article(1, aliases=latest))
    assert outcome(lite.publish(article(2, aliases=latest))) == "new"
    assert outcome(lite.publish(article(3, aliases=(OLD,)))) == "new"


@edited_or_not
@pytest.mark.parametrize("order", ["gone first", "copy first", "copy, then redirect"])
def test_an_article_that_changes_its_slug_keeps_its_row(lite, content, order):
    lite.publish(article(1))
    moved = article(1, url=NEW, content=content)
    if order == "gone first":
        assert lite.report_gone(OLD) is None
        verdict = lite.publish(moved)
    else:
        assert lite.publish(moved).match_url == OLD
        redirected = article(1, url=NEW, content=content, aliases=(OLD,))
        verdict = lite.report_gone(OLD) if order == "copy first" else lite.publish(redirected)
    assert (outcome(verdict), verdict.article_id, verdict.url) == ("updated/url", 1, NEW)
    assert run(lite, "SELECT source_url, content FROM cs_article") == [(NEW, content)]
    assert (outcome(lite.publish(moved)), records(lite)) == ("unchanged/url", 1)


def test_a_404_alone_changes_nothing_and_another_site_does_not_take_the_row(gate):
    gate.publish(article(1))
    gate.publish(article(1, "mirror"))
    before = table(gate)
    assert [gate.report_gone(url) for url in (OLD, NEW, "nonsense")] == [None] * 3
    assert outcome(gate.publish(article(1, "third"))) == "duplicate/hash"
    gate.publish(article(1))
    assert outcome(gate.publish(article(1, url=NEW))) == "duplicate/hash"
    assert table(gate) == before
