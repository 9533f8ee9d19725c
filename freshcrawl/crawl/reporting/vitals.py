"""The signs by which a source's health is judged, as its crawls leave them in the frontier."""

from dataclasses import asdict, dataclass, field
from typing import Self

from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Page, PageKind

_NOTE = "vitals"
KEPT_START_URLS = 20  # enough to tell whether a source's way in still works


@dataclass(slots=True)
class Vitals:
    start_ids: list[int] = field(default_factory=list)
    crawled_at: float | None = None
    first_item_at: float | None = None
    last_item_at: float | None = None  # when a page last gave an item for the first time
    item_days: int = 0  # the days on which that happened
    # Since an article was last fetched: the pages that began to fail, by their outcome.
    lost: dict[str, int] = field(default_factory=dict)  # those that held an article
    denied: dict[str, int] = field(default_factory=dict)  # the others
    missed: dict[str, int] = field(default_factory=dict)  # articles in a row, by failing selector

    @classmethod
    def load(cls, frontier: Frontier, source: str) -> Self:
        return cls(**(frontier.note(source, _NOTE) or {}))

    def save(self, frontier: Frontier, source: str) -> None:
        frontier.set_note(source, _NOTE, asdict(self))

    def saw_visit(self, before: Page, after: Page) -> None:
        self.crawled_at = now = after.tried_at
        if after.failures and after.outcome:
            counts = self.lost if before.kind is PageKind.ARTICLE else self.denied
            counts[after.outcome] = counts.get(after.outcome, 0) + (
                after.outcome is not before.outcome
            )
        elif after.kind is PageKind.ARTICLE:
            self.lost, self.denied = {}, {}
            if before.failures:  # it may be back to its old bytes, which are not parsed
                self.missed.pop("content", None)
        if _yields(after) and not _yields(before):
            self.item_days += now // 86400 != (self.last_item_at or 0) // 86400
            self.first_item_at, self.last_item_at = self.first_item_at or now, now

    def saw_selectors(self, missed: tuple[str, ...]) -> None:
        self.missed = {name: self.missed.get(name, 0) + 1 for name in missed}


def _yields(page: Page) -> bool:
    return page.copy is not None and bool(page.copy.digest)
