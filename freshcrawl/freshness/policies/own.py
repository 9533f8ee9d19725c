"""A user's own policy, which knows one page at a time and may have bugs."""

import math
from collections.abc import Callable
from typing import Any

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.history import History, Observation
from freshcrawl.freshness.policies.base import BasePolicy
from freshcrawl.freshness.policy import Page, Policy
from freshcrawl.wording import one_line

LARGEST = 1e30  # a history keeps its memo in single precision


class Own(BasePolicy):
    own_units = True

    def __init__(self, name: str, policy: Policy) -> None:
        super().__init__()
        self.name = name
        self.remembers = type(policy).remember is not Policy.remember
        self._policy = policy

    def interval(self, page: Page) -> float:
        if isinstance(page.luck, float):
            return self._one_interval(page)
        import numpy as np

        columns: Any = page
        histories = map(History._make, zip(*(c.tolist() for c in columns.history), strict=True))
        others = (np.broadcast_to(column, columns.luck.shape).tolist() for column in page[1:])
        pages = map(Page._make, zip(histories, *others, strict=True))
        intervals: Any = np.fromiter(map(self._one_interval, pages), float)
        return intervals

    def remember(self, page: Page, seen: Observation) -> float:
        return self._call(self._policy.remember, -LARGEST, page, seen)

    def _one_interval(self, page: Page) -> float:
        return self._call(self._policy.interval, 0.0, page)

    def _call(self, method: Callable[..., Any], least: float, *arguments: Any) -> float:
        where = f"policy {self.name}: {method.__name__}()"
        try:
            result = method(*arguments)
        except Exception as error:
            raise ConfigError(f"{where} raised {one_line(repr(error))}; correct it") from error
        try:
            if math.isnan(result) or (least == 0 and result < 0):
                raise TypeError
        except (TypeError, OverflowError):
            wanted = "a number" if least else "a number of days, 0 or more"
            raise ConfigError(f"{where} returned {one_line(repr(result))}, not {wanted}") from None
        return min(max(float(result), least), LARGEST)
