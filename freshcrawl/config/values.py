"""The kinds of value that a source file holds, each read leniently and checked once."""

import re
import zoneinfo
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from freshcrawl.extract.decoding import codec_named
from freshcrawl.extract.rules import check_selector
from freshcrawl.urls import host_of
from freshcrawl.wording import did_you_mean, one_line

MAX_URL_LENGTH = 2083  # Scrapy's URLLENGTH_LIMIT

_HOST = re.compile(r"(?:[\w-]+\.)+[\w-]+\.?|localhost|[0-9a-f]*:[0-9a-f:.]+")
_LOCAL_HOST = re.compile(r"(?:localhost|[\d.]+|\[.*\])(?::\d+)?(?:[/?#].*)?", re.IGNORECASE)
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d)", re.IGNORECASE)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(
    r"(\d+(?:\.\d+)?) *(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?", re.IGNORECASE
)


def start_url(text: str) -> str:
    """Return a URL as it can be fetched, supplying a missing scheme, or raise ValueError."""
    url = text.strip().removeprefix("//")
    has_scheme = _HAS_SCHEME.match(url) is not None
    if not has_scheme:
        # No authority issues certificates for these, so they are served over plain HTTP.
        url = f"{'http' if _LOCAL_HOST.fullmatch(url) else 'https'}://{url}"
    try:
        host_of(url)
        name = urlsplit(url).hostname or ""
        # An intranet name has no dot, but a lone word with no scheme is more likely a slip.
        fine = _HOST.fullmatch(name) or (has_scheme and re.fullmatch(r"[\w-]+", name))
    except ValueError:
        fine = None
    if not fine or len(url) > MAX_URL_LENGTH:
        raise ValueError(
            f'"{one_line(text, 80)}" is not a web address; write it like https://news.example/'
        )
    scheme, _, rest = url.partition(":")
    return f"{scheme.lower()}:{rest}"


def _pattern(text: str) -> str:
    if not text:
        raise ValueError("an empty pattern matches every URL; remove it")
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"'{text}' is not a regular expression ({error}); put \\ before a literal ( [ ? * or +"
        ) from None
    return text


def _selector(text: str) -> str:
    check_selector(text.strip())
    return text.strip()


def _timezone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
        return name
    except (KeyError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if name.strip().lower() in zones:
        return zones[name.strip().lower()]
    advice = did_you_mean(name, zones.values())
    if not advice.endswith("?") or "beijing" in name.lower():
        advice = 'use a name such as "Asia/Shanghai" or "UTC"'
    raise ValueError(f'"{name}" is not a time zone; {advice}')


def _encoding(name: str) -> str:
    if codec_named(name.strip()) is None:
        raise ValueError(f'"{name}" is not an encoding; try "utf-8", "gbk" or "big5"')
    return name.strip().lower()


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if match := _DURATION.fullmatch(value.strip()):
        return float(match[1]) * _SECONDS[match[2][0].lower()]
    try:
        return float(value)
    except ValueError:
        raise ValueError(f'"{value}" is not a length of time; write "90s", "2h" or "7d"') from None


def _proxy(url: str) -> str:
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        host_of(url)
    except ValueError:
        raise ValueError("should be an HTTP proxy, like http://user:password@host:8080") from None
    return url


def _site(text: str) -> str:
    return host_of(start_url(text.strip().removeprefix("*."))).removeprefix("www.")


def _header_text(text: str) -> str:
    if re.search(r"[\r\n\0]", text):
        raise ValueError("cannot hold a line break; keep it on one line")
    return text


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("is not a header's name; write it like Accept-Language")
    return name


Text = Annotated[str, Field(coerce_numbers_to_str=True)]
StartUrl = Annotated[str, AfterValidator(start_url)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Selector = Annotated[str, AfterValidator(_selector)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0)]
Interval = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Proxy = Annotated[str, AfterValidator(_proxy)]
Site = Annotated[str, AfterValidator(_site)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderText = Annotated[Text, AfterValidator(_header_text)]
