"""The articles: each verdict with its reason, found by title or URL."""

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.maintenance.verdicts import comparison, counts, search
from freshcrawl.web.console.call import Call, Refusal, whole_number
from freshcrawl.web.console.sides import Sides
from freshcrawl.web.console.views.schedule import pages_at

_PER_PAGE = 30
_SHOWN_CHARACTERS = 100_000


def show_all(call: Call) -> Response:
    sought, verdict, source = (
        call.text("q"),
        call.choice("verdict", VerdictKind),
        call.text("source"),
    )
    offset = (call.page_number - 1) * _PER_PAGE
    found = search(call.gate, sought, verdict, source or None, _PER_PAGE + 1, offset)
    pages = []
    if sought and not (found or verdict or source or offset):
        # An article that never reached the gate has its reason in the frontier.
        with call.if_available():
            pages = pages_at(call, sought)
    return call.render(
        "articles.html",
        sought=sought,
        verdict=verdict,
        source=source,
        entries=found[:_PER_PAGE],
        has_more=len(found) > _PER_PAGE,
        counts=None if sought or source else counts(call.gate),
        pages=pages,
    )


def show(call: Call) -> Response:
    both = comparison(call.gate, whole_number(call.text("id")))
    if both is None:
        raise Refusal(404, "no_article")
    return call.render("article.html", entry=both.entry, sides=Sides.of(both, _SHOWN_CHARACTERS))
