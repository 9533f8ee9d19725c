"""Crawling into a MariaDB that is far away, beside a pipeline that makes one INSERT for each item.

    python -m benchmarks.distant_cms [speed] [workers] [lone] [--round-trip 0.02] [--profile NAME]

A proxy delays every packet and counts the round trips, including those of starting up. Time runs
from the first request for a page to the last statement. The plain pipeline commits each INSERT by
itself, and so makes one round trip for each article.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pymysql
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks.crawl_peers import SelectorSpider
from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from tests.support.cms_schemas import install
from tests.support.crew import Crew
from tests.support.databases import MariaDB, sql
from tests.support.farm import Farm, article, story_of
from tests.support.link import Link
from tests.support.redis import RedisServer
from tests.support.servers import wait_until

ROOT = Path(__file__).parents[1]
WHOLE_POST = "[cms]\ntags = true\ncreate_categories = true\n"


class InsertPipeline:
    def __init__(self):
        to = CmsConfig(sys.argv[3]).address
        login = {"user": to.user, "password": to.password, "database": to.database}
        self.db = pymysql.connect(host=to.host, port=to.port, autocommit=True, **login)

    def process_item(self, item):
        statement = "INSERT INTO plain (url, title, content) VALUES (%s, %s, %s)"
        self.db.cursor().execute(statement, (item["url"], item["title"], item["content"]))
        return item


def crawl_plainly(url, concurrency):
    settings = {
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
        "ITEM_PIPELINES": {InsertPipeline: 300},
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
    process = AsyncCrawlerProcess(settings)
    process.crawl(SelectorSpider, start_urls=[url])
    process.start()


def with_details(farm):
    """Give each article one of five categories, a summary, a new tag and two of 100 common ones."""
    for pages in farm.pages:
        for path in [path for path in pages if path.startswith("/news/")]:
            story = story_of(pages[path])
            tags = (f"Rare {story}", f"Topic {story % 50}", f"Place {story * 7 % 50}")
            details = [("article:tag", tag) for tag in tags] + [
                ("article:section", f"Section {story % 5}"),
                ("og:description", f"The editor's summary of story number {story}."),
            ]
            head = "".join(f'<meta property="{name}" content="{text}">' for name, text in details)
            pages[path] = pages[path].replace("</head>", f"{head}</head>")
    return farm


@contextmanager
def crew_for(farm, server, options, source="", **env):
    """Yield a crew whose CMS is a new database, the link to that, and a count of its articles."""
    url, profile = server.new_database(), options.profile
    config = (
        CmsConfig(url) if profile == "article" else install(url, profile, engine=options.engine)
    )
    with (
        ArticleGate.open(config) as gate,
        tempfile.TemporaryDirectory() as folder,
        Link(server.port, options.round_trip) as link,
        Crew(
            Path(folder),
            FRESHCRAWL_CMS_URL=link.url_for(url),
            FRESHCRAWL_CMS_PROFILE=profile,
            **env,
        ) as crew,
    ):
        farm.write_source(Path(folder), extra=source + WHOLE_POST)
        yield crew, link, gate.target.rows.count
        if profile == "wordpress":
            terms = sql(url, "SELECT COUNT(*) FROM wp_term_relationships")[0][0]
            print(f"{terms / gate.target.rows.count():.1f} categories and tags on each post")


def rates(farm, link, articles):
    """Return the articles a second, and the round trips for each."""
    return articles / (link.used_at - farm.hits[0].at), link.trips / articles


def speed(server, options):
    articles, concurrency = options.articles, options.concurrency
    with (
        with_details(Farm(1, articles)) as farm,
        crew_for(farm, server, options) as (crew, link, stored),
    ):
        crew.finish(crew.start(CONCURRENT_REQUESTS_PER_DOMAIN=concurrency), timeout=3600)
        assert stored() == articles
        ours = rates(farm, link, articles)
    url = server.new_database()
    sql(url, "CREATE TABLE plain (id SERIAL, url TEXT, title TEXT, content LONGTEXT)")
    with with_details(Farm(1, articles)) as farm, Link(server.port, options.round_trip) as link:
        arguments = ["plain", farm.urls[0], link.url_for(url), str(concurrency)]
        subprocess.run([sys.executable, "-m", __spec__.name, *arguments], cwd=ROOT, check=True)
        assert sql(url, "SELECT COUNT(*) FROM plain") == [(articles,)]
        plain = rates(farm, link, articles)
    for name, (rate, trips) in {"freshcrawl": ours, "plain": plain}.items():
        print(f"{name:10} {rate:6.1f} articles/s  {trips:5.2f} round trips each")
    print(f"freshcrawl ÷ plain: {ours[0] / plain[0]:.2f}")


def workers(server, options):
    """The sources are the limit: each worker has 8 requests under way, and each is slow."""
    speeds = []
    for count in (1, 3):
        articles = options.articles // 6 * count
        with (
            with_details(Farm(30, articles, latency=options.latency)) as farm,
            RedisServer() as redis,
            crew_for(farm, server, options, REDIS_URL=redis.url) as (crew, link, stored),
        ):
            settings = {"CONCURRENT_REQUESTS": 8, "CONCURRENT_REQUESTS_PER_DOMAIN": 2}
            crew.finish(*[crew.start(**settings) for _ in range(count)], timeout=3600)
            assert stored() == articles
            assert max(hit.concurrency for hit in farm.hits) <= 2
            farm.hits = [hit for hit in farm.hits if hit.path.startswith("/news/")]
            rate, trips = rates(farm, link, articles)
        speeds.append(rate)
        print(f"{count} working  {rate:6.1f} articles/s  {trips:5.2f} round trips each", flush=True)
    print(f"three workers ÷ one: {speeds[1] / speeds[0]:.2f}")


def lone(server, options):
    """Time single new articles in `watch`, from the request for the page to the committed row."""
    every = '[schedule]\nshortest = "1s"\nlongest = "2s"\n'
    with Farm(1, 1) as farm, crew_for(farm, server, options, every) as (crew, _, stored):
        crew.start(mode="watch")
        wait_until(stored, "the first article")
        delays = []
        for story in range(1, 9):
            path, pages = f"/news/{story}.html", farm.pages[0]
            pages[path] = article(story)
            pages["/"] = pages["/"].replace("<ul>", f"<ul><li><a href='{path}'>{path}</a></li>")
            wait_until(lambda story=story: stored() > story, "a new article")
            delays.append(time.monotonic() - next(h.at for h in farm.hits if h.path == path))
    print(f"a lone article: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")


def main():
    if sys.argv[1:2] == ["plain"]:
        crawl_plainly(sys.argv[2], int(sys.argv[4]))
        return
    parts = {part.__name__: part for part in (speed, workers, lone)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--round-trip", type=float, default=0.02, metavar="SECONDS")
    parser.add_argument("--articles", type=int, default=2000)
    parser.add_argument("--concurrency", type=int, default=8, help="requests at once, for speed")
    parser.add_argument("--latency", type=float, default=1.0, help="of a source, for workers")
    parser.add_argument("--profile", default="article")
    parser.add_argument("--engine", default="InnoDB", help="of the tables of another profile")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with MariaDB() as server:
        for name in options.parts or parts:
            parts[name](server, options)


if __name__ == "__main__":
    main()
