import json
import math
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from freshcrawl.errors import FrontierError
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.plan import MassEdit, Plan
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import POLICIES, load_policy
from freshcrawl.freshness.table import PageTable
from freshcrawl.freshness.timing import RevisitTimer
from tests.freshness.poisson import PAGE, visited, weekly_timer

WEEKS = range(7, 141, 7)


def test_a_page_that_changes_or_matters_more_is_due_sooner():
    timer, still, busy = weekly_timer(), visited((), WEEKS), visited((30, 65, 100, 130), WEEKS)
    assert timer.due(PAGE, busy) < timer.due(PAGE, still)
    assert timer.due(PAGE._replace(weight=9), still) < timer.due(PAGE, still)


def test_a_recent_change_counts_for_more_than_an_old_one():
    timer = weekly_timer()
    assert timer.rate(PAGE, visited((138,), WEEKS)) > 2 * timer.rate(PAGE, visited((3,), WEEKS))


def test_a_page_falls_due_when_its_value_reaches_the_threshold():
    timer, history = weekly_timer(), visited((30, 65, 100), WEEKS)
    due = timer.due(PAGE, history)
    assert timer.value(PAGE, history, due).total == pytest.approx(timer.plan.threshold, rel=0.01)
    assert timer.value(PAGE, history, due + 1).total > timer.value(PAGE, history, due).total


def test_a_new_page_starts_from_the_rate_of_its_section():
    plan = replace(Plan.first("default", None), section_rates={"a/hot": 0.2, "a/cold": 0.001})
    timer, new = RevisitTimer(load_policy("default"), plan), visited((), [])
    hot, cold = (timer.rate(PAGE._replace(section=name), new) for name in ("a/hot", "a/cold"))
    assert hot - cold == pytest.approx(0.199)


def test_switching_policy_keeps_the_history_and_ignores_the_other_policys_memo():
    nutch, tracker = weekly_timer("nutch"), weekly_timer("tracker")
    history = visited((), WEEKS, timer=nutch)
    assert nutch.interval(PAGE, history) == 14
    assert tracker.interval(PAGE, history) == 7
    assert history._replace(memo=0.0, memo_owner=0) == visited((), WEEKS)


def test_new_settings_new_pages_and_time_each_outdate_a_plan():
    plan, default = replace(Plan.first("default", 50), pages=100), load_policy("default")
    timer = RevisitTimer(default, plan, 50)
    assert not timer.needs_new_plan(0)
    assert timer.needs_new_plan(plan.lifetime)
    assert RevisitTimer(default, plan, 60).needs_new_plan(0)
    assert RevisitTimer(default, plan, None).needs_new_plan(0)
    assert RevisitTimer(load_policy("batch"), plan, 50).needs_new_plan(0)
    for _ in range(11):
        timer.observe(PAGE, None, Observation(0))
    assert timer.needs_new_plan(0)


VISIT = st.tuples(
    st.sampled_from([0.0, -1e-3, 1e-9, 1e-5, 0.01, 1.0, 30.0, 2000.0]),
    st.booleans(),
    st.none() | st.sampled_from([0.0, -5.0, 1e-6, 0.5, 9000.0]),
    st.sampled_from([(0, 0), (1, 1), (20, 3), (20, 20), (0, 4), (50_000, 50_000)]),
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(VISIT, min_size=1, max_size=8),
    st.sampled_from([None, 0.01, 100.0, 1e9]),
    st.sampled_from([0.0, 0.1, 1.0, 1e5]),
    st.booleans(),
    st.sampled_from([(None, None), (2.0, None), (None, 1e-5), (0.5, 0.5), (900.0, None)]),
)
@example(  # the clock is set back by more than the plan's lifetime
    visits=[(0.0, False, None, (0, 0)), (-1e-3, False, None, (0, 0))],
    budget=1e9,
    weight=0.0,
    is_list=False,
    limits=(None, None),
)
def test_a_fetch_and_a_plan_agree_on_a_time_within_the_limits(
    policy, visits, budget, weight, is_list, limits
):
    info = PAGE._replace(weight=weight, is_list=is_list, shortest=limits[0], longest=limits[1])
    timer, history, now = RevisitTimer(load_policy(policy), None, budget), None, 20_000.0
    for gap, changed, age, links in visits:
        now += gap
        seen = Observation(now, changed, None if age is None else now - age, None, *links)
        history = History.from_bytes(timer.observe(info, history, seen).to_bytes())
        assert history.fetched < timer.due(info, history) < math.inf
    made = make_plan(timer.policy, PageTable([(*info, history.to_bytes())]), budget, now)
    timer = RevisitTimer(timer.policy, Plan.from_json(made.plan.to_json()), budget)
    shortest, longest = timer.limits(info)
    wait = timer.due(info, history) - history.fetched
    assert shortest * 0.99 - 1e-11 <= wait <= longest * 1.01 + 1e-11
    plan = made.plan
    overflows = budget and budget * plan.lifetime >= plan.bucket.cap + 1
    if overflows and history.fetched + wait > now + plan.lifetime:
        wait = shortest  # the plan brings the page forward rather than waste tokens
    assert made.due[0] - history.fetched == pytest.approx(wait, rel=0.01, abs=1e-11)
    assert 0 <= made.value[0] < math.inf
    assert 0 <= timer.chance_changed(info, history, now + 1) <= 1


def test_a_plan_survives_storage():
    edits = (MassEdit("a", 3.5, 0.2, {"a/新闻": 0.9}),)
    plan = replace(Plan.first("default", 50), section_rates={"a/新闻": 0.1}, edits=edits)
    assert Plan.from_json(plan.to_json()) == plan


def test_newer_or_damaged_stored_data_is_refused_by_name():
    stored, plan = visited((), []).to_bytes(), json.loads(Plan.first("default", 5).to_json())
    for read, data, message in [
        (History.from_bytes, b"\x07" + stored[1:], "version 7"),
        (History.from_bytes, stored[:-1], "damaged"),
        (Plan.from_json, json.dumps(plan | {"version": 7}), "version 7"),
        (Plan.from_json, "[]", "damaged"),
    ]:
        with pytest.raises(FrontierError, match=message):
            read(data)


@pytest.mark.slow
def test_scheduling_a_fetch_does_not_import_numpy():
    code = """if True:
        import sys
        from freshcrawl.freshness.history import Observation
        from freshcrawl.freshness.policy import PageInfo
        from freshcrawl.freshness.timing import RevisitTimer
        from freshcrawl.freshness.policies import POLICIES, load_policy
        for name in POLICIES:
            for info in PageInfo(1, "a"), PageInfo(1, "a", 2, True, 1, 9):
                timer = RevisitTimer(load_policy(name))
                history = timer.observe(info, None, Observation(0))
                history = timer.observe(info, history, Observation(1, True, None, None, 9, 2))
                timer.due(info, history), timer.value(info, history, 5).total
        sys.exit("numpy" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
