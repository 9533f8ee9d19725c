"""While the gate waits for the CMS's lock, downloads, heartbeats and signals go on."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.servers import wait_until


@pytest.fixture
def lock(project, site):
    """A connection that holds the CMS's write lock, from the moment the start page is fetched."""
    site.news(1)
    project.crawl(site)
    site.paths = site.news(9)
    site.take_hits()
    path, page = project.folder / "var/cms.sqlite3", site.replies["/"]
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as db:

        def lock_and_answer(hit):
            site.replies["/"] = page
            db.execute("BEGIN IMMEDIATE")
            return page

        site.replies["/"] = lock_and_answer
        yield db


def fetched(site):
    return {hit.path for hit in site.hits} & set(site.paths)


def test_downloads_and_heartbeats_go_on(project, site, lock):
    report = project.folder / "report.json"
    crawl = project.start(site, DOWNLOAD_DELAY=0.2, _FRESHCRAWL_REPORT_FILE=report)
    wait_until(lambda: len(fetched(site)) == 8, "all downloads")
    for _ in range(2):  # each heartbeat writes the report
        report.unlink(missing_ok=True)
        wait_until(report.exists, "a heartbeat")
    assert len(project.rows()) == 1
    lock.execute("COMMIT")
    assert crawl.wait(60) == 0
    assert project.urls() == sorted(map(site.url, site.paths))
    assert json.loads(report.read_text())["counts"]["new"] == 8


def test_ctrl_c_ends_the_wait_and_loses_nothing(project, site, lock):
    crawl = project.start(site)
    wait_until(lambda: len(fetched(site)) == 8, "all downloads")
    crawl.send_signal(signal.SIGINT)
    assert crawl.wait(60) == 0  # the wait for the lock would last two minutes
    assert "Traceback" not in crawl.log.read_text()
    lock.execute("COMMIT")
    assert project.crawl(site).summary["new"] == 8
