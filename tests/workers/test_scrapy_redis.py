"""scrapy-redis's start_urls key and its pipeline."""

import json
import signal

import pytest

from freshcrawl.crawl.start_urls import request_of_entry
from tests.support.farm import Farm, article, story_of
from tests.support.servers import wait_until


def orphan(farm, story, site=0):
    """Add an article that no page links to, and return its URL."""
    farm.pages[site][f"/news/{story}.html"] = article(story)
    return f"{farm.urls[site]}/news/{story}.html"


def test_json_entries_mean_what_they_do_in_scrapy_redis():
    search = request_of_entry('{"url": "https://a.example/s", "q": "新", "meta": {"job": 1}}')
    assert (search.url, search.meta) == ("https://a.example/s?q=%E6%96%B0", {"job": 1})
    form = request_of_entry('{"url": "https://a.example/s", "method": "post", "page": 2}')
    assert (form.method, form.body) == ("POST", b"page=2")
    assert request_of_entry("\ufeff https://a.example/\r\n").url == "https://a.example/"


@pytest.mark.parametrize("entry", ["", "{", "[1]", '{"url": 1}', "{}", "ftp://a.example/", "a b"])
def test_a_bad_entry_is_a_value_error(entry):
    with pytest.raises(ValueError):
        request_of_entry(entry)


def test_a_busy_worker_takes_fed_urls_and_skips_bad_ones(crew, redis_server):
    client = redis_server.client
    with Farm(stories=8) as farm:
        farm.write_source(crew.folder)
        farm.open.clear()
        worker = crew.start(CONCURRENT_REQUESTS=2)
        wait_until(lambda: farm.hits and farm.hits[-1].concurrency == 2, "a full downloader")
        entries = [orphan(farm, 8), b"\xff\0", "{oops", json.dumps({"url": orphan(farm, 9)})]
        client.lpush("farm:start_urls", *entries)
        wait_until(lambda: not client.exists("farm:start_urls"), "the key to be read")
        farm.open.set()
        crew.finish(worker)
    assert crew.stories() == list(range(10))
    assert worker.log.read_text().count("farm:start_urls: skipped") == 2


def test_sets_and_sorted_sets_under_another_name_reach_the_right_source(crew, redis_server):
    with Farm(stories=0) as first, Farm(stories=0) as second:
        first.write_source(crew.folder, "first")
        second.write_source(crew.folder, "second")
        redis_server.client.sadd("todo:sources", orphan(second, 0))
        redis_server.client.zadd("todo:first", {orphan(first, 1): 5})
        redis_server.client.set("todo:second", "not a list")
        worker = crew.start("sources", REDIS_START_URLS_KEY="todo:%(name)s")
        crew.finish(worker)
    assert crew.stories() == [0, 1]
    counts = [redis_server.client.llen(f"freshcrawl:ids:{name}") for name in ("first", "second")]
    assert counts == [2, 2]
    assert "todo:second is a Redis string" in worker.log.read_text()


def test_workers_with_no_url_crawl_a_fed_site_and_fetch_a_page_that_is_fed_again(
    crew, redis_server
):
    with Farm(stories=100, latency=0.05) as farm:
        workers = [crew.start("site", mode="watch", CONCURRENT_REQUESTS=1) for _ in range(2)]
        wait_until(lambda: redis_server.client.hlen("freshcrawl:workers") == 2, "the workers")
        farm.latency = 0.3  # so that both take a list page
        redis_server.client.rpush("site:start_urls", farm.urls[0])
        wait_until(lambda: farm.seen() > 6, "the list pages")
        farm.latency = 0
        wait_until(lambda: farm.seen() == len(farm.pages[0]), "the whole site")
        redis_server.client.rpush("site:start_urls", f"{farm.urls[0]}/list/0.html")
        wait_until(lambda: farm.fetches()[0, "/list/0.html"] == 2, "a second fetch")
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
        crew.finish(*workers)


DIES_WHILE_READING = """
import os
from freshcrawl.spiders.base import ArticleSpider

class Doomed(ArticleSpider):
    name = "farm"
    start_urls = [{url!r}]

    def make_request_from_data(self, data):
        os._exit(9)
"""


def test_a_url_outlives_the_worker_that_was_reading_it(crew, redis_server):
    with Farm(stories=1) as farm:
        (crew.folder / "doomed.py").write_text(DIES_WHILE_READING.format(url=farm.urls[0]))
        redis_server.client.lpush("farm:start_urls", orphan(farm, 1))
        assert crew.start(SPIDER_MODULES="doomed", FRESHCRAWL_LEASE_SECONDS=3).wait() == 9
        farm.write_source(crew.folder)
        crew.finish(crew.start())
    assert crew.stories() == [0, 1]


def test_the_pipeline_pushes_each_stored_article_as_json(crew, redis_server):
    (crew.folder / "freshcrawl.toml").write_text("redis_items_key = '%(spider)s:items'\n")
    with Farm(sites=2, stories=10, copies=True) as farm:
        farm.write_source(crew.folder)
        crew.finish(crew.start())
    items = [json.loads(text) for text in redis_server.client.lrange("farm:items", 0, -1)]
    assert sorted(story_of(item["content"]) for item in items) == list(range(10))
    assert all(item["title"] and item["url"].startswith("http://") for item in items)


WRITTEN_FOR_SCRAPY_REDIS = """
from scrapy_redis.spiders import RedisSpider

class Old(RedisSpider):
    name = "old"
    redis_key = "queue:%(name)s"
    max_idle_time = 1

    def parse(self, response):
        yield {"title": response.meta["label"], "content": response.css(".article").get()}
"""


def test_a_spider_written_for_scrapy_redis_runs_as_it_is(crew, redis_server):
    with Farm(stories=0) as farm:
        (crew.folder / "old.py").write_text(WRITTEN_FOR_SCRAPY_REDIS)
        entry = {"url": orphan(farm, 0), "meta": {"label": "A title from the entry"}}
        redis_server.client.lpush("queue:old", json.dumps(entry))
        crew.finish(crew.start("old", SPIDER_MODULES="old"))
    assert crew.stories() == [0]
