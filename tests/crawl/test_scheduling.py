"""Policies, weights and the budget in real crawls."""

import sqlite3
import time
from contextlib import closing, suppress

import pytest

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.planning_round import PlanningRound
from freshcrawl.crawl.schedule import FRESHNESS_NOTE, Schedule
from freshcrawl.freshness.policies import POLICIES
from tests.support.crew import Crew
from tests.support.servers import last_moment_before, wait_until
from tests.support.site import article_html, list_html


def start_timed(project, what, mode="due", **settings):
    """Start a crawl. Return it, and a time after its start-up but before its first lease."""
    path = project.folder / "var" / "frontier.sqlite3"
    process = project.start(what, mode, **settings)

    def has_joined():
        with (
            suppress(sqlite3.OperationalError),  # the file or its tables are not made yet
            closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db,
        ):
            return db.execute("SELECT 1 FROM workers").fetchone()

    joined = last_moment_before(lambda: has_joined() or process.poll() is not None, "the crawl")
    return process, joined


def test_cron_runs_spend_what_has_accrued_and_no_more(project, site):
    site.news(40)
    per_second = 2
    project.settings["FRESHCRAWL_BUDGET"] = per_second * DAY
    project.write("seeds/news.toml", f'start_urls = ["{site.url()}"]\n[schedule]\nlongest = "1s"')

    def crawl():
        process, joined = start_timed(project, "news")
        Crew.finish(process)
        return joined

    first_joined = crawl()
    stored = time.time()
    while time.time() < stored + 3:
        last_joined = crawl()
    hits = site.take_hits()
    revisits = sum(hit.path != "/" for hit in hits) - 40
    # The budget accrues from the first lease, which comes between the join and the first request.
    assert revisits >= per_second * (last_joined - hits[0].at) - 2
    assert revisits <= per_second * (max(hit.at for hit in hits) - first_joined)


def test_watch_keeps_its_budget_and_ranks_pages_found_on_the_way(project, site):
    paths, per_second = site.news(12), 15
    _, joined = start_timed(project, site, "watch", FRESHCRAWL_BUDGET=per_second * DAY)
    wait_until(lambda: len(project.rows()) == 12, "the first crawl")
    late = [f"/news/late{number}.html" for number in range(5)]
    for path in late:
        site.put(path, article_html(f"The late story at {path}", links=[late[0]]))
    site.put("/", list_html([*late, *paths]))

    def is_ranked():
        cited, other = (project.page(site, path) for path in late[:2])
        return cited and other and cited.weight > 2 * other.weight

    wait_until(is_ranked, "new ranks")
    wait_until(lambda: len(site.hits) > 80, "revisits")
    hits = site.take_hits()
    assert len(hits) - 18 <= per_second * (max(hit.at for hit in hits) - joined)


def test_a_users_own_policy_schedules_a_crawl_and_its_errors_are_named(project, site):
    paths = site.news(6)
    project.write(
        "mine.py",
        """
        from freshcrawl import Policy

        class Even(Policy):
            def interval(self, page):
                return 3

        class Broken(Policy):
            def interval(self, page):
                return page.colour
        """,
    )
    project.env |= {"PYTHONPATH": project.folder, "PYTHONDONTWRITEBYTECODE": 1}
    project.crawl(site, FRESHCRAWL_POLICY="mine.Even")
    assert project.json("explain", site.url(paths[0]))["policy"] == "mine.Even"
    failed = project.crawl(site, "all", status=2, FRESHCRAWL_POLICY="mine.Broken")
    assert "mine.Broken: interval() raised AttributeError" in failed.stderr


def test_hot_words_hits_and_a_sources_own_terms_move_weights_and_due_times(project, site):
    paths = site.news(6)
    site.put(paths[0], article_html("今年高考的新变化"))
    site.put(paths[1], article_html("Flood warning for the valley"))
    for path in paths[3:]:
        site.put(path, article_html(f"A story at {path}", links=[paths[2]]))
    project.settings["FRESHCRAWL_HOT_WORDS"] = hot = project.write("hot.txt", "nothing")
    project.source("news", site)

    def weights():
        return [project.page(site, path, "news").weight for path in paths]

    project.crawl("news")
    plain = weights()
    with project.frontier() as frontier:
        ((_, freshness),) = frontier.get_state("news", FRESHNESS_NOTE)
    assert 0.99 < freshness <= 1
    assert plain[2] > 1.5 * plain[3]
    hot.write_bytes("高考\r\nflood\r\n".encode("gbk"))
    project.crawl("news")
    assert [new > 3 * old for old, new in zip(plain, weights(), strict=True)] == [1, 1, 0, 0, 0, 0]

    hot.write_text("nothing")
    project.crawl("news", FRESHCRAWL_RANK="hits")
    authorities = weights()
    assert authorities != pytest.approx(plain, rel=0.05)
    assert authorities[2] == max(authorities)

    project.source("news", site, '[schedule]\nweight = 10\nshortest = "30d"\nlongest = "31d"')
    project.crawl("news")
    assert weights() == pytest.approx([10 * weight for weight in plain], rel=0.03)
    page = project.page(site, paths[0], "news")
    assert 29.9 * DAY < page.due - page.tried_at < 31.1 * DAY


def test_every_policy_takes_over_a_crawled_frontier(project, site):
    paths = site.news(20)
    project.source("news", site)
    project.crawl("news", FRESHCRAWL_POLICY="tracker")
    project.crawl("news", "all", FRESHCRAWL_POLICY="nutch")
    for policy in POLICIES:
        schedule = Schedule("news", {"news": ScheduleTable()}, policy, 2000)
        with project.frontier() as frontier:
            assert (
                PlanningRound(frontier, schedule, lambda: False).run("pagerank", None).pages == 21
            )
        pages = [project.page(site, path, "news") for path in ["/", *paths]]
        assert sum(DAY / (p.due - p.tried_at) for p in pages) == pytest.approx(2000, rel=0.05)
