"""The console's addresses, and the checks that every request to them passes."""

import logging
from collections.abc import Callable
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.web.access import bears_token
from freshcrawl.web.console import security
from freshcrawl.web.console.call import Call, Refusal
from freshcrawl.web.console.rendering import STATIC_TYPES, static_file
from freshcrawl.web.console.views import (
    adding,
    articles,
    duplicates,
    login,
    overview,
    review,
    schedule,
    sources,
    tasks,
)

logger = logging.getLogger(__name__)

MAX_FORM_BYTES = 4 * 2**20  # the largest file that may be edited, with every byte escaped
_MAX_FORM_FIELDS = 1000

_View = Callable[[Call], Response]


def _route(path: str, view: _View, method: str = "GET") -> Route:
    async def endpoint(request: Request) -> Response:
        return await _answer(request, view)

    return Route(path, endpoint, methods=[method])


async def _answer(request: Request, view: _View) -> Response:
    call = Call(request)
    try:
        if not security.is_our_host(request.headers.get("host", ""), call.console.hosts):
            raise Refusal(400, "host")
        if request.method == "POST":
            if security.is_cross_site(request.headers, call.console.hosts):
                raise Refusal(403, "cross_site")
            call.given = await _read_form(request)
        response = await run_in_threadpool(_run, call, view)
    except Refusal as refusal:
        text = call.words(f"refusal.{refusal.key}")
        response = call.render("refusal.html", refusal.status, status=refusal.status, text=text)
    response.headers.update(security.HEADERS)
    return response


async def _read_form(request: Request) -> ImmutableMultiDict[str, str]:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                raise Refusal(413, "too_large")
        text = body.decode(errors="replace")
        return ImmutableMultiDict(parse_qsl(text, True, max_num_fields=_MAX_FORM_FIELDS))
    except (ValueError, ClientDisconnect):
        raise Refusal(413, "too_large") from None


def _run(call: Call, view: _View) -> Response:
    # No browser adds the token by itself, so a request that bears it was meant.
    if view is not login.enter and not bears_token(call.request, call.console.service.token):
        if call.login is None:
            return login.ask(call)
        if call.request.method == "POST" and not call.login.made_form(call.text("form_key")):
            raise Refusal(403, "stale_form")
    try:
        with call:
            return view(call)
    except FreshcrawlError as error:
        status = 400 if isinstance(error, ConfigError) else 503
        logger.log(logging.ERROR if status == 503 else logging.DEBUG, "%s", error)
        return call.render("trouble.html", status, error=error, is_down=status == 503)


def _static(request: Request) -> Response:
    name = request.scope["path"].rpartition("/")[2]
    headers = security.HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(static_file(name), headers=headers, media_type=STATIC_TYPES[name])


async def not_found(request: Request, error: Exception) -> Response:
    """Answer an unknown address: for a browser with a page, and for a program with JSON."""
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"reason": "no such route; /api/openapi.json lists them"}, 404)
    return await _answer(request, _missing)


def _missing(call: Call) -> Response:
    raise Refusal(404, "missing")


def _go_home(call: Call) -> Response:
    return call.redirect("/")


ROUTES = (
    _route("/", overview.show),
    _route("/login", login.enter, "POST"),
    _route("/login", _go_home),
    _route("/logout", login.leave, "POST"),
    _route("/sources", sources.show_all),
    _route("/sources/add", adding.study, "POST"),
    _route("/sources/create", adding.create, "POST"),
    _route("/source", sources.show),
    _route("/source/rules", sources.save_rules, "POST"),
    _route("/source/file", sources.save_file, "POST"),
    _route("/source/crawl", sources.crawl, "POST"),
    _route("/source/pause", sources.pause, "POST"),
    _route("/source/preview", sources.preview, "POST"),
    _route("/schedule", schedule.show_all),
    _route("/page", schedule.show),
    _route("/articles", articles.show_all),
    _route("/article", articles.show),
    _route("/review", review.show),
    _route("/review/decide", review.decide, "POST"),
    _route("/duplicates", duplicates.show),
    _route("/duplicates/audit", duplicates.audit, "POST"),
    _route("/duplicates/cleanup", duplicates.clean, "POST"),
    _route("/duplicates/undo", duplicates.undo, "POST"),
    _route("/task", tasks.show),
    _route("/task/stop", tasks.stop, "POST"),
    *(Route(f"/static/{name}", _static) for name in STATIC_TYPES),
)
