"""`[login]`: a request waits for its source's login, and is sent again if the session had ended."""

import logging
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from freshcrawl.crawl.meta import LOGIN, RESOURCE, ROBOTS
from freshcrawl.crawl.problems import Excluded, LoginFailed, Postponed
from freshcrawl.crawl.run import find_run
from freshcrawl.errors import ConfigError
from freshcrawl.messages import SOURCE, encode, located, problems
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.urls import url_key

if TYPE_CHECKING:
    from freshcrawl.crawl.login import LoginSession

logger = logging.getLogger(__name__)

MAX_TRIES = 20  # of one page, on a site whose sessions last for only a few requests


class LoginAttempt(NamedTuple):
    """A request as it was first sent, and the number of the session that it was sent in."""

    asked: Request
    session: int = 0
    tries: int = 0
    own_signs: frozenset[str] = frozenset()  # the page has them for a member too


def _has_login(crawler: Crawler) -> bool:
    spider = crawler.spider
    return isinstance(spider, ArticleSpider) and any(s.login for s in spider.freshcrawl_sources)


class LoginMiddleware:
    """Comes first, as the source's rules or robots.txt may refuse a redirect to the login page."""

    def __init__(self, crawler: Crawler, spider: ArticleSpider) -> None:
        from freshcrawl.crawl.login import LoginSession

        self._readers, self._run = spider.freshcrawl_readers, find_run(crawler)
        self._sessions = {}
        for reader in self._readers:
            if reader.source.login:
                report = partial(self._report, reader.source.name)
                self._sessions[reader.source.name] = LoginSession(crawler, reader, report)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (isinstance(crawler.spider, ArticleSpider) and _has_login(crawler)):
            raise NotConfigured
        return cls(crawler, crawler.spider)

    async def process_request(self, request: Request) -> Request | None:
        from freshcrawl.crawl.login import REDIRECT

        meta, session = request.meta, self._session_of(request)
        attempt = meta.get(LOGIN, LoginAttempt(request))
        if session is None or attempt is None or ROBOTS in meta or RESOURCE in meta:
            return None
        if url_key(request.url) in session.logout_urls and not meta.get("is_start_request"):
            raise Excluded(problems.WOULD_LOG_OUT())
        if "redirect_urls" in meta and attempt.session:
            if session.leads_to_login(attempt.asked.url, request.url):
                return await self._again(session, attempt, {REDIRECT})
            return None
        try:
            await session.wait_until_open()
        except LoginFailed as error:
            raise self._refusal(session, error) from None
        meta[LOGIN] = attempt._replace(asked=request.copy(), session=session.number)
        meta["cookiejar"] = session.cookie_jar
        return None

    async def check_response(self, request: Request, response: Response) -> Request | Response:
        session, attempt = self._session_of(request), request.meta.get(LOGIN)
        if not (session and attempt) or request.callback is NO_CALLBACK:
            return response
        signs = session.logout_signs(request, response)
        return (await self._again(session, attempt, signs) if signs else None) or response

    def _session_of(self, request: Request) -> "LoginSession | None":
        return self._sessions.get(self._readers.of(request).source.name)

    async def _again(
        self, session: "LoginSession", attempt: LoginAttempt, signs: set[str]
    ) -> Request | None:
        """Return the request to send in a new session, or None if its answer is the page's own."""
        from freshcrawl.crawl.login import OWN_TEXT, REDIRECT

        if attempt.tries >= MAX_TRIES:
            raise IgnoreRequest(problems.BARRIER())
        try:
            kept = await session.renew(attempt.session, attempt.asked, signs - attempt.own_signs)
        except LoginFailed as error:
            raise self._refusal(session, error) from None
        if kept is not None:
            request = attempt.asked.replace(dont_filter=True)
            request.meta[LOGIN] = LoginAttempt(request, 0, attempt.tries + 1, frozenset(kept))
            return request
        if signs & {OWN_TEXT, REDIRECT}:  # the spider would not know these
            raise IgnoreRequest(problems.BARRIER())
        return None

    def _refusal(self, session: "LoginSession", error: LoginFailed) -> IgnoreRequest:
        """The pages of a source that has stopped stay in the queue as they are."""
        return Postponed(*error.args) if session.is_refused and self._run else error

    def _report(self, source: str, problem: str, is_final: bool) -> None:
        """Keep a login's result for `doctor`, and stop the source if the site refused it."""
        if (run := self._run) is None:
            return
        health = run.stats.health(source)
        health.login_problem = encode(problem)
        health.save(run.frontier, source)
        if is_final:
            error = ConfigError(located(SOURCE(name=source), problem))
            run.status.stopped_sources.add(source)
            if run.status.stopped_sources.issuperset(run.job.sources):
                run.status.fail(error)
            else:
                logger.error("%s", error)
                run.job.config_errors.append(error)


class SessionCheckMiddleware:
    """Shows LoginMiddleware each page once it is rendered, and before its validators are kept."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not _has_login(crawler):
            raise NotConfigured
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        login = self._crawler.get_downloader_middleware(LoginMiddleware)
        return await login.check_response(request, response) if login else response
