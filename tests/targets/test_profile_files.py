"""Profiles that operators write."""

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.profile import built_in_profiles, load_profile
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.databases import sql

PROFILE = """\
# 我的站点
prefix = "my_"

[[table]]
name = "news"
key = "nid"
insert = { origin = "采集 {id}", section = "{category}" }
write = { headline = "{title}" }
state = { column = "visible", published = 1, draft = "0" }

[[table]]
name = "bodies"
key = "news"
write = { html = "{content}" }

[category]
query = "SELECT sid AS id, label AS name FROM {prefix}sections"
default = "Tech"
"""


def test_a_profile_of_ones_own_reaches_another_layout(cms_url, tmp_path):
    (path := tmp_path / "mine.toml").write_text(PROFILE, encoding="utf-8")
    for statement in (
        "CREATE TABLE my_news (nid INT PRIMARY KEY, headline TEXT, origin TEXT, section INT,"
        " visible BOOLEAN NOT NULL)",
        "CREATE TABLE my_bodies (news INT, html TEXT)",
        "CREATE TABLE my_sections (sid INT, label TEXT)",
        "INSERT INTO my_sections VALUES (3, 'Sport'), (4, 'Tech')",
    ):
        sql(cms_url, statement)
    with Database(CmsConfig(cms_url, str(path))) as database:
        writer = SqlTarget(database)
        row = writer.insert(Article("标题", "<p>正文</p>"), PostState.DRAFT)
        assert writer.rows.scan() == [row]
    assert sql(cms_url, "SELECT * FROM my_news JOIN my_bodies ON news = nid") == [
        (1, "标题", "采集 1", 4, False, 1, "<p>正文</p>")
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_copy_of_a_built_in_profile_reads_the_same_however_it_is_saved(tmp_path, encoding):
    for name, original in built_in_profiles().items():
        (path := tmp_path / "copy.toml").write_text(
            original.read_text("utf-8"), encoding, newline="\r\n"
        )
        assert load_profile(str(path)) == load_profile(name.upper())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{title}", "{titel}", "table.write.headline: .* did you mean title"),
        ("{title}", "{title", "table.write.headline: has an unmatched brace"),
        ("{id}", "{date:iso}", "table.insert.origin: iso is not a format"),
        ("{content}", "{summary}", "no column holds the content"),
        ("{id}", "{site.home}", r"a column uses .* add a query to \[site\]"),
        ("write = { html", "wirte = { html", "table.wirte: unknown key; did you mean write"),
        ('key = "nid"\n', "", "table.key: is missing"),
        ('name = "news"', 'name = "news; --"', "table.name: .* is not the name of a table"),
        ("published = 1", "published = 1.5", "table.state.published: should be text"),
        ('prefix = "my_"', "format = 2", "format: 2 is newer"),
        ('prefix = "my_"', "prefix = my_", "not valid TOML"),
        ("[category]", "[text]\nescape = '['\n[category]", "text.escape: .*regular expression"),
    ],
)
def test_a_problem_is_named_with_its_file_and_key(tmp_path, old, new, message):
    (path := tmp_path / "mine.toml").write_text(PROFILE.replace(old, new), encoding="utf-8")
    with pytest.raises(ConfigError, match=f"mine.toml: {message}"):
        load_profile(str(path))


def test_a_profile_that_does_not_exist_is_named():
    with pytest.raises(ConfigError, match="did you mean dedecms"):
        load_profile("dedcms")
    with pytest.raises(ConfigError, match=r"mine\.toml: cannot be read"):
        load_profile("mine.toml")
