"""Migrations of several steps survive a kill at any point, and workers that start together.

The migrations here are made up, and follow the real ones. Each adds 1 to every item in batches, so
a batch that ran twice or not at all shows in the result.
"""

import itertools
import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import pytest
import redis
from sqlalchemy import BigInteger, Column, Engine, Index, Table, event, inspect, text

from freshcrawl import Article, CmsError, Gate
from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.errors import FrontierError
from freshcrawl.frontier.page import PageRecord
from freshcrawl.frontier.queue import Lane
from freshcrawl.frontier.redis import client
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.frontier.sqlite import file
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.gate import schema
from freshcrawl.gate.migration import AddColumn, CreateTables, Migration, latest_versions
from tests.formats import dumps
from tests.formats.interface import load_sqlite
from tests.support.databases import sql
from tests.support.redis import DURABLE, RedisServer

pytestmark = pytest.mark.slow

PREFIX = schema.prefix_for("cs_article")
VERSIONS = latest_versions(schema.MIGRATIONS)
FORK = multiprocessing.get_context("fork")  # so that a child has the test's patches


def run_together(function, count=1):
    """Run `function` in processes that start at the same moment, and return their exit codes."""
    start = FORK.Barrier(count)
    processes = [FORK.Process(target=lambda: (start.wait(), function())) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def kill_at_call(number):
    """Return a function that kills its process when it is called for the `number`th time."""
    calls = itertools.count(1)
    return lambda: next(calls) == number and os.kill(os.getpid(), signal.SIGKILL)


# The catalog


def word_index(metadata, prefix):
    columns = [Column("record_id", BigInteger), Column("word", BigInteger)]
    return [Table(f"{prefix}_words", metadata, *columns, Index(f"{prefix}_by_word", "word"))]


def in_batches(statement):
    def step(connection, prefix, cursor):
        query = f"SELECT id FROM {prefix}_records WHERE id > {cursor} ORDER BY id LIMIT 3"
        ids = connection.scalars(text(query)).all()
        for id in ids:
            connection.execute(text(statement.replace("@", f"{prefix}_")), {"id": id})
        return ids[-1] if ids else None

    return step


LATER_MIGRATIONS = (
    *schema.MIGRATIONS,
    Migration(
        "schema",
        VERSIONS["schema"] + 1,
        steps=(
            AddColumn("records", "passes", BigInteger()),
            CreateTables(word_index),
            in_batches("INSERT INTO @words VALUES (:id, 1)"),
        ),
    ),
    Migration(
        "fingerprints",
        VERSIONS["fingerprints"] + 1,
        steps=(in_batches("UPDATE @records SET passes = COALESCE(passes, 0) + 1 WHERE id = :id"),),
    ),
)


def load_catalog(url, folder):
    """Load the catalog of version 1, and return its URL."""
    if url.startswith("sqlite"):
        load_sqlite(folder)
        return f"sqlite:///{folder}/var/cms.sqlite3"
    dumps.load_cms(url)
    return url


@pytest.fixture
def old_url(cms_url, tmp_path):
    return load_catalog(cms_url, tmp_path)


def facts(url):
    return dict(sql(url, f"SELECT name, amount FROM {PREFIX}_facts"))


def tables(url):
    with Database(CmsConfig(url)) as database, database.reading() as connection:
        found = inspect(connection)
        return {
            name: (
                [(c["name"], str(c["type"]), c["nullable"]) for c in found.get_columns(name)],
                found.get_pk_constraint(name)["constrained_columns"],
                sorted((i["name"], i["column_names"]) for i in found.get_indexes(name)),
            )
            for name in found.get_table_names()
            if name.startswith(PREFIX)
        }


def assert_migrated_once(url, before):
    ids = sql(url, f"SELECT id FROM {PREFIX}_records ORDER BY id")
    assert len(ids) > 3
    assert sql(url, f"SELECT record_id FROM {PREFIX}_words ORDER BY record_id") == ids
    assert sql(url, f"SELECT DISTINCT passes FROM {PREFIX}_records") == [(1,)]
    assert tables(url)[f"{PREFIX}_words"][2] == [(f"{PREFIX}_by_word", ["word"])]
    after = facts(url)
    assert after.pop(schema.UNINDEXED) == ids[-1][0] and after.pop("held_indexed") == -1
    assert after == before | latest_versions(LATER_MIGRATIONS) | {"revision": after["revision"]}


def test_a_migrated_catalog_has_the_tables_and_versions_of_a_new_one(old_url):
    Gate(old_url).close()
    migrated = tables(old_url)
    assert facts(old_url).items() >= VERSIONS.items()
    for name in migrated:
        sql(old_url, f"DROP TABLE {name}")
    Gate(old_url).close()
    assert tables(old_url) == migrated
    assert facts(old_url).items() >= VERSIONS.items()


def test_the_catalogs_migration_survives_a_kill_after_every_write(old_url, monkeypatch):
    """Each write is interrupted once: a run is killed at the first one that is new to the test."""
    before, seen = facts(old_url), set()
    monkeypatch.setattr(schema, "MIGRATIONS", LATER_MIGRATIONS)
    reader, writer = FORK.Pipe()

    def open_until_a_new_write():
        state = facts(old_url)

        @event.listens_for(Engine, "after_cursor_execute")
        def kill(connection, cursor, statement, values, *rest):
            if statement.split()[0] in ("INSERT", "UPDATE", "DELETE", "ALTER", "CREATE"):
                state.update(connection.execute(text(f"SELECT * FROM {PREFIX}_facts")).all())
                if (write := f"{statement} {values} {sorted(state.items())}") not in seen:
                    writer.send(write)
                    os.kill(os.getpid(), signal.SIGKILL)

        Gate(old_url).close()

    while (codes := run_together(open_until_a_new_write)) == [-signal.SIGKILL]:
        seen.add(reader.recv())
    assert codes == [0] and len(seen) > 30
    assert_migrated_once(old_url, before)


def test_workers_that_start_together_migrate_the_catalog_once(old_url, monkeypatch):
    before = facts(old_url)
    monkeypatch.setattr(schema, "MIGRATIONS", LATER_MIGRATIONS)
    assert run_together(lambda: Gate(old_url).close(), 4) == [0] * 4
    assert_migrated_once(old_url, before)


def test_a_running_worker_stops_before_a_newer_ones_first_step(old_url, monkeypatch):
    def interrupt(connection, prefix, cursor):
        raise KeyboardInterrupt

    with Gate(old_url) as running:
        newer = Migration("schema", VERSIONS["schema"] + 1, [interrupt])
        monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, newer))
        with pytest.raises(KeyboardInterrupt):
            Gate(old_url)
        rows = sql(old_url, "SELECT * FROM cs_article")
        with pytest.raises(CmsError, match="upgrade freshcrawl"):
            running.publish(Article("Bridge reopens", "The river bridge reopens on Monday."))
    assert sql(old_url, "SELECT * FROM cs_article") == rows


@pytest.mark.parametrize("fact", VERSIONS)
def test_a_version_that_no_migration_starts_from_is_refused(sqlite_url, fact):
    Gate(sqlite_url).close()
    sql(sqlite_url, f"UPDATE {PREFIX}_facts SET amount = 0 WHERE name = '{fact}'")
    with pytest.raises(CmsError, match=f"{fact} version 0, which no freshcrawl writes"):
        Gate(sqlite_url)


# The Redis frontier

LATER_LUA = """
local function count_pages_in(key)
  return function(cursor)
    local ids = read('LRANGE', 'ids:daily', cursor, cursor + 1)
    for _, id in ipairs(ids) do write('HINCRBY', key, id, 1) end
    if #ids > 0 then return tostring(cursor + #ids) end
  end
end
local function move_counts() write('RENAME', 'first', PREFIX .. 'moved') end
MIGRATIONS[latest_format() + 1] = {count_pages_in('first'), move_counts}
MIGRATIONS[latest_format() + 1] = {count_pages_in('moved')}
"""


def open_redis(server):
    return closing(RedisFrontier(client.ScriptClient(redis.Redis.from_url(server.url))))


def use_later_lua(monkeypatch):
    script, _ = client._script()
    entry = "-- The entry point"
    monkeypatch.setattr(
        client, "_script", lambda: (script.replace(entry, LATER_LUA + entry), "0" * 40)
    )


def kill_after_replies(number):
    kill, send = kill_at_call(number), client.ScriptClient._send
    client.ScriptClient._send = lambda *args: (send(*args), kill())[0]


def assert_redis_migrated_once(server):
    ids = server.client.lrange("freshcrawl:ids:daily", 0, -1)
    assert server.client.hgetall("freshcrawl:moved") == dict.fromkeys(ids, b"2") and len(ids) == 7
    assert not server.client.exists("freshcrawl:migration", "freshcrawl:first")


def test_redis_migration_survives_a_kill_of_worker_and_server_after_every_batch(monkeypatch):
    use_later_lua(monkeypatch)
    with RedisServer(*DURABLE) as server:
        dumps.load_redis(server.client)
        kills = 0
        while not kills or server.client.exists("freshcrawl:migration"):
            killed = run_together(lambda: (kill_after_replies(1), open_redis(server)))
            assert killed == [-signal.SIGKILL]
            server.kill()
            server.start()
            kills += 1
        assert kills > 10
        assert_redis_migrated_once(server)


def test_workers_that_start_together_migrate_redis_once(redis_server, monkeypatch):
    def open_and_check():
        with open_redis(redis_server):
            assert_redis_migrated_once(redis_server)

    dumps.load_redis(redis_server.client)
    use_later_lua(monkeypatch)
    assert run_together(open_and_check, 4) == [0] * 4


def test_a_running_worker_stops_at_the_first_batch_of_a_newer_redis_format(redis_server):
    def begin_migrating():
        use_later_lua(pytest.MonkeyPatch())
        kill_after_replies(1)
        open_redis(redis_server)

    dumps.load_redis(redis_server.client)
    with open_redis(redis_server) as running:
        assert run_together(begin_migrating) == [-signal.SIGKILL]
        with pytest.raises(FrontierError, match="upgrade freshcrawl"):
            running.set_state("daily", "paused", True)


def test_an_empty_redis_needs_no_migration(redis_server, monkeypatch):
    use_later_lua(monkeypatch)  # whose RENAME would fail here
    with open_redis(redis_server) as frontier:
        frontier.set_state("daily", "paused", True)
        assert frontier.get_state("daily", "paused") is True


# The SQLite frontier

LATER_SQL = (
    *file.MIGRATIONS,
    ("ALTER TABLE pages ADD COLUMN passes DEFAULT 0", "UPDATE pages SET passes = passes + 1"),
    ("UPDATE pages SET passes = passes + 1",),
)


@pytest.fixture
def old_file(tmp_path):
    load_sqlite(tmp_path)
    return tmp_path / "var" / "frontier.sqlite3"


def assert_file_migrated_once(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT DISTINCT passes FROM pages").fetchall() == [(2,)]
        assert db.execute("PRAGMA user_version").fetchone() == (len(LATER_SQL),)


def test_the_files_migration_survives_a_kill_before_every_statement(old_file, monkeypatch):
    def open_until(statement):
        kill, connect = kill_at_call(statement), sqlite3.connect

        def traced(*args, **options):
            db = connect(*args, **options)
            db.set_trace_callback(lambda _: kill())
            return db

        sqlite3.connect = traced
        SqliteFrontier(old_file)

    monkeypatch.setattr(file, "MIGRATIONS", LATER_SQL)
    statement = 1
    while (codes := run_together(lambda: open_until(statement))) == [-signal.SIGKILL]:  # noqa: B023
        statement += 1
    assert codes == [0] and statement > 10
    assert_file_migrated_once(old_file)


def test_workers_that_start_together_migrate_the_file_once(old_file, monkeypatch):
    monkeypatch.setattr(file, "MIGRATIONS", LATER_SQL)
    assert run_together(lambda: SqliteFrontier(old_file).close(), 4) == [0] * 4
    assert_file_migrated_once(old_file)


def test_a_running_worker_stops_writing_to_a_file_of_a_newer_format(old_file):
    with closing(SqliteFrontier(old_file)) as running, closing(sqlite3.connect(old_file)) as newer:
        newer.execute(f"PRAGMA user_version = {len(LATER_SQL)}")
        with pytest.raises(FrontierError, match="upgrade freshcrawl"):
            running.add([PageRecord(1, "news", "https://a.example/")], Lane.FREE)
        newer.execute("BEGIN IMMEDIATE")  # the refused worker holds no lock
        assert running.missing([1]) == {1}
