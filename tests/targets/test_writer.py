"""The `article` profile, on each database."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.errors import MissingTable, RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.sql.hashes import content_hash, title_hash
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.databases import sql

POST = Article(
    "苹果发布新机 😀 <b> 100%", "<p>It's :here; 50% \\ 正文</p>", "https://news.example/1?a=%20"
)
SERIAL = {
    "sqlite": "INTEGER PRIMARY KEY",
    "mysql": "INT AUTO_INCREMENT PRIMARY KEY",
    "postgresql": "INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
}


@pytest.fixture
def database(cms_url):
    with Database(CmsConfig(cms_url)) as database:
        yield database


def existing_table(database, columns="", key=None, title="VARCHAR(200)"):
    sql(
        database.config.url,
        f"CREATE TABLE cs_article (id {key or SERIAL[database.dialect]}, title {title} NOT NULL,"
        f" content TEXT, source_url VARCHAR(60){columns})",
    )
    return SqlTarget(database)


def test_an_article_is_read_back_as_it_was_written(database):
    writer = SqlTarget(database)
    row = writer.insert(POST)
    assert row == Row(1, POST.title, POST.content, POST.url, PostState.PUBLISHED)
    assert writer.rows.read(1) == row
    assert sql(database.config.url, "SELECT title_hash, content_hash, status FROM cs_article") == [
        (title_hash(POST.title), content_hash(POST.content), "published")
    ]


def test_times_are_stored_in_utc(database):
    writer = SqlTarget(database)
    shanghai = timezone(timedelta(hours=8))
    writer.insert(Article("a", "a", published_at=datetime(2024, 5, 1, 7, 30, tzinfo=shanghai)))
    writer.insert(Article("b", "b"))
    dated, undated = sql(
        database.config.url, "SELECT published_at, created_at FROM cs_article ORDER BY id"
    )
    assert (str(dated[0]), undated[0]) == ("2024-04-30 23:30:00", None)
    created = datetime.fromisoformat(str(dated[1])).replace(tzinfo=UTC)
    assert abs(datetime.now(UTC) - created) < timedelta(minutes=10)


def test_an_update_keeps_the_state_and_the_url(database):
    writer = SqlTarget(database)
    first, second = writer.insert(POST, PostState.DRAFT), writer.insert(POST)
    updated = writer.update(first.id, Article("New", "<p>New</p>"))
    assert updated == Row(first.id, "New", "<p>New</p>", POST.url, PostState.DRAFT)
    assert writer.rows.read(second.id) == second
    assert writer.update(99, POST) is None


def test_every_state_is_kept_and_a_url_can_move(database):
    writer = SqlTarget(database)
    row = writer.insert(POST, PostState.PENDING)
    for state in PostState:
        writer.set_state(row.id, state)
        assert writer.rows.read(row.id).state is state
    writer.set_source_url(row.id, "https://news.example/moved")
    moved = writer.rows.read(row.id)
    assert (moved.title, moved.source_url) == (POST.title, "https://news.example/moved")


def test_a_scan_pages_by_id_and_a_deleted_id_is_not_reused(database):
    writer = SqlTarget(database)
    for number in range(5):
        writer.insert(Article(str(number), "text"))
    writer.delete([2, 5])
    assert [row.id for row in writer.rows.scan(0, 2)] == [1, 3]
    assert [row.id for row in writer.rows.scan(3, 2)] == [4]
    assert (writer.rows.scan(4), writer.rows.count(), writer.rows.highest_id()) == ([], 3, 4)
    assert writer.insert(POST).id == 6


def test_a_failed_block_stores_nothing(database):
    writer = SqlTarget(database)
    with pytest.raises(ZeroDivisionError), database.locked():
        writer.insert(POST)
        raise ZeroDivisionError
    assert writer.rows.count() == 0


def test_characters_that_no_database_holds_are_dropped(database):
    writer = SqlTarget(database)
    row = writer.insert(Article("a\0b\ud800", "c\0d\udfff"))
    assert (row.title, row.content) == ("ab", "cd")
    assert writer.rows.read(row.id) == row


def test_an_existing_table_needs_four_columns_and_gets_blanks_for_its_own(database):
    writer = existing_table(
        database, ", hits INT NOT NULL, note VARCHAR(9) NOT NULL, seen DATE NOT NULL"
    )
    assert writer.rows.read(writer.insert(POST).id).title == POST.title
    assert sql(database.config.url, "SELECT hits, note FROM cs_article") == [(0, "")]
    with pytest.raises(ConfigError, match="no status column"):
        writer.insert(POST, PostState.DRAFT)


def test_required_columns_of_unusual_types_get_blanks(postgresql_url):
    kinds = ["uuid", "int[]", "jsonb", "boolean", "time", "interval", "bytea", "timestamptz"]
    with Database(CmsConfig(postgresql_url)) as database:
        columns = "".join(f", c{number} {kind} NOT NULL" for number, kind in enumerate(kinds))
        assert existing_table(database, columns).insert(POST).id == 1


def test_a_key_that_is_no_number_is_refused(database):
    with pytest.raises(CmsError, match="must be a whole number"):
        existing_table(database, key="VARCHAR(36) PRIMARY KEY")


def test_integer_columns_get_a_numeric_status_and_unix_times(database):
    writer = existing_table(database, ", status SMALLINT NOT NULL, published_at INT")
    writer.insert(Article("a", "a", published_at=datetime(2024, 1, 1, tzinfo=UTC)))
    assert writer.insert(POST, PostState.PENDING).state is PostState.DRAFT
    assert sql(database.config.url, "SELECT status, published_at FROM cs_article ORDER BY id") == [
        (1, 1704067200),
        (0, None),
    ]


def test_a_key_that_numbers_nothing_gets_ids_above_those_ever_seen(database):
    writer = existing_table(database, key="INT PRIMARY KEY")
    assert [writer.insert(POST).id, writer.insert(POST, above=7).id] == [1, 8]


@pytest.mark.parametrize("cms_url", ["mariadb", "postgresql"], indirect=True)
def test_a_long_title_is_cut_and_a_long_url_is_left_out(database):
    writer = existing_table(database, title="CHAR(5)")
    post = Article("一二三四 六七", "text", "https://news.example/" + "a" * 60)
    row = writer.insert(post)
    assert (row.title, row.source_url) == ("一二三四", None)
    assert writer.rows.read(row.id) == row
    assert writer.preview(post) == (row.title, row.content)


def test_a_missing_table_or_column_is_named(database):
    with pytest.raises(MissingTable, match="no table cs_article"):
        SqlTarget(database, create=False)
    sql(database.config.url, "CREATE TABLE cs_article (id INT, title TEXT, body TEXT)")
    with pytest.raises(CmsError, match="cs_article has no column content"):
        SqlTarget(database)


def test_a_refused_row_is_reported_without_its_text(database):
    writer = existing_table(database, title="VARCHAR(200) UNIQUE")
    writer.insert(POST)
    with pytest.raises(RefusedValue, match="UNIQUE") as refusal:
        writer.insert(POST)
    assert "苹果" not in str(refusal.value)
    assert writer.insert(Article("another", "text")).title == "another"


def test_a_backup_restores_the_table_exactly(database):
    writer = existing_table(database, ", price DECIMAL(6, 2) DEFAULT 1.5, hits INT")
    for number in range(4):
        writer.insert(Article(f"标题{number}", POST.content, POST.url))
    everything = "SELECT * FROM cs_article ORDER BY id"
    before = sql(database.config.url, everything)
    backup = writer.backup("freshcrawl_backup_1")
    backup.create()
    with database.locked():
        backup.save([2, 3])
        writer.delete([2, 3])
    assert writer.rows.ids() == [1, 4]
    later = writer.backup("freshcrawl_backup_1")
    assert later.restore(later.ids()) == [2, 3]
    assert later.restore(later.ids()) == []
    assert sql(database.config.url, everything) == before
    later.drop()
    assert not later.exists()


@pytest.mark.parametrize("cms_url", ["mariadb", "postgresql"], indirect=True)
def test_no_backup_is_made_that_would_miss_rows_deleted_in_cascade(database):
    writer = existing_table(database)
    sql(
        database.config.url,
        "CREATE TABLE likes (article INT,"
        " FOREIGN KEY (article) REFERENCES cs_article (id) ON DELETE CASCADE)",
    )
    with pytest.raises(ConfigError, match="rows of likes"):
        writer.backup("kept").create()


def test_a_copy_that_differs_is_refused(sqlite_url):
    with Database(CmsConfig(sqlite_url)) as database:
        writer = SqlTarget(database)
        writer.insert(POST)
        backup = writer.backup("kept")
        backup.create()
        sql(
            sqlite_url,
            "CREATE TRIGGER spoil AFTER INSERT ON kept BEGIN UPDATE kept SET title = ''; END",
        )
        with pytest.raises(CmsError, match="differ from their originals"):
            backup.save([1])


def test_hash_columns_are_added_filled_and_plainly_indexed(database):
    writer = existing_table(database)
    writer.insert(POST)
    assert writer.add_hash_columns() == [
        "column cs_article.title_hash",
        "index ix_cs_article_title_hash",
        "column cs_article.content_hash",
        "index ix_cs_article_content_hash",
    ]
    assert writer.add_hash_columns() == []
    assert sum(writer.fill_hash_columns()) == 1
    writer.insert(POST)
    both = (title_hash(POST.title), content_hash(POST.content))
    assert sql(database.config.url, "SELECT title_hash, content_hash FROM cs_article") == [both] * 2


def test_filling_the_hashes_leaves_an_automatic_timestamp_alone(mariadb_url):
    with Database(CmsConfig(mariadb_url)) as database:
        stamp = ", edited TIMESTAMP DEFAULT '2020-01-01 00:00:00' ON UPDATE CURRENT_TIMESTAMP"
        writer = existing_table(database, stamp)
        writer.insert(POST)
        writer.add_hash_columns()
        list(writer.fill_hash_columns())
    assert sql(mariadb_url, "SELECT edited, title_hash FROM cs_article") == [
        (datetime(2020, 1, 1), title_hash(POST.title))
    ]
