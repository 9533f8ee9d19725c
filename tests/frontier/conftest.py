import pytest

from freshcrawl.frontier.sqlite.frontier import SqliteFrontier


class Clock:
    def __init__(self):
        self.time = 1_800_000_000.0

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite"])
def connect(request, tmp_path, clock):
    """A function that opens one more connection to the same empty frontier."""
    opened = []

    def open_one():
        opened.append(SqliteFrontier(tmp_path / "frontier.sqlite3", clock))
        return opened[-1]

    yield open_one
    for frontier in opened:
        frontier.close()
