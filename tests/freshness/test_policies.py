import math

import pytest

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.policy import Policy
from freshcrawl.freshness.simulation.simulator import simulate
from tests.freshness.poisson import poisson_trace

HERE = "tests.freshness.test_policies"
TRACE = poisson_trace([5.0] * 10 + [1e-6] * 10, 60)


class Streak(Policy):
    """Plain Python, with a branch and `math`, neither of which would take arrays."""

    def remember(self, page, seen):
        return page.history.memo + 1 if seen.changed else 0

    def interval(self, page):
        return 1 if page.history.memo else math.sqrt(16)


class StreakInSeconds(Streak):
    def interval(self, page):
        return 86400 * super().interval(page)


class Broken(Policy):
    def interval(self, page):
        return 1 / page.history.changes


class Silent(Policy):
    def interval(self, page):
        pass


@pytest.mark.parametrize("name", ["Streak", "StreakInSeconds"])
def test_a_users_policy_sets_the_proportions_and_the_budget_sets_the_scale(name):
    pages = simulate(TRACE, load_policy(f"{HERE}.{name}"), 20).pages
    busy = sum(page < 10 for page in pages)
    assert len(pages) == pytest.approx(1200, rel=0.05)
    assert busy / len(pages) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nuch", "unknown policy 'nuch'; choose from default, batch, .* nutch"),
        ("", "choose from default"),
        ("no_such_module.Mine", "No module named .* PYTHONPATH"),
        (f"{HERE}.Missing", "cannot load"),
        ("json.loads", "subclass of freshcrawl.freshness.policy.Policy"),
        ("freshcrawl.freshness.policy.Policy", r"interval\(\)"),
        (f"{HERE}.Broken", r"interval\(\) raised ZeroDivisionError"),
        (f"{HERE}.Silent", r"interval\(\) returned None"),
    ],
)
def test_a_bad_policy_is_named_with_the_fix(name, message):
    with pytest.raises(ConfigError, match=message):
        simulate(TRACE, load_policy(name), 20)


def test_names_ignore_case():
    assert load_policy(" Last_Modified").name == "last-modified"
