import itertools
import random
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from freshcrawl.freshness.policies import POLICIES, load_policy
from freshcrawl.freshness.simulation.simulator import Scorer, simulate
from freshcrawl.freshness.simulation.trace import Trace, TracedPage, sample_trace
from tests.freshness.poisson import poisson_trace

TRACE = replace(sample_trace(), pages=sample_trace().pages[60:260])
BUDGET = TRACE.mean_pages / 21


def run(trace, policy="default", budget=BUDGET):
    log = simulate(trace, load_policy(policy), budget)
    return [(at, trace.pages[n].name) for at, n in zip(log.times, log.pages, strict=True)]


@cache
def log_of(policy):
    return simulate(TRACE, load_policy(policy), BUDGET)


@cache
def score_of(policy):
    return Scorer(TRACE).score(log_of(policy), BUDGET)


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_spends_its_budget_evenly_and_in_order(policy):
    score, log = score_of(policy), log_of(policy)
    assert 0.95 < score.spent <= 1
    assert score.busiest_month < 1.5
    assert list(log.times) == sorted(log.times)
    visits = zip(log.times, log.pages, strict=True)
    assert all(TRACE.pages[n].born < at < TRACE.horizon for at, n in visits)


def test_the_default_policy_is_the_freshest_and_batch_is_round_robin():
    assert min(POLICIES, key=lambda policy: score_of(policy).ratio) == "default"
    assert score_of("default").ratio < 0.75
    assert score_of("batch").ratio == pytest.approx(1, abs=0.1)


def test_no_two_policies_give_the_same_log():
    assert len({log_of(policy).pages.tobytes() for policy in POLICIES}) == len(POLICIES)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_knows_nothing_that_its_fetches_did_not_reveal(policy):
    """Unseen changes, unborn pages and the horizon are all altered."""
    cut, log = 150, log_of(policy)
    before = [(at, TRACE.pages[n].name) for at, n in zip(log.times, log.pages, strict=True)]
    before = [visit for visit in before if visit[0] < cut]
    latest, pages = {name: at for at, name in before}, []
    for page in TRACE.pages:
        if page.born <= cut:
            seen = latest.get(page.name, page.born)
            kept = [at for at in page.changes if at <= seen]
            pages.append(replace(page, changes=(*kept, seen + 1e-6, seen + 1)))
    altered = run(Trace(cut + 10, tuple(pages)), policy)
    assert altered[: len(before)] == before


def test_prediction_alone_gains_when_rates_differ_and_costs_little_when_they_do_not():
    for rates, limit in [([0.05] * 20 + [0.001] * 130, 0.75), ([0.01] * 150, 1.08)]:
        trace = poisson_trace(rates, 500)
        log = simulate(trace, load_policy("default"), 20)
        assert Scorer(trace).score(log, 20).ratio < limit


def test_the_same_gain_is_made_when_pages_change_within_seconds():
    trace = poisson_trace([0.05 * 86400] * 20 + [0.001 * 86400] * 130, 500 / 86400)
    score = Scorer(trace).score(simulate(trace, load_policy("default"), 20 * 86400), 20 * 86400)
    assert score.ratio < 0.75
    assert score.spent > 0.95


def test_pages_too_fast_to_follow_do_not_eat_the_budget():
    visits = run(poisson_trace([30.0] * 10 + [0.03] * 40, 700), budget=50 / 7)
    assert sum(int(name[1:]) < 10 for _, name in visits) / len(visits) < 10 / 50


def test_batch_takes_every_page_in_turn():
    visits = Counter(name for _, name in run(poisson_trace([0.5, 0.001] * 25, 100), "batch", 10))
    assert len(visits) == 50
    assert max(visits.values()) - min(visits.values()) <= 1


@pytest.mark.parametrize("budget", [0.05, 1, 40])
def test_a_lone_page_born_late_is_simulated(budget):
    visits = run(Trace(100, (TracedPage("a", (60.0,), born=50.0),)), budget=budget)
    assert 50 * budget * 0.5 <= len(visits) <= 100 * budget


def test_staleness_runs_from_the_first_change_to_the_next_fetch():
    pages = (TracedPage("a", (1.0, 2.0, 5.0, 9.0), 3.0), TracedPage("b", (4.0, 6.0), 1.0, born=4.0))
    stale = 3 * ((3 - 1) + 0 + (10 - 9)) + (10 - 6)
    assert Scorer(Trace(10, pages)).staleness([3.0, 5.0], [0, 0]) == stale / (3 * 10 + 6)


def test_staleness_agrees_with_walking_through_each_page():
    log, stale = log_of("default"), 0.0
    for number, page in enumerate(TRACE.pages):
        visits = [at for at, n in zip(log.times, log.pages, strict=True) if n == number]
        for start, end in itertools.pairwise([page.born, *visits, TRACE.horizon]):
            first = next((at for at in page.changes if start < at <= end), end)
            stale += page.weight * (end - first)
    total = sum(page.weight * (TRACE.horizon - page.born) for page in TRACE.pages)
    assert score_of("default").staleness == pytest.approx(stale / total)


def test_round_robin_leaves_a_rare_change_unseen_for_half_a_cycle():
    rng = random.Random(0)
    pages = tuple(TracedPage(str(n), (rng.uniform(10, 900),)) for n in range(300))
    assert Scorer(Trace(1000, pages)).round_robin(30_000) == pytest.approx(5 / 1000, rel=0.05)
