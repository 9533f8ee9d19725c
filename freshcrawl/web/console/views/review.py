"""The review page, where an editor decides on held articles and undoes decisions."""

import math
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance import deciding, decision_log, review
from freshcrawl.gate.maintenance.deciding import Choice, NotAsSeen
from freshcrawl.gate.maintenance.decision_log import LoggedDecision
from freshcrawl.gate.maintenance.review import Comparison, counts
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import Template, joined, message_of
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.service import parse_id

_HELD_PER_PAGE = 10
_RECENT_DECISIONS = 10
_REVIEW_CHARACTERS = 8000  # the article's own page shows the rest
_DECIDED_COOKIE = "freshcrawl_decided"  # the ids of the decisions that the next page names
_NAMING_PAGES = ("/review", "/duplicates")  # an article's own page shows its verdict
_MAX_NAMED = 100
_OTHERS_DECIDED = Template("others_decided", "the decision stands for {n} more")
_OTHERS_UNDONE = Template("others_undone", "1 other was undone", "{n} others were undone")


def show_review(request: ConsoleRequest) -> Response:
    offset = (request.page_number - 1) * _HELD_PER_PAGE
    found = review.held(request.gate, None, _HELD_PER_PAGE, offset)
    # Counting reads the whole catalog again, which a lone short page does not need.
    is_all = not offset and len(found) < _HELD_PER_PAGE
    waiting = len(found) if is_all else counts(request.gate)[VerdictKind.REVIEW]
    if offset and offset >= waiting:
        return request.redirect(request.url_with(page=math.ceil(waiting / _HELD_PER_PAGE)))
    return render_with_decisions(
        request,
        "review.html",
        waiting=waiting,
        held=_marked(found),
        has_more=offset + _HELD_PER_PAGE < waiting,
        recent=decision_log.latest(request.gate.catalog, _RECENT_DECISIONS),
    )


def render_with_decisions(request: ConsoleRequest, template: str, **values: object) -> Response:
    """Render a page that names, once, the decisions which this browser has just made."""
    cookie = request.http.cookies.get(_DECIDED_COOKIE, "")
    decided: list[LoggedDecision] = []
    if ids := set(filter(None, map(parse_id, cookie.split("-")))):
        since = decision_log.latest(
            request.gate.catalog, decision_log.KEPT_DECISIONS, since=min(ids)
        )
        decided = [each for each in reversed(since) if each.id in ids]
    response = request.render(template, decided=decided, **values)
    if cookie:
        response.delete_cookie(_DECIDED_COOKIE)
    return response


def _marked(found: Iterable[Comparison]) -> list[MarkedPair]:
    return [MarkedPair.of(each, _REVIEW_CHARACTERS) for each in found]


def _ids(request: ConsoleRequest, name: str) -> list[int]:
    """Return the ids in a form, the highest first."""
    return sorted({parse_id(text) or 0 for text in request.params.getlist(name)}, reverse=True)


def decide(request: ConsoleRequest) -> Response:
    """Each id is decided by itself, so that one refusal stops no other.

    An article goes before its match, which would otherwise no longer be as it was shown.
    """
    gate, choice = request.gate, request.choice("decision", Choice)
    if choice is None:
        raise RequestRefused(400, "stale_form")
    if not (ids := _ids(request, "id")):
        return request.redirect(request.back_url, "none_chosen")
    seen = {parse_id(mark.partition(":")[0]): mark for mark in request.params.getlist("seen")}
    decided, stale, refusals = [], [], []
    with gate.catalog.writes.run(RunKind.REVIEW):
        for entry_id in ids:
            try:
                _, decision = deciding.decide(gate, entry_id, choice, seen.get(entry_id))
            except NotAsSeen:
                decision = None
            except ConfigError as error:
                refusals.append(message_of(error))
                continue
            if decision:
                decided.append(decision)
            else:
                stale.append(entry_id)
    if refusals and not stale:
        done = len(decided)
        raise ConfigError(joined(refusals[0], _OTHERS_DECIDED(n=done)) if done else refusals[0])
    if stale:
        found = filter(None, (review.comparison(gate, n) for n in stale[:_HELD_PER_PAGE]))
        values = {"pairs": _marked(found), "decided": decided, "refusals": refusals}
        return request.render("not_decided.html", 409, **values)
    response = request.redirect(request.back_url)
    if urlsplit(request.back_url).path in _NAMING_PAGES:
        named = "-".join(str(each.id) for each in decided[:_MAX_NAMED])
        response.set_cookie(_DECIDED_COOKIE, named, 60, httponly=True)
    return response


def undo(request: ConsoleRequest) -> Response:
    ids, refusals = _ids(request, "decision"), []
    with request.gate.catalog.writes.run(RunKind.REVIEW):
        for decision_id in ids:
            try:
                decision_log.undo(request.gate, decision_id)
            except ConfigError as error:
                refusals.append(message_of(error))
    done = len(ids) - len(refusals)
    if refusals:
        raise ConfigError(joined(refusals[0], _OTHERS_UNDONE(n=done)) if done else refusals[0])
    return request.redirect(request.back_url, "undone" if ids else "none_chosen", done)
