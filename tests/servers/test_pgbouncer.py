"""PostgreSQL behind PgBouncer, which lends each of its sessions to many clients."""

import os

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.targets.sql.checks import Level, check_cms
from tests.formats.test_migrations import run_together
from tests.support.databases import PgBouncer, sql
from tests.support.gates import add_by_hand
from tests.support.prose import article

LEFT_IN_SESSION = (
    "SELECT name FROM pg_settings WHERE source = 'session'"
    " AND name NOT IN ('application_name', 'client_encoding')"  # PgBouncer sets these itself
    " UNION SELECT name FROM pg_prepared_statements"
    " UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
)


def pooled(bouncer, server):
    return bouncer.url(CmsConfig(server.new_database()).address.database)


def problems(url):
    return [each.message for each in check_cms(CmsConfig(url)) if each.level is not Level.OK]


def test_workers_share_two_sessions_and_leave_nothing_in_them(postgresql):
    def publish_all():
        with ArticleGate.open(CmsConfig(url), lock_seconds=20) as gate:
            for number in range(10):
                gate.publish(article(number, f"site{os.getpid()}"))

    with PgBouncer(postgresql) as bouncer:
        url = pooled(bouncer, postgresql)
        assert problems(url) == []
        assert run_together(publish_all, 3) == [0] * 3
        assert sql(url, "SELECT COUNT(*) FROM cs_article") == [(10,)]
        add_by_hand(url, article(1, "d"))
        with ArticleGate.open(CmsConfig(url)) as gate:
            done = cleanup.apply(gate, cleanup.plan(gate, DedupOptions()))
            assert (done.removed, cleanup.undo(gate, done.backup).restored) == (1, 1)
            assert [sql(url, LEFT_IN_SESSION) for _ in range(3)] == [[]] * 3


@pytest.mark.parametrize(
    ("mode", "query", "advice"),
    [
        ("statement", "", "set PgBouncer's pool_mode"),
        ("transaction", "?options=-csearch_path%3Dcms", "remove options="),
    ],
)
def test_doctor_names_what_the_pooler_refuses(postgresql, mode, query, advice):
    with PgBouncer(postgresql, mode) as bouncer:
        [problem] = problems(pooled(bouncer, postgresql) + query)
    assert advice in problem
