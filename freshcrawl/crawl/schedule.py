"""Applying a job's revisit policy and plan to the frontier's pages."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.job import PAUSED_STATE
from freshcrawl.errors import ConfigError
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.policy import PageInfo
from freshcrawl.freshness.timing import FetchValue, RevisitTimer
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import PageKind, PageRecord
from freshcrawl.frontier.queue import TokenBucket
from freshcrawl.messages import Template
from freshcrawl.urls import section_of

_STAND_IN = Template("schedule_policy.stand_in", "default (standing in for {policy})")


PLAN_NOTE = "plan"  # of a job
FRESHNESS_NOTE = "freshness"  # of a job: [start in Unix seconds, freshness] for each hour
_SETTINGS_NOTE = "schedule"  # of a source


class Schedule:
    """Gives each page of a job its due time and its value, by the job's policy and latest plan.

    Its callers count in Unix seconds, and it converts them to the days that `freshness` uses.
    """

    def __init__(
        self, job: str, revisits: Mapping[str, ScheduleTable], policy: str, budget: float | None
    ) -> None:
        self.job, self.revisits, self.policy_name, self.budget = job, revisits, policy, budget
        self.timer = RevisitTimer(load_policy(policy), None, budget)
        self.plan_note: dict[str, Any] = {}
        self.paused_sources: Collection[str] = ()  # read by `stored` only, for explanations

    @classmethod
    def stored(cls, frontier: Frontier, source: str) -> Self:
        """Return the schedule that the latest crawl of a source used."""
        settings = frontier.get_state(source, _SETTINGS_NOTE) or {}
        revisits = {source: ScheduleTable.model_validate(settings.get("revisits", {}))}
        policy = settings.get("policy", "default")
        job, budget = settings.get("job", source), settings.get("budget")
        try:
            schedule = cls(job, revisits, policy, budget)
        except ConfigError:  # a user's class that this process cannot import
            schedule = cls(job, revisits, "default", budget)
            schedule.policy_name = _STAND_IN(policy=policy)
        schedule.load_plan(frontier)
        schedule.paused_sources = frontier.sources_with_state([source], PAUSED_STATE)
        return schedule

    def save_settings(self, frontier: Frontier) -> None:
        """Store the settings that `stored` reads, for `explain` and the console."""
        for source, revisits in self.revisits.items():
            settings = {"job": self.job, "policy": self.policy_name, "budget": self.budget}
            frontier.set_state(
                source, _SETTINGS_NOTE, settings | {"revisits": revisits.model_dump()}
            )

    def load_plan(self, frontier: Frontier) -> None:
        """Load the job's latest plan, whichever worker made it."""
        note = frontier.get_state(self.job, PLAN_NOTE)
        if note and note != self.plan_note:
            self.plan_note = note
            self.timer = RevisitTimer(self.timer.policy, Plan.from_json(note["plan"]), self.budget)

    @property
    def token_bucket(self) -> TokenBucket | None:
        """The limit on revisits. A budget that the operator did not set only guides the plan."""
        if self.budget is None:
            return None
        return TokenBucket(self.job, self.budget / DAY, self.plan.bucket.cap)

    @property
    def plan(self) -> Plan:
        return self.timer.plan

    def needs_new_plan(self, now: float) -> bool:
        return self.timer.needs_new_plan(now / DAY)

    def limits(self, source: str) -> tuple[float | None, float | None]:
        """Return the shortest and longest interval that a source sets, in days."""
        shortest, longest = self.revisits[source].shortest, self.revisits[source].longest
        return (shortest / DAY if shortest else None, longest / DAY if longest else None)

    def page_info(self, page: PageRecord) -> PageInfo:
        is_list = page.kind is PageKind.LIST
        weight = page.weight
        # A new article has no rank until the next plan, and its first hours cannot wait for that.
        is_unranked = (page.first_fetched_at or 0.0) > self.plan.made * DAY
        if page.is_new and is_unranked and not is_list and self.timer.policy.follows_age:
            weight = max(weight, self.revisits[page.source].weight)
        return PageInfo(page.id, section_of(page.url), weight, is_list, *self.limits(page.source))

    def observe(self, page: PageRecord, seen: Observation) -> PageRecord:
        """Return a fetched page with this fetch in its history, and its next due time."""
        info = self.page_info(page)
        before = History.from_bytes(page.history) if page.history else None
        history = self.timer.observe(info, before, seen)
        return replace(page, history=history.to_bytes(), due=self.timer.due(info, history) * DAY)

    def fetch_value(self, page: PageRecord, now: float) -> FetchValue:
        """Return what a revisit is worth now. The page must have been fetched before."""
        assert page.history is not None
        return self.timer.value(self.page_info(page), History.from_bytes(page.history), now / DAY)
