"""A user with no more privileges than the manual lists."""

import pytest

from freshcrawl.database.address import CmsConfig
from tests.support.databases import sql
from tests.support.gates import old_table
from tests.support.prose import article

NEEDED = "SELECT, INSERT, UPDATE, DELETE, CREATE, INDEX, ALTER"


@pytest.mark.parametrize("may_drop", [True, False])
def test_an_undo_succeeds_and_says_if_it_cannot_drop_its_backup(mariadb, project, may_drop):
    url = old_table(mariadb.new_database(), article(1), article(1, "mirror")).url
    name = CmsConfig(url).address.database
    mariadb.admin(f"CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'pw'")
    mariadb.admin(f"GRANT {NEEDED}{', DROP' * may_drop} ON {name}.* TO {name}@'127.0.0.1'")
    project.env["FRESHCRAWL_CMS_URL"] = mariadb.url(name, name, "pw")
    doctor = project.run("doctor")
    assert (doctor.returncode, "lacks DROP" in doctor.stdout) == (0, not may_drop)
    assert project.run("cleanup", "--apply").returncode == 0
    [(backup,)] = sql(url, "SHOW TABLES LIKE 'freshcrawl_backup%'")
    undone = project.run("cleanup", "--undo", backup)
    assert (undone.returncode, f"{backup} is no longer" in undone.stderr) == (0, not may_drop)
    assert sql(url, "SELECT id FROM cs_article") == [(1,), (2,)]
    assert bool(sql(url, "SHOW TABLES LIKE 'freshcrawl_backup%'")) is not may_drop
