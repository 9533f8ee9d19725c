"""The periodic full crawl."""

from freshcrawl.freshness.page import Page
from freshcrawl.freshness.rule import Rule


class Batch(Rule):
    """Every page in turn, whatever its history."""

    name = "batch"
    knows_lists = False

    def interval(self, page: Page) -> float:
        return page.revisit
