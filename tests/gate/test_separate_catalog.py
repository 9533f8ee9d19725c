"""A catalog in a database of its own, with writers that are killed between the two commits."""

import json
import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import inspect

from freshcrawl.api import Gate
from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.gate.gate import ArticleGate, check_separate_catalog, in_groups
from freshcrawl.gate.maintenance import cleanup, review
from freshcrawl.gate.maintenance.sweep import sweep
from freshcrawl.gate.schema import prefix_for
from tests.gate.test_gate_races import finish, processes, version
from tests.support.cli import freshcrawl
from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.support.gates import column, old_table, outcome, records, run, table
from tests.support.prose import article, reworded, text
from tests.support.site import article_html, list_html, paragraphs

USUAL = DedupOptions()
kills = pytest.mark.parametrize("committed", [False, True], ids=["before_rows", "after_rows"])


@pytest.fixture
def config(cms_url, tmp_path, request):
    """A CMS and a catalog on two kinds of database, so that each kind has each role."""
    kind = {"sqlite": "postgresql", "postgresql": "mariadb"}.get(cms_url.partition(":")[0])
    url = request.getfixturevalue(f"{kind}_url") if kind else f"sqlite:///{tmp_path}/catalog.db"
    return CmsConfig(cms_url, catalog_url=url)


@pytest.fixture
def files(sqlite_url, tmp_path):
    return CmsConfig(sqlite_url, catalog_url=f"sqlite:///{tmp_path}/catalog.db")


def work_until_killed(config, committed, work):
    """Do `work`, and die just before or just after the CMS commits its first changed rows."""
    gate = ArticleGate.open(config)
    transaction, entries = gate.target.transaction, f"{prefix_for(gate.target.name)}_unfinished"

    def die_if(is_due):
        if is_due and sql(config.catalog_url, f"SELECT id FROM {entries}"):
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def fatal():
        with transaction():
            yield
            die_if(not committed)
        die_if(committed)

    gate.target.transaction = fatal
    work(gate)


def kill(config, committed, work):
    worker = processes.Process(target=work_until_killed, args=(config, committed, work))
    assert finish(worker) == [-signal.SIGKILL]


def insert_two(gate):
    lines = [(1, article(1)), (2, article(2, url=None))]
    return [outcome(verdict) for verdict in in_groups(gate, lines, gate.begin)]


def update(gate):
    return outcome(gate.publish(article(1, content=text(1) + "<p>More.</p>")))


def sweep_all(gate):
    sweep(gate, USUAL)


def clean(gate):
    return cleanup.apply(gate, cleanup.plan(gate, USUAL))


def undo(gate):
    cleanup.undo(gate, cleanup.backups(gate)[0].name)


def race(config, worker, barrier):
    barrier.wait(60)
    with ArticleGate.open(config) as gate:
        for seed in range(4):
            barrier.wait(60)
            gate.publish(version(seed, worker))


def codes(gate):
    return [entry.reason.template.code for entry in reversed(review.search(gate))]


@pytest.mark.slow
@kills
def test_a_killed_insert_is_stored_once_and_known_as_ours(config, committed):
    kill(config, committed, insert_two)
    with ArticleGate.open(config) as gate:
        assert records(gate) == len(table(gate)) == (2 if committed else 0)
        again = ["unchanged/url", "duplicate/hash"]  # the second has no URL to be known by
        assert insert_two(gate) == (again if committed else ["new", "new"])
        assert (column(gate, "content"), codes(gate)[:2]) == ([text(1), text(2)], ["no_match"] * 2)
        with gate.target.database.reading() as connection:
            assert inspect(connection).get_table_names() == ["cs_article"]


@pytest.mark.slow
@kills
def test_a_killed_update_is_no_editors_change_to_a_worker_that_runs_on(config, committed):
    with ArticleGate.open(config) as gate:
        gate.publish(article(1))
        kill(config, committed, update)
        assert update(gate) == ("unchanged/url" if committed else "updated/url")
        assert outcome(gate.publish(article(1))) == "updated/url"
        assert column(gate, "content") == [text(1)]


@pytest.mark.slow
@kills
def test_a_killed_sweep_is_no_editors_decision(config, committed):
    with ArticleGate.open(config) as gate:
        for each in (article(1), article(1, "spinner", content=reworded(1))):
            gate.publish(each, DedupOptions(deferred=True))
        kill(config, committed, sweep_all)
        sweep_all(gate)
        assert column(gate, "status") == ["published", "duplicate"]
        assert codes(gate) == ["no_match", "skipped"]


@pytest.mark.slow
@kills
def test_a_killed_cleanup_and_a_killed_undo_lose_no_row(config, committed):
    old_table(config.url, article(1), article(1, "mirror"), article(2))
    with ArticleGate.open(config) as gate:
        before = table(gate)
        kill(config, committed, clean)
        clean(gate)
        assert (column(gate, "id"), cleanup.backups(gate)[0].articles) == ([1, 3], 1)
        kill(config, committed, undo)
        undo(gate)
        assert (table(gate), codes(gate)) == (before, ["inherited", "restored", "inherited"])


@pytest.mark.slow
@kills
def test_a_killed_insert_into_myisam_tables_is_stored_once(mariadb_url, files, committed):
    config = replace(
        install(mariadb_url, "wordpress", engine="MyISAM"), catalog_url=files.catalog_url
    )
    kill(config, committed, insert_two)
    with ArticleGate.open(config) as gate:
        assert gate.target.rows.count() == (2 if committed else 0)
        insert_two(gate)
        assert (gate.target.rows.count(), codes(gate)[:2]) == (2, ["no_match"] * 2)


@pytest.mark.slow
def test_an_edit_after_a_killed_insert_is_the_editors(files):
    kill(files, True, insert_two)
    sql(files.url, "UPDATE cs_article SET title = 'Edited' || id")
    with ArticleGate.open(files) as gate:
        assert codes(gate) == ["no_match"] * 2
        assert update(gate) == "review/url"


@pytest.mark.slow
def test_a_row_that_takes_the_id_of_a_killed_insert_is_not_taken_for_it(files):
    kill(files, False, insert_two)
    sql(files.url, "INSERT INTO cs_article (title, content) VALUES ('Theirs', :c)", c=text(9))
    with ArticleGate.open(files) as gate:
        assert insert_two(gate) == ["new", "new"]
        assert codes(gate) == ["added_outside", "no_match", "no_match"]


@pytest.mark.slow
def test_processes_with_copies_of_one_article_publish_one_row(config):
    barrier = processes.Barrier(4)
    workers = [processes.Process(target=race, args=(config, n, barrier)) for n in range(4)]
    assert finish(*workers) == [0] * 4
    assert sql(config.url, "SELECT COUNT(*), COUNT(DISTINCT title) FROM cs_article") == [(4, 4)]


def test_threads_may_share_the_gate(files):
    copies = [version(seed, worker) for seed in range(6) for worker in range(6)]
    with ArticleGate.open(files) as gate, ThreadPoolExecutor(6) as pool:
        kinds = [verdict.kind for verdict in pool.map(gate.publish, copies)]
        assert (kinds.count("new"), len(table(gate))) == (6, 6)


def test_a_refused_row_leaves_no_record_and_spares_the_rest_of_its_group(files):
    with ArticleGate.open(files) as gate:
        run(gate, "CREATE UNIQUE INDEX one_title ON cs_article (title)")
        lines = enumerate([article(1), article(2, title=article(1).title), article(3)])
        kinds = [verdict.kind for verdict in in_groups(gate, lines, gate.begin)]
        assert (kinds, records(gate)) == (["new", "rejected", "new"], 2)


def test_a_cms_that_holds_a_catalog_is_refused_until_its_tables_are_moved(files):
    with Gate(files.url) as gate:
        gate.publish(article(1))
    sql(files.url, "DELETE FROM cs_article")
    for attempt in (ArticleGate.open, check_separate_catalog):
        with pytest.raises(ConfigError, match=r"move the tables freshcrawl_cs_article_\*"):
            attempt(files)
    assert not Path(files.catalog.address.database).exists()

    with closing(sqlite3.connect(files.address.database)) as cms:
        cms.execute("VACUUM INTO ?", [files.catalog.address.database])
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'freshcrawl%'"
        for (name,) in cms.execute(names).fetchall():
            cms.execute(f"DROP TABLE {name}")
    with Gate(files.url, catalog_url=files.catalog_url) as gate:
        assert gate.publish(article(1)).reason == "an editor deleted it, so it stays out"


def test_the_catalog_follows_a_moved_cms_and_refuses_another(files, tmp_path):
    with ArticleGate.open(files) as gate:
        gate.publish(article(0, url=None))  # as a CMS's installer makes it on every site
        run(gate, f"VACUUM INTO '{tmp_path}/other.db'")
        gate.publish(article(1))
        run(gate, f"VACUUM INTO '{tmp_path}/moved.db'")
    with pytest.raises(ConfigError, match=r"lists articles that .*other\.db does not have"):
        ArticleGate.open(replace(files, url=f"sqlite:///{tmp_path}/other.db"))
    with ArticleGate.open(replace(files, url=f"sqlite:///{tmp_path}/moved.db")) as gate:
        assert outcome(gate.publish(article(1))) == "unchanged/url"


def test_the_cms_database_itself_is_shared_or_refused_and_never_waited_for(sqlite_url):
    with pytest.raises(ConfigError, match="unset it"):
        Gate(sqlite_url, catalog_url=sqlite_url.replace("/cms.", "/./cms."))
    with Gate(sqlite_url, catalog_url=sqlite_url) as gate:
        assert outcome(gate.publish(article(1))) == "new"


def test_errors_name_the_catalog_and_its_setting(files, tmp_path):
    with pytest.raises(ConfigError, match=r"^FRESHCRAWL_CATALOG_URL: names no database") as error:
        replace(files, catalog_url="mysql://user:secret@localhost")
    assert "secret" not in str(error.value)
    for attempt in (ArticleGate.open, check_separate_catalog):
        with pytest.raises(CmsError, match=r"^The catalog database .* cannot be opened"):
            attempt(replace(files, catalog_url=f"sqlite:///{tmp_path}/missing/catalog.db"))


def test_the_commands_use_the_setting(files, tmp_path):
    old_table(files.url, article(1), article(1, "mirror"))
    env = {"FRESHCRAWL_CMS_URL": files.url, "FRESHCRAWL_CATALOG_URL": files.catalog_url}

    def answer(*args, stdin=None):
        done = freshcrawl(*args, "--json", cwd=tmp_path, env=env, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert answer("backfill", "--add-columns", "--add-fields")["indexed"] == 2
    assert answer("audit")["surplus"] == 1
    assert answer("cleanup", "--undo", answer("cleanup", "--apply")["backup"])["restored"] == 1
    assert answer("sweep", "--all")["unpublished"] == 1
    line = json.dumps({"title": "Copy", "content": text(1), "url": "https://third.example/1"})
    assert answer("publish", "-", "--dry-run", stdin=line)["verdict"] == "duplicate"
    assert answer("publish", "-", stdin=line)["verdict"] == "duplicate"
    assert answer("review", "--accept", "https://third.example/1")["article_id"] == 3
    assert sql(files.catalog_url, "SELECT COUNT(*) FROM freshcrawl_cs_article_records") == [(3,)]


def test_a_crawl_uses_the_setting(project, site):
    catalog_url = project.env["FRESHCRAWL_CATALOG_URL"] = f"sqlite:///{project.folder}/catalog.db"
    site.put("/", list_html(["/news/1.html", "/news/2.html"]))
    for path in ("/news/1.html", "/news/2.html"):
        site.put(path, article_html("One story at two addresses", paragraphs("the same")))
    project.crawl(site)
    verdicts = sql(catalog_url, "SELECT verdict FROM freshcrawl_cs_article_records ORDER BY id")
    assert (len(project.rows()), verdicts) == (1, [("new",), ("duplicate",)])
