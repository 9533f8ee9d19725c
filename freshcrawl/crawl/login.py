"""A source's session at its site: logging in, and noticing that the session has ended."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode, urljoin, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.config.passwords import login_values
from freshcrawl.crawl.meta import LOGIN, SOURCE, TRACKING_ID
from freshcrawl.crawl.problems import (
    FINAL_OUTCOMES,
    LoginFailed,
    Postponed,
    describe_error,
    problem_of_error,
    problem_of_status,
)
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.errors import ConfigError
from freshcrawl.extract import logins
from freshcrawl.extract.barriers import is_sign_in_address
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.decoding import text_and_codec
from freshcrawl.extract.document import Document
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.messages import message_of, problems
from freshcrawl.urls import host_of, section_of, site_of, url_key, without_credentials

logger = logging.getLogger(__name__)

RETRY_SECONDS = 20  # after a login that the site did not answer
# A page may be closed to this account too. After so many logins that did not take a sure sign
# away, that sign leads to a login only once in a while, or if a whole page has it now too.
USELESS_LOGINS = 2
USELESS_LOGIN_SECONDS = 300

# Sure signs that a page is not shown to a member. Any other sign may be how the site always looks.
REDIRECT, OWN_TEXT, BARRIER, NOTICE, STATUS = _SURE = (
    "redirect",
    "logged_out",
    "barrier",
    "notice",
    "status",
)
_NO_LOGOUT = "no logout link"
_REFUSING_STATUSES = (401, 403, 419, 440)


class LoginSession:
    """Logs a source in, once for all the requests that wait.

    Each login has a number and a cookie jar of its own, so a late answer to an earlier session
    neither causes another login nor overwrites the new cookies. `report` gets the problem of each
    login or "", and whether trying again is of no use.
    """

    def __init__(
        self, crawler: Crawler, reader: SourceReader, report: Callable[[str, bool], None]
    ) -> None:
        assert reader.source.login is not None
        self._crawler, self._reader, self._report = crawler, reader, report
        self._login, self._name = reader.source.login, reader.source.name
        self._articles = ArticleReader(reader.source.rules)  # the spider's own learns from pages
        self._lock = asyncio.Lock()
        self.number = 0
        self.is_refused = False
        self.logout_urls: set[str] = set()
        self._is_open, self._is_unused = False, True
        self._problem, self._retry_at = "", 0.0
        self._usual_signs: set[str] = set()
        self._useless: Counter[str] = Counter()
        self._logged_in_at = 0.0
        self._shows_logout = False
        self._whole_page: str | None = None  # the last article that had no sign

    @property
    def cookie_jar(self) -> str:
        return f"{self._name} {self.number}"

    async def wait_until_open(self) -> None:
        """Raises LoginFailed."""
        async with self._lock:
            if not self._is_open:
                await self._log_in()

    def leads_to_login(self, asked: str, url: str) -> bool:
        here, before = (
            logins.is_at(each, self._login.url) or is_sign_in_address(each) for each in (url, asked)
        )
        return here and not before

    def logout_signs(self, request: Request, response: Response) -> set[str]:
        """Return the signs that the session may have ended, less those that the site always has."""
        signs = self._signs(request, response)
        if self._is_unused:  # no session ends this soon
            self._usual_signs |= signs.difference(_SURE)
            self._is_unused = False
        return signs - self._usual_signs

    async def renew(self, number: int, asked: Request, signs: set[str]) -> set[str] | None:
        """Log in again if the signs on a page of session `number` call for it. Raises LoginFailed.

        Return None if they do not. Otherwise the page is to be fetched again, and the result is the
        signs that it is known to have for a member too.
        """
        async with self._lock:
            if number != self.number or not self._is_open:
                return set()
            signs = signs - self._usual_signs
            if not any(map(self._is_worth_a_login, signs)) and not (
                signs and await self._has_ended()
            ):
                self._usual_signs |= signs.difference(_SURE)
                return None
            logger.info("%s: the session seems to have ended, so it logs in again", self._name)
            await self._log_in()
            # The page is fetched while the others wait, since they could end the session again.
            kept = await self._signs_now(asked)
            self._usual_signs |= kept.difference(_SURE)
            for sign in signs:
                self._useless[sign] = self._useless[sign] + 1 if sign in kept else 0
            return kept

    def _is_worth_a_login(self, sign: str) -> bool:
        if sign.startswith(_NO_LOGOUT):  # static pages and error pages have none either
            return False
        has_waited = time.monotonic() > self._logged_in_at + USELESS_LOGIN_SECONDS
        return self._useless[sign] < USELESS_LOGINS or has_waited

    def _signs(self, request: Request, response: Response) -> set[str]:
        if response.status in _REFUSING_STATUSES:
            return {STATUS}
        if response.status not in (200, 404):  # WordPress answers 404 for a private post
            return set()
        doc, text, _ = self._read(response)
        signs = set()
        if self._login.logged_out and self._login.logged_out in text:
            signs.add(OWN_TEXT)
        if not (doc and doc.anchors) and logins.asks_to_log_in(logins.notice_in(doc, text)):
            signs.add(NOTICE)
        if doc is None:
            return signs
        if urls := logins.logout_links(doc):
            self.logout_urls.update(url_key(url) for url in urls if url and "#" not in url)
            self._shows_logout = True
        elif self._shows_logout and doc.anchors:
            signs.add(f"{_NO_LOGOUT} {response.status} {section_of(response.url)}")
        reading = self._articles.read(doc)
        signs.update(logins.login_offers(doc), [BARRIER] * reading.is_barrier)
        is_whole = request.method == "GET" and response.status == 200 and signs <= self._usual_signs
        if is_whole and (reading.article or self._whole_page is None):
            self._whole_page = response.url if urls or not self._shows_logout else self._whole_page
        return signs

    def _read(self, response: Response) -> tuple[Document | None, str, str]:
        """Return a response's page if it is one, its text and its encoding."""
        content_type = (response.headers.get(b"Content-Type") or b"").decode("latin-1")
        forced = "utf-8" if "playwright" in response.flags else self._reader.source.encoding
        text, codec = text_and_codec(response.body, content_type, forced)
        with suppress(Unreadable):  # the spider will meet the same limit, and report it
            if text.lstrip()[:1] == "<" and not self._reader.listing(response):
                return Document(text, response.url, codec), text, codec
        return None, text, codec

    async def _has_ended(self) -> bool:
        """Say whether a page that was whole a moment ago now has a sign. It costs no login."""
        if self._whole_page is None:
            return False
        return bool(await self._signs_now(Request(self._whole_page)) - self._usual_signs)

    async def _signs_now(self, asked: Request) -> set[str]:
        request = asked.copy()
        request.meta.pop(TRACKING_ID, None)
        request.meta["dont_redirect"] = True
        try:
            response = await self._fetch(request)
        except LoginFailed:
            return set()
        self._is_unused = False
        if (url := _location(response)) and self.leads_to_login(asked.url, url):
            return {REDIRECT}
        return self._signs(request, response)

    async def _log_in(self) -> None:
        if self.is_refused or time.monotonic() < self._retry_at:
            raise LoginFailed(self._problem)
        self.number += 1
        self._is_open = False
        try:
            await self._post_form()
        except (ConfigError, LoginFailed) as error:
            self.is_refused = isinstance(error, ConfigError)
            self._problem = problems.LOGIN_FAILED(url=self._url, cause=message_of(error))
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._report(self._problem, self.is_refused)
            raise LoginFailed(self._problem) from None
        self._is_open, self._is_unused, self._logged_in_at = True, True, time.monotonic()
        self._report("", False)

    @property
    def _url(self) -> str:
        return without_credentials(self._login.url)

    async def _post_form(self) -> None:
        """Raises ConfigError if the site refuses the login, and LoginFailed if it is down."""
        values = login_values(self._login.form)
        page = await self._fetch(Request(self._url, NO_CALLBACK))
        doc, _, codec = self._read(page)
        # With no form, a script logs in, and the operator has named the address that it calls.
        form = (doc and logins.login_form(doc, values)) or logins.LoginForm(self._url, {}, ())
        for key, value in login_values(self._login.account, "login").items():
            if not (name := form.user if key == "user" else next(iter(form.passwords), None)):
                raise ConfigError(problems.LOGIN_HAS_NO_BOX(key=key))
            values.setdefault(name, value)
        if form.passwords and values.keys().isdisjoint(form.passwords):
            raise ConfigError(problems.LOGIN_LACKS_FIELD(fields=", ".join(form.fields)))
        if not self._may_get_password(form.action):
            raise ConfigError(problems.LOGIN_POSTS_ELSEWHERE(url=form.action))
        fields = form.fields | values
        body = urlencode(
            fields, encoding=codec if form.fields else None, errors="xmlcharrefreplace"
        )
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Origin": urljoin(page.url, "/").rstrip("/"),
            "Referer": page.url,
        }
        # A retry would be a second try, and a 307 would take the password to any other site.
        meta = {"dont_retry": True, "dont_redirect": True}
        answer = await self._fetch(
            Request(form.action, NO_CALLBACK, "POST", headers, body, meta=meta)
        )
        await self._check_answer(answer, form, page.url)

    def _may_get_password(self, url: str) -> bool:
        if urlsplit(self._url).scheme == "https" != urlsplit(url).scheme:
            return False
        return site_of(url) == site_of(self._url) or self._reader.scope.is_on_site(url)

    async def _check_answer(self, answer: Response, form: logins.LoginForm, form_url: str) -> None:
        if answer.status >= 400 or answer.status in (307, 308):
            if answer.status in (401, 403, 422):
                raise ConfigError(problems.LOGIN_REFUSED())
            raise ConfigError(problem_of_status(answer.status).message)
        landing = answer
        if url := _location(answer):
            try:
                landing = await self._fetch(Request(url, NO_CALLBACK))
            except (ConfigError, LoginFailed):  # robots.txt often forbids the account's own page
                return
        doc, text, _ = self._read(landing)
        if doc and logins.logout_links(doc) and not logins.login_form(doc, self._login.form):
            self._shows_logout = bool(url)
            self._whole_page = self._whole_page or (landing.url if url else None)
            return
        is_same_page = not url or any(logins.is_at(landing.url, u) for u in (form_url, form.action))
        again = doc and is_same_page and logins.login_form(doc, self._login.form)
        own_text = self._login.logged_out
        if (
            (again and again.passwords)
            or (own_text and own_text in text)
            or logins.refuses_login(logins.notice_in(doc, text))
        ):
            raise ConfigError(problems.LOGIN_REFUSED())

    async def _fetch(self, request: Request) -> Response:
        """Fetch a request of the session's own. It does not wait for the lock, which is held."""
        request.meta.update({SOURCE: self._name, LOGIN: None, "cookiejar": self.cookie_jar})
        try:
            response = await self._crawler.engine.download_async(request)
        except Postponed:
            raise
        except Exception as error:  # any error of a download
            is_final = problem_of_error(error).outcome in FINAL_OUTCOMES
            is_final &= request.callback is NO_CALLBACK
            raise (ConfigError if is_final else LoginFailed)(describe_error(error)) from None
        if response.status >= 500 or response.status == 429:
            raise LoginFailed(problem_of_status(response.status).message)
        return response


def _location(response: Response) -> str | None:
    location = response.headers.get(b"Location") if 300 <= response.status < 400 else None
    with suppress(ValueError):
        if location and host_of(url := urljoin(response.url, location.decode(errors="replace"))):
            return url
    return None
