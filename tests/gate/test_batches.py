"""Articles that are judged and written together fare as they would one at a time."""

import gc
import os
import random
import signal
import weakref
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.post import PostOptions
from freshcrawl.dedup.terms import TermCounts
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.sweep import sweep
from tests.gate.test_gate_model import World
from tests.gate.test_gate_races import finish, processes, version
from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.support.gates import add_by_hand, column, outcome, run
from tests.support.link import Link
from tests.support.prose import article, reworded, text, title

USUAL, DEFERRED = DedupOptions(), DedupOptions(deferred=True)
MORE = "\n<p>More news came in today.</p>"


def submit(gate, articles, options=USUAL):
    batch = [gate.begin(each, options) for each in articles]
    gate.publish_all(batch)
    return batch


def publish(gate, articles, options=USUAL):
    return [outcome(each.result()) for each in submit(gate, articles, options)]


def tagged(seed, **changes):
    post = PostOptions(details=("tags",), slug=True)
    return article(seed, tags=(f"tag{seed}", "common"), post=post, **changes)


def after_the_second(owner, method, action):
    """Do `action` once, when `method` has been called twice."""
    original, calls = getattr(owner, method), []

    def counting(*arguments, **keywords):
        result = original(*arguments, **keywords)
        calls.append(result)
        if len(calls) == 2:
            action()
        return result

    setattr(owner, method, counting)


@pytest.fixture(params=["InnoDB", "MyISAM", "separate catalog"])
def wordpress(request, mariadb_url, sqlite_url):
    if request.param == "separate catalog":
        return replace(install(mariadb_url, "wordpress"), catalog_url=sqlite_url)
    return install(mariadb_url, "wordpress", engine=request.param)


def assert_whole_posts(config, seeds):
    """Assert that the site has these posts, each with its own source link and tags."""
    posts = sql(
        config.url,
        "SELECT post_title, meta_value, (SELECT GROUP_CONCAT(name ORDER BY name)"
        " FROM wp_term_relationships JOIN wp_term_taxonomy USING (term_taxonomy_id)"
        " JOIN wp_terms USING (term_id) WHERE object_id = ID AND taxonomy = 'post_tag')"
        " FROM wp_posts LEFT JOIN wp_postmeta ON post_id = ID AND meta_value LIKE 'https:%'"
        " WHERE post_status = 'publish' ORDER BY ID",
    )
    assert posts == [(title(n), article(n).url, f"common,tag{n}") for n in seeds]
    counts = "SELECT count FROM wp_term_taxonomy JOIN wp_terms USING (term_id) WHERE name = :name"
    assert sql(config.url, counts, name="common") == [(len(seeds),)]


def test_each_article_is_judged_against_the_earlier_ones_of_its_batch(gate):
    batch = [
        article(1),
        article(1),
        article(1, "copier"),
        article(1, "rewriter", content=reworded(1)),
        article(2),
        article(1, content=text(1) + MORE),
        article(1, "late", content=text(1) + MORE),
    ]
    assert publish(gate, batch) == [
        "new",
        "unchanged/url",
        "duplicate/hash",
        "duplicate/near",
        "new",
        "updated/url",
        "duplicate/hash",
    ]
    assert column(gate, "content") == [text(1) + MORE, text(2)]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_history_ends_the_same_with_no_batches_and_no_cache(tmp_path, seed):
    no_counts = TermCounts([])

    def history(gate, publish_all):
        gate.catalog.run("PRAGMA synchronous = OFF")
        gate.catalog.term_counts = lambda: no_counts  # they depend on when they were last read
        world, chance, verdicts = World(gate, seed), random.Random(seed), []
        steps = [world.gone, world.paste, world.paste, world.edit, world.delete, world.sweep]
        for _ in range(10):
            how = chance.choice((USUAL, USUAL, DEFERRED, DedupOptions(on_duplicate="overwrite")))
            verdicts += publish_all(gate, [world.article() for _ in range(8)], how)
            for step in chance.choices(steps, k=3):
                step()
        fields = "id, row_id, standing, reason, match_id, tie, tie_id, body_key, stock_key"
        rows = run(gate, "SELECT id, title, content, tags, status FROM cs_article ORDER BY id")
        return verdicts, rows, gate.catalog.run(f"SELECT {fields} FROM @records ORDER BY id")

    def singly(gate, articles, options):
        return [outcome(gate.publish(each, options)) for each in articles]

    with ArticleGate.open(CmsConfig(f"sqlite:///{tmp_path}/together.db")) as gate:
        together = history(gate, publish)
    with ArticleGate.open(CmsConfig(f"sqlite:///{tmp_path}/singly.db")) as gate:
        gate.catalog.caching = lambda *_, **__: nullcontext()
        gate.catalog.prefetch = gate.catalog.prefetch_rows = lambda *_, **__: None
        assert together == history(gate, singly)


def test_an_article_that_the_cms_refuses_costs_its_batch_nothing(wordpress):
    sql(wordpress.url, "CREATE UNIQUE INDEX one_title ON wp_posts (post_title(100))")
    articles = [tagged(n) for n in range(6)]
    articles[3] = tagged(3, title=title(1))
    with ArticleGate.open(wordpress) as gate:
        batch = submit(gate, [*articles, article(3, "copier")])
    assert isinstance(batch.pop(3).error, RefusedValue)
    assert [outcome(each.result()) for each in batch] == ["new"] * 6  # no record of it is left
    sql(wordpress.url, "DELETE FROM wp_posts WHERE ID = :id", id=batch[-1].verdict.article_id)
    assert_whole_posts(wordpress, [0, 1, 2, 4, 5])


def die_in_a_batch(config):
    def die():
        gate.target.rows.count()  # sends the writes that wait
        os.kill(os.getpid(), signal.SIGKILL)

    with ArticleGate.open(config) as gate:
        publish(gate, [tagged(0)])
        after_the_second(gate.catalog, "save", die)
        publish(gate, map(tagged, range(1, 5)))


@pytest.mark.slow
def test_a_kill_in_a_batch_loses_and_doubles_nothing(wordpress):
    assert finish(processes.Process(target=die_in_a_batch, args=(wordpress,))) == [-signal.SIGKILL]
    with ArticleGate.open(wordpress) as gate:
        assert publish(gate, map(tagged, range(5))) == ["unchanged/url", *["new"] * 4]
    assert_whole_posts(wordpress, range(5))


def test_a_draft_that_takes_the_next_id_in_a_batch_is_left_alone(wordpress):
    drafts = "SELECT post_name, (SELECT COUNT(*) FROM wp_postmeta WHERE post_id = ID) FROM wp_posts"

    def open_the_editor():
        gate.target.rows.count()  # sends the writes that wait
        sql(
            wordpress.url,
            "INSERT IGNORE INTO wp_posts (post_type, post_status) VALUES ('post', 'auto-draft')",
        )

    with ArticleGate.open(wordpress) as gate:
        after_the_second(gate.catalog, "save", open_the_editor)
        batch = submit(gate, map(tagged, range(5)))
        rows = [gate.target.rows.read(each.result().article_id) for each in batch]
    assert [row.title for row in rows] == list(map(title, range(5)))
    assert sql(wordpress.url, f"{drafts} WHERE post_status = 'auto-draft'") == [("", 0)]
    assert_whole_posts(wordpress, range(5))


def test_a_row_that_another_program_adds_in_a_batch_gets_no_record_of_ours(postgresql_url):
    with ArticleGate.open(CmsConfig(postgresql_url)) as gate:
        after_the_second(gate.catalog, "save", lambda: add_by_hand(postgresql_url, article(9)))
        batch = submit(gate, map(article, range(4)))
        titles = dict(run(gate, "SELECT id, title FROM cs_article"))
    assert [titles.pop(each.result().article_id) for each in batch] == list(map(title, range(4)))
    assert list(titles.values()) == [title(9)]


def test_an_edit_that_is_saved_during_a_batch_is_not_overwritten(mariadb_url):
    with ArticleGate.open(CmsConfig(mariadb_url)) as gate:
        publish(gate, map(article, range(3)))
        edit = "UPDATE cs_article SET title = 'Edited' WHERE id = 3"
        after_the_second(gate.target, "update", lambda: run(gate, edit))
        kinds = publish(gate, [article(n, content=text(n) + MORE) for n in range(3)])
        assert kinds == ["updated/url", "updated/url", "review/url"]
        assert column(gate, "title")[2] == "Edited"


def test_a_row_that_is_trashed_during_a_sweep_is_not_published(mariadb_url):
    config = install(mariadb_url, "wordpress")
    with ArticleGate.open(config) as gate:
        publish(gate, map(article, range(3)), DEFERRED)
        trash = "UPDATE wp_posts SET post_status = 'trash' WHERE ID = 3"
        after_the_second(gate.target, "set_state", lambda: run(gate, trash))
        assert sweep(gate, USUAL).published == 2
        assert run(gate, "SELECT post_status FROM wp_posts WHERE ID = 3") == [("trash",)]


def race(url, worker, barrier):
    seeds = random.Random(worker).sample(range(12), 12)
    with ArticleGate.open(CmsConfig(url)) as gate:
        for some in (seeds[:6], seeds[6:]):
            batch = [gate.begin(version(seed, worker)) for seed in some]
            for find in (gate.find_by_url, gate.find_by_hash, gate.find_near):
                find(batch)
            barrier.wait(60)  # all have looked before any writes
            gate.commit(batch)
            assert all(each.result() for each in batch)


@pytest.mark.slow
def test_workers_whose_batches_overlap_publish_each_story_once(cms_url):
    barrier = processes.Barrier(3)
    workers = [processes.Process(target=race, args=(cms_url, n, barrier)) for n in range(3)]
    assert finish(*workers) == [0] * 3
    assert sql(cms_url, "SELECT COUNT(*), COUNT(DISTINCT title) FROM cs_article") == [(12, 12)]


@pytest.mark.parametrize("profile", ["article", "wordpress"])
def test_articles_share_their_round_trips(mariadb, mariadb_url, profile):
    config = CmsConfig(mariadb_url) if profile == "article" else install(mariadb_url, profile)
    with (
        Link(mariadb.port) as link,
        ArticleGate.open(replace(config, url=link.url_for(config.url))) as gate,
    ):

        @contextmanager
        def at_most(trips):
            before = link.trips
            yield
            assert link.trips - before <= trips

        publish(gate, map(tagged, range(64)))
        with at_most(40):
            assert publish(gate, map(tagged, range(64, 104))) == ["new"] * 40
        with at_most(30):
            assert publish(gate, map(tagged, range(40))) == ["unchanged/url"] * 40
        with at_most(70):
            copies = [article(n, "copier") for n in range(40)]
            assert publish(gate, copies) == ["duplicate/hash"] * 40
        publish(gate, map(article, range(104, 114)), DEFERRED)
        with at_most({"article": 100, "wordpress": 135}[profile]):
            assert sweep(gate, USUAL).published == 10


def test_finished_articles_leave_memory_without_the_garbage_collector(lite):
    """A crawl collects so seldom that a reference cycle here doubles its memory."""
    copies = [article(1, "a"), article(1, "b", content=reworded(1, 0.04))]
    gc.disable()
    try:
        batch = submit(lite, [article(1), article(2), *copies])
        assert [each.result().kind for each in batch] == ["new", "new", "duplicate", "duplicate"]
        texts = [weakref.ref(each.article_text) for each in batch]
        del batch
        assert [each() for each in texts] == [None] * 4
    finally:
        gc.enable()
