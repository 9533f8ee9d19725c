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
