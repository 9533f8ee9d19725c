"""The base class of revisit policies. See docs/scheduling.md."""

from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.page import Page

__all__ = ["History", "Observation", "Page", "Policy"]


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
