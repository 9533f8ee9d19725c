"""Private: when to revisit each page. All times are in days.

After each fetch, `timing` schedules that one page: `model` adds the fetch to the page's `history`,
and a policy from `policies` (or `lists`, for a list page) gives its next interval. None of these
imports NumPy. Now and then `planner` reads a `table` of all pages and makes a new `plan`, the few
numbers that fit those intervals to the budget. Weights come from `rank` and `hotwords`.

The terms used here:

- budget: the revisits a day of one job.
- mean revisit: pages ÷ budget, the interval that every page would have if all were alike.
- section: a host and the first folder of a path, such as `news.example/sport`.
- threshold: the weighted freshness that a fetch must gain for its page to be due.
- follow-up: a change that comes soon after another, such as a correction.
- early edit: a change that an article gets because it is young. See `aging`.
- mass edit: many pages of one site changing at about the same moment.
"""
