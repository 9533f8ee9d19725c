from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.database.address import CmsConfig, DatabaseUrl, Dialect
from freshcrawl.errors import ConfigError


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("sqlite:///var/cms.db", DatabaseUrl(Dialect.SQLITE, "var/cms.db")),
        ("sqlite:////srv/站点 1/c?.db", DatabaseUrl(Dialect.SQLITE, "/srv/站点 1/c?.db")),
        (" MariaDB://u:p@db/cms\n", DatabaseUrl(Dialect.MYSQL, "cms", "db", None, "u", "p")),
        ("mysql+mysqldb://u@db:3307/cms", DatabaseUrl(Dialect.MYSQL, "cms", "db", 3307, "u")),
        (
            "mysql://u:a@b/c?d#e:f@db/cms",
            DatabaseUrl(Dialect.MYSQL, "cms", "db", None, "u", "a@b/c?d#e:f"),
        ),
        ("postgres://[::1]:5433/cms", DatabaseUrl(Dialect.POSTGRESQL, "cms", "::1", 5433)),
        (
            "postgresql:///cms?host=/run/postgresql",
            DatabaseUrl(Dialect.POSTGRESQL, "cms", options=(("host", "/run/postgresql"),)),
        ),
    ],
)
def test_an_address_is_read(url, address):
    assert CmsConfig(url).address == address


@given(st.text(st.characters(codec="utf-8")))
def test_any_password_can_be_given_and_none_is_shown(password):
    target = CmsConfig(f"mysql://user:{quote(password, safe='')}@db/cms")
    assert target.address.password == password
    assert repr(target) == "CmsConfig('mysql://user@db/cms', profile='article', prefix=None)"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("oracle://u:hunter2@db/cms", "not the address of"),
        ("u:hunter2@db/cms", "not the address of"),
        ("sqlite://cms.db", "names no SQLite file"),
        ("sqlite:///:memory:", "names no SQLite file"),
        ("mysql://u:hunter2@db", "names no database"),
        ("mysql://u:hunter2/cms", "port is not a number"),
        ("mysql://u:hunter2@db:99999/cms", "port is not a number"),
        ("mysql://u:hunter2@d b/cms", "host is not"),
        ("mysql://u@db/cms?password=hunter2", "unknown option"),
    ],
)
def test_a_bad_address_is_one_line_without_the_password(url, cause):
    with pytest.raises(ConfigError, match=f"^FRESHCRAWL_CMS_URL: .*{cause}.*; .*$") as refusal:
        CmsConfig(url)
    assert "hunter2" not in str(refusal.value)


def test_a_prefix_is_only_part_of_a_name():
    with pytest.raises(ConfigError, match="FRESHCRAWL_CMS_PREFIX"):
        CmsConfig("sqlite:///a", prefix="wp_; --")
