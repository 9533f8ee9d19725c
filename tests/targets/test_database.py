"""The critical section, reconnecting, and the messages for what goes wrong."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import text

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import ConnectionLost, Locked, RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.errors import CmsError
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.databases import PASSWORD, MariaDB, PostgreSQL, sql
from tests.support.servers import free_port

POST = Article("机密标题", "<p>机密正文</p>")
HOLDER = """
import sys
from freshcrawl.database.connection import Database
from freshcrawl.database.address import CmsConfig
with Database(CmsConfig(sys.argv[1])).locked() as connection:
    connection.exec_driver_sql("UPDATE counter SET n = 99")
    print("holding", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["mariadb", "postgresql"])
def server(request):
    return request.getfixturevalue(request.param)


def make_counter(url):
    sql(url, "CREATE TABLE counter (n INT)")
    sql(url, "INSERT INTO counter VALUES (0)")


def refusal_of(url):
    with pytest.raises(CmsError) as refusal, Database(CmsConfig(url)) as database:
        SqlTarget(database).insert(POST)
    message = str(refusal.value)
    assert not any(secret in message for secret in (PASSWORD, "hunter2", "机密", "\n"))
    return message


def test_critical_sections_take_turns_and_see_each_others_commits(cms_url):
    make_counter(cms_url)

    def count_to_twenty(_):
        with Database(CmsConfig(cms_url)) as database:
            for _ in range(20):
                with database.locked() as connection:
                    seen = connection.scalar(text("SELECT n FROM counter"))
                    connection.execute(text("UPDATE counter SET n = :n"), {"n": seen + 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_to_twenty, range(4)))
    assert sql(cms_url, "SELECT n FROM counter") == [(80,)]


def test_a_long_job_in_many_short_turns_lets_others_in(cms_url):
    make_counter(cms_url)
    holding, done = threading.Event(), threading.Event()

    def work_until_done():
        with Database(CmsConfig(cms_url)) as database:
            while not done.is_set():
                with database.locked():
                    holding.set()
                    done.wait(0.1)

    with ThreadPoolExecutor() as pool, Database(CmsConfig(cms_url), lock_seconds=10) as database:
        job = pool.submit(work_until_done)
        try:
            for _ in range(3):
                holding.clear()
                assert holding.wait(60)
                with database.locked() as connection:
                    connection.execute(text("UPDATE counter SET n = n + 1"))
        finally:
            done.set()
        job.result()
    assert sql(cms_url, "SELECT n FROM counter") == [(3,)]


def test_a_block_does_not_commit_after_an_inner_one_failed(cms_url):
    make_counter(cms_url)
    with Database(CmsConfig(cms_url)) as database:
        with pytest.raises(CmsError, match="lacks a table"), database.locked() as connection:
            connection.execute(text("UPDATE counter SET n = 1"))
            with suppress(CmsError), database.locked():
                connection.execute(text("DELETE FROM absent"))
        with database.locked() as connection:
            assert connection.scalar(text("SELECT n FROM counter")) == 0


def test_an_article_over_the_servers_packet_size_is_refused_alone(mariadb_url):
    with Database(CmsConfig(mariadb_url)) as database:
        writer = SqlTarget(database)
        [(limit,)] = sql(mariadb_url, "SELECT @@max_allowed_packet")
        with pytest.raises(RefusedValue, match="raise max_allowed_packet"):
            writer.insert(Article("long", "a" * limit))
        assert writer.insert(POST).id == 1


@pytest.mark.slow
def test_the_lock_is_waited_for_and_dies_with_its_holder(cms_url):
    make_counter(cms_url)
    command = [sys.executable, "-c", HOLDER, cms_url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"holding\n"
        with (
            Database(CmsConfig(cms_url), lock_seconds=1) as impatient,
            pytest.raises(Locked, match="is locked by another"),
            impatient.locked(),
        ):
            pass
        holder.kill()
    with Database(CmsConfig(cms_url)) as database, database.locked() as connection:
        assert connection.scalar(text("SELECT n FROM counter")) == 0


@pytest.mark.parametrize("kind", [MariaDB, PostgreSQL])
@pytest.mark.slow
def test_a_restart_is_ridden_out_and_a_write_that_it_cuts_off_is_lost_whole(kind):
    with kind() as server, Database(CmsConfig(server.new_database())) as database:
        writer = SqlTarget(database)
        writer.insert(POST)
        server.restart()
        assert writer.rows.count() == 1
        with pytest.raises(ConnectionLost), database.locked():
            writer.insert(POST)
            server.kill()
        with ThreadPoolExecutor() as pool:
            pool.submit(server.start)
            writer.insert(POST)
        assert writer.rows.count() == 2


def test_a_connection_that_the_server_closed_is_opened_again(mariadb, mariadb_url):
    with Database(CmsConfig(mariadb_url)) as database:
        writer = SqlTarget(database)
        with database.reading() as connection:
            mariadb.admin(f"KILL {connection.scalar(text('SELECT CONNECTION_ID()'))}")
        assert writer.insert(POST).id == 1


def test_a_server_that_cannot_be_used_is_named_with_the_cause(server):
    assert "is unreachable" in refusal_of(f"{server.scheme}://u:hunter2@127.0.0.1:{free_port()}/a")
    assert "user name or password" in refusal_of(server.url("cms", password="hunter2"))
    assert "does not exist" in refusal_of(server.url("nowhere"))


def test_a_read_only_user_with_an_odd_password_is_named(server):
    url = server.new_database()
    with Database(CmsConfig(url)) as database:
        SqlTarget(database)
    user, password = f"reader_{database.config.address.database}", "密p@ss/w#rd?"
    if server.scheme == "mysql":
        sql(url, f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY '{password}'")
        sql(url, f"GRANT SELECT ON cs_article TO {user}@'127.0.0.1'")
    else:
        sql(url, f"CREATE USER {user} PASSWORD '{password}'")
        sql(url, f"GRANT SELECT ON cs_article TO {user}")
    message = refusal_of(server.url(database.config.address.database, user, password))
    assert "is read-only for this user" in message
    assert password not in message


@pytest.mark.parametrize(
    ("pragma", "cause"), [("query_only = 1", "is read-only"), ("max_page_count = 1", "full disk")]
)
def test_a_sqlite_file_that_takes_no_write_is_named_and_keeps_its_rows(sqlite_url, pragma, cause):
    with Database(CmsConfig(sqlite_url)) as database:
        writer = SqlTarget(database)
        writer.insert(POST)
        with database.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        with pytest.raises(CmsError, match=cause):
            writer.insert(Article("long", "text " * 10_000))
        assert writer.rows.count() == 1


def test_a_full_myisam_table_is_named_and_nothing_is_half_written(mariadb_url):
    sql(
        mariadb_url,
        "CREATE TABLE cs_article (id SERIAL, title TEXT, content MEDIUMTEXT, source_url TEXT)"
        " ENGINE MyISAM MAX_ROWS 1 AVG_ROW_LENGTH 1",
    )
    with Database(CmsConfig(mariadb_url)) as database:
        writer = SqlTarget(database)
        with pytest.raises(CmsError, match="full disk or table"), database.locked():
            writer.insert(POST)
            writer.insert(Article("long", "text " * 100_000))
        assert writer.rows.count() == 0


def test_a_missing_folder_is_named(tmp_path):
    assert "cannot be opened" in refusal_of(f"sqlite:///{tmp_path}/nowhere/cms.sqlite3")


def test_another_programs_sqlite_file_keeps_its_journal_mode(sqlite_url):
    sql(sqlite_url, "CREATE TABLE theirs (n INT)")
    assert sql(sqlite_url, "PRAGMA journal_mode") == [("wal",)]
    sql(sqlite_url, "PRAGMA journal_mode = DELETE")
    assert sql(sqlite_url, "PRAGMA journal_mode") == [("delete",)]


def test_a_postgresql_database_in_a_chinese_encoding_gets_entities(postgresql):
    url = postgresql.new_database("ENCODING 'EUC_CN' TEMPLATE template0")
    with Database(CmsConfig(url)) as database:
        SqlTarget(database).insert(Article("标题", "正文😀"))
    assert sql(url, "SELECT content FROM cs_article") == [("正文&#128512;",)]
