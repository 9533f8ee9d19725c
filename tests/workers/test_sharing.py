"""Workers on one Redis, as their operator and the crawled sites see them."""

import itertools
import re
import signal
import time
from contextlib import closing

import pytest
from scrapy.settings import Settings

from freshcrawl.config.stores import open_redis_frontier
from tests.support.cli import freshcrawl
from tests.support.crew import Crew
from tests.support.farm import Farm
from tests.support.redis import DURABLE, PASSWORD, RedisServer
from tests.support.servers import free_port, last_moment_before, wait_until


def workers_in(redis_server):
    return redis_server.client.hlen("freshcrawl:workers")


def joined(redis_server, workers):
    wait_until(lambda: workers_in(redis_server) == workers, "the workers")


def fetched_by(worker):
    return int(re.search(r"(?i)fetched\D*(\d+)|$", worker.log.read_text())[1] or 0)


def test_workers_share_a_crawl_and_a_hosts_concurrency(crew, redis_server):
    with Farm(sites=3, stories=150, latency=0.05, copies=True) as farm:
        farm.write_source(crew.folder)
        farm.open.clear()
        settings = {"CONCURRENT_REQUESTS": 3, "CONCURRENT_REQUESTS_PER_DOMAIN": 2}
        workers = [crew.start(**settings) for _ in range(3)]
        joined(redis_server, 3)
        farm.open.set()
        crew.finish(*workers)
    assert crew.stories() == list(range(150))
    assert set(farm.fetches().values()) == {1}
    assert max(hit.concurrency for hit in farm.hits) == 2
    shares = [fetched_by(worker) for worker in workers]
    assert sum(shares) == farm.seen() and sorted(shares)[1] > 0
    assert not (crew.folder / "var" / "frontier.sqlite3").exists()


def test_the_survivor_finishes_a_killed_workers_pages_in_due_and_in_all(crew, redis_server):
    with Farm(stories=20) as farm:
        farm.write_source(crew.folder)
        for mode in ("due", "all"):
            farm.hits.clear()
            farm.open.clear()
            doomed = crew.start(mode=mode, FRESHCRAWL_LEASE_SECONDS=2)
            wait_until(lambda: farm.hits and farm.hits[-1].concurrency == 4, "four leases")
            survivor = crew.start(mode=mode)
            joined(redis_server, 2)
            doomed.kill()
            doomed.wait()
            farm.open.set()
            crew.finish(survivor)
            assert crew.stories() == list(range(20))
            articles = [count for (_, path), count in farm.fetches().items() if "news" in path]
            assert sorted(articles) == [1] * 16 + [2] * 4


def test_a_worker_that_wakes_after_the_crawl_does_not_begin_it_again(crew):
    with Farm(stories=20) as farm:
        farm.write_source(crew.folder)
        farm.open.clear()
        frozen = crew.start(mode="all", FRESHCRAWL_LEASE_SECONDS=1)
        wait_until(lambda: farm.hits and farm.hits[-1].concurrency == 4, "four leases")
        frozen.send_signal(signal.SIGSTOP)
        farm.open.set()
        crew.finish(crew.start())
        farm.hits.clear()
        frozen.send_signal(signal.SIGCONT)
        crew.finish(frozen)
    assert (crew.stories(), farm.fetches()) == (list(range(20)), {})
    assert frozen.log.read_text().count("left to another worker") == 4


def test_a_hosts_delay_holds_across_workers(crew, redis_server):
    with Farm(stories=12) as farm:
        farm.write_source(crew.folder)
        farm.open.clear()
        workers = [crew.start(DOWNLOAD_DELAY=0.3, CONCURRENT_REQUESTS=1) for _ in range(2)]
        joined(redis_server, 2)
        farm.open.set()
        crew.finish(*workers)
    assert all(map(fetched_by, workers))
    times = [hit.at for hit in farm.hits if hit.path != "/robots.txt"]
    # A busy machine may hold up one request on its way, but can never bring a later one forward.
    assert all(at - times[0] >= 0.3 * (turn - 1) for turn, at in enumerate(times))
    assert sorted(b - a for a, b in itertools.pairwise(times))[len(times) // 2] > 0.25


def test_the_budget_holds_across_workers(crew, redis_server):
    with Farm(stories=40) as farm:
        farm.write_source(crew.folder, extra="[schedule]\nshortest = 1\nlongest = 1\n")
        workers = [crew.start(mode="watch", FRESHCRAWL_BUDGET=4 * 86400) for _ in range(2)]
        # The budget accrues from the first lease, just after the first worker has joined.
        began = last_moment_before(lambda: workers_in(redis_server), "a worker", time.monotonic)
        joined(redis_server, 2)

        def revisits():
            return sum(count - 1 for count in farm.fetches().values())

        wait_until(lambda: revisits() >= 24, "revisits")
        assert revisits() <= 4 * (farm.hits[-1].at - began)
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
        crew.finish(*workers)
    assert workers_in(redis_server) == 0


def test_a_worker_leaves_planning_to_the_one_that_is_at_it(crew, redis_server):
    with Farm() as farm, closing(open_redis_frontier(Settings(crew.env))) as planner:
        farm.write_source(crew.folder)
        planner.join("planning", 3600)
        assert planner.try_lock("plan:farm")
        crew.finish(crew.start())
        assert planner.get_state("farm", "plan") is None
        planner.unlock("plan:farm")
        crew.finish(crew.start())
        assert planner.get_state("farm", "plan")


@pytest.mark.slow
def test_workers_ride_out_a_restart_that_outlasts_their_leases(tmp_path):
    with (
        Farm(stories=60, latency=0.05) as farm,
        RedisServer(*DURABLE) as server,
        Crew(tmp_path, REDIS_URL=server.url, FRESHCRAWL_LEASE_SECONDS=1) as crew,
    ):
        farm.write_source(tmp_path)
        workers = [crew.start(mode="all", CONCURRENT_REQUESTS=2) for _ in range(2)]
        joined(server, 2)
        wait_until(lambda: farm.seen() > 30, "half of the crawl")
        server.kill()
        time.sleep(1.5)
        server.start()
        crew.finish(*workers)
    assert crew.stories() == list(range(60))
    assert farm.fetches().total() < farm.seen() + 15
    assert all(PASSWORD not in worker.log.read_text() for worker in workers)


@pytest.mark.slow
def test_a_wrong_address_is_one_line_without_the_password(tmp_path):
    place = f"127.0.0.1:{free_port()}"
    for url, status in [(f"redis://:hunter2@{place}", 1), (f"redis://:hunter2/x@{place}", 2)]:
        arguments = ("crawl", "site", "-a", f"url=http://{place}/")
        done = freshcrawl(*arguments, cwd=tmp_path, env={"REDIS_URL": url})
        (line,) = done.stderr.splitlines()
        assert done.returncode == status
        assert "REDIS_URL" in line and "hunter2" not in line
