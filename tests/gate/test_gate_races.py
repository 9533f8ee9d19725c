"""Several writers at once, and writers that die."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from tests.support.databases import sql
from tests.support.gates import column, outcome
from tests.support.prose import article, reworded, text
from tests.support.servers import wait_until

WORKERS, ROUNDS = 8, 6
# The server imports the gate once, so that each worker starts in milliseconds.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["freshcrawl.gate.gate", "freshcrawl.dedup.similarity", "psycopg", "pytest"]
)


def version(seed, worker):
    content = reworded(seed, 0.04, way=worker) if worker % 2 else text(seed)
    return article(seed, f"site{worker}", content=content)


def race(url, worker, barrier):
    barrier.wait(60)
    with ArticleGate.open(CmsConfig(url)) as gate:
        for seed in range(ROUNDS):
            barrier.wait(60)
            gate.publish(version(seed, worker))


def die_before_the_record(url):
    with ArticleGate.open(CmsConfig(url)) as gate:
        gate.publish(article(1))
        gate.catalog.save = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
        gate.publish(article(2))


def finish(*workers):
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(120)
    return [worker.exitcode for worker in workers]


@pytest.mark.slow
def test_eight_processes_with_copies_of_one_article_publish_one_row(cms_url):
    barrier = processes.Barrier(WORKERS)
    workers = [processes.Process(target=race, args=(cms_url, n, barrier)) for n in range(WORKERS)]
    assert finish(*workers) == [0] * WORKERS
    assert sql(cms_url, "SELECT COUNT(*), COUNT(DISTINCT title) FROM cs_article") == [(ROUNDS,) * 2]


def test_threads_may_share_a_gate(gate):
    copies = [version(seed, worker) for seed in range(ROUNDS) for worker in range(WORKERS)]
    with ThreadPoolExecutor(WORKERS) as pool:
        kinds = [verdict.kind for verdict in pool.map(gate.publish, copies)]
    assert (kinds.count("new"), len(column(gate, "id"))) == (ROUNDS, ROUNDS)


@pytest.mark.slow
def test_a_kill_between_the_row_and_its_record_loses_and_doubles_nothing(gate):
    dying = processes.Process(target=die_before_the_record, args=(gate.config.url,))
    assert finish(dying) == [-signal.SIGKILL]
    assert [outcome(gate.publish(article(n))) for n in (1, 2)] == ["unchanged/url", "new"]
    assert column(gate, "content") == [text(1), text(2)]


MARIADB_WAITS = (
    "SELECT id FROM information_schema.processlist"
    " WHERE db = DATABASE() AND state LIKE '%metadata lock'"
)
POSTGRESQL_WAITS = (
    "SELECT pid FROM pg_stat_activity"
    " WHERE datname = current_database() AND wait_event_type = 'Lock'"
)
POSTGRESQL_UPGRADE = (
    "DO $$ BEGIN SET deadlock_timeout = '1min';"
    " LOCK cs_article IN SHARE MODE; ALTER TABLE cs_article ADD views INT; END $$"
)


@pytest.mark.parametrize("has_separate_catalog", [False, True])
@pytest.mark.parametrize(
    ("server", "maintenance", "waits"),
    [
        ("mariadb", "OPTIMIZE TABLE cs_article", MARIADB_WAITS),
        ("mariadb", "ALTER TABLE cs_article ADD views INT", MARIADB_WAITS),
        ("postgresql", POSTGRESQL_UPGRADE, POSTGRESQL_WAITS),
    ],
    ids=["optimize", "alter", "postgresql"],
)
def test_a_write_that_loses_a_deadlock_runs_again(
    request, sqlite_url, has_separate_catalog, server, maintenance, waits
):
    """The statement waits for the gate's read of the table, and the gate's write waits for it."""
    url = request.getfixturevalue(f"{server}_url")
    config = CmsConfig(url, catalog_url=sqlite_url if has_separate_catalog else None)
    with ArticleGate.open(config) as gate, ThreadPoolExecutor() as pool:
        insert, attempts = gate.target.insert, []

        def insert_during_maintenance(*arguments, **keywords):
            attempts.append(None if attempts else pool.submit(sql, url, maintenance))
            if len(attempts) == 1:
                wait_until(lambda: sql(url, waits), "the statement to wait for the gate")
            return insert(*arguments, **keywords)

        gate.publish(article(1))
        gate.target.insert = insert_during_maintenance
        assert [outcome(gate.publish(article(2))) for _ in range(2)] == ["new", "unchanged/url"]
        attempts[0].result()
        assert len(attempts) == 2
        assert column(gate, "content") == [text(1), text(2)]
