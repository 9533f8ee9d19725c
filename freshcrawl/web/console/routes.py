"""The console's routes, the checks that every request passes, and logging in and out."""

import logging
from collections.abc import Callable
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import message_of
from freshcrawl.web.console import security
from freshcrawl.web.console.context import ConsoleRequest, RequestRefused
from freshcrawl.web.console.security import LOGIN_SECONDS, Login
from freshcrawl.web.console.templating import STATIC_TYPES, static_file
from freshcrawl.web.console.unsent_forms import UnsentForm
from freshcrawl.web.console.views import (
    adding,
    articles,
    crawls,
    duplicates,
    picker,
    review,
    runs,
    settings,
    source_editing,
    sources,
)
from freshcrawl.web.service import bears_token, is_token


def _keep_form(request: ConsoleRequest) -> str:
    """Keep a form that cannot be carried out now, and return its key, or "" if there is none."""
    path, kept = request.path, request.console.unsent_forms
    if request.http.method != "POST" or path == "/logout":
        return ""
    if path in ("/login", "/resend"):
        return request.text("unsent") if request.text("unsent") in kept else ""
    return kept.keep(UnsentForm(path, request.params))


def _resend(request: ConsoleRequest) -> Response:
    """Carry out the kept form that this one names, as if it had just been sent."""
    form = request.console.unsent_forms.take(request.text("unsent"))
    if form is None:
        return request.redirect(request.back_url, "form_gone")
    request.path, request.params = form
    return _show(request, _FORM_VIEWS[form.path])


def _ask_for_token(request: ConsoleRequest, was_wrong: bool = False) -> Response:
    """Show the form in place of the page that was asked for."""
    status = 200 if request.path == "/" else 401
    response = request.render("login.html", status, was_wrong=was_wrong, unsent=_keep_form(request))
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _log_in(request: ConsoleRequest) -> Response:
    token, http = request.console.service.token, request.http
    if not is_token(request.text("token"), token):
        return _ask_for_token(request, was_wrong=True)
    # Behind a TLS proxy only the browser knows the scheme.
    is_https = http.headers.get("origin", http.scope["scheme"]).startswith("https")
    request.login = login = Login.begin(token, request.localizer.now)
    response = _resend(request) if request.text("unsent") else request.redirect(request.back_url)
    response.set_cookie(
        request.login_cookie,
        login.cookie,
        LOGIN_SECONDS,
        secure=is_https,
        httponly=True,
        samesite="lax",
    )
    return response


def _log_out(request: ConsoleRequest) -> Response:
    if request.login:
        request.console.ended_logins.add(request.login.claim)
    response = request.redirect("/")
    response.delete_cookie(request.login_cookie)
    return response


logger = logging.getLogger(__name__)

MAX_FORM_BYTES = 4 * 2**20  # the largest file that may be edited, with every byte escaped
_MAX_FORM_FIELDS = 1000

_View = Callable[[ConsoleRequest], Response]
_FORM_VIEWS: dict[str, _View] = {}  # by path


def _route(path: str, view: _View, method: str = "GET") -> Route:
    async def endpoint(request: Request) -> Response:
        return await _answer(request, view)

    if method == "POST":
        _FORM_VIEWS[path] = view
    return Route(path, endpoint, methods=[method])


async def _answer(http: Request, view: _View) -> Response:
    request = ConsoleRequest(http)
    try:
        if not security.is_our_host(http.headers.get("host", ""), request.console.hosts):
            raise RequestRefused(400, "host")
        if http.method == "POST":
            if security.is_cross_site(http.headers, request.console.hosts):
                raise RequestRefused(403, "cross_site")
            request.params = await _read_form(http)
        response = await run_in_threadpool(_run, request, view)
    except RequestRefused as refusal:
        response = _refused(request, refusal)
    for name, value in security.HEADERS.items():
        response.headers.setdefault(name, value)  # a frame has a policy of its own
    return response


def _refused(request: ConsoleRequest, refusal: RequestRefused) -> Response:
    text = request.localizer(f"refusal.{refusal.key}")
    return request.render("refusal.html", refusal.status, status=refusal.status, text=text)


async def _read_form(request: Request) -> ImmutableMultiDict[str, str]:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                raise RequestRefused(413, "too_large")
        text = body.decode(errors="replace")
        return ImmutableMultiDict(parse_qsl(text, True, max_num_fields=_MAX_FORM_FIELDS))
    except (ValueError, ClientDisconnect):
        raise RequestRefused(413, "too_large") from None


def _run(request: ConsoleRequest, view: _View) -> Response:
    # A browser never adds the token by itself, so a request that has it cannot be forged.
    if view is not _log_in and not bears_token(request.http, request.console.service.token):
        if request.login is None:
            return _ask_for_token(request)
        if request.http.method == "POST" and not request.login.made_form(request.text("form_key")):
            return request.render("unsent.html", 403, unsent=_keep_form(request))
    return _show(request, view)


def _show(request: ConsoleRequest, view: _View) -> Response:
    try:
        with request:
            return view(request)
    except RequestRefused as refusal:
        return _refused(request, refusal)
    except FreshcrawlError as error:
        status = 400 if isinstance(error, ConfigError) else 503
        logger.log(logging.ERROR if status == 503 else logging.DEBUG, "%s", error)
        is_down = status == 503
        unsent = _keep_form(request) if is_down else ""
        return request.render(
            "error.html", status, error=message_of(error), is_down=is_down, unsent=unsent
        )


def _static(request: Request) -> Response:
    name = request.scope["path"].rpartition("/")[2]
    headers = security.HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(static_file(name), headers=headers, media_type=STATIC_TYPES[name])


async def not_found(request: Request, error: Exception) -> Response:
    """Answer an unknown address: for a browser with a page, and for a program with JSON."""
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"reason": "no such route; /api/openapi.json lists them"}, 404)
    return await _answer(request, _missing)


def _missing(request: ConsoleRequest) -> Response:
    raise RequestRefused(404, "missing")


def _go_home(request: ConsoleRequest) -> Response:
    return request.redirect("/")


ROUTES = (
    _route("/", crawls.show_overview),
    _route("/login", _log_in, "POST"),
    _route("/login", _go_home),
    _route("/resend", _resend, "POST"),
    _route("/resend", _go_home),
    _route("/logout", _log_out, "POST"),
    _route("/sources", sources.show_sources),
    _route("/sources/add", adding.start_add, "POST"),
    _route("/sources/add", adding.show_form),
    _route("/sources/access", adding.ask_for_access, "POST"),
    _route("/sources/create", adding.create_source, "POST"),
    _route("/source", source_editing.show_source),
    _route("/source/rules", source_editing.save_rules, "POST"),
    _route("/source/file", source_editing.save_file, "POST"),
    _route("/source/crawl", sources.start_crawl, "POST"),
    _route("/source/pause", sources.pause, "POST"),
    _route("/source/preview", source_editing.start_preview, "POST"),
    _route("/source/picker", source_editing.start_picker, "POST"),
    _route("/source/picker", picker.show_picker),
    _route("/source/copy", picker.show_copy),
    _route("/source/pick", picker.change_rules, "POST"),
    _route("/source/manage", sources.show_managing),
    _route("/source/rename", sources.start_rename, "POST"),
    _route("/source/remove", sources.start_remove, "POST"),
    _route("/schedule", crawls.show_schedule),
    _route("/page", crawls.show_page),
    _route("/articles", articles.show_articles),
    _route("/articles/export", articles.export),
    _route("/article", articles.show_article),
    _route("/article/text", articles.show_text),
    _route("/article/picture", articles.show_picture),
    _route("/article/fetch", articles.fetch_again, "POST"),
    _route("/article/version", runs.show_version),
    _route("/article/restore", runs.restore_version, "POST"),
    _route("/runs", runs.show_runs),
    _route("/run", runs.show_run),
    _route("/run/rollback", runs.start_rollback, "POST"),
    _route("/review", review.show_review),
    _route("/review/decide", review.decide, "POST"),
    _route("/review/undo", review.undo, "POST"),
    _route("/duplicates", duplicates.show_duplicates),
    _route("/duplicates/pair", duplicates.show_pair),
    _route("/duplicates/audit", duplicates.start_audit, "POST"),
    _route("/duplicates/cleanup", duplicates.start_cleanup, "POST"),
    _route("/duplicates/undo", duplicates.start_undo, "POST"),
    _route("/settings", settings.show_settings),
    _route("/settings/cms", settings.submit_cms, "POST"),
    _route("/settings/alerts/add", settings.add_alert, "POST"),
    _route("/settings/alerts/remove", settings.remove_alert, "POST"),
    _route("/settings/alerts/options", settings.save_alert_options, "POST"),
    _route("/settings/alerts/test", settings.send_test, "POST"),
    _route("/task", sources.show_task),
    _route("/task/stop", sources.stop_task, "POST"),
    *(Route(f"/static/{name}", _static) for name in STATIC_TYPES),
)
