"""Finding a source's problems: pure functions of what its crawls have recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord
from freshcrawl.messages import Argument, Message, Template, codes_in, decode, located

IN_A_ROW = 3  # this many articles must fail in the same way before the source is blamed
BLOCKED_IN_A_ROW = 20  # for new pages, of which a healthy site has a few behind a login
TEASER_SHARE = 0.2  # of the articles; a healthy site has a few pages for members only
QUIET_GAPS = 5  # a source is stalled after this many times its usual gap between articles
QUIET_DAYS = 3  # but no sooner than this, which spans a weekend
QUIET_DAYS_UNKNOWN = 30  # when it has given articles on one day only


class ProblemCode(StrEnum):
    """The values appear in JSON output."""

    BROKEN_FILE = "broken_file"
    MISSING_FILE = "missing_file"
    WORSE_PAGES = "worse_pages"
    ROBOTS = "robots"
    BLOCKED = "blocked"
    START_FAILS = "start_fails"
    NO_LINKS = "no_links"
    LIST = "list"
    LOGIN = "login"
    TEASERS = "teasers"
    SELECTOR = "selector"
    ARTICLES_FAIL = "articles_fail"
    NO_ARTICLES = "no_articles"
    STALLED = "stalled"


_PROBLEMS = {
    ProblemCode.BROKEN_FILE: Template("problem_broken_file", "its file has a mistake: {error}"),
    ProblemCode.MISSING_FILE: Template(
        "problem_missing_file", "its file has vanished from {folder}, so nothing crawls it"
    ),
    ProblemCode.WORSE_PAGES: Template(
        "problem_worse_pages",
        "{count} pages have lost much of their text or show another, such as {url}; "
        "their articles stay as they were",
    ),
    ProblemCode.ROBOTS: Template("problem_robots", "robots.txt forbids {url}"),
    ProblemCode.BLOCKED: Template("problem_blocked", "the site blocks us: {detail}"),
    ProblemCode.START_FAILS: Template("problem_start_fails", "the start URL {url} fails: {detail}"),
    ProblemCode.NO_LINKS: Template("problem_no_links", "the start URL {url} has no link to follow"),
    ProblemCode.LOGIN: Template("problem_login", "{detail}"),
    ProblemCode.TEASERS: Template(
        "problem_teasers", "{count} page(s) show a teaser or a login in place of their article"
    ),
    ProblemCode.LIST: Template("problem_list", "the list {url} gives no link: {detail}"),
    ProblemCode.SELECTOR: Template(
        "problem_selector",
        "the selector extract.{key} matched nothing on the last {count} article page(s)",
    ),
    ProblemCode.ARTICLES_FAIL: Template(
        "problem_articles_fail",
        "it has stopped yielding articles: the last {count} that were revisited are {outcome}",
    ),
    ProblemCode.NO_ARTICLES: Template(
        "problem_no_articles", "it has yielded no articles from {count} page(s)"
    ),
    ProblemCode.STALLED: Template(
        "problem_stalled", "it has stopped yielding articles: none for {days} days"
    ),
}
_ADVICE = {
    ProblemCode.BROKEN_FILE: Template("advice_broken_file", "Correct the file."),
    ProblemCode.MISSING_FILE: Template(
        "advice_missing_file", "Put the file back, or run `freshcrawl remove NAME`."
    ),
    ProblemCode.WORSE_PAGES: Template(
        "advice_worse_pages",
        "A cookie or a login may have expired: renew it in the source's file, and crawl. If the "
        "new texts are right, run `freshcrawl review --accept all --source NAME`.",
    ),
    ProblemCode.ROBOTS: Template(
        "advice_robots",
        "Ask the site to allow the user agent freshcrawl, or start from a feed that it allows.",
    ),
    ProblemCode.BLOCKED: Template(
        "advice_blocked",
        "Raise the source's delay, give it the headers or cookies that the site expects, or ask "
        "the site for access.",
    ),
    ProblemCode.START_FAILS: Template(
        "advice_start_fails", "Open it in a browser, and correct start_urls if the site has moved."
    ),
    ProblemCode.NO_LINKS: Template(
        "advice_no_links",
        "Check links.allow, links.deny and links.hosts, or set render = true if scripts build it.",
    ),
    ProblemCode.LOGIN: Template(
        "advice_login",
        "Correct [login], and try it with `freshcrawl preview URL --source NAME`.",
    ),
    ProblemCode.TEASERS: Template(
        "advice_teasers",
        "Give the source a [login] whose account may read them, or leave them out with links.deny.",
    ),
    ProblemCode.LIST: Template(
        "advice_list",
        "Correct that key under [[lists]]. `freshcrawl add URL --dry-run` proposes one.",
    ),
    ProblemCode.SELECTOR: Template(
        "advice_selector",
        "Correct it or remove it, and try it with `freshcrawl preview URL --source NAME`.",
    ),
    ProblemCode.ARTICLES_FAIL: Template(
        "advice_articles_fail", "See what one of them gives now with `freshcrawl preview URL`."
    ),
    ProblemCode.NO_ARTICLES: Template(
        "advice_no_articles",
        "Try an article with `freshcrawl preview URL`, then check links.articles and "
        "extract.content, or set render = true.",
    ),
    ProblemCode.STALLED: Template(
        "advice_stalled",
        "If the site still publishes, its addresses have changed: check start_urls and "
        "links.articles. If not, `freshcrawl pause NAME` silences this.",
    ),
}
_ITS_ARTICLES = Template("its_articles", "its articles")
_REFUSED_IN_A_ROW = Template("refused_in_a_row", "{count} page(s) in a row were refused")


@dataclass(frozen=True)
class HealthProblem:
    """Something that is wrong with a source. `arguments` are those of its code's template."""

    code: ProblemCode
    arguments: Mapping[str, Argument]

    @property
    def message(self) -> Message:
        return _PROBLEMS[self.code](**self.arguments)

    @property
    def advice(self) -> Message:
        return _ADVICE[self.code]()


@dataclass(frozen=True)
class StartPage:
    page: PageRecord
    has_links: bool


def diagnose(
    health: SourceHealth, page_counts: PageCounts, starts: Sequence[StartPage]
) -> list[HealthProblem]:
    """Return problems with a known cause. Only if there is none, report failing or no articles."""
    if health.login_problem:
        return [HealthProblem(ProblemCode.LOGIN, {"detail": decode(health.login_problem)})]
    causes = [*_start_url_problems(starts), *_selector_problems(health, page_counts)]
    if health.barriers >= max(_failure_threshold(page_counts), page_counts.articles * TEASER_SHARE):
        causes.append(HealthProblem(ProblemCode.TEASERS, {"count": health.barriers}))
    return (
        causes
        or list(_fetch_problems(health, page_counts))
        or list(_yield_problems(health, page_counts))
    )


def _start_url_problems(starts: Sequence[StartPage]) -> Iterator[HealthProblem]:
    for start in starts:
        page = start.page
        if page.outcome is Outcome.FORBIDDEN:
            yield HealthProblem(ProblemCode.ROBOTS, {"url": page.url})
        elif page.outcome is Outcome.BLOCKED:
            yield HealthProblem(ProblemCode.BLOCKED, {"detail": located(page.url, page.problem)})
        elif any(code.startswith("list_") for code in codes_in(page.problem)):
            yield HealthProblem(ProblemCode.LIST, {"url": page.url, "detail": page.problem})
        elif page.failures:
            yield HealthProblem(ProblemCode.START_FAILS, {"url": page.url, "detail": page.problem})
        elif page.kind is PageKind.LIST and not (start.has_links or page.has_items):  # a book
            yield HealthProblem(ProblemCode.NO_LINKS, {"url": page.url})


def _failure_threshold(page_counts: PageCounts) -> int:
    return max(1, min(IN_A_ROW, page_counts.articles))


def _selector_problems(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    for key, count in health.missed.items():
        if count >= _failure_threshold(page_counts):
            yield HealthProblem(ProblemCode.SELECTOR, {"key": key, "count": count})


def _fetch_problems(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    counts = {
        outcome: n for outcome, n in health.lost.items() if n >= _failure_threshold(page_counts)
    }
    if health.last_item_at is None:
        refusals = (Outcome.FORBIDDEN, Outcome.BLOCKED)
        counts = {outcome: n for outcome, n in health.denied.items() if outcome in refusals}
    elif health.denied.get(Outcome.BLOCKED, 0) >= BLOCKED_IN_A_ROW:
        counts[Outcome.BLOCKED] = health.denied[Outcome.BLOCKED]
    for outcome, count in counts.items():
        if outcome == Outcome.FORBIDDEN:
            yield HealthProblem(ProblemCode.ROBOTS, {"url": _ITS_ARTICLES()})
        elif outcome == Outcome.BLOCKED:
            yield HealthProblem(ProblemCode.BLOCKED, {"detail": _REFUSED_IN_A_ROW(count=count)})
        elif outcome != Outcome.EXCLUDED:
            yield HealthProblem(ProblemCode.ARTICLES_FAIL, {"count": count, "outcome": outcome})


def _yield_problems(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    if health.crawled_at is None:
        return
    if health.last_item_at is None or health.first_item_at is None:
        if not page_counts.queued:
            yield HealthProblem(ProblemCode.NO_ARTICLES, {"count": page_counts.pages})
        return
    max_quiet_days: float = QUIET_DAYS_UNKNOWN
    if health.item_days > 1:
        gap = (health.last_item_at - health.first_item_at) / DAY / (health.item_days - 1)
        max_quiet_days = max(QUIET_DAYS, QUIET_GAPS * gap)
    quiet = (health.crawled_at - health.last_item_at) / DAY
    if quiet > max_quiet_days:
        yield HealthProblem(ProblemCode.STALLED, {"days": round(quiet)})
