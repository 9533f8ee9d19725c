import pytest

from tests.support.project import summary_of


@pytest.mark.slow
def test_the_demo_shows_304s_an_update_and_each_kind_of_duplicate(project):
    project.env["FRESHCRAWL_CMS_URL"] = f"sqlite:///{project.folder}/real.sqlite3"
    done = project.run("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    first, second, third = done.stdout.split("$ freshcrawl crawl")[1:]
    assert summary_of(first)["new"] == 5 and "6 answered 304" in second
    assert summary_of(third)["updated"] == 1 and "URL 1, hash 1, title 0, near 1" in third
    assert summary_of(third)["held"] == 1 and "freshcrawl serve" in third
    assert not (project.folder / "real.sqlite3").exists()


@pytest.mark.slow
def test_the_demo_empties_no_folder_but_its_own(project):
    kept = project.write("var/demo/mine.txt", "mine")
    assert project.run("demo").returncode == 2 and kept.exists()
