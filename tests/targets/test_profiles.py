"""The profile of each CMS, on MariaDB."""

import html
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql.hashes import title_hash
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import TABLES, contents, install
from tests.support.databases import sql

DATE = datetime(2024, 5, 1, 20, 0, tzinfo=UTC)
POST = Article(
    "新品 😀 <script> & 'A' \"B\"",
    "<p>正文 😀 € ë [gallery] $$$ mac: #p# a\\b {dede:php} [!--title--] {#ZC_BLOG_HOST#}</p>",
    "https://news.example/新闻/😀",
    DATE,
    category="科技",
    author="editor",
)
# What the CMS's own list of published articles selects: title, category, author and time.
SHOWN = {
    "wordpress": "SELECT post_title, term_id, post_author, UNIX_TIMESTAMP(post_date_gmt)"
    " FROM wp_posts JOIN wp_term_relationships ON object_id = ID"
    " JOIN wp_term_taxonomy USING (term_taxonomy_id) WHERE post_status = 'publish'",
    "dedecms": "SELECT title, a.typeid, a.mid, pubdate FROM dede_arctiny t JOIN dede_archives a"
    " USING (id, typeid, arcrank) JOIN dede_addonarticle ON aid = id WHERE arcrank = 0",
    "empirecms": "SELECT title, classid, userid, n.newstime FROM phome_ecms_news n"
    " JOIN phome_ecms_news_index USING (id, classid) JOIN phome_ecms_news_data_2"
    " USING (id, classid) WHERE checked AND stb = 2",
    "typecho": "SELECT title, mid, authorId, created FROM typecho_contents"
    " JOIN typecho_relationships USING (cid) WHERE type = 'post' AND status = 'publish'",
    "zblog": "SELECT log_Title, log_CateID, log_AuthorID, log_PostTime FROM zbp_post"
    " WHERE log_Status = 0",
    "maccms": "SELECT art_name, type_id, IF(art_author = 'editor', 2, 1), art_time FROM mac_art"
    " WHERE art_status = 1",
}
COUNTS = {
    "wordpress": "SELECT count FROM wp_term_taxonomy WHERE term_id = 2",
    "empirecms": "SELECT infos FROM phome_enewsclass WHERE classid = 2",
    "typecho": "SELECT count FROM typecho_metas WHERE mid = 2",
    "zblog": "SELECT cate_Count FROM zbp_category WHERE cate_ID = 2",
}
SIDE_ROWS = {
    "wordpress": [
        "wp_postmeta (post_id, meta_key) VALUES (2, 'views')",
        "wp_comments VALUES (1, 2)",
        "wp_posts (post_parent, post_type, post_status, post_content, post_content_filtered,"
        " post_title, post_excerpt, to_ping, pinged)"
        " VALUES (2, 'revision', 'inherit', '', '', '', '', '', '')",
    ],
    "dedecms": ["dede_taglist (tid, aid) VALUES (7, 2)"],
    "empirecms": [],
    "typecho": ["typecho_fields (cid, name) VALUES (2, 'views')"],
    "zblog": ["zbp_comment VALUES (1, 2)"],
    "maccms": ["mac_comment VALUES (1, 2, 2)"],
}
every_cms = pytest.mark.parametrize("profile", TABLES)


def ask(writer, statement):
    return sql(writer.database.config.url, statement)


def shown(writer):
    """Return the published articles, having checked the stored count against them."""
    profile = writer.database.config.profile
    rows = [(html.unescape(title), *rest) for title, *rest in ask(writer, SHOWN[profile])]
    if profile in COUNTS:
        assert ask(writer, COUNTS[profile]) == [(sum(row[1] == 2 for row in rows),)]
    return rows


@every_cms
@pytest.mark.parametrize(
    ("charset", "engine"), [("gbk", "MyISAM"), ("utf8mb3", "MyISAM"), ("utf8mb4", "InnoDB")]
)
def test_an_article_is_drafted_published_updated_and_unpublished(
    open_cms, profile, charset, engine, caplog
):
    writer = open_cms(profile, charset, engine)
    row = writer.insert(POST, PostState.DRAFT)
    assert (shown(writer), row.state) == ([], PostState.DRAFT)
    assert writer.rows.read(row.id) == row
    assert (row.title, html.unescape(row.content)) == (POST.title, POST.content)

    writer.set_state(row.id, PostState.PUBLISHED)
    assert shown(writer) == [(POST.title, 2, 2, DATE.timestamp())]
    assert "<" not in ask(writer, SHOWN[profile])[0][0]

    updated = writer.update(row.id, Article("改过的标题", "<p>改过的正文</p>"))
    assert updated == replace(
        row, title="改过的标题", content="<p>改过的正文</p>", state=PostState.PUBLISHED
    )
    assert shown(writer) == [("改过的标题", 2, 2, DATE.timestamp())]

    writer.set_state(row.id, PostState.DUPLICATE)
    assert shown(writer) == []
    assert writer.rows.scan() == [replace(updated, state=writer.reads_as(PostState.DUPLICATE))]
    assert caplog.messages == []


@every_cms
def test_a_category_is_chosen_by_id_or_by_default_and_a_wrong_one_is_named(open_cms, profile):
    writer = open_cms(profile)
    writer.insert(Article("一", "a", category="2"))
    writer.insert(Article("二", "b", published_at=datetime.now(UTC) + timedelta(days=9)))
    assert sorted(row[:3] for row in shown(writer)) == [("一", 2, 1), ("二", 1, 1)]
    assert max(row[3] for row in shown(writer)) <= datetime.now(UTC).timestamp()
    before = contents(writer.database.config)
    with pytest.raises(ConfigError, match="no category '体育'; choose from 科技, 默认"):
        writer.insert(Article("三", "c", category="体育"))
    assert contents(writer.database.config) == before


@pytest.mark.parametrize(
    ("profile", "markup"),
    [
        ("wordpress", "[gallery"),
        ("dedecms", "#p#"),
        ("dedecms", "{dede:"),
        ("empirecms", "\\"),
        ("empirecms", "[!--"),
        ("zblog", "{#ZC_"),
        ("maccms", "$$$"),
        ("maccms", "mac:"),
    ],
)
def test_crawled_text_is_never_the_markup_of_the_cms(open_cms, profile, markup):
    writer = open_cms(profile)
    writer.insert(POST)
    column, tables = writer.layout.column_of("content"), writer.layout.tables_with("content")
    stored = [
        row for each in tables for row in ask(writer, f"SELECT {column.name} FROM {each.name}")
    ]
    assert markup not in stored[0][0]
    assert markup in html.unescape(stored[0][0])


@every_cms
def test_a_backup_covers_the_side_tables_and_restores_them_exactly(open_cms, profile):
    writer = open_cms(profile)
    target = writer.database.config
    writer.insert(POST)
    with_one = contents(target)
    doomed = [writer.insert(POST).id, writer.insert(POST, PostState.DRAFT).id]
    for rows in SIDE_ROWS[profile]:
        ask(writer, f"INSERT INTO {rows}")
    with_three = contents(target)

    backup = writer.backup("freshcrawl_backup_20240501200000")
    backup.create()
    with writer.database.locked():
        backup.save(doomed)
        writer.delete(doomed)
    assert contents(target) == with_one
    assert backup.restore(backup.ids()) == doomed
    assert contents(target) == with_three


@every_cms
def test_hash_columns_are_added_beside_the_title_and_the_content(open_cms, profile):
    writer = open_cms(profile)
    writer.insert(Article("旧的，文章", "<p>旧</p>"))
    writer.add_hash_columns()
    assert sum(writer.fill_hash_columns()) == 1
    writer.insert(Article("旧的文章！", "<p>旧</p>"))
    titles = writer.layout.tables_with("title")[0].name
    assert ask(writer, f"SELECT title_hash FROM {titles}") == [(title_hash("旧的文章"),)] * 2
    assert writer.layout.column_of("content_hash")


def test_empirecms_can_still_move_whole_rows_after_the_hash_columns_are_added(open_cms):
    writer = open_cms("empirecms")
    writer.insert(POST)
    writer.add_hash_columns()
    moves = [("", "_check"), ("", "_doc"), ("_data_2", "_check_data"), ("_data_2", "_doc_data")]
    for source, target in moves:
        ask(writer, f"REPLACE INTO phome_ecms_news{target} SELECT * FROM phome_ecms_news{source}")
        assert ask(writer, f"SELECT COUNT(*) FROM phome_ecms_news{target}") == [(1,)]


def test_empirecms_gets_the_address_that_the_category_serves(open_cms):
    writer = open_cms("empirecms")
    for category in ("默认", "科技"):
        writer.insert(replace(POST, category=category))
    assert ask(writer, "SELECT titleurl FROM phome_ecms_news ORDER BY id") == [
        ("/a/b/1.html",),
        ("/e/action/ShowInfo.php?classid=2&id=2",),
    ]


def test_a_byline_that_names_no_user_is_kept_and_the_default_user_publishes(open_cms):
    writer = open_cms("dedecms")
    writer.insert(replace(POST, author="记者 <张三>"))
    assert ask(writer, "SELECT mid, writer FROM dede_archives") == [(1, "记者 &lt;张三&gt;")]
    with pytest.raises(ConfigError, match="no author 'editr'; did you mean editor"):
        writer.check_names(None, "editr")


def test_dedecms_cuts_a_title_at_sixty_characters_and_outside_a_reference(open_cms):
    writer = open_cms("dedecms")
    assert writer.insert(Article("长" * 70, "a")).title == "长" * 60
    assert writer.insert(Article("长" * 55 + "😀", "a")).title == "长" * 55


def test_wordpress_gets_local_and_gmt_times_a_slug_and_its_source_url(open_cms):
    writer = open_cms("wordpress", "utf8mb4", "InnoDB")
    row = writer.insert(Article("Hello, 世界!", "<p>a\n  b</p>\n<pre>c\nd</pre>", None, DATE))
    assert ask(writer, "SELECT post_date, post_date_gmt, post_name, guid FROM wp_posts") == [
        (datetime(2024, 5, 2, 4), datetime(2024, 5, 1, 20), "hello-1", "https://cms.example/?p=1")
    ]
    assert row.content == "<p>a b</p> <pre>c\nd</pre>"
    assert ask(writer, "SELECT * FROM wp_postmeta") == []
    for url in ("https://a.example/1", "https://a.example/2"):
        writer.set_source_url(row.id, url)
        assert ask(writer, "SELECT meta_value FROM wp_postmeta") == [(url,)]


@pytest.mark.parametrize(
    ("profile", "change", "state"),
    [
        ("wordpress", "wp_posts SET post_type = 'page'", None),
        ("wordpress", "wp_posts SET post_type = 'attachment', post_status = 'inherit'", None),
        ("wordpress", "wp_posts SET post_status = 'auto-draft'", None),
        ("wordpress", "wp_posts SET post_status = 'trash'", PostState.TRASHED),
        ("dedecms", "dede_arctiny SET channel = 2", None),
        ("dedecms", "dede_arctiny SET arcrank = -2", PostState.TRASHED),
        ("dedecms", "dede_arctiny SET arcrank = 10", PostState.PUBLISHED),
        ("typecho", "typecho_contents SET type = 'page'", None),
        ("typecho", "typecho_contents SET type = 'post_draft'", PostState.DRAFT),
        ("zblog", "zbp_post SET log_Type = 1", None),
        ("maccms", "mac_art SET art_recycle_time = 1700000000", PostState.TRASHED),
    ],
)
def test_what_the_back_office_did_to_a_row_is_seen(open_cms, profile, change, state):
    writer = open_cms(profile)
    writer.insert(POST)
    ask(writer, f"UPDATE {change}")
    assert [row.state for row in writer.rows.scan()] == ([state] if state else [])


def test_a_column_that_an_older_version_lacks_is_passed_over_with_a_warning(mariadb_url, caplog):
    target = install(mariadb_url, "maccms")
    sql(mariadb_url, "ALTER TABLE mac_art DROP art_blurb, DROP art_recycle_time")
    with Database(target) as database:
        assert SqlTarget(database).insert(POST).title == POST.title
    assert "mac_art has no column art_blurb" in caplog.text
