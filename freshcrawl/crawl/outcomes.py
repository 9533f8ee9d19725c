"""Pure functions that make a page's new record from its old one, a visit and the time."""

from dataclasses import replace
from datetime import UTC, time
from zoneinfo import ZoneInfo

from freshcrawl.crawl import backoff
from freshcrawl.crawl.feed_store import feed_key, has_new_feed_fields
from freshcrawl.crawl.meta import FEED_FIELDS
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.scope import Scope
from freshcrawl.crawl.visit import Visit, degree_of_change
from freshcrawl.extract.site import PageFacts
from freshcrawl.freshness.history import Observation
from freshcrawl.frontier.page import LastFetch, Outcome, PageKind, PageRecord
from freshcrawl.messages import problems
from freshcrawl.urls import url_key

KEPT_CHANGES = 64
# A 304 is believed this many times in a row, and up to twice as many. The number depends on the
# page's id, so that a site's pages are not all checked in one run.
TRUSTED_304S = 8
TRUSTED_SECONDS = 90 * backoff.DAY
_TRIES_FOR_A_LOST_ARTICLE = 3
_ANOTHER_TEXT = 0.8  # of the paragraphs differ; even unrelated texts share their closing tags


def needs_full_fetch(page: PageRecord, now: float) -> bool:
    """Whether it is time to fetch a page whole, to check that its host's 304s are right."""
    last = page.last_fetch
    if last is None or last.not_modified < 2:
        return False
    limit = TRUSTED_304S + page.id % TRUSTED_304S
    return last.not_modified >= limit or now - last.downloaded_at > TRUSTED_SECONDS


def proves_304_wrong(before: PageRecord, after: PageRecord) -> bool:
    """Whether a page changed while it kept the validators for which its host answered 304."""
    if after.outcome is not Outcome.CHANGED or not (before.last_fetch and after.last_fetch):
        return False
    old, new = before.last_fetch, after.last_fetch
    if not (
        old.not_modified and old.rules_hash == new.rules_hash and old.validators and new.validators
    ):
        return False
    was, now = old.validators[0], new.validators[0]
    headers_kept = (was.url, was.etag, was.last_modified) == (now.url, now.etag, now.last_modified)
    return headers_kept and was.body_hash != now.body_hash


def has_moved(before: PageRecord, after: PageRecord, visit: Visit) -> bool:
    """Whether to use a redirect's target from now on. For an article, the text must be alike."""
    if not (visit.moved and before.depth and visit.request.method == "GET"):
        return False
    if before.kind is PageKind.ARTICLE and before.last_fetch and after.last_fetch:
        return degree_of_change(before.last_fetch.sketch, after.last_fetch.sketch) < _ANOTHER_TEXT
    return True


def problem_of(page: PageRecord, visit: Visit) -> Problem | None:
    """Return why a visit did not succeed. A maintenance page in an article's place is one cause."""
    if visit.problem or visit.unchanged:
        return visit.problem
    if visit.is_no_article or (visit.parsed and visit.parsed.waits):
        return None
    lost = page.kind is PageKind.ARTICLE and visit.kind is not PageKind.ARTICLE
    if lost and visit.moved:  # sites do this to articles that they have taken down for a while
        return Problem(Outcome.GONE, problems.REDIRECTS_TO_NO_ARTICLE(url=visit.final_url or ""))
    if lost and Scope(visit.source, this_year=0).is_article(visit.final_url or page.url) is False:
        # It is skipped once. From then on it is read for its links, like any other such page.
        excluded = Problem(Outcome.EXCLUDED, problems.NO_LONGER_AN_ARTICLE())
        return None if page.outcome is Outcome.EXCLUDED else excluded
    if lost and page.failures < _TRIES_FOR_A_LOST_ARTICLE:
        return Problem(Outcome.FAILED, problems.ARTICLE_LOST())
    return None


def is_article_gone(page: PageRecord, visit: Visit) -> bool:
    problem = problem_of(page, visit) if page.kind is PageKind.ARTICLE else None
    return problem is not None and problem.outcome is Outcome.GONE


def proves_no_article(page: PageRecord, visit: Visit, rules_hash: str) -> bool:
    """Whether a row that was made of this page is wrong.

    An article that turns into a list under the same rules is more likely a fault of the site.
    """
    parsed = visit.parsed
    if parsed is None or parsed.other_text is not None:
        return parsed is not None
    has_new_rules = page.last_fetch is None or page.last_fetch.rules_hash != rules_hash
    is_elsewhere = page.kind is PageKind.ARTICLE and not _is_at_own_url(page, visit)
    return parsed.is_list and has_new_rules and not (visit.problem or parsed.waits or is_elsewhere)


def _is_at_own_url(page: PageRecord, visit: Visit) -> bool:
    return url_key(visit.final_url or page.url).rstrip("/") == url_key(page.url).rstrip("/")


def while_waiting(page: PageRecord, facts: PageFacts | None, now: float) -> PageRecord:
    """Return a doubtful page as if it had not been fetched. Its verdict will queue it again."""
    outcome = None if page.failures else page.outcome
    return replace(
        page, facts=facts, due=now + backoff.DAY, outcome=outcome, problem="", failures=0
    )


def after_problem(page: PageRecord, problem: Problem, now: float) -> PageRecord:
    """Return the page with a later due time. It keeps the validators of its last good fetch."""
    failures = page.failures + 1 if problem.outcome is page.outcome else 1
    due = now + backoff.page_wait(problem.outcome, failures, page.depth == 0)
    # Otherwise five `all` runs during one bad deployment would retire a whole site.
    if problem.outcome is page.outcome is Outcome.GONE and now < page.due:
        failures, due = page.failures, page.due
    return replace(
        page,
        due=due,
        tried_at=now,
        outcome=problem.outcome,
        problem=problem.message,
        failures=failures,
    )


def after_fetch(
    page: PageRecord, visit: Visit, rules_hash: str, new_links: int, now: float
) -> tuple[PageRecord, Observation]:
    """Return the page with this fetch as its last, and what a policy may learn from the fetch."""
    old = page.last_fetch
    if old and visit.unchanged:
        kind, changed, last = page.kind, False, _unchanged_fetch(old, visit, now)
    else:
        kind, digest = visit.kind, visit.digest.value()
        changed = old is not None and (
            digest != old.digest or (kind is PageKind.LIST and new_links > 0)
        )
        validators = tuple(visit.validators) if visit.validators_complete else ()
        reliable = old is None or _has_reliable_date(old, visit, changed)
        last = LastFetch(validators, rules_hash, digest, visit.digest.sketch(), now, 0, reliable)
        if visit.parsed:
            given = visit.request.meta.get(FEED_FIELDS, {})
            last = last._replace(feed_key=feed_key(visit.parsed.lacking, given))
        if old and changed and has_new_feed_fields(page):  # perhaps only its feed has changed
            changed = [v.body_hash for v in old.validators] != [v.body_hash for v in validators]
    outcome = Outcome.FIRST if old is None else Outcome.CHANGED if changed else Outcome.UNCHANGED
    fetched = replace(
        page,
        kind=kind,
        tried_at=now,
        outcome=outcome,
        problem="",
        failures=0,
        last_fetch=last,
        first_fetched_at=page.first_fetched_at or now,
        changes=(*page.changes, now)[-KEPT_CHANGES:] if changed else page.changes,
        facts=visit.parsed.facts if visit.parsed else page.facts,
        prominent=page.prominent | visit.parsed.prominent if visit.parsed else page.prominent,
    )
    return fetched, _observation(old, fetched, visit, new_links)


def _observation(
    old: LastFetch | None, page: PageRecord, visit: Visit, new_links: int
) -> Observation:
    assert page.last_fetch is not None
    seen = Observation(page.tried_at / backoff.DAY, page.outcome is Outcome.CHANGED)
    if page.kind is PageKind.LIST:
        # Links that a first fetch or new rules find do not show how fast new links arrive.
        return (
            seen._replace(new_links=new_links)
            if old and old.rules_hash == page.last_fetch.rules_hash
            else seen
        )
    if page.history is None:
        seen = seen._replace(published=_published_day(visit), is_new=page.is_new)
    if visit.last_modified and page.last_fetch.reliable_dates and (seen.changed or old is None):
        seen = seen._replace(last_modified=visit.last_modified / backoff.DAY)
    if old and old.digest and seen.changed:
        seen = seen._replace(degree=degree_of_change(old.sketch, page.last_fetch.sketch))
    return seen


def _published_day(visit: Visit) -> float | None:
    """Return when the article was published. A date with no time counts as the end of its day."""
    date, zone = visit.digest.published_at, visit.source.timezone
    if date is None:
        return None
    date = date if date.tzinfo else date.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    return date.timestamp() / backoff.DAY + (date.time() == time())


def _unchanged_fetch(old: LastFetch, visit: Visit, now: float) -> LastFetch:
    if not visit.bodies:
        return old._replace(not_modified=old.not_modified + 1)
    return old._replace(
        validators=tuple(visit.validators),
        downloaded_at=now,
        not_modified=0,
        reliable_dates=_has_reliable_date(old, visit, changed=False),
    )


def _has_reliable_date(old: LastFetch, visit: Visit, changed: bool) -> bool:
    """Whether Last-Modified changed exactly when the page did. An unknown one counts as right."""
    was, now = (
        each[0].last_modified if each else None for each in (old.validators, visit.validators)
    )
    return old.reliable_dates and (was is None or (was != now) == changed)
