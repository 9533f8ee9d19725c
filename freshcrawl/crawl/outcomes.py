"""What a visit makes of a page: pure decisions from the old record, the visit and the time."""

from dataclasses import replace

from freshcrawl.crawl import backoff
from freshcrawl.crawl.problems import Problem
from freshcrawl.crawl.visit import Visit, degree_of_change
from freshcrawl.freshness.history import Observation
from freshcrawl.frontier.page import LastFetch, Outcome, PageKind, PageRecord
from freshcrawl.messages import problems

KEPT_CHANGES = 64
# A 304 is taken on trust this many times in a row, and up to twice as many, by the page's id, so
# that a site's pages are not all checked in one run.
TRUSTED_304S = 8
TRUSTED_SECONDS = 90 * backoff.DAY
_TRIES_FOR_A_LOST_ARTICLE = 3
_ANOTHER_TEXT = 0.8  # of the paragraphs differ; even unrelated texts share their closing tags


def is_checked(page: PageRecord, now: float) -> bool:
    """Whether it is time to fetch a page whole, to see if its host's 304s tell the truth."""
    copy = page.last_fetch
    if copy is None or copy.not_modified < 2:
        return False
    limit = TRUSTED_304S + page.id % TRUSTED_304S
    return copy.not_modified >= limit or now - copy.downloaded_at > TRUSTED_SECONDS


def caught_lying(before: PageRecord, after: PageRecord) -> bool:
    """Whether a page changed under the very validators that its host had been confirming."""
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
    """Whether to ask at a redirect's end from now on. A notice in an article's place is no move."""
    if not (visit.moved and before.depth and visit.request.method == "GET"):
        return False
    if before.kind is PageKind.ARTICLE and before.last_fetch and after.last_fetch:
        return degree_of_change(before.last_fetch.sketch, after.last_fetch.sketch) < _ANOTHER_TEXT
    return True


def fault_of(page: PageRecord, visit: Visit) -> Problem | None:
    """Return why a visit did not succeed. A maintenance page in an article's place is one cause."""
    if visit.fault or visit.same:
        return visit.fault
    lost = page.kind is PageKind.ARTICLE and visit.kind is not PageKind.ARTICLE
    if lost and visit.moved:  # sites do this to articles that they have taken down for a while
        return Problem(Outcome.GONE, problems.REDIRECTS_TO_NO_ARTICLE(url=visit.final_url or ""))
    if lost and page.failures < _TRIES_FOR_A_LOST_ARTICLE:
        return Problem(Outcome.FAILED, problems.ARTICLE_LOST())
    return None


def after_fault(page: PageRecord, fault: Problem, now: float) -> PageRecord:
    """Return the page backed off. Its copy stays, so nothing of this visit is vouched for."""
    failures = page.failures + 1 if fault.outcome is page.outcome else 1
    due = now + backoff.page_wait(fault.outcome, failures, page.depth == 0)
    # Else five `all` runs during one bad deployment would retire a whole site.
    if fault.outcome is page.outcome is Outcome.GONE and now < page.due:
        failures, due = page.failures, page.due
    return replace(
        page, due=due, tried_at=now, outcome=fault.outcome, problem=fault.message, failures=failures
    )


def after_fetch(
    page: PageRecord, visit: Visit, stamp: str, new_links: int, now: float
) -> tuple[PageRecord, Observation]:
    """Return the page with its new copy, and what a policy may learn from the fetch."""
    old = page.last_fetch
    if old and visit.same:
        kind, changed, copy = page.kind, False, _confirmed(old, visit, now)
    else:
        kind, digest = visit.kind, visit.digest.value()
        changed = old is not None and (
            digest != old.digest or (kind is PageKind.LIST and new_links > 0)
        )
        answers = tuple(visit.answers) if visit.reusable else ()
        honest = old is None or _has_honest_date(old, visit, changed)
        copy = LastFetch(answers, stamp, digest, visit.digest.sketch(), now, 0, honest)
    outcome = Outcome.FIRST if old is None else Outcome.CHANGED if changed else Outcome.UNCHANGED
    fetched = replace(
        page,
        kind=kind,
        tried_at=now,
        outcome=outcome,
        problem="",
        failures=0,
        last_fetch=copy,
        first_fetched_at=page.first_fetched_at or now,
        changes=(*page.changes, now)[-KEPT_CHANGES:] if changed else page.changes,
        prominent=page.prominent | visit.findings.prominent if visit.findings else page.prominent,
    )
    return fetched, _observation(old, fetched, visit, new_links)


def _observation(
    old: LastFetch | None, page: PageRecord, visit: Visit, new_links: int
) -> Observation:
    assert page.last_fetch is not None
    seen = Observation(page.tried_at / backoff.DAY, page.outcome is Outcome.CHANGED)
    if page.kind is PageKind.LIST:
        # Links that a first reading or new rules turn up say nothing of how fast they arrive.
        return (
            seen._replace(new_links=new_links)
            if old and old.rules_hash == page.last_fetch.rules_hash
            else seen
        )
    if visit.last_modified and page.last_fetch.reliable_dates and (seen.changed or old is None):
        seen = seen._replace(last_modified=visit.last_modified / backoff.DAY)
    if old and old.digest and seen.changed:
        seen = seen._replace(degree=degree_of_change(old.sketch, page.last_fetch.sketch))
    return seen


def _confirmed(old: LastFetch, visit: Visit, now: float) -> LastFetch:
    if not visit.bodies:
        return old._replace(not_modified=old.not_modified + 1)
    return old._replace(
        validators=tuple(visit.answers),
        downloaded_at=now,
        not_modified=0,
        reliable_dates=_has_honest_date(old, visit, changed=False),
    )


def _has_honest_date(old: LastFetch, visit: Visit, changed: bool) -> bool:
    """Whether Last-Modified has moved just when the page did. One that was not kept is no proof."""
    was, now = (each[0].last_modified if each else None for each in (old.validators, visit.answers))
    return old.reliable_dates and (was is None or (was != now) == changed)
