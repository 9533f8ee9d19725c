"""Who may use the console: the Host header, the login cookie and the origin of a form."""

import hmac
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from starlette.datastructures import Headers

LOGIN_SECONDS = 30 * 86400

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer a browser would also withhold the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def host_name(address: str) -> str:
    """Return the lower-case name in `host:port` or in a URL, or "" if there is none."""
    try:
        name = urlsplit(address if "://" in address else f"//{address}").hostname or ""
        return name.rstrip(".").encode("idna").decode()
    except ValueError:
        return ""


def is_our_host(header: str, named: Collection[str]) -> bool:
    """Accept only IP addresses and our own names, which prevents DNS rebinding."""
    name = host_name(header)
    try:
        ip_address(name)
    except ValueError:
        return name == "localhost" or name in named
    return True


def is_cross_site(headers: Headers, named: Collection[str]) -> bool:
    """Whether the browser says that another site made the request. Another port is another site."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    if origin is None or origin.partition("://")[2] == headers.get("host"):
        return False
    # A reverse proxy may send its own Host.
    return host_name(origin) not in named


def local_path(target: str) -> str:
    """Return `target` if a redirect to it stays in the console, and else the overview."""
    stays = target.startswith("/") and target[1:2] not in ("/", "\\") and target.isprintable()
    return target if stays else "/"


@dataclass(frozen=True)
class Login:
    """Signed with the token, so it outlives a restart and ends when the token changes."""

    claim: str  # when it expires, and a random part
    cookie: str
    form_key: str  # which each of this login's forms carries

    @classmethod
    def begin(cls, token: str, now: float) -> Self:
        return cls._signed(f"{int(now) + LOGIN_SECONDS}-{secrets.token_hex(16)}", token)

    @classmethod
    def resume(cls, cookie: str, token: str, now: float) -> Self | None:
        login = cls._signed(cookie.partition(".")[0], token)
        is_valid = _equal(cookie, login.cookie) and now < int(login.claim.partition("-")[0])
        return login if is_valid else None

    @classmethod
    def _signed(cls, claim: str, token: str) -> Self:
        def sign(purpose: str) -> str:
            message = f"{purpose} {claim}".encode(errors="replace")
            return hmac.new(token.encode(), message, "sha256").hexdigest()

        return cls(claim, f"{claim}.{sign('login')}", sign("form"))

    def made_form(self, key: str) -> bool:
        return _equal(key, self.form_key)


def _equal(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))
