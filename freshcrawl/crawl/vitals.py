"""The signs by which a source's health is judged, as its crawls leave them in the frontier."""

from dataclasses import asdict, dataclass, field
from typing import Self

from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Outcome

_NOTE = "vitals"
KEPT_START_URLS = 20  # enough to tell whether a source's way in still works


@dataclass(slots=True)
class Vitals:
    start_ids: list[int] = field(default_factory=list)
    crawled_at: float | None = None
    first_article_at: float | None = None
    last_article_at: float | None = None  # when a page first gave an article
    article_days: int = 0  # the days on which that happened
    blocked: int = 0  # visits in a row that the site refused
    missed: dict[str, int] = field(default_factory=dict)  # by selector: articles in a row

    @classmethod
    def load(cls, frontier: Frontier, source: str) -> Self:
        return cls(**(frontier.note(source, _NOTE) or {}))

    def save(self, frontier: Frontier, source: str) -> None:
        frontier.set_note(source, _NOTE, asdict(self))

    def saw_outcome(self, outcome: Outcome, now: float) -> None:
        self.crawled_at = now
        if outcome is Outcome.BLOCKED:
            self.blocked += 1
        elif outcome.succeeded:
            self.blocked = 0

    def saw_selectors(self, missed: tuple[str, ...]) -> None:
        self.missed = {name: self.missed.get(name, 0) + 1 for name in missed}

    def saw_new_article(self, now: float) -> None:
        self.article_days += now // 86400 != (self.last_article_at or 0) // 86400
        self.first_article_at = self.first_article_at or now
        self.last_article_at = now
