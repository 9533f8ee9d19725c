import pytest
import redis

from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.frontier import RedisFrontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier


class Clock:
    def __init__(self):
        self.time = 1_800_000_000.0

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path, clock):
    """A function that opens one more connection to the same empty frontier."""
    opened = []

    def open_one():
        if request.param == "redis":
            url = request.getfixturevalue("redis_server").url
            opened.append(RedisFrontier(ScriptClient(redis.Redis.from_url(url)), clock))
        else:
            opened.append(SqliteFrontier(tmp_path / "frontier.sqlite3", clock))
        return opened[-1]

    yield open_one
    for frontier in opened:
        frontier.close()
