"""One request to the console, as a view sees it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import StrEnum
from functools import cached_property
from typing import TypeVar
from urllib.parse import unquote, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.web.console.language import Language, Words, texts, zone_named
from freshcrawl.web.console.rendering import link, templates
from freshcrawl.web.console.security import Login, local_path
from freshcrawl.web.console.state import Console
from freshcrawl.web.console.tasks import TaskKind

_E = TypeVar("_E", bound=StrEnum)
_YEAR_SECONDS = 365 * 86400
_MAX_DIGITS = 15  # so that a page's number times its length fits a 64-bit column
_LANGUAGE_COOKIE = "freshcrawl_language"
_ZONE_COOKIE = "freshcrawl_zone"  # console.js sets it
_NOTICE_COOKIE = "freshcrawl_notice"


class Refusal(Exception):
    """Ends a request with the text `refusal.KEY`."""

    def __init__(self, status: int, key: str) -> None:
        self.status, self.key = status, key


def whole_number(text: str) -> int:
    """Read an id or a page's number. Anything else gives 0."""
    return int(text) if text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS else 0


class Call(ExitStack):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
        self.console = console = Console.of(request)
        self.config, self.gate, self.tasks = console.service.config, console.gate, console.tasks
        self.given: ImmutableMultiDict[str, str] = request.query_params
        """The query of a GET, or the form of a POST."""
        self.troubles: list[str] = []
        zone = zone_named(unquote(request.cookies.get(_ZONE_COOKIE, "")))
        self.words = Words(self._language(), zone, time.time())

    def _language(self) -> Language:
        for code in (self.text("lang"), self.request.cookies.get(_LANGUAGE_COOKIE)):
            if code in tuple(Language):
                return Language(code)
        return Language.preferred(self.request.headers.get("accept-language", ""))

    @property
    def login_cookie(self) -> str:
        """Browsers share cookies among a host's ports, and two consoles must not share one."""
        return f"freshcrawl_login_{(self.request.scope.get('server') or ('', 0))[1]}"

    @cached_property
    def login(self) -> Login | None:
        cookie = self.request.cookies.get(self.login_cookie, "")
        login = Login.resume(cookie, self.console.service.token, self.words.now)
        return login if login and login.claim not in self.console.ended_logins else None

    @cached_property
    def frontier(self) -> Frontier:
        return self.enter_context(closing(self.console.open_frontier()))

    def text(self, name: str) -> str:
        return self.given.get(name, "").replace("\0", "").strip()

    def choice(self, name: str, choices: type[_E]) -> _E | None:
        return next((each for each in choices if each == self.text(name)), None)

    @property
    def page_number(self) -> int:
        return whole_number(self.text("page")) or 1

    @contextmanager
    def if_available(self) -> Iterator[None]:
        """Let the page go on without a store that is down, and say so at its top."""
        try:
            yield
        except FreshcrawlError as error:
            self.troubles.append(str(error))

    def here(self, **changes: object) -> str:
        """Return this page's address with some parameters changed, or with None removed."""
        return link(self.request.scope["path"], **{**self.given, "lang": None, **changes})

    @property
    def back(self) -> str:
        """The page that a form was sent from, or else this one."""
        return local_path(self.text("back") if self.request.method == "POST" else self.here())

    def in_language(self, language: str) -> str:
        return f"{self.back}{'&' if '?' in self.back else '?'}{urlencode({'lang': language})}"

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        key, _, number = self.request.cookies.get(_NOTICE_COOKIE, "").partition(":")
        has_notice = f"notice.{key}" in texts(self.words.language)
        notice = self.words(f"notice.{key}", n=whole_number(number)) if has_notice else None
        html = (
            templates().get_template(template).render(values, c=self, t=self.words, notice=notice)
        )
        response = HTMLResponse(html.encode(errors="replace"), status)
        if key:
            response.delete_cookie(_NOTICE_COOKIE)
        if self.text("lang") == self.words.language:
            response.set_cookie(_LANGUAGE_COOKIE, self.words.language, _YEAR_SECONDS)
        return response

    def redirect(self, path: str, notice: str = "", n: int = 0) -> Response:
        """Go to a page, which shows the text `notice.NOTICE` once."""
        response = RedirectResponse(path, 303)
        if notice:
            response.set_cookie(_NOTICE_COOKIE, f"{notice}:{n}", 60, httponly=True)
        return response

    def start(self, kind: TaskKind, subject: str, *arguments: str, source: str = "") -> Response:
        """Run `freshcrawl ARGUMENTS` in the background, and go to its page."""
        task, is_new = self.tasks.start(kind, subject, source, arguments)
        return self.redirect(link("/task", id=task.id), "" if is_new else "busy")
