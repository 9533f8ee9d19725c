from dataclasses import replace

import pytest

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.explanation import explain
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness.history import Observation
from freshcrawl.frontier.page import NEVER, PageKind, PageRecord
from freshcrawl.messages import Message, Template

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
