"""The shipsay target, on a copy of ShipSay's tables."""

import hashlib
import json
from contextlib import closing

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.extract.base import BookDetails, ChapterLink
from freshcrawl.gate.books import BookCatalog, ChapterList
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.targets.opening import open_target
from tests.support.console import at_console
from tests.support.novels import COVER, PLACEHOLDER, book, serve, written
from tests.support.redis import PASSWORD
from tests.support.shipsay import ShipSay


def config(cms, **more):
    prefix = cms.env.get("FRESHCRAWL_CMS_PREFIX")
    return CmsConfig(cms.url, "shipsay", prefix, **{"root": cms.root} | more)


def runs(project):
    return [
        json.loads(line)["run"] for line in project.run("history", "--json").stdout.splitlines()
    ]


def chapters_to_publish(gate, novel):
    links = [ChapterLink(f"https://a.example/{c.id}", c.title) for c in novel.chapters]
    listed = ChapterList(
        "a", "https://a.example/", BookDetails(novel.title, novel.author), links, 1
    )
    texts = {chapter.title: "\n".join(chapter.lines) for chapter in novel.chapters}
    return [
        Article(link.title, texts[link.title], link.url, source="a", chapter=key)
        for _, key, link, _ in gate.run_locked(
            lambda: BookCatalog(gate.catalog).plan(listed)
        ).wanted
    ]


def test_a_site_is_filled_kept_current_and_rolled_back(project, site, mariadb_url, redis_server):
    cms = ShipSay(mariadb_url, project.folder / "site", "ENGINE = MyISAM CHARSET = utf8")
    cms.configure(
        "$sortarr[3] = ['code' => 'dushi', 'caption' => '都市'];\n"
        "$sortarr[5] = ['code' => 'xuanhuan', 'caption' => '玄幻魔法'];\n$use_redis = 1;\n"
        f"$redisarr = [\n 'host' => '127.0.0.1'\n ,'port' => '{redis_server.port}'\n"
        f" ,'db' => '0'\n ,'pass' => '{PASSWORD}'\n];"
    )
    project.env |= cms.env
    tide = book(1, "潮汐志", [1, 2, 4], state="已完结")
    odd = book(2, "../../<b>😀书", [1, 2], category="言情")
    odd.chapters[0].lines.append("<script>alert(1)</script> 不是脚本，只是一行字。")
    serve(site, tide, odd)
    assert project.run("add", site.url(), "--name=novels", "-sDOWNLOAD_DELAY=0").returncode == 0

    project.crawl("novels")
    books = cms.sql(
        f"SELECT articlename, articleid, author, sortid, fullflag FROM {cms.book_table}"
    )
    (_, other, *odd_values), (_, id, *values) = sorted(books)
    assert (values, odd_values) == (["林舟", 5, 1], ["林舟", 3, 0])
    assert min(books)[0] == "../../＜b＞书"
    first = {id: written(tide), other: written(odd)}
    assert cms.shown() == first
    assert (cms.root / f"image/0/{id}/{id}s.jpg").read_bytes() == COVER
    files = [path for path in cms.root.rglob("*") if path.is_file()]
    assert len(files) == 7
    assert not any(b"<" in path.read_bytes() for path in files)

    cached = hashlib.md5(b"a page").hexdigest()
    redis_server.client.mset({cached: "old", "another program's": "kept"})
    tide.write(3, at=2)
    tide.write(5)
    tide.chapters[0].title = "第1章 改过的标题"
    serve(site, tide, odd)
    project.crawl("novels")
    assert cms.shown() == {id: written(tide), other: written(odd)}
    assert redis_server.client.keys() == [b"another program's"]
    assert project.run("doctor").returncode == 0

    second, earliest = runs(project)
    assert project.run("rollback", second, "--apply").returncode == 0
    assert cms.shown() == first
    assert project.run("rollback", earliest, "--apply").returncode == 0
    assert cms.shown() == {}
    assert project.run("rollback", runs(project)[0], "--apply").returncode == 0
    assert cms.shown() == first

    cms.sql(f"TRUNCATE {cms.book_table}")
    cms.sql(f"TRUNCATE {cms.chapter_table(1)}")
    project.run("refill", "-sDOWNLOAD_DELAY=0")
    assert written(odd) in cms.shown().values()


def test_doubled_books_and_chapters_are_removed_and_put_back(project, mariadb_url):
    cms = ShipSay(mariadb_url, project.folder / "site", "ENGINE = MyISAM CHARSET = gbk", "jieqi_")
    project.env |= cms.env
    tide, double = book(1, "潮汐志", [1, 2, 4]), book(2, "潮汐志", [1, 2, 3, 5])
    double.title = "《潮汐志》"
    again = tide.write(102, "第二章 夜航潮汐（求月票）", at=2)
    again.lines = [*tide.chapters[1].lines, "请记住本站。"]
    tide.write(103, double.titles[2], at=3).lines = PLACEHOLDER
    notes = book(3, "灯下集", [1])
    notes.write(2, "请假条"), notes.write(3, "请假条")
    namesake = book(4, "别的书", [1, 2])
    namesake.title = "灯下集"
    for each in (tide, double, notes, namesake):
        cms.add(each, "gbk")
    before = cms.dump()

    assert project.json("backfill")["indexed"] == 2
    found = project.json("audit")
    assert [found[key] for key in ("doubled_books", "doubled_chapters", "doubtful")] == [2, 2, 1]
    assert cms.dump() == before

    assert [each["kind"] for each in found["removals"]] == ["book", "chapter", "chapter"]
    said = project.run("cleanup").stdout
    assert "would remove 1 book with all chapters, and 2 chapters of other books" in said

    with at_console(project.folder / "var", **cms.env) as operator:
        page = operator.get("/duplicates")
        assert "Nothing to clean up" not in page.text
        page = operator.finished(operator.submit(page, "/duplicates/audit"))
        assert page.texts("#cleanup .badge") == ["Book", "Chapter", "Chapter"]
        assert "灯下集" in page.texts("#doubtful")[0]
        page = operator.finished(operator.submit(page, "/duplicates/cleanup"))
        assert "7 rows were moved" in page.text
        whole = written(book(1, "潮汐志", range(1, 6)))
        assert cms.shown() == {1: whole, 3: written(notes), 4: written(namesake)}
        assert project.json("cleanup")["rows"] == []

        page = operator.get("/duplicates")
        assert "7 rows" in page.texts("#backups")[0]
        page = operator.finished(operator.submit(page, "/duplicates/undo"))
        assert "7 rows were put back" in page.text
    assert cms.dump() == before
    assert project.json("cleanup", "--backups")["backups"] == []


def test_a_book_that_the_site_has_gets_only_its_missing_chapters(sqlite_url, tmp_path):
    cms, whole = ShipSay(sqlite_url, tmp_path), book(7, "潮汐志", range(1, 7))
    cms.add(book(7, "潮汐志", [2, 4]))
    with ArticleGate.open(config(cms, root=tmp_path)) as gate:
        missing = chapters_to_publish(gate, whole)
        assert len(missing) == 4
        for article in reversed(missing):
            gate.publish(article)
        assert cms.shown() == {7: written(whole)}

        cms.sql(f"DELETE FROM {cms.book_table}")  # an editor deletes the book, and it stays out
        whole.write(7)
        assert chapters_to_publish(gate, whole) == []


@pytest.mark.parametrize("engine", ["MyISAM", "InnoDB"])
def test_a_write_that_is_cut_off_leaves_no_row_without_its_file(mariadb_url, tmp_path, engine):
    cms, tide = ShipSay(mariadb_url, tmp_path, f"ENGINE = {engine}"), book(1, "潮汐志", [1, 2, 3])
    cms.add(book(10_000, "灯下集", [1]))  # the next book is the first of a new table
    with ArticleGate.open(config(cms)) as gate:
        articles = chapters_to_publish(gate, tide)
        gate.publish(articles[0])
        with pytest.raises(KeyboardInterrupt), gate.catalog.transaction():
            gate.publish(articles[1])
            raise KeyboardInterrupt
    assert cms.shown()[10_001] == written(tide)[: 2 if engine == "MyISAM" else 1]

    with ArticleGate.open(config(cms)) as gate:
        for article in chapters_to_publish(gate, tide):
            gate.publish(article)
        assert len(gate.catalog.where("row_id IS NOT NULL")) == 3
    assert cms.shown()[10_001] == written(tide)


def test_a_folder_that_cannot_be_used_is_named(sqlite_url, tmp_path):
    cms = ShipSay(sqlite_url, tmp_path)
    (cms.root / "txt").write_text("a file")
    for root, words in (
        (None, "is not set"),
        (tmp_path / "no/such", "no/such is not a folder"),
        (cms.root, "cannot write to .*article/txt"),
    ):
        with (
            pytest.raises(ConfigError, match=f"FRESHCRAWL_CMS_ROOT: .*{words}"),
            closing(open_target(config(cms, root=root))),
        ):
            pass


def test_a_source_of_articles_is_refused(project, site, sqlite_url):
    project.env |= ShipSay(sqlite_url, project.folder / "site").env
    project.source("news", site)
    assert "add [serial]" in project.crawl("news", status=2).stderr
