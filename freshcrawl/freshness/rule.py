"""The full interface that the planner drives. Users' policies are adapted to it."""

from freshcrawl.freshness.maths import larger
from freshcrawl.freshness.page import Page
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policy import Policy


class Rule(Policy):
    """A policy whose methods, `remember` apart, also take a Page of arrays. See `maths`."""

    name = ""
    knows_lists = True  # list pages follow the list-page rule instead
    remembers = False

    def wait(self, page: Page, plan: Plan) -> float:
        """Return the days from the latest fetch to the next. It must not fall as stretch rises."""
        return self.interval(page) * plan.stretch

    def value(self, page: Page, plan: Plan, age: float) -> float:
        """Return the worth of a fetch `age` days after the latest: the price, when just due."""
        return plan.price * age / larger(self.wait(page, plan), plan.shortest)
