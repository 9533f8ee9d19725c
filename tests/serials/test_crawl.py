"""A source with [serial], crawled into a CMS of articles."""

import time

import pytest

from freshcrawl.dedup.text import text_of
from tests.support.novels import PLACEHOLDER, book, serve, written
from tests.support.site import Reply


def shown(project, name):
    """Return a book's chapters as a CMS shows them: by date."""
    rows = [row for row in project.rows() if row["category"] == name]
    rows.sort(key=lambda row: row["published_at"])
    return [(row["title"], text_of(row["content"]).split()) for row in rows]


def paths(site):
    return [hit.path for hit in site.take_hits()]


def test_books_arrive_in_order_and_only_their_lists_are_watched(project, site):
    tide = book(1, "潮汐志", range(1, 13))
    done = book(2, "灯下集", range(1, 4), state="已完结")
    serve(site, tide, done, per_list=5, per_page=200)
    project.source("novels", site, "[serial]")

    assert project.crawl("novels").summary["new"] == 15
    assert (shown(project, "潮汐志"), shown(project, "灯下集")) == (written(tide), written(done))
    rows = [row for row in project.rows() if row["category"] == "潮汐志"]
    assert [row["title"] for row in rows] == tide.titles  # the ids are in order too
    assert (rows[0]["author"], rows[0]["source_url"]) == ("林舟", site.url("/book/1/1001.html"))
    fetched = paths(site)
    assert len(fetched) == len(set(fetched))
    assert project.page(site, done.path, "novels").due > time.time() + 29 * 86400
    assert project.page(site, tide.path, "novels").due < time.time() + 2 * 86400

    new = tide.write(13)
    serve(site, tide, done, per_list=5, per_page=200)
    assert project.crawl("novels").summary["new"] == 1
    lists = {"/", tide.path, "/book/1/index_2.html", "/book/1/index_3.html"}
    assert set(paths(site)) - lists == {tide.chapter_path(new, n) for n in (1, 2, 3)}
    assert shown(project, "潮汐志") == written(tide)
    assert project.run("doctor").returncode == 0


def test_a_chapter_that_is_inserted_replaced_or_late_takes_its_place(project, site, new_site):
    tide = book(1, "潮汐志", [1, 2, 4, 5, 6])
    late, text = tide.chapters[3], tide.chapters[3].lines
    late.lines = PLACEHOLDER
    serve(site, tide, book(2, "别的书", [1, 2]))
    project.write("seeds/one.toml", f'start_urls = ["{site.url(tide.path)}"]\n[serial]')
    project.crawl("one")
    assert [row["title"] for row in project.rows()] == [t for t in tide.titles if t != late.title]

    late.lines = text
    serve(site, tide)
    site.take_hits()
    project.crawl("one")
    assert sorted(paths(site)) == [tide.path, tide.chapter_path(late)]
    assert shown(project, "潮汐志") == written(tide)

    tide.write(3, at=2)
    tide.chapters[0].title = "第1章 重写的开头"
    tide.chapters[0].lines = book(9, "另一稿", [1]).chapters[0].lines
    for number, chapter in enumerate(tide.chapters, 1):  # this site's URLs count positions
        chapter.id = 1000 + number
    serve(site, tide)
    project.crawl("one")
    assert shown(project, "潮汐志") == written(tide)

    tide.chapters[1].lines[2] = "这一段是作者后来改写的，目录上看不出任何变化，只有重读才知道。"
    serve(site, tide)
    assert project.crawl("one", "all").summary["updated"] == 1
    assert shown(project, "潮汐志") == written(tide)
    assert project.run("doctor").returncode == 0


def test_a_second_source_fills_gaps_and_doubles_nothing(project, site, new_site):
    first, other = book(1, "潮汐志", [1, 2, 5]), new_site()
    second = book(7, "潮汐志", range(1, 7))
    whole = written(second)
    second.title = "《潮汐誌》"
    second.chapters[0].title = "第一章 灯塔潮汐（求月票）"
    second.chapters[1].title = "另一个标题"
    namesake = book(8, "潮汐志", [], author="沈青")
    namesake.write(101, first.titles[0])
    namesake.write(102, first.titles[1])
    serve(site, first)
    serve(other, second, namesake)
    project.source("first", site, "[serial]")
    project.source("second", other, "[serial]")

    project.crawl("first")
    project.crawl("second")

    assert shown(project, "潮汐志") == whole
    assert shown(project, "潮汐志 (沈青)") == written(namesake)
    assert len(project.rows()) == 8
    assert second.chapter_path(second.chapters[0]) not in paths(other)


def test_a_stopped_crawl_goes_on_and_a_broken_chapter_holds_up_no_other(project, site):
    tide = book(1, "潮汐志", range(1, 13))
    serve(site, tide, per_page=300)
    cut = tide.chapter_path(tide.chapters[1], 2)
    third, last = (tide.chapter_path(tide.chapters[n]) for n in (2, 11))
    site.replies |= {cut: Reply("", 500), third: site.replies[last]}  # the list's link is wrong
    project.source("novels", site, "[serial]")

    project.crawl("novels", CLOSESPIDER_PAGECOUNT=15, RETRY_TIMES=0)
    assert 3 <= len(project.rows()) < 11
    project.crawl("novels", RETRY_TIMES=0)
    assert shown(project, "潮汐志") == [written(tide)[0], *written(tide)[3:]]

    serve(site, tide, per_page=300)
    project.crawl("novels")
    assert shown(project, "潮汐志") == written(tide)


def test_doctor_reports_a_book_that_has_no_chapter_with_text(project, site):
    tide = book(1, "潮汐志", [1, 2, 3])
    for chapter in tide.chapters:
        chapter.lines = PLACEHOLDER
    serve(site, tide)
    project.source("novels", site, "[serial]")
    project.crawl("novels")
    done = project.run("doctor")
    assert (done.returncode, "3 pages failed" in done.stdout) == (1, True)


@pytest.mark.parametrize(("selector", "count"), [("#list a", 3), ("#chapters a", 0)])
def test_a_selector_names_the_chapters_or_is_reported(project, site, selector, count):
    serve(site, book(1, "潮汐志", [1, 2, 3]))
    project.source("novels", site, f'[serial]\nchapters = "{selector}"')
    done = project.crawl("novels")
    assert len(project.rows()) == count
    assert ("serial.chapters matches no link" in done.stderr) == (count == 0)
