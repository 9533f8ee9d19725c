import itertools
import math
import random
import statistics

import pytest
from scipy.optimize import brentq

from freshcrawl.freshness import estimators
from tests.freshness.poisson import PAGE, change_times, visited, weekly_timer

PUBLISHED = [estimators.regular, estimators.likeliest, estimators.from_last_modified]


def histories(rate, visits, count=200, dated=True):
    rng = random.Random(1)
    return [visited(change_times(rng, rate, visits[-1]), visits, dated=dated) for _ in range(count)]


def uneven_visits(seed, count):
    rng = random.Random(seed)
    return list(itertools.accumulate(rng.expovariate(1) for _ in range(count)))


@pytest.mark.parametrize("rate", [0.1, 0.5, 1.5])
def test_each_estimator_finds_a_known_poisson_rate(rate):
    pages = histories(rate, range(1, 61))
    for estimate in PUBLISHED:
        assert statistics.mean(map(estimate, pages)) == pytest.approx(rate, rel=0.07)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_the_default_model_finds_a_known_poisson_rate(rate, dated):
    pages = histories(rate, range(2, 500, 2), 40, dated)
    found = statistics.mean(weekly_timer().rate(PAGE, page) for page in pages)
    assert found == pytest.approx(rate, rel=0.3)


def test_cho_and_garcia_molina_are_less_biased_than_changes_over_time():
    for rate in (0.5, 1.0, 2.0):
        pages = histories(rate, range(1, 41))
        theirs = statistics.mean(map(estimators.regular, pages))
        naive = statistics.mean(map(estimators.naive, pages))
        assert naive == pytest.approx(1 - math.exp(-rate), rel=0.05)
        assert abs(theirs - rate) < abs(naive - rate) / 4
    closer = [abs(estimators.regular(p) - 2) < abs(estimators.naive(p) - 2) for p in pages]
    assert statistics.mean(closer) > 0.83


def test_maximum_likelihood_copes_with_uneven_visits():
    pages = histories(1.0, uneven_visits(0, 150), 60)
    assert statistics.mean(map(estimators.likeliest, pages)) == pytest.approx(1, rel=0.07)
    assert statistics.mean(map(estimators.regular, pages)) < 0.8


@pytest.mark.parametrize("seed", range(5))
def test_two_moments_give_nearly_the_exact_likelihood_solution(seed):
    visits, changes = uneven_visits(seed, 80), change_times(random.Random(seed + 9), 0.7, 200)
    gaps = [
        (b - a, any(a < at <= b for at in changes)) for a, b in itertools.pairwise([0, *visits])
    ]
    exact = brentq(
        lambda rate: sum(gap / math.expm1(rate * gap) if hit else -gap for gap, hit in gaps),
        0.01,
        9,
    )
    assert estimators.likeliest(visited(changes, visits)) == pytest.approx(exact, rel=0.03)


def test_the_formulas_give_their_published_values():
    history = visited((0.5, 2.25), [1, 2, 3, 4], dated=True)
    assert estimators.regular(history) == pytest.approx(-math.log(2.5 / 4.5))
    assert estimators.likeliest(history) == pytest.approx(math.log(2))
    corrected = 1 - 2 / (4 * math.log(0.5))
    assert estimators.from_last_modified(history) == pytest.approx(corrected / 3.25)


@pytest.mark.parametrize("estimate", PUBLISHED)
def test_no_change_gives_zero_and_constant_change_stays_finite(estimate):
    assert estimate(visited((), [])) == estimate(visited((), [1, 2, 3])) == 0
    assert 1 < estimate(visited((0.5, 1.5, 2.5), [1, 2, 3], dated=True)) < 3
