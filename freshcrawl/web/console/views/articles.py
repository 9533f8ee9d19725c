"""The pages about articles: their verdicts, review, and the audit and cleanup of duplicates."""

import math

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance import cleanup
from freshcrawl.gate.maintenance.audit import last_audit
from freshcrawl.gate.maintenance.review import accept, comparison, counts, held, reject, search
from freshcrawl.messages import Template, joined, message_of
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.tasks import TaskKind
from freshcrawl.web.console.views.crawls import pages_at
from freshcrawl.web.service import parse_id

_ARTICLES_PER_PAGE = 30
_ARTICLE_CHARACTERS = 100_000


def show_articles(request: ConsoleRequest) -> Response:
    query, source = request.text("q"), request.text("source")
    verdict = request.choice("verdict", VerdictKind)
    offset = (request.page_number - 1) * _ARTICLES_PER_PAGE
    found = search(request.gate, query, verdict, source or None, _ARTICLES_PER_PAGE + 1, offset)
    pages = []
    if query and not (found or verdict or source or offset):
        # An article that never reached the gate has its reason in the frontier.
        with request.if_available():
            pages = pages_at(request, query)
    return request.render(
        "articles.html",
        query=query,
        verdict=verdict,
        source=source,
        entries=found[:_ARTICLES_PER_PAGE],
        has_more=len(found) > _ARTICLES_PER_PAGE,
        counts=None if query or source else counts(request.gate),
        pages=pages,
    )


def show_article(request: ConsoleRequest) -> Response:
    found = comparison(request.gate, parse_id(request.text("id")) or 0)
    if found is None:
        raise RequestRefused(404, "no_article")
    return request.render(
        "article.html", entry=found.entry, pair=MarkedPair.of(found, _ARTICLE_CHARACTERS)
    )


_HELD_PER_PAGE = 10
_REVIEW_CHARACTERS = 8000  # the article's own page shows the rest
_OTHERS_DECIDED = Template("others_decided", "the decision stands for {n} more")
_DECISIONS = {"accept": (accept, "accepted"), "reject": (reject, "rejected")}


def show_review(request: ConsoleRequest) -> Response:
    offset = (request.page_number - 1) * _HELD_PER_PAGE
    found = held(request.gate, None, _HELD_PER_PAGE, offset)
    # Counting reads the whole catalog again, which a lone short page does not need.
    is_all = not offset and len(found) < _HELD_PER_PAGE
    waiting = len(found) if is_all else counts(request.gate)[VerdictKind.REVIEW]
    if offset and offset >= waiting:
        return request.redirect(request.url_with(page=math.ceil(waiting / _HELD_PER_PAGE)))
    return request.render(
        "review.html",
        waiting=waiting,
        held=[(each.entry, MarkedPair.of(each, _REVIEW_CHARACTERS)) for each in found],
        has_more=offset + _HELD_PER_PAGE < waiting,
    )


def decide(request: ConsoleRequest) -> Response:
    """Each id is decided by itself, so that one refusal stops no other."""
    if request.text("decision") not in _DECISIONS:
        raise RequestRefused(400, "stale_form")
    decision, notice = _DECISIONS[request.text("decision")]
    ids = list(dict.fromkeys(parse_id(text) or 0 for text in request.params.getlist("id")))
    refusals = []
    for entry_id in ids:
        try:
            decision(request.gate, entry_id)
        except ConfigError as error:
            refusals.append(message_of(error))
    if refusals:
        done = len(ids) - len(refusals)
        raise ConfigError(joined(refusals[0], _OTHERS_DECIDED(n=done)) if done else refusals[0])
    return request.redirect(request.back_url, notice if ids else "none_chosen", len(ids))


_PAIRS_PER_PAGE = 20


def show_duplicates(request: ConsoleRequest) -> Response:
    offset = (request.page_number - 1) * _PAIRS_PER_PAGE
    removable, pairs = cleanup.preview(request.gate, _PAIRS_PER_PAGE, offset)
    return request.render(
        "duplicates.html",
        table=request.gate.target.name,
        audit=last_audit(request.gate),
        removable=removable,
        pairs=pairs,
        has_more=offset + _PAIRS_PER_PAGE < removable,
        backups=cleanup.backups(request.gate),
        running=request.tasks.running(TaskKind.AUDIT),
    )


def start_audit(request: ConsoleRequest) -> Response:
    return request.start_task(TaskKind.AUDIT, request.gate.target.name, "audit", "--json")


def start_cleanup(request: ConsoleRequest) -> Response:
    return request.start_task(
        TaskKind.CLEANUP, request.gate.target.name, "cleanup", "--apply", "--json"
    )


def start_undo(request: ConsoleRequest) -> Response:
    backup = request.text("backup")
    return request.start_task(TaskKind.UNDO, backup, "cleanup", f"--undo={backup}", "--json")
