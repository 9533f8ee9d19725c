"""Make the dumps of a release, by running its own program on real servers.

    python -m tests.formats.record RELEASE/bin/freshcrawl tests/formats/version-N

Each CMS gets three crawls of a small site, with a corrected article, a held one, a duplicate and a
missing page, and a cleanup of a row that was copied by hand. On MariaDB the articles' table is
MyISAM, and the program is killed in the middle of a write. The Redis dump belongs to that CMS.
"""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pymysql
import redis

from tests.formats.dumps import SITE, SOURCE_FILE, STORIES, run_client, serve_site
from tests.support.cli import environment
from tests.support.databases import MariaDB, PostgreSQL, sql
from tests.support.redis import RedisServer
from tests.support.servers import wait_until
from tests.support.site import article_html, list_html

# Commands that change nothing. Their answers are recorded, for tests to compare.
REPORTS = (
    "status",
    f"explain {SITE}/news/orchard.html",
    f"explain {SITE}/news/missing.html",
    "review",
    "review --skipped",
    "cleanup --backups",
)


def run(program, folder, settings, *args):
    done = subprocess.run(
        [program, *args], cwd=folder, env=environment(**settings), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def fill_stores(program, folder, settings):
    """Crawl and clean up. Return the site's last pages, and the answers to REPORTS."""
    (folder / "seeds").mkdir()
    (folder / "seeds" / "daily.toml").write_text(SOURCE_FILE)
    pages, cms = {}, settings["FRESHCRAWL_CMS_URL"]

    def put(name, title, body):
        pages[f"/news/{name}.html"] = article_html(title, body)
        pages["/"] = list_html([*(path for path in pages if path != "/"), "/news/missing.html"])

    def crawl():
        run(program, folder, settings, "crawl", "daily", "-amode=all", "-sDOWNLOAD_DELAY=0")

    with serve_site(pages):
        for name in ("orchard", "tides", "library"):
            put(name, STORIES[name].title, STORIES[name].body)
        crawl()
        if cms.startswith("mysql"):
            sql(cms, "ALTER TABLE cs_article ENGINE = MyISAM")
        orchard = STORIES["orchard"]
        put("orchard", orchard.title, [*orchard.body, "Correction: lessons begin in March."])
        put("mill", "Weekend read: the tide mill", STORIES["tides"].body[:-1])
        put("copy", "【重磅】晚上十点也能去图书馆了！", STORIES["library"].body)
        crawl()
        crawl()
    sql(
        cms,
        "INSERT INTO cs_article (title, content, source_url) SELECT title, content,"
        " 'https://mirror.example/library' FROM cs_article WHERE source_url LIKE '%library%'",
    )
    run(program, folder, settings, "cleanup", "--apply")
    answers = {each: run(program, folder, settings, *each.split(), "--json") for each in REPORTS}
    return pages, {command: parse(text) for command, text in answers.items()}


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def kill_during_a_write(program, folder, settings):
    """Block the catalog's write, which follows the MyISAM row's, and kill the waiting program."""
    cms, story = settings["FRESHCRAWL_CMS_URL"], STORIES["seals"]
    at = urlsplit(cms)
    line = {"title": story.title, "content": "\n".join(story.body), "url": f"{SITE}/seals.html"}
    (folder / "seals.jsonl").write_text(json.dumps(line))
    login = {"host": at.hostname, "port": at.port, "user": at.username, "password": at.password}
    with closing(pymysql.connect(**login, database=at.path[1:])) as blocker:
        blocker.cursor().execute("SELECT * FROM freshcrawl_cs_article_facts FOR UPDATE")
        command = [program, "publish", "seals.jsonl"]
        with subprocess.Popen(command, cwd=folder, env=environment(**settings)) as writer:
            written = "SELECT id FROM cs_article WHERE source_url LIKE '%seals%'"
            wait_until(lambda: sql(cms, written), "the MyISAM row")
            writer.kill()


def dump_redis(url):
    client = redis.Redis.from_url(url, decode_responses=True)
    readers = {
        "string": client.get,
        "hash": client.hgetall,
        "list": lambda key: client.lrange(key, 0, -1),
        "set": lambda key: sorted(client.smembers(key)),
        "zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
    }
    kinds = {key: client.type(key) for key in sorted(client.keys()) if client.ttl(key) < 0}
    return {key: [kind, readers[kind](key)] for key, kind in kinds.items()}


def record(program, output):
    def save(name, value):
        (output / name).write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", "utf-8")

    def save_sql(name, text):
        kept = re.sub(r"(?m)^(--.*|\\(un)?restrict .*|/\*M!999999.*|SET .*)?\n", "", text)
        (output / name).write_text(kept, "utf-8")

    with MariaDB() as server, RedisServer() as queue, tempfile.TemporaryDirectory() as folder:
        cms = server.new_database()
        settings = {"FRESHCRAWL_CMS_URL": cms, "REDIS_URL": queue.url}
        pages, answers = fill_stores(program, Path(folder), settings)
        kill_during_a_write(program, Path(folder), settings)
        save("site.json", pages)
        save("mariadb-reports.json", answers)
        save("redis.json", dump_redis(queue.url))
        save_sql("mariadb.sql", run_client(cms, "dump", "--compact", "--hex-blob"))
    with PostgreSQL() as server, tempfile.TemporaryDirectory() as folder:
        cms = server.new_database()
        _, answers = fill_stores(program, Path(folder), {"FRESHCRAWL_CMS_URL": cms})
        of_cms = {each: answers[each] for each in REPORTS if each.startswith(("review", "cleanup"))}
        save("postgresql-reports.json", of_cms)
        save_sql("postgresql.sql", run_client(cms, "dump", "--no-owner", "--inserts"))


if __name__ == "__main__":
    record(str(Path(sys.argv[1]).absolute()), Path(sys.argv[2]))
