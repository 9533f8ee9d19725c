"""Each source's state, and what is due next."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.resources.abc import Traversable

from freshcrawl.config.seeds import read_source, source_files
from freshcrawl.config.source import Source
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.catalog_watch import WORSE_STATE
from freshcrawl.crawl.job import FILE_STATE, PAUSED_STATE, REMOVED
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts, PageCounts
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.frontier.queue import Lane
from freshcrawl.messages import Template, joined, message_of
from freshcrawl.monitor.crawl_warnings import errors_and_warnings
from freshcrawl.monitor.health import (
    BROKEN_FILE,
    MISSING_FILE,
    WORSE_PAGES,
    FailedPages,
    HealthProblem,
    ProblemCode,
    StartPage,
    diagnose,
)
from freshcrawl.wording import did_you_mean

_UNKNOWN_SOURCE = Template("no_source_to_pause", 'no source is named "{name}"')
_NO_SOURCES = Template("no_sources_yet", "there are none yet")

_Check = Callable[[Source], None]


class SourceState(StrEnum):
    NEW = "new"  # never crawled
    OK = "ok"
    PAUSED = "paused"
    ATTENTION = "attention"


@dataclass(frozen=True)
class SourceReport:
    """One source's state, problems and counts. Times are Unix seconds."""

    name: str
    state: SourceState
    problems: tuple[HealthProblem, ...]
    has_file: bool
    start_urls: tuple[str, ...]  # the first few, as last crawled
    page_counts: PageCounts
    last_day: Counts
    crawled_at: float | None
    last_article_at: float | None
    next_due: float | None
    warnings: tuple[str, ...] = ()  # worth knowing, but the source works
    articles: int | None = None  # in the CMS; None until `with_articles` has counted them

    @property
    def has_vanished(self) -> bool:
        return any(problem.code is ProblemCode.MISSING_FILE for problem in self.problems)

    @property
    def crawl_arguments(self) -> list[str]:
        if self.name.startswith("site:") and self.start_urls and not self.has_file:
            return ["site", "-a", f"url={self.start_urls[0]}"]
        return [self.name]


@dataclass(frozen=True)
class DuePage:
    page: PageRecord
    lane: Lane | None  # None until it has fallen due and been queued


def source_reports(
    frontier: Frontier,
    seeds_dir: Traversable,
    check: _Check = lambda source: None,
    names: Collection[str] | None = None,
) -> list[SourceReport]:
    """Report on every source that has a file or a page, those that need attention first.

    `check` may raise a ConfigError for a file that is valid but cannot be used with the settings.
    `names` limits the report to those sources.
    """
    files, page_counts = source_files(seeds_dir), frontier.page_counts()
    last_day: defaultdict[str, Counts] = defaultdict(Counts)
    for entry in frontier.hourly_counts(frontier.now() - DAY):
        last_day[entry.source] += entry.counts
    reports = [
        _report(
            frontier,
            name,
            files.get(name),
            page_counts.get(name, PageCounts()),
            last_day[name],
            check,
            seeds_dir,
        )
        for name in sorted(files.keys() | page_counts.keys())
        if names is None or name in names
    ]
    return sorted(reports, key=lambda report: report.state is not SourceState.ATTENTION)


def with_articles(reports: Iterable[SourceReport], counts: Mapping[str, int]) -> list[SourceReport]:
    """Add each source's number of articles in the CMS. Its pages may be more: copies, old URLs."""
    return [replace(report, articles=counts.get(report.name, 0)) for report in reports]


def _report(
    frontier: Frontier,
    name: str,
    files: list[Traversable] | None,
    page_counts: PageCounts,
    last_day: Counts,
    check: _Check,
    seeds_dir: Traversable,
) -> SourceReport:
    health, paused = SourceHealth.load(frontier, name), is_paused(frontier, name)
    pages = frontier.pages(health.start_ids)
    starts = [StartPage(page, bool(frontier.links(page.id).ids)) for page in pages]
    problems = [] if paused else diagnose(health, page_counts, starts, _failed(frontier, health))
    source = None
    if not paused and (worse := frontier.get_state(name, WORSE_STATE)):
        problems.insert(0, WORSE_PAGES(**worse))
    has_vanished = not files and _has_lost_file(frontier, name)
    if has_vanished:
        problems = [MISSING_FILE(folder=str(seeds_dir))]
    elif files:
        try:
            check(source := read_source(name, files))
            if not source.login:  # it may have had one
                problems = [each for each in problems if each.code is not ProblemCode.LOGIN]
        except ConfigError as error:
            problems = [BROKEN_FILE(error=message_of(error))]
    errors, warnings = ([], []) if paused else errors_and_warnings(frontier, name, source)
    problems += [BROKEN_FILE(error=error) for error in errors]
    state = (
        SourceState.PAUSED if paused else SourceState.OK if health.crawled_at else SourceState.NEW
    )
    soonest = next(frontier.waiting(name, NEVER, 1), None)
    next_due = frontier.now() if page_counts.queued else soonest[0].due if soonest else None
    return SourceReport(
        name=name,
        state=SourceState.ATTENTION if problems else state,
        problems=tuple(problems),
        has_file=bool(files),
        start_urls=tuple(page.url for page in pages),
        page_counts=page_counts,
        last_day=last_day,
        crawled_at=health.crawled_at,
        last_article_at=health.last_item_at,
        next_due=None if has_vanished else next_due,
        warnings=tuple(warnings),
    )


def _failed(frontier: Frontier, health: SourceHealth) -> list[FailedPages]:
    return [
        FailedPages(group, selector, sorted(frontier.pages(ids), key=lambda page: page.tried_at))
        for group, selector, ids in health.recent.bad_tallies()
    ]


def _has_lost_file(frontier: Frontier, name: str) -> bool:
    """Tell whether a source that has no file had one, or was being removed."""
    is_removed = frontier.get_state(name, PAUSED_STATE) == REMOVED
    return is_removed or bool(frontier.get_state(name, FILE_STATE))


def crawls_of(
    frontier: Frontier, seeds_dir: Traversable, names: Collection[str | None]
) -> list[list[str]]:
    """Return the arguments of `crawl` for each of these sources that can be crawled."""
    return [
        report.crawl_arguments
        for report in source_reports(frontier, seeds_dir)
        if report.name in names and report.page_counts.pages and not report.has_vanished
    ]


def due_next(frontier: Frontier, sources: Iterable[str], limit: int) -> list[DuePage]:
    """Return the pages that are queued, and then those that fall due soonest."""
    queued, waiting = [], []
    for source in sources:
        if not is_paused(frontier, source):
            queued += [DuePage(*each) for each in frontier.queued(source, limit)]
            waiting += next(frontier.waiting(source, NEVER, limit), [])
    queued.sort(key=lambda each: each.lane or 0)
    waiting.sort(key=lambda page: page.due)
    return [*queued, *(DuePage(page, None) for page in waiting)][:limit]


def is_paused(frontier: Frontier, source: str) -> bool:
    return frontier.get_state(source, PAUSED_STATE) not in (None, REMOVED)


def set_paused(frontier: Frontier, seeds_dir: Traversable, source: str, paused: bool) -> None:
    names = frontier.page_counts().keys() | source_files(seeds_dir).keys()
    if source not in names:
        raise unknown_source(source, names)
    frontier.set_state(source, PAUSED_STATE, paused or None)


def unknown_source(name: str, names: Collection[str]) -> ConfigError:
    advice = did_you_mean(name, names) if names else _NO_SOURCES()
    return ConfigError(joined(_UNKNOWN_SOURCE(name=name), advice))
