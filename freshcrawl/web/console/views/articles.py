"""The pages that list, find and show articles."""

from starlette.responses import Response

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.gate.maintenance.review import comparison, counts, search
from freshcrawl.web.console.comparison import MarkedPair
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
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
