"""The full interface that the planner drives. Users' policies are adapted to it."""

import weakref

from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policy import Page, Policy


class BasePolicy(Policy):
    """A policy whose methods, `remember` apart, also take a Page of arrays. See `maths`."""

    name = ""
    knows_lists = True  # list pages follow the list-page rule instead
    follows_edits = False  # saves some of the budget for the pages that a mass edit touched
    remembers = False  # has a `remember` of its own
    own_units = False  # its intervals may be of any scale

    def __init__(self) -> None:
        self._intervals: dict[int, float] = {}

    def wait(self, page: Page, plan: Plan) -> float:
        """Return the days from the latest fetch to the next. It must not fall as stretch rises."""
        return self.unscaled(page) * (plan.unit * plan.stretch)

    def unscaled(self, page: Page) -> float:
        """Return `interval`, computed only once for arrays, on which a replan tries many prices."""
        if isinstance(page.luck, float):
            return self.interval(page)
        key = id(page.luck)
        if key not in self._intervals:
            self._intervals[key] = self.interval(page)
            weakref.finalize(page.luck, self._intervals.pop, key)
        return self._intervals[key]

    def value(self, page: Page, plan: Plan, age: float) -> float:
        """Return the worth of a fetch `age` days after the latest, in the units of the price.

        A policy with no idea of worth ranks pages by how overdue they are.
        """
        return 0.0
