"""Sampling and classification."""

from freshcrawl.freshness.maths import either, sqrt
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page

SAMPLE = 0.1  # the share of each section that is fetched once in every mean revisit


class Sampling(BasePolicy):
    """A sample of each section measures it. The rest goes to busy sections' weightiest pages."""

    name = "sampling"

    def wait(self, page: Page, plan: Plan) -> float:
        others = plan.stretch * sqrt(plan.rate / (page.section_rate * page.weight))
        sampled = (page.luck < SAMPLE) & (others > 1)
        return page.revisit * either(sampled, 1.0, others)
