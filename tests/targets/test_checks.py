from pathlib import Path

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.targets.sql.checks import Level, check_cms
from freshcrawl.targets.sql.columns import table_names
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import TABLES, contents, install
from tests.support.databases import sql
from tests.support.servers import free_port


def problems(target):
    return [(f.level, f.subject, f.message) for f in check_cms(target) if f.level is not Level.OK]


def names(url):
    with Database(CmsConfig(url)) as database, database.reading() as connection:
        return table_names(connection)


def test_an_empty_database_is_fine_and_stays_empty(cms_url):
    results = check_cms(CmsConfig(cms_url))
    assert {result.level for result in results} == {Level.OK}
    assert any("will be made" in result.message for result in results)
    assert not Path(CmsConfig(cms_url).address.database).exists()
    assert names(cms_url) == []


def test_an_existing_table_is_fine(cms_url):
    with Database(CmsConfig(cms_url)) as database:
        SqlTarget(database)
    assert [(f.level, f.subject) for f in check_cms(CmsConfig(cms_url))] == [
        (Level.OK, subject) for subject in ("connection", "tables", "charset", "privileges")
    ]


@pytest.mark.parametrize("profile", TABLES)
def test_each_cms_is_recognised_and_nothing_is_written(mariadb_url, profile):
    target = install(mariadb_url, profile, "gbk", "MyISAM")
    before = contents(target)
    assert problems(target) == []
    assert any(result.message.startswith("gbk") for result in check_cms(target))
    [(level, _, advice)] = problems(CmsConfig(mariadb_url))
    assert level is Level.WARNING
    assert f"FRESHCRAWL_CMS_PROFILE={profile} and" in advice
    assert (contents(target), names(mariadb_url)) == (before, sorted(TABLES[profile]))


def test_a_wrong_prefix_gets_the_right_one(mariadb_url):
    install(mariadb_url, "wordpress")
    error, _ = problems(CmsConfig(mariadb_url, "wordpress", "blog_"))
    assert error[:2] == (Level.ERROR, "tables")
    assert "no table blog_posts" in error[2]
    assert "FRESHCRAWL_CMS_PREFIX to wp_" in error[2]


def test_latin1_and_a_site_without_categories_get_warnings(mariadb_url):
    target = install(mariadb_url, "maccms")
    sql(mariadb_url, "DELETE FROM mac_type")
    sql(mariadb_url, "ALTER TABLE mac_art CONVERT TO CHARSET latin1")
    assert [fault[:2] for fault in problems(target)] == [
        (Level.WARNING, "charset"),
        (Level.WARNING, "category"),
    ]


def test_a_mariadb_user_is_told_each_privilege_that_is_lacking(mariadb, mariadb_url):
    name = install(mariadb_url, "zblog").address.database
    mariadb.admin(f"CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'pw'")
    mariadb.admin(f"GRANT SELECT, INSERT ON {name}.* TO {name}@'127.0.0.1'")
    assert [fault[2] for fault in problems(CmsConfig(mariadb.url(name, name, "pw"), "zblog"))] == [
        "the user lacks UPDATE, DELETE for zbp_post, zbp_comment; grant that",
        "the user lacks UPDATE, DELETE, CREATE, INDEX, ALTER for the freshcrawl_* tables; "
        "grant that",
        "the user lacks DROP for the freshcrawl_* tables, so `cleanup --undo` will leave its "
        "backup tables behind; grant that, or drop them yourself",
    ]


def test_a_postgresql_user_is_told_each_privilege_that_is_lacking(postgresql, postgresql_url):
    with Database(CmsConfig(postgresql_url)) as database:
        SqlTarget(database)
    name = database.config.address.database
    sql(postgresql_url, f"CREATE USER {name} PASSWORD 'pw'")
    sql(postgresql_url, f"GRANT SELECT, UPDATE ON cs_article TO {name}")
    sql(postgresql_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert [fault[2] for fault in problems(CmsConfig(postgresql.url(name, name, "pw")))] == [
        "the user lacks INSERT, DELETE, USAGE of its sequence for cs_article; grant that",
        "the user lacks CREATE for the freshcrawl_* tables; grant that",
    ]


def test_what_cannot_be_reached_or_read_is_a_result_and_no_exception(tmp_path):
    (tmp_path / "notes").write_text("no database " * 20)
    targets = {
        "unreachable": CmsConfig(f"mysql://u:p@127.0.0.1:{free_port()}/cms"),
        "does not exist": CmsConfig(f"sqlite:///{tmp_path}/nowhere/cms.sqlite3"),
        "is not a database": CmsConfig(f"sqlite:///{tmp_path}/notes"),
        "did you mean wordpress": CmsConfig(f"sqlite:///{tmp_path}/a", "wordpres"),
    }
    for cause, target in targets.items():
        [(level, _, message)] = problems(target)
        assert level is Level.ERROR
        assert cause in message
