"""`export`, and `publish` of what it wrote."""

import csv
import json
from datetime import datetime

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.exporting import exported_articles
from freshcrawl.gate.gate import ArticleGate
from tests.support.cli import freshcrawl
from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.support.gates import run
from tests.support.prose import article, text

DATE = datetime.fromisoformat("2024-03-05T08:30:00+08:00")
WHOLE = article(
    1,
    title='=HYPERLINK("x") 芯片 <b> & 😀',
    content=text(1, chinese=True) + "<pre><code>a\n  b</code></pre><p>\u2028x</p>",
    published_at=DATE,
    author="@张三",
    category="科技",
    tags=["-1", "甲、乙"],
    source_category="要闻",
    summary="'+摘要",
    cover="https://origin.example/a.png",
    extra={"价格": 12, "list": [1, None]},
    source="news",
    credit="来源：{host}，{title}",
)
COLUMNS = (
    "title, content, source_url, title_hash, content_hash, status, published_at, category, author,"
    " tags, source_category, summary, cover, extra"
)


def fill(gate):
    gate.publish(WHOLE)
    gate.publish(article(2, url=None, draft=True))
    gate.publish(article(3, content=text(3) + '\n<p><img src="/images/a.png"></p>'), sanitized=True)
    run(gate, "UPDATE cs_article SET author = 'An editor' WHERE id = 3")


def cli(folder, url, *args, status=0):
    done = freshcrawl(*args, cwd=folder, env={"FRESHCRAWL_CMS_URL": url})
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
def test_the_round_trip_gives_the_same_table(lite, tmp_path, name):
    fill(lite)
    copy = f"sqlite:///{tmp_path}/copy.sqlite3"
    cli(tmp_path, lite.config.url, "export", "--status", "all", "--output", name)
    assert "Warning" not in cli(tmp_path, copy, "publish", name).stderr
    query = f"SELECT {COLUMNS} FROM cs_article ORDER BY id"
    assert sql(copy, query) == run(lite, query)
    again = cli(tmp_path, lite.config.url, "publish", name).stderr
    assert "2 unchanged, 1 duplicate" in again  # the one without a URL matches its own row


def test_every_database_gives_back_each_field(gate):
    gate.publish(WHOLE)
    gate.run_locked(lambda: gate.catalog.run("DELETE FROM @writes"))
    [line] = exported_articles(gate)
    assert datetime.fromisoformat(line["published_at"]) == DATE
    assert {name: line[name] for name in WHOLE.details()} == json.loads(json.dumps(WHOLE.details()))
    assert (line["author"], line["category"], line["source"]) == ("@张三", "科技", "news")


@pytest.mark.parametrize("profile", ["wordpress", "dedecms", "empirecms", "zblog"])
def test_a_profile_gives_its_date_and_the_name_of_its_category(mariadb_url, profile):
    with ArticleGate.open(CmsConfig(install(mariadb_url, profile).url, profile)) as gate:
        gate.publish(article(1, title="A & <b>", published_at=DATE))
        line = list(exported_articles(gate))[-1]
        assert (line["title"], line["url"]) == ("A & <b>", article(1).url)
        assert datetime.fromisoformat(line["published_at"]) == DATE
        assert not line["category"].isdecimal()
        gate.check_names(line["category"], None)


def test_options_narrow_it_and_excel_gets_no_formula(lite, tmp_path):
    def ids(*args):
        lines = cli(tmp_path, lite.config.url, "export", *args).stdout.splitlines()
        return [json.loads(line)["id"] for line in lines]

    fill(lite)
    assert (ids(), ids("--source", "news"), ids("--since", "2024-03-06")) == ([1, 3], [1], [3])
    assert ids("--since", "2999-01-01") == []
    lite.publish(article(4, content=text(4, count=200)))
    assert (
        "1 article is longer" in cli(tmp_path, lite.config.url, "export", "--output=a.csv").stderr
    )
    data = (tmp_path / "a.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbfurl,")
    row = next(csv.DictReader(data.decode().splitlines(keepends=True)))
    assert (row["title"], row["author"]) == (f"'{WHOLE.title}", "'@张三")
    for option, problem in [
        ("--source=nwes", "no source or site"),
        ("--since=1/2/25", "neither a date"),
        ("--output=none/a.csv", "cannot be written"),
    ]:
        assert problem in cli(tmp_path, lite.config.url, "export", option, status=2).stderr


def test_publish_applies_a_sources_filter_and_pace(project):
    keys = 'start_urls = "a.example"\n[filter]\nexclude = "advert"\n[cms]\nper_day = 1'
    project.write("seeds/news.toml", keys)
    project.write(
        "in.csv", "title,content\nOne,The first text\nTwo,An advert\nThree,Another text\n"
    )
    for more in (["--dry-run"], []):
        done = project.run("publish", "in.csv", "--source", "news", *more)
        assert "2 waiting, 1 filtered" in done.stderr
    (project.folder / "seeds/news.toml").unlink()
    assert project.json("sweep")["released"] == 1


@pytest.mark.parametrize(
    ("text", "titles"), [('[\n {"title": "One", "content": "A text."}\n]', ["One"]), ("", [])]
)
def test_an_array_and_an_empty_file_are_published(project, text, titles):
    project.write("in.json", text)
    assert project.run("publish", "in.json").returncode == 0
    assert [row["title"] for row in project.rows()] == titles


def test_publish_says_once_that_tags_need_a_source_that_asks(project, mariadb_url):
    install(mariadb_url, "wordpress")
    project.env |= {"FRESHCRAWL_CMS_URL": mariadb_url, "FRESHCRAWL_CMS_PROFILE": "wordpress"}
    project.write("seeds/news.toml", 'start_urls = "a.example"\n[cms]\ntags = true')
    project.write("in.csv", "title,content,tags\nOne,The first text,a\nTwo,Another text,b\n")
    for more, warnings in (([], 1), (["--source=news"], 0)):
        done = project.run("publish", "in.csv", "--dry-run", *more)
        assert (done.returncode, done.stderr.count('"tags" is not stored')) == (0, warnings)
