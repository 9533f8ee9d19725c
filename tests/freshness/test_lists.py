import pytest

from benchmarks.list_pages import crawl_site
from freshcrawl.freshness import lists
from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.timing import RevisitTimer
from tests.freshness.poisson import PAGE, weekly_timer


@pytest.fixture(params=[None, 100 / 7], ids=["derived budget", "set budget"])
def timer(request):
    return RevisitTimer(load_policy("default"), None, request.param)


LIST = PAGE._replace(is_list=True, weight=0.01)


def list_history(new_links, gap=0.1, links=20):
    timer = weekly_timer()
    history = timer.observe(LIST, None, Observation(0.0, links=links))
    for visit, new in enumerate(new_links, 1):
        seen = Observation(visit * gap, new > 0, links=links if new else 0, new_links=new)
        history = timer.observe(LIST, history, seen)
    return history


def test_no_article_scrolls_off_at_a_budget_where_round_robin_loses_many():
    site = {"budget": 150, "days": 10, "seed": 0, "archive": 100, "rates": (80, 20, 2, 0.2)}
    ours, in_turn = crawl_site("default", **site), crawl_site("batch", **site)
    assert ours.missed == 0
    assert in_turn.missed > 0.1 * len(ours.delays)
    assert ours.fetches <= 1500


def test_a_list_is_revisited_before_half_its_links_turn_over_however_light_it_is(timer):
    history = list_history([5] * 200)
    assert timer.rate(LIST, history) == pytest.approx(50, rel=0.05)
    assert timer.interval(LIST, history) <= 0.5 * 20 / 50


def test_a_quiet_night_does_not_erase_a_busy_day(timer):
    assert timer.interval(LIST, list_history([5] * 200 + [0] * 20)) < 0.5 * 20 / 50


def test_a_list_whose_links_were_all_new_is_revisited_much_sooner(timer):
    assert timer.interval(LIST, list_history([1] * 200 + [20])) < 0.1 / 4


def test_a_new_list_is_looked_at_soon_and_a_dead_one_seldom(timer):
    assert timer.interval(LIST, list_history([])) < 1 / 24
    assert timer.interval(LIST._replace(weight=1), list_history([0] * 20, gap=10)) > 6


def test_a_list_about_to_lose_articles_goes_before_any_article(timer):
    history = list_history([5] * 200)
    now = timer.due(LIST, history)
    assert timer.value(LIST, history, now).total >= lists.URGENCY * timer.plan.threshold
