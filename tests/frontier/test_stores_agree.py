"""Both stores give the same answers to the same random calls."""

import random
from contextlib import closing
from dataclasses import replace

import pytest
import redis

from freshcrawl.frontier.page import NEVER, Outlinks, PageKind, PageRecord, PlanUpdate
from freshcrawl.frontier.queue import (
    HostLimits,
    Lane,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

SOURCES = ("news", "site:新闻/a:81")


def some_page(rng):
    number = rng.randrange(120)
    url = f"https://h{number % 7}.example:81/{number}"
    return PageRecord(
        2**63 - 1 - number, SOURCES[number % 2], url, rng.randrange(4), weight=rng.random()
    )


def lease(frontier, rng, leases):
    host_limits = {
        source: HostLimits(rng.choice([0, 0, 2]), rng.randint(1, 3)) for source in SOURCES
    }
    lanes = rng.sample(list(Lane), 4)
    batch = frontier.lease(
        LeaseRequest(host_limits, rng.randint(1, 6), lanes, TokenBucket("job", 0.25, 3))
    )
    leases += batch.leases
    return [(each.page, each.lane) for each in batch.leases]


def finish(frontier, rng, leases):
    if not leases:
        return None
    lease = leases.pop(rng.randrange(len(leases)))
    if rng.random() < 0.2:
        return frontier.release(lease)
    visited = replace(
        lease.page,
        kind=rng.choice(list(PageKind)),
        due=rng.choice([NEVER, 5.0, frontier.now() + rng.random()]),
        tried_at=frontier.now(),
        failures=rng.randrange(2),
    )
    return frontier.record(lease, VisitResult(visited, Outlinks.to(1), [some_page(rng)]))


def enqueue(frontier, rng, leases):
    queue_entries = [
        QueueEntry(some_page(rng).id, rng.choice(list(Lane)), rng.random()) for _ in range(3)
    ]
    frontier.enqueue(queue_entries, frontier.now() - 5)


def update_plan(frontier, rng, leases):
    for page in frontier.pages([some_page(rng).id]):
        revision = PlanUpdate(page.id, page.tried_at, rng.random(), rng.random(), rng.random())
        frontier.update_plan(page.source, [revision])


def add(frontier, rng, leases):
    frontier.add([some_page(rng), some_page(rng)], rng.choice(list(Lane)))


def pause_host(frontier, rng, leases):
    frontier.update_host(f"h{rng.randrange(7)}.example:81", retry_after_until=frontier.now() + 2)


def read_counts(frontier, rng, leases):
    waiting = frontier.waiting(rng.choice(SOURCES), NEVER, 3)
    return frontier.page_counts(), [page for batch in waiting for page in batch]


def play(frontier, clock, seed):
    rng, leases, clock.time = random.Random(seed), [], 1_800_000_000.0
    frontier.join("job", 1e6)
    for _ in range(600):
        clock.time += rng.random()
        step = rng.choice(
            [add, lease, finish, finish, finish, enqueue, update_plan, pause_host, read_counts]
        )
        yield step.__name__, step(frontier, rng, leases)


@pytest.mark.parametrize("seed", range(3))
def test_the_stores_answer_alike(tmp_path, redis_server, clock, seed):
    with (
        closing(SqliteFrontier(tmp_path / "frontier.sqlite3", clock)) as local,
        closing(
            RedisFrontier(ScriptClient(redis.Redis.from_url(redis_server.url)), clock)
        ) as shared,
    ):
        assert list(play(shared, clock, seed)) == list(play(local, clock, seed))
