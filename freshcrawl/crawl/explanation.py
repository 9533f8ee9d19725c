"""Explains when a page is due and why, as figures and as sentences."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import Schedule
from freshcrawl.freshness import aging, lists
from freshcrawl.freshness.history import UNKNOWN_AGE, History
from freshcrawl.freshness.plan import Plan, site_of_section
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.timing import RevisitTimer
from freshcrawl.frontier.page import NEVER, PageKind, PageRecord
from freshcrawl.messages import Message, Template, listed, serials
from freshcrawl.wording import count, duration, one_line

_NOTABLE_RATIO = 1.5  # a rate or weight within this factor of the average is called average
_NOTABLE_EDIT_CHANCE = 0.01  # a smaller chance of a mass edit is not worth a sentence
_SHOWN_CHANGES = 3
_FEW_EARLY_EDITS = 0.1  # for each article; a site with fewer "seldom" edits
_MOST = 0.75  # of the early edits come in the time in which a site "usually" edits

TWO_SENTENCES = Template("explain_two_sentences", "{first} {second}")
NOT_FETCHED = Template(
    "explain_not_fetched", "It has not been fetched yet, and a first fetch costs no budget."
)
RETIRED = Template("explain_retired", "It is retired: {problem}.")
BACKING_OFF = Template(
    "explain_backing_off",
    "It is backing off after {n:,} failure in a row: {problem}.",
    "It is backing off after {n:,} failures in a row: {problem}.",
)
WITHIN_BUDGET = Template(
    "explain_within_budget",
    "The policy {policy} gives it a visit every {interval}, within the budget of {budget} "
    "revisits a day for {n:,} page.",
    "The policy {policy} gives it a visit every {interval}, within the budget of {budget} "
    "revisits a day for {n:,} pages.",
)
WITHIN_DERIVED_BUDGET = Template(
    "explain_within_derived_budget",
    "The policy {policy} gives it a visit every {interval}, within a derived budget of {budget} "
    "revisits a day for {n:,} page.",
    "The policy {policy} gives it a visit every {interval}, within a derived budget of {budget} "
    "revisits a day for {n:,} pages.",
)
MASS_EDIT = Template(
    "explain_mass_edit",
    "It is due sooner because many pages of its site changed at once, with a chance of "
    "{chance:.0%} that it was among them.",
)
FIRST_REVISIT = Template(
    "explain_first_revisit", "The first revisit comes sooner, so that new pages are spread out."
)
START_URL = Template(
    "explain_start_url", "As a start URL it is also fetched whenever a crawl starts."
)
SHORTEST = Template("explain_shortest", "That is the shortest interval allowed.")
LONGEST = Template("explain_longest", "That is the longest interval allowed.")
SOURCE_SHORTEST = Template(
    "explain_source_shortest", "That is the shortest interval that its source allows."
)
SOURCE_LONGEST = Template(
    "explain_source_longest", "That is the longest interval that its source allows."
)
LIST_RATE = Template(
    "explain_list_rate", "A list page is visited by the rate at which it shows new articles."
)
LIST_SCROLLS = Template(
    "explain_list_scrolls", "Any longer, and new articles might scroll off this list unseen."
)
NEW_LIST = Template(
    "explain_new_list",
    "It is a new list page, visited often until its rate of new articles is known.",
)
PAUSED = Template(
    "explain_paused", "Its source is paused, so it is not fetched until the source is resumed."
)
PUBLISHED = Template("explain_published", "It was published {age} ago; {habit}.")
APPEARED = Template("explain_appeared", "It appeared on the site {age} ago; {habit}.")
TOO_OLD = Template("explain_too_old", "corrections are rare at that age")
HABIT_UNKNOWN = Template(
    "explain_habit_unknown", "until more is known of this site, it is treated as a news site"
)
SELDOM_EDITS = Template("explain_seldom_edits", "this site seldom edits its new articles")
# By the days in which most early edits come.
USUALLY_EDITS = {
    1 / 24: Template("explain_edits_first_hour", "this site usually edits in the first hour"),
    1.0: Template("explain_edits_first_day", "this site usually edits in the first day"),
    7.0: Template("explain_edits_first_week", "this site usually edits in the first week"),
    math.inf: Template("explain_edits_for_weeks", "this site goes on editing for weeks"),
}
WHILE_YOUNG = Template(
    "explain_while_young",
    "So it is checked {interval} after its last fetch, and less often as it gets older.",
)
BY_NEED = Template(
    "explain_by_need",
    "It gets a visit every {interval}. No budget is set, so visits follow how often pages change.",
)
RATE_AND_WEIGHT = Template("explain_rate_and_weight", "{rate}, and {weight}.")
_SOURCE_LABEL = Template("explain_line.source_label", "Source")
_DUE_LABEL = Template("explain_line.due_label", "Due")
_WHY_LABEL = Template("explain_line.why_label", "Why")
_HISTORY_LABEL = Template("explain_line.history_label", "History")
_RATE_LABEL = Template("explain_line.rate_label", "Rate")
_CHANCE_LABEL = Template("explain_line.chance_label", "Chance")
_WEIGHT_LABEL = Template("explain_line.weight_label", "Weight")
_LINK_RATE = Template("explain_line.link_rate", "about one new link every {time} ({rate} a day)")
_CHANGE_RATE = Template("explain_line.change_rate", "about one change every {time} ({rate} a day)")
_CHANCE_LINE = Template(
    "explain_line.chance_line", "{chance:.1%} that it has changed since the last fetch"
)
_WEIGHT_LINE = Template("explain_line.weight_line", "{weight:.3g}, where the average page has 1")
_DUE_NEVER = Template("explain_line.due_never", "never")
_DUE_ON_RESUME = Template(
    "explain_line.due_on_resume", "not until you run `freshcrawl resume {name}`"
)
_DUE_NOW = Template(
    "explain_line.due_now", "now, so the next crawl fetches it as the budget allows"
)
_DUE_AT = Template("explain_line.due_at", "in {time}, at {at}")
_FETCHED_ONCE = Template("explain_line.fetched_once", "fetched once, {time} ago")
_VISITS = Template(
    "explain_line.visits", "first fetched {first} ago and last {last} ago; {visits} found {changes}"
)
_LATEST_CHANGES = Template("explain_line.latest_changes", "{visits}, the latest {times} ago")
# The two clauses of that sentence, for a page below, near and above the average.
RATE_CLAUSES = (
    Template("explain_rate_low", "It is thought to change less often than the average page"),
    Template("explain_rate_average", "It is thought to change about as often as the average page"),
    Template("explain_rate_high", "It is thought to change more often than the average page"),
)
WEIGHT_CLAUSES = (
    Template("explain_weight_low", "it matters less"),
    Template("explain_weight_average", "it matters about as much"),
    Template("explain_weight_high", "it matters more"),
)


@dataclass(frozen=True)
class Explanation:
    """When a page is due, and why.

    Times are Unix seconds. The estimates are None for a page that was never fetched.
    """

    page: PageRecord
    now: float
    policy: str
    reason: Message
    history: History | None = None
    rate: float | None = None  # changes a day; for a list page, new links a day
    chance_changed: float | None = None
    interval_seconds: float | None = None
    age_reason: Message | None = None  # if its youth is what sets the interval
    is_paused: bool = False

    def as_json(self) -> dict[str, Any]:
        page, history = self.page, self.history
        return {
            "url": page.url,
            "source": page.source,
            "kind": page.kind,
            "policy": self.policy,
            "due_at": _iso(page.due or self.now),
            "is_due": page.due <= self.now,
            "paused": self.is_paused,
            "reason": self.reason,
            "interval_seconds": self.interval_seconds,
            "weight": page.weight,
            "rate_per_day": self.rate,
            "chance_changed": self.chance_changed,
            "published_at": _iso(_published(history)),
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
        """Return the labelled lines that `freshcrawl explain` prints."""
        page = self.page
        lines = [
            (_SOURCE_LABEL(), page.source),
            (_DUE_LABEL(), self._due()),
            (_WHY_LABEL(), self.reason),
        ]
        if self.history and self.rate is not None:
            rate = _LINK_RATE if page.kind is PageKind.LIST else _CHANGE_RATE
            lines += [
                (_HISTORY_LABEL(), self._history(self.history)),
                (_RATE_LABEL(), rate(time=duration(DAY / self.rate), rate=_figure(self.rate))),
                (_CHANCE_LABEL(), _CHANCE_LINE(chance=self.chance_changed or 0.0)),
            ]
        return [*lines, (_WEIGHT_LABEL(), _WEIGHT_LINE(weight=page.weight))]

    def _due(self) -> str:
        due = self.page.due
        if due == NEVER:
            return _DUE_NEVER()
        if self.is_paused:
            return _DUE_ON_RESUME(name=self.page.source)
        if due <= self.now:
            return _DUE_NOW()
        return _DUE_AT(time=duration(due - self.now), at=str(_iso(due)))

    def _history(self, history: History) -> str:
        first, last = (
            duration(max(self.now - at * DAY, 0)) for at in (history.born, history.fetched)
        )
        if not history.visits:
            return _FETCHED_ONCE(time=first)
        visits, changes = count(history.visits, "revisit"), count(history.changes, "change")
        text = _VISITS(first=first, last=last, visits=visits, changes=changes)
        latest = (duration(max(self.now - at, 0)) for at in self.page.changes[::-1])
        shown = [*latest][:_SHOWN_CHANGES]
        return _LATEST_CHANGES(visits=text, times=listed(*shown)) if shown else text


def explain(page: PageRecord, schedule: Schedule, now: float) -> Explanation:
    why = _explain_if_running(page, schedule, now)
    if page.source not in schedule.paused_sources:
        return why
    return replace(why, reason=TWO_SENTENCES(first=PAUSED(), second=why.reason), is_paused=True)


def _explain_if_running(page: PageRecord, schedule: Schedule, now: float) -> Explanation:
    failure = _failure_reason(page)
    if page.history is None:
        why = serials.FINISHED_BOOK() if page.last_fetch else NOT_FETCHED()
        return Explanation(page, now, schedule.policy_name, failure or why)
    timer, info = schedule.timer, schedule.page_info(page)
    history = History.from_bytes(page.history)
    interval = timer.interval(info, history)
    age = _age_sentence(timer, info, history, now)
    age_reason = age if interval * _NOTABLE_RATIO < timer.interval_if_old(info, history) else None
    if age_reason:
        reason = TWO_SENTENCES(
            first=age_reason, second=WHILE_YOUNG(interval=duration(interval * DAY))
        )
    else:
        reason = _schedule_reason(page, schedule, history, interval)
        reason = TWO_SENTENCES(first=age, second=reason) if age else reason
    rate = timer.rate(info, history, max(now / DAY - history.fetched, 0.0))
    estimates = (rate, timer.chance_changed(info, history, now / DAY), interval * DAY)
    return Explanation(
        page, now, schedule.policy_name, failure or reason, history, *estimates, age_reason
    )


def _published(history: History | None) -> float | None:
    return (history.born - history.first_age) * DAY if history and history.has_own_date else None


def _age_sentence(
    timer: RevisitTimer, info: PageInfo, history: History, now: float
) -> Message | None:
    if not timer.policy.follows_age or info.is_list or history.first_age >= UNKNOWN_AGE:
        return None
    age = max(now / DAY - history.born, 0.0) + history.first_age
    habit = _habit(timer.plan, info.section) if age < aging.OLD_AGE else TOO_OLD()
    return (PUBLISHED if history.has_own_date else APPEARED)(age=duration(age * DAY), habit=habit)


def _habit(plan: Plan, section: str) -> Message:
    """Say when the articles of a section are edited."""
    if site_of_section(section) not in plan.learned_sites:
        return HABIT_UNKNOWN()
    curve = plan.age_curve(section)
    if sum(curve) < _FEW_EARLY_EDITS:
        return SELDOM_EDITS()
    days = next(d for d in USUALLY_EDITS if aging.edits_within(curve, d) >= _MOST * sum(curve))
    return USUALLY_EDITS[days]()


def _failure_reason(page: PageRecord) -> Message | None:
    """Return the reason for a page that is retired or backing off, and None for any other."""
    problem = one_line(page.problem or str(page.outcome))
    if problem.endswith("."):  # only then, because `rstrip` loses a message's code
        problem = problem.rstrip(".")
    if page.due == NEVER:
        return RETIRED(problem=problem)
    return BACKING_OFF(n=page.failures, problem=problem) if page.failures else None


def _schedule_reason(
    page: PageRecord, schedule: Schedule, history: History, interval: float
) -> Message:
    timer, info, plan = schedule.timer, schedule.page_info(page), schedule.plan
    within_budget = WITHIN_DERIVED_BUDGET if plan.budget_is_derived else WITHIN_BUDGET
    every = duration(interval * DAY)
    if plan.budget_is_derived and timer.policy.follows_age:
        first = BY_NEED(interval=every)
    else:
        budget, pages = _figure(plan.budget), plan.pages or 1
        first = within_budget(policy=schedule.policy_name, interval=every, budget=budget, n=pages)
    sentences = [first, _interval_reason(timer, info, history, interval)]
    if (chance := timer.edit_chance(info, history)) >= _NOTABLE_EDIT_CHANCE:
        sentences.append(MASS_EDIT(chance=chance))
    elif not history.visits:
        sentences.append(FIRST_REVISIT())
    if page.depth == 0:
        sentences.append(START_URL())
    return reduce(lambda first, second: TWO_SENTENCES(first=first, second=second), sentences)


def _interval_reason(
    timer: RevisitTimer, info: PageInfo, history: History, interval: float
) -> Message:
    shortest, longest = timer.limits(info)
    if interval <= shortest:
        return SOURCE_SHORTEST() if info.shortest else SHORTEST()
    if interval >= longest:
        return SOURCE_LONGEST() if info.longest else LONGEST()
    if info.is_list and timer.policy.knows_lists:
        if not math.isclose(interval, lists.safe_wait(history, timer.plan)):
            return LIST_RATE()
        return LIST_SCROLLS() if history.peak else NEW_LIST()
    return RATE_AND_WEIGHT(
        rate=_clause(timer.rate(info, history) / timer.plan.usual_rate, *RATE_CLAUSES),
        weight=_clause(info.weight, *WEIGHT_CLAUSES),
    )


def _clause(ratio: float, low: Template, average: Template, high: Template) -> Message:
    return high() if ratio > _NOTABLE_RATIO else low() if ratio < 1 / _NOTABLE_RATIO else average()


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _iso(at: float | None) -> str | None:
    if at is None or at == NEVER:
        return None
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
