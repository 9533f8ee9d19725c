import random
from dataclasses import replace

import numpy as np
import pytest

from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.plan import SECOND
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import POLICIES, load_policy
from freshcrawl.freshness.table import PageTable
from freshcrawl.freshness.timing import RevisitTimer
from tests.freshness.poisson import PAGE, change_times, visited, weekly_timer

DEFAULT, MLE = load_policy("default"), load_policy("mle")


def table_of(pages):
    return PageTable((*info, history.to_bytes()) for info, history in pages)


def mixed_pages():
    rng, pages = random.Random(0), []
    for number in range(200):
        section, rate = ("a/hot", 0.1) if number % 2 else ("a/cold", 0.005)
        info = PAGE._replace(id=number, section=section, weight=rng.lognormvariate(0, 0.5))
        pages.append((info, visited(change_times(rng, rate, 140), range(7, 141, 7), dated=True)))
    return pages


MIXED = mixed_pages()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("budget", [10, 300])
def test_the_threshold_spends_the_budget(policy, budget):
    made = make_plan(load_policy(policy), table_of(MIXED), budget, 140)
    assert np.sum(1 / (made.due - 140)) == pytest.approx(budget, rel=0.01)


def test_sections_get_their_own_rates():
    rates = make_plan(DEFAULT, table_of(MIXED), None, 140).plan.section_rates
    assert rates["a/hot"] == pytest.approx(0.1, rel=0.35)
    assert rates["a/cold"] < rates["a/hot"] / 5


def test_a_plan_stays_small_when_every_page_is_its_own_section():
    pages = [(PAGE._replace(section=f"a/{n}"), MIXED[1][1]) for n in range(5000)]
    plan = make_plan(
        DEFAULT, table_of(pages + [(PAGE._replace(section="b/"), MIXED[0][1])] * 99), 9, 140
    ).plan
    assert len(plan.section_rates) == 2002
    assert plan.section_rate("a/4999") == plan.section_rate("a/new") > plan.section_rate("b/new")


def test_blocks_do_not_change_the_result(monkeypatch):
    pages = [(info._replace(is_list=info.id % 3 == 0), history) for info, history in MIXED]
    whole = make_plan(DEFAULT, table_of(pages), 50, 140)
    monkeypatch.setattr("freshcrawl.freshness.planner.BLOCK_ROWS", 17)
    assert make_plan(DEFAULT, table_of(pages), 50, 140).due == pytest.approx(whole.due)


def test_another_policys_derived_budget_is_a_visit_a_week_plus_what_limits_ask_for():
    assert make_plan(MLE, table_of(MIXED), None, 140).plan.budget == pytest.approx(200 / 7)
    hourly = [(PAGE._replace(longest=1 / 24), MIXED[0][1])]
    budget = make_plan(MLE, table_of(MIXED + hourly), None, 140).plan.budget
    assert budget == pytest.approx(200 / 7 + 24)


@pytest.mark.parametrize("policy", [DEFAULT, MLE])
def test_busy_list_pages_add_to_a_derived_budget_and_take_nothing_from_articles(policy):
    alone = make_plan(policy, table_of(MIXED), None, 140).plan.budget
    busy = MIXED[0][1]._replace(links=20, arrivals=30, listened=0.1, peak=300)
    lists = [(PAGE._replace(is_list=True, weight=9), busy)] * 20
    made = make_plan(policy, table_of(MIXED + lists), None, 140)
    assert made.plan.budget > 1000
    assert np.sum(1 / (made.due[:200] - 140)) == pytest.approx(alone, rel=0.02)


def test_five_minutes_is_the_shortest_interval_unless_the_budget_needs_less():
    table = table_of(MIXED[:50])
    assert make_plan(DEFAULT, table, 100, 140).plan.shortest == 300 * SECOND
    assert np.median(make_plan(DEFAULT, table, 500_000, 140).due - 140) < 20 * SECOND


def test_estimated_freshness_falls_as_copies_age():
    table = table_of(MIXED)
    now, later = (make_plan(DEFAULT, table, 30, day).plan.freshness for day in (140, 147))
    assert now == pytest.approx(1)
    assert later == pytest.approx((np.exp(-0.7) + np.exp(-0.035)) / 2, abs=0.07)


def test_an_empty_table_gives_a_usable_plan():
    plan = make_plan(DEFAULT, PageTable(), 10, 5.0).plan
    assert not RevisitTimer(DEFAULT, plan, 10).needs_new_plan(99)


def after_an_edit(dated, touched):
    """Two sites were quiet until day 140. On day 141 a fifth of their pages are revisited."""
    timer, pages = weekly_timer(), []
    quiet = visited((), range(7, 141, 7))._replace(dated=dated)
    for number in range(600):
        info = PAGE._replace(id=number, section=("a/docs", "a/blog", "b/docs")[number % 3])
        history = quiet
        if number % 5 == 0:
            changed = info.section in touched
            seen = Observation(141 + number / 6000, changed, 140.5 if dated and changed else None)
            history = timer.observe(info, quiet, seen)
        pages.append((info, history))
    return pages, make_plan(DEFAULT, table_of(pages), 30, 141.1)


@pytest.mark.parametrize("dated", [True, False])
def test_a_mass_edit_makes_the_rest_of_its_section_due_and_spares_other_sites(dated):
    pages, made = after_an_edit(dated, {"a/docs"})
    timer = RevisitTimer(DEFAULT, made.plan, 30)
    waiting = {f.section: (f, h, row) for row, (f, h) in enumerate(pages) if h.fetched == 140}
    chance = {section: timer.edit_chance(f, h) for section, (f, h, _) in waiting.items()}
    assert chance["a/docs"] > 0.85 > 0.05 > chance["a/blog"] >= chance["b/docs"] == 0
    assert made.due[waiting["a/docs"][2]] < 141.1 < made.due[waiting["b/docs"][2]]
    assert made.value.argmax() % 3 == 0


def test_independent_changes_are_not_taken_for_a_mass_edit():
    assert make_plan(DEFAULT, table_of(MIXED), 30, 140).plan.edits == ()
    assert after_an_edit(True, set())[1].plan.edits == ()


def test_a_run_of_unexpected_changes_asks_for_a_new_plan():
    pages, made = after_an_edit(True, set())
    timer = RevisitTimer(DEFAULT, replace(made.plan, due_after_edits=0), 30)
    alarms = []
    for info, history in pages[1:5]:
        timer.observe(info, history, Observation(141.2, True, 141.15))
        alarms.append(timer.needs_new_plan(141.2))
    assert (alarms[0], alarms[-1]) == (False, True)
