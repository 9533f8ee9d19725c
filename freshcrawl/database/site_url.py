"""The address of a CMS that is written to over HTTP, with its secret and its options."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, unquote

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

ANSWER_SECONDS = 60.0  # PHP's own limit is usually 30
_MAX_ANSWER_SECONDS = 600

_START = re.compile(r"\s*(wordpress|form)\+(https?)://", re.IGNORECASE)
_PLACE = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?"
)
# What people paste in place of a WordPress site's own address.
_WORDPRESS_PAGE = re.compile(r"/(?:wp-json|wp-admin|wp-login\.php|index\.php)(?:/.*)?$")
_OPTIONS = ("allow_http", "ca_file", "timeout")

# No part of the URL is quoted: in a malformed one, any part may be the secret.
_MALFORMED = Template(
    "malformed_site_url",
    "not the address of a site; write wordpress+https://USER:PASSWORD@HOST/ or "
    "form+https://:SECRET@HOST/SCRIPT, and an @ after the host as %40",
)
_NO_LOGIN = Template(
    "no_wordpress_login",
    "names no user and password; make an application password on the user's profile page in "
    "WordPress, and write wordpress+https://USER:PASSWORD@HOST/",
)
_PLAIN_HTTP = Template(
    "secret_over_plain_http",
    "over http:// anyone on the network can read the password; use https://, "
    "or add the option allow_http=true after ? if you accept that",
)
_UNKNOWN_OPTION = Template("unknown_site_option", "has an unknown option after ?; use {options}")
_BAD_TIMEOUT = Template("bad_site_timeout", "timeout should be seconds, above 0 and up to {most}")


class SiteKind(StrEnum):
    """The word before the + in the address."""

    WORDPRESS = "wordpress"
    FORM = "form"


@dataclass(frozen=True)
class SiteUrl:
    """The parts of the address. As text it has no secret, and no query, which may hold one."""

    kind: SiteKind
    is_https: bool
    host: str
    port: int | None
    path: str
    user: str = field(repr=False)
    secret: str = field(repr=False)
    query: tuple[tuple[str, str], ...] = field(repr=False)
    """What a script is sent in its URL, beside what its profile names."""
    ca_file: str | None
    timeout: float

    @property
    def is_exposed(self) -> bool:
        """Whether the secret goes to another machine in plain text."""
        try:
            return not (self.is_https or ip_address(self.host).is_loopback)
        except ValueError:
            return self.host != "localhost"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        return f"{'https' if self.is_https else 'http'}://{host}{port}{self.path}"


def parse_site_url(url: str) -> SiteUrl | None:
    """Return None for an address of another kind. Raises ConfigError for a bad one."""
    start = _START.match(url)
    if start is None:
        if url.strip().lower().startswith(("http:", "https:", "wordpress", "form")):
            raise ConfigError(_MALFORMED())
        return None
    kind = SiteKind(start[1].lower())
    login, parts = _split(url[start.end() :].strip())
    user, colon, secret = map(unquote, login.partition(":"))
    path = parts["path"] or "/"
    pairs = parse_qsl(parts["query"] or "", keep_blank_values=True)
    query = tuple(pair for pair in pairs if pair[0] not in _OPTIONS)
    if kind is SiteKind.WORDPRESS:
        path = _WORDPRESS_PAGE.sub("", path).rstrip("/") + "/"
        if not (user and secret):
            raise ConfigError(_NO_LOGIN())
        if any(name != "rest_route" for name, _ in query):
            raise ConfigError(_UNKNOWN_OPTION(options=", ".join(_OPTIONS)))
    elif not colon:
        user, secret = "", user
    options = dict(pairs)
    site = SiteUrl(
        kind,
        start[2].lower() == "https",
        parts["ipv6"] or _ascii_host(parts["host"]),
        int(parts["port"]) if parts["port"] else None,
        quote(path, safe="%/:@!$&'()*+,;="),
        user,
        secret,
        query,
        options.get("ca_file"),
        _timeout(options.get("timeout")),
    )
    if site.is_exposed and options.get("allow_http", "").lower() not in ("true", "1", "yes"):
        raise ConfigError(_PLAIN_HTTP())
    return site


def _split(rest: str) -> tuple[str, re.Match[str]]:
    """Return the login and the place. A password may hold @, /, ? and # as they are."""
    login, _, place = rest.rpartition("@")
    # In `host/post.php?key=a@b` the @ belongs to the query, and `b` must not be taken for a host.
    has_no_login = re.match(r"[^:/?]*(?::[0-9]+)?/[^?]*\?[^=]*=", login)
    parts = _PLACE.fullmatch(place)
    if has_no_login or parts is None or not 0 < int(parts["port"] or 1) < 2**16:
        raise ConfigError(_MALFORMED())
    return login, parts


def _ascii_host(host: str) -> str:
    try:
        return host.lower().encode("idna").decode()
    except UnicodeError:
        raise ConfigError(_MALFORMED()) from None


def _timeout(given: str | None) -> float:
    if given is None:
        return ANSWER_SECONDS
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", given) and 0 < float(given) <= _MAX_ANSWER_SECONDS:
        return float(given)
    raise ConfigError(_BAD_TIMEOUT(most=_MAX_ANSWER_SECONDS))
