"""What makes two URLs the same page, and two pages the same site."""

import re
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from w3lib.url import canonicalize_url

from freshcrawl.messages import Template

_NOT_HTTP = Template("urls.not_http", "not an http:// or https:// URL")


_DEFAULT_PORTS = {"http": 80, "https": 443}

PORT = r"(?:[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3})"
"""A pattern for ports that are sure to be valid, for the fast paths."""

# Only names that mean tracking everywhere. `from`, `ref` and `source` select content on some
# sites, and merging two different pages is worse than leaving a copy to the hash layer.
_TRACKING = re.compile(
    r"utm_\w*|spm|scm|spm_id_from|vd_source|share_(?:token|source|medium|from)|isappinstalled"
    r"|wxshare_count|bd_vid|hm(?:sr|pl|cu|kw|ci)|[gd]clid|[gw]braid|fbclid|msclkid|yclid|igshid"
    r"|twclid|ttclid|mc_[ce]id|_ga|_gl|_hs(?:enc|mi)|mkt_tok|phpsessid|jsessionid|aspsessionid\w*",
    re.IGNORECASE,
)
# WeChat appends these values of `from` to any link that is shared through it.
_SHARED_FROM = frozenset({"from=timeline", "from=singlemessage", "from=groupmessage"})
_WECHAT = "mp.weixin.qq.com"
_WECHAT_ARTICLE = {"__biz", "mid", "idx"}  # the account, its message, and the place in the message
_PATH_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)

# A URL of this shape is its own canonical form, which spares w3lib's 50 µs for most links.
_OCTET = r"(?:1\d\d|2[0-4]\d|25[0-5]|[1-9]?\d)"
_PLAIN_HOST = rf"(?:(?:{_OCTET}\.){{3}}{_OCTET}|(?:[a-z0-9-]++\.)*+[a-z][a-z0-9-]*+)"
_PLAIN = re.compile(rf"https?://({_PLAIN_HOST}(?::(?!80/|443/){PORT})?(?:/[\w-][\w.-]*)*/?)", re.A)


def url_key(url: str) -> str:
    """Return the identity of `url`, which is for comparing and never for fetching.

    It is w3lib's canonical form less the scheme, credentials, default port, fragment and tracking
    parameters. Keys are stored, so a change here needs a migration of the frontier and the catalog.
    Raises ValueError if `url` is not an http(s) URL.
    """
    plain = _PLAIN.fullmatch(url)
    if plain and "/" in plain[1]:
        return plain[1]
    host = host_of(url.strip())
    parts = urlsplit(canonicalize_url(url.strip()))
    pairs = [pair for pair in parts.query.split("&") if not _is_tracking(pair)]
    query = "&".join(_wechat_identity(parts.path, pairs) if host == _WECHAT else pairs)
    return host + _PATH_SESSION.sub("", parts.path) + (f"?{query}" if query else "")


def _is_tracking(pair: str) -> bool:
    return pair in _SHARED_FROM or _TRACKING.fullmatch(pair.partition("=")[0]) is not None


def _wechat_identity(path: str, pairs: list[str]) -> list[str]:
    """Keep what names a WeChat article. Each share adds a dozen parameters, and new ones appear."""
    if path.startswith("/s/") and path != "/s/":
        return []
    pairs = [re.sub(r"^(?:amp%3B)+", "", pair) for pair in pairs]  # copied out of HTML
    naming = sorted({pair for pair in pairs if pair.partition("=")[0] in _WECHAT_ARTICLE})
    is_named = {pair.partition("=")[0] for pair in naming} == _WECHAT_ARTICLE
    return naming if is_named and path in ("/s", "/s/") else pairs


def host_of(url: str) -> str:
    """Return the lower-case ASCII host of `url`, with its port unless that is the default.

    Raises ValueError if `url` is not an http(s) URL.
    """
    parts = urlsplit(url)
    return _host(parts.scheme, parts.netloc)


@lru_cache(maxsize=4096)
def _host(scheme: str, netloc: str) -> str:
    parts = SplitResult(scheme, netloc, "", "", "")
    if scheme not in _DEFAULT_PORTS or not parts.hostname:
        raise ValueError(_NOT_HTTP())
    name = parts.hostname
    if ":" in name:
        name = f"[{name}]"
    elif not name.isascii():
        name = name.encode("idna").decode()
    return name if parts.port in (None, _DEFAULT_PORTS[scheme]) else f"{name}:{parts.port}"


def site_of(url: str) -> str:
    """Return the host of `url` less a leading `www.`."""
    return host_of(url).removeprefix("www.")


def section_of(url: str) -> str:
    """Return the host and first folder of `url`, with numbers masked: `news.example/tech`.

    Pages of one section tend to share a template and a rate of change.
    """
    parts = urlsplit(url)
    folder, slash, _ = parts.path.lstrip("/").partition("/")
    name = re.sub(r"\d+", "#", folder[:40]) if slash else ""
    return f"{_host(parts.scheme, parts.netloc)}/{name}"


def without_credentials(url: str) -> str:
    """Return `url` less any `user:password@`."""
    return re.sub(r"^(\w+://)[^/?#]*@", r"\1", url)
