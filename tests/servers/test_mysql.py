"""Oracle's MySQL with GTID consistency enforced, and 5.7, which forgets its ids as it restarts."""

import json
import re

import pytest

from freshcrawl import Gate
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import CmsError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.targets.sql.checks import Level, check_cms
from tests.formats import dumps
from tests.formats.test_migrations import tables
from tests.support.cms_schemas import contents, install
from tests.support.databases import MySQL, sql
from tests.support.gates import column, old_table, outcome
from tests.support.prose import article, text
from tests.targets.test_journal import WRITES, crash_during, open_site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["5.7", "8.4"])
def mysql(request):
    with MySQL(request.param) as server:
        yield server


def clean(gate):
    return cleanup.apply(gate, cleanup.plan(gate, DedupOptions()))


def problems(config):
    return [(each.level, each.message) for each in check_cms(config) if each.level is not Level.OK]


def errors(config):
    return [message for level, message in problems(config) if level is Level.ERROR]


def live_through(config):
    """Publish, update, clean up and undo, as any site does."""
    with ArticleGate.open(config) as gate:
        assert outcome(gate.publish(article(1))) == "new"
        assert outcome(gate.publish(article(1, content=text(1) + text(2)))) == "updated/url"
        gate.target.insert(article(1, "mirror", content=text(1) + text(2)))
        before = contents(config)
        done = clean(gate)
        assert (done.removed, gate.target.rows.count()) == (1, 1)
        assert cleanup.undo(gate, done.backup).restored == 1
        assert contents(config) == before


@pytest.mark.parametrize(
    ("profile", "engine"),
    [("wordpress", "InnoDB"), ("wordpress", "MyISAM"), ("empirecms", "MyISAM")],
)
def test_a_site_is_published_to_cleaned_and_restored(mysql, profile, engine):
    config = install(mysql.new_database(), profile, engine=engine)
    assert errors(config) == []
    live_through(config)


def test_a_kill_leaves_myisam_tables_as_they_were(mysql):
    writer = open_site(mysql.new_database(), "dedecms")
    with writer.database as database:
        before = contents(database.config)
        for write in WRITES.values():
            crash_during(writer, write)
            assert contents(database.config) != before
            with database.locked():
                assert contents(database.config) == before


def test_doctor_names_the_myisam_table_that_is_written_from_innodb_ones(mysql):
    url = mysql.new_database()
    config = install(url, "wordpress")
    for name in ("wp_postmeta", "wp_comments", "wp_term_taxonomy"):
        sql(url, f"ALTER TABLE {name} ENGINE = MyISAM")
    [message] = errors(config)
    before = contents(config)
    with ArticleGate.open(config) as gate, pytest.raises(CmsError, match=r"GTID.*doctor"):
        gate.publish(article(1))
    assert contents(config) == before
    sql(url, message.rpartition("run ")[2])
    assert errors(config) == []
    live_through(config)


def test_the_released_catalog_is_migrated_to_the_tables_of_a_new_one(mysql, project):
    old, new = mysql.new_database(), mysql.new_database()
    dumps.load_cms(old)
    [(title, content, link)] = sql(old, "SELECT title, content, source_url FROM cs_article LIMIT 1")
    lines = [
        {"title": title, "content": content, "url": link},
        {"title": "另一个标题", "content": content},
        {"title": "新的 😀", "content": text(1)},
    ]
    project.env["FRESHCRAWL_CMS_URL"] = old
    done = project.run("publish", "-", "--json", stdin="\n".join(map(json.dumps, lines)))
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert verdicts == ["unchanged", "duplicate", "new"], done.stderr
    Gate(new).close()
    # The dump is MariaDB's, and names its collation.
    assert re.sub(r" COLLATE \w+", "", str(tables(old))) == str(tables(new))


def test_a_restart_gives_no_article_the_id_of_one_in_a_backup(mysql):
    config = old_table(mysql.new_database(), article(1), article(1, "a"), article(1, "b"))
    with ArticleGate.open(config) as gate:
        backup = clean(gate).backup
        mysql.restart()
        assert [gate.publish(article(n)).article_id for n in (2, 3)] == [4, 5]
        assert cleanup.undo(gate, backup).blocked == []
        assert column(gate, "id") == [1, 2, 3, 4, 5]
    [(version,)] = mysql.admin("SELECT VERSION()")
    warned = [level for level, message in problems(config) if "restart" in message]
    assert warned == [Level.WARNING] * version.startswith("5.7")
