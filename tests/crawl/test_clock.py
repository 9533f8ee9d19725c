"""Times that were stored while the clock was ahead are not believed."""

import time

import pytest

from freshcrawl.crawl.backoff import DAY, HOUR
from freshcrawl.crawl.clock import seconds_ahead
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.freshness.history import History
from tests.support.servers import wait_until
from tests.support.site import article_html, paragraphs

# The file `ahead` holds the seconds by which the frontier's clock is wrong.
SHIFTED_CLOCK = """
    import pathlib, time
    from freshcrawl.frontier.redis.frontier import RedisFrontier
    from freshcrawl.frontier.sqlite.file import FrontierFile

    def clock():
        return time.time() + float(pathlib.Path("ahead").read_text() or 0)

    def shift(kind, name):
        made = kind.__init__
        def make(self, *args):
            made(self, *args)
            setattr(self, name, clock)
        kind.__init__ = make

    shift(FrontierFile, "now"), shift(RedisFrontier, "_clock")
"""


@pytest.fixture
def set_clock(project, site):
    project.spider(SHIFTED_CLOCK)
    project.source("news", site, "delay = 0.01")
    return lambda seconds: project.write("ahead", str(seconds))


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_the_run_after_one_that_was_8_hours_ahead_fetches(project, site, set_clock, store, request):
    if store == "redis":
        project.env["REDIS_URL"] = request.getfixturevalue("redis_server").url
    paths = site.news(2)
    set_clock(8 * HOUR)
    project.crawl("news")
    set_clock(0)
    assert "8 hours ahead of the clock" in project.run("doctor").stdout
    site.news(3)
    edited = [*paragraphs(site.url(paths[0])), "A line that was added later."]
    site.put(paths[0], article_html("Story number 1 of the day", edited))

    done = project.crawl("news")

    assert (done.summary["new"], done.summary["updated"]) == (1, 1)
    assert "ahead of the clock" in done.stderr
    assert "clock" not in project.run("doctor").stdout


def test_no_stored_time_stays_in_the_future(project, site, set_clock):
    site.news(2)
    set_clock(400 * DAY)
    project.crawl("news")
    set_clock(0)
    with project.frontier() as frontier:
        frontier.set_state("", "clock", None)  # as the first release leaves it
        frontier.set_state("news", "paused", True)  # so that nothing is fetched

    project.crawl("news")

    with project.frontier() as frontier:
        health, plan = SourceHealth.load(frontier, "news"), Schedule.stored(frontier, "news").plan
        times = [health.crawled_at, health.first_item_at, health.last_item_at]
        times += [plan.made * DAY, plan.started * DAY]
        times += [each.hour for each in frontier.hourly_counts(0) if each.counts.fetched]
        for page in frontier.scan("news"):
            times += [page.tried_at, page.first_fetched_at, page.last_fetch.downloaded_at]
            times += [day * DAY for day in History.from_bytes(page.history)[:3]]
            assert page.due < time.time() + DAY
        assert max(times) <= time.time() and not seconds_ahead(frontier)
        assert sum(each.counts.new for each in frontier.hourly_counts(0)) == 2


def test_a_watch_goes_on_when_the_clock_is_corrected_under_it(project, site, set_clock):
    site.news(1)
    set_clock(8 * HOUR)
    project.start("news", "watch", FRESHCRAWL_LEASE_SECONDS=2)
    wait_until(project.rows, "the first article")
    site.news(2)
    set_clock(0)
    wait_until(lambda: len(project.rows()) == 2, "the second article")
