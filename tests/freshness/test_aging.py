import random
from dataclasses import replace

import numpy as np
import pytest

from freshcrawl.freshness import aging
from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import POLICIES, load_policy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.simulation.simulator import Scorer, simulate
from freshcrawl.freshness.simulation.trace import Trace, TracedPage, parse_trace, trace_lines
from freshcrawl.freshness.table import PageTable
from freshcrawl.freshness.timing import RevisitTimer

DEFAULT = load_policy("default")
HOUR = 1 / 24
PAGE = PageInfo(900_000, "a/news")


def first_interval(**seen):
    timer = RevisitTimer(DEFAULT)
    return timer.interval(PAGE, timer.observe(PAGE, None, Observation(100.0, **seen)))


def test_only_an_article_that_is_known_to_be_young_is_revisited_within_hours():
    for young in ({"published": 100 - HOUR}, {"published": 101}, {"is_new": True}):
        assert first_interval(**young) < 6 * HOUR
    for old in (
        {},
        {"last_modified": 100},
        {"is_new": True, "last_modified": -300},
        {"is_new": True, "last_modified": 100, "published": -4000},
    ):
        assert first_interval(**old) > 3


def test_the_shortened_interval_reaches_the_threshold():
    rng = random.Random(0)
    for _ in range(300):
        remaining = tuple(10 ** rng.uniform(-4, 0.5) for _ in aging.SCALES)
        old, threshold = 10 ** rng.uniform(-1, 2.5), 10 ** rng.uniform(-4, 0)
        t = aging.shortened(old, remaining, threshold)
        gain = aging.chance_within(remaining, t) * t / 2 / threshold + (t / old) ** 2
        assert gain == pytest.approx(1, rel=0.02)


def watched(section, edit_age, count=40):
    """Return pages that were followed from their birth, each edited once at that age."""
    timer, pages = RevisitTimer(DEFAULT), []
    for number in range(count):
        info, before = PageInfo(number, section), 0.0
        history = timer.observe(info, None, Observation(0.0, published=0.0))
        for at in (HOUR * 2**step for step in range(11)):
            history = timer.observe(info, history, Observation(at, before < edit_age <= at))
            before = at
        pages.append((*info, history.to_bytes()))
    return pages


def test_each_section_learns_when_its_articles_are_edited_and_a_new_one_starts_from_its_site():
    rows = watched("a/news", HOUR) + watched("a/essays", 4) + watched("manual/", 1e9)
    plan = make_plan(DEFAULT, PageTable(rows), 50, 43).plan

    def first_day(section):
        return aging.edits_within(plan.age_curve(section), 1)

    assert first_day("a/news") > 0.8 > first_day("a/new") > 0.4 > first_day("a/essays")
    assert first_day("manual/new") < first_day("unknown/") / 5
    assert Plan.from_json(plan.to_json()) == plan


def test_the_planner_and_the_timer_agree_on_a_young_article():
    history = RevisitTimer(DEFAULT).observe(PAGE, None, Observation(43.0, published=43 - HOUR))
    made = make_plan(
        DEFAULT, PageTable([*watched("a/news", HOUR), (*PAGE, history.to_bytes())]), 9, 43
    )
    timer = RevisitTimer(DEFAULT, made.plan, 9)
    assert made.due[-1] == pytest.approx(timer.due(PAGE, history), abs=1e-4)
    assert made.value[-1] == pytest.approx(timer.value(PAGE, history, made.due[-1]).total, rel=1e-3)


def news_trace():
    rng = random.Random(0)
    old = [TracedPage(f"old{n}", (), published=-1000.0) for n in range(150)]
    births = [rng.uniform(0, 58) for _ in range(120)]
    new = [
        TracedPage(
            f"new{n}", (born + rng.uniform(0, 5 * HOUR),) * (n % 2), born=born, published=born
        )
        for n, born in enumerate(births)
    ]
    return Trace(60.0, (*old, *new), dated=False)


NEWS = news_trace()


def test_a_news_site_is_kept_far_fresher_than_by_round_robin_within_the_budget():
    score = Scorer(NEWS).score(simulate(NEWS, DEFAULT, 12), 12)
    assert score.ratio < 0.1
    assert 0.95 < score.spent <= 1


def test_with_no_budget_a_dead_archive_gets_few_visits():
    log = simulate(NEWS, DEFAULT, None)
    late = (np.asarray(log.times) > 30) & (np.asarray(log.pages) < 150)
    assert late.sum() < 150 * 30 / 7 / 4
    assert Scorer(NEWS).score(log, 1).ratio < 0.1


@pytest.mark.parametrize("name", ["mle", "sampling", "tianwang"])
def test_other_policies_ignore_the_date_of_publication(name):
    undated = replace(NEWS, pages=tuple(replace(page, published=-5e4) for page in NEWS.pages))
    assert simulate(NEWS, POLICIES[name](), 8) == simulate(undated, POLICIES[name](), 8)


def test_a_trace_keeps_the_dates_of_publication():
    assert parse_trace("\n".join(trace_lines(NEWS)).encode(), "t") == NEWS
