"""Whether a source is well: pure judgements on what its crawls have recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from freshcrawl.crawl.reporting.vitals import Vitals
from freshcrawl.crawl.visits.backoff import DAY
from freshcrawl.frontier.page import Outcome, Page, PageKind
from freshcrawl.frontier.tally import Census

IN_A_ROW = 3  # articles that must fail alike before it is the source's problem and not theirs
BLOCKED_IN_A_ROW = 20  # for new pages, of which a healthy site has a few behind a login
QUIET_GAPS = 5  # a source is stalled after this many times its usual gap between articles
QUIET_DAYS = 3  # but no sooner than this, which spans a weekend
QUIET_DAYS_UNKNOWN = 30  # when it has given articles on one day only


class Problem(StrEnum):
    """The values appear in JSON output. Each comment lists the facts that come with it."""

    BROKEN_FILE = "broken_file"  # error
    ROBOTS = "robots"  # url, which is empty if the start URLs are allowed
    BLOCKED = "blocked"  # detail
    START_FAILS = "start_fails"  # url, detail
    NO_LINKS = "no_links"  # url
    SELECTOR = "selector"  # key, count
    ARTICLES_FAIL = "articles_fail"  # count, outcome
    NO_ARTICLES = "no_articles"  # count
    STALLED = "stalled"  # days


_WORDS = {
    Problem.BROKEN_FILE: ("its file has a mistake: {error}", "Correct the file."),
    Problem.ROBOTS: (
        "robots.txt forbids {url}",
        "Ask the site to allow the user agent freshcrawl, or start from a feed that it allows.",
    ),
    Problem.BLOCKED: (
        "the site blocks us: {detail}",
        "Raise the source's delay, give it the headers or cookies that the site expects, "
        "or ask the site for access.",
    ),
    Problem.START_FAILS: (
        "the start URL {url} fails: {detail}",
        "Open it in a browser, and correct start_urls if the site has moved.",
    ),
    Problem.NO_LINKS: (
        "the start URL {url} has no link to follow",
        "Check links.allow, links.deny and links.hosts, or set render = true if scripts build it.",
    ),
    Problem.SELECTOR: (
        "the selector extract.{key} matched nothing on the last {count} article page(s)",
        "Correct it or remove it, and try it with `freshcrawl preview URL --source NAME`.",
    ),
    Problem.ARTICLES_FAIL: (
        "it has stopped yielding articles: the last {count} that were revisited are {outcome}",
        "See what one of them gives now with `freshcrawl preview URL`.",
    ),
    Problem.NO_ARTICLES: (
        "it has yielded no articles from {count} page(s)",
        "Try an article with `freshcrawl preview URL`, then check links.articles and "
        "extract.content, or set render = true.",
    ),
    Problem.STALLED: (
        "it has stopped yielding articles: none for {days} days",
        "If the site still publishes, its addresses have changed: check start_urls and "
        "links.articles. If not, `freshcrawl pause NAME` silences this.",
    ),
}


@dataclass(frozen=True)
class Finding:
    problem: Problem
    facts: Mapping[str, str | int] = field(default_factory=dict)

    @property
    def message(self) -> str:
        facts = {**self.facts, "url": self.facts.get("url") or "its articles"}
        return _WORDS[self.problem][0].format(**facts)

    @property
    def advice(self) -> str:
        return _WORDS[self.problem][1]


@dataclass(frozen=True)
class Start:
    page: Page
    has_links: bool


def diagnose(vitals: Vitals, census: Census, starts: Sequence[Start]) -> list[Finding]:
    """Return the causes that can be seen, and the mere symptom only if there is none."""
    causes = [*_of_starts(starts), *_of_selectors(vitals, census)]
    return causes or list(_of_failures(vitals, census)) or list(_of_yield(vitals, census))


def _of_starts(starts: Sequence[Start]) -> Iterator[Finding]:
    for start in starts:
        page = start.page
        if page.outcome is Outcome.FORBIDDEN:
            yield Finding(Problem.ROBOTS, {"url": page.url})
        elif page.outcome is Outcome.BLOCKED:
            yield Finding(Problem.BLOCKED, {"detail": f"{page.url}: {page.problem}"})
        elif page.failures:
            yield Finding(Problem.START_FAILS, {"url": page.url, "detail": page.problem})
        elif page.kind is PageKind.LIST and not start.has_links:
            yield Finding(Problem.NO_LINKS, {"url": page.url})


def _enough(census: Census) -> int:
    return max(1, min(IN_A_ROW, census.articles))


def _of_selectors(vitals: Vitals, census: Census) -> Iterator[Finding]:
    for key, count in vitals.missed.items():
        if count >= _enough(census):
            yield Finding(Problem.SELECTOR, {"key": key, "count": count})


def _of_failures(vitals: Vitals, census: Census) -> Iterator[Finding]:
    counts = {outcome: n for outcome, n in vitals.lost.items() if n >= _enough(census)}
    if vitals.last_item_at is None:
        refusals = (Outcome.FORBIDDEN, Outcome.BLOCKED)
        counts = {outcome: n for outcome, n in vitals.denied.items() if outcome in refusals}
    elif vitals.denied.get(Outcome.BLOCKED, 0) >= BLOCKED_IN_A_ROW:
        counts[Outcome.BLOCKED] = vitals.denied[Outcome.BLOCKED]
    for outcome, count in counts.items():
        if outcome == Outcome.FORBIDDEN:
            yield Finding(Problem.ROBOTS, {"url": ""})
        elif outcome == Outcome.BLOCKED:
            yield Finding(Problem.BLOCKED, {"detail": f"{count} page(s) in a row were refused"})
        elif outcome != Outcome.EXCLUDED:
            yield Finding(Problem.ARTICLES_FAIL, {"count": count, "outcome": outcome})


def _of_yield(vitals: Vitals, census: Census) -> Iterator[Finding]:
    if vitals.crawled_at is None:
        return
    if vitals.last_item_at is None or vitals.first_item_at is None:
        if not census.queued:
            yield Finding(Problem.NO_ARTICLES, {"count": census.pages})
        return
    patience: float = QUIET_DAYS_UNKNOWN
    if vitals.item_days > 1:
        gap = (vitals.last_item_at - vitals.first_item_at) / DAY / (vitals.item_days - 1)
        patience = max(QUIET_DAYS, QUIET_GAPS * gap)
    quiet = (vitals.crawled_at - vitals.last_item_at) / DAY
    if quiet > patience:
        yield Finding(Problem.STALLED, {"days": round(quiet)})
