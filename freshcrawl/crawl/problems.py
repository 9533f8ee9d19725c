"""Why a visit failed, and the outcome that each download error or HTTP status leads to."""

from http import HTTPStatus
from typing import NamedTuple

from scrapy import exceptions
from scrapy.exceptions import DropItem, IgnoreRequest

from freshcrawl.frontier.page import Outcome
from freshcrawl.messages import Message, message_of, problems
from freshcrawl.wording import one_line


class Forbidden(IgnoreRequest):
    """robots.txt disallows the URL."""


class RobotsUnreachable(IgnoreRequest):
    """robots.txt could not be read, which disallows the whole host for now."""


class PrivateAddress(IgnoreRequest):
    """A crawled page led to a private address that the operator did not name."""


class Excluded(IgnoreRequest):
    """The URL is outside its source's rules."""


class LoginFailed(IgnoreRequest):
    """The source could not log in, so the request was not sent."""


class Postponed(IgnoreRequest):
    """The request was not sent, and its page goes back to the queue as it was."""


class Problem(NamedTuple):
    """What went wrong in a visit."""

    outcome: Outcome
    message: str
    is_host_failure: bool = False  # the host is down or overloaded
    blocks_host: bool = False  # no other page of the host can succeed just now


class ArticleNotStored(DropItem):
    """An article was not stored, so its page must be read again.

    With no problem the crawl is stopping, and the page goes back to the queue as it was.
    """

    def __init__(self, problem: Problem | None) -> None:
        super().__init__(problem.message if problem else "postponed", log_level="DEBUG")
        self.problem = problem


FINAL_OUTCOMES = (Outcome.GONE, Outcome.FORBIDDEN, Outcome.EXCLUDED, Outcome.REFUSED)
"""An inline request with one of these would fail again, so its page is recorded without it."""

TLS_CODES = frozenset({"certificate_rejected", "bad_certificate", "tls_failed"})
"""With these messages a site answers, although no connection to it is made."""

_BY_TYPE: dict[type, Outcome] = {
    Forbidden: Outcome.FORBIDDEN,
    Excluded: Outcome.EXCLUDED,
    PrivateAddress: Outcome.REFUSED,
    LoginFailed: Outcome.UNREACHABLE,
    RobotsUnreachable: Outcome.UNREACHABLE,
    exceptions.CannotResolveHostError: Outcome.UNREACHABLE,
    exceptions.DownloadConnectionRefusedError: Outcome.UNREACHABLE,
    exceptions.DownloadTimeoutError: Outcome.UNREACHABLE,
    exceptions.DownloadFailedError: Outcome.UNREACHABLE,
}
_BY_STATUS = {
    **dict.fromkeys((404, 410), Outcome.GONE),
    # 412 and 521 are what the firewalls common in China answer with their JavaScript challenge.
    **dict.fromkeys((401, 403, 412, 429, 451, 521), Outcome.BLOCKED),
    **dict.fromkeys((502, 503, 504), Outcome.UNREACHABLE),
}
_MESSAGES: dict[type, str] = {
    exceptions.CannotResolveHostError: problems.HOST_NOT_FOUND(),
    exceptions.DownloadConnectionRefusedError: problems.CONNECTION_REFUSED(),
    exceptions.DownloadTimeoutError: problems.TIMED_OUT(),
    exceptions.DownloadCancelledError: problems.TOO_LARGE(),
    exceptions.ResponseDataLossError: problems.CUT_SHORT(),
}


def describe_error(error: BaseException) -> str:
    if type(error) in _MESSAGES:
        return _MESSAGES[type(error)]
    if isinstance(message := message_of(error), Message):
        return message
    if "certificate" in str(error).lower() or "VerificationError" in str(error):
        return problems.BAD_CERTIFICATE()
    if isinstance(error, exceptions.DownloadFailedError):
        return problems.CONNECTION_LOST()
    return one_line(message if isinstance(error, IgnoreRequest) else repr(error), 200)


def problem_of_error(error: BaseException) -> Problem:
    outcome = _BY_TYPE.get(type(error), Outcome.FAILED)
    blocks_host = isinstance(error, RobotsUnreachable)
    return Problem(outcome, describe_error(error), outcome is Outcome.UNREACHABLE, blocks_host)


def problem_of_status(status: int) -> Problem:
    try:
        name = f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        name = str(status)
    problem = problems.HTTP_STATUS(status=name)
    outcome = _BY_STATUS.get(status, Outcome.FAILED)
    return Problem(outcome, problem, outcome is Outcome.UNREACHABLE or status == 429)
