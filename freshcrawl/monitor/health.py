"""Finding a source's problems: pure functions of what its crawls have recorded."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.failures import PageGroup
from freshcrawl.crawl.problems import TLS_CODES
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord
from freshcrawl.messages import Argument, Message, Template, codes_in, decode, problems
from freshcrawl.urls import host_of

IN_A_ROW = 3  # teasers, and the failures that the first release counted
BLOCKED_IN_A_ROW = 20  # of the other pages that it counted
TEASER_SHARE = 0.2  # of the articles; a healthy site has a few pages for members only
QUIET_GAPS = 5  # a source is stalled after this many times its usual gap between articles
QUIET_DAYS = 3  # but no sooner than this, which spans a weekend
QUIET_DAYS_UNKNOWN = 30  # when it has given articles on one day only

_DOWN_CODES = {"site_down", "site_fails", "robots_unreadable"}
_REFUSALS = (Outcome.FORBIDDEN, Outcome.BLOCKED)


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
    LEFT_OUT = "left_out"
    UNSTORED = "unstored"
    ARTICLES_FAIL = "articles_fail"
    NO_ARTICLES = "no_articles"
    STALLED = "stalled"


@dataclass(frozen=True)
class HealthProblem:
    """Something that is wrong with a source, and what to do in the console or in its file."""

    code: ProblemCode
    message: Message
    advice: Message
    url: str = ""  # a page that shows it

    def full_advice(self, source: str) -> Message:
        """Return the advice with the command that helps, for a reader who has a terminal."""
        command = _COMMANDS.get(self.code)
        if command is _PREVIEW and source.startswith("site:"):  # it has no file
            command = _PREVIEW_SITE
        if command is None:
            return self.advice
        url = f'"{self.url}"' if _PLAIN_URL.fullmatch(self.url) else "URL"
        return _WITH_COMMAND(advice=self.advice, command=command(name=source, url=url))


@dataclass(frozen=True)
class ProblemType:
    """One thing that can be wrong. Calling it with its message's arguments makes a problem."""

    code: ProblemCode
    message: Template
    advice: Template

    def __call__(self, **arguments: Argument) -> HealthProblem:
        url = str(arguments.get("url", ""))
        return HealthProblem(self.code, self.message(**arguments), self.advice(), url)


BROKEN_FILE = ProblemType(
    ProblemCode.BROKEN_FILE,
    Template("problem_broken_file", "its file has a mistake: {error}"),
    Template("advice_broken_file", "Correct the file."),
)
MISSING_FILE = ProblemType(
    ProblemCode.MISSING_FILE,
    Template("problem_missing_file", "its file has vanished from {folder}, so nothing crawls it"),
    Template("advice_missing_file", "Put the file back, or remove the source."),
)
WORSE_PAGES = ProblemType(
    ProblemCode.WORSE_PAGES,
    Template(
        "problem_worse_pages",
        "{count} pages have lost much of their text or show another, such as {url}; their "
        "articles stay as they were",
    ),
    Template(
        "advice_worse_pages",
        "A cookie or a login may have expired: renew it in the source, and crawl.",
    ),
)
_ROBOTS = ProblemType(
    ProblemCode.ROBOTS,
    Template("problem_robots", "robots.txt forbids {url}"),
    Template(
        "advice_robots",
        "Ask the site to allow the user agent freshcrawl, or start from a feed that it allows.",
    ),
)
_BLOCKED = ProblemType(
    ProblemCode.BLOCKED,
    Template("problem_blocked", "the site blocks us: {url}: {detail}"),
    Template(
        "advice_blocked",
        "Raise the source's delay, give it the headers, cookies or login that the site "
        "expects, or ask the site for access.",
    ),
)
_PAGES_BLOCKED = ProblemType(
    ProblemCode.BLOCKED,
    Template(
        "problem_pages_blocked",
        "the site blocks us: {n:,} page was refused, {url}: {detail}",
        "the site blocks us: {n:,} pages were refused, such as {url}: {detail}",
    ),
    _BLOCKED.advice,
)
_DOWN = ProblemType(
    ProblemCode.START_FAILS,
    Template("problem_down", "{host}: {detail}"),
    Template(
        "advice_down",
        "Crawls keep trying, and catch up when it is back. If it opens in a browser, check "
        "this machine's network and proxy. If it has moved, correct the start URLs.",
    ),
)
_ARTICLES_DOWN = ProblemType(
    ProblemCode.ARTICLES_FAIL,
    Template("problem_articles_down", "its articles are on {host}: {detail}"),
    _DOWN.advice,
)
_START_FAILS = ProblemType(
    ProblemCode.START_FAILS,
    Template("problem_start_fails", "the start URL {url} fails: {detail}"),
    Template(
        "advice_start_fails",
        "Open it in a browser, and correct the start URLs if the site has moved.",
    ),
)
_NO_LINKS = ProblemType(
    ProblemCode.NO_LINKS,
    Template("problem_no_links", "the start URL {url} has no link to follow"),
    Template(
        "advice_no_links",
        "Check links.allow, links.deny and links.hosts, or set render = true if scripts build "
        "the page.",
    ),
)
_UNLINKED = ProblemType(
    ProblemCode.NO_LINKS,
    Template(
        "problem_unlinked",
        "the start URL {url} no longer links to any article that the source may follow",
    ),
    _NO_LINKS.advice,
)
_LOGIN = ProblemType(
    ProblemCode.LOGIN,
    Template("problem_login", "{detail}"),
    Template("advice_login", "Correct the source's [login], then preview an article."),
)
_TEASERS = ProblemType(
    ProblemCode.TEASERS,
    Template(
        "problem_teasers",
        "{n:,} page shows a teaser or a login in place of its article",
        "{n:,} pages show a teaser or a login in place of their article",
    ),
    Template(
        "advice_teasers",
        "Renew the source's cookies or give it a [login] whose account may read them, "
        "or leave them out with links.deny.",
    ),
)
_LIST = ProblemType(
    ProblemCode.LIST,
    Template("problem_list", "the list {url} gives no link: {detail}"),
    Template("advice_list", "Correct that key under [[lists]]."),
)
_SELECTOR = ProblemType(
    ProblemCode.SELECTOR,
    Template(
        "problem_selector",
        "the selector extract.{key} matched nothing on the last article",
        "the selector extract.{key} matched nothing on the last {n:,} articles",
    ),
    Template(
        "advice_selector",
        "The site has probably changed its layout. Correct or clear the selector, then preview "
        "an article.",
    ),
)
_LEFT_OUT = ProblemType(
    ProblemCode.LEFT_OUT,
    Template(
        "problem_left_out",
        "{n:,} articles are at addresses that links.articles does not match, such as {url}, so "
        "they are not stored",
    ),
    Template(
        "advice_left_out",
        "The site has probably changed its addresses: add the new ones to links.articles, and "
        "crawl. If you do not want these articles, add them to links.deny.",
    ),
)
_UNSTORED = ProblemType(
    ProblemCode.UNSTORED,
    Template(
        "problem_unstored",
        "{n:,} article could not be stored, {url}: {detail}",
        "{n:,} articles could not be stored, such as {url}: {detail}",
    ),
    Template(
        "advice_unstored",
        "Remove that cause in the CMS or in the settings. The next crawl tries them again.",
    ),
)
_ARTICLES_FAIL = ProblemType(
    ProblemCode.ARTICLES_FAIL,
    Template(
        "problem_articles_fail",
        "it has stopped yielding articles: {n:,} page failed, {url}: {detail}",
        "it has stopped yielding articles: {n:,} pages failed, such as {url}: {detail}",
    ),
    Template(
        "advice_articles_fail",
        "Open that page in a browser, and preview it to see what a crawl gets. If its layout "
        "is new, set extract.content.",
    ),
)
_REVISITS_FAIL = ProblemType(
    ProblemCode.ARTICLES_FAIL,
    Template(
        "problem_revisits_fail",
        "it has stopped yielding articles: the last {n:,} that were revisited failed",
    ),
    Template("advice_revisits_fail", "Preview one of them to see what it gives now."),
)
_PAGES_REFUSED = ProblemType(
    ProblemCode.BLOCKED,
    Template(
        "problem_pages_refused",
        "the site blocks us: {n:,} page was refused",
        "the site blocks us: {n:,} pages in a row were refused",
    ),
    _BLOCKED.advice,
)
_ARTICLES_FORBIDDEN = ProblemType(
    ProblemCode.ROBOTS,
    Template("problem_articles_forbidden", "robots.txt forbids its articles"),
    _ROBOTS.advice,
)
_NO_ARTICLES = ProblemType(
    ProblemCode.NO_ARTICLES,
    Template(
        "problem_no_articles",
        "it has yielded no articles from {n:,} page",
        "it has yielded no articles from {n:,} pages",
    ),
    Template(
        "advice_no_articles",
        "Preview an article, then check links.articles and extract.content, or set render = true.",
    ),
)
_STALLED = ProblemType(
    ProblemCode.STALLED,
    Template("problem_stalled", "it has stopped yielding articles: none for {days} days"),
    Template(
        "advice_stalled",
        "If the site still publishes, its addresses have changed: check the start URLs and "
        "links.articles. If it does not, pause the source.",
    ),
)

# These say why pages fail. Any other problem of pages is reported only in their absence.
_CAUSES = (ProblemCode.SELECTOR, ProblemCode.LEFT_OUT, ProblemCode.UNSTORED)
_NO_ARTICLE_ON_IT = Template("problem_no_article_on_it", "no article was found on it")
_WITH_COMMAND = Template("advice_with_command", "{advice} {command}")
_PLAIN_URL = re.compile(r"[\w:/?&=%.,;+~@-]+")  # no shell gives these a meaning inside quotes
_PREVIEW = Template("command_preview", "To preview: `freshcrawl preview {url} --source {name}`.")
_COMMANDS = {
    ProblemCode.MISSING_FILE: Template(
        "command_remove", "To remove it: `freshcrawl remove {name}`."
    ),
    ProblemCode.WORSE_PAGES: Template(
        "command_accept",
        "If the new texts are right, run `freshcrawl review --accept all --source {name}`.",
    ),
    ProblemCode.LIST: Template("command_add", "`freshcrawl add URL --dry-run` proposes one."),
    ProblemCode.STALLED: Template("command_pause", "To pause it: `freshcrawl pause {name}`."),
    ProblemCode.LOGIN: _PREVIEW,
    ProblemCode.SELECTOR: _PREVIEW,
    ProblemCode.ARTICLES_FAIL: _PREVIEW,
    ProblemCode.NO_ARTICLES: _PREVIEW,
}
_PREVIEW_SITE = Template("command_preview_site", "To preview: `freshcrawl preview {url}`.")


@dataclass(frozen=True)
class StartPage:
    page: PageRecord
    has_links: bool


@dataclass(frozen=True)
class FailedPages:
    """The pages of one of `RecentFailures.bad_tallies`, as they are now, the latest last."""

    group: PageGroup
    selector: str
    pages: Sequence[PageRecord]


def diagnose(
    health: SourceHealth,
    page_counts: PageCounts,
    starts: Sequence[StartPage],
    failed: Sequence[FailedPages] = (),
) -> list[HealthProblem]:
    """Return problems with a known cause. Only if there is none, report failing or no articles."""
    if health.login_problem:
        return [_LOGIN(detail=decode(health.login_problem))]
    causes = list(dict.fromkeys(_start_url_problems(starts)))
    if starts and all(start.page.failures for start in starts):
        return causes  # the other pages fail for the same reason
    if health.barriers >= max(_failure_threshold(page_counts), page_counts.articles * TEASER_SHARE):
        causes.append(_TEASERS(n=health.barriers))
    found = [
        problem
        for each in sorted(failed, key=lambda each: -len(each.pages))
        if (problem := _problem_of_pages(each, health, page_counts))
    ]
    found += _first_release_problems(health, page_counts)
    for problem in found:  # one for each code, from the most pages
        if problem.code in _CAUSES and all(problem.code is not each.code for each in causes):
            causes.append(problem)
    found.sort(key=lambda problem: problem.code is ProblemCode.NO_LINKS)
    return causes or found[:1] or list(_yield_problems(health, page_counts))


def _start_url_problems(starts: Sequence[StartPage]) -> Iterator[HealthProblem]:
    for start in starts:
        page = start.page
        if page.outcome is Outcome.FORBIDDEN:
            yield _ROBOTS(url=page.url)
        elif page.outcome is Outcome.BLOCKED:
            yield _BLOCKED(url=page.url, detail=page.problem)
        elif any(code.startswith("list_") for code in codes_in(page.problem)):
            yield _LIST(url=page.url, detail=page.problem)
        elif outage := _outage(page):
            yield _DOWN(host=host_of(page.url), detail=outage)
        elif page.failures:
            yield _START_FAILS(url=page.url, detail=page.problem)
        elif page.kind is PageKind.LIST and not (start.has_links or page.has_items):  # a book
            yield _NO_LINKS(url=page.url)


def _outage(page: PageRecord) -> str | None:
    """Return the words for a page whose site did not answer. A certificate has its own advice."""
    codes = codes_in(page.problem)
    if page.outcome is not Outcome.UNREACHABLE or codes & {*TLS_CODES, "login_failed"}:
        return None
    return page.problem if codes & _DOWN_CODES else problems.SITE_DOWN(cause=page.problem)


def _problem_of_pages(
    failed: FailedPages, health: SourceHealth, page_counts: PageCounts
) -> HealthProblem | None:
    """Name the commonest cause, if enough of the pages still fail."""
    least = health.recent.least(failed.group, failed.selector, page_counts.articles)
    pages = [page for page in failed.pages if page.outcome not in (Outcome.EXCLUDED, Outcome.MOVED)]
    if failed.selector:
        is_enough = len(pages) >= least
        return (
            _SELECTOR(key=failed.selector, n=len(pages), url=pages[-1].url) if is_enough else None
        )
    if failed.group is PageGroup.UNLINKED:
        return _UNLINKED(url=pages[-1].url) if pages and not page_counts.queued else None
    # Another worker may have fetched some of them since.
    is_list = failed.group is PageGroup.OTHER
    pages = [page for page in pages if page.failures or not (page.has_items or is_list)]
    # After one such failure the rest of the host's pages wait, so they cannot be counted.
    if page_counts.queued and (down := [p for p in pages if codes_in(p.problem) & _DOWN_CODES]):
        return _ARTICLES_DOWN(host=host_of(down[-1].url), detail=down[-1].problem)
    if len(pages) < least:
        return None
    if failed.group is PageGroup.LEFT_OUT:
        return _LEFT_OUT(n=len(pages), url=pages[-1].url)
    [(cause, n)] = Counter((page.outcome, page.problem) for page in pages).most_common(1)
    page = next(page for page in reversed(pages) if (page.outcome, page.problem) == cause)
    if page.problem == problems.CONTENT_SELECTOR_MISSED():
        return _SELECTOR(key="content", n=n, url=page.url)
    if page.problem == problems.BARRIER():
        return _TEASERS(n=n) if n >= IN_A_ROW else None
    if page.outcome is Outcome.FORBIDDEN:
        return _ROBOTS(url=page.url)
    n = sum(each.outcome is page.outcome for each in pages)
    if page.outcome is Outcome.BLOCKED:
        return _PAGES_BLOCKED(n=n, url=page.url, detail=page.problem)
    if page.outcome is Outcome.UNSTORED:
        return _UNSTORED(n=n, url=page.url, detail=page.problem)
    if len(pages) == 1 and not page_counts.articles:  # one dead link does not explain that
        return None
    return _ARTICLES_FAIL(n=len(pages), url=page.url, detail=page.problem or _NO_ARTICLE_ON_IT())


def _failure_threshold(page_counts: PageCounts) -> int:
    return max(1, min(IN_A_ROW, page_counts.articles))


def _first_release_problems(
    health: SourceHealth, page_counts: PageCounts
) -> Iterator[HealthProblem]:
    least = _failure_threshold(page_counts)
    yield from (_SELECTOR(key=key, n=n) for key, n in health.missed.items() if n >= least)
    counts = {outcome: n for outcome, n in health.lost.items() if n >= least}
    if health.last_item_at is None:
        counts = {outcome: n for outcome, n in health.denied.items() if outcome in _REFUSALS}
    elif health.denied.get(Outcome.BLOCKED, 0) >= BLOCKED_IN_A_ROW:
        counts[Outcome.BLOCKED] = health.denied[Outcome.BLOCKED]
    for outcome, n in counts.items():
        if outcome == Outcome.FORBIDDEN:
            yield _ARTICLES_FORBIDDEN()
        elif outcome != Outcome.EXCLUDED:
            yield (_PAGES_REFUSED if outcome == Outcome.BLOCKED else _REVISITS_FAIL)(n=n)


def _yield_problems(health: SourceHealth, page_counts: PageCounts) -> Iterator[HealthProblem]:
    if health.crawled_at is None:
        return
    if health.last_item_at is None or health.first_item_at is None:
        if not page_counts.queued:
            yield _NO_ARTICLES(n=page_counts.pages)
        return
    max_quiet_days: float = QUIET_DAYS_UNKNOWN
    if health.item_days > 1:
        gap = (health.last_item_at - health.first_item_at) / DAY / (health.item_days - 1)
        max_quiet_days = max(QUIET_DAYS, QUIET_GAPS * gap)
    quiet = (health.crawled_at - health.last_item_at) / DAY
    if quiet > max_quiet_days:
        yield _STALLED(days=round(quiet))
