"""The articles that wait for their source's pace, for `status`, `doctor` and the console."""

import math
from typing import TYPE_CHECKING

from freshcrawl.config.config import Config
from freshcrawl.config.seeds import readable_sources
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.pacing import CHOSEN_STATE
from freshcrawl.frontier.base import Frontier
from freshcrawl.messages import Template, joined
from freshcrawl.wording import duration

if TYPE_CHECKING:
    from freshcrawl.gate.pace import WaitingArticles

_WAITING = Template(
    "waiting_articles",
    "{n:,} article waits for its turn",
    "{n:,} articles wait for their turn",
)
_NEXT_IN = Template("waiting_next_in", "the next is due in {time}")
_NEXT_NOW = Template("waiting_next_now", "the next crawl or sweep publishes one")
_LASTS = Template("waiting_lasts", "at {per_day:,} a day they last {time}")
_OVERDUE = Template(
    "waiting_overdue",
    "one has been due for {time}; run `freshcrawl sweep` from cron every few minutes, "
    "within the source's hours",
)


def waiting_by_source(config: Config, frontier: Frontier) -> "dict[str, WaitingArticles]":
    """Return what waits. The CMS is opened only if a source may have a pace."""
    if not (
        frontier.sources_with_state(list(frontier.page_counts()), CHOSEN_STATE)
        or any(source.pace for source in readable_sources(config.seeds))
    ):
        return {}
    from freshcrawl.gate.pace import waiting_articles

    return {each.source: each for each in waiting_articles(config.cms, frontier.now())}


def is_overdue(waiting: "WaitingArticles", now: float) -> bool:
    """Whether nothing has released articles for so long that slots are being lost."""
    return now - waiting.due_at > DAY


def describe_waiting(waiting: "WaitingArticles", now: float) -> str:
    parts = [_WAITING(n=waiting.count)]
    if is_overdue(waiting, now):
        parts.append(_OVERDUE(time=duration(now - waiting.due_at)))
    elif waiting.next_at > now:
        parts.append(_NEXT_IN(time=duration(waiting.next_at - now)))
    else:
        parts.append(_NEXT_NOW())
    if waiting.per_day and waiting.count > waiting.per_day:
        days = math.ceil(waiting.count / waiting.per_day)
        parts.append(_LASTS(per_day=waiting.per_day, time=duration(days * DAY)))
    return joined(*parts)
