from dataclasses import replace

import pytest

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.explanation import explain
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.timing import RevisitTimer
from freshcrawl.frontier.page import NEVER, PageKind, PageRecord
from freshcrawl.messages import Message, Template
from freshcrawl.messages.translation import Language, translate

SCHEDULE = Schedule("news", {"news": ScheduleTable()}, "batch", 10)
NEW = PageRecord(1, "news", "https://news.example/1.html", 0, kind=PageKind.ARTICLE, weight=9)
FETCHED = SCHEDULE.observe(NEW, Observation(100.0))
PROBLEM = Template("closed", "the site is closed")()


def reason(page):
    return explain(page, SCHEDULE, 101 * DAY).reason


def plain_text(message):
    """Return the text arguments, at any depth, that have no code to be translated by."""
    if not isinstance(message, Message):
        return [message] if isinstance(message, str) else []
    return [text for argument in message.arguments.values() for text in plain_text(argument)]


def test_every_sentence_of_a_reason_keeps_its_code():
    assert reason(FETCHED) == (
        "The policy batch gives it a visit every 10 days, within the budget of 10 revisits a day "
        "for 1 page. It is thought to change more often than the average page, and it matters "
        "more. The first revisit comes sooner, so that new pages are spread out. As a start URL "
        "it is also fetched whenever a crawl starts."
    )
    assert plain_text(reason(FETCHED)) == ["batch", "10"]


@pytest.mark.parametrize(
    ("state", "english"),
    [
        ({"due": NEVER}, "It is retired: the site is closed."),
        ({"failures": 2}, "It is backing off after 2 failures in a row: the site is closed."),
    ],
)
def test_a_pages_problem_keeps_its_code_inside_the_reason(state, english):
    message = reason(replace(FETCHED, problem=PROBLEM, **state))
    assert message == english
    assert plain_text(message) == []


def explained(curve=None, paused=(), **seen):
    schedule = Schedule("news", {"news": ScheduleTable()}, "default", None)
    if curve:
        learned = {"age_curves": {"news.example": curve}, "learned_sites": ("news.example",)}
        schedule.timer = RevisitTimer(schedule.timer.policy, replace(schedule.plan, **learned))
    schedule.paused_sources = paused
    page = schedule.observe(replace(NEW, depth=1, weight=1), Observation(100.0, **seen))
    return explain(page, schedule, 100 * DAY + 3600)


@pytest.mark.parametrize(
    ("curve", "habit"),
    [
        (None, "until more is known of this site, it is treated as a news site"),
        ((0.2, 0.5, 0.1, 0.01, 0.01), "this site usually edits in the first day"),
        ((0, 0, 0, 0.1, 0.9), "this site goes on editing for weeks"),
        ((0.01,) * 5, "this site seldom edits its new articles"),
    ],
)
def test_a_young_articles_reason_gives_its_age_and_the_sites_habit(curve, habit):
    why = explained(curve, published=100 - 1 / 24)
    assert why.reason.startswith(f"It was published 2 hours ago; {habit}.")
    assert why.as_json()["published_at"].startswith("1970-04-10T2")
    assert not any(map(str.islower, translate(why.reason, Language.ZH)))


def test_an_old_article_and_one_with_no_date_are_not_called_newly_published():
    assert "ago; corrections are rare at that age." in explained(published=-4000).reason
    assert explained(is_new=True).reason.startswith("It appeared on the site")
    assert explained().reason.startswith("It gets a visit every")


def test_a_paused_source_comes_first_and_replaces_the_due_time():
    why = explained(paused=["news"], is_new=True)
    assert why.reason.startswith("Its source is paused")
    assert dict(why.lines())["Due"] == "not until you run `freshcrawl resume news`"
    assert why.as_json()["paused"]
