"""Review: held articles beside their matches, and a person's decisions on them."""

import math

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate.maintenance.review import accept, reject
from freshcrawl.gate.maintenance.verdicts import counts, held
from freshcrawl.web.console.call import Call, Refusal, whole_number
from freshcrawl.web.console.sides import Sides

_PER_PAGE = 10
_SHOWN_CHARACTERS = 8000  # the article's own page shows the rest
_DECISIONS = {"accept": (accept, "accepted"), "reject": (reject, "rejected")}


def show(call: Call) -> Response:
    offset = (call.page_number - 1) * _PER_PAGE
    found = held(call.gate, None, _PER_PAGE, offset)
    # Counting reads the whole catalog again, which a lone short page does not need.
    is_all = not offset and len(found) < _PER_PAGE
    waiting = len(found) if is_all else counts(call.gate)[VerdictKind.REVIEW]
    if offset and offset >= waiting:
        return call.redirect(call.here(page=math.ceil(waiting / _PER_PAGE)))
    return call.render(
        "review.html",
        waiting=waiting,
        cases=[(both.entry, Sides.of(both, _SHOWN_CHARACTERS)) for both in found],
        has_more=offset + _PER_PAGE < waiting,
    )


def decide(call: Call) -> Response:
    """Each id is decided by itself, so that one refusal stops no other."""
    if call.text("decision") not in _DECISIONS:
        raise Refusal(400, "stale_form")
    decision, notice = _DECISIONS[call.text("decision")]
    ids = list(dict.fromkeys(map(whole_number, call.given.getlist("id"))))
    refusals = []
    for entry_id in ids:
        try:
            decision(call.gate, entry_id)
        except ConfigError as error:
            refusals.append(str(error))
    if refusals:
        done = len(ids) - len(refusals)
        raise ConfigError(refusals[0] + (f"; the decision stands for {done} more" if done else ""))
    return call.redirect(call.back, notice if ids else "none_chosen", len(ids))
