"""The public base class of revisit policies, and what a policy is told about a page."""

from typing import NamedTuple

from freshcrawl.freshness.history import History, Observation

__all__ = ["History", "Observation", "Page", "PageInfo", "Policy"]


class PageInfo(NamedTuple):
    """What the scheduling needs to know about a page, apart from its history."""

    id: int  # a hash of its URL, at most 63 bits
    section: str
    weight: float = 1.0
    is_list: bool = False
    shortest: float | None = None  # its source's limits on the interval, in days
    longest: float | None = None


class Page(NamedTuple):
    """What a policy knows of a page."""

    history: History
    weight: float  # importance; the mean is about 1
    rate: float  # estimated changes a day, never zero
    section_rate: float  # the same for a typical page of its section
    revisit: float  # pages ÷ budget: the interval if all pages were treated alike
    luck: float  # between 0 and 1, random but always the same for this page


class Policy:
    """Decides how long each page waits, compared with the others."""

    def interval(self, page: Page) -> float:
        """Return the days that a page should wait after its latest fetch.

        Only the proportions matter: all intervals are scaled together to spend the budget.
        """
        raise NotImplementedError

    def remember(self, page: Page, seen: Observation) -> float:
        """Return a number to keep as `page.history.memo`, which starts as 0.

        It is called after each revisit, which `page.history` already includes.
        """
        return 0.0
