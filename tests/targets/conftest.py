import pytest

from freshcrawl.database.connection import Database
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import install


@pytest.fixture
def open_cms(mariadb_url):
    opened = []

    def open_cms(profile, charset="gbk", engine="MyISAM"):
        opened.append(Database(install(mariadb_url, profile, charset, engine)))
        return SqlTarget(opened[-1])

    yield open_cms
    for database in opened:
        database.close()
