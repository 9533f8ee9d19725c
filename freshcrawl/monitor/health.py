"""Whether a source is well: pure judgements on what its crawls have recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord

IN_A_ROW = 3  # articles that must fail alike before it is the source's problem and not theirs
BLOCKED_IN_A_ROW = 20  # for new pages, of which a healthy site has a few behind a login
QUIET_GAPS = 5  # a source is stalled after this many times its usual gap between articles
QUIET_DAYS = 3  # but no sooner than this, which spans a weekend
QUIET_DAYS_UNKNOWN = 30  # when it has given articles on one day only


class ProblemCode(StrEnum):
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
    ProblemCode.BROKEN_FILE: ("its file has a mistake: {error}", "Correct the file."),
    ProblemCode.ROBOTS: (
        "robots.txt forbids {url}",
        "Ask the site to allow the user agent freshcrawl, or start from a feed that it allows.",
    ),
    ProblemCode.BLOCKED: (
        "the site blocks us: {detail}",
        "Raise the source's delay, give it the headers or cookies that the site expects, "
        "or ask the site for access.",
    ),
    ProblemCode.START_FAILS: (
        "the start URL {url} fails: {detail}",
        "Open it in a browser, and correct start_urls if the site has moved.",
    ),
    ProblemCode.NO_LINKS: (
        "the start URL {url} has no link to follow",
        "Check links.allow, links.deny and links.hosts, or set render = true if scripts build it.",
    ),
    ProblemCode.SELECTOR: (
        "the selector extract.{key} matched nothing on the last {count} article page(s)",
        "Correct it or remove it, and try it with `freshcrawl preview URL --source NAME`.",
    ),
    ProblemCode.ARTICLES_FAIL: (
        "it has stopped yielding articles: the last {count} that were revisited are {outcome}",
        "See what one of them gives now with `freshcrawl preview URL`.",
    ),
    ProblemCode.NO_ARTICLES: (
        "it has yielded no articles from {count} page(s)",
        "Try an article with `freshcrawl preview URL`, then check links.articles and "
        "extract.content, or set render = true.",
    ),
    ProblemCode.STALLED: (
        "it has stopped yielding articles: none for {days} days",
        "If the site still publishes, its addresses have changed: check start_urls and "
        "links.articles. If not, `freshcrawl pause NAME` silences this.",
    ),
}


@dataclass(frozen=True)
class HealthProblem:
    problem: ProblemCode
    facts: Mapping[str, str | int] = field(default_factory=dict)

    @property
    def message(self) -> str:
        facts = {**self.facts, "url": self.facts.get("url") or "its articles"}
        return _WORDS[self.problem][0].format(**facts)

    @property
    def advice(self) -> str:
        return _WORDS[self.problem][1]


@dataclass(frozen=True)
class StartPage:
    page: PageRecord
    has_links: bool


def diagnose(
    health: SourceHealth, page_counts: PageCounts, starts: Sequence[StartPage]
) -> list[HealthProblem]:
    """Return the causes that can be seen, and the mere symptom only if there is none."""
    causes = [*_of_starts(starts), *_of_selectors(health, page_counts)]
    return causes or list(_of_failures(health, page_counts)) or list(_of_yield(health, page_counts))


def _of_starts(starts: Sequence[StartPage]) -> Iterator[HealthProblem]:
    for start in starts:
        page = start.page
        if page.outcome is Outcome.FORBIDDEN:
            yield HealthProblem(ProblemCode.ROBOTS, {"url": page.url})
        elif page.outcome is Outcome.BLOCKED:
            yield HealthProblem(ProblemCode.BLOCKED, {"detail": f"{page.url}: {page.problem}"})
        elif page.failures:
            yield HealthProblem(ProblemCode.START_FAILS, {"url": page.url, "detail": page.problem})
        elif page.kind is PageKind.LIST and not start.has_links:
            yield HealthProblem(ProblemCode.NO_LINKS, {"url": page.url})


def _enough(page_counts: PageCounts) -> int:
    return max(1, min(IN_A_ROW, page_counts.articles))


def _of_selectors(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    for key, count in health.missed.items():
        if count >= _enough(page_counts):
            yield HealthProblem(ProblemCode.SELECTOR, {"key": key, "count": count})


def _of_failures(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    counts = {outcome: n for outcome, n in health.lost.items() if n >= _enough(page_counts)}
    if health.last_item_at is None:
        refusals = (Outcome.FORBIDDEN, Outcome.BLOCKED)
        counts = {outcome: n for outcome, n in health.denied.items() if outcome in refusals}
    elif health.denied.get(Outcome.BLOCKED, 0) >= BLOCKED_IN_A_ROW:
        counts[Outcome.BLOCKED] = health.denied[Outcome.BLOCKED]
    for outcome, count in counts.items():
        if outcome == Outcome.FORBIDDEN:
            yield HealthProblem(ProblemCode.ROBOTS, {"url": ""})
        elif outcome == Outcome.BLOCKED:
            yield HealthProblem(
                ProblemCode.BLOCKED, {"detail": f"{count} page(s) in a row were refused"}
            )
        elif outcome != Outcome.EXCLUDED:
            yield HealthProblem(ProblemCode.ARTICLES_FAIL, {"count": count, "outcome": outcome})


def _of_yield(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    if health.crawled_at is None:
        return
    if health.last_item_at is None or health.first_item_at is None:
        if not page_counts.queued:
            yield HealthProblem(ProblemCode.NO_ARTICLES, {"count": page_counts.pages})
        return
    patience: float = QUIET_DAYS_UNKNOWN
    if health.item_days > 1:
        gap = (health.last_item_at - health.first_item_at) / DAY / (health.item_days - 1)
        patience = max(QUIET_DAYS, QUIET_GAPS * gap)
    quiet = (health.crawled_at - health.last_item_at) / DAY
    if quiet > patience:
        yield HealthProblem(ProblemCode.STALLED, {"days": round(quiet)})
