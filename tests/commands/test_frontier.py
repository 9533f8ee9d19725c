import json
from array import array
from contextlib import closing

import pytest
import redis

from freshcrawl.frontier.counts import Counts, HourlyCounts
from freshcrawl.frontier.page import NEVER, Outlinks, PageKind, PageRecord
from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from tests.support.cli import freshcrawl


def contents(frontier):
    pages = [page for source in frontier.page_counts() for page in frontier.scan(source)]
    return (
        {page.id: (page, frontier.links(page.id)) for page in pages},
        frontier.page_counts(),
        list(frontier.hosts()),
        list(frontier.all_state()),
        frontier.hourly_counts(0),
    )


@pytest.fixture
def local(tmp_path):
    (tmp_path / "var").mkdir()
    fields = {"kind": PageKind.ARTICLE, "tried_at": 1_800_000_000.123456, "history": b"\0\xff"}
    links = Outlinks(array("q", [2**63 - 1]), array("d", [17.5]))
    pages = [
        (PageRecord(2**62 + n, "news", f"https://a.example/{n}", due=n / 3, **fields), links)
        for n in range(1100)
    ]
    pages.append((PageRecord(1, "博客", "https://b.example/new"), Outlinks()))
    pages.append(
        (PageRecord(2, "博客", "https://b.example/gone", tried_at=1, due=NEVER), Outlinks())
    )
    with closing(SqliteFrontier(tmp_path / "var" / "frontier.sqlite3")) as frontier:
        frontier.restore(pages)
        frontier.update_host("a.example", crawl_delay=2.5, unreliable_304=True)
        frontier.set_state("news", "plan", {"price": 0.1})
        frontier.add_hourly_counts(HourlyCounts("news", 3600, Counts(fetched=7)))
        yield frontier


@pytest.fixture
def shared(redis_server):
    with closing(RedisFrontier(ScriptClient(redis.Redis.from_url(redis_server.url)))) as frontier:
        yield frontier


@pytest.fixture
def move(tmp_path, redis_server):
    def run(*args, **env):
        return freshcrawl(
            "frontier", *args, cwd=tmp_path, env={"REDIS_URL": redis_server.url} | env
        )

    return run


def test_a_frontier_goes_to_redis_and_back_whole(local, shared, move, tmp_path):
    before = contents(local)
    assert json.loads(move("to-redis", "--json").stdout)["pages"] == 1102
    assert contents(shared) == contents(local) == before
    assert "1,102 pages of 2 sources" in move("to-sqlite", FRESHCRAWL_DATA_DIR="back").stdout
    with closing(SqliteFrontier(tmp_path / "back" / "frontier.sqlite3")) as back:
        assert contents(back) == before


def test_pages_are_replaced_only_when_asked_and_tallies_count_once(local, shared, move):
    move("to-redis")
    shared.restore(
        [(PageRecord(1, "博客", "https://b.example/new", tried_at=5, due=9), Outlinks())]
    )
    shared.add_hourly_counts(HourlyCounts("news", 3600, Counts(fetched=1)))
    before = contents(local)
    refused = move("to-sqlite")
    assert (refused.returncode, contents(local)) == (2, before)
    assert "--overwrite" in refused.stderr
    assert move("to-sqlite", "--overwrite").returncode == 0
    assert contents(local) == contents(shared)


def test_nothing_moves_under_a_running_crawl(local, shared, move):
    local.join("job", 3600)
    refused = move("to-redis")
    assert (refused.returncode, shared.page_counts()) == (1, {})
    assert "in use by 1 worker" in refused.stderr


def test_a_missing_address_or_frontier_is_one_line(move):
    for done, cause in [(move("to-redis", REDIS_URL=""), "REDIS_URL"), (move("to-redis"), "no f")]:
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert cause in done.stderr
