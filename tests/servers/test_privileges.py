"""A user with no more privileges than the manual lists."""

import pytest

from freshcrawl.database.address import CmsConfig
from tests.support.databases import sql
from tests.support.gates import old_table
from tests.support.prose import article

RELEASED = "SELECT, INSERT, UPDATE, DELETE, CREATE, INDEX"  # all that version 1 needed


def granted(server, url, privileges):
    """Return the database's URL for its own user, who is given these privileges."""
    name = CmsConfig(url).address.database
    server.admin(f"CREATE USER IF NOT EXISTS {name}@'127.0.0.1' IDENTIFIED BY 'pw'")
    server.admin(f"GRANT {privileges} ON {name}.* TO {name}@'127.0.0.1'")
    return server.url(name, name, "pw")


@pytest.mark.parametrize("may_drop", [True, False])
def test_an_undo_succeeds_and_says_if_it_cannot_drop_its_backup(mariadb, project, may_drop):
    url = old_table(mariadb.new_database(), article(1), article(1, "mirror")).url
    privileges = f"{RELEASED}, ALTER{', DROP' * may_drop}"
    project.env["FRESHCRAWL_CMS_URL"] = granted(mariadb, url, privileges)
    doctor = project.run("doctor")
    assert (doctor.returncode, "lacks DROP" in doctor.stdout) == (0, not may_drop)
    assert project.run("cleanup", "--apply").returncode == 0
    [(backup,)] = sql(url, "SHOW TABLES LIKE 'freshcrawl_backup%'")
    undone = project.run("cleanup", "--undo", backup)
    assert (undone.returncode, f"{backup} is no longer" in undone.stderr) == (0, not may_drop)
    assert sql(url, "SELECT id FROM cs_article") == [(1,), (2,)]
    assert bool(sql(url, "SHOW TABLES LIKE 'freshcrawl_backup%'")) is not may_drop


@pytest.mark.parametrize("setting", ["FRESHCRAWL_CMS_URL", "FRESHCRAWL_CATALOG_URL"])
def test_a_migration_that_lacks_alter_says_so_and_goes_on_once_it_is_granted(
    mariadb, project, setting
):
    url = mariadb.new_database()
    project.env[setting] = granted(mariadb, url, RELEASED)
    doctor = project.run("doctor")
    assert (doctor.returncode, "lacks ALTER for" in doctor.stdout) == (1, True)
    assert sql(url, "SHOW TABLES") == []
    refused = project.run("audit")
    assert (refused.returncode, "ALTER command denied" in refused.stderr) == (1, True)
    granted(mariadb, url, "ALTER")
    assert project.run("audit").returncode == 0
