from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from freshcrawl.frontier.counts import Counts, HourlyCounts
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.monitor.activity import ActivityReader
from tests.support import showcase
from tests.support.console import at_console
from tests.support.servers import free_port
from tests.support.serving import TOKEN


def scrape(operator):
    answer = operator.get("/metrics", Authorization=f"Bearer {TOKEN}")
    assert answer.status == 200 and answer.headers["Content-Type"].startswith("text/plain")
    return {
        (sample.name.removeprefix("freshcrawl_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.body)
        for sample in family.samples
    }


@pytest.mark.slow
def test_the_metrics_report_both_stores_and_count_what_crawls_add(tmp_path):
    showcase.fill(tmp_path)
    with at_console(tmp_path) as operator:
        before = scrape(operator)
        with closing(SqliteFrontier(tmp_path / "frontier.sqlite3")) as frontier:
            hour = int(frontier.now() // 3600 * 3600)
            frontier.add_hourly_counts(HourlyCounts("harbour-post", hour, Counts(fetched=7)))
        after = scrape(operator)
    assert (before["articles", "review"], before["pages", "harbour-post"]) == (3, 50)
    assert before["source_problems", "coast-courier"] == 1
    assert before["freshness_ratio", "sources"] == 0.964
    assert [each["fetches_total", "harbour-post"] for each in (before, after)] == [0, 7]


@pytest.mark.slow
def test_a_store_that_is_down_is_a_figure_and_no_failure(tmp_path):
    with at_console(tmp_path, REDIS_URL=f"redis://127.0.0.1:{free_port()}") as operator:
        found = scrape(operator)
    assert (found["store_up", "cms"], found["store_up", "frontier"]) == (1, 0)


def test_each_count_is_taken_once_as_the_hours_pass(tmp_path):
    now, activity = 1000 * 3600, ActivityReader()
    with closing(SqliteFrontier(tmp_path / "frontier", lambda: now)) as frontier:
        activity.read(frontier)
        for wait in (0, 1800, 1800, 10, 5 * 3600, 3600):
            now += wait
            frontier.add_hourly_counts(HourlyCounts("a", now // 3600 * 3600, Counts(new=1)))
            figures = activity.read(frontier)
    assert figures.by_source["a"].new == 6
    assert [counts.new for counts in figures.by_hour.values()] == [2, 2, 1, 1]
