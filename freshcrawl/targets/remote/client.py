"""HTTP requests to the operator's own site, and how long a failed one is tried again.

It follows no redirect and uses no proxy, so that a secret goes only where the address says.
"""

import html
import http.client
import re
import ssl
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from email.message import Message as Headers
from typing import TypeVar
from urllib.parse import quote, quote_plus

from freshcrawl import __version__
from freshcrawl.database.address import CONNECT_SECONDS
from freshcrawl.database.site_url import SiteUrl
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Template, message_of, reasons
from freshcrawl.wording import one_line

_T = TypeVar("_T")

RETRY_SECONDS = 60.0  # a restart of PHP, or the minute of a rate limit
MAX_ANSWER_BYTES = 200_000_000  # a hundred long posts
_LEAST_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 10.0
_QUOTED_CHARS = 200
_LEAST_SECRET_CHARS = 3  # hiding a shorter one would only garble the message
_MARKUP = re.compile(r"<(style|script|head)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)

_UNREACHABLE = Template(
    "site_unreachable",
    "The CMS {site} is unreachable ({cause}); check that it is up, and FRESHCRAWL_CMS_URL",
)
_KEEPS_FAILING = Template(
    "site_keeps_failing", "The CMS {site} keeps failing ({cause}); see its log, and run again"
)
_BAD_CERTIFICATE = Template(
    "site_certificate",
    "The certificate of the CMS {site} is not trusted ({cause}); renew it, or name its "
    "authority's file with the option ca_file=PATH in FRESHCRAWL_CMS_URL",
)
_BAD_CA_FILE = Template(
    "bad_site_ca_file", "FRESHCRAWL_CMS_URL: ca_file cannot be used ({cause}); check its path"
)
_REDIRECTS = Template(
    "site_redirects",
    "The CMS {site} redirects to {location}; write the site's own address in FRESHCRAWL_CMS_URL",
)


class TemporaryFailure(Exception):
    """A request failed in a way that may pass. The site may have carried it out."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause


class NotProcessed(TemporaryFailure):
    """The site has certainly not carried the request out."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Headers
    body: bytes


class SiteClient:
    """One connection, which one thread uses at a time."""

    def __init__(self, site: SiteUrl, retry_seconds: float = RETRY_SECONDS) -> None:
        self.site = site
        self._retry_seconds = retry_seconds
        self._secrets: set[str] = set()
        self._has_connected = False
        self.hide([site.secret])
        self._connection = (
            http.client.HTTPSConnection(site.host, site.port or 443, context=_tls_context(site))
            if site.is_https
            else http.client.HTTPConnection(site.host, site.port or 80)
        )

    def close(self) -> None:
        self._connection.close()

    def hide(self, secrets: Iterable[str]) -> None:
        """Keep these out of quoted answers, since an error page may repeat the request."""
        for secret in secrets:
            if len(secret) >= _LEAST_SECRET_CHARS:
                self._secrets |= {secret, quote(secret, safe=""), quote_plus(secret)}

    def quoted(self, text: str) -> str:
        """Return the words of an answer as one short line with no secret."""
        text = html.unescape(_MARKUP.sub(" ", self._hidden(text[:100_000])))
        return one_line(self._hidden(text), _QUOTED_CHARS)

    def _hidden(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def connect(self) -> None:
        """Raise NotProcessed, or CmsError if the site has never answered, as after a typo."""
        if self._connection.sock is not None:
            return
        self._connection.timeout = min(CONNECT_SECONDS, self.site.timeout)
        try:
            self._connection.connect()
        except ssl.SSLCertVerificationError as error:
            self.close()
            problem = _BAD_CERTIFICATE(site=str(self.site), cause=error.verify_message)
            raise ConfigError(problem) from None
        except OSError as error:
            self.close()
            if self._has_connected:
                raise NotProcessed(_cause(error)) from None
            raise CmsError(_UNREACHABLE(site=str(self.site), cause=_cause(error))) from None
        self._has_connected = True

    def send(
        self, method: str, target: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Answer:
        """Send a request once. Raises TemporaryFailure if no whole answer comes, and for a 429."""
        self.connect()
        self._connection.sock.settimeout(self.site.timeout)
        headers = {"User-Agent": f"freshcrawl/{__version__}", **headers}
        try:
            self._connection.request(method, target, body, headers)
            with self._connection.getresponse() as response:
                answer = Answer(response.status, response.headers, response.read(MAX_ANSWER_BYTES))
                if response.length or response.read(1):
                    raise http.client.IncompleteRead(b"")
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | http.client.HTTPException):
                raise TemporaryFailure(reasons.NO_ANSWER(cause=_cause(error))) from None
            raise
        if answer.status == http.HTTPStatus.TOO_MANY_REQUESTS:
            raise NotProcessed("HTTP 429", retry_after(answer) or 1.0)
        return answer

    def redirect_error(self, answer: Answer) -> ConfigError:
        location = self.quoted(answer.headers.get("Location", "").partition("?")[0])
        return ConfigError(_REDIRECTS(site=str(self.site), location=location))

    def retrying(
        self, work: Callable[[], _T], after: type[TemporaryFailure] = TemporaryFailure
    ) -> _T:
        """Run `work` again after each failure of that class, and at last raise CmsError."""
        attempts, deadline, pause = 0, None, _FIRST_PAUSE_SECONDS
        while True:
            try:
                return work()
            except after as failure:
                attempts += 1
                deadline = deadline or time.monotonic() + self._retry_seconds
                left = deadline - time.monotonic()
                is_too_long = failure.pause > max(self._retry_seconds, 1.0)
                if is_too_long or (left <= 0 and attempts >= _LEAST_ATTEMPTS):
                    problem = _KEEPS_FAILING(site=str(self.site), cause=message_of(failure))
                    raise CmsError(problem) from None
                time.sleep(max(failure.pause, min(pause, left), 0))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def retry_after(answer: Answer) -> float:
    """Return the seconds that the site asks us to wait, or 0."""
    given = answer.headers.get("Retry-After", "").strip()
    return float(given) if given.isascii() and given.isdecimal() else 0.0


def _tls_context(site: SiteUrl) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=site.ca_file)
    except OSError as error:
        raise ConfigError(_BAD_CA_FILE(cause=_cause(error))) from None


def _cause(error: BaseException) -> str:
    return getattr(error, "strerror", None) or type(error).__name__
