"""Why one page is due when it is: the figures, and the same in plain words."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness import lists
from freshcrawl.freshness.history import History
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.timing import RevisitTimer
from freshcrawl.frontier.page import NEVER, PageKind, PageRecord
from freshcrawl.wording import count, duration, one_line

NOTABLE = 1.5  # times more or less than the typical page
SUSPECT = 0.01  # a smaller chance of a mass edit is not worth a sentence
_SHOWN_CHANGES = 3


@dataclass(frozen=True)
class Explanation:
    """Times are Unix seconds, and the estimates are None for a page that was never fetched."""

    page: PageRecord
    now: float
    policy: str
    reason: str
    history: History | None = None
    rate: float | None = None  # changes a day; for a list page, new links a day
    chance_changed: float | None = None
    interval_seconds: float | None = None

    def as_json(self) -> dict[str, Any]:
        page, history = self.page, self.history
        return {
            "url": page.url,
            "source": page.source,
            "kind": page.kind,
            "policy": self.policy,
            "due_at": _iso(page.due or self.now),
            "is_due": page.due <= self.now,
            "reason": self.reason,
            "interval_seconds": self.interval_seconds,
            "weight": page.weight,
            "rate_per_day": self.rate,
            "chance_changed": self.chance_changed,
            "first_fetched_at": _iso(page.first_fetched_at),
            "last_fetched_at": _iso(history.fetched * DAY if history else None),
            "visits": history.visits if history else 0,
            "changes": history.changes if history else 0,
            "changed_at": [_iso(at) for at in page.changes],
            "outcome": page.outcome,
            "problem": page.problem or None,
            "failures": page.failures,
        }

    def lines(self) -> list[tuple[str, str]]:
        """Return labels with their text."""
        page = self.page
        lines = [("Source", page.source), ("Due", self._due()), ("Why", self.reason)]
        if self.history and self.rate is not None:
            noun = "new link" if page.kind is PageKind.LIST else "change"
            lines += [
                ("History", self._history(self.history)),
                ("Rate", f"about {_pace(self.rate, noun)}"),
                ("Chance", f"{self.chance_changed:.1%} that it has changed since the last fetch"),
            ]
        return [*lines, ("Weight", f"{page.weight:.3g}, where the average page has 1")]

    def _due(self) -> str:
        due = self.page.due
        if due == NEVER:
            return "never"
        if due <= self.now:
            return "now, so the next crawl fetches it as the budget allows"
        return f"in {duration(due - self.now)}, at {_iso(due)}"

    def _history(self, history: History) -> str:
        first, last = (
            duration(max(self.now - at * DAY, 0)) for at in (history.born, history.fetched)
        )
        if not history.visits:
            return f"fetched once, {first} ago"
        text = f"first fetched {first} ago and last {last} ago; "
        text += f"{count(history.visits, 'revisit')} found {count(history.changes, 'change')}"
        latest = (duration(max(self.now - at, 0)) for at in self.page.changes[::-1])
        shown = [*latest][:_SHOWN_CHANGES]
        return f"{text}, the latest {', '.join(shown)} ago" if shown else text


def explain(page: PageRecord, schedule: Schedule, now: float) -> Explanation:
    trouble = _trouble(page)
    if page.history is None:
        reason = trouble or "It has not been fetched yet, and a first fetch costs no budget."
        return Explanation(page, now, schedule.policy_name, reason)
    planner, facts, history = (
        schedule.timer,
        schedule.page_info(page),
        History.from_bytes(page.history),
    )
    interval = planner.interval(facts, history)
    reason = trouble or " ".join(_reasons(page, schedule, history, interval))
    rate, chance = planner.rate(facts, history), planner.chance_changed(facts, history, now / DAY)
    return Explanation(
        page, now, schedule.policy_name, reason, history, rate, chance, interval * DAY
    )


def _trouble(page: PageRecord) -> str | None:
    problem = one_line(page.problem or str(page.outcome)).rstrip(".")
    if page.due == NEVER:
        return f"It is retired: {problem}."
    if page.failures:
        return f"It is backing off after {count(page.failures, 'failure')} in a row: {problem}."
    return None


def _reasons(page: PageRecord, schedule: Schedule, history: History, interval: float) -> list[str]:
    planner, facts = schedule.timer, schedule.page_info(page)
    plan, wait = planner.plan, duration(interval * DAY)
    budget = f"{'a derived' if plan.budget_is_derived else 'the'} budget of {_figure(plan.budget)}"
    sentences = [
        f"The policy {schedule.policy_name} gives it a visit every {wait}, within {budget} "
        f"revisits a day for {count(plan.pages or 1, 'page')}.",
        _cause(planner, facts, history, interval),
    ]
    if (suspicion := planner.suspicion(facts, history)) >= SUSPECT:
        sentences.append(
            f"It is due sooner because many pages of its site changed at once, with a chance of "
            f"{suspicion:.0%} that it was among them."
        )
    elif not history.visits:
        sentences.append("The first revisit comes sooner, so that new pages are spread out.")
    if page.depth == 0:
        sentences.append("As a start URL it is also fetched whenever a crawl starts.")
    return [sentence for sentence in sentences if sentence]


def _cause(planner: RevisitTimer, facts: PageInfo, history: History, interval: float) -> str:
    plan, (shortest, longest) = planner.plan, planner.limits(facts)
    if interval <= shortest or interval >= longest:
        limit, own = (
            ("shortest", facts.shortest) if interval <= shortest else ("longest", facts.longest)
        )
        return f"That is the {limit} interval {'that its source allows' if own else 'allowed'}."
    if facts.is_list and planner.policy.knows_lists:
        if not math.isclose(interval, lists.safe_wait(history, plan)):
            return "A list page is visited by the rate at which it shows new articles."
        if history.peak:
            return "Any longer, and new articles might scroll off this list unseen."
        return "It is a new list page, visited often until its rate of new articles is known."
    ratio = planner.rate(facts, history) / plan.usual_rate
    changes = _compared(ratio, "more often than", "less often than", "as often as")
    matters = _compared(facts.weight, "more", "less", "as much")
    return f"It is thought to change {changes} the average page, and it matters {matters}."


def _compared(ratio: float, more: str, less: str, same: str) -> str:
    return more if ratio > NOTABLE else less if ratio < 1 / NOTABLE else f"about {same}"


def _pace(rate: float, noun: str) -> str:
    return f"one {noun} every {duration(DAY / rate)} ({_figure(rate)} a day)"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _iso(at: float | None) -> str | None:
    if at is None or at == NEVER:
        return None
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
