"""The keys of a source file, and the checks of their values."""

import re
import warnings
import zoneinfo
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from freshcrawl.config.choosing import Hours, LinePattern, PerDay, Since, Substitutions, Words
from freshcrawl.config.lists import (
    check_path,
    check_placeholders,
    fill_text,
    form_fields,
    json_body,
    placeholders_in,
)
from freshcrawl.config.models import ConfigModel, Several
from freshcrawl.dedup.filter import ArticleFilter
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.extract.decoding import codec_named
from freshcrawl.extract.rules import Rules, check_selector
from freshcrawl.freshness.pace import Pace
from freshcrawl.messages import Template
from freshcrawl.patterns import compile_pattern
from freshcrawl.urls import host_of
from freshcrawl.wording import did_you_mean, one_line

MAX_URL_LENGTH = 2083  # Scrapy's URLLENGTH_LIMIT
DEFAULT_CREDIT = "Source: {host}"

_HOST = re.compile(r"(?:[\w-]+\.)+[\w-]+\.?|localhost|[0-9a-f]*:[0-9a-f:.]+")
_LOCAL_HOST = re.compile(r"(?:localhost|[\d.]+|\[.*\])(?::\d+)?(?:[/?#].*)?", re.IGNORECASE)
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d)", re.IGNORECASE)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(
    r"(\d+(?:\.\d+)?) *(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?", re.IGNORECASE
)

_NOT_A_URL = Template(
    "not_a_web_address", '"{text}" is not a web address; write it like https://news.example/'
)
_EMPTY_PATTERN = Template("empty_pattern", "an empty pattern matches every URL; remove it")
_BAD_TIMEZONE = Template("bad_timezone", '"{name}" is not a time zone; {advice}')
_TIMEZONE_EXAMPLES = Template("timezone_examples", 'use a name such as "Asia/Shanghai" or "UTC"')
_BAD_ENCODING = Template(
    "bad_encoding", '"{name}" is not an encoding; try "utf-8", "gbk" or "big5"'
)
_BAD_DURATION = Template(
    "bad_duration", '"{text}" is not a length of time; write "90s", "2h" or "7d"'
)
_BAD_PROXY = Template("bad_proxy", "should be an HTTP proxy, like http://user:password@host:8080")
_LINE_BREAK = Template("line_break_in_header", "cannot hold a line break; keep it on one line")
_BAD_HEADER = Template("bad_header_name", "is not a header's name; write it like Accept-Language")
_EMPTY_REPLACEMENT = Template(
    "empty_text_to_replace", "the text to replace is empty; remove that entry"
)
_INTERVALS_SWAPPED = Template("intervals_swapped", "shortest is longer than longest; swap them")
_ONE_LOGIN = Template("one_login", "should be one table, under the line [login]")
_NO_PASSWORD = Template("login_without_password", "has no password; add user and password")
_QUOTE_PASSWORD = Template("quote_password", "should be text; put it in quotes")
_TWO_BODIES = Template("form_and_json", "has both form and json; keep one")
_PAGES_SWAPPED = Template("pages_swapped", "last_page is lower than first_page; correct it")
_NEEDS_KEY = Template("placeholder_needs_key", "{placeholder} needs the key {key}; add it")
_MOVE_TO_TOP = Template(
    "move_key_to_top", "move it to the top of the file, above the first [table]"
)
_MOVE_TO_TABLE = Template("move_key_to_table", "move it under [{table}]")


def start_url(text: str) -> str:
    """Return a URL as it can be fetched, supplying a missing scheme, or raise ValueError."""
    url = text.strip().removeprefix("//")
    has_scheme = _HAS_SCHEME.match(url) is not None
    if not has_scheme:
        # localhost and IP addresses rarely have a certificate, so they get plain HTTP.
        url = f"{'http' if _LOCAL_HOST.fullmatch(url) else 'https'}://{url}"
    try:
        host_of(url)
        name = urlsplit(url).hostname or ""
        # An intranet name has no dot, but a single word with no scheme is probably a typo.
        is_valid = _HOST.fullmatch(name) or (has_scheme and re.fullmatch(r"[\w-]+", name))
    except ValueError:
        is_valid = None
    if not is_valid or len(url) > MAX_URL_LENGTH:
        raise ValueError(_NOT_A_URL(text=one_line(text, 80)))
    scheme, _, rest = url.partition(":")
    return f"{scheme.lower()}:{rest}"


def _pattern(text: str) -> str:
    if not text:
        raise ValueError(_EMPTY_PATTERN())
    return compile_pattern(text).pattern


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
        advice = _TIMEZONE_EXAMPLES()
    raise ValueError(_BAD_TIMEZONE(name=name, advice=advice))


def _encoding(name: str) -> str:
    if codec_named(name.strip()) is None:
        raise ValueError(_BAD_ENCODING(name=name))
    return name.strip().lower()


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if match := _DURATION.fullmatch(value.strip()):
        return float(match[1]) * _SECONDS[match[2][0].lower()]
    try:
        return float(value)
    except ValueError:
        raise ValueError(_BAD_DURATION(text=value)) from None


def _proxy(url: str) -> str:
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        host_of(url)
    except ValueError:
        raise ValueError(_BAD_PROXY()) from None
    return url


def _site_host(text: str) -> str:
    return host_of(start_url(text.strip().removeprefix("*."))).removeprefix("www.")


def _player(text: str) -> str:
    """Return a player's host, with the start of its path if `text` has one."""
    parts = urlsplit(start_url(text.strip().removeprefix("*.")))
    return (parts.hostname or "").removeprefix("www.") + parts.path


def _header_text(text: str) -> str:
    if re.search(r"[\r\n\0]", text):
        raise ValueError(_LINE_BREAK())
    return text


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError(_BAD_HEADER())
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
SiteHost = Annotated[str, AfterValidator(_site_host)]
Player = Annotated[str, AfterValidator(_player)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderText = Annotated[Text, AfterValidator(_header_text)]


_DEFAULT = DedupOptions()
_Fraction = Annotated[float, Field(gt=0, le=1)]
_Action = Annotated[Literal["skip", "overwrite"], BeforeValidator(lambda word: str(word).lower())]


class DedupConfig(ConfigModel):
    """The [dedup] table of a source file or of the settings."""

    url: bool = _DEFAULT.url
    title: bool = _DEFAULT.title
    content: bool = _DEFAULT.content
    near: bool = _DEFAULT.near
    shingles: bool = _DEFAULT.shingles
    rewrites: bool = _DEFAULT.rewrites
    strict_title: bool = _DEFAULT.strict_title
    on_duplicate: _Action = _DEFAULT.on_duplicate
    deferred: bool = _DEFAULT.deferred
    similarity: _Fraction = _DEFAULT.similarity
    containment: _Fraction = _DEFAULT.containment
    changed_numbers: _Fraction = _DEFAULT.changed_numbers

    def options(self, base: "DedupConfig | None" = None) -> DedupOptions:
        """Return the gate's options: the keys set here, then those of `base`, then the defaults."""
        return replace(base.options() if base else _DEFAULT, **self.model_dump(exclude_unset=True))


class _SourceTable(ConfigModel):
    """A table of a source file, whose errors say where a misplaced key belongs."""

    @classmethod
    def _advice_on(cls, key: str) -> str:
        # In TOML a key belongs to the last [table] above it, which is easy to miss.
        if key in Source.model_fields:
            return _MOVE_TO_TOP()
        # Some keys are in [extract] and in [cms]. Only `category` more often means the latter.
        if key == "category":
            return _MOVE_TO_TABLE(table="cms")
        for name, field in Source.model_fields.items():
            if key in getattr(field.annotation, "model_fields", ()):
                return _MOVE_TO_TABLE(table=name)
        return super()._advice_on(key)


class LinksTable(_SourceTable):
    """[links]: which links are followed, and which lead to articles."""

    articles: Several[Pattern] = ()
    allow: Several[Pattern] = ()
    deny: Several[Pattern] = ()
    hosts: Several[SiteHost] = ()
    feeds: bool = True
    max_depth: Annotated[int, Field(ge=0)] = 10_000
    max_pages: Annotated[int, Field(ge=1)] = 2_000_000
    give_up_after: Annotated[int, Field(ge=0)] = 100


def _pairs(value: Any) -> Any:
    return list(value.items()) if isinstance(value, Mapping) else value


def _nonempty_keys(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    if not all(old for old, _ in pairs):
        raise ValueError(_EMPTY_REPLACEMENT())
    return pairs


class ExtractTable(_SourceTable):
    """[extract]: selectors for the parts of an article. A part without one is guessed."""

    title: Selector | None = None
    content: Selector | None = None
    published: Selector | None = None
    author: Selector | None = None
    tags: Selector | None = None
    category: Selector | None = None
    summary: Selector | None = None
    cover: Selector | None = None
    fields: dict[str, Selector] = Field(default_factory=dict)
    next_page: Selector | None = None
    remove: Several[Selector] = ()
    players: Several[Player] = ()
    replace: Annotated[
        tuple[tuple[str, Text], ...], BeforeValidator(_pairs), AfterValidator(_nonempty_keys)
    ] = ()
    remove_lines: Several[LinePattern] = ()
    substitute: Substitutions = ()
    strip_links: bool = False


class FilterTable(_SourceTable):
    """[filter]: which articles are wanted."""

    since: Since | None = None
    include: Words = ()
    exclude: Words = ()
    min_length: Annotated[int, Field(ge=0)] = 0


class ScheduleTable(_SourceTable):
    """[schedule]: the source's weight, and the limits of its revisit intervals in seconds."""

    weight: Annotated[float, Field(ge=0.001, le=1000)] = 1.0
    shortest: Interval | None = None
    longest: Interval | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.shortest and self.longest and self.shortest > self.longest:
            raise ValueError(_INTERVALS_SWAPPED())
        return self


def _credit(value: Any) -> Any:
    return {True: DEFAULT_CREDIT, False: None}[value] if isinstance(value, bool) else value


class CmsTable(_SourceTable):
    """[cms]: how the source's articles are published."""

    category: Text | None = None
    author: Text | None = None
    draft: bool = False
    credit: Annotated[str | None, BeforeValidator(_credit)] = None
    per_day: PerDay | None = None
    hours: Hours | None = None
    categories: dict[Text, Annotated[Text, Field(min_length=1)]] | None = None
    create_categories: bool = False
    tags: bool = False
    # Each of these is on by default if one of the three keys above is.
    match_categories: bool | None = None
    summary: bool | None = None
    cover: bool | None = None
    slug: bool | None = None
    fields: bool | None = None


class ImagesTable(_SourceTable):
    """[images]: whether the images of articles are copied."""

    download: bool = False


class AttachmentsTable(_SourceTable):
    """[attachments]: whether the PDF and office files that articles link to are copied."""

    download: bool = False
    max_megabytes: Annotated[float, Field(gt=0, le=200)] = 30


_Path = Annotated[str, AfterValidator(check_path)]
_Form = Annotated[dict[str, str], BeforeValidator(form_fields)]
_Placeholders = AfterValidator(check_placeholders)
_Count = Annotated[int, Field(ge=0)]

# pydantic warns of a field named `json`, for the sake of a method that it has deprecated.
with warnings.catch_warnings(action="ignore"):

    class ListTable(_SourceTable):
        """[[lists]]: the numbered pages of a list, or the calls that a page's scripts make."""

        url: Annotated[StartUrl, _Placeholders]
        form: Annotated[_Form | None, _Placeholders] = None
        json: Annotated[Any, AfterValidator(json_body), _Placeholders] = None
        items: _Path | None = None
        link: Annotated[str, Field(min_length=1)] | None = None
        next: _Path | None = None
        first_page: _Count = 1
        last_page: _Count | None = None
        first_offset: _Count = 0
        page_size: Annotated[int, Field(ge=1)] | None = None
        first_cursor: str | int | None = None

        @model_validator(mode="after")
        def _complete(self) -> Self:
            if self.form is not None and self.json is not None:
                raise ValueError(_TWO_BODIES())
            if not self.has_page(self.first_page):
                raise ValueError(_PAGES_SWAPPED())
            for name, key in (("cursor", "next"), ("offset_end", "page_size")):
                if name in self.placeholders and getattr(self, key) is None:
                    raise ValueError(_NEEDS_KEY(placeholder=f"{{{name}}}", key=key))
            return self

        @property
        def placeholders(self) -> set[str]:
            return placeholders_in(self.url, self.form, self.json)

        @property
        def is_json(self) -> bool:
            return bool(self.items or self.link or self.next)

        @property
        def first_url(self) -> str:
            values = self.values(self.first_page, self.first_offset, None)
            return fill_text(self.url, values, in_url=True)

        def has_page(self, page: int) -> bool:
            return self.first_page <= page <= (page if self.last_page is None else self.last_page)

        def values(self, page: int, offset: int, cursor: Any) -> dict[str, Any]:
            """Return the value of each placeholder."""
            cursor = self.first_cursor if cursor is None else cursor
            end = offset + (self.page_size or 1) - 1
            return {"page": page, "offset": offset, "offset_end": end, "cursor": cursor}


def _secret(value: Any) -> Any:
    """pydantic's own error would show the value."""
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise ValueError(_QUOTE_PASSWORD())
    return str(value) if isinstance(value, int) else value


class LoginTable(_SourceTable):
    """[login]: the page with the site's login form, and what to type in it."""

    url: StartUrl
    user: Text | None = None
    password: Annotated[str | None, BeforeValidator(_secret), Field(repr=False)] = None
    form: _Form = Field(default_factory=dict, repr=False)
    logged_out: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.form or self.password):
            raise ValueError(_NO_PASSWORD())
        return self

    @property
    def account(self) -> dict[str, str]:
        """The user name and the password, whose fields are found in the site's form."""
        given = {"user": self.user, "password": self.password}
        return {key: value for key, value in given.items() if value}


def _login(value: Any) -> Any:
    """pydantic's own error would show the value, with its password."""
    if not isinstance(value, Mapping | LoginTable | None):
        raise ValueError(_ONE_LOGIN())
    return value


def list_tables(value: Any) -> Any:
    """Accept [lists] for [[lists]], and a bare address for a table."""
    tables = [value] if isinstance(value, Mapping | str) else value
    is_list = isinstance(tables, list | tuple)
    return [{"url": t} if isinstance(t, str) else t for t in tables] if is_list else tables


class SerialTable(_SourceTable):
    """[serial]: the source is books and their chapters."""

    chapters: Selector | None = None


def _serial(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


def _cookies(value: Any) -> Any:
    """Accept the Cookie header as a browser's tools show it."""
    if not isinstance(value, str):
        return value
    return dict(pair.strip().partition("=")[::2] for pair in value.split(";") if pair.strip())


_Cookies = Annotated[dict[HeaderText, HeaderText], BeforeValidator(_cookies)]


class Source(_SourceTable):
    """The keys of a source file. A spider class gets one too, with the defaults."""

    name: str
    start_urls: Annotated[Several[StartUrl], Field(repr=False)] = ()
    lists: Annotated[tuple[ListTable, ...], BeforeValidator(list_tables), Field(repr=False)] = ()
    timezone: Timezone | None = None
    encoding: Encoding | None = None
    delay: Seconds | None = None
    concurrency: Annotated[int, Field(ge=1)] | None = None
    headers: dict[HeaderName, HeaderText] = Field(default_factory=dict, repr=False)
    cookies: _Cookies = Field(default_factory=dict, repr=False)
    proxy: Annotated[Proxy | None, Field(repr=False)] = None
    ca_file: str | None = None
    verify_certificates: bool | None = None
    skip_reserved: bool = False
    login: Annotated[LoginTable | None, BeforeValidator(_login)] = None
    render: bool = False
    links: LinksTable = Field(default_factory=LinksTable)
    extract: ExtractTable = Field(default_factory=ExtractTable)
    filter: FilterTable = Field(default_factory=FilterTable)
    schedule: ScheduleTable = Field(default_factory=ScheduleTable)
    cms: CmsTable = Field(default_factory=CmsTable)
    images: ImagesTable = Field(default_factory=ImagesTable)
    attachments: AttachmentsTable = Field(default_factory=AttachmentsTable)
    dedup: DedupConfig = Field(default_factory=DedupConfig)
    serial: Annotated[SerialTable | None, BeforeValidator(_serial)] = None

    @model_validator(mode="after")
    def _cookie_header_as_cookies(self) -> Self:
        """Move a Cookie header into `cookies`, since Scrapy overwrites that header."""
        for name in [name for name in self.headers if name.lower() == "cookie"]:
            for cookie, value in _cookies(self.headers.pop(name)).items():
                self.cookies.setdefault(cookie, value)
        return self

    @property
    def named_urls(self) -> tuple[str, ...]:
        """The start URLs, and the first page of each list."""
        return (*self.start_urls, *(table.first_url for table in self.lists))

    @property
    def rules(self) -> Rules:
        return Rules(**dict(self.extract), timezone=self.timezone)

    @property
    def article_filter(self) -> ArticleFilter | None:
        is_set = self.filter.model_fields_set
        return ArticleFilter(**dict(self.filter), timezone=self.timezone) if is_set else None

    @property
    def pace(self) -> Pace | None:
        cms = self.cms
        opens, closes = cms.hours or (0, 0)
        return Pace(cms.per_day, opens, closes, self.timezone) if cms.per_day or cms.hours else None

    @property
    def copies_files(self) -> bool:
        return self.images.download or self.attachments.download

    def reading_rules(self) -> str:
        """Return the keys that affect extraction, as JSON. If it changes, pages are read again."""
        keys = {"lists", "timezone", "encoding", "render", "links", "extract", "images", "dedup"}
        keys |= {"skip_reserved", "attachments"}
        # A waiting article is published with the [cms] keys under which it was last read.
        keys |= {"serial", "filter", "cms"} if self.pace else {"serial", "filter"}
        pace = {"cms": {"per_day", "hours"}}
        return self.model_dump_json(include=keys, exclude=pace, exclude_defaults=True)
