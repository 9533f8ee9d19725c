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


def lease(frontier, rng, held):
    paces = {source: HostLimits(rng.choice([0, 0, 2]), rng.randint(1, 3)) for source in SOURCES}
    lanes = rng.sample(list(Lane), 4)
    offer = frontier.lease(
        LeaseRequest(paces, rng.randint(1, 6), lanes, TokenBucket("job", 0.25, 3))
    )
    held += offer.leases
    return [(each.page, each.lane) for each in offer.leases]


def finish(frontier, rng, held):
    if not held:
        return None
    lease = held.pop(rng.randrange(len(held)))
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


def enqueue(frontier, rng, held):
    tickets = [
        QueueEntry(some_page(rng).id, rng.choice(list(Lane)), rng.random()) for _ in range(3)
    ]
    frontier.enqueue(tickets, frontier.now() - 5)


def revise(frontier, rng, held):
    for page in frontier.pages([some_page(rng).id]):
        revision = PlanUpdate(page.id, page.tried_at, rng.random(), rng.random(), rng.random())
        frontier.update_plan(page.source, [revision])


def add(frontier, rng, held):
    frontier.add([some_page(rng), some_page(rng)], rng.choice(list(Lane)))


def hold(frontier, rng, held):
    frontier.update_host(f"h{rng.randrange(7)}.example:81", retry_after_until=frontier.now() + 2)


def look(frontier, rng, held):
    waiting = frontier.waiting(rng.choice(SOURCES), NEVER, 3)
    return frontier.page_counts(), [page for batch in waiting for page in batch]


def play(frontier, clock, seed):
    rng, held, clock.time = random.Random(seed), [], 1_800_000_000.0
    frontier.join("job", 1e6)
    for _ in range(600):
        clock.time += rng.random()
        step = rng.choice([add, lease, finish, finish, finish, enqueue, revise, hold, look])
        yield step.__name__, step(frontier, rng, held)


@pytest.mark.parametrize("seed", range(3))
def test_the_stores_answer_alike(tmp_path, redis_server, clock, seed):
    with (
        closing(SqliteFrontier(tmp_path / "frontier.sqlite3", clock)) as local,
        closing(
            RedisFrontier(ScriptClient(redis.Redis.from_url(redis_server.url)), clock)
        ) as shared,
    ):
        assert list(play(shared, clock, seed)) == list(play(local, clock, seed))
