import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.targets.links import link_to
from freshcrawl.targets.shipsay.target import ShipSayTarget
from tests.support.databases import sql
from tests.support.novels import book
from tests.support.shipsay import ShipSay

# The path of article 1, and the CMS's own note of its home page, if it keeps one in a table.
PROFILES = {
    "wordpress": (
        "?p=1",
        [
            "UPDATE wp_options SET option_value = 'https://cms.example/blog'"
            " WHERE option_name = 'home'"
        ],
    ),
    "dedecms": (
        "plus/view.php?aid=1",
        [
            "CREATE TABLE dede_sysconfig AS SELECT 'cfg_basehost' AS varname,"
            " 'https://cms.example/' AS value UNION SELECT 'cfg_cmspath', '/blog'"
        ],
    ),
    "typecho": (
        "admin/write-post.php?cid=1",
        [
            "CREATE TABLE typecho_options AS SELECT 'siteUrl' AS name,"
            " 'https://cms.example/blog' AS value"
        ],
    ),
    "empirecms": ("e/action/ShowInfo.php?classid=1&id=1", []),
    "zblog": ("?id=1", []),
    "maccms": ("index.php/art/detail/id/1.html", []),
}


@pytest.mark.parametrize("profile", PROFILES)
def test_each_profile_links_to_its_article(open_cms, mariadb_url, profile):
    path, statements = PROFILES[profile]
    target = open_cms(profile)
    target.insert(Article("Title", "<p>Text</p>"))
    for statement in statements:
        sql(mariadb_url, statement)
    target.refresh()
    assert link_to(target, 1) == (f"https://cms.example/blog/{path}" if statements else None)
    assert link_to(target, 1, "https://www.example") == f"https://www.example/{path}"
    assert link_to(target, 1, "https://www.example/a/{id}") == "https://www.example/a/1"


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ("", "/read/1/{chapter}.html"),
        ("$use_orderid = '1';\n$fake_chapter_url = '/{subaid}/{aid}/{cid}/';", "/0/1/2/"),
        ("$is_multiple = 1;", None),
    ],
)
def test_a_chapters_link_follows_the_sites_configuration(sqlite_url, tmp_path, settings, path):
    cms, novel = ShipSay(sqlite_url, tmp_path), book(1, "潮汐志", [1, 2])
    cms.add(novel)
    cms.configure(f"$site_url = 'https://books.example';\n{settings}")
    with Database(CmsConfig(sqlite_url, "shipsay", root=cms.root)) as database:
        target = ShipSayTarget(database)
        found = link_to(target, target.rows.highest_id())
    assert found == (path and "https://books.example" + path.format(chapter=novel.chapters[1].id))
