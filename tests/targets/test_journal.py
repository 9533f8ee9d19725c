"""On MyISAM, which has no transactions, a write is still whole or absent."""

import itertools
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import CmsError
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import contents, install
from tests.support.databases import sql

POST = Article("标题 😀", "<p>正文</p>", "https://news.example/1")
WRITES = {
    "insert": lambda writer: writer.insert(POST),
    "update": lambda writer: writer.update(1, Article("新", "<p>新</p>", "https://news.example/2")),
    "unpublish": lambda writer: writer.set_state(1, PostState.DUPLICATE),
    "delete": lambda writer: writer.delete([1]),
    "restore": lambda writer: writer.backup("kept").restore([2]),
}


class Killed(BaseException):
    """Like a kill, this closes the connection and leaves no chance to clean up."""


@contextmanager
def killed_after(writes):
    left = itertools.count(writes - 1, -1)

    def strike(connection, cursor, statement, *rest):
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE")) and next(left) == 0:
            if queue := connection.get_execution_options().get("freshcrawl_queue"):
                queue.flush()  # the server has run it
            raise Killed

    event.listen(Engine, "after_cursor_execute", strike)
    try:
        yield
    finally:
        event.remove(Engine, "after_cursor_execute", strike)


def open_site(url, profile):
    writer = SqlTarget(Database(install(url, profile, "gbk", "MyISAM")))
    writer.insert(POST)
    writer.insert(POST)
    backup = writer.backup("kept")
    backup.create()
    backup.save([2])
    writer.delete([2])
    return writer


def crash_during(writer, write):
    with pytest.raises(Killed), writer.database.locked():
        write(writer)
        writer.database.query("SELECT 1", ())  # so that all of it has been sent
        raise Killed


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("profile", ["wordpress", "dedecms", "empirecms"])
def test_a_kill_after_any_statement_leaves_the_tables_as_they_were(mariadb_url, profile, write):
    writer = open_site(mariadb_url, profile)
    with writer.database as database:
        before = contents(database.config)
        for statements in itertools.count(1):
            try:
                with killed_after(statements):
                    WRITES[write](writer)
                break
            except Killed:
                with database.locked():
                    assert contents(database.config) == before, f"killed after {statements}"
        with database.locked():
            assert statements > 3
            assert contents(database.config) != before
    assert sql(mariadb_url, "SELECT * FROM freshcrawl_journal") == []


def test_an_error_undoes_the_writes_at_once(mariadb_url):
    writer = open_site(mariadb_url, "dedecms")
    with writer.database as database:
        before = contents(database.config)
        with pytest.raises(ZeroDivisionError), database.locked():
            for write in WRITES.values():
                write(writer)
            raise ZeroDivisionError
        assert contents(database.config) == before


@pytest.mark.parametrize(("write", "article_id"), [("update", 1), ("insert", 3)])
def test_an_edit_made_after_the_crash_is_kept(mariadb_url, write, article_id):
    writer = open_site(mariadb_url, "dedecms")
    crash_during(writer, WRITES[write])
    sql(mariadb_url, "UPDATE dede_archives SET title = '编辑' WHERE id = :id", id=article_id)
    with Database(writer.database.config) as database:
        successor = SqlTarget(database)
        with database.locked():
            assert successor.rows.read(article_id).title == "编辑"


def test_an_entry_of_a_newer_version_is_refused_by_name(mariadb_url):
    writer = open_site(mariadb_url, "dedecms")
    crash_during(writer, WRITES["insert"])
    sql(mariadb_url, "UPDATE freshcrawl_journal SET version = 9")
    with writer.database, pytest.raises(CmsError, match="version 9"):
        writer.insert(POST)
