import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.page import PageRecord, page_id
from freshcrawl.frontier.queue import HostLimits, Lane, LeaseRequest
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

CRASH = """
import os, pathlib, sys
from freshcrawl.frontier.queue import HostLimits, LeaseRequest
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
frontier = SqliteFrontier(pathlib.Path(sys.argv[1]))
frontier.join("job", 3600)
assert frontier.lease(LeaseRequest({"news": HostLimits(0, 1)}, 1)).leases
os._exit(0)
"""


@pytest.mark.slow
def test_a_run_after_a_crash_takes_over_without_waiting_for_the_lease(tmp_path):
    path = tmp_path / "frontier.sqlite3"
    with closing(SqliteFrontier(path)) as frontier:
        frontier.add([PageRecord(1, "news", "https://a.example/")], Lane.FREE)
        subprocess.run([sys.executable, "-c", CRASH, path], check=True)
        frontier.join("job", 3600)
        assert len(frontier.lease(LeaseRequest({"news": HostLimits(0, 1)}, 1)).leases) == 1
    assert not list(tmp_path.glob("*.lock"))


def test_a_newer_format_is_refused_by_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / "frontier.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(FrontierError, match=r"format version 99.*upgrade freshcrawl"):
        SqliteFrontier(tmp_path / "frontier.sqlite3")


def test_a_damaged_file_is_named_with_the_way_out(tmp_path):
    (tmp_path / "frontier.sqlite3").write_text("not a database" * 100)
    with pytest.raises(FrontierError, match=r"frontier\.sqlite3.*remove the file"):
        SqliteFrontier(tmp_path / "frontier.sqlite3")


def test_page_ids_are_part_of_the_stored_format():
    assert page_id("news", "a.example/") == 6814696793762382489
