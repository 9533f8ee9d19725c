"""Logging in and out."""

from starlette.responses import Response

from freshcrawl.web.access import is_token
from freshcrawl.web.console.call import Call
from freshcrawl.web.console.security import LOGIN_SECONDS, Login


def ask(call: Call, was_wrong: bool = False) -> Response:
    """Show the form in place of the page that was asked for."""
    is_front_door = call.request.scope["path"] == "/"
    response = call.render("login.html", 200 if is_front_door else 401, was_wrong=was_wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def enter(call: Call) -> Response:
    token, request = call.console.service.token, call.request
    if not is_token(call.text("token"), token):
        return ask(call, was_wrong=True)
    # Behind a TLS proxy only the browser knows the scheme.
    is_https = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    cookie = Login.begin(token, call.words.now).cookie
    response = call.redirect(call.back)
    response.set_cookie(
        call.login_cookie, cookie, LOGIN_SECONDS, secure=is_https, httponly=True, samesite="lax"
    )
    return response


def leave(call: Call) -> Response:
    if call.login:
        call.console.ended_logins.add(call.login.claim)
    response = call.redirect("/")
    response.delete_cookie(call.login_cookie)
    return response
