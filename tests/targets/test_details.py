"""An article's tags, source category, summary, cover and extra values, from input to row."""

import json
from dataclasses import fields, replace
from importlib.resources import files

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import DETAIL_FIELDS, Article
from freshcrawl.items import ArticleItem
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cli import freshcrawl
from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.targets.test_writer import SERIAL, existing_table

DETAILS = {
    "tags": ["芯片 😀", "Washington, D.C.", "a'); --"],
    "source_category": "科技",
    "summary": "1 < 2 😀",
    "cover": "https://news.example/封面.jpg",
    "extra": {"Price": 12, "规格": ["大", None]},
}
ARTICLE = Article("标题", "<p>正文</p>", "https://news.example/1", **DETAILS)
STORED = (
    "芯片 😀,Washington D.C.,a'); --",
    "科技",
    "1 < 2 😀",
    "https://news.example/封面.jpg",
    '{"Price": 12, "规格": ["大", null]}',
)
SELECT = "SELECT tags, source_category, summary, cover, extra FROM cs_article ORDER BY id"


@pytest.fixture
def database(cms_url):
    with Database(CmsConfig(cms_url)) as database:
        yield database


def run(tmp_path, url, *args, lines=(), **env):
    stdin = "".join(json.dumps(line) + "\n" for line in lines)
    done = freshcrawl(*args, cwd=tmp_path, env={"FRESHCRAWL_CMS_URL": url, **env}, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done


def test_every_detail_is_a_field_of_the_item_a_column_and_a_key_of_requests(sqlite_url):
    document = json.loads(files("freshcrawl.web").joinpath("openapi.json").read_text("utf-8"))
    assert set(DETAIL_FIELDS) <= document["components"]["schemas"]["Article"]["properties"].keys()
    assert set(DETAIL_FIELDS) <= {field.name for field in fields(ArticleItem)}
    with Database(CmsConfig(sqlite_url)) as database:
        assert SqlTarget(database).stored_fields == set(DETAIL_FIELDS)


def test_a_new_table_has_a_column_for_each_detail(database, cms_url):
    target = SqlTarget(database)
    target.insert(ARTICLE)
    target.insert(Article("bare", "text"))
    assert sql(cms_url, SELECT) == [STORED, (None,) * 5]


def test_an_update_writes_details_and_empties_only_those_that_it_is_told_to(database, cms_url):
    target = SqlTarget(database)
    row = target.insert(ARTICLE)
    target.update(row.id, Article("t", "c", tags=["new"]), clear=("tags", "cover"))
    assert sql(cms_url, SELECT) == [("new", *STORED[1:3], None, STORED[4])]


def test_an_existing_table_gets_the_columns_only_on_request(database, cms_url, tmp_path, caplog):
    target = existing_table(database)
    target.insert(ARTICLE)
    assert (target.stored_fields, caplog.text) == (frozenset(), "")
    assert json.loads(run(tmp_path, cms_url, "backfill", "--json").stdout)["added"] == []
    first, again = (
        json.loads(run(tmp_path, cms_url, "backfill", "--add-fields", "--json").stdout)["added"]
        for _ in range(2)
    )
    assert (first, again) == ([f"column cs_article.{name}" for name in DETAIL_FIELDS], [])
    SqlTarget(database).insert(ARTICLE)
    assert sql(cms_url, SELECT) == [(None,) * 5, STORED]


def test_a_detail_never_makes_the_table_refuse_its_row(database, cms_url):
    tags = {"sqlite": "REAL", "mysql": "SET('a')", "postgresql": "TEXT[]"}[database.dialect]
    columns = f", tags {tags}, source_category DATE, summary BOOLEAN, cover INT, extra JSON"
    existing_table(database, columns).insert(ARTICLE)
    [(*unsuited, extra)] = sql(cms_url, SELECT)
    assert unsuited == [None] * 4
    assert (json.loads(extra) if isinstance(extra, str) else extra) == DETAILS["extra"]


def test_a_narrow_column_gets_whole_tags_and_no_broken_url_or_json(mariadb_url):
    columns = "".join(f", {name} VARCHAR(20) CHARSET gbk" for name in DETAIL_FIELDS)
    with Database(CmsConfig(mariadb_url)) as database:
        existing_table(database, columns).insert(ARTICLE)
    assert sql(mariadb_url, SELECT) == [("芯片 &#128512;", "科技", "1 < 2 &#128512;", None, None)]


PROFILE = """
[[table]]
name = "news"
key = "id"
[table.write]
title = "{title}"
body = "{content}"
lead = "{summary}"
excerpt = "{source_summary}"
price = "{extra.Price}"

[[table]]
name = "meta"
key = "news_id"
where = { name = "tags" }
write = { text = "{tags}" }

[text]
escape_in_titles = "[<']"
"""


def test_a_profile_of_ones_own_places_the_details(sqlite_url, tmp_path):
    (tmp_path / "own.toml").write_text(PROFILE)
    columns = "title TEXT, body TEXT, lead TEXT, excerpt TEXT, price INT"
    sql(sqlite_url, f"CREATE TABLE news (id {SERIAL['sqlite']}, {columns})")
    sql(sqlite_url, "CREATE TABLE meta (news_id INT, name TEXT, text TEXT)")
    with Database(CmsConfig(sqlite_url, str(tmp_path / "own.toml"))) as database:
        target = SqlTarget(database)
        target.insert(replace(ARTICLE, tags=()))
        target.insert(Article("t", "c", extra={"Price": "free"}))
        assert sql(sqlite_url, "SELECT * FROM meta") == []
        target.update(2, Article("t", "c", tags=["it's"]))
    assert sql(sqlite_url, "SELECT lead, excerpt, price FROM news") == [
        ("正文", "1 &lt; 2 😀", 12),
        ("c", None, None),
    ]
    assert sql(sqlite_url, "SELECT * FROM meta") == [(2, "tags", "it&#39;s")]


def test_a_line_keeps_its_date_author_category_and_details(sqlite_url, tmp_path):
    given = {"published_at": "2024-05-01T08:00:00+08:00", "author": "记者", "category": "Tech"}
    done = run(tmp_path, sqlite_url, "publish", "-", lines=[{"content": "a", **given, **DETAILS}])
    assert "Warning" not in done.stderr
    assert sql(sqlite_url, SELECT) == [STORED]
    assert sql(sqlite_url, "SELECT published_at, author, category FROM cs_article") == [
        ("2024-05-01 00:00:00", "记者", "Tech")
    ]


def test_a_source_completes_a_line_as_it_does_an_item(sqlite_url, tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "news.toml").write_text(
        'start_urls = ["https://news.example/"]\ntimezone = "Asia/Shanghai"\n'
        'cms = { category = "Rest", author = "editor" }'
    )
    first = {"content": "a", "published_at": "2024-05-01 08:00", "author": "x", "category": "Tech"}
    run(tmp_path, sqlite_url, "publish", "-", "--source", "news", lines=[first, {"content": "b"}])
    assert sql(sqlite_url, "SELECT published_at, author, category FROM cs_article") == [
        ("2024-05-01 00:00:00", "editor", "Tech"),
        (None, "editor", "Rest"),
    ]


def test_an_unusable_value_is_a_warning_with_its_line(sqlite_url, tmp_path):
    with Database(CmsConfig(sqlite_url)) as database:
        existing_table(database, ", category INT")
    bad = {"published_at": "soon", "cover": "javascript:x", "extra": 3, "category": "Tech"}
    lines = [{"content": "a", "category": 7}, {"content": "b", **bad}]
    done = run(tmp_path, sqlite_url, "publish", "-", lines=lines)
    assert [done.stderr.count(f'Warning: line 2: "{key}"') for key in bad] == [1] * len(bad)
    assert sql(sqlite_url, "SELECT category FROM cs_article") == [(7,), (None,)]


def test_names_that_the_cms_lacks_give_way_to_its_defaults(mariadb_url, tmp_path):
    install(mariadb_url, "typecho", "utf8mb4", "InnoDB")
    lines = [{"content": "a"}, {"content": "b", "category": "体育", "author": "nobody"}]
    done = run(tmp_path, mariadb_url, "publish", "-", lines=lines, FRESHCRAWL_CMS_PROFILE="typecho")
    assert "has no category '体育'" in done.stderr
    assert "has no author 'nobody'" in done.stderr
    query = "SELECT authorId, mid FROM typecho_contents JOIN typecho_relationships USING (cid)"
    first, second = sql(mariadb_url, query)
    assert first == second
