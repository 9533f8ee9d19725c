"""The plan that all workers of a job share, and the token bucket that enforces its budget."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property

from freshcrawl.errors import FrontierError
from freshcrawl.freshness.aging import NEWS_CURVE, Curve
from freshcrawl.messages import Template

_NEWER = Template(
    "plan.newer",
    "the frontier holds a plan of version {found}, and this freshcrawl reads version "
    "{known}; upgrade freshcrawl",
)
_DAMAGED = Template("plan.damaged", "the frontier holds a damaged plan; delete it and crawl again")


VERSION = 2
SECOND = 1 / 86400
USUAL_REVISIT = 7.0  # days; the mean revisit when no budget is set
USUAL_SHORTEST = 300 * SECOND
SHORTEST_SHARE = 1 / 10  # of the mean revisit, where a large budget needs less than 5 minutes
LONGEST_REVISITS = 8.0  # no page waits for more than this many mean revisits
PRIOR_REVISITS = 10.0  # until there is evidence, a page changes once in this many mean revisits
SAVED_DAYS = 14.0  # of unspent budget, at most; so no 30 days can spend 1.5 times their share
REPLANS_PER_REVISIT = 3.0  # so that a page is planned for a few times while it waits
LONGEST_MEMORY = 365.0  # days; a page's rate does not stay the same for longer
MEMORY_REVISITS = 50.0  # mean revisits; `Plan.memory` for a crawl that revisits often
FIRST_FOLLOW_UP_STRENGTH = 0.2  # the follow-up strength until there is evidence
FIRST_LIKENESS = 0.5  # until there is evidence; the pages of a real section differ widely
FEWEST_REVISITS = 20  # in one plan's lifetime; fewer give too little evidence for a new one
MIN_SAVED = 2.0  # tokens; with room for only one, every wait would waste some
FIRST_PAGES = 100  # the size assumed of a collection that has not been counted yet
MAX_NAMED = 2000  # sections, and sites, in a plan, which every worker reads every few seconds
# The default policy's threshold with no budget: a page of which nothing is known is visited weekly.
USUAL_THRESHOLD = USUAL_REVISIT / PRIOR_REVISITS / 2
# The threshold with no budget for new articles and their early edits, which cost few visits. A list
# of weight 1 with one new link a day is then visited every 5 hours.
NEWS_THRESHOLD = 0.05
ARCHIVE_REVISITS = 16.0  # the default policy's LONGEST_REVISITS with no budget
_VERSION_1_KEYS = {"echo": "follow_up_strength", "suspects": "due_after_edits"}


@dataclass(frozen=True)
class RevisitBudget:
    """A token bucket that starts empty and fills at the budget's rate. A revisit takes a token."""

    rate: float  # tokens a day
    cap: float  # the most tokens that it holds

    def refilled(self, balance: float, days: float) -> float:
        return min(self.cap, balance + self.rate * max(days, 0.0))

    def wait(self, balance: float) -> float:
        """Return the days until there is a whole token."""
        return max(0.0, (1 - balance) / self.rate)


@dataclass(frozen=True)
class MassEdit:
    """Many pages of one site changed at about the same moment."""

    site: str
    at: float
    share: float  # the share of the site's pages that changed
    section_shares: dict[str, float]  # the same for the sections that have enough samples


def site_of_section(section: str) -> str:
    return section.partition("/")[0]


@dataclass(frozen=True)
class Plan:
    """The few numbers that let each page be scheduled without looking at the others.

    The field names are the keys of the stored JSON, so a change of one needs a new version.
    """

    policy: str
    made: float
    started: float  # when the first plan was made
    budget: float  # revisits a day
    budget_is_derived: bool  # the operator set none, so it follows from the pages
    pages: int
    rate: float  # steady changes a day of a typical page
    likeness: float = FIRST_LIKENESS  # a section's rate counts as this many of a page's changes
    follow_up_strength: float = FIRST_FOLLOW_UP_STRENGTH  # the mean follow-up strength; see `model`
    stretch: float = 1.0  # scales all intervals to the budget; see `threshold`
    unit: float = 1.0  # days in one unit of a user's policy, so that its stretch is near 1 too
    pace: float = 1.0  # planned revisits ÷ actual revisits; corrects a steady error
    usual_rate: float = 1.0  # the mean of the articles' rates, follow-ups included
    freshness: float = 1.0  # estimated share of the weight whose copy was current when made
    section_rates: dict[str, float] = field(default_factory=dict)  # by section, and by site
    edits: tuple[MassEdit, ...] = ()
    due_after_edits: int = 0  # pages that are due only because of those edits
    age_curves: dict[str, Curve] = field(default_factory=dict)  # by section, and by site
    learned_sites: tuple[str, ...] = ()  # those whose curve owes more to evidence than to the prior
    longest_revisits: float = LONGEST_REVISITS

    @classmethod
    def first(cls, policy: str, budget: float | None, now: float = 0.0) -> "Plan":
        """Return a provisional plan, for use until the pages have been counted."""
        daily = budget or FIRST_PAGES / USUAL_REVISIT
        rate = daily / FIRST_PAGES / PRIOR_REVISITS
        return cls(policy, now, now, daily, budget is None, 0, rate, usual_rate=rate)

    @cached_property
    def revisit(self) -> float:
        """The mean revisit: pages ÷ budget, or the week from which a budget was derived."""
        if self.budget_is_derived:
            return USUAL_REVISIT
        return (self.pages or FIRST_PAGES) / self.budget

    @cached_property
    def threshold(self) -> float:
        """The freshness, in weight × days, that a fetch must gain for its page to be due.

        A typical page that seldom changes reaches it after `stretch` mean revisits.
        """
        return self.rate * (self.stretch * self.revisit) ** 2 / 2

    @cached_property
    def early_threshold(self) -> float:
        """The threshold for what a fetch gains by finding an early edit."""
        return NEWS_THRESHOLD if self.budget_is_derived else self.threshold

    @cached_property
    def shortest(self) -> float:
        return min(USUAL_SHORTEST, self.revisit * SHORTEST_SHARE)

    @cached_property
    def longest(self) -> float:
        return self.longest_revisits * self.revisit

    @cached_property
    def memory(self) -> float:
        """The number of days in which old evidence decays by a factor of e."""
        return min(LONGEST_MEMORY, MEMORY_REVISITS * self.revisit)

    @cached_property
    def lifetime(self) -> float:
        """The days after which the plan should be made again."""
        days = max(self.bucket.cap / REPLANS_PER_REVISIT, FEWEST_REVISITS) / self.budget
        return min(days, SAVED_DAYS / REPLANS_PER_REVISIT)

    @cached_property
    def bucket(self) -> RevisitBudget:
        """The token bucket. It holds up to a token for each page, enough for any run from cron."""
        saved = min(self.pages or FIRST_PAGES, self.budget * SAVED_DAYS)
        return RevisitBudget(self.budget, max(MIN_SAVED, saved))

    def section_rate(self, section: str) -> float:
        """Return a section's rate, or its site's if it is new or too small to be listed."""
        rates = self.section_rates
        return rates.get(section) or rates.get(site_of_section(section), self.rate)

    def age_curve(self, section: str) -> Curve:
        """Return a section's curve of early edits, or else its site's, or else that of news."""
        curves = self.age_curves
        return curves.get(section) or curves.get(site_of_section(section), NEWS_CURVE)

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Plan":
        try:
            values = json.loads(text)
            version = values.pop("version")
            if version > VERSION:
                raise FrontierError(_NEWER(found=version, known=VERSION))
            edits = tuple(MassEdit(**edit) for edit in values.pop("edits"))
            curves = {name: tuple(curve) for name, curve in values.pop("age_curves", {}).items()}
            values = {_VERSION_1_KEYS.get(key, key): value for key, value in values.items()}
            learned = tuple(values.pop("learned_sites", ()))
            return cls(**values, edits=edits, age_curves=curves, learned_sites=learned)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise FrontierError(_DAMAGED()) from None
