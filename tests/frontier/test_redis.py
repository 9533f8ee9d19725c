"""What only a frontier across a network meets: restarts, lost replies and other clocks."""

import threading
import time
from contextlib import closing

import pytest
import redis

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.counts import Counts, HourlyCounts
from freshcrawl.frontier.page import PageRecord
from freshcrawl.frontier.queue import HostLimits, Lane, LeaseRequest, VisitResult
from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.frontier import RedisFrontier
from tests.support.redis import DURABLE, PASSWORD, RedisServer

PAGES = [
    PageRecord(number, "news", f"https://a.example/{number}", weight=number) for number in (1, 2)
]
ONE = LeaseRequest({"news": HostLimits(0, 8)}, 1)


def worker(server, **options):
    frontier = RedisFrontier(ScriptClient(redis.Redis.from_url(server.url, **options)))
    frontier.join("job", 3600)
    return closing(frontier)


class LosesEveryOtherReply(redis.Connection):
    lose = True

    def read_response(self, **options):
        reply = super().read_response(**options)
        if isinstance(reply, bytes) and reply.startswith(b"["):  # the script's
            self.lose = not self.lose
            if self.lose:
                raise redis.ConnectionError("the reply was lost")
        return reply


def test_a_call_whose_reply_was_lost_is_done_once(redis_server):
    with worker(redis_server, connection_class=LosesEveryOtherReply) as frontier:
        frontier.add(PAGES, Lane.FREE)
        frontier.add_hourly_counts(HourlyCounts("news", 0, Counts(new=1)))
        for page in reversed(PAGES):
            (lease,) = frontier.lease(ONE).leases
            assert lease.page == page
            assert frontier.record(lease, VisitResult(page))
        assert frontier.heartbeat() and not frontier.lease(ONE).busy
        assert frontier.hourly_counts(0)[0].counts.new == 1


@pytest.mark.slow
def test_a_worker_keeps_its_lease_through_a_restart():
    with RedisServer(*DURABLE) as server, worker(server) as frontier:
        frontier.add(PAGES, Lane.FREE)
        (lease,) = frontier.lease(ONE).leases
        server.kill()
        restart = threading.Timer(0.2, server.start)
        restart.start()
        assert frontier.record(lease, VisitResult(lease.page))
        restart.join()
        assert frontier.heartbeat()


@pytest.mark.slow
def test_a_lease_that_an_older_snapshot_brings_back_is_not_stuck():
    with RedisServer() as server, worker(server) as frontier:
        frontier.add(PAGES[:1], Lane.FREE)
        (lease,) = frontier.lease(ONE).leases
        server.client.save()
        assert frontier.record(lease, VisitResult(lease.page))
        server.kill()
        server.start()
        assert not frontier.heartbeat()
        frontier.join("job", 3600)
        assert [again.page for again in frontier.lease(ONE).leases] == PAGES[:1]
        assert frontier.heartbeat()


def test_a_worker_learns_that_redis_came_back_empty(redis_server):
    with worker(redis_server) as frontier:
        frontier.add(PAGES, Lane.FREE)
        (lease,) = frontier.lease(ONE).leases
        redis_server.client.flushall()
        assert not frontier.record(lease, VisitResult(lease.page))
        assert frontier.lease(ONE).busy and not frontier.try_lock("plan")
        assert not frontier.heartbeat()


@pytest.mark.slow
def test_a_redis_that_stays_away_is_an_error_without_the_password():
    with RedisServer() as server:
        frontier = RedisFrontier(ScriptClient(redis.Redis.from_url(server.url), patience=0.1))
    with pytest.raises(FrontierError, match=f"127.0.0.1:{server.port}/0 has been away") as caught:
        frontier.page_counts()
    assert PASSWORD not in str(caught.value)


@pytest.mark.slow
def test_a_full_redis_is_named_and_takes_no_half_of_a_call():
    with RedisServer() as server, worker(server) as frontier:
        server.client.config_set("maxmemory", 1)
        with pytest.raises(FrontierError, match="raise its maxmemory"):
            frontier.add(PAGES, Lane.FREE)
        server.client.config_set("maxmemory", 0)
        assert frontier.missing([1, 2]) == {1, 2}
        assert frontier.heartbeat()


def test_time_is_the_servers_whatever_this_machines_clock_says(redis_server, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 5.0)
    with worker(redis_server) as frontier:
        began_at = frontier.join("job", 30)
        now = frontier.now()
        assert 1e9 < began_at <= now <= redis_server.client.time()[0] + 1


def test_a_newer_format_is_refused_by_name(redis_server):
    with worker(redis_server):
        assert redis_server.client.get("freshcrawl:format") == b"2"
    redis_server.client.set("freshcrawl:format", 99)
    with pytest.raises(FrontierError, match=r"format version 99.*upgrade freshcrawl"):
        worker(redis_server)


@pytest.mark.slow
def test_a_server_that_would_drop_keys_is_warned_of(caplog):
    options = ("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
    with RedisServer(*options) as server, worker(server):
        assert "noeviction" in caplog.text
