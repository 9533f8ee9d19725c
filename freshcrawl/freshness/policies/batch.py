"""The periodic full crawl."""

from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page


class Batch(BasePolicy):
    """Every page in turn, whatever its history."""

    name = "batch"
    knows_lists = False

    def interval(self, page: Page) -> float:
        return page.revisit
