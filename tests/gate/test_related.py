"""One row for one article: lists that quote it, canonical addresses, and copies that are held."""

from dataclasses import replace
from itertools import permutations

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.text import text_of
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, review
from freshcrawl.gate.maintenance.lists import published_lists, unpublish_lists
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.cms_schemas import TABLES, install
from tests.support.gates import column, old_table, outcome, run, table
from tests.support.prose import article, html, paragraphs, retold, reworded, text

USUAL, DEFERRED = DedupOptions(), DedupOptions(deferred=True)
HOME, OWN, AMP = (f"https://origin.example/{path}" for path in ("", "1", "amp/1"))
POSTS = [article(1), article(2)]
PLAIN_LIST = Article("Home", text(1) + text(2), HOME)
LINKED_LIST = Article(
    "Home", "".join(f'<h2><a href="{p.url}">{p.title}</a></h2>{p.content}' for p in POSTS), HOME
)
EXCERPT = html(paragraphs(1)[:2])  # which is held as a copy of article 1


def published(gate):
    rows = run(gate, "SELECT source_url FROM cs_article WHERE status = 'published'")
    return sorted(url for (url,) in rows)


@pytest.mark.parametrize("pages", list(permutations([LINKED_LIST, *POSTS]))[::2])
def test_posts_win_over_a_list_that_links_to_them_in_any_order(lite, pages):
    for page in pages * 2:
        lite.publish(page)
    assert (published(lite), review.held(lite)) == ([post.url for post in POSTS], [])


def test_a_post_that_only_links_to_the_one_that_it_quotes_is_no_list(lite):
    link = f'<p>From <a href="{OWN}">{POSTS[0].title}</a>:</p>'
    lite.publish(article(3, content=link + text(1) + text(3)))
    assert outcome(lite.publish(POSTS[0])) == "review/near"


@pytest.mark.parametrize("options", [USUAL, DEFERRED], ids=["at once", "deferred"])
def test_a_list_that_was_just_stored_gives_way_when_it_is_reported(lite, options):
    for page in (PLAIN_LIST, *POSTS, article(1, "mirror")):
        lite.publish(page, options)
    sweep(lite, USUAL)
    assert published(lite) == [HOME]
    lite.report_not_article(HOME)
    sweep(lite, USUAL)
    assert (published(lite), review.held(lite)) == ([post.url for post in POSTS], [])


def test_a_held_list_loses_its_card_when_it_is_reported(lite):
    assert [lite.publish(page).kind for page in (POSTS[0], PLAIN_LIST)] == ["new", "review"]
    lite.report_not_article(HOME)
    assert review.held(lite) == []


def test_only_a_row_that_holds_the_text_of_a_page_that_is_no_article_is_taken_down(lite):
    for post in POSTS:
        lite.publish(post)
    lite.report_not_article(OWN, text_of(EXCERPT) + "Subscribe to read on.")
    lite.report_not_article(POSTS[1].url, "Menu\n" + text_of(text(2)))
    assert published(lite) == [OWN]


def check_that_old_lists_are_unpublished_and_put_back(config):
    def shown():
        return sorted(row.title for row in gate.target.rows.scan() if row.state == "published")

    with ArticleGate.open(config) as gate:
        assert [gate.publish(each).kind for each in (PLAIN_LIST, *POSTS)] == [
            *("new", "review", "review")
        ]
    titles = sorted(post.title for post in POSTS)
    with ArticleGate.open(config) as gate:
        assert [verdict.kind for verdict in gate.report_not_article(HOME)] == ["new"] * 2
        assert [row.url for row in published_lists(config)] == [HOME]
        assert cleanup.plan(gate, USUAL) == []
        result = unpublish_lists(gate, USUAL)
        assert (result.unpublished, shown(), published_lists(config)) == (1, titles, [])
        assert gate.publish(PLAIN_LIST).kind == "duplicate"
        assert cleanup.undo(gate, result.backup).restored == 1
        assert (shown(), published_lists(config)) == (sorted([*titles, "Home"]), [])


def test_what_an_older_version_held_for_a_list_is_published_only_once_it_is_read_again(lite):
    other_list = Article("Tags", text(2) + text(1), HOME + "tags/")
    for page in (PLAIN_LIST, other_list, *POSTS):
        lite.publish(page)
    lite.run_locked(lambda: lite.catalog.run("UPDATE @records SET markup = NULL"))
    lite.publish(POSTS[0])  # read again before the list
    lite.report_not_article(HOME)
    assert other_list.url not in published(lite)
    lite.report_not_article(other_list.url)
    lite.publish(POSTS[1])
    assert (published(lite), review.held(lite)) == ([HOME, *(post.url for post in POSTS)], [])


def test_old_lists_are_unpublished_on_request(cms_url):
    check_that_old_lists_are_unpublished_and_put_back(CmsConfig(cms_url))


@pytest.mark.parametrize("profile", TABLES)
def test_old_lists_are_unpublished_on_every_profile(mariadb_url, profile):
    check_that_old_lists_are_unpublished_and_put_back(install(mariadb_url, profile))


def test_old_lists_go_to_a_backup_where_a_row_cannot_be_hidden(sqlite_url, tmp_path):
    config = old_table(sqlite_url, status=False)
    separate = replace(config, catalog_url=f"sqlite:///{tmp_path}/catalog.db")
    check_that_old_lists_are_unpublished_and_put_back(separate)


def test_a_list_that_an_editor_changed_stays_and_a_page_that_is_an_article_again_too(lite):
    for page in (PLAIN_LIST, article(3)):
        lite.publish(page)
    run(lite, "UPDATE cs_article SET title = 'Our digest' WHERE id = 1")
    with ArticleGate.open(lite.config) as later:
        later.report_not_article(HOME)
        later.report_not_article(article(3).url)
        later.publish(article(3))
        assert [(row.url, row.is_edited) for row in published_lists(lite.config)] == [(HOME, True)]
        assert unpublish_lists(later, USUAL).unpublished == 0


@pytest.mark.parametrize("options", [USUAL, DedupOptions(near=False)], ids=["held", "two rows"])
@pytest.mark.parametrize("order", [1, -1], ids=["twin first", "twin last"])
def test_a_twin_that_was_stored_gives_way_to_its_canonical(lite, order, options):
    for page in [article(1, url=AMP, content=reworded(1, 0.02)), article(1)][::order]:
        lite.publish(page, options)
    lite.publish(article(1, aliases=(AMP,)), options)  # as the crawl hands in a true canonical
    assert (published(lite), review.held(lite)) == ([OWN], [])


@pytest.mark.parametrize("changed", [1, 2])
def test_an_update_that_makes_two_rows_the_same_leaves_the_first_published(gate, changed):
    for post in POSTS:
        gate.publish(post)
    update = article(changed, content=text(3 - changed))
    assert outcome(gate.publish(update)) == "updated/url"
    for page in (update, article(3 - changed)):
        gate.publish(page)
    assert column(gate, "status") == ["published", "duplicate"]
    assert gate.publish(article(2, content=text(9))).kind == "review"  # it is distinct again


def publish_held_copies(gate, sites, content=EXCERPT):
    return [gate.publish(article(7, site, content=content)).kind for site in sites]


def test_identical_held_copies_make_one_card_and_one_row(gate):
    gate.publish(article(1))
    assert publish_held_copies(gate, "abcd") == ["review", *["duplicate"] * 3]
    [card] = review.held(gate)
    skipped = review.comparison(gate, review.find(gate, "https://b.example/7").id)
    assert "a held article" in skipped.entry.reason and skipped.match_content == EXCERPT
    deciding.accept(gate, card.entry.id)
    assert publish_held_copies(gate, "abe") == ["unchanged", "duplicate", "duplicate"]
    assert len(table(gate)) == 2


def test_near_copies_of_a_held_article_make_one_card_and_one_row(gate):
    gate.publish(article(1))
    held = retold(1)
    assert gate.publish(held).kind == "review"
    copies = [
        article(number, site, content=f"{held.content}<p>Reposted by {site}.</p>")
        for number, site in enumerate(("alpha", "beta", "gamma"), 7)
    ]
    assert [outcome(gate.publish(copy)) for copy in copies[:2]] == ["duplicate/near"] * 2
    [card] = review.held(gate)
    assert card.entry.url == held.url
    deciding.accept(gate, card.entry.id)
    assert [gate.publish(copy).kind for copy in copies] == ["duplicate"] * 3
    assert (published(gate), review.held(gate)) == ([held.url, OWN], [])


def test_a_copy_of_a_rejected_article_does_not_come_back_or_overwrite(lite):
    lite.publish(article(1))
    publish_held_copies(lite, "a")
    deciding.reject(lite, review.held(lite)[0].entry.id)
    before = table(lite)
    copy = article(7, "b", content=EXCERPT)
    assert lite.publish(copy, DedupOptions(on_duplicate="overwrite")).kind == "duplicate"
    assert (table(lite), review.held(lite)) == (before, [])


def test_a_copy_takes_the_card_when_the_held_article_becomes_another(lite):
    lite.publish(article(1))
    publish_held_copies(lite, "ab")
    assert publish_held_copies(lite, "a", text(7)) == ["new"]
    assert [card.entry.url for card in review.held(lite)] == ["https://b.example/7"]


def test_the_cards_of_an_older_version_are_joined(lite):
    lite.publish(article(1))
    for site in "abc":
        publish_held_copies(lite, site)
        lite.catalog.run("UPDATE @records SET body_key = NULL, simhash = NULL WHERE row_id IS NULL")
        lite.catalog.run(
            "UPDATE @records SET standing = 'removed' WHERE row_id IS NULL"
        )  # hides it from the next copy
    lite.catalog.run("UPDATE @records SET standing = 'outside' WHERE row_id IS NULL")
    lite.catalog.set_fact("held_indexed", 0)
    assert len(review.held(lite)) == 3
    with ArticleGate.open(lite.config) as upgraded:
        assert [card.entry.url for card in review.held(upgraded)] == ["https://a.example/7"]
