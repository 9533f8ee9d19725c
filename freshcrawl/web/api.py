"""The gate's routes, as openapi.json describes them."""

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import MAX_CONTENT_CHARS, Article, InvalidArticle
from freshcrawl.dedup.lines import parse_article, parse_json
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.errors import CmsError, FreshcrawlError
from freshcrawl.messages import Template
from freshcrawl.targets.base import with_known_names
from freshcrawl.targets.probe import PROBE_SECONDS
from freshcrawl.web.service import ANSWER_SECONDS, Service, bears_token, parse_id
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

# The longest content that the gate takes, in Chinese, is 12 MB of UTF-8.
MAX_BODY_BYTES = 16 * 2**20

_NO_ANSWER = Template(
    "cms_no_answer",
    "The CMS has not answered in {seconds} seconds; check its server and the network, "
    "and send the request again",
)

_T = TypeVar("_T")
_Judge = Callable[[Service, Article, int | None], Verdict]


class _TooLarge(InvalidArticle):
    """A request that gets the status 413."""


async def check(request: Request) -> Response:
    return await _answer(request, _check)


async def publish(request: Request) -> Response:
    return await _answer(request, _publish)


async def health(request: Request) -> Response:
    """Anyone may ask, so the cause of a failure goes only to the log."""
    try:
        if await _within(PROBE_SECONDS, Service.of(request).probe):
            return JSONResponse({"status": "ok"})
        logger.error("The CMS's table is gone")
    except FreshcrawlError as error:
        logger.error("%s", error)
    return JSONResponse({"status": "down", "reason": "the CMS is unreachable"}, 503)


def description(request: Request) -> Response:
    if not bears_token(request, Service.of(request).token):
        return unauthorised()
    document = files("freshcrawl.web").joinpath("openapi.json").read_bytes()
    return Response(document, media_type="application/json")


def unauthorised() -> Response:
    reason = "send the header Authorization: Bearer TOKEN, with the token of this server"
    return JSONResponse({"reason": reason}, 401, {"WWW-Authenticate": "Bearer"})


ROUTES = (
    Route("/api/check", check, methods=["POST"]),
    Route("/api/publish", publish, methods=["POST"]),
    Route("/api/openapi.json", description),
    Route("/healthz", health),
)


def _check(service: Service, article: Article, article_id: int | None) -> Verdict:
    return service.gate.check(article, service.config.dedup.options(), article_id)


def _publish(service: Service, article: Article, article_id: int | None) -> Verdict:
    if article_id:
        raise InvalidArticle(
            '"article_id" is for /api/check: the CMS saves a row that is being edited'
        )
    return service.gate.publish(article, service.config.dedup.options())


async def _answer(request: Request, judge: _Judge) -> Response:
    service = Service.of(request)
    if not bears_token(request, service.token):
        return unauthorised()
    try:
        body = await _read_body(request)
        verdict, warnings = await _within(ANSWER_SECONDS, _judge_body, service, judge, body)
    except (InvalidArticle, RefusedValue) as error:
        refusal = Verdict(kind=VerdictKind.REJECTED, reason=str(error))
        return _respond(refusal, 413 if isinstance(error, _TooLarge) else 400)
    except FreshcrawlError as error:
        logger.error("%s", error)
        return JSONResponse({"reason": str(error)}, 503)
    return _respond(verdict, 400 if verdict.kind is VerdictKind.REJECTED else 200, warnings)


async def _within(seconds: int, work: Callable[..., _T], *arguments: Any) -> _T:
    """Return what `work` gives in a thread. If that is late, leave it to end by itself."""
    try:
        async with asyncio.timeout(seconds):
            return await run_in_threadpool(work, *arguments)
    except TimeoutError:
        raise CmsError(_NO_ANSWER(seconds=seconds)) from None


def _respond(verdict: Verdict, status: int, warnings: Sequence[str] = ()) -> Response:
    answer = verdict.as_json() | ({"warnings": warnings} if warnings else {})
    line = json.dumps(answer, ensure_ascii=False) + "\n"
    return Response(line.encode(errors="replace"), status, media_type="application/json")


async def _read_body(request: Request) -> bytes:
    too_large = _TooLarge(f"the body is larger than {MAX_BODY_BYTES // 2**20} MB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise InvalidArticle("the body was cut off") from None
    return bytes(body)


def _judge_body(service: Service, judge: _Judge, body: bytes) -> tuple[Verdict, list[str]]:
    given = parse_json(body)
    article, unusable = parse_article(given)
    if len(article.content) > MAX_CONTENT_CHARS:
        raise _TooLarge(f"the content is longer than {MAX_CONTENT_CHARS:,} characters")
    article_id = _row_id(given.get("article_id"))
    article, unknown = with_known_names(article, service.gate.target)
    for warning in (warnings := unusable + unknown):
        logger.warning("%s: %s", one_line(article.url or article.title), warning)
    return judge(service, article, article_id), warnings


def _row_id(given: Any) -> int | None:
    """PHP's forms and drivers give numbers as strings."""
    if given is None or given == "":
        return None
    if (article_id := parse_id(str(given))) is None:
        raise InvalidArticle('"article_id" must be the id of a row, or 0 for a new one')
    return article_id
