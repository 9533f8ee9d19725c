"""What a view is given: the state of the whole console, and of one request."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import StrEnum
from functools import cached_property
from typing import Self, TypeVar, cast
from urllib.parse import unquote

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from freshcrawl.config.stores import open_frontier
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.messages import message_of
from freshcrawl.messages.translation import Language
from freshcrawl.monitor.activity import ActivityReader, plans
from freshcrawl.monitor.report import source_reports
from freshcrawl.web.console.localizer import Localizer, preferred_language, zone_named
from freshcrawl.web.console.security import Login, host_name, local_path
from freshcrawl.web.console.tasks import TaskKind, TaskRunner
from freshcrawl.web.console.templating import link, templates
from freshcrawl.web.console.texts import TEXTS
from freshcrawl.web.console.unsent_forms import UnsentForms
from freshcrawl.web.service import Service, parse_id


class Console:
    """What all requests share: the gate, the background tasks and the logins that were ended."""

    def __init__(self, service: Service, hosts: Iterable[str] = ()) -> None:
        self.service = service
        self.hosts = {host_name(each) for each in (*service.config.console_hosts, *hosts)} - {""}
        self.tasks = TaskRunner(service.settings)
        self.activity = ActivityReader()
        self.ended_logins: set[str] = set()
        self.unsent_forms = UnsentForms()

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        return cast(Self, request.app.state.console)

    @property
    def gate(self) -> ArticleGate:
        """A connection of its own, so that a search never keeps an editor's check waiting."""
        return self.service.gate_for("console")

    def open_frontier(self) -> Frontier:
        """Return a connection for one request, which the caller closes."""
        return open_frontier(self.service.config, self.service.settings)

    def warm_up(self) -> None:
        """Fill the caches, so that the first page is as fast as the later ones."""
        for name in templates().list_templates():
            templates().get_template(name)
        with suppress(FreshcrawlError), closing(self.open_frontier()) as frontier:
            self.activity.read(frontier)
            source_reports(frontier, self.service.config.seeds)
            plans(frontier)
        self.refresh_search()

    def refresh_search(self) -> None:
        """Read the titles that are new, so that the next search need not. It reports any error."""
        with suppress(FreshcrawlError):
            self.gate.catalog.search_index.refresh()

    def close(self) -> None:
        self.tasks.close()


_E = TypeVar("_E", bound=StrEnum)
_YEAR_SECONDS = 365 * 86400
_LAST_PAGE = 10**15  # so that a page's number times its length fits a 64-bit column
_LANGUAGE_COOKIE = "freshcrawl_language"
_ZONE_COOKIE = "freshcrawl_zone"  # console.js sets it
_NOTICE_COOKIE = "freshcrawl_notice"


class RequestRefused(Exception):
    """Ends a request with the text `refusal.KEY`."""

    def __init__(self, status: int, key: str) -> None:
        self.status, self.key = status, key


class ConsoleRequest(ExitStack):
    """One request as a view sees it: its parameters, language and login, and ways to answer it.

    Use it as a context manager, which closes the frontier if the view opened it.
    """

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.http = request
        self.console = console = Console.of(request)
        self.config, self.tasks = console.service.config, console.tasks
        self.path: str = request.scope["path"]
        self.params: ImmutableMultiDict[str, str] = request.query_params
        """The query of a GET, or the form of a POST."""
        self.store_errors: list[str] = []
        zone = zone_named(unquote(request.cookies.get(_ZONE_COOKIE, "")))
        self.localizer = Localizer(self._language(), zone, time.time())

    def _language(self) -> Language:
        for code in (self.text("lang"), self.http.cookies.get(_LANGUAGE_COOKIE)):
            if code in tuple(Language):
                return Language(code)
        return preferred_language(self.http.headers.get("accept-language", ""))

    @cached_property
    def gate(self) -> ArticleGate:
        """Raises FreshcrawlError if the CMS has not been reached yet, and cannot be now."""
        return self.console.gate

    @property
    def login_cookie(self) -> str:
        """Browsers share cookies among a host's ports, and two consoles must not share one."""
        return f"freshcrawl_login_{(self.http.scope.get('server') or ('', 0))[1]}"

    @cached_property
    def login(self) -> Login | None:
        cookie = self.http.cookies.get(self.login_cookie, "")
        login = Login.resume(cookie, self.console.service.token, self.localizer.now)
        return login if login and login.claim not in self.console.ended_logins else None

    @cached_property
    def frontier(self) -> Frontier:
        return self.enter_context(closing(self.console.open_frontier()))

    def text(self, name: str) -> str:
        return self.params.get(name, "").replace("\0", "").strip()

    def choice(self, name: str, choices: type[_E]) -> _E | None:
        return next((each for each in choices if each == self.text(name)), None)

    @property
    def page_number(self) -> int:
        number = parse_id(self.text("page"))
        return number if number and number < _LAST_PAGE else 1

    @contextmanager
    def if_available(self) -> Iterator[None]:
        """Let the page go on without a store that is down, and say so at its top."""
        try:
            yield
        except FreshcrawlError as error:
            self.store_errors.append(message_of(error))

    def url_with(self, **changes: object) -> str:
        """Return this page's address with some parameters changed, or with None removed."""
        return link(self.path, **{**self.params, "lang": None, **changes})

    @property
    def back_url(self) -> str:
        """The page that a form was sent from, or else this one."""
        return local_path(self.text("back") if self.http.method == "POST" else self.url_with())

    def in_language(self, language: str) -> str:
        url = self.back_url
        return f"{url}{'&' if '?' in url else '?'}lang={language}"

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        key, _, number = self.http.cookies.get(_NOTICE_COOKIE, "").partition(":")
        has_notice = f"notice.{key}" in TEXTS
        notice = self.localizer(f"notice.{key}", n=parse_id(number) or 0) if has_notice else None
        values |= {"request": self, "t": self.localizer, "notice": notice}
        html = templates().get_template(template).render(values)
        response = HTMLResponse(html.encode(errors="replace"), status)
        if key:
            response.delete_cookie(_NOTICE_COOKIE)
        if self.text("lang") == self.localizer.language:
            response.set_cookie(_LANGUAGE_COOKIE, self.localizer.language, _YEAR_SECONDS)
        return response

    def redirect(self, path: str, notice: str = "", n: int = 0) -> Response:
        """Go to a page, which shows the text `notice.NOTICE` once."""
        response = RedirectResponse(path, 303)
        if notice:
            response.set_cookie(_NOTICE_COOKIE, f"{notice}:{n}", 60, httponly=True)
        return response

    def start_task(
        self, kind: TaskKind, subject: str, *arguments: str, source: str = ""
    ) -> Response:
        """Run `freshcrawl ARGUMENTS` in the background, and go to its page."""
        task, is_new = self.tasks.start(kind, subject, source, arguments, self.localizer.language)
        return self.redirect(link("/task", id=task.id), "" if is_new else "busy")
