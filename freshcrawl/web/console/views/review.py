"""The page where an editor accepts or rejects the articles held for review."""

import math

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance.review import accept, counts, held, reject
from freshcrawl.messages import Template, joined, message_of
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.service import parse_id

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
