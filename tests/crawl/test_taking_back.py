"""What an operator does after a bad run, an expired cookie, a restored backup or a lost table."""

import json
import shutil

from tests.support.databases import sql
from tests.support.site import article_html, list_html, paragraphs


def lines(project, *args):
    return [json.loads(line) for line in project.run(*args, "--json").stdout.splitlines()]


def put(site, numbers, more=lambda n: [], keep=8):
    for n in numbers:
        site.put(f"/news/{n}.html", article_html(f"Story {n}", paragraphs(n, 8)[:keep] + more(n)))
    site.put("/", list_html([f"/news/{n}.html" for n in range(max(numbers) + 1)]))


def change_cms(project, statement):
    sql(f"sqlite:///{project.folder}/var/cms.sqlite3", statement)


def problems(project, command="doctor"):
    return [p["problem"] for source in project.json(command)["sources"] for p in source["problems"]]


def statuses(project):
    return sorted(row["status"] for row in project.rows())


def test_a_crawl_is_rolled_back_and_its_source_removed(project, site):
    put(site, range(3))
    project.source("news", site)
    project.crawl("news")
    before = [row["content"] for row in project.rows()]
    put(site, range(4), lambda n: ["Add us on WeChat for more of this."])
    project.crawl("news", "all")
    second, first = lines(project, "history", "--source", "news")
    assert [(r["kind"], r["new"], r["updated"]) for r in (first, second)] == [
        ("crawl", 3, 0),
        ("crawl", 1, 3),
    ]
    assert "would restore 3 rows" in project.run("rollback", second["run"]).stdout
    assert project.json("rollback", second["run"], "--apply")["unpublished"] == 1
    project.crawl("news", "all")
    assert [row["content"] for row in project.rows() if row["status"] == "published"] == before
    assert [v["version"] for v in lines(project, "versions", site.url("/news/1.html"))] == [3, 2, 1]

    project.source("news", site, "[extract]\nremove_lines = ['WeChat']")
    project.crawl("news", "all")
    assert statuses(project) == ["published"] * 4
    assert not any("WeChat" in row["content"] for row in project.rows())

    file = project.folder / "seeds" / "news.toml"
    file.rename(project.folder / "elsewhere")
    assert (problems(project), project.json("status")["next"]) == (["missing_file"], [])
    (project.folder / "elsewhere").rename(file)
    assert project.json("remove", "news", "--articles", "unpublish")["unpublished"] == 4
    assert (file.exists(), statuses(project)) == (True, ["published"] * 4)
    assert project.run("remove", "nwes").returncode == 2
    project.run("remove", "news", "--articles", "unpublish", "--apply")
    assert (statuses(project), project.json("status")["sources"]) == (["draft"] * 4, [])
    (file.parent / "removed" / file.name).rename(file)
    assert project.crawl("news").summary["fetched"] == 5
    assert statuses(project) == ["draft"] * 4


def test_an_expired_cookie_is_one_problem_which_a_new_cookie_ends(project, site):
    put(site, range(7))
    project.source("news", site, 'cookies = { id = "old" }')
    project.crawl("news")
    before = project.rows()
    put(site, range(7), keep=2)
    project.crawl("news", "all")
    assert (project.rows(), lines(project, "review")) == (before, [])
    assert problems(project, "status") == problems(project) == ["worse_pages"]
    put(site, range(7))
    project.source("news", site, 'cookies = { id = "new" }')
    project.crawl("news")
    assert (problems(project, "status"), lines(project, "review")) == ([], [])
    assert project.rows() == before


def test_the_crawl_mends_a_restored_backup_and_refill_an_emptied_table(project, site):
    put(site, range(3))
    project.crawl(site)
    cms, backup = project.folder / "var" / "cms.sqlite3", project.folder / "backup"
    shutil.copy(cms, backup)
    put(site, range(6), lambda n: ["A correction was made to this story."] * (n == 0))
    project.crawl(site, "all")
    whole = sorted(row["content"] for row in project.rows())
    shutil.copy(backup, cms)
    assert "gone back in time" in project.crawl(site).stderr
    assert sorted(row["content"] for row in project.rows()) == whole

    change_cms(project, "DELETE FROM cs_article")
    doctor = project.run("doctor")
    assert (doctor.returncode, "`freshcrawl refill`" in doctor.stdout) == (1, True)
    assert project.json("refill", "-sDOWNLOAD_DELAY=0") == {"lost": 6, "missing": []}
    assert sorted(row["content"] for row in project.rows()) == whole
    assert project.run("doctor").returncode == 0

    change_cms(project, "DELETE FROM cs_article")
    assert project.json("refill", "--keep-out") == {"kept_out": 6}
    assert (project.run("doctor").returncode, project.rows()) == (0, [])
